//! Writes Responses requests. Each holds the whole history: no state is left with the server.

use super::Responses;
use crate::history::{Item, ItemKind};
use crate::json::string;
use crate::json::words::one_of;
use crate::json::{Json, Value};
use crate::object;
use crate::wire::encoder::{Layout, RequestFormat, Turn, clamp_output};
use crate::wire::parts::{self, Medium, Part, Source, joined_words, parts_of, with_provider_fields, words};
use crate::wire::settings::unsupported;
use crate::wire::transcript::Transcript;
use crate::wire::{Endpoint, Offer, Protocol};

/// OpenAI refuses a lower `max_output_tokens`.
const LEAST_OUTPUT_LIMIT: u64 = 16;

impl RequestFormat for Responses {
    fn setting_places(&self) -> &'static str {
        "temperature topP=top_p maxTokens=max_output_tokens parallelToolCalls=parallel_tool_calls truncation store \
         promptCacheRetention=prompt_cache_retention promptCacheOptions=prompt_cache_options contextManagement= \
         reasoning.effort reasoning.summary reasoning.mode reasoning.context text.verbosity"
    }

    fn offer(&self, endpoint: &Endpoint, offer: &Offer, body: &mut Value) -> Result<(), String> {
        body.put("model", &endpoint.model);
        body.put("tools", Vec::new());
        for tool in &offer.functions {
            let mut function = object! {
                "type": "function",
                "name": &tool.name,
                "description": &tool.description,
                "parameters": tool.parameters()?,
                "strict": tool.strict,
            };
            function.put_any("output_schema", &tool.output_schema);
            body.add("tools", function);
        }
        if let Some(output) = &offer.output {
            let (name, schema) = (string(&output.name), output.parsed_schema()?);
            body.put(
                "text.format",
                object! { "type": "json_schema", "name": name, "strict": output.strict, "schema": schema },
            );
        }
        for rule in offer.settings.get("contextManagement").list() {
            let mut rule = rule.clone();
            let threshold = rule.take("compactThreshold");
            rule.put_any("compact_threshold", &threshold);
            body.add("context_management", rule);
        }
        body.put("include", Vec::new());
        // A server that stores nothing cannot find reasoning by its id. Models without reasoning refuse this.
        if body.get("store").as_bool() == Some(false) && !endpoint.model.starts_with("gpt-4") {
            body.add("include", "reasoning.encrypted_content".into());
        }
        Ok(())
    }

    fn add(&self, _: &Endpoint, to: &mut Transcript, item: &Item, call: &Item) -> Result<(), String> {
        let (parts, data) = (parts_of(item), item.get("providerData"));
        let encoded = match item.kind() {
            ItemKind::System | ItemKind::User => {
                let content = if item.get("content").list().is_empty() {
                    joined_words(parts).into()
                } else {
                    input_parts(parts, true)?
                };
                let role = string(item.text("role"));
                with_provider_fields(object! { "role": role, "content": content }, item)
            }
            ItemKind::Assistant => assistant_message(item),
            ItemKind::Call => {
                let mut encoded = object! {
                    "type": "function_call",
                    "name": parts::call_name(item),
                    "call_id": call_id(item),
                    "arguments": parts::arguments_json(item),
                };
                encoded.copy(item, "status namespace");
                // The server refuses an item id that it did not make.
                if data.is("type", "function_call") || item.text("id").starts_with("fc_") {
                    encoded.copy(item, "id");
                    encoded.fill(data, "id created_by");
                }
                encoded
            }
            ItemKind::CallResult => {
                let is_plain = item.get("output").list().is_empty() && parts.iter().all(parts::is_text);
                let output = if is_plain { joined_words(parts).into() } else { input_parts(parts, false)? };
                let mut encoded =
                    object! { "type": "function_call_output", "call_id": call_id(call), "output": output };
                encoded.copy(item, "status");
                with_provider_fields(encoded, item)
            }
            ItemKind::Reasoning if data.is("type", "reasoning") || item.text("id").starts_with("rs_") => {
                let mut encoded = object! { "type": "reasoning", "summary": Vec::new() };
                for part in parts {
                    encoded.add("summary", object! { "type": "summary_text", "text": string(words(part)) });
                }
                encoded.copy(item, "id");
                encoded.put_any("encrypted_content", data.first_of("encrypted_content encryptedContent"));
                encoded.fill(data, "id status encrypted_content encryptedContent created_by");
                encoded
            }
            ItemKind::Opaque if item.is("type", "compaction") => {
                let mut encoded = Json::Null;
                encoded.copy(item, "type id encrypted_content");
                encoded
            }
            ItemKind::Opaque if !data.text("type").is_empty() => {
                let mut encoded = data.without("created_by");
                encoded.copy(item, "id status");
                if data.is("type", "image_generation_call") {
                    encoded.put_any("result", item.get("output"));
                }
                encoded
            }
            _ => return Ok(()),
        };
        to.push_whole("", encoded);
        Ok(())
    }

    fn needs_user_turn(&self, _: &Endpoint, _: &Transcript) -> bool {
        false
    }

    fn turn(&self, _: &Endpoint, turn: &Turn, body: &mut Value) -> Layout {
        match turn.tool_choice {
            Some(mode) if one_of(mode, "auto required none") => body.put("tool_choice", string(mode)),
            Some(name) if turn.offer.declares(name) => {
                body.put("tool_choice", object! { "type": "function", "name": string(name) });
            }
            Some(hosted) => body.put("tool_choice", object! { "type": string(hosted) }),
            None => {}
        }
        if !turn.system.is_empty() {
            body.put("instructions", string(turn.system));
        }
        body.put("stream", turn.prompt.stream);
        let clamp = turn.prompt.output_clamp.map(|clamp| clamp.max(LEAST_OUTPUT_LIMIT));
        Layout {
            history_key: "input",
            first_message: Json::Null,
            output_limit: clamp_output(body, "max_output_tokens", clamp),
        }
    }
}

fn call_id(call: &Item) -> Value {
    parts::call_id(call, call.call_id().len() <= 64 || call.is("providerData.type", "function_call"))
}

fn assistant_message(item: &Item) -> Value {
    let (id, data) = (item.text("id"), item.get("providerData"));
    let mut message = object! { "type": "message", "role": "assistant", "content": joined_words(parts_of(item)) };
    message.copy(data, "phase");
    message.copy(item, "phase");
    // Only this protocol gives a message such an id, or both an id and `providerData`. Any other goes as plain text.
    if id.starts_with("msg_") || !(id.is_empty() || data.is_null()) {
        for part in parts_of(item) {
            let mut encoded = match part.text("type") {
                "refusal" => object! { "type": "refusal", "refusal": string(words(part)) },
                _ => object! { "type": "output_text", "text": string(words(part)), "annotations": Vec::new() },
            };
            encoded.copy(part.get("providerData"), "annotations");
            encoded.fill(part.get("providerData"), "");
            message.add("content", encoded);
        }
        message.copy(item, "id status");
        message.fill(data, "phase created_by");
    }
    message
}

fn input_parts(parts: &[Value], is_message: bool) -> Result<Value, String> {
    let mut list = Vec::new();
    for part in parts {
        let mut encoded = match parts::read_part(Protocol::Responses, part)? {
            Part::Text(text) => object! { "type": "input_text", "text": string(text) },
            Part::Media(media) => {
                let (kind, key) = match (media.medium, media.source) {
                    (Medium::Audio, _) => return Err(unsupported(Protocol::Responses, "audio")),
                    (Medium::Image, Source::Id(_)) => ("input_image", "file_id"),
                    (Medium::Image, _) => ("input_image", "image_url"),
                    (Medium::File, Source::Id(_)) => ("input_file", "file_id"),
                    (Medium::File, Source::Url(_)) => ("input_file", "file_url"),
                    (Medium::File, Source::Base64(_)) => ("input_file", "file_data"),
                };
                let mut encoded = object! { "type": kind };
                encoded.put(key, media.reference());
                match media.medium {
                    Medium::Image if is_message => encoded.put("detail", "auto"),
                    Medium::File if key == "file_data" => encoded.put("filename", media.name()),
                    _ => {}
                }
                encoded.copy(part, "detail");
                encoded
            }
        };
        encoded.put_any("prompt_cache_breakpoint", part.get("promptCacheBreakpoint"));
        list.push(with_provider_fields(encoded, part));
    }
    Ok(list.into())
}
