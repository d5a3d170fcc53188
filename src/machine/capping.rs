//! Cutting a tool's result or error down to size.

use crate::json::{Json, Value};
use crate::text;

/// An error's message is kept for the report up to this size.
const MAX_ERROR_BYTES: usize = 2_000;

pub fn shorten(mut error: String) -> String {
    cut(&mut error, MAX_ERROR_BYTES);
    error
}

fn cut(text: &mut String, max_bytes: usize) -> bool {
    let end = (0..=max_bytes.min(text.len())).rev().find(|end| text.is_char_boundary(*end));
    let end = end.filter(|end| *end < text.len());
    end.inspect(|end| text.truncate(*end)).is_some()
}

/// Cuts text, visibly, to what is `left` of the `room` for a result of `length` characters.
pub fn capped(mut text: String, length: u64, left: usize, room: usize) -> String {
    if cut(&mut text, left) {
        text.shrink_to_fit();
        text += &text!("\n[The result was truncated to its first ", room, " bytes. It had ", length, " characters.]");
    }
    text
}

/// Drops the text parts after the one that is cut. Each comes with the `length` of them all.
#[inline(never)]
pub fn capped_parts(parts: Vec<Value>, room: usize) -> Value {
    let mut left = Some(room);
    let within_room = |mut part: Value| {
        let Some(text) = part.get("text").as_str().map(String::from) else { return Some(part) };
        let (length, before) = (part.take("length").as_u64().unwrap_or(0), left?);
        left = before.checked_sub(text.len());
        part.set("text", capped(text, length, before, room));
        Some(part)
    };
    parts.into_iter().filter_map(within_room).collect::<Json>()
}
