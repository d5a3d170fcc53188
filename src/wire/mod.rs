//! Model protocols: requests out, replies in, and which failures are worth another try.

mod exchange;

pub use exchange::*;
