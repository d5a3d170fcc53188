//! Every way in which a run can end short of its answer.

use super::Thrown;
use crate::budget::limits::Limit;
use crate::json::{self, Json, Value};
use crate::named;
use crate::{object, text};
use std::ops::Deref;
use std::rc::Rc;

named! {
    /// The host turns each into an error class. Those that a handler can take are named as its key.
    pub enum StopKind {
        /// Waiting for an approval, which is no error.
        Interrupted = "interrupted",
        Aborted = "aborted",
        MaxTurns = "maxTurns",
        Limit = "limit",
        Loop = "loop",
        ModelRefusal = "modelRefusal",
        InvalidFinalOutput = "invalidFinalOutput",
        OutputTruncated = "outputTruncated",
        ContextOverflow = "contextOverflow",
        Provider = "provider",
        ModelTimeout = "modelTimeout",
        ModelBehavior = "modelBehavior",
        ToolCall = "toolCall",
        ToolTimeout = "toolTimeout",
        ToolGuardrail = "toolGuardrail",
        InputGuardrail = "inputGuardrail",
        OutputGuardrail = "outputGuardrail",
        GuardrailFailed = "guardrailFailed",
        CallbackTimeout = "callbackTimeout",
        RecursionLimit = "recursionLimit",
        User = "user",
        Store = "store",
        Conflict = "conflict",
        /// The caller's own code threw, and its error is passed on as it is.
        Thrown = "thrown",
    }
}

#[derive(Clone, Debug)]
pub struct Stop(Rc<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub kind: StopKind,
    pub message: String,
    /// The host's id for what was thrown.
    pub cause: Option<u32>,
    /// Members for the error object.
    pub data: Value,
    /// The run whose budget or journal this is about. Every run below it stops too.
    pub scope: Option<usize>,
}

impl Stop {
    pub fn new(kind: StopKind, message: String) -> Self {
        Self(Rc::new(Details { kind, message, cause: None, data: Json::Null, scope: None }))
    }

    /// A mistake of the caller's. It is never passed off to a parent's model as a tool error.
    pub fn user(message: String) -> Self {
        Self::new(StopKind::User, message)
    }

    pub fn interrupted() -> Self {
        Self::new(StopKind::Interrupted, String::new())
    }

    pub fn thrown(kind: StopKind, prefix: &str, thrown: Thrown) -> Self {
        let mut stop = Self::new(kind, text!(prefix, thrown.message));
        Rc::make_mut(&mut stop.0).cause = Some(thrown.id);
        stop
    }

    #[cold]
    pub fn limit(limit: Limit, max: u64, scope: usize) -> Self {
        let message = text!("Limit ", limit.key(), " (", json::to_string(&limit.shown(max)), ") exceeded");
        Self::new(StopKind::Limit, message).with(object! { "limit": limit.key() }).within(scope)
    }

    pub fn with(mut self, data: Value) -> Self {
        Rc::make_mut(&mut self.0).data = data;
        self
    }

    pub fn adding(mut self, sentence: &str) -> Self {
        Rc::make_mut(&mut self.0).message.push_str(sentence);
        self
    }

    pub fn within(mut self, scope: usize) -> Self {
        Rc::make_mut(&mut self.0).scope = Some(scope);
        self
    }

    /// Gives an error that the caller's code threw a kind of ours.
    #[cold]
    pub fn blame(mut self, kind: StopKind, prefix: &str) -> Self {
        if self.kind == StopKind::Thrown {
            let details = Rc::make_mut(&mut self.0);
            details.kind = kind;
            details.message.insert_str(0, prefix);
        }
        self
    }

    /// It belongs to a run above `run`, so `run` may not handle it or wrap it up.
    pub fn is_above(&self, run: usize) -> bool {
        self.scope.is_some_and(|scope| scope != run)
    }

    /// A limit that leaves the calls in flight only a moment. Those within `toolCalls` were allowed, and may finish.
    pub fn hurries_calls(&self) -> bool {
        self.kind == StopKind::Limit && self.data.text("limit") != "toolCalls"
    }

    /// The caller's code threw this in passing on the error of `other`.
    pub fn quotes(&self, other: &Stop) -> bool {
        self.message.ends_with(&other.message)
    }

    /// An error handler may answer it.
    pub fn can_be_handled(&self) -> bool {
        use StopKind::*;
        matches!(
            self.kind,
            MaxTurns | Limit | Loop | RecursionLimit | ModelRefusal | InvalidFinalOutput | OutputTruncated
        )
    }

    pub fn reason(&self) -> &'static str {
        match self.kind {
            StopKind::Interrupted => "interrupted",
            StopKind::Aborted => "aborted",
            StopKind::MaxTurns => "max_turns",
            StopKind::Limit => "limit",
            StopKind::Loop => "loop",
            StopKind::RecursionLimit => "recursion_limit",
            _ => "error",
        }
    }

    pub fn to_json(&self) -> Json<'_> {
        object! { "kind": self.kind.name(), "message": &*self.message, "cause": self.cause.map(u64::from), "data": self.data.borrowed() }
    }
}

impl Deref for Stop {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}
