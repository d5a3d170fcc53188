//! The edits and look-ups on a JSON tree that codecs need. A path is member names joined by dots.

use super::text::{one_of, pieces};
use crate::json::{Json, Value};
use std::borrow::Cow;

/// A string that outlives the text it was read from.
pub(super) fn string(text: &str) -> Value {
    text.to_owned().into()
}

/// What `shape!` and `Json::put` take. A `&str` is copied.
pub(super) trait Member {
    fn store(self, slot: &mut Value);
}

macro_rules! members {
    ($($source:ty => $convert:expr),*) => {$(
        impl Member for $source {
            #[inline(never)]
            fn store(self, slot: &mut Value) {
                *slot = $convert(self);
            }
        }
    )*};
}

members!(&str => string, &String => string, String => Json::from, Value => Json::from, &Json<'_> => Json::owned);
members!(Vec<Value> => Json::from, bool => Json::from, u64 => Json::from);

/// Like `object!`, but it builds in place and copies borrowed text, which takes less wasm for each member.
macro_rules! shape {
    ($($key:literal : $value:expr),+ $(,)?) => {{
        let mut object = $crate::json::Json::Null;
        $($crate::wire::tree::Member::store($value, object.push_member($key));)+
        object
    }};
}
pub(super) use shape;

impl<'a> Json<'a> {
    /// A list on the way stands for its first element.
    #[inline(never)]
    pub(super) fn dig(&self, path: &str) -> &Json<'a> {
        pieces(path, ".").fold(self, |json, key| json.list().first().unwrap_or(json).get(key))
    }

    /// The first of the space-separated `paths` that holds something, or null.
    #[inline(never)]
    pub(super) fn first_of(&self, paths: &str) -> &Json<'a> {
        pieces(paths, " ").map(|path| self.dig(path)).find(|json| !json.is_blank()).unwrap_or(&Json::Null)
    }

    /// Whether the string at `path` is one of the space-separated `words`.
    #[inline(never)]
    pub(super) fn is(&self, path: &str, words: &str) -> bool {
        one_of(self.dig(path).str(), words)
    }

    #[inline(never)]
    pub(super) fn has(&self, path: &str) -> bool {
        !self.first_of(path).is_null()
    }

    pub(super) fn str(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    /// Servers write "nothing" as null, `false`, `""`, `[]` or `{}`.
    #[inline(never)]
    pub(super) fn is_blank(&self) -> bool {
        match self {
            Json::Bool(flag) => !flag,
            Json::Int(_) | Json::Float(_) => false,
            _ => self.str().is_empty() && self.list().is_empty() && self.entries().is_empty(),
        }
    }

    /// The elements of a list, or a lone value as a list of one.
    #[inline(never)]
    pub(super) fn each(&self) -> &[Json<'a>] {
        match self {
            Json::Null | Json::List(_) => self.list(),
            _ => std::slice::from_ref(self),
        }
    }

    /// The value at `path`, made null if it was missing.
    #[inline(never)]
    pub(super) fn slot(&mut self, path: &'static str) -> &mut Json<'a> {
        pieces(path, ".").fold(self, |json, key| json.member(Cow::Borrowed(key)))
    }

    fn member(&mut self, key: Cow<'a, str>) -> &mut Json<'a> {
        let found = self.entries().iter().rposition(|(name, _)| *name == key);
        let entries = self.members();
        let index = found.unwrap_or(entries.len());
        if found.is_none() {
            entries.push((key, Json::Null));
        }
        &mut entries[index].1
    }

    /// Anything that is not an object becomes an empty one first.
    #[inline(never)]
    pub fn members(&mut self) -> &mut Vec<(Cow<'a, str>, Json<'a>)> {
        match self {
            Json::Map(entries) => entries,
            _ => {
                *self = Json::Map(Vec::new());
                self.members()
            }
        }
    }

    /// Anything that is not a list becomes an empty one first.
    #[inline(never)]
    pub(super) fn elements(&mut self) -> &mut Vec<Json<'a>> {
        match self {
            Json::List(items) => items,
            _ => {
                *self = Json::List(Vec::new());
                self.elements()
            }
        }
    }

    /// Adds to the list at `path`.
    #[inline(never)]
    pub(super) fn add(&mut self, path: &'static str, value: Json<'a>) {
        self.slot(path).elements().push(value);
    }

    /// Adds to the string at `path`.
    #[inline(never)]
    pub(super) fn add_text(&mut self, path: &'static str, more: &str) {
        match self.slot(path) {
            Json::Str(text) => text.to_mut().push_str(more),
            other => *other = string(more),
        }
    }

    /// Copies those of the space-separated `keys` that hold something in `from`.
    #[inline(never)]
    pub(super) fn copy(&mut self, from: &Json, keys: &'static str) {
        for key in pieces(keys, " ").filter(|key| !from.get(key).is_blank()) {
            *self.slot(key) = from.get(key).owned();
        }
    }

    /// Adds the members of `from` that this lacks, except the space-separated `reserved` ones.
    #[inline(never)]
    pub(super) fn fill(&mut self, from: &Json, reserved: &str) {
        let entries = self.members();
        let own = entries.len();
        for (key, value) in from.entries() {
            if !one_of(key, reserved) && !entries.iter().take(own).any(|(name, _)| name == key) {
                entries.push((Cow::Owned((**key).to_owned()), value.owned()));
            }
        }
    }

    /// A copy of an object without the space-separated `keys`.
    #[inline(never)]
    pub(super) fn without(&self, keys: &str) -> Value {
        let mut rest = Json::Null;
        rest.fill(self, keys);
        rest
    }

    /// Lays `patch` over this, object by object. A null in it removes the member.
    #[inline(never)]
    pub(super) fn overlay(&mut self, patch: &Json<'a>) {
        for (key, value) in patch.entries() {
            match value {
                Json::Null => drop(self.take(key)),
                Json::Map(_) if !self.get(key).is_null() => self.member(key.clone()).overlay(value),
                _ => *self.member(key.clone()) = value.clone(),
            }
        }
    }
}

impl Value {
    #[inline(never)]
    pub(super) fn push_member(&mut self, key: &'static str) -> &mut Value {
        let entries = self.members();
        entries.push((Cow::Borrowed(key), Json::Null));
        let last = entries.len() - 1;
        &mut entries[last].1
    }

    #[inline(always)]
    pub(super) fn put(&mut self, path: &'static str, value: impl Member) {
        value.store(self.slot(path));
    }

    /// Sets the value at `path`, unless `value` holds nothing.
    #[inline(never)]
    pub(super) fn put_any(&mut self, path: &'static str, value: &Json) {
        if !value.is_blank() {
            self.put(path, value);
        }
    }
}
