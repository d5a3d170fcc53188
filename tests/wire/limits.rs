//! Input past a stated limit is refused at that limit.

use crate::invariants::{NOW, PROTOCOLS, endpoint, head, read};
use flyball::wire::*;
use std::rc::Rc;

/// Sends `start`, then `again` without end. Gives the failure, and how many bytes it took.
fn endless(protocol: Protocol, status: u16, start: &str, again: &str) -> (Failure, usize) {
    let mut reader = Reader::new(Rc::new(endpoint(protocol)), Rc::default(), head(status), NOW);
    let (mut chunk, mut sent) = (start, 0);
    loop {
        sent += chunk.len();
        assert!(sent <= 2 * MAX_STREAM_BYTES, "nothing stopped it");
        match reader.push(chunk.as_bytes(), &mut |_| {}) {
            Ok(false) => chunk = again,
            Ok(true) => return (reader.finish(&mut |_| {}).unwrap_err(), sent),
            Err(failure) => return (failure, sent),
        }
    }
}

#[track_caller]
fn assert_refused((failure, sent): (Failure, usize), limit: usize, words: &str) {
    assert_eq!(failure.kind, FailureKind::Permanent);
    assert!(failure.message.contains(words), "{}", failure.message);
    assert!((limit..limit + (2 << 20)).contains(&sent), "it took {sent} bytes");
}

#[test]
fn an_endless_line_event_or_body_is_refused() {
    let filler = "x".repeat(1 << 20);
    assert_refused(endless(Protocol::Chat, 200, "data: ", &filler), MAX_EVENT_BYTES, "16 MiB");
    assert_refused(endless(Protocol::Chat, 200, "", &format!("data: {filler}\n")), MAX_EVENT_BYTES, "16 MiB");
    assert_refused(endless(Protocol::Gemini, 200, "{\"a\":\"", &filler), MAX_EVENT_BYTES, "16 MiB");
}

#[test]
fn an_endless_stream_is_refused() {
    let filler = "x".repeat(1 << 20);
    assert_refused(endless(Protocol::Chat, 200, "", &format!(": {filler}\n\n")), MAX_STREAM_BYTES, "128 MiB");
    let text = format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{filler}\"}}}}]}}\n\n");
    assert_refused(endless(Protocol::Chat, 200, "", &text), MAX_REPLY_BYTES, "32 MiB");
}

#[test]
fn an_endless_error_is_cut_short() {
    let (failure, sent) = endless(Protocol::Chat, 500, "", &"é".repeat(1000));
    assert!(sent < 2 << 20 && failure.message.len() < 2100 && failure.message.ends_with('…'));
}

#[test]
fn the_call_past_the_limit_is_refused_as_it_arrives() {
    let calls = [
        r#"{"choices":[{"delta":{"tool_calls":[{"function":{"name":"now","arguments":"{}"}}]}}]}"#,
        r#"{"type":"response.output_item.added","item":{"type":"function_call","name":"now"}}"#,
        r#"{"type":"content_block_start","content_block":{"type":"tool_use","name":"now"}}"#,
        r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"now"}}]}}]}"#,
    ];
    for (protocol, call) in PROTOCOLS.into_iter().zip(calls) {
        let event = format!("data: {call}\n\n");
        let (failure, sent) = endless(protocol, 200, "", &event);
        assert_eq!(sent / event.len(), MAX_CALLS_PER_TURN + 1);
        assert_refused((failure, 0), 0, "1000 tool calls");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let body = "{\"a\":".repeat(100_000);
    let failure = read(endpoint(Protocol::Chat), &head(200), body.as_bytes(), usize::MAX).outcome.unwrap_err();
    assert_refused((failure, 0), 0, "100 levels");
}
