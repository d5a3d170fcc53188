//! Errors: their words, their kind, and whether and when they are retried.

use crate::invariants::{KEY, endpoint, head, read};
use crate::{json, sse};
use flyball::object;
use flyball::wire::FailureKind::{self, *};
use flyball::wire::{Endpoint, Failure, Head, Protocol, RetrySettings};

fn failure(status: u16, headers: &str, body: &str) -> Failure {
    let headers = json(headers).entries().iter().map(|(name, value)| format!("{name}\n{}\n", value.str())).collect();
    let head = Head { status, headers };
    read(endpoint(Protocol::Chat), &head, body.as_bytes(), usize::MAX).outcome.unwrap_err()
}

fn kind(status: u16, message: &str) -> FailureKind {
    failure(status, "{}", &flyball::json::to_string(&object! { "error": object! { "message": message } })).kind
}

#[test]
fn the_providers_words_are_found_in_any_wrapping() {
    for body in [
        r#"{"error":{"message":"no \"luck\""}}"#,
        r#"{"error":"no \"luck\""}"#,
        r#"[{"error":{"message":"no \"luck\""}}]"#,
        r#"{"object":"error","message":"no \"luck\""}"#,
        r#"{"detail":[{"msg":"no \"luck\""}]}"#,
        r#"{"errors":[{"message":"no \"luck\""}]}"#,
        r#"{"error":{"message":"{\"error\":{\"message\":\"no \\\"luck\\\"\"}}"}}"#,
        r#"{"base_resp":{"status_code":1008,"status_msg":"no \"luck\""}}"#,
        "event: error\ndata: {\"message\":\"no \\\"luck\\\"\"}\n\n",
        "event: error\ndata: {\"error\":{\"message\":\"no \\\"luck\\\"\"}}",
    ] {
        assert_eq!(failure(400, "{}", body).message, "The model request failed with status 400: no \"luck\"");
        assert_eq!(failure(200, "{}", body).message, "The model request failed: no \"luck\"", "{body}");
    }
    assert!(failure(502, "{}", "Bad gateway").message.ends_with("502: Bad gateway"));
}

#[test]
fn a_failure_carries_its_status_code_and_request_id() {
    let found =
        failure(401, r#"{"request-id":"req_1"}"#, r#"{"type":"error","error":{"type":"authentication_error"}}"#);
    assert_eq!(found.status, Some(401));
    assert_eq!((found.code.as_deref(), found.request_id.as_deref()), (Some("authentication_error"), Some("req_1")));
}

#[test]
fn statuses_say_whether_waiting_may_help() {
    for status in [408, 409, 429, 500, 503, 529] {
        assert_eq!(kind(status, "no"), Transient);
        assert_eq!(failure(200, "{}", &format!(r#"{{"error":{{"code":"{status}"}}}}"#)).kind, Transient);
    }
    for status in [400, 401, 402, 403, 404, 413, 422] {
        assert_eq!(kind(status, "no"), Permanent);
    }
    assert_eq!(kind(429, "Your credit balance is too low"), Permanent);
    assert_eq!(kind(429, "Request too large for gpt-4o on tokens per min: Limit 30000, Requested 40000"), Permanent);
    assert_eq!(kind(429, "Rate limit reached: reduce the prompt length or the maximum max_tokens"), Transient);
}

#[test]
fn a_full_context_is_told_from_an_output_limit_that_is_too_high() {
    for message in [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        "This model's maximum context length is 8192 tokens. However, you requested 9100 tokens (9000 in the messages, 100 in the completion).",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "the request exceeds the available context size, try increasing it",
        "Your input exceeds the context window of this model.",
    ] {
        assert_eq!(kind(400, message), ContextOverflow, "{message}");
    }
    for (most, message) in [
        (
            16384,
            "max_tokens is too large: 90000. This model supports at most 16384 completion tokens, whereas you provided 90000.",
        ),
        (64000, "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens"),
        (8192, "`max_tokens` must be less than or equal to `8192`"),
        (
            8192,
            "it has a maxOutputTokens value of 90000 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
        ),
        (1000, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000, decrease input length"),
        (
            192,
            "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (8000 in the messages, 1000 in the completion).",
        ),
        (
            96,
            "'max_tokens' is too large: 500. This model's maximum context length is 4096 tokens and your request has 4000 input tokens (500 > 4096 - 4000).",
        ),
    ] {
        assert_eq!(kind(400, message), OutputLimitTooHigh { most: Some(most) }, "{message}");
    }
    assert_eq!(kind(400, "Invalid max_tokens value, the valid range is [1, 8192]"), OutputLimitTooHigh { most: None });
    assert_eq!(kind(400, "Unsupported parameter: 'max_tokens' is not supported with this model."), Permanent);
    assert_eq!(kind(400, "Invalid 'max_output_tokens': integer below minimum value."), Permanent);
}

#[test]
fn each_form_of_retry_hint_is_read() {
    for (wait, headers, body) in [
        (Some(2000), r#"{"retry-after":"2"}"#, ""),
        (Some(1500), r#"{"retry-after":"1.5"}"#, ""),
        (Some(20), r#"{"retry-after":"9","retry-after-ms":"20"}"#, ""),
        (Some(10_000), r#"{"retry-after":"Tue, 14 Nov 2023 22:13:30 GMT"}"#, ""),
        (Some(9_164_800_000), r#"{"retry-after":"Thu, 29 Feb 2024 00:00:00 GMT"}"#, ""),
        (Some(0), r#"{"retry-after":"Thu, 01 Jan 2015 00:00:00 GMT"}"#, ""),
        (Some(90_500), r#"{"x-ratelimit-remaining-tokens":"0","x-ratelimit-reset-tokens":"1m30.5s"}"#, ""),
        (None, r#"{"x-ratelimit-remaining-tokens":"5","x-ratelimit-reset-tokens":"6m0s"}"#, ""),
        (Some(25), "{}", r#"{"error":{"details":[{"retryDelay":"0.025s"}]}}"#),
        (Some(120), "{}", "Please try again in 120ms. Visit the docs."),
        (Some(6000), "{}", "Please retry after 6 seconds."),
        (None, r#"{"retry-after":"soon"}"#, "Try again in a while"),
        (None, r#"{"retry-after":"-1"}"#, ""),
    ] {
        assert_eq!(failure(429, headers, body).retry_after, wait, "{headers} {body}");
    }
}

#[test]
fn retries_back_off_with_jitter_and_run_out() {
    let (defaults, busy) = (RetrySettings::default(), failure(503, "{}", ""));
    assert_eq!([0, 1, 2].map(|made| defaults.wait(&busy, made, 0.0, false)), [Some(500), Some(1000), None]);
    assert_eq!(defaults.wait(&busy, 0, 0.5, false), Some(437));

    let own = r#"{"maxRetries":4,"backoff":{"initialDelayMs":10,"multiplier":3,"maxDelayMs":50,"jitter":false}}"#;
    let own: RetrySettings = json(own).decode().unwrap();
    assert_eq!([0, 1, 3, 4].map(|made| own.wait(&busy, made, 0.9, false)), [Some(10), Some(30), Some(50), None]);

    let refused = failure(400, "{}", "");
    assert_eq!([false, true].map(|forced| defaults.wait(&refused, 0, 0.0, forced)), [None, Some(500)]);
    let hinted = |seconds| failure(429, &format!(r#"{{"retry-after":"{seconds}"}}"#), "");
    assert_eq!([60, 61].map(|seconds| defaults.wait(&hinted(seconds), 0, 0.9, false)), [Some(60_000), None]);
}

#[test]
fn only_a_redirect_within_the_origin_is_followed() {
    let redirect = |status, location: &str| failure(status, &format!(r#"{{"location":"{location}"}}"#), "").kind;
    for location in ["/v2/chat", "https://llm.test/v2/chat"] {
        assert_eq!(redirect(307, location), Redirect("https://llm.test/v2/chat".to_owned()));
        assert_eq!(redirect(302, location), Permanent);
    }
    for location in [
        "//other.test/",
        "https://llm.test.other.test/",
        "https://llm.test@other.test/",
        "https://llm.test:8443/",
        "http://llm.test/",
        "",
    ] {
        assert_eq!(redirect(308, location), Permanent, "{location}");
    }
    assert!(failure(0, "{}", "").message.contains("redirected"));
}

#[test]
fn no_failure_or_event_shows_a_secret() {
    let endpoint = Endpoint {
        base_url: "https://llm.test/v1?api-version=1&code=query-secret".to_owned(),
        headers: object! { "proxy-authorization": "Basic header-secret" },
        ..endpoint(Protocol::Chat)
    };
    let said = format!("{KEY} query-secret header-secret");
    let body = sse(&[&format!(r#"{{"error":{{"message":"{said}","code":"{KEY}"}}}}"#)]);
    let seen = format!("{:?}", (read(endpoint.clone(), &head(200), &body, 1), Failure::network(&endpoint, &said)));
    assert!(seen.contains("[redacted] [redacted] [redacted]") && !seen.contains(KEY) && !seen.contains("-secret"));

    let placeholder = Endpoint { api_key: Some("x".to_owned()), ..endpoint };
    assert!(Failure::network(&placeholder, "unexpected key x").message.ends_with("unexpected key [redacted]"));
}

#[test]
fn a_network_failure_mentions_cors_only_in_a_browser() {
    for browser in [false, true] {
        let failure = Failure::network(&Endpoint { browser, ..endpoint(Protocol::Chat) }, "Failed to fetch");
        assert_eq!((failure.kind, failure.message.contains("CORS")), (Network, browser));
    }
}
