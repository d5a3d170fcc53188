//! Reads an error in any wrapping, says what kind it is, and keeps keys out of it.

use super::parts::is_plain;
use super::retry::{hinted_wait, leading_number};
use super::{Endpoint, Failure, FailureKind, Head};
use crate::Millis;
use crate::json::string;
use crate::json::words::{cut, mentions, one_of, pieces};
use crate::json::{self, Json, Value};
use crate::text;

const MAX_MESSAGE_BYTES: usize = 2000;

const CONTEXT_IS_FULL: &str = "context_length_exceeded|context length|context window|context size|context limit|\
    context_window|prompt is too long|prompt too long|input is too long|input token count|maximum prompt length|\
    maximum model length|reduce the length of the messages|model token limit";
const OUTPUT_LIMIT: &str = "max_tokens|max_completion_tokens|max_output_tokens|maxoutputtokens|max_new_tokens";
const TOO_HIGH: &str = "too large|too high|at most|less than|exceed|maximum|range|above|<=| > ";
const ALLOWANCE_IS_SPENT: &str = "billing_|credit balance|insufficient balance|insufficient credit|\
    insufficient_balance|credit_balance|spend_limit|spending limit|spending cap|usage_limit|exceeded_current_quota|\
    budget_exceeded|credits are depleted|usage limit|per-day|per day|daily quota|monthly quota";
const MAY_PASS: &str = "overload|server_error|api_error|rate_limit|rate limit|too_many_requests|timeout|timed out|\
    unavailable|internal|resource_exhausted|try again";

impl Failure {
    /// Whether a request that got this status is worth another try.
    pub fn may_pass(status: u16) -> bool {
        matches!(status, 408 | 409 | 429 | 500..)
    }

    /// What kind a reply is that a client library has turned into an error.
    pub fn kind_of(head: &Head, body: &str, now: Millis) -> FailureKind {
        Said::read(head, &embedded_json(body), now).1
    }

    /// `fetch`, or a read of the body, threw.
    pub fn network(endpoint: &Endpoint, detail: &str) -> Failure {
        let advice = match endpoint.browser {
            true => ". In a browser the likely cause is CORS: the server must allow this page's origin and headers.",
            false => "",
        };
        let host = endpoint.origin();
        let message = text!("The connection to ", host, " failed: ") + &shown(endpoint, detail) + advice;
        Failure { kind: FailureKind::Network, message, status: None, code: None, request_id: None, retry_after: None }
    }

    pub(super) fn read(endpoint: &Endpoint, head: &Head, body: &Json, now: Millis) -> Failure {
        let (mut said, mut kind, retry_after) = Said::read(head, body, now);
        if matches!(head.status, 0 | 300..400) {
            let target = endpoint.same_origin_url(head.header(&["location"]));
            kind = target
                .filter(|_| matches!(head.status, 307 | 308))
                .map_or(FailureKind::Permanent, FailureKind::Redirect);
            "the server redirected it. Only a 307 or 308 within the same origin is followed, and none in a browser, \
             so that the key goes nowhere else. Set baseURL to the final address."
                .clone_into(&mut said.message);
        } else if said.message.is_empty() {
            said.message = if body.is_blank() { "the server gave no reason".to_owned() } else { json::to_string(body) };
        }
        let message = shown(endpoint, &said.message);
        let status = said.status.filter(|status| *status > 0);
        let label =
            status.map_or(String::new(), |status| text!(" with status ", &json::to_string(&Json::Int(status.into()))));
        Failure {
            kind,
            message: text!("The model request failed", label, ": ") + &message,
            status,
            code: pieces(&said.codes, " ").find(|code| !code.is_empty()).map(|code| shown(endpoint, code)),
            request_id: request_id(endpoint, head, body),
            retry_after,
        }
    }
}

pub(super) fn request_id(endpoint: &Endpoint, head: &Head, body: &Json) -> Option<String> {
    let id = head.header(&["x-request-id", "request-id", "apim-request-id", "x-amzn-requestid", "x-goog-request-id"]);
    Some(id).filter(|id| !id.is_empty()).or(body.get("request_id").as_str()).map(|id| shown(endpoint, id))
}

/// The JSON in `text`, even inside an event or a sentence, or else the text itself.
pub(super) fn embedded_json(text: &str) -> Value {
    let inner = text
        .bytes()
        .position(|byte| byte == b'{')
        .zip(text.bytes().rposition(|byte| byte == b'}'))
        .and_then(|(start, end)| text.get(start..=end));
    match Json::parse(text).or_else(|_| Json::parse(inner.unwrap_or(""))) {
        Ok(json) => json.owned(),
        Err(_) => string(text.trim_ascii()),
    }
}

/// What the layers of an error say. Gateways wrap the provider's error in their own, often as a string.
#[derive(Default)]
struct Said {
    message: String,
    /// Codes and types, with spaces between.
    codes: String,
    status: Option<u16>,
    /// Google's typed details.
    details: Vec<Value>,
    layers: usize,
}

impl Said {
    /// With the kind of failure, and the wait that the server asks for.
    fn read(head: &Head, body: &Json, now: Millis) -> (Said, FailureKind, Option<Millis>) {
        let mut said = Said::default();
        said.gather(body, 0);
        said.status = if head.is_success() { said.status } else { Some(head.status) };
        let words = text!(start_of(&said.codes), " ", start_of(&said.message)).to_ascii_lowercase();
        let retry_after = hinted_wait(head, &said.details, &words, now);
        let kind = classify(said.status, &words, &said.details, retry_after.is_some());
        let kind = match (head.header(&["x-should-retry"]), kind) {
            ("true", FailureKind::Permanent) if !head.is_success() => FailureKind::Transient,
            ("false", FailureKind::Transient) => FailureKind::Permanent,
            (_, kind) => kind,
        };
        (said, kind, retry_after)
    }

    fn gather(&mut self, layer: &Json, depth: u8) {
        self.layers += usize::from(!layer.is_null());
        if self.layers > 100 || depth > 8 || self.message.len() > MAX_MESSAGE_BYTES {
            return;
        }
        if let Json::Str(text) = layer {
            match Json::parse(text) {
                Ok(inner) if !inner.each().first().unwrap_or(&inner).entries().is_empty() => {
                    self.gather(&inner, depth + 1)
                }
                _ if self.message.ends_with(&**text) => {}
                _ if self.message.is_empty() => self.message.push_str(text),
                _ => self.message = text!(self.message, ": ", text),
            }
            return;
        }
        for layer in layer.each().iter().take(4) {
            for key in pieces("code type status status_code statusCode details.error_code", " ") {
                let value = layer.dig(key);
                match value.as_u64().or(leading_number(value.str()).map(|(number, _)| number)) {
                    Some(number @ 400..600) => self.status = self.status.or(Some(number as u16)),
                    None if one_of(value.str(), " error failed response.failed response.error") => {}
                    None => self.codes = text!(start_of(&self.codes), start_of(value.str()), " "),
                    _ => {}
                }
            }
            for detail in layer.get("details").list().iter().take(16) {
                self.details.push(detail.owned());
            }
            let inner = "message Message msg error errors detail response.error metadata.raw base_resp.status_msg";
            for path in pieces(inner, " ") {
                self.gather(layer.dig(path), depth + 1);
            }
        }
        if self.message.is_empty() {
            self.message.push_str(layer.at(0).str());
        }
    }
}

fn classify(status: Option<u16>, words: &str, details: &[Value], has_hint: bool) -> FailureKind {
    // A rate limit also speaks of tokens and maximums.
    if status != Some(429) && !mentions(words, "rate_limit") {
        if let Some(kind) = output_limit_too_high(words) {
            return kind;
        }
        if mentions(words, CONTEXT_IS_FULL) {
            return FailureKind::ContextOverflow;
        }
    }
    // Gemini suggests a wait of seconds even when the quota is a day's, or none at all.
    let mut quotas = details.iter().flat_map(|detail| detail.get("violations").list());
    let is_spent = quotas.any(|quota| mentions(quota.text("quotaId"), "PerDay") || quota.is("quotaValue", "0"))
        || mentions(words, "insufficient_quota|request too large|, limit: 0")
        || (!has_hint && mentions(words, ALLOWANCE_IS_SPENT))
        // Google has these words for a minute's quota too.
        || (!has_hint && mentions(words, "exceeded your current quota") && !mentions(words, "resource_exhausted"));
    let may_pass = match status {
        Some(status) => Failure::may_pass(status) || mentions(words, "overloaded"),
        None => mentions(words, MAY_PASS),
    };
    if may_pass && !is_spent { FailureKind::Transient } else { FailureKind::Permanent }
}

fn output_limit_too_high(words: &str) -> Option<FailureKind> {
    let after = |phrases: &str| {
        let rest = pieces(phrases, "|").find_map(|phrase| cut(words, phrase))?.1;
        leading_number(rest.strip_prefix(" `").unwrap_or(rest).trim_ascii_start()).map(|(number, _)| number)
    };
    let before = |phrase: &str| {
        let start = cut(words, phrase)?.0.bytes().rposition(|byte| !byte.is_ascii_digit())? + 1;
        leading_number(words.get(start..)?).map(|(number, _)| number)
    };
    let names_limit = mentions(words, OUTPUT_LIMIT) && mentions(words, TOO_HIGH);
    if !(names_limit || mentions(words, " in the completion| for the completion| in the output"))
        || mentions(words, "unsupported|not supported|budget_tokens|minimum|at least 1,")
    {
        return None;
    }
    let input = after("context limit:|request has|prompt contains at least");
    let most = match input
        .or_else(|| pieces(" in the messages| of text input| tokens from the input", "|").find_map(before))
    {
        Some(input) => {
            match after("context length is|context length of| > ").map(|context| context.saturating_sub(input)) {
                Some(0) => return Some(FailureKind::ContextOverflow),
                room => room,
            }
        }
        None => after("at most|or equal to|<=| > ").or_else(|| before(" (exclusive)")?.checked_sub(1)),
    };
    Some(FailureKind::OutputLimitTooHigh { most })
}

/// `text` without the endpoint's secrets, and short enough to show.
fn shown(endpoint: &Endpoint, text: &str) -> String {
    let mut text = text.to_owned();
    for secret in endpoint.secrets() {
        let (mut clean, mut rest) = (String::new(), &*text);
        while let Some((before, after)) = cut(rest, secret) {
            clean.push_str(before);
            // A placeholder key such as "x" must not garble every word that holds it.
            let is_inside_word = secret.len() < 8
                && (clean.bytes().next_back().is_some_and(is_plain) || after.bytes().next().is_some_and(is_plain));
            clean.push_str(if is_inside_word { secret } else { "[redacted]" });
            rest = after;
        }
        text = clean + rest;
    }
    text!(start_of(&text), if text.len() > MAX_MESSAGE_BYTES { "…" } else { "" })
}

fn start_of(text: &str) -> &str {
    (0..4)
        .find_map(|back| text.get(..MAX_MESSAGE_BYTES - back))
        .filter(|_| text.len() > MAX_MESSAGE_BYTES)
        .unwrap_or(text)
}
