//! Handing one piece of a flow's work to the host: a node, an agent's turn, or a verdict.

use super::caught;
use super::tries::Try;
use crate::history::{Change, Item};
use crate::json::{Json, Value};
use crate::machine::{Answer, Ask, GRACE, Link, Question, Run, Stop, StopKind, flush, race, save_session};
use crate::{Millis, object, text};
use futures_util::FutureExt;
use std::rc::Rc;

/// A node's run may last until the node ends it, as one that watches another does.
const LONGEST_WIND_DOWN: Millis = 10_000;

/// Asks for `job`, under which the host may start runs. `key` finds those runs again after a resume, so
/// that finished ones are not repeated. Gives the host's answer and the last run that it started.
pub async fn delegate(run: &Rc<Run>, key: String, mut job: Value) -> Result<(Value, Option<usize>), Stop> {
    let this_try = Try::new(run, &key);
    flush(run, this_try.is_first()).await?;
    job.set("maxTurns", run.log().bounds.max_turns);
    job.set("idempotencyKey", text!(run.tree().run_id, "/", run.index(), "/", key));
    let link = Link::new(run, None, key, true);
    let minder = link.minder.get_or_init(|| Box::new(this_try));
    let question = run.question(Ask::Flow, &job, None);
    question.allow_children(&link);
    match question.next_answer().await {
        Answer::Nested(stop) => Err(wind_down(&link, &question, stop).await),
        answer => {
            question.mark_done();
            let answer = answer.into_value(Ask::Flow).map_err(|thrown| {
                minder.hear_throw(run, &thrown);
                as_own_stop(&link, thrown)
            })?;
            Ok((answer, link.last_opened.get()))
        }
    }
}

/// Waits for the work's other runs. Cancelling them would leave their calls unknown, for no fault of theirs.
async fn wind_down(link: &Link, question: &Question<'_>, mut stop: Stop) -> Stop {
    while stop.kind == StopKind::Interrupted {
        match race(question.next_answer().map(Some), link.until_idle().map(|()| None)).await {
            Some(Answer::Nested(later)) if takes_over(&later) => stop = later,
            Some(_) => {}
            None => break,
        }
    }
    if stop.kind == StopKind::Limit {
        link.minder.get().inspect(|minder| minder.refuse_more(&stop));
        race(link.until_idle(), link.run.sleep(if stop.hurries_calls() { GRACE } else { LONGEST_WIND_DOWN })).await;
    }
    stop
}

/// A pause gives way to a limit, and to a pause that says why.
fn takes_over(later: &Stop) -> bool {
    later.kind == StopKind::Limit || later.kind == StopKind::Interrupted && !later.message.is_empty()
}

/// An agent's stop that nothing caught becomes the flow's, so that its report and its handlers see what it was.
fn as_own_stop(link: &Link, thrown: Stop) -> Stop {
    match link.last_stop.take().filter(|stop| thrown.quotes(stop)) {
        Some(stop) if stop.can_be_handled() => Stop::new(stop.kind, stop.message.clone()).with(stop.data.clone()),
        Some(stop) => thrown.with(object! { "passedOn": caught::saved_form(&stop) }),
        None => thrown,
    }
}

/// What an agent answered, or what its wrap-up or handler did.
pub fn answer_of(run: &Run, child: Option<usize>) -> Option<String> {
    run.tree().runs.get(child?)?.answer().cloned()
}

/// Adds what an agent said and did to the history that the flow's agents share.
pub async fn join_history(run: &Run, child: Option<usize>) -> Result<(), Stop> {
    // A stop has put some of its items in the session. The rest follow first, so that all can join as saved.
    let is_partly_saved = run.options.session && child.is_some_and(|child| run.tree().runs[child].saves > 0);
    if is_partly_saved {
        save_session(run).await?;
    }
    let items = child.map(|child| run.tree().contribution(child));
    run.record(Change::Input(items.unwrap_or_default()));
    if is_partly_saved {
        run.record(Change::Saved(true));
    }
    Ok(())
}

pub fn say(run: &Run, text: String) {
    run.record(Change::Input(vec![Item::user(text)]));
}

/// The latest note that has `key`.
pub fn recall(run: &Run, key: &str) -> Value {
    run.log().flow.iter().rfind(|note| !note.get(key).is_null()).map_or(Json::Null, Value::clone)
}
