//! Keeping a tree's records in a store. Nothing that costs or acts starts before `flush` has returned.

use super::port::Bell;
use super::*;
use crate::history::{FORMAT_VERSION, Item, Tree, input_items, open_journal, open_records, seal_entry};
use crate::json::{Json, Value};
use crate::{object, text};
use std::cell::{Cell, RefCell};

pub const TAKEOVER_TRIES: u32 = 16;

#[derive(Default)]
pub struct Journal {
    is_on: Cell<bool>,
    /// Records that the store does not have, joined by commas.
    unwritten: RefCell<String>,
    /// Counts of records: made, wanted in the store, and known to be there.
    made: Cell<u64>,
    wanted: Cell<u64>,
    written: Cell<u64>,
    entries: Cell<usize>,
    failure: RefCell<Option<Stop>>,
    /// For the writer, and for those who are held back.
    pub(super) bell: Bell,
    /// For those who wait on the store. They may be thousands, and need not hear of each other.
    settled: Bell,
    /// See `hold`.
    pub is_held: Cell<bool>,
    /// The runs whose tools were checked while the records were held back.
    pub(super) checked: RefCell<Vec<usize>>,
    /// The records that `rewind` goes back to.
    pub before: RefCell<String>,
}

impl Journal {
    pub fn begin_with(&self, is_on: bool, records: &str) {
        self.is_on.set(is_on);
        self.unwritten.borrow_mut().clear();
        self.failure.take();
        self.wanted.set(self.written.get());
        self.made.set(self.written.get());
        self.note(records);
    }

    pub fn is_on(&self) -> bool {
        self.is_on.get()
    }

    pub(super) fn fail(&self, stop: Stop) {
        self.failure.replace(Some(stop));
        self.bell.ring();
        self.settled.ring();
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.borrow().is_some()
    }

    /// Another caller got an append in between this one's read and its first.
    pub fn lost_takeover(&self) -> bool {
        self.written.get() == 0 && self.failure.borrow().as_ref().is_some_and(|stop| stop.kind == StopKind::Conflict)
    }

    /// Ends the holding back. Gives the refusal, if there was one meanwhile.
    pub fn release(&self, stop: Option<&Stop>) -> Option<Stop> {
        let refusal = self.failure.borrow().clone().or(stop.filter(|stop| stop.kind == StopKind::User).cloned());
        self.checked.borrow_mut().clear();
        self.is_held.take().then_some(refusal)?
    }

    pub fn note(&self, records: &str) {
        if self.is_on.get() && !records.is_empty() {
            let mut unwritten = self.unwritten.borrow_mut();
            let comma = if unwritten.is_empty() { "" } else { "," };
            unwritten.extend([comma, records]);
            self.made.update(|made| made + 1);
        }
    }
}

/// Waits until the store has every record. Those that are held back stay so, unless the next step `acts`.
pub async fn flush(run: &Run, acts: bool) -> Result<(), Stop> {
    let journal = &run.shared.journal;
    if acts && journal.is_held.get() {
        apart(hold::wait(run)).await;
    }
    let wanted = if journal.is_held.get() { 0 } else { journal.made.get() };
    journal.wanted.set(wanted);
    journal.bell.ring();
    journal.settled.until(&|| journal.written.get() >= wanted || journal.has_failed()).await;
    journal.failure.borrow().clone().map_or(Ok(()), Err)
}

/// The companion of a durable tree's top run. It writes apart from those who wait, so that dropping one of them cannot
/// lose track of an append, and all that gathered meanwhile goes out as one entry.
pub async fn write_when_asked(run: &Run) {
    let journal = &run.shared.journal;
    loop {
        journal.bell.until(&|| journal.wanted.get() > journal.written.get() && !journal.has_failed()).await;
        let (made, index) = (journal.made.get(), journal.entries.get());
        let entry = seal_entry(index, &journal.unwritten.take());
        let appended = run.ask(Ask::JournalAppend, &object! { "index": index, "entry": entry });
        match appended.await {
            Ok(Json::Bool(true)) => {
                journal.written.set(made);
                journal.entries.set(index + 1);
                journal.settled.ring();
            }
            Ok(_) => {
                let message =
                    text!("Another caller has taken over run \"", run.tree().run_id, "\", so this one stopped.");
                journal.fail(Stop::new(StopKind::Conflict, message).within(run.index()));
            }
            Err(stop) => journal.fail(store_failed(run, stop)),
        }
    }
}

/// Names a durable run's next write to its session, the same for every caller that gets as far. The time of the
/// first model call tells this run from a deleted one with the same id.
pub fn save_key(run: &Run) -> Option<String> {
    let tree = run.tree();
    let epoch = tree.responses_under(0).next().filter(|_| run.shared.journal.is_on())?.charge.epoch;
    Some(text!(tree.run_id, "/", epoch, "/", run.index(), "/", run.log().saves))
}

fn store_failed(run: &Run, stop: Stop) -> Stop {
    stop.blame(StopKind::Store, "The store failed, so the run stopped before its next step: ").within(run.index())
}

/// Parses records, and gives a running hash of each prefix of them. `each` gets every record and its place.
fn replay(what: &str, records: &str, each: &mut dyn FnMut(usize, &Json)) -> Result<(Tree, Vec<u64>), Stop> {
    let mut hashes = Vec::new();
    let mut seen = |record: &Json| {
        each(hashes.len(), record);
        hashes.push(record.fingerprint(hashes.last().copied().unwrap_or(0)));
    };
    let tree = open_records(what, Some(FORMAT_VERSION), records, &mut seen).map_err(Stop::user)?;
    Ok((tree, hashes))
}

/// The first record is the top run's start. Its input tells whether a later caller means the same run.
fn note_first_input(fingerprint: &mut Option<u64>, record: &Json) {
    fingerprint.get_or_insert_with(|| record.at(3).get("input").digest());
}

fn replace_tree(run: &Run, tree: Tree, records: &str) {
    opening::adopt_tree(run, tree);
    run.shared.port.outbox.borrow_mut().replace_records(records);
}

/// Sets the tree by its journal, for the top run of a durable tree.
/// Empties `added` if the journal has heard that input since the caller's state.
pub async fn read(run: &Run, added: &mut Value) -> Result<(), Stop> {
    let journal = &run.shared.journal;
    let run_id = &run.run_id;
    if run.tree().run_id != *run_id {
        return Err(Stop::user(text!("This state belongs to run \"", run.tree().run_id, "\", not \"", run_id, "\".")));
    }
    let entries = run.ask(Ask::JournalRead, &Json::Null).await.map_err(|stop| store_failed(run, stop))?;
    let (count, stored) = open_journal(entries.as_str().unwrap_or("")).map_err(Stop::user)?;
    let own = journal.unwritten.borrow().clone();
    journal.entries.set(count);
    if count == 0 {
        let top = &run.tree().runs[0];
        if top.bounds.durable && top.spent.turns > 0 {
            let message =
                text!("The store has no journal of run \"", run_id, "\", so what it did since this state is unknown.");
            return Err(Stop::user(text!(message, " Pass the store that it ran with, or start a new run.")));
        }
        journal.before.replace(own);
        return Ok(());
    }
    let (mut our_input, mut their_input) = (None, None);
    let own_hashes = replay("saved state", &own, &mut |_, record| note_first_input(&mut our_input, record))?.1;
    let (input, mut is_heard) = (Item::to_list(&input_items(added.clone())).fingerprint(0), false);
    let (tree, stored_hashes) = replay("journal", &stored, &mut |place, record| {
        note_first_input(&mut their_input, record);
        let is_later_input = place >= own_hashes.len() && record.at(0).as_str() == Some("input");
        is_heard |= is_later_input && record.at(3).fingerprint(0) == input;
    })?;
    if tree.run_id != *run_id {
        return Err(Stop::user(text!("The store gave the journal of run \"", tree.run_id, "\" for \"", run_id, "\".")));
    }
    if their_input != our_input || tree.runs[0].is_flow != run.tree().runs[0].is_flow || run.index() >= tree.runs.len()
    {
        return Err(Stop::user(text!(
            "Run \"",
            run_id,
            "\" was started with a different input. Use a new `runId` for new input."
        )));
    }
    if is_heard {
        *added = Json::Null;
    }
    journal.begin_with(true, "");
    // A state from a run whose store failed knows all that the journal does, and more.
    if own_hashes.len() > stored_hashes.len() && own_hashes.starts_with(&stored_hashes) {
        replay("", &own, &mut |place, record| {
            if place >= stored_hashes.len() {
                journal.note(&crate::json::to_string(record));
            }
        })?;
    } else {
        replace_tree(run, tree, &stored);
        if run.options.resume.is_none() {
            journal.before.replace(stored);
        }
    }
    Ok(())
}

/// Drops this attempt's records, after a refusal or a takeover that lost its race.
#[cold]
pub fn rewind(run: &Run) {
    let (journal, before) = (&run.shared.journal, run.shared.journal.before.borrow());
    if let Ok((tree, _)) = replay("", &before, &mut |_, _| {}) {
        replace_tree(run, tree, &before);
    }
    journal.begin_with(journal.is_on(), &before);
    run.took_up.set(false);
    run.conversation.take();
}
