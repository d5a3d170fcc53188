//! The agent loop. Everything but `host` is pure: no I/O, no clock and no JS types.

pub mod budget;
pub mod history;
pub mod json;
pub mod wire;

/// Milliseconds: a span, or a moment counted from the Unix epoch.
pub type Millis = u64;
