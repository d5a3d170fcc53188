//! Chat Completions, as OpenAI and the many servers that imitate it speak it.

mod calls;
mod reply;
mod request;
mod tags;

pub(super) use calls::CallProgress;
pub(super) use tags::Tags;

pub(super) struct Chat;
