//! The current agent, as the host describes it.

use super::*;
use crate::budget::estimate_text;
use crate::budget::ledger::Price;
use crate::budget::limits::Limit;
use crate::history::CallKind;
use crate::json::{Json, Reading, Typed, Value};
use crate::typed;
use crate::wire::{Declaration, Endpoint, Offer, RetrySettings};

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
        declared_tokens: Estimate,
    }
}

/// Made on first use.
struct Estimate(std::cell::OnceCell<u64>);

impl Typed for Estimate {
    fn read(_: &Json, _: &mut Reading) -> Self {
        Self(Default::default())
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
        *self.declared_tokens.0.get_or_init(|| self.offer.functions.iter().chain(&self.offer.output).map(of).sum())
    }

    pub fn tool_named(&self, name: &str) -> Option<usize> {
        self.offer.functions.iter().position(|function| function.name == name)
    }

    fn read(json: &Json) -> Result<Self, String> {
        let agent: Self =
            json.decode().map_err(|error| format!("Agent \"{}\" has a wrong option: {error}.", json.text("name")))?;
        let mut seen = rustc_hash::FxHashMap::<u64, usize>::default();
        for Declaration { name, .. } in &agent.offer.functions {
            if seen.insert(Json::from(&**name).fingerprint(0), 0).is_some() {
                return Err(format!(
                    "Agent \"{}\" has two tools or handoffs named \"{name}\". Rename one of them.",
                    agent.name
                ));
            }
        }
        Ok(agent)
    }
}

/// Asks what the current agent is like now. The host answers null if nothing has changed.
pub async fn refresh(run: &Run) -> Result<Rc<Agent>, Stop> {
    let key = run.log().agent.clone();
    let described = run.ask(Ask::Agent, &Json::from(&*key)).await?;
    if let Some(known) = run.agent.borrow().as_ref().filter(|_| described.is_null()) {
        return Ok(known.clone());
    }
    let agent = Rc::new(Agent::read(&described).map_err(Stop::user)?);
    let unpriced = if agent.price.is_none() { Some(&agent.name) } else { agent.unpriced.as_ref() };
    if let Some(name) = unpriced
        && run.scopes().any(|scope| scope.brakes.limit(Limit::CostUsd).is_some())
    {
        let message = format!("limits.costUsd is set, but the model of agent \"{name}\" has no price.");
        return Err(Stop::user(format!(
            "{message} Give it `price: {{ input, output }}`, in dollars for a million tokens."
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
