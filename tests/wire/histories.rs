//! Histories as messages: order, roles, ids, media, and what goes back to whom.

use crate::invariants::{PROTOCOLS, body_text, endpoint, head, read};
use crate::{assert_json, json};
use flyball::history::{Item, ItemKind};
use flyball::json::{Value, to_string};
use flyball::object;
use flyball::wire::Protocol::*;
use flyball::wire::{Encoder, Endpoint, Offer, Prompt};
use std::rc::Rc;

fn user(text: &str) -> Item {
    Item::user(text.to_owned())
}

fn call(id: &str) -> Item {
    Item::new(object! { "type": "function_call", "callId": id.to_owned(), "name": "now", "arguments": "{}" })
}

fn result(call: &Item) -> Item {
    Item::result(call, "completed", object! { "type": "text", "text": "noon" })
}

fn encode(endpoint: Endpoint, items: &[Item], note: Option<&str>) -> Result<Value, String> {
    let request =
        Encoder::new(Rc::new(endpoint)).request(items, &Rc::default(), &Prompt { note, ..Prompt::default() })?;
    Ok(json(&body_text(&request)).entries().last().unwrap().1.clone())
}

fn roles(endpoint: Endpoint, items: &[Item], note: Option<&str>) -> String {
    let messages = encode(endpoint, items, note).unwrap();
    let roles = messages.list().iter().map(|message| message.get("role").as_str().unwrap_or(message.text("type")));
    roles.collect::<Vec<_>>().join(" ")
}

fn mistral() -> Endpoint {
    Endpoint { model: "mistral-large".to_owned(), ..endpoint(Chat) }
}

/// Reasoning, text and a call from each protocol. Every value that only its maker may see starts with "OWN".
const REPLIES: [&str; 4] = [
    r#"{"id":"chatcmpl-1","choices":[{"message":{"content":"Looking","reasoning_content":"OWN1","reasoning_details":[{"data":"OWN2"}],
        "tool_calls":[{"id":"functions.now:0","function":{"name":"now"},"extra_content":{"google":{"thought_signature":"OWN3"}}}]}}]}"#,
    r#"{"output":[{"type":"reasoning","id":"rs_1","summary":[{"text":"OWN1"}],"encrypted_content":"OWN2"},{"type":"web_search_call","id":"OWN3"},
        {"type":"message","id":"msg_1","content":[{"type":"output_text","text":"Looking"}]},{"type":"function_call","id":"fc_1","call_id":"c1","name":"now"}]}"#,
    r#"{"content":[{"type":"thinking","thinking":"OWN1","signature":"OWN2"},{"type":"web_search_tool_result","tool_use_id":"OWN3"},
        {"type":"text","text":"Looking"},{"type":"tool_use","id":"toolu_1","name":"now","input":{}}]}"#,
    r#"{"candidates":[{"content":{"parts":[{"text":"OWN1","thought":true},{"executableCode":{"code":"OWN2"}},{"text":"Looking"},
        {"functionCall":{"name":"now"},"thoughtSignature":"OWN3"}]}}]}"#,
];

#[test]
fn a_history_continues_on_any_protocol_and_opaque_data_goes_only_to_its_maker() {
    for (maker, reply) in PROTOCOLS.into_iter().zip(REPLIES) {
        let mut history = vec![user("go")];
        let items = read(endpoint(maker), &head(200), reply.as_bytes(), 9).outcome.unwrap().items;
        // As after a save and a restore.
        history.extend(items.iter().map(|item| Item::new(json(&to_string(item)))));
        history.push(result(items.iter().find(|item| item.kind() == ItemKind::Call).unwrap()));
        for target in PROTOCOLS {
            let sent = to_string(&encode(endpoint(target), &history, None).unwrap());
            let own: Vec<_> = sent.match_indices("OWN").map(|(at, _)| &sent[at + 3..at + 4]).collect();
            let order = if target == Chat { own.len() == 3 } else { own == ["1", "2", "3"] };
            assert!(if target == maker { order } else { own.is_empty() }, "{sent}");
            assert!(sent.contains("Looking") && sent.contains("noon"), "{sent}");
            assert_eq!(sent.contains("\"fc_1\"") || sent.contains("msg_1"), maker == Responses && target == Responses);
            assert!(!sent.contains("chatcmpl"));
            assert_eq!(sent.contains("skip_thought_signature_validator"), target == Gemini && maker != Gemini);
        }
    }
}

#[test]
fn ids_are_mapped_to_what_the_target_accepts() {
    let long = call(&format!("functions.now:{}", "0".repeat(70)));
    let history = [user("go"), long.clone(), result(&long)];
    let [chat, responses, anthropic] =
        [Chat, Responses, Anthropic].map(|to| encode(endpoint(to), &history, None).unwrap());
    let id = chat.at(1).get("tool_calls").at(0).text("id");
    assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    for sent in [&chat, &responses, &anthropic] {
        assert_eq!(to_string(sent).matches(id).count(), 2);
    }
    let short = [user("go"), call("call_1"), result(&call("call_1"))];
    assert_eq!(encode(endpoint(Chat), &short, None).unwrap().at(2).text("tool_call_id"), "call_1");
    assert_eq!(encode(mistral(), &short, None).unwrap().at(2).text("tool_call_id").len(), 9);
}

#[test]
fn results_follow_their_calls_at_once_and_in_order() {
    let (a, b) = (call("a"), call("b"));
    let history =
        [user("go"), a.clone(), Item::assistant("and".to_owned()), b.clone(), result(&b), user("also"), result(&a)];
    assert_eq!(roles(endpoint(Chat), &history, None), "user assistant tool tool user");
    assert_eq!(roles(mistral(), &history, None), "user assistant tool tool assistant user");
    assert_eq!(roles(endpoint(Gemini), &history, None), "user model user user");
    assert_json(
        encode(endpoint(Anthropic), &history, None).unwrap().at(2).get("content"),
        r#"[{"type":"tool_result","tool_use_id":"a","content":"noon"},{"type":"tool_result","tool_use_id":"b","content":"noon"},
            {"type":"text","text":"also"}]"#,
    );
}

#[test]
fn the_user_speaks_first_and_last_where_the_provider_insists() {
    let alone = [Item::assistant("Hello".to_owned())];
    assert_eq!(roles(endpoint(Chat), &alone, None), "assistant");
    assert_eq!(roles(mistral(), &alone, None), "assistant user");
    assert_eq!(roles(endpoint(Anthropic), &alone, None), "user assistant user");
    assert_eq!(roles(endpoint(Gemini), &alone, Some("Wrap up")), "user model user");
    assert_eq!(roles(endpoint(Anthropic), &[], None), "user");
    assert_eq!(roles(endpoint(Anthropic), &[user("a"), Item::assistant(" ".to_owned()), user("b")], None), "user");
}

#[test]
fn reasoning_that_led_to_nothing_is_left_out() {
    for (protocol, reply) in PROTOCOLS.into_iter().zip(REPLIES) {
        let reasoning = read(endpoint(protocol), &head(200), reply.as_bytes(), 9).outcome.unwrap().items.remove(0);
        let sent = to_string(&encode(endpoint(protocol), &[user("go"), reasoning, user("again")], None).unwrap());
        assert!(!sent.contains("OWN"), "{sent}");
    }
}

#[test]
fn an_encoder_that_goes_on_sends_what_a_fresh_one_would() {
    let system = Item::new(object! { "role": "system", "content": "Be brief" });
    let history = [system, user("go"), call("a"), result(&call("a")), Item::assistant("so".to_owned()), user("more")];
    for protocol in PROTOCOLS {
        let (endpoint, offer) = (Rc::new(endpoint(protocol)), Rc::<Offer>::default());
        let mut encoder = Encoder::new(endpoint.clone());
        for (length, note) in [(2, Some("NOTE")), (4, Some("NOTE")), (4, None), (6, None)] {
            let prompt = Prompt { instructions: Some("Help"), note, ..Prompt::default() };
            let sent = body_text(&encoder.request(&history[..length], &offer, &prompt).unwrap());
            assert_eq!(
                sent,
                body_text(&Encoder::new(endpoint.clone()).request(&history[..length], &offer, &prompt).unwrap())
            );
            assert_eq!(
                ["NOTE", "Help", "Be brief"].map(|text| sent.matches(text).count()),
                [note.iter().count(), 1, 1]
            );
            json(&sent);
        }
    }
}

#[test]
fn a_tools_image_reaches_the_model_on_every_protocol() {
    let image = json(r#"{"type":"image","image":{"data":"AAAA","mediaType":"image/gif"}}"#);
    let history = [user("go"), call("a"), call("b"), Item::result(&call("a"), "completed", image), result(&call("b"))];
    let expected = [
        r#"{"type":"image_url","image_url":{"url":"data:image/gif;base64,AAAA"}}"#,
        r#""output":[{"type":"input_image","image_url":"data:image/gif;base64,AAAA"}]"#,
        r#""content":[{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"AAAA"}}]"#,
        r#"{"inlineData":{"mimeType":"image/gif","data":"AAAA"}}"#,
    ];
    for (protocol, part) in PROTOCOLS.into_iter().zip(expected) {
        assert!(to_string(&encode(endpoint(protocol), &history, None).unwrap()).contains(part), "{part}");
    }
    assert_eq!(roles(endpoint(Chat), &history, None), "user assistant tool tool user");
}

#[test]
fn files_take_each_providers_form_or_are_refused() {
    let send = |protocol, part| {
        encode(endpoint(protocol), &[Item::new(object! { "role": "user", "content": vec![json(part)] })], None)
    };
    let text = r#"{"type":"input_file","file":"data:text/plain;charset=utf-8;base64,aMOpbGxvPw=="}"#;
    assert_json(
        send(Anthropic, text).unwrap().at(0).get("content").at(0),
        r#"{"type":"document","source":{"type":"text","media_type":"text/plain","data":"héllo?"}}"#,
    );
    let linked = r#"{"type":"input_file","file":{"url":"https://files.test/a.CSV?v=1"}}"#;
    assert_json(
        send(Gemini, linked).unwrap().at(0).get("parts").at(0),
        r#"{"fileData":{"mimeType":"text/csv","fileUri":"https://files.test/a.CSV?v=1"}}"#,
    );
    assert!(send(Chat, linked).unwrap_err().contains("by URL"));
    assert!(send(Anthropic, r#"{"type":"audio","audio":"AAAA"}"#).unwrap_err().contains("audio"));
    assert!(send(Responses, r#"{"type":"input_image","image":"./cat.png"}"#).unwrap_err().contains("needs a URL"));
    assert!(send(Gemini, r#"{"type":"hologram"}"#).unwrap_err().contains("hologram"));
}
