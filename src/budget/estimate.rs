//! A cautious token count, for reserving before a call and for replies that come without usage.
//!
//! Four characters to a token holds for English alone: base64 takes 1.3, and Korean under one. The
//! weights here follow the hungriest of three tokenizers (o200k, cl100k and SmolLM2's) on each kind
//! of text; `tests/fixtures/token-counts.json` holds samples with their real counts.

use crate::history::Item;
use crate::json::Json;

/// Weights are in sixteenths of a token.
const TOKEN: u64 = 16;

/// The role and delimiters that a chat template puts around an item.
const FRAMING_TOKENS: u64 = 8;
/// Providers scale an image down, so its cost has a ceiling that its bytes do not show.
const IMAGE_TOKENS: u64 = 1_600;
/// A document is billed by the page. This is one page, which is all we can assume of a URL or an id.
const FILE_TOKENS: u64 = 3_000;
const FILE_BYTES_PER_TOKEN: u64 = 16;

/// Bit `b` of entry `a` is set if letter `b` often follows letter `a` in English or code. Tokenizers
/// merge such pairs, and break other languages and random text at the rest.
const COMMON_PAIRS: [u32; 26] = [
    0x1eb94e, 0x120811, 0x1a4c91, 0x44111, 0x1aeb83d, 0x24110, 0x110, 0x84111, 0xef87f, 0x40000, 0x10, 0x11c4911,
    0xc111, 0x1cc05d, 0x7efc2c, 0x1ac911, 0, 0x11e5111, 0x1c4195, 0x11ec191, 0xe3812, 0x111, 0x181, 0x80000, 0xc000, 0,
];

pub fn estimate_text(text: &str) -> u64 {
    let mut previous = b'\n';
    let mut total = 0;
    for &byte in text.as_bytes() {
        total += u64::from(weight(previous, byte));
        previous = byte;
    }
    total.div_ceil(TOKEN)
}

pub fn estimate_item(item: &Item) -> u64 {
    FRAMING_TOKENS + estimate_json(item)
}

// Inlined even when optimising for size: it runs once for each byte of a history.
#[inline(always)]
fn weight(previous: u8, byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' => letter_weight(previous, byte),
        b' ' if previous == b' ' => 2,
        b' ' => 1,
        // Many tokenizers give each digit a token, and another to the space before it.
        b'0'..=b'9' if previous == b' ' => 31,
        b'0'..=b'9' | 0..=0x1f | 0x7f => 16,
        b'!'..=b'~' => 13,
        // Past ASCII, a character's first byte tells its script and carries its whole weight.
        0x80..=0xbf => 0,
        0xce | 0xcf | 0xd7..=0xdb => 22, // Greek, Hebrew, Arabic
        0xd0 | 0xd1 => 15,               // Cyrillic
        0xc0..=0xc9 => 26,               // accented Latin
        0xe3 => 28,                      // kana
        0xca..=0xe0 | 0xe4..=0xe9 => 35, // other alphabets, Indic scripts, Thai, Han
        0xe1..=0xef => 45,               // symbols, Hangul
        0xf0.. => 52,                    // emoji
    }
}

#[inline(always)]
fn letter_weight(previous: u8, letter: u8) -> u8 {
    let place = |letter: u8| (letter | 0x20).wrapping_sub(b'a');
    let Some(followers) = COMMON_PAIRS.get(usize::from(place(previous))) else {
        return match previous {
            b' ' => 15,
            b'!'..=b'/' | b':'..=b'~' => 13,
            _ => 20,
        };
    };
    match (previous >= b'a', letter >= b'a', followers >> place(letter) & 1 == 1) {
        (true, false, _) => 18,
        (_, true, true) => 1,
        (_, false, true) => 4,
        (_, _, false) => 13,
    }
}

fn estimate_json(json: &Json) -> u64 {
    match json {
        Json::Str(text) => estimate_text(text),
        Json::List(parts) => parts.iter().map(estimate_json).sum(),
        Json::Map(members) => match json.text("type") {
            "input_image" | "image" => IMAGE_TOKENS,
            "input_file" | "file" | "audio" => FILE_TOKENS.max(text_bytes(json) / FILE_BYTES_PER_TOKEN),
            _ => members.iter().map(|(key, value)| estimate_member(key, value)).sum(),
        },
        _ => 1,
    }
}

fn estimate_member(key: &str, value: &Json) -> u64 {
    match key {
        "type" | "role" | "status" | "id" => 0,
        // Signatures and encrypted reasoning are billed as the text that they stand for, not as base64.
        "providerData" => text_bytes(value) / 4,
        _ => estimate_json(value),
    }
}

fn text_bytes(json: &Json) -> u64 {
    match json {
        Json::Str(text) => text.len() as u64,
        Json::List(parts) => parts.iter().map(text_bytes).sum(),
        _ => json.entries().iter().map(|(_, value)| text_bytes(value)).sum(),
    }
}
