//! The start times of a rate limit that runs share. They outlive any instance, so the host keeps them.

use crate::Millis;
use crate::budget::rate::StartLog;
use crate::machine::Handle;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_namespace = ["host", "outlet"])]
extern "C" {
    #[wasm_bindgen(js_name = countStarts)]
    fn count_starts(handle: u32) -> u32;
    #[wasm_bindgen(js_name = oldestStart)]
    fn oldest_start(handle: u32) -> f64;
    #[wasm_bindgen(js_name = dropStart)]
    fn drop_start(handle: u32);
    #[wasm_bindgen(js_name = addStart)]
    fn add_start(handle: u32, start: f64);
}

/// Those of the limit that this run was given.
pub struct SharedStarts(pub Handle);

impl StartLog for SharedStarts {
    fn count(&self) -> u64 {
        count_starts(self.0).into()
    }

    fn oldest(&self) -> Option<Millis> {
        (self.count() > 0).then(|| oldest_start(self.0) as Millis)
    }

    fn drop_oldest(&mut self) {
        drop_start(self.0);
    }

    fn add(&mut self, start: Millis) {
        add_start(self.0, start as f64);
    }
}
