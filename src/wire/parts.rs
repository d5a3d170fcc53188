//! Reads history items for any protocol: their parts, their arguments, and who made them.

use super::Protocol;
use super::settings::unsupported;
use super::tree::{one_of, string};
use crate::history::{Item, ItemKind};
use crate::json::{self, Json, Value};
use crate::object;
use xxhash_rust::xxh64::xxh64;

/// The text of a result that holds only images or files, where those follow in a user message.
pub(super) const ATTACHED: &str = "The result is attached to the next message.";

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
    parts.iter().map(words).collect()
}

pub(super) fn is_text(part: &Value) -> bool {
    part.as_str().is_some() || one_of(part.text("type"), "input_text text output_text refusal")
}

const MEDIA_TYPES: &str = "png=image/png jpg=image/jpeg jpeg=image/jpeg gif=image/gif webp=image/webp \
    pdf=application/pdf txt=text/plain md=text/plain csv=text/csv mp3=audio/mp3 wav=audio/wav mp4=video/mp4";

pub(super) fn read_part(protocol: Protocol, part: &Value) -> Result<Part<'_>, String> {
    let (medium, usual_type) = match part.text("type") {
        _ if is_text(part) => return Ok(Part::Text(words(part))),
        "input_image" | "image" => (Medium::Image, "image/png"),
        "input_file" | "file" => (Medium::File, "application/pdf"),
        "audio" => (Medium::Audio, "audio/wav"),
        other => return Err(unsupported(protocol, &["a content part of type \"", other, "\""].concat())),
    };
    let filename = part.first_of("filename file.filename providerData.filename");
    let mut media_type = part.first_of("image.mediaType file.mediaType mediaType providerData.mimeType").str();
    let id = part.first_of("image.id image.fileId file.id file.fileId audio.id fileId").str();
    let given = part.first_of("image.url image.data file.url file.data image file audio imageUrl").str().trim_ascii();
    let source = match given.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((header, data)) => {
            media_type = header.split(';').next().unwrap_or("");
            Source::Base64(data)
        }
        None if !id.is_empty() => Source::Id(id),
        None if given.contains(":") => Source::Url(given),
        None if !given.is_empty() && !given.contains(".") => Source::Base64(given),
        None => return Err("An image, file or audio part needs a URL, base64 data or `{ id }`.".to_owned()),
    };
    if media_type.is_empty() {
        let path = if let Source::Url(url) = source { url.split('?').next() } else { None };
        let name = part.get("format").as_str().or(filename.as_str()).or(path).unwrap_or("").to_ascii_lowercase();
        let mut known = MEDIA_TYPES.split(' ').filter_map(|pair| pair.split_once("="));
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
            Source::Base64(data) => ["data:", self.media_type, ";base64,", data].concat().into(),
            Source::Url(text) | Source::Id(text) => string(text),
        }
    }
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
        _ if call.text("arguments").is_empty() => object! {},
        _ => object! { "invalid_arguments": call.get("arguments").clone() },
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
    let name = call.text("name").bytes().take(128).map(|byte| if is_plain(byte) { char::from(byte) } else { '_' });
    Some(name.collect::<String>()).filter(|name| !name.is_empty()).map_or("unnamed".into(), Json::from)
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
    let digits = (0..9).filter_map(|place| char::from_digit((hash >> (5 * place)) as u32 & 31, 32));
    digits.collect::<String>().into()
}
