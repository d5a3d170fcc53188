//! Reads history items for any protocol: their parts, their arguments, and who made them.

use super::Protocol;
use super::settings::unsupported;
use crate::history::{Item, ItemKind};
use crate::json::string;
use crate::json::words::{cut, mentions, pieces};
use crate::json::{self, Json, Value};
use crate::{object, text};
use xxhash_rust::xxh64::xxh64;

/// Gemini 3 refuses an unsigned call. Google documents this value for calls that another model made.
pub(super) const UNSIGNED_CALL: &str = "skip_thought_signature_validator";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    Image,
    File,
    Audio,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Base64(&'a str),
    Url(&'a str),
    /// A file that was uploaded to the provider.
    Id(&'a str),
}

pub(super) struct Media<'a> {
    pub medium: Medium,
    pub source: Source<'a>,
    pub media_type: &'a str,
    pub filename: &'a Value,
}

pub(super) enum Part<'a> {
    Text(&'a str),
    Media(Media<'a>),
}

/// The parts of a message or a call result. A plain string is one part.
pub(super) fn parts_of(item: &Item) -> &[Value] {
    item.get(if item.kind() == ItemKind::CallResult { "output" } else { "content" }).each()
}

/// The words of a text or refusal part.
pub(super) fn words(part: &Value) -> &str {
    part.as_str().unwrap_or_else(|| part.first_of("text refusal transcript").str())
}

pub(super) fn joined_words(parts: &[Value]) -> String {
    let mut text = String::new();
    parts.iter().for_each(|part| text.push_str(words(part)));
    text
}

pub(super) fn is_text(part: &Value) -> bool {
    part.as_str().is_some() || matches!(part.text("type"), "text" | "input_text" | "output_text" | "refusal")
}

const MEDIA_TYPES: &str = "png=image/png jpg=image/jpeg jpeg=image/jpeg gif=image/gif webp=image/webp \
    pdf=application/pdf txt=text/plain md=text/plain csv=text/csv mp3=audio/mp3 wav=audio/wav mp4=video/mp4";

pub(super) fn read_part(protocol: Protocol, part: &Value) -> Result<Part<'_>, String> {
    let (medium, usual_type) = match part.text("type") {
        _ if is_text(part) => return Ok(Part::Text(words(part))),
        "input_image" | "image" => (Medium::Image, "image/png"),
        "input_file" | "file" => (Medium::File, "application/pdf"),
        "audio" => (Medium::Audio, "audio/wav"),
        other => return Err(unsupported(protocol, &text!("a content part of type \"", other, "\""))),
    };
    let filename = part.first_of("filename file.filename providerData.filename");
    let mut media_type = part.first_of("image.mediaType file.mediaType mediaType providerData.mimeType").str();
    let id = part.first_of("image.id image.fileId file.id file.fileId audio.id fileId").str();
    let given = part.first_of("image.url image.data file.url file.data image file audio imageUrl").str().trim_ascii();
    let source = match given.strip_prefix("data:").and_then(|rest| cut(rest, ";base64,")) {
        Some((header, data)) => {
            media_type = pieces(header, ";").next().unwrap_or("");
            Source::Base64(data)
        }
        None if !id.is_empty() => Source::Id(id),
        None if mentions(given, ":") => Source::Url(given),
        None if !given.is_empty() && !mentions(given, ".") => Source::Base64(given),
        None => return Err("An image, file or audio part needs a URL, base64 data or `{ id }`.".to_owned()),
    };
    if media_type.is_empty() {
        let path = if let Source::Url(url) = source { pieces(url, "?").next() } else { None };
        let name = part.get("format").as_str().or(filename.as_str()).or(path).unwrap_or("").to_ascii_lowercase();
        let mut known = pieces(MEDIA_TYPES, " ").filter_map(|pair| cut(pair, "="));
        media_type = known.find(|(ending, _)| name.ends_with(ending)).map_or(usual_type, |(_, known)| known);
    }
    Ok(Part::Media(Media { medium, source, media_type, filename }))
}

impl Media<'_> {
    /// OpenAI refuses a file's data without a name.
    pub fn name(&self) -> Value {
        string(self.filename.as_str().unwrap_or(if self.media_type.ends_with("pdf") { "file.pdf" } else { "file.txt" }))
    }

    /// The id, the URL, or the data as a URL.
    pub fn reference(&self) -> Value {
        match self.source {
            Source::Base64(data) => (text!("data:", self.media_type, ";base64,") + data).into(),
            Source::Url(text) | Source::Id(text) => string(text),
        }
    }
}

/// The text of a result, for a protocol that takes images and files only from the user. Those go to `attachments`.
pub(super) fn detach_media(
    parts: &[Value],
    encode: fn(&Value) -> Result<Value, String>,
    attachments: &mut Vec<Value>,
) -> Result<String, String> {
    let mut text = joined_words(parts);
    for part in parts.iter().filter(|part| !is_text(part)) {
        attachments.push(encode(part)?);
        if text.is_empty() {
            text.push_str("The result is attached to the next message.");
        }
    }
    Ok(text)
}

/// Adds the fields that the caller set on a part or an item for the provider.
pub(super) fn with_provider_fields(mut encoded: Value, original: &Value) -> Value {
    encoded.fill(original.get("providerData"), "filename mimeType phase");
    encoded
}

/// A call's arguments as an object. Providers refuse a history with any other kind, so broken ones are quoted.
pub(super) fn arguments_object(call: &Item) -> Value {
    match Json::parse(call.text("arguments")) {
        Ok(arguments @ Json::Map(_)) => arguments.owned(),
        _ if call.text("arguments").is_empty() => Json::Map(Vec::new()),
        _ => object! { "invalid_arguments": call.get("arguments") },
    }
}

/// The same as text, unchanged if it is sound. vLLM, llama.cpp and Ollama parse it, and refuse a request otherwise.
pub(super) fn arguments_json(call: &Item) -> Value {
    match Json::parse(call.text("arguments")) {
        Ok(Json::Map(_)) => call.get("arguments").clone(),
        _ => json::to_string(&arguments_object(call)).into(),
    }
}

/// A call's name as providers accept it. A model may have invented one that they do not.
pub(super) fn call_name(call: &Item) -> Value {
    let given = call.text("name");
    if given.len() <= 128 && given.bytes().all(is_plain) {
        return string(if given.is_empty() { "unnamed" } else { given });
    }
    given.bytes().take(128).map(|byte| if is_plain(byte) { byte.into() } else { '_' }).collect::<String>().into()
}

pub(super) fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// The call's id if the target accepts it, or else nine letters and digits, which all do.
pub(super) fn call_id(call: &Item, is_accepted: bool) -> Value {
    if is_accepted && !call.call_id().is_empty() {
        return string(call.call_id());
    }
    let hash = xxh64(call.call_id().as_bytes(), 0);
    let mut id = String::new();
    for place in 0..9 {
        id.push(b"0123456789abcdefghijklmnopqrstuv"[(hash >> (5 * place)) as usize & 31].into());
    }
    id.into()
}
