//! The fuzzers check what the quick property tests check.

#[path = "../../tests/wire/invariants.rs"]
mod invariants;

pub use invariants::*;
