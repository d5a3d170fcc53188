//! The agent loop. Everything but `host` is pure: no I/O, no clock and no JS types.

pub mod budget;
pub mod flow;
pub mod history;
#[cfg(target_arch = "wasm32")]
mod host;
pub mod machine;
pub mod wire;

pub use flyball_json::{self as json, named, object, text, typed};

/// Milliseconds: a span, or a moment counted from the Unix epoch.
pub type Millis = u64;
