//! Failures that a flow's work caught and went past. Were such a run tried again on a resume, it might now do what its
//! fallback has done, so it fails as it did.

use super::note;
use crate::history::Tree;
use crate::json::words::cut;
use crate::json::{Json, Value};
use crate::machine::{Run, Stop, StopKind};
use crate::object;

/// Notes that the work under `key` started the run `next` after the run `failed` had stopped.
pub fn remember(flow: &Run, key: &str, failed: usize, stop: &Stop, next: usize) {
    // A tripwire's error holds what its guardrail gave, which is not saved. So that run is taken up like any other.
    if matches!(stop.kind, StopKind::InputGuardrail | StopKind::OutputGuardrail | StopKind::ToolGuardrail) {
        return;
    }
    let mut data = stop.data.clone();
    if stop.cause.is_some() && stop.kind != StopKind::Aborted {
        data.set("cause", cause_of(stop));
    }
    let error = object! { "kind": stop.kind.name(), "message": stop.message.clone(), "data": data };
    note(flow, object! { "caught": String::from(key), "run": failed, "before": next, "error": error });
}

/// The name and message of what the caller's code threw, which the stop's message quotes.
fn cause_of(stop: &Stop) -> Value {
    let has_prefix = matches!(stop.kind, StopKind::ToolCall | StopKind::GuardrailFailed);
    let quoted = cut(&stop.message, ": ").filter(|_| has_prefix).map_or(&*stop.message, |(_, rest)| rest);
    let (name, message) = cut(quoted, ": ").unwrap_or(("Error", quoted));
    object! { "name": String::from(name), "message": String::from(message) }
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

fn has_acted(tree: &Tree, run: usize) -> bool {
    let mut open = Vec::new();
    tree.open_calls(run, true, &mut open);
    tree.runs[run].spent.tool_calls > 0 || !open.is_empty()
}

/// Nothing if the run has gone on since.
fn read(tree: &Tree, note: &Json) -> Option<(usize, Stop)> {
    let (run, error) = (note.get("run").as_u64()? as usize, note.get("error"));
    let halt = tree.runs.get(run)?.halt.as_ref().filter(|halt| halt.output.is_none())?;
    let stop = Stop::new(error.get("kind").decode().ok()?, error.text("message").into());
    (halt.message.as_ref() == Some(&stop.message)).then(|| (run, stop.with(error.get("data").owned())))
}
