//! A run from start to exit. Every way out passes through `live`, so each gets a state and a report.

use super::*;
use crate::history::{Change, Halt};
use crate::json::Value;
use crate::object;
use std::cell::Cell;

/// How long a run that must end at once still waits for its session, its store or a sibling call.
pub const GRACE: Millis = 1_000;

/// After a longer input, making the report at once costs little beside reading the records again for it.
const SHORT_INPUT_ITEMS: usize = 32;

/// The work of a run: the agent loop, or a flow.
pub type Program = for<'a> fn(&'a Rc<Run>) -> LocalBoxFuture<'a, Result<Ending, Stop>>;

type Outcome = Result<Ending, Stop>;

/// How a run ends when it does not fail.
pub struct Ending {
    pub reason: &'static str,
    /// The final text, or a flow's result as JSON.
    pub output: String,
    /// The stop that a handler or a wrap-up answered.
    pub stop: Option<Stop>,
    pub in_history: bool,
}

impl Ending {
    pub fn new(reason: &'static str, output: String) -> Self {
        Self { reason, output, stop: None, in_history: false }
    }

    pub(super) fn after(stop: &Stop, output: String, in_history: bool) -> Self {
        Self { reason: stop.reason(), output, stop: Some(stop.clone()), in_history }
    }
}

pub async fn live(shared: Rc<Shared>, handle: Handle, mut launch: Launch, program: Program) {
    let options = shared.memory.options.read(std::mem::take(&mut launch.options));
    let run = Rc::new(Run {
        parent: options.parent.and_then(|question| shared.port.link(question)),
        brakes: brakes::Brakes::new(launch.shared_rate.take()),
        wants_events: Cell::new(options.stream),
        shared,
        handle,
        run_id: std::mem::take(&mut launch.run_id),
        options,
        index: Default::default(),
        took_up: Default::default(),
        was_cut: Default::default(),
        was_passed: Default::default(),
        halted: Default::default(),
        barred_by: Default::default(),
        bell: Default::default(),
        children: Default::default(),
        agent: Default::default(),
        conversation: Default::default(),
        announced: Default::default(),
        unsent: Default::default(),
    });
    run.shared.live.borrow_mut().push(Rc::downgrade(&run));
    match opening::enter(&run, &mut launch) {
        Ok(added) => {
            drop(launch);
            let lives = Box::pin(carry_out(&run, added, program));
            match run.parent.is_none() && run.shared.journal.is_on() {
                true => race(lives, apart(journal::write_when_asked(&run))).await,
                false => lives.await,
            }
        }
        Err(stop) => run.tell(Tell::Exit, &object! { "error": stop.to_json() }),
    }
    run.shared.live.borrow_mut().retain(|other| other.as_ptr() != Rc::as_ptr(&run));
    if let Some(link) = &run.parent {
        link.run.children.update(|count| count - 1);
        link.run.bell.ring();
    }
}

async fn carry_out(run: &Rc<Run>, mut added: Result<Value, Stop>, program: Program) {
    let (mut opened, mut tries) = (false, 0);
    let mut outcome = loop {
        let work = async {
            race(opening::open(run, &mut added), async { Err(brakes::overdue(run).await) }).await?;
            opened = true;
            race(async { Err(brakes::deadline(run, false).await) }, program(run)).await
        };
        let outcome = until_halted(run, Box::pin(work)).await;
        if run.parent.is_some() {
            break outcome;
        }
        let refusal = run.shared.journal.release(outcome.as_ref().err());
        tries += 1;
        if refusal.is_none() && (tries == journal::TAKEOVER_TRIES || !run.shared.journal.lost_takeover()) {
            break outcome;
        }
        if run.took_up.get() {
            // For observers, who have seen the attempt begin.
            run.record(Change::Stop(halt_of(&outcome)));
        }
        journal::rewind(run);
        opened = false;
        if let Some(stop) = refusal {
            break Err(stop);
        }
    };
    if let Err(stop) = &outcome
        && opened
        && (!stop.is_above(run.index()) || wrap_up::is_due_for_flow(run, stop))
    {
        outcome = until_halted(run, Box::pin(recover(run, stop.clone()))).await;
    }
    // A run that was only looked at, or refused, leaves its journal as it was.
    let mut halt = halt_of(&outcome);
    if run.took_up.get() {
        let adds_answer = halt.in_history && !run.log().has_said(&halt);
        run.record(Change::Stop(halt.clone()));
        if adds_answer {
            run.announce_closing(run.log().closing.len().saturating_sub(1));
        }
        let has_keeper = run.options.session || run.shared.journal.is_on();
        if let Err(stop) = if has_keeper { apart(keep(run)).await } else { journal::flush(run, false).await } {
            outcome = Err(with_failed_write(run, outcome, stop));
            halt = halt_of(&outcome);
        }
    }
    leave(run, outcome, &halt);
}

/// A run that had already failed keeps its own error, which then tells of a session that lacks its work.
#[cold]
fn with_failed_write(run: &Run, outcome: Outcome, failure: Stop) -> Stop {
    match outcome.err().filter(|stop| stop.kind != StopKind::Interrupted && run.options.salvaged.is_none()) {
        Some(stop) if run.log().saving => stop.adding("\nWhat this run did may not have reached its session."),
        stop => stop.unwrap_or(failure),
    }
}

/// Does `work` unless the run is halted first, then waits for the runs that it started to wind up.
async fn until_halted(run: &Run, work: LocalBoxFuture<'_, Outcome>) -> Outcome {
    let outcome = race(async { Err(run.halting().await) }, work).await;
    tool_call::take_back_unsent(run);
    run.bell.until(&|| run.children.get() == 0).await;
    outcome
}

/// Turns a stop into a result, if the caller asked for a wrap-up or gave a handler.
async fn recover(run: &Rc<Run>, stop: Stop) -> Outcome {
    let is_flow = run.log().is_flow;
    let out_of_time = async {
        brakes::deadline(run, true).await;
        Ok(None)
    };
    if run.options.wrap_up
        && !is_flow
        && matches!(stop.kind, StopKind::MaxTurns | StopKind::Limit)
        && let Some(output) = race(out_of_time, wrap_up::best_answer(run, &stop)).await?
    {
        if !stop.is_above(run.index()) {
            return Ok(Ending::after(&stop, output, false));
        }
        let mut data = stop.data.clone();
        data.set("wrapUp", output);
        return Err(stop.with(data));
    }
    if stop.is_above(run.index()) {
        return Err(stop);
    }
    if !stop.data.get("wrapUp").is_null() {
        return Ok(Ending::after(&stop, crate::json::to_string(stop.data.get("wrapUp")), false));
    }
    let error = stop.to_json();
    let has = |key: &str| run.options.handlers.iter().any(|handler| handler == key);
    let key = if has(error.text("kind")) { error.text("kind") } else { "default" };
    if !stop.can_be_handled() || !has(key) {
        return Err(stop.clone());
    }
    let answer = {
        let halt = halt_of(&Err(stop.clone()));
        let report = report::of_live(run, &halt).owned();
        run.ask(Ask::HandleError, &object! { "key": key, "error": error.borrowed(), "report": report })
    };
    let answer = answer.await?;
    let Some(output) = answer.get("output").as_str() else { return Err(stop.clone()) };
    if !is_flow {
        turns::accept_handler_output(run, &stop, output).await?;
    }
    Ok(Ending::after(&stop, output.into(), !is_flow && answer.get("inHistory").as_bool() != Some(false)))
}

/// Writes to the session and the store, unless they hold up a run that must end.
async fn keep(run: &Run) -> Result<(), Stop> {
    let halted = async {
        let stop = run.halting().await;
        run.sleep(GRACE).await;
        stop
    };
    let written = async {
        let saved = session::save_at_exit(run).await;
        journal::flush(run, false).await.and(saved)
    };
    race(written, async { Err(race(halted, brakes::overdue(run)).await) }).await
}

fn halt_of(outcome: &Outcome) -> Halt {
    let (stop, ending) = match outcome {
        Ok(ending) => (ending.stop.as_ref(), Some(ending)),
        Err(stop) => (Some(stop), None),
    };
    Halt {
        reason: ending.map(|ending| ending.reason).or(stop.map(Stop::reason)).unwrap_or_default().into(),
        limit: stop.and_then(|stop| stop.data.get("limit").as_str()).map(String::from),
        message: stop.map(|stop| stop.message.clone()).filter(|message| !message.is_empty()),
        output: ending.filter(|ending| ending.reason != "completed").map(|ending| ending.output.clone()),
        in_history: ending.is_some_and(|ending| ending.in_history),
    }
}

fn leave(run: &Run, mut outcome: Outcome, halt: &Halt) {
    let mut passed_up = false;
    if let (Some(link), Err(stop)) = (&run.parent, &outcome) {
        let is_the_parents = stop.kind == StopKind::Interrupted || stop.kind == StopKind::User && stop.cause.is_none();
        passed_up = stop.is_above(run.index()) || link.surfaces && is_the_parents;
        if passed_up {
            run.shared.port.answer(link.question.get(), Answer::Nested(stop.clone()));
        } else if let Some(minder) = link.minder.get() {
            minder.hear_failure(run, stop);
        }
        link.last_stop.replace(Some(stop.clone()));
    }
    // The records give a finished run's report whenever it is asked for, and mostly it is not.
    if let Ok(ending) = &mut outcome
        && halt.reason == "completed"
        && run.took_up.get()
        && !run.log().is_flow
        && run.log().input.len() <= SHORT_INPUT_ITEMS
    {
        let (agent, output) = (run.log().agent.clone(), std::mem::take(&mut ending.output));
        return run.shared.port.send(Output::Completed { handle: run.handle, run: run.index(), agent, output });
    }
    tell_exit(run, &outcome, halt, passed_up);
}

#[inline(never)]
fn tell_exit(run: &Run, outcome: &Outcome, halt: &Halt, passed_up: bool) {
    let exit = object! {
        "run": run.index(),
        "agent": String::from(&*run.log().agent),
        "output": outcome.as_ref().ok().map(|ending| &*ending.output),
        "error": outcome.as_ref().err().map(Stop::to_json),
        "tookUp": run.took_up.get(),
        "passedUp": passed_up,
        "report": crate::json::to_string(&report::of_live(run, halt)),
    };
    run.tell(Tell::Exit, &exit);
}
