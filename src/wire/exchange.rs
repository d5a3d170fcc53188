//! What the loop gives a codec and gets back, whatever the protocol.

use super::encoder::Prepared;
use crate::Millis;
use crate::history::{Item, ItemKind, Usage};
use crate::json::Value;
use crate::json::words::{pieces, same};
use crate::{named, typed};
use std::cell::Cell;
use std::rc::Rc;

named! {
    pub enum Protocol {
        Chat = "chat",
        Responses = "responses",
        Anthropic = "anthropic",
        Gemini = "gemini",
    }
}

typed! {
    /// Where a model is served. It has no `Debug`, so that its key cannot be printed.
    #[derive(Clone, PartialEq)]
    pub struct Endpoint {
        pub protocol: Protocol,
        pub model: String,
        pub base_url: String,
        pub api_key: Option<String>,
        /// The caller's own headers, as an object of lower-case names.
        pub headers: Value,
        /// The request is subject to CORS.
        pub browser: bool,
    }
}

typed! {
    /// A function that the model may call, or the shape of its final answer.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct Declaration {
        pub name: String,
        pub description: String,
        /// A JSON Schema as valid JSON text, so that a codec which need not adapt it need not parse it.
        pub schema: String,
        pub strict: bool,
        /// Of a function's result. Only Responses has a place for it.
        pub output_schema: Value,
    }
}

typed! {
    /// The part of a request that stays the same from turn to turn.
    #[derive(Default)]
    pub struct Offer {
        pub functions: Vec<Declaration>,
        /// Tools that the provider runs, passed through as they are.
        pub hosted_tools: Vec<Value>,
        pub output: Option<Declaration>,
        /// The caller's `ModelSettings`. Its `toolChoice` is read from `Prompt` instead.
        pub settings: Value,
        /// Kept here, so that all runs of an agent share it.
        pub encoded: Cell<Option<Box<Prepared>>>,
    }
}

/// The part of a request that may change with each turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prompt<'a> {
    pub instructions: Option<&'a str>,
    /// `auto`, `required`, `none` or a tool's name.
    pub tool_choice: Option<&'a str>,
    /// The most output that the budget allows. It only ever lowers the caller's or the codec's own limit.
    pub output_clamp: Option<u64>,
    /// A user message after the history, for this request only.
    pub note: Option<&'a str>,
    pub stream: bool,
}

/// UTF-8. The encoder may build the next one in the same place, once this has been dropped.
pub type Body = Rc<Vec<u8>>;

pub struct Request {
    pub body: Body,
    /// The output limit that the body carries.
    pub output_limit: Option<u64>,
}

/// The status and headers of a response.
#[derive(Clone, Debug, Default)]
pub struct Head {
    /// 0 for a redirect that a browser hides.
    pub status: u16,
    /// Each lower-case name and each value on a line.
    pub headers: String,
}

impl Head {
    /// The value of the first of `names` that has one, or `""`.
    #[inline(never)]
    pub(super) fn header(&self, names: &[&str]) -> &str {
        let (mut lines, mut best) = (pieces(&self.headers, "\n"), (names.len(), ""));
        while let (Some(name), Some(value)) = (lines.next(), lines.next()) {
            let rank = names.iter().take(best.0).position(|wanted| same(wanted.as_bytes(), name.as_bytes()));
            best = rank.filter(|_| !value.is_empty()).map_or(best, |rank| (rank, value));
        }
        best.1
    }
}

/// A piece of a reply, as it arrives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delta<'a> {
    /// The JSON text of one of the provider's events, before the deltas that it holds.
    Event(&'a str),
    Text {
        text: &'a str,
        item_id: Option<&'a str>,
    },
    Reasoning(&'a str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// A call's `callId` is as the server sent it: it may be empty or repeated.
    pub items: Vec<Item>,
    /// `None` when the server gave no counts.
    pub usage: Option<Usage>,
    pub finish: Finish,
    pub response_id: Option<String>,
    pub request_id: Option<String>,
}

impl Reply {
    /// vLLM says "tool_calls" even when the output limit cut them, and closes their arguments. Only the count shows it.
    pub fn notice_cut_calls(&mut self, protocol: Protocol, output_limit: Option<u64>) {
        let is_at_limit = self.usage.is_some_and(|usage| Some(usage.output_tokens) == output_limit);
        let ends_in_call = self.items.last().is_some_and(|item| item.kind() == ItemKind::Call);
        if protocol == Protocol::Chat && self.finish == Finish::Complete && is_at_limit && ends_in_call {
            self.finish = Finish::Truncated;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Finish {
    #[default]
    Complete,
    /// The output limit cut the reply.
    Truncated,
    /// The model or a filter declined, for this reason.
    Refused(String),
    /// The reply is no answer and the model must be asked again: a paused turn or a malformed call.
    Unfinished,
}

/// Why one request gave no reply. It never holds a key.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    /// Ready to show, with the provider's own words.
    pub message: String,
    pub status: Option<u16>,
    /// The provider's error code or type.
    pub code: Option<String>,
    pub request_id: Option<String>,
    /// How long the server asked us to wait.
    pub retry_after: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FailureKind {
    /// No response came, or its body broke off.
    Network,
    /// The server is busy or broken, and waiting may help.
    Transient,
    /// Waiting cannot help.
    Permanent,
    ContextOverflow,
    /// The output limit sent is more than the model takes; `most` is what the server said it takes.
    OutputLimitTooHigh {
        most: Option<u64>,
    },
    /// The same request belongs at this URL, which has the endpoint's origin.
    Redirect(String),
}
