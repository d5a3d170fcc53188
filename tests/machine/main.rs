//! The machine, driven natively by a host that owns the clock.

mod host;
mod properties;
mod stories;
