//! Writes `generateContent` requests.

use super::Gemini;
use crate::history::{Item, ItemKind};
use crate::json::string;
use crate::json::words::{mentions, one_of};
use crate::json::{Json, Value};
use crate::wire::encoder::{CONTINUE, Layout, RequestFormat, Turn, clamp_output};
use crate::wire::parts::{self, Part, Source, joined_words, parts_of, with_provider_fields, words};
use crate::wire::schema::{describe_refused, walk};
use crate::wire::settings::thinking_budget;
use crate::wire::transcript::Transcript;
use crate::wire::{Endpoint, Offer, Protocol};
use crate::{object, text};

impl RequestFormat for Gemini {
    fn setting_places(&self) -> &'static str {
        "temperature=generationConfig.temperature topP=generationConfig.topP \
         maxTokens=generationConfig.maxOutputTokens \
         frequencyPenalty=generationConfig.frequencyPenalty presencePenalty=generationConfig.presencePenalty \
         reasoning.effort= reasoning.summary="
    }

    fn offer(&self, endpoint: &Endpoint, offer: &Offer, body: &mut Value) -> Result<(), String> {
        let mut functions = Vec::new();
        for tool in &offer.functions {
            let mut schema = tool.parameters()?;
            walk(&mut schema, fit_schema);
            let (name, description) = (string(&tool.name), string(&tool.description));
            functions.push(object! { "name": name, "description": description, "parametersJsonSchema": schema });
        }
        if !functions.is_empty() {
            body.add("tools", object! { "functionDeclarations": functions });
        }
        if let Some(output) = offer.output.as_ref().filter(|_| !asks_for_json_in_words(endpoint, offer)) {
            let mut schema = output.parsed_schema()?;
            walk(&mut schema, fit_schema);
            body.put("generationConfig.responseMimeType", "application/json");
            body.put("generationConfig.responseJsonSchema", schema);
        }
        let reasoning = offer.settings.get("reasoning");
        let mut thinking = match reasoning.text("effort") {
            "" => Json::Null,
            effort if effort == "none" || is_before_3(endpoint) => {
                object! { "thinkingBudget": thinking_budget(effort) }
            }
            "xhigh" | "max" => object! { "thinkingLevel": "HIGH" },
            effort => object! { "thinkingLevel": effort.to_ascii_uppercase() },
        };
        if reasoning.has("summary") {
            thinking.put("includeThoughts", true);
        }
        body.put_any("generationConfig.thinkingConfig", &thinking);
        Ok(())
    }

    fn add(&self, endpoint: &Endpoint, to: &mut Transcript, item: &Item, call: &Item) -> Result<(), String> {
        let (parts, own) = (parts_of(item), item.dig("providerData.gemini"));
        match item.kind() {
            ItemKind::System => to.add_system(&joined_words(parts)),
            ItemKind::User => {
                let mut message = object! { "role": "user" };
                for part in parts.iter().filter(|part| !parts::is_text(part) || !words(part).is_empty()) {
                    message.add("parts", input_part(part)?);
                }
                if !message.get("parts").is_null() {
                    to.push(message);
                }
            }
            ItemKind::CallResult => {
                let text = parts::detach_media(parts, input_part, &mut to.attachments)?;
                let mut response = object! { "name": parts::call_name(call), "response": object! { "output": text } };
                // Only an id that Gemini gave. Without one, results are matched to calls by their order.
                response.copy(call.dig("providerData.gemini.functionCall"), "id");
                to.message("user").add("parts", object! { "functionResponse": response });
            }
            ItemKind::Assistant => {
                for part in parts.iter().filter(|part| !words(part).is_empty()) {
                    let mut encoded = object! { "text": string(words(part)) };
                    encoded.copy(part.dig("providerData.gemini"), "thoughtSignature");
                    add_model_part(to, encoded);
                }
            }
            ItemKind::Call => {
                let mut part = own.clone();
                part.put("functionCall.name", parts::call_name(item));
                part.put("functionCall.args", parts::arguments_object(item));
                let is_first = !to.open.get("parts").list().iter().any(|part| !part.get("functionCall").is_null());
                if is_first && own.is_null() && !is_before_3(endpoint) {
                    part.put("thoughtSignature", parts::UNSIGNED_CALL);
                }
                add_model_part(to, part);
            }
            ItemKind::Reasoning if !own.is_null() => {
                let mut part = object! { "text": joined_words(parts) };
                part.fill(own, "");
                add_model_part(to, part);
            }
            _ if !own.is_null() => add_model_part(to, own.clone()),
            _ => {}
        }
        Ok(())
    }

    fn attach(&self, _: &Endpoint, to: &mut Transcript) {
        let parts = std::mem::take(&mut to.attachments);
        to.push(object! { "role": "user", "parts": parts });
    }

    fn needs_user_turn(&self, _: &Endpoint, transcript: &Transcript) -> bool {
        transcript.is_empty() || transcript.ends_with_model()
    }

    fn turn(&self, endpoint: &Endpoint, turn: &Turn, body: &mut Value) -> Layout {
        let calling = match turn.tool_choice.filter(|_| !turn.offer.functions.is_empty()) {
            Some("auto") => object! { "mode": "AUTO" },
            Some("none") => object! { "mode": "NONE" },
            Some("required") => object! { "mode": "ANY" },
            Some(name) => object! { "mode": "ANY", "allowedFunctionNames": vec![string(name)] },
            None => Json::Null,
        };
        body.put_any("toolConfig.functionCallingConfig", &calling);
        if !turn.system.is_empty() {
            body.add("systemInstruction.parts", object! { "text": string(turn.system) });
        }
        if let Some(output) = turn.offer.output.as_ref().filter(|_| asks_for_json_in_words(endpoint, turn.offer)) {
            let ask = "Give your final answer as JSON alone, with no code fence. It must fit this JSON Schema: ";
            body.add("systemInstruction.parts", object! { "text": text!(ask, output.schema) });
        }
        let output_limit = clamp_output(body, "generationConfig.maxOutputTokens", turn.prompt.output_clamp);
        Layout { history_key: "contents", first_message: Json::Null, output_limit }
    }
}

fn is_before_3(endpoint: &Endpoint) -> bool {
    mentions(&endpoint.model, "gemini-1.|gemini-2.")
}

/// Older models refuse a response schema in a request that has tools.
fn asks_for_json_in_words(endpoint: &Endpoint, offer: &Offer) -> bool {
    is_before_3(endpoint) && !(offer.functions.is_empty() && offer.hosted_tools.is_empty())
}

fn add_model_part(to: &mut Transcript, part: Value) {
    if to.is_empty() {
        to.message("user").add("parts", object! { "text": CONTINUE });
    }
    to.message("model").add("parts", part);
}

fn input_part(part: &Value) -> Result<Value, String> {
    let encoded = match parts::read_part(Protocol::Gemini, part)? {
        Part::Text(text) => object! { "text": string(text) },
        Part::Media(media) => match (media.source, media.media_type) {
            (Source::Base64(data), kind) => {
                object! { "inlineData": object! { "mimeType": string(kind), "data": string(data) } }
            }
            (_, kind) => object! { "fileData": object! { "mimeType": string(kind), "fileUri": media.reference() } },
        },
    };
    Ok(with_provider_fields(encoded, part))
}

fn fit_schema(schema: &mut Value) {
    let only = schema.take("const");
    if !only.is_null() {
        schema.put("enum", vec![only]);
    }
    // Gemini refuses any keyword beside a reference, unless it starts with `$`.
    if !schema.get("$ref").is_null() {
        schema.members().retain(|(keyword, _)| keyword.starts_with('$'));
    }
    describe_refused(schema, |keyword, _| {
        let accepted = "$id $defs $ref $anchor definitions type format title description enum items prefixItems \
            minItems maxItems minimum maximum anyOf oneOf allOf properties additionalProperties required \
            propertyOrdering";
        one_of(keyword, accepted)
    });
}
