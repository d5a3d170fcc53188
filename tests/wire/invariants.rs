//! What must hold for any bytes from a server. The fuzzers in `fuzz/` use this file too.

use flyball::history::{Item, ItemKind};
use flyball::json::Json;
use flyball::object;
use flyball::wire::{Delta, Encoder, Endpoint, Failure, Head, Offer, Prompt, Protocol, Reader, Reply, Request};
use std::rc::Rc;

pub const PROTOCOLS: [Protocol; 4] = [Protocol::Chat, Protocol::Responses, Protocol::Anthropic, Protocol::Gemini];
pub const KEY: &str = "sk-not-for-logs";
pub const NOW: u64 = 1_700_000_000_000;

pub fn endpoint(protocol: Protocol) -> Endpoint {
    let (model, base_url) = ("test-model".to_owned(), "https://llm.test/v1".to_owned());
    Endpoint { protocol, model, base_url, api_key: Some(KEY.to_owned()), headers: Json::Null, browser: false }
}

pub fn head(status: u16) -> Head {
    Head { status, headers: String::new() }
}

/// All that a caller can see of one response.
#[derive(Debug, PartialEq)]
pub struct Seen {
    pub outcome: Result<Reply, Failure>,
    pub partial: Reply,
    pub events: Vec<String>,
    pub text: String,
    pub reasoning: String,
}

pub fn read(endpoint: Endpoint, head: &Head, body: &[u8], chunk_size: usize) -> Seen {
    let mut reader = Reader::new(Rc::new(endpoint), Rc::default(), head.clone(), NOW);
    let (mut events, mut text, mut reasoning) = (Vec::new(), String::new(), String::new());
    let on = &mut |delta: Delta| match delta {
        Delta::Event(event) => events.push(event.to_owned()),
        Delta::Text { text: piece, .. } => text.push_str(piece),
        Delta::Reasoning(piece) => reasoning.push_str(piece),
    };
    let stop = body.chunks(chunk_size).map(|chunk| reader.push(chunk, on)).find(|pushed| *pushed != Ok(false));
    let outcome = stop.unwrap_or(Ok(true)).and_then(|_| reader.finish(on));
    Seen { outcome, partial: reader.partial(), events, text, reasoning }
}

pub fn body_text(request: &Request) -> String {
    String::from_utf8(request.body.to_vec()).expect("UTF-8")
}

/// The outcome does not depend on how the bytes are split, no failure shows the key, and whatever was read can be
/// sent on to every protocol as valid JSON.
pub fn check_body(protocol: Protocol, body: &[u8]) {
    let whole = read(endpoint(protocol), &head(200), body, usize::MAX);
    assert_eq!(whole, read(endpoint(protocol), &head(200), body, 1 + body.len() % 61));
    let refused = read(endpoint(protocol), &head(400), body, usize::MAX).outcome;
    for failure in [whole.outcome.err(), Some(refused.expect_err("a 400 is a failure"))].into_iter().flatten() {
        assert!(!format!("{failure:?}").contains(KEY));
    }
    let mut history = vec![Item::user("go".to_owned())];
    history.extend(whole.partial.items.iter().cloned());
    for call in whole.partial.items.iter().filter(|item| item.kind() == ItemKind::Call) {
        history.push(Item::result(call, "completed", object! { "type": "text", "text": "ok" }));
    }
    for target in PROTOCOLS {
        let mut encoder = Encoder::new(Rc::new(endpoint(target)));
        let request = encoder.request(&history, &Rc::new(Offer::default()), &Prompt::default());
        Json::parse_own(&body_text(&request.expect("a reply can be sent back"))).expect("the request is JSON");
    }
}

/// A stream reads the same a byte at a time, and with any of the three line endings.
pub fn check_framing(lines: &[u8]) {
    let with_ending = |ending: &[u8]| {
        let lines: Vec<&[u8]> = lines.split(|byte| matches!(byte, b'\r' | b'\n')).collect();
        [b": a stream", ending, &lines.join(ending)].concat()
    };
    let seen = |body: &[u8], chunk_size| read(endpoint(Protocol::Chat), &head(200), body, chunk_size);
    let expected = seen(&with_ending(b"\n"), usize::MAX);
    assert_eq!(expected, seen(&with_ending(b"\r\n"), 1));
    assert_eq!(expected, seen(&with_ending(b"\r"), 7));
}
