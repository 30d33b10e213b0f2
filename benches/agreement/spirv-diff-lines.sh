# shellcheck shell=bash
# Counts the changed lines that `crosslit diff`, spirv-diff and a text diff show for pairs of modules.
#
#   benches/run agreement/spirv-diff-lines FOLDER    reads *.before.spvasm and *.after.spvasm
set -uo pipefail
pairs=0 longer=0 all_ours=0 all_theirs=0 all_text=0

# The header's bound is no change.
changed() { grep -v '^[-+]; Bound' | grep -c '^[-+<>] *[%O;]'; }

for before in "$1"/*.before.spvasm; do
  after=${before%.before.spvasm}.after.spvasm
  ours=$("$CROSSLIT" diff "$before" "$after" | changed)
  theirs=$(spirv-diff --no-color "$before" "$after" | changed)
  text=$(diff "$before" "$after" | changed)
  if ((ours > theirs)); then
    echo "longer: $ours lines against $theirs for $before"
    longer=$((longer + 1))
  fi
  pairs=$((pairs + 1)) all_ours=$((all_ours + ours)) all_theirs=$((all_theirs + theirs)) all_text=$((all_text + text))
done
echo "$pairs pairs: crosslit $all_ours lines, spirv-diff $all_theirs, text $all_text; crosslit's is longer for $longer"
((longer == 0))
