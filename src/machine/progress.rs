//! Whether a run is getting anywhere: feeding its turns to the repeat detector.

use super::*;
use crate::budget::{Diagnosis, Move, Outcome, Repeats, Verdict};
use crate::history::{Call, CallKind, CallStatus, Halt, ReplyFinish, Tree};
use crate::json::{self, Json};
use crate::text;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct LoopWatch {
    stops: Cell<bool>,
    is_off: Cell<bool>,
    /// The detector, and how many turns it has seen.
    seen: RefCell<(Repeats, usize)>,
}

impl LoopWatch {
    pub fn configure(&self, mode: &Json) -> Result<(), String> {
        if !mode.is_null() && !matches!(mode.as_str(), Some("report" | "stop" | "off")) {
            return Err(text!(
                "loopDetection must be \"report\", \"stop\" or \"off\", but it is ",
                json::to_string(mode),
                "."
            ));
        }
        self.stops.set(mode.as_str() == Some("stop"));
        self.is_off.set(mode.as_str() == Some("off"));
        Ok(())
    }

    pub fn is_off(&self) -> bool {
        self.is_off.get()
    }
}

#[inline(never)]
fn feed(tree: &Tree, run: usize, (repeats, seen): &mut (Repeats, usize)) {
    for (turn, response) in tree.runs[run].responses.iter().enumerate().skip(*seen) {
        for call in &tree.calls[response.calls.clone()] {
            let Some(result) = &call.result else { continue };
            let target = response.handed_to.as_deref().filter(|_| call.kind == CallKind::Handoff);
            let outcome = match (call.status, call.error.as_deref()) {
                (CallStatus::Ok, _) => Outcome::Ok,
                (CallStatus::Error, _) => Outcome::Failed,
                (CallStatus::Unknown, _) => Outcome::Unknown,
                _ if call.kind == CallKind::Replay => Outcome::Ok,
                _ if call.broken_arguments.is_some() => Outcome::BadArguments,
                (_, Some(error)) if error.starts_with(tool_call::INVALID_ARGUMENTS) => Outcome::BadArguments,
                _ => Outcome::NotRun,
            };
            let output = result.get("output");
            // Pictures differ where their captions do not.
            let parts = (!output.list().is_empty()).then(|| json::to_string(output));
            let result = parts.as_deref().or(call.error.as_deref()).unwrap_or(output.text("text"));
            let (name, agent) = (target.unwrap_or(call.name()), &*response.agent);
            repeats.push(&Move {
                name,
                agent,
                handoff: target.is_some(),
                call: call.fingerprint,
                outcome,
                result,
                turn: turn as u64,
            });
        }
        *seen = turn + 1;
    }
}

/// After a turn: tells the model that it is repeating itself, or stops it. A run above may ask for this too.
pub fn check_for_loop(run: &Run) -> Result<(), Stop> {
    let watch = &run.brakes.loops;
    let had_calls = run.log().responses.last().is_some_and(|response| !response.calls.is_empty());
    let Some(scope) = run.scopes().find(|scope| scope.brakes.loops.stops.get() || scope.brakes.loops.is_off()) else {
        return Ok(());
    };
    if !had_calls || scope.brakes.loops.is_off() {
        return Ok(());
    }
    let seen = &mut *watch.seen.borrow_mut();
    feed(&run.tree(), run.index(), seen);
    match seen.0.verdict() {
        Verdict::Fine => {}
        Verdict::Warn(note) => run.brakes.add_note(&note),
        Verdict::Stop(message) => return Err(Stop::new(StopKind::Loop, message).within(scope.index())),
    }
    Ok(())
}

/// A note is not saved, so a resumed run that was repeating itself is told again. It gets a turn to change.
pub fn remind(run: &Run) {
    if let Err(stop) = check_for_loop(run) {
        run.brakes.add_note(&stop.message);
    }
}

/// The diagnosis of a stop: what the calls so far show, with what the limit itself says.
pub fn explain(tree: &Tree, run: usize, halt: &Halt, diagnosis: &Diagnosis) -> String {
    let limit = halt.limit.as_deref().unwrap_or(&halt.reason);
    let waiting = waiting_for(tree, run).filter(|_| matches!(limit, "aborted" | "durationMs" | "idleMs"));
    let deepest = tree.runs.last().map_or("", |log| view::agent_name(&log.agent));
    let parts: &[&str] = match (limit, diagnosis.cause) {
        ("depth", _) => {
            &["Agent \"", deepest, "\" would have run too deep. See whether agents call each other in a circle."]
        }
        ("tokens" | "costUsd", "no_calls") => {
            &["A prompt or a reply needed more than was left. Raise the limit, or send less."]
        }
        ("max_turns", "no_calls") if tree.runs[run].last_finish() == Some(ReplyFinish::Complete) => {
            &["The model's reply had neither an answer nor a tool call, so it was asked again."]
        }
        ("aborted" | "idleMs" | "running", "progress") => &[&diagnosis.sentence],
        (_, "progress") => &[&diagnosis.sentence, " Resume it under a higher limit."],
        _ => &[&diagnosis.sentence],
    };
    parts.iter().fold(text!(waiting.unwrap_or_default(), " "), |said, part| said + part).trim_ascii().into()
}

/// What a run, or the deepest one under it, was waiting for when it was cut.
fn waiting_for(tree: &Tree, run: usize) -> Option<String> {
    let log = &tree.runs[run];
    let was_cut = |child: &&usize| tree.runs[**child].halt.as_ref().is_none_or(|halt| halt.reason == "aborted");
    if let Some(below) = log.children.iter().rev().filter(was_cut).find_map(|child| waiting_for(tree, *child)) {
        return Some(below);
    }
    let is_running = |call: &&Call| call.status == CallStatus::Unknown && call.result.is_none();
    if let Some(call) = tree.calls[log.batch.clone()].iter().find(is_running) {
        return Some(text!("Tool \"", call.name(), "\" was still running."));
    }
    let open = log.responses.last().filter(|last| last.finish.is_none_or(|finish| finish == ReplyFinish::Broken))?;
    Some(text!("The model of agent \"", view::agent_name(&open.agent), "\" had not finished its reply."))
}

/// The run's own diagnosis, unless that finds nothing wrong and one of the runs under it does.
pub fn diagnose(tree: &Tree, run: usize) -> Diagnosis {
    let mut seen = Default::default();
    feed(tree, run, &mut seen);
    let own = seen.0.diagnosis();
    let is_sound = |diagnosis: &Diagnosis| matches!(diagnosis.cause, "progress" | "no_calls");
    let stopped_short = |child: &&usize| tree.runs[**child].halt.as_ref().is_none_or(|halt| halt.reason != "completed");
    // A flow makes no calls of its own, so its finished runs are all that there is to go by.
    let tells = |child: &&usize| stopped_short(child) || tree.runs[run].is_flow && !tree.runs[**child].calls.is_empty();
    let mut below = tree.runs[run].children.iter().rev().filter(tells).map(|child| diagnose(tree, *child));
    match is_sound(&own) {
        true => below.find(|below| !is_sound(below) || own.cause == "no_calls").unwrap_or(own),
        false => own,
    }
}
