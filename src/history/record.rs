//! The changes that a tree of runs can undergo. These shapes are the stored format.

use super::{CallKind, CallStatus, Entry, Item, Usage};
use crate::Millis;
use crate::json::{Json, Reading, Typed, Value, Writable, write_after};
use crate::{named, typed};

pub struct Record {
    pub run: usize,
    /// Time that the tree has been running. It stands still while the tree is stopped.
    pub at: Millis,
    pub change: Change,
}

macro_rules! changes {
    ($($(#[$doc:meta])* $name:literal => $variant:ident($data:ty),)*) => {
        pub enum Change {
            $($(#[$doc])* $variant($data),)*
        }

        impl Record {
            /// Appends `[type, run, at, data]`.
            pub fn write(&self, out: &mut Vec<u8>) {
                let start = match &self.change { $(Change::$variant(_) => concat!("[\"", $name, "\","),)* };
                let data: &dyn Writable = match &self.change { $(Change::$variant(data) => data,)* };
                write_after(out, start, &self.run);
                write_after(out, ",", &self.at);
                write_after(out, ",", data);
                out.push(b']');
            }

            pub fn read(json: &Json) -> Result<Self, String> {
                let (Some(name), Some(run), Some(at)) = (json.at(0).as_str(), json.at(1).as_u64(), json.at(2).as_u64())
                else {
                    return Err("it is not a record".into());
                };
                let mut reading = Reading::new(true);
                let change = match name {
                    $($name => Change::$variant(Typed::read(json.at(3), &mut reading)),)*
                    _ => return Err("its type is unknown".into()),
                };
                reading.finish()?;
                Ok(Self { run: usize::try_from(run).unwrap_or(usize::MAX), at, change })
            }
        }
    };
}

changes! {
    "start" => Start(Start),
    /// A caller takes the run up, for the first time or again.
    "open" => Open(Bounds),
    /// The session's items, joined with the run's input.
    "recall" => Recall(Recall),
    /// Input added to a stopped run.
    "input" => Input(Vec<Item>),
    /// The input guardrails passed.
    "checked" => Checked(()),
    /// A model call begins. The charge applies only if nothing more is heard of it.
    "turn" => Turn(Charge),
    "reply" => Reply(Reply),
    /// This call waits for an approval, its own or one further down.
    "wait" => Wait(usize),
    "decide" => Decide(Decision),
    /// A call is about to run.
    "begin" => Begin(Begin),
    /// What became of a call is known, though its result is not.
    "resolve" => Resolve(End),
    "end" => End(End),
    /// The results so far join the history. If `true`, the turn is over and the model is next.
    "gather" => Gather(bool),
    "handoff" => Handoff(Handoff),
    /// The last reply was turned down as an answer. With a text, the turn's results give way to it.
    "withdraw" => Withdraw(Option<String>),
    "final" => Final(String),
    /// Items are on their way to the session (`false`) or have reached it (`true`).
    "saved" => Saved(bool),
    "warned" => Warned(String),
    /// A step of a flow, which only the flow reads.
    "flow" => Flow(Value),
    "stop" => Stop(Halt),
}

typed! {
    stored:
    pub struct Start {
        pub run_id: String,
        pub agent: String,
        /// A string or a list of items; for a flow, any value.
        pub input: Value,
        pub flow: bool,
        pub origin: Option<Origin>,
    }

    /// Where a nested run was started.
    #[derive(Clone)]
    pub struct Origin {
        pub run: usize,
        pub call: Option<usize>,
        /// Finds this run again when its parent resumes.
        pub key: String,
        /// Its approvals are the parent's to ask for.
        pub surfaces: bool,
        /// A hash of what else tells it from runs with the same agent's name and input.
        pub mark: Option<u64>,
    }

    #[derive(Clone, Default)]
    pub struct Bounds {
        pub max_turns: Option<u64>,
        pub limits: Value,
        /// The run has a journal, and must not go on without it.
        pub durable: bool,
    }

    pub struct Recall {
        pub input: Vec<Item>,
        /// The part of the input that the session does not hold yet.
        pub unsaved: Vec<Item>,
    }

    #[derive(Clone, Copy, Default)]
    pub struct Charge {
        pub usage: Usage,
        /// Whole billionths of a dollar, so that sums come out the same after a restore. `None` without a price.
        pub nano_usd: Option<u64>,
        /// When the request was sent, for the rate limit.
        pub epoch: Millis,
    }

    pub struct Reply {
        pub items: Vec<Item>,
        /// One for each call among the items.
        pub calls: Vec<CallKind>,
        pub finish: ReplyFinish,
        pub charge: Charge,
        pub response_id: Option<String>,
        pub request_id: Option<String>,
        /// What may become an output that guardrails have to pass: these of its calls' results, or with none its answer.
        pub guarded: Option<Vec<usize>>,
    }
}

named! {
    pub enum ReplyFinish {
        Complete = "complete",
        Truncated = "truncated",
        Refused = "refused",
        Unfinished = "unfinished",
        /// The best answer so far, asked for at a limit.
        WrapUp = "wrap_up",
        /// The request broke off after it had cost something. Another try may follow.
        Broken = "broken",
    }
}

typed! {
    stored:
    #[derive(Clone, Default, PartialEq)]
    pub struct Decision {
        pub run: Option<usize>,
        pub call_id: String,
        pub tool: String,
        pub agent: Option<String>,
        pub approved: bool,
        pub always: bool,
        pub message: Option<String>,
    }

    pub struct Begin {
        pub call: usize,
        /// The call whose idempotency key it uses: itself, or an earlier one of unknown outcome.
        pub key: usize,
        /// A hash of the tool's JSON Schema, which tells it from another agent's tool of the same name.
        pub schema: Option<u32>,
    }

    pub struct End {
        pub call: usize,
        pub status: CallStatus,
        pub output: Value,
        /// What went wrong, for the report. The model may have been told less.
        pub error: Option<String>,
    }

    pub struct Handoff {
        pub agent: String,
        /// The history as an input filter left it.
        pub input: Option<Value>,
        pub entries: Option<Vec<Entry>>,
    }

    #[derive(Clone, Default)]
    pub struct Halt {
        pub reason: String,
        pub limit: Option<String>,
        pub message: Option<String>,
        /// What a handler, a wrap-up or a flow gave as the result.
        pub output: Option<String>,
        /// The output is shown as an assistant message at the end of the history.
        pub in_history: bool,
    }
}
