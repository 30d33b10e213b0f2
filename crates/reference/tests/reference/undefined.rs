//! Undefined bits, and their origins, that differ from lane to lane.

use crate::kernel::{job, kernel, run};

/// Lanes of one chunk hold a defined value, or one of two undefined ones. Only a byte of the
/// second is kept, and it is added in only some lanes, so the others' values must survive that.
#[test]
fn each_lane_keeps_its_own_undefined_bits_and_origin() {
    let declarations = "%zero = OpConstant %u32 0
        %one = OpConstant %u32 1
        %top = OpConstant %u32 0xff000000";
    let body = "%at = OpPtrAccessChain %p_u32 %in0 %id
        %kind = OpLoad %u32 %at
        %first = OpUndef %u32
        %count = OpBitwiseOr %u32 %kind %top
        %second = OpShiftLeftLogical %u32 %one %count
        %has_first = OpIEqual %bool %kind %one
        %x = OpSelect %u32 %has_first %first %zero
        %has_second = OpUGreaterThanEqual %bool %kind %one
        OpBranchConditional %has_second %add %end
        %add = OpLabel
        %byte = OpBitwiseAnd %u32 %second %top
        %sum = OpIAdd %u32 %x %byte
        OpBranch %end
        %end = OpLabel
        %y = OpPhi %u32 %sum %add %x %entry
        %to = OpPtrAccessChain %p_u32 %out %id
        OpStore %to %y";
    let mut random = fastrand::Rng::with_seed(5);
    let kinds: Vec<_> = (0..200).map(|_| random.u32(..3)).collect();
    let input = kinds.iter().flat_map(|kind| kind.to_le_bytes()).collect();
    let buffers = [input, vec![0; 4], vec![0; 4], vec![0; 4 * kinds.len()]];
    let text = kernel(["u32"; 3], "u32", declarations, body);
    let contents = run(&job(&text, buffers, [1, kinds.len() as u32])).unwrap();
    for byte in 0..contents.bytes.len() {
        let wanted = match (kinds[byte / 4], byte % 4) {
            (1, _) => Some("OpUndef"),
            (2, 3) => Some("OpShiftLeftLogical"),
            _ => None,
        };
        let mut runs = contents.undefined.iter();
        let run = runs.find(|run| run.bytes.contains(&byte));
        let origin = run.and_then(|run| run.origin.place.instruction.as_deref());
        let opcode = origin.and_then(|text| text.split(' ').find(|word| word.starts_with("Op")));
        assert_eq!(opcode, wanted, "byte {byte}");
    }
}
