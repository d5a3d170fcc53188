//! Taking a run up: finding its place in a tree, checking the caller's options, and reading its journal.

use super::*;
use crate::budget::limits::{DEFAULT_MAX_TURNS, Limits, read_count};
use crate::history::{Bounds, Change, Decision, Item, ItemKind, Origin, Phase, Start, input_items, open_records};
use crate::json::words::Hex;
use crate::json::{Json, Value};
use crate::text;
use xxhash_rust::xxh64::xxh64;

/// Gives the run a place in the tree, so that whatever happens next has a state. The outer error is
/// for when there can be none. The inner result is the input added to a saved run.
pub fn enter(run: &Rc<Run>, launch: &mut Launch) -> Result<Result<Value, Stop>, Stop> {
    let (shared, options) = (&run.shared, &run.options);
    run.parent.iter().for_each(|link| link.adopt(run));
    let is_top = run.parent.is_none();
    if options.parent.is_some() && is_top {
        return Err(Stop::new(StopKind::Aborted, "The call that started this run has ended.".into()));
    }
    let text = std::mem::take(&mut launch.input);
    let mut input = if options.is_text { Ok(text.into()) } else { read_input(run, text) };
    if is_top {
        shared.origin.set(run.now());
        shared.unbroken.set((0, run.now()));
    }
    if options.steps && shared.steps_to.get().is_none() {
        shared.steps_to.set(Some(run.handle));
    }
    if let Some(index) = options.resume {
        if is_top {
            open_state(run, &launch.records)?;
        }
        if index >= run.tree().runs.len() {
            return Err(Stop::user(crate::history::NO_SUCH_RUN.into()));
        }
        run.index.set(index);
        return Ok(input);
    }

    let kept = input.as_mut().map(std::mem::take).unwrap_or_default();
    let origin = match &run.parent {
        Some(link) => find_place(run, link, &kept).map(Some)?,
        None => {
            run.index.set(0);
            shared.journal.begin_with(options.store, "");
            None
        }
    };
    if run.index() == run.tree().runs.len() {
        let run_id = if origin.is_none() { run.run_id.clone() } else { String::new() };
        let flow = !options.flow.is_null();
        run.record(Change::Start(Start { run_id, agent: options.agent.clone(), input: kept, flow, origin }));
    }
    Ok(input)
}

#[inline(never)]
fn open_state(run: &Run, records: &str) -> Result<(), Stop> {
    adopt_tree(run, open_records("saved state", run.options.version, records, &mut |_| {}).map_err(Stop::user)?);
    run.shared.journal.begin_with(run.options.store, records);
    run.shared.journal.before.replace(records.into());
    Ok(())
}

/// Gives a nested run the place that it had in an earlier try, or else the next.
#[inline(never)]
fn find_place(run: &Run, link: &Link, input: &Json) -> Result<Origin, Stop> {
    // A node may start its runs in another order next time, so like is counted among like.
    let like = text!(link.key, "/", run.options.agent, "/", Hex(input.fingerprint(0), 1));
    let (hash, mut opened) = (xxh64(like.as_bytes(), 0), link.opened_alike.borrow_mut());
    let count = opened.get(&hash).map_or(1, |count| count + 1);
    let key = text!(like, "/", count);
    let mut origin = Origin { run: link.run.index(), call: link.call, key, surfaces: link.surfaces, mark: None };
    let known = match link.minder.get() {
        Some(minder) => minder.claim(run, link, &mut origin)?,
        None => run.tree().started_before(&origin),
    };
    opened.insert(hash, count);
    run.index.set(known.unwrap_or(run.tree().runs.len()));
    link.last_opened.set(Some(run.index()));
    Ok(origin)
}

/// Makes `tree` the machine's own. Time goes on from where it stopped, so waiting does not count.
pub fn adopt_tree(run: &Run, tree: crate::history::Tree) {
    run.shared.origin.set(run.now().wrapping_sub(tree.elapsed));
    run.shared.tree.replace(tree);
}

#[inline(never)]
fn read_input(run: &Run, text: String) -> Result<Value, Stop> {
    let input = Json::parse_own(&text).map_err(|error| Stop::user(text!("The input cannot be used: ", error, ".")))?;
    let reads_flows_history = input.is_null() && run.of_parent_flow("kind").is_some_and(|kind| kind != "graph");
    if run.options.flow.text("kind") != "graph" && !reads_flows_history {
        check_items("input", &input)?;
    }
    Ok(input.owned())
}

/// Refuses anything but a string or a list of history items.
pub fn check_items(what: &str, input: &Json) -> Result<(), Stop> {
    let fault = |fault: String| {
        Err(Stop::user(text!("The ", what, " must be a string or a list of history items, but ", fault, ".")))
    };
    if !matches!(input, Json::Str(_) | Json::List(_)) {
        return fault("it is neither".into());
    }
    for (index, item) in input.list().iter().enumerate() {
        let has = |key| item.get(key).as_str().is_some();
        let is_whole = match ItemKind::of(item) {
            ItemKind::Invalid => return fault(text!("item ", index, " has no known `type` or `role`")),
            ItemKind::System | ItemKind::User | ItemKind::Assistant => {
                matches!(item.get("content"), Json::Str(_) | Json::List(_))
            }
            ItemKind::Call => has("callId") && has("name") && has("arguments"),
            ItemKind::CallResult => has("callId") && !item.get("output").is_null(),
            ItemKind::Reasoning | ItemKind::Opaque => true,
        };
        if !is_whole {
            return fault(text!(
                "item ",
                index,
                " lacks its content, or the callId, name, arguments or output of a call"
            ));
        }
    }
    Ok(())
}

pub fn items_of(what: &str, list: Value) -> Result<Vec<Item>, Stop> {
    check_items(what, &list).map(|()| input_items(list))
}

/// What the caller gives now replaces what the state holds, limit by limit.
fn bounds(run: &Run) -> Result<Bounds, String> {
    let (given, log) = (&run.options.given, run.log());
    let max_turns = match given.entries().iter().find(|(key, _)| key == "maxTurns") {
        Some((_, value)) => read_count("maxTurns", value, 0)?,
        None if log.was_opened => log.bounds.max_turns,
        None => Some(DEFAULT_MAX_TURNS),
    };
    // Members are checked below, with those of the state.
    if !matches!(given.get("limits"), Json::Null | Json::Map(_)) {
        Limits::read(given.get("limits"))?;
    }
    let mut limits = log.bounds.limits.clone();
    given.get("limits").entries().iter().for_each(|(key, value)| limits.set(key.to_string(), value.clone()));
    run.brakes.configure(Limits::read(&limits)?, given)?;
    Ok(Bounds { max_turns, limits, durable: run.options.store })
}

/// The caller lists every decision so far. One that it has made more often than the tree has heard is a new one.
#[inline(never)]
fn record_new_decisions(run: &Run) {
    let heard = run.options.decisions.iter().zip(&run.tree().decisions).take_while(|(a, b)| a == b).count();
    let given = &run.options.decisions[heard..];
    for (place, decision) in given.iter().enumerate() {
        let times = |list: &[Decision]| list.iter().filter(|other| *other == decision).count();
        if times(&given[..=place]) > times(&run.tree().decisions[heard..]) {
            run.record(Change::Decide(decision.clone()));
        }
    }
}

pub async fn open(run: &Run, added: &mut Result<Value, Stop>) -> Result<(), Stop> {
    if let Some(id) = run.options.refusal {
        return Err(Stop::thrown(StopKind::Thrown, "", Thrown { id, message: "An option is wrong.".into() }));
    }
    let added = added.as_mut().map_err(|stop| stop.clone())?;
    let mut given = bounds(run).map_err(Stop::user)?;
    if run.log().is_flow == run.options.flow.is_null() {
        return Err(Stop::user("A flow's state goes on only in its flow, and an agent's only with its agent.".into()));
    }
    if run.parent.is_none() && !run.options.store && run.tree().runs[0].bounds.durable {
        let message =
            "This state belongs to a durable run, and going on without its journal could repeat a side effect.";
        return Err(Stop::user(text!(message, " Pass the same `store` and `runId`.")));
    }
    brakes::check_depth(run)?;
    if run.options.stream || run.index() > 0 {
        run.tell(Tell::Opened, &run.index().into());
    }
    let brings_input = !added.list().is_empty();
    if run.log().lacks_input && !(brings_input || run.log().was_opened || run.log().is_flow) {
        return Err(Stop::user("This state has no input, as its run was refused. Start a new run.".into()));
    }
    if run.parent.is_none() && run.shared.journal.is_on() {
        apart(journal::read(run, added)).await?;
        given = bounds(run).map_err(Stop::user)?;
    }
    run.announced.set(run.log().entries.len());
    if run.log().was_opened {
        run.tell(Tell::Restored, &view::restored(&run.tree(), run.index()));
    }
    if run.options.session && run.options.salvaged.is_none() {
        apart(session::settle_lost_save(run)).await?;
    }
    let is_finished = {
        let log = run.log();
        let has_all_saved = !run.options.session || run.tree().unsaved(run.index()).is_empty();
        matches!(log.phase, Phase::Done(_)) && log.ended.is_some() && !brings_input && has_all_saved
    };
    let is_held = &run.shared.journal.is_held;
    let takes_over = run.parent.is_none() || is_held.get();
    if !is_finished {
        if run.parent.is_none() {
            is_held.set(run.log().was_opened);
        }
        if run.options.salvaged.is_none() {
            turns::check_resumable(run).await.map_err(|stop| hold::refuse(run, stop))?;
        }
        run.record(Change::Open(given));
        run.took_up.set(true);
        if !run.options.decisions.is_empty() {
            record_new_decisions(run);
        }
        if !added.list().is_empty() {
            run.record(Change::Input(input_items(added.clone())));
        }
        hold::pass(run);
    }
    if let Some(id) = run.options.salvaged {
        return Err(Stop::thrown(StopKind::Thrown, "", Thrown { id, message: "flyball's WebAssembly failed.".into() }));
    }
    if takes_over {
        journal::flush(run, false).await?;
    }
    if is_finished || !run.options.session { Ok(()) } else { apart(session::recall(run)).await }
}
