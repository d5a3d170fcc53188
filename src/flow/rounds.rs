//! The `loop` flow: agents take turns on one history until one calls `exit_loop`.

use super::{note, unfinished, work};
use crate::history::ItemKind;
use crate::json::{self, Json, Value};
use crate::machine::{Ending, Run, Stop};
use crate::{object, text};
use std::rc::Rc;

pub async fn take_turns(run: &Rc<Run>, max_iterations: u64) -> Result<Ending, Stop> {
    let (agents, exit_tool) = (run.options.flow.get("agents").list(), run.options.flow.text("exitTool"));
    let count = agents.len().max(1) as u64;
    loop {
        let last = work::recall(run, "turn");
        let turn = last.get("turn").as_u64().unwrap_or(0);
        if last.get("exited").as_bool() == Some(true) {
            return Ok(Ending::new("completed", json::to_string(&outcome(run, turn.div_ceil(count)))));
        }
        if turn / count >= max_iterations {
            let why = text!("No agent called ", exit_tool, " within maxIterations (", max_iterations, ").");
            return Ok(unfinished("max_iterations", &outcome(run, turn / count), why));
        }
        run.breathe().await;
        let agent = (turn % count) as usize;
        // Providers take a history that ends in an assistant's message as one to be completed, or refuse it.
        if run.tree().history(run.index()).last().is_some_and(|item| item.kind() == ItemKind::Assistant) {
            let name = agents.get(agent).and_then(Json::as_str).unwrap_or("");
            work::say(run, text!("It is your turn, ", name, "."));
        }
        let job = object! { "job": "agent", "agent": agent, "step": turn / count + 1 };
        let (_, child) = work::delegate(run, text!(turn), job).await?;
        let exited = child.is_some_and(|child| run.tree().last_turn_ran(child, exit_tool));
        let answer = work::answer_of(run, child).filter(|_| !exited);
        work::join_history(run, child).await?;
        note(run, object! { "turn": turn + 1, "agent": agent, "answer": answer, "exited": exited });
    }
}

/// Each agent's latest answer, and whose came last.
fn outcome(run: &Run, iterations: u64) -> Value {
    let (mut answers, mut last) = (vec![Json::Null; run.options.flow.get("agents").list().len()], None);
    for note in run.log().flow.iter().filter(|note| !note.get("answer").is_null()) {
        last = note.get("agent").as_u64();
        if let Some(answer) = last.and_then(|agent| answers.get_mut(agent as usize)) {
            *answer = note.get("answer").clone();
        }
    }
    object! { "answers": answers, "last": last, "iterations": iterations }
}
