//! Making sure that a tool call does not repeat one that may have acted.

use super::agent::Agent;
use super::tool_call::Job;
use super::*;
use crate::history::CallStatus::{NotRun, Ok as Succeeded, Unknown};
use crate::json::Json;
use crate::{object, text};

/// Arguments that differ as text may reach the tool alike, once its schema has dropped or filled in members. So the
/// schema reads again those of the calls that `call` might repeat.
pub async fn parse_doubts(run: &Run, agent: &Agent, call: usize, tool: usize) {
    let schema = agent.schema_hash(tool);
    let doubts = run.tree().unparsed_doubts(call, schema);
    for doubt in doubts {
        let asked =
            run.ask(Ask::AsParsed, &object! { "tool": tool, "text": run.tree().calls[doubt].item.get("arguments") });
        let parsed = asked.await.unwrap_or_default();
        run.tree().calls[doubt].note_parsed(schema, &parsed);
    }
}

impl Job<'_> {
    /// The call whose idempotency key this one runs under, and the calls that `reconcile` found not to have run.
    /// `None` if this one was answered without running.
    pub async fn key_unless_repeat(&self) -> Result<Option<(usize, Vec<usize>)>, Stop> {
        // A call that was cut answers for itself, even if others like it were cut too.
        let was_cut = !self.tool.is_agent && self.run.tree().calls[self.call].status == Unknown;
        if !was_cut && self.run.tree().has_doubts() {
            apart(self.parse_for_comparing()).await;
        }
        let twins = if was_cut { vec![self.call] } else { self.run.tree().unknown_twins(self.call) };
        let last = twins.last().copied().unwrap_or(self.call);
        let (key, is_itself) = (self.run.tree().calls[last].key, last == self.call);
        if twins.is_empty() || self.tool.idempotent {
            return Ok(Some((key, Vec::new())));
        }
        apart(self.look_up(twins, key, is_itself)).await
    }

    async fn parse_for_comparing(&self) {
        parse_doubts(self.run, self.agent, self.call, self.tool_index).await;
        let parsed = self.ask(Ask::AsParsed, Json::Null).await.unwrap_or_default();
        self.run.tree().calls[self.call].note_parsed(self.agent.schema_hash(self.tool_index), &parsed);
    }

    /// Asks what became of the like calls that may have acted, and answers this one unless none did.
    async fn look_up(
        &self,
        twins: Vec<usize>,
        key: usize,
        is_itself: bool,
    ) -> Result<Option<(usize, Vec<usize>)>, Stop> {
        let mut disproved = 0;
        for &twin in twins.iter().filter(|_| self.tool.reconciles) {
            let data = object! { "call": self.call, "key": self.run.tree().idempotency_key(twin), "room": self.tool.max_result_bytes() };
            match self.run.question(Ask::Reconcile, &data, self.tool.timeout()).answer().await {
                Answer::Json(verdict) if verdict == "false" => disproved += 1,
                Answer::Json(verdict) if verdict.is_empty() => {}
                found @ (Answer::Json(_) | Answer::Text { .. }) => {
                    self.resolve(twin, Succeeded, None);
                    return self.deliver(if is_itself { Succeeded } else { NotRun }, found).await.map(|()| None);
                }
                // A look-up that fails settles nothing.
                _ => {}
            }
        }
        if disproved == twins.len() {
            return Ok(Some((key, twins)));
        }
        let name = self.name();
        let ended = match is_itself {
            true => self.end(
                Unknown,
                text!("Tool '", name, "' was interrupted and may have acted. ", self.advice()),
                Some("it was interrupted".into()),
            ),
            false => self.end(
                NotRun,
                text!(
                    "Tool '",
                    name,
                    "' was not run again: the same call was made before and may have acted. ",
                    self.advice()
                ),
                Some("it repeats a call whose outcome is unknown".into()),
            ),
        };
        ended.map(|()| None)
    }

    pub fn advice(&self) -> &'static str {
        match self.tool.idempotent || self.tool.reconciles {
            true => "Its outcome is unknown.",
            false => {
                "Its outcome is unknown, so the same call will not be run again. Check another way, or tell the user."
            }
        }
    }
}
