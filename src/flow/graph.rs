//! A graph runs in steps: all the nodes that are due, side by side on one state, and then their edges.
//!
//! The host holds the state, since reducers are its functions. The log holds each node's update.

use super::{NO_BOUND, note, work};
use crate::json::{self, Json, Value};
use crate::machine::{Ask, Ending, Run, Stop, StopKind};
use crate::{object, text};
use futures_util::future::LocalBoxFuture;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;

/// A node that is due in this step, and its update once it has finished.
struct Due {
    node: usize,
    update: RefCell<Option<Value>>,
}

pub async fn walk(run: &Rc<Run>, limit: u64) -> Result<Ending, Stop> {
    let graph = &run.options.flow;
    if work::recall(run, "next").is_null() {
        schedule(run, graph.get("start").list());
    }
    let (mut steps, mut due, updates) = replay(run)?;
    advance(run, updates, None).await?;
    while !due.is_empty() {
        if steps >= limit {
            let names = json::to_string(&names(graph, &due));
            let advice = "Give its cycle a way to END, or resume with a higher recursionLimit.";
            let message = text!("Recursion limit of ", limit, " reached with ", names, " still to run. ", advice);
            return Err(Stop::new(StopKind::RecursionLimit, message));
        }
        run.breathe().await;
        steps += 1;
        let remaining = (limit < NO_BOUND).then_some(limit - steps);
        let open = due.iter().enumerate().filter(|(_, due)| due.update.borrow().is_none());
        let jobs = open.map(|(slot, due)| Box::pin(visit(run, steps, remaining, slot, due)) as LocalBoxFuture<_>);
        run.side_by_side(jobs.collect(), usize::MAX).await?;

        let updates: Vec<Value> = due.iter().map(|due| due.update.take().unwrap_or_default()).collect();
        check_conflicts(graph, &due, &updates)?;
        let edges = due.iter().map(|due| graph.get("edges").at(due.node));
        let routed = due.iter().filter(|due| graph.get("edges").at(due.node).is_null()).map(|due| due.node.into());
        let chosen = advance(run, updates, Some(routed.collect())).await?;
        let targets: Vec<Value> = edges.flat_map(Json::list).chain(chosen.list()).cloned().collect();
        due = schedule(run, &targets);
    }
    let state = run.ask(Ask::Flow, &object! { "job": "finish" }).await?;
    Ok(Ending::new("completed", json::to_string(&state)))
}

/// Has the host merge updates into the state, and then call the edges of `routed` that are functions.
/// Without `routed`, the updates make the state afresh.
async fn advance(run: &Run, updates: Vec<Value>, routed: Option<Vec<Value>>) -> Result<Value, Stop> {
    run.ask(Ask::Flow, &object! { "job": "advance", "updates": updates, "routed": routed }).await
}

async fn visit(run: &Rc<Run>, step: u64, remaining: Option<u64>, slot: usize, due: &Due) -> Result<(), Stop> {
    let job = object! { "job": "node", "node": due.node, "step": step, "remaining": remaining };
    let (update, _) = work::delegate(run, text!(step, ".", slot), job).await?;
    note(run, object! { "slot": slot, "update": update.clone() });
    due.update.replace(Some(update));
    crate::machine::flush(run, true).await
}

/// A node that several edges lead to runs once.
fn schedule(run: &Run, targets: &[Value]) -> Vec<Due> {
    let (mut due, mut seen) = (Vec::new(), FxHashMap::<u64, usize>::default());
    for node in targets.iter().filter_map(Json::as_u64).map(|node| node as usize) {
        if seen.insert(node as u64, 0).is_none() {
            due.push(Due { node, update: RefCell::default() });
        }
    }
    // By name, so that a saved graph survives nodes being added or reordered.
    note(run, object! { "next": names(&run.options.flow, &due) });
    due
}

fn names(graph: &Value, due: &[Due]) -> Value {
    Json::List(due.iter().map(|due| graph.get("nodes").at(due.node).clone()).collect())
}

/// Gives the number of finished steps, what is due now, and the updates that make the present state.
fn replay(run: &Run) -> Result<(u64, Vec<Due>, Vec<Value>), Stop> {
    let log = run.log();
    let (mut scheduled, mut next, mut slots) = (0, &Json::Null, Vec::<Option<Value>>::new());
    let mut updates = vec![log.plain_input.clone()];
    for note in &log.flow {
        if let Some(slot) = note.get("slot").as_u64().and_then(|slot| slots.get_mut(slot as usize)) {
            *slot = Some(note.get("update").clone());
        } else if !note.get("next").is_null() {
            (scheduled, next) = (scheduled + 1, note.get("next"));
            updates.extend(take(&mut slots).into_iter().flatten());
            slots.resize(next.list().len(), None);
        }
    }
    let mut due = Vec::new();
    for (name, update) in next.list().iter().zip(slots) {
        let Some(node) = run.options.flow.get("nodes").list().iter().position(|known| known == name) else {
            let cure = ", which this graph lacks. Add it back, or start a new run.";
            return Err(Stop::user(text!("Cannot resume: the saved run is at node ", &json::to_string(name), cure)));
        };
        due.push(Due { node, update: RefCell::new(update) });
    }
    Ok((scheduled - 1, due, updates))
}

/// Without a reducer, one of two parallel writes to a key would be lost.
fn check_conflicts(graph: &Value, due: &[Due], updates: &[Value]) -> Result<(), Stop> {
    let (mut writes, mut values) = (FxHashMap::<u64, usize>::default(), Vec::new());
    for (key, value) in updates.iter().filter(|_| due.len() > 1).flat_map(Json::entries) {
        let earlier = writes.insert(Json::from(&**key).fingerprint(0), values.len());
        values.push(value.digest());
        let is_reduced = graph.get("reducers").list().iter().any(|name| name.as_str() == Some(key));
        if !is_reduced && earlier.is_some_and(|earlier| values.get(earlier) != values.last()) {
            let names = json::to_string(&names(graph, due));
            let cure = "\". Give them different keys, or give the graph a reducer for it.";
            return Err(Stop::user(text!(
                "Two of the parallel nodes ",
                &names,
                " wrote different values to \"",
                key,
                cure
            )));
        }
    }
    Ok(())
}
