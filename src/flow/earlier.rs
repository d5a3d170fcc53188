//! Finding the runs that an earlier try of a flow's work started. Their keys are `work/agent/input/count`.

use super::caught::{self, Caught};
use crate::history::{Origin, Tree};
use crate::machine::{Link, Minder, Run, Stop, agent_name};
use crate::text;
use std::cell::{OnceCell, RefCell};

/// One try of a piece of work.
pub struct Try {
    key: String,
    /// Runs of an earlier try that this one has not taken up, newest first.
    unclaimed: RefCell<Vec<usize>>,
    /// The newest of them to have called a tool, or asked to.
    furthest: Option<usize>,
    /// The failures that this try or an earlier one went past.
    caught: RefCell<Vec<Caught>>,
    /// The failures since it last started a run.
    latest: RefCell<Vec<(usize, Stop)>>,
    refusal: OnceCell<Stop>,
}

impl Try {
    pub fn new(flow: &Run, key: &str) -> Self {
        let earlier = runs_under(flow, &text!(key, "/"));
        let furthest = earlier.iter().copied().find(|run| has_acted(&flow.tree(), *run));
        let caught = RefCell::new(if earlier.is_empty() { Vec::new() } else { caught::recall(flow, key) });
        let (latest, refusal) = Default::default();
        Self { key: key.into(), unclaimed: RefCell::new(earlier), furthest, caught, latest, refusal }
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

    fn hear_failure(&self, run: &Run, stop: &Stop) {
        self.latest.borrow_mut().push((run.index(), stop.clone()));
    }

    /// The work may have thrown for what it had caught, and would then never get past that unless it is forgotten.
    fn hear_throw(&self, flow: &Run, thrown: &Stop) {
        let is_for_another_reason = {
            let (tree, caught) = (flow.tree(), self.caught.borrow());
            let input = |run: usize| parts_of(key_of(&tree, run)).1;
            let is_thrown = |stop: &Stop| thrown.message.ends_with(&stop.message);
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

/// The runs of the current step whose key starts with `prefix`, newest first. A node's key is `step.slot`, and those
/// runs come last.
fn runs_under(run: &Run, prefix: &str) -> Vec<usize> {
    let tree = run.tree();
    let step = prefix.bytes().position(|byte| b"./".contains(&byte)).map_or(prefix, |end| &prefix[..=end]);
    let children = tree.runs[run.index()].children.iter().copied().rev();
    let of_step = children.take_while(|it| key_of(&tree, *it).starts_with(step));
    of_step.filter(|it| key_of(&tree, *it).starts_with(prefix)).collect()
}

fn has_acted(tree: &Tree, run: usize) -> bool {
    let mut open = Vec::new();
    tree.open_calls(run, true, &mut open);
    tree.runs[run].spent.tool_calls > 0 || !open.is_empty()
}

fn key_of(tree: &Tree, run: usize) -> &str {
    tree.runs[run].origin.as_ref().map_or("", |origin| &origin.key)
}

/// The agent, with the work before it, and the input.
fn parts_of(key: &str) -> (&[u8], &[u8]) {
    let mut parts = key.as_bytes().rsplitn(3, |byte| *byte == b'/').skip(1);
    let input = parts.next().unwrap_or_default();
    (parts.next().unwrap_or_default(), input)
}

/// Takes the oldest run with the same agent and input, unless one that started beside it has this run's mark. One that
/// started later may owe its mark to what the oldest did, or to an edit. A mark that fits none refuses nothing.
fn take_alike(link: &Link, unclaimed: &mut Vec<usize>, origin: &Origin) -> Result<Option<usize>, Stop> {
    let (tree, wanted) = (link.run.tree(), parts_of(&origin.key));
    let is_alike = |child: &usize| parts_of(key_of(&tree, *child)) == wanted;
    let Some(oldest) = unclaimed.iter().rposition(is_alike) else {
        return refuse_afresh(link, unclaimed, wanted.0).map(|()| None);
    };
    let later = tree.runs[unclaimed[oldest]].runs_at_first_stop.unwrap_or(0);
    let has_mark = |child: &usize| tree.runs[*child].origin.as_ref().is_some_and(|it| it.mark == origin.mark);
    let marked = unclaimed.iter().rposition(|child| *child < later && has_mark(child) && is_alike(child));
    Ok(Some(unclaimed.remove(marked.unwrap_or(oldest))))
}

/// Refuses `agent` if an earlier try of a graph's node ran it to some effect, in a run that this try has not taken up.
fn refuse_afresh(link: &Link, unclaimed: &[usize], agent: &[u8]) -> Result<(), Stop> {
    let tree = link.run.tree();
    let has_called = |it: &&usize| tree.runs[**it].spent.tool_calls > 0 && parts_of(key_of(&tree, **it)).0 == agent;
    let Some(child) = unclaimed.iter().find(has_called).filter(|_| link.run.options.flow.text("kind") == "graph")
    else {
        return Ok(());
    };
    let why = "\" has already called tools for this node, with other input. Starting it afresh could repeat them. \
        Build its input from the state alone.";
    Err(Stop::user(["Agent \"", agent_name(&tree.runs[*child].agent), why].concat()))
}
