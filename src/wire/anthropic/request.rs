//! Writes Messages requests.

use super::Anthropic;
use crate::history::{Item, ItemKind};
use crate::json::string;
use crate::json::words::{mentions, one_of};
use crate::json::{Json, Value};
use crate::object;
use crate::wire::encoder::{CONTINUE, Layout, RequestFormat, Turn, clamp_output};
use crate::wire::parts::{self, Medium, Part, Source, joined_words, parts_of, with_provider_fields, words};
use crate::wire::reader::decode;
use crate::wire::schema::{describe_refused, walk};
use crate::wire::settings::{thinking_budget, unsupported};
use crate::wire::transcript::Transcript;
use crate::wire::{Endpoint, Offer, Protocol};

/// The protocol requires a limit. This one stays under the size at which Anthropic insists on streaming.
const DEFAULT_OUTPUT_LIMIT: u64 = 16_384;
const LEAST_THINKING_BUDGET: u64 = 1024;

impl RequestFormat for Anthropic {
    fn setting_places(&self) -> &'static str {
        "temperature topP=top_p maxTokens=max_tokens parallelToolCalls= reasoning.effort= reasoning.summary="
    }

    fn offer(&self, endpoint: &Endpoint, offer: &Offer, body: &mut Value) -> Result<(), String> {
        body.put("model", &endpoint.model);
        // Marks the end of each request for the cache, so that the next one reads its whole history from there.
        body.put("cache_control.type", "ephemeral");
        // Not `strict`: Anthropic allows only a few such tools, and the loop checks arguments anyway.
        for tool in &offer.functions {
            let mut schema = tool.parameters()?;
            describe_refused(&mut schema, |keyword, _| !one_of(keyword, "$schema anyOf oneOf allOf"));
            let (name, description) = (string(&tool.name), string(&tool.description));
            body.add("tools", object! { "name": name, "description": description, "input_schema": schema });
        }
        if let Some(output) = &offer.output {
            let mut schema = output.parsed_schema()?;
            walk(&mut schema, fit_output_schema);
            body.put("output_config.format", object! { "type": "json_schema", "schema": schema });
        }
        let reasoning = offer.settings.get("reasoning");
        let (effort, wants_summary) = (reasoning.text("effort"), !reasoning.get("summary").is_null());
        if !offer.settings.dig("providerData.thinking").is_null() || (effort.is_empty() && !wants_summary) {
            return Ok(());
        }
        if effort == "none" {
            body.put("thinking.type", "disabled");
        } else if mentions(&endpoint.model, "claude-3|-4-0|-4-1|-4-5|-4-2025") {
            // Models before 4.6 take a number of tokens in place of an effort.
            body.put("thinking", object! { "type": "enabled", "budget_tokens": thinking_budget(effort) });
        } else {
            body.put("thinking.type", "adaptive");
            if wants_summary {
                body.put("thinking.display", "summarized");
            }
            if !effort.is_empty() {
                body.put("output_config.effort", string(if effort == "minimal" { "low" } else { effort }));
            }
        }
        Ok(())
    }

    fn add(&self, endpoint: &Endpoint, to: &mut Transcript, item: &Item, call: &Item) -> Result<(), String> {
        let (parts, own) = (parts_of(item), item.dig("providerData.anthropic"));
        match item.kind() {
            ItemKind::System => to.add_system(&joined_words(parts)),
            ItemKind::User => {
                for block in input_blocks(parts)? {
                    to.message("user").add("content", block);
                }
            }
            ItemKind::CallResult => {
                let mut result = object! { "type": "tool_result", "tool_use_id": call_id(call) };
                let content = match parts {
                    [only] if parts::is_text(only) && only.get("providerData").is_null() => string(words(only)),
                    _ => input_blocks(parts)?.into(),
                };
                if !content.is_blank() {
                    result.put("content", content);
                }
                to.message("user").add("content", with_provider_fields(result, item));
            }
            ItemKind::Assistant => {
                for part in parts.iter().filter(|part| !is_blank_text(words(part))) {
                    let mut block = object! { "type": "text", "text": string(words(part)) };
                    block.fill(part.dig("providerData.anthropic"), "");
                    add_model_block(to, block);
                }
            }
            ItemKind::Call => {
                let (name, input) = (parts::call_name(item), parts::arguments_object(item));
                let mut block = object! { "type": "tool_use", "id": call_id(item), "name": name, "input": input };
                block.fill(own, "");
                add_model_block(to, block);
            }
            // Claude refuses thinking without its signature. Other servers sign none, and still want it back.
            ItemKind::Reasoning if own.first_of("signature data").is_null() && mentions(&endpoint.model, "claude") => {}
            ItemKind::Reasoning if own.is("type", "thinking") => {
                let block = object! { "type": "thinking", "thinking": joined_words(parts), "signature": string(own.text("signature")) };
                add_model_block(to, block);
            }
            _ if !own.is_null() => add_model_block(to, own.clone()),
            _ => {}
        }
        Ok(())
    }

    // Newer models refuse to go on from their own text. A turn that a server's tool paused goes back as it is.
    fn needs_user_turn(&self, _: &Endpoint, transcript: &Transcript) -> bool {
        let mut blocks = transcript.open.get("content").list().iter();
        transcript.is_empty()
            || (transcript.ends_with_model() && blocks.all(|block| block.is("type", "text thinking redacted_thinking")))
    }

    fn turn(&self, _: &Endpoint, turn: &Turn, body: &mut Value) -> Layout {
        let is_serial = turn.offer.settings.get("parallelToolCalls").as_bool() == Some(false);
        match turn.tool_choice {
            Some(mode @ ("auto" | "none")) => body.put("tool_choice", object! { "type": string(mode) }),
            Some("required") => body.put("tool_choice", object! { "type": "any" }),
            Some(name) => body.put("tool_choice", object! { "type": "tool", "name": string(name) }),
            None => {}
        }
        if is_serial && turn.has_tools && body.dig("tool_choice.type").str() != "none" {
            body.slot("tool_choice").fill(&object! { "type": "auto", "disable_parallel_tool_use": true }, "");
        }
        if !is_blank_text(turn.system) {
            body.put("system", string(turn.system));
        }
        body.put("stream", turn.prompt.stream);

        let budget = body.dig("thinking.budget_tokens").as_u64();
        body.fill(&object! { "max_tokens": DEFAULT_OUTPUT_LIMIT.saturating_add(budget.unwrap_or(0)) }, "");
        let output_limit = clamp_output(body, "max_tokens", turn.prompt.output_clamp);
        // The budget must stay below the limit, and should leave room for an answer.
        match budget.zip(output_limit) {
            Some((budget, limit)) if budget < limit => {}
            Some((_, limit)) if limit > LEAST_THINKING_BUDGET => {
                body.put("thinking.budget_tokens", (limit / 2).max(LEAST_THINKING_BUDGET));
            }
            Some(_) => drop(body.take("thinking")),
            None => {}
        }
        Layout { history_key: "messages", first_message: Json::Null, output_limit }
    }
}

/// Anthropic refuses a text block that is empty or all white space.
fn is_blank_text(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

fn call_id(call: &Item) -> Value {
    parts::call_id(call, call.call_id().bytes().all(parts::is_plain))
}

fn add_model_block(to: &mut Transcript, block: Value) {
    if to.is_empty() {
        to.message("user").add("content", object! { "type": "text", "text": CONTINUE });
    }
    to.message("assistant").add("content", block);
}

fn input_blocks(parts: &[Value]) -> Result<Vec<Value>, String> {
    let mut blocks = Vec::new();
    for part in parts {
        let block = match parts::read_part(Protocol::Anthropic, part)? {
            Part::Text(text) if is_blank_text(text) => continue,
            Part::Text(text) => object! { "type": "text", "text": string(text) },
            Part::Media(media) => {
                let source = match media.source {
                    _ if media.medium == Medium::Audio => return Err(unsupported(Protocol::Anthropic, "audio")),
                    Source::Url(url) => object! { "type": "url", "url": string(url) },
                    Source::Id(id) => object! { "type": "file", "file_id": string(id) },
                    Source::Base64(data) if mentions(media.media_type, "text/|json") => {
                        let text = decode_base64(data).ok_or("The data of a text file must be base64.")?;
                        object! { "type": "text", "media_type": "text/plain", "data": string(&decode(&text)) }
                    }
                    Source::Base64(data) => {
                        object! { "type": "base64", "media_type": string(media.media_type), "data": string(data) }
                    }
                };
                if media.medium == Medium::Image || media.media_type.starts_with("image/") {
                    object! { "type": "image", "source": source }
                } else {
                    let mut document = object! { "type": "document", "source": source };
                    document.put_any("title", media.filename);
                    document
                }
            }
        };
        blocks.push(with_provider_fields(block, part));
    }
    Ok(blocks)
}

/// Anthropic takes a text file only as text. The `base64` crate would add 3 kB to every page for this one use.
fn decode_base64(data: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut bits, mut count) = (Vec::new(), 0, 0);
    for digit in data.bytes().filter(|byte| *byte > b' ' && *byte != b'=') {
        bits = bits << 6 | memchr::memchr(digit, b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")?;
        count += 6;
        if count >= 8 {
            count -= 8;
            bytes.push((bits >> count) as u8);
        }
    }
    Some(bytes)
}

/// Structured output takes few keywords, and only closed objects.
fn fit_output_schema(schema: &mut Value) {
    let alternatives = schema.take("oneOf");
    schema.put_any("anyOf", &alternatives);
    describe_refused(schema, |keyword, value| match keyword {
        "format" => one_of(value.str(), "date-time time date duration email hostname uri ipv4 ipv6 uuid"),
        "minItems" => value.as_u64() <= Some(1),
        "additionalProperties" => value.is_blank(),
        _ => one_of(
            keyword,
            "type title description properties required items enum const anyOf allOf $ref $defs definitions",
        ),
    });
    if schema.get("type").each().iter().any(|kind| kind.str() == "object") {
        schema.put("additionalProperties", false);
    }
}
