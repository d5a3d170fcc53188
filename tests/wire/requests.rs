//! Addresses, settings, tools and schemas. `tests/sdk-types` checks whole bodies against the official SDKs' types.

use crate::invariants::{KEY, PROTOCOLS, body_text, endpoint};
use crate::{assert_json, json};
use flyball::history::Item;
use flyball::json::{Json, Value};
use flyball::object;
use flyball::wire::Protocol::*;
use flyball::wire::{Declaration, Encoder, Endpoint, Offer, Prompt, Protocol, Request};
use std::rc::Rc;

fn declare(schema: &str) -> Declaration {
    Declaration { name: "lookup".to_owned(), schema: schema.to_owned(), ..Declaration::default() }
}

fn offer(settings: &str) -> Offer {
    Offer { functions: vec![declare("{}")], settings: json(settings), ..Offer::default() }
}

fn request(endpoint: Endpoint, offer: Offer, prompt: Prompt) -> Result<Request, String> {
    Encoder::new(Rc::new(endpoint)).request(&[Item::user("go".to_owned())], &Rc::new(offer), &prompt)
}

fn body(endpoint: Endpoint, offer: Offer, prompt: Prompt) -> Value {
    json(&body_text(&request(endpoint, offer, prompt).unwrap()))
}

fn model(protocol: Protocol, name: &str) -> Endpoint {
    Endpoint { model: name.to_owned(), ..endpoint(protocol) }
}

fn clamp(tokens: u64) -> Prompt<'static> {
    Prompt { output_clamp: Some(tokens), ..Prompt::default() }
}

fn address(endpoint: Endpoint) -> (String, String) {
    let sent = endpoint.request_headers();
    let headers: Vec<_> = sent.entries().iter().map(|(name, value)| format!("{name}={}", value.str())).collect();
    (endpoint.url(true), headers.join(" ").replace(KEY, "KEY").replace("content-type=application/json ", ""))
}

#[test]
fn each_request_has_only_the_headers_that_its_provider_needs() {
    let expected = [
        ("chat/completions", "authorization=Bearer KEY"),
        ("responses", "authorization=Bearer KEY"),
        ("messages", "x-api-key=KEY anthropic-version=2023-06-01 anthropic-dangerous-direct-browser-access=true"),
        ("models/test-model:streamGenerateContent?alt=sse", "x-goog-api-key=KEY"),
    ];
    for (protocol, (path, headers)) in PROTOCOLS.into_iter().zip(expected) {
        let found = address(Endpoint { browser: true, ..endpoint(protocol) });
        assert_eq!(found, (format!("https://llm.test/v1/{path}"), headers.to_owned()));
    }
    let headers = object! { "x-api-key": Json::Null, "anthropic-version": "next" };
    assert_eq!(address(Endpoint { headers, ..endpoint(Anthropic) }).1, "anthropic-version=next");
}

#[test]
fn azure_keeps_its_query_and_gets_its_own_header() {
    let base = "https://r.openai.azure.com/openai/deployments/d";
    let found = address(Endpoint { base_url: format!("{base}?api-version=1"), ..endpoint(Chat) });
    assert_eq!(found, (format!("{base}/chat/completions?api-version=1"), "api-key=KEY".to_owned()));
}

#[test]
fn a_models_name_cannot_change_the_path() {
    let (url, _) = address(model(Gemini, "models/../files?é#"));
    assert_eq!(url, "https://llm.test/v1/models/..%2Ffiles%3F%C3%A9%23:streamGenerateContent?alt=sse");
}

#[test]
fn the_clamp_only_lowers_the_output_limit() {
    let keys = ["max_tokens", "max_output_tokens", "max_tokens", "maxOutputTokens"];
    for (protocol, key) in PROTOCOLS.into_iter().zip(keys) {
        for (settings, most, limit) in
            [("{}", 70, 70), (r#"{"maxTokens":50}"#, 70, 50), (r#"{"maxTokens":90}"#, 70, 70)]
        {
            let sent = request(endpoint(protocol), offer(settings), clamp(most)).unwrap();
            assert_eq!(sent.output_limit, Some(limit));
            assert!(body_text(&sent).contains(&format!("\"{key}\":{limit}")));
        }
    }
    let limit =
        |protocol, settings, most| request(endpoint(protocol), offer(settings), clamp(most)).unwrap().output_limit;
    assert_eq!(limit(Anthropic, "{}", 1_000_000), Some(16_384));
    assert_eq!(limit(Responses, "{}", 3), Some(16));
    assert_eq!(limit(Chat, r#"{"providerData":{"max_completion_tokens":900}}"#, 70), Some(70));
}

#[test]
fn openais_reasoning_models_get_the_limit_by_its_newer_name() {
    let sent = body(model(Chat, "gpt-5.1"), offer(r#"{"maxTokens":50}"#), clamp(70));
    assert_eq!((sent.get("max_completion_tokens").as_u64(), sent.get("max_tokens")), (Some(50), &Json::Null));
}

#[test]
fn reasoning_takes_the_form_that_the_model_knows() {
    let sent =
        |protocol, name, most| body(model(protocol, name), offer(r#"{"reasoning":{"effort":"medium"}}"#), clamp(most));
    assert_json(sent(Anthropic, "claude-opus-4-6", 9000).get("output_config"), r#"{"effort":"medium"}"#);
    assert_json(
        sent(Anthropic, "claude-haiku-4-5", 9000).get("thinking"),
        r#"{"type":"enabled","budget_tokens":8192}"#,
    );
    assert_json(
        sent(Anthropic, "claude-haiku-4-5", 4000).get("thinking"),
        r#"{"type":"enabled","budget_tokens":2000}"#,
    );
    assert_json(sent(Anthropic, "claude-haiku-4-5", 1000).get("thinking"), "null");
    let thinking = |name| sent(Gemini, name, 9000).get("generationConfig").get("thinkingConfig").clone();
    assert_json(&thinking("gemini-2.5-pro"), r#"{"thinkingBudget":8192}"#);
    assert_json(&thinking("gemini-3-flash"), r#"{"thinkingLevel":"MEDIUM"}"#);
}

#[test]
fn a_setting_that_cannot_be_honoured_is_refused() {
    for (protocol, settings, named) in [
        (Chat, r#"{"reasoning":{"summary":"auto"}}"#, "reasoning.summary"),
        (Chat, r#"{"truncation":"auto"}"#, "truncation"),
        (Responses, r#"{"frequencyPenalty":1}"#, "frequencyPenalty"),
        (Anthropic, r#"{"store":true}"#, "store"),
        (Gemini, r#"{"parallelToolCalls":false}"#, "parallelToolCalls"),
        (Chat, r#"{"providerData":{"messages":[]}}"#, "messages"),
        (Responses, r#"{"providerData":{"extraHeaders":{}}}"#, "`headers`"),
    ] {
        let refusal = request(endpoint(protocol), offer(settings), Prompt::default()).err().expect(settings);
        assert!(refusal.contains(named), "{refusal}");
    }
    let harmless =
        r#"{"store":false,"parallelToolCalls":true,"presencePenalty":0,"timeoutMs":5,"text":{"verbosity":null}}"#;
    assert!(
        PROTOCOLS.into_iter().all(|protocol| request(endpoint(protocol), offer(harmless), Prompt::default()).is_ok())
    );
}

#[test]
fn provider_fields_are_laid_over_ours() {
    let settings = r#"{"temperature":0,"providerData":{"generationConfig":{"topK":3},"tools":[{"googleSearch":{}}]}}"#;
    let sent = body(endpoint(Gemini), offer(settings), Prompt::default());
    assert_json(sent.get("generationConfig"), r#"{"temperature":0,"topK":3}"#);
    assert_json(sent.get("tools").at(1), r#"{"googleSearch":{}}"#);

    let caching = |settings| body(endpoint(Anthropic), offer(settings), Prompt::default()).take("cache_control");
    assert_json(&caching("{}"), r#"{"type":"ephemeral"}"#);
    assert_json(&caching(r#"{"providerData":{"cache_control":null}}"#), "null");
}

#[test]
fn tools_can_be_switched_off_or_forced() {
    let choosing = |choice| Prompt { tool_choice: Some(choice), ..Prompt::default() };
    let expected = [
        (r#""tool_choice":"none""#, r#""tool_choice":{"type":"function","function":{"name":"lookup"}}"#),
        (r#""tool_choice":"none""#, r#""tool_choice":{"type":"function","name":"lookup"}"#),
        (r#""tool_choice":{"type":"none"}"#, r#""tool_choice":{"type":"tool","name":"lookup"}"#),
        (r#"{"mode":"NONE"}"#, r#"{"mode":"ANY","allowedFunctionNames":["lookup"]}"#),
    ];
    for (protocol, (off, forced)) in PROTOCOLS.into_iter().zip(expected) {
        let sent = |offer, choice| request(endpoint(protocol), offer, choosing(choice)).map(|sent| body_text(&sent));
        let wrap_up = sent(offer("{}"), "none").unwrap();
        assert!(wrap_up.contains(off) && wrap_up.contains("lookup"), "{wrap_up}");
        assert!(sent(offer("{}"), "lookup").unwrap().contains(forced));
        assert!(!sent(Offer::default(), "none").unwrap().contains(off));
        assert!(sent(offer("{}"), "missing").is_err() && sent(Offer::default(), "required").is_err());
    }
}

#[test]
fn schemas_lose_only_what_the_provider_refuses() {
    let schema = r##"{"$schema":"x","type":"object","properties":{
        "pattern":{"type":"string","pattern":"^a"},"kind":{"const":"k"},"next":{"$ref":"#","description":"d"}}}"##;
    let answering = || Offer { output: Some(declare(schema)), ..Offer::default() };
    assert_json(
        body(endpoint(Anthropic), answering(), Prompt::default()).get("output_config").get("format").get("schema"),
        r##"{"type":"object","additionalProperties":false,"properties":{"kind":{"const":"k"},
            "pattern":{"type":"string","description":"{\"pattern\":\"^a\"}"},"next":{"$ref":"#","description":"d"}}}"##,
    );
    assert_json(
        body(endpoint(Gemini), answering(), Prompt::default()).get("generationConfig").get("responseJsonSchema"),
        r##"{"type":"object","properties":{"kind":{"enum":["k"]},
            "pattern":{"type":"string","description":"{\"pattern\":\"^a\"}"},"next":{"$ref":"#"}}}"##,
    );
    let with_tools = Offer { output: Some(declare(schema)), ..offer("{}") };
    let older = body(model(Gemini, "gemini-2.5-flash"), with_tools, Prompt::default());
    assert!(older.get("generationConfig").is_null());
    assert!(older.get("systemInstruction").get("parts").at(0).text("text").ends_with(schema));
}
