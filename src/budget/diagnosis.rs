//! Names the likely cause of a stop from the run's latest moves, and what would cure it.

use super::repeats::{Outcome, Trace, WINDOW};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// `repeating`, `failing_tool`, `bad_arguments`, `handoff_cycle`, `empty_results`, `progress` or `no_calls`.
    pub cause: &'static str,
    pub sentence: String,
}

/// Results that give a model nothing to decide its next step on, between bars.
const EMPTY_RESULTS: &str =
    "|ok|okay|done|success|true|null|none|undefined|statusok|oktrue|successtrue|statussuccess|results";
const MORE_IS_NO_CURE: &str = " A higher limit is unlikely to help.";

fn diagnosis(cause: &'static str, parts: &[&str]) -> Diagnosis {
    Diagnosis { cause, sentence: parts.iter().copied().collect() }
}

pub(super) fn describe_cycle(cycle: &[Trace], rounds: usize) -> String {
    let names = names(cycle, &|_| true);
    if cycle.iter().all(|trace| trace.handoff) {
        return text!("agents ", names, " handed back and forth ", rounds, " times");
    }
    text!("the same call to ", names, " gave the same result ", rounds, " times")
}

pub(super) fn of_cycle(cycle: &[Trace], rounds: usize) -> Diagnosis {
    match cycle.last() {
        _ if cycle.iter().any(|trace| trace.handoff) => handing_back(cycle),
        Some(last) if cycle.iter().all(|trace| trace.outcome != Outcome::Ok) => failing(last, rounds),
        _ => {
            let cure = match cycle.iter().all(says_nothing) {
                true => ". The result says nothing: return what happened and what to do next.",
                false => ". Say in the result or the instructions what to do when it does not help.",
            };
            diagnosis(
                "repeating",
                &["The run is repeating itself: ", &describe_cycle(cycle, rounds), cure, MORE_IS_NO_CURE],
            )
        }
    }
}

/// For moves that form no exact cycle. Only the latest count: trouble that the run got over is no cause.
pub(super) fn of_recent(window: &[Trace]) -> Diagnosis {
    if window.is_empty() {
        return diagnosis("no_calls", &["No tool call or handoff had finished, so nothing points to a loop."]);
    }
    let latest = window.get(window.len().saturating_sub(6)..).unwrap_or_default();
    let count = |test: &dyn Fn(&Trace) -> bool| latest.iter().filter(|trace| test(trace)).count();
    let dominates = |moves: usize| moves >= 3 || (moves == 2 && latest.len() == 2);
    let is_repeat = |trace: &Trace| window.iter().filter(|other| other.signature == trace.signature).count() > 1;

    for (index, last) in latest.iter().enumerate().rev() {
        let same_tool = |trace: &Trace| trace.name == last.name && !trace.handoff;
        if !same_tool(last) || latest.iter().skip(index + 1).any(same_tool) {
            continue;
        }
        let failures = count(&|trace| same_tool(trace) && trace.outcome != Outcome::Ok);
        if last.outcome != Outcome::Ok && (dominates(failures) || failures == latest.len()) {
            return failing(last, failures);
        }
        let alike = count(&|trace| same_tool(trace) && (trace.result == last.result || says_nothing(trace)));
        let is_latest = index + 1 == latest.len();
        if is_latest && dominates(alike) && alike * 3 >= latest.len() * 2 && !is_repeat(last) {
            let cure = "\". Return what happened and what to do next, or raise the limit if each call was wanted.";
            let opening = "\" tells the model nothing new: different calls got \"";
            return diagnosis("empty_results", &["Tool \"", &last.name, opening, &last.excerpt, cure]);
        }
    }
    let handoffs = latest.iter().rev().take_while(|trace| trace.handoff).count();
    if handoffs >= 3 && count(&|trace| trace.handoff && is_repeat(trace)) > 0 {
        return handing_back(latest);
    }
    if latest.len() > 3 && count(&is_repeat) == latest.len() {
        let opening = "The run is repeating itself: its latest calls to ";
        return diagnosis("repeating", &[opening, &names(latest, &|_| true), " brought nothing new.", MORE_IS_NO_CURE]);
    }
    let flawless =
        window.len() < WINDOW && window.iter().all(|trace| trace.outcome == Outcome::Ok && !is_repeat(trace));
    let opening = if flawless { "Every turn made progress, with " } else { "The run was making progress, with " };
    diagnosis("progress", &[opening, &names(latest, &|_| true), "."])
}

fn failing(last: &Trace, times: usize) -> Diagnosis {
    let (cause, what, cure) = match last.outcome {
        Outcome::BadArguments => {
            ("bad_arguments", "\" was given invalid arguments ", "\". Simplify its schema, or describe it better.")
        }
        Outcome::NotRun => ("failing_tool", "\" was asked for but not run ", "\". Tell the model what to do instead."),
        _ => ("failing_tool", "\" failed ", "\". Fix the tool, or say in its error what to do instead."),
    };
    let unit = if times == 1 { " time: \"" } else { " times, last with: \"" };
    diagnosis(cause, &["Tool \"", &last.name, what, &text!(times), unit, &last.excerpt, cure])
}

fn handing_back(moves: &[Trace]) -> Diagnosis {
    let cure = " keep handing back and forth. Say in their instructions which of them answers.";
    diagnosis("handoff_cycle", &["Agents ", &names(moves, &|trace| trace.handoff), cure, MORE_IS_NO_CURE])
}

fn says_nothing(trace: &Trace) -> bool {
    let letters = trace.excerpt.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    let is_word = |word: &[u8]| word.iter().copied().eq(letters.clone().map(|byte| byte.to_ascii_lowercase()));
    trace.outcome == Outcome::Ok && EMPTY_RESULTS.as_bytes().split(|byte| *byte == b'|').any(is_word)
}

/// The distinct names among the chosen moves, quoted.
fn names(moves: &[Trace], chosen: &dyn Fn(&Trace) -> bool) -> String {
    let mut list = String::new();
    for (index, trace) in moves.iter().enumerate() {
        if chosen(trace) && !moves.iter().take(index).any(|earlier| earlier.name == trace.name) {
            list = text!(list, if list.is_empty() { "\"" } else { " and \"" }, &*trace.name, "\"");
        }
    }
    list
}
