//! One entry of a conversation, in the JSON shape that callers read and pass back in.

use crate::json::{Json, Value};
use crate::object;
use serde::{Deserialize, Serialize};
use std::ops::Deref;
use std::rc::Rc;

/// Kept as JSON, so that members we do not know, such as `providerData`, come through unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Item(Rc<Value>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    System,
    User,
    Assistant,
    Call,
    CallResult,
    Reasoning,
    /// `hosted_tool_call`, `compaction` or `unknown`: only the provider that made it can read it.
    Opaque,
    Invalid,
}

impl Item {
    pub fn new(json: Value) -> Self {
        Self(Rc::new(json))
    }

    pub fn user(text: String) -> Self {
        Self::new(object! { "type": "message", "role": "user", "content": text })
    }

    pub fn assistant(text: String) -> Self {
        let content = vec![object! { "type": "output_text", "text": text }];
        Self::new(object! { "type": "message", "role": "assistant", "status": "completed", "content": content })
    }

    /// The answer to `call`. `output` is `{ type: "text", text }` or a list of input parts.
    pub fn result(call: &Item, status: &'static str, output: Value) -> Self {
        Self::new(object! {
            "type": "function_call_result",
            "name": call.text("name").to_owned(),
            "callId": call.call_id().to_owned(),
            "status": status,
            "output": output,
        })
    }

    pub fn kind(&self) -> ItemKind {
        match (self.text("type"), self.text("role")) {
            ("message" | "", "user") => ItemKind::User,
            ("message" | "", "assistant") => ItemKind::Assistant,
            ("message" | "", "system" | "developer") => ItemKind::System,
            ("function_call", _) => ItemKind::Call,
            ("function_call_result", _) => ItemKind::CallResult,
            ("reasoning", _) => ItemKind::Reasoning,
            ("hosted_tool_call" | "compaction" | "unknown", _) => ItemKind::Opaque,
            _ => ItemKind::Invalid,
        }
    }

    pub fn call_id(&self) -> &str {
        self.text("callId")
    }

    /// The text of a message or a call result, with its parts joined.
    pub fn plain_text(&self) -> String {
        let is_result = self.kind() == ItemKind::CallResult;
        match self.get(if is_result { "output" } else { "content" }) {
            Json::Str(text) => text.to_string(),
            Json::List(parts) => parts.iter().map(|part| part.text("text")).collect(),
            part => part.text("text").to_owned(),
        }
    }

    pub fn edit(&mut self) -> &mut Value {
        Rc::make_mut(&mut self.0)
    }
}

impl Deref for Item {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
