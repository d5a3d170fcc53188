//! Finding the runs that an earlier try of a flow's work started. Their keys are `work/agent/input/count`.

use crate::history::{Origin, Tree};
use crate::json::words::one_of;
use crate::machine::{Link, Run, Stop, agent_name};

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

/// Takes the oldest run with the same agent and input, unless one that ran beside it has this run's mark. A mark that has
/// changed refuses nothing: instructions get edited, and a context may hold the time.
pub fn claim(run: &Run, link: &Link, origin: &mut Origin) -> Result<Option<usize>, Stop> {
    let [definition, context] = [0, 1].map(|part| run.options.mark.at(part).fingerprint(0));
    // Within the 53 bits that JavaScript's JSON keeps.
    let mark = definition >> 44 << CONTEXT_BITS | context >> (64 - CONTEXT_BITS);
    origin.mark = Some(mark);
    let (tree, wanted, mut unclaimed) = (run.tree(), parts_of(&origin.key), link.unclaimed.borrow_mut());
    let is_alike = |child: &usize| parts_of(key_of(&tree, *child)) == wanted;
    let Some(oldest) = unclaimed.iter().rposition(is_alike) else {
        return refuse_afresh(link, &unclaimed, wanted.0).map(|()| None);
    };
    // A run that had ended may have changed what the next was given, so runs that went in turn keep their order.
    let first = &tree.runs[unclaimed[oldest]];
    let has_ended = first.halt.as_ref().is_some_and(|halt| !one_of(&halt.reason, "interrupted aborted"));
    let marked = [0, CONTEXT_BITS].into_iter().find_map(|ignored_bits| {
        unclaimed.iter().rposition(|child| {
            let log = &tree.runs[*child];
            let agrees = log.origin.as_ref().and_then(|it| it.mark).is_some_and(|it| (it ^ mark) >> ignored_bits == 0);
            let ran_beside = *child == unclaimed[oldest] || !has_ended || first.ended > Some(log.started);
            agrees && ran_beside && is_alike(child)
        })
    });
    Ok(Some(unclaimed.remove(marked.unwrap_or(oldest))))
}

/// Refuses `agent` if an earlier try of a graph's node ran it to some effect, in a run that this try has not taken up.
fn refuse_afresh(link: &Link, unclaimed: &[usize], agent: &[u8]) -> Result<(), Stop> {
    let tree = link.run.tree();
    let has_acted = |it: &&usize| tree.runs[**it].spent.tool_calls > 0 && parts_of(key_of(&tree, **it)).0 == agent;
    let Some(child) = unclaimed.iter().find(has_acted).filter(|_| link.run.options.flow.text("kind") == "graph") else {
        return Ok(());
    };
    let why = "\" has already called tools for this node, with other input. Starting it afresh could repeat them. \
        Build its input from the state alone.";
    Err(Stop::user(["Agent \"", agent_name(&tree.runs[*child].agent), why].concat()))
}
