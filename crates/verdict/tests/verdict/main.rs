//! Verdicts, signatures and parties, from outcomes and witnesses that each test writes out.

mod attributing;
mod deciding;
mod linking;
mod signing;
mod witnesses;
