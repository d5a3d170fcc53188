//! Gemini's `generateContent`. What it needs back is kept under an item's or a part's `providerData.gemini`.

mod reply;
mod request;

pub(super) struct Gemini;
