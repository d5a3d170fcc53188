//! A session's items go before the input, and each new item reaches the session once.

use super::*;
use crate::history::{Change, Item, Recall, answer_paused_calls};
use crate::json::Json;
use crate::object;
use rustc_hash::FxHashMap;

pub async fn recall(run: &Run) -> Result<(), Stop> {
    let is_due = !run.log().recalled && run.log().turns() == 0;
    if !is_due {
        return Ok(());
    }
    let loaded = run.ask(Ask::SessionLoad, &Item::to_list(&run.log().input));
    let mut loaded = loaded.await?;
    let mut input = loaded.take("input");
    answer_paused_calls(&mut input);
    let input = opening::items_of("session's history", input)?;
    let unsaved = opening::items_of("session's history", loaded.take("unsaved"))?;
    run.record(Change::Recall(Recall { input, unsaved }));
    Ok(())
}

/// What an input filter takes out of the new input, such as a secret, must not reach the session either. The filter
/// gives no identities, so from the end, each item that it changed is paired with a new one of the same kind.
pub fn keep_as_filtered(run: &Run, filtered: &[Item]) {
    if !run.options.session || run.log().turns() > 0 {
        return;
    }
    let (input, mut unsaved) = (run.log().input.clone(), run.log().unsaved_input.clone());
    let (before, after) = (fingerprints(&input), fingerprints(filtered));
    let mut fresh = filtered.iter().rev().filter(|item| !before.contains_key(&item.fingerprint(0)));
    let mut changed = false;
    for item in unsaved.iter_mut().rev().filter(|item| !after.contains_key(&item.fingerprint(0))) {
        if let Some(replacement) = fresh.find(|it| it.kind() == item.kind()) {
            (*item, changed) = (replacement.clone(), true);
        }
    }
    if changed {
        run.record(Change::Recall(Recall { input, unsaved }));
    }
}

fn fingerprints(items: &[Item]) -> FxHashMap<u64, usize> {
    let mut found = FxHashMap::default();
    items.iter().for_each(|item| _ = found.insert(item.fingerprint(0), 0));
    found
}

/// After a crash between writing to the session and noting it, looks whether the write got there.
pub async fn settle_lost_save(run: &Run) -> Result<(), Stop> {
    let items = if run.log().saving { run.tree().unsaved(run.index()) } else { Vec::new() };
    // Input that was added since holds everything back, and an empty tail would pass for a match.
    if items.is_empty() {
        return Ok(());
    }
    let asked = run.ask(Ask::SessionTail, &object! { "count": items.len(), "number": run.log().saves });
    let tail = asked.await?;
    // The host says so if it saw that write end.
    if tail == Json::Bool(true) || tail.fingerprint(0) == Item::to_list(&items).fingerprint(0) {
        run.record(Change::Saved(true));
    }
    Ok(())
}

/// A stop may have come in the middle of an earlier write, which goes on all the same.
pub async fn save_at_exit(run: &Run) -> Result<(), Stop> {
    if run.options.session {
        settle_lost_save(run).await?;
    }
    save(run).await
}

pub async fn save(run: &Run) -> Result<(), Stop> {
    let items = if run.options.session { run.tree().unsaved(run.index()) } else { Vec::new() };
    if items.is_empty() {
        return Ok(());
    }
    run.record(Change::Saved(false));
    // A caller that has been refused or taken over leaves the session to its successor.
    if let Err(stop) = journal::flush(run, true).await
        && stop.kind != StopKind::Store
    {
        return Err(stop);
    }
    let (key, number) = (journal::save_key(run), run.log().saves);
    let saved = run.ask(Ask::SessionSave, &object! { "items": Item::to_list(&items), "key": key, "number": number });
    saved.await?;
    run.record(Change::Saved(true));
    Ok(())
}
