# shellcheck shell=bash
# Times the commands and formats that no other script does, on small and large inputs.
# It needs hyperfine.
#
#   benches/run speed/commands CORPUS MODULES    MODULES is from inputs/spirv-modules
set -euo pipefail
ln -s "$(realpath "$1")" "$WORK/corpus"
ln -s "$(realpath "$2")" "$WORK/modules"
ln -s "$ROOT/tools/lit-suite" "$CROSSLIT" "$WORK"
cd "$WORK"
[[ -e crosslit ]] || ln -s "$CROSSLIT" crosslit

# measure COMMAND [PREPARATION]: prints the median time by the clock, and the mean processor time.
measure() {
  hyperfine -N -i --warmup 1 --min-runs 3 --max-runs 30 ${2:+--prepare "$2"} --export-csv times.csv "$1" &>/dev/null
  awk -F, -v name="${1#./}" 'NR > 1 {
    printf "%9.1f ms %9.1f ms of CPU  %s\n", $(NF - 4) * 1000, ($(NF - 3) + $(NF - 2)) * 1000, name }' times.csv
}

first() { find -L "$1" -name "$2" | sort | sed -n 1p; }

measure "./crosslit init demo" "rm -rf demo"
measure "./crosslit init all --suite all" "rm -rf all"
measure "./crosslit doctor"

for tests in "$(first corpus/offload '*.test')" corpus/offload; do
  measure "./crosslit list $tests --backend dxc-dxil/reference"
done
for tests in "$(first corpus/amber '*.amber')" corpus/amber; do
  measure "./crosslit list $tests --backend */reference"
  measure "./crosslit run $tests --backend */reference"
done
for runner in lit "./crosslit lit"; do
  measure "$runner --show-tests -Dtests=$WORK/corpus/dxc-spirv -Dout=$WORK/out lit-suite"
done

naga=(--backend naga-spirv/reference)
measure "./crosslit run demo/remainder.test ${naga[*]}"
for table in pack float; do
  measure "./crosslit expand all/builtins/$table.table expanded" "rm -rf expanded"
done
measure "./crosslit lint demo"
measure "./crosslit lint all"

echo 'goldens = ["**"]' >goldens.toml
for tests in all/builtins/pack.table all/builtins; do
  measure "./crosslit bless $tests ${naga[*]} --config goldens.toml" "find all -name *.golden -delete"
  measure "./crosslit run $tests ${naga[*]} --config goldens.toml --json results.json"
  for format in junit html markdown; do
    measure "./crosslit report results.json --$format report"
  done
done

measure "./crosslit coverage corpus/opencl-cts/spv1.4"
measure "./crosslit coverage modules"
