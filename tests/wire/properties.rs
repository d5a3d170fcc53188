//! Quick, seeded versions of the fuzz targets.

use crate::invariants::{PROTOCOLS, check_body, check_framing, endpoint, head, read};
use crate::{json, sse};
use flyball::history::ItemKind;
use flyball::json::{Json, Value, to_string};
use flyball::object;
use flyball::wire::Protocol;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::sync::LazyLock;

static BODIES: LazyLock<Vec<(Protocol, String)>> = LazyLock::new(|| {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/wire")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut bodies = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|ending| ending == "json")) {
        let case = json(&std::fs::read_to_string(path).unwrap());
        for response in case.get("responses").list() {
            bodies.push((case.get("protocol").decode().unwrap(), response.text("body").to_owned()));
        }
    }
    bodies
});

fn any_body() -> impl Strategy<Value = &'static (Protocol, String)> {
    any::<Index>().prop_map(|index| index.get(&BODIES))
}

/// Replaces the value that `countdown` reaches.
fn replace_nth(tree: &mut Value, countdown: &mut isize, with: &Value) {
    *countdown -= 1;
    match tree {
        _ if *countdown == 0 => *tree = with.clone(),
        Json::List(items) => items.iter_mut().for_each(|item| replace_nth(item, countdown, with)),
        Json::Map(entries) => entries.iter_mut().for_each(|(_, value)| replace_nth(value, countdown, with)),
        _ => {}
    }
}

#[test]
fn every_fixture_is_safe_for_every_decoder() {
    assert!(BODIES.len() > 100);
    for (_, body) in BODIES.iter() {
        PROTOCOLS.into_iter().for_each(|protocol| check_body(protocol, body.as_bytes()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn spliced_and_damaged_bodies_are_safe(
        (protocol, first) in any_body(),
        (_, second) in any_body(),
        (from, to) in any::<(Index, Index)>(),
        noise in prop::collection::vec(any::<u8>(), 0..4),
    ) {
        let (start, end) = (from.index(first.len() + 1), to.index(second.len() + 1));
        let body = [&first.as_bytes()[..start], &noise, &second.as_bytes()[end..]].concat();
        check_body(*protocol, &body);
        check_framing(&body);
    }

    #[test]
    fn a_value_of_the_wrong_type_is_safe(
        (protocol, body) in any_body(),
        place in 1..30isize,
        wrong in select(vec!["null", "-1", "1e300", "\"\"", "\"x\"", "[]", "[[]]", "{}", "true"]),
    ) {
        let damage = |line: &str| {
            let (field, data) = line.split_at(if line.starts_with("data:") { 5 } else { 0 });
            let Ok(mut event) = Json::parse(data).map(|event| event.owned()) else { return format!("{line}\n") };
            replace_nth(&mut event, &mut { place }, &json(wrong));
            format!("{field}{}\n", to_string(&event))
        };
        check_body(*protocol, body.lines().map(damage).collect::<String>().as_bytes());
    }

    #[test]
    fn chat_calls_survive_any_cutting_and_any_habit_with_labels(
        values in prop::collection::vec(r#"[a{}"\\:, é]{0,8}"#, 1..4),
        piece_size in 1..12usize,
        index in select(vec!["own", "zero", "none"]),
        id in select(vec!["first", "every", "none"]),
        repeats_name in any::<bool>(),
    ) {
        let nested = |(call, value): (usize, &String)| object! { "n": call, "in": object! { "v": value.clone() } };
        let arguments: Vec<String> = values.iter().enumerate().map(|pair| to_string(&nested(pair))).collect();
        let mut events = Vec::new();
        for (call, text) in arguments.iter().enumerate() {
            for (piece, letters) in text.chars().collect::<Vec<_>>().chunks(piece_size).enumerate() {
                let function = object! {
                    "name": (piece == 0 || repeats_name).then_some("lookup"),
                    "arguments": letters.iter().collect::<String>(),
                };
                let fragment = object! {
                    "index": (index != "none").then_some(if index == "own" { call } else { 0 }),
                    "id": (id == "every" || (id == "first" && piece == 0)).then(|| format!("call_{call}")),
                    "function": function,
                };
                events.push(format!(r#"{{"choices":[{{"delta":{{"tool_calls":[{}]}}}}]}}"#, to_string(&fragment)));
            }
        }
        let body = sse(&events.iter().map(String::as_str).chain(["[DONE]"]).collect::<Vec<_>>());
        let reply = read(endpoint(Protocol::Chat), &head(200), &body, usize::MAX).outcome.unwrap();
        prop_assert!(reply.items.iter().all(|item| item.kind() == ItemKind::Call && item.text("name") == "lookup"));
        prop_assert_eq!(reply.items.iter().map(|item| item.text("arguments")).collect::<Vec<_>>(), arguments);
    }
}
