//! Text to tree, with a bound on nesting. hifijson has the grammar and the escapes, and serde_json reads fractions.

use super::Json;
use super::scan::{ESCAPED, span};
use super::write::put;
use hifijson::Read;
use hifijson::escape::{self, Lex as _};
use hifijson::token::{Expect, Lex as _};
use std::borrow::Cow;

/// The deepest nesting accepted from a model, a server, a tool or a caller.
pub const MAX_DEPTH: u8 = 100;

/// The most values in a text from outside, with 7 for a list or an object. Each takes 32 bytes, however short its text.
const MAX_VALUES: usize = 1_000_000;

/// Our own records wrap such values in a few more levels.
const MAX_WRAPPED_DEPTH: u8 = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JsonError {
    TooDeep,
    TooLarge,
    CutShort,
    /// With the number of bytes before the fault.
    Syntax(usize),
}

impl JsonError {
    pub fn message(self) -> String {
        match self {
            Self::TooDeep => crate::text!("JSON is nested more than ", u64::from(MAX_DEPTH), " levels deep"),
            Self::TooLarge => crate::text!("JSON has more than a million values"),
            Self::CutShort => crate::text!("the JSON is cut short"),
            Self::Syntax(at) => crate::text!("the JSON has a syntax error at byte ", at + 1),
        }
    }
}

impl<'a> Json<'a> {
    /// Parses text from outside. An escaped half of a surrogate pair becomes U+FFFD.
    pub fn parse(text: &'a str) -> Result<Self, JsonError> {
        parse_within(text, MAX_VALUES)
    }

    /// As `parse`, for the caller's own data, which is as large as the caller likes.
    pub fn parse_own(text: &'a str) -> Result<Self, JsonError> {
        parse_within(text, usize::MAX)
    }

    /// Parses records that are joined by commas. Only one is in memory at a time, while `each` has it.
    pub fn parse_records(text: &str, each: &mut dyn FnMut(&Json)) -> Result<(), JsonError> {
        let mut cursor = Cursor::new(text.as_bytes());
        let mut has_more = cursor.token().is_some();
        while has_more {
            each(&cursor.whole(text, MAX_WRAPPED_DEPTH, b',')?);
            has_more = cursor.take_next().is_some();
        }
        Ok(())
    }
}

#[inline(never)]
fn parse_within(text: &str, values_left: usize) -> Result<Json<'_>, JsonError> {
    Cursor { rest: text.as_bytes(), values_left }.whole(text, MAX_DEPTH, b' ')
}

enum Fault {
    TooDeep,
    TooLarge,
    Unexpected,
}

impl From<Expect> for Fault {
    fn from(_: Expect) -> Self {
        Self::Unexpected
    }
}

/// What is left of a `str`.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub rest: &'a [u8],
    values_left: usize,
}

impl Read for Cursor<'_> {
    fn peek_next(&mut self) -> Option<u8> {
        self.rest.first().copied()
    }

    fn take_next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }
}

impl<'a> Cursor<'a> {
    /// `rest` must be the end of a `str`. It may start within a character, where no value can.
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest, values_left: usize::MAX }
    }

    /// The value that starts right here, unless it is a list or an object.
    #[inline(always)]
    pub fn leaf(&mut self) -> Option<Json<'a>> {
        let (first, mut json) = (self.peek_next()?, Json::Null);
        self.value(first, &mut json, 0).ok().map(|()| json)
    }

    #[inline(always)]
    pub fn token(&mut self) -> Option<u8> {
        self.peek_next().filter(|byte| *byte > b' ').or_else(|| self.token_after_space())
    }

    #[inline(never)]
    fn token_after_space(&mut self) -> Option<u8> {
        self.ws_peek()
    }

    /// One value, after which `text` ends or has the `separator`.
    #[inline(never)]
    fn whole(&mut self, text: &str, levels: u8, separator: u8) -> Result<Json<'a>, JsonError> {
        let mut json = Json::Null;
        match self.token().map_or(Err(Fault::Unexpected), |first| self.value(first, &mut json, levels)) {
            Ok(()) if self.token().is_none_or(|next| next == separator) => Ok(json),
            Err(Fault::TooDeep) => Err(JsonError::TooDeep),
            Err(Fault::TooLarge) => Err(JsonError::TooLarge),
            _ if self.rest.is_empty() => Err(JsonError::CutShort),
            _ => Err(JsonError::Syntax(text.len() - self.rest.len())),
        }
    }

    /// Builds in place, in a `slot` that is null, which saves moving each value twice.
    #[inline(never)]
    fn value(&mut self, first: u8, slot: &mut Json<'a>, levels: u8) -> Result<(), Fault> {
        let inner = levels.checked_sub(1).ok_or(Fault::TooDeep);
        let weight = if matches!(first, b'{' | b'[') { 7 } else { 1 };
        self.values_left = self.values_left.checked_sub(weight).ok_or(Fault::TooLarge)?;
        let json = match first {
            b'"' => Json::Str(self.string()?),
            b'{' => {
                // Room for a usual event's members, which saves growing twice.
                let (inner, mut members) = (inner?, Vec::with_capacity(6));
                self.discarded().seq(b'}', Self::token, |first, cursor| {
                    let key = if first == b'"' { cursor.string()? } else { return Err(Fault::Unexpected) };
                    cursor.expect(Self::token, b':').ok_or(Fault::Unexpected)?;
                    let first = cursor.token().ok_or(Fault::Unexpected)?;
                    // Half of all members are strings, which need no call.
                    if first == b'"' && cursor.values_left > 0 {
                        cursor.values_left -= 1;
                        members.push((key, Json::Str(cursor.string()?)));
                        return Ok(());
                    }
                    members.push((key, Json::Null));
                    members.last_mut().map_or(Ok(()), |(_, slot)| cursor.value(first, slot, inner))
                })?;
                Json::Map(members)
            }
            b'[' => {
                let (inner, mut elements) = (inner?, Vec::with_capacity(2));
                self.discarded().seq(b']', Self::token, |first, cursor| {
                    elements.push(Json::Null);
                    elements.last_mut().map_or(Ok(()), |slot| cursor.value(first, slot, inner))
                })?;
                Json::List(elements)
            }
            b'-' | b'0'..=b'9' => self.number().ok_or(Fault::Unexpected)?,
            b'n' | b't' | b'f' => self.null_or_bool().ok_or(Fault::Unexpected)?.into(),
            _ => return Err(Fault::Unexpected),
        };
        std::mem::forget(std::mem::replace(slot, json));
        Ok(())
    }

    /// `count` must end the text or fall before an ASCII byte.
    #[inline(always)]
    fn take(&mut self, count: usize) -> &'a str {
        let taken = self.rest.split_off(..count).unwrap_or_default();
        debug_assert!(str::from_utf8(taken).is_ok());
        // SAFETY: these are bytes of a `str`, from just after an ASCII byte to just before one.
        unsafe { str::from_utf8_unchecked(taken) }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Cow<'a, str>, Fault> {
        self.take_next();
        let plain = self.take(span(self.rest, b' ', ESCAPED));
        if self.peek_next() != Some(b'"') {
            return self.escaped(plain).map(Cow::Owned).ok_or(Fault::Unexpected);
        }
        self.take_next();
        Ok(Cow::Borrowed(plain))
    }

    #[inline(never)]
    fn escaped(&mut self, start: &str) -> Option<String> {
        let mut text = Vec::with_capacity(start.len() + 48);
        put(&mut text, start.as_bytes());
        loop {
            if self.peek_next()? < b' ' {
                return None;
            }
            if self.take_next()? == b'"' {
                // SAFETY: it has whole characters, and pieces of a `str` that were cut at ASCII.
                return Some(unsafe { String::from_utf8_unchecked(text) });
            }
            let (kind, before) = (self.take_next()?, *self);
            let character = match self.escape(kind) {
                Ok(character) => character,
                // JavaScript writes half an emoji as a lone `\ud83d`.
                Err(escape::Error::ExpectedLowSurrogate | escape::Error::InvalidChar(_)) => {
                    self.rest = before.rest.get(4..)?;
                    char::REPLACEMENT_CHARACTER
                }
                Err(_) => return None,
            };
            match character.is_ascii() {
                true => text.push(character as u8),
                false => put(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            put(&mut text, self.take(span(self.rest, b' ', ESCAPED)).as_bytes());
        }
    }

    fn number(&mut self) -> Option<Json<'a>> {
        let (mut digits, mut count) = (0, 0i64);
        while let Some(digit @ b'0'..=b'9') = self.rest.get(digits).filter(|_| digits < 18) {
            (digits, count) = (digits + 1, count * 10 + i64::from(digit - b'0'));
        }
        let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let length = digits + self.rest.iter().skip(digits).take_while(|byte| is_numeric(byte)).count();
        let text = self.take(length);
        if length == digits && (digits == 1 || !text.starts_with('0')) {
            return Some(Json::Int(count));
        }
        any_number(text)
    }
}

#[inline(never)]
fn any_number(text: &str) -> Option<Json<'static>> {
    let number: serde_json::Number = text.parse().ok()?;
    number.as_i64().map(Json::Int).or(number.as_f64().map(Json::Float))
}
