//! Tokens and money: sizing a prompt, and setting aside what a call may cost before it is made.

use super::agent::Agent;
use super::brakes::{held_back_for, used};
use super::model_call::Purpose;
use super::*;
use crate::budget::ledger::{Amount, Grant, LARGEST_OUTPUT, grant};
use crate::budget::limits::Limit;
use crate::budget::{estimate_item, estimate_text};
use crate::history::Usage;
use crate::wire::Prompt;
use std::cell::Cell;

/// What a server's chat template adds to every prompt, and to one with tools. Only a first call relies on these.
const TEMPLATE_TOKENS: u64 = 8;
const TOOL_TEMPLATE_TOKENS: u64 = 80;

/// The output kept back for a wrap-up, with room for its note.
const WRAP_UP_TOKENS: u64 = 320;

#[derive(Default)]
pub struct Purse {
    /// Held by the model calls in flight under this run.
    reserved: Cell<Amount>,
    /// The size of this run's latest prompt and the most that it has grown in a turn.
    prompt: Cell<(u64, u64)>,
    /// The share of the budget that proved too small for this run's latest reply.
    outgrown: Cell<u64>,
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
    let template = TEMPLATE_TOKENS + if agent.tools.is_empty() { 0 } else { TOOL_TEMPLATE_TOKENS };
    let preamble = template + agent.declared_tokens() + prompt.instructions.map_or(0, estimate_text);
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
    /// The limit to report if the clamp cuts the answer, its amount, and the run that has it.
    cut_by: Option<(Limit, u64, usize)>,
    /// Some of the budget went to other calls, which may not use it.
    is_share: bool,
}

/// What it means if a reply runs into its clamp.
pub enum Cut {
    Exhausted(Stop),
    /// The turn is worth taking again, with all that the other calls leave.
    OutgrewShare,
}

impl Reservation<'_> {
    pub fn cut(&self) -> Option<Cut> {
        if !self.is_share {
            return self.cut_by.map(|(limit, max, scope)| Cut::Exhausted(Stop::limit(limit, max, scope)));
        }
        self.run.brakes.purse.outgrown.set(self.clamp?);
        Some(Cut::OutgrewShare)
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        for scope in self.run.scopes() {
            let Amount { tokens, nano_usd } = scope.brakes.purse.reserved.get();
            scope
                .brakes
                .purse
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
    let reservation = Reservation { run, amount: Amount::default(), clamp: None, cut_by: None, is_share: false };
    if run.scopes().all(|scope| scope.brakes.limit(Limit::Tokens).or(scope.brakes.limit(Limit::CostUsd)).is_none()) {
        return Ok(reservation);
    }
    apart(fill(reservation, agent, prompt, purpose)).await
}

async fn fill<'a>(
    mut reservation: Reservation<'a>,
    agent: &Agent,
    prompt: &Prompt<'_>,
    purpose: Purpose,
) -> Result<Reservation<'a>, Stop> {
    let run = reservation.run;
    let (input, price) = (input_tokens(run, agent, prompt), agent.price.unwrap_or_default());
    run.brakes
        .purse
        .prompt
        .update(|(last, growth)| (input, if last == 0 { 0 } else { growth.max(input.saturating_sub(last)) }));
    let outgrown = run.brakes.purse.outgrown.take();
    let wanted = agent.offer.settings.get("maxTokens").as_u64().unwrap_or(LARGEST_OUTPUT);
    loop {
        let (mut affordable, mut tightest, mut others_hold_some) = (u64::MAX, None, false);
        for scope in run.scopes() {
            let owner = held_back_for(run, scope, purpose);
            let kept = owner.map_or_else(Amount::default, |owner| {
                let (last, growth) = owner.brakes.purse.prompt.get();
                let price = owner.agent.borrow().as_ref().and_then(|agent| agent.price).unwrap_or(price);
                price.at_most(last + growth, WRAP_UP_TOKENS)
            });
            let (held, own) = (scope.brakes.purse.reserved.get(), price.at_most(input, 0));
            for limit in [Limit::Tokens, Limit::CostUsd] {
                let Some(max) = scope.brakes.limit(limit) else { continue };
                let of = |amount: Amount| if limit == Limit::Tokens { amount.tokens } else { amount.nano_usd };
                let taken = [of(held), of(own), of(kept)].into_iter().fold(used(scope, limit), u64::saturating_add);
                let output = max
                    .checked_sub(taken)
                    .map_or(0, |left| if limit == Limit::Tokens { left } else { price.output_for(left) });
                // What this call writes, the wrap-up has to read.
                let output = if owner.is_some() { output / 2 } else { output };
                if output < affordable {
                    (affordable, tightest, others_hold_some) =
                        (output, Some((limit, max, scope.index())), held.tokens > 0);
                }
            }
        }
        let is_idle = |other: &Rc<Run>| other.children.get() == 0 && other.brakes.purse.reserved.get().tokens == 0;
        let idle_runs =
            run.shared.live.borrow().iter().filter_map(std::rc::Weak::upgrade).filter(is_idle).count() as u64;
        let contenders = idle_runs + run.shared.may_start_runs.get();
        match (grant(affordable, wanted, outgrown, contenders, others_hold_some), tightest) {
            (Grant::Exhausted, Some((limit, max, scope))) => return Err(Stop::limit(limit, max, scope)),
            (Grant::Output(output), _) => {
                reservation.amount = price.at_most(input, output);
                reservation.is_share = others_hold_some || output < affordable;
                (reservation.clamp, reservation.cut_by) = ((output < wanted).then_some(output), tightest);
                break;
            }
            _ => {
                let rung = Cell::new(false);
                run.shared.released.until(&|| rung.replace(true)).await;
            }
        }
    }
    for scope in run.scopes() {
        let Amount { tokens, nano_usd } = scope.brakes.purse.reserved.get();
        let Amount { tokens: more, nano_usd: dearer } = reservation.amount;
        scope.brakes.purse.reserved.set(Amount { tokens: tokens + more, nano_usd: nano_usd + dearer });
    }
    Ok(reservation)
}
