//! A history in a protocol's own messages. All but the last are already bytes.

use crate::json::{self, Value};
use crate::object;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Transcript {
    /// Finished messages, with commas between.
    pub written: Rc<Vec<u8>>,
    /// Whether a message has been finished, here or in the transcript that this one continues.
    has_written: bool,
    /// The last message, which the next item may still join.
    pub open: Value,
    /// The last message is finished too, and `open` has only its role.
    is_closed: bool,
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
        if !std::mem::take(&mut self.is_closed) {
            write_message(Rc::make_mut(&mut self.written), &finished, self.has_written);
            self.has_written |= !finished.is_null();
        }
    }

    /// Adds a message that nothing can join, which saves writing it again for the next request.
    pub fn push_whole(&mut self, message: Value) {
        let role = object! { "role": message.get("role") };
        self.push(message);
        self.push(role);
        self.is_closed = true;
    }

    /// The last message if it has this role, or else a new one.
    pub fn message(&mut self, role: &'static str) -> &mut Value {
        if self.role() != role {
            self.push(object! { "role": role });
        }
        &mut self.open
    }

    pub fn add_system(&mut self, text: &str) {
        add_paragraph(&mut self.system, text);
    }

    /// A transcript that goes on from this one without changing it, and holds only what follows `written`.
    pub fn continuation(&self) -> Transcript {
        let Self { has_written, is_closed, .. } = *self;
        Transcript { has_written, is_closed, open: self.open.clone(), ..Transcript::default() }
    }

    /// The last message, as it would follow `written`.
    pub fn open_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_message(&mut bytes, if self.is_closed { &Value::Null } else { &self.open }, self.has_written);
        bytes
    }
}

pub(super) fn add_paragraph(to: &mut String, text: &str) {
    if !to.is_empty() && !text.is_empty() {
        to.push_str("\n\n");
    }
    to.push_str(text);
}

fn write_message(out: &mut Vec<u8>, message: &Value, follows_another: bool) {
    if !message.is_null() {
        json::put(out, if follows_another { b"," } else { b"" });
        json::write(out, message);
    }
}
