//! The tool calls of one turn, run side by side.

use super::agent::Agent;
use super::lifecycle::GRACE;
use super::*;
use crate::history::{CallKind, CallStatus, Change};
use crate::text;
use std::future::pending;

const CUT_OFF: &str =
    "This call was not run, because the reply hit the output limit and was cut off. Ask again in fewer words.";

/// Ends with every call answered, or with the stop that left some open.
pub async fn run_tools(run: &Rc<Run>, agent: &Agent) -> Result<(), Stop> {
    let (batch, was_cut_off) = (run.log().batch.clone(), run.log().batch_was_cut_off());
    let (mut jobs, mut begun) = (Vec::with_capacity(batch.len()), 0);
    for call in batch.filter(|call| run.tree().calls[*call].result.is_none()) {
        let (kind, item) = (run.tree().calls[call].kind, run.tree().calls[call].item.clone());
        let name = item.text("name");
        let tool = agent.tool_named(name).filter(|tool| !agent.tools[*tool].is_handoff);
        if was_cut_off {
            tool_call::end_in_text(run, call, CallStatus::NotRun, CUT_OFF.into(), Some("the reply was cut off".into()));
        } else if kind != CallKind::Handoff {
            if tool.is_none() && !run.options.tells_missing_tools {
                return Err(Stop::new(
                    StopKind::ModelBehavior,
                    text!("Tool ", name, " not found in agent ", agent.name, "."),
                ));
            }
            // Left to the jobs, this would hold up some longer than others, and they would start out of order.
            if let Some(tool) = tool.filter(|_| run.tree().has_doubts()) {
                apart(repeat::parse_doubts(run, agent, call, tool)).await;
            }
            // Calls that had begun keep their lead, so their agents are checked before any other call acts.
            let has_lead = run.brakes.concurrency() < usize::MAX && run.tree().calls[call].began.is_some();
            let job = Box::pin(tool_call::settle(run, agent, call, tool)) as LocalBoxFuture<_>;
            jobs.insert(if has_lead { begun } else { jobs.len() }, job);
            begun += usize::from(has_lead);
        }
    }
    let settled = run.side_by_side(jobs, run.brakes.concurrency()).await;
    run.record(Change::Gather(false));
    run.announce();
    settled
}

impl Run {
    /// Runs jobs at once, at most `width` at a time. A job that waits for an approval lets the others
    /// go on. One that meets a limit or a failing store starts no more, and lets those in flight
    /// finish, so that their outcome is known: only briefly if the limit is one that they could not
    /// have been counted against. Any other stop cancels them.
    pub async fn side_by_side(
        &self,
        mut jobs: Vec<LocalBoxFuture<'_, Result<(), Stop>>>,
        width: usize,
    ) -> Result<(), Stop> {
        if let [only] = &mut jobs[..] {
            return only.await;
        }
        apart(self.interleave(jobs, width)).await
    }

    async fn interleave(&self, jobs: Vec<LocalBoxFuture<'_, Result<(), Stop>>>, width: usize) -> Result<(), Stop> {
        let (mut waiting, mut running) = (jobs.into_iter(), FuturesUnordered::new());
        let (mut first, mut cut_at): (Option<Stop>, Option<Millis>) = (None, None);
        loop {
            if first.as_ref().is_none_or(|stop| stop.kind == StopKind::Interrupted) {
                running.extend(waiting.by_ref().take(width - running.len()));
            }
            let cut = async {
                match cut_at {
                    Some(at) => self.shared.port.sleep_until(at).await,
                    None => pending().await,
                }
                None
            };
            match race(running.next(), cut).await {
                None => return first.map_or(Ok(()), Err),
                Some(Ok(())) => {}
                Some(Err(stop)) if stop.kind == StopKind::Interrupted => {
                    // A pause that says why is the one to report.
                    first = first.filter(|first| !first.message.is_empty()).or(Some(stop));
                }
                Some(Err(stop)) if stop.scope.is_some() => {
                    if stop.hurries_calls() {
                        cut_at.get_or_insert(self.now() + GRACE);
                    }
                    first = first.filter(|first| first.kind != StopKind::Interrupted).or(Some(stop));
                }
                Some(Err(stop)) => return Err(stop),
            }
        }
    }
}
