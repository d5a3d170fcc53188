//! Random replies, failures, timeouts and aborts. Each exit short of the end is resumed from its records.

use crate::host::{Event, Host, reply};
use flyball::machine::Part;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const INVENTED: &str = "Tool invented not found in agent Clerk.";

type Call = (&'static str, &'static str, &'static str);

#[derive(Clone, Debug)]
enum ModelMove {
    Reply(Option<&'static str>, Vec<Call>, &'static str),
    Fail(u16),
    Disconnect,
    Cut,
    Stall,
    Abort,
}

#[derive(Clone, Debug)]
enum ToolMove {
    Return(Index),
    Throw(Index),
    Hang,
    Abort,
}

/// Ids and arguments come from a small stock, so that they collide. Two of the arguments are one value.
fn call() -> impl Strategy<Value = Call> {
    let id = select(&["a", "b", "c", "d", "e", "f", "g", "h", "a__1", ""][..]);
    let tool = prop_oneof![6 => Just("read"), 18 => Just("pay"), 5 => Just("fragile"), 1 => Just("invented")];
    (id, tool, select(&[r#"{"x":1,"y":2}"#, r#"{"y":2, "x":1}"#, r#"{"x":3}"#, "{}", "", r#"{"x":"#][..]))
}

fn model_move() -> impl Strategy<Value = ModelMove> {
    let finish = || prop_oneof![8 => Just("stop"), 1 => Just("length"), 1 => Just("content_filter")];
    let (text, calls) = (select(&[None, Some("Text")][..]), prop::collection::vec(call(), 1..5));
    prop_oneof![
        20 => (text.clone(), calls, finish()).prop_map(|(text, calls, finish)| ModelMove::Reply(text, calls, finish)),
        2 => (text, finish()).prop_map(|(text, finish)| ModelMove::Reply(text, Vec::new(), finish)),
        3 => select(&[400, 429, 500][..]).prop_map(ModelMove::Fail),
        4 => select(vec![ModelMove::Disconnect, ModelMove::Cut, ModelMove::Stall, ModelMove::Abort]),
    ]
}

fn tool_move() -> impl Strategy<Value = ToolMove> {
    prop_oneof![
        6 => any::<Index>().prop_map(ToolMove::Return),
        2 => any::<Index>().prop_map(ToolMove::Throw),
        1 => Just(ToolMove::Hang),
        1 => Just(ToolMove::Abort),
    ]
}

/// The model and the tools, and what they have seen. It keeps its own counts, and trusts none of the machine's.
#[derive(Default)]
struct World {
    host: Host,
    model_moves: Vec<ModelMove>,
    tool_moves: Vec<ToolMove>,
    request: Option<u32>,
    running: Vec<(u32, Value)>,
    requests: Vec<Value>,
    /// Requests, leaving out each that follows a failure of the kind that is retried.
    turns: u64,
    may_retry: bool,
    executed: Vec<Value>,
    /// Tools and arguments of the executions that were cut short.
    unknown: Vec<(Value, Value)>,
}

fn meaning(item: &Value) -> (Value, Value) {
    (item["name"].clone(), serde_json::from_str(item["arguments"].as_str().unwrap()).unwrap())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |list| list)
}

/// Each call is followed by its one result, before any other message.
fn check_request(body: &Value) {
    let (mut open, mut seen) = (Vec::new(), Vec::new());
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            assert_eq!(open.pop(), Some(&message["tool_call_id"]), "a result is out of place in {body}");
            continue;
        }
        assert!(open.is_empty(), "a call has no result in {body}");
        for id in list(&message["tool_calls"]).iter().rev().map(|call| &call["id"]) {
            assert!(!seen.contains(&id), "an id is used twice in {body}");
            seen.push(id);
            open.push(id);
        }
    }
    assert!(open.is_empty(), "a call has no result in {body}");
}

impl World {
    /// Plays one life of the run, and gives its exit.
    fn play(&mut self, max_turns: u64, width: Option<u64>) -> Value {
        self.may_retry = false;
        self.host.start(json!({ "maxTurns": max_turns, "concurrency": width }));
        loop {
            match self.host.events.pop_front() {
                Some(Event::Request(id, body)) => {
                    check_request(&body);
                    self.turns += u64::from(!std::mem::take(&mut self.may_retry));
                    assert!(self.turns <= max_turns);
                    assert!(self.request.replace(id).is_none() && self.running.is_empty());
                    self.requests.push(body);
                }
                Some(Event::Execute(id, item, _)) => {
                    if item["name"] != "read" {
                        assert!(!self.executed.contains(&item), "{item} ran twice");
                        assert!(!self.unknown.contains(&meaning(&item)), "{item} repeats an unknown outcome");
                    }
                    self.executed.push(item.clone());
                    self.running.push((id, item));
                    assert!(self.running.len() as u64 <= width.unwrap_or(u64::MAX));
                }
                Some(Event::Cancel(id, _)) => {
                    self.request.take_if(|request| *request == id);
                    let cut = self.running.extract_if(.., |(running, _)| *running == id);
                    self.unknown.extend(cut.map(|(_, item)| meaning(&item)));
                }
                Some(Event::Exit(exit)) => {
                    self.check_exit(&exit["report"]);
                    return exit;
                }
                None => match self.request.take() {
                    Some(id) => self.move_model(id),
                    None if self.running.is_empty() => self.host.wait(),
                    None => self.move_tool(),
                },
            }
        }
    }

    fn move_model(&mut self, id: u32) {
        let next = self.model_moves.pop().unwrap_or(ModelMove::Reply(Some("Done"), Vec::new(), "stop"));
        self.may_retry = matches!(next, ModelMove::Fail(429 | 500) | ModelMove::Disconnect | ModelMove::Cut);
        match next {
            ModelMove::Reply(text, calls, finish) => {
                self.host.respond(id, 200, json!({}), &reply(text, &calls, finish))
            }
            ModelMove::Fail(status) => self.host.respond(id, status, json!({}), r#"{"error":{"message":"No"}}"#),
            ModelMove::Disconnect => self.host.throw(id),
            ModelMove::Cut => {
                self.host.begin_response(id, 200, json!({}), r#"{"choices":[{"message":{"content":"So"#);
                self.host.throw(id);
            }
            ModelMove::Stall => self.host.wait(),
            ModelMove::Abort => self.host.abort(),
        }
    }

    fn move_tool(&mut self) {
        let mut finish = |which: Index| self.running.remove(which.index(self.running.len())).0;
        match self.tool_moves.pop() {
            Some(ToolMove::Return(which)) => self.host.give_result(finish(which), "Result"),
            Some(ToolMove::Throw(which)) => self.host.throw(finish(which)),
            Some(ToolMove::Hang) | None => self.host.wait(),
            Some(ToolMove::Abort) => self.host.abort(),
        }
    }

    fn check_exit(&self, report: &Value) {
        assert!(self.running.is_empty() && self.request.is_none(), "work outlives the run");
        assert!(self.host.events.is_empty() && self.host.deadline().is_none(), "the machine outlives the run");
        assert_eq!(report["turns"], self.turns);

        let history = self.history();
        let ids_of = |kind: &str| {
            let of_kind = history.iter().filter(|item| item["type"] == kind);
            let mut ids: Vec<_> = of_kind.map(|item| item["callId"].to_string()).collect();
            ids.sort();
            ids
        };
        assert_eq!(ids_of("function_call"), ids_of("function_call_result"));
        assert_eq!(ids_of("function_call").len(), list(&report["effects"]).len());
        for effect in list(&report["effects"]) {
            let has_run = self.executed.iter().any(|item| item["callId"] == effect["callId"]);
            assert_eq!(has_run, effect["status"] != "not_run", "{effect}");
        }

        assert_eq!(&self.host.restored_report(), report);
    }

    fn history(&self) -> Vec<Value> {
        let items = self.host.view(Part::Items);
        let kept = list(&items["entries"]).iter().filter(|entry| entry["inHistory"] == true);
        kept.map(|entry| entry["item"].clone()).collect()
    }

    /// Resumes after every exit until the run is done, out of turns, or stuck on an invented tool.
    fn play_to(&mut self, max_turns: u64, width: Option<u64>) -> Value {
        for _ in 0..100 {
            let exit = self.play(max_turns, width);
            let error = &exit["error"];
            assert_ne!(error["kind"], "user", "{error}");
            if error.is_null() || error["kind"] == "maxTurns" || error["message"] == INVENTED {
                return exit;
            }
        }
        panic!("the run makes no progress");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    /// `World` checks the promises as it goes. On top of those, an extra stop on the way must make no difference.
    #[test]
    fn a_run_keeps_its_promises_whatever_happens(
        model_moves in prop::collection::vec(model_move(), 0..12),
        tool_moves in prop::collection::vec(tool_move(), 0..30),
        max_turns in 0..9u64,
        first_limit in any::<Index>(),
        width in prop::option::of(1..3u64),
    ) {
        let world = || World { model_moves: model_moves.clone(), tool_moves: tool_moves.clone(), ..World::default() };
        let (mut unbroken, mut stepped) = (world(), world());
        let exit = unbroken.play_to(max_turns, width);
        stepped.play_to(first_limit.index(max_turns as usize + 1) as u64, width);
        let last = stepped.play_to(max_turns, width);

        prop_assert_eq!(&stepped.requests, &unbroken.requests);
        prop_assert_eq!(&stepped.executed, &unbroken.executed);
        prop_assert_eq!(stepped.history(), unbroken.history());
        for member in ["reason", "effects", "turns", "toolCalls", "toolErrors", "diagnosis"] {
            prop_assert_eq!(&last["report"][member], &exit["report"][member]);
        }
    }
}
