//! Minding the runs that one try of a flow's work starts.

use super::caught::{self, Caught};
use super::earlier::{has_acted, input_of, runs_under, take_alike};
use super::repeats::hold_if_repeat;
use crate::history::Origin;
use crate::machine::{Link, Minder, Run, Stop};
use crate::text;
use std::cell::{OnceCell, RefCell};

pub struct Try {
    key: String,
    /// The runs of earlier tries, newest first, and those that this one has not taken up.
    earlier: Vec<usize>,
    unclaimed: RefCell<Vec<usize>>,
    /// The newest of them to have called a tool, or asked to.
    furthest: Option<usize>,
    /// The failures that this try or an earlier one went past.
    caught: RefCell<Vec<Caught>>,
    /// The runs that an earlier try went past, though they may go on by now.
    passed: Vec<usize>,
    /// The failures since it last started a run.
    latest: RefCell<Vec<(usize, Stop)>>,
    refusal: OnceCell<Stop>,
}

impl Try {
    pub fn new(flow: &Run, key: &str) -> Self {
        let earlier = runs_under(flow, &text!(key, "/"));
        let furthest = earlier.iter().copied().find(|run| has_acted(&flow.tree(), *run));
        let passed = if earlier.is_empty() { Vec::new() } else { caught::ever(flow, key) };
        let caught = RefCell::new(if passed.is_empty() { Vec::new() } else { caught::recall(flow, key) });
        let (latest, refusal) = Default::default();
        Self {
            key: key.into(),
            unclaimed: RefCell::new(earlier.clone()),
            earlier,
            furthest,
            caught,
            passed,
            latest,
            refusal,
        }
    }

    pub fn is_first(&self) -> bool {
        self.unclaimed.borrow().is_empty()
    }
}

impl Minder for Try {
    fn claim(&self, run: &Run, link: &Link, origin: &mut Origin) -> Result<Option<usize>, Stop> {
        if let Some(stop) = self.refusal.get() {
            run.halt(stop.clone());
        }
        // Within the 53 bits that JavaScript's JSON keeps.
        origin.mark = Some(run.options.mark.fingerprint(0) >> 11);
        let claimed = take_alike(link, &mut self.unclaimed.borrow_mut(), origin)?;
        let place = claimed.unwrap_or(run.tree().runs.len());
        run.was_passed.set(self.passed.contains(&place));
        let mut caught = self.caught.borrow_mut();
        if let Some(at) = claimed.and_then(|_| caught.iter().position(|it| it.run == place)) {
            if self.furthest >= Some(caught[at].next) {
                run.barred_by.get_or_init(|| caught[at].stop.clone().within(place));
            } else {
                caught::forget(&link.run, &self.key, Some(caught.swap_remove(at).run));
            }
        }
        for (failed, stop) in self.latest.take() {
            let failure = Caught { run: failed, stop, next: place };
            caught::remember(&link.run, &self.key, &failure);
            caught.push(failure);
        }
        Ok(claimed)
    }

    fn vet(&self, flow: &Run, run: &Run, caller: &Run, call: usize) -> Option<Stop> {
        hold_if_repeat(flow, caller, call, run.was_passed.get().then(|| run.index())?, &self.earlier)
    }

    fn hear_failure(&self, run: &Run, stop: &Stop) {
        self.latest.borrow_mut().push((run.index(), stop.clone()));
    }

    /// The work may have thrown for what it had caught, and would then never get past that unless it is forgotten.
    fn hear_throw(&self, flow: &Run, thrown: &Stop) {
        let is_for_another_reason = {
            let (tree, caught) = (flow.tree(), self.caught.borrow());
            let input = |run: usize| input_of(&tree, run);
            let is_thrown = |stop: &Stop| thrown.quotes(stop);
            let is_apart = |last: usize| caught.iter().all(|it| !is_thrown(&it.stop) && input(it.run) != input(last));
            let ended_early = self.furthest.is_some_and(|run| self.unclaimed.borrow().contains(&run));
            let last = self.latest.borrow().iter().find(|(_, stop)| is_thrown(stop)).map(|(run, _)| *run);
            caught.is_empty() || ended_early || last.is_some_and(is_apart)
        };
        if !is_for_another_reason {
            caught::forget(flow, &self.key, None);
        }
    }

    fn refuse_more(&self, stop: &Stop) {
        self.refusal.get_or_init(|| stop.clone());
    }
}
