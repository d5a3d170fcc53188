//! `ModelSettings` to the members of a request body.

use super::Protocol;
use crate::json::words::{cut, one_of, pieces};
use crate::json::{Json, Value};
use crate::text;

/// Settings that the loop acts on, or that are applied after the rest.
const HANDLED_ELSEWHERE: &str = "toolChoice timeoutMs retry preserveRawUsage providerData";

/// `places` has a `setting=path` pair for each setting that the protocol honours, with spaces between. The path is
/// empty if the codec reads the setting itself, and left out with its `=` if it is the setting's own name.
pub(super) fn translate(protocol: Protocol, places: &'static str, settings: &Value) -> Result<Value, String> {
    let mut body = Json::Map(Vec::new());
    let mut place = |name: &str, value: &Value| {
        let mut pairs = pieces(places, " ").map(|pair| cut(pair, "=").unwrap_or((pair, pair)));
        match pairs.find(|(setting, _)| *setting == name) {
            _ if value.is_null() => {}
            Some((_, "")) => {}
            Some((_, path)) if value.str() == "in-memory" => body.put(path, "in_memory"),
            Some((_, path)) => body.put(path, value),
            None if asks_nothing(name, value) || one_of(name, HANDLED_ELSEWHERE) => {}
            None => return Err(unsupported(protocol, &text!("modelSettings.", name))),
        }
        Ok(())
    };
    for (name, value) in settings.entries() {
        if one_of(name, "reasoning text") && matches!(value, Json::Map(_)) {
            for (inner, value) in value.entries() {
                place(&text!(name, ".", inner), value)?;
            }
        } else {
            place(name, value)?;
        }
    }
    Ok(body)
}

/// Whether the value is what a protocol without the setting does anyway.
fn asks_nothing(name: &str, value: &Value) -> bool {
    match name {
        "store" => value.as_bool() == Some(false),
        "parallelToolCalls" => value.as_bool() == Some(true),
        "truncation" => value.str() == "disabled",
        "frequencyPenalty" | "presencePenalty" => value.as_f64() == Some(0.0),
        _ => false,
    }
}

pub(super) fn unsupported(protocol: Protocol, what: &str) -> String {
    text!("The ", protocol.title(), " protocol cannot carry ") + what + ". Leave it out, or use another protocol."
}

/// The caller's `providerData`, to be laid over the body.
pub(super) fn provider_fields(protocol: Protocol, settings: &Value) -> Result<Value, String> {
    let mut fields = settings.get("providerData").clone();
    if protocol == Protocol::Responses {
        for wrapper in ["extra_body", "extraBody"] {
            let inner = fields.take(wrapper);
            fields.overlay(&inner);
        }
    }
    for (name, _) in fields.entries() {
        let advice = match &**name {
            name if one_of(name, "messages input contents stream") => "the run sets it.",
            name if one_of(name, "extraHeaders extra_headers") => "use the model's `headers` option.",
            name if one_of(name, "extraQuery extra_query") => "put the query in the model's `baseURL`.",
            _ => continue,
        };
        return Err(text!("modelSettings.providerData cannot hold `", name, "`: ") + advice);
    }
    Ok(fields)
}

/// An effort as a number of tokens, for models that take no effort.
pub(super) fn thinking_budget(effort: &str) -> u64 {
    match effort {
        "none" => 0,
        "minimal" => 1024,
        "low" => 2048,
        "" | "medium" => 8192,
        _ => 15_360,
    }
}
