//! Where each object of a program lies, and how closely it is watched.

use super::memory::Memory;
use super::race::Trust;
use crate::ir::{Class, Object, Program, Scope, Storage, Usage};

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
    pub class: Class,
    /// Its memory is bound both as a buffer and as an image.
    pub is_mixed: bool,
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

#[derive(Clone, Copy, Debug)]
pub(super) struct Watched {
    /// The class whose time its sieve keeps.
    pub class: Class,
    pub trust: Trust,
    /// The base-2 logarithm of the bytes of a cell.
    pub shift: u32,
}

pub(super) struct Layout {
    /// One for each object.
    pub placements: Vec<Placement>,
    pub globals: Vec<Memory>,
    /// The sizes of the memories that each group has.
    pub group_sizes: Vec<usize>,
    /// Groups may affect each other in a way that the sieves would not show.
    pub needs_one_thread: bool,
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
    /// `may_race` says of an object's name whether its races go unreported.
    pub(super) fn new(
        program: &Program,
        resources: usize,
        may_race: impl Fn(&str) -> bool,
    ) -> Self {
        let mut resource_views = vec![Views::default(); resources];
        for object in &program.objects {
            if let Storage::Resource { resource, .. } = object.storage {
                resource_views[resource.0].add(object);
            }
        }
        let mut layout = Self {
            placements: Vec::new(),
            globals: Vec::new(),
            group_sizes: Vec::new(),
            needs_one_thread: false,
        };
        for object in &program.objects {
            let mut alone = Views::default();
            let views = match object.storage {
                Storage::Resource { resource, .. } => &resource_views[resource.0],
                Storage::Global(_) | Storage::Shared(_) => {
                    alone.add(object);
                    &alone
                }
                Storage::None | Storage::Private(_) => &alone,
            };
            let (usage, class) = (views.usage, object.class());
            let is_watched = usage.written && !object.internal && !may_race(&object.name);
            let aliased = views.is_aliased(object).then_some(usage.granule);
            let needs_image_fence = object.sharing.needs_image_fence && usage.read && usage.written;
            let (home, size, lane_stride) = layout.allocate(program, resources, object);
            layout.needs_one_thread |= matches!(home, Home::Device(_))
                && (usage.atomic || usage.written && !is_watched || aliased.is_some());
            layout.placements.push(Placement {
                home,
                start: start(object),
                size,
                lane_stride,
                class,
                is_mixed: views.is_mixed(),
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

    /// An object's home, its size and its lane stride.
    fn allocate(
        &mut self,
        program: &Program,
        resources: usize,
        object: &Object,
    ) -> (Home, u32, u32) {
        let size = object.mapped_size();
        let mut in_group = |size: usize| {
            self.group_sizes.push(size);
            Home::Group(self.group_sizes.len() - 1)
        };
        match &object.storage {
            Storage::None => (Home::Device(0), 0, 0),
            Storage::Resource { resource, .. } => (Home::Device(resource.0), size, 0),
            Storage::Global(initial) => {
                self.globals.push(Memory::initialized(size, initial));
                (Home::Device(resources + self.globals.len() - 1), size, 0)
            }
            Storage::Shared(_) => (in_group(size as usize), size, 0),
            Storage::Private(_) => {
                let stride = size.next_multiple_of(4);
                let copies = program.shape.group_invocations() as usize;
                (in_group(stride as usize * copies), size, stride)
            }
        }
    }

    /// Whether no access to shared memory can race with one before a barrier.
    pub(super) fn barriers_order_shared_memory(&self) -> bool {
        let mut watched = self.placements.iter().filter_map(|it| it.watched);
        watched.all(|it| it.class != Class::Shared || it.trust == Trust::Any)
    }
}
