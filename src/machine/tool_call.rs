//! One tool call: check its arguments, get approval, and record its start.

use super::agent::{Agent, Tool};
use super::capping::{capped, shorten};
use super::run::{Asked, CALLBACK_TIMEOUT};
use super::*;
use crate::history::{Begin, CallKind, CallStatus, Change, End, Item, text_output};
use crate::json::{self, Json, JsonError, Value};
use crate::{object, text};
use CallStatus::{Error, NotRun, Ok as Succeeded};
use std::cell::Cell;

const NOT_JSON: &str = "An error occurred while parsing tool arguments. Please try again with valid JSON.";
pub const INVALID_ARGUMENTS: &str = "Invalid arguments for tool";
const FATAL: &str = "Failed to run function tools: ";

pub(super) struct Job<'a> {
    pub run: &'a Rc<Run>,
    pub agent: &'a Agent,
    pub call: usize,
    item: Item,
    pub tool: &'a Tool,
    pub tool_index: usize,
    /// Listeners have heard of its start, so they must hear of its end.
    started: Cell<bool>,
}

/// Ends with the call answered, or with a stop that leaves it open.
pub async fn settle(run: &Rc<Run>, agent: &Agent, call: usize, tool: Option<usize>) -> Result<(), Stop> {
    let item = run.tree().calls[call].item.clone();
    let settled = match tool {
        Some(tool_index) => {
            let job = Job { run, agent, call, item, tool: &agent.tools[tool_index], tool_index, started: false.into() };
            let settled = job.settle().await;
            if job.started.get() { apart(job.tell_end(settled)).await } else { settled }
        }
        None => {
            apart(tell_missing(run, call, item)).await?;
            Ok(())
        }
    };
    settled.map_err(|stop| stop.blame(StopKind::ToolCall, FATAL))?;
    journal::flush(run, false).await
}

async fn tell_missing(run: &Run, call: usize, item: Item) -> Result<(), Stop> {
    let text = text!("Tool '", item.text("name"), "' not found.");
    let worded = format_error(run, "tool_not_found", &item, &text).await?;
    end_in_text(run, call, NotRun, worded, Some(text));
    Ok(())
}

/// Records that a call is about to run, and waits until the store has that.
pub async fn begin(run: &Run, begin: Begin) -> Result<(), Stop> {
    let (call, is_first_try) = (begin.call, run.tree().calls[begin.call].status == NotRun);
    run.record(Change::Begin(begin));
    run.unsent.borrow_mut().extend(is_first_try.then_some(call));
    // Only an agent or an idempotent tool begins again, and it may do so before the takeover to reach its run.
    let acts = is_first_try || run.tree().run_of_call(call).is_none();
    journal::flush(run, acts).await
}

#[inline(never)]
pub fn note_sent(run: &Run, call: usize) {
    run.unsent.borrow_mut().retain(|other| *other != call);
}

/// A call that was stopped while its `begin` was being stored, or before the host got to it, has surely not run.
pub fn take_back_unsent(run: &Run) {
    for call in run.unsent.take() {
        run.record(Change::Resolve(End { call, status: NotRun, output: Json::Null, error: None }));
    }
}

pub fn end_in_text(run: &Run, call: usize, status: CallStatus, text: String, error: Option<String>) {
    run.record(Change::End(End { call, status, output: text_output(text), error: error.map(shorten) }));
}

async fn format_error(run: &Run, kind: &'static str, item: &Item, default: &str) -> Result<String, Stop> {
    let mut worded = Json::Null;
    if run.options.formats_errors {
        worded =
            run.ask(Ask::FormatError, &object! { "kind": kind, "item": item.borrowed(), "message": default }).await?;
    }
    Ok(worded.as_str().unwrap_or(default).into())
}

impl Job<'_> {
    async fn settle(&self) -> Result<(), Stop> {
        let run = self.run;
        let (kind, status) = (run.tree().calls[self.call].kind, run.tree().calls[self.call].status);
        if kind == CallKind::Replay {
            return self.replay();
        }
        if matches!(status, Succeeded | Error) {
            let text = run.tree().calls[self.call].unfinished_text();
            return self.end(status, text, None);
        }
        if !self.has_valid_arguments().await? {
            return Ok(());
        }
        let Some((key, disproved)) = self.key_unless_repeat().await? else { return Ok(()) };
        let is_new = status == NotRun;
        let vet = |scope: &Run| {
            let link = scope.parent.as_ref()?;
            link.minder.get()?.vet(&link.run, scope, run, self.call)
        };
        if !self.tool.idempotent
            && let Some(stop) = run.scopes().find_map(vet)
        {
            return Err(stop);
        }
        let may_need_approval = self.tool.needs_approval != Some(false) || run.tree().calls[self.call].waiting;
        if is_new && may_need_approval && !apart(self.is_approved()).await? {
            return Ok(());
        }
        // Only now: a call that waits for its approval must find its twin again, and with it the key.
        for twin in disproved {
            // It may have run again, or been found, since `reconcile` was asked.
            if run.tree().is_in_doubt(twin) {
                self.resolve(twin, NotRun, None);
            }
        }
        if is_new {
            if self.tool.input_guardrails > 0
                && let Some(rejection) = apart(self.guard(None)).await?
            {
                self.tell_start().await?;
                return self.end(NotRun, rejection, None);
            }
            let _slot = brakes::claim_tool_call(run, self.call)?;
            self.tell_start().await?;
        } else {
            self.tell_start().await?;
        }
        begin(run, Begin { call: self.call, key, schema: Some(self.agent.schema_hash(self.tool_index)) }).await?;
        brakes::warn(run);
        self.execute().await
    }

    fn tell_start(&self) -> impl Future<Output = Result<(), Stop>> {
        self.started.set(self.agent.hooks);
        self.run.hook(self.agent, "agent_tool_start", self.call.into())
    }

    async fn tell_end(&self, settled: Result<(), Stop>) -> Result<(), Stop> {
        let text = self.run.tree().calls[self.call].result.as_ref().map(Item::plain_text);
        let stop = settled.as_ref().err().filter(|stop| stop.kind != StopKind::Interrupted);
        let data = object! { "call": self.call, "text": text, "stop": stop.map(|stop| stop.to_json().owned()) };
        settled.and(self.run.hook(self.agent, "agent_tool_end", data).await)
    }

    pub fn end(&self, status: CallStatus, text: String, error: Option<String>) -> Result<(), Stop> {
        let (length, room) = (text.len() as u64, self.tool.max_result_bytes());
        end_in_text(self.run, self.call, status, capped(text, length, room, room), error);
        Ok(())
    }

    pub fn resolve(&self, call: usize, status: CallStatus, error: Option<String>) {
        self.run.record(Change::Resolve(End { call, status, output: Json::Null, error: error.map(shorten) }));
    }

    pub fn name(&self) -> &str {
        self.item.text("name")
    }

    pub fn ask<'a>(&'a self, kind: Ask, detail: Json) -> impl Future<Output = Result<Value, Stop>> + use<'a> {
        self.run.ask(kind, &object! { "call": self.call, "detail": detail })
    }

    /// The server sent a call again under its old id, so it gets its old result.
    #[cold]
    fn replay(&self) -> Result<(), Stop> {
        let output = {
            let tree = self.run.tree();
            let first = tree.call_with_id(self.run.index(), model_call::first_id(self.item.call_id()));
            first.and_then(|call| call.result.as_ref()).map(|result| result.get("output").clone())
        };
        let output = output.unwrap_or_else(|| text_output("This call was already made.".into()));
        self.run.record(Change::End(End { call: self.call, status: NotRun, output, error: None }));
        Ok(())
    }

    async fn has_valid_arguments(&self) -> Result<bool, Stop> {
        let broken = self.run.tree().calls[self.call].broken_arguments;
        if let Some(fault) = broken {
            return self.refuse_broken(fault).map(|()| false);
        }
        let asking = Asking::Arguments { call: self.call, tool: self.tool_index, item: json::to_string(&self.item) };
        let fault = Asked(self.run.put(asking, Some(CALLBACK_TIMEOUT)), Ask::ParseArguments).await?;
        if fault.is_null() {
            return Ok(true);
        }
        apart(self.refuse_arguments(fault)).await.map(|()| false)
    }

    #[cold]
    fn refuse_broken(&self, fault: JsonError) -> Result<(), Stop> {
        let is_too_much = matches!(fault, JsonError::TooDeep | JsonError::TooLarge);
        let text = if is_too_much { text!(NOT_JSON, " ", fault, ".") } else { NOT_JSON.into() };
        self.end(NotRun, text, Some(text!("its arguments are not valid JSON: ", fault)))
    }

    async fn refuse_arguments(&self, fault: Value) -> Result<(), Stop> {
        self.tell_start().await?;
        let message = text!(INVALID_ARGUMENTS, " '", self.name(), "': ", fault.text("reason"));
        let status = self.run.tree().calls[self.call].status;
        match fault.get("cause").as_u64() {
            Some(id) => self.fail(status, message.clone(), Thrown { id: id as u32, message }).await,
            None => self.end(status, message.clone(), Some(message)),
        }
    }

    async fn is_approved(&self) -> Result<bool, Stop> {
        let run = self.run;
        let decision = || run.tree().decision_on(self.call, &self.agent.name).cloned();
        let was_waiting = run.tree().calls[self.call].waiting;
        let needs_approval = match self.tool.needs_approval {
            _ if was_waiting || decision().is_some() && self.tool.needs_approval != Some(false) => true,
            Some(always) => always,
            None => self.ask(Ask::NeedsApproval, Json::Null).await? == Json::Bool(true),
        };
        match decision() {
            _ if !needs_approval => Ok(true),
            Some(decision) if decision.approved => Ok(true),
            Some(decision) => {
                let text = match decision.message {
                    Some(message) => message,
                    None => {
                        format_error(run, "approval_rejected", &self.item, "Tool execution was not approved.").await?
                    }
                };
                self.end(NotRun, text, None).map(|()| false)
            }
            None if was_waiting => Err(Stop::interrupted()),
            None => {
                if run.options.guards_before_approval
                    && let Some(rejection) = self.guard(None).await?
                {
                    return self.end(NotRun, rejection, None).map(|()| false);
                }
                run.record(Change::Wait(self.call));
                Err(Stop::interrupted())
            }
        }
    }

    /// Runs the input guardrails, or with a result's status the output ones. Gives the message of one that rejects.
    pub async fn guard(&self, after: Option<CallStatus>) -> Result<Option<String>, Stop> {
        let (side, count) = match after {
            None => ("input", self.tool.input_guardrails),
            Some(_) => ("output", self.tool.output_guardrails),
        };
        for index in 0..count {
            let verdict = self.ask(Ask::ToolGuardrail, object! { "side": side, "index": index }).await?;
            match verdict.text("type") {
                "allow" => {}
                "rejectContent" => return Ok(Some(verdict.text("message").into())),
                _ => {
                    let message = text!("Tool ", side, " guardrail triggered: ", verdict.text("name"));
                    return Err(Stop::new(StopKind::ToolGuardrail, message).with(verdict));
                }
            }
        }
        Ok(None)
    }
}
