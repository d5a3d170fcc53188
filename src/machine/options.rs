//! What the host says when it starts a run.

use crate::budget::rate::StartLog;
use crate::history::Decision;
use crate::json::Value;
use crate::typed;

/// The parts that may be large come as text of their own, so that they are not escaped twice.
#[derive(Default)]
pub struct Launch {
    /// `Options` as JSON.
    pub options: String,
    /// The input as JSON: that of a new run, or items added to a saved one.
    pub input: String,
    /// A saved state's records, joined by commas.
    pub records: String,
    pub shared_rate: Option<Box<dyn StartLog>>,
}

typed! {
    #[derive(Default)]
    pub struct Options {
        pub run_id: String,
        pub agent: String,
        /// A flow's own description, which only the flow reads.
        pub flow: Value,
        /// `maxTurns`, `limits`, `loopDetection` and `concurrency` as the caller gave them, unchecked.
        pub given: Value,
        /// The host found a fault in the options, and keeps its error under this id.
        pub refusal: Option<u32>,
        /// The question that this run is started under.
        pub parent: Option<u32>,
        /// The run of a saved state to go on with, and the state's format version.
        pub resume: Option<usize>,
        pub version: Option<u64>,
        pub decisions: Vec<Decision>,
        pub handlers: Vec<String>,
        pub stream: bool,
        pub steps: bool,
        pub session: bool,
        pub store: bool,
        pub wrap_up: bool,
        pub warn_model: bool,
        pub filters_input: bool,
        pub formats_errors: bool,
        pub tells_missing_tools: bool,
        pub guards_before_approval: bool,
    }
}
