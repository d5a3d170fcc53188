//! A live run, and the few verbs that the loop is written in.

use super::agent::Agent;
use super::brakes::Brakes;
use super::model_call::Conversation;
use super::options::Options;
use super::port::Bell;
use super::shared::Shared;
use super::{Answer, Ask, Asking, Handle, Link, Output, Question, Stop, StopKind, Tell, view};
use crate::Millis;
use crate::history::{Change, RunLog, Tree};
use crate::json::{self, Json, Value};
use crate::{object, text};
use futures_util::future::{Either, select};
use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};

/// A callback of the caller's that takes longer than this has hung.
pub const CALLBACK_TIMEOUT: Millis = 600_000;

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
    /// It has failed, and the code that started it has gone on without it.
    pub was_passed: Cell<bool>,
    pub(super) halted: RefCell<Option<Stop>>,
    /// How it fails, with all runs under it, in place of calling a tool. See `flow::caught`.
    pub barred_by: OnceCell<Stop>,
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

    #[inline(never)]
    pub(super) fn bar(&self) -> Option<&Stop> {
        self.scopes().find_map(|scope| scope.barred_by.get())
    }

    /// A member of the description of the flow that started this run.
    pub(super) fn of_parent_flow(&self, key: &str) -> Option<&str> {
        self.parent.as_ref()?.run.options.flow.get(key).as_str()
    }

    pub fn halt(&self, stop: Stop) {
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
