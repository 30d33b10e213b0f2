# shellcheck shell=bash
# Times suite/builtins on naga and the reference device, with every module validated.
#
#   benches/run speed/builtins-suite
set -euo pipefail
cd "$ROOT"

measure() {
  /usr/bin/time -f "$1: %e s, %U s user, %S s system, %M KB" "$CROSSLIT" "$@"
}
measure list suite/builtins --backend naga-spirv/reference | wc -l
measure run suite/builtins --backend naga-spirv/reference -j 2 | tail -n 1
