//! Assembles tool calls from fragments, without trusting any one server's habits with ids, indexes and names.

use crate::json::Json;
use crate::text;
use crate::wire::Offer;
use crate::wire::draft::{Block, Draft, Fault, Feed, Kind, arguments_text, label};

/// How far a call's arguments have come. Each byte is scanned at most once.
#[derive(Clone, Default)]
pub struct CallProgress {
    scanned: usize,
    depth: isize,
    in_string: bool,
    escaped: bool,
    /// The name came again after the arguments had closed: an echo, or the start of another call.
    named_again: bool,
    /// Its arguments come under an earlier call's index.
    has_overtaken: bool,
}

impl Block {
    fn arguments_are_closed(&mut self) -> bool {
        let scan = &mut self.progress;
        for byte in self.text.as_bytes().get(scan.scanned..).unwrap_or_default() {
            match byte {
                _ if scan.escaped => scan.escaped = false,
                b'\\' => scan.escaped = true,
                b'"' => scan.in_string = !scan.in_string,
                b'{' if !scan.in_string => scan.depth += 1,
                b'}' if !scan.in_string => scan.depth -= 1,
                _ => {}
            }
        }
        scan.scanned = self.text.len();
        scan.depth == 0 && !scan.in_string && self.text.trim_ascii_end().ends_with('}')
    }
}

struct Fragment<'a> {
    label: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
    /// It has a `type`, which most servers send only when a call starts.
    is_typed: bool,
}

enum Relation {
    Continues,
    /// It holds the call's arguments from their start.
    Restates,
    /// An empty object after arguments that are complete.
    AddsNothing,
    StartsAnother,
}

/// Reads one element of `tool_calls`. If `is_whole`, it is a call by itself.
pub(super) fn read(draft: &mut Draft, call: &Json, is_whole: bool, feed: &mut Feed) -> Result<(), Fault> {
    let function = Some(call.get("function")).filter(|function| !function.is_null()).unwrap_or(call);
    let arguments = arguments_text(function.get("arguments"));
    let fragment = Fragment {
        label: label(call.get("index")),
        id: call.text("id").trim_ascii(),
        name: function.text("name").trim_ascii(),
        arguments: &arguments,
        is_typed: !call.text("type").is_empty(),
    };
    let at = if is_whole { Some(draft.open(Kind::Call, fragment.label)?) } else { place_of(draft, &fragment)? };
    let Some(at) = at else { return Ok(()) };
    let block = &mut draft.blocks[at];
    if block.id.is_empty() {
        block.id.push_str(fragment.id);
    }
    if block.name != fragment.name {
        block.name.push_str(fragment.name);
    }
    draft.kept_bytes += fragment.id.len() + fragment.name.len();
    draft.append(at, fragment.arguments, feed);
    for signed in ["extra_content", "provider_specific_fields", "thought_signature"] {
        if !call.get(signed).is_null() {
            draft.keep(at).copy(call, signed);
        }
    }
    Ok(())
}

/// The call that a streamed fragment adds to, which may be a new one, or `None` if it adds nothing.
#[inline(never)]
fn place_of(draft: &mut Draft, fragment: &Fragment) -> Result<Option<usize>, Fault> {
    let earlier = candidate(draft, fragment).map(|at| overtaker(draft, at, fragment));
    Ok(Some(match earlier.map(|at| (at, relate(&mut draft.blocks[at], fragment, &draft.offer))) {
        Some((at, Relation::Continues)) => at,
        Some((_, Relation::AddsNothing)) => return Ok(None),
        Some((at, Relation::Restates)) => {
            draft.blocks[at].replace_text("");
            draft.blocks[at].progress = CallProgress::default();
            at
        }
        Some((at, Relation::StartsAnother)) if fragment.name.is_empty() && draft.blocks[at].progress.named_again => {
            let name = draft.blocks[at].name.clone();
            let at = draft.open(Kind::Call, fragment.label)?;
            draft.kept_bytes += name.len();
            draft.blocks[at].name = name;
            at
        }
        _ => draft.open(Kind::Call, fragment.label)?,
    }))
}

/// The call that a fragment would continue, if it continues any.
fn candidate(draft: &Draft, fragment: &Fragment) -> Option<usize> {
    let has_label = |block: &Block| {
        block.kind == Kind::Call && (fragment.label.is_none() || block.label.is_none() || block.label == fragment.label)
    };
    if fragment.id.is_empty() {
        return draft.find(&has_label);
    }
    let has_id = |block: &Block| block.kind == Kind::Call && block.id == fragment.id;
    draft
        .find(&|block| has_id(block) && has_label(block))
        // Under a new index, a known id with a name is a second call that shares the id.
        .or_else(|| draft.find(&has_id).filter(|_| fragment.name.is_empty()))
        .or_else(|| draft.find(&has_label))
}

/// Some servers number each call's start, but send all arguments under the first index. Those that the call at `at`
/// has no room for belong to the latest call, if that one still lacks its own.
fn overtaker(draft: &mut Draft, at: usize, fragment: &Fragment) -> usize {
    let latest = draft.blocks.len() - 1;
    let Some([call, .., last]) = draft.blocks.get_mut(at..) else { return at };
    let is_bare = fragment.id.is_empty() && fragment.name.is_empty();
    // Neither the real arguments after a placeholder, nor the same ones again.
    let is_new = fragment.arguments.starts_with('{') && call.text != "{}" && call.text != fragment.arguments;
    last.progress.has_overtaken |=
        is_bare && is_new && last.kind == Kind::Call && last.text.is_empty() && call.arguments_are_closed();
    if is_bare && last.progress.has_overtaken { latest } else { at }
}

fn relate(call: &mut Block, fragment: &Fragment, offer: &Offer) -> Relation {
    let is_named = !fragment.name.is_empty() && !call.name.is_empty();
    let has_ids = !fragment.id.is_empty() && !call.id.is_empty();
    let (same_id, other_id) = (has_ids && fragment.id == call.id, has_ids && fragment.id != call.id);
    let opens = fragment.arguments.trim_ascii_start().starts_with('{');
    if is_named && fragment.name != call.name {
        let joined = text!(call.name, fragment.name);
        let spells_a_tool = offer.functions.iter().any(|tool| tool.name.starts_with(&joined));
        let is_rest_of_name =
            call.text.is_empty() && !other_id && (spells_a_tool || !(fragment.is_typed || offer.declares(&call.name)));
        return if is_rest_of_name { Relation::Continues } else { Relation::StartsAnother };
    }
    // Some servers give each fragment a fresh id, so a new id alone does not start a call.
    if other_id && is_named && (opens || fragment.arguments.is_empty() || call.text.is_empty()) {
        return Relation::StartsAnother;
    }
    // The next call's id may come before its name.
    if other_id && fragment.is_typed && fragment.arguments.is_empty() && call.arguments_are_closed() {
        return Relation::StartsAnother;
    }
    if !(opens || is_named) || !call.arguments_are_closed() {
        return Relation::Continues;
    }
    call.progress.named_again |= is_named;
    match opens {
        false => Relation::Continues,
        true if other_id => Relation::StartsAnother,
        // A placeholder before the real arguments, or the whole call again at the end.
        true if call.text == "{}" && (same_id || !call.progress.named_again) => Relation::Restates,
        true if call.text == fragment.arguments && (same_id || !call.progress.named_again) => Relation::Restates,
        true if call.progress.named_again => Relation::StartsAnother,
        true if fragment.arguments == "{}" => Relation::AddsNothing,
        true => Relation::Continues,
    }
}
