//! The start times of a rate limit that runs share, as a JavaScript array. js-sys would bring its closure and future support along.

use crate::Millis;
use crate::budget::rate::StartLog;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "number[]")]
    pub type Array;
    #[wasm_bindgen(method, getter)]
    fn length(this: &Array) -> u32;
    #[wasm_bindgen(method)]
    fn at(this: &Array, index: u32) -> f64;
    #[wasm_bindgen(method)]
    fn shift(this: &Array);
    #[wasm_bindgen(method)]
    fn push(this: &Array, value: f64);
}

impl StartLog for Array {
    fn count(&self) -> u64 {
        self.length().into()
    }

    fn oldest(&self) -> Option<Millis> {
        (self.length() > 0).then(|| self.at(0) as Millis)
    }

    fn drop_oldest(&mut self) {
        self.shift();
    }

    fn add(&mut self, start: Millis) {
        self.push(start as f64);
    }
}
