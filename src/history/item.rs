//! One entry of a conversation, in the JSON shape that callers read and pass back in.

use crate::json::{Json, Reading, Typed, Value, Writable};
use crate::object;
use rustc_hash::FxHashMap;
use std::ops::Deref;
use std::rc::Rc;
use xxhash_rust::xxh64::xxh64;

/// Kept as JSON, so that members we do not know, such as `providerData`, come through unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Item(Rc<(Value, ItemKind)>);

impl Typed for Item {
    fn read(json: &Json, reading: &mut Reading) -> Self {
        reading.expect(json, matches!(json, Json::Map(_)));
        Self::new(json.owned())
    }
}

impl Writable for Item {
    fn write_to(&self, out: &mut Vec<u8>) {
        self.0.0.write_to(out);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    System,
    User,
    Assistant,
    Call,
    CallResult,
    Reasoning,
    /// `hosted_tool_call`, `compaction` or `unknown`: only the provider that made it can read it.
    Opaque,
    Invalid,
}

impl ItemKind {
    pub fn of(item: &Json) -> Self {
        match (item.text("type"), item.text("role")) {
            ("message" | "", "user") => Self::User,
            ("message" | "", "assistant") => Self::Assistant,
            ("message" | "", "system" | "developer") => Self::System,
            ("function_call", _) => Self::Call,
            ("function_call_result", _) => Self::CallResult,
            ("reasoning", _) => Self::Reasoning,
            ("hosted_tool_call" | "compaction" | "unknown", _) => Self::Opaque,
            _ => Self::Invalid,
        }
    }
}

impl Item {
    pub fn new(json: Value) -> Self {
        let kind = ItemKind::of(&json);
        Self(Rc::new((json, kind)))
    }

    pub fn user(text: String) -> Self {
        Self::new(object! { "type": "message", "role": "user", "content": text })
    }

    pub fn assistant(text: String) -> Self {
        let content = vec![object! { "type": "output_text", "text": text }];
        Self::new(object! { "type": "message", "role": "assistant", "status": "completed", "content": content })
    }

    /// The answer to `call`. `output` is `{ type: "text", text }` or a list of input parts.
    pub fn result(call: &Value, status: &'static str, output: Value) -> Self {
        Self::new(object! {
            "type": "function_call_result",
            "name": call.get("name"),
            "callId": call.get("callId"),
            "status": status,
            "output": output,
        })
    }

    pub fn kind(&self) -> ItemKind {
        self.0.1
    }

    pub fn call_id(&self) -> &str {
        self.text("callId")
    }

    /// The text of a message or a call result, with its parts joined.
    pub fn plain_text(&self) -> String {
        let is_result = self.kind() == ItemKind::CallResult;
        match self.get(if is_result { "output" } else { "content" }) {
            Json::Str(text) => text.to_string(),
            Json::List(parts) => parts.iter().map(|part| part.text("text")).collect(),
            part => part.text("text").to_owned(),
        }
    }

    /// Equal, found at once when both are the same allocation.
    pub fn same(&self, other: &Item) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || self == other
    }

    pub fn to_list(items: &[Item]) -> Json<'_> {
        items.iter().map(|item| item.borrowed()).collect::<Json>()
    }

    /// For changes that leave its kind as it is.
    pub fn edit(&mut self) -> &mut Value {
        &mut Rc::make_mut(&mut self.0).0
    }
}

impl Deref for Item {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.0
    }
}

pub fn text_output(text: String) -> Value {
    object! { "type": "text", "text": text }
}

/// The last message that is not a remark on the way, with those that it continues.
pub fn answer_in(items: &[Item]) -> Option<String> {
    let is_answer = |item: &&Item| item.kind() == ItemKind::Assistant && item.text("phase") != "commentary";
    let start = items.iter().rposition(|item| is_answer(&item) && item.get("providerData").get("continues").is_null());
    let mut answer = None;
    for item in items.iter().skip(start.unwrap_or(0)).filter(is_answer) {
        answer.get_or_insert_with(String::new).push_str(&item.plain_text());
    }
    answer
}

/// Drops calls that have no result and results that have no call: providers refuse both.
pub fn drop_unpaired<T>(list: &mut Vec<T>, item_of: fn(&T) -> &Item) {
    let mut open = FxHashMap::<u64, usize>::default();
    let mut keep = vec![true; list.len()];
    for (index, item) in list.iter().map(item_of).enumerate() {
        let id = xxh64(item.call_id().as_bytes(), 0);
        match item.kind() {
            ItemKind::Call => {
                open.insert(id, index);
                keep[index] = false;
            }
            ItemKind::CallResult => match open.get(&id).filter(|call| !keep[**call]) {
                Some(call) => keep[*call] = true,
                None => keep[index] = false,
            },
            _ => {}
        }
    }
    let mut keep = keep.into_iter();
    list.retain(|_| keep.next() == Some(true));
}
