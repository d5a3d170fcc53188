//! The `goal` flow: an agent works, a judge looks at its answer, and the feedback starts the next round.

use super::{note, unfinished, work};
use crate::history::Item;
use crate::json::{self, Json, Value};
use crate::machine::{Ending, Run, Stop};
use crate::{object, text};
use std::rc::Rc;

pub async fn pursue(run: &Rc<Run>, max_continuations: u64) -> Result<Ending, Stop> {
    let flow = &run.options.flow;
    if work::recall(run, "objective").is_null() {
        note(run, object! { "objective": flow.get("objective").clone() });
    }
    let objective = work::recall(run, "objective");
    let objective = objective.text("objective");
    if flow.get("clear").as_bool() == Some(true) {
        note(run, object! { "cleared": true });
    }
    if !work::recall(run, "cleared").is_null() {
        return Ok(unfinished("cleared", &outcome(run), "The goal was cleared.".into()));
    }
    // Only a caller who holds the state renews the allowance. A retry that finds the goal in a store does not.
    if run.options.resume.is_some() && is_paused(run) {
        note(run, object! { "paused": false, "since": count(run, "worked") });
    }
    loop {
        let (worked, verdict) = (count(run, "worked"), work::recall(run, "judged"));
        if worked > count(run, "judged") {
            judge(run, objective, worked).await?;
            continue;
        }
        if verdict.get("done").as_bool() == Some(true) {
            return Ok(Ending::new("completed", json::to_string(&outcome(run))));
        }
        let since = count(run, "since");
        let is_spent = worked.saturating_sub(since.max(1)) >= max_continuations;
        if !is_paused(run) && worked > since && (is_spent || verdict.get("pause").as_bool() == Some(true)) {
            note(run, object! { "paused": true });
        }
        if is_paused(run) {
            let why = text!("The goal is paused, not met. Continuations so far: ", worked.saturating_sub(1), ". ");
            return Ok(unfinished("paused", &outcome(run), (why + verdict.text("feedback")).trim_ascii().into()));
        }
        run.breathe().await;
        if worked > count(run, "prompted") {
            let parts =
                ["The goal is not met yet. Keep working on it.\nGoal: ", objective, "\n", verdict.text("feedback")];
            work::say(run, parts.concat().trim_ascii().into());
            note(run, object! { "prompted": worked });
        }
        let job = object! { "job": "agent", "step": worked + 1 };
        let (_, child) = work::delegate(run, text!("work", worked), job).await?;
        work::join_history(run, child).await?;
        note(run, object! { "worked": worked + 1, "answer": work::answer_of(run, child) });
    }
}

fn count(run: &Run, key: &str) -> u64 {
    work::recall(run, key).get(key).as_u64().unwrap_or(0)
}

fn is_paused(run: &Run) -> bool {
    work::recall(run, "paused").get("paused").as_bool() == Some(true)
}

fn outcome(run: &Run) -> Value {
    object! {
        "answer": work::recall(run, "worked").take("answer"),
        "feedback": work::recall(run, "judged").take("feedback"),
        "continuations": count(run, "worked").saturating_sub(1),
    }
}

async fn judge(run: &Rc<Run>, objective: &str, round: u64) -> Result<(), Stop> {
    let mut job = outcome(run);
    job.set("job", "judge");
    job.set("step", round);
    job.set("objective", objective.to_owned());
    let is_agent = run.options.flow.get("judgeIsAgent").as_bool() == Some(true);
    if is_agent {
        // Quoted, so that the answer cannot pose as the instructions around it.
        let case = json::to_string(&object! { "goal": objective, "answer": job.get("answer").clone() });
        let task = "Does the answer meet the goal? Reply with JSON: {\"done\": true or false, \"feedback\": \"what is missing\"}.\n";
        job.set("prompt", [task, &case].concat());
    } else {
        job.set("history", Item::to_list(&run.tree().history(run.index())).owned());
    }
    let (mut verdict, child) = work::delegate(run, text!("judge", round), job).await?;
    let pause = verdict.take("pause");
    if is_agent {
        verdict = read_verdict(&work::answer_of(run, child).unwrap_or_default());
    }
    note(
        run,
        object! { "judged": round, "done": verdict.take("done"), "feedback": verdict.take("feedback"), "pause": pause },
    );
    Ok(())
}

/// Finds the JSON in a judge's reply. A reply without a verdict is feedback, and never means done.
fn read_verdict(reply: &str) -> Value {
    let (start, end) = (reply.bytes().position(|byte| byte == b'{'), reply.bytes().rposition(|byte| byte == b'}'));
    let json = start.zip(end).and_then(|(start, end)| Json::parse(reply.get(start..=end)?).ok());
    match json.filter(|json| json.get("done").as_bool().is_some()) {
        Some(verdict) => verdict.owned(),
        None => object! { "feedback": reply.to_owned() },
    }
}
