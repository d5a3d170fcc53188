//! Reads Chat Completions chunks and bodies.

use super::{Chat, calls};
use crate::history::Usage;
use crate::json::words::{mentions, one_of, pieces};
use crate::json::{Json, Value, string};
use crate::wire::Finish;
use crate::wire::draft::{Block, Counts, Draft, Fault, Feed, Kind, add_part, fault, usage_with_total};
use crate::wire::reader::ReplyFormat;
use crate::{object, text};
use std::borrow::Cow;

const COUNTS: [&str; 6] = [
    "prompt_tokens input_tokens",
    "completion_tokens output_tokens",
    "prompt_tokens_details.cached_tokens prompt_cache_hit_tokens cached_tokens",
    "prompt_tokens_details.cache_write_tokens cache_creation_input_tokens",
    "completion_tokens_details.reasoning_tokens reasoning_tokens",
    "total_tokens",
];

const CUT: &str = "length LENGTH max_tokens MAX_TOKENS max_output_tokens model_length";

impl ReplyFormat for Chat {
    fn read(&self, draft: &mut Draft, event: &Json, feed: &mut Feed) -> Result<(), Fault> {
        draft.name_response(event.text("id"));
        // Groq has its own place for it.
        draft.count(event.get("x_groq").get("usage"), &COUNTS);
        // GitHub Copilot spreads one reply over choices that have no index, and gateways to Bedrock give a call's
        // choice the index of its block. Otherwise a later choice is an alternative, and is skipped.
        let (choices, offer) = (event.get("choices").list(), draft.offer.clone());
        let is_sole = || choices.len() == 1 && offer.settings.get("providerData").get("n").is_null();
        let is_ours = |choice: &&Json| {
            choice.get("index").as_u64().unwrap_or(0) == 0
                || (is_sole() && choice.has("message delta.tool_calls finish_reason"))
        };
        let read = choices.iter().filter(is_ours).try_for_each(|choice| read_choice(draft, choice, feed));
        draft.count(event.get("usage"), &COUNTS);
        read
    }

    fn items(&self, draft: &Draft) -> Vec<Value> {
        let mut items = Vec::new();
        let has_calls = draft.find(&|block| block.kind == Kind::Call).is_some();
        for kind in [Kind::Reasoning, Kind::Text, Kind::Refusal] {
            for block in draft.blocks.iter().filter(|block| block.kind == kind) {
                if kind == Kind::Reasoning {
                    if has_calls || !block.text.is_empty() || !block.data.is_null() {
                        items.push(reasoning_item(block));
                    }
                } else {
                    let mut part = block.part();
                    part.put_any("providerData", &block.data);
                    add_part(&mut items, part);
                }
            }
        }
        if !draft.tags.unfinished_answer().is_empty() {
            add_part(&mut items, object! { "type": "output_text", "text": string(draft.tags.unfinished_answer()) });
        }
        let mut calls: Vec<Cow<Block>> = Vec::new();
        for block in draft.blocks.iter().filter(|block| block.kind == Kind::Call) {
            match calls.last_mut() {
                // Arguments or a signature under an index that never got a name belong to the call before.
                Some(last) if block.name.is_empty() && (block.id.is_empty() || block.text.is_empty()) => {
                    last.to_mut().text.push_str(&block.text);
                    last.to_mut().data.fill(&block.data, "");
                }
                None if block.name.is_empty() && block.id.is_empty() && block.text.is_empty() => {}
                _ => calls.push(Cow::Borrowed(block)),
            }
        }
        for call in &calls {
            let mut item = call.call_item();
            let mut own = object! { "type": "function" };
            own.fill(&call.data, "");
            item.append("providerData", own);
            items.push(item);
        }
        for item in items.iter_mut().filter(|item| item.text("type") != "reasoning" && !draft.response_id.is_empty()) {
            item.append("id", &draft.response_id);
        }
        items
    }

    fn usage(&self, counts: Counts) -> Usage {
        usage_with_total(counts)
    }
}

fn read_choice(draft: &mut Draft, choice: &Json, feed: &mut Feed) -> Result<(), Fault> {
    // Moonshot's place for it.
    draft.count(choice.get("usage"), &COUNTS);
    if !choice.get("error").is_blank() {
        return Err(choice.get("error").owned());
    }
    let (delta, message) = (choice.get("delta"), choice.get("message"));
    if draft.whole && !message.is_null() {
        read_message(draft, message, true, feed)?;
        draft.finish.get_or_insert_default();
    } else if delta.is_blank() && !message.is_null() {
        read_message(draft, &unstreamed(draft, message), true, feed)?;
    } else {
        read_message(draft, delta, false, feed)?;
    }
    let finish = match choice.text("finish_reason") {
        "" | "null" => return Ok(()),
        "stop" | "tool_calls" if choice.get("native_finish_reason").is_null() => Finish::Complete,
        _ => unusual_finish(choice)?,
    };
    // A closing chunk may say "stop" after the one that said "length".
    if matches!(draft.finish, None | Some(Finish::Complete)) {
        draft.finish = Some(finish);
    }
    Ok(())
}

#[cold]
fn unusual_finish(choice: &Json) -> Result<Finish, Fault> {
    Ok(match choice.text("finish_reason") {
        // OpenRouter may say "tool_calls" for a reply that was cut, and keep the provider's word apart.
        _ if choice.is("finish_reason", CUT) || choice.is("native_finish_reason", CUT) => Finish::Truncated,
        reason if one_of(reason, "content_filter refusal sensitive safety") => Finish::Refused(reason.to_owned()),
        reason if one_of(reason, "error network_error abort insufficient_system_resource") => {
            return Err(fault("server_error", &text!("the reply ended with the reason \"", reason, "\"")));
        }
        reason if mentions(reason, "MALFORMED_FUNCTION_CALL") => Finish::Unfinished,
        _ => Finish::Complete,
    })
}

/// A stream may repeat the whole message after its deltas. Only what they left out is news.
#[cold]
fn unstreamed(draft: &Draft, message: &Json) -> Value {
    let mut news = message.owned();
    for block in draft.blocks.iter().filter(|block| block.kind == Kind::Call || !block.text.is_empty()) {
        let streamed = match block.kind {
            Kind::Call => "tool_calls function_call",
            Kind::Reasoning => "reasoning_content reasoning reasoning_text reasoning_details thinking_blocks",
            _ => "content refusal annotations",
        };
        pieces(streamed, " ").for_each(|key| drop(news.take(key)));
    }
    news
}

fn read_message(draft: &mut Draft, message: &Json, is_whole: bool, feed: &mut Feed) -> Result<(), Fault> {
    if message.entries().iter().any(|(key, _)| key.starts_with("reasoning")) {
        read_reasoning(draft, message, feed)?;
    }
    for (key, value) in message.entries().iter().filter(|(_, value)| !value.is_blank()) {
        match &**key {
            "content" => {
                for part in value.each() {
                    // Mistral's reasoning is a part of the content.
                    for thought in part.get("thinking").each() {
                        add_text(draft, Kind::Reasoning, "content", text_of(thought), feed)?;
                    }
                    if part.as_str().is_some() || part.is("type", "text output_text") {
                        add_content(draft, text_of(part), feed)?;
                    }
                    add_text(draft, Kind::Refusal, "", part.text("refusal"), feed)?;
                }
            }
            "refusal" => add_text(draft, Kind::Refusal, "", value.str(), feed)?,
            "tool_calls" | "function_call" if key == "tool_calls" || message.get("tool_calls").is_blank() => {
                for call in value.each() {
                    calls::read(draft, call, is_whole, feed)?;
                }
            }
            "reasoning_details" => add_details(draft, "reasoning_details", value, is_whole)?,
            "thinking_blocks" => add_details(draft, "thinking_blocks", value, is_whole)?,
            "reasoning_opaque" | "encrypted_content" | "extra_content" => {
                let at = draft.latest(Kind::Reasoning)?;
                draft.keep(at).copy(message, "reasoning_opaque encrypted_content extra_content");
            }
            _ => {}
        }
    }
    for annotation in message.get("annotations").list() {
        if let Some(at) = draft.find(&|block| block.kind == Kind::Text) {
            draft.keep(at).add("annotations", annotation.owned());
        }
    }
    if is_whole && draft.blocks.is_empty() && message.get("content").as_str().is_some() {
        draft.open(Kind::Text, None)?;
    }
    Ok(())
}

#[inline(never)]
fn read_reasoning(draft: &mut Draft, message: &Json, feed: &mut Feed) -> Result<(), Fault> {
    // Servers that send the reasoning under two names send the same text twice.
    let fields = ["reasoning_content", "reasoning", "reasoning_text"];
    if let Some(field) = fields.iter().find(|field| !message.text(field).is_empty()) {
        add_text(draft, Kind::Reasoning, field, message.text(field), feed)?;
    } else if message.get("reasoning_content").as_str().is_some() {
        // DeepSeek wants it back beside the calls even when it is empty.
        let at = draft.latest(Kind::Reasoning)?;
        if draft.blocks[at].name.is_empty() {
            draft.blocks[at].name.push_str("reasoning_content");
        }
    }
    Ok(())
}

fn text_of<'a>(part: &'a Json) -> &'a str {
    part.as_str().unwrap_or(part.text("text"))
}

fn add_content(draft: &mut Draft, text: &str, feed: &mut Feed) -> Result<(), Fault> {
    if draft.tags.is_past() {
        return add_text(draft, Kind::Text, "", text, feed);
    }
    for (kind, text) in draft.tags.split(text) {
        add_text(draft, kind, if kind == Kind::Reasoning { "tags" } else { "" }, &text, feed)?;
    }
    Ok(())
}

/// `field` is the member that reasoning came in, and must go back in.
fn add_text(draft: &mut Draft, kind: Kind, field: &str, text: &str, feed: &mut Feed) -> Result<(), Fault> {
    if !text.is_empty() {
        let at = draft.latest(kind)?;
        let block = &mut draft.blocks[at];
        if block.text.is_empty() {
            field.clone_into(&mut block.name);
            draft.response_id.clone_into(&mut block.id);
        }
        draft.append(at, text, feed);
    }
    Ok(())
}

#[inline(never)]
fn add_details(draft: &mut Draft, field: &'static str, given: &Json, is_whole: bool) -> Result<(), Fault> {
    let at = draft.latest(Kind::Reasoning)?;
    let details = draft.keep(at).slot(field).elements();
    given.list().iter().for_each(|detail| add_detail(details, detail, is_whole));
    Ok(())
}

/// OpenRouter and LiteLLM stream one signed block as many entries, and want it back as one.
fn add_detail(details: &mut Vec<Value>, detail: &Json, is_whole: bool) {
    let is_continued = |last: &&mut Value| {
        let agrees = |key| {
            last.get(key).is_blank()
                || detail.get(key).is_blank()
                || (last.text(key) == detail.text(key) && last.get(key).as_u64() == detail.get(key).as_u64())
        };
        detail.is("type", "reasoning.text reasoning.summary thinking")
            && last.text("signature").is_empty()
            && pieces("type index id", " ").all(agrees)
    };
    match details.last_mut().filter(|_| !is_whole).filter(is_continued) {
        Some(last) => {
            for key in pieces("text summary thinking", " ").filter(|key| !detail.text(key).is_empty()) {
                last.add_text(key, detail.text(key));
            }
            last.copy(detail, "signature id format");
        }
        None => details.push(detail.owned()),
    }
}

#[inline(never)]
fn reasoning_item(block: &Block) -> Value {
    let mut item = object! { "type": "reasoning", "content": Vec::new() };
    if !block.text.is_empty() {
        item.add("rawContent", object! { "type": "reasoning_text", "text": &block.text });
    }
    item.put_any("providerData.chat", &block.data);
    if !matches!(&*block.name, "" | "reasoning") {
        item.put("providerData.chat.field", &block.name);
    }
    item
}
