# shellcheck shell=bash
# Compares `crosslit asm` and `dis` with spirv-as and spirv-dis on every module that those accept.
#
#   benches/run agreement/spirv-text FOLDER...    reads *.spvasm and *.spv
set -uo pipefail
declare -A same=([asm]=0 [dis]=0) tried=([asm]=0 [dis]=0)

# compare COMMAND PEER NAME FILE [FLAG...]: leaves the peer's output in $WORK/COMMAND.
compare() {
  "$2" "${@:5}" "$4" -o "$WORK/$1" 2>/dev/null || return 1
  tried[$1]=$((tried[$1] + 1))
  if "$CROSSLIT" "$1" "${@:5}" "$4" -o - | cmp -s - "$WORK/$1"; then
    same[$1]=$((same[$1] + 1))
  else
    echo "differs: $1 ${*:5} $3"
  fi
}

while IFS= read -r -d '' file; do
  binary=$file
  if [[ $file == *.spvasm ]]; then
    compare asm spirv-as "$file" "$file" --preserve-numeric-ids
    compare asm spirv-as "$file" "$file" || continue
    binary=$WORK/module
  fi
  [[ $binary == "$file" ]] || mv "$WORK/asm" "$binary"
  compare dis spirv-dis "$file" "$binary" --raw-id --no-indent --comment --offsets
  compare dis spirv-dis "$file" "$binary" || continue
  [[ $binary == "$file" ]] && compare asm spirv-as "the listing of $file" "$WORK/dis"
done < <(find "$@" -type f \( -name '*.spvasm' -o -name '*.spv' \) -print0 | sort -z)

for command in asm dis; do
  echo "$command: ${same[$command]} of ${tried[$command]} runs agree"
done
((same[asm] == tried[asm] && same[dis] == tried[dis] && tried[dis] > 0))
