//! A failed run that goes on after its flow's work had gone past it may do what a later run has done in its place. Its
//! fallback looks no different from the next job of a batch, so the caller decides.

use super::earlier::input_of;
use crate::history::{Call, CallKind, CallStatus, Change, Tree};
use crate::machine::{Run, Stop, StopKind, agent_name};
use crate::text;

/// Pauses `call`, which is under the run `failed`, if it is like one that a run in `later` has made.
pub fn hold_if_repeat(caller: &Run, call: usize, failed: usize, later: &[usize]) -> Option<Stop> {
    let why = {
        let tree = caller.tree();
        let own = &tree.calls[call];
        // A standing decision names a run, and was not made with this in view.
        let is_decided = own.decision.is_some() || tree.decision_on(call, "").is_some_and(|it| it.run.is_none());
        if own.kind != CallKind::Tool || own.status != CallStatus::NotRun || is_decided {
            return None;
        }
        let other = later.iter().find(|other| has_made_like(&tree, **other, own, failed))?;
        text!(
            "A call of \"",
            own.name(),
            "\" may be a repeat: after its run had failed, \"",
            agent_name(&tree.runs[*other].agent),
            "\" made one like it. Reject the call if its work is done, or else approve it."
        )
    };
    if !caller.tree().calls[call].waiting {
        caller.record(Change::Wait(call));
    }
    Some(Stop::new(StopKind::Interrupted, why))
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
