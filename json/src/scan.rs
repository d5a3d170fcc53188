//! Looking at eight bytes at a time.

use std::num::NonZero;

const ONES: u64 = u64::MAX / 255;

/// The first eight bytes, with zeros for those that are missing.
#[inline(always)]
pub(crate) fn word(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_le_bytes(*word);
    }
    let placed = |part: u32, at: usize| u64::from(part) << (8 * at);
    match (bytes.first_chunk(), bytes.last_chunk(), bytes) {
        (Some(first), Some(last), _) => {
            placed(u32::from_le_bytes(*first), 0) | placed(u32::from_le_bytes(*last), bytes.len() - 4)
        }
        (_, _, [first, .., last] | [first @ last]) => {
            let middle = bytes.len() / 2;
            placed((*first).into(), 0) | placed(bytes[middle].into(), middle) | placed((*last).into(), bytes.len() - 1)
        }
        _ => 0,
    }
}

/// The place in `word` of the first byte that is below `bound` or is one of `marks`. All must be ASCII.
#[inline(always)]
pub(crate) fn first_in<const N: usize>(word: u64, bound: u8, marks: [u8; N]) -> Option<usize> {
    let borrow = |borrows: u64, mark: u8| borrows | (word ^ (ONES * u64::from(mark))).wrapping_sub(ONES);
    let borrows = marks.into_iter().fold(word.wrapping_sub(ONES * u64::from(bound)), borrow);
    NonZero::new(borrows & !word & (ONES << 7)).map(|found| found.trailing_zeros() as usize / 8)
}

/// As `first_in`, for any number of bytes. Their end counts as a zero, so `bound` must be above that.
#[inline(always)]
pub(crate) fn span<const N: usize>(bytes: &[u8], bound: u8, marks: [u8; N]) -> usize {
    let mut at = 0;
    loop {
        // A fixed step lets the processor load the next word before it has looked at this one.
        match first_in(word(bytes.get(at..).unwrap_or_default()), bound, marks) {
            Some(found) => return at + found,
            None => at += 8,
        }
    }
}

/// What a JSON string must escape, besides control characters.
pub(crate) const ESCAPED: [u8; 2] = [b'"', b'\\'];
