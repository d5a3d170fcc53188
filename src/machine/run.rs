//! A live run: what it shares with its tree, and the few verbs that the loop is written in.

use super::agent::{Agent, KnownAgents};
use super::brakes::Brakes;
use super::journal::Journal;
use super::model_call::Conversation;
use super::options::{LastOptions, Options};
use super::port::{Bell, Port};
use super::{Answer, Ask, Asking, Handle, Output, Question, Stop, StopKind, Tell, view};
use crate::Millis;
use crate::history::{Change, Record, RunLog, Step, Tree};
use crate::json::{self, Json, Value};
use crate::{object, text};
use futures_util::future::{Either, select};
use std::cell::{Cell, Ref, RefCell};
use std::pin::{Pin, pin};
use std::rc::{Rc, Weak};
use std::task::{Context, Poll};

/// A callback of the caller's that takes longer than this has hung.
pub const CALLBACK_TIMEOUT: Millis = 600_000;

#[derive(Default)]
pub struct Shared {
    pub port: Port,
    pub tree: RefCell<Tree>,
    pub journal: Journal,
    /// The clock's time at which the tree's own running time was zero.
    pub origin: Cell<Millis>,
    /// Steps since the host's event loop last had a turn, and when that was.
    pub unbroken: Cell<(u32, Millis)>,
    /// Tool calls and flow nodes in flight that have no run under them yet but may start one.
    pub may_start_runs: Cell<u64>,
    /// The most that a provider has counted beyond our estimate of a fresh prompt.
    pub hidden_tokens: Cell<u64>,
    /// Rings when a model call gives back what it had reserved.
    pub released: Bell,
    pub steps_to: Cell<Option<Handle>>,
    pub live: RefCell<Vec<Weak<Run>>>,
    /// The run whose agent the host has said, along with the current input, to be as last described, and its number.
    pub vouched_for: Cell<Option<(Handle, u32)>>,
    pub memory: Rc<Memory>,
}

/// What machines share, so that a run need not read again what an earlier one has.
#[derive(Default)]
pub struct Memory {
    pub(super) agents: KnownAgents,
    pub(super) options: LastOptions,
}

impl Shared {
    pub fn elapsed(&self) -> Millis {
        self.port.now().wrapping_sub(self.origin.get())
    }

    /// The one way to change the tree: the host and the journal get each record as it is applied.
    pub fn record(&self, run: usize, change: Change) {
        let record = Record { run, at: self.elapsed(), change };
        let mut tree = self.tree.borrow_mut();
        {
            let records = &mut self.port.outbox.borrow_mut().records;
            let start = records.len() + 1;
            records.push(b',');
            record.write(records);
            if self.journal.is_on() {
                self.journal.note(str::from_utf8(&records[start..]).unwrap_or_default());
            }
        }
        let step = match &record.change {
            Change::Open(_) | Change::Stop(_) => Some(Step::Run(run)),
            Change::Turn(_) => Some(Step::Model { run, turn: tree.runs[run].responses.len() }),
            Change::Reply(_) => Some(Step::Model { run, turn: tree.runs[run].responses.len() - 1 }),
            Change::Begin(begin) => Some(Step::Tool(begin.call)),
            Change::End(end) => Some(Step::Tool(end.call)),
            _ => None,
        };
        let applied = tree.apply(record);
        debug_assert_eq!(applied, Ok(()));
        if let Some((handle, step)) = self.steps_to.get().zip(step) {
            self.tell_step(handle, &tree, step);
        }
    }

    #[inline(never)]
    fn tell_step(&self, handle: Handle, tree: &Tree, step: Step) {
        for step in view::steps_changed_by(tree, step) {
            self.port.send(Output::Tell(handle, Tell::Step, json::to_string(&step)));
        }
    }

    pub fn live_run(&self, handle: Handle) -> Option<Rc<Run>> {
        self.live.borrow().iter().filter_map(Weak::upgrade).find(|run| run.handle == handle)
    }

    pub fn halt(&self, handle: Handle, stop: Stop) {
        if let Some(run) = self.live_run(handle) {
            run.halt(stop);
        }
    }
}

pub struct Run {
    pub(super) shared: Rc<Shared>,
    pub(super) handle: Handle,
    /// Its place in the tree.
    pub(super) index: Cell<usize>,
    /// As the caller gave it.
    pub(super) run_id: String,
    pub options: Rc<Options>,
    pub(super) parent: Option<Rc<Link>>,
    /// This caller has recorded `open`, and so owes a `stop`.
    pub(super) took_up: Cell<bool>,
    /// See `hold`.
    pub(super) was_cut: Cell<bool>,
    pub(super) halted: RefCell<Option<Stop>>,
    pub(super) bell: Bell,
    pub(super) children: Cell<usize>,
    pub(super) wants_events: Cell<bool>,
    pub(super) agent: RefCell<Option<Rc<Agent>>>,
    pub(super) conversation: RefCell<Conversation>,
    pub(super) brakes: Brakes,
    /// How many entries the stream has been told of.
    pub(super) announced: Cell<usize>,
    /// First tries that are recorded as begun, and that the host has not started.
    pub(super) unsent: RefCell<Vec<usize>>,
}

/// Ties the runs that a tool call or a flow's node starts to the run that made it.
pub struct Link {
    pub(super) run: Rc<Run>,
    pub(super) call: Option<usize>,
    pub(super) key: String,
    pub(super) surfaces: bool,
    pub(super) question: Cell<u32>,
    /// Of a tool call, counted from when the host starts it.
    pub(super) timeout: Cell<Option<Millis>>,
    pub(super) children: RefCell<Vec<Weak<Run>>>,
    /// Their places in the tree.
    pub(super) opened: RefCell<Vec<usize>>,
    /// The latest run under it to have stopped short, and why.
    pub(super) last_stop: RefCell<Option<(usize, Stop)>>,
    pub admit: Cell<Option<Admit>>,
}

/// May refuse a new run, given its parent, the link's key, its agent, and the runs that the link has opened.
type Admit = fn(&Run, &str, &str, &[usize]) -> Result<(), Stop>;

impl Link {
    /// `key` must be the same when the work is taken up again. With `surfaces`, approvals go to the parent.
    pub fn new(run: &Rc<Run>, call: Option<usize>, key: String, surfaces: bool) -> Rc<Self> {
        run.shared.may_start_runs.update(|count| count + 1);
        let (question, timeout, children, opened, last_stop, admit) = Default::default();
        Rc::new(Self { run: run.clone(), call, key, surfaces, question, timeout, children, opened, last_stop, admit })
    }

    pub(super) fn adopt(&self, child: &Rc<Run>) {
        self.stop_contending();
        self.run.children.update(|count| count + 1);
        self.children.borrow_mut().push(Rc::downgrade(child));
    }

    fn stop_contending(&self) {
        let counted = self.children.borrow().is_empty();
        self.run.shared.may_start_runs.update(|count| count - u64::from(counted));
    }

    /// Every run under it has ended.
    pub(super) fn is_idle(&self) -> bool {
        self.children.borrow().iter().all(|child| child.strong_count() == 0)
    }

    pub async fn until_idle(&self) {
        self.run.bell.until(&|| self.is_idle()).await;
    }

    pub fn last_opened(&self) -> Option<usize> {
        self.opened.borrow().last().copied()
    }

    pub fn take_last_stop(&self) -> Option<Stop> {
        self.last_stop.take().map(|(_, stop)| stop)
    }

    pub(super) fn close(&self) {
        self.stop_contending();
        for child in self.children.borrow().iter().filter_map(Weak::upgrade) {
            child.halt(Stop::new(StopKind::Aborted, "The call that started this run has ended.".into()));
        }
    }
}

/// The result of whichever ends first; the other is dropped. `first` wins a tie.
pub async fn race<T>(first: impl Future<Output = T>, second: impl Future<Output = T>) -> T {
    match select(pin!(first), pin!(second)).await {
        Either::Left((value, _)) | Either::Right((value, _)) => value,
    }
}

/// For a step that most runs never take. Its code and its state then stay out of its caller, which engines compile
/// whole on first use. For browsers it is not worth the bytes.
pub(super) fn apart<'a, T: 'a>(step: impl Future<Output = T> + 'a) -> impl Future<Output = T> + 'a {
    #[cfg(for_servers)]
    let step: futures_util::future::LocalBoxFuture<T> = std::hint::black_box(Box::pin(step));
    step
}

impl Run {
    pub fn index(&self) -> usize {
        self.index.get()
    }

    pub fn tree(&self) -> Ref<'_, Tree> {
        self.shared.tree.borrow()
    }

    pub fn log(&self) -> Ref<'_, RunLog> {
        Ref::map(self.tree(), |tree| &tree.runs[self.index()])
    }

    pub fn now(&self) -> Millis {
        self.shared.port.now()
    }

    pub fn record(&self, change: Change) {
        self.shared.record(self.index(), change);
        super::brakes::note_activity(self, 0);
    }

    /// This run and the live runs above it, each of which may have limits.
    pub(super) fn scopes(&self) -> impl Iterator<Item = &Run> {
        std::iter::successors(Some(self), |run| run.parent.as_ref().map(|link| &*link.run))
    }

    /// A member of the description of the flow that started this run.
    pub(super) fn of_parent_flow(&self, key: &str) -> Option<&str> {
        self.parent.as_ref()?.run.options.flow.get(key).as_str()
    }

    pub(super) fn halt(&self, stop: Stop) {
        self.halted.borrow_mut().get_or_insert(stop);
        self.bell.ring();
    }

    pub(super) async fn halting(&self) -> Stop {
        self.bell.until(&|| self.halted.borrow().is_some()).await;
        self.halted.borrow().clone().unwrap_or_else(Stop::interrupted)
    }

    pub async fn sleep(&self, span: Millis) {
        self.shared.port.sleep_until(self.now().saturating_add(span)).await;
    }

    pub fn tell(&self, kind: Tell, data: &Json) {
        self.shared.port.send(Output::Tell(self.handle, kind, json::to_string(data)));
    }

    /// Sends a stream event, which is built only if someone may read it.
    pub fn emit<'a>(&self, event: impl FnOnce() -> Json<'a>) {
        if self.wants_events.get() {
            self.tell(Tell::Event, &event());
        }
    }

    pub fn question(&self, kind: Ask, data: &Json, timeout: Option<Millis>) -> Question<'_> {
        self.put(Asking::Json(kind, json::to_string(data)), timeout)
    }

    pub(super) fn put(&self, asking: Asking, timeout: Option<Millis>) -> Question<'_> {
        let question = self.shared.port.ask(self.handle, asking);
        question.set_deadline(timeout.map(|timeout| self.now().saturating_add(timeout)));
        question
    }

    /// Has the host call back into the caller's code. A throw or a hang is a stop.
    pub fn ask<'a>(&'a self, kind: Ask, data: &Json) -> Asked<'a> {
        Asked(self.question(kind, data, Some(CALLBACK_TIMEOUT)), kind)
    }

    /// Runs lifecycle listeners, if there are any. One that throws fails the run.
    pub(super) async fn hook(&self, agent: &Agent, name: &'static str, data: Value) -> Result<(), Stop> {
        if agent.hooks {
            self.ask(Ask::Hook, &object! { "name": name, "data": data }).await?;
        }
        Ok(())
    }

    /// Tells the stream of the entries that are new since it was last told.
    pub(super) fn announce(&self) {
        let log = self.log();
        for entry in log.entries.iter().skip(self.announced.replace(log.entries.len())) {
            self.emit(|| view::item_event(&self.tree(), entry));
        }
    }

    /// Tells the stream of what a stop has added, from `from` on.
    pub(super) fn announce_closing(&self, from: usize) {
        self.log().closing.iter().skip(from).for_each(|entry| self.emit(|| view::item_event(&self.tree(), entry)));
    }
}

/// Written by hand, since an `async` block would add its code to each of its many callers.
pub struct Asked<'a>(pub(super) Question<'a>, pub(super) Ask);

impl Future for Asked<'_> {
    type Output = Result<Value, Stop>;

    #[inline(never)]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        self.0.poll_last(context).map(|answer| answer.into_value(self.1))
    }
}

impl Answer {
    pub fn into_value(self, kind: Ask) -> Result<Value, Stop> {
        match self {
            Answer::Json(text) if text.is_empty() => Ok(Json::Null),
            Answer::Json(text) | Answer::Agent(text, _) => match Json::parse_own(&text) {
                Ok(json) => Ok(json.owned()),
                Err(error) => Err(Stop::user(text!(
                    "The ",
                    kind.name(),
                    " callback gave a value that cannot be kept: ",
                    error,
                    "."
                ))),
            },
            Answer::Text { text, .. } => Ok(text.into()),
            Answer::Thrown(thrown) => Err(Stop::thrown(StopKind::Thrown, "", thrown)),
            Answer::Nested(stop) => Err(stop),
            Answer::Bytes { .. } | Answer::TimedOut => {
                let message = text!("The ", kind.name(), " callback did not settle within ", CALLBACK_TIMEOUT, "ms.");
                Err(Stop::new(StopKind::CallbackTimeout, message))
            }
        }
    }
}
