# shellcheck shell=bash
# Records every use of FileCheck in some lit suites.
# Each becomes a folder of `checks`, `input` and `arguments` (one a line), for speed/filecheck and
# the differential test.
#
#   benches/run inputs/filecheck-pairs OUT CORPUS/dxc-spirv CORPUS/translator
set -euo pipefail
mkdir -p "$1"
pairs=$(realpath "$1")
shift

cat >"$WORK/FileCheck" <<END
#!/bin/bash
input=/dev/stdin options=()
while ((\$#)); do
  case \$1 in
    -input-file=* | --input-file=*) input=\${1#*=} ;;
    -input-file | --input-file) input=\$2; shift ;;
    *) if [[ -f \$1 ]]; then checks=\$1; else options+=("\$1"); fi ;;
  esac
  shift
done
pair=\$(mktemp -d "$pairs/\${checks##*/}.XXXX")
cat "\$checks" >"\$pair/checks"
cat "\$input" >"\$pair/input"
for option in "\${options[@]}"; do printf '%s\n' "\$option"; done >"\$pair/arguments"
END
chmod +x "$WORK/FileCheck"

for suite in "$@"; do
  ${LIT:-lit} -q "-Dtests=$suite" "-Dout=$WORK/out" "-Dpath=$WORK" "$ROOT/tools/lit-suite" >/dev/null || true
done
echo "$(find "$pairs" -name checks | wc -l) pairs in $pairs"
