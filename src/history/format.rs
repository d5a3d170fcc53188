//! Records as stored text: a state's list, and a journal's sealed entries.

use super::{Item, ItemKind, Record, Tree};
use crate::json::words::{Hex, cut, line_end};
use crate::json::{Json, JsonError};
use crate::text;
use xxhash_rust::xxh64::xxh64;

pub const FORMAT_VERSION: u64 = 1;

pub const NO_SUCH_RUN: &str = "The saved state is damaged: it names a run that it does not hold.";

fn check_version(what: &str, version: Option<u64>) -> Result<(), String> {
    match version {
        Some(FORMAT_VERSION) => Ok(()),
        Some(newer) if newer > FORMAT_VERSION => Err(text!(
            "The ",
            what,
            " has format version ",
            newer,
            ", and this flyball reads up to ",
            FORMAT_VERSION,
            ". Upgrade flyball."
        )),
        _ => Err(damaged(what, "it has no valid format version")),
    }
}

fn damaged(what: &str, fault: &str) -> String {
    text!("The ", what, " is damaged: ", fault, ". Restore an intact copy of it, or start a new run.")
}

/// Adds up records joined by commas. `seen` gets each one's JSON.
pub fn open_records(
    what: &str,
    version: Option<u64>,
    records: &str,
    seen: &mut dyn FnMut(&Json),
) -> Result<Tree, String> {
    check_version(what, version)?;
    let (mut tree, mut index, mut fault) = (Tree::default(), 0usize, None);
    let parsed = Json::parse_records(records, &mut |json| {
        if fault.is_none() {
            match Record::read(json).and_then(|record| tree.apply(record).map_err(String::from)) {
                Ok(()) => seen(json),
                Err(why) => fault = Some(text!("record ", index, " cannot be read (", why, ")")),
            }
        }
        index += 1;
    });
    if let Some(fault) = parsed.err().map(JsonError::message).or(fault) {
        return Err(damaged(what, &fault));
    }
    let is_broken = |item: &Item| match item.kind() {
        ItemKind::CallResult => item.get("output").is_null(),
        kind => kind == ItemKind::Invalid,
    };
    if tree.runs.iter().any(|log| log.entries.iter().any(|entry| is_broken(&entry.item)))
        || tree.calls.iter().any(|call| call.result.as_ref().is_some_and(is_broken))
    {
        return Err(damaged(what, "one of its items is broken"));
    }
    if tree.runs.is_empty() { Err(damaged(what, "it has no records")) } else { Ok(tree) }
}

/// The checksum covers the entry's place too, so a lost or moved entry shows.
fn checksum(index: usize, records: &str) -> String {
    text!(Hex(xxh64(records.as_bytes(), index as u64), 16))
}

/// `flyball/<version> <checksum> <records joined by commas>`, on one line.
pub fn seal_entry(index: usize, records: &str) -> String {
    text!("flyball/", FORMAT_VERSION, " ", checksum(index, records), " ", records)
}

/// Checks entries joined by line breaks, and gives their count and their records joined by commas.
pub fn open_journal(entries: &str) -> Result<(usize, String), String> {
    let (mut count, mut all, mut rest) = (0, String::new(), entries);
    while !rest.is_empty() {
        let end = line_end(rest.as_bytes()).unwrap_or(rest.len());
        let (tag, sealed) = rest.get(..end).and_then(|entry| cut(entry, " ")).unwrap_or_default();
        rest = rest.get(end + 1..).unwrap_or("");
        let version = tag.strip_prefix("flyball/").and_then(|number| Json::parse(number).ok()?.as_u64());
        if version > Some(FORMAT_VERSION) {
            check_version("journal", version)?;
        }
        let (sum, records) = cut(sealed, " ").unwrap_or((sealed, ""));
        if version != Some(FORMAT_VERSION) || sum != checksum(count, records) {
            return Err(damaged("journal", &text!("entry ", count, " does not match its checksum")));
        }
        all.push_str(if count == 0 { "" } else { "," });
        all.push_str(records);
        count += 1;
    }
    Ok((count, all))
}
