//! Searching and joining strings, without `str`'s generic patterns or `format!`, which add wasm at each of their uses.

use crate::scan::{span, word};
use crate::write::written;
use crate::{Json, JsonError, write, write_count};
use std::borrow::Cow;

/// As `==`, which in wasm is a call that goes byte by byte.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && same_bytes(a, b)
}

/// For a caller that is run so often that the usual names, of 4 to 16 bytes, are worth their own code.
#[inline(always)]
pub(crate) fn same_length_alike(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => same_bytes(a, b),
    }
}

#[inline(never)]
fn same_bytes(mut a: &[u8], mut b: &[u8]) -> bool {
    if a.len() < 8 {
        return word(a) == word(b);
    }
    let ends_alike = a.last_chunk::<8>() == b.last_chunk::<8>();
    while let (Some((ours, after)), Some((theirs, beyond))) = (a.split_first_chunk::<8>(), b.split_first_chunk::<8>()) {
        if ours != theirs {
            return false;
        }
        (a, b) = (after, beyond);
    }
    ends_alike
}

/// The text before and after the first `mark`.
#[inline(never)]
pub fn cut<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let (bytes, first) = (text.as_bytes(), mark.as_bytes().first()?);
    let is_here = |at: usize| mark.len() == 1 || same(bytes.get(at..at + mark.len()).unwrap_or(&[]), mark.as_bytes());
    let at = (0..bytes.len()).find(|at| bytes[*at] == *first && is_here(*at))?;
    text.get(..at).zip(text.get(at + mark.len()..))
}

/// The place of the first line feed or carriage return.
#[inline(never)]
pub fn line_end(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        // memchr takes four bytes at a time in wasm.
        at += span(bytes.get(at..)?, b'\r' + 1, []);
        match bytes.get(at)? {
            b'\n' | b'\r' => return Some(at),
            _ => at += 1,
        }
    }
}

pub struct Pieces<'a> {
    rest: Option<&'a str>,
    separator: &'static str,
}

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a str;

    #[inline(never)]
    fn next(&mut self) -> Option<&'a str> {
        let rest = self.rest.take()?;
        let Some((piece, after)) = cut(rest, self.separator) else { return Some(rest) };
        self.rest = Some(after);
        Some(piece)
    }
}

pub fn pieces<'a>(text: &'a str, separator: &'static str) -> Pieces<'a> {
    Pieces { rest: Some(text), separator }
}

/// Whether `word` is one of the space-separated `words`.
#[inline(never)]
pub fn one_of(word: &str, words: &str) -> bool {
    let mut rest = words.as_bytes();
    while let Some((candidate, after)) = rest.split_at_checked(span(rest, b'!', [])) {
        match after {
            _ if same(candidate, word.as_bytes()) => return true,
            [_space, next @ ..] => rest = next,
            [] => break,
        }
    }
    false
}

/// Whether `text` holds one of the `|`-separated `phrases`.
#[inline(never)]
pub fn mentions(text: &str, phrases: &str) -> bool {
    pieces(phrases, "|").any(|phrase| cut(text, phrase).is_some())
}

/// What `text!` takes. Each must add whole characters, which `concat` does not check.
pub trait Wording {
    fn add_to(&self, out: &mut Vec<u8>);
}

macro_rules! wordings {
    ($($source:ty => |$value:ident, $out:ident| $add:expr;)*) => {$(
        impl Wording for $source {
            #[inline(never)]
            fn add_to(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $add
            }
        }
    )*};
}

/// A number in hexadecimal, and the fewest digits to write.
pub struct Hex(pub u64, pub u32);

wordings! {
    &str => |text, out| crate::write::put(out, text.as_bytes());
    String => |text, out| text.as_str().add_to(out);
    &String => |text, out| text.as_str().add_to(out);
    &Cow<'_, str> => |text, out| (&***text).add_to(out);
    u64 => |count, out| write_count(out, *count);
    usize => |count, out| write_count(out, *count as u64);
    Json<'_> => |json, out| write(out, json);
    JsonError => |error, out| error.message().add_to(out);
    Hex => |hex, out| {
        let digits: [u8; 16] = std::array::from_fn(|at| b"0123456789abcdef"[(hex.0 >> (60 - 4 * at)) as usize & 15]);
        crate::write::put(out, &digits[(hex.0.leading_zeros() / 4).min(16u32.saturating_sub(hex.1)) as usize..])
    };
}

#[inline(never)]
pub fn concat(parts: &[&dyn Wording]) -> String {
    written(0, &mut |out| parts.iter().for_each(|part| part.add_to(out)))
}

/// Joins strings, counts and JSON: `text!("Max turns (", max, ") exceeded")`.
#[macro_export]
macro_rules! text {
    ($($part:expr),+ $(,)?) => {
        $crate::words::concat(&[$(&$part),+])
    };
}
