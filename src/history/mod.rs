//! What a run has said and done. Every change is a `Record`; a `Tree` is the records added up.
//! A saved state and a journal both hold just those records.

mod apply;
mod call;
mod format;
mod item;
mod log;
mod record;
mod tree;
mod unfinished;
mod usage;

pub use apply::{MAX_TREE_DEPTH, input_items};
pub use call::{Call, CallKind, CallStatus};
pub use format::{FORMAT_VERSION, NO_SUCH_RUN, open_journal, open_records, seal_entry};
pub use item::{Item, ItemKind, answer_in, drop_unpaired, text_output};
pub use log::{Entry, EntryKind, Phase, Response, RunLog, Spent};
pub use record::*;
pub use tree::{HistoryMark, Step, Tree, WITHHELD};
pub use unfinished::answer_paused_calls;
pub use usage::Usage;
