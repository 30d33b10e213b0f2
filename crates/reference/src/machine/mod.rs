//! The interpreter. It runs each instruction across a batch of up to 128 invocations at once.
//!
//! A [`dispatch`] runs groups by a [`schedule`], a [`group`] runs its batches from one barrier to
//! the next, and a [`batch`] runs blocks. Small groups share a batch, by [`packing`]. A [`stage`]
//! of a draw runs as a dispatch too.
//! The other modules are the instructions, by family.

mod access;
mod addresses;
mod atomic;
mod batch;
mod calls;
mod code;
mod compute;
mod copies;
mod definedness;
mod direct;
mod dispatch;
mod extremes;
#[cfg(target_arch = "x86_64")]
mod f16c;
mod fault;
mod flow;
mod group;
mod guards;
mod guesses;
mod image;
mod indices;
mod lanes;
mod matrix;
mod memory;
mod packing;
mod pages;
mod pairs;
mod placement;
mod polls;
mod print;
mod processor;
mod quads;
mod race;
mod ray;
mod registers;
mod rows;
mod schedule;
mod shadows;
mod stage;
mod stragglers;
mod subgroup;
mod trace;
mod tracked;
mod transfer;
mod tuples;

pub(crate) use dispatch::{Lockstep, Records, Strategy, run_dispatch};
pub(crate) use fault::{Fault, Halt, Point, Relation};
pub(crate) use guesses::Guesses;
pub(crate) use image::Texels;
pub(crate) use memory::Memory;
pub(crate) use print::Printed;
pub(crate) use processor::Vectors;
pub(crate) use race::{Spares, Suspicions};
pub(crate) use schedule::Schedule;
pub(crate) use stage::Stage;
pub(crate) use trace::TraceLine;
