//! A history in a protocol's own messages. All but the last are already bytes.

use super::Body;
use crate::json::{self, Value};
use crate::object;
use std::mem::{replace, take};
use std::rc::Rc;

/// How many times as long as a request's head its history is before the request is built around it.
const LONG_HISTORY: usize = 8;
const ENDING_ROOM: usize = 64;

#[derive(Default)]
pub(super) struct Transcript {
    /// Finished messages, with commas between, and around a long history what else the last request had.
    written: Body,
    head_bytes: usize,
    ending_bytes: usize,
    /// Whether a message has been finished, here or in the transcript that this one continues.
    has_written: bool,
    /// The last message, which the next item may still join.
    pub open: Value,
    /// The role of the last message, if that is finished too.
    closed_role: &'static str,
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
        if self.open.is_null() { self.closed_role } else { self.open.text("role") }
    }

    pub fn ends_with_model(&self) -> bool {
        matches!(self.role(), "assistant" | "model")
    }

    /// Finishes the last message and starts `message`.
    pub fn push(&mut self, message: Value) {
        let finished = replace(&mut self.open, message);
        if !finished.is_null() {
            let follows_another = replace(&mut self.has_written, true);
            write_message(self.without_ending(), &finished, follows_another);
        }
    }

    #[inline(never)]
    fn without_ending(&mut self) -> &mut Vec<u8> {
        let out = Rc::make_mut(&mut self.written);
        out.truncate(out.len() - take(&mut self.ending_bytes));
        out
    }

    /// Adds a message that nothing can join, which saves writing it again for the next request.
    pub fn push_whole(&mut self, role: &'static str, message: Value) {
        self.push(message);
        self.push(Value::Null);
        self.closed_role = role;
    }

    /// The last message if it has this role, or else a new one.
    pub fn message(&mut self, role: &'static str) -> &mut Value {
        if self.open.text("role") != role {
            self.push(object! { "role": role });
        }
        &mut self.open
    }

    pub fn add_system(&mut self, text: &str) {
        add_paragraph(&mut self.system, text);
    }

    /// A transcript that goes on from this one without changing it, and holds only what follows `written`.
    #[inline(never)]
    pub fn continuation(&self) -> Transcript {
        let Self { has_written, closed_role, .. } = *self;
        Transcript { has_written, closed_role, open: self.open.clone(), ..Transcript::default() }
    }

    /// `head`, the messages, those of a `continuation`, and the closing brackets.
    pub fn body(&mut self, head: [&[u8]; 2], continuation: Option<Transcript>) -> Body {
        let (length, has_written, open) = (head[0].len() + head[1].len(), self.has_written, take(&mut self.open));
        // Many runs share a head. One keeps a copy of its own only to save moving a history that is far longer.
        let is_in_place = self.head_bytes > 0 || self.written.len() > length * LONG_HISTORY;
        let mut joined = Vec::new();
        let out = if is_in_place {
            self.with_head(head, length)
        } else {
            joined.reserve_exact(length + self.written.len() + ENDING_ROOM);
            [head[0], head[1], &self.written].iter().for_each(|piece| json::put(&mut joined, piece));
            &mut joined
        };
        let end = out.len();
        match continuation {
            Some(more) => {
                json::put(out, &more.written);
                write_message(out, &more.open, more.has_written);
            }
            None => write_message(out, &open, has_written),
        }
        json::put(out, b"]}");
        (self.ending_bytes, self.open) = (if is_in_place { out.len() - end } else { 0 }, open);
        if is_in_place { self.written.clone() } else { Rc::new(joined) }
    }

    #[inline(never)]
    fn with_head(&mut self, head: [&[u8]; 2], length: usize) -> &mut Vec<u8> {
        let before = replace(&mut self.head_bytes, length);
        let out = self.without_ending();
        if length != before {
            let end = out.len();
            // For the room.
            head.iter().for_each(|piece| json::put(out, piece));
            out.copy_within(before..end, length);
            out.truncate(end - before + length);
        }
        out[..head[0].len()].copy_from_slice(head[0]);
        out[head[0].len()..length].copy_from_slice(head[1]);
        out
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
