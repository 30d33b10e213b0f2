//! The program, as users call it.

#![cfg(unix)]

mod blame;
mod bless;
mod bless_refusals;
mod chains;
mod configuration;
mod discovery;
mod drivers;
mod execution;
mod expectations;
mod external;
mod faults;
mod fork_servers;
mod fuzz;
mod goldens;
mod hostile;
mod installed;
mod keeping;
mod limits;
mod lint;
mod lit;
mod lit_formats;
mod long_form;
mod manual;
mod modules;
mod obstacles;
mod outliving;
mod outputs;
mod parts;
mod pipelines;
mod reports;
mod samplers;
mod sandbox;
mod saved_files;
mod short_form;
mod shortcuts;
mod show;
mod spoiling;
mod stale;
mod tables;
mod toolchain;
mod valid_usage;
mod wgsl;
