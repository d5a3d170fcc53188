//! Tree to text. Tool results pass through here twice, so strings are scanned a word at a time: serde_json goes
//! byte by byte, which took a tenth of a long run.

use super::Json;
use super::scan::{ESCAPED, first_in, word};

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
    let count = bytes.len();
    let (from, to) = (bytes.as_ptr(), room(out, count));
    // SAFETY: `to` has room for `count` bytes, and each case copies all of them and no others.
    unsafe {
        let ends = |size: usize| {
            to.copy_from_nonoverlapping(from, size);
            to.add(count - size).copy_from_nonoverlapping(from.add(count - size), size);
        };
        if count >= 8 {
            match count {
                ..=16 => ends(8),
                17..=32 => ends(16),
                _ => to.copy_from_nonoverlapping(from, count),
            }
        } else if count >= 4 {
            ends(4)
        } else if count >= 2 {
            ends(2)
        } else if count == 1 {
            ends(1)
        }
        out.set_len(out.len() + count);
    }
}

/// The end of `out`, after which there is room for `count` bytes.
#[inline(always)]
fn room(out: &mut Vec<u8>, count: usize) -> *mut u8 {
    if out.capacity() - out.len() < count {
        grow(out, count);
    }
    out.as_mut_ptr().wrapping_add(out.len())
}

/// wasm memory never shrinks, so a large buffer grows by an eighth and does not double.
#[inline(never)]
fn grow(out: &mut Vec<u8>, needed: usize) {
    let total = out.len() + needed;
    out.reserve_exact(needed + if total < 1 << 20 { total.max(96) } else { total / 8 });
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

/// Appends the bytes at the start of `text` that need no escape, and gives their number.
#[inline(always)]
pub(crate) fn put_plain(out: &mut Vec<u8>, text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        // It is quicker to copy a whole word and count only some of it.
        let word = word(text.get(at..).unwrap_or_default());
        let plain = first_in(word, b' ', ESCAPED);
        // SAFETY: there is room for the word, and `plain` is at most its size.
        unsafe {
            room(out, 8).cast::<[u8; 8]>().write(word.to_le_bytes());
            out.set_len(out.len() + plain);
        }
        at += plain;
        if plain < 8 {
            return at;
        }
    }
}

#[inline(never)]
pub fn write_text(out: &mut Vec<u8>, text: &str) {
    // The letter for each control character from the backspace on.
    const LETTERS: &[u8] = b"btnufr";
    let mut rest = text.as_bytes();
    room(out, rest.len() + 10);
    out.push(b'"');
    loop {
        let Some([byte, after @ ..]) = rest.get(put_plain(out, rest)..) else { return out.push(b'"') };
        let letter =
            if *byte >= b' ' { *byte } else { *LETTERS.get(usize::from(byte.wrapping_sub(8))).unwrap_or(&b'u') };
        out.push(b'\\');
        out.push(letter);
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
