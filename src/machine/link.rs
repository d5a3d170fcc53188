//! The tie between a run and those that its tool calls or nodes start.

use super::{Run, Stop, StopKind};
use crate::Millis;
use crate::history::Origin;
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

pub struct Link {
    pub run: Rc<Run>,
    pub(super) call: Option<usize>,
    pub(super) key: String,
    pub(super) surfaces: bool,
    pub(super) question: Cell<u32>,
    /// Of a tool call, counted from when the host starts it.
    pub(super) timeout: Cell<Option<Millis>>,
    pub(super) children: RefCell<Vec<Weak<Run>>>,
    /// How many it has opened with each agent and input, by a hash of the two.
    pub(super) opened_alike: RefCell<FxHashMap<u64, usize>>,
    /// The place in the tree of the latest.
    pub last_opened: Cell<Option<usize>>,
    /// Of the latest run under it to have stopped short.
    pub last_stop: RefCell<Option<Stop>>,
    pub minder: OnceCell<Box<dyn Minder>>,
}

/// A flow's say in the runs that start under a link.
pub trait Minder {
    /// Picks the run of an earlier try that `run` goes on with, or refuses it.
    fn claim(&self, run: &Run, link: &Link, origin: &mut Origin) -> Result<Option<usize>, Stop>;

    /// Has a call wait for a decision if it may be a repeat. `caller` is `run`, or a run under it.
    fn vet(&self, flow: &Run, run: &Run, caller: &Run, call: usize) -> Option<Stop>;

    /// `run` has ended with an error that the code which started it may catch.
    fn hear_failure(&self, run: &Run, stop: &Stop);

    /// That code has thrown.
    fn hear_throw(&self, flow: &Run, thrown: &Stop);

    /// The flow is stopping, and waits only for the runs that are under way.
    fn refuse_more(&self, stop: &Stop);
}

impl Link {
    /// `key` must be the same when the work is taken up again. With `surfaces`, approvals go to the parent.
    pub fn new(run: &Rc<Run>, call: Option<usize>, key: String, surfaces: bool) -> Rc<Self> {
        run.shared.may_start_runs.update(|count| count + 1);
        Rc::new(Self {
            run: run.clone(),
            call,
            key,
            surfaces,
            question: Cell::default(),
            timeout: Cell::default(),
            children: RefCell::default(),
            opened_alike: RefCell::default(),
            last_opened: Cell::default(),
            last_stop: RefCell::default(),
            minder: OnceCell::new(),
        })
    }

    pub(super) fn adopt(&self, child: &Rc<Run>) {
        self.stop_contending();
        self.run.children.update(|count| count + 1);
        self.children.borrow_mut().push(Rc::downgrade(child));
    }

    fn stop_contending(&self) {
        let counted = self.children.borrow().is_empty();
        self.run.shared.may_start_runs.update(|count| count - u64::from(counted));
    }

    /// Every run under it has ended.
    pub(super) fn is_idle(&self) -> bool {
        self.children.borrow().iter().rev().all(|child| child.strong_count() == 0)
    }

    pub async fn until_idle(&self) {
        self.run.bell.until(&|| self.is_idle()).await;
    }

    pub(super) fn close(&self) {
        self.stop_contending();
        for child in self.children.borrow().iter().filter_map(Weak::upgrade) {
            child.halt(Stop::new(StopKind::Aborted, "The call that started this run has ended.".into()));
        }
    }
}
