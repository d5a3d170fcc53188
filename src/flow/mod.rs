//! Programs that run agents: a graph, a loop and a goal.
//!
//! A flow is a run with no model of its own. The agents that it starts are runs under it, so they share its
//! budget, state and journal. It notes each finished step in its log and reads the log back when it resumes.

mod caught;
mod earlier;
mod goal;
mod graph;
mod repeats;
mod rounds;
mod tries;
mod work;

use crate::history::{Change, Phase};
use crate::json::{self, Value};
use crate::machine::{Ending, Run, Stop, StopKind};
use crate::{object, text};
use futures_util::future::LocalBoxFuture;
use std::rc::Rc;

const DEFAULT_RECURSION_LIMIT: u64 = 25;
const DEFAULT_MAX_CONTINUATIONS: u64 = 20;
/// Stands for `null`. JavaScript holds it exactly.
const NO_BOUND: u64 = 1 << 52;

pub fn flow_program(run: &Rc<Run>) -> LocalBoxFuture<'_, Result<Ending, Stop>> {
    Box::pin(async move {
        let kind = run.options.flow.text("kind");
        let saved = work::recall(run, "kind");
        if !saved.is_null() && saved.text("kind") != kind {
            return Err(Stop::user(text!("This state belongs to a ", saved.text("kind"), ", not a ", kind, ".")));
        }
        if let Phase::Done(output) = &run.log().phase {
            return Ok(Ending::new("completed", output.clone()));
        }
        // A flow has no input guardrails of its own, and its session waits for them.
        if run.log().unchecked.is_some() {
            run.record(Change::Checked(()));
        }
        let ending = match kind {
            "graph" => graph::walk(run, bound(run, &saved, DEFAULT_RECURSION_LIMIT)).await?,
            "loop" => rounds::take_turns(run, bound(run, &saved, 0)).await?,
            _ => goal::pursue(run, bound(run, &saved, DEFAULT_MAX_CONTINUATIONS)).await?,
        };
        if ending.reason == "completed" {
            run.record(Change::Final(ending.output.clone()));
        }
        Ok(ending)
    })
}

/// The flow's own limit: as given now, else as saved, else its default.
fn bound(run: &Run, saved: &Value, default: u64) -> u64 {
    let (flow, saved) = (&run.options.flow, saved.get("bound").as_u64());
    let given = flow.entries().iter().find(|(key, _)| key == "bound");
    let bound = given.map(|(_, given)| given.as_u64().unwrap_or(NO_BOUND)).or(saved).unwrap_or(default);
    if saved != Some(bound) {
        note(run, object! { "kind": flow.get("kind").clone(), "bound": bound });
    }
    bound
}

fn note(run: &Run, step: Value) {
    run.record(Change::Flow(step));
}

/// A result that is not the end of the job, with a sentence for the report.
fn unfinished(reason: &'static str, output: &Value, why: String) -> Ending {
    let stop = Some(Stop::new(StopKind::Interrupted, why));
    Ending { stop, ..Ending::new(reason, json::to_string(output)) }
}
