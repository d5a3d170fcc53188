//! The loop, as a machine without I/O or a clock.
//!
//! One `Machine` holds a run and every run under it. The driving rule: feed one `Input` with the
//! time, take the outputs, carry them out, and send `Input::Tick` at the `deadline`. Inside, each
//! run is an async function whose every `await` is a question to the host (see `port`), so the
//! loop reads top to bottom and dropping a future cancels its work.

mod agent;
mod attempt;
mod batch;
mod brakes;
mod capping;
mod execution;
mod guardrails;
mod handoff;
mod hold;
mod journal;
mod lifecycle;
mod link;
mod model_call;
mod opening;
mod options;
mod port;
mod progress;
mod relay;
mod repeat;
mod report;
mod run;
mod session;
mod shared;
mod spending;
mod stop;
mod tool_call;
mod turns;
mod view;
mod wrap_up;

pub use journal::flush;
pub use lifecycle::{Ending, GRACE, Program};
pub use link::{Link, Minder};
pub use options::Launch;
pub use port::{Answer, Ask, Asking, Cancelled, Outbox, Output, Question, Tell, Thrown};
pub use run::{Run, race};
pub use session::save as save_session;
pub use shared::Memory;
pub use stop::{Stop, StopKind};
pub use turns::agent_program;
pub use view::{Part, agent_name, view};

use crate::Millis;
use crate::history::{Change, Decision};
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use run::apart;
use shared::Shared;
use std::cell::RefMut;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

/// The host names each run that it starts with a handle.
pub type Handle = u32;

pub enum Input {
    Start(Handle, Launch, Program),
    /// The answer to a question, or one more of them for a question that streams.
    Answer(u32, Answer),
    /// The host is about to call the tool of this question, unless this input cancels it.
    Starting(u32),
    /// The caller's signal fired, or it left the stream.
    Abort(Handle, Thrown),
    /// A listener threw.
    Fail(Handle, Thrown),
    Decide(Decision),
    /// Nobody will read this run's provider events.
    TextOnly(Handle),
    Tick,
}

pub struct Machine {
    shared: Rc<Shared>,
    /// The first run is polled by itself, since most trees have no other.
    top: Option<Task>,
    below: Option<FuturesUnordered<Task>>,
    /// For `top` and for `below`.
    woken: [Arc<Woken>; 2],
}

type Task = LocalBoxFuture<'static, ()>;

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self::new(Rc::default())
    }
}

impl Machine {
    pub fn new(memory: Rc<Memory>) -> Self {
        let shared = Shared { memory, ..Shared::default() };
        Self { shared: Rc::new(shared), top: None, below: None, woken: Default::default() }
    }

    /// Says that this run's agent is as last described, which saves asking if the next input starts a turn.
    pub fn vouch_for(&self, handle: Handle, agent: u32) {
        self.shared.vouched_for.set(Some((handle, agent)));
    }

    pub fn handle(&mut self, now: Millis, input: Input) {
        let shared = &self.shared;
        shared.port.set_time(now);
        let (is_tick, mut starting) = (matches!(input, Input::Tick), None);
        match input {
            Input::Start(handle, launch, program) => {
                let task = Box::pin(lifecycle::live(shared.clone(), handle, launch, program));
                self.woken[usize::from(self.top.is_some())].0.store(true, Relaxed);
                match self.top {
                    Some(_) => self.below.get_or_insert_default().push(task),
                    None => self.top = Some(task),
                }
            }
            Input::Answer(id, answer) => shared.port.answer(id, answer),
            Input::Starting(id) => starting = Some(id),
            Input::Abort(handle, why) => shared.halt(handle, Stop::thrown(StopKind::Aborted, "", why)),
            Input::Fail(handle, why) => shared.halt(handle, Stop::thrown(StopKind::Thrown, "", why)),
            Input::Decide(decision) => shared.record(0, Change::Decide(decision)),
            Input::TextOnly(handle) => shared.live_run(handle).iter().for_each(|run| run.wants_events.set(false)),
            Input::Tick => {}
        }
        shared.port.expire(is_tick);
        while let Some(which) = self.woken.iter().position(|woken| woken.0.swap(false, Relaxed)) {
            let waker = Waker::from(self.woken[which].clone());
            let context = &mut Context::from_waker(&waker);
            if which == 0 {
                self.top.take_if(|top| top.as_mut().poll(context).is_ready());
            } else if let Some(below) = &mut self.below {
                while below.poll_next_unpin(context) == Poll::Ready(Some(())) {}
            }
        }
        if let Some(link) = starting.and_then(|id| self.shared.port.link(id)) {
            execution::note_start(&link);
        }
        self.shared.vouched_for.take();
    }

    pub fn outbox(&self) -> RefMut<'_, Outbox> {
        self.shared.port.outbox.borrow_mut()
    }

    /// When to send `Tick`. It may be earlier than needed, never later.
    pub fn deadline(&self) -> Option<Millis> {
        self.shared.port.deadline().filter(|_| !self.shared.live.borrow().is_empty())
    }

    /// Part of a run's state as JSON text, or `None` if there is no such run.
    pub fn view(&self, run: usize, part: Part) -> Option<String> {
        view(&self.shared.tree.borrow(), run, part)
    }
}
