//! Builds requests. Each item is converted once, and each offer's tools are written once.

use super::settings::{provider_fields, translate, unsupported};
use super::transcript::{Transcript, add_paragraph};
use super::{Endpoint, Offer, Prompt, Protocol, Request};
use crate::history::{Item, ItemKind, text_output};
use crate::json::words::{one_of, same};
use crate::json::{self, Value};
use crate::text;
use std::borrow::Cow;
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
pub struct Prepared {
    endpoint: Rc<Endpoint>,
    /// The body's opening brace and its tools.
    opening: Vec<u8>,
    has_tools: bool,
    /// The body's other members.
    members: Value,
    latest: Middle,
}

/// What a request has between its tools and its history, and what that was made from.
#[derive(Default)]
struct Middle {
    /// The history is the last of them, and is left open for the written messages.
    members: Vec<u8>,
    output_limit: Option<u64>,
    /// The clamp, whether it is streamed, and whether there is a history.
    shape: Option<(Option<u64>, bool, bool)>,
    tool_choice: Option<String>,
    system: String,
}

/// Encodes the requests of one run to one endpoint.
pub struct Encoder {
    pub endpoint: Rc<Endpoint>,
    transcript: Transcript,
    seen: usize,
}

impl Encoder {
    pub fn new(endpoint: Rc<Endpoint>) -> Self {
        Self { endpoint, transcript: Transcript::default(), seen: 0 }
    }

    /// `items` must extend those of the previous call. An error is a message for the user.
    pub fn request(&mut self, items: &[Item], offer: &Offer, prompt: &Prompt) -> Result<Request, String> {
        let (endpoint, format) = (&*self.endpoint, self.endpoint.protocol.requests());
        let mut prepared = match offer.encoded.take() {
            Some(prepared) if Rc::ptr_eq(&prepared.endpoint, &self.endpoint) => prepared,
            _ => prepare(&self.endpoint, offer)?,
        };
        if let Err(message) = add_items(endpoint, &mut self.transcript, items.get(self.seen..).unwrap_or_default()) {
            (self.transcript, self.seen) = (Transcript::default(), 0);
            return Err(message);
        }
        self.seen = items.len();

        let say = |to: &mut Transcript, text: &str| add_items(endpoint, to, &[Item::user(text.to_owned())]);
        let mut continuation = None;
        if let Some(note) = prompt.note {
            say(continuation.insert(self.transcript.continuation()), note)?;
        } else if format.needs_user_turn(endpoint, &self.transcript) {
            say(&mut self.transcript, CONTINUE)?;
        }
        let has_history = !continuation.as_ref().unwrap_or(&self.transcript).is_empty();

        let mut system = Cow::Borrowed(prompt.instructions.unwrap_or(""));
        if !self.transcript.system.is_empty() {
            add_paragraph(system.to_mut(), &self.transcript.system);
        }
        let tool_choice = prompt.tool_choice.map_or(Ok(None), |choice| tool_choice(&prepared, offer, choice))?;
        let (latest, shape) = (&prepared.latest, Some((prompt.output_clamp, prompt.stream, has_history)));
        if latest.shape != shape
            || latest.tool_choice.as_deref() != tool_choice
            || !same(latest.system.as_bytes(), system.as_bytes())
        {
            let turn = Turn { prompt, offer, has_tools: prepared.has_tools, tool_choice, system: &system };
            prepared.latest = Middle { shape, ..middle(endpoint, &turn, prepared.members.clone(), has_history) };
        }
        let Middle { members, output_limit, .. } = &prepared.latest;
        let body = self.transcript.body([&prepared.opening, members], continuation);
        let request = Request { body, output_limit: *output_limit };
        offer.encoded.set(Some(prepared));
        Ok(request)
    }
}

#[inline(never)]
fn middle(endpoint: &Endpoint, turn: &Turn, mut body: Value, has_history: bool) -> Middle {
    let layout = endpoint.protocol.requests().turn(endpoint, turn, &mut body);
    let needs_comma = has_history && !layout.first_message.is_null();
    body.append(layout.history_key, layout.first_message.each().to_vec());
    let mut members = Vec::new();
    json::write(&mut members, &body);
    members.truncate(members.len() - "]}".len());
    members.remove(0);
    if needs_comma {
        members.push(b',');
    }
    let (tool_choice, system) = (turn.tool_choice.map(json::copy), json::copy(turn.system));
    Middle { members, output_limit: layout.output_limit, shape: None, tool_choice, system }
}

/// Stands in for the user where a provider insists that the user speaks.
pub(super) const CONTINUE: &str = "Continue.";

#[inline(never)]
fn prepare(endpoint: &Rc<Endpoint>, offer: &Offer) -> Result<Box<Prepared>, String> {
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
    Ok(Box::new(Prepared { endpoint: endpoint.clone(), opening, has_tools, members, latest: Default::default() }))
}

#[inline(never)]
fn tool_choice<'a>(prepared: &Prepared, offer: &Offer, choice: &'a str) -> Result<Option<&'a str>, String> {
    let mut hosted = offer.hosted_tools.iter().chain(offer.settings.dig("providerData.tools").list());
    let is_possible = one_of(choice, "auto none")
        || (choice == "required" && prepared.has_tools)
        || offer.declares(choice)
        || hosted.any(|tool| tool.text("name") == choice || tool.text("type") == choice);
    if !is_possible {
        return Err(text!("modelSettings.toolChoice is \"", choice, "\", but the agent has no such tool to call."));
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
                return Err(unsupported(endpoint.protocol, &text!("an item of type \"", item.text("type"), "\"")));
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
                // A result that cannot be sent fails its own run, but not the conversation that goes on from there.
                if let Err(fault) = format.add(endpoint, to, &items[found], call) {
                    if !items[found..].iter().any(|later| later.kind() == ItemKind::User) {
                        return Err(fault);
                    }
                    let text = items[found].plain_text() + "\n[An image or file was left out.]";
                    format.add(endpoint, to, &Item::result(call, "completed", text_output(text)), call)?;
                }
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
