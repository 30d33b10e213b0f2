# shellcheck shell=bash
# Prints the figures of docs/performance.md, section by section.
#
#   benches/run figures CORPUS [SECTION...]
#
# docs/performance.md says what CORPUS holds, and names the sections. The default is all of them,
# which takes over an hour. Run it on an idle machine.
set -uo pipefail
sections=(reference draws rays offload lit filecheck lint drivers runner commands spirv builtins report
  bad_input bad_modules every_compiler blame chains)

corpus=$(realpath -e "${1:?usage: benches/run figures CORPUS [SECTION...]}") || exit 2
shift
cd "$ROOT" || exit 2
devices=$TOOLCHAIN/devices.toml

# verdicts ARGUMENT...: the table of verdicts of a run.
verdicts() {
  "$CROSSLIT" run -q --config "$devices" "$@" | sed -n '/^backend /,$p'
}

modules() {
  [[ -d $WORK/modules ]] || benches/run inputs/spirv-modules "$WORK/modules" "$corpus"
}

section_reference() {
  benches/run speed/reference
}

section_draws() {
  benches/run speed/draws
  verdicts "$corpus"/amber-{graphics,project} --backend={lavapipe,reference}
  verdicts "$corpus"/amber-{graphics,project} --backend={lavapipe,reference} --expectations expectations/amber-graphics.toml
  printf '[substitutions]\n"%%goldenimage_dir" = "%s"\n' "$corpus/offload-images" >"$WORK/images.toml"
  verdicts "$corpus/offload-graphics" --backend 'dxc-*/reference' --config "$WORK/images.toml" \
    --expectations expectations/offload-graphics.toml
}

section_rays() {
  benches/run speed/rays
  verdicts "$corpus/offload-rays" --backend 'dxc-*/reference'
}

section_offload() {
  local backends=(--backend={dxc-dxil,dxc-spirv,clang-spirv}/reference)
  benches/run agreement/offload "$corpus/offload" "${backends[@]}"
  verdicts "$corpus/offload" "${backends[@]}" --expectations expectations/offload.toml
}

section_lit() {
  benches/run speed/lit "$corpus/dxc-spirv" lit cold warm bare lit+filecheck --runs 3
  benches/run speed/lit "$corpus/translator" lit cold warm bare lit+filecheck
  benches/run speed/lit "$corpus/filecheck" lit cold warm lit+filecheck
  benches/run speed/lit echo lit cold
}

section_filecheck() {
  benches/run inputs/filecheck-pairs "$WORK/pairs" "$corpus"/{dxc-spirv,translator}
  benches/run speed/filecheck "$WORK/pairs"
  FILECHECK_CASES=100000 FILECHECK_PAIRS=$WORK/pairs \
    cargo test -q -p crosslit-filecheck --test filecheck -- --ignored --nocapture
}

section_lint() {
  benches/run mutation/lint "$corpus"/{dxc-spirv,translator}
}

section_drivers() {
  verdicts "$corpus/amber" --backend={lavapipe,reference}
  benches/run speed/drivers "$corpus/amber"
}

section_runner() {
  benches/run speed/overhead "$corpus/offload"
  benches/run speed/scale
  taskset -c 0 cargo bench -q -p crosslit --bench evaluate
}

section_commands() {
  modules
  benches/run speed/commands "$corpus" "$WORK/modules"
}

section_spirv() {
  modules
  local env version real
  # The valid module in the middle by size, and the largest.
  mapfile -t real < <(du -b "$WORK"/modules/*.spv | sort -n | cut -f2 |
    while IFS= read -r file; do spirv-val --target-env vulkan1.3 "$file" &>/dev/null && echo "$file"; done)
  benches/run speed/spirv "${real[${#real[@]} / 2]}" "${real[-1]}" 2 200 2000
  benches/run agreement/spirv-text "$WORK/modules"
  benches/run agreement/spirv-caps "$WORK/modules"
  benches/run agreement/spirv-diff-lines "$corpus/golden-pairs"
  benches/run agreement/spirv-golden-lines "$corpus/golden-pairs"
  for env in vulkan opencl; do
    for version in 1.4 1.5 1.6; do
      echo "$env $version: $("$CROSSLIT" coverage suite/spirv --env $env --version $version 2>/dev/null | tail -n 1)"
    done
  done
}

section_builtins() {
  benches/run speed/builtins-suite
  verdicts suite/builtins --backend={naga,dxc}-{spirv,dxil}/reference --backend={naga,dxc,glslang}-spirv/lavapipe \
    --backend glslang-spirv/reference
  benches/run mutation/builtins-suite 6
}

section_report() {
  hash chromium 2>/dev/null || apt-get install -qq -y --no-install-recommends chromium >/dev/null
  benches/run speed/report-page "$WORK/pages"
}

# The offload suite's shaders, for both targets.
compute_modules() {
  mkdir "$WORK/compute"
  local test words number=0
  while IFS= read -r test; do
    split-file "$test" "$WORK/test" || continue
    read -ra words < <(sed -n "s|%t/|$WORK/test/|g; s/-Fo *[^ ]*//; s/.*RUN: *%dxc_target //p" "$test")
    number=$((number + 1))
    dxc "${words[@]}" -Fo "$WORK/compute/$number.dxil"
    dxc -spirv -fspv-target-env=vulkan1.3 "${words[@]}" -Fo "$WORK/compute/$number.spv"
  done &>/dev/null < <(find "$corpus/offload" -name '*.test' | sort)
  find "$WORK/compute" -type f -empty -delete
}

section_bad_input() {
  benches/run mutation/limits | grep -v '^ok'
  FUZZ_SECONDS=20 FUZZ_SEED=3 FUZZ_CORPUS=$corpus cargo test -q -p crosslit --test crosslit fuzz:: -- --nocapture
}

section_bad_modules() {
  compute_modules
  CROSSLIT_FUZZ=60000 CROSSLIT_FUZZ_MODULES=$WORK/compute \
    cargo test -q -p crosslit-reference --test reference broken_assembly -- --nocapture
}

# Most of this is the start of Slang and of clang.
section_every_compiler() {
  verdicts suite/builtins --backend={clang-spirv,slang-spirv}/{reference,lavapipe} \
    --backend={slang-dxil,clang-opencl}/reference
}

section_blame() {
  local run=("$CROSSLIT" run -q --config "$devices" --config .ci/crosslit.toml) name
  for name in smoke direct3d findings spirv resources checks samplers; do
    "${run[@]}" "suite/$name" --json "$WORK/$name.json"
  done >/dev/null
  "${run[@]}" suite/builtins --json "$WORK/builtins.json" >/dev/null
  for name in offload amber; do
    "${run[@]}" "$corpus/$name" --expectations "expectations/$name.toml" --json "$WORK/$name.json"
  done >/dev/null
  benches/run agreement/blame "$WORK"/*.json
}

section_chains() {
  benches/run agreement/chains "$corpus/offload"
  benches/run mutation/chains "$corpus/offload"
  benches/run speed/chains "$corpus/offload"
  verdicts "$corpus/offload" --backend dxc-spirv+spirv-cross-glsl+glslang-spirv/reference \
    --expectations expectations/offload.toml --expectations expectations/offload-chains.toml
  verdicts suite/builtins \
    --backend={glslang,dxc,naga}-spirv{,+spirv-opt,+spirv-cross-glsl+glslang-spirv,+spirv-cross-hlsl+dxc-dxil}/reference
}

(($#)) || set -- "${sections[@]}"
for section; do
  declare -F "section_$section" >/dev/null || { echo "the sections are: ${sections[*]}" >&2; exit 2; }
done
for section; do
  printf '\n== %s (after %d s)\n' "$section" "$SECONDS"
  "section_$section"
done
