//! The rows of the generated tables, and how to look things up in them.

use std::fmt;

use super::enums::{Capability, Class, Kind, Op};
use super::generated::tables::{
    CAPABILITIES, ENTRIES, EXTENSIONS, GENERATORS, KINDS, NAMES, SETS, SLOTS, TEXT,
};
use crate::Version;

/// The start and length of a run in one of the tables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(pub(crate) u16, pub(crate) u16);

pub(crate) const NONE: Span = Span(0, 0);

/// Stands for a minor version where the grammar gives none.
pub(crate) const NEVER: u8 = u8::MAX;

impl Span {
    #[inline]
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        usize::from(self.0)..usize::from(self.0) + usize::from(self.1)
    }

    #[inline]
    fn text(self) -> &'static str {
        &TEXT[self.range()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Id,
    Literal,
    ValueEnum,
    BitEnum,
    /// A pair of operands.
    Composite,
    /// The core instructions, or an extended set.
    Instruction,
}

pub(crate) struct KindRow {
    kind: Kind,
    name: Span,
    category: Category,
    entries: Span,
    names: Span,
    bases: Span,
}

/// An instruction or an enumerant.
#[derive(Debug)]
pub struct Entry {
    pub value: u32,
    pub class: Class,
    name: Span,
    slots: Span,
    capabilities: Span,
    extensions: Span,
    minor_versions: [u8; 2],
}

/// A place for operands in an instruction, or after an enumerant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(crate) kind: Kind,
    pub(crate) count: Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    One,
    Maybe,
    Any,
}

/// Where each core opcode is in `ENTRIES`, or a place past its end.
static OPCODE_PLACES: [u16; 512] = {
    let mut places = [u16::MAX; 512];
    let mut place = KINDS[Kind::Op as usize].entries.0;
    while (ENTRIES[place as usize].value as usize) < places.len() {
        places[ENTRIES[place as usize].value as usize] = place;
        place += 1;
    }
    places
};

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|row| row.kind)
    }

    #[inline]
    fn row(self) -> &'static KindRow {
        &KINDS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name.text()
    }

    #[inline]
    pub fn category(self) -> Category {
        self.row().category
    }

    /// The kind's instructions or enumerants, in order of value.
    #[inline]
    pub fn entries(self) -> &'static [Entry] {
        &ENTRIES[self.row().entries.range()]
    }

    #[inline]
    pub fn entry(self, value: u32) -> Option<&'static Entry> {
        if self == Self::Op
            && let Some(&place) = OPCODE_PLACES.get(value as usize)
        {
            return ENTRIES.get(usize::from(place));
        }
        let entries = self.entries();
        let found = entries.binary_search_by_key(&value, |entry| entry.value);
        found.ok().map(|index| &entries[index])
    }

    pub(crate) fn name_of(self, value: u32) -> Option<&'static str> {
        self.entry(value).map(Entry::name)
    }

    /// The entry that has this name or alias.
    pub(crate) fn entry_named(self, name: &str) -> Option<&'static Entry> {
        self.entry_spelt(name.as_bytes())
    }

    pub(crate) fn entry_spelt(self, name: &[u8]) -> Option<&'static Entry> {
        let names = &NAMES[self.row().names.range()];
        let found = names.binary_search_by(|(span, _)| {
            let by_length = usize::from(span.1).cmp(&name.len());
            by_length.then_with(|| TEXT.as_bytes()[span.range()].cmp(name))
        });
        Some(&ENTRIES[usize::from(names[found.ok()?].1)])
    }

    /// The extended instruction set that `OpExtInstImport` brings in under this name.
    pub(crate) fn imported_as(name: &str) -> Option<Self> {
        let mut sets = SETS.iter().map(|(span, kind)| (span.text(), *kind));
        sets.find(|(known, _)| *known == name || known.ends_with('.') && name.starts_with(known))
            .map(|(_, kind)| kind)
    }

    /// The kind of the enumerant whose constant an id of this kind names.
    pub(crate) fn given_by_id(self) -> Option<Self> {
        match self {
            Self::IdScope => Some(Self::Scope),
            Self::IdMemorySemantics => Some(Self::MemorySemantics),
            _ => None,
        }
    }

    pub(crate) fn bases(self) -> &'static [Slot] {
        &SLOTS[self.row().bases.range()]
    }

    /// Writes a value's name; a mask as `A|B`; and what the grammar lacks as `Kind(NUMBER)`.
    pub(crate) fn format(self, value: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.name_of(value) {
            f.write_str(name)
        } else if self.category() == Category::BitEnum && value.count_ones() > 1 {
            let rest = value & (value - 1);
            self.format(value ^ rest, f)?;
            f.write_str("|")?;
            self.format(rest, f)
        } else {
            write!(f, "{}({value})", self.name())
        }
    }
}

impl Entry {
    /// How many entries the grammar has, of all kinds.
    pub(crate) const COUNT: usize = ENTRIES.len();

    /// A number below [`Entry::COUNT`] that no other entry has.
    #[inline]
    pub(crate) fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - ENTRIES.as_ptr().addr()) / size_of::<Self>()
    }

    #[inline]
    pub fn name(&self) -> &'static str {
        self.name.text()
    }

    /// The capabilities of which any one enables this. For a capability: those that it implies.
    #[inline]
    pub fn capabilities(&self) -> &'static [Capability] {
        &CAPABILITIES[self.capabilities.range()]
    }

    /// The extensions of which any one enables this before [`Entry::version`].
    pub fn extensions(&self) -> impl ExactSizeIterator<Item = &'static str> + Clone + use<> {
        let spans = &EXTENSIONS[self.extensions.range()];
        spans.iter().map(|span| span.text())
    }

    /// The first version that has this in its core, if any has.
    pub fn version(&self) -> Option<Version> {
        version(self.minor_versions[0])
    }

    /// The last version that has this, if a later one removed it.
    pub fn last_version(&self) -> Option<Version> {
        version(self.minor_versions[1])
    }

    #[inline]
    pub(crate) fn slots(&self) -> &'static [Slot] {
        &SLOTS[self.slots.range()]
    }

    /// The slots after the result's type and id.
    #[inline]
    pub(crate) fn operand_slots(&self) -> &'static [Slot] {
        &self.slots()[usize::from(self.has_type()) + usize::from(self.has_result())..]
    }

    #[inline]
    pub(crate) fn has_type(&self) -> bool {
        matches!(self.slots(), [first, ..] if first.kind == Kind::IdResultType)
    }

    #[inline]
    pub(crate) fn has_result(&self) -> bool {
        let slot = self.slots().get(usize::from(self.has_type()));
        slot.is_some_and(|slot| slot.kind == Kind::IdResult)
    }
}

impl Op {
    /// The section of the specification that lists the instruction.
    #[inline]
    pub fn class(self) -> Class {
        self.entry().map_or(Class::Other, |entry| entry.class)
    }
}

fn version(minor: u8) -> Option<Version> {
    (minor != NEVER).then_some(Version::new(1, minor))
}

/// The vendor and tool that registered a generator's number.
pub(crate) fn generator_name(number: u16) -> Option<&'static str> {
    let name = GENERATORS.get(usize::from(number))?.text();
    (!name.is_empty()).then_some(name)
}

pub(crate) const fn kind(
    kind: Kind,
    name: Span,
    category: Category,
    entries: Span,
    names: Span,
    bases: Span,
) -> KindRow {
    KindRow {
        kind,
        name,
        category,
        entries,
        names,
        bases,
    }
}

pub(crate) const fn entry(
    value: u32,
    name: Span,
    slots: Span,
    capabilities: Span,
    extensions: Span,
    minor_versions: [u8; 2],
    class: Class,
) -> Entry {
    Entry {
        value,
        class,
        name,
        slots,
        capabilities,
        extensions,
        minor_versions,
    }
}

pub(crate) const fn one(kind: Kind) -> Slot {
    Slot {
        kind,
        count: Count::One,
    }
}

pub(crate) const fn maybe(kind: Kind) -> Slot {
    Slot {
        kind,
        count: Count::Maybe,
    }
}

pub(crate) const fn any(kind: Kind) -> Slot {
    Slot {
        kind,
        count: Count::Any,
    }
}
