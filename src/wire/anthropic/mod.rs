//! Anthropic's Messages API. What it needs back is kept under an item's or a part's `providerData.anthropic`.

mod reply;
mod request;

pub(super) struct Anthropic;
