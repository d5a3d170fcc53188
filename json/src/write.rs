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
        Json::Float(number) => write_fraction(out, *number),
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

#[inline(never)]
fn write_fraction(out: &mut Vec<u8>, number: f64) {
    match number.is_finite() {
        true => put(out, zmij::Buffer::new().format_finite(number).as_bytes()),
        false => write(out, &Json::Null),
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

/// As `put`. `push_str` would double a large text's room.
pub fn put_text(out: &mut String, text: &str) {
    // SAFETY: whole characters are added.
    put(unsafe { out.as_mut_vec() }, text.as_bytes());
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

#[inline(never)]
pub fn write_text(out: &mut Vec<u8>, text: &str) {
    // The letter for each control character from the backspace on.
    const LETTERS: &[u8] = b"btnufr";
    // Beyond the rest of the text: a quote or the longest escape, and then a whole word.
    const SLACK: usize = 6 + 8;
    let mut rest = text.as_bytes();
    let mut to = room(out, rest.len() + SLACK);
    // SAFETY: before the opening quote and before each escape, there is room at `to` for `rest` and the slack. All bytes
    // before `to` have been written.
    unsafe {
        let settle = |out: &mut Vec<u8>, to: *mut u8| out.set_len(to.offset_from_unsigned(out.as_ptr()));
        to.write(b'"');
        to = to.add(1);
        loop {
            // It is quicker to copy a whole word and count only some of it.
            let word = word(rest);
            to.cast::<[u8; 8]>().write(word.to_le_bytes());
            let Some(plain) = first_in(word, b' ', ESCAPED) else {
                (to, rest) = (to.add(8), rest.get(8..).unwrap_or_default());
                continue;
            };
            to = to.add(plain);
            let Some(&[byte, ref after @ ..]) = rest.get(plain..) else {
                to.write(b'"');
                return settle(out, to.add(1));
            };
            settle(out, to);
            (to, rest) = (room(out, after.len() + SLACK), after);
            let letter =
                if byte >= b' ' { byte } else { *LETTERS.get(usize::from(byte.wrapping_sub(8))).unwrap_or(&b'u') };
            to.cast::<[u8; 2]>().write([b'\\', letter]);
            to = to.add(2);
            if letter == b'u' {
                let digits = [b'0', b'0', b'0' + (byte >> 4), b"0123456789abcdef"[usize::from(byte & 15)]];
                to.cast::<[u8; 4]>().write(digits);
                to = to.add(4);
            }
        }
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
