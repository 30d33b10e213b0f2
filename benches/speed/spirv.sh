# shellcheck shell=bash
# Times asm, dis, caps and diff beside spirv-as, spirv-dis, spirv-val and spirv-diff.
# It takes generated shaders of several sizes, or given ones. It needs hyperfine.
#
#   benches/run speed/spirv [FUNCTIONS | MODULE]...
#
# A function has 50 instructions. A module is binary, and is set against what spirv-opt makes of it.
set -euo pipefail
given=$PWD
cd "$WORK"

# shader FUNCTIONS EDITED: in the edited one, every tenth function has one more store.
shader() {
  awk -v count="$1" -v edited="$2" 'BEGIN {
    print "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\" %data"
    print "OpExecutionMode %main LocalSize 1 1 1"
    for (f = 0; f < count; f++) print "OpName %f" f " \"step" f "\""
    print "OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0\nOpDecorate %block Block"
    print "OpMemberDecorate %block 0 Offset 0\nOpDecorate %array ArrayStride 4"
    print "%void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%plain = OpTypeFunction %void"
    print "%array = OpTypeRuntimeArray %uint\n%block = OpTypeStruct %array"
    print "%to_block = OpTypePointer StorageBuffer %block\n%to_uint = OpTypePointer StorageBuffer %uint"
    print "%data = OpVariable %to_block StorageBuffer"
    for (c = 0; c < count + 8; c++) print "%c" c " = OpConstant %uint " c
    split("OpIAdd OpIMul OpBitwiseXor OpISub", operations)
    for (f = 0; f < count; f++) {
      v = "%v" f "_"
      print "%f" f " = OpFunction %void None %plain\n" v "start = OpLabel"
      for (s = 0; s < 4; s++) {
        print v "p" s " = OpAccessChain %to_uint %data %c0 %c" f + s "\n" v "x" s " = OpLoad %uint " v "p" s
        print v "t" s " = OpULessThan %bool " v "x" s " %c" s + 2 "\nOpSelectionMerge " v "m" s " None"
        print "OpBranchConditional " v "t" s " " v "b" s " " v "m" s "\n" v "b" s " = OpLabel"
        print v "y" s " = " operations[(f + s) % 4 + 1] " %uint " v "x" s " %c" f + 1
        if (edited && s == 1 && f % 10 == 0) print v "z = OpNot %uint " v "y1\nOpStore " v "p0 " v "z"
        print "OpStore " v "p" s " " v "y" s "\nOpBranch " v "m" s "\n" v "m" s " = OpLabel"
      }
      print "OpNop\nOpNop\nOpReturn\nOpFunctionEnd"
    }
    print "%main = OpFunction %void None %plain\n%start = OpLabel"
    for (f = 0; f < count; f++) print "%call" f " = OpFunctionCall %void %f" f
    print "OpReturn\nOpFunctionEnd"
  }' | "$CROSSLIT" asm -o -
}

# race NAME OURS THEIRS: prints the mean processor time of each, and their ratio.
race() {
  hyperfine -N -i --warmup 1 --min-runs 3 --max-runs 200 --export-csv times.csv "'$CROSSLIT' $2" "$3" &>/dev/null
  awk -F, -v name="$1" 'NR > 1 { ms[NR] = ($5 + $6) * 1000 }
    END { printf "  %-5s %9.2f ms  against %9.2f ms  %6.1f times as fast\n", name, ms[2], ms[3], ms[3] / ms[2] }' times.csv
}

(($#)) || set -- 2 200 2000
for input; do
  if [[ $input =~ ^[0-9]+$ ]]; then
    shader "$input" 0 >old.spv
    shader "$input" 1 >new.spv
  else
    (cd "$given" && cat "$input") >old.spv
    spirv-opt -O old.spv -o new.spv
  fi
  spirv-val --target-env vulkan1.3 new.spv
  "$CROSSLIT" dis old.spv -o old.spvasm
  echo "$(grep -c Op old.spvasm) instructions (${input##*/})"
  race asm "asm old.spvasm -o /dev/null" "spirv-as old.spvasm -o /dev/null"
  race dis "dis old.spv -o /dev/null" "spirv-dis old.spv -o /dev/null"
  race caps "caps old.spv" "spirv-val --target-env vulkan1.3 old.spv"
  race diff "diff old.spv new.spv" "spirv-diff old.spv new.spv"
done
