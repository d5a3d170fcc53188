//! Model protocols: requests out, replies in, and which failures are worth another try.
//!
//! `Encoder` and `Reader` do what all protocols share. Each protocol's folder holds only its dialect.

mod address;
mod anthropic;
mod chat;
mod draft;
mod encoder;
mod exchange;
mod failure;
mod gemini;
mod parts;
mod reader;
mod responses;
mod retry;
mod schema;
mod settings;
mod sse;
mod transcript;

pub use draft::{MAX_BLOCKS_PER_REPLY, MAX_CALLS_PER_TURN, MAX_REPLY_BYTES, OVERSIZE};
pub use encoder::Encoder;
pub use exchange::*;
pub use reader::{MAX_EVENT_BYTES, MAX_STREAM_BYTES, Reader};
pub use retry::RetrySettings;

// Inlined, these would let LLVM call a protocol directly, which keeps it in the browser's core instead of its part.
impl Protocol {
    #[inline(never)]
    fn requests(self) -> &'static dyn encoder::RequestFormat {
        match self {
            Protocol::Chat => &chat::Chat,
            Protocol::Responses => &responses::Responses,
            Protocol::Anthropic => &anthropic::Anthropic,
            Protocol::Gemini => &gemini::Gemini,
        }
    }

    #[inline(never)]
    fn replies(self) -> &'static dyn reader::ReplyFormat {
        match self {
            Protocol::Chat => &chat::Chat,
            Protocol::Responses => &responses::Responses,
            Protocol::Anthropic => &anthropic::Anthropic,
            Protocol::Gemini => &gemini::Gemini,
        }
    }

    fn title(self) -> &'static str {
        match self {
            Protocol::Chat => "Chat Completions",
            Protocol::Responses => "Responses",
            Protocol::Anthropic => "Anthropic Messages",
            Protocol::Gemini => "Gemini",
        }
    }
}
