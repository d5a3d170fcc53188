//! Builds requests. Each item is converted once, and each offer's tools are written once.

use super::settings::{provider_fields, translate, unsupported};
use super::text::{join, one_of};
use super::transcript::Transcript;
use super::{Endpoint, Offer, Prompt, Protocol, Request};
use crate::history::{Item, ItemKind};
use crate::json::{self, Value};
use std::rc::Rc;

/// What one protocol's requests look like.
pub(super) trait RequestFormat {
    /// Where each setting goes, in the form that `settings::translate` reads.
    fn setting_places(&self) -> &'static str;
    /// Adds to `body` what stays the same from turn to turn, with the functions under `tools`.
    fn offer(&self, endpoint: &Endpoint, offer: &Offer, body: &mut Value) -> Result<(), String>;
    /// Adds an item. For a result, `call` is the call that it answers; otherwise it is the item again.
    fn add(&self, endpoint: &Endpoint, to: &mut Transcript, item: &Item, call: &Item) -> Result<(), String>;
    /// Sends the transcript's attachments, after the last result of a batch.
    fn attach(&self, _endpoint: &Endpoint, _to: &mut Transcript) {}
    /// Whether the provider would refuse a request that ends as this transcript does.
    fn needs_user_turn(&self, endpoint: &Endpoint, transcript: &Transcript) -> bool;
    /// Adds to `body` what changes with each turn.
    fn turn(&self, endpoint: &Endpoint, turn: &Turn, body: &mut Value) -> Layout;
}

pub(super) struct Turn<'a> {
    pub prompt: &'a Prompt<'a>,
    pub offer: &'a Offer,
    pub has_tools: bool,
    /// Absent when there are no tools, or the caller's `providerData` makes the choice.
    pub tool_choice: Option<&'a str>,
    /// The instructions, then the transcript's system text.
    pub system: &'a str,
}

pub(super) struct Layout {
    pub history_key: &'static str,
    /// A message that goes before the history, or null.
    pub first_message: Value,
    pub output_limit: Option<u64>,
}

/// An offer, encoded.
struct Prepared {
    offer: Rc<Offer>,
    /// The body's opening brace and its tools.
    opening: Rc<Vec<u8>>,
    has_tools: bool,
    /// The body's other members.
    members: Value,
}

/// Encodes the requests of one run to one endpoint.
pub struct Encoder {
    endpoint: Rc<Endpoint>,
    transcript: Transcript,
    seen: usize,
    prepared: Option<Prepared>,
}

impl Encoder {
    pub fn new(endpoint: Rc<Endpoint>) -> Self {
        Self { endpoint, transcript: Transcript::default(), seen: 0, prepared: None }
    }

    /// `items` must extend those of the previous call. An error is a message for the user.
    pub fn request(&mut self, items: &[Item], offer: &Rc<Offer>, prompt: &Prompt) -> Result<Request, String> {
        let (endpoint, format) = (&*self.endpoint, self.endpoint.protocol.requests());
        let prepared = match self.prepared.take() {
            Some(prepared) if Rc::ptr_eq(&prepared.offer, offer) => prepared,
            _ => prepare(endpoint, offer)?,
        };
        let prepared = self.prepared.insert(prepared);
        if let Err(message) = add_items(endpoint, &mut self.transcript, items.get(self.seen..).unwrap_or_default()) {
            (self.transcript, self.seen) = (Transcript::default(), 0);
            return Err(message);
        }
        self.seen = items.len();

        let say = |to: &mut Transcript, text: &str| add_items(endpoint, to, &[Item::user(text.to_owned())]);
        if prompt.note.is_none() && format.needs_user_turn(endpoint, &self.transcript) {
            say(&mut self.transcript, CONTINUE)?;
        }
        let mut tail = self.transcript.continuation();
        if let Some(note) = prompt.note {
            say(&mut tail, note)?;
        }
        let has_history = !tail.is_empty();
        tail.add_system(prompt.instructions.unwrap_or(""));
        tail.add_system(&self.transcript.system);

        let mut body = prepared.members.clone();
        let tool_choice = tool_choice(prepared, prompt)?;
        let layout = format.turn(
            endpoint,
            &Turn { prompt, offer, has_tools: prepared.has_tools, tool_choice, system: &tail.system },
            &mut body,
        );

        let needs_comma = has_history && !layout.first_message.is_null();
        let history = body.push_member(layout.history_key).elements();
        if !layout.first_message.is_null() {
            history.push(layout.first_message);
        }

        // The history is the last member, so the text is cut open there and the written messages go in.
        let mut members = Vec::new();
        json::write(&mut members, &body);
        members.truncate(members.len() - "]}".len());
        members.remove(0);
        if needs_comma {
            members.push(b',');
        }
        let mut ending = tail.into_bytes();
        ending.extend_from_slice(b"]}");
        Ok(Request {
            url: endpoint.url(prompt.stream),
            headers: endpoint.request_headers(),
            body: vec![prepared.opening.clone(), Rc::new(members), self.transcript.written.clone(), Rc::new(ending)],
            output_limit: layout.output_limit,
        })
    }
}

/// Stands in for the user where a provider insists that the user speaks.
pub(super) const CONTINUE: &str = "Continue.";

fn prepare(endpoint: &Endpoint, offer: &Rc<Offer>) -> Result<Prepared, String> {
    let format = endpoint.protocol.requests();
    let mut members = translate(endpoint.protocol, format.setting_places(), &offer.settings)?;
    format.offer(endpoint, offer, &mut members)?;
    let mut fields = provider_fields(endpoint.protocol, &offer.settings)?;
    for tool in offer.hosted_tools.iter().chain(fields.take("tools").list()) {
        let definition = if tool.is("type", "hosted_tool") { tool.get("providerData") } else { tool };
        if definition.entries().is_empty() {
            return Err("A hosted tool needs `providerData`: the tool as its provider defines it.".to_owned());
        }
        members.add("tools", definition.clone());
    }
    members.overlay(&fields);

    let tools = members.take("tools");
    let mut opening = b"{".to_vec();
    if !tools.is_null() {
        opening.extend_from_slice(b"\"tools\":");
        json::write(&mut opening, &tools);
        opening.push(b',');
    }
    let has_tools = !tools.is_blank();
    if !has_tools {
        // OpenAI refuses this without tools.
        members.take("parallel_tool_calls");
    }
    Ok(Prepared { offer: offer.clone(), opening: Rc::new(opening), has_tools, members })
}

fn tool_choice<'a>(prepared: &Prepared, prompt: &Prompt<'a>) -> Result<Option<&'a str>, String> {
    let Some(choice) = prompt.tool_choice else { return Ok(None) };
    let offer = &prepared.offer;
    let mut hosted = offer.hosted_tools.iter().chain(offer.settings.dig("providerData.tools").list());
    let is_possible = one_of(choice, "auto none")
        || (choice == "required" && prepared.has_tools)
        || offer.declares(choice)
        || hosted.any(|tool| tool.text("name") == choice || tool.text("type") == choice);
    if !is_possible {
        return Err(join("modelSettings.toolChoice is \"", choice, "\", but the agent has no such tool to call."));
    }
    // A wrap-up turn must switch tools off whatever the caller's own fields say.
    let is_overridden = !prepared.members.first_of("tool_choice toolConfig.functionCallingConfig").is_null();
    Ok(Some(choice).filter(|_| prepared.has_tools && (choice == "none" || !is_overridden)))
}

fn is_from_model(item: &Item) -> bool {
    matches!(item.kind(), ItemKind::Assistant | ItemKind::Call | ItemKind::Reasoning | ItemKind::Opaque)
}

/// Adds each stretch of the model's items, then at once the results of its calls in the calls' order, as every
/// protocol wants, wherever they stand in the history.
fn add_items(endpoint: &Endpoint, to: &mut Transcript, items: &[Item]) -> Result<(), String> {
    let format = endpoint.protocol.requests();
    let mut is_sent = vec![false; items.len()];
    let mut at = 0;
    while at < items.len() {
        let length = items[at..].iter().take_while(|item| is_from_model(item)).count();
        let stretch = &items[at..at + length];
        if length == 0 && !is_sent[at] {
            let item = &items[at];
            if item.kind() == ItemKind::Invalid {
                return Err(unsupported(endpoint.protocol, &join("an item of type \"", item.text("type"), "\"")));
            }
            format.add(endpoint, to, item, item)?;
        }
        at += length.max(1);

        // Providers refuse reasoning that led to nothing, as an abort or the output limit leaves it.
        let led_on = stretch.iter().rposition(|item| item.kind() != ItemKind::Reasoning).map_or(0, |last| last + 1);
        let sent = if led_on == 0 || endpoint.protocol == Protocol::Responses { led_on } else { length };
        for item in &stretch[..sent] {
            format.add(endpoint, to, item, item)?;
        }
        for call in stretch.iter().filter(|item| item.kind() == ItemKind::Call) {
            let answers = |item: &Item| item.call_id() == call.call_id() && item.kind() == ItemKind::CallResult;
            if let Some(found) = (at..items.len()).find(|&next| !is_sent[next] && answers(&items[next])) {
                is_sent[found] = true;
                format.add(endpoint, to, &items[found], call)?;
            }
        }
        if !to.attachments.is_empty() {
            format.attach(endpoint, to);
        }
    }
    Ok(())
}

impl Offer {
    pub(super) fn declares(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function.name == name)
    }
}

/// Lowers the output limit at `path` to `clamp`, and gives the limit that the body then carries.
pub(super) fn clamp_output(body: &mut Value, path: &'static str, clamp: Option<u64>) -> Option<u64> {
    let own = body.dig(path).as_u64();
    let limit = clamp.map(|clamp| clamp.max(1).min(own.unwrap_or(u64::MAX))).or(own);
    if let Some(limit) = limit {
        body.put(path, limit);
    }
    limit
}
