//! Tree to typed value, for `#[derive(Deserialize)]`.

use super::parse::Levels;
use super::{Json, Value};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use std::fmt::Display;

/// Valid JSON that does not have the shape of the type asked for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ShapeError(String);

// serde's own messages print the value found, which links 12 kB of float formatting.
impl de::Error for ShapeError {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn invalid_type(_: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self(format!("expected {expected}"))
    }

    fn invalid_value(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }
}

impl Json<'_> {
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, ShapeError> {
        T::deserialize(self)
    }

    fn mismatch(expected: &dyn de::Expected) -> ShapeError {
        de::Error::invalid_type(de::Unexpected::Unit, expected)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Levels(u8::MAX)).map(|json| json.owned())
    }
}

impl<'de> IntoDeserializer<'de, ShapeError> for &'de Json<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn members<'de>(json: &'de Json<'de>) -> impl de::MapAccess<'de, Error = ShapeError> {
    MapDeserializer::new(json.entries().iter().map(|(key, value)| (&**key, value)))
}

// Structs, lists and enums accept one JSON shape each, so that the visitors' other paths are dropped.
impl<'de> Deserializer<'de> for &'de Json<'de> {
    type Error = ShapeError;

    fn deserialize_any<V: Visitor<'de>>(self, to: V) -> Result<V::Value, ShapeError> {
        match self {
            Json::Null => to.visit_unit(),
            Json::Bool(flag) => to.visit_bool(*flag),
            Json::Int(number) => to.visit_i64(*number),
            Json::Float(number) => to.visit_f64(*number),
            Json::Str(text) => to.visit_borrowed_str(text),
            Json::List(_) => self.deserialize_seq(to),
            Json::Map(_) => to.visit_map(members(self)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, to: V) -> Result<V::Value, ShapeError> {
        if self.is_null() { to.visit_none() } else { to.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, to: V) -> Result<V::Value, ShapeError> {
        match self {
            Json::List(items) => to.visit_seq(SeqDeserializer::new(items.iter())),
            _ => Err(Json::mismatch(&to)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], to: V) -> Result<V::Value, ShapeError> {
        match self {
            Json::Map(_) => to.visit_map(members(self)),
            _ => Err(Json::mismatch(&to)),
        }
    }

    /// Only enums without data: those with data are told apart by hand, which is far less code.
    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], to: V) -> Result<V::Value, ShapeError> {
        match self {
            Json::Str(name) => to.visit_enum((&**name).into_deserializer()),
            _ => Err(Json::mismatch(&to)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, to: V) -> Result<V::Value, ShapeError> {
        to.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, to: V) -> Result<V::Value, ShapeError> {
        to.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple tuple_struct map identifier
    }
}
