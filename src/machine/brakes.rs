//! Applying limits. A run answers to its own and to those of every run above it.

use super::agent::Agent;
use super::model_call::Purpose;
use super::*;
use crate::budget::ledger::{Amount, Grant, LARGEST_OUTPUT, grant};
use crate::budget::limits::{DEFAULT_TURN_FACTOR, Limit, Limits, read_count};
use crate::budget::rate::{StartLog, claim_start};
use crate::budget::{estimate_item, estimate_text};
use crate::history::{Change, Usage};
use crate::json::{self, Json};
use crate::object;
use crate::wire::Prompt;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::pending;

/// Runs nest no deeper than this, whatever `limits.depth` says.
const MAX_DEPTH: u64 = 64;

/// The output kept back for a wrap-up, with room for its note.
const WRAP_UP_TOKENS: u64 = 320;

#[derive(Default)]
pub struct Brakes {
    limits: Cell<Limits>,
    concurrency: Cell<Option<u64>>,
    pub(super) loops: progress::LoopWatch,
    /// Held by the model calls in flight under this run.
    reserved: Cell<Amount>,
    /// The size of this run's latest prompt and the most that it has grown in a turn.
    prompt: Cell<(u64, u64)>,
    starts: RefCell<Option<Box<dyn StartLog>>>,
    /// For the model, with the next request only.
    note: RefCell<Option<String>>,
}

impl Brakes {
    pub fn new(shared_rate: Option<Box<dyn StartLog>>) -> Self {
        Self { starts: RefCell::new(shared_rate), ..Self::default() }
    }

    pub fn configure(&self, limits: Limits, given: &Json) -> Result<(), String> {
        self.limits.set(limits);
        self.concurrency.set(read_count("toolExecution.maxFunctionToolConcurrency", given.get("concurrency"), 1)?);
        self.loops.configure(given.get("loopDetection"))
    }

    pub fn limit(&self, limit: Limit) -> Option<u64> {
        self.limits.get().get(limit)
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

fn used(scope: &Run, limit: Limit) -> u64 {
    let log = scope.log();
    match limit {
        Limit::TotalTurns => log.spent.turns,
        Limit::ToolCalls => log.spent.tool_calls,
        Limit::Tokens => log.spent.usage.total(),
        Limit::CostUsd => log.spent.nano_usd,
        _ => scope.shared.elapsed().saturating_sub(log.started),
    }
}

/// Whether `scope` keeps some of its budget back from this call, for its wrap-up.
fn holds_back(scope: &Run, purpose: Purpose) -> bool {
    scope.options.wrap_up && purpose == Purpose::Work
}

pub fn check_turn(run: &Run, purpose: Purpose) -> Result<(), Stop> {
    let (turns, max_turns) = (run.log().turns(), run.log().bounds.max_turns);
    if let Some(max) = max_turns.filter(|max| turns + u64::from(holds_back(run, purpose)) >= *max) {
        return Err(Stop::new(StopKind::MaxTurns, format!("Max turns ({max}) exceeded")));
    }
    for scope in run.scopes() {
        // A wrap-up of a nested run is ordinary work to the runs above it.
        let holds_back = holds_back(scope, if scope.index() == run.index() { purpose } else { Purpose::Work });
        let is_top_agent = !scope.log().is_flow && scope.scopes().skip(1).all(|above| above.log().is_flow);
        let is_named = scope.scopes().any(|above| above.brakes.limits.get().names_total_turns);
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
                scope.brakes.limit(Limit::ToolCalls).filter(|_| scope.index() == run.index()),
                0,
            )?;
        }
    }
    Ok(())
}

pub fn check_tool_call(run: &Run, call: usize) -> Result<(), Stop> {
    let is_counted = run.tree().calls[call].began.is_some();
    for scope in run.scopes().filter(|_| !is_counted) {
        if let Some(max) = scope.brakes.limit(Limit::ToolCalls).filter(|max| used(scope, Limit::ToolCalls) >= *max) {
            return Err(Stop::limit(Limit::ToolCalls, max, scope.index()));
        }
    }
    Ok(())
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
    for scope in run.scopes() {
        for limit in [Limit::TotalTurns, Limit::ToolCalls, Limit::Tokens, Limit::CostUsd, Limit::DurationMs] {
            let Some(max) = scope.brakes.limit(limit).filter(|max| used(scope, limit) >= max - max / 5) else {
                continue;
            };
            let key = format!("{}={max}", limit.key());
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
                    format!("Most of this run's budget is used ({} limit: {max}). Finish the task soon.", limit.key());
                (if scope.log().is_flow { run } else { scope }).brakes.add_note(&note);
            }
        }
    }
}

/// Ends when `durationMs` or `idleMs` runs out. Work is cut at 90% of the time if a wrap-up is to follow.
pub async fn deadline(run: &Run, is_wrapping_up: bool) -> Stop {
    let (duration, idle) = (run.brakes.limit(Limit::DurationMs), run.brakes.limit(Limit::IdleMs));
    if duration.or(idle).is_none() || run.log().ended.is_some() {
        return pending().await;
    }
    let activity = &run.shared.last_activity;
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
            match activity.get().saturating_add(max).saturating_sub(run.now()) {
                0 => return Stop::limit(Limit::IdleMs, max, run.index()),
                left => wait = wait.min(left),
            }
        }
        run.sleep(wait).await;
    }
}

pub fn has_time_for(run: &Run, wait: Millis) -> bool {
    run.scopes().all(|scope| {
        scope.brakes.limit(Limit::DurationMs).is_none_or(|max| used(scope, Limit::DurationMs) + wait < max)
    })
}

/// A wait that the run chose, which does not count as being idle.
pub async fn rest(run: &Run, span: Millis) {
    run.shared.last_activity.update(|last| last.max(run.now().saturating_add(span)));
    run.sleep(span).await;
}

/// Waits until `requestsPerMinute` allows a request.
pub async fn pace(run: &Run) {
    for scope in run.scopes() {
        let Some(per_minute) = scope.brakes.limit(Limit::RequestsPerMinute) else { continue };
        loop {
            let claimed = {
                let mut starts = scope.brakes.starts.borrow_mut();
                let starts = starts.get_or_insert_with(|| {
                    Box::new(
                        scope.tree().responses_under(scope.index()).map(|it| it.charge.epoch).collect::<VecDeque<_>>(),
                    )
                });
                claim_start(&mut **starts, per_minute, run.now())
            };
            let Err(free_at) = claimed else { break };
            rest(run, free_at - run.now()).await;
        }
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

/// Counts a prompt from what the provider said of the last one, estimating only what is new.
#[derive(Default)]
pub struct Meter {
    counted_items: usize,
    tokens: u64,
    /// The estimate for the instructions and tools that `tokens` includes, once it is needed.
    preamble: Option<u64>,
    sent_items: usize,
    is_measured: bool,
}

impl Meter {
    pub fn learn(&mut self, run: &Run, usage: &Usage, reply_items: usize) {
        if usage.estimated {
            return;
        }
        if !self.is_measured && self.preamble.is_some() {
            run.shared.hidden_tokens.update(|hidden| hidden.max(usage.input_tokens.saturating_sub(self.tokens)));
        }
        (self.tokens, self.counted_items, self.is_measured) = (usage.total(), self.sent_items + reply_items, true);
    }

    pub fn note_sent(&mut self, items: usize) {
        self.sent_items = items;
    }
}

pub fn input_tokens(run: &Run, agent: &Agent, prompt: &Prompt) -> u64 {
    let conversation = &mut *run.conversation.borrow_mut();
    let meter = &mut conversation.meter;
    let preamble = agent.declared_tokens() + prompt.instructions.map_or(0, estimate_text);
    let counted = meter.preamble.replace(preamble).unwrap_or(if meter.is_measured { preamble } else { 0 });
    let new_items = conversation.items.iter().skip(meter.counted_items).map(estimate_item).sum::<u64>();
    meter.tokens = meter.tokens.saturating_add(new_items + preamble).saturating_sub(counted);
    meter.counted_items = conversation.items.len();
    let hidden = if meter.is_measured { 0 } else { run.shared.hidden_tokens.get() };
    meter.tokens.saturating_add(hidden).saturating_add(prompt.note.map_or(0, estimate_text))
}

/// Tokens and money set aside for one request, given back when it is dropped.
pub struct Reservation<'a> {
    run: &'a Run,
    amount: Amount,
    pub clamp: Option<u64>,
    /// The stop to report if the clamp cuts the answer.
    pub cut_by: Option<Stop>,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        for scope in self.run.scopes() {
            let Amount { tokens, nano_usd } = scope.brakes.reserved.get();
            scope
                .brakes
                .reserved
                .set(Amount { tokens: tokens - self.amount.tokens, nano_usd: nano_usd - self.amount.nano_usd });
        }
        self.run.shared.released.ring();
    }
}

pub async fn reserve<'a>(
    run: &'a Run,
    agent: &Agent,
    prompt: &Prompt<'_>,
    purpose: Purpose,
) -> Result<Reservation<'a>, Stop> {
    let mut reservation = Reservation { run, amount: Amount::default(), clamp: None, cut_by: None };
    if run.scopes().all(|scope| scope.brakes.limit(Limit::Tokens).or(scope.brakes.limit(Limit::CostUsd)).is_none()) {
        return Ok(reservation);
    }
    let (input, price) = (input_tokens(run, agent, prompt), agent.price.unwrap_or_default());
    run.brakes
        .prompt
        .update(|(last, growth)| (input, if last == 0 { 0 } else { growth.max(input.saturating_sub(last)) }));
    let wanted = agent.offer.settings.get("maxTokens").as_u64().unwrap_or(LARGEST_OUTPUT);
    loop {
        let (mut affordable, mut tightest, mut others_hold_some) = (u64::MAX, None, false);
        for scope in run.scopes() {
            let (is_own, (last, growth)) = (scope.index() == run.index(), scope.brakes.prompt.get());
            let holds_back = holds_back(scope, if is_own { purpose } else { Purpose::Work });
            let scope_price = scope.agent.borrow().as_ref().and_then(|agent| agent.price).unwrap_or(price);
            let kept = if holds_back { scope_price.at_most(last + growth, WRAP_UP_TOKENS) } else { Amount::default() };
            let (held, own) = (scope.brakes.reserved.get(), price.at_most(input, 0));
            for limit in [Limit::Tokens, Limit::CostUsd] {
                let Some(max) = scope.brakes.limit(limit) else { continue };
                let of = |amount: Amount| if limit == Limit::Tokens { amount.tokens } else { amount.nano_usd };
                let taken = [of(held), of(own), of(kept)].into_iter().fold(used(scope, limit), u64::saturating_add);
                let output = max
                    .checked_sub(taken)
                    .map_or(0, |left| if limit == Limit::Tokens { left } else { price.output_for(left) });
                // What this call writes, the wrap-up has to read.
                let output = if holds_back { output / 2 } else { output };
                if output < affordable {
                    (affordable, tightest, others_hold_some) =
                        (output, Some((limit, max, scope.index())), held.tokens > 0);
                }
            }
        }
        let stop = tightest.map(|(limit, max, scope)| Stop::limit(limit, max, scope));
        let is_idle = |other: &Rc<Run>| other.children.get() == 0 && other.brakes.reserved.get().tokens == 0;
        let idle_runs =
            run.shared.live.borrow().iter().filter_map(std::rc::Weak::upgrade).filter(is_idle).count() as u64;
        match (grant(affordable, wanted, idle_runs + run.shared.may_start_runs.get(), others_hold_some), stop) {
            (Grant::Exhausted, Some(stop)) => return Err(stop),
            (Grant::Output(output), stop) => {
                reservation.amount = price.at_most(input, output);
                (reservation.clamp, reservation.cut_by) = ((output < wanted).then_some(output), stop);
                break;
            }
            _ => {
                let rung = Cell::new(false);
                run.shared.released.until(&|| rung.replace(true)).await;
            }
        }
    }
    for scope in run.scopes() {
        let Amount { tokens, nano_usd } = scope.brakes.reserved.get();
        let Amount { tokens: more, nano_usd: dearer } = reservation.amount;
        scope.brakes.reserved.set(Amount { tokens: tokens + more, nano_usd: nano_usd + dearer });
    }
    Ok(reservation)
}
