//! The token estimate, against counts from real tokenizers on samples that it was not fitted to.

use flyball::budget::{estimate_item, estimate_text};
use flyball::history::Item;
use flyball::object;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Sample {
    kind: String,
    text: String,
    tokens: BTreeMap<String, u64>,
}

#[test]
fn the_estimate_covers_the_openai_tokenizers_and_stays_near_the_hungriest() {
    let samples: Vec<Sample> = serde_json::from_str(include_str!("fixtures/token-counts.json")).unwrap();
    for Sample { kind, text, tokens } in samples {
        let estimate = estimate_text(&text);
        let ratio = estimate as f64 / *tokens.values().max().unwrap() as f64;
        // German sets the floor: SmolLM2, trained on English, splits it finely.
        assert!((0.75..1.8).contains(&ratio), "{kind}: {estimate} against {tokens:?}");
        assert!(estimate >= tokens["o200k"].max(tokens["cl100k"]), "{kind}: {estimate} against {tokens:?}");
    }
}

#[test]
fn an_item_costs_its_text_and_some_framing() {
    let text = "Where is my order?";
    for item in [Item::user(text.into()), Item::assistant(text.into())] {
        assert!((4..=12).contains(&(estimate_item(&item) - estimate_text(text))));
    }
}

#[test]
fn an_image_costs_the_same_however_many_bytes_it_has_and_a_file_does_not() {
    let cost = |kind: &'static str, bytes: usize| {
        let part = object! { "type": kind, "data": "Zm9v".repeat(bytes / 4) };
        estimate_item(&Item::new(object! { "role": "user", "content": vec![part] }))
    };
    assert_eq!(cost("input_image", 400), cost("input_image", 400_000));
    assert!(cost("input_image", 400) > 1_000);
    assert!(cost("input_file", 400_000) > 5 * cost("input_file", 400));
}
