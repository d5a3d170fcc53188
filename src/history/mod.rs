//! What a run has said and done: items, records and the state that they add up to.

mod item;
mod usage;

pub use item::{Item, ItemKind};
pub use usage::Usage;
