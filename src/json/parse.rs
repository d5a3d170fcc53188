//! Text to tree, with a bound on nesting.

use super::Json;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use std::borrow::Cow;
use std::fmt;

/// The deepest nesting accepted from a model, a server, a tool or a caller.
pub const MAX_DEPTH: u8 = 100;

/// Our own records wrap such values in a few more levels. serde_json itself stops at 128.
const MAX_WRAPPED_DEPTH: u8 = 120;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum JsonError {
    #[error("JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the JSON is cut short")]
    CutShort,
    #[error("the JSON has a syntax error at line {line}, column {column}")]
    Syntax { line: usize, column: usize },
}

impl<'a> Json<'a> {
    /// Parses text from outside. An escaped half of a surrogate pair becomes U+FFFD.
    pub fn parse(text: &'a str) -> Result<Self, JsonError> {
        parse_within(text, MAX_DEPTH)
    }

    /// Parses text that wraps values which `parse` accepted, such as a saved record.
    pub fn parse_wrapped(text: &'a str) -> Result<Self, JsonError> {
        parse_within(text, MAX_WRAPPED_DEPTH)
    }
}

fn parse_within(text: &str, depth: u8) -> Result<Json<'_>, JsonError> {
    let parsed = read(text, depth).or_else(|error| match mend_surrogates(text) {
        Some(mended) => read(&mended, depth).map(|json| json.owned()),
        None => Err(error),
    });
    // The tree takes any shape, so the one error that it raises itself is for depth.
    parsed.map_err(|error| match error.is_data() {
        true => JsonError::TooDeep,
        false if error.is_eof() => JsonError::CutShort,
        false => JsonError::Syntax { line: error.line(), column: error.column() },
    })
}

fn read(text: &str, depth: u8) -> serde_json::Result<Json<'_>> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let json = Levels(depth).deserialize(&mut reader)?;
    reader.end().map(|()| json)
}

/// JavaScript writes half an emoji as a lone `\ud83d`, which serde_json refuses.
fn mend_surrogates(text: &str) -> Option<String> {
    let unit_at = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (mut mended, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(found) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.push_str(text.get(copied..at)?);
                mended.push('\u{FFFD}');
                copied = at + 6;
                6
            }
            _ => 2,
        };
    }
    mended.push_str(text.get(copied..).filter(|_| copied > 0)?);
    Some(mended)
}

/// Builds a tree with this many levels of nesting left.
#[derive(Clone, Copy)]
pub(super) struct Levels(pub u8);

impl Levels {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        self.0.checked_sub(1).map(Levels).ok_or_else(|| E::custom("too deep"))
    }
}

impl<'a> DeserializeSeed<'a> for Levels {
    type Value = Json<'a>;

    fn deserialize<D: de::Deserializer<'a>>(self, from: D) -> Result<Json<'a>, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Levels {
    type Value = Json<'a>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'a>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Json<'a>, E> {
        Ok(Json::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json<'a>, E> {
        Ok(Json::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json<'a>, E> {
        Ok(i64::try_from(number).map_or(Json::Float(number as f64), Json::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json<'a>, E> {
        Ok(Json::Float(number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Json<'a>, E> {
        Ok(Json::Str(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'a>, E> {
        Ok(Json::Str(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut from: A) -> Result<Json<'a>, A::Error> {
        let (inner, mut items) = (self.inner()?, Vec::new());
        while let Some(item) = from.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Json::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut from: A) -> Result<Json<'a>, A::Error> {
        // Room for a usual event's members, which saves growing twice.
        let (inner, mut entries) = (self.inner()?, Vec::with_capacity(8));
        while let Some(Json::Str(key)) = from.next_key_seed(inner)? {
            entries.push((key, from.next_value_seed(inner)?));
        }
        Ok(Json::Map(entries))
    }
}
