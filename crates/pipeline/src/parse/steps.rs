//! `Steps`, and the one dispatch that stands for them where there are none.

use std::collections::HashMap;

use super::places::inherit;
use super::shaders::{self, Shader};
use super::{Parser, at};
use crate::job::{Dispatch, ModuleId};
use crate::yaml::{Fields, Node, Result, quote};

const PARAMETER_KEYS: &[&str] = &[
    "DispatchGroupCount",
    "GroupSize",
    "SubgroupSize",
    "FullSubgroups",
];
const OVERRIDE_KEYS: &[&str] = &[
    "Entry",
    "Arguments",
    "DescriptorSets",
    "PushConstants",
    "SpecializationConstants",
];

/// The shaders, each of which is a module.
struct Modules<'a> {
    shaders: Vec<Shader<'a>>,
    by_entry: HashMap<&'a str, usize>,
    /// `Shaders` lists them all. Otherwise a dispatch adds the one that it names.
    listed: bool,
}

impl<'a> Modules<'a> {
    fn select(&mut self, step: Fields<'a>) -> Result<usize> {
        let Some(node) = step.get("Entry") else {
            if self.shaders.is_empty() {
                self.shaders.push(Shader::default());
            }
            return match &self.shaders[..] {
                [only] if self.listed || only.entry.is_none() => Ok(0),
                _ => Err(step.mark.fault(
                    "there are several entry points, so each Dispatch in Steps needs an Entry",
                )),
            };
        };
        let entry = node.text()?;
        if !self.by_entry.contains_key(entry) {
            if self.listed {
                return Err(
                    node.fault(format!("nothing in Shaders has the Entry {}", quote(entry)))
                );
            }
            self.by_entry.insert(entry, self.shaders.len());
            self.shaders.push(Shader {
                entry: Some(entry),
                ..Shader::default()
            });
        }
        Ok(self.by_entry[entry])
    }
}

impl<'a> Parser<'a> {
    /// Returns the entry point of each module.
    pub(super) fn add_steps(&mut self) -> Result<Vec<Option<String>>> {
        let shaders = self
            .root
            .list("Shaders")?
            .iter()
            .map(shaders::shader)
            .collect::<Result<Vec<_>>>()?;
        let by_entry = shaders
            .iter()
            .enumerate()
            .filter_map(|(index, shader)| Some((shader.entry?, index)))
            .collect();
        let mut modules = Modules {
            listed: !shaders.is_empty(),
            by_entry,
            shaders,
        };
        let defaults = self.default_dispatch()?;
        match self.root.get("Steps") {
            None => self.add_dispatch(Fields::default(), defaults, &mut modules)?,
            Some(steps) => {
                for step in steps.list()? {
                    self.add_step(step, &defaults, &mut modules)?;
                }
                if modules.shaders.is_empty() || steps.list()?.is_empty() {
                    return Err(steps.fault("Steps needs at least one Dispatch"));
                }
            }
        }
        Ok(modules
            .shaders
            .iter()
            .map(|shader| shader.entry.map(str::to_owned))
            .collect())
    }

    fn default_dispatch(&mut self) -> Result<Dispatch> {
        let root = self.root;
        let mut dispatch = Dispatch {
            group_size: root.optional("GroupSize", group_size)?,
            push_constants: root
                .optional("PushConstants", shaders::push_constants)?
                .unwrap_or_default(),
            bindings: match root.get("DescriptorSets") {
                Some(sets) => self.descriptor_sets(sets)?,
                None => self.default_bindings(),
            },
            root_arguments: self.root_arguments()?,
            ..Dispatch::default()
        };
        set_parameters(
            &mut dispatch,
            root.fields("DispatchParameters", PARAMETER_KEYS)?,
        )?;
        Ok(dispatch)
    }

    fn add_step(
        &mut self,
        node: &'a Node<'a>,
        defaults: &Dispatch,
        modules: &mut Modules<'a>,
    ) -> Result<()> {
        node.fields(&["Dispatch", "Copy", "Check"])?;
        let [step] = node.entries()? else {
            return Err(node.fault("a step is one of Dispatch, Copy and Check"));
        };
        match step.key.as_ref() {
            "Dispatch" => {
                let fields = step
                    .value
                    .fields(&[PARAMETER_KEYS, OVERRIDE_KEYS].concat())?;
                self.add_dispatch(fields, defaults.clone(), modules)
            }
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
        modules: &mut Modules<'a>,
    ) -> Result<()> {
        let module = modules.select(step)?;
        let shader = &modules.shaders[module];
        dispatch.module = ModuleId(module);
        dispatch.entry = shader.entry.map(str::to_owned);
        let specialization = step.optional("SpecializationConstants", shaders::specialization)?;
        dispatch.specialization = specialization.unwrap_or_else(|| shader.specialization.clone());
        if let Some(blocks) = step.get("PushConstants") {
            dispatch.push_constants = shaders::push_constants(blocks)?;
        }
        match (step.get("Arguments"), step.get("DescriptorSets")) {
            (None, None) => {}
            (Some(names), None) => dispatch.bindings = self.arguments(names)?,
            (None, Some(sets)) => {
                let shared = std::mem::replace(&mut dispatch.bindings, self.descriptor_sets(sets)?);
                if self.root.get("DescriptorSets").is_some() {
                    inherit(&mut dispatch.bindings, shared);
                }
            }
            _ => {
                return Err(step
                    .mark
                    .fault("a Dispatch has Arguments or DescriptorSets, not both"));
            }
        }
        set_parameters(&mut dispatch, step)?;
        self.builder.dispatch(dispatch).map_err(at(step.mark))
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
fn dimensions<'a>(node: &Node<'a>, read: impl Fn(&Node<'a>) -> Result<u32>) -> Result<[u32; 3]> {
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
