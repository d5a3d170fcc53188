//! Passes the pieces of a reply on to the run's stream.

use super::{Output, Run};
use crate::object;
use crate::wire::Delta;
use std::cell::Cell;

pub struct Relay<'a> {
    run: &'a Run,
    was_heard: &'a Cell<bool>,
    has_started: bool,
    item_id: String,
}

impl<'a> Relay<'a> {
    /// Sets `was_heard` once any of the reply has gone out to the caller.
    pub fn new(run: &'a Run, was_heard: &'a Cell<bool>) -> Self {
        Self { run, was_heard, has_started: false, item_id: String::new() }
    }

    pub fn pass(&mut self, delta: Delta) {
        let run = self.run;
        super::brakes::note_activity(run, 0);
        if !run.options.stream {
            return;
        }
        if !std::mem::replace(&mut self.has_started, true) {
            run.emit(|| object! { "type": "started" });
        }
        match delta {
            Delta::Event(json) if run.wants_events.get() => {
                return run.shared.port.send(Output::ProviderEvent(run.handle, json.into()));
            }
            Delta::Event(_) => return,
            Delta::Text { text, item_id } => {
                if self.item_id != item_id.unwrap_or("") {
                    self.item_id = item_id.unwrap_or("").into();
                    run.emit(|| object! { "type": "itemId", "itemId": item_id });
                }
                run.shared.port.send(Output::Text(run.handle, text.into()));
            }
            Delta::Reasoning(text) => run.emit(|| object! { "type": "reasoning", "delta": text }),
        }
        self.was_heard.set(true);
    }
}
