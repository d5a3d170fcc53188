//! OpenAI's Responses API.

mod reply;
mod request;

pub(super) struct Responses;
