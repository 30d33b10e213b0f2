# shellcheck shell=bash
# Gathers every SPIR-V module of the corpus into one folder.
# These are the assembly that it holds, and what DXC and llvm-spirv make of its sources.
#
#   benches/run inputs/spirv-modules OUT CORPUS
set -uo pipefail
mkdir -p "$1"
out=$(realpath "$1")
cd "$2" || exit 2

# each FOLDER FIND-TEST...: prints each file with the name that its module gets.
each() {
  find "$@" -type f | sort | while IFS= read -r file; do
    printf '%s\t%s\n' "$file" "$out/${file//\//_}"
  done
}

while IFS=$'\t' read -r file name; do
  cat "$file" >"${name%.spvasm}.spvasm"
done < <(each opencl-cts naga-spirv golden-pairs translator -name '*.spvasm'; each spirv-cross)

while IFS=$'\t' read -r file name; do
  awk -v name="$name" '
    /^END|^\[/ { out = "" }
    out { print >out }
    /SPIRV-ASM|^\[compute shader spirv\]/ { out = name "." ++count ".spvasm" }' "$file"
done < <(each amber)

while IFS=$'\t' read -r file name; do
  read -ra words < <(sed -n 's/.*RUN: *%dxc \([^|]*\)%s\([^|>]*\)\(|.*\)\?$/\1 \2/p' "$file" | tr -d '\r')
  ((${#words[@]})) && dxc "${words[@]}" "$file" -Fo "$name.spv" &>/dev/null
done < <(each dxc-spirv -name '*.hlsl')

while IFS=$'\t' read -r file name; do
  split-file "$file" "$WORK/test" 2>/dev/null || continue
  read -ra words < <(sed -n "s|%t/|$WORK/test/|g; s/-Fo *[^ ]*//; s/.*RUN: *%dxc_target //p" "$file")
  dxc -spirv -fspv-target-env=vulkan1.3 "${words[@]}" -Fo "$name.spv" &>/dev/null
done 2>/dev/null < <(each offload -name '*.test')

while IFS=$'\t' read -r file name; do
  "$TOOLCHAIN/llvm19/llvm-as" "$file" -o - 2>/dev/null |
    "$TOOLCHAIN/llvm19/llvm-spirv" --spirv-ext=+all -o "$name.spv" &>/dev/null || rm -f "$name.spv"
done 2>/dev/null < <(each translator -name '*.ll')

find "$out" -type f -empty -delete
echo "$(find "$out" -type f | wc -l) modules in $out"
