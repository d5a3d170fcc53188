//! The limits that a caller may set, read in one place.

use crate::json::words::same;
use crate::json::{self, Json, Value};
use crate::text;

pub const DEFAULT_MAX_TURNS: u64 = 10;

/// Without `totalTurns`, a tree may make this many times its largest `maxTurns`.
pub const DEFAULT_TURN_FACTOR: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    TotalTurns,
    ToolCalls,
    Tokens,
    CostUsd,
    DurationMs,
    IdleMs,
    RequestsPerMinute,
    Depth,
}

use Limit::*;

impl Limit {
    pub const ALL: [Limit; 8] = [TotalTurns, ToolCalls, Tokens, CostUsd, DurationMs, IdleMs, RequestsPerMinute, Depth];

    pub fn key(self) -> &'static str {
        ["totalTurns", "toolCalls", "tokens", "costUsd", "durationMs", "idleMs", "requestsPerMinute", "depth"]
            [self as usize]
    }

    /// An amount as the caller writes it: dollars, where we count billionths.
    pub fn shown(self, amount: u64) -> Value {
        if self == CostUsd && !amount.is_multiple_of(1_000_000_000) {
            (amount as f64 / 1e9).into()
        } else {
            (if self == CostUsd { amount / 1_000_000_000 } else { amount }).into()
        }
    }

    #[inline(never)]
    fn read(self, value: &Json) -> Result<Option<u64>, String> {
        let least = if matches!(self, RequestsPerMinute | IdleMs) { 1 } else { 0 };
        match (self, value.as_f64().filter(|number| *number >= least as f64)) {
            (CostUsd, Some(dollars)) => Ok(Some((dollars * 1e9 + 0.5) as u64)),
            (DurationMs | IdleMs, Some(millis)) => Ok(Some(millis as u64)),
            (CostUsd | DurationMs | IdleMs, None) if !value.is_null() => {
                Err(refusal(self.key(), "a number", least, value))
            }
            _ => read_count(self.key(), value, least),
        }
    }
}

#[cold]
fn refusal(name: &str, kind: &str, least: u64, value: &Json) -> String {
    let given = if value.as_str() == Some("NaN") { "NaN".into() } else { json::to_string(value) };
    text!(name, " must be ", kind, " from ", least, " up, or null for no limit, but it is ", given, ".")
}

#[cold]
fn keys() -> String {
    Limit::ALL[1..].iter().fold(text!(Limit::ALL[0].key()), |keys, it| text!(keys, ", ", it.key()))
}

/// A whole number from `least` up, or null for no limit.
pub fn read_count(name: &str, value: &Json, least: u64) -> Result<Option<u64>, String> {
    match value.as_f64() {
        None if value.is_null() => Ok(None),
        Some(number) if number >= least as f64 && (number >= 1e15 || number == (number as u64) as f64) => {
            Ok(Some(number as u64))
        }
        _ => Err(refusal(name, "a whole number", least, value)),
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    values: [Option<u64>; 8],
    pub has_any: bool,
    /// The caller set or lifted `totalTurns`, so its default does not apply.
    pub names_total_turns: bool,
}

impl Limits {
    pub fn read(given: &Json) -> Result<Self, String> {
        if !matches!(given, Json::Null | Json::Map(_)) {
            return Err(text!("limits must be an object with any of: ", keys(), "."));
        }
        let mut limits = Self { has_any: !given.entries().is_empty(), ..Self::default() };
        for (key, value) in given.entries() {
            let limit = Limit::ALL.into_iter().find(|limit| same(limit.key().as_bytes(), key.as_bytes()));
            let limit = limit.ok_or_else(|| text!("limits.", key, " is not a limit. The limits are: ", keys(), "."))?;
            limits.values[limit as usize] = limit.read(value).map_err(|refusal| text!("limits.", refusal))?;
            limits.names_total_turns |= limit == TotalTurns;
        }
        Ok(limits)
    }

    pub fn get(&self, limit: Limit) -> Option<u64> {
        self.values[limit as usize]
    }
}
