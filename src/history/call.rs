//! One tool call or handoff, from the model's request to its result.

use super::Item;
use crate::Millis;
use crate::json::{Json, JsonError};
use crate::named;
use crate::text;
use std::cell::Cell;
use xxhash_rust::xxh64::xxh64;

pub(super) const WAITING: &str = "is waiting for an approval, and may have acted.";

named! {
    pub enum CallKind {
        Tool = "tool",
        /// An agent used as a tool. Its own steps are recorded, so it can go on where it was cut.
        Agent = "agent",
        Handoff = "handoff",
        /// The agent has nothing of that name.
        Missing = "missing",
        /// The same id and arguments as an earlier call, whose result it gets.
        Replay = "replay",
    }

    pub enum CallStatus {
        NotRun = "not_run",
        Ok = "ok",
        Error = "error",
        Unknown = "unknown",
    }
}

pub struct Call {
    pub run: usize,
    pub item: Item,
    pub kind: CallKind,
    /// Of the name and the canonical arguments.
    pub fingerprint: u64,
    /// Of the name, the schema and the arguments as the tool gets them, once a live run has asked. It is in no record.
    pub as_parsed: Cell<Option<u64>>,
    pub broken_arguments: Option<JsonError>,
    /// `Unknown` from the moment that it begins until we hear otherwise.
    pub status: CallStatus,
    pub result: Option<Item>,
    pub error: Option<String>,
    pub waiting: bool,
    /// The latest decision that names this call.
    pub decision: Option<usize>,
    pub key: usize,
    pub(super) schema: Option<u32>,
    pub began: Option<Millis>,
    pub ended: Option<Millis>,
    pub(super) approval_listed: bool,
    pub(super) gathered: bool,
    /// A result, perhaps only a stand-in, is in the session.
    pub(super) result_saved: bool,
}

impl Call {
    pub(super) fn new(run: usize, index: usize, item: Item, kind: CallKind) -> Self {
        let (fingerprint, broken_arguments) = Self::identify(&item);
        Self {
            run,
            item,
            kind,
            fingerprint,
            as_parsed: Cell::new(None),
            broken_arguments,
            status: CallStatus::NotRun,
            result: None,
            error: None,
            waiting: false,
            decision: None,
            key: index,
            schema: None,
            began: None,
            ended: None,
            approval_listed: false,
            gathered: false,
            result_saved: false,
        }
    }

    pub fn identify(item: &Item) -> (u64, Option<JsonError>) {
        let (name, arguments) = (xxh64(item.text("name").as_bytes(), 0), item.text("arguments"));
        match Json::parse(arguments) {
            Ok(json) => (json.fingerprint(name), None),
            Err(error) => (xxh64(arguments.as_bytes(), name), Some(error)),
        }
    }

    /// `arguments` is null if the host could not tell, and then only the text counts.
    pub fn note_parsed(&self, schema: u32, arguments: &Json) {
        let tool = xxh64(self.name().as_bytes(), schema.into());
        self.as_parsed.set(Some(if arguments.is_null() { self.fingerprint } else { arguments.fingerprint(tool) }));
    }

    pub fn name(&self) -> &str {
        self.item.text("name")
    }

    /// It waits for an approval of its own, not for one further down.
    pub fn is_undecided(&self) -> bool {
        self.waiting && self.status == CallStatus::NotRun
    }

    /// The parsed arguments, or their text if they are not JSON.
    pub fn arguments(&self) -> Json<'_> {
        let text = self.item.text("arguments");
        Json::parse(text).unwrap_or(text.into())
    }

    /// What to tell the model of a call that a stop left without a result.
    pub fn unfinished_text(&self) -> String {
        let fate = match self.status {
            CallStatus::NotRun => "was not run, because the run stopped first.",
            CallStatus::Unknown if self.waiting => WAITING,
            CallStatus::Unknown => "was interrupted and may have acted. Its outcome is unknown.",
            CallStatus::Ok => "ran, but the run stopped before its result was recorded.",
            CallStatus::Error => "failed, and the run stopped before its result was recorded.",
        };
        text!("Tool '", self.name(), "' ", fate)
    }
}
