# shellcheck shell=bash
# Blesses the first module of each pair as a golden, then the second, and counts the lines that change.
#
#   benches/run agreement/spirv-golden-lines FOLDER    reads *.before.spvasm and *.after.spvasm
set -euo pipefail

mkdir "$WORK/after"
echo 'goldens = ["**"]' >"$WORK/after/crosslit.toml"
for side in before after; do
  for module in "$1"/*."$side".spvasm; do
    { echo ';--- source.spvasm'; cat "$module"; } >"$WORK/after/$(basename "$module" ".$side.spvasm").test"
  done
  "$CROSSLIT" bless "$WORK/after" | tail -n 1
  [[ $side == after ]] || cp -R "$WORK/after" "$WORK/before"
done
echo "$(diff -r -x '*.test' "$WORK/before" "$WORK/after" | grep -c '^[<>]') lines of goldens changed"
