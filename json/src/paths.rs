//! The edits and look-ups on a JSON tree that codecs need. A path is member names joined by dots.

use crate::scan::span;
use crate::words::{one_of, pieces, same};
use crate::{Json, Value, copy, string};
use std::borrow::Cow;

impl<'a> Json<'a> {
    /// A list on the way stands for its first element.
    #[inline(never)]
    pub fn dig(&self, path: &str) -> &Json<'a> {
        self.follow(&mut path.as_bytes())
    }

    /// Takes one path, and the space after it, from the start of `paths`.
    #[inline(never)]
    fn follow(&self, paths: &mut &[u8]) -> &Json<'a> {
        let mut json = self;
        loop {
            let length = span(paths, b'!', [b'.']);
            json = json.list().first().unwrap_or(json).named(paths.split_off(..length).unwrap_or_default());
            if paths.split_off_first() != Some(&b'.') {
                return json;
            }
        }
    }

    /// The first of the space-separated `paths` that holds something, or null.
    #[inline(never)]
    pub fn first_of(&self, paths: &str) -> &Json<'a> {
        let mut paths = paths.as_bytes();
        while !paths.is_empty() && !self.is_blank() {
            let json = self.follow(&mut paths);
            if !json.is_blank() {
                return json;
            }
        }
        &Json::Null
    }

    /// Whether the string at `path` is one of the space-separated `words`.
    #[inline(never)]
    pub fn is(&self, path: &str, words: &str) -> bool {
        one_of(self.dig(path).str(), words)
    }

    #[inline(never)]
    pub fn has(&self, path: &str) -> bool {
        !self.first_of(path).is_null()
    }

    pub fn str(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    /// Servers write "nothing" as null, `false`, `""`, `[]` or `{}`.
    #[inline(never)]
    pub fn is_blank(&self) -> bool {
        match self {
            Json::Bool(flag) => !flag,
            Json::Int(_) | Json::Float(_) => false,
            _ => self.str().is_empty() && self.list().is_empty() && self.entries().is_empty(),
        }
    }

    /// The elements of a list, or a lone value as a list of one.
    #[inline(never)]
    pub fn each(&self) -> &[Json<'a>] {
        match self {
            Json::Null | Json::List(_) => self.list(),
            _ => std::slice::from_ref(self),
        }
    }

    /// The value at `path`, made null if it was missing.
    #[inline(never)]
    pub fn slot(&mut self, path: &'static str) -> &mut Json<'a> {
        pieces(path, ".").fold(self, |json, key| json.member(Cow::Borrowed(key)))
    }

    #[inline(never)]
    pub(crate) fn member(&mut self, key: Cow<'a, str>) -> &mut Json<'a> {
        let found = self.entries().iter().rposition(|(name, _)| same(name.as_bytes(), key.as_bytes()));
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
    pub fn elements(&mut self) -> &mut Vec<Json<'a>> {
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
    pub fn add(&mut self, path: &'static str, value: Json<'a>) {
        self.slot(path).elements().push(value);
    }

    /// Adds to the string at `path`.
    #[inline(never)]
    pub fn add_text(&mut self, path: &'static str, more: &str) {
        match self.slot(path) {
            Json::Str(text) => text.to_mut().push_str(more),
            other => *other = string(more),
        }
    }

    /// Copies those of the space-separated `keys` that hold something in `from`.
    #[inline(never)]
    pub fn copy(&mut self, from: &Json, keys: &'static str) {
        for key in pieces(keys, " ").filter(|key| !from.get(key).is_blank()) {
            *self.slot(key) = from.get(key).owned();
        }
    }

    /// Adds the members of `from` that this lacks, except the space-separated `reserved` ones.
    #[inline(never)]
    pub fn fill(&mut self, from: &Json, reserved: &str) {
        let entries = self.members();
        let own = entries.len();
        for (key, value) in from.entries() {
            if !one_of(key, reserved) && !entries.iter().take(own).any(|(name, _)| name == key) {
                entries.push((Cow::Owned(copy(key)), value.owned()));
            }
        }
    }

    /// A copy of an object without the space-separated `keys`.
    #[inline(never)]
    pub fn without(&self, keys: &str) -> Value {
        let mut rest = Json::Null;
        rest.fill(self, keys);
        rest
    }

    /// Lays `patch` over this, object by object. A null in it removes the member.
    #[inline(never)]
    pub fn overlay(&mut self, patch: &Json<'a>) {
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
    pub fn put(&mut self, path: &'static str, value: impl Into<Value>) {
        *self.slot(path) = value.into();
    }

    /// Sets the value at `path`, unless `value` holds nothing.
    #[inline(never)]
    pub fn put_any(&mut self, path: &'static str, value: &Json) {
        if !value.is_blank() {
            self.put(path, value);
        }
    }
}
