//! Finding the runs that an earlier try of a flow's work started. Their keys are `work/agent/input/count`.

use crate::history::{Origin, Tree};
use crate::machine::{Link, Run, Stop, agent_name};

/// The runs of the current step whose key starts with `prefix`, newest first. A node's key is `step.slot`, and those
/// runs come last.
pub fn runs_under(run: &Run, prefix: &str) -> Vec<usize> {
    let tree = run.tree();
    let step = prefix.bytes().position(|byte| b"./".contains(&byte)).map_or(prefix, |end| &prefix[..=end]);
    let children = tree.runs[run.index()].children.iter().copied().rev();
    let of_step = children.take_while(|it| key_of(&tree, *it).starts_with(step));
    of_step.filter(|it| key_of(&tree, *it).starts_with(prefix)).collect()
}

pub fn has_acted(tree: &Tree, run: usize) -> bool {
    let mut open = Vec::new();
    tree.open_calls(run, true, &mut open);
    tree.runs[run].spent.tool_calls > 0 || !open.is_empty()
}

/// The hash of a run's input.
pub fn input_of(tree: &Tree, run: usize) -> &[u8] {
    parts_of(key_of(tree, run)).1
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

/// Takes the oldest run with the same agent and input, unless one that started beside it has this run's mark. One that
/// started later may owe its mark to what the oldest did, or to an edit. A mark that fits none refuses nothing.
pub fn take_alike(link: &Link, unclaimed: &mut Vec<usize>, origin: &Origin) -> Result<Option<usize>, Stop> {
    let (tree, wanted) = (link.run.tree(), parts_of(&origin.key));
    let is_alike = |child: &usize| parts_of(key_of(&tree, *child)) == wanted;
    let Some(oldest) = unclaimed.iter().rposition(is_alike) else {
        return refuse_afresh(link, unclaimed, wanted.0).map(|()| None);
    };
    let later = tree.runs[unclaimed[oldest]].runs_at_first_stop.unwrap_or(0);
    let has_mark = |child: &usize| tree.runs[*child].origin.as_ref().is_some_and(|it| it.mark == origin.mark);
    let marked = unclaimed.iter().rposition(|child| *child < later && has_mark(child) && is_alike(child));
    Ok(Some(unclaimed.remove(marked.unwrap_or(oldest))))
}

/// Refuses `agent` if an earlier try of a graph's node ran it to some effect, in a run that this try has not taken up.
fn refuse_afresh(link: &Link, unclaimed: &[usize], agent: &[u8]) -> Result<(), Stop> {
    let tree = link.run.tree();
    let has_called = |it: &&usize| tree.runs[**it].spent.tool_calls > 0 && parts_of(key_of(&tree, **it)).0 == agent;
    let Some(child) = unclaimed.iter().find(has_called).filter(|_| link.run.options.flow.text("kind") == "graph")
    else {
        return Ok(());
    };
    let why = "\" has already called tools for this node, with other input. Starting it afresh could repeat them. \
        Build its input from the state alone.";
    Err(Stop::user(["Agent \"", agent_name(&tree.runs[*child].agent), why].concat()))
}
