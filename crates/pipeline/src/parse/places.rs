//! Where each API finds a binding: in a heap, by inheritance, or nowhere.

use std::collections::{BTreeSet, HashSet};

use crate::device::Api;
use crate::job::{Binding, BindingKind};

/// 0 for resources, and 1 for samplers.
fn heap(binding: &Binding) -> usize {
    usize::from(binding.elements.iter().all(|it| it.resource.is_none()))
}

/// Gives each descriptor with a register the next place in its heap, as offloader does, unless a `HeapIndex` has it.
pub(super) fn fill_heaps(bindings: &mut [Binding]) {
    let taken: HashSet<_> = bindings
        .iter()
        .filter_map(|binding| Some((heap(binding), binding.heap_index?)))
        .collect();
    let mut next = [0_u32; 2];
    for binding in bindings
        .iter_mut()
        .filter(|binding| binding.register.is_some())
    {
        let heap = heap(binding);
        let first = next[heap];
        next[heap] = first.saturating_add(binding.elements.len() as u32);
        if binding.heap_index.is_none() && !taken.contains(&(heap, first)) {
            binding.heap_index = Some(first);
        }
    }
}

/// Adds to a step's own bindings each of `shared`, at those of its places that they leave free.
pub(super) fn inherit(own: &mut Vec<Binding>, shared: Vec<Binding>) {
    let descriptors: HashSet<_> = own.iter().map(|it| (it.set, it.vulkan_binding)).collect();
    let arguments: HashSet<_> = own.iter().map(|it| it.kernel_argument).collect();
    let registers: HashSet<_> = own.iter().flat_map(registers_of).collect();
    let slots: HashSet<_> = own.iter().flat_map(slots_of).collect();
    for mut binding in shared {
        if descriptors.contains(&(binding.set, binding.vulkan_binding)) {
            binding.vulkan_binding = None;
        }
        if arguments.contains(&binding.kernel_argument) {
            binding.kernel_argument = None;
        }
        let is_replaced = registers_of(&binding).any(|it| registers.contains(&it));
        if is_replaced || slots_of(&binding).any(|it| slots.contains(&it)) {
            binding.heap_index = None;
        }
        if is_replaced {
            binding.register = None;
        }
        own.push(binding);
    }
}

/// The class, the space and the number of each register that it may serve.
fn registers_of(binding: &Binding) -> impl Iterator<Item = (char, u32, u64)> {
    let classes = (BindingKind::REGISTER_CLASSES.into_iter()).filter(|class| match binding.kind {
        Some(kind) => kind.register_class() == *class,
        None => *class != 's',
    });
    classes.flat_map(move |class| {
        binding.register.into_iter().flat_map(move |first| {
            (span(first.index, binding)).map(move |index| (class, first.space, index))
        })
    })
}

fn slots_of(binding: &Binding) -> impl Iterator<Item = (usize, u64)> {
    let (first, heap) = (binding.heap_index.into_iter(), heap(binding));
    (first.flat_map(|first| span(first, binding))).map(move |index| (heap, index))
}

fn span(first: u32, binding: &Binding) -> std::ops::Range<u64> {
    u64::from(first)..u64::from(first) + binding.elements.len() as u64
}

/// The resources that lack a key which some API needs.
#[derive(Default)]
pub(super) struct Unbound(Vec<(Api, &'static str, BTreeSet<String>)>);

impl Unbound {
    /// How many names a message gives for one key.
    const SHOWN: usize = 16;

    pub(super) fn add(&mut self, api: Api, key: &'static str, name: &str) {
        match self.0.iter_mut().find(|it| it.1 == key) {
            Some((.., names)) => _ = names.insert(name.to_owned()),
            None => self.0.push((api, key, [name.to_owned()].into())),
        }
    }

    /// One for each API that cannot run the pipeline.
    pub(super) fn reasons(self) -> Vec<(Api, String)> {
        let mut reasons = Vec::<(Api, String)>::new();
        for (api, key, names) in self.0 {
            let shown = Vec::from_iter(names.iter().take(Self::SHOWN).map(String::as_str));
            let mut lack = format!("no {key} for {}", shown.join(", "));
            if names.len() > shown.len() {
                lack += &format!(" and {} more", names.len() - shown.len());
            }
            match reasons.iter_mut().find(|it| it.0 == api) {
                Some((_, reason)) => *reason += &format!("; and {lack}"),
                None => reasons.push((api, format!("the pipeline has {lack}"))),
            }
        }
        reasons
    }
}
