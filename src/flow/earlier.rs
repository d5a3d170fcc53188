//! Finding the runs that an earlier try of a flow's work started. Their keys are `work/agent/input/count`.

use crate::history::{Origin, Tree};
use crate::json::words::one_of;
use crate::machine::{Link, Matcher, Run, Stop, agent_name};

pub static MATCHER: Matcher = Matcher { claim, confirm };

/// The low bits of a mark, which are of the run's context. The rest are of how it is defined.
const CONTEXT_BITS: u32 = 32;

/// The runs of the current step whose key starts with `prefix`, newest first. A node's key is `step.slot`, and those
/// runs come last.
pub fn runs_under(run: &Run, prefix: &str) -> Vec<usize> {
    let tree = run.tree();
    let step = prefix.bytes().position(|byte| b"./".contains(&byte)).map_or(prefix, |end| &prefix[..=end]);
    let children = tree.runs[run.index()].children.iter().copied().rev();
    let of_step = children.take_while(|it| key_of(&tree, *it).starts_with(step));
    of_step.filter(|it| key_of(&tree, *it).starts_with(prefix)).collect()
}

fn key_of(tree: &Tree, run: usize) -> &str {
    tree.runs[run].origin.as_ref().map_or("", |origin| &origin.key)
}

/// The agent, with the work before it, and the input.
fn parts_of(key: &str) -> (&[u8], &[u8]) {
    let mut parts = key.as_bytes().rsplitn(3, |byte| *byte == b'/').skip(1);
    let input = parts.next().unwrap_or_default();
    (parts.next().unwrap_or_default(), input)
}

/// Takes the oldest run with the same agent and input, unless a later one has this run's mark. A mark that has changed
/// refuses nothing: instructions get edited, and a context may hold the time.
fn claim(run: &Run, link: &Link, origin: &mut Origin) -> Result<Option<usize>, Stop> {
    let [definition, context] = [0, 1].map(|part| run.options.mark.at(part).fingerprint(0));
    // Within the 53 bits that JavaScript's JSON keeps.
    origin.mark = Some(definition >> 44 << CONTEXT_BITS | context >> (64 - CONTEXT_BITS));
    let (tree, wanted, mut unclaimed) = (run.tree(), parts_of(&origin.key), link.unclaimed.borrow_mut());
    let is_alike = |child: &usize| parts_of(key_of(&tree, *child)) == wanted;
    let agrees = |child: &usize, ignored_bits: u32| {
        let mark = tree.runs[*child].origin.as_ref().and_then(|it| it.mark);
        mark.map(|mark| mark >> ignored_bits) == origin.mark.map(|mark| mark >> ignored_bits) && is_alike(child)
    };
    let oldest = unclaimed.iter().rposition(|child| agrees(child, CONTEXT_BITS));
    if let Some(oldest) = oldest.or_else(|| unclaimed.iter().rposition(is_alike)) {
        // One that had ended may have changed the context that the next was then given.
        let halt = tree.runs[unclaimed[oldest]].halt.as_ref();
        let was_under_way = halt.is_none_or(|halt| one_of(&halt.reason, "interrupted aborted"));
        let marked = was_under_way.then(|| unclaimed.iter().rposition(|child| agrees(child, 0))).flatten();
        return Ok(Some(unclaimed.remove(marked.unwrap_or(oldest))));
    }
    let has_acted = |it: &&usize| tree.runs[**it].spent.tool_calls > 0 && parts_of(key_of(&tree, **it)).0 == wanted.0;
    let why = "has already called tools for this node, with other input. Starting it afresh could repeat them. \
        Build its input from the state alone.";
    refuse_for(link, unclaimed.iter().find(has_acted), why).map(|()| None)
}

/// A new run that has the input of one with an open call, which no code has come back for, is that one renamed.
fn confirm(run: &Run, link: &Link) -> Result<(), Stop> {
    let (tree, unclaimed) = (run.tree(), link.unclaimed.borrow());
    let is_new = run.log().last_finish().is_none() && run.log().turns() <= 1;
    let is_replaced = |child: &&usize| {
        let mut open = Vec::new();
        if is_new && parts_of(key_of(&tree, **child)).1 == parts_of(key_of(&tree, run.index())).1 {
            tree.open_calls(**child, false, &mut open);
        }
        !open.is_empty()
    };
    let why = "has a call open in this node, but its input now goes to an agent of another name, which could repeat \
        its work. Give it its name back.";
    refuse_for(link, unclaimed.iter().find(is_replaced), why)
}

fn refuse_for(link: &Link, child: Option<&usize>, why: &str) -> Result<(), Stop> {
    let Some(child) = child.filter(|_| link.run.options.flow.text("kind") == "graph") else { return Ok(()) };
    Err(Stop::user(["Agent \"", agent_name(&link.run.tree().runs[*child].agent), "\" ", why].concat()))
}
