//! `Steps`, and the one dispatch or draw that stands for them where there are none.

use super::draws::{COUNT_KEYS, DRAW_KEYS};
use super::places::inherit;
use super::shaders::{self, Modules};
use super::{Parser, at};
use crate::job::{Arguments, Dispatch};
use crate::shader::{Entry, Shader, WantedEntry};
use crate::yaml::{Fields, Node, Result};

const PARAMETER_KEYS: &[&str] = &[
    "DispatchGroupCount",
    "GroupSize",
    "SubgroupSize",
    "FullSubgroups",
    "GlobalSize",
    "GlobalOffset",
    "Dimensions",
    "Indirect",
];
const OVERRIDE_KEYS: &[&str] = &[
    "Arguments",
    "DescriptorSets",
    "PushConstants",
    "SpecializationConstants",
];

impl<'a> Parser<'a> {
    /// Returns the entry point of each module.
    pub(super) fn add_steps(&mut self, declared: &[Entry]) -> Result<Vec<WantedEntry>> {
        let mut modules = Modules::read(self.root, declared)?;
        let defaults = self.default_dispatch()?;
        let keys_of_draw = ["Bindings", "DrawState"].map(|key| self.root.get(key));
        let alone = Fields::at(self.root.mark);
        let mut has_draw = false;
        match self.root.get("Steps") {
            None if modules.only_draw() || keys_of_draw.iter().any(Option::is_some) => {
                has_draw = true;
                self.add_draw(alone, &defaults, &mut modules)?;
            }
            None => self.add_dispatch(alone, defaults, &mut modules)?,
            Some(steps) => {
                for step in steps.list()? {
                    has_draw |= step
                        .entries()
                        .is_ok_and(|it| it.iter().any(|it| it.key == "Draw"));
                    self.add_step(step, &defaults, &mut modules)?;
                }
                if modules.is_empty() || steps.list()?.is_empty() {
                    return Err(steps.fault("Steps needs at least one Dispatch or Draw"));
                }
            }
        }
        let parameters = self.parameters()?;
        let counts = COUNT_KEYS.iter().map(|key| parameters.get(key));
        match counts.chain(keys_of_draw).flatten().next() {
            Some(unused) if !has_draw => {
                Err(unused.fault("this is for a draw, and the pipeline has none"))
            }
            _ => Ok(modules.into_entries()),
        }
    }

    pub(super) fn parameters(&self) -> Result<Fields<'a>> {
        (self.root).fields("DispatchParameters", &[PARAMETER_KEYS, COUNT_KEYS].concat())
    }

    fn default_dispatch(&mut self) -> Result<Dispatch> {
        let root = self.root;
        let mut dispatch = Dispatch {
            group_size: root.optional("GroupSize", group_size)?,
            arguments: Arguments {
                bindings: match root.get("DescriptorSets") {
                    Some(sets) => self.descriptor_sets(sets)?,
                    None => self.default_bindings(),
                },
                root_arguments: self.root_arguments()?,
                ..Arguments::default()
            },
            ..Dispatch::default()
        };
        self.push(root.get("PushConstants"), &mut dispatch.arguments)?;
        self.set_range(&mut dispatch, self.parameters()?)?;
        set_parameters(&mut dispatch, self.parameters()?)?;
        Ok(dispatch)
    }

    fn add_step(
        &mut self,
        node: &'a Node<'a>,
        defaults: &Dispatch,
        modules: &mut Modules,
    ) -> Result<()> {
        node.fields(&["Dispatch", "Draw", "Clear", "Copy", "Check"])?;
        let [step] = node.entries()? else {
            return Err(node.fault("a step is one of Dispatch, Draw, Clear, Copy and Check"));
        };
        match step.key.as_ref() {
            "Dispatch" => {
                let fields = step
                    .value
                    .fields(&[PARAMETER_KEYS, &["Entry"], OVERRIDE_KEYS].concat())?;
                self.add_dispatch(fields, defaults.clone(), modules)
            }
            "Draw" => {
                let keys = [DRAW_KEYS, COUNT_KEYS, OVERRIDE_KEYS].concat();
                self.add_draw(step.value.fields(&keys)?, defaults, modules)
            }
            "Clear" => self.add_clear(step.value.fields(&["Name", "Value"])?),
            "Copy" => self.add_copy(step.value.fields(&["From", "To"])?),
            _ => {
                let fields = step.value.fields(&[
                    "Name",
                    "Expect",
                    "ULP",
                    "Epsilon",
                    "DenormMode",
                    "ZeroTolerance",
                ])?;
                fields.require("Expect")?;
                self.add_expect(self.find_buffer(fields.require("Name")?)?, fields)
            }
        }
    }

    fn add_dispatch(
        &mut self,
        step: Fields<'a>,
        mut dispatch: Dispatch,
        modules: &mut Modules,
    ) -> Result<()> {
        dispatch.shader = modules.of_dispatch(step)?;
        let shaders = std::slice::from_mut(&mut dispatch.shader);
        self.override_arguments(step, shaders, &mut dispatch.arguments)?;
        self.set_range(&mut dispatch, step)?;
        set_parameters(&mut dispatch, step)?;
        self.builder.dispatch(dispatch).map_err(at(step.mark))
    }

    /// Applies what a step gives its shaders in place of what the pipeline does.
    pub(super) fn override_arguments(
        &mut self,
        step: Fields<'a>,
        shaders: &mut [Shader],
        arguments: &mut Arguments,
    ) -> Result<()> {
        if let Some(constants) =
            step.optional("SpecializationConstants", shaders::specialization)?
        {
            (shaders.iter_mut()).for_each(|it| it.specialization.clone_from(&constants));
        }
        self.push(step.get("PushConstants"), arguments)?;
        match (step.get("Arguments"), step.get("DescriptorSets")) {
            (None, None) => {}
            (Some(names), None) => arguments.bindings = self.arguments(names)?,
            (None, Some(sets)) => {
                let shared =
                    std::mem::replace(&mut arguments.bindings, self.descriptor_sets(sets)?);
                if self.root.get("DescriptorSets").is_some() {
                    inherit(&mut arguments.bindings, shared);
                }
            }
            _ => {
                return Err(step
                    .mark
                    .fault("a step has Arguments or DescriptorSets, not both"));
            }
        }
        Ok(())
    }

    /// Each of the three ways to say how many invocations there are replaces the others.
    fn set_range(&self, dispatch: &mut Dispatch, fields: Fields) -> Result<()> {
        let ways = ["DispatchGroupCount", "GlobalSize", "Indirect"];
        let mut given = ways.into_iter().filter_map(|key| fields.get(key));
        if given.next().is_some() {
            dispatch.range.size =
                fields.optional("GlobalSize", |it| dimensions(it, Node::count))?;
            dispatch.indirect = fields.optional("Indirect", |name| {
                let id = self.only_resource(name)?;
                match self.builder.resource(id).bytes.len() {
                    12.. => Ok(id),
                    _ => Err(name.fault("an Indirect buffer has at least three 32-bit numbers")),
                }
            })?;
        }
        if let Some(second) = given.next() {
            return Err(second
                .fault("a dispatch has only one of DispatchGroupCount, GlobalSize and Indirect"));
        }
        let range = &mut dispatch.range;
        if let Some(node) = fields.get("GlobalOffset") {
            range.offset = dimensions(node, Node::count)?;
            range.offset[node.list()?.len()..].fill(0);
        }
        let count = fields.optional("Dimensions", |it| {
            it.choice(&[("1", 1), ("2", 2), ("3", 3)])
        })?;
        range.dimensions = count.or(range.dimensions);
        Ok(())
    }

    fn add_copy(&mut self, fields: Fields) -> Result<()> {
        let resources = |key| {
            Ok(self.buffers[self.find_buffer(fields.require(key)?)?]
                .resources
                .clone())
        };
        let (from, to) = (resources("From")?, resources("To")?);
        let size = |id| self.builder.resource(id).bytes.len();
        if from.len() != to.len() || size(from[0]) > size(to[0]) {
            return Err(fields
                .mark
                .fault("To needs the ArraySize of From, and at least its size"));
        }
        from.into_iter()
            .zip(to)
            .try_for_each(|(from, to)| self.builder.copy(from, to, 0))
            .map_err(at(fields.mark))
    }
}

fn set_parameters(dispatch: &mut Dispatch, fields: Fields) -> Result<()> {
    let groups = fields.optional("DispatchGroupCount", |node| dimensions(node, Node::count))?;
    dispatch.groups = groups.unwrap_or(dispatch.groups);
    dispatch.group_size = fields
        .optional("GroupSize", group_size)?
        .or(dispatch.group_size);
    dispatch.subgroup_size = fields
        .optional("SubgroupSize", subgroup_size)?
        .or(dispatch.subgroup_size);
    dispatch.full_subgroups = fields
        .optional("FullSubgroups", Node::flag)?
        .unwrap_or(dispatch.full_subgroups);
    Ok(())
}

fn group_size(node: &Node) -> Result<[u32; 3]> {
    dimensions(node, Node::positive)
}

/// Up to three sizes. Those left out are 1.
pub(super) fn dimensions<'a>(
    node: &Node<'a>,
    read: impl Fn(&Node<'a>) -> Result<u32>,
) -> Result<[u32; 3]> {
    let items = node.list()?;
    if !(1..=3).contains(&items.len()) {
        return Err(node.fault("expected [x, y, z]"));
    }
    let mut sizes = [1; 3];
    for (size, item) in sizes.iter_mut().zip(items) {
        *size = read(item)?;
    }
    Ok(sizes)
}

fn subgroup_size(node: &Node) -> Result<u32> {
    match node.count()? {
        size @ ..=128 if size.is_power_of_two() => Ok(size),
        _ => Err(node.fault("a subgroup size is a power of two, up to 128")),
    }
}
