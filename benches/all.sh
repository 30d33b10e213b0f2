#!/usr/bin/env bash
# Prints every figure of docs/performance.md, section by section. It installs what it needs, as
# .ci/run does, and makes a release build unless $CROSSLIT names the program.
#
#   benches/all.sh CORPUS [SECTION...]    the default is every one of `sections` below
#
# docs/performance.md says what CORPUS holds. Run it on an idle machine.
set -uo pipefail
sections=(reference draws offload lit filecheck lint drivers runner commands spirv builtins report
  bad_input bad_modules every_compiler blame chains)

corpus=$(realpath -e "${1:?usage: benches/all.sh CORPUS [SECTION...]}") || exit 2
shift
cd "$(dirname "$0")/.." || exit 2
.ci/run install >&2 || exit 2
[[ -n ${CROSSLIT:-} ]] || cargo build --locked --release || exit 2
CROSSLIT=$(realpath "${CROSSLIT:-target/release/crosslit}")
export CROSSLIT
# shellcheck source=/dev/null
. "${TOOLCHAIN:-$HOME/.cache/crosslit-toolchain}/env.sh"
python=$TOOLCHAIN/checkers/bin/python
devices=$TOOLCHAIN/devices.toml
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# verdicts ARGUMENT...: the table of verdicts of a run.
verdicts() {
  "$CROSSLIT" run -q --config "$devices" "$@" | sed -n '/^backend /,$p'
}

modules() {
  [[ -d $work/modules ]] || benches/spirv-modules.sh "$work/modules" "$corpus"
}

section_reference() {
  "$python" benches/reference.py
}

section_draws() {
  "$python" benches/draws.py
  verdicts "$corpus"/amber-{graphics,project} --backend={lavapipe,reference}
  verdicts "$corpus"/amber-{graphics,project} --backend={lavapipe,reference} --expectations conformance/amber-graphics.toml
  printf '[substitutions]\n"%%goldenimage_dir" = "%s"\n' "$corpus/offload-images" >"$work/images.toml"
  verdicts "$corpus/offload-graphics" --backend 'dxc-*/reference' --config "$work/images.toml" \
    --expectations conformance/offload-graphics.toml
}

section_offload() {
  local backends=(--backend={dxc-dxil,dxc-spirv,clang-spirv}/reference)
  benches/offload.py "$corpus/offload" "${backends[@]}"
  verdicts "$corpus/offload" "${backends[@]}" --expectations conformance/offload.toml
}

section_lit() {
  benches/lit.py "$corpus/dxc-spirv" lit cold warm bare lit+filecheck --runs 3
  benches/lit.py "$corpus/translator" lit cold warm bare lit+filecheck
  benches/lit.py "$corpus/filecheck" lit cold warm lit+filecheck
  benches/lit.py echo lit cold
}

section_filecheck() {
  benches/filecheck-pairs.sh "$work/pairs" "$corpus"/{dxc-spirv,translator}
  benches/filecheck.sh "$work/pairs"
  FILECHECK_CASES=100000 FILECHECK_PAIRS=$work/pairs \
    cargo test -q -p crosslit-filecheck --test filecheck -- --ignored --nocapture
}

section_lint() {
  benches/lint.py "$corpus"/{dxc-spirv,translator}
}

section_drivers() {
  verdicts "$corpus/amber" --backend={lavapipe,reference}
  benches/drivers.py "$CROSSLIT" "$devices" "$corpus/amber"
}

section_runner() {
  benches/overhead.py "$corpus/offload"
  benches/scale.py
  taskset -c 0 cargo bench -q -p crosslit --bench evaluate
}

section_commands() {
  modules
  benches/commands.sh "$corpus" "$work/modules"
}

section_spirv() {
  modules
  local env version real
  # The valid module in the middle by size, and the largest.
  mapfile -t real < <(du -b "$work"/modules/*.spv | sort -n | cut -f2 |
    while IFS= read -r file; do spirv-val --target-env vulkan1.3 "$file" &>/dev/null && echo "$file"; done)
  benches/spirv-speed.sh "${real[${#real[@]} / 2]}" "${real[-1]}" 2 200 2000
  benches/spirv-agreement.sh "$work/modules"
  benches/spirv-caps.py "$work/modules"
  benches/spirv-diff-lines.sh "$corpus/golden-pairs"
  benches/spirv-golden-lines.sh "$corpus/golden-pairs"
  for env in vulkan opencl; do
    for version in 1.4 1.5 1.6; do
      echo "$env $version: $("$CROSSLIT" coverage suite/spirv --env $env --version $version 2>/dev/null | tail -n 1)"
    done
  done
}

section_builtins() {
  benches/builtins-speed.sh "$CROSSLIT"
  verdicts suite/builtins --backend={naga,dxc}-{spirv,dxil}/reference --backend={naga,dxc,glslang}-spirv/lavapipe \
    --backend glslang-spirv/reference
  benches/builtins-mutants.py "$CROSSLIT" 6
}

section_report() {
  hash chromium 2>/dev/null || apt-get install -qq -y --no-install-recommends chromium >/dev/null
  "$python" benches/report-page.py "$CROSSLIT" "$work/pages"
}

# The offload suite's shaders, for both targets.
compute_modules() {
  mkdir "$work/compute"
  local test words number=0
  while IFS= read -r test; do
    split-file "$test" "$work/test" || continue
    read -ra words < <(sed -n "s|%t/|$work/test/|g; s/-Fo *[^ ]*//; s/.*RUN: *%dxc_target //p" "$test")
    number=$((number + 1))
    dxc "${words[@]}" -Fo "$work/compute/$number.dxil"
    dxc -spirv -fspv-target-env=vulkan1.3 "${words[@]}" -Fo "$work/compute/$number.spv"
  done &>/dev/null < <(find "$corpus/offload" -name '*.test' | sort)
  find "$work/compute" -type f -empty -delete
}

section_bad_input() {
  benches/limits.py "$CROSSLIT" | grep -v '^ok'
  FUZZ_SECONDS=20 FUZZ_SEED=3 FUZZ_CORPUS=$corpus cargo test -q -p crosslit --test crosslit fuzz:: -- --nocapture
}

section_bad_modules() {
  compute_modules
  CROSSLIT_FUZZ=60000 CROSSLIT_FUZZ_MODULES=$work/compute \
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
    "${run[@]}" "suite/$name" --json "$work/$name.json"
  done >/dev/null
  "${run[@]}" suite/builtins --json "$work/builtins.json" >/dev/null
  for name in offload amber; do
    "${run[@]}" "$corpus/$name" --expectations "conformance/$name.toml" --json "$work/$name.json"
  done >/dev/null
  benches/blame.py "$work"/*.json
}

section_chains() {
  benches/chains.py "$corpus/offload"
  verdicts "$corpus/offload" --backend dxc-spirv+spirv-cross-glsl+glslang-spirv/reference \
    --expectations conformance/offload.toml --expectations conformance/offload-chains.toml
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
