//! Applying limits. A run answers to its own and to those of every run above it.

use super::model_call::Purpose;
use super::*;

use crate::budget::limits::{DEFAULT_TURN_FACTOR, Limit, Limits, read_count};
use crate::budget::rate::{StartLog, claim_start};

use crate::history::Change;
use crate::json::{self, Json};
use crate::{object, text};

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::pending;

/// Runs nest no deeper than this, whatever `limits.depth` says.
const MAX_DEPTH: u64 = 64;

#[derive(Default)]
pub struct Brakes {
    limits: RefCell<Limits>,
    concurrency: Cell<Option<u64>>,
    pub(super) loops: progress::LoopWatch,
    pub(super) purse: spending::Purse,
    tool_slots: Cell<u64>,
    /// When this run or one under it last did something.
    pub(super) last_activity: Cell<Millis>,
    /// Since when `hold` has kept it waiting, and the deadline that its call had then.
    pub(super) paused: Cell<Option<(Millis, Option<Millis>)>>,
    /// The time of earlier such waits, which does not count.
    pub(super) excused: Cell<Millis>,
    starts: RefCell<Option<Box<dyn StartLog>>>,
    /// For the model, with the next request only.
    note: RefCell<Option<String>>,
}

impl Brakes {
    pub fn new(shared_rate: Option<Box<dyn StartLog>>) -> Self {
        Self { starts: RefCell::new(shared_rate), ..Self::default() }
    }

    pub fn configure(&self, limits: Limits, given: &Json) -> Result<(), String> {
        self.limits.replace(limits);
        self.concurrency.set(read_count("toolExecution.maxFunctionToolConcurrency", given.get("concurrency"), 1)?);
        self.loops.configure(given.get("loopDetection"))
    }

    pub fn limit(&self, limit: Limit) -> Option<u64> {
        self.limits.borrow().get(limit)
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency.get().and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX)
    }

    pub fn add_note(&self, note: &str) {
        let mut notes = self.note.borrow_mut();
        let gap = if notes.is_some() { "\n" } else { "" };
        notes.get_or_insert_default().extend([gap, note]);
    }

    pub fn take_note(&self) -> Option<String> {
        self.note.take()
    }
}

pub(super) fn used(scope: &Run, limit: Limit) -> u64 {
    let log = scope.log();
    match limit {
        Limit::TotalTurns => log.spent.turns,
        Limit::ToolCalls => log.spent.tool_calls,
        Limit::Tokens => log.spent.usage.total(),
        Limit::CostUsd => log.spent.nano_usd,
        _ => {
            let paused = scope.brakes.paused.get().map_or(0, |(since, _)| scope.now() - since);
            scope.shared.elapsed().saturating_sub(log.started + scope.brakes.excused.get() + paused)
        }
    }
}

/// The run whose wrap-up `scope` keeps some of its budget back for, if it does during this call of `run`.
/// A flow has no model, so the agent at work under it wraps up in its place.
pub(super) fn held_back_for<'a>(run: &'a Run, scope: &Run, purpose: Purpose) -> Option<&'a Run> {
    let is_flow = scope.log().is_flow;
    let owner = run.scopes().find(|it| match &it.parent {
        Some(link) if is_flow => link.run.index() == scope.index(),
        _ => it.index() == scope.index(),
    })?;
    // A wrap-up of a nested run is ordinary work to the runs above it.
    (owner.options.wrap_up && (purpose == Purpose::Work || owner.index() != run.index())).then_some(owner)
}

pub fn check_turn(run: &Run, purpose: Purpose) -> Result<(), Stop> {
    let (turns, max_turns) = (run.log().turns(), run.log().bounds.max_turns);
    if let Some(max) = max_turns.filter(|max| turns + u64::from(held_back_for(run, run, purpose).is_some()) >= *max) {
        return Err(Stop::new(StopKind::MaxTurns, text!("Max turns (", max, ") exceeded")));
    }
    for scope in run.scopes() {
        let owner = held_back_for(run, scope, purpose);
        let holds_back = owner.is_some();
        let is_top_agent = !scope.log().is_flow && scope.scopes().skip(1).all(|above| above.log().is_flow);
        let is_named = scope.scopes().any(|above| above.brakes.limits.borrow().names_total_turns);
        let default = (is_top_agent && !is_named)
            .then(|| scope.log().spent.largest_max_turns.saturating_mul(DEFAULT_TURN_FACTOR));
        let exceeded = |limit, max: Option<u64>, margin: u64| match max {
            Some(max) if used(scope, limit).saturating_add(margin) >= max => {
                Err(Stop::limit(limit, max, scope.index()))
            }
            _ => Ok(()),
        };
        exceeded(Limit::TotalTurns, scope.brakes.limit(Limit::TotalTurns).or(default), u64::from(holds_back))?;
        if holds_back {
            let duration = scope.brakes.limit(Limit::DurationMs);
            exceeded(Limit::DurationMs, duration, duration.unwrap_or(0) / 5)?;
            exceeded(
                Limit::ToolCalls,
                scope.brakes.limit(Limit::ToolCalls).filter(|_| owner.is_some_and(|it| it.index() == run.index())),
                0,
            )?;
        }
    }
    Ok(())
}

/// One of `limits.toolCalls`, held from before a call's listeners hear of it until the call is recorded.
pub struct ToolSlot<'a>(&'a Run);

impl Drop for ToolSlot<'_> {
    fn drop(&mut self) {
        self.0.scopes().for_each(|scope| scope.brakes.tool_slots.update(|held| held - 1));
    }
}

pub fn claim_tool_call(run: &Run, call: usize) -> Result<ToolSlot<'_>, Stop> {
    let is_counted = run.tree().calls[call].began.is_some();
    for scope in run.scopes().filter(|_| !is_counted) {
        let taken = used(scope, Limit::ToolCalls) + scope.brakes.tool_slots.get();
        if let Some(max) = scope.brakes.limit(Limit::ToolCalls).filter(|max| taken >= *max) {
            return Err(Stop::limit(Limit::ToolCalls, max, scope.index()));
        }
    }
    run.scopes().for_each(|scope| scope.brakes.tool_slots.update(|held| held + 1));
    Ok(ToolSlot(run))
}

/// An agent that a flow runs is at the flow's own depth.
pub fn check_depth(run: &Run) -> Result<(), Stop> {
    let mut depth = 0;
    for (levels, scope) in run.scopes().enumerate() {
        if scope.parent.is_none() && levels as u64 > MAX_DEPTH {
            return Err(Stop::limit(Limit::Depth, MAX_DEPTH, scope.index()));
        }
        if let Some(max) = scope.brakes.limit(Limit::Depth).filter(|max| depth > *max) {
            return Err(Stop::limit(Limit::Depth, max, scope.index()));
        }
        depth += u64::from(scope.parent.as_ref().is_some_and(|link| link.call.is_some()));
    }
    Ok(())
}

/// Gives one warning for each limit that is 80% used.
pub fn warn(run: &Run) {
    run.scopes().filter(|scope| scope.brakes.limits.borrow().has_any).for_each(|scope| warn_of(run, scope));
}

#[inline(never)]
fn warn_of(run: &Run, scope: &Run) {
    for limit in [Limit::TotalTurns, Limit::ToolCalls, Limit::Tokens, Limit::CostUsd, Limit::DurationMs] {
        let Some(max) = scope.brakes.limit(limit).filter(|max| used(scope, limit) >= max - max / 5) else {
            continue;
        };
        let key = text!(limit.key(), "=", max);
        if scope.log().warned.contains(&key) {
            continue;
        }
        scope.record(Change::Warned(key));
        let warning =
            object! { "limit": limit.key(), "used": limit.shown(used(scope, limit)), "max": limit.shown(max) };
        scope.tell(Tell::Warning, &warning);
        if scope.options.warn_model {
            let max = json::to_string(&limit.shown(max));
            let note =
                text!("Most of this run's budget is used (", limit.key(), " limit: ", max, "). Finish the task soon.");
            (if scope.log().is_flow { run } else { scope }).brakes.add_note(&note);
        }
    }
}

/// Ends when `durationMs` or `idleMs` runs out. Work is cut at 90% of the time if a wrap-up is to follow.
pub async fn deadline(run: &Run, is_wrapping_up: bool) -> Stop {
    let (duration, idle) = (run.brakes.limit(Limit::DurationMs), run.brakes.limit(Limit::IdleMs));
    if duration.or(idle).is_none() || run.log().ended.is_some() {
        return pending().await;
    }
    let activity = &run.brakes.last_activity;
    activity.set(activity.get().max(run.now()));
    loop {
        warn(run);
        let mut wait = Millis::MAX;
        if let Some(max) = duration {
            let end = if run.options.wrap_up && !is_wrapping_up { max - max / 10 } else { max };
            let spent = used(run, Limit::DurationMs);
            if spent >= end {
                return Stop::limit(Limit::DurationMs, max, run.index());
            }
            wait = (if spent < max - max / 5 { max - max / 5 } else { end }) - spent;
        }
        if let Some(max) = idle {
            let active_at = if run.brakes.paused.get().is_some() { run.now() } else { activity.get() };
            match active_at.saturating_add(max).saturating_sub(run.now()) {
                0 => return Stop::limit(Limit::IdleMs, max, run.index()),
                left => wait = wait.min(left),
            }
        }
        run.sleep(wait).await;
    }
}

/// Ends when a session or a store has held up a run's start or exit for longer than its time limits allow.
pub async fn overdue(run: &Run) -> Stop {
    let mut first = None;
    for (limit, spent) in [(Limit::DurationMs, used(run, Limit::DurationMs)), (Limit::IdleMs, 0)] {
        let Some(max) = run.brakes.limit(limit) else { continue };
        let left = max.saturating_sub(spent);
        first = first.filter(|(sooner, _, _)| *sooner <= left).or(Some((left, limit, max)));
    }
    let Some((left, limit, max)) = first else { return pending().await };
    run.sleep(left.max(lifecycle::GRACE)).await;
    Stop::limit(limit, max, run.index())
}

pub fn has_time_for(run: &Run, wait: Millis) -> bool {
    run.scopes().all(|scope| {
        scope.brakes.limit(Limit::DurationMs).is_none_or(|max| used(scope, Limit::DurationMs) + wait < max)
    })
}

/// Neither this run nor those above it are idle now, or for `span` to come.
pub fn note_activity(run: &Run, span: Millis) {
    let until = run.now().saturating_add(span);
    run.scopes().for_each(|scope| scope.brakes.last_activity.update(|last| last.max(until)));
}

/// A wait that the run chose, which does not count as being idle.
pub async fn rest(run: &Run, span: Millis) {
    note_activity(run, span);
    run.sleep(span).await;
}

/// Waits until `requestsPerMinute` allows a request.
pub async fn pace(run: &Run) {
    for scope in run.scopes() {
        let Some(per_minute) = scope.brakes.limit(Limit::RequestsPerMinute) else { continue };
        apart(wait_for_start(run, scope, per_minute)).await;
    }
}

async fn wait_for_start(run: &Run, scope: &Run, per_minute: u64) {
    loop {
        let claimed = {
            let mut starts = scope.brakes.starts.borrow_mut();
            let starts = starts.get_or_insert_with(|| {
                let mut earlier = Box::new(VecDeque::new());
                scope.tree().responses_under(scope.index()).for_each(|it| earlier.push_back(it.charge.epoch));
                earlier
            });
            claim_start(&mut **starts, per_minute, run.now())
        };
        let Err(free_at) = claimed else { break };
        rest(run, free_at - run.now()).await;
    }
}

impl Run {
    /// Now and then lets the host's event loop turn. Instant models and tools would starve its timers,
    /// and with them every abort. The count serves hosts whose clock stands still between I/O.
    pub async fn breathe(&self) {
        let (steps, since) = self.shared.unbroken.get();
        self.shared.unbroken.set((steps + 1, since));
        if steps >= 256 || steps >= 8 && self.now() - since >= 20 {
            self.sleep(0).await;
            self.shared.unbroken.set((0, self.now()));
        }
    }
}
