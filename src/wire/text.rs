//! String search for the codecs, without `str`'s generic patterns, which add wasm at each of their many uses.

/// The text before and after the first `mark`.
#[inline(never)]
pub(super) fn cut<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    loop {
        at += memchr::memchr(*mark.as_bytes().first()?, bytes.get(at..)?)?;
        if bytes.get(at..)?.starts_with(mark.as_bytes()) {
            return text.get(..at).zip(text.get(at + mark.len()..));
        }
        at += 1;
    }
}

pub(super) struct Pieces<'a> {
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

pub(super) fn pieces<'a>(text: &'a str, separator: &'static str) -> Pieces<'a> {
    Pieces { rest: Some(text), separator }
}

/// Whether `word` is one of the space-separated `words`.
#[inline(never)]
pub(super) fn one_of(word: &str, words: &str) -> bool {
    pieces(words, " ").any(|candidate| candidate == word)
}

/// Whether `text` holds one of the `|`-separated `phrases`.
#[inline(never)]
pub(super) fn mentions(text: &str, phrases: &str) -> bool {
    pieces(phrases, "|").any(|phrase| cut(text, phrase).is_some())
}

#[inline(never)]
pub(super) fn join(first: &str, second: &str, third: &str) -> String {
    let mut text = first.to_owned();
    text.push_str(second);
    text.push_str(third);
    text
}
