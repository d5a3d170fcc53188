//! Handing the machine's outputs to `pkg-js/driver/outlet.ts`.

use crate::machine::{Asking, Output};
use std::cell::Cell;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_namespace = ["host", "outlet"])]
extern "C" {
    pub fn records(text: &[u8], replace_all: bool);
    #[wasm_bindgen(js_name = wakeAt)]
    pub fn wake_at(deadline: f64);
    fn ask(handle: u32, id: u32, kind: &str, data: &str);
    fn target(json: &str);
    #[wasm_bindgen(js_name = askFetch)]
    fn ask_fetch(handle: u32, id: u32, body: &[u8]);
    #[wasm_bindgen(js_name = askArguments)]
    fn ask_arguments(handle: u32, id: u32, call: usize, tool: usize, item: &str);
    #[wasm_bindgen(js_name = askExecute)]
    fn ask_execute(handle: u32, id: u32, call: usize, key: &str, room: usize, timeout: f64);
    fn cancel(id: u32, why: u8);
    fn tell(handle: u32, kind: u8, data: &str);
    fn completed(handle: u32, run: usize, agent: &str, output: &str);
    fn usage(handle: u32, input: f64, output: f64, cached: f64, reasoning: f64, estimated: bool);
    fn text(handle: u32, delta: &str);
    #[wasm_bindgen(js_name = providerEvent)]
    fn provider_event(handle: u32, json: &str);
}

thread_local! {
    /// Most requests go where the last one went, which the host remembers.
    static TARGET: Cell<Option<Rc<str>>> = const { Cell::new(None) };
}

pub fn hand_over(output: Output) {
    match output {
        Output::Ask(handle, id, Asking::Json(kind, data)) => ask(handle, id, kind.name(), &data),
        Output::Ask(handle, id, Asking::Fetch { target: next, body }) => {
            if TARGET.replace(Some(next.clone())).is_none_or(|last| !Rc::ptr_eq(&last, &next)) {
                target(&next);
            }
            ask_fetch(handle, id, &body);
        }
        Output::Ask(handle, id, Asking::Arguments { call, tool, item }) => ask_arguments(handle, id, call, tool, &item),
        Output::Ask(handle, id, Asking::Execute { call, key, room, timeout }) => {
            ask_execute(handle, id, call, &key, room, timeout.unwrap_or(0) as f64)
        }
        Output::Cancel(id, why) => cancel(id, why as u8),
        Output::Tell(handle, kind, data) => tell(handle, kind as u8, &data),
        Output::Completed { handle, run, agent, output } => completed(handle, run, &agent, &output),
        Output::Usage(handle, it) => {
            let [input, output, cached, reasoning] =
                [it.input_tokens, it.output_tokens, it.cached_tokens, it.reasoning_tokens].map(|count| count as f64);
            usage(handle, input, output, cached, reasoning, it.estimated)
        }
        Output::Text(handle, delta) => text(handle, &delta),
        Output::ProviderEvent(handle, json) => provider_event(handle, &json),
    }
}
