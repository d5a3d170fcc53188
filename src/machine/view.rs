//! A tree as the JSON that the host shows to callers.

use super::report;
use crate::history::{CallKind, Entry, EntryKind, Item, Phase, ReplyFinish, Response, Step, Tree, Usage};
use crate::json::{self, Json, Value};
use crate::{object, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Where the run stands: its agent, turns and what it waits for.
    Summary,
    Items,
    Responses,
    Timeline,
    Report,
    Restored,
}

pub fn view(tree: &Tree, run: usize, part: Part) -> Option<String> {
    let log = tree.runs.get(run)?;
    let (entries, paused);
    let json = match part {
        Part::Summary => summary(tree, run),
        Part::Items => {
            entries = [tree.entries(run), log.closing.clone()].concat();
            paused = tree.paused_work(run);
            let entries = entries.iter().map(|entry| entry_json(tree, entry)).collect::<Json>();
            object! {
                "plainInput": log.plain_input.borrowed(),
                "input": Item::to_list(&log.input),
                "entries": entries,
                "paused": Item::to_list(&paused),
            }
        }
        Part::Responses => {
            let was_answered =
                |response: &&Response| response.finish.is_some_and(|finish| finish != ReplyFinish::Broken);
            log.responses.iter().filter(was_answered).map(response_json).collect::<Json>()
        }
        Part::Timeline => {
            let mut steps = tree.steps.clone();
            for (index, call) in tree.calls.iter().enumerate() {
                if call.waiting && call.began.is_none() {
                    steps.push(Step::Tool(index));
                }
            }
            steps.iter().filter_map(|step| step_json(tree, *step)).collect::<Json>()
        }
        Part::Restored => restored(tree, run),
        Part::Report => report::of_saved(tree, run),
    };
    Some(json::to_string(&json))
}

fn summary(tree: &Tree, run: usize) -> Json<'_> {
    let (log, mut waiting) = (&tree.runs[run], Vec::new());
    tree.open_calls(run, false, &mut waiting);
    waiting.retain(|call| tree.calls[*call].is_undecided());
    let interruptions = waiting.into_iter().map(|index| {
        let call = &tree.calls[index];
        object! { "run": call.run, "item": call.item.borrowed(), "path": path(tree, run, call.run) }
    });
    let output = match &log.phase {
        Phase::Done(output) => Some(&**output),
        _ => log.halt.as_ref().and_then(|halt| halt.output.as_deref()),
    };
    object! {
        "runId": &*tree.run_id,
        "agent": &*log.agent,
        "isFlow": log.is_flow,
        "turns": log.turns(),
        "maxTurns": log.bounds.max_turns,
        "output": output,
        "interruptions": interruptions.collect::<Json>(),
    }
}

/// How to reach a nested run's agent from `top`: each run's agent, and the tool that started the run.
pub fn path(tree: &Tree, top: usize, run: usize) -> Vec<Json<'_>> {
    let origin = tree.runs[run].origin.as_ref().filter(|_| run != top);
    let mut path = origin.map_or_else(Vec::new, |origin| path(tree, top, origin.run));
    let call = origin.and_then(|origin| origin.call).map(|call| &tree.calls[call].item);
    let [tool, arguments] = ["name", "arguments"].map(|key| call.map(|call| call.text(key)));
    path.push(object! { "tool": tool, "arguments": arguments, "agent": &*tree.runs[run].agent });
    path
}

/// What a run's context starts from: the usage of each request so far, and the decisions made.
pub fn restored(tree: &Tree, run: usize) -> Json<'_> {
    let requests = tree.responses_under(run).filter(|response| response.charged && response.charge.usage.total() > 0);
    let decisions = tree.decisions.iter().map(|it| {
        object! {
            "run": it.run,
            "callId": &*it.call_id,
            "tool": &*it.tool,
            "agent": it.agent.as_deref(),
            "approved": it.approved,
            "always": it.always,
            "message": it.message.as_deref(),
        }
    });
    object! {
        "requests": requests.map(|response| usage_json(&response.charge.usage)).collect::<Json>(),
        "decisions": decisions.collect::<Json>(),
    }
}

/// An agent's key is its name, then a line break and its place if another agent has that name too.
pub fn agent_name(key: &str) -> &str {
    json::words::cut(key, "\n").map_or(key, |(name, _)| name)
}

pub fn entry_json<'a>(tree: &'a Tree, entry: &'a Entry) -> Json<'a> {
    let handed =
        |call: usize| tree.runs[tree.calls[call].run].responses.iter().rfind(|response| response.calls.contains(&call));
    let handoff = entry.call.filter(|_| entry.kind == EntryKind::HandoffOutput).and_then(handed);
    object! {
        "kind": entry.kind.name(),
        "item": entry.item.borrowed(),
        "agent": &*entry.agent,
        "call": entry.call,
        "status": entry.call.map(|call| tree.calls[call].status.name()),
        "saved": entry.saved,
        "target": handoff.and_then(|response| response.handed_to.as_deref()),
        "inHistory": tree.is_in_history(entry),
    }
}

pub fn item_event(tree: &Tree, entry: &Entry) -> Value {
    object! { "type": "item", "entry": entry_json(tree, entry).owned() }
}

pub fn usage_json(usage: &Usage) -> Value {
    object! {
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "totalTokens": usage.total(),
        "cachedTokens": usage.cached_tokens,
        "reasoningTokens": usage.reasoning_tokens,
        "estimated": usage.estimated,
    }
}

pub fn response_json(response: &Response) -> Json<'_> {
    object! {
        "output": Item::to_list(&response.items),
        "usage": usage_json(&response.charge.usage),
        "responseId": response.response_id.as_deref(),
        "requestId": response.request_id.as_deref(),
    }
}

fn model_step_id(run: usize, turn: usize) -> String {
    text!("model-", run, "-", turn)
}

/// A run's stop also ends whatever it had in flight.
pub fn steps_changed_by(tree: &Tree, step: Step) -> Vec<Json<'_>> {
    let mut steps = Vec::new();
    if let Step::Run(run) = step
        && tree.runs[run].ended.is_some()
    {
        let log = &tree.runs[run];
        let was_cut =
            log.responses.last().is_some_and(|last| last.finish.is_none_or(|finish| finish == ReplyFinish::Broken));
        steps.extend(was_cut.then(|| Step::Model { run, turn: log.responses.len() - 1 }));
        steps.extend(log.batch.clone().filter(|call| tree.calls[*call].result.is_none()).map(Step::Tool));
    }
    steps.push(step);
    steps.into_iter().filter_map(|step| step_json(tree, step)).collect()
}

fn step_json(tree: &Tree, step: Step) -> Option<Json<'_>> {
    let run_id = |run: usize| text!("run-", run);
    let mut json = Json::Null;
    let (id, parent, kind, name, started, ended, status) = match step {
        Step::Run(run) => {
            let log = &tree.runs[run];
            let parent = log
                .origin
                .as_ref()
                .map(|origin| origin.call.map_or_else(|| run_id(origin.run), |call| text!("tool-", call)));
            let status = log.halt.as_ref().map_or("stopped", |halt| &*halt.reason);
            (run_id(run), parent, "run", agent_name(&log.agent), log.started, log.ended, status)
        }
        Step::Model { run, turn } => {
            let response = &tree.runs[run].responses[turn];
            if response.charged {
                json.set("usage", usage_json(&response.charge.usage));
                json.set("costUsd", response.charge.nano_usd.map(|nano| nano as f64 / 1e9));
                json.set("responseId", response.response_id.as_deref());
            }
            let status =
                if response.finish.is_none_or(|finish| finish == ReplyFinish::Broken) { "error" } else { "ok" };
            let name = agent_name(&response.agent);
            (model_step_id(run, turn), Some(run_id(run)), "model", name, response.started, response.ended, status)
        }
        Step::Tool(index) => {
            let call = Some(&tree.calls[index]).filter(|call| call.kind != CallKind::Handoff)?;
            json.set("callId", call.item.call_id());
            json.set("arguments", call.item.text("arguments"));
            json.set("result", call.result.as_ref().map(Item::plain_text));
            let ended = call.ended.or(tree.runs[call.run].ended);
            let status = if call.waiting { "waiting" } else { call.status.name() };
            (
                text!("tool-", index),
                Some(run_id(call.run)),
                "tool",
                call.name(),
                call.began.or(call.ended).or(ended.filter(|_| call.waiting))?,
                ended,
                status,
            )
        }
    };
    json.set("id", id);
    json.set("parentId", parent);
    json.set("kind", kind);
    json.set("name", name);
    json.set("startMs", started);
    json.set("endMs", ended);
    json.set("status", if ended.is_some() { status } else { "running" });
    Some(json)
}
