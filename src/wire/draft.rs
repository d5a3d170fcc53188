//! A reply while it arrives: blocks that grow, and the counts seen so far.

use super::{Delta, Finish, Offer};
use crate::history::Usage;
use crate::json::{self, Json, Value, string};
use crate::object;
use std::rc::Rc;

pub const MAX_CALLS_PER_TURN: usize = 1000;
pub const MAX_BLOCKS_PER_REPLY: usize = 10_000;
/// The most text, arguments and provider data kept from one reply.
pub const MAX_REPLY_BYTES: usize = 32 << 20;
pub const OVERSIZE: &str = "the reply is larger than the limit of 32 MiB";

const REPLACEMENT: &str = "\u{FFFD}";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Text,
    Refusal,
    Reasoning,
    Call,
    Opaque,
}

#[derive(Clone, Default)]
pub(super) struct Block {
    pub kind: Kind,
    /// The server's index. It is only a label: it may be missing, repeated or huge.
    pub label: Option<u64>,
    pub id: String,
    pub name: String,
    /// Text, reasoning or arguments.
    pub text: String,
    /// Whatever else the provider wants back.
    pub data: Value,
    /// The server has closed the block.
    pub is_done: bool,
    pub progress: super::chat::CallProgress,
    /// `text` ends in a U+FFFD that stands for this first half of a surrogate pair.
    half: Option<u32>,
}

/// The event being read, and who hears of its deltas.
pub(super) struct Feed<'a> {
    pub raw: &'a str,
    pub name: &'a str,
    pub on: &'a mut dyn FnMut(Delta),
}

/// An error in the shape that providers use, so that one reader serves theirs and ours.
pub(super) type Fault = Value;

pub(super) fn fault(code: &'static str, message: &str) -> Fault {
    object! { "code": code, "message": string(message) }
}

pub(super) struct Draft {
    /// What the request offered. The tools' names settle where a name that comes in pieces ends.
    pub offer: Rc<Offer>,
    pub blocks: Vec<Block>,
    /// Set once the server has said how the reply ended.
    pub finish: Option<Finish>,
    /// Nothing more will come.
    pub over: bool,
    /// The reply is one JSON body, not a stream.
    pub whole: bool,
    pub response_id: String,
    pub tags: super::chat::Tags,
    pub counts: Counts,
    pub kept_bytes: usize,
    /// The size of the current event, until `keep` has counted it.
    pub event_bytes: usize,
    calls: usize,
}

/// Input, output, cache reads, cache writes, reasoning, and one more that each protocol chooses.
pub(super) type Counts = [u64; 6];

pub(super) fn usage([input, output, cached, written, reasoning, _]: Counts) -> Usage {
    Usage {
        input_tokens: input,
        output_tokens: output,
        cached_tokens: cached.min(input),
        cache_write_tokens: written.min(input.saturating_sub(cached)),
        reasoning_tokens: reasoning.min(output),
        estimated: false,
    }
}

/// For OpenAI's protocols, whose last count is the total. xAI and Gemini leave reasoning out of the output's count.
pub(super) fn usage_with_total(mut counts: Counts) -> Usage {
    let [input, output, _, _, reasoning, total] = counts;
    if total == 0 && reasoning > output {
        counts[1] += reasoning;
    } else if input > 0 {
        counts[1] = output.max(total.saturating_sub(input));
    }
    usage(counts)
}

impl Draft {
    pub fn new(offer: Rc<Offer>) -> Self {
        let (blocks, finish, over, whole, response_id, tags, counts, kept_bytes, event_bytes, calls) =
            Default::default();
        Self { offer, blocks, finish, over, whole, response_id, tags, counts, kept_bytes, event_bytes, calls }
    }

    /// Starts a block and gives its place.
    pub fn open(&mut self, kind: Kind, label: Option<u64>) -> Result<usize, Fault> {
        self.calls += usize::from(kind == Kind::Call);
        if self.calls > MAX_CALLS_PER_TURN {
            return Err(fault("reply_too_large", "the reply has more than 1000 tool calls, the limit for one turn"));
        }
        if self.blocks.len() >= MAX_BLOCKS_PER_REPLY {
            return Err(fault("reply_too_large", "the reply has more than 10000 blocks, the limit for one turn"));
        }
        self.blocks.push(Block { kind, label, ..Block::default() });
        Ok(self.blocks.len() - 1)
    }

    /// Forgets the blocks from `at` on.
    pub fn rewind(&mut self, at: usize) {
        self.blocks.truncate(at);
        self.calls = self.blocks.iter().filter(|block| block.kind == Kind::Call).count();
    }

    pub fn find(&self, wanted: &dyn Fn(&Block) -> bool) -> Option<usize> {
        self.blocks.iter().rposition(wanted)
    }

    /// The latest block of this kind, or a new one.
    pub fn latest(&mut self, kind: Kind) -> Result<usize, Fault> {
        self.find(&|block| block.kind == kind).map_or_else(|| self.open(kind, None), Ok)
    }

    /// A block's data, for storing part of the current event, which then counts towards the reply's size.
    pub fn keep(&mut self, at: usize) -> &mut Value {
        self.kept_bytes += std::mem::take(&mut self.event_bytes);
        &mut self.blocks[at].data
    }

    pub fn name_response(&mut self, id: &str) {
        if self.response_id.is_empty() {
            self.response_id.push_str(id);
        }
    }

    /// A gateway that loses its upstream may ask again and splice the second reply into the same stream.
    pub fn begin(&self, id: &str) -> Result<(), Fault> {
        if self.blocks.is_empty() || self.response_id.is_empty() || self.response_id == id {
            return Ok(());
        }
        Err(fault("server_error", "a second reply began before the first had ended"))
    }

    /// Counts may come once, late or as running totals, so the latest that is not zero holds.
    pub fn count(&mut self, usage: &Json, paths: &[&str; 6]) {
        if usage.is_null() {
            return;
        }
        for (count, paths) in self.counts.iter_mut().zip(paths) {
            // The cap keeps sums of counts from overflowing.
            *count = usage.first_of(paths).as_u64().filter(|n| *n > 0).map_or(*count, |n| n.min(1 << 48));
        }
    }

    /// Adds to a block's text and passes it on. A surrogate pair that two events share is rejoined.
    pub fn append(&mut self, at: usize, mut piece: &str, feed: &mut Feed) {
        if piece.is_empty() {
            return;
        }
        self.kept_bytes += piece.len();
        let block = &mut self.blocks[at];
        let mut from = block.text.len();
        if let Some(high) = block.half.take() {
            from = from.saturating_sub(REPLACEMENT.len());
            if let (Some(rest), Some(low)) = (piece.strip_prefix(REPLACEMENT), edge_surrogate(feed.raw, 0xDC00)) {
                block.text.pop();
                block.text.push(char::from_u32(0x10000 + (high << 10) + low).unwrap_or_default());
                piece = rest;
            }
        }
        json::put_text(&mut block.text, piece);
        let mut to = block.text.len();
        if piece.ends_with(REPLACEMENT) {
            block.half = edge_surrogate(feed.raw, 0xD800);
            to -= block.half.map_or(0, |_| REPLACEMENT.len());
        }
        block.announce(block.text.get(from..to).unwrap_or(""), feed.on);
    }

    /// Passes on the halves of pairs that were never completed.
    pub fn release_halves(&self, on: &mut dyn FnMut(Delta)) {
        for block in self.blocks.iter().filter(|block| block.half.is_some()) {
            block.announce(REPLACEMENT, on);
        }
    }
}

/// The ten bits of an escaped surrogate in `raw`: a first half that ends a string, or a second that starts one.
#[cold]
fn edge_surrogate(raw: &str, base: u32) -> Option<u32> {
    raw.as_bytes().windows(7).find_map(|window| {
        let escape = if base == 0xD800 { window.strip_suffix(b"\"") } else { window.strip_prefix(b"\"") };
        let digits = escape?.strip_prefix(b"\\u")?;
        let unit = digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?))?;
        unit.checked_sub(base).filter(|bits| *bits < 0x400)
    })
}

/// An index of any type: some servers send a string, or -1.
pub(super) fn label(index: &Json) -> Option<u64> {
    if let Json::Int(index) = index { Some(*index as u64) } else { (!index.is_blank()).then(|| index.fingerprint(0)) }
}

/// Arguments as text, whether or not the server had parsed them.
pub(super) fn arguments_text<'a>(arguments: &'a Json) -> std::borrow::Cow<'a, str> {
    match arguments {
        Json::Null | Json::Str(_) => arguments.str().into(),
        parsed => json::to_string(parsed).into(),
    }
}

impl Block {
    fn announce(&self, text: &str, on: &mut dyn FnMut(Delta)) {
        match self.kind {
            _ if text.is_empty() => {}
            Kind::Text => on(Delta::Text { text, item_id: Some(&*self.id).filter(|id| !id.is_empty()) }),
            Kind::Reasoning => on(Delta::Reasoning(text)),
            _ => {}
        }
    }

    pub fn replace_text(&mut self, text: &str) {
        self.half = None;
        text.clone_into(&mut self.text);
    }

    pub fn call_item(&self) -> Value {
        let arguments = if matches!(self.text.trim_ascii(), "" | "null") { "{}" } else { &self.text };
        object! {
            "type": "function_call",
            "callId": &self.id,
            "name": &self.name,
            "status": "completed",
            "arguments": string(arguments),
        }
    }

    /// The block as a part of an assistant message.
    pub fn part(&self) -> Value {
        match self.kind {
            Kind::Refusal => object! { "type": "refusal", "refusal": &self.text },
            _ => object! { "type": "output_text", "text": &self.text },
        }
    }

    pub fn reasoning_item(&self) -> Value {
        let mut item = object! { "type": "reasoning", "content": Vec::new() };
        if !self.text.is_empty() {
            item.add("content", object! { "type": "input_text", "text": &self.text });
        }
        item
    }
}

/// Adds `part` to the message that `items` ends with, or to a new one, so that one answer is one item.
pub(super) fn add_part(items: &mut Vec<Value>, part: Value) {
    match items.last_mut().filter(|last| last.is("type", "message")) {
        Some(message) => message.add("content", part),
        None => {
            let mut message =
                object! { "type": "message", "role": "assistant", "status": "completed", "content": vec![part] };
            // A thought or an unknown block keeps its place, but does not end the answer as a tool's call does.
            if items
                .iter()
                .rfind(|item| !item.is("type", "reasoning unknown"))
                .is_some_and(|item| item.is("type", "message"))
            {
                message.put("providerData.continues", true);
            }
            items.push(message);
        }
    }
}
