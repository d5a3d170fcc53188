//! The machine behind wasm-bindgen.
//!
//! Each call feeds one input and hands over its outputs as lines of text, so no JavaScript of the
//! caller's runs while wasm is on the stack, and a trap is an exception that the driver can catch.

mod allocator;
mod imports;
mod lines;

use crate::budget::rate::StartLog;
use crate::flow::flow_program;
use crate::history::{self, FORMAT_VERSION};
use crate::json::words::pieces;
use crate::json::{self, Json};
use crate::machine::{self, Answer, Input, KnownAgents, Launch, Machine, Outbox, Part, Program, Thrown};
use crate::wire::Head;
use crate::{Millis, object};
use imports::{Array, Outlet, Uint8Array};
use std::collections::VecDeque;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// `setTimeout` fires at once if it is given more.
const LONGEST_TIMER: Millis = i32::MAX as Millis - 1;

/// A buffer for lines that has grown past this is not kept.
const KEPT_BYTES: usize = 16 << 10;

thread_local! {
    static AGENTS: Rc<KnownAgents> = Rc::default();
}

#[wasm_bindgen]
pub struct Driver {
    machine: Machine,
    outlet: Outlet,
    /// The bodies of the requests in the last lines, in order.
    bodies: VecDeque<Vec<Rc<Vec<u8>>>>,
    /// When the host's timer will fire.
    deadline: Option<Millis>,
}

#[wasm_bindgen]
impl Driver {
    #[wasm_bindgen(constructor)]
    pub fn new(outlet: Outlet) -> Self {
        Self { machine: Machine::new(AGENTS.with(Rc::clone)), outlet, bodies: VecDeque::new(), deadline: None }
    }

    fn feed(&mut self, now: f64, input: Input) {
        self.machine.handle(now as Millis, input);
        let Outbox { replaces_records, records: out, outputs } = &mut *self.machine.outbox();
        if std::mem::take(replaces_records) {
            out[0] = b'=';
        }
        for output in outputs.drain(..) {
            lines::write(out, output, &mut self.bodies);
        }
        // Only an earlier deadline needs the host's timer to be set again.
        if let Some(at) = self.machine.deadline().filter(|at| self.deadline.is_none_or(|armed| *at < armed)) {
            let at = at.min(now as Millis + LONGEST_TIMER);
            lines::line(out, b'w', &[at], "", "");
            self.deadline = Some(at);
        }
        if !out.is_empty() {
            json::put(out, b"\n");
            // SAFETY: records and lines are made of ASCII and whole `str`s. Checking would read every byte again.
            self.outlet.set_lines(unsafe { str::from_utf8_unchecked(out) });
            out.clear();
            out.shrink_to(KEPT_BYTES);
        }
    }

    pub fn start(
        &mut self,
        now: f64,
        handle: u32,
        options: String,
        input: String,
        records: String,
        starts: Option<Array>,
    ) {
        let shared_rate = starts.map(|starts| Box::new(starts) as Box<dyn StartLog>);
        let program: Program =
            |run| if run.options.flow.is_null() { machine::agent_program(run) } else { flow_program(run) };
        self.feed(now, Input::Start(handle, Launch { options, input, records, shared_rate }, program))
    }

    /// `kind` is one of `Send` in `pkg-js/driver/protocol.ts`; `id` is a question or a handle.
    pub fn send(&mut self, now: f64, kind: u8, id: u32, text: String, number: f64, vouched_for: i32) {
        if vouched_for >= 0 {
            self.machine.vouch_for(vouched_for as u32);
        }
        let thrown = |message| Thrown { id: number as u32, message };
        let input = match kind {
            0 => Input::Answer(id, Answer::Json(text)),
            1 => Input::Answer(id, Answer::Text { text, length: number as u64 }),
            2 => Input::Answer(id, Answer::Thrown(thrown(text))),
            3 => Input::Abort(id, thrown(text)),
            4 => Input::Fail(id, thrown(text)),
            5 => Input::Decide(Json::parse(&text).unwrap_or_default().decode_or_default()),
            6 => Input::TextOnly(id),
            _ => {
                self.deadline = None;
                Input::Tick
            }
        };
        self.feed(now, input)
    }

    /// A response's head and what has come of its body. `headers` has each name and each value on a line.
    pub fn respond(&mut self, now: f64, id: u32, status: u16, headers: &str, chunk: Vec<u8>, has_ended: bool) {
        let (mut lines, mut head) = (pieces(headers, "\n"), Head { status, ..Head::default() });
        while let (Some(name), Some(value)) = (lines.next(), lines.next()) {
            head.headers.members().push((json::copy(name).into(), json::string(value)));
        }
        self.machine.queue(id, Answer::Head(head));
        let mut last = Answer::Bytes(chunk);
        if has_ended {
            self.machine.queue(id, std::mem::replace(&mut last, Answer::Json(String::new())));
        }
        self.feed(now, Input::Answer(id, last));
    }

    pub fn bytes(&mut self, now: f64, id: u32, chunk: Vec<u8>) {
        self.feed(now, Input::Answer(id, Answer::Bytes(chunk)))
    }

    /// Joins the next request's pieces straight into JavaScript's memory.
    pub fn write_body(&mut self, body: &Uint8Array) {
        let pieces = self.bodies.pop_front().unwrap_or_default();
        pieces.iter().fold(0, |start, piece| {
            body.set(piece, start);
            start + piece.len() as u32
        });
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

/// Views a run that is not live: a JSON list with one view for each of `parts`, or `{ refusal }`.
#[wasm_bindgen]
pub fn view_saved(version: f64, records: &str, run: usize, parts: &[u8]) -> String {
    let version = Some(version as u64).filter(|whole| *whole as f64 == version);
    let tree = match history::open_records("saved state", version, records, &mut |_| {}) {
        Ok(tree) => tree,
        Err(message) => return refusal(&message),
    };
    let mut list = String::from("[");
    for (index, part) in parts.iter().enumerate() {
        let Some(view) = machine::view(&tree, run, PARTS[usize::from(*part)]) else {
            return refusal(history::NO_SUCH_RUN);
        };
        list.extend([if index == 0 { "" } else { "," }, &view]);
    }
    list + "]"
}

/// The records of a journal whose entries are joined by line breaks, or `{ refusal }`.
#[wasm_bindgen]
pub fn journal_records(entries: &str) -> String {
    history::open_journal(entries).map_or_else(|message| refusal(&message), |(_, records)| records)
}
