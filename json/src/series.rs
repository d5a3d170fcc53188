//! The events of a stream mostly differ from one another only in a string or a number. So one is kept with its tree, and
//! of the next only what differs is parsed.

use super::parse::Cursor;
use super::scan::word;
use super::{Json, Value, copy};
use std::ops::Range;

/// A longer text is not worth keeping, as the part that repeats is a small share of it.
const MAX_PATTERN_BYTES: usize = 2048;
/// Keeping a text costs more than parsing it, so it is done after this many misses in a row, and at each doubling.
const FIRST_MISSES: u32 = 4;

#[derive(Default)]
pub struct Series {
    pattern: String,
    /// Of the last text that fitted the pattern.
    tree: Value,
    /// The pattern's values that are neither lists nor objects, in order.
    leaves: Vec<Leaf>,
    misses: u32,
}

struct Leaf {
    place: Range<usize>,
    /// The tree no longer has the pattern's own value for it.
    has_varied: bool,
}

impl Series {
    /// What `Json::parse` would give, or `None` if the caller must use that.
    #[inline(never)]
    pub fn read(&mut self, text: &str) -> Option<&Value> {
        let is_short = text.len() <= MAX_PATTERN_BYTES;
        if is_short && !self.leaves.is_empty() && self.fit(text).is_some() {
            self.misses = 0;
            return Some(&self.tree);
        }
        self.misses += 1;
        if is_short && self.misses >= FIRST_MISSES && self.misses.is_power_of_two() {
            self.keep(text);
        }
        None
    }

    #[inline(never)]
    fn keep(&mut self, text: &str) {
        let Ok(tree) = Json::parse(text) else { return };
        (self.pattern, self.tree) = (copy(text), tree.owned());
        self.leaves.clear();
        let mut cursor = Cursor::new(text.as_bytes());
        while let Some(first) = cursor.token() {
            let start = text.len() - cursor.rest.len();
            if matches!(first, b'{' | b'}' | b'[' | b']' | b',' | b':') {
                cursor.rest = &cursor.rest[1..];
                continue;
            }
            cursor.leaf();
            let place = start..text.len() - cursor.rest.len();
            if cursor.token() != Some(b':') {
                self.leaves.push(Leaf { place, has_varied: false });
            }
        }
    }

    fn fit(&mut self, text: &str) -> Option<()> {
        let (pattern, rest) = (self.pattern.as_bytes(), text.as_bytes());
        let mut fitting = Fitting { pattern, leaves: self.leaves.iter_mut(), at: 0, rest, alike: alike(pattern, rest) };
        fitting.fill(&mut self.tree)?;
        (fitting.at + fitting.alike == pattern.len() && fitting.alike == fitting.rest.len()).then_some(())
    }
}

struct Fitting<'a> {
    pattern: &'a [u8],
    leaves: std::slice::IterMut<'a, Leaf>,
    /// The place in the pattern where the `rest` of the text begins, and how many bytes from there are alike.
    at: usize,
    rest: &'a [u8],
    alike: usize,
}

impl Fitting<'_> {
    #[inline(always)]
    fn fill(&mut self, slot: &mut Value) -> Option<()> {
        if matches!(slot, Json::List(_) | Json::Map(_)) {
            return self.fill_each(slot);
        }
        let leaf = self.leaves.next()?;
        // The byte after it must be alike too, or a number may have grown.
        if !leaf.has_varied && self.at + self.alike > leaf.place.end { Some(()) } else { self.parse(leaf, slot) }
    }

    #[inline(never)]
    fn fill_each(&mut self, slot: &mut Value) -> Option<()> {
        match slot {
            Json::List(items) => items.iter_mut().try_for_each(|item| self.fill(item)),
            _ => slot.members().iter_mut().try_for_each(|(_, value)| self.fill(value)),
        }
    }

    #[inline(never)]
    fn parse(&mut self, leaf: &mut Leaf, slot: &mut Value) -> Option<()> {
        let before = Some(leaf.place.start - self.at).filter(|before| *before <= self.alike)?;
        let mut cursor = Cursor::new(self.rest.get(before..)?);
        (*slot, leaf.has_varied) = (cursor.leaf()?.owned(), true);
        (self.at, self.rest) = (leaf.place.end, cursor.rest);
        self.alike = alike(self.pattern.get(self.at..)?, self.rest);
        Some(())
    }
}

/// How many bytes at the start of both are the same.
#[inline(never)]
fn alike(a: &[u8], b: &[u8]) -> usize {
    let (most, mut at) = (a.len().min(b.len()), 0);
    while at < most {
        let differences = word(&a[at..]) ^ word(&b[at..]);
        if differences != 0 {
            return most.min(at + differences.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    most
}
