//! One response, from its bytes to a reply or a failure.

use super::draft::{Counts, Draft, Fault, Feed, MAX_REPLY_BYTES, OVERSIZE, fault};
use super::failure::{embedded_json, request_id};
use super::sse::Framer;
use super::{Delta, Endpoint, Failure, FailureKind, Finish, Head, Offer, Reply};
use crate::Millis;
use crate::history::{Item, Usage};
use crate::json::words::{mentions, pieces};
use crate::json::{Json, JsonError, Series, Value};
use crate::text;
use std::borrow::Cow;
use std::rc::Rc;

/// The largest event, or body that is not a stream.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
/// The longest stream, with all its framing.
pub const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;

/// What one protocol's replies look like. A whole body is read as a stream of one event.
pub(super) trait ReplyFormat {
    fn read(&self, draft: &mut Draft, event: &Json, feed: &mut Feed) -> Result<(), Fault>;
    fn items(&self, draft: &Draft) -> Vec<Value>;
    fn usage(&self, counts: Counts) -> Usage;
}

enum Body {
    /// Nothing but white space has come.
    Awaited,
    Whole(Vec<u8>),
    Stream(Box<Stream>),
}

#[derive(Default)]
struct Stream {
    framer: Framer,
    series: Series,
}

/// Reads one response. Whether it is a stream is decided by what came, not by what was asked for.
pub struct Reader {
    endpoint: Rc<Endpoint>,
    head: Head,
    now: Millis,
    body: Body,
    bytes: usize,
    draft: Draft,
}

impl Reader {
    pub fn new(endpoint: Rc<Endpoint>, offer: Rc<Offer>, head: Head, now: Millis) -> Self {
        let body = if head.is_success() { Body::Awaited } else { Body::Whole(Vec::new()) };
        Self { endpoint, head, now, body, bytes: 0, draft: Draft::new(offer) }
    }

    /// Returns true once the reply has ended, and nothing more need be read. A whole JSON body gives no deltas.
    pub fn push(&mut self, mut chunk: &[u8], on: &mut dyn FnMut(Delta)) -> Result<bool, Failure> {
        if self.draft.over {
            return Ok(true);
        }
        self.bytes = self.bytes.saturating_add(chunk.len());
        if self.bytes > MAX_STREAM_BYTES {
            return Err(self.failure(&fault("reply_too_large", "the response is longer than the limit of 128 MiB")));
        }
        if let Body::Awaited = self.body {
            // The bytes above ASCII are those of a byte order mark.
            let blank = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | 0xEF | 0xBB | 0xBF);
            chunk = &chunk[chunk.iter().take_while(|byte| blank(byte)).count()..];
            match chunk.first() {
                Some(b'{' | b'[' | b'<') => self.body = Body::Whole(Vec::new()),
                Some(_) => self.body = Body::Stream(Box::default()),
                None => {}
            }
        }
        let read = match &mut self.body {
            Body::Awaited => Ok(()),
            Body::Whole(body) if !self.head.is_success() => {
                body.extend_from_slice(&chunk[..chunk.len().min(MAX_ERROR_BYTES - body.len())]);
                return Ok(body.len() == MAX_ERROR_BYTES);
            }
            Body::Whole(body) => within_limit(body.len() + chunk.len()).map(|()| body.extend_from_slice(chunk)),
            Body::Stream(stream) => read_stream(&self.endpoint, &mut self.draft, stream, chunk, on),
        };
        read.map(|()| self.draft.over).map_err(|fault| self.failure(&fault))
    }

    /// Call when the body has ended, or `push` has returned true.
    pub fn finish(&mut self, on: &mut dyn FnMut(Delta)) -> Result<Reply, Failure> {
        // What is left over when no reply can be read: it may say why.
        let unread = match std::mem::replace(&mut self.body, Body::Awaited) {
            Body::Awaited => Vec::new(),
            Body::Whole(body) if !self.head.is_success() => return Err(self.failure(&embedded_json(&decode(&body)))),
            Body::Whole(body) => {
                self.draft.whole = true;
                let feed = &mut Feed { raw: &decode(&body), name: "", on: &mut |_| {} };
                let read = read_event(&self.endpoint, &mut self.draft, feed, None);
                read.map_err(|fault| self.failure(&fault))?;
                body
            }
            Body::Stream(mut stream) => {
                let stray = self.close(&mut stream, on)?;
                // A gateway may keep a plain request alive with comments, and then send the body.
                if self.draft.finish.is_none() && self.draft.blocks.is_empty() && stray.starts_with(b"{") {
                    self.body = Body::Whole(stray);
                    return self.finish(on);
                }
                stray
            }
        };
        match self.draft.finish {
            Some(_) => Ok(self.partial()),
            None => Err(self.unended(&decode(&unread))),
        }
    }

    /// Reads what is left of a stream, and gives the text that was no part of any event.
    #[inline(never)]
    fn close(&mut self, stream: &mut Stream, on: &mut dyn FnMut(Delta)) -> Result<Vec<u8>, Failure> {
        if !self.draft.over {
            stream.framer.end_line();
            match read_frame(&self.endpoint, &mut self.draft, stream, on) {
                // The close cut this event. Whether the reply had ended before it is decided later.
                Err(fault) if fault.text("code") == BROKEN_JSON => {}
                read => read.map_err(|fault| self.failure(&fault))?,
            }
        }
        self.draft.release_halves(on);
        let stray = std::mem::take(&mut stream.framer.stray);
        let found = embedded_json(&decode(&stray));
        if found.has("error") { Err(self.failure(&found)) } else { Ok(stray) }
    }

    /// What has come so far, for use after an abort, a timeout or a failure.
    pub fn partial(&mut self) -> Reply {
        let (format, draft) = (self.endpoint.protocol.replies(), &self.draft);
        Reply {
            items: format.items(draft).into_iter().map(Item::new).collect(),
            usage: Some(format.usage(draft.counts)).filter(|usage| usage.total() > 0),
            finish: draft.finish.clone().unwrap_or(Finish::Unfinished),
            response_id: Some(draft.response_id.clone()).filter(|id| !id.is_empty()),
            request_id: request_id(&self.endpoint, &self.head, &Json::Null),
        }
    }

    pub fn is_oversize(&self) -> bool {
        self.draft.kept_bytes > MAX_REPLY_BYTES
    }

    fn failure(&self, error: &Json) -> Failure {
        let mut failure = Failure::read(&self.endpoint, &self.head, error, self.now);
        if matches!(error.text("code"), BROKEN_JSON | CUT_SHORT) {
            failure.kind = FailureKind::Network;
        }
        failure
    }

    #[cold]
    fn unended(&self, unread: &str) -> Failure {
        let found = embedded_json(unread);
        if found.has("error errors message msg detail base_resp.status_msg") {
            return self.failure(&found);
        }
        if unread.is_empty() || !self.draft.blocks.is_empty() || !self.draft.response_id.is_empty() {
            return self.failure(&fault(CUT_SHORT, "the response ended before the reply was complete"));
        }
        let title = self.endpoint.protocol.title();
        let message = text!("this is not a ", title, " reply, so check baseURL and the protocol: ") + unread;
        self.failure(&fault("not_a_reply", &message))
    }
}

const BROKEN_JSON: &str = "broken_json";
const CUT_SHORT: &str = "cut_short";

impl Head {
    pub(super) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster than the lossy one, and nearly always passes.
    if bytes.is_empty() {
        return Cow::Borrowed("");
    }
    str::from_utf8(bytes).map_or_else(|_| mend(bytes), Cow::Borrowed)
}

#[cold]
fn mend(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn within_limit(bytes: usize) -> Result<(), Fault> {
    if bytes > MAX_EVENT_BYTES {
        return Err(fault("reply_too_large", "a body or event is larger than the limit of 16 MiB"));
    }
    Ok(())
}

#[inline(never)]
fn read_stream(
    endpoint: &Endpoint,
    draft: &mut Draft,
    stream: &mut Stream,
    chunk: &[u8],
    on: &mut dyn FnMut(Delta),
) -> Result<(), Fault> {
    // In slices, so that one huge chunk is refused before it is copied.
    for mut slice in chunk.chunks(1 << 20) {
        while !draft.over && !slice.is_empty() {
            let is_complete = stream.framer.advance(&mut slice);
            within_limit(stream.framer.buffered())?;
            if is_complete {
                read_frame(endpoint, draft, stream, on)?;
            }
        }
    }
    Ok(())
}

fn read_frame(
    endpoint: &Endpoint,
    draft: &mut Draft,
    stream: &mut Stream,
    on: &mut dyn FnMut(Delta),
) -> Result<(), Fault> {
    let frame = &mut stream.framer.event;
    let feed = &mut Feed { raw: &decode(frame.data.trim_ascii()), name: &decode(&frame.name), on };
    let read = read_event(endpoint, draft, feed, Some(&mut stream.series));
    frame.name.clear();
    frame.data.clear();
    read
}

fn read_event(
    endpoint: &Endpoint,
    draft: &mut Draft,
    feed: &mut Feed,
    series: Option<&mut Series>,
) -> Result<(), Fault> {
    let raw = feed.raw;
    if feed.name == "error" {
        return Err(embedded_json(raw));
    }
    if raw == "[DONE]" {
        draft.finish.get_or_insert_default();
        draft.over = true;
        return Ok(());
    }
    let parsed;
    let json = match series.and_then(|series| series.read(raw)) {
        Some(json) => json,
        None => match Json::parse(raw) {
            Ok(json) => {
                parsed = json;
                &parsed
            }
            Err(error) => return read_unparsed(endpoint, draft, feed, error),
        },
    };
    draft.event_bytes = raw.len();
    // Gemini's stream is one JSON list when a proxy drops `alt=sse`.
    for event in json.each().iter().filter(|event| !event.entries().is_empty()) {
        let is_error = is_error(event, feed.name);
        // An error's text may quote the key, so it is not passed on.
        let is_shown = !is_error
            && event.get("response").get("error").is_null()
            && event.get("choices").at(0).get("error").is_null();
        // The order of `@openai/agents`. Seeing this test, the compiler would inline Responses, a part, into the core.
        let follows_deltas = std::hint::black_box(endpoint.protocol) == super::Protocol::Responses;
        if is_shown && !follows_deltas {
            (feed.on)(Delta::Event(raw));
        }
        let read = endpoint.protocol.replies().read(draft, event, feed);
        if is_shown && follows_deltas {
            (feed.on)(Delta::Event(raw));
        }
        if is_error {
            return Err(event.owned());
        }
        read?;
    }
    if draft.kept_bytes > MAX_REPLY_BYTES {
        return Err(fault("reply_too_large", OVERSIZE));
    }
    Ok(())
}

#[cold]
fn read_unparsed(endpoint: &Endpoint, draft: &mut Draft, feed: &mut Feed, error: JsonError) -> Result<(), Fault> {
    let raw = feed.raw;
    match error {
        JsonError::TooDeep => Err(fault("reply_too_large", "the reply nests more than 100 levels deep")),
        JsonError::TooLarge => Err(fault("reply_too_large", "the reply has more than a million values")),
        // Some servers leave out the blank line between events.
        _ if mentions(raw, "}\n{") || raw.ends_with("\n[DONE]") => {
            for line in pieces(raw, "\n") {
                if !draft.over {
                    read_event(endpoint, draft, &mut Feed { raw: line, name: "", on: feed.on }, None)?;
                }
            }
            Ok(())
        }
        // Skipping a damaged event could drop the middle of a call's arguments.
        _ if raw.starts_with('{') || (draft.whole && raw.starts_with('[')) => {
            Err(fault(BROKEN_JSON, "the reply's JSON is cut short or damaged"))
        }
        _ => Ok(()),
    }
}

fn is_error(event: &Json, name: &str) -> bool {
    let error = event.get("error");
    // Gateways written in Go put an error of empty members beside a good reply.
    let is_empty = !error.entries().is_empty()
        && event.has("choices")
        && error.entries().iter().all(|(_, value)| value.is_blank() || value.as_u64() == Some(0));
    match event.text("type") {
        "error" | "response.error" => true,
        _ if !(error.is_blank() || is_empty) => true,
        // With no wrapping, it is told from an unknown event by its status.
        "" if name.is_empty() && event.get("choices").is_blank() && event.get("candidates").is_null() => {
            event.is("object", "error")
                || event.has("detail errors")
                || event.first_of("code status statusCode status_code base_resp.status_code").as_u64() >= Some(400)
        }
        _ => event.text("object") == "error",
    }
}
