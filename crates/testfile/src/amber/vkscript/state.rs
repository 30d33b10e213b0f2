//! VkScript's commands that set the fixed-function state, by the names of Vulkan's members.

use pipeline::draw::StencilTest;

use crate::amber::Result;
use crate::amber::graphics::{self, Graphics};
use crate::amber::lexer::{Lexer, count};

const LOGIC_OPS: [&str; 16] = [
    "CLEAR",
    "AND",
    "AND_REVERSE",
    "COPY",
    "AND_INVERTED",
    "NO_OP",
    "XOR",
    "OR",
    "NOR",
    "EQUIVALENT",
    "INVERT",
    "OR_REVERSE",
    "COPY_INVERTED",
    "OR_INVERTED",
    "NAND",
    "SET",
];
const CULL_MODES: &[(&str, u32)] = &[
    ("VK_CULL_MODE_NONE", 0),
    ("VK_CULL_MODE_FRONT_BIT", 1),
    ("VK_CULL_MODE_BACK_BIT", 2),
    ("VK_CULL_MODE_FRONT_AND_BACK", 3),
];
const CHANNELS: &[(&str, u32)] = &[
    ("VK_COLOR_COMPONENT_R_BIT", 1),
    ("VK_COLOR_COMPONENT_G_BIT", 2),
    ("VK_COLOR_COMPONENT_B_BIT", 4),
    ("VK_COLOR_COMPONENT_A_BIT", 8),
];
const FRONT_FACES: &[(&str, bool)] = &[
    ("VK_FRONT_FACE_COUNTER_CLOCKWISE", false),
    ("VK_FRONT_FACE_CLOCKWISE", true),
];
const FACTOR: &str = "VK_BLEND_FACTOR_";

/// Reads a command, if it is one of these.
pub(super) fn set(state: &mut Graphics, lexer: &mut Lexer) -> Result<bool> {
    let before = lexer.clone();
    let name = lexer.word("a command")?;
    if let Some(switch) = switch(state, name) {
        let read = |word: &str| {
            word.to_ascii_lowercase()
                .parse()
                .ok()
                .or(count(word).map(|it| it != 0))
        };
        *switch = lexer.require("true or false", read)?;
    } else if let Some(number) = number(state, name) {
        *number = lexer.float()?;
    } else if !choice(state, name, lexer)? {
        *lexer = before;
        return Ok(false);
    }
    Ok(true)
}

fn switch<'s>(state: &'s mut Graphics, name: &str) -> Option<&'s mut bool> {
    Some(match name {
        "primitiveRestartEnable" => &mut state.restarts,
        "depthClampEnable" => &mut state.rasterization.clamps_depth,
        "rasterizerDiscardEnable" => &mut state.rasterization.discards,
        "depthBiasEnable" => &mut state.depth_bias.is_on,
        "logicOpEnable" => &mut state.logic_op.is_on,
        "blendEnable" => &mut state.blend.is_on,
        "depthTestEnable" => &mut state.depth.is_on,
        "depthWriteEnable" => &mut state.depth.value.writes,
        "depthBoundsTestEnable" => &mut state.depth_bounds.is_on,
        "stencilTestEnable" => &mut state.stencil.is_on,
        _ => return None,
    })
}

fn number<'s>(state: &'s mut Graphics, name: &str) -> Option<&'s mut f32> {
    Some(match name {
        "depthBiasConstantFactor" => &mut state.depth_bias.value.constant,
        "depthBiasClamp" => &mut state.depth_bias.value.clamp,
        "depthBiasSlopeFactor" => &mut state.depth_bias.value.slope,
        "lineWidth" => &mut state.rasterization.line_width,
        "minDepthBounds" => &mut state.depth_bounds.value[0],
        "maxDepthBounds" => &mut state.depth_bounds.value[1],
        _ => return None,
    })
}

fn choice(state: &mut Graphics, name: &str, lexer: &mut Lexer) -> Result<bool> {
    let (rasterization, blend) = (&mut state.rasterization, &mut state.blend.value);
    match name {
        // Each draw has a topology of its own.
        "topology" => _ = lexer.require("a topology", graphics::topology)?,
        "polygonMode" => {
            rasterization.polygon_mode = lexer.named("a polygon mode", "VK_POLYGON_MODE_")?
        }
        "frontFace" => rasterization.front_is_clockwise = lexer.choice(FRONT_FACES)?,
        "cullMode" => rasterization.culls = flags(lexer, CULL_MODES)?,
        "colorWriteMask" => state.writes = flags(lexer, CHANNELS)?,
        "depthCompareOp" => {
            state.depth.value.compare = lexer.named("a comparison", "VK_COMPARE_OP_")?
        }
        "srcColorBlendFactor" => blend.colour.source = lexer.named("a blend factor", FACTOR)?,
        "dstColorBlendFactor" => blend.colour.target = lexer.named("a blend factor", FACTOR)?,
        "srcAlphaBlendFactor" => blend.alpha.source = lexer.named("a blend factor", FACTOR)?,
        "dstAlphaBlendFactor" => blend.alpha.target = lexer.named("a blend factor", FACTOR)?,
        "colorBlendOp" => blend.colour.op = lexer.blend_op()?,
        "alphaBlendOp" => blend.alpha.op = lexer.blend_op()?,
        "logicOp" => {
            let read = |word: &str| {
                LOGIC_OPS
                    .iter()
                    .position(|&it| word.strip_prefix("VK_LOGIC_OP_") == Some(it))
            };
            state.logic_op.value = lexer.require("a logic operation", read)? as u8;
        }
        _ => {
            return match name.split_once('.') {
                Some(("front", member)) => stencil(&mut state.stencil.value[0], member, lexer),
                Some(("back", member)) => stencil(&mut state.stencil.value[1], member, lexer),
                _ => Ok(false),
            };
        }
    }
    Ok(true)
}

fn stencil(test: &mut StencilTest, member: &str, lexer: &mut Lexer) -> Result<bool> {
    match member {
        "compareOp" => test.compare = lexer.named("a comparison", "VK_COMPARE_OP_")?,
        "failOp" => test.on_fail = lexer.named("a stencil operation", "VK_STENCIL_OP_")?,
        "passOp" => test.on_pass = lexer.named("a stencil operation", "VK_STENCIL_OP_")?,
        "depthFailOp" => {
            test.on_depth_fail = lexer.named("a stencil operation", "VK_STENCIL_OP_")?
        }
        "compareMask" => test.compare_mask = lexer.byte()?,
        "writeMask" => test.write_mask = lexer.byte()?,
        "reference" => test.reference = lexer.byte()?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// Names that are joined by `|`.
fn flags<const N: usize>(lexer: &mut Lexer, known: &[(&str, u32)]) -> Result<[bool; N]> {
    let mut bits = lexer.choice(known)?;
    while lexer.eat("|") {
        bits |= lexer.choice(known)?;
    }
    Ok(std::array::from_fn(|bit| bits >> bit & 1 != 0))
}
