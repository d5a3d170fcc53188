//! A run and the runs under it, and the questions asked of them.

use super::{Call, CallKind, CallStatus, Decision, Entry, EntryKind, Item, Origin, Response, RunLog};
use crate::Millis;
use crate::json::words::Hex;
use crate::text;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh64::xxh64;

pub const WITHHELD: &str = "Output withheld by an output guardrail.";

#[derive(Default)]
pub struct Tree {
    pub run_id: String,
    pub runs: Vec<RunLog>,
    pub calls: Vec<Call>,
    pub decisions: Vec<Decision>,
    /// Runs, model calls and tool calls, in the order that they began.
    pub steps: Vec<Step>,
    pub elapsed: Millis,
    /// The calls that were cut and may have acted.
    pub(super) doubts: Vec<usize>,
    /// Two lookups in one map, since each map type costs download size. See `Key`.
    index: FxHashMap<u64, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Run(usize),
    Model { run: usize, turn: usize },
    Tool(usize),
}

#[derive(Clone, Copy)]
pub struct HistoryMark {
    rewrites: u32,
    entries: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    /// A call id in a run's history, to its call; `usize::MAX` if it came with the input.
    CallId(usize, &'a str),
    /// An origin's key, to its run.
    Child(usize, &'a str),
}

impl Key<'_> {
    fn hash(self) -> u64 {
        match self {
            Key::CallId(run, id) => xxh64(id.as_bytes(), run as u64 * 2),
            Key::Child(run, key) => xxh64(key.as_bytes(), run as u64 * 2 + 1),
        }
    }
}

impl Tree {
    pub(super) fn find(&self, key: Key) -> Option<usize> {
        self.index.get(&key.hash()).copied()
    }

    pub(super) fn remember(&mut self, key: Key, value: usize) {
        self.index.insert(key.hash(), value);
    }

    pub(super) fn doubt(&mut self, call: usize) {
        self.doubts.retain(|other| *other != call);
        self.doubts.push(call);
    }

    pub fn call_id_is_taken(&self, run: usize, id: &str) -> bool {
        [Some(run), self.runs[run].speaks_for].iter().flatten().any(|run| self.find(Key::CallId(*run, id)).is_some())
    }

    pub fn call_with_id(&self, run: usize, id: &str) -> Option<&Call> {
        self.calls.get(self.find(Key::CallId(run, id))?)
    }

    /// The calls with the same name and arguments that may have acted, anywhere in the tree.
    /// One that is spelt the same comes last, since a retry takes the key of the last.
    pub fn unknown_twins(&self, call: usize) -> Vec<usize> {
        let (own, mut twins, mut respelt) = (&self.calls[call], Vec::new(), 0);
        for &doubt in &self.doubts {
            if self.calls[doubt].fingerprint == own.fingerprint {
                twins.push(doubt);
            } else if own.as_parsed.get().is_some() && self.calls[doubt].as_parsed == own.as_parsed {
                twins.insert(respelt, doubt);
                respelt += 1;
            }
        }
        twins
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    /// The calls of this call's tool that may have acted, and that have yet to be compared as the tool got them.
    pub fn unparsed_doubts(&self, call: usize, schema: u32) -> Vec<usize> {
        let is_due = |it: &Call| {
            it.as_parsed.get().is_none() && it.schema == Some(schema) && it.name() == self.calls[call].name()
        };
        self.doubts.iter().copied().filter(|it| is_due(&self.calls[*it])).collect()
    }

    pub fn is_in_doubt(&self, call: usize) -> bool {
        self.calls[call].status == CallStatus::Unknown && self.doubts.contains(&call)
    }

    pub fn child(&self, parent: usize, key: &str) -> Option<usize> {
        self.find(Key::Child(parent, key))
    }

    /// The run that an earlier try started here. An agent tool has one run a call, whatever input it builds this time.
    pub fn started_before(&self, origin: &Origin) -> Option<usize> {
        match origin.call.filter(|_| origin.surfaces) {
            Some(call) => self.run_of_call(call),
            None => self.child(origin.run, &origin.key),
        }
    }

    /// The latest run that an open call has started.
    #[inline(never)]
    pub fn run_of_call(&self, call: usize) -> Option<usize> {
        let log = &self.runs[self.calls[call].run];
        let call_of = |child: &usize| self.runs[*child].origin.as_ref().and_then(|origin| origin.call);
        let mut of_this_turn = log.children.iter().copied().rev().take_while(|it| call_of(it) >= Some(log.batch.start));
        of_this_turn.find(|child| call_of(child) == Some(call))
    }

    /// Derived from the arguments too, so two branches of one saved state cannot share a key by chance.
    pub fn idempotency_key(&self, call: usize) -> String {
        let Call { key, fingerprint, .. } = self.calls[call];
        // The call that first had the key may have spelt them otherwise.
        let fingerprint = self.calls.get(key).map_or(fingerprint, |first| first.fingerprint);
        let call = xxh64(&(key as u64).to_le_bytes(), fingerprint);
        text!(Hex(xxh64(self.run_id.as_bytes(), 0), 16), Hex(call, 16))
    }

    /// A decision on this call, or else the latest standing one on its tool.
    pub fn decision_on(&self, call: usize, agent: &str) -> Option<&Decision> {
        let call = &self.calls[call];
        let stands =
            |it: &&Decision| it.always && it.tool == call.name() && it.agent.as_ref().is_none_or(|a| a == agent);
        let early = |it: &&Decision| it.run.is_none() && it.tool == call.name() && it.call_id == call.item.call_id();
        let own = call.decision.map(|index| &self.decisions[index]);
        own.or_else(|| self.decisions.iter().rfind(|it| stands(it) || early(it)))
    }

    /// The calls without a result, of a run and of the agents that go on when it does. With `any`, also of those
    /// that a tool's own code started, but not of those that a flow left behind in an earlier step.
    pub fn open_calls(&self, run: usize, any: bool, found: &mut Vec<usize>) {
        let log = &self.runs[run];
        found.extend(log.batch.clone().filter(|call| self.calls[*call].result.is_none()));
        for &child in &log.children {
            let origin = self.runs[child].origin.as_ref().filter(|origin| any || origin.surfaces);
            let goes_on = |origin: &Origin| match origin.call {
                Some(call) => self.calls[call].result.is_none(),
                None => !any || log.children.last().is_some_and(|last| self.step_of(*last) == self.step_of(child)),
            };
            if origin.is_some_and(goes_on) {
                self.open_calls(child, any, found);
            }
        }
    }

    /// The step of a flow that started a run, which its key begins with.
    #[inline(never)]
    fn step_of(&self, run: usize) -> Option<&[u8]> {
        self.runs[run].origin.as_ref()?.key.as_bytes().split(|byte| matches!(byte, b'.' | b'/')).next()
    }

    /// A run counts as under itself.
    pub fn is_under(&self, run: usize, top: usize) -> bool {
        run == top || self.runs[run].origin.as_ref().is_some_and(|origin| self.is_under(origin.run, top))
    }

    /// The model calls of a run and of those under it, in the order that they began.
    pub fn responses_under(&self, top: usize) -> impl Iterator<Item = &Response> {
        // A run with no model call yet need not look through a long tree.
        let steps = if self.runs[top].spent.turns == 0 { &[][..] } else { &self.steps };
        steps.iter().filter_map(move |step| match *step {
            Step::Model { run, turn } if self.is_under(run, top) => Some(&self.runs[run].responses[turn]),
            _ => None,
        })
    }

    /// The run's own items, with a result or a stand-in for each call that is not waiting for an approval.
    pub fn entries(&self, run: usize) -> Vec<Entry> {
        let log = &self.runs[run];
        let mut entries = log.entries.clone();
        let is_undecided = |call: usize| self.calls[call].is_undecided();
        entries.retain(|entry| entry.kind != EntryKind::Approval || entry.call.is_some_and(is_undecided));
        for index in log.batch.clone() {
            let call = &self.calls[index];
            if !call.gathered && !self.is_held(call) {
                let result = call.result.clone().unwrap_or_else(|| self.stand_in(index));
                entries.push(self.result_entry(index, result));
            }
        }
        entries
    }

    pub(super) fn result_entry(&self, index: usize, result: Item) -> Entry {
        let call = &self.calls[index];
        let handed_off = call.kind == CallKind::Handoff && call.status == CallStatus::Ok;
        let kind = if handed_off { EntryKind::HandoffOutput } else { EntryKind::ToolOutput };
        Entry { saved: call.result_saved, ..self.runs[call.run].entry(kind, result, Some(index)) }
    }

    /// A call that waits for an approval has no result, so it stays out of the history.
    pub fn is_in_history(&self, entry: &Entry) -> bool {
        entry.kind != EntryKind::Approval && entry.call.is_none_or(|call| !self.is_held(&self.calls[call]))
    }

    /// It waits for an approval, or is a handoff that waits for a sibling's.
    fn is_held(&self, call: &Call) -> bool {
        let is_open_handoff = call.kind == CallKind::Handoff && call.result.is_none();
        call.waiting || is_open_handoff && self.calls[self.runs[call.run].batch.clone()].iter().any(|it| it.waiting)
    }

    /// Whether `tool` ran without fault in the run's latest turn.
    pub fn last_turn_ran(&self, run: usize, tool: &str) -> bool {
        let calls = self.runs[run].responses.last().and_then(|response| self.calls.get(response.calls.clone()));
        calls.unwrap_or_default().iter().any(|call| call.name() == tool && call.status == CallStatus::Ok)
    }

    /// What a run has added to its input, with the answer of a wrap-up or a handler.
    pub fn contribution(&self, run: usize) -> Vec<Item> {
        let mut items = self.history(run).split_off(self.runs[run].input.len());
        items.extend(self.runs[run].closing.iter().map(|entry| entry.item.clone()));
        items
    }

    /// What the model reads.
    pub fn history(&self, run: usize) -> Vec<Item> {
        let mut items = self.runs[run].input.clone();
        items.extend(self.entries(run).into_iter().filter(|entry| self.is_in_history(entry)).map(|entry| entry.item));
        items.append(&mut self.paused_work(run));
        items
    }

    /// The end of a run's history. There is none while calls are open, as their results may yet change.
    pub fn history_mark(&self, run: usize) -> Option<HistoryMark> {
        let log = &self.runs[run];
        log.batch.is_empty().then_some(HistoryMark { rewrites: log.rewrites, entries: log.entries.len() })
    }

    /// Adds to `items` what has joined the history since `mark`. False if the history has changed in any other way.
    pub fn extend_history(&self, run: usize, mark: HistoryMark, items: &mut Vec<Item>) -> bool {
        let has_only_grown = self.history_mark(run).is_some_and(|now| now.rewrites == mark.rewrites);
        for entry in self.runs[run].entries.iter().skip(mark.entries) {
            if has_only_grown && self.is_in_history(entry) {
                items.push(entry.item.clone());
            }
        }
        has_only_grown
    }

    /// Whether an entry belongs in the session yet. A call that has not run waits until it has.
    pub(super) fn is_due_for_saving(&self, entry: &Entry) -> bool {
        let has_run = |call: &Call| call.waiting || call.result.is_some() || call.status != CallStatus::NotRun;
        !entry.saved && entry.kind != EntryKind::Approval && entry.call.is_none_or(|call| has_run(&self.calls[call]))
    }

    /// A call whose result may become an output, which the guardrails have yet to pass.
    pub(super) fn may_be_output(&self, call: usize) -> bool {
        let log = &self.runs[self.calls[call].run];
        log.batch.contains(&call) && log.guarded.iter().flatten().any(|at| log.batch.start + at == call)
    }

    /// What the session does not hold yet. Input that led to nothing is kept back, so a retry does not double it.
    /// A result that may be an unchecked output is left out, though its call is not.
    pub fn unsaved(&self, run: usize) -> Vec<Item> {
        let log = &self.runs[run];
        let mut entries = Vec::new();
        for run in [Some(run), log.speaker].into_iter().flatten() {
            let own = &self.runs[run];
            // Which of several a callback will choose, if any, is open until all are in.
            let is_due = own.guarded.as_ref().is_some_and(|places| places.len() == 1)
                || self.calls[own.batch.clone()].iter().all(|call| call.result.is_some());
            if log.speaker == Some(run) {
                entries.extend(own.unsaved_input.iter().map(|item| own.entry(EntryKind::Input, item.clone(), None)));
            }
            for mut entry in self.entries(run) {
                if is_due
                    && entry.kind == EntryKind::ToolOutput
                    && entry.call.is_some_and(|call| self.may_be_output(call))
                {
                    entry.item.edit().set("output", WITHHELD);
                }
                self.mark_if_paused(&mut entry);
                entries.push(entry);
            }
            if self.runs[run].halt.as_ref().is_some_and(|halt| halt.output.is_some()) {
                entries.extend(self.runs[run].closing.iter().cloned());
            }
        }
        entries.retain(|entry| self.is_due_for_saving(entry));
        let withdrawn = !log.closing.is_empty() && log.last_finish() == Some(super::ReplyFinish::Complete);
        let handled = log.halt.as_ref().is_some_and(|halt| halt.output.is_some());
        // A flow leaves its input to the guardrails of the agent that reads it first.
        let checker = log.speaker.filter(|_| !log.has_unsaved_work).unwrap_or(run);
        if self.runs[checker].unchecked.is_some() || entries.is_empty() && !withdrawn && !handled {
            return Vec::new();
        }
        log.unsaved_input.iter().cloned().chain(entries.into_iter().map(|entry| entry.item)).collect()
    }
}
