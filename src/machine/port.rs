//! The machine's only way out: questions to the host, their answers, and time.

use super::{Handle, Link, Stop};
use crate::Millis;
use crate::history::Usage;
use crate::wire::{Body, Head};
use crate::{named, text};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

named! {
    /// What the host is asked to do. `pkg-js/driver/answers/` has the data that goes each way.
    pub enum Ask {
        Agent = "agent",
        HasTool = "hasTool",
        Instructions = "instructions",
        FilterInput = "filterInput",
        CustomModel = "customModel",
        RetryPolicy = "retryPolicy",
        ParseArguments = "parseArguments",
        AsParsed = "asParsed",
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
}

/// What the host is told, with no answer due. `Tell` in `pkg-js/driver/protocol.ts` has the same order.
#[derive(Clone, Copy)]
pub enum Tell {
    Opened,
    Event,
    Restored,
    Step,
    Warning,
    Exit,
}

/// A question. Those of every turn have shapes of their own, which saves writing and reading JSON.
pub enum Asking {
    Json(Ask, String),
    /// `target` is JSON with the URL and the headers.
    Fetch {
        target: Rc<str>,
        body: Body,
    },
    /// Whether the arguments of a call, whose `item` is JSON, fit the schema of the agent's tool.
    Arguments {
        call: usize,
        tool: usize,
        item: String,
    },
    Execute {
        call: usize,
        key: String,
        room: usize,
        timeout: Option<Millis>,
    },
}

pub enum Output {
    Ask(Handle, u32, Asking),
    Cancel(u32, Cancelled),
    Tell(Handle, Tell, String),
    /// The usual exit, in place of `Tell::Exit`.
    Completed {
        handle: Handle,
        run: usize,
        agent: Rc<str>,
        output: String,
    },
    /// What one request has cost.
    Usage(Handle, Usage),
    /// The JSON text of one of the provider's own events.
    ProviderEvent(Handle, String),
    /// A piece of the answer's text, under the item id that was last told.
    Text(Handle, String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cancelled {
    /// All that was needed has come.
    Done,
    TimedOut,
    Stopped,
}

/// Something that the host caught and keeps under `id`.
#[derive(Clone, Debug, Default)]
pub struct Thrown {
    pub id: u32,
    pub message: String,
}

pub enum Answer {
    /// Empty for null.
    Json(String),
    /// Text as it is. The host may have cut a huge one, which was `length` characters long.
    Text {
        text: String,
        length: u64,
    },
    /// An agent as JSON, and a number by which the host may name it when it starts a run.
    Agent(String, u32),
    /// A piece of a response. The first has its head.
    Bytes {
        head: Option<Head>,
        chunk: Vec<u8>,
        is_last: bool,
    },
    Thrown(Thrown),
    /// A run started under this question stopped in a way that stops the asker too.
    Nested(Stop),
    TimedOut,
}

#[derive(Default)]
struct Slot {
    id: u32,
    /// It is a question to the host, and not only a timer.
    is_sent: bool,
    /// The next answer, and those behind it, which is seldom any.
    answers: RefCell<(Option<Answer>, VecDeque<Answer>)>,
    waker: Cell<Option<Waker>>,
    deadline: Cell<Option<Millis>>,
    link: RefCell<Option<Rc<Link>>>,
}

impl Slot {
    fn push(&self, answer: Answer) {
        match &mut *self.answers.borrow_mut() {
            (next @ None, _) => *next = Some(answer),
            (_, behind) => behind.push_back(answer),
        }
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

#[derive(Default)]
pub struct Port {
    now: Cell<Millis>,
    last_id: Cell<u32>,
    /// No slot's deadline is before this.
    earliest: Cell<Option<Millis>>,
    /// In the order of their ids.
    slots: RefCell<Vec<Rc<Slot>>>,
    pub outbox: RefCell<Outbox>,
}

/// All that the machine has put out since the host last emptied this.
#[derive(Default)]
pub struct Outbox {
    /// The records that the host has kept so far give way to `records`.
    pub replaces_records: bool,
    /// Records to keep, each after a comma. They are the saved state.
    pub records: Vec<u8>,
    pub outputs: Vec<Output>,
}

impl Outbox {
    pub fn replace_records(&mut self, records: &str) {
        (self.replaces_records, self.records) = (true, text!(",", records).into_bytes());
    }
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

    pub fn send(&self, output: Output) {
        self.outbox.borrow_mut().outputs.push(output);
    }

    fn place(&self, id: u32) -> usize {
        self.slots.borrow().partition_point(|slot| slot.id < id)
    }

    fn slot(&self, id: u32) -> Option<Rc<Slot>> {
        self.slots.borrow().get(self.place(id)).filter(|slot| slot.id == id).cloned()
    }

    /// An answer that comes after its question was dropped is ignored.
    pub fn answer(&self, id: u32, answer: Answer) {
        if let Some(slot) = self.slot(id) {
            slot.push(answer);
        }
    }

    pub fn link(&self, id: u32) -> Option<Rc<Link>> {
        self.slot(id)?.link.borrow().clone()
    }

    /// Gives an open question another deadline, and returns the one that it had.
    pub fn swap_deadline(&self, id: u32, deadline: Option<Millis>) -> Option<Millis> {
        let slot = self.slot(id)?;
        let before = slot.deadline.get();
        self.watch(&slot, deadline);
        before
    }

    /// Whether the host has work in hand, other than waiting for a run that it has started.
    pub fn is_host_at_work(&self) -> bool {
        self.slots.borrow().iter().any(|slot| slot.is_sent && slot.link.borrow().as_ref().is_none_or(|it| it.is_idle()))
    }

    /// A tool is timed out only by a tick: until the host's timer has fired, its result may be there and next in line.
    pub fn expire(&self, is_tick: bool) {
        if self.earliest.get().is_none_or(|earliest| earliest > self.now()) {
            return;
        }
        self.earliest.set(None);
        for slot in self.slots.borrow().iter() {
            let is_due = || is_tick || !slot.link.borrow().as_ref().is_some_and(|link| link.is_idle());
            match slot.deadline.take() {
                Some(deadline) if deadline <= self.now() && is_due() => slot.push(Answer::TimedOut),
                deadline => self.watch(slot, deadline),
            }
        }
    }

    fn watch(&self, slot: &Slot, deadline: Option<Millis>) {
        slot.deadline.set(deadline);
        if deadline.is_some() && self.earliest.get().is_none_or(|earliest| deadline < Some(earliest)) {
            self.earliest.set(deadline);
        }
    }

    fn open(&self, sent: bool) -> Question<'_> {
        self.last_id.update(|id| id.checked_add(1).expect("no run lives to ask four billion questions"));
        let slot = Rc::new(Slot { id: self.last_id.get(), is_sent: sent, ..Slot::default() });
        self.slots.borrow_mut().push(slot.clone());
        Question { port: self, slot, cancel: Cell::new(sent.then_some(Cancelled::Stopped)) }
    }

    pub fn ask(&self, handle: Handle, asking: Asking) -> Question<'_> {
        let question = self.open(true);
        self.send(Output::Ask(handle, question.slot.id, asking));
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
    slot: Rc<Slot>,
    cancel: Cell<Option<Cancelled>>,
}

impl Question<'_> {
    pub fn set_deadline(&self, deadline: Option<Millis>) {
        self.port.watch(&self.slot, deadline);
    }

    /// Lets the host start runs under this question.
    pub fn allow_children(&self, link: &Rc<Link>) {
        link.question.set(self.slot.id);
        self.slot.link.replace(Some(link.clone()));
    }

    /// The next of several answers.
    pub fn next_answer(&self) -> impl Future<Output = Answer> {
        poll_fn(|context| self.poll_next(context))
    }

    fn poll_next(&self, context: &Context) -> Poll<Answer> {
        let (next, behind) = &mut *self.slot.answers.borrow_mut();
        let Some(answer) = next.take() else {
            self.slot.waker.set(Some(context.waker().clone()));
            return Poll::Pending;
        };
        *next = behind.pop_front();
        if matches!(answer, Answer::TimedOut) {
            self.cancel.set(self.cancel.get().and(Some(Cancelled::TimedOut)));
        }
        Poll::Ready(answer)
    }

    /// The one answer.
    pub fn answer(self) -> impl Future<Output = Answer> {
        poll_fn(move |context| self.poll_last(context))
    }

    pub fn poll_last(&self, context: &Context) -> Poll<Answer> {
        let answer = self.poll_next(context);
        if !matches!(answer, Poll::Pending | Poll::Ready(Answer::TimedOut | Answer::Nested(_))) {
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
        let place = self.port.place(self.slot.id);
        self.port.slots.borrow_mut().remove(place);
        if let Some(link) = self.slot.link.take() {
            link.close();
        }
        if let Some(why) = self.cancel.get() {
            self.port.send(Output::Cancel(self.slot.id, why));
        }
    }
}

/// Wakes those who wait for something inside the machine to change.
#[derive(Default)]
pub struct Bell(RefCell<Vec<Waker>>);

impl Bell {
    pub fn ring(&self) {
        // A waker here only sets a flag, so it cannot ring again.
        self.0.borrow_mut().drain(..).for_each(Waker::wake);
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
