//! Random programs that pass a location from one invocation to another, nearly correctly.

use fastrand::Rng;
use pipeline::variation::Variation;

pub(super) const SUBGROUP_SIZE: u32 = 2;
/// The words of each class. The first holds data, and the rest are mostly flags.
pub(super) const WORDS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    Invocation,
    Subgroup,
    Group,
    Device,
}

const SCOPES: [Scope; 4] = [
    Scope::Invocation,
    Scope::Subgroup,
    Scope::Group,
    Scope::Device,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Shared,
    Buffer,
    Image,
}

pub(super) const CLASSES: [Class; 3] = [Class::Shared, Class::Buffer, Class::Image];

pub(super) type Location = (Class, u32);

#[derive(Clone, Debug, Default)]
pub(super) struct Semantics {
    pub acquire: bool,
    pub release: bool,
    pub available: bool,
    pub visible: bool,
    pub classes: Vec<Class>,
}

#[derive(Clone, Debug)]
pub(super) enum Update {
    Load,
    Store,
    Exchange,
    /// It succeeds on a word that nothing has written, and otherwise has these semantics.
    CompareExchange(Semantics),
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    /// `flush` is where it is made available or visible. It is `None` for a private access.
    Plain {
        at: Location,
        writes: bool,
        flush: Option<Scope>,
    },
    Atomic {
        at: Location,
        update: Update,
        scope: Scope,
        semantics: Semantics,
    },
    /// `waits` is the execution scope of a control barrier.
    Fence {
        waits: Option<Scope>,
        scope: Scope,
        semantics: Semantics,
    },
}

#[derive(Debug)]
pub(super) struct Step {
    /// A bit for each invocation of the dispatch that takes it.
    pub by: u32,
    pub action: Action,
}

#[derive(Debug)]
pub(super) struct Program {
    pub groups: u32,
    pub group_size: u32,
    /// It uses the Vulkan memory model, and not GLSL450.
    pub vulkan: bool,
    /// Under GLSL450, the buffer and the image are Coherent.
    pub coherent: bool,
    pub order: Option<Variation>,
    pub strict: bool,
    pub steps: Vec<Step>,
}

impl Program {
    pub(super) fn invocations(&self) -> u32 {
        self.groups * self.group_size
    }

    pub(super) fn everyone(&self) -> u32 {
        (1 << self.invocations()) - 1
    }

    pub(super) fn distance(&self, a: u32, b: u32) -> Scope {
        let subgroup = |id| id % self.group_size / SUBGROUP_SIZE;
        match () {
            () if a / self.group_size != b / self.group_size => Scope::Device,
            () if subgroup(a) != subgroup(b) => Scope::Group,
            () if a != b => Scope::Subgroup,
            () => Scope::Invocation,
        }
    }

    /// What an invocation writes at a step. No two are equal.
    pub(super) fn value(step: usize, invocation: u32) -> u32 {
        32 * (step as u32 + 1) + invocation
    }

    pub(super) fn random(random: &mut Rng) -> Self {
        let orders = [
            Some(Variation::Backward),
            Some(Variation::Interleaved),
            None,
            None,
            None,
        ];
        let program = Self {
            groups: random.u32(1..=3),
            group_size: random.u32(2..=5),
            vulkan: random.bool(),
            coherent: random.u8(..4) != 0,
            order: orders[random.usize(..5)],
            strict: random.bool(),
            steps: Vec::new(),
        };
        let mut author = Author {
            data: (CLASSES[random.usize(..3)], 0),
            care: [4, 10, 30][random.usize(..3)],
            by_fences: random.bool(),
            flags: 0,
            program,
            random,
        };
        author.write();
        author.program
    }
}

struct Author<'a> {
    program: Program,
    random: &'a mut Rng,
    data: Location,
    /// One choice in this many is made at random.
    care: u32,
    /// Availability and visibility are left to the fences.
    by_fences: bool,
    flags: u32,
}

impl Author<'_> {
    fn slips(&mut self) -> bool {
        self.random.u32(..self.care) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn scope(&mut self, least: Scope) -> Scope {
        let least = if self.slips() {
            0
        } else {
            least.max(Scope::Subgroup) as usize
        };
        self.pick(&SCOPES[least..])
    }

    fn semantics(&mut self, [acquire, release]: [bool; 2], needed: &[Class]) -> Semantics {
        let [acquire, release] = [acquire, release].map(|wanted| {
            if wanted {
                !self.slips()
            } else {
                self.random.u8(..4) == 0
            }
        });
        let [visible, available] = [acquire, release]
            .map(|may| may && self.program.vulkan && self.by_fences != self.slips());
        let mut classes = CLASSES.to_vec();
        classes.retain(|it| {
            if needed.contains(it) {
                !self.slips()
            } else {
                self.random.bool()
            }
        });
        Semantics {
            acquire,
            release,
            available,
            visible,
            classes,
        }
    }

    fn add(&mut self, by: u32, action: Action) {
        self.program.steps.push(Step { by, action });
    }

    /// One invocation, or now and then more.
    fn around(&mut self, invocation: u32) -> u32 {
        let others = match self.random.u8(..8) {
            0 => u32::MAX,
            1 => self.random.u32(..),
            _ => 0,
        };
        (1 << invocation | others) & self.program.everyone()
    }

    fn write(&mut self) {
        let count = self.program.invocations();
        let mut holders = [(); 4].map(|()| self.random.u32(..count));
        // Only a group that has run can pass anything on.
        holders.sort_by_key(|id| id / self.program.group_size);
        if self.program.order == Some(Variation::Backward) {
            holders.sort_by_key(|&id| std::cmp::Reverse(id));
        }
        let holders = &holders[..self.random.usize(2..=4)];
        for _ in 0..self.random.u8(1..=2) {
            self.access(holders[0]);
        }
        for (n, pair) in holders.windows(2).enumerate() {
            if self.slips() {
                self.noise();
            }
            self.hand_over(pair[0], pair[1]);
            if n + 2 == holders.len() || self.random.bool() {
                self.access(pair[1]);
            }
        }
        if self.random.bool() {
            self.access(holders[holders.len() - 1]);
        }
    }

    fn access(&mut self, invocation: u32) {
        let (at, writes) = (self.data, self.random.bool());
        let mut by = 1 << invocation;
        if self.slips() {
            by |= self.random.u32(..) & self.random.u32(..) & self.program.everyone();
        }
        if self.random.u8(..4) == 0 {
            let (update, scope) = (self.update([!writes, writes], &[]), self.pick(&SCOPES));
            let semantics = self.semantics([false; 2], &[]);
            return self.add(
                by,
                Action::Atomic {
                    at,
                    update,
                    scope,
                    semantics,
                },
            );
        }
        let flush = match self.by_fences {
            true => self.pick(&[
                Scope::Invocation,
                Scope::Invocation,
                Scope::Subgroup,
                Scope::Group,
            ]),
            false => self.scope(Scope::Device),
        };
        let flush = (!self.slips()).then_some(flush);
        self.add(by, Action::Plain { at, writes, flush });
    }

    fn update(&mut self, [reads, writes]: [bool; 2], needed: &[Class]) -> Update {
        match self.random.u8(..4) {
            0 | 1 if !writes => Update::Load,
            0 | 1 if !reads => Update::Store,
            2 => Update::CompareExchange(self.semantics([reads, false], needed)),
            _ => Update::Exchange,
        }
    }

    fn fence(&mut self, by: u32, sides: [bool; 2], distance: Scope, needed: &[Class]) {
        let (scope, semantics) = (self.scope(distance), self.semantics(sides, needed));
        self.add(
            by,
            Action::Fence {
                waits: None,
                scope,
                semantics,
            },
        );
    }

    fn noise(&mut self) {
        let (a, b) = (
            self.random.u32(..self.program.invocations()),
            self.random.u32(..2),
        );
        self.hand_over(a, (a + b) % self.program.invocations());
    }

    fn hand_over(&mut self, from: u32, to: u32) {
        let distance = self.program.distance(from, to);
        if distance < Scope::Device && self.random.bool() {
            self.through_barrier(from, to, distance);
        } else {
            self.through_flag(from, to, distance);
        }
    }

    fn through_barrier(&mut self, from: u32, to: u32, distance: Scope) {
        let (needed, apart) = ([self.data.0], [(); 2].map(|()| self.random.u8(..3) == 0));
        if apart[0] {
            let by = if self.random.bool() {
                self.program.everyone()
            } else {
                self.around(from)
            };
            self.fence(by, [false, true], distance, &needed);
        }
        let waits = self.scope(distance).clamp(Scope::Subgroup, Scope::Group);
        let by = match waits == Scope::Group || self.random.bool() {
            true => self.program.everyone(),
            false => self.around(from) | 1 << to,
        };
        let semantics = match apart[0] && self.random.bool() {
            true => self.semantics([true; 2], &[]),
            false => self.semantics([!apart[1], !apart[0]], &needed),
        };
        let (waits, scope) = (Some(waits), self.scope(distance));
        self.add(
            by,
            Action::Fence {
                waits,
                scope,
                semantics,
            },
        );
        if apart[1] {
            let by = self.around(to);
            self.fence(by, [true, false], distance, &needed);
        }
    }

    fn through_flag(&mut self, mut from: u32, to: u32, distance: Scope) {
        let skipped = usize::from(distance == Scope::Device && !self.slips());
        self.flags += 1;
        let word = if self.slips() {
            self.random.u32(..WORDS)
        } else {
            1 + self.flags % (WORDS - 1)
        };
        let at = (self.pick(&CLASSES[skipped..]), word);
        let needed = [self.data.0, at.0];
        let apart = [(); 2].map(|()| self.random.bool());
        if apart[0] {
            let by = self.around(from);
            self.fence(by, [false, true], distance, &needed);
            if self.random.u8(..4) == 0 {
                // Another invocation of the group signals for it.
                let size = self.program.group_size;
                let (scope, semantics) = (self.scope(Scope::Group), self.semantics([true; 2], &[]));
                let waits = Some(Scope::Group);
                self.add(
                    self.program.everyone(),
                    Action::Fence {
                        waits,
                        scope,
                        semantics,
                    },
                );
                from = from / size * size + self.random.u32(..size);
            }
        }
        self.signal(from, at, [false, true], !apart[0], distance);
        if self.random.u8(..4) == 0 {
            // A third party comes between, and may end the release sequence.
            let between = self.random.u32(from.min(to)..=from.max(to));
            let reads = !self.slips();
            self.signal(between, at, [reads, true], false, Scope::Device);
        }
        self.signal(to, at, [true, false], !apart[1], distance);
        if apart[1] {
            let by = self.around(to);
            self.fence(by, [true, false], distance, &needed);
        }
    }

    fn signal(&mut self, by: u32, at: Location, sides: [bool; 2], orders: bool, distance: Scope) {
        let needed = [self.data.0];
        let (update, scope) = (self.update(sides, &needed), self.scope(distance));
        let semantics = self.semantics(sides.map(|side| side && orders), &needed);
        let by = if self.slips() {
            self.around(by)
        } else {
            1 << by
        };
        self.add(
            by,
            Action::Atomic {
                at,
                update,
                scope,
                semantics,
            },
        );
    }
}
