//! Plays the part of `pkg-js/driver`. It describes the agent and accepts arguments by itself, and leaves
//! model requests and tool executions open for the test to answer.

use flyball::Millis;
use flyball::history::{FORMAT_VERSION, open_records};
use flyball::machine::{self, Answer, Ask, Asking, Cancelled, Input, Launch, Machine, Output, Part, Tell, Thrown};
use flyball::wire::Head;
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};

/// What the machine wants of the world.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The id of the question, and the request's body.
    Request(u32, Value),
    /// The id of the question, the call's item, and its idempotency key.
    Execute(u32, Value, String),
    Cancel(u32, Cancelled),
    Exit(Value),
}

#[derive(Default)]
pub struct Host {
    pub now: Millis,
    pub events: VecDeque<Event>,
    machine: Machine,
    /// Each after a comma.
    records: String,
    calls: HashMap<usize, Value>,
}

pub const PAY_TIMEOUT: Millis = 5_000;

/// `read` may run twice and `pay` may not. When `fragile` throws, the run fails.
fn agent() -> Value {
    let declared = |name| json!({ "name": name, "description": "", "schema": r#"{"type":"object"}"# });
    json!({
        "name": "Clerk",
        "endpoint": { "protocol": "chat", "model": "scripted", "baseUrl": "http://127.0.0.1/v1" },
        "offer": { "functions": (["read", "pay", "fragile"].map(declared)), "settings": {} },
        "tools": [
            { "needsApproval": false, "idempotent": true },
            { "needsApproval": false, "timeoutMs": PAY_TIMEOUT },
            { "needsApproval": false, "wordsErrors": false },
        ],
    })
}

/// A Chat Completions reply. A call is its id, its tool and its arguments.
pub fn reply(text: Option<&str>, calls: &[(&str, &str, &str)], finish: &str) -> String {
    let call = |(id, name, arguments): &(&str, &str, &str)| json!({ "id": id, "function": { "name": name, "arguments": arguments } });
    let message = json!({ "content": text, "tool_calls": calls.iter().map(call).collect::<Vec<_>>() });
    let usage = json!({ "prompt_tokens": 11, "completion_tokens": 7 });
    json!({ "choices": [{ "message": message, "finish_reason": finish }], "usage": usage }).to_string()
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

impl Host {
    /// Starts a run on a fresh machine, from the records of the last one if there was one.
    pub fn start(&mut self, given: Value) {
        let is_new = self.records.is_empty();
        let mut options = json!({ "agent": "Clerk", "given": given });
        if !is_new {
            (options["resume"], options["version"]) = (0.into(), FORMAT_VERSION.into());
        }
        let launch = Launch {
            run_id: "run".into(),
            options: options.to_string(),
            input: if is_new { r#""Go""# } else { "[]" }.into(),
            records: self.records.get(1..).unwrap_or_default().into(),
            ..Launch::default()
        };
        self.machine = Machine::default();
        self.feed(Input::Start(0, launch, machine::agent_program));
    }

    fn feed(&mut self, input: Input) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front() {
            self.machine.handle(self.now, input);
            let outbox = std::mem::take(&mut *self.machine.outbox());
            self.records += str::from_utf8(&outbox.records).unwrap();
            for output in outbox.outputs {
                inputs.extend(self.carry_out(output));
            }
            if inputs.is_empty() && self.machine.deadline().is_some_and(|deadline| deadline <= self.now) {
                inputs.push_back(Input::Tick);
            }
        }
    }

    fn carry_out(&mut self, output: Output) -> Option<Input> {
        let event = match output {
            Output::Ask(_, id, asking) => {
                let answer = |answer| Some(Input::Answer(id, answer));
                match asking {
                    Asking::Json(Ask::Agent, _) => return answer(Answer::Agent(agent().to_string(), 1)),
                    Asking::Json(Ask::AsParsed, _) => return answer(Answer::Json(String::new())),
                    Asking::Json(_, data) => panic!("this agent gives the machine no reason to ask {data}"),
                    Asking::Arguments { call, item, .. } => {
                        self.calls.insert(call, parse(&item));
                        return answer(Answer::Json(String::new()));
                    }
                    Asking::Fetch { body, .. } => {
                        let bytes = body.to_vec();
                        Event::Request(id, serde_json::from_slice(&bytes).unwrap())
                    }
                    Asking::Execute { call, key, .. } => {
                        self.events.push_back(Event::Execute(id, self.calls[&call].clone(), key));
                        return Some(Input::Starting(id));
                    }
                }
            }
            Output::Cancel(id, why) if why != Cancelled::Done => Event::Cancel(id, why),
            Output::Tell(_, Tell::Exit, exit) => {
                let mut exit = parse(&exit);
                exit["report"] = parse(exit["report"].as_str().unwrap());
                Event::Exit(exit)
            }
            Output::Completed { output, .. } => {
                Event::Exit(json!({ "output": output, "report": self.restored_report() }))
            }
            _ => return None,
        };
        self.events.push_back(event);
        None
    }

    /// Sends a response's head and body, and leaves it open.
    pub fn begin_response(&mut self, id: u32, status: u16, mut headers: Value, body: &str) {
        headers["content-type"] = "application/json".into();
        let line = |(name, value): (&String, &Value)| format!("{name}\n{}\n", value.as_str().unwrap());
        let headers = headers.as_object().unwrap().iter().map(line).collect();
        self.feed(Input::Answer(
            id,
            Answer::Bytes { head: Some(Head { status, headers }), chunk: Vec::new(), is_last: false },
        ));
        self.send_bytes(id, body);
    }

    pub fn send_bytes(&mut self, id: u32, bytes: &str) {
        self.feed(Input::Answer(id, Answer::Bytes { head: None, chunk: bytes.into(), is_last: false }));
    }

    pub fn respond(&mut self, id: u32, status: u16, headers: Value, body: &str) {
        self.begin_response(id, status, headers, body);
        self.feed(Input::Answer(id, Answer::Bytes { head: None, chunk: Vec::new(), is_last: true }));
    }

    pub fn give_result(&mut self, id: u32, text: &str) {
        self.feed(Input::Answer(id, Answer::Text { text: text.into(), length: text.len() as u64 }));
    }

    pub fn throw(&mut self, id: u32) {
        self.feed(Input::Answer(id, Answer::Thrown(Thrown { id: 0, message: "Error: broken".into() })));
    }

    pub fn abort(&mut self) {
        self.feed(Input::Abort(0, Thrown { id: 0, message: "The run was aborted.".into() }));
    }

    pub fn tick_at(&mut self, now: Millis) {
        self.now = now;
        self.feed(Input::Tick);
    }

    /// Jumps from deadline to deadline until something happens.
    pub fn wait(&mut self) {
        while self.events.is_empty() {
            self.tick_at(self.machine.deadline().expect("a live run always has a deadline"));
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.machine.deadline()
    }

    pub fn view(&self, part: Part) -> Value {
        parse(&self.machine.view(0, part).unwrap())
    }

    /// Checks that the records alone give every view that the machine gives, and gives their report.
    pub fn restored_report(&self) -> Value {
        let tree = open_records("saved state", Some(FORMAT_VERSION), &self.records[1..], &mut |_| {}).unwrap();
        for part in [Part::Summary, Part::Items, Part::Responses, Part::Timeline] {
            assert_eq!(machine::view(&tree, 0, part), self.machine.view(0, part));
        }
        parse(&machine::view(&tree, 0, Part::Report).unwrap())
    }
}
