//! The JSON reader and writer against serde_json's.

use flyball::json::words::one_of;
use flyball::json::{self, Json, Series};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

fn any_text() -> impl Strategy<Value = String> {
    let tricky =
        prop::sample::select(vec!['"', '\\', '\n', '\0', '\u{1f}', ' ', '!', '#', ']', ',', '\u{7f}', 'é', '😀']);
    prop::collection::vec(prop_oneof![tricky, Just('a'), any::<char>()], 0..40).prop_map(String::from_iter)
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-4000..4000).prop_map(|eighths| Value::from(f64::from(eighths) / 8.0)),
        any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((any_text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_text_is_refused_when_serde_json_refuses_it(value in any_json(), at: Index, stray in "[-+.0eE\",:\\[\\]{}\\\\ \t\nu]?") {
        let mut text: Vec<String> = format!("{value:#}").chars().map(String::from).collect();
        *at.get_mut(&mut text) = stray;
        let text = text.concat();
        let ours = Json::parse(&text).ok().map(|json| serde_json::from_str::<Value>(&json::to_string(&json)).unwrap());
        let theirs = serde_json::from_str::<Value>(&text).ok();
        prop_assert_eq!(ours, theirs.map(|value| serde_json::from_str(&value.to_string()).unwrap()));
    }

    #[test]
    fn a_series_reads_each_text_as_if_it_came_alone(
        value in any_json(),
        is_spaced: bool,
        edits in prop::collection::vec((any::<Index>(), 0..3usize, "[-.0e1\",:\\[\\]{}\\\\ aé😀]{0,2}|null"), 0..40),
    ) {
        let usual = if is_spaced { format!("{value:#}") } else { value.to_string() };
        let mut series = Series::default();
        (0..4).for_each(|_| _ = series.read(&usual));
        for (at, cut, put) in edits {
            let mut text: Vec<char> = usual.chars().collect();
            let at = at.index(text.len() + 1);
            text.splice(at..text.len().min(at + cut), put.chars());
            for text in [&String::from_iter(text), &usual] {
                if let Some(read) = series.read(text) {
                    prop_assert_eq!(Ok(read.clone()), Json::parse(text), "{}", text);
                }
            }
        }
    }

    #[test]
    fn bytes_are_the_same_only_if_they_are_equal(text in "[ab]{0,40}", at: Index) {
        let (bytes, mut changed) = (text.as_bytes(), text.clone().into_bytes());
        prop_assert!(json::words::same(bytes, &changed));
        changed.iter_mut().skip(at.index(text.len().max(1))).take(1).for_each(|byte| *byte = b'c');
        prop_assert_eq!(json::words::same(bytes, &changed), text.is_empty());
    }

    #[test]
    fn a_tree_is_written_as_serde_json_writes_it(value in any_json()) {
        let text = value.to_string();
        prop_assert_eq!(json::to_string(&Json::parse(&text).unwrap()), text);
    }
}

#[test]
fn half_an_emoji_becomes_a_replacement_character() {
    let parsed = Json::parse(r#"["\ud83d", "\ude00x", "\ud83d\u0041", "\ud83d\ud83d\ude00", "\ud83d\n"]"#).unwrap();
    assert_eq!(json::to_string(&parsed), r#"["�","�x","�A","�😀","�\n"]"#);
}

/// Past `i64::MAX`, serde_json keeps digits that the tree rounds away.
fn as_javascript_reads(value: Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(as_javascript_reads).collect(),
        Value::Object(members) => members.into_iter().map(|(key, value)| (key, as_javascript_reads(value))).collect(),
        other => other,
    }
}

#[test]
fn every_short_mix_of_odd_tokens_is_read_as_serde_json_reads_it() {
    let tokens: Vec<&str> =
        "\"|\\|u|00e9|\\ud83d\\ude00|é|\0|\u{c}| |[|]|{\"a\":|}|,|-|0|.|e|400|999999999999999999|null|tru|\u{feff}|"
            .split('|')
            .collect();
    for number in 0..tokens.len().pow(4) {
        let text: String = (0..4).map(|place| tokens[number / tokens.len().pow(place) % tokens.len()]).collect();
        for text in [format!("\"{text}\""), text] {
            let reread = |written: String| as_javascript_reads(serde_json::from_str(&written).unwrap());
            let ours = Json::parse(&text).ok().map(|json| reread(json::to_string(&json)));
            let theirs = serde_json::from_str::<Value>(&text).ok().map(|value| reread(value.to_string()));
            // A stray backslash can leave half of the emoji, which only serde_json refuses.
            let was_mended = ours.as_ref().is_some_and(|value| value.to_string().contains('\u{fffd}'));
            assert!(ours == theirs || was_mended, "{text:?}");
        }
    }
}

#[test]
fn a_stray_word_is_a_syntax_error_at_its_first_byte() {
    let message = |text| Json::parse(text).unwrap_err().message();
    assert_eq!(message(r#"{"a": True}"#), "the JSON has a syntax error at byte 7");
    assert_eq!(message("[1,]"), "the JSON has a syntax error at byte 4");
    assert_eq!(message(r#"{"a":}"#), "the JSON has a syntax error at byte 6");
    assert_eq!(message(r#"{"a": tru"#), "the JSON is cut short");
}

#[test]
fn words_and_paths_of_any_length_are_found_whole() {
    for length in 1..20 {
        let (word, longer) = ("é".repeat(length / 2) + &"k".repeat(length % 2), "k".repeat(length + 1));
        let words = format!("{longer} {word}");
        assert!(one_of(&word, &words) && one_of(&longer, &words) && !one_of(&format!("{word}k!"), &words));
        let text = format!(r#"{{"{word}":{{"{longer}":1}}}}"#);
        let json = Json::parse(&text).unwrap();
        assert_eq!(json.first_of(&format!("{longer}.{word} {word}.{longer}")).as_u64(), Some(1));
    }
}

#[test]
fn a_series_follows_its_strings_and_numbers_and_learns_a_new_shape() {
    let mut series = Series::default();
    let mut hits = |event: &dyn Fn(usize) -> String| {
        let texts = (0..20).map(event);
        texts.filter(|text| series.read(text).is_some_and(|read| json::to_string(read) == *text)).count()
    };
    assert_eq!(hits(&|at| format!(r#"{{"n":{at},"id":"a","parts":[{{"text":"{}"}},[]]}}"#, "é\\n".repeat(at % 3))), 16);
    assert_eq!(hits(&|at| format!(r#"{{"other":{}}}"#, ["null", "true", "-1.5", "\"\""][at % 4])), 16);
}
