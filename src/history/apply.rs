//! How each record changes a tree. A live run and a replay both go through here, so they cannot differ.

use super::tree::Key;
use super::*;
use crate::Millis;
use crate::json::{Json, Value};
use std::mem::take;

/// Deeper trees are refused, so that walking one cannot overflow the stack.
pub const MAX_TREE_DEPTH: usize = 200;

type Applied = Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> Applied {
    if holds { Ok(()) } else { Err(fault) }
}

/// A string is one user message. Calls and results that lack each other are dropped.
pub fn input_items(input: Value) -> Vec<Item> {
    let mut items = match input {
        Json::Str(text) => return vec![Item::user(text.into_owned())],
        Json::List(items) => items.into_iter().map(Item::new).collect(),
        _ => Vec::new(),
    };
    drop_unpaired(&mut items, |item| item);
    items
}

impl Tree {
    /// Fails, naming the fault, on a record that no run could have made at this point.
    pub fn apply(&mut self, Record { run, at, change }: Record) -> Applied {
        self.elapsed = self.elapsed.max(at);
        if let Change::Start(start) = change {
            return self.start(run, at, start);
        }
        let log = self.runs.get_mut(run).ok_or("its run has not started")?;
        match change {
            Change::Start(_) => {}
            Change::Open(bounds) => self.open(run, at, bounds),
            Change::Recall(Recall { mut input, unsaved }) => {
                drop_unpaired(&mut input, |item| item);
                (log.recalled, log.unsaved_input) = (true, unsaved);
                self.set_input(run, Json::Null, input);
            }
            Change::Input(items) => self.add_input(run, items),
            Change::Checked(()) => log.unchecked = None,
            Change::Turn(charge) => {
                log.responses.iter_mut().rev().take(1).for_each(|cut| _ = cut.ended.get_or_insert(at));
                let response = Response { agent: log.agent.clone(), charge, started: at, ..Response::default() };
                self.steps.push(Step::Model { run, turn: log.responses.len() });
                log.responses.push(response);
                log.agent_started = true;
                log.move_on();
                self.spend(run, &|spent| spent.turns += 1);
            }
            Change::Reply(reply) => return self.reply(run, at, reply),
            Change::Wait(call) => self.open_call(run, call)?.waiting = true,
            Change::Decide(decision) => self.decide(decision),
            Change::Begin(begin) => return self.begin(run, at, begin),
            Change::Resolve(end) => return self.resolve(end),
            Change::End(end) => return self.end(run, at, end),
            Change::Gather(turn_is_over) => return self.gather(run, turn_is_over),
            Change::Handoff(handoff) => return self.hand_off(run, handoff),
            Change::Withdraw(text) => return self.withdraw(run, text),
            Change::Final(text) => {
                log.withhold_answer(false);
                log.phase = Phase::Done(text);
            }
            Change::Saved(done) => self.saved(run, done),
            Change::Warned(key) => log.warned.push(key),
            Change::Flow(step) => log.flow.push(step),
            Change::Stop(halt) => self.stop(run, at, halt),
        }
        Ok(())
    }

    pub fn depth(&self, run: usize) -> usize {
        self.runs[run].origin.as_ref().map_or(0, |origin| self.depth(origin.run) + 1)
    }

    fn each_ancestor(&mut self, run: usize, change: &dyn Fn(&mut RunLog)) {
        let mut next = Some(run);
        while let Some(log) = next.map(|run| &mut self.runs[run]) {
            change(log);
            next = log.origin.as_ref().map(|origin| origin.run);
        }
    }

    fn spend(&mut self, run: usize, change: &dyn Fn(&mut Spent)) {
        self.each_ancestor(run, &|log| change(&mut log.spent));
    }

    fn start(&mut self, run: usize, at: Millis, start: Start) -> Applied {
        require(run == self.runs.len() && start.origin.is_some() == (run > 0), "its run is out of order")?;
        match &start.origin {
            Some(origin) => {
                let known = origin.run < run && origin.call.is_none_or(|call| call < self.calls.len());
                require(known && self.depth(origin.run) < MAX_TREE_DEPTH, "its parent is missing")?;
                self.runs[origin.run].children.push(run);
                self.remember(Key::Child(origin.run, &origin.key), run);
            }
            None => self.run_id = start.run_id,
        }
        let lacks_input = start.input.is_null() && run == 0;
        let plain = if matches!(start.input, Json::List(_)) { Json::Null } else { start.input.clone() };
        // A flow's agent with no input of its own reads the flow's history, which is then not stored again.
        let flow = start.origin.as_ref().map(|it| it.run).filter(|it| start.input.is_null() && self.runs[*it].is_flow);
        let items = input_items(start.input);
        self.steps.push(Step::Run(run));
        self.runs.push(RunLog {
            origin: start.origin,
            is_flow: start.flow,
            lacks_input,
            agent: start.agent.into(),
            unchecked: Some(Json::Null),
            unsaved_input: items.clone(),
            started: at,
            ended: Some(at),
            ..RunLog::default()
        });
        self.set_input(run, plain, items);
        if let Some(flow) = flow {
            self.runs[flow].speaker = Some(run);
            (self.runs[run].input, self.runs[run].speaks_for) = (self.history(flow), Some(flow));
        }
        Ok(())
    }

    fn set_input(&mut self, run: usize, plain: Value, items: Vec<Item>) {
        self.reserve_call_ids(run, &items);
        let log = &mut self.runs[run];
        (log.plain_input, log.input, log.rewrites) = (plain, items, log.rewrites + 1);
    }

    fn reserve_call_ids(&mut self, run: usize, items: &[Item]) {
        for id in items.iter().filter(|item| item.kind() == ItemKind::Call).map(Item::call_id) {
            if !self.call_id_is_taken(run, id) {
                self.remember(Key::CallId(run, id), usize::MAX);
            }
        }
    }

    fn open(&mut self, run: usize, at: Millis, bounds: Bounds) {
        self.cut(run, at);
        let max_turns = if self.runs[run].is_flow { 0 } else { bounds.max_turns.unwrap_or(u64::MAX) };
        self.spend(run, &|spent| spent.largest_max_turns = spent.largest_max_turns.max(max_turns));
        let log = &mut self.runs[run];
        (log.bounds, log.ended, log.was_opened) = (bounds, None, true);
    }

    /// Closes the books on work in flight, after a stop or a crash.
    pub fn cut(&mut self, run: usize, at: Millis) {
        let (runs, log) = (self.runs.len(), &mut self.runs[run]);
        if log.ended.is_some() {
            return;
        }
        log.runs_at_first_stop.get_or_insert(runs);
        log.ended = Some(at);
        let (batch, children) = (log.batch.clone(), log.children.clone());
        if let Some(lost) = log.responses.last_mut().filter(|response| response.ended.is_none()) {
            lost.ended = Some(at);
            if !lost.charged {
                let charge = lost.charge;
                self.charge(run, charge);
            }
        }
        for index in batch {
            let call = &self.calls[index];
            if call.kind != CallKind::Agent && call.status == CallStatus::Unknown {
                self.doubt(index);
            }
        }
        for child in children {
            self.keep_waiting_on(child);
            self.cut(child, at);
        }
    }

    /// A call that was taken up again, but stopped before its paused agent was, still waits for that agent.
    fn keep_waiting_on(&mut self, child: usize) {
        let log = &self.runs[child];
        let is_paused = log.ended.is_some() && log.halt.as_ref().is_some_and(|halt| halt.reason == "interrupted");
        if let Some(Origin { call: Some(call), surfaces: true, .. }) = log.origin
            && is_paused
            && self.calls[call].result.is_none()
        {
            self.calls[call].waiting = true;
        }
    }

    fn charge(&mut self, run: usize, charge: Charge) {
        let Some(response) = self.runs[run].responses.last_mut() else { return };
        let before = if response.charged { response.charge } else { Charge::default() };
        let was_free = before.usage.total() == 0;
        response.charged = true;
        response.charge = charge;
        response.charge.usage.add(&before.usage);
        response.charge.nano_usd = charge.nano_usd.map(|nano| nano.saturating_add(before.nano_usd.unwrap_or(0)));
        let answered = response.finish.is_some_and(|finish| finish != ReplyFinish::Broken);
        let counts = answered || charge.usage.total() > 0;
        self.spend(run, &|spent| {
            spent.requests += u64::from(was_free && counts);
            spent.usage.add(&charge.usage);
            spent.nano_usd = spent.nano_usd.saturating_add(charge.nano_usd.unwrap_or(0));
            spent.unpriced |= charge.nano_usd.is_none();
        });
    }

    fn add_input(&mut self, run: usize, items: Vec<Item>) {
        self.reserve_call_ids(run, &items);
        if let Some(speaker) = self.runs[run].speaker.filter(|speaker| self.runs[*speaker].answer().is_some()) {
            (self.runs[run].speaker, self.runs[run].has_unsaved_work) = (None, true);
            // Kept, the history that each turn has read would add up to the square of a flow's length.
            if matches!(self.runs[speaker].phase, Phase::Done(_)) {
                self.runs[speaker].input = Vec::new();
            }
        }
        let log = &mut self.runs[run];
        if log.turns() > 0 {
            let earlier = log.unchecked.iter().flat_map(|input| input.list().iter().cloned());
            log.unchecked = Some(earlier.chain(items.iter().map(|item| item.owned())).collect::<Json>());
        }
        log.held_input.extend(items);
        log.move_on();
        if log.phase != Phase::Replied || log.batch.is_empty() {
            log.end_turn();
        }
    }

    fn reply(&mut self, run: usize, at: Millis, reply: Reply) -> Applied {
        let log = &mut self.runs[run];
        let response = log.responses.last_mut().filter(|it| it.ended.is_none()).ok_or("no model call was open")?;
        let calls = reply.items.iter().filter(|item| item.kind() == ItemKind::Call).count();
        let goes_on = match reply.finish {
            ReplyFinish::Complete | ReplyFinish::Unfinished => true,
            ReplyFinish::Truncated => calls > 0,
            ReplyFinish::Refused | ReplyFinish::WrapUp | ReplyFinish::Broken => false,
        };
        require(calls == reply.calls.len() && (goes_on || calls == 0), "its calls do not add up")?;
        response.ended = (reply.finish != ReplyFinish::Broken).then_some(at);
        (response.items, response.finish) = (reply.items.clone(), Some(reply.finish));
        (response.response_id, response.request_id) = (reply.response_id, reply.request_id);
        self.charge(run, reply.charge);

        let (first, mut kinds) = (self.calls.len(), reply.calls.into_iter());
        let mut entries = Vec::with_capacity(reply.items.len());
        for item in reply.items {
            let (kind, call) = match item.kind() {
                ItemKind::Call => self.add_call(run, &item, kinds.next().unwrap_or(CallKind::Missing)),
                ItemKind::Assistant => (EntryKind::Message, None),
                ItemKind::Reasoning => (EntryKind::Reasoning, None),
                _ => (EntryKind::ToolCall, None),
            };
            let is_cut = matches!(reply.finish, ReplyFinish::Broken | ReplyFinish::Truncated) && !goes_on;
            entries.push(Entry { saved: is_cut, ..self.runs[run].entry(kind, item, call) });
        }
        let log = &mut self.runs[run];
        if !goes_on {
            log.closing = entries;
            return Ok(());
        }
        require(log.phase == Phase::Ready, "the turn before it is not over")?;
        if calls > 0 && !log.agents_that_used_tools.contains(&log.agent) {
            log.agents_that_used_tools.push(log.agent.clone());
        }
        (log.phase, log.turn_start, log.batch) = (Phase::Replied, log.entries.len(), first..self.calls.len());
        log.responses.iter_mut().rev().take(1).for_each(|response| response.calls = log.batch.clone());
        log.closing.clear();
        log.entries.append(&mut entries);
        log.guarded = reply.guarded;
        log.withhold_answer(true);
        Ok(())
    }

    fn add_call(&mut self, run: usize, item: &Item, kind: CallKind) -> (EntryKind, Option<usize>) {
        let index = self.calls.len();
        self.remember(Key::CallId(run, item.call_id()), index);
        self.calls.push(Call::new(run, index, item.clone(), kind));
        if kind == CallKind::Handoff {
            return (EntryKind::HandoffCall, Some(index));
        }
        self.each_ancestor(run, &|log| log.calls.push(index));
        (EntryKind::ToolCall, Some(index))
    }

    fn open_call(&mut self, run: usize, call: usize) -> Result<&mut Call, &'static str> {
        self.calls.get_mut(call).filter(|call| call.run == run && call.result.is_none()).ok_or("its call is not open")
    }

    fn decide(&mut self, decision: Decision) {
        let call = decision.run.and_then(|run| self.find(Key::CallId(run, &decision.call_id)));
        if let Some(call) = call.and_then(|call| self.calls.get_mut(call)).filter(|call| call.name() == decision.tool) {
            call.decision = Some(self.decisions.len());
        }
        self.decisions.push(decision);
    }

    fn begin(&mut self, run: usize, at: Millis, Begin { call: index, key, schema }: Begin) -> Applied {
        let call = self.open_call(run, index)?;
        let is_new = call.began.is_none() && call.kind != CallKind::Handoff;
        (call.status, call.waiting, call.key, call.schema) = (CallStatus::Unknown, false, key, schema);
        call.began.get_or_insert(at);
        self.runs[run].move_on();
        if is_new {
            self.steps.push(Step::Tool(index));
            self.spend(run, &|spent| spent.tool_calls += 1);
        }
        Ok(())
    }

    fn resolve(&mut self, End { call: index, status, error, .. }: End) -> Applied {
        let call = self.calls.get_mut(index).ok_or("its call is missing")?;
        let (run, is_new_error) = (call.run, error.is_some() && call.error.is_none());
        call.status = status;
        call.error = error.or(call.error.take());
        if status == CallStatus::Unknown {
            self.doubt(index);
        } else if status == CallStatus::NotRun {
            self.doubts.retain(|other| *other != index);
        }
        if is_new_error {
            self.spend(run, &|spent| {
                (spent.tool_errors, spent.last_failed_call) = (spent.tool_errors + 1, Some(index))
            });
        }
        Ok(())
    }

    fn end(&mut self, run: usize, at: Millis, mut end: End) -> Applied {
        let call = self.open_call(run, end.call)?;
        call.result = Some(Item::result(&call.item, "completed", take(&mut end.output)));
        (call.ended, call.waiting) = (Some(at), false);
        // A result settles every try under its key, so a like call after it is a new one.
        let key = call.key;
        if call.began.is_some() && end.status == CallStatus::Ok {
            self.doubts.retain(|twin| self.calls[*twin].key != key);
        }
        self.resolve(end)
    }

    fn gather(&mut self, run: usize, turn_is_over: bool) -> Applied {
        for index in self.runs[run].batch.clone() {
            let call = &mut self.calls[index];
            require(call.result.is_some() || !turn_is_over, "a call has no result")?;
            let entry = if let Some(result) = call.result.clone().filter(|_| !call.gathered) {
                call.gathered = true;
                self.result_entry(index, result)
            } else if call.is_undecided() && !call.approval_listed {
                call.approval_listed = true;
                self.runs[run].entry(EntryKind::Approval, call.item.clone(), Some(index))
            } else {
                continue;
            };
            self.runs[run].entries.push(entry);
        }
        if turn_is_over {
            self.runs[run].end_turn();
        }
        Ok(())
    }

    fn hand_off(&mut self, run: usize, handoff: Handoff) -> Applied {
        if let Some(input) = handoff.input {
            let plain = if input.as_str().is_some() { input.clone() } else { Json::Null };
            self.set_input(run, plain, input_items(input));
        }
        if let Some(entries) = handoff.entries {
            let known = |entry: &Entry| entry.call.is_none_or(|call| call < self.calls.len());
            require(entries.iter().all(known), "its call is missing")?;
            // A call that was saved while it waited for an approval is owed its result, whatever the filter keeps.
            let dropped = std::mem::replace(&mut self.runs[run].entries, entries);
            let log = &mut self.runs[run];
            for asked in dropped.iter().filter(|entry| entry.saved && entry.kind == EntryKind::ToolCall) {
                let Some(call) = asked.call.map(|call| &self.calls[call]).filter(|call| !call.result_saved) else {
                    continue;
                };
                if !log.entries.iter().any(|kept| kept.item.call_id() == asked.item.call_id()) {
                    log.unsaved_input.extend(call.result.clone());
                }
            }
            self.runs[run].rewrites += 1;
        }
        let log = &mut self.runs[run];
        (log.agent, log.agent_started) = (handoff.agent.into(), false);
        let asked = log.responses.iter_mut().rfind(|response| !response.calls.is_empty());
        asked.ok_or("no reply asked for it")?.handed_to = Some(log.agent.clone());
        self.gather(run, true)
    }

    fn withdraw(&mut self, run: usize, replacement: Option<String>) -> Applied {
        let log = &mut self.runs[run];
        require(log.phase == Phase::Replied && log.turn_start <= log.entries.len(), "there is no reply to withdraw")?;
        log.rewrites += 1;
        if log.batch.is_empty() {
            log.closing = log.entries.split_off(log.turn_start);
        }
        for entry in log.entries[log.turn_start..].iter_mut().filter(|entry| entry.kind == EntryKind::ToolOutput) {
            if let Some(text) = &replacement {
                entry.item.edit().set("output", text.clone());
                if let Some(call) = entry.call {
                    self.calls[call].result = Some(entry.item.clone());
                }
            }
        }
        self.gather(run, true)
    }

    fn saved(&mut self, run: usize, done: bool) {
        self.runs[run].saving = !done;
        if !done {
            return;
        }
        for entry in self.entries(run) {
            if let Some(call) = entry.call.filter(|_| entry.item.kind() == ItemKind::CallResult) {
                self.calls[call].result_saved |= self.is_due_for_saving(&entry);
            }
        }
        let mut entries = take(&mut self.runs[run].entries);
        for entry in &mut entries {
            entry.saved |= self.is_due_for_saving(entry);
        }
        let log = &mut self.runs[run];
        log.closing.iter_mut().for_each(|entry| entry.saved = true);
        (log.entries, log.unsaved_input, log.has_unsaved_work) = (entries, Vec::new(), false);
        log.saves += 1;
        if let Some(speaker) = log.speaker {
            self.saved(speaker, true);
        }
    }

    fn stop(&mut self, run: usize, at: Millis, halt: Halt) {
        self.cut(run, at);
        let log = &mut self.runs[run];
        let said_before = log.has_said(&halt);
        // A handler's output takes the place of a wrap-up that did not pass, and of what an earlier stop turned down.
        let is_replaced = match log.responses.last().filter(|last| last.finish == Some(ReplyFinish::WrapUp)) {
            Some(wrap_up) => answer_in(&wrap_up.items) != halt.output,
            None => log.halt.as_ref().is_some_and(|before| before.output.is_none()),
        };
        if is_replaced && halt.output.is_some() && !said_before {
            log.closing.clear();
        }
        if let Some(text) = halt.output.clone().filter(|_| halt.in_history && !said_before) {
            log.closing.push(log.entry(EntryKind::Message, Item::assistant(text), None));
        }
        log.halt = Some(halt);
    }
}

impl RunLog {
    /// The run takes a step, so what the last stop left no longer applies.
    fn move_on(&mut self) {
        self.closing.clear();
        self.halt = None;
    }

    /// What a session has got cannot be taken back, so a guarded answer counts as saved until it is final.
    fn withhold_answer(&mut self, is_withheld: bool) {
        if self.guarded.as_ref().is_some_and(Vec::is_empty) {
            self.entries.iter_mut().skip(self.turn_start).for_each(|entry| entry.saved = is_withheld);
        }
    }

    fn end_turn(&mut self) {
        (self.phase, self.batch) = (Phase::Ready, 0..0);
        for item in take(&mut self.held_input) {
            self.entries.push(self.entry(EntryKind::Input, item, None));
        }
    }
}
