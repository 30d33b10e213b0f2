//! Finds tests, runs them on their backends and decides verdicts.
//!
//! The engine ([`schedule`], [`expectations`], [`verdict`] and [`event`]) knows nothing of what a
//! test does, so a front door may bring tests of its own. [`suite`] is the front door of
//! `crosslit run`: it plans tests by backends, and takes each through the stages.

pub mod backend;
pub mod change;
pub mod coverage;
mod document;
pub mod event;
pub mod exhibit;
pub mod expectations;
mod limits;
pub mod offloader;
pub mod outcome;
pub mod schedule;
mod stages;
pub mod suite;
pub mod verdict;

pub use document::{FileError, folder_of};
