//! Servers with no reasoning parser leave it at the start of the content, between `<think>` tags.

use crate::json::words::cut;
use crate::wire::draft::Kind;

pub const OPEN: &str = "<think>";
pub const CLOSE: &str = "</think>";

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    JustAfter,
    Answer,
}

#[derive(Default)]
pub(in crate::wire) struct Tags {
    place: Place,
    /// What may turn out to be the first part of a tag.
    held: String,
}

impl Tags {
    pub fn is_past(&self) -> bool {
        self.place == Place::Answer
    }

    /// The start of an answer that looked like a tag until the reply ended.
    pub fn unfinished_answer(&self) -> &str {
        if self.place == Place::Start { &self.held } else { "" }
    }

    /// Splits a piece of content into reasoning and answer. Either may be empty.
    pub fn split(&mut self, piece: &str) -> [(Kind, String); 2] {
        let text = std::mem::take(&mut self.held) + piece;
        let (mut thought, mut rest) = ("", &*text);
        if self.place == Place::Start {
            let start = rest.trim_ascii_start();
            if let Some(inside) = start.strip_prefix(OPEN) {
                (self.place, rest) = (Place::Inside, inside);
            } else if !OPEN.starts_with(start) {
                self.place = Place::Answer;
            } else if !start.is_empty() {
                self.held.push_str(std::mem::take(&mut rest));
            }
        }
        if self.place == Place::Inside {
            if let Some(parts) = cut(rest, CLOSE) {
                (self.place, (thought, rest)) = (Place::JustAfter, parts);
            } else {
                let tail = (1..CLOSE.len()).find(|length| rest.as_bytes().ends_with(&CLOSE.as_bytes()[..*length]));
                let (before, held) = rest.split_at_checked(rest.len() - tail.unwrap_or(0)).unwrap_or((rest, ""));
                self.held.push_str(held);
                (thought, rest) = (before, "");
            }
        }
        if self.place == Place::JustAfter {
            rest = rest.trim_ascii_start();
            self.place = if rest.is_empty() { Place::JustAfter } else { Place::Answer };
        }
        [(Kind::Reasoning, thought.into()), (Kind::Text, rest.into())]
    }
}
