//! Reads Responses events and bodies. A block's `data` is the server's latest version of its item.

use super::Responses;
use crate::history::Usage;
use crate::json::words::{one_of, pieces};
use crate::json::{Json, Value, string};
use crate::wire::draft::{Block, Counts, Draft, Fault, Feed, Kind, arguments_text, fault, label, usage_with_total};
use crate::wire::parts::joined_words;
use crate::wire::reader::ReplyFormat;
use crate::wire::{Delta, Finish};
use crate::{object, text};

const COUNTS: [&str; 6] = [
    "input_tokens",
    "output_tokens",
    "input_tokens_details.cached_tokens",
    "input_tokens_details.cache_write_tokens",
    "output_tokens_details.reasoning_tokens",
    "total_tokens",
];

impl ReplyFormat for Responses {
    fn read(&self, draft: &mut Draft, event: &Json, feed: &mut Feed) -> Result<(), Fault> {
        let name = event.get("type").as_str().unwrap_or(feed.name);
        let label = label(event.get("output_index"));
        let name = name.strip_prefix("response.").unwrap_or(name);
        let kind = match name {
            "output_text.delta" | "output_text.done" => Kind::Text,
            "function_call_arguments.delta" | "function_call_arguments.done" => Kind::Call,
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => Kind::Reasoning,
            "refusal.delta" => Kind::Text,
            "output_item.added" | "output_item.done" => {
                let (item, is_done) = (event.get("item"), name.ends_with("done"));
                let (id, call_id) = (item.text("id"), item.text("call_id"));
                // The item is announced a second time, or only after its first delta.
                let is_known = |at: &usize| {
                    let block = &draft.blocks[*at];
                    match (is_done, block.is_done) {
                        // Two calls may share a call id.
                        (true, true) => {
                            block.kind != Kind::Call
                                || block.id == id
                                || block.text == arguments_text(item.get("arguments"))
                        }
                        (true, false) => true,
                        (false, true) => false,
                        (false, false) => {
                            block.label == label && (block.data.is_null() || (!id.is_empty() && block.id == id))
                        }
                    }
                };
                let known = find(draft, kind_of(item), id, label, call_id).filter(is_known);
                let at = known.map_or_else(|| draft.open(kind_of(item), label), Ok)?;
                store(draft, at, item, is_done, feed);
                return Ok(());
            }
            _ if event.get("output").is_null() => return read_response(draft, event.get("response"), name, feed),
            _ => return read_response(draft, event, "completed", feed),
        };
        let found = find(draft, kind, event.text("item_id"), label, "");
        if found.is_none() && name == "function_call_arguments.done" {
            return Ok(());
        }
        let at = found.map_or_else(|| draft.open(kind, label), Ok)?;
        let block = &mut draft.blocks[at];
        if found.is_none() {
            block.id.push_str(event.text("item_id"));
            draft.kept_bytes += block.id.len();
        }
        if name == "refusal.delta" {
            draft.keep(at).add_text("refusal", event.text("delta"));
        } else if name.ends_with("delta") {
            draft.append(at, event.text("delta"), feed);
        } else if kind == Kind::Call {
            store_call(draft, at, event);
        } else if block.text.is_empty() {
            draft.append(at, event.text("text"), feed);
        }
        Ok(())
    }

    fn items(&self, draft: &Draft) -> Vec<Value> {
        let mut items = Vec::new();
        for block in &draft.blocks {
            let Some(mut item) = item(block) else { continue };
            // The server does not keep a response that broke off, and would refuse its ids.
            if draft.finish.is_none() {
                item.take("id");
                item.take("providerData");
            }
            items.push(item);
        }
        items
    }

    fn usage(&self, counts: Counts) -> Usage {
        usage_with_total(counts)
    }
}

fn kind_of(item: &Json) -> Kind {
    match item.text("type") {
        "message" => Kind::Text,
        "function_call" => Kind::Call,
        "reasoning" => Kind::Reasoning,
        _ => Kind::Opaque,
    }
}

/// The block that an event is about. llama.cpp sends no index, and Copilot a new id with each event.
fn find(draft: &Draft, kind: Kind, id: &str, label: Option<u64>, call_id: &str) -> Option<usize> {
    let likeness = |block: &Block| {
        let known = if call_id.is_empty() { "" } else { block.data.text("call_id") };
        let has_id = (!id.is_empty() && block.id == id) || !known.is_empty();
        match (has_id, block.label == label) {
            _ if block.kind != kind || !(known.is_empty() || known == call_id) => 0,
            // An event that comes twice must not make a second call.
            (true, true) if block.is_done => 1,
            _ if block.is_done => 0,
            (true, true) => 5,
            (true, false) => 4,
            (false, true) => 3,
            (false, false) if label.is_none() || block.label.is_none() => 2,
            (false, false) => 0,
        }
    };
    (1..=5).rev().find_map(|wanted| draft.find(&|block| likeness(block) == wanted))
}

fn store(draft: &mut Draft, at: usize, item: &Json, is_done: bool, feed: &mut Feed) {
    let earlier = std::mem::replace(draft.keep(at), item.owned());
    let block = &mut draft.blocks[at];
    block.is_done = is_done;
    for key in pieces("id call_id phase encrypted_content", " ") {
        if block.data.get(key).is_blank() {
            block.data.copy(&earlier, key);
        }
    }
    if !item.text("id").is_empty() {
        item.text("id").clone_into(&mut block.id);
    }
    match block.kind {
        Kind::Call if is_done => store_call(draft, at, item),
        // Its arguments stay in `data`: some servers open a call with `{}`, then stream the real ones.
        Kind::Call => item.text("name").clone_into(&mut block.name),
        // A server that sent no deltas.
        Kind::Text if is_done && block.text.is_empty() => {
            let mut text = String::new();
            item.get("content").list().iter().for_each(|part| text.push_str(part.text("text")));
            draft.append(at, &text, feed);
        }
        _ => {}
    }
}

fn store_call(draft: &mut Draft, at: usize, call: &Json) {
    draft.keep(at);
    let block = &mut draft.blocks[at];
    if !call.text("name").is_empty() {
        call.text("name").clone_into(&mut block.name);
    }
    if call.has("arguments") {
        block.replace_text(&arguments_text(call.get("arguments")));
    }
}

/// Reads the response that an event holds. `name` is the event's, for servers that leave out the status.
fn read_response(draft: &mut Draft, response: &Json, name: &str, feed: &mut Feed) -> Result<(), Fault> {
    if name == "created" {
        draft.begin(response.text("id"))?;
    }
    draft.name_response(response.text("id"));
    draft.count(response.get("usage"), &COUNTS);
    if !one_of(name, "completed done incomplete failed cancelled error") {
        return Ok(());
    }
    let status =
        if one_of(name, "completed done") { response.get("status").as_str().unwrap_or("completed") } else { name };
    let reason = response.dig("incomplete_details.reason").str();
    let finish = match status {
        _ if response.has("error") => return Err(response.get("error").owned()),
        "incomplete" if reason == "content_filter" => Finish::Refused(reason.to_owned()),
        "incomplete" => Finish::Truncated,
        "completed" => Finish::Complete,
        "failed" | "error" => return Err(fault("server_error", "the server says that the response failed")),
        _ => {
            return Err(fault("not_completed", &text!("the response's status is \"", status, "\", not completed")));
        }
    };
    // The closing event should repeat every item, but some servers leave its output empty.
    let output = response.get("output").list();
    // Others leave out only the reasoning.
    let has_reasoning = output.iter().any(|item| kind_of(item) == Kind::Reasoning);
    let is_left_out = |block: &Block| block.kind == Kind::Reasoning && !has_reasoning;
    if output.len() >= draft.blocks.iter().filter(|block| !is_left_out(block)).count() {
        let (mut at, mut is_rewound) = (0, false);
        for item in output {
            while draft.blocks.get(at).is_some_and(is_left_out) {
                at += 1;
            }
            let is_same = |block: &Block| {
                block.kind == kind_of(item)
                    && (!block.data.has("call_id") || block.data.text("call_id") == item.text("call_id"))
            };
            if !draft.blocks.get(at).is_some_and(is_same) {
                if at < draft.blocks.len() {
                    draft.rewind(at);
                    is_rewound = true;
                }
                draft.open(kind_of(item), None)?;
            }
            // The text of forgotten blocks has been passed on already.
            let on: &mut dyn FnMut(Delta) = if is_rewound { &mut |_| {} } else { feed.on };
            store(draft, at, item, true, &mut Feed { raw: "", name: "", on });
            at += 1;
        }
    }
    let is_cut = |block: &Block| block.kind == Kind::Call && block.data.is("status", "incomplete");
    draft.finish =
        Some(if finish == Finish::Complete && draft.find(&is_cut).is_some() { Finish::Truncated } else { finish });
    draft.over = true;
    Ok(())
}

/// A part of a message or a summary, with what flyball does not read under `providerData`.
fn part(kind: &'static str, key: &'static str, from: &Value, known: &str) -> Value {
    let mut part = object! { "type": kind };
    part.put(key, string(from.text(key)));
    part.put_any("providerData", &from.without(known));
    part
}

fn item(block: &Block) -> Option<Value> {
    let data = &block.data;
    let mut item = match block.kind {
        Kind::Call => {
            let mut call = block.call_item();
            if block.text.is_empty() && data.has("arguments") {
                call.put("arguments", string(&arguments_text(data.get("arguments"))));
            }
            call.put("callId", string(data.text("call_id")));
            call.copy(data, "namespace");
            call.put("providerData", data.without("call_id name namespace status arguments"));
            call.put("providerData.type", "function_call");
            call
        }
        Kind::Reasoning => {
            let mut reasoning = block.reasoning_item();
            if block.is_done {
                reasoning.put("content", Vec::new());
                for from in data.get("summary").list() {
                    reasoning.add("content", part("input_text", "text", from, "text"));
                }
            }
            reasoning.put("providerData", data.without("summary"));
            reasoning
        }
        Kind::Text | Kind::Refusal => message(block)?,
        Kind::Opaque => match data.text("type") {
            "" => return None,
            "compaction" => {
                let mut compaction = object! { "type": "compaction" };
                compaction.copy(data, "encrypted_content");
                compaction
            }
            name if name.ends_with("_call") || name.starts_with("mcp_") => {
                let mut call = object! { "type": "hosted_tool_call", "name": string(name) };
                call.copy(data, "status");
                let moved = if data.text("result").is_empty() { "status" } else { "status result" };
                call.put_any("output", &data.first_of("result output").str().into());
                call.put("providerData", data.without(moved));
                call
            }
            _ => object! { "type": "unknown", "providerData": data.clone() },
        },
    };
    item.copy(data, "id");
    Some(item)
}

fn message(block: &Block) -> Option<Value> {
    let data = &block.data;
    let mut message = object! { "type": "message", "role": "assistant", "status": "completed", "content": Vec::new() };
    let given = data.get("content").each();
    if joined_words(given).is_empty() {
        if !data.text("refusal").is_empty() {
            message.add("content", object! { "type": "refusal", "refusal": data.get("refusal") });
        }
        if !block.text.is_empty() || !given.is_empty() {
            message.add("content", block.part());
        }
    } else {
        for from in given {
            match from.text("type") {
                "refusal" => message.add("content", part("refusal", "refusal", from, "type refusal")),
                "output_text" | "text" => message.add("content", part("output_text", "text", from, "type text")),
                "" => message.add("content", object! { "type": "output_text", "text": string(from.str()) }),
                _ => {}
            }
        }
    }
    message.copy(data, "phase");
    message.put("providerData", data.without("id type role content status refusal"));
    Some(message).filter(|message| message.has("content"))
}
