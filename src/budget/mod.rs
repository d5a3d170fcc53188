//! What a tree of runs may spend, what it has spent, and whether it is getting anywhere.

mod diagnosis;
pub mod estimate;
pub mod ledger;
pub mod limits;
pub mod rate;
pub mod repeats;

pub use diagnosis::Diagnosis;
pub use estimate::{estimate_item, estimate_text};
pub use repeats::{Move, Outcome, Repeats, Verdict};
