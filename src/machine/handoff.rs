//! Passing the run to another agent.

use super::agent::Agent;
use super::*;
use crate::history::{Begin, CallKind, CallStatus, Change, Entry, Handoff, Item, drop_unpaired};
use crate::json::{self, Json};
use crate::{object, text};

pub fn is_asked_for(run: &Run) -> bool {
    run.tree().calls[run.log().batch.clone()].iter().any(|call| call.kind == CallKind::Handoff)
}

/// Carries out the turn's handoff, if it has one, and says whether another agent took over.
pub async fn hand_off(run: &Run, agent: &Agent) -> Result<bool, Stop> {
    let found = {
        let tree = run.tree();
        let is_due = |index: &usize| {
            let call = &tree.calls[*index];
            call.kind == CallKind::Handoff && (call.result.is_none() || call.status == CallStatus::Ok)
        };
        run.log().batch.clone().find(is_due).and_then(|call| Some((call, agent.tool_named(tree.calls[call].name())?)))
    };
    let Some((call, tool)) = found else { return Ok(false) };
    let (item, began, ended) = {
        let call = &run.tree().calls[call];
        (call.item.clone(), call.status != CallStatus::NotRun, call.result.is_some())
    };
    // `onHandoff` may have side effects, so like a tool it is recorded first and never called twice.
    if !began {
        tool_call::begin(run, Begin { call, key: call, schema: None }).await?;
        tool_call::note_sent(run, call);
    }
    let target = run.ask(Ask::Handoff, &object! { "tool": tool, "item": item.borrowed(), "invoke": !began });
    let target = match target.await {
        Ok(target) => target,
        Err(stop) => {
            if !ended {
                tool_call::end_in_text(
                    run,
                    call,
                    CallStatus::Error,
                    "The handoff failed.".into(),
                    Some(stop.message.clone()),
                );
            }
            return Err(stop);
        }
    };
    if !ended {
        let text = json::to_string(&object! { "assistant": target.text("name") });
        tool_call::end_in_text(run, call, CallStatus::Ok, text, None);
        run.record(Change::Gather(false));
        run.hook(agent, "agent_handoff", target.clone()).await?;
    }
    let mut handoff = Handoff { agent: target.text("key").into(), input: None, entries: None };
    if agent.tools[tool].filters_history {
        filter(run, tool, &mut handoff).await?;
    }
    // The stream hears only of the handoff's items that the filter kept.
    let untold = run.log().entries.get(run.announced.get()..).unwrap_or_default().to_vec();
    run.record(Change::Handoff(handoff));
    for entry in &untold {
        if run.log().entries.iter().rev().any(|kept| kept.item.same(&entry.item)) {
            run.emit(|| view::item_event(&run.tree(), entry).owned());
        }
    }
    run.announced.set(run.log().entries.len());
    run.agent.take();
    run.emit(|| object! { "type": "agent", "agent": target.text("key") });
    Ok(true)
}

async fn filter(run: &Run, tool: usize, handoff: &mut Handoff) -> Result<(), Stop> {
    let asked = {
        let (tree, log) = (run.tree(), run.log());
        let entries = log.entries.iter().map(|entry| view::entry_json(&tree, entry)).collect::<Json>();
        let input = if log.plain_input.is_null() { Item::to_list(&log.input) } else { log.plain_input.borrowed() };
        let data = object! { "tool": tool, "to": &*handoff.agent, "input": input, "entries": entries, "turnStart": log.turn_start };
        run.ask(Ask::HandoffFilter, &data)
    };
    let mut filtered = asked.await?;
    let fault = |error| Stop::user(text!("A handoff's inputFilter must return run items: ", error, "."));
    let mut entries: Vec<Entry> = filtered.get("entries").decode().map_err(fault)?;
    opening::check_items("result of a handoff's inputFilter", filtered.get("input"))?;
    opening::check_items(
        "result of a handoff's inputFilter",
        &entries.iter().map(|entry| entry.item.borrowed()).collect::<Json>(),
    )?;
    entries.retain(|entry| entry.kind != crate::history::EntryKind::Approval);
    drop_unpaired(&mut entries, |entry| &entry.item);
    (handoff.input, handoff.entries) = (Some(filtered.take("input")), Some(entries));
    Ok(())
}
