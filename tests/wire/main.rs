//! The codecs, through `Encoder` and `Reader`. Whole runs on the same fixtures are in `tests/js/wire-cases.test.mjs`.

mod failures;
mod histories;
mod invariants;
mod limits;
mod properties;
mod replies;
mod requests;

use flyball::json::{Json, Value};

fn json(text: &str) -> Value {
    Json::parse(text).unwrap_or_else(|error| panic!("{error:?} in {text}")).owned()
}

/// Equal but for the order of members.
#[track_caller]
fn assert_json(found: &Json, expected: &str) {
    assert_eq!(found.fingerprint(0), json(expected).fingerprint(0), "found {}", flyball::json::to_string(found));
}

fn sse(events: &[&str]) -> Vec<u8> {
    events.iter().flat_map(|event| format!("data: {event}\n\n").into_bytes()).collect()
}
