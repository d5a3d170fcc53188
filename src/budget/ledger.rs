//! The arithmetic of spending: prices, and how much output a call may be granted.

use crate::history::Usage;
use crate::typed;

/// No model writes more than this in one call, so a larger grant needs no clamp.
pub const LARGEST_OUTPUT: u64 = 400_000;

/// A call that could write less than this is not made. It is also the least that OpenAI accepts.
pub const SMALLEST_OUTPUT: u64 = 16;

/// Rather than be clamped below this, a call waits for its siblings to give back what they reserved.
pub const USEFUL_OUTPUT: u64 = 1024;

typed! {
    /// US dollars for a million tokens.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Price {
        pub input: f64,
        pub output: f64,
        pub cached_input: Option<f64>,
        pub cache_write: Option<f64>,
    }
}

/// Tokens, and their cost in billionths of a dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub tokens: u64,
    pub nano_usd: u64,
}

fn nano_usd(tokens: u64, per_million: f64) -> u64 {
    (tokens as f64 * per_million * 1000.0 + 0.5) as u64
}

impl Price {
    pub fn cost(&self, usage: &Usage) -> u64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        nano_usd(fresh, self.input)
            .saturating_add(nano_usd(usage.cached_tokens, self.cached_input.unwrap_or(self.input)))
            .saturating_add(nano_usd(usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)))
            .saturating_add(nano_usd(usage.output_tokens, self.output))
    }

    /// The most that a call of this size can cost, whatever is cached.
    pub fn at_most(&self, input: u64, output: u64) -> Amount {
        let dearest = self.input.max(self.cache_write.unwrap_or(0.0));
        let nano_usd = nano_usd(input, dearest).saturating_add(nano_usd(output, self.output));
        Amount { tokens: input.saturating_add(output), nano_usd }
    }

    /// The output that `nano_usd` pays for.
    pub fn output_for(&self, nano_usd: u64) -> u64 {
        if self.output > 0.0 { (nano_usd as f64 / (self.output * 1000.0)) as u64 } else { u64::MAX }
    }
}

#[derive(Debug, PartialEq)]
pub enum Grant {
    Output(u64),
    /// Ask again when another call has ended.
    Wait,
    Exhausted,
}

/// Shares `affordable` output among the calls that may want it at the same time. A call whose last try
/// was cut at a share of `outgrown` tokens waits for the others, and then has the budget to itself.
pub fn grant(affordable: u64, wanted: u64, outgrown: u64, contenders: u64, others_hold_some: bool) -> Grant {
    if others_hold_some && affordable < if outgrown > 0 { wanted } else { wanted.min(USEFUL_OUTPUT) } {
        Grant::Wait
    } else if affordable < wanted.clamp(1, SMALLEST_OUTPUT) || affordable <= outgrown {
        Grant::Exhausted
    } else if outgrown > 0 {
        Grant::Output(affordable.min(wanted))
    } else {
        Grant::Output((affordable / contenders.max(1)).max(USEFUL_OUTPUT).min(affordable).min(wanted))
    }
}
