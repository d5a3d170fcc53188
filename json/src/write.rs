//! Tree to text. Tool results pass through here twice, so strings are scanned a word at a time: serde_json goes
//! byte by byte, which took a tenth of a long run.

use super::Json;
use std::mem::MaybeUninit;

/// Appends `value` as JSON text.
#[inline(never)]
pub fn write(out: &mut Vec<u8>, value: &Json) {
    match value {
        Json::Str(text) => write_text(out, text),
        Json::Null => put(out, b"null"),
        Json::Bool(flag) => put(out, if *flag { b"true" } else { b"false" }),
        Json::Int(number) => {
            put(out, if *number < 0 { b"-" } else { b"" });
            write_count(out, number.unsigned_abs());
        }
        Json::Float(number) if !number.is_finite() => write(out, &Json::Null),
        Json::Float(number) => put(out, zmij::Buffer::new().format_finite(*number).as_bytes()),
        Json::List(items) => {
            out.push(b'[');
            for item in items {
                write(out, item);
                out.push(b',');
            }
            close(out, b']');
        }
        Json::Map(entries) => {
            out.push(b'{');
            for (key, value) in entries {
                write_text(out, key);
                out.push(b':');
                write(out, value);
                out.push(b',');
            }
            close(out, b'}');
        }
    }
}

/// Appends `bytes`. A copy of unknown length is a call out of wasm, so short ones go as two pieces that may overlap.
#[inline(never)]
pub fn put(out: &mut Vec<u8>, bytes: &[u8]) {
    fn ends<const N: usize>(to: &mut [MaybeUninit<u8>], from: &[u8]) {
        for at in [0, from.len() - N] {
            to[at..at + N].copy_from_slice(&<[u8; N]>::try_from(&from[at..at + N]).unwrap().map(MaybeUninit::new));
        }
    }
    if out.capacity() - out.len() < bytes.len() {
        grow(out, bytes.len());
    }
    let room = &mut out.spare_capacity_mut()[..bytes.len()];
    match bytes.len() {
        0 => {}
        1 => ends::<1>(room, bytes),
        2..4 => ends::<2>(room, bytes),
        4..8 => ends::<4>(room, bytes),
        8..16 => ends::<8>(room, bytes),
        16..=32 => ends::<16>(room, bytes),
        _ => return out.extend_from_slice(bytes),
    }
    // SAFETY: the two ends cover all of `room`.
    unsafe { out.set_len(out.len() + bytes.len()) }
}

/// wasm memory never shrinks, so a large buffer grows by an eighth and does not double.
#[inline(never)]
fn grow(out: &mut Vec<u8>, needed: usize) {
    let total = out.len() + needed;
    out.reserve_exact(needed + if total < 1 << 20 { total.max(32) } else { total / 8 });
}

fn close(out: &mut Vec<u8>, bracket: u8) {
    match out.last_mut() {
        Some(comma @ b',') => *comma = bracket,
        _ => out.push(bracket),
    }
}

#[inline(never)]
pub fn write_count(out: &mut Vec<u8>, count: u64) {
    match count {
        0..=9 => out.push(b'0' + count as u8),
        _ => put(out, itoa::Buffer::new().format(count).as_bytes()),
    }
}

/// How many bytes at the start of `text` need no escape.
#[inline(always)]
pub(crate) fn plain_bytes(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut at = 0;
    while let Some(word) = text[at..].first_chunk().map(|bytes| u64::from_le_bytes(*bytes)) {
        // A byte's top bit is left set if it is below a space, a quote or a backslash.
        let (quotes, slashes) = (word ^ (ONES * b'"' as u64), word ^ (ONES * b'\\' as u64));
        let borrows = word.wrapping_sub(ONES * 0x20) | quotes.wrapping_sub(ONES) | slashes.wrapping_sub(ONES);
        let found = borrows & !word & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while at < text.len() && text[at] >= 0x20 && text[at] != b'"' && text[at] != b'\\' {
        at += 1;
    }
    at
}

/// As `put`, for a length that is known when compiling, which makes it a few stores.
#[inline(always)]
fn put_exactly<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N]) {
    if out.capacity() - out.len() < N {
        grow(out, N);
    }
    out.extend_from_slice(bytes);
}

/// Appends the first `count` of `bytes`. Between escapes they are few, and it is quicker to copy more and take some back.
#[inline(always)]
pub(crate) fn put_start(out: &mut Vec<u8>, bytes: &[u8], count: usize) {
    match bytes.first_chunk::<32>().filter(|block| count <= block.len()) {
        Some(block) => {
            put_exactly(out, block);
            out.truncate(out.len() - block.len() + count);
        }
        None => put(out, &bytes[..count]),
    }
}

#[inline(never)]
pub fn write_text(out: &mut Vec<u8>, text: &str) {
    // The letter for each control character from the backspace on.
    const LETTERS: &[u8] = b"btnufr";
    let mut rest = text.as_bytes();
    out.push(b'"');
    loop {
        let plain = plain_bytes(rest);
        put_start(out, rest, plain);
        let [byte, after @ ..] = &rest[plain..] else { return out.push(b'"') };
        let letter =
            if *byte >= b' ' { *byte } else { *LETTERS.get(usize::from(byte.wrapping_sub(8))).unwrap_or(&b'u') };
        put_exactly(out, &[b'\\', letter]);
        if letter == b'u' {
            put(out, &[b'0', b'0', b'0' + (byte >> 4), b"0123456789abcdef"[usize::from(byte & 15)]]);
        }
        rest = after;
    }
}

/// The text that `fill` writes with the functions of this module, starting with `room` for it.
#[inline(never)]
pub(crate) fn written(room: usize, fill: &mut dyn FnMut(&mut Vec<u8>)) -> String {
    let mut out = Vec::with_capacity(room);
    fill(&mut out);
    debug_assert!(std::str::from_utf8(&out).is_ok());
    // SAFETY: the crate writes only ASCII, and `str`s cut at ASCII. Checking would read every byte again.
    unsafe { String::from_utf8_unchecked(out) }
}

pub fn to_string(value: &Json) -> String {
    written(256, &mut |out| write(out, value))
}
