//! Whether to try a request again, and after how long.

use super::{Failure, FailureKind, Head};
use crate::Millis;
use crate::json::words::{cut, pieces};
use crate::json::{Json, Reading, Typed, Value};

/// A server that asks for a longer wait is not waited for.
const MAX_HINTED_WAIT: Millis = 60_000;

/// The caller's `modelSettings.retry`.
#[derive(Clone, Debug, Default)]
pub struct RetrySettings(Value);

impl Typed for RetrySettings {
    fn read(json: &Json, _: &mut Reading) -> Self {
        Self(json.owned())
    }
}

impl RetrySettings {
    pub fn max_retries(&self) -> u32 {
        self.0.get("maxRetries").as_f64().unwrap_or(2.0) as u32
    }

    /// How long to wait before the next try, or `None` to give up. `retries` have been made so far, `jitter` is in
    /// 0..1, and `forced` means that the caller's policy asked for a retry, whatever the kind of failure.
    pub fn wait(&self, failure: &Failure, retries: u32, jitter: f64, forced: bool) -> Option<Millis> {
        let may_pass = matches!(failure.kind, FailureKind::Network | FailureKind::Transient);
        if retries >= self.max_retries() || !(may_pass || forced) {
            return None;
        }
        if let Some(hint) = failure.retry_after {
            return (hint <= MAX_HINTED_WAIT).then_some(hint);
        }
        let backoff = self.0.get("backoff");
        let setting = |name, default| backoff.get(name).as_f64().unwrap_or(default);
        let grown =
            (0..retries.min(64)).fold(setting("initialDelayMs", 500.0), |ms, _| ms * setting("multiplier", 2.0));
        let spread = if backoff.get("jitter").as_bool() == Some(false) { 0.0 } else { jitter / 4.0 };
        Some((grown.min(setting("maxDelayMs", 8000.0)) * (1.0 - spread)) as Millis)
    }
}

/// The wait that a server asked for: in a header, in Google's error details, or in the message's `words`.
pub(super) fn hinted_wait(head: &Head, details: &[Value], words: &str, now: Millis) -> Option<Millis> {
    let header = |name| head.header(&[name]).trim_ascii();
    let in_words = |phrase: &str| duration(cut(words, phrase)?.1, 0);
    let until_reset = |remaining, reset| duration(header(reset), 1000).filter(|_| header(remaining) == "0");
    duration(head.header(&["retry-after-ms", "x-ms-retry-after-ms"]).trim_ascii(), 1)
        .or_else(|| duration(header("retry-after"), 1000))
        .or_else(|| Some(http_date(header("retry-after"))?.saturating_sub(now)))
        .or_else(|| details.iter().find_map(|detail| duration(detail.text("retryDelay"), 1000)))
        .or_else(|| pieces("try again in |retry in |retry after ", "|").find_map(in_words))
        .or_else(|| {
            let requests = until_reset("x-ratelimit-remaining-requests", "x-ratelimit-reset-requests");
            let tokens = until_reset("x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens");
            requests.max(tokens).filter(|_| head.status == 429)
        })
}

/// The whole number that `text` starts with, and the rest.
pub(super) fn leading_number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at_checked(text.bytes().take_while(u8::is_ascii_digit).count())?;
    let add = |number: u64, digit: u8| number.saturating_mul(10).saturating_add(u64::from(digit - b'0'));
    (!digits.is_empty()).then(|| (digits.bytes().fold(0, add), rest))
}

/// Reads `20ms`, `1.5s`, `6m0s` or `3 seconds`. A bare number counts in `bare_unit`, or not at all if that is 0.
fn duration(mut text: &str, bare_unit: Millis) -> Option<Millis> {
    let mut total = None;
    while let Some((whole, mut rest)) = leading_number(text) {
        let mut amount = whole as f64;
        if let Some(fraction) = rest.strip_prefix('.') {
            rest = leading_number(fraction).map_or(fraction, |(_, rest)| rest);
            let digits = fraction.bytes().take(fraction.len() - rest.len());
            amount += digits.rfold(0.0, |sum, digit| (sum + f64::from(digit - b'0')) / 10.0);
        }
        let unit = match rest.trim_ascii_start().as_bytes() {
            [b'm', b's', ..] | [b'm', b'i', b'l', ..] => 1,
            [b's', ..] => 1000,
            [b'm', ..] => 60_000,
            [b'h', ..] => 3_600_000,
            [b'd', ..] => 86_400_000,
            // A header that was sent twice reads as a list.
            [] | [b',', ..] if bare_unit > 0 => bare_unit,
            _ => break,
        };
        total = Some(((amount * unit as f64 + 0.5) as Millis).saturating_add(total.unwrap_or(0)));
        text = rest.get(rest.bytes().take_while(u8::is_ascii_alphabetic).count()..)?;
    }
    total
}

/// Reads `Thu, 01 Jan 2015 00:00:00 GMT`, the one form that servers may send.
fn http_date(text: &str) -> Option<Millis> {
    let number = |from, to| Some(leading_number(text.get(from..to)?)?.0);
    // Counting from March puts the leap day last.
    let month = cut("MarAprMayJunJulAugSepOctNovDecJanFeb", text.get(8..11)?)?.0.len() as u64 / 3;
    let year = number(12, 16)?.checked_sub(u64::from(month >= 10))?;
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + number(5, 7)?;
    let hours = days.saturating_sub(719_469) * 24 + number(17, 19)?;
    Some(((hours * 60 + number(20, 22)?) * 60 + number(23, 25)?) * 1000)
}
