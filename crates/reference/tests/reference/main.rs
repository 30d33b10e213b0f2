//! Tests of the device as its callers see it. Whole programs are tested by `suite/checks`.

mod broken;
mod floats;
mod integers;
mod kernel;
mod limits;
mod ordering;
mod page;
mod races;
mod schedules;
mod shortcuts;
mod undefined;
mod variations;
