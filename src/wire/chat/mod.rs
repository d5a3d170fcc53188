//! Chat Completions, as OpenAI and the many servers that imitate it speak it.

mod calls;
mod reply;
mod request;

pub(super) use calls::CallProgress;

pub(super) struct Chat;
