//! The agent loop.

use super::agent::Agent;
use super::model_call::Purpose;
use super::*;
use crate::history::{CallKind, Change, EntryKind, Item, ItemKind, Phase, ReplyFinish, WITHHELD, answer_in};
use crate::json::{Json, Value};
use crate::{object, text};

pub fn agent_program(run: &Rc<Run>) -> LocalBoxFuture<'_, Result<Ending, Stop>> {
    Box::pin(async move {
        if let Phase::Done(output) = { run.log().phase.clone() }
            && !has_left_loop(run)
        {
            // The host holds no value for an answer from an earlier life.
            let agent = agent::current(run).await?;
            parse_output(run, &agent, &output).await?;
        }
        if run.log().phase == Phase::Ready {
            progress::remind(run);
        }
        loop {
            let phase = run.log().phase.clone();
            match phase {
                Phase::Ready => take_turn(run).await?,
                Phase::Replied => act_on_reply(run).await?,
                Phase::Done(output) => return Ok(Ending::new("completed", output)),
            }
        }
    })
}

/// Refuses, before anything is recorded, to go on with an agent that lacks a tool which an open call needs.
pub async fn check_resumable(run: &Run) -> Result<(), Stop> {
    if run.log().batch.is_empty() && run.agent.borrow().is_none() {
        return Ok(());
    }
    apart(check_open_calls(run)).await
}

async fn check_open_calls(run: &Run) -> Result<(), Stop> {
    let (agent, mut open) = (agent::refresh(run).await?, Vec::new());
    run.tree().open_calls(run.index(), false, &mut open);
    for call in open {
        let (owner, kind, item) = {
            let call = &run.tree().calls[call];
            (call.run, call.kind, call.item.clone())
        };
        let name = item.text("name");
        let is_there = if matches!(kind, CallKind::Missing | CallKind::Replay) {
            true
        } else if owner == run.index() {
            agent.tool_named(name).is_some()
        } else {
            // Behind a concurrency limit the agent may start only after others have acted, so its callbacks run now.
            let is_last_chance = run.brakes.concurrency() < usize::MAX;
            if is_last_chance {
                hold::note_checked(run, owner);
            }
            let asked = {
                let tree = run.tree();
                let path = view::path(&tree, run.index(), owner);
                run.ask(Ask::HasTool, &object! { "path": path, "name": name, "callsBack": is_last_chance })
            };
            asked.await? == Json::Bool(true)
        };
        if !is_there {
            return Err(Stop::user(text!(
                "Cannot resume: the saved run is waiting on tool \"",
                name,
                "\", which agent \"",
                view::agent_name(&run.tree().runs[owner].agent),
                "\" lacks. Add it back or enable it, or start a new run."
            )));
        }
    }
    Ok(())
}

async fn take_turn(run: &Run) -> Result<(), Stop> {
    run.breathe().await;
    brakes::check_turn(run, Purpose::Work)?;
    let agent = agent::refresh(run).await?;
    guardrails::check_input(run, &agent, Some(false)).await?;
    start_agent(run, &agent).await?;
    let guarded = guardrails::check_input(run, &agent, Some(true));
    let (passed, replied) = futures_util::future::join(guarded, model_call::call(run, &agent, Purpose::Work)).await;
    passed?;
    match replied? {
        Some(no_answer) => {
            run.announce_closing(0);
            Err(no_answer)
        }
        None => Ok(()),
    }
}

pub(super) async fn start_agent(run: &Run, agent: &Agent) -> Result<(), Stop> {
    if run.log().agent_started { Ok(()) } else { run.hook(agent, "agent_start", Json::Null).await }
}

async fn act_on_reply(run: &Rc<Run>) -> Result<(), Stop> {
    let agent = agent::current(run).await?;
    guardrails::check_input(run, &agent, None).await?;
    run.announce();
    let has_calls = !run.log().batch.is_empty();
    let answer = if has_calls { None } else { output_of_reply(run, &agent) };
    if let Some(stop) = run.bar().filter(|_| answer.is_none()) {
        brakes::rest(run, stop.data.get("afterMs").as_u64().unwrap_or(0)).await;
        return Err(stop.clone());
    }
    let output = if has_calls {
        batch::run_tools(run, &agent).await?;
        if has_left_loop(run) {
            run.record(Change::Final(String::new()));
            return Ok(());
        }
        if handoff::is_asked_for(run) && apart(handoff::hand_off(run, &agent)).await? {
            return progress::check_for_loop(run);
        }
        if agent.tool_use.is_null() { None } else { apart(output_of_tools(run, &agent)).await? }
    } else {
        answer
    };
    let Some(output) = output.filter(|_| !run.log().has_held_input()) else {
        run.record(Change::Gather(true));
        return progress::check_for_loop(run);
    };
    if let Err(stop) = accept_output(run, &agent, &output).await {
        return Err(apart(withdraw(run, stop, has_calls)).await?);
    }
    run.record(Change::Gather(true));
    run.record(Change::Final(output));
    Ok(())
}

/// An agent that has ended the `loop` flow around it owes no answer.
fn has_left_loop(run: &Run) -> bool {
    run.of_parent_flow("exitTool").is_some_and(|tool| run.tree().last_turn_ran(run.index(), tool))
}

fn output_of_reply(run: &Run, agent: &Agent) -> Option<String> {
    let log = run.log();
    let response = log.responses.last().filter(|response| response.finish == Some(ReplyFinish::Complete))?;
    output_in(run, agent, &response.items)
}

fn output_in(run: &Run, agent: &Agent, items: &[Item]) -> Option<String> {
    let takes_empty =
        agent.offer.output.is_none() || run.options.handlers.iter().any(|key| key == "invalidFinalOutput");
    answer_in(items).filter(|text| takes_empty || !text.is_empty())
}

fn may_end_with(agent: &Agent, call: &Item) -> bool {
    let is_listed = agent.tool_use.list().iter().any(|listed| listed.as_str() == Some(call.text("name")));
    is_listed || agent.tool_use.as_str().is_some()
}

/// The calls of a reply whose results may become the output, or an empty list if the reply itself will.
#[inline(never)]
pub(super) fn possible_output(
    run: &Run,
    agent: &Agent,
    items: &[Item],
    kinds: &[CallKind],
    finish: ReplyFinish,
) -> Option<Vec<usize>> {
    let mut places = Vec::new();
    for (place, (call, kind)) in items.iter().filter(|item| item.kind() == ItemKind::Call).zip(kinds).enumerate() {
        if *kind == CallKind::Handoff {
            return None;
        }
        let is_open = places.is_empty() || agent.tool_use.as_str() == Some("custom");
        if is_open && *kind != CallKind::Missing && may_end_with(agent, call) {
            places.push(place);
        }
    }
    let is_answer = kinds.is_empty() && finish == ReplyFinish::Complete && output_in(run, agent, items).is_some();
    (is_answer || !places.is_empty()).then_some(places)
}

/// The agent's `toolUseBehavior`.
async fn output_of_tools(run: &Run, agent: &Agent) -> Result<Option<String>, Stop> {
    if run.log().batch_was_cut_off() {
        return Ok(None);
    }
    let asked = {
        let (tree, log) = (run.tree(), run.log());
        let is_tools = |call: usize| log.batch.contains(&call) && agent.tool_named(tree.calls[call].name()).is_some();
        let mut results = log
            .entries
            .iter()
            .skip(log.turn_start)
            .filter(|entry| entry.kind == EntryKind::ToolOutput && entry.call.is_some_and(is_tools));
        if agent.tool_use.as_str() != Some("custom") {
            let chosen = results.find(|entry| may_end_with(agent, &entry.item));
            return Ok(chosen.map(|entry| entry.item.plain_text()));
        }
        run.ask(Ask::ToolUse, &results.map(|entry| view::entry_json(&tree, entry)).collect::<Json>())
    };
    Ok(asked.await?.as_str().map(String::from))
}

/// Has the host turn the text into the agent's output type, and keep the value.
async fn parse_output(run: &Run, agent: &Agent, output: &str) -> Result<(), Stop> {
    if agent.offer.output.is_none() {
        return Ok(());
    }
    let Some(reason) = run.ask(Ask::ParseOutput, &output.into()).await?.as_str().map(String::from) else {
        return Ok(());
    };
    let message = "Invalid output type: final assistant output did not match the expected schema.";
    Err(Stop::new(StopKind::InvalidFinalOutput, message.into()).with(object! { "detail": reason }))
}

/// Every output passes here, whether the model, a tool, a wrap-up or a handler gave it.
pub(super) async fn accept_output(run: &Run, agent: &Agent, output: &str) -> Result<(), Stop> {
    parse_output(run, agent, output).await?;
    guardrails::check_output(run, agent, output).await?;
    run.hook(agent, "agent_end", Value::from(output.to_owned())).await
}

pub(super) async fn accept_handler_output(run: &Run, handled: &Stop, output: &str) -> Result<(), Stop> {
    let agent = agent::current(run).await?;
    // The session gets no input that a guardrail has yet to pass.
    if agent.input_guardrails.is_empty() && run.log().unchecked.is_some() {
        run.record(Change::Checked(()));
    }
    accept_output(run, &agent, output).await.map_err(|stop| {
        if stop.kind != StopKind::InvalidFinalOutput {
            return stop;
        }
        let hides_detail = handled.kind == StopKind::InvalidFinalOutput;
        let detail = if hides_detail { "it does not match the agent's outputType." } else { stop.data.text("detail") };
        Stop::user(text!("Invalid run error handler finalOutput: ", detail))
    })
}

/// Takes back an answer that was turned down, so that going on asks the model again.
async fn withdraw(run: &Run, mut stop: Stop, came_from_tools: bool) -> Result<Stop, Stop> {
    let replacement = match stop.kind {
        StopKind::OutputGuardrail if came_from_tools => {
            let default = WITHHELD;
            let worded =
                run.ask(Ask::BlockedText, &object! { "name": stop.data.text("name"), "text": default }).await?;
            // The first message has the guardrail's `outputInfo`, which may quote the result.
            stop = Stop::new(stop.kind, "Output guardrail triggered.".into()).with(stop.data.clone());
            Some(worded.as_str().unwrap_or(default).into())
        }
        StopKind::OutputGuardrail | StopKind::InvalidFinalOutput => None,
        _ => return Ok(stop),
    };
    run.record(Change::Withdraw(replacement));
    run.announced.set(run.log().entries.len());
    Ok(stop)
}
