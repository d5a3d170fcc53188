//! The machine behind wasm-bindgen.
//!
//! Each call feeds one input and hands its outputs to the outlet. No JavaScript of the caller's runs while wasm is
//! on the stack, and a trap is an exception that the driver can catch.

mod allocator;
mod growth;
mod outlet;
mod starts;

use crate::budget::rate::StartLog;
use crate::flow::flow_program;
use crate::history::{self, FORMAT_VERSION};
use crate::json::{self, Json};
use crate::machine::{self, Answer, Input, Launch, Machine, Memory, Outbox, Part, Program, Thrown};
use crate::wire::Head;
use crate::{Millis, object};
use starts::SharedStarts;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// `setTimeout` fires at once if it is given more.
const LONGEST_TIMER: Millis = i32::MAX as Millis - 1;

/// Room for the records of a short run.
const KEPT_BYTES: usize = 4 << 10;

thread_local! {
    static MEMORY: Rc<Memory> = Rc::default();
}

#[wasm_bindgen]
pub struct Driver {
    machine: Machine,
    /// The newest records, each after a comma. They stay at one address, where the host reads them when it needs to,
    /// even after a trap. So each input gives the address of their end.
    kept: Vec<u8>,
    /// When the host's timer will fire.
    deadline: Option<Millis>,
}

#[wasm_bindgen]
impl Driver {
    #[wasm_bindgen(constructor)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let machine = Machine::new(MEMORY.with(Rc::clone));
        machine.outbox().records.reserve(KEPT_BYTES / 4);
        Self { machine, kept: Vec::with_capacity(KEPT_BYTES), deadline: None }
    }

    pub fn kept_from(&self) -> *const u8 {
        self.kept.as_ptr()
    }

    fn feed(&mut self, now: f64, input: Input) -> *const u8 {
        self.machine.handle(now as Millis, input);
        let Outbox { replaces_records, records, outputs } = &mut *self.machine.outbox();
        if *replaces_records || self.kept.len() + records.len() > KEPT_BYTES {
            outlet::records(&records[1..], std::mem::take(replaces_records));
            self.kept.clear();
            records.clear();
            records.shrink_to(KEPT_BYTES);
        }
        json::put(&mut self.kept, records);
        records.clear();
        outputs.drain(..).for_each(outlet::hand_over);
        // Only an earlier deadline needs the host's timer to be set again.
        if let Some(at) = self.machine.deadline().filter(|at| self.deadline.is_none_or(|armed| *at < armed)) {
            outlet::wake_at(*self.deadline.insert(at.min(now as Millis + LONGEST_TIMER)) as f64);
        }
        self.kept.as_ptr_range().end
    }

    /// `agent` is the number of a description that still holds, or 0.
    #[allow(clippy::too_many_arguments)]
    pub fn start(
        &mut self,
        now: f64,
        handle: u32,
        agent: u32,
        run_id: String,
        options: String,
        input: String,
        records: Option<String>,
        shares_rate: bool,
    ) -> *const u8 {
        self.machine.vouch_for(handle, agent);
        let shared_rate = shares_rate.then(|| Box::new(SharedStarts(handle)) as Box<dyn StartLog>);
        let launch = Launch { run_id, options, input, records: records.unwrap_or_default(), shared_rate };
        let program: Program =
            |run| if run.options.flow.is_null() { machine::agent_program(run) } else { flow_program(run) };
        self.feed(now, Input::Start(handle, launch, program))
    }

    /// `kind` is one of `Send` in `pkg-js/driver/protocol.ts`; `id` is a question or a handle.
    pub fn send(&mut self, now: f64, kind: u8, id: u32, text: Option<String>, number: f64, vouch: i32) -> *const u8 {
        if vouch >= 0 {
            self.machine.vouch_for(vouch as u32, 0);
        }
        let (text, thrown) = (text.unwrap_or_default(), |message| Thrown { id: number as u32, message });
        let input = match kind {
            0 => Input::Answer(id, Answer::Json(text)),
            1 => Input::Answer(id, Answer::Text { text, length: number as u64 }),
            2 => Input::Answer(id, Answer::Thrown(thrown(text))),
            3 => Input::Answer(id, Answer::Agent(text, number as u32)),
            4 => Input::Abort(id, thrown(text)),
            5 => Input::Fail(id, thrown(text)),
            6 => Input::Decide(Json::parse(&text).unwrap_or_default().decode_or_default()),
            7 => Input::TextOnly(id),
            8 => Input::Starting(id),
            _ => {
                self.deadline = None;
                Input::Tick
            }
        };
        self.feed(now, input)
    }

    /// What has come of a response's body. The first time, it has the `headers`.
    pub fn respond(
        &mut self,
        now: f64,
        id: u32,
        status: u16,
        headers: Option<String>,
        chunk: Vec<u8>,
        is_last: bool,
    ) -> *const u8 {
        let head = headers.map(|headers| Head { status, headers });
        self.feed(now, Input::Answer(id, Answer::Bytes { head, chunk, is_last }))
    }

    pub fn view(&self, run: usize, part: u8) -> Option<String> {
        self.machine.view(run, PARTS[usize::from(part)])
    }
}

const PARTS: [Part; 6] = [Part::Summary, Part::Items, Part::Responses, Part::Timeline, Part::Report, Part::Restored];

fn refusal(message: &str) -> String {
    json::to_string(&object! { "refusal": message })
}

#[wasm_bindgen]
pub fn format_version() -> u32 {
    FORMAT_VERSION as u32
}

/// Views a run that is not live, with the others of its group if the runs are taken `count` at a time.
/// Gives a JSON list that has, run by run, a view for each of `parts`, or `{ refusal }`.
#[wasm_bindgen]
pub fn view_saved(version: f64, records: &str, run: usize, count: usize, parts: &[u8]) -> String {
    let version = Some(version as u64).filter(|whole| *whole as f64 == version);
    let tree = match history::open_records("saved state", version, records, &mut |_| {}) {
        Ok(tree) if run < tree.runs.len() => tree,
        Ok(_) => return refusal(history::NO_SUCH_RUN),
        Err(message) => return refusal(&message),
    };
    let mut list = String::from("[");
    for run in (run - run % count..).take(count) {
        for view in parts.iter().filter_map(|part| machine::view(&tree, run, PARTS[usize::from(*part)])) {
            list.extend([if list.len() == 1 { "" } else { "," }, &view]);
        }
    }
    list + "]"
}

/// The records of a journal whose entries are joined by line breaks, or `{ refusal }`.
#[wasm_bindgen]
pub fn journal_records(entries: &str) -> String {
    history::open_journal(entries).map_or_else(|message| refusal(&message), |(_, records)| records)
}
