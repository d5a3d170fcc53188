//! Single runs, told input by input.

use crate::host::{Event, Host, PAY_TIMEOUT, reply};
use flyball::machine::Cancelled;
use serde_json::{Value, json};

impl Host {
    fn with_max_turns(max_turns: u64) -> Self {
        let mut host = Self::default();
        host.start(json!({ "maxTurns": max_turns }));
        host
    }

    /// Gives the question, and the content of the request's last message.
    fn expect_request(&mut self) -> (u32, String) {
        let event = self.events.pop_front();
        let Some(Event::Request(id, body)) = event else { panic!("expected a request, not {event:?}") };
        self.expect_nothing();
        (id, body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().into())
    }

    fn model_says(&mut self, text: &str) -> String {
        let (id, read) = self.expect_request();
        self.respond(id, 200, json!({}), &reply(Some(text), &[], "stop"));
        read
    }

    fn model_calls(&mut self, calls: &[(&str, &str, &str)]) -> String {
        let (id, read) = self.expect_request();
        self.respond(id, 200, json!({}), &reply(None, calls, "tool_calls"));
        read
    }

    fn expect_execution(&mut self, tool: &str) -> (u32, String) {
        let event = self.events.pop_front();
        let Some(Event::Execute(id, item, key)) = event else { panic!("expected {tool} to run, not {event:?}") };
        assert_eq!(item["name"], tool);
        (id, key)
    }

    fn expect_cancel(&mut self, id: u32, why: Cancelled) {
        assert_eq!(self.events.pop_front(), Some(Event::Cancel(id, why)));
    }

    /// Checks the reason and the status of each effect, and that nothing is left to do.
    fn expect_exit(&mut self, reason: &str, statuses: &[&str]) -> Value {
        let event = self.events.pop_front();
        let Some(Event::Exit(exit)) = event else { panic!("expected an exit, not {event:?}") };
        assert_eq!(exit["report"]["reason"], reason);
        let effects = exit["report"]["effects"].as_array().unwrap();
        assert_eq!(effects.iter().map(|effect| effect["status"].as_str().unwrap()).collect::<Vec<_>>(), statuses);
        self.expect_nothing();
        assert_eq!(self.deadline(), None);
        exit
    }

    fn expect_nothing(&self) {
        assert_eq!(self.events, []);
    }
}

#[test]
fn a_run_stops_at_its_limit_and_goes_on_under_a_higher_one() {
    let mut run = Host::with_max_turns(1);
    run.model_calls(&[("a", "pay", "{}")]);
    let (pay, _) = run.expect_execution("pay");
    run.give_result(pay, "paid");
    assert_eq!(run.expect_exit("max_turns", &["ok"])["error"]["message"], "Max turns (1) exceeded");

    run.start(json!({ "maxTurns": 2 }));
    assert_eq!(run.model_says("Done"), "paid");
    assert_eq!(run.expect_exit("completed", &["ok"])["output"], "Done");
}

#[test]
fn a_rate_limited_call_waits_then_tries_again_in_the_same_turn() {
    let mut run = Host::with_max_turns(1);
    let (request, _) = run.expect_request();
    run.tick_at(100);
    run.respond(request, 429, json!({ "retry-after": "2" }), r#"{"error":{"message":"Slow down"}}"#);
    run.tick_at(2_099);
    run.expect_nothing();

    run.tick_at(2_100);
    run.model_says("Hello");
    assert_eq!(run.expect_exit("completed", &[])["report"]["turns"], 1);
}

#[test]
fn a_call_that_timed_out_is_cancelled_and_never_made_again() {
    let mut run = Host::with_max_turns(3);
    run.model_calls(&[("a", "pay", r#"{"to":1,"cents":5}"#)]);
    let (pay, _) = run.expect_execution("pay");
    run.tick_at(PAY_TIMEOUT - 1);
    run.expect_nothing();

    run.tick_at(PAY_TIMEOUT);
    run.expect_cancel(pay, Cancelled::TimedOut);
    run.give_result(pay, "paid, too late");
    assert!(run.model_calls(&[("b", "pay", r#"{"cents":5,"to":1}"#)]).contains("timed out after 5000ms"));
    assert!(run.model_says("Unsure").contains("was not run again"));
    run.expect_exit("completed", &["unknown", "not_run"]);
}

#[test]
fn each_byte_puts_off_the_stall_timeout_but_not_the_whole_one() {
    let mut run = Host::with_max_turns(1);
    let (request, _) = run.expect_request();
    run.tick_at(299_000);
    run.begin_response(request, 200, json!({}), " ");
    run.tick_at(598_000);
    run.send_bytes(request, " ");
    run.wait();
    assert_eq!(run.now, 600_000);
    run.expect_cancel(request, Cancelled::TimedOut);
    assert_eq!(run.expect_exit("error", &[])["error"]["message"], "Model call timed out after 600000ms.");
}

#[test]
fn after_an_abort_only_the_idempotent_call_runs_again() {
    let mut run = Host::with_max_turns(2);
    run.model_calls(&[("a", "read", "{}"), ("b", "pay", "{}")]);
    let ((read, key), (pay, _)) = (run.expect_execution("read"), run.expect_execution("pay"));
    run.abort();
    let cancelled: Vec<_> = run.events.drain(..2).collect();
    assert!([read, pay].iter().all(|id| cancelled.contains(&Event::Cancel(*id, Cancelled::Stopped))));
    run.expect_exit("aborted", &["unknown", "unknown"]);

    run.start(json!({}));
    let (read, key_again) = run.expect_execution("read");
    assert_eq!(key_again, key);
    run.give_result(read, "text");
    assert!(run.model_says("Unsure").contains("may have acted"));
    run.expect_exit("completed", &["ok", "unknown"]);
}

#[test]
fn time_between_a_stop_and_its_resumption_does_not_count() {
    let mut run = Host::with_max_turns(2);
    let (request, _) = run.expect_request();
    run.tick_at(30);
    run.abort();
    run.expect_cancel(request, Cancelled::Stopped);
    run.expect_exit("aborted", &[]);

    run.tick_at(1_000_000);
    run.start(json!({}));
    run.tick_at(1_000_012);
    run.model_says("Hello");
    assert_eq!(run.expect_exit("completed", &[])["report"]["elapsedMs"], 42);
}
