//! Where each object of a program lies, and how closely the race detector watches it.

use super::memory::Memory;
use crate::ir::{Class, Program, Storage, Usage};

/// Which memory holds an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    /// One of the job's resources, or after them, one of the program's global variables.
    Device(usize),
    /// One of the memories that each group has.
    Group(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub home: Home,
    pub start: u32,
    /// The bytes that may be accessed.
    pub size: u32,
    /// For a private object, the distance between the copies of two invocations.
    pub lane_stride: u32,
    /// `None` if it cannot be raced on.
    pub watched: Option<Watched>,
    /// Its atomics may pass releases on.
    pub synchronizes: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Watched {
    pub class: Class,
    /// The base-2 logarithm of the bytes that share one history.
    pub shift: u32,
}

pub(super) struct Layout {
    /// One for each object.
    pub placements: Vec<Placement>,
    pub globals: Vec<Memory>,
    /// The sizes of the memories that each group has.
    pub group_sizes: Vec<usize>,
    /// Groups may talk to each other through atomics.
    pub has_device_atomics: bool,
}

impl Layout {
    pub(super) fn new(program: &Program, resources: usize, detect_races: bool) -> Self {
        // Objects that view one resource share its history, so they must agree on how it is kept.
        let mut shared_usage = vec![(Usage::default(), Class::Buffer); resources];
        for object in &program.objects {
            if let Storage::Resource { resource, start } = object.storage {
                let (usage, class) = &mut shared_usage[resource.0];
                usage.include(object.usage);
                usage.granule = usage.granule.min(1 << (start | 4).trailing_zeros());
                if object.texture.is_some() {
                    *class = Class::Image;
                }
            }
        }
        let (mut globals, mut group_sizes, mut has_device_atomics) =
            (Vec::new(), Vec::new(), false);
        let mut in_group = |size: usize| {
            group_sizes.push(size);
            Home::Group(group_sizes.len() - 1)
        };
        let watch = |usage: Usage, class| {
            (usage.written && detect_races).then(|| Watched {
                class,
                shift: usage.granule.ilog2(),
            })
        };
        let placements = program
            .objects
            .iter()
            .map(|object| {
                let size = object.mapped_size();
                let plain = Placement {
                    home: Home::Device(0),
                    start: 0,
                    size,
                    lane_stride: 0,
                    watched: None,
                    synchronizes: program.releases && object.usage.polled,
                };
                let placement = match &object.storage {
                    Storage::None => return Placement { size: 0, ..plain },
                    &Storage::Resource { resource, start } => {
                        let (usage, class) = shared_usage[resource.0];
                        Placement {
                            home: Home::Device(resource.0),
                            start,
                            watched: watch(usage, class),
                            synchronizes: program.releases && usage.polled,
                            ..plain
                        }
                    }
                    Storage::Global(initial) => {
                        globals.push(Memory::initialized(size, initial));
                        Placement {
                            home: Home::Device(resources + globals.len() - 1),
                            watched: watch(object.usage, Class::Buffer),
                            ..plain
                        }
                    }
                    Storage::Shared(_) => Placement {
                        home: in_group(size as usize),
                        watched: watch(object.usage, Class::Shared).filter(|_| !object.internal),
                        ..plain
                    },
                    Storage::Private(_) => {
                        let lane_stride = size.next_multiple_of(4);
                        let home = in_group(
                            lane_stride as usize * program.shape.group_invocations() as usize,
                        );
                        Placement {
                            home,
                            lane_stride,
                            ..plain
                        }
                    }
                };
                has_device_atomics |=
                    object.usage.atomic && matches!(placement.home, Home::Device(_));
                placement
            })
            .collect();
        Self {
            placements,
            globals,
            group_sizes,
            has_device_atomics,
        }
    }
}
