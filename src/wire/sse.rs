//! Server-sent events: bytes in any pieces to whole events.

use crate::json::words::line_end;

/// How much text that is no part of any event is kept, to explain a stream that ends badly.
const MAX_STRAY_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Framer {
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    after_cr: bool,
    pub event: Frame,
    /// Gemini and some proxies write a bare JSON error into the middle of a stream.
    pub stray: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Frame {
    pub name: Vec<u8>,
    /// Each data line, with a line feed after it.
    pub data: Vec<u8>,
}

impl Framer {
    /// Reads from `input` up to the end of an event. If it returns true, the caller reads `event` and clears it.
    pub fn advance(&mut self, input: &mut &[u8]) -> bool {
        while let Some((&first, rest)) = input.split_first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                *input = rest;
                continue;
            }
            let Some(end) = line_end(input) else {
                self.line.extend_from_slice(std::mem::take(input));
                break;
            };
            let piece = &input[..end];
            self.after_cr = input[end] == b'\r';
            *input = &input[end + 1..];
            if !self.line.is_empty() {
                self.line.extend_from_slice(piece);
                self.end_line();
            } else if !piece.is_empty() {
                self.read_field(piece);
            } else if self.event.data.is_empty() {
                self.event.name.clear();
            } else {
                return true;
            }
        }
        false
    }

    /// Takes what is buffered as a whole line: servers often close without the last line break.
    pub fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        self.read_field(&line);
    }

    pub fn buffered(&self) -> usize {
        self.line.len() + self.event.data.len()
    }

    fn read_field(&mut self, line: &[u8]) {
        let colon = line.iter().position(|byte| *byte == b':').unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default();
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let (target, text) = match &line[..colon] {
            b"data" => (&mut self.event.data, value),
            // llama.cpp reports a failure in a field of its own.
            b"error" => {
                self.event.name = b"error".to_vec();
                (&mut self.event.data, value)
            }
            b"event" => return value.trim_ascii().clone_into(&mut self.event.name),
            b"" | b"id" | b"retry" => return,
            _ if self.stray.len() + line.len() < MAX_STRAY_BYTES => (&mut self.stray, line),
            _ => return,
        };
        target.extend_from_slice(text);
        target.push(b'\n');
    }
}
