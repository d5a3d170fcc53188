//! Token counts of one model call, or of several added up.

use crate::typed;

typed! {
    stored:
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage {
        /// All input, whether cached or not.
        pub input_tokens: u64,
        /// All output, reasoning included.
        pub output_tokens: u64,
        /// The part of the input that was read from the provider's cache.
        pub cached_tokens: u64,
        /// The part of the input that was written to that cache, which some providers bill higher.
        pub cache_write_tokens: u64,
        pub reasoning_tokens: u64,
        /// The provider gave no count for some of this, so it is our estimate.
        pub estimated: bool,
    }
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn add(&mut self, other: &Usage) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
        self.estimated |= other.estimated;
    }
}
