//! Writes random shaders as an unoptimising compiler would. Some have undefined behaviour.

use std::fmt::Write;

use fastrand::Rng;

/// The words of the buffer that each invocation has for itself.
pub(super) const SLOTS: u32 = 4;
const VARIABLES: u32 = 4;

pub(super) struct Shader<'a> {
    random: &'a mut Rng,
    size: u32,
    text: String,
    names: u32,
    /// The merge block and the continue target of each loop around the present statement.
    loops: Vec<[String; 2]>,
    /// How rare a step that may be undefined behaviour is.
    care: u32,
    style: Style,
}

/// Some shortcuts apply only to a shader that does without the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Any,
    /// It has only variables, until it stores them.
    Alone,
    /// It accesses the buffer by pairs of words.
    Pairs,
}

impl<'a> Shader<'a> {
    /// A module in which `body` has `%id`, `%local`, `%group` and `%pushed`.
    pub(super) fn around(size: u32, body: &str) -> String {
        let constants = (0..33).map(|n| format!("%c{n} = OpConstant %u32 {n}\n"));
        let variables = (0..VARIABLES).map(|n| format!("%v{n} = OpVariable %p_own Function\n"));
        let counters = (0..4).map(|n| format!("%i{n} = OpVariable %p_own Function %c0\n"));
        let [constants, variables] = [
            String::from_iter(constants),
            variables.chain(counters).collect(),
        ];
        format!(
            r#"OpCapability Shader
            %glsl = OpExtInstImport "GLSL.std.450"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize {size} 1 1
            OpDecorate %local_index BuiltIn LocalInvocationIndex
            OpDecorate %group_id BuiltIn WorkgroupId
            OpDecorate %group_count BuiltIn NumWorkgroups
            OpDecorate %words ArrayStride 4
            OpDecorate %Data Block
            OpMemberDecorate %Data 0 Offset 0
            OpDecorate %Push Block
            OpMemberDecorate %Push 0 Offset 0
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            OpDecorate %twos ArrayStride 8
            OpDecorate %Pairs Block
            OpMemberDecorate %Pairs 0 Offset 0
            OpDecorate %pairs DescriptorSet 0
            OpDecorate %pairs Binding 0
            %void = OpTypeVoid
            %bool = OpTypeBool
            %u32 = OpTypeInt 32 0
            %u64 = OpTypeInt 64 0
            %f16 = OpTypeFloat 16
            %f32 = OpTypeFloat 32
            %pair = OpTypeVector %f32 2
            %ids = OpTypeVector %u32 3
            {constants}
            %size = OpConstant %u32 {size}
            %shared_order = OpConstant %u32 0x108
            %full_order = OpConstant %u32 0x148
            %array = OpTypeArray %u32 %c4
            %table = OpConstantComposite %array %c7 %c1 %c30 %c2
            %Tile = OpTypeArray %u32 %size
            %words = OpTypeRuntimeArray %u32
            %Data = OpTypeStruct %words
            %Push = OpTypeStruct %u32
            %two = OpTypeVector %u32 2
            %twos = OpTypeRuntimeArray %two
            %Pairs = OpTypeStruct %twos
            %p_Pairs = OpTypePointer StorageBuffer %Pairs
            %p_two = OpTypePointer StorageBuffer %two
            %pairs = OpVariable %p_Pairs StorageBuffer
            %p_own = OpTypePointer Function %u32
            %p_array = OpTypePointer Function %array
            %p_Tile = OpTypePointer Workgroup %Tile
            %p_tile = OpTypePointer Workgroup %u32
            %p_Data = OpTypePointer StorageBuffer %Data
            %p_data = OpTypePointer StorageBuffer %u32
            %p_Push = OpTypePointer PushConstant %Push
            %p_push = OpTypePointer PushConstant %u32
            %p_index = OpTypePointer Input %u32
            %p_ids = OpTypePointer Input %ids
            %tile = OpVariable %p_Tile Workgroup
            %data = OpVariable %p_Data StorageBuffer
            %push = OpVariable %p_Push PushConstant
            %local_index = OpVariable %p_index Input
            %group_id = OpVariable %p_ids Input
            %group_count = OpVariable %p_ids Input
            %signature = OpTypeFunction %void
            %main = OpFunction %void None %signature
            %entry = OpLabel
            {variables}
            %a0 = OpVariable %p_array Function
            %a1 = OpVariable %p_array Function
            %local = OpLoad %u32 %local_index
            %groups = OpLoad %ids %group_id
            %group = OpCompositeExtract %u32 %groups 0
            %first = OpIMul %u32 %group %size
            %id = OpIAdd %u32 %first %local
            %at_push = OpAccessChain %p_push %push %c0
            %pushed = OpLoad %u32 %at_push
            {body}OpReturn
            OpFunctionEnd"#
        )
    }

    pub(super) fn random(random: &'a mut Rng, size: u32) -> String {
        let mut shader = Self {
            care: random.choice([6, 30, 1000]).unwrap(),
            style: random
                .choice([Style::Any, Style::Any, Style::Alone, Style::Pairs])
                .unwrap(),
            random,
            size,
            text: String::new(),
            names: 0,
            loops: Vec::new(),
        };
        for variable in 0..VARIABLES {
            if !shader.dares() {
                let first = ["%id", "%c1", "%group", "%local"][variable as usize];
                shader.line(format!("OpStore %v{variable} {first}"));
            }
        }
        if !shader.dares() {
            shader.line("OpStore %a0 %table");
        }
        if shader.style != Style::Alone {
            shader.line("%mine = OpAccessChain %p_tile %tile %local\nOpStore %mine %id");
            shader.barrier();
        }
        shader.statements(0, true);
        for variable in 0..VARIABLES {
            let value = shader.value(format!("OpLoad %u32 %v{variable}"));
            let owner = if shader.style == Style::Alone && shader.dares() {
                "%local"
            } else {
                "%id"
            };
            shader.store_slot(owner, &format!("%c{variable}"), &value);
        }
        Self::around(shader.size, &shader.text)
    }

    fn dares(&mut self) -> bool {
        self.random.u32(..self.care) == 0
    }

    fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.random.usize(..N)]
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%n{}", self.names)
    }

    fn value(&mut self, instruction: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {instruction}"));
        name
    }

    /// A value below `end`, unless the shader dares.
    fn below(&mut self, end: &str, depth: u32) -> String {
        let value = self.expression(depth);
        match self.dares() {
            true => value,
            false => self.value(format!("OpUMod %u32 {value} {end}")),
        }
    }

    fn slot(&mut self, owner: &str, slot: &str) -> String {
        let first = self.value(format!("OpIMul %u32 {owner} %c{SLOTS}"));
        let index = self.value(format!("OpIAdd %u32 {first} {slot}"));
        if self.style != Style::Pairs {
            return self.value(format!("OpAccessChain %p_data %data %c0 {index}"));
        }
        let pair = self.value(format!("OpUDiv %u32 {index} %c2"));
        self.value(format!("OpAccessChain %p_two %pairs %c0 {pair}"))
    }

    /// Stores to a word, or to the pair that it is in.
    fn store_slot(&mut self, owner: &str, slot: &str, value: &str) {
        let at = self.slot(owner, slot);
        let value = match self.style {
            Style::Pairs => self.value(format!("OpCompositeConstruct %two {value} %id")),
            Style::Any | Style::Alone => value.into(),
        };
        self.line(format!("OpStore {at} {value}"));
    }

    fn load_slot(&mut self, owner: &str, slot: &str) -> String {
        let at = self.slot(owner, slot);
        if self.style != Style::Pairs {
            return self.value(format!("OpLoad %u32 {at}"));
        }
        let pair = self.value(format!("OpLoad %two {at}"));
        self.value(format!("OpCompositeExtract %u32 {pair} 1"))
    }

    /// A word of the invocation's own, or if the shader dares, of another one.
    fn place(&mut self) -> String {
        let end = match self.style {
            Style::Any => 8,
            Style::Pairs => 6,
            Style::Alone => 3,
        };
        match self.random.u8(..end) {
            0..3 => format!("%v{}", self.random.u32(..VARIABLES)),
            3..5 => {
                let index = self.below("%c4", 2);
                self.value(format!("OpAccessChain %p_own %a0 {index}"))
            }
            5 if self.dares() => {
                let index = self.below("%size", 2);
                self.value(format!("OpAccessChain %p_tile %tile {index}"))
            }
            5 => "%mine".into(),
            _ => {
                let owner = if self.dares() {
                    self.pick(["%local", "%first", "%group"])
                } else {
                    "%id"
                };
                let slot = self.below("%c4", 2);
                self.slot(owner, &slot)
            }
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        let choice = self.random.u8(..if depth >= 2 { 5 } else { 16 });
        let instruction = match choice {
            0 => return format!("%c{}", self.random.u8(..33)),
            1 => return self.pick(["%id", "%local", "%group", "%pushed"]).into(),
            2 => format!("OpLoad %u32 %v{}", self.random.u32(..VARIABLES)),
            3 | 4 => format!("OpLoad %u32 %i{}", self.loops.len().saturating_sub(1)),
            5..8 => format!("OpLoad %u32 {}", self.place()),
            8 => {
                let (value, count) = (self.expression(depth + 1), self.below("%c32", depth + 1));
                format!("OpShiftLeftLogical %u32 {value} {count}")
            }
            9 => return self.through_floats(depth),
            10 => {
                let (condition, value) = (self.condition(), self.expression(depth + 1));
                format!("OpSelect %u32 {condition} {value} %local")
            }
            11 => {
                let value = self.expression(depth + 1);
                let wide = self.value(format!("OpUConvert %u64 {value}"));
                let square = self.value(format!("OpIMul %u64 {wide} {wide}"));
                let high = self.value(format!("OpShiftRightLogical %u64 {square} %c9"));
                format!("OpUConvert %u32 {high}")
            }
            _ => {
                let op = self.pick(["IAdd", "IAdd", "ISub", "IMul", "BitwiseXor", "BitwiseAnd"]);
                format!(
                    "Op{op} %u32 {} {}",
                    self.expression(depth + 1),
                    self.expression(depth + 1)
                )
            }
        };
        self.value(instruction)
    }

    fn through_floats(&mut self, depth: u32) -> String {
        let [a, b] = [(); 2].map(|()| {
            let integer = self.expression(depth + 1);
            self.value(format!("OpConvertSToF %f32 {integer}"))
        });
        let result = match self.random.u8(..5) {
            0 => format!(
                "OpFSub %f32 {a} {}",
                self.value(format!("OpFMul %f32 {a} {b}"))
            ),
            1 => format!(
                "OpExtInst %f32 %glsl {} {a}",
                self.pick(["Sin", "Log2", "Tanh", "Exp"])
            ),
            2 => format!(
                "OpExtInst %f32 %glsl {} {a} {b}",
                self.pick(["FMin", "Pow", "Atan2"])
            ),
            3 => {
                let pair = self.value(format!("OpCompositeConstruct %pair {a} {b}"));
                format!("OpExtInst %f32 %glsl Length {pair}")
            }
            _ => {
                let half = self.value(format!("OpFConvert %f16 {a}"));
                let sum = self.value(format!("OpExtInst %f16 %glsl Fma {half} {half} {half}"));
                format!("OpFConvert %f32 {sum}")
            }
        };
        let result = self.value(result);
        self.value(format!("OpBitcast %u32 {result}"))
    }

    fn condition(&mut self) -> String {
        let (a, b) = (self.below("%c5", 1), self.random.u8(..5));
        self.value(format!("OpULessThan %bool {a} %c{b}"))
    }

    fn barrier(&mut self) {
        let order = if self.dares() {
            self.pick(["%c0", "%shared_order"])
        } else {
            "%full_order"
        };
        self.line(format!("OpControlBarrier %c2 %c2 {order}"));
    }

    /// `together` says that the whole group gets here.
    fn statements(&mut self, depth: u32, together: bool) {
        for _ in 0..self.random.u32(1..if depth == 0 { 8 } else { 4 }) {
            match self.random.u8(..if depth >= 3 { 9 } else { 16 }) {
                0..5 => {
                    let (value, place) = (self.expression(0), self.place());
                    self.line(format!("OpStore {place} {value}"));
                }
                5..8 if self.style == Style::Alone => self.linger(),
                5 => self.copy_array(),
                6 if together || self.dares() => self.exchange(),
                6 | 7 if self.style == Style::Pairs => {
                    let owner = if self.dares() { "%local" } else { "%id" };
                    let value = self.load_slot(owner, "%c2");
                    self.store_slot("%id", "%c0", &value);
                }
                6 | 7 => self.collective(),
                8 => self.leave(together),
                9..12 => self.branch(depth, together),
                12 => self.switch(depth),
                _ => self.repeat(depth, together),
            }
        }
    }

    /// A loop that few invocations stay in for long.
    fn linger(&mut self) {
        let [header, body, merge] = [(); 3].map(|()| self.name());
        let start = self.below("%c7", 1);
        let is_long = self.value(format!("OpIEqual %bool {start} %c1"));
        let count = self.value(format!("OpSelect %u32 {is_long} %c30 %c0"));
        self.line(format!(
            "OpStore %v3 {count}\nOpBranch {header}\n{header} = OpLabel"
        ));
        let left = self.value("OpLoad %u32 %v3".into());
        let goes_on = self.value(format!("OpINotEqual %bool {left} %c0"));
        self.line(format!(
            "OpLoopMerge {merge} {body} None\nOpBranchConditional {goes_on} {body} {merge}\n{body} = OpLabel"
        ));
        let (value, next) = (
            self.expression(0),
            self.value(format!("OpISub %u32 {left} %c1")),
        );
        self.line(format!(
            "OpStore %v1 {value}\nOpStore %v3 {next}\nOpBranch {header}\n{merge} = OpLabel"
        ));
    }

    /// Passes an array by value, or indexes a constant one.
    fn copy_array(&mut self) {
        let source = match self.random.bool() {
            true => self.value("OpLoad %array %a0".into()),
            false => "%table".into(),
        };
        self.line(format!("OpStore %a1 {source}"));
        if self.random.u8(..3) == 0 {
            let place = self.place();
            self.line(format!("OpStore {place} %local"));
        }
        let index = self.below("%c4", 1);
        let at = self.value(format!("OpAccessChain %p_own %a1 {index}"));
        self.line(format!("OpCopyMemory %v1 {at}"));
    }

    /// Reads what another invocation of the group has written.
    fn exchange(&mut self) {
        let other = self.below("%size", 1);
        self.barrier();
        let value = if self.random.bool() {
            let at = self.value(format!("OpAccessChain %p_tile %tile {other}"));
            self.value(format!("OpLoad %u32 {at}"))
        } else {
            let owner = self.value(format!("OpIAdd %u32 %first {other}"));
            self.load_slot(&owner, "%c1")
        };
        self.line(format!("OpStore %v2 {value}"));
        if !self.dares() {
            self.barrier();
        }
    }

    fn collective(&mut self) {
        let value = self.expression(1);
        let result = match self.random.u8(..4) {
            0 => format!("OpGroupNonUniformIAdd %u32 %c3 InclusiveScan {value}"),
            1 => format!("OpAtomicIAdd %u32 %mine %c2 %c0 {value}"),
            _ => {
                let words = self.value("OpArrayLength %u32 %data 0".into());
                let last = self.value(format!("OpISub %u32 {words} %c1"));
                let at = self.value(format!("OpAccessChain %p_data %data %c0 {last}"));
                format!("OpAtomicIAdd %u32 {at} %c1 %c0 {value}")
            }
        };
        let is_counter = result.contains(" %c1 %c0 ");
        let result = self.value(result);
        if !is_counter || self.random.u8(..4) == 0 {
            let at = self.slot("%id", "%c0");
            self.line(format!("OpStore {at} {result}"));
        }
    }

    /// Breaks, continues or returns, on a condition.
    fn leave(&mut self, together: bool) {
        let condition = match together && !self.dares() {
            true => self.value("OpULessThan %bool %group %c1".into()),
            false => self.condition(),
        };
        let ([arm, merge], way) = ([self.name(), self.name()], self.random.usize(..2));
        let jump = match self.loops.last() {
            Some(targets) => format!("OpBranch {}", targets[way]),
            None => "OpReturn".into(),
        };
        self.line(format!(
            "OpSelectionMerge {merge} None\nOpBranchConditional {condition} {arm} {merge}
            {arm} = OpLabel\n{jump}\n{merge} = OpLabel"
        ));
    }

    fn branch(&mut self, depth: u32, together: bool) {
        let by_group = self.random.u8(..3) == 0;
        let condition = match by_group {
            true => self.value("OpULessThan %bool %group %pushed".into()),
            false => self.condition(),
        };
        let [yes, no, merge] = [(); 3].map(|()| self.name());
        self.line(format!(
            "OpSelectionMerge {merge} None\nOpBranchConditional {condition} {yes} {no}"
        ));
        self.arms(&[yes, no], &merge, depth, together && by_group);
    }

    fn switch(&mut self, depth: u32) {
        let selector = self.below("%c4", 1);
        let [default, one, two, merge] = [(); 4].map(|()| self.name());
        self.line(format!(
            "OpSelectionMerge {merge} None\nOpSwitch {selector} {default} 1 {one} 2 {two}"
        ));
        self.arms(&[default, one, two], &merge, depth, false);
    }

    fn arms(&mut self, labels: &[String], merge: &str, depth: u32, together: bool) {
        for label in labels {
            self.line(format!("{label} = OpLabel"));
            match self.random.u8(..4) {
                0 => {}
                1 => {
                    let (value, variable) = (self.expression(1), self.random.u32(..VARIABLES));
                    self.line(format!("OpStore %v{variable} {value}"));
                }
                _ => self.statements(depth + 1, together),
            }
            self.line(format!("OpBranch {merge}"));
        }
        self.line(format!("{merge} = OpLabel"));
    }

    fn repeat(&mut self, depth: u32, together: bool) {
        let source = self.pick(["%c3", "%c4", "%c2", "%group", "%pushed", "%id"]);
        let count = self.value(format!("OpUMod %u32 {source} %c5"));
        let [header, body, next, merge] = [(); 4].map(|()| self.name());
        let counter = format!("%i{}", self.loops.len());
        self.line(format!(
            "OpStore {counter} %c0\nOpBranch {header}\n{header} = OpLabel"
        ));
        let index = self.value(format!("OpLoad %u32 {counter}"));
        let goes_on = self.value(format!("OpULessThan %bool {index} {count}"));
        self.line(format!(
            "OpLoopMerge {merge} {next} None\nOpBranchConditional {goes_on} {body} {merge}\n{body} = OpLabel"
        ));
        self.loops.push([merge.clone(), next.clone()]);
        self.statements(depth + 1, together && source != "%id");
        self.loops.pop();
        self.line(format!("OpBranch {next}\n{next} = OpLabel"));
        let stepped = self.value(format!("OpIAdd %u32 {index} %c1"));
        self.line(format!(
            "OpStore {counter} {stepped}\nOpBranch {header}\n{merge} = OpLabel"
        ));
    }
}
