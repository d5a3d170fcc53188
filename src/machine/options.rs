//! What the host says when it starts a run.

use crate::budget::rate::StartLog;
use crate::history::Decision;
use crate::json::words::same;
use crate::json::{Json, Value};
use crate::typed;
use std::cell::Cell;
use std::rc::Rc;

const KEPT_BYTES: usize = 2 << 10;

/// The parts that may be large come as text of their own, so that they are not escaped twice.
#[derive(Default)]
pub struct Launch {
    pub run_id: String,
    /// `Options` as JSON.
    pub options: String,
    /// The input of a new run, or items added to a saved one. It is JSON, unless `Options::is_text`.
    pub input: String,
    /// A saved state's records, joined by commas.
    pub records: String,
    pub shared_rate: Option<Box<dyn StartLog>>,
}

typed! {
    #[derive(Default)]
    pub struct Options {
        pub agent: String,
        /// A flow's own description, which only the flow reads.
        pub flow: Value,
        /// `maxTurns`, `limits`, `loopDetection` and `concurrency` as the caller gave them, unchecked.
        pub given: Value,
        /// The host found a fault in the options, and keeps its error under this id.
        pub refusal: Option<u32>,
        /// The saved run was lost to a trap. It is taken up only to be stopped, and saved to its session.
        /// The host keeps under this id what the run throws if that went well.
        pub salvaged: Option<u32>,
        /// A flow's run as it is defined, and its context, as a text.
        pub mark: Value,
        /// The question that this run is started under.
        pub parent: Option<u32>,
        /// The run of a saved state to go on with, and the state's format version.
        pub resume: Option<usize>,
        pub version: Option<u64>,
        pub decisions: Vec<Decision>,
        pub handlers: Vec<String>,
        /// The input is a string, and comes as it is.
        pub is_text: bool,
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

/// Most runs have the options of the one before, which are then not read again.
#[derive(Default)]
pub struct LastOptions(Cell<Option<(String, Rc<Options>)>>);

impl LastOptions {
    pub fn read(&self, text: String) -> Rc<Options> {
        let last = self.0.take().filter(|(last, _)| same(last.as_bytes(), text.as_bytes()));
        let options =
            last.map_or_else(|| Json::parse_own(&text).unwrap_or_default().decode_or_default(), |last| last.1);
        self.0.set((text.len() <= KEPT_BYTES).then(|| (text, Rc::clone(&options))));
        options
    }
}
