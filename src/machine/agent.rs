//! The current agent, as the host describes it.

use super::*;
use crate::budget::estimate_text;
use crate::budget::ledger::Price;
use crate::budget::limits::Limit;
use crate::history::CallKind;
use crate::json::words::same;
use crate::json::{self, Json, Value};
use crate::text;
use crate::wire::{Declaration, Endpoint, Offer, RetrySettings};
use crate::{object, typed};
use std::cell::{Cell, RefCell};

const KNOWN_AGENTS: usize = 32;
const KNOWN_BYTES: usize = 1 << 20;

const TOOL_TIMEOUT: Millis = 300_000;
const MODEL_TIMEOUT: Millis = 600_000;
const MODEL_STALL_TIMEOUT: Millis = 300_000;
const MAX_RESULT_BYTES: usize = 1_000_000;

typed! {
    pub struct Agent {
        pub name: String,
        pub instructions: Option<String>,
        pub has_dynamic_instructions: bool,
        /// `None` for a model that is an object of the caller's.
        pub endpoint: Option<Rc<Endpoint>>,
        pub price: Option<Price>,
        /// An agent that this one can reach, whose model has no price.
        unpriced: Option<String>,
        pub retry: Option<RetrySettings>,
        pub has_retry_policy: bool,
        timeout_ms: Option<Millis>,
        stall_timeout_ms: Option<Millis>,
        /// In the order of the offer's functions: tools first, then handoffs.
        pub tools: Vec<Tool>,
        /// `"first"`, `"custom"`, the names of the tools to stop at, or null to ask the model again.
        pub tool_use: Value,
        pub keeps_tool_choice: bool,
        /// For each input guardrail, whether it runs beside the model call.
        pub input_guardrails: Vec<bool>,
        pub output_guardrails: usize,
        pub hooks: bool,
        pub offer: Rc<Offer>,
        declared_tokens: Cell<Option<u64>>,
        /// Where requests go, as JSON, and whether that is for streams.
        target: Cell<Option<(bool, Rc<str>)>>,
    }
}

typed! {
    pub struct Tool {
        pub is_agent: bool,
        pub is_handoff: bool,
        pub filters_history: bool,
        timeout_ms: Option<Millis>,
        max_result_bytes: Option<usize>,
        pub raises_timeout: bool,
        pub words_timeout: bool,
        /// `true` if an `errorFunction` words its failures, `false` if they fail the run.
        pub words_errors: Option<bool>,
        /// `None` if a callback decides.
        pub needs_approval: Option<bool>,
        pub idempotent: bool,
        pub reconciles: bool,
        pub input_guardrails: usize,
        pub output_guardrails: usize,
    }
}

impl Tool {
    pub fn kind(&self) -> CallKind {
        match (self.is_handoff, self.is_agent) {
            (true, _) => CallKind::Handoff,
            (_, true) => CallKind::Agent,
            _ => CallKind::Tool,
        }
    }

    /// An agent has no timeout of its own by default, as each of its steps has one.
    pub fn timeout(&self) -> Option<Millis> {
        self.timeout_ms.or((!self.is_agent).then_some(TOOL_TIMEOUT))
    }

    pub fn max_result_bytes(&self) -> usize {
        self.max_result_bytes.unwrap_or(MAX_RESULT_BYTES)
    }
}

impl Agent {
    pub fn timeout(&self) -> Millis {
        self.timeout_ms.unwrap_or(MODEL_TIMEOUT)
    }

    pub fn stall_timeout(&self) -> Millis {
        self.stall_timeout_ms.unwrap_or(MODEL_STALL_TIMEOUT)
    }

    /// An estimate for the tools and the output type, which every request carries.
    pub fn declared_tokens(&self) -> u64 {
        let of = |it: &Declaration| {
            [&it.name, &it.description, &it.schema].map(|text| estimate_text(text)).iter().sum::<u64>()
        };
        let declared = self.offer.functions.iter().chain(&self.offer.output);
        let tokens = self.declared_tokens.get().unwrap_or_else(|| declared.map(of).sum());
        self.declared_tokens.set(Some(tokens));
        tokens
    }

    pub fn target(&self, endpoint: &Endpoint, stream: bool, redirected_to: Option<String>) -> Rc<str> {
        let at = |url: String| json::to_string(&object! { "url": url, "headers": endpoint.request_headers() }).into();
        if let Some(url) = redirected_to {
            return at(url);
        }
        let known = self.target.take().filter(|(streamed, _)| *streamed == stream);
        let target = known.map_or_else(|| at(endpoint.url(stream)), |(_, target)| target);
        self.target.set(Some((stream, target.clone())));
        target
    }

    pub fn schema_hash(&self, tool: usize) -> u32 {
        Json::from(&*self.offer.functions[tool].schema).fingerprint(0) as u32
    }

    pub fn tool_named(&self, name: &str) -> Option<usize> {
        self.offer.functions.iter().position(|function| same(function.name.as_bytes(), name.as_bytes()))
    }

    fn read(json: &Json) -> Result<Self, String> {
        let agent: Self = json
            .decode()
            .map_err(|error| text!("Agent \"", json.text("name"), "\" has a wrong option: ", error, "."))?;
        let mut seen = rustc_hash::FxHashMap::<u64, usize>::default();
        for Declaration { name, .. } in &agent.offer.functions {
            if seen.insert(Json::from(&**name).fingerprint(0), 0).is_some() {
                return Err(text!(
                    "Agent \"",
                    agent.name,
                    "\" has two tools or handoffs named \"",
                    name,
                    "\". Rename one of them."
                ));
            }
        }
        Ok(agent)
    }
}

/// The agents that were described last, by their descriptions. Most runs are of one of these, which is then neither
/// read nor encoded again.
#[derive(Default)]
pub struct KnownAgents(RefCell<Vec<Known>>);

struct Known {
    description: String,
    /// The host's latest number for it.
    number: u32,
    agent: Rc<Agent>,
}

impl KnownAgents {
    #[inline(never)]
    fn read(&self, description: String, number: u32) -> Result<Rc<Agent>, Stop> {
        let mut all = self.0.borrow_mut();
        if let Some(known) = all.iter_mut().rfind(|it| same(it.description.as_bytes(), description.as_bytes())) {
            known.number = number;
            return Ok(known.agent.clone());
        }
        let json = Answer::Json(description.clone()).into_value(Ask::Agent)?;
        let agent = Rc::new(Agent::read(&json).map_err(Stop::user)?);
        all.push(Known { description, number, agent: agent.clone() });
        while all.len() > KNOWN_AGENTS || all.iter().map(|it| it.description.len()).sum::<usize>() > KNOWN_BYTES {
            all.remove(0);
        }
        Ok(agent)
    }
}

/// The agent that the host has vouched for: the run's current one, or by its number the one that it starts with.
fn vouched_for(run: &Run) -> Option<Rc<Agent>> {
    let (_, number) = run.shared.vouched_for.get().filter(|(handle, _)| *handle == run.handle)?;
    run.agent.borrow().clone().or_else(|| {
        let is_first = same(run.log().agent.as_bytes(), run.options.agent.as_bytes());
        run.shared
            .memory
            .agents
            .0
            .borrow()
            .iter()
            .rfind(|it| number > 0 && it.number == number && is_first)
            .map(|it| it.agent.clone())
    })
}

/// What the current agent is like now. If the run has it already and nothing has changed, the host answers null.
pub async fn refresh(run: &Run) -> Result<Rc<Agent>, Stop> {
    let agent = match vouched_for(run) {
        Some(agent) => agent,
        None => {
            let asked = {
                let (log, is_held) = (run.log(), run.agent.borrow().is_some());
                run.question(
                    Ask::Agent,
                    &object! { "key": &*log.agent, "isHeld": is_held },
                    Some(run::CALLBACK_TIMEOUT),
                )
            };
            match (asked.answer().await, run.agent.borrow().clone()) {
                (Answer::Json(_), Some(known)) => known,
                (Answer::Agent(description, number), _) => run.shared.memory.agents.read(description, number)?,
                (failed, _) => return Err(failed.into_value(Ask::Agent).err().unwrap_or_else(Stop::interrupted)),
            }
        }
    };
    let unpriced = if agent.price.is_none() { Some(&agent.name) } else { agent.unpriced.as_ref() };
    if let Some(name) = unpriced
        && run.scopes().any(|scope| scope.brakes.limit(Limit::CostUsd).is_some())
    {
        let message = text!("limits.costUsd is set, but the model of agent \"", name, "\" has no price.");
        return Err(Stop::user(text!(
            message,
            " Give it `price: { input, output }`, in dollars for a million tokens."
        )));
    }
    run.agent.replace(Some(agent.clone()));
    Ok(agent)
}

/// The agent as last described, which is what the model was offered.
pub async fn current(run: &Run) -> Result<Rc<Agent>, Stop> {
    let known = run.agent.borrow().clone();
    match known {
        Some(agent) => Ok(agent),
        None => refresh(run).await,
    }
}
