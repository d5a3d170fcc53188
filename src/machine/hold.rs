//! Whether a nested agent still has its tools is known only once the code that starts it has run. So a resumed tree's
//! records and effects are held back until every agent with an open call has been checked, and are dropped if one is
//! refused.

use super::lifecycle::GRACE;
use super::*;
use crate::text;

/// Code that is on its way to an agent may itself be waiting for a step that is held back, as for a lock.
const LONGEST_HOLD: Millis = 60_000;

fn top_of(run: &Run) -> usize {
    run.scopes().last().map_or(0, Run::index)
}

/// Whether one of the runs that have an open call and have not been checked is `wanted`.
fn has_unchecked(run: &Run, wanted: &dyn Fn(usize) -> bool) -> bool {
    let (tree, mut open, checked) = (run.tree(), Vec::new(), run.shared.journal.checked.borrow());
    tree.open_calls(top_of(run), true, &mut open);
    open.iter().map(|call| tree.calls[*call].run).any(|owner| !checked.contains(&owner) && wanted(owner))
}

#[inline(never)]
fn is_all_checked(run: &Run) -> bool {
    !has_unchecked(run, &|_| true)
}

pub fn note_checked(run: &Run, checked: usize) {
    let journal = &run.shared.journal;
    journal.checked.borrow_mut().extend(journal.is_held.get().then_some(checked));
}

/// A run that cannot go on stops its whole tree, since a parent's model would take it for a failed call.
#[cold]
pub fn refuse(run: &Run, stop: Stop) -> Stop {
    let (journal, stop) = (&run.shared.journal, stop.within(top_of(run)));
    if journal.is_held.get() {
        journal.fail(stop.clone());
    }
    stop
}

/// The last run to pass its check lets the records go. A flow has yet to check its own steps.
pub fn pass(run: &Run) {
    let journal = &run.shared.journal;
    if journal.is_held.get() {
        note_checked(run, run.index());
        run.was_cut.set(was_cut(run));
        journal.is_held.set(run.log().is_flow || journal.has_failed() || !is_all_checked(run));
    }
}

/// It was under way when the tree last stopped. One that had failed by itself may have been followed by others.
#[inline(never)]
fn was_cut(run: &Run) -> bool {
    let reason_of = |run: &Run| run.log().halt.as_ref().map(|halt| halt.reason.clone());
    let is_from_above =
        |reason: String| reason == "interrupted" || run.scopes().nth(1).and_then(reason_of) == Some(reason);
    !run.was_passed.get() && run.log().turns() > 0 && reason_of(run).is_none_or(is_from_above)
}

/// Waits until every agent with an open call has been checked, or none can be without this step.
pub async fn wait(run: &Run) {
    let journal = &run.shared.journal;
    let is_held = || journal.is_held.get() && !journal.has_failed();
    let gives_up_at = run.now() + LONGEST_HOLD;
    while is_held() {
        let is_over = || !is_held() || is_all_checked(run);
        let (checked, _pause) = (journal.checked.borrow().len(), Pause::new(run));
        let has_news = || journal.checked.borrow().len() != checked;
        race(journal.bell.until(&|| is_over() || has_news()), run.sleep(GRACE)).await;
        // An agent may be reached only after this step, or never. While other code runs, that cannot be told yet.
        let may_reach_one = run.shared.port.is_host_at_work() && run.now() < gives_up_at;
        let is_awaited = |it: Rc<Run>| !it.took_up.get() || run.now() < gives_up_at && has_late_sibling(&it);
        if is_held() {
            let goes_on = has_news()
                || may_reach_one
                || run.shared.live.borrow().iter().any(|it| it.upgrade().is_some_and(is_awaited));
            journal.is_held.set(journal.has_failed() || goes_on && !is_over());
        }
    }
}

/// The code that started this run had another going beside it, which it has not started again yet.
fn has_late_sibling(run: &Run) -> bool {
    let Some(link) = run.parent.as_ref().filter(|_| run.was_cut.get()) else { return false };
    let (tree, prefix) = (run.tree(), text!(link.key, "/"));
    has_unchecked(run, &|owner| {
        tree.runs[owner].origin.as_ref().is_some_and(|it| it.run == link.run.index() && it.key.starts_with(&prefix))
    })
}

/// Stops the clocks of a nested run that is held back, and of the runs and calls between it and the top. One
/// that has an unchecked run under it is waiting for its own work, so its clock goes on.
struct Pause<'a>(&'a Run);

impl<'a> Pause<'a> {
    fn new(run: &'a Run) -> Self {
        for scope in run.scopes().filter(|scope| scope.brakes.paused.get().is_none()) {
            let is_own = |owner: usize| run.tree().is_under(owner, scope.index());
            let Some(link) = scope.parent.as_ref().filter(|_| !has_unchecked(run, &is_own)) else { continue };
            scope.brakes.paused.set(Some((run.now(), run.shared.port.swap_deadline(link.question.get(), None))));
        }
        Self(run)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        for scope in self.0.scopes() {
            let (Some(link), Some((since, timeout))) = (&scope.parent, scope.brakes.paused.take()) else { continue };
            let waited = scope.now() - since;
            scope.brakes.excused.update(|excused| excused + waited);
            scope.brakes.last_activity.update(|last| last + waited);
            if let Some(timeout) = timeout {
                scope.shared.port.swap_deadline(link.question.get(), Some(timeout + waited));
            }
        }
    }
}
