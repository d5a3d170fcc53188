//! Reads Messages events and bodies. A block's `data` is the server's block without the part that streams.

use super::Anthropic;
use crate::history::Usage;
use crate::json::{Json, Value, string};
use crate::object;
use crate::wire::Finish;
use crate::wire::draft::{Block, Counts, Draft, Fault, Feed, Kind, add_part, arguments_text, fault, label, usage};
use crate::wire::reader::ReplyFormat;

const COUNTS: [&str; 6] = [
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens_details.thinking_tokens",
    "",
];

impl ReplyFormat for Anthropic {
    fn read(&self, draft: &mut Draft, event: &Json, feed: &mut Feed) -> Result<(), Fault> {
        let label = label(event.get("index"));
        match event.get("type").as_str().unwrap_or(feed.name) {
            "content_block_delta" => read_delta(draft, event.get("delta"), label, feed),
            "content_block_start" => start_block(draft, event.get("content_block"), label, feed),
            "content_block_stop" => {
                draft.blocks.last_mut().into_iter().for_each(|block| block.is_done = true);
                Ok(())
            }
            "message_start" => read_message(draft, event.get("message"), feed),
            "message_delta" => {
                draft.count(event.get("usage"), &COUNTS);
                read_stop(draft, event.get("delta"))
            }
            "message_stop" => {
                draft.finish.get_or_insert_default();
                draft.over = true;
                Ok(())
            }
            "message" | "" if draft.whole && !event.get("content").is_null() => {
                draft.finish = Some(Finish::Complete);
                read_message(draft, event, feed)
            }
            _ => Ok(()),
        }
    }

    fn items(&self, draft: &Draft) -> Vec<Value> {
        let mut items = Vec::new();
        for block in &draft.blocks {
            let mut data = block.data.clone();
            let mut item = match block.kind {
                Kind::Text | Kind::Refusal if block.text.is_empty() => continue,
                Kind::Text | Kind::Refusal => block.part(),
                Kind::Reasoning => block.reasoning_item(),
                Kind::Call => {
                    let (mut call, input) = (block.call_item(), data.take("input"));
                    if block.text.trim_ascii().is_empty() && !input.is_blank() {
                        call.put("arguments", string(&arguments_text(&input)));
                    }
                    call
                }
                Kind::Opaque if data.text("type").ends_with("tool_use") => {
                    data.put_any("input", &Json::parse(&block.text).unwrap_or_default());
                    data.slot("input").members();
                    object! { "type": "hosted_tool_call", "name": string(data.text("name")), "status": "completed" }
                }
                Kind::Opaque => object! { "type": "unknown" },
            };
            item.put_any("providerData.anthropic", &data);
            // An answer with citations comes as many text blocks.
            if block.kind == Kind::Text { add_part(&mut items, item) } else { items.push(item) }
        }
        items
    }

    fn usage(&self, mut counts: Counts) -> Usage {
        // Anthropic's input count leaves out what was read from the cache or written to it.
        counts[0] += counts[2] + counts[3];
        usage(counts)
    }
}

fn read_message(draft: &mut Draft, message: &Json, feed: &mut Feed) -> Result<(), Fault> {
    draft.begin(message.text("id"))?;
    draft.name_response(message.text("id"));
    draft.count(message.get("usage"), &COUNTS);
    for block in message.get("content").list() {
        start_block(draft, block, None, feed)?;
    }
    if draft.whole { read_stop(draft, message) } else { Ok(()) }
}

fn start_block(draft: &mut Draft, start: &Json, label: Option<u64>, feed: &mut Feed) -> Result<(), Fault> {
    let (kind, text, read) = match start.text("type") {
        "" => return Ok(()),
        "text" => (Kind::Text, start.text("text"), "type text citations"),
        "thinking" | "redacted_thinking" => (Kind::Reasoning, start.text("thinking"), "thinking"),
        "tool_use" => (Kind::Call, "", "type id name"),
        _ => (Kind::Opaque, "", ""),
    };
    // A call that is announced twice is still one call.
    let is_announced = |last: &Block| {
        let is_same = last.label == label && last.id == start.text("id") && last.name == start.text("name");
        is_same && !last.is_done && last.text.is_empty() && !last.data.has("input")
    };
    if kind == Kind::Call && label.is_some() && draft.blocks.last().is_some_and(is_announced) {
        draft.rewind(draft.blocks.len() - 1);
    }
    let at = draft.open(kind, label)?;
    let data = draft.keep(at);
    *data = start.without(read);
    data.copy(start, "citations");
    if kind == Kind::Call {
        draft.blocks[at].id.push_str(start.text("id"));
        draft.blocks[at].name.push_str(start.text("name"));
    }
    draft.append(at, text, feed);
    Ok(())
}

fn read_delta(draft: &mut Draft, delta: &Json, label: Option<u64>, feed: &mut Feed) -> Result<(), Fault> {
    let (kind, key) = match delta.text("type") {
        "text_delta" => (Kind::Text, "text"),
        "input_json_delta" => (Kind::Call, "partial_json"),
        "thinking_delta" => (Kind::Reasoning, "thinking"),
        "signature_delta" => (Kind::Reasoning, "signature"),
        "citations_delta" => (Kind::Text, "citation"),
        "compaction_delta" => (Kind::Opaque, "content"),
        _ => return Ok(()),
    };
    // A server's own tools stream their input as ours do.
    let fits = |block: &Block| block.kind == kind || (kind == Kind::Call && block.kind == Kind::Opaque);
    let at = match draft.find(&|block| fits(block) && block.label == label).or_else(|| draft.find(&fits)) {
        Some(at) => at,
        None if kind == Kind::Text => draft.open(kind, label)?,
        None if kind == Kind::Reasoning => {
            start_block(draft, &object! { "type": "thinking" }, label, feed)?;
            draft.blocks.len() - 1
        }
        None => return Ok(()),
    };
    match key {
        "signature" => draft.keep(at).add_text(key, delta.text(key)),
        "citation" => draft.keep(at).add("citations", delta.get(key).owned()),
        "content" => draft.keep(at).copy(delta, "content encrypted_content"),
        _ => draft.append(at, &arguments_text(delta.get(key)), feed),
    }
    Ok(())
}

fn read_stop(draft: &mut Draft, stop: &Json) -> Result<(), Fault> {
    draft.finish = Some(match stop.text("stop_reason") {
        "" => return Ok(()),
        "max_tokens" => Finish::Truncated,
        "pause_turn" | "compaction" => Finish::Unfinished,
        "refusal" => Finish::Refused(stop.first_of("stop_details.explanation stop_reason").str().to_owned()),
        "model_context_window_exceeded" => {
            return Err(fault("model_context_window_exceeded", "the reply filled the model's context window"));
        }
        // Anthropic says to discard such a reply and run none of its calls.
        "schema_enforcement_failed" => {
            draft.rewind(0);
            Finish::Unfinished
        }
        _ => Finish::Complete,
    });
    Ok(())
}
