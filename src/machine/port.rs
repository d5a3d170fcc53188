//! The machine's only way out: questions to the host, their answers, and time.

use super::{Handle, Link, Stop};
use crate::Millis;
use crate::named;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem::take;
use std::rc::Rc;
use std::task::{Poll, Waker};

named! {
    /// What the host is asked to do. `pkg-js/driver/answers.ts` has the data that goes each way.
    pub enum Ask {
        Agent = "agent",
        HasTool = "hasTool",
        Instructions = "instructions",
        FilterInput = "filterInput",
        Fetch = "fetch",
        CustomModel = "customModel",
        RetryPolicy = "retryPolicy",
        ParseArguments = "parseArguments",
        NeedsApproval = "needsApproval",
        ToolGuardrail = "toolGuardrail",
        Execute = "execute",
        Reconcile = "reconcile",
        ToolErrorText = "toolErrorText",
        ToolTimeoutText = "toolTimeoutText",
        FormatError = "formatError",
        ToolUse = "toolUse",
        Handoff = "handoff",
        HandoffFilter = "handoffFilter",
        InputGuardrail = "inputGuardrail",
        OutputGuardrail = "outputGuardrail",
        BlockedText = "blockedText",
        ParseOutput = "parseOutput",
        Hook = "hook",
        HandleError = "handleError",
        SessionLoad = "sessionLoad",
        SessionTail = "sessionTail",
        SessionSave = "sessionSave",
        JournalRead = "journalRead",
        JournalAppend = "journalAppend",
        /// A question of a flow, which names its kind in the data.
        Flow = "flow",
    }

    /// What the host is told, with no answer due.
    pub enum Tell {
        Opened = "opened",
        Event = "event",
        Usage = "usage",
        Step = "step",
        Warning = "warning",
        Exit = "exit",
    }
}

pub enum Output {
    Ask {
        handle: Handle,
        id: u32,
        kind: Ask,
        data: String,
        body: Vec<Rc<Vec<u8>>>,
    },
    Cancel(u32, Cancelled),
    Tell(Handle, Tell, String),
    /// The JSON text of one of the provider's own events.
    ProviderEvent(Handle, String),
    /// A piece of the answer's text, under the item id that was last told.
    Text(Handle, String),
    /// Records to keep, joined by commas. They are the saved state.
    Records(String),
    /// The records kept so far give way to those that follow.
    ForgetRecords,
}

named! {
    pub enum Cancelled {
        /// All that was needed has come.
        Done = "done",
        TimedOut = "timedOut",
        Stopped = "stopped",
    }
}

/// Something that the host caught and keeps under `id`.
#[derive(Clone, Debug, Default)]
pub struct Thrown {
    pub id: u32,
    pub message: String,
}

pub enum Answer {
    Json(String),
    /// Text as it is. The host may have cut a huge one, which was `length` characters long.
    Text {
        text: String,
        length: u64,
    },
    Bytes(Vec<u8>),
    Thrown(Thrown),
    /// A run started under this question stopped in a way that stops the asker too.
    Nested(Stop),
    TimedOut,
}

#[derive(Default)]
struct Slot {
    answers: VecDeque<Answer>,
    waker: Option<Waker>,
    deadline: Option<Millis>,
    link: Option<Rc<Link>>,
}

impl Slot {
    fn push(&mut self, answer: Answer) {
        self.answers.push_back(answer);
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}

#[derive(Default)]
pub struct Port {
    now: Cell<Millis>,
    last_id: Cell<u32>,
    /// No slot's deadline is before this.
    earliest: Cell<Option<Millis>>,
    slots: RefCell<FxHashMap<u32, Slot>>,
    outputs: RefCell<Vec<Output>>,
}

impl Port {
    pub fn now(&self) -> Millis {
        self.now.get()
    }

    pub fn set_time(&self, now: Millis) {
        self.now.set(self.now().max(now));
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.earliest.get()
    }

    pub fn take_outputs(&self) -> Vec<Output> {
        take(&mut self.outputs.borrow_mut())
    }

    pub fn send(&self, output: Output) {
        self.outputs.borrow_mut().push(output);
    }

    /// An answer that comes after its question was dropped is ignored.
    pub fn answer(&self, id: u32, answer: Answer) {
        if let Some(slot) = self.slots.borrow_mut().get_mut(&id) {
            slot.push(answer);
        }
    }

    pub fn link(&self, id: u32) -> Option<Rc<Link>> {
        self.slots.borrow().get(&id)?.link.clone()
    }

    pub fn expire(&self) {
        if self.earliest.get().is_none_or(|earliest| earliest > self.now()) {
            return;
        }
        self.earliest.set(None);
        for slot in self.slots.borrow_mut().values_mut() {
            match slot.deadline {
                Some(deadline) if deadline <= self.now() => {
                    slot.deadline = None;
                    slot.push(Answer::TimedOut);
                }
                Some(deadline) => self.watch(deadline),
                None => {}
            }
        }
    }

    fn watch(&self, deadline: Millis) {
        self.earliest.set(Some(self.earliest.get().map_or(deadline, |earliest| earliest.min(deadline))));
    }

    fn open(&self, sent: bool) -> Question<'_> {
        let id = self.last_id.get().wrapping_add(1);
        self.last_id.set(id);
        self.slots.borrow_mut().insert(id, Slot::default());
        Question { port: self, id, cancel: Cell::new(sent.then_some(Cancelled::Stopped)) }
    }

    pub fn ask(&self, handle: Handle, kind: Ask, data: String, body: Vec<Rc<Vec<u8>>>) -> Question<'_> {
        let question = self.open(true);
        self.send(Output::Ask { handle, id: question.id, kind, data, body });
        question
    }

    pub async fn sleep_until(&self, deadline: Millis) {
        let timer = self.open(false);
        timer.set_deadline(Some(deadline));
        timer.answer().await;
    }
}

/// An open question. Dropping it cancels the host's work and stops any run started under it.
pub struct Question<'a> {
    port: &'a Port,
    id: u32,
    cancel: Cell<Option<Cancelled>>,
}

impl Question<'_> {
    fn with_slot(&self, change: &mut dyn FnMut(&mut Slot)) {
        self.port.slots.borrow_mut().get_mut(&self.id).into_iter().for_each(change);
    }

    pub fn set_deadline(&self, deadline: Option<Millis>) {
        self.with_slot(&mut |slot| slot.deadline = deadline);
        deadline.into_iter().for_each(|deadline| self.port.watch(deadline));
    }

    /// Lets the host start runs under this question.
    pub fn allow_children(&self, link: &Rc<Link>) {
        link.question.set(self.id);
        self.with_slot(&mut |slot| slot.link = Some(link.clone()));
    }

    /// The next of several answers.
    pub async fn next(&self) -> Answer {
        let answer = poll_fn(|context| {
            let mut answer = None;
            self.with_slot(&mut |slot| {
                answer = slot.answers.pop_front();
                slot.waker = answer.is_none().then(|| context.waker().clone());
            });
            answer.map_or(Poll::Pending, Poll::Ready)
        });
        let answer = answer.await;
        if matches!(answer, Answer::TimedOut) {
            self.cancel.set(self.cancel.get().and(Some(Cancelled::TimedOut)));
        }
        answer
    }

    /// The one answer.
    pub async fn answer(self) -> Answer {
        let answer = self.next().await;
        if !matches!(answer, Answer::TimedOut | Answer::Nested(_)) {
            self.cancel.set(None);
        }
        answer
    }

    pub fn mark_done(&self) {
        self.cancel.set(Some(Cancelled::Done));
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let slot = self.port.slots.borrow_mut().remove(&self.id);
        if let Some(link) = slot.and_then(|slot| slot.link) {
            link.close();
        }
        if let Some(why) = self.cancel.get() {
            self.port.send(Output::Cancel(self.id, why));
        }
    }
}

/// Wakes those who wait for something inside the machine to change.
#[derive(Default)]
pub struct Bell(RefCell<Vec<Waker>>);

impl Bell {
    pub fn ring(&self) {
        take(&mut *self.0.borrow_mut()).into_iter().for_each(Waker::wake);
    }

    pub async fn until(&self, holds: &dyn Fn() -> bool) {
        poll_fn(|context| {
            if holds() {
                return Poll::Ready(());
            }
            let mut wakers = self.0.borrow_mut();
            if !wakers.iter().rev().take(4).any(|waker| waker.will_wake(context.waker())) {
                wakers.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await
    }
}
