//! A history in a protocol's own messages. All but the last are already bytes.

use super::tree::shape;
use crate::json::{self, Json, Value};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Transcript {
    /// Finished messages, with commas between.
    pub written: Rc<Vec<u8>>,
    /// Whether a message has been finished, here or in the transcript that this one continues.
    has_written: bool,
    /// The last message, which the next item may still join.
    pub open: Value,
    /// Images and files from tool results, for protocols that take them only in a user message.
    pub attachments: Vec<Value>,
    /// The text of system messages, for protocols that keep it outside the history.
    pub system: String,
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        !self.has_written && self.open.is_null()
    }

    pub fn role(&self) -> &str {
        self.open.text("role")
    }

    pub fn ends_with_model(&self) -> bool {
        matches!(self.role(), "assistant" | "model")
    }

    /// Finishes the last message and starts `message`.
    pub fn push(&mut self, message: Value) {
        let finished = std::mem::replace(&mut self.open, message);
        if !finished.is_null() {
            let written = Rc::make_mut(&mut self.written);
            if std::mem::replace(&mut self.has_written, true) {
                written.push(b',');
            }
            json::write(written, &finished);
        }
    }

    /// The last message if it has this role, or else a new one.
    pub fn message(&mut self, role: &'static str) -> &mut Value {
        if self.role() != role {
            self.push(shape! { "role": role });
        }
        &mut self.open
    }

    pub fn add_system(&mut self, text: &str) {
        if !self.system.is_empty() && !text.is_empty() {
            self.system.push_str("\n\n");
        }
        self.system.push_str(text);
    }

    /// A transcript that goes on from this one without changing it, and holds only what follows `written`.
    pub fn continuation(&self) -> Transcript {
        Transcript { has_written: self.has_written, open: self.open.clone(), ..Transcript::default() }
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.push(Json::Null);
        Rc::unwrap_or_clone(self.written)
    }
}
