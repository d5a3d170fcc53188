//! A JSON tree that keeps key order and borrows from its text.
//!
//! Every typed value is decoded from this one tree, so the wasm holds one copy of the parser instead of one for each
//! type. This is a crate of its own so that it can be compiled for speed, and the loop for size.

mod parse;
mod paths;
mod scan;
mod series;
mod typed;
pub mod words;
mod write;

use std::borrow::Cow;
use words::same_length_alike;
use xxhash_rust::xxh64::xxh64;

pub use parse::{JsonError, MAX_DEPTH};
pub use series::Series;
pub use typed::{Reading, Typed, Writable, camel_case, close_at, write_after};
pub use write::{put, put_text, to_string, write, write_count, write_text};

#[derive(Debug, Default, PartialEq)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Map(Vec<(Cow<'a, str>, Json<'a>)>),
}

// A derived one would be compiled into each crate that uses it.
impl Clone for Json<'_> {
    #[inline(never)]
    fn clone(&self) -> Self {
        match self {
            Json::Str(Cow::Borrowed(text)) => Json::Str(Cow::Borrowed(text)),
            Json::List(items) => Json::List(items.to_vec()),
            Json::Map(entries) => Json::Map(entries.to_vec()),
            _ => self.owned(),
        }
    }
}

/// A tree that owns its text.
pub type Value = Json<'static>;

static NULL: Value = Json::Null;

#[inline(never)]
pub fn copy(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    put(&mut bytes, text.as_bytes());
    // SAFETY: these are the bytes of a `str`.
    unsafe { String::from_utf8_unchecked(bytes) }
}

/// A string that outlives the text it was read from.
pub fn string(text: &str) -> Value {
    copy(text).into()
}

/// Reading never fails: a missing or mistyped member reads as null, empty or `None`.
impl<'a> Json<'a> {
    pub fn get(&self, key: &str) -> &Json<'a> {
        self.named(key.as_bytes())
    }

    #[inline(never)]
    fn named(&self, key: &[u8]) -> &Json<'a> {
        let is_key = |name: &[u8]| name.len() == key.len() && same_length_alike(name, key);
        self.entries().iter().rfind(|(name, _)| is_key(name.as_bytes())).map_or(&NULL, |(_, value)| value)
    }

    pub fn at(&self, index: usize) -> &Json<'a> {
        self.list().get(index).unwrap_or(&NULL)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Json::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Json::Int(number) => Some(*number as f64),
            Json::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.as_f64().filter(|n| *n >= 0.0).map(|n| n as u64)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Json::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The string member `key`, or `""`.
    #[inline(never)]
    pub fn text(&self, key: &str) -> &str {
        self.get(key).as_str().unwrap_or("")
    }

    pub fn list(&self) -> &[Json<'a>] {
        match self {
            Json::List(items) => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[(Cow<'a, str>, Json<'a>)] {
        match self {
            Json::Map(entries) => entries,
            _ => &[],
        }
    }

    /// Sets a member. Anything that is not an object becomes one first.
    #[inline(never)]
    pub fn set(&mut self, key: impl Into<Cow<'a, str>>, value: impl Into<Json<'a>>) {
        *self.member(key.into()) = value.into();
    }

    /// An empty object, with room for two more members, as many get later.
    #[inline(never)]
    pub fn with_room(members: usize) -> Self {
        Json::Map(Vec::with_capacity(members + 2))
    }

    /// Adds a member that is known not to be there yet.
    #[inline(never)]
    pub fn append(&mut self, key: &'static str, value: impl Into<Json<'a>>) {
        self.push_member(key, value.into());
    }

    #[inline(never)]
    fn push_member(&mut self, key: &'static str, value: Json<'a>) {
        let members = if let Json::Map(members) = self { members } else { self.members() };
        members.push((key.into(), value));
    }

    /// Removes a member and returns it, or null.
    pub fn take(&mut self, key: &str) -> Json<'a> {
        let Json::Map(entries) = self else {
            return Json::Null;
        };
        let found = entries.iter().rposition(|(name, _)| name == key);
        found.map_or(Json::Null, |index| entries.remove(index).1)
    }

    /// A copy that no longer borrows from the parsed text.
    #[inline(never)]
    pub fn owned(&self) -> Value {
        let own = |text: &str| Cow::Owned(copy(text));
        match self {
            Json::Null => Json::Null,
            Json::Bool(flag) => Json::Bool(*flag),
            Json::Int(number) => Json::Int(*number),
            Json::Float(number) => Json::Float(*number),
            Json::Str(text) => Json::Str(own(text)),
            Json::List(items) => Json::List(items.iter().map(Json::owned).collect()),
            Json::Map(map) => Json::Map(map.iter().map(|(k, v)| (own(k), v.owned())).collect()),
        }
    }

    /// A copy that borrows its strings from this tree.
    pub fn borrowed(&self) -> Json<'_> {
        match self {
            Json::Str(text) => Json::Str(Cow::Borrowed(text)),
            Json::List(items) => Json::List(items.iter().map(Json::borrowed).collect()),
            Json::Map(map) => Json::Map(map.iter().map(|(k, v)| (Cow::Borrowed(&**k), v.borrowed())).collect()),
            scalar => scalar.owned(),
        }
    }

    /// A hash that ignores key order, spacing and how a number is spelt. It is part of the stored format, as keys derive
    /// from it. It misses where a list in a list ends: `[[1], 2]` has that of `[[1, 2]]`.
    pub fn fingerprint(&self, seed: u64) -> u64 {
        self.hash(seed, 0)
    }

    /// As `fingerprint`, without that gap.
    pub fn digest(&self) -> u64 {
        self.hash(0, 1)
    }

    fn hash(&self, seed: u64, list_end: u64) -> u64 {
        let mix = |tag: u64, bits: u64| xxh64(&bits.to_le_bytes(), seed ^ tag);
        match self {
            Json::Null => mix(1, 0),
            Json::Bool(flag) => mix(2, u64::from(*flag)),
            Json::Int(number) => mix(3, *number as u64),
            Json::Float(number) if *number == (*number as i64) as f64 => mix(3, *number as i64 as u64),
            Json::Float(number) => mix(4, number.to_bits()),
            Json::Str(text) => xxh64(text.as_bytes(), seed),
            Json::List(items) => {
                items.iter().fold(mix(5, 0), |hash, item| item.hash(hash, list_end)).wrapping_add(list_end)
            }
            Json::Map(entries) => {
                let members = entries.iter().map(|(k, v)| v.hash(xxh64(k.as_bytes(), 0), list_end));
                mix(6, members.fold(0, u64::wrapping_add))
            }
        }
    }
}

/// Builds an object: `object! { "type": "text", "text": text }`. A `&str` is borrowed; a `&String` or `&Json` is copied.
#[macro_export]
macro_rules! object {
    ($($key:literal : $value:expr),+ $(,)?) => {{
        let mut object = $crate::Json::with_room([$($key),+].len());
        $(object.append($key, $value);)+
        object
    }};
}

macro_rules! json_from {
    ($($source:ty => |$value:ident| $json:expr;)*) => {$(
        impl<'a> From<$source> for Json<'a> {
            fn from($value: $source) -> Self {
                $json
            }
        }
    )*};
}

json_from! {
    bool => |flag| Json::Bool(flag);
    u64 => |number| Json::Int(number.min(i64::MAX as u64) as i64);
    usize => |number| Json::from(number as u64);
    f64 => |number| Json::Float(number);
    &'a str => |text| Json::Str(Cow::Borrowed(text));
    &String => |text| string(text);
    &Json<'_> => |json| json.owned();
    String => |text| Json::Str(Cow::Owned(text));
    Vec<Json<'a>> => |items| Json::List(items);
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Json::Null, Into::into)
    }
}

/// A list. Collecting into a `Vec` would put a copy of the loop in the wasm for each kind of iterator.
impl<'a> FromIterator<Json<'a>> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = Json<'a>>>(items: I) -> Self {
        let mut items = items.into_iter();
        list_of(items.size_hint().0, &mut || items.next())
    }
}

#[inline(never)]
fn list_of<'a>(capacity: usize, next: &mut dyn FnMut() -> Option<Json<'a>>) -> Json<'a> {
    let mut list = Vec::with_capacity(capacity);
    while let Some(item) = next() {
        list.push(item);
    }
    Json::List(list)
}
