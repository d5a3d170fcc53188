//! The JSON writer against serde_json's.

use flyball::json::{self, Json};
use proptest::prelude::*;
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
    fn a_tree_is_written_as_serde_json_writes_it(value in any_json()) {
        let text = value.to_string();
        prop_assert_eq!(json::to_string(&Json::parse(&text).unwrap()), text);
    }
}
