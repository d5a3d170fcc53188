//! One turn's model call: build the prompt, get a budget for it, try until there is a reply, and record it.

use super::agent::{Agent, Tool};
use super::attempt::{Attempt, Failed};
use super::spending::Cut;
use super::*;
use crate::history::{self, Call, CallKind, Change, HistoryMark, Item, ItemKind, ReplyFinish, Tree, answer_in};
use crate::json::Json;
use crate::wire::{Encoder, FailureKind, Finish, MAX_CALLS_PER_TURN, Prompt, Reply, RetrySettings};
use crate::{object, text};

const MAX_REDIRECTS: u32 = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work,
    WrapUp,
}

/// What the last call sent, so that the next one encodes and counts only what is new.
#[derive(Default)]
pub struct Conversation {
    pub items: Vec<Item>,
    pub encoder: Option<Encoder>,
    /// Where in the run's history the items end, if they are that history.
    mark: Option<HistoryMark>,
    /// How many of the items a custom model's host already holds.
    pub held_by_host: usize,
    pub meter: spending::Meter,
    /// The output limit that the server turned down, and the most that it takes if it said so.
    refused_clamp: Option<(u64, Option<u64>)>,
}

impl Conversation {
    fn update(&mut self, tree: &Tree, run: usize, filtered: Option<Vec<Item>>, agent: &Agent) {
        let same_server = match (&self.encoder, &agent.endpoint) {
            (Some(Encoder { endpoint, .. }), Some(wanted)) => Rc::ptr_eq(endpoint, wanted) || endpoint == wanted,
            (encoder, endpoint) => encoder.is_none() && endpoint.is_none(),
        };
        let is_history = filtered.is_none();
        let mark = self.mark.filter(|_| same_server && is_history);
        if !mark.is_some_and(|mark| tree.extend_history(run, mark, &mut self.items)) {
            let items = filtered.unwrap_or_else(|| tree.history(run));
            let grew = items.len() >= self.items.len() && self.items.iter().zip(&items).all(|(old, new)| old.same(new));
            if !grew || !same_server {
                *self = Self::default();
                self.encoder = agent.endpoint.clone().map(Encoder::new);
            }
            self.items = items;
        }
        self.mark = tree.history_mark(run).filter(|_| is_history);
        self.meter.note_sent(self.items.len());
    }

    /// A model that cannot write as much as the budget allows needs no clamp from us.
    fn clamp(&self, granted: Option<u64>) -> Option<u64> {
        match (granted, self.refused_clamp) {
            (Some(granted), Some((_, Some(most)))) => Some(granted.min(most)),
            (Some(granted), Some((refused, None))) if granted >= refused => None,
            _ => granted,
        }
    }
}

/// Records a reply. The inner stop is for one that is neither an answer nor a request for tools.
pub async fn call(run: &Run, agent: &Agent, purpose: Purpose) -> Result<Option<Stop>, Stop> {
    let is_settled = !agent.has_dynamic_instructions && !run.options.filters_input;
    let (worded, filtered) = if is_settled { (None, None) } else { apart(prepare(run, agent)).await? };
    run.conversation.borrow_mut().update(&run.tree(), run.index(), filtered, agent);
    let note = run.brakes.take_note();
    let mut prompt = Prompt {
        instructions: if is_settled { &agent.instructions } else { &worded }.as_deref(),
        tool_choice: tool_choice(run, agent, purpose),
        output_clamp: None,
        note: note.as_deref(),
        stream: run.options.stream,
    };
    let (mut retries, mut redirects, mut url, mut has_begun) = (0, 0, None, false);
    loop {
        let reservation = spending::reserve(run, agent, &prompt, purpose).await?;
        brakes::pace(run).await;
        prompt.output_clamp = run.conversation.borrow().clamp(reservation.clamp);
        let mut attempt = Attempt::new(run, agent, &prompt)?;
        if !has_begun {
            // Siblings may have taken the last turn while this one waited.
            brakes::check_turn(run, purpose)?;
            run.record(Change::Turn(attempt.charge(&Reply::default(), false)));
            brakes::warn(run);
            has_begun = true;
            journal::flush(run, true).await?;
        }
        let failure = match attempt.send(url.clone()).await {
            Ok(reply) => {
                // A clamp that was lowered to the model's own maximum is not the budget's doing.
                let hit_clamp = reply.finish == Finish::Truncated
                    && attempt.was_clamped()
                    && prompt.output_clamp == reservation.clamp;
                let cut = if hit_clamp { reservation.cut() } else { None };
                let stop = accept(run, agent, purpose, &attempt, reply)?;
                return Ok(match (cut, stop) {
                    (Some(Cut::Exhausted(limit)), Some(stop)) if stop.kind == StopKind::OutputTruncated => Some(limit),
                    (Some(Cut::OutgrewShare), Some(stop))
                        if stop.kind == StopKind::OutputTruncated && purpose == Purpose::Work =>
                    {
                        None
                    }
                    (_, stop) => stop,
                });
            }
            Err(Failed::Stop(stop)) => return Err(stop),
            Err(Failed::Request(failure, stop)) => (failure, stop),
        };
        let ((failure, stop), was_clamped, was_heard) = (failure, attempt.was_clamped(), attempt.was_heard());
        drop((attempt, reservation));
        match &failure.kind {
            FailureKind::Redirect(to) if redirects < MAX_REDIRECTS => {
                (url, redirects) = (Some(to.clone()), redirects + 1)
            }
            FailureKind::OutputLimitTooHigh { most } if was_clamped => {
                let refused = prompt.output_clamp.unwrap_or(0);
                run.conversation.borrow_mut().refused_clamp = Some((refused, most.filter(|most| *most < refused)));
            }
            _ if was_heard => return Err(stop),
            _ => {
                let wait = apart(retry_wait(run, agent, &failure, &stop, retries)).await?;
                let Some(wait) = wait.filter(|wait| brakes::has_time_for(run, *wait)) else { return Err(stop) };
                brakes::rest(run, wait).await;
                retries += 1;
            }
        }
    }
}

/// Has the caller's callbacks settle what the model will read: its instructions, and items in place of the history.
async fn prepare(run: &Run, agent: &Agent) -> Result<(Option<String>, Option<Vec<Item>>), Stop> {
    let instructions = match agent.has_dynamic_instructions {
        true => run.ask(Ask::Instructions, &Json::Null).await?.as_str().map(String::from),
        false => agent.instructions.clone(),
    };
    if !run.options.filters_input {
        return Ok((instructions, None));
    }
    let items = run.tree().history(run.index());
    let filtered = run.ask(Ask::FilterInput, &object! { "input": Item::to_list(&items), "instructions": instructions });
    let mut filtered = filtered.await?;
    let items = opening::items_of("result of callModelInputFilter", filtered.take("input"))?;
    session::keep_as_filtered(run, &items);
    Ok((filtered.get("instructions").as_str().map(String::from), Some(items)))
}

fn tool_choice<'a>(run: &Run, agent: &'a Agent, purpose: Purpose) -> Option<&'a str> {
    if purpose == Purpose::WrapUp {
        return (!agent.tools.is_empty() || !agent.offer.hosted_tools.is_empty()).then_some("none");
    }
    // A forced choice is released once it has been obeyed, or the model could never answer.
    let log = run.log();
    let is_released = !agent.keeps_tool_choice && log.agents_that_used_tools.contains(&log.agent);
    agent.offer.settings.get("toolChoice").as_str().filter(|choice| *choice == "none" || !is_released)
}

async fn retry_wait(
    run: &Run,
    agent: &Agent,
    failure: &crate::wire::Failure,
    stop: &Stop,
    retries: u32,
) -> Result<Option<Millis>, Stop> {
    let default = RetrySettings::default();
    // A model of the caller's own does its own retrying, unless the settings ask for ours.
    let Some(settings) = agent.retry.as_ref().or(agent.endpoint.as_ref().map(|_| &default)) else { return Ok(None) };
    let seed = Json::from(&*run.tree().run_id).fingerprint(run.now() ^ run.index() as u64);
    let wait = settings.wait(failure, retries, (seed % 1024) as f64 / 1024.0, agent.has_retry_policy);
    if wait.is_none() || !agent.has_retry_policy {
        return Ok(wait);
    }
    let suggested = settings.wait(failure, retries, 0.0, false).is_some();
    let data = object! {
        "error": stop.to_json(),
        "attempt": u64::from(retries) + 1,
        "isNetworkError": failure.kind == FailureKind::Network,
        "retryAfterMs": failure.retry_after,
        "suggested": suggested,
    };
    let verdict = run.ask(Ask::RetryPolicy, &data).await?;
    Ok(verdict.get("delayMs").as_u64().or(wait).filter(|_| verdict.get("retry").as_bool() == Some(true)))
}

fn accept(
    run: &Run,
    agent: &Agent,
    purpose: Purpose,
    attempt: &Attempt,
    mut reply: Reply,
) -> Result<Option<Stop>, Stop> {
    let charge = attempt.charge(&reply, true);
    let is_call = |item: &Item| item.kind() == ItemKind::Call;
    let calls = reply.items.iter().filter(|item| is_call(item)).count();
    let refusal =
        reply.items.iter().flat_map(|item| item.get("content").list()).find(|part| part.text("type") == "refusal");
    let refusal = match &reply.finish {
        Finish::Refused(reason) => Some(&**reason),
        _ => refusal.map(|part| part.text("refusal")).filter(|_| calls == 0),
    };
    let (finish, stop) = judge(&reply, refusal, calls, purpose);
    if stop.is_some() || purpose == Purpose::WrapUp {
        reply.items.retain(|item| !is_call(item));
    } else if calls > 0 && run.bar().is_some() {
        // So no call is left open, and the next resume fails here without asking.
        reply.items.clear();
    }
    if finish == ReplyFinish::Truncated {
        mark_incomplete(&mut reply.items);
    }
    let calls = name_calls(run, agent, &mut reply.items);
    let Reply { items, response_id, request_id, .. } = reply;
    run.conversation.borrow_mut().meter.learn(run, &charge.usage, items.len());
    let guarded =
        if agent.output_guardrails > 0 { turns::possible_output(run, agent, &items, &calls, finish) } else { None };
    run.record(Change::Reply(history::Reply { items, calls, finish, charge, response_id, request_id, guarded }));
    attempt.tell_done();
    brakes::warn(run);
    Ok(stop)
}

/// How a reply ends, and the stop that it leads to.
fn judge(reply: &Reply, refusal: Option<&str>, calls: usize, purpose: Purpose) -> (ReplyFinish, Option<Stop>) {
    match (&reply.finish, refusal) {
        (_, Some(reason)) => {
            let stop = Stop::new(StopKind::ModelRefusal, text!("Model refused to produce output: ", reason));
            (ReplyFinish::Refused, Some(stop.with(object! { "refusal": reason.to_owned() })))
        }
        _ if calls > MAX_CALLS_PER_TURN => {
            let message = text!(
                "The model asked for ",
                calls,
                " tool calls in one turn, and the limit is ",
                MAX_CALLS_PER_TURN,
                ". None was run."
            );
            (ReplyFinish::Refused, Some(Stop::new(StopKind::ModelBehavior, message)))
        }
        (Finish::Truncated, _) if calls == 0 || purpose == Purpose::WrapUp => {
            let message =
                "The model's answer was cut off by its output limit. Raise modelSettings.maxTokens, or ask for less.";
            let stop = Stop::new(StopKind::OutputTruncated, message.into())
                .with(object! { "partialText": answer_in(&reply.items) });
            (ReplyFinish::Truncated, Some(stop))
        }
        _ if purpose == Purpose::WrapUp => (ReplyFinish::WrapUp, None),
        (Finish::Truncated, _) => (ReplyFinish::Truncated, None),
        (Finish::Unfinished, _) => (ReplyFinish::Unfinished, None),
        _ => (ReplyFinish::Complete, None),
    }
}

#[cold]
pub fn mark_incomplete(items: &mut [Item]) {
    items
        .iter_mut()
        .filter(|item| item.kind() == ItemKind::Assistant)
        .for_each(|item| item.edit().set("status", "incomplete"));
}

const RENAMED: &str = "__";

/// The id that the server sent for a call which `name_calls` renamed.
pub fn first_id(id: &str) -> &str {
    let number = id.bytes().rev().take_while(u8::is_ascii_digit).count();
    id.get(..id.len() - number).and_then(|stem| stem.strip_suffix(RENAMED)).unwrap_or(id)
}

/// Gives each call an id that is its own in this history, and keeps only the first handoff.
fn name_calls(run: &Run, agent: &Agent, items: &mut Vec<Item>) -> Vec<CallKind> {
    let (tree, mut kinds, is_alone) = (run.tree(), Vec::new(), items.len() == 1);
    let (mut fresh, mut number) = (rustc_hash::FxHashMap::<u64, usize>::default(), tree.calls.len());
    items.retain_mut(|item| {
        if item.kind() != ItemKind::Call {
            return true;
        }
        let tool = agent.tool_named(item.text("name")).map(|tool| &agent.tools[tool]);
        let mut kind = tool.map_or(CallKind::Missing, Tool::kind);
        if kind == CallKind::Handoff && kinds.contains(&kind) {
            return false;
        }
        if item.text("arguments").trim_ascii().is_empty() {
            item.edit().set("arguments", "{}");
        }
        let sent = item.call_id();
        let earlier = tree.call_with_id(run.index(), sent).filter(|call| call.status == history::CallStatus::Ok);
        if matches!(kind, CallKind::Tool | CallKind::Agent)
            && !tool.is_some_and(|tool| tool.idempotent)
            && earlier.is_some_and(|call| call.fingerprint == Call::identify(item).0)
        {
            kind = CallKind::Replay;
        }
        let mut is_free = |id: &str| {
            !id.trim_ascii().is_empty()
                && !tree.call_id_is_taken(run.index(), id)
                && (is_alone || fresh.insert(Json::from(id).fingerprint(0), 0).is_none())
        };
        let mut renamed = None;
        while !is_free(renamed.as_deref().unwrap_or(sent)) {
            number += 1;
            renamed = Some(text!(if sent.trim_ascii().is_empty() { "call" } else { sent }, RENAMED, number));
        }
        if let Some(id) = renamed {
            item.edit().set("callId", id);
        }
        kinds.push(kind);
        true
    });
    kinds
}
