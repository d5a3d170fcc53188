//! Failures that a flow's work caught and went past. On a resume such a run may get further, and do what its fallback
//! has done. So where it would call a tool, it fails as it did.

use super::note;
use crate::history::Tree;
use crate::json::words::{cut, one_of};
use crate::json::{Json, Value};
use crate::machine::{GRACE, Run, Stop, StopKind};
use crate::object;
use rustc_hash::FxHashMap;

pub struct Caught {
    pub run: usize,
    pub stop: Stop,
    /// The run that the work started next.
    pub next: usize,
}

pub fn remember(flow: &Run, key: &str, &Caught { run: failed, ref stop, next }: &Caught) {
    let (mut error, calls) = (saved_form(stop), flow.tree().runs[failed].spent.tool_calls);
    // What aborted it, such as a timer or the winner of a race, gets the time to do so again.
    if stop.kind == StopKind::Aborted && stop.data.is_null() {
        let log = &flow.tree().runs[failed];
        error.set("data", object! { "afterMs": log.ended.unwrap_or(0).saturating_sub(log.started) + GRACE });
    }
    // A tripwire's error holds what its guardrail gave, which is not saved.
    if one_of(error.text("kind"), "inputGuardrail outputGuardrail toolGuardrail") {
        return forget(flow, key, Some(failed));
    }
    note(flow, object! { "caught": String::from(key), "run": failed, "calls": calls, "before": next, "error": error });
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

/// Lets `run` go on, or with none all that the work has caught. See `repeats` for what still holds them.
pub fn forget(flow: &Run, key: &str, run: Option<usize>) {
    note(flow, object! { "caught": String::from(key), "run": run });
}

/// The notes on the work under `key`, newest first.
fn notes<'a>(tree: &'a Tree, flow: &Run, key: &'a str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let of_step = tree.runs[flow.index()].flow.iter().rev().take_while(|note| note.get("next").is_null());
    of_step.filter(move |note| note.text("caught") == key)
}

/// Every run that the work under `key` has gone past, whether or not it may go on by now.
pub fn ever(flow: &Run, key: &str) -> Vec<usize> {
    notes(&flow.tree(), flow, key).filter_map(|note| note.get("run").as_u64()).map(|run| run as usize).collect()
}

/// The latest note on each run that the work under `key` has caught.
pub fn recall(flow: &Run, key: &str) -> Vec<Caught> {
    let (tree, mut seen) = (flow.tree(), FxHashMap::<u64, usize>::default());
    notes(&tree, flow, key)
        .map_while(|it| Some((it.get("run").as_u64()?, it)))
        .filter(|(run, _)| seen.insert(*run, 0).is_none())
        .filter_map(|(run, it)| read(&tree, run as usize, it))
        .collect()
}

/// Nothing if the run has gone on since.
fn read(tree: &Tree, run: usize, note: &Json) -> Option<Caught> {
    let (log, error) = (tree.runs.get(run)?, note.get("error"));
    let has_gone_on =
        log.halt.as_ref().is_some_and(|it| it.output.is_some() || one_of(&it.reason, "completed interrupted"))
            || note.get("calls").as_u64() != Some(log.spent.tool_calls);
    let stop = Stop::new(error.get("kind").decode().ok()?, error.text("message").into());
    let next = note.get("before").as_u64()? as usize;
    (!has_gone_on).then(|| Caught { run, stop: stop.with(error.get("data").owned()), next })
}
