//! Where each object of a program lies, and how closely it is watched.

use super::lanes::{BATCH_LANES, Plane};
use super::memory::Memory;
use super::packing::Packing;
use super::race::Trust;
use crate::ir::{Access, Class, Launch, Object, Scope, Storage, Usage};

/// Which memory holds an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    /// One of the job's resources, or after them, one of the program's global variables.
    Device(usize),
    /// One of the memories that each group has.
    Group(usize),
}

/// How many copies of an object a pack has, and how they lie in its memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Copies {
    One,
    /// One after another.
    OneForEachGroup,
    /// One for each invocation. A *row* has the same word of each lane of a batch, so lanes that use
    /// one index read a vector. A row has `1 << shift` words, and an invocation has `bytes`.
    Rows {
        shift: u32,
        bytes: u32,
    },
}

#[derive(Clone)]
pub(super) struct Placement {
    pub home: Home,
    pub start: u32,
    /// The bytes that may be accessed.
    pub size: u32,
    pub copies: Copies,
    /// Where there are several, the start of each lane's copy.
    pub lane_starts: Option<Box<Plane>>,
    pub class: Class,
    /// Its memory is bound both as a buffer and as an image.
    pub is_mixed: bool,
    /// What the dispatch may do to its memory.
    pub is_read: bool,
    pub is_written: bool,
    /// `None` if it cannot be raced on, or may be.
    pub watched: Option<Watched>,
    /// Its atomics may pass releases on.
    pub polled: bool,
    /// A plain load serves as an atomic read.
    pub loads_poll: bool,
    /// It is read-only, or one of the next two applies.
    pub guarded: bool,
    /// It overlaps another object against a `restrict`. Accesses cover runs of this many bytes.
    pub aliased: Option<u32>,
    /// An invocation may read what it has written, and needs a fence for that.
    pub needs_image_fence: bool,
}

impl Placement {
    /// The largest offset at which an access is in bounds.
    #[inline(always)]
    pub(super) fn most_offset(&self, access: &Access) -> Option<u32> {
        (self.size).checked_sub(access.displacement.saturating_add(access.size))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Watched {
    /// The class whose time its sieve keeps.
    pub class: Class,
    pub trust: Trust,
    /// The base-2 logarithm of the bytes of a cell.
    pub shift: u32,
    /// A cell is a vector, by [`super::race::VectorCells`].
    pub by_vectors: bool,
}

pub(super) struct Layout {
    /// One for each object.
    pub placements: Vec<Placement>,
    pub globals: Vec<Memory>,
    /// The size and the pitch of each memory that a pack has.
    pub group_memories: Vec<(usize, usize)>,
    /// Groups may affect each other in a way that the sieves would not show.
    pub hides_conflicts: bool,
    pub has_device_atomics: bool,
}

/// The objects that view one memory. They share its history, so they must agree on how it is kept.
#[derive(Clone, Default)]
struct Views<'a> {
    objects: Vec<&'a Object>,
    usage: Usage,
    classes: [bool; 3],
    has_restrict: bool,
}

impl<'a> Views<'a> {
    fn add(&mut self, object: &'a Object) {
        self.objects.push(object);
        self.usage.include(object.usage);
        self.usage.granule = self
            .usage
            .granule
            .min(1 << (start(object) | 4).trailing_zeros());
        self.usage.polled |=
            self.usage.atomic && self.usage.read && object.sharing.loads_are_indivisible;
        self.classes[object.class() as usize] = true;
        self.has_restrict |= object.sharing.restrict;
    }

    fn is_mixed(&self) -> bool {
        self.classes[Class::Buffer as usize] && self.classes[Class::Image as usize]
    }

    fn watched(&self, class: Class) -> Watched {
        let (class, trust) = match self.usage.coherence.scope() {
            _ if self.is_mixed() => (Class::Buffer, Trust::None),
            None => (class, Trust::None),
            Some(Scope::Invocation | Scope::Subgroup) => (class, Trust::Flushing),
            Some(Scope::Group | Scope::Device) => (class, Trust::Any),
        };
        let shift = self.usage.granule.ilog2();
        Watched {
            class,
            trust,
            shift,
            by_vectors: false,
        }
    }

    fn is_aliased(&self, object: &Object) -> bool {
        let overlaps = |other: &&Object| {
            object.sharing.excludes(&other.sharing)
                && start(object) < start(other) + other.size
                && start(other) < start(object) + object.size
        };
        self.has_restrict && self.usage.written && self.objects.iter().any(overlaps)
    }
}

fn start(object: &Object) -> u32 {
    match object.storage {
        Storage::Resource { start, .. } => start,
        _ => 0,
    }
}

impl Layout {
    /// `may_race` says of an object's name whether its races go unreported. The memories of groups
    /// are left to [`Self::arrange`].
    pub(super) fn new(launch: &Launch, resources: usize, may_race: impl Fn(&str) -> bool) -> Self {
        let mut resource_views = vec![Views::default(); resources];
        for object in &launch.objects {
            if let Storage::Resource { resource, .. } = object.storage {
                resource_views[resource.0].add(object);
            }
        }
        let mut layout = Self {
            placements: Vec::new(),
            globals: Vec::new(),
            group_memories: Vec::new(),
            hides_conflicts: false,
            has_device_atomics: false,
        };
        for object in &launch.objects {
            let mut alone = Views::default();
            let views = match object.storage {
                Storage::Resource { resource, .. } => &resource_views[resource.0],
                Storage::Global(_) | Storage::Shared(_) => {
                    alone.add(object);
                    &alone
                }
                Storage::None | Storage::Private(_) | Storage::Same(_) => &alone,
            };
            let (usage, class) = (views.usage, object.class());
            let is_watched = usage.written && !object.internal && !may_race(&object.name);
            let aliased = views.is_aliased(object).then_some(usage.granule);
            let needs_image_fence = object.sharing.needs_image_fence && usage.read && usage.written;
            let (home, size) = layout.allocate(resources, object);
            if let Home::Device(_) = home {
                layout.hides_conflicts |= usage.written && !is_watched || aliased.is_some();
                layout.has_device_atomics |= usage.atomic;
            }
            layout.placements.push(Placement {
                home,
                start: start(object),
                size,
                copies: Copies::One,
                lane_starts: None,
                class,
                is_mixed: views.is_mixed(),
                is_read: usage.read,
                is_written: usage.written,
                watched: is_watched.then(|| views.watched(class)),
                polled: usage.polled,
                loads_poll: usage.atomic && object.sharing.loads_are_indivisible,
                guarded: object.sharing.read_only && object.usage.written
                    || aliased.is_some()
                    || needs_image_fence,
                aliased,
                needs_image_fence,
            });
        }
        layout
    }

    /// An object's home and its size.
    fn allocate(&mut self, resources: usize, object: &Object) -> (Home, u32) {
        let size = object.mapped_size();
        match &object.storage {
            Storage::None => (Home::Device(0), 0),
            Storage::Resource { resource, .. } => (Home::Device(resource.0), size),
            Storage::Global(initial) => {
                self.globals.push(Memory::initialized(size, initial));
                (Home::Device(resources + self.globals.len() - 1), size)
            }
            Storage::Shared(_) | Storage::Private(_) | Storage::Same(_) => {
                self.group_memories.push((0, 1));
                (Home::Group(self.group_memories.len() - 1), size)
            }
        }
    }

    /// The bytes in the variables of a group that takes this many lanes.
    pub(super) fn group_bytes(launch: &Launch, lanes: u32) -> usize {
        let bytes = launch.objects.iter().map(|object| match object.storage {
            Storage::Shared(_) => object.size as usize,
            Storage::Private(_) => object.size as usize * lanes as usize,
            _ => 0,
        });
        bytes.sum()
    }

    /// Gives each group of a pack its shared objects, and each invocation its private ones.
    pub(super) fn arrange(&mut self, launch: &Launch, packing: Packing) {
        let pitch = packing.lanes().next_power_of_two().min(packing.batch_lanes);
        for (object, placement) in launch.objects.iter().zip(&mut self.placements) {
            let (Home::Group(memory), bytes) = (placement.home, placement.size.next_multiple_of(4))
            else {
                continue;
            };
            let starts = |start: &dyn Fn(u32) -> u32| {
                let starts: [u32; BATCH_LANES] = std::array::from_fn(|lane| start(lane as u32));
                Some(Box::new(bytemuck::cast(starts)))
            };
            let (copies, pitch) = match object.storage {
                Storage::Private(_) => {
                    let shift = pitch.ilog2();
                    placement.copies = Copies::Rows { shift, bytes };
                    placement.lane_starts = starts(&|lane| 4 * lane);
                    (packing.lanes().next_multiple_of(pitch), pitch)
                }
                Storage::Shared(_) if packing.is_packed() => {
                    placement.copies = Copies::OneForEachGroup;
                    placement.lane_starts = starts(&|lane| lane / packing.stride * bytes);
                    (packing.groups, 1)
                }
                Storage::Shared(_) => (1, 1),
                _ => (0, 1),
            };
            self.group_memories[memory] = (bytes as usize * copies as usize, pitch as usize);
        }
        for (index, object) in launch.objects.iter().enumerate() {
            if let Storage::Same(original) = object.storage {
                self.placements[index] = self.placements[original.index()].clone();
            }
        }
    }

    /// Whether no access to shared memory can race with one before a barrier.
    pub(super) fn barriers_order_shared_memory(&self) -> bool {
        let mut watched = self.placements.iter().filter_map(|it| it.watched);
        watched.all(|it| it.class != Class::Shared || it.trust == Trust::Any)
    }
}
