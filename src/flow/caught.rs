//! Failures that a flow's work caught and went past. On a resume such a run may get further, and do what its fallback
//! has done. So where it would call a tool, it fails as it did.

use super::note;
use crate::history::Tree;
use crate::json::words::{cut, one_of};
use crate::json::{Json, Value};
use crate::machine::{GRACE, Run, Stop, StopKind};
use crate::object;

/// Notes that the work under `key` started the run `next` after the run `failed` had stopped.
pub fn remember(flow: &Run, key: &str, failed: usize, stop: &Stop, next: usize) {
    let (mut error, said) = (saved_form(stop), stop.message.clone());
    // What aborted it, such as a timer or the winner of a race, gets the time to do so again.
    if stop.kind == StopKind::Aborted && stop.data.is_null() {
        let log = &flow.tree().runs[failed];
        error.set("data", object! { "afterMs": log.ended.unwrap_or(0).saturating_sub(log.started) + GRACE });
    }
    // A tripwire's error holds what its guardrail gave, which is not saved.
    if !one_of(error.text("kind"), "inputGuardrail outputGuardrail toolGuardrail") {
        note(
            flow,
            object! { "caught": String::from(key), "run": failed, "said": said, "before": next, "error": error },
        );
    }
}

/// Of a flow that failed for one of its runs, that run's error, which is where it is thrown again.
pub fn saved_form(stop: &Stop) -> Value {
    let mut data = stop.data.clone();
    if !data.get("passedOn").is_null() {
        return data.take("passedOn");
    }
    if stop.cause.is_some() && stop.kind != StopKind::Aborted {
        data.set("cause", cause_of(stop));
    }
    object! { "kind": stop.kind.name(), "message": stop.message.clone(), "data": data }
}

/// The name and message of what the caller's code threw, which the stop's message quotes.
fn cause_of(stop: &Stop) -> Value {
    let has_prefix = matches!(stop.kind, StopKind::ToolCall | StopKind::GuardrailFailed);
    let quoted = cut(&stop.message, ": ").filter(|_| has_prefix).map_or(&*stop.message, |(_, rest)| rest);
    let (name, message) = cut(quoted, ": ").unwrap_or(("Error", quoted));
    let mut cause = object! { "name": String::from(name), "message": String::from(message) };
    // A model's error has it under either name.
    for key in ["status", "statusCode"].into_iter().filter(|_| !stop.data.get("status").is_null()) {
        cause.set(key, stop.data.get("status").clone());
    }
    cause
}

/// The work failed with an error of its own, perhaps for those failures, so a resume tries them again.
pub fn forget(flow: &Run, key: &str) {
    note(flow, object! { "caught": String::from(key) });
}

/// The failures to give again: those after which one of `runs` called a tool, or asked to. Newest first.
pub fn recall(flow: &Run, key: &str, runs: &[usize]) -> Vec<(usize, Stop)> {
    let tree = flow.tree();
    let Some(acted) = runs.iter().find(|run| has_acted(&tree, **run)) else { return Vec::new() };
    let of_step = tree.runs[flow.index()].flow.iter().rev().take_while(|note| note.get("next").is_null());
    let notes = of_step.filter(|note| note.text("caught") == key).take_while(|note| !note.get("run").is_null());
    notes.filter(|note| note.get("before").as_u64() <= Some(*acted as u64)).filter_map(|it| read(&tree, it)).collect()
}

pub fn has_acted(tree: &Tree, run: usize) -> bool {
    let mut open = Vec::new();
    tree.open_calls(run, true, &mut open);
    tree.runs[run].spent.tool_calls > 0 || !open.is_empty()
}

/// Nothing if the run has gone on since.
fn read(tree: &Tree, note: &Json) -> Option<(usize, Stop)> {
    let (run, error) = (note.get("run").as_u64()? as usize, note.get("error"));
    let halt = tree.runs.get(run)?.halt.as_ref().filter(|halt| halt.output.is_none())?;
    let stop = Stop::new(error.get("kind").decode().ok()?, error.text("message").into());
    (halt.message.as_deref() == Some(note.text("said"))).then(|| (run, stop.with(error.get("data").owned())))
}
