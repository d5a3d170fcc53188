//! A failed run that goes on after its flow's work had gone past it may do what a later run has done in its place. Its
//! fallback looks no different from the next job of a batch, so the caller decides.

use super::earlier::input_of;
use super::note;
use crate::history::{Call, CallKind, CallStatus, Change, Decision, Tree};
use crate::machine::{Run, Stop, StopKind, agent_name};
use crate::{object, text};

/// Pauses `call`, which is under the run `failed`, if one of the `earlier` try's runs made a like call after the failure.
pub fn hold_if_repeat(flow: &Run, caller: &Run, call: usize, failed: usize, earlier: &[usize]) -> Option<Stop> {
    let why = {
        let tree = flow.tree();
        let (own, first_later) = (&tree.calls[call], tree.runs[failed].runs_at_first_stop?);
        let is_rejected = own.decision.is_some_and(|at| !tree.decisions[at].approved);
        if own.kind != CallKind::Tool || own.status != CallStatus::NotRun || is_rejected {
            return None;
        }
        let other = earlier.iter().find(|run| **run >= first_later && has_made_like(&tree, **run, own, failed))?;
        text!(
            "A call of \"",
            own.name(),
            "\" may be a repeat: after its run had failed, \"",
            agent_name(&tree.runs[*other].agent),
            "\" made one like it. Reject the call if its work is done, or else approve it."
        )
    };
    match decisions_when_held(flow, call) {
        Some(count) if is_decided_since(&flow.tree(), call, count) => return None,
        Some(_) => {}
        None => {
            let count = flow.tree().decisions.len();
            note(flow, object! { "held": call, "decisions": count });
        }
    }
    if !caller.tree().calls[call].waiting {
        caller.record(Change::Wait(call));
    }
    Some(Stop::new(StopKind::Interrupted, why))
}

/// How many decisions there were when `call` was first held. None of them was made with a repeat in view.
fn decisions_when_held(flow: &Run, call: usize) -> Option<usize> {
    let log = flow.log();
    let held = log.flow.iter().rfind(|note| note.get("held").as_u64() == Some(call as u64))?;
    Some(held.get("decisions").as_u64()? as usize)
}

fn is_decided_since(tree: &Tree, call: usize, count: usize) -> bool {
    let Call { run, item, .. } = &tree.calls[call];
    let names_it = |it: &Decision| it.call_id == item.call_id() && it.run.is_none_or(|named| named == *run);
    tree.decisions.iter().skip(count).any(names_it)
}

/// Another model words its arguments otherwise, so in a run with the same input any call of the tool counts. A call in
/// doubt with the same arguments is left to `machine::repeat`.
fn has_made_like(tree: &Tree, run: usize, own: &Call, failed: usize) -> bool {
    let mut calls = tree.runs[run].calls.iter().map(|call| &tree.calls[*call]).filter(|it| it.name() == own.name());
    calls.any(|it| match it.status {
        CallStatus::Ok | CallStatus::Unknown if it.fingerprint != own.fingerprint => {
            input_of(tree, run) == input_of(tree, failed)
        }
        status => status == CallStatus::Ok,
    })
}
