//! Outputs as lines of text, which `pkg-js/driver/tree.ts` reads: a letter for the kind, then each field and a space.
//! The first line is different: it has the new records.
//! The last field is JSON, or text as it is, and runs to the end of the line.

use crate::json;
use crate::machine::Output;
use std::collections::VecDeque;
use std::rc::Rc;

#[inline(never)]
pub fn line(out: &mut Vec<u8>, letter: u8, numbers: &[u64], name: &str, last: &str) {
    json::put(out, &[b'\n', letter]);
    for number in numbers {
        json::write_count(out, *number);
        json::put(out, b" ");
    }
    if !name.is_empty() {
        json::put(out, name.as_bytes());
        json::put(out, b" ");
    }
    json::put(out, last.as_bytes());
}

fn is_one_line(text: &str) -> bool {
    json::words::line_end(text.as_bytes()).is_none()
}

pub fn write(out: &mut Vec<u8>, output: Output, bodies: &mut VecDeque<Vec<Rc<Vec<u8>>>>) {
    match output {
        Output::Ask { handle, id, kind, data, body } => {
            let length = body.iter().map(|piece| piece.len() as u64).sum();
            line(out, b'a', &[handle.into(), id.into(), length], kind.name(), &data);
            bodies.extend(Some(body).filter(|_| length > 0));
        }
        Output::Cancel(id, why) => line(out, b'c', &[id.into()], "", why.name()),
        Output::Tell(handle, kind, data) => line(out, b't', &[handle.into()], kind.name(), &data),
        Output::Usage(handle, it) => {
            let [input, output, cached, reasoning] =
                [it.input_tokens, it.output_tokens, it.cached_tokens, it.reasoning_tokens];
            line(out, b'u', &[handle.into(), input, output, cached, reasoning, it.estimated.into()], "", "");
        }
        Output::Text(handle, text) if is_one_line(&text) => line(out, b'd', &[handle.into()], "", &text),
        Output::Text(handle, text) => line(out, b'q', &[handle.into()], "", &json::to_string(&text.into())),
        Output::ProviderEvent(handle, event) if is_one_line(&event) => line(out, b'e', &[handle.into()], "", &event),
        // In JSON a line break is only ever spacing.
        Output::ProviderEvent(handle, event) => line(out, b'e', &[handle.into()], "", &event.replace('\n', " ")),
    }
}
