//! Running a tool call that may run, and recording what came of it: a result, a failure or a timeout.

use super::capping::{capped, capped_parts, shorten};
use super::tool_call::{Job, end_in_text, note_sent};
use super::*;
use crate::history::{CallStatus, Change, End, text_output};
use crate::json::{Json, Value};
use crate::{object, text};
use CallStatus::{Error, Ok as Succeeded, Unknown};

const FAILED: &str = "An error occurred while running the tool. Please try again.";

/// A tool's time runs from here, since an observer or a sibling that blocks may have kept it waiting.
pub fn note_start(Link { run, call, question, timeout, .. }: &Link) {
    call.inspect(|call| note_sent(run, *call));
    run.shared.port.swap_deadline(question.get(), timeout.get().map(|timeout| run.now().saturating_add(timeout)));
}

impl Job<'_> {
    pub async fn execute(&self) -> Result<(), Stop> {
        let (run, timeout) = (self.run, self.tool.timeout());
        let link = Link::new(run, Some(self.call), text!(self.call), self.tool.is_agent);
        let key = run.tree().idempotency_key(self.call);
        let asking = Asking::Execute { call: self.call, key, room: self.tool.max_result_bytes(), timeout };
        let question = run.put(asking, Some(run::CALLBACK_TIMEOUT));
        link.timeout.set(timeout);
        question.allow_children(&link);
        let answer = question.answer().await;
        note_sent(run, self.call);
        match answer {
            Answer::Nested(stop) => {
                if stop.kind == StopKind::Interrupted {
                    run.record(Change::Wait(self.call));
                }
                Err(stop)
            }
            Answer::Thrown(thrown) => apart(self.take_error(&link, thrown)).await,
            Answer::TimedOut => apart(self.time_out(timeout.unwrap_or(0))).await,
            Answer::Json(json) if json.starts_with('{') => apart(self.take_failure(&json)).await,
            result => self.deliver(Succeeded, wrap_up::mark_if_partial(&link, result)).await,
        }
    }

    async fn take_error(&self, link: &Link, thrown: Thrown) -> Result<(), Stop> {
        // Its run may have ended well, or in an earlier try, and a callback of the tool have thrown.
        let stop = link.last_stop.take().unwrap_or_else(Stop::interrupted);
        let child = self.run.tree().run_of_call(self.call).filter(|_| self.tool.is_agent);
        let text = child.and_then(|child| report::tell_parent(&self.run.tree(), child, &stop));
        self.fail(Error, text.unwrap_or_else(|| FAILED.into()), thrown).await
    }

    /// A remote tool said that it failed, or its reply was lost on the way.
    async fn take_failure(&self, json: &str) -> Result<(), Stop> {
        let failure = Json::parse(json).unwrap_or_default();
        let text = failure.text("text").to_owned();
        if failure.text("status") == "error" {
            return self.deliver(Error, Answer::Text { length: text.len() as u64, text }).await;
        }
        let told = text!("Tool '", self.name(), "' gave no reply and may have acted. ", self.advice());
        self.end(Unknown, told, Some(text))
    }

    pub async fn deliver(&self, status: CallStatus, result: Answer) -> Result<(), Stop> {
        let room = self.tool.max_result_bytes();
        let output = match result {
            Answer::Text { text, length } => text_output(capped(text, length, room, room)),
            parts => match parts.into_value(Ask::Execute) {
                Ok(Json::List(parts)) => capped_parts(parts, room),
                _ => text_output("The tool ran, but its result could not be read.".into()),
            },
        };
        if self.tool.output_guardrails > 0 {
            // The effect has happened, whatever becomes of the guardrails.
            self.resolve(self.call, status, None);
            match apart(self.guard(Some(status))).await {
                Ok(None) => {}
                Ok(Some(rejection)) => return self.end(status, rejection, None),
                Err(stop) => {
                    return self
                        .end(status, "The tool ran, but a guardrail withheld its result.".into(), None)
                        .and(Err(stop));
                }
            }
        }
        let error = (status == Error).then(|| shorten(output.text("text").into()));
        self.run.record(Change::End(End { call: self.call, status, output, error }));
        Ok(())
    }

    pub async fn fail(&self, status: CallStatus, default: String, thrown: Thrown) -> Result<(), Stop> {
        let error = Some(thrown.message.clone());
        let worded = match self.tool.words_errors {
            None => return self.end(status, default, error),
            Some(false) => Err(Stop::thrown(StopKind::Thrown, "", thrown)),
            Some(true) => {
                self.resolve(self.call, status, error.clone());
                self.word(Ask::ToolErrorText, thrown.id.into()).await
            }
        };
        self.end_as_worded(status, default, error, worded)
    }

    async fn time_out(&self, timeout: Millis) -> Result<(), Stop> {
        let message = text!("Tool '", self.name(), "' timed out after ", timeout, "ms.");
        let default = text!(message, " It may have acted. ", self.advice());
        let worded = if self.tool.raises_timeout {
            let data = object! { "toolName": self.name().to_owned(), "timeoutMs": timeout };
            Err(Stop::new(StopKind::ToolTimeout, message.clone()).with(data))
        } else if self.tool.words_timeout {
            self.word(Ask::ToolTimeoutText, timeout).await
        } else {
            Ok(Json::Null)
        };
        self.end_as_worded(Unknown, default, Some(message), worded)
    }

    /// Has a callback say what went wrong, which is cut as a result is.
    async fn word(&self, kind: Ask, detail: u64) -> Result<Value, Stop> {
        let room = self.tool.max_result_bytes();
        let data = object! { "call": self.call, "detail": detail, "room": room };
        match self.run.question(kind, &data, Some(run::CALLBACK_TIMEOUT)).answer().await {
            Answer::Text { text, length } => Ok(capped(text, length, room, room).into()),
            failed => failed.into_value(kind),
        }
    }

    /// The call gets its answer even when wording it fails the run.
    fn end_as_worded(
        &self,
        status: CallStatus,
        default: String,
        error: Option<String>,
        worded: Result<Value, Stop>,
    ) -> Result<(), Stop> {
        match worded {
            Ok(Json::Str(text)) => {
                end_in_text(self.run, self.call, status, text.into_owned(), error);
                Ok(())
            }
            _ => self.end(status, default, error).and(worded.map(drop)),
        }
    }
}
