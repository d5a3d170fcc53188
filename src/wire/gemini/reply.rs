//! Reads Gemini's chunks and bodies, which have one shape. A block's `data` is its part without text or arguments.

use super::Gemini;
use crate::history::Usage;
use crate::json::words::mentions;
use crate::json::{Json, Value};
use crate::wire::Finish;
use crate::wire::draft::{Block, Counts, Draft, Fault, Feed, Kind, add_part, arguments_text, fault, usage};
use crate::wire::reader::ReplyFormat;
use crate::{object, text};

const COUNTS: [&str; 6] = [
    "promptTokenCount",
    "candidatesTokenCount",
    "cachedContentTokenCount",
    "",
    "thoughtsTokenCount",
    "toolUsePromptTokenCount",
];

impl ReplyFormat for Gemini {
    fn read(&self, draft: &mut Draft, event: &Json, feed: &mut Feed) -> Result<(), Fault> {
        draft.name_response(event.text("responseId"));
        draft.count(event.get("usageMetadata"), &COUNTS);
        let candidates = event.get("candidates").list();
        let Some(candidate) = candidates.iter().find(|one| one.get("index").as_u64().unwrap_or(0) == 0) else {
            if let Some(reason) = event.dig("promptFeedback.blockReason").as_str() {
                draft.finish = Some(Finish::Refused(text!("the prompt was blocked: ", reason)));
            }
            return Ok(());
        };
        for part in candidate.get("content").get("parts").list() {
            read_part(draft, part, feed)?;
        }
        if candidate.has("groundingMetadata")
            && let Some(at) = draft.find(&|block| block.kind == Kind::Text)
        {
            draft.keep(at).copy(candidate, "groundingMetadata");
        }
        let reason = candidate.text("finishReason");
        let explained = || text!(reason, " ", candidate.text("finishMessage")).trim_ascii().to_owned();
        let has_calls = || draft.find(&|block| block.kind == Kind::Call).is_some();
        let finish = match reason {
            "" if draft.whole && feed.raw.starts_with('{') && !draft.blocks.is_empty() => Finish::Complete,
            "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
            "STOP" => Finish::Complete,
            "MAX_TOKENS" | "CONTINUATION" => Finish::Truncated,
            _ if mentions(reason, "SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED|SPII") => {
                Finish::Refused(explained())
            }
            _ if has_calls() => Finish::Complete,
            _ if mentions(reason, "MALFORMED|TOOL_CALL") => Finish::Unfinished,
            _ => return Err(fault("stopped", &text!("the model stopped with the reason ", &explained()))),
        };
        if matches!(draft.finish, None | Some(Finish::Complete)) {
            draft.finish = Some(finish);
        }
        Ok(())
    }

    fn items(&self, draft: &Draft) -> Vec<Value> {
        let mut items = Vec::new();
        for block in &draft.blocks {
            let mut item = match block.kind {
                Kind::Text | Kind::Refusal => block.part(),
                Kind::Reasoning => block.reasoning_item(),
                Kind::Call => block.call_item(),
                Kind::Opaque => object! { "type": "unknown" },
            };
            item.put_any("providerData.gemini", &block.data);
            if block.kind == Kind::Text { add_part(&mut items, item) } else { items.push(item) }
        }
        items
    }

    fn usage(&self, mut counts: Counts) -> Usage {
        // Gemini counts thoughts, and the input that its own tools add, apart.
        counts[0] += counts[5];
        counts[1] += counts[4];
        usage(counts)
    }
}

fn read_part(draft: &mut Draft, part: &Json, feed: &mut Feed) -> Result<(), Fault> {
    let call = part.get("functionCall");
    if call.has("willContinue partialArgs") {
        return Err(fault("unsupported", "a call came in pieces. Switch streamFunctionCallArguments off"));
    }
    if !call.is_null() {
        let at = draft.open(Kind::Call, None)?;
        let data = draft.keep(at);
        *data = part.without("functionCall");
        data.put_any("functionCall.id", call.first_of("id"));
        draft.blocks[at].id.push_str(call.text("id"));
        draft.blocks[at].name.push_str(call.text("name"));
        draft.append(at, &arguments_text(call.get("args")), feed);
        return Ok(());
    }
    let (text, is_signed) = (part.text("text"), !part.text("thoughtSignature").is_empty());
    let is_thought = part.has("thought");
    if text.is_empty() && !part.without("text thought thoughtSignature").is_blank() {
        let at = draft.open(Kind::Opaque, None)?;
        *draft.keep(at) = part.owned();
        return Ok(());
    }
    if text.is_empty() && !is_signed {
        return Ok(());
    }
    // A stream cuts one part into many, and sends its signature with the last, which may be empty.
    let kind = if is_thought { Kind::Reasoning } else { Kind::Text };
    let is_continued = |last: &Block| last.kind == kind && last.data.get("thoughtSignature").is_null();
    let at = match draft.blocks.last().is_some_and(is_continued) {
        true => draft.blocks.len() - 1,
        // A signature by itself is no answer.
        false => draft.open(if text.is_empty() { Kind::Reasoning } else { kind }, None)?,
    };
    if is_signed || (is_thought && draft.blocks[at].data.is_null()) {
        draft.keep(at).copy(part, "thought thoughtSignature");
    }
    draft.append(at, text, feed);
    Ok(())
}
