//! A session's items go before the input, and each new item reaches the session once.

use super::*;
use crate::history::{Change, Item, Recall};
use crate::json::Json;
use crate::object;

pub async fn recall(run: &Run) -> Result<(), Stop> {
    let is_due = run.options.session && !run.log().recalled && run.log().turns() == 0;
    if !is_due {
        return Ok(());
    }
    let loaded = run.ask(Ask::SessionLoad, &Item::to_list(&run.log().input));
    let loaded = loaded.await?;
    let input = opening::items_of("session's history", loaded.get("input"))?;
    let unsaved = opening::items_of("session's history", loaded.get("unsaved"))?;
    run.record(Change::Recall(Recall { input, unsaved }));
    Ok(())
}

/// After a crash between writing to the session and noting it, looks whether the write got there.
pub async fn settle_lost_save(run: &Run) -> Result<(), Stop> {
    if !run.options.session || !run.log().saving {
        return Ok(());
    }
    let items = run.tree().unsaved(run.index());
    let tail = run.ask(Ask::SessionTail, &Json::from(items.len())).await?;
    if tail.fingerprint(0) == Item::to_list(&items).fingerprint(0) {
        run.record(Change::Saved(true));
    }
    Ok(())
}

pub async fn save(run: &Run) -> Result<(), Stop> {
    let items = if run.options.session { run.tree().unsaved(run.index()) } else { Vec::new() };
    if items.is_empty() {
        return Ok(());
    }
    run.record(Change::Saved(false));
    // A caller that has been taken over leaves the session to its successor.
    if let Err(stop) = journal::flush(run).await
        && stop.kind == StopKind::Conflict
    {
        return Err(stop);
    }
    let saved = run.ask(Ask::SessionSave, &object! { "items": Item::to_list(&items), "key": journal::save_key(run) });
    saved.await?;
    run.record(Change::Saved(true));
    Ok(())
}
