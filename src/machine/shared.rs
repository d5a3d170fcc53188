//! What the runs of one tree share, and the one way in which they change it.

use super::agent::KnownAgents;
use super::journal::Journal;
use super::options::LastOptions;
use super::port::{Bell, Port};
use super::{Handle, Output, Run, Stop, Tell, view};
use crate::Millis;
use crate::history::{Change, Record, Step, Tree};
use crate::json;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

#[derive(Default)]
pub struct Shared {
    pub port: Port,
    pub tree: RefCell<Tree>,
    pub journal: Journal,
    /// The clock's time at which the tree's own running time was zero.
    pub origin: Cell<Millis>,
    /// Steps since the host's event loop last had a turn, and when that was.
    pub unbroken: Cell<(u32, Millis)>,
    /// Tool calls and flow nodes in flight that have no run under them yet but may start one.
    pub may_start_runs: Cell<u64>,
    /// The most that a provider has counted beyond our estimate of a fresh prompt.
    pub hidden_tokens: Cell<u64>,
    /// Rings when a model call gives back what it had reserved.
    pub released: Bell,
    pub steps_to: Cell<Option<Handle>>,
    pub live: RefCell<Vec<Weak<Run>>>,
    /// The run whose agent the host has said, along with the current input, to be as last described, and its number.
    pub vouched_for: Cell<Option<(Handle, u32)>>,
    pub memory: Rc<Memory>,
}

/// What machines share, so that a run need not read again what an earlier one has.
#[derive(Default)]
pub struct Memory {
    pub(super) agents: KnownAgents,
    pub(super) options: LastOptions,
}

impl Shared {
    pub fn elapsed(&self) -> Millis {
        self.port.now().wrapping_sub(self.origin.get())
    }

    /// The one way to change the tree: the host and the journal get each record as it is applied.
    pub fn record(&self, run: usize, change: Change) {
        let record = Record { run, at: self.elapsed(), change };
        let mut tree = self.tree.borrow_mut();
        {
            let records = &mut self.port.outbox.borrow_mut().records;
            let start = records.len() + 1;
            records.push(b',');
            record.write(records);
            if self.journal.is_on() {
                self.journal.note(str::from_utf8(&records[start..]).unwrap_or_default());
            }
        }
        let step = match &record.change {
            Change::Open(_) | Change::Stop(_) => Some(Step::Run(run)),
            Change::Turn(_) => Some(Step::Model { run, turn: tree.runs[run].responses.len() }),
            Change::Reply(_) => Some(Step::Model { run, turn: tree.runs[run].responses.len() - 1 }),
            Change::Begin(begin) => Some(Step::Tool(begin.call)),
            Change::End(end) => Some(Step::Tool(end.call)),
            _ => None,
        };
        let applied = tree.apply(record);
        debug_assert_eq!(applied, Ok(()));
        if let Some((handle, step)) = self.steps_to.get().zip(step) {
            self.tell_step(handle, &tree, step);
        }
    }

    #[inline(never)]
    fn tell_step(&self, handle: Handle, tree: &Tree, step: Step) {
        for step in view::steps_changed_by(tree, step) {
            self.port.send(Output::Tell(handle, Tell::Step, json::to_string(&step)));
        }
    }

    pub fn live_run(&self, handle: Handle) -> Option<Rc<Run>> {
        self.live.borrow().iter().filter_map(Weak::upgrade).find(|run| run.handle == handle)
    }

    pub fn halt(&self, handle: Handle, stop: Stop) {
        if let Some(run) = self.live_run(handle) {
            run.halt(stop);
        }
    }
}
