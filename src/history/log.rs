//! The state of one run in a tree.

use super::{Bounds, Charge, Halt, Item, Origin, ReplyFinish, Usage};
use crate::Millis;
use crate::json::Value;
use crate::{named, typed};
use std::ops::Range;
use std::rc::Rc;

#[derive(Default)]
pub struct RunLog {
    pub origin: Option<Origin>,
    pub children: Vec<usize>,
    pub is_flow: bool,
    pub was_opened: bool,
    pub bounds: Bounds,
    /// What the caller gave could not be used.
    pub lacks_input: bool,
    /// The input if it is not a list of items: a string, or a flow's value.
    pub plain_input: Value,
    pub input: Vec<Item>,
    pub entries: Vec<Entry>,
    /// How often the input or an entry has been replaced or taken out.
    pub(super) rewrites: u32,
    /// What a stop left at the end of the history: a cut or rejected reply, a wrap-up, a handler's
    /// message. Callers see it; it is dropped when the run goes on, so the model does not.
    pub closing: Vec<Entry>,
    pub agent: Rc<str>,
    /// The current agent has made a model call since it took over.
    pub agent_started: bool,
    pub agents_that_used_tools: Vec<Rc<str>>,
    pub phase: Phase,
    /// Where the latest reply starts in `entries`, and its calls in the tree.
    pub turn_start: usize,
    pub batch: Range<usize>,
    pub responses: Vec<Response>,
    /// Input that the guardrails have yet to pass: null for the run's own, or the items added later.
    pub unchecked: Option<Value>,
    /// See `Reply::guarded`.
    pub(super) guarded: Option<Vec<usize>>,
    /// Input added while a turn's calls were open, which joins the history after their results.
    pub(super) held_input: Vec<Item>,
    pub recalled: bool,
    pub unsaved_input: Vec<Item>,
    /// A write to the session began and was not seen to end.
    pub saving: bool,
    /// Writes to the session that were seen to end.
    pub saves: u64,
    /// Calls of this run and of those under it, in the order asked for.
    pub calls: Vec<usize>,
    pub spent: Spent,
    pub warned: Vec<String>,
    pub flow: Vec<Value>,
    /// The agent at work on a flow's history, whose items have yet to join it.
    pub speaker: Option<usize>,
    /// An agent's items have joined it since the last write to the session.
    pub(super) has_unsaved_work: bool,
    /// The flow whose history is this run's input.
    pub(super) speaks_for: Option<usize>,
    /// How many runs the tree had then.
    pub runs_at_first_stop: Option<usize>,
    pub started: Millis,
    pub ended: Option<Millis>,
    /// The latest stop. It outlives `open`, until the run takes a step.
    pub halt: Option<Halt>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    /// The model is next.
    #[default]
    Ready,
    /// A reply is in, and its calls or its answer are not dealt with yet.
    Replied,
    Done(String),
}

typed! {
    stored:
    /// An item that the run made, with who made it.
    #[derive(Clone)]
    pub struct Entry {
        pub kind: EntryKind,
        pub item: Item,
        pub agent: Rc<str>,
        pub call: Option<usize>,
        pub saved: bool,
    }
}

named! {
    pub enum EntryKind {
        Input = "input",
        Message = "message",
        Reasoning = "reasoning",
        ToolCall = "tool_call",
        ToolOutput = "tool_output",
        HandoffCall = "handoff_call",
        HandoffOutput = "handoff_output",
        Approval = "approval",
    }
}

/// One model call.
#[derive(Default)]
pub struct Response {
    pub agent: Rc<str>,
    pub items: Vec<Item>,
    pub calls: Range<usize>,
    /// The agent that this turn handed off to.
    pub handed_to: Option<Rc<str>>,
    pub finish: Option<ReplyFinish>,
    /// What the call has cost, once that is known; until then, what it would cost if lost.
    pub charge: Charge,
    pub charged: bool,
    pub response_id: Option<String>,
    pub request_id: Option<String>,
    pub started: Millis,
    pub ended: Option<Millis>,
}

/// What a run and those under it have used.
#[derive(Clone, Default)]
pub struct Spent {
    pub turns: u64,
    pub requests: u64,
    pub tool_calls: u64,
    pub tool_errors: u64,
    pub usage: Usage,
    pub nano_usd: u64,
    /// Some call had no price, so the cost is not known.
    pub unpriced: bool,
    /// The largest `maxTurns` among them; `u64::MAX` if one has none.
    pub largest_max_turns: u64,
    pub last_failed_call: Option<usize>,
}

impl RunLog {
    pub fn turns(&self) -> u64 {
        self.responses.len() as u64
    }

    pub fn last_finish(&self) -> Option<ReplyFinish> {
        self.responses.last()?.finish
    }

    /// The output limit cut the reply that asked for the open calls. A wrap-up may have come after that reply.
    pub fn batch_was_cut_off(&self) -> bool {
        let asked = self.responses.iter().rfind(|response| !response.calls.is_empty());
        asked.is_some_and(|response| response.finish == Some(ReplyFinish::Truncated))
    }

    /// What the run answered, or what its wrap-up or handler did.
    pub fn answer(&self) -> Option<&String> {
        match &self.phase {
            Phase::Done(output) => Some(output),
            _ => self.halt.as_ref()?.output.as_ref(),
        }
    }

    /// Its last stop put the same output in the history.
    #[inline(never)]
    pub fn has_said(&self, halt: &Halt) -> bool {
        self.halt.as_ref().is_some_and(|before| before.in_history && before.output == halt.output)
    }

    pub fn has_held_input(&self) -> bool {
        !self.held_input.is_empty()
    }

    pub(super) fn entry(&self, kind: EntryKind, item: Item, call: Option<usize>) -> Entry {
        Entry { kind, item, agent: self.agent.clone(), call, saved: false }
    }
}
