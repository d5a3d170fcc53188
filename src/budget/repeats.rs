//! Notices a run that goes round in circles, in constant time and space for each call.

use super::diagnosis;
pub use super::diagnosis::Diagnosis;
use crate::text;
use xxhash_rust::xxh64::xxh64;

const LONGEST_CYCLE: usize = 4;
const WARN_AT: usize = 3;
const STOP_AT: usize = 5;
/// How many of the latest moves a diagnosis looks at.
pub(super) const WINDOW: usize = 12;
const EXCERPT_BYTES: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    Failed,
    BadArguments,
    Unknown,
    NotRun,
}

/// A tool call or a handoff, and what came of it.
pub struct Move<'a> {
    /// The tool, or a handoff's target agent.
    pub name: &'a str,
    pub agent: &'a str,
    pub handoff: bool,
    /// The fingerprint of the name and canonical arguments.
    pub call: u64,
    pub outcome: Outcome,
    pub result: &'a str,
    pub turn: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// A note for the model.
    Warn(String),
    /// An error message.
    Stop(String),
}

/// What is remembered of a move.
#[derive(Clone)]
pub(super) struct Trace {
    pub name: String,
    pub handoff: bool,
    pub outcome: Outcome,
    pub excerpt: String,
    pub result: u64,
    /// Equal for two moves when the second repeats the first.
    pub signature: u64,
}

/// The end of a sequence, and for each period how long the sequence has kept to it.
#[derive(Clone, Copy, Default)]
struct Cycles {
    latest: [u64; LONGEST_CYCLE],
    streaks: [usize; LONGEST_CYCLE],
}

impl Cycles {
    fn push(&mut self, signature: u64) {
        let mut shifted = signature;
        for (earlier, streak) in self.latest.iter_mut().zip(&mut self.streaks) {
            *streak = if *earlier == signature { *streak + 1 } else { 0 };
            std::mem::swap(earlier, &mut shifted);
        }
    }

    /// How often the most repeated cycle has come round, and its period.
    fn strongest(&self) -> (usize, usize) {
        let mut best = (1, 1);
        for (index, streak) in self.streaks.iter().enumerate() {
            let rounds = streak / (index + 1) + 1;
            if rounds > best.0 {
                best = (rounds, index + 1);
            }
        }
        best
    }
}

#[derive(Clone, Default)]
pub struct Repeats {
    recent: Vec<Trace>,
    moves: Cycles,
    /// Earlier turns, each as the unordered set of its moves: a batch may come back in any order or width.
    turns: Cycles,
    turn: u64,
    turn_signature: u64,
    turn_width: usize,
    /// The model had been told of the present cycle when it chose the latest turn.
    warned: bool,
}

impl Repeats {
    /// Takes the moves of a turn in call order, once they have all ended.
    pub fn push(&mut self, next: &Move) {
        if next.turn != self.turn && self.turn_width > 0 {
            self.warned = self.cycle().0 >= WARN_AT;
            self.turns.push(self.turn_signature);
            (self.turn_signature, self.turn_width) = (0, 0);
        }
        let result = xxh64(next.result.as_bytes(), next.outcome as u64);
        // A handoff's arguments are left out: a reworded reason does not make it a new move.
        let signature = match next.handoff {
            true => xxh64(next.name.as_bytes(), xxh64(next.agent.as_bytes(), 0)),
            false => xxh64(&next.call.to_le_bytes(), result),
        };
        self.moves.push(signature);
        self.turn = next.turn;
        self.turn_signature = self.turn_signature.wrapping_add(signature);
        self.turn_width += 1;
        if self.recent.len() == WINDOW {
            self.recent.remove(0);
        }
        let (name, excerpt) = (clip(next.name), clip(next.result));
        self.recent.push(Trace { name, handoff: next.handoff, outcome: next.outcome, excerpt, result, signature });
    }

    pub fn verdict(&self) -> Verdict {
        let (rounds, cycle) = self.cycle();
        if rounds < WARN_AT {
            return Verdict::Fine;
        }
        // No result is quoted: the note reaches the model with a user's authority, which a tool's text must not gain.
        let what = diagnosis::describe_cycle(cycle, rounds);
        if rounds >= STOP_AT && self.warned {
            return Verdict::Stop(text!("Loop detected: ", &what, "."));
        }
        let advice = ". Repeating this will end the run. Try something different, or answer with what you have.";
        Verdict::Warn(text!("You are in a loop: ", &what, advice))
    }

    pub fn diagnosis(&self) -> Diagnosis {
        let (rounds, cycle) = self.cycle();
        // Twice is enough when the run has done nothing else.
        let is_loop = rounds >= WARN_AT || (rounds == 2 && !cycle.is_empty() && cycle.len() * 2 >= self.recent.len());
        if is_loop { diagnosis::of_cycle(cycle, rounds) } else { diagnosis::of_recent(&self.recent) }
    }

    /// How often the run's latest moves have come round, and one round of them.
    fn cycle(&self) -> (usize, &[Trace]) {
        let mut turns = self.turns;
        turns.push(self.turn_signature);
        let (by_move, by_turn) = (self.moves.strongest(), turns.strongest());
        let (rounds, length) = if by_turn.0 > by_move.0 { (by_turn.0, by_turn.1 * self.turn_width) } else { by_move };
        (rounds, self.recent.get(self.recent.len().saturating_sub(length)..).unwrap_or_default())
    }
}

fn clip(text: &str) -> String {
    if text.len() <= EXCERPT_BYTES {
        return text.to_owned();
    }
    let start = (0..=EXCERPT_BYTES).rev().find_map(|end| text.get(..end));
    text!(start.unwrap_or_default(), "…")
}
