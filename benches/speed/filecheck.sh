# shellcheck shell=bash
# Times `crosslit filecheck` beside FileCheck.
# The inputs are the real pairs of the median and the largest size, all the pairs, and 2,000 regex
# CHECK-DAG lines.
#
#   benches/run speed/filecheck PAIRS    a folder from inputs/filecheck-pairs
set -euo pipefail
ln -s "$CROSSLIT" "$WORK/FileCheck"

# compare LABEL RUNS ARGUMENTS: in ARGUMENTS, {tool} is either program.
compare() {
  hyperfine -N -i --runs "$2" -L tool "$(command -v FileCheck),$WORK/FileCheck" \
    --export-csv "$WORK/times" "$3" >/dev/null 2>&1
  awk -F, -v label="$1" '
    NR > 1 { wall[NR] = $(NF - 5) * 1000; cpu[NR] = ($(NF - 4) + $(NF - 3)) * 1000 }
    END {
      printf "%-28s wall %8.2f / %7.2f ms = %5.1fx", label, wall[2], wall[3], wall[2] / wall[3]
      printf "   cpu %8.2f / %7.2f ms = %5.1fx\n", cpu[2], cpu[3], cpu[2] / cpu[3]
    }' "$WORK/times"
}

command_for() {
  local options
  mapfile -t options <"$1/arguments"
  printf '%q ' "$1/checks" "--input-file=$1/input" "${options[@]}"
}

echo "FileCheck / crosslit"
mapfile -t pairs < <(du -sb "$1"/* | sort -n | cut -f2)
for pair in "${pairs[${#pairs[@]} / 2]}" "${pairs[-1]}"; do
  size=$(cat "$pair/checks" "$pair/input" | wc -c)
  compare "a pair of $size bytes" 100 "{tool} $(command_for "$pair")"
done

for pair in "${pairs[@]}"; do echo "\"\$1\" $(command_for "$pair")"; done >"$WORK/all"
compare "all ${#pairs[@]} pairs" 1 "bash $WORK/all {tool}"

seq 2000 | awk '{ print "CHECK-DAG: %v" $1 " = add {{i[0-9]+}} {{%[a-z]+}}, " $1 "{{$}}" }' >"$WORK/checks"
seq 2000 | shuf --random-source="$WORK/FileCheck" |
  awk '{ print "%v" $1 " = add i32 %x, " $1 }' >"$WORK/input"
"$WORK/FileCheck" "$WORK/checks" <"$WORK/input"
compare "2,000 regex CHECK-DAG lines" 1 "{tool} $WORK/checks --input-file=$WORK/input"
