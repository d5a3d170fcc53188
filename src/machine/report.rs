//! What a run did and why it stopped.

use super::*;
use crate::history::{CallKind, CallStatus, Halt, Phase, Tree};
use crate::json::{Json, Value};
use crate::{object, text};

pub fn of_live(run: &Run, halt: &Halt) -> Value {
    let tree = run.tree();
    let elapsed = run.log().ended.unwrap_or(run.shared.elapsed());
    report(&tree, run.index(), halt, elapsed, !run.brakes.loops.is_off())
}

/// The report of a run that is not live. One that never recorded a stop is still running, or crashed.
pub fn of_saved(tree: &Tree, run: usize) -> Value {
    let log = &tree.runs[run];
    let unfinished = Halt { reason: "running".into(), ..Halt::default() };
    let halt = log.halt.as_ref().filter(|_| log.ended.is_some()).unwrap_or(&unfinished);
    report(tree, run, halt, log.ended.unwrap_or(tree.elapsed), true)
}

fn report(tree: &Tree, run: usize, halt: &Halt, until: Millis, diagnoses: bool) -> Value {
    let (log, spent) = (&tree.runs[run], &tree.runs[run].spent);
    let diagnosis = (diagnoses && !matches!(log.phase, Phase::Done(_))).then(|| progress::diagnose(tree, run));
    let mut nested = Vec::new();
    list_nested(tree, run, &mut nested);
    let sentence = match (&*halt.reason, &diagnosis) {
        ("completed", _) => match nested.iter().rfind(|it| it.text("reason") != "completed") {
            Some(it) => {
                text!("The run finished, but \"", it.text("agent"), "\" under it did not (", it.text("reason"), ").")
            }
            None => "The run finished.".into(),
        },
        ("interrupted", _) if halt.message.is_none() => {
            "The run is waiting for a tool call to be approved or rejected.".into()
        }
        ("interrupted" | "error" | "recursion_limit" | "max_iterations" | "paused" | "cleared", _) => {
            halt.message.clone().unwrap_or_default()
        }
        (_, Some(diagnosis)) => progress::explain(tree, run, halt, diagnosis),
        (_, None) => halt.message.clone().unwrap_or_default(),
    };
    let mut usage = view::usage_json(&spent.usage);
    usage.set("requests", spent.requests);
    let last_failed = spent.last_failed_call.map(|call| &tree.calls[call]);
    let effects = log.calls.iter().map(|&index| {
        let call = &tree.calls[index];
        // An agent that paused is not in doubt: its own calls are listed, and it goes on from there.
        let is_paused = call.kind == CallKind::Agent && call.result.is_none() && (call.waiting || halt.limit.is_some());
        let status = if is_paused && call.status == CallStatus::Unknown { CallStatus::NotRun } else { call.status };
        object! {
            "tool": call.name(),
            "callId": call.item.call_id(),
            "idempotencyKey": tree.idempotency_key(index),
            "args": call.arguments(),
            "status": status.name(),
        }
    });
    let report = object! {
        "reason": &*halt.reason,
        "limit": halt.limit.as_deref(),
        "message": halt.message.as_deref(),
        "runId": &*tree.run_id,
        "turns": spent.turns,
        "ownTurns": log.turns(),
        "maxTurns": log.bounds.max_turns,
        "limits": log.bounds.limits.borrowed(),
        "toolCalls": spent.tool_calls,
        "toolErrors": spent.tool_errors,
        "usage": usage,
        "costUsd": (!spent.unpriced).then_some(spent.nano_usd as f64 / 1e9),
        "elapsedMs": until.saturating_sub(log.started),
        "lastAgent": view::agent_name(&log.agent),
        "lastToolError": last_failed.map(|call| text!(call.name(), ": ", call.error.as_deref().unwrap_or(""))),
        "effects": effects.collect::<Json>(),
        "nested": nested,
        "diagnosis": sentence,
        "cause": diagnosis.map(|diagnosis| diagnosis.cause),
    };
    let mut report = report.owned();
    if let Json::Map(members) = &mut report {
        members.retain(|(key, value)| !value.is_null() || key == "maxTurns");
    }
    report
}

fn list_nested<'a>(tree: &'a Tree, run: usize, list: &mut Vec<Json<'a>>) {
    for &child in &tree.runs[run].children {
        let log = &tree.runs[child];
        let call = log.origin.as_ref().and_then(|origin| origin.call).map(|call| tree.calls[call].item.call_id());
        let reason = log.halt.as_ref().map_or("running", |halt| &*halt.reason);
        list.push(
            object! { "agent": view::agent_name(&log.agent), "callId": call, "reason": reason, "turns": log.turns() },
        );
        list_nested(tree, child, list);
    }
}

/// What a parent's model reads of an agent that stopped short, so that it does not have the work done twice.
/// `None` for a plain failure before anything was done.
#[cold]
pub fn tell_parent(tree: &Tree, child: usize, stop: &Stop) -> Option<String> {
    let is_limit = matches!(stop.kind, StopKind::MaxTurns | StopKind::Limit | StopKind::Loop);
    let calls = tree.calls_made(child).or(is_limit.then(|| " Tool calls made: 0.".into()))?;
    let why = if is_limit { &*stop.message } else { "an error occurred" };
    Some(text!("Agent '", view::agent_name(&tree.runs[child].agent), "' stopped before it finished: ", why, ".", calls))
}
