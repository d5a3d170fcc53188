//! What a model reads of work that has no result, so that it does not have it done twice.

use super::call::WAITING;
use super::{CallKind, CallStatus, Entry, EntryKind, Item, Tree, text_output};
use crate::json::{self, Json, Value};
use crate::text;

/// How many of a nested run's calls are listed, and how much of each.
const TOLD_CALLS: usize = 20;
const TOLD_CHARS: usize = 200;

/// The status of an agent tool's call that a session gets without its result.
const PAUSED: &str = "in_progress";

impl Tree {
    /// Lists the calls that a run, or one under it, has made. `None` if there are none.
    #[cold]
    pub fn calls_made(&self, run: usize) -> Option<String> {
        let (mut list, mut count) = (String::new(), 0);
        for &index in self.runs[run].calls.iter().rev() {
            let call = &self.calls[index];
            count += usize::from(call.status != CallStatus::NotRun);
            if call.status != CallStatus::NotRun && count <= TOLD_CALLS {
                let result = call.result.as_ref().filter(|_| !self.may_be_output(index)).map(Item::plain_text);
                let (arguments, result) = (brief(call.item.text("arguments")), brief(&result.unwrap_or_default()));
                list = text!("\n- ", call.name(), " ", arguments, ": ", call.status.name(), " ", result, list);
            }
        }
        (count > 0).then(|| text!(" Tool calls made: ", count, ".", list))
    }

    /// The same for the agent that an open call has started.
    fn calls_made_for(&self, call: usize) -> Option<String> {
        self.calls_made(self.run_of_call(call).filter(|_| self.calls[call].kind == CallKind::Agent)?)
    }

    pub(super) fn stand_in(&self, index: usize) -> Item {
        let call = &self.calls[index];
        incomplete(&call.item, call.unfinished_text() + &self.calls_made_for(index).unwrap_or_default())
    }

    /// A call that waits is in no history. But one whose agent has acted must be in that of a run which goes on from it.
    pub fn paused_work(&self, run: usize) -> Vec<Item> {
        let mut items = Vec::new();
        for call in self.runs[run].batch.clone() {
            if self.calls[call].waiting && self.calls_made_for(call).is_some() {
                items.extend([self.calls[call].item.clone(), self.stand_in(call)]);
            }
        }
        items
    }

    /// A session cannot take a stand-in back when the result comes, so it gets a mark, for `answer_paused_calls`.
    pub(super) fn mark_if_paused(&self, entry: &mut Entry) {
        let call = entry.call.map(|call| &self.calls[call]).filter(|_| entry.kind == EntryKind::ToolCall);
        if call.is_some_and(|call| call.waiting && call.kind == CallKind::Agent) {
            entry.item.edit().set("status", PAUSED);
        }
    }
}

/// Gives a stand-in to each marked call among a session's items that still has no result.
pub fn answer_paused_calls(items: &mut Value) {
    let Json::List(items) = items else { return };
    for at in (0..items.len()).rev() {
        if items[at].is("type", "function_call") && items[at].is("status", PAUSED) {
            items[at].set("status", "completed");
            let call = &items[at];
            if !items[at + 1..].iter().any(|later| later.get("callId") == call.get("callId")) {
                let text = text!("Tool '", call.text("name"), "' ", WAITING);
                let result = incomplete(call, text);
                items.insert(at + 1, Value::clone(&result));
            }
        }
    }
}

#[inline(never)]
fn brief(text: &str) -> String {
    let mut starts = (0..text.len()).filter(|at| text.is_char_boundary(*at));
    json::to_string(&starts.nth(TOLD_CHARS).and_then(|end| text.get(..end)).unwrap_or(text).into())
}

#[inline(never)]
fn incomplete(call: &Value, text: String) -> Item {
    Item::result(call, "incomplete", text_output(text))
}
