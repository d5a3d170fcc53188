//! Reads Responses events and bodies. A block's `data` is the server's latest version of its item.

use super::Responses;
use crate::history::Usage;
use crate::json::{Json, Value};
use crate::object;
use crate::wire::draft::{Block, Counts, Draft, Fault, Feed, Kind, arguments_text, fault, usage};
use crate::wire::parts::joined_words;
use crate::wire::reader::ReplyFormat;
use crate::wire::tree::{one_of, string};
use crate::wire::{Delta, Finish};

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
        let label = event.get("output_index").as_u64();
        let name = name.strip_prefix("response.").unwrap_or(name);
        let kind = match name {
            "output_text.delta" | "output_text.done" => Kind::Text,
            "function_call_arguments.delta" | "function_call_arguments.done" => Kind::Call,
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => Kind::Reasoning,
            "refusal.delta" => Kind::Text,
            "output_item.added" | "output_item.done" => {
                let item = event.get("item");
                let open = if name.ends_with("done") {
                    find(draft, kind_of(item), item.text("id"), label, item)
                } else {
                    None
                };
                let at = open.map_or_else(|| draft.open(kind_of(item), label), Ok)?;
                store(draft, at, item, name.ends_with("done"), feed);
                return Ok(());
            }
            _ if event.get("output").is_null() => return read_response(draft, event.get("response"), name, feed),
            _ => return read_response(draft, event, "completed", feed),
        };
        let found = find(draft, kind, event.text("item_id"), label, &Json::Null);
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
        draft.blocks.iter().filter_map(item).collect()
    }

    fn usage(&self, counts: Counts) -> Usage {
        usage(counts)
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
fn find(draft: &Draft, kind: Kind, id: &str, label: Option<u64>, item: &Json) -> Option<usize> {
    let call_id = item.text("call_id");
    let may_be = |block: &Block| {
        let known = block.data.text("call_id");
        block.kind == kind && !block.is_done && (call_id.is_empty() || known.is_empty() || known == call_id)
    };
    let has_id = |block: &Block| may_be(block) && !id.is_empty() && block.id == id;
    draft
        .find(&|block| has_id(block) && block.label == label)
        .or_else(|| draft.find(&has_id))
        .or_else(|| {
            draft.find(&|block| may_be(block) && (label.is_none() || block.label.is_none() || block.label == label))
        })
        // An event that comes twice must not make a second call.
        .or_else(|| {
            draft.find(&|block| {
                block.kind == kind
                    && !id.is_empty()
                    && block.id == id
                    && block.label == label
                    && (call_id.is_empty() || block.data == *item)
            })
        })
}

fn store(draft: &mut Draft, at: usize, item: &Json, is_done: bool, feed: &mut Feed) {
    let earlier = std::mem::replace(draft.keep(at), item.owned());
    let block = &mut draft.blocks[at];
    block.is_done = is_done;
    for key in ["id", "call_id", "phase", "encrypted_content"] {
        if block.data.get(key).is_blank() {
            block.data.copy(&earlier, key);
        }
    }
    if !item.text("id").is_empty() {
        item.text("id").clone_into(&mut block.id);
    }
    match block.kind {
        Kind::Call => store_call(draft, at, item),
        // A server that sent no deltas.
        Kind::Text if is_done && block.text.is_empty() => {
            let text: String = item.get("content").list().iter().map(|part| part.text("text")).collect();
            draft.append(at, &text, feed);
        }
        _ => {}
    }
    // Some servers open a call with `{}`, then stream its real arguments.
    let block = &mut draft.blocks[at];
    if !is_done && block.kind == Kind::Call {
        block.replace_text("");
    }
}

fn store_call(draft: &mut Draft, at: usize, call: &Json) {
    draft.keep(at);
    let block = &mut draft.blocks[at];
    if !call.text("name").is_empty() {
        call.text("name").clone_into(&mut block.name);
    }
    if !call.get("arguments").is_blank() {
        block.replace_text(&arguments_text(call.get("arguments")));
    }
}

/// Reads the response that an event holds. `name` is the event's, for servers that leave out the status.
fn read_response(draft: &mut Draft, response: &Json, name: &str, feed: &mut Feed) -> Result<(), Fault> {
    draft.name_response(response.text("id"));
    draft.count(response.get("usage"), &COUNTS);
    if !one_of(name, "completed done incomplete failed cancelled error") {
        return Ok(());
    }
    let status =
        if one_of(name, "completed done") { response.get("status").as_str().unwrap_or("completed") } else { name };
    let reason = response.dig("incomplete_details.reason").str();
    let finish = match status {
        _ if !response.get("error").is_blank() => return Err(response.get("error").owned()),
        "incomplete" if reason == "content_filter" => Finish::Refused(reason.to_owned()),
        "incomplete" => Finish::Truncated,
        "completed" => Finish::Complete,
        "failed" | "error" => return Err(fault("server_error", "the server says that the response failed")),
        _ => {
            return Err(fault("not_completed", &["the response's status is \"", status, "\", not completed"].concat()));
        }
    };
    // The closing event should repeat every item, but some servers leave its output empty.
    let output = response.get("output").list();
    if output.len() >= draft.blocks.len() {
        let mut is_rewound = false;
        for (at, item) in output.iter().enumerate() {
            let is_same = |block: &Block| {
                block.kind == kind_of(item) && [item.text("call_id"), ""].contains(&block.data.text("call_id"))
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
        }
    }
    let is_cut = |block: &Block| block.kind == Kind::Call && block.data.text("status") == "incomplete";
    draft.finish =
        Some(if finish == Finish::Complete && draft.find(&is_cut).is_some() { Finish::Truncated } else { finish });
    draft.over = true;
    Ok(())
}

/// A part of a message or a summary, with what flyball does not read under `providerData`.
fn part(kind: &'static str, key: &'static str, from: &Value, known: &str) -> Value {
    let mut part = object! { "type": kind };
    part.put(key, string(from.text(key)));
    part.put("providerData", Some(from.without(known)).filter(|rest| !rest.is_blank()).into());
    part
}

fn item(block: &Block) -> Option<Value> {
    let data = &block.data;
    let mut item = match block.kind {
        Kind::Call => {
            let mut call = block.call_item();
            if block.text.is_empty() && !data.get("arguments").is_blank() {
                call.put("arguments", string(&arguments_text(data.get("arguments"))));
            }
            call.put("callId", string(data.text("call_id")));
            call.copy(data, "namespace");
            call.put("providerData", data.without("call_id name namespace status arguments"));
            call.put("providerData.type", "function_call".into());
            call
        }
        Kind::Reasoning => {
            let summary = data.get("summary").list().iter().map(|from| part("input_text", "text", from, "text"));
            let mut reasoning = object! { "type": "reasoning", "content": summary.collect::<Vec<_>>() };
            if !block.is_done && reasoning.get("content").is_blank() {
                reasoning = block.reasoning_item();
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
                call.put("output", data.first_of("result output").as_str().map(string).into());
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
            message.add("content", object! { "type": "refusal", "refusal": data.get("refusal").clone() });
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
    Some(message).filter(|message| !message.get("content").is_blank())
}
