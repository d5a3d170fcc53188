//! What a reply becomes, beyond what the fixtures can say.

use crate::invariants::{PROTOCOLS, Seen, endpoint, head, read};
use crate::{assert_json, sse};
use flyball::history::Usage;
use flyball::wire::Protocol;

fn stream(protocol: Protocol, events: &[&str]) -> Seen {
    read(endpoint(protocol), &head(200), &sse(events), 1)
}

/// Reasoning, then text, then a cut.
const UNFINISHED: [&[&str]; 4] = [
    &[r#"{"choices":[{"delta":{"reasoning":"hm"}}]}"#, r#"{"choices":[{"delta":{"content":"So"}}]}"#],
    &[
        r#"{"type":"response.reasoning_summary_text.delta","item_id":"rs_1","delta":"hm"}"#,
        r#"{"type":"response.output_item.added","item":{"type":"message","id":"msg_1"}}"#,
        r#"{"type":"response.output_text.delta","item_id":"msg_1","delta":"So"}"#,
    ],
    &[
        r#"{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}"#,
        r#"{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"So"}}"#,
    ],
    &[r#"{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"So"}]}}]}"#],
];

#[test]
fn deltas_keep_reasoning_apart_and_a_cut_keeps_what_came() {
    for (protocol, events) in PROTOCOLS.into_iter().zip(UNFINISHED) {
        let seen = stream(protocol, events);
        assert_eq!((&*seen.reasoning, &*seen.text), ("hm", "So"));
        assert_eq!(seen.events, events);
        assert!(seen.outcome.is_err());
        let [reasoning, message] = &seen.partial.items[..] else { panic!("{:?}", seen.partial) };
        assert_eq!(reasoning.text("type"), "reasoning");
        let plain = r#"{"type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","text":"So"}]}"#;
        assert_json(message, plain);
    }
}

#[test]
fn usage_means_the_same_on_every_protocol() {
    let events = [
        r#"{"usage":{"prompt_tokens":100,"completion_tokens":30,"prompt_tokens_details":{"cached_tokens":60},"completion_tokens_details":{"reasoning_tokens":20}}}"#,
        r#"{"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":30,"input_tokens_details":{"cached_tokens":60},"output_tokens_details":{"reasoning_tokens":20}}}}"#,
        r#"{"type":"message_delta","usage":{"input_tokens":40,"output_tokens":30,"cache_read_input_tokens":60,"output_tokens_details":{"thinking_tokens":20}}}"#,
        r#"{"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10,"cachedContentTokenCount":60,"thoughtsTokenCount":20}}"#,
    ];
    let usage =
        Usage { input_tokens: 100, output_tokens: 30, cached_tokens: 60, reasoning_tokens: 20, ..Usage::default() };
    for (protocol, event) in PROTOCOLS.into_iter().zip(events) {
        assert_eq!(stream(protocol, &[event, event]).partial.usage, Some(usage));
    }
}

#[test]
fn counts_of_zero_are_no_counts() {
    let seen = stream(Protocol::Chat, &[r#"{"usage":{"prompt_tokens":0,"completion_tokens":0}}"#, "[DONE]"]);
    assert_eq!(seen.outcome.unwrap().usage, None);
}

#[test]
fn deltas_add_up_to_the_text_whatever_happens_to_a_surrogate_pair() {
    for (pieces, text) in [
        ([r"a\ud83d", r"\uDE00b"], "a😀b"),
        ([r"a\ud83d", "b"], "a\u{FFFD}b"),
        (["a", r"b\ud83d"], "ab\u{FFFD}"),
        ([r"a\ufffd", r"\ude00"], "a\u{FFFD}\u{FFFD}"),
    ] {
        let [first, second] = pieces.map(|piece| format!(r#"{{"choices":[{{"delta":{{"content":"{piece}"}}}}]}}"#));
        let seen = stream(Protocol::Chat, &[&first, &second, "[DONE]"]);
        assert_eq!((&*seen.text, &*seen.outcome.unwrap().items[0].plain_text()), (text, text));
    }
}

#[test]
fn nothing_after_the_end_is_read() {
    let seen = stream(Protocol::Chat, &["[DONE]", r#"{"error":"late"}"#]);
    assert!(seen.outcome.is_ok());
}
