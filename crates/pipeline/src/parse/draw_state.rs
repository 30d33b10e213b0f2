//! `DrawState`: the fixed-function state that offloader has no keys for.

use super::draws::Layered;
use crate::draw::{Blend, DepthBias, DepthTest, Draw, Equation, StencilTest, Viewport};
use crate::resource::Comparison;
use crate::yaml::{Fields, Node, Result};

pub(super) const KEYS: &[&str] = &[
    "Viewport",
    "CullMode",
    "FrontFace",
    "PolygonMode",
    "LineWidth",
    "DepthCompare",
    "DepthWrite",
    "DepthClamp",
    "DepthBias",
    "DepthBounds",
    "Stencil",
    "BackStencil",
    "Blend",
    "WriteMask",
];

const CULL_MODES: &[(&str, [bool; 2])] = &[
    ("None", [false, false]),
    ("Front", [true, false]),
    ("Back", [false, true]),
    ("FrontAndBack", [true, true]),
];
const FRONT_FACES: &[(&str, bool)] = &[("CounterClockwise", false), ("Clockwise", true)];

/// Returns whether the state names a depth comparison.
pub(super) fn apply(state: Layered, draw: &mut Draw) -> Result<bool> {
    let (rasterization, merging) = (&mut draw.rasterization, &mut draw.merging);
    let whole = Viewport::whole(draw.targets.size);
    let given = state.optional("Viewport", |node| viewport(node, whole))?;
    // With no target, the viewport says how many fragments there are.
    if let Some(Viewport { corner, size, .. }) =
        given.filter(|_| draw.targets.all().next().is_none())
    {
        draw.targets.size = [0, 1].map(|axis| ((corner[axis] + size[axis]).ceil() as u32).max(1));
    }
    rasterization.viewport = given.unwrap_or(whole).flipped();
    set(
        &mut rasterization.culls,
        state.optional("CullMode", |it| it.choice(CULL_MODES))?,
    );
    set(
        &mut rasterization.front_is_clockwise,
        state.optional("FrontFace", |it| it.choice(FRONT_FACES))?,
    );
    set(
        &mut rasterization.polygon_mode,
        state.optional("PolygonMode", Node::named)?,
    );
    set(
        &mut rasterization.line_width,
        state.optional("LineWidth", float)?,
    );
    set(
        &mut rasterization.clamps_depth,
        state.optional("DepthClamp", Node::flag)?,
    );
    rasterization.depth_bias = state.optional("DepthBias", depth_bias)?;

    let compare = state.optional("DepthCompare", Node::named)?;
    merging.depth = Some(DepthTest {
        compare: compare.unwrap_or(Comparison::LessEqual),
        writes: state.optional("DepthWrite", Node::flag)?.unwrap_or(true),
    });
    merging.depth_bounds = state.optional("DepthBounds", floats)?;
    let front = state.optional("Stencil", stencil)?;
    let back = state.optional("BackStencil", stencil)?.or(front);
    merging.stencil = back.map(|back| [front.unwrap_or_default(), back]);
    if let Some(node) = state.get("Stencil").or(state.get("BackStencil"))
        && draw.targets.stencil.is_none()
    {
        return Err(node.fault("a stencil test needs a StencilBuffer in Bindings"));
    }
    merging.blend = state.optional("Blend", blend)?;
    set(
        &mut merging.writes,
        state.optional("WriteMask", write_mask)?,
    );
    Ok(compare.is_some())
}

fn set<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}

fn float(node: &Node) -> Result<f32> {
    node.real().map(|value| value as f32)
}

pub(super) fn floats<const N: usize>(node: &Node) -> Result<[f32; N]> {
    let values = node.list()?.iter().map(float).collect::<Result<Vec<_>>>()?;
    (values.try_into()).map_err(|_| node.fault(format!("expected a list of {N} numbers")))
}

fn float_or(fields: Fields, key: &str, default: f32) -> Result<f32> {
    Ok(fields.optional(key, float)?.unwrap_or(default))
}

fn viewport(node: &Node, whole: Viewport) -> Result<Viewport> {
    let fields = node.fields(&["X", "Y", "Width", "Height", "MinDepth", "MaxDepth"])?;
    let pair = |keys: [&str; 2], defaults: [f32; 2]| {
        Ok([
            float_or(fields, keys[0], defaults[0])?,
            float_or(fields, keys[1], defaults[1])?,
        ])
    };
    Ok(Viewport {
        corner: pair(["X", "Y"], whole.corner)?,
        size: pair(["Width", "Height"], whole.size)?,
        depths: pair(["MinDepth", "MaxDepth"], whole.depths)?,
    })
}

fn depth_bias(node: &Node) -> Result<DepthBias> {
    let fields = node.fields(&["Constant", "Slope", "Clamp"])?;
    Ok(DepthBias {
        constant: float_or(fields, "Constant", 0.0)?,
        slope: float_or(fields, "Slope", 0.0)?,
        clamp: float_or(fields, "Clamp", 0.0)?,
    })
}

fn stencil(node: &Node) -> Result<StencilTest> {
    let fields = node.fields(&[
        "Compare",
        "Reference",
        "CompareMask",
        "WriteMask",
        "Fail",
        "DepthFail",
        "Pass",
    ])?;
    let byte = |node: &Node| {
        u8::try_from(node.count()?).map_err(|_| node.fault("expected a number from 0 to 255"))
    };
    let mut test = StencilTest::default();
    set(&mut test.compare, fields.optional("Compare", Node::named)?);
    set(&mut test.reference, fields.optional("Reference", byte)?);
    set(
        &mut test.compare_mask,
        fields.optional("CompareMask", byte)?,
    );
    set(&mut test.write_mask, fields.optional("WriteMask", byte)?);
    set(&mut test.on_fail, fields.optional("Fail", Node::named)?);
    set(
        &mut test.on_depth_fail,
        fields.optional("DepthFail", Node::named)?,
    );
    set(&mut test.on_pass, fields.optional("Pass", Node::named)?);
    Ok(test)
}

/// Alpha is blended as colour is, but for the keys that `Alpha` has.
fn blend(node: &Node) -> Result<Blend> {
    const EQUATION: &[&str] = &["Src", "Dst", "Op"];
    let equation = |fields: Fields, mut equation: Equation| {
        set(&mut equation.source, fields.optional("Src", Node::named)?);
        set(&mut equation.target, fields.optional("Dst", Node::named)?);
        set(&mut equation.op, fields.optional("Op", Node::named)?);
        Ok(equation)
    };
    let fields = node.fields(&[EQUATION, &["Alpha", "Constant"]].concat())?;
    let colour = equation(fields, Equation::default())?;
    Ok(Blend {
        colour,
        alpha: equation(fields.fields("Alpha", EQUATION)?, colour)?,
        constant: fields.optional("Constant", floats)?.unwrap_or_default(),
    })
}

fn write_mask(node: &Node) -> Result<[bool; 4]> {
    let letters = node.text()?;
    match letters == "None" || letters.chars().all(|it| "RGBA".contains(it)) {
        true => Ok(['R', 'G', 'B', 'A'].map(|channel| letters.contains(channel))),
        false => Err(node.fault("expected None, or some of the letters RGBA")),
    }
}
