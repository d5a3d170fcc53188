//! One request to a model, over HTTP or to an object of the caller's.

use super::agent::Agent;
use super::relay::Relay;
use super::*;
use crate::budget::estimate_item;
use crate::history::{self, Change, Charge, Item, ItemKind, ReplyFinish, Usage, answer_in};
use crate::json::{self, Json};
use crate::wire::{
    Delta, Endpoint, Failure, FailureKind, Finish, Head, MAX_REPLY_BYTES, OVERSIZE, Prompt, Reader, Reply, Request,
};
use crate::{object, text};
use std::cell::Cell;

pub enum Failed {
    /// Another try may help. The stop is for when none is made.
    Request(Failure, Stop),
    Stop(Stop),
}

/// Dropped before its reply is in, it records the text that had come and what that cost.
pub struct Attempt<'a> {
    run: &'a Run,
    agent: &'a Agent,
    prompt: &'a Prompt<'a>,
    request: Option<Request>,
    reader: Option<Reader>,
    /// What a custom model has streamed.
    text: String,
    /// Of a custom model's reply that came whole, and was no good.
    wasted: Option<Usage>,
    was_clamped: bool,
    /// Some of the reply has reached the caller, so it cannot be tried again.
    was_heard: Cell<bool>,
    /// Sent, and not known to have been turned away: the provider may bill it.
    is_billable: bool,
    is_pending: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(run: &'a Run, agent: &'a Agent, prompt: &'a Prompt<'a>) -> Result<Self, Stop> {
        let conversation = &mut *run.conversation.borrow_mut();
        let request =
            conversation.encoder.as_mut().map(|encoder| encoder.request(&conversation.items, &agent.offer, prompt));
        let request = request.transpose().map_err(Stop::user)?;
        let was_clamped = prompt.output_clamp.is_some()
            && request.as_ref().is_none_or(|request| request.output_limit == prompt.output_clamp);
        let (reader, text, was_heard) = Default::default();
        Ok(Self {
            run,
            agent,
            prompt,
            request,
            reader,
            text,
            wasted: None,
            was_clamped,
            was_heard,
            is_billable: false,
            is_pending: false,
        })
    }

    /// The budget's clamp, and not the caller's own limit, bounds the output.
    pub fn was_clamped(&self) -> bool {
        self.was_clamped
    }

    pub fn was_heard(&self) -> bool {
        self.was_heard.get()
    }

    /// What `reply` cost. Counts that the provider left out are estimated, never taken as zero.
    pub fn charge(&self, reply: &Reply, is_whole: bool) -> Charge {
        let mut usage = reply.usage.unwrap_or_default();
        if usage.input_tokens == 0 {
            // A run with no budget does not pay for counting a call that will most likely report its own usage.
            let is_needed = is_whole || self.is_pending || self.run.shared.journal.is_on();
            usage.input_tokens = if is_needed { spending::input_tokens(self.run, self.agent, self.prompt) } else { 0 };
            usage.estimated = true;
        }
        if !is_whole || usage.estimated && usage.output_tokens == 0 {
            let limit = self.prompt.output_clamp.or(self.agent.offer.settings.get("maxTokens").as_u64());
            let shown = reply.items.iter().map(estimate_item).sum::<u64>().min(limit.unwrap_or(u64::MAX));
            // A reply that ran into its limit used all of it, perhaps on reasoning that is not shown.
            let written = limit.filter(|_| reply.finish == Finish::Truncated).unwrap_or(shown);
            (usage.output_tokens, usage.estimated) = (usage.output_tokens.max(written), true);
        }
        self.priced(usage)
    }

    fn priced(&self, usage: Usage) -> Charge {
        Charge { usage, nano_usd: self.agent.price.map(|price| price.cost(&usage)), epoch: self.run.now() }
    }

    pub async fn send(&mut self, url: Option<String>) -> Result<Reply, Failed> {
        (self.is_pending, self.is_billable) = (true, true);
        let sent = match (self.request.take(), &self.agent.endpoint) {
            (Some(request), Some(endpoint)) => self.fetch(endpoint, request, url).await,
            _ => apart(self.ask_custom_model()).await,
        };
        self.is_pending = sent.is_err();
        self.is_billable &= !matches!(sent, Err(Failed::Request(..)));
        sent
    }

    async fn next(&self, question: &Question<'_>, started: Millis, may_stall: bool) -> Result<Answer, Failed> {
        let (timeout, stall) = (self.agent.timeout(), self.agent.stall_timeout());
        let (ends, stalls) = (started.saturating_add(timeout), self.run.now().saturating_add(stall));
        let has_stalled = may_stall && stalls < ends;
        question.set_deadline(Some(if has_stalled { stalls } else { ends }));
        let (span, detail) = if has_stalled { (stall, " without a byte") } else { (timeout, "") };
        match question.next_answer().await {
            Answer::TimedOut => {
                let stop =
                    Stop::new(StopKind::ModelTimeout, text!("Model call timed out after ", span, "ms", detail, "."));
                Err(Failed::Stop(stop.with(object! { "timeoutMs": span })))
            }
            answer => Ok(answer),
        }
    }

    async fn fetch(&mut self, endpoint: &Rc<Endpoint>, request: Request, url: Option<String>) -> Result<Reply, Failed> {
        let (run, started) = (self.run, self.run.now());
        let target = self.agent.target(endpoint, self.prompt.stream, url);
        let question = run.put(Asking::Fetch { target, body: request.body }, None);
        let mut relay = Relay::new(run, &self.was_heard);
        loop {
            let (head, chunk, is_last) = match self.next(&question, started, true).await? {
                Answer::Bytes { head, chunk, is_last } => (head, chunk, is_last),
                Answer::Thrown(thrown) => return Err(failed(Failure::network(endpoint, &thrown.message))),
                _ => continue,
            };
            if let Some(head) = head {
                self.reader = Some(Reader::new(endpoint.clone(), self.agent.offer.clone(), head, run.now()));
            }
            let Some(reader) = &mut self.reader else { continue };
            let mut on_delta = |delta: Delta| relay.pass(delta);
            if reader.push(&chunk, &mut on_delta).map_err(failed)? || is_last {
                drop(chunk);
                question.mark_done();
                let mut reply = reader.finish(&mut on_delta).map_err(failed)?;
                reply.notice_cut_calls(endpoint.protocol, request.output_limit);
                // A server may answer a streamed request in one piece.
                if self.prompt.stream
                    && !self.was_heard.get()
                    && let Some(text) = answer_in(&reply.items).filter(|text| !text.is_empty())
                {
                    relay.pass(Delta::Text { text: &text, item_id: None });
                }
                return Ok(reply);
            }
        }
    }

    async fn ask_custom_model(&mut self) -> Result<Reply, Failed> {
        let (run, prompt, started) = (self.run, self.prompt, self.run.now());
        let question = {
            let conversation = &mut *run.conversation.borrow_mut();
            let held = std::mem::replace(&mut conversation.held_by_host, conversation.items.len());
            let data = object! {
                "held": held,
                "items": Item::to_list(&conversation.items[held..]),
                "instructions": prompt.instructions,
                "note": prompt.note,
                "toolChoice": prompt.tool_choice,
                "maxTokens": prompt.output_clamp,
            };
            run.question(Ask::CustomModel, &data, None)
        };
        let response = loop {
            match self.next(&question, started, prompt.stream).await? {
                Answer::Text { text, .. } => {
                    brakes::note_activity(run, 0);
                    self.was_heard.set(self.was_heard.get() || !text.is_empty());
                    json::put_text(&mut self.text, &text);
                    if self.text.len() > MAX_REPLY_BYTES {
                        return Err(misbehaved(OVERSIZE));
                    }
                }
                answer => break answer.into_value(Ask::CustomModel).map_err(Failed::Stop)?,
            }
        };
        question.mark_done();
        if let Some(id) = response.get("cause").as_u64() {
            self.was_heard.set(self.was_heard.get() || response.get("hasReasoned").as_bool() == Some(true));
            self.wasted = response.get("usage").decode_or_default();
            return Err(self.custom_failure(id as u32, &response));
        }
        let Json::List(output) = response.get("output") else {
            return Err(misbehaved("it ended without an `output` list."));
        };
        opening::check_items("output", response.get("output")).map_err(|stop| misbehaved(&stop.message))?;
        let mut items: Vec<_> = output.iter().cloned().map(Item::new).collect();
        items.retain(|item| item.kind() != ItemKind::CallResult);
        let was_cut = items.iter().any(|item| item.text("status") == "incomplete");
        let text = |key| response.get(key).as_str().map(String::from);
        Ok(Reply {
            items,
            usage: response.get("usage").decode_or_default(),
            finish: if was_cut { Finish::Truncated } else { Finish::Complete },
            response_id: text("responseId"),
            request_id: text("requestId"),
        })
    }

    /// A custom model's error is passed on as it is, but says whether to try again. One that has the provider's own
    /// reply is read as a built-in model's would be.
    fn custom_failure(&self, id: u32, error: &Json) -> Failed {
        let (status, said) = (error.get("status").as_u64().map(|status| status as u16), error.text("message"));
        let read = status.filter(|status| *status >= 400).zip(error.get("body").as_str()).map(|(status, body)| {
            Failure::kind_of(&Head { status, headers: error.text("headers").into() }, body, self.run.now())
        });
        let kind = match (read, status) {
            (None | Some(FailureKind::Permanent), Some(400 | 422))
                if self.was_clamped && json::words::mentions(said, "token") =>
            {
                FailureKind::OutputLimitTooHigh { most: None }
            }
            (Some(kind), _) => kind,
            (_, Some(status)) if Failure::may_pass(status) => FailureKind::Transient,
            // How the AI SDK reports a connection that failed.
            (_, None) if error.get("isRetryable").as_bool() == Some(true) => FailureKind::Network,
            _ => FailureKind::Permanent,
        };
        // A server may quote the key that it turns down, and only the model's maker knows which text that is.
        let message =
            String::from(if status == Some(401) { "The model request failed with status 401." } else { said });
        let mut stop = Stop::thrown(StopKind::Thrown, "", Thrown { id, message: message.clone() })
            .with(object! { "status": error.get("status") });
        if kind == FailureKind::ContextOverflow {
            stop = stop.blame(StopKind::ContextOverflow, "");
        }
        Failed::Request(Failure { kind, message, status, code: None, request_id: None, retry_after: None }, stop)
    }

    /// Tells the host of the reply that has just been recorded.
    pub fn tell_done(&self) {
        let log = self.run.log();
        let Some(response) = log.responses.last() else { return };
        self.run.shared.port.send(Output::Usage(self.run.handle, response.charge.usage));
        if self.agent.endpoint.is_some() {
            self.run.emit(|| object! { "type": "done", "response": view::response_json(response) });
        }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if self.is_pending {
            self.record_broken();
        }
    }
}

impl Attempt<'_> {
    #[cold]
    fn record_broken(&mut self) {
        let is_oversize = self.text.len() > MAX_REPLY_BYTES || self.reader.as_ref().is_some_and(Reader::is_oversize);
        let mut partial = self.reader.as_mut().map(Reader::partial).unwrap_or_default();
        partial.items.extend((!self.text.is_empty()).then(|| Item::assistant(std::mem::take(&mut self.text))));
        partial.usage = partial.usage.or(self.wasted);
        let is_billed = self.is_billable || self.wasted.is_some() || !partial.items.is_empty();
        let charge = if is_billed { self.charge(&partial, false) } else { self.priced(Usage::default()) };
        let Reply { mut items, response_id, request_id, .. } = partial;
        // Recording a text that was refused for its size would take several times that.
        items.retain(|item| item.kind() == ItemKind::Assistant && !is_oversize);
        model_call::mark_incomplete(&mut items);
        let finish = ReplyFinish::Broken;
        self.run.record(Change::Reply(history::Reply {
            items,
            calls: Vec::new(),
            finish,
            charge,
            response_id,
            request_id,
            guarded: None,
        }));
        if is_billed {
            self.run.shared.port.send(Output::Usage(self.run.handle, charge.usage));
        }
    }
}

#[cold]
fn misbehaved(fault: &str) -> Failed {
    Failed::Stop(Stop::new(StopKind::ModelBehavior, text!("The model's response cannot be used: ", fault)))
}

#[cold]
fn failed(failure: Failure) -> Failed {
    let kind =
        if failure.kind == FailureKind::ContextOverflow { StopKind::ContextOverflow } else { StopKind::Provider };
    let data = object! { "status": failure.status.map(u64::from), "code": failure.code.clone(), "requestId": failure.request_id.clone() };
    let stop = Stop::new(kind, failure.message.clone()).with(data);
    Failed::Request(failure, stop)
}
