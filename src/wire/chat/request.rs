//! Writes Chat Completions requests.

use super::{Chat, tags};
use crate::history::{Item, ItemKind};
use crate::json::words::mentions;
use crate::json::{Json, Value, string};
use crate::wire::encoder::{Layout, RequestFormat, Turn, clamp_output};
use crate::wire::parts::{self, Medium, Part, Source, joined_words, parts_of, with_provider_fields};
use crate::wire::settings::unsupported;
use crate::wire::transcript::Transcript;
use crate::wire::{Endpoint, Offer, Protocol};
use crate::{object, text};

impl RequestFormat for Chat {
    fn setting_places(&self) -> &'static str {
        "temperature topP=top_p frequencyPenalty=frequency_penalty presencePenalty=presence_penalty \
         maxTokens=max_tokens parallelToolCalls=parallel_tool_calls store promptCacheRetention=prompt_cache_retention \
         promptCacheOptions=prompt_cache_options reasoning.effort=reasoning_effort text.verbosity=verbosity"
    }

    fn offer(&self, endpoint: &Endpoint, offer: &Offer, body: &mut Value) -> Result<(), String> {
        body.put("model", &endpoint.model);
        for tool in &offer.functions {
            let function = object! {
                "name": &tool.name,
                "description": &tool.description,
                "parameters": tool.parameters()?,
                "strict": tool.strict,
            };
            body.add("tools", object! { "type": "function", "function": function });
        }
        if let Some(output) = &offer.output {
            let schema = object! { "name": &output.name, "strict": output.strict, "schema": output.parsed_schema()? };
            body.put("response_format", object! { "type": "json_schema", "json_schema": schema });
        }
        Ok(())
    }

    fn add(&self, endpoint: &Endpoint, to: &mut Transcript, item: &Item, call: &Item) -> Result<(), String> {
        let parts = parts_of(item);
        match item.kind() {
            ItemKind::System | ItemKind::User => {
                // Mistral takes a system message only before the model has spoken.
                let is_system = item.kind() == ItemKind::System
                    && (!is_mistral(endpoint) || matches!(to.role(), "" | "system" | "user"));
                let role = if is_system { "system" } else { "user" };
                let mut message = object! { "role": role, "content": joined_words(parts) };
                for part in item.get("content").list() {
                    message.add("content", input_part(part)?);
                }
                push_input(endpoint, to, role, with_provider_fields(message, item));
            }
            ItemKind::Assistant => add_answer(to, joined_words(parts)),
            ItemKind::Reasoning => add_reasoning(to, item),
            ItemKind::Call => add_call(endpoint, to, item),
            ItemKind::CallResult => {
                let text = parts::detach_media(parts, input_part, &mut to.attachments)?;
                let message = object! { "role": "tool", "tool_call_id": call_id(endpoint, call), "content": text };
                to.push_whole("tool", with_provider_fields(message, item));
            }
            ItemKind::Opaque | ItemKind::Invalid => {}
        }
        Ok(())
    }

    fn attach(&self, endpoint: &Endpoint, to: &mut Transcript) {
        let content = std::mem::take(&mut to.attachments);
        push_input(endpoint, to, "user", object! { "role": "user", "content": content });
    }

    fn needs_user_turn(&self, endpoint: &Endpoint, transcript: &Transcript) -> bool {
        transcript.ends_with_model() && is_mistral(endpoint)
    }

    fn turn(&self, endpoint: &Endpoint, turn: &Turn, body: &mut Value) -> Layout {
        match turn.tool_choice {
            Some(mode @ ("auto" | "required" | "none")) => body.put("tool_choice", string(mode)),
            Some(name) => {
                body.put("tool_choice", object! { "type": "function", "function": object! { "name": string(name) } })
            }
            None => {}
        }
        body.put("stream", turn.prompt.stream);
        // Mistral sends usage unasked, and refuses members that it does not know.
        let is_declined =
            turn.offer.settings.get("providerData").entries().iter().any(|(key, _)| key == "stream_options");
        if turn.prompt.stream && !is_declined && !endpoint.origin().ends_with(".mistral.ai") {
            body.put("stream_options.include_usage", true);
        }
        let mut limit_key = "max_tokens";
        if refuses_max_tokens(endpoint) || !body.get("max_completion_tokens").is_null() {
            limit_key = "max_completion_tokens";
            let own = body.take("max_tokens").as_u64();
            clamp_output(body, limit_key, own);
        }
        let system = (!turn.system.is_empty()).then(|| object! { "role": "system", "content": string(turn.system) });
        let output_limit = clamp_output(body, limit_key, turn.prompt.output_clamp);
        Layout { history_key: "messages", first_message: system.into(), output_limit }
    }
}

/// Mistral's rules come with its chat template, so they hold wherever its models are served.
fn is_mistral(endpoint: &Endpoint) -> bool {
    endpoint.origin().ends_with(".mistral.ai")
        || endpoint.model.as_bytes().windows(5).any(|it| matches!(it, b"stral" | b"xtral"))
}

/// OpenAI's reasoning models do, while many other servers know no other name. Azure's names are the user's own.
fn refuses_max_tokens(endpoint: &Endpoint) -> bool {
    matches!(endpoint.model.as_bytes(), [b'o', b'1'..=b'9', ..] | [b'g', b'p', b't', b'-', b'5'..=b'9', ..])
        || endpoint.origin().ends_with(".openai.azure.com")
}

fn is_own(call: &Item) -> bool {
    call.get("providerData").text("type") == "function"
}

fn call_id(endpoint: &Endpoint, call: &Item) -> Value {
    let id = call.call_id();
    let is_accepted = match is_mistral(endpoint) {
        true => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        // OpenAI stops at 40 characters. Other servers make longer ids, and some keep a signature in them.
        false => {
            id.len() <= 40 || (is_own(call) && !endpoint.is_azure() && !endpoint.origin().ends_with(".openai.com"))
        }
    };
    parts::call_id(call, is_accepted)
}

fn push_input(endpoint: &Endpoint, to: &mut Transcript, role: &'static str, message: Value) {
    if to.role() == "tool" && is_mistral(endpoint) {
        // Mistral refuses a user message straight after a tool's.
        to.push(object! { "role": "assistant", "content": "I have the results." });
    }
    to.push_whole(role, message);
}

fn input_part(part: &Value) -> Result<Value, String> {
    let mut encoded = match parts::read_part(Protocol::Chat, part)? {
        Part::Text(text) => object! { "type": "text", "text": string(text) },
        Part::Media(media) => match (media.medium, media.source) {
            (Medium::Image, Source::Base64(_) | Source::Url(_)) => {
                let mut image = object! { "url": media.reference() };
                image.copy(part, "detail");
                image.fill(part.dig("providerData.image_url"), "");
                object! { "type": "image_url", "image_url": image }
            }
            (Medium::File, Source::Id(id)) => object! { "type": "file", "file": object! { "file_id": string(id) } },
            (Medium::File, Source::Base64(_)) => {
                object! { "type": "file", "file": object! { "file_data": media.reference(), "filename": media.name() } }
            }
            (Medium::Audio, Source::Base64(data)) => {
                let format = if mentions(media.media_type, "mp3|mpeg") { "mp3" } else { "wav" };
                object! { "type": "input_audio", "input_audio": object! { "data": string(data), "format": format } }
            }
            _ => return Err(unsupported(Protocol::Chat, "a file or audio by URL, or an image or audio by id")),
        },
    };
    encoded.put_any("prompt_cache_breakpoint", part.get("promptCacheBreakpoint"));
    Ok(with_provider_fields(encoded, part))
}

/// The assistant message that text or reasoning joins. Nothing may come between calls and their results.
fn answer(to: &mut Transcript) -> &mut Value {
    let said = to.open.text("content");
    let is_finished = !said.is_empty() && !said.ends_with(tags::CLOSE) && to.open.get("tool_calls").is_null();
    if is_finished || !to.ends_with_model() {
        to.push(object! { "role": "assistant", "content": Json::Null });
    }
    &mut to.open
}

// A string, not a list of parts: Groq and DeepSeek take nothing else from the assistant.
#[inline(never)]
fn add_answer(to: &mut Transcript, text: String) {
    let message = answer(to);
    match message.get("content") {
        Json::List(_) => message.add("content", object! { "type": "text", "text": text }),
        _ => message.add_text("content", &text),
    }
}

#[inline(never)]
fn add_reasoning(to: &mut Transcript, item: &Item) {
    let (own, text) = (item.dig("providerData.chat"), joined_words(item.get("rawContent").list()));
    if own.is_null() && (text.is_empty() || item.has("providerData")) {
        return;
    }
    let message = answer(to);
    message.fill(own, "field");
    match own.text("field") {
        "reasoning_content" => message.add_text("reasoning_content", &text),
        _ if text.is_empty() => {}
        "content" if message.text("content").is_empty() => {
            let thinking = vec![object! { "type": "text", "text": text }];
            message.add("content", object! { "type": "thinking", "thinking": thinking });
        }
        "content" => {}
        "tags" => message.add_text("content", &text!(tags::OPEN, text, tags::CLOSE)),
        "reasoning_text" => message.add_text("reasoning_text", &text),
        _ => message.add_text("reasoning", &text),
    }
}

fn add_call(endpoint: &Endpoint, to: &mut Transcript, item: &Item) {
    let function = object! { "name": parts::call_name(item), "arguments": parts::arguments_json(item) };
    let mut call = object! { "id": call_id(endpoint, item), "type": "function", "function": function };
    if !to.ends_with_model() {
        answer(to);
    }
    if is_own(item) {
        call.fill(item.get("providerData"), "index");
    }
    let is_first = to.open.get("tool_calls").is_null();
    if is_first && call.get("extra_content").is_null() && endpoint.origin().ends_with(".googleapis.com") {
        call.put("extra_content.google.thought_signature", parts::UNSIGNED_CALL);
    }
    to.open.add("tool_calls", call);
}
