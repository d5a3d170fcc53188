//! Finding the runs that an earlier try of a flow's work started. Their keys are `work/agent/input/count`.

use crate::history::{Origin, Tree};
use crate::machine::{Run, Stop};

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

/// Takes the oldest run with the same agent and input, and if there is a choice, one with the same mark. A mark that has
/// changed refuses nothing: instructions get edited, and a context may hold the time.
pub fn claim(run: &Run, origin: &Origin, unclaimed: &mut Vec<usize>) -> Result<Option<usize>, Stop> {
    let (tree, wanted) = (run.tree(), parts_of(&origin.key));
    let is_alike = |child: &usize| parts_of(key_of(&tree, *child)) == wanted;
    let has_mark = |child: &usize| tree.runs[*child].origin.as_ref().is_some_and(|it| it.mark == origin.mark);
    let marked = unclaimed.iter().rposition(|child| has_mark(child) && is_alike(child));
    if let Some(at) = marked.or_else(|| unclaimed.iter().rposition(is_alike)) {
        return Ok(Some(unclaimed.remove(at)));
    }
    for &child in unclaimed.iter().filter(|_| run.options.flow.text("kind") == "graph") {
        let (log, (agent, input)) = (&tree.runs[child], parts_of(key_of(&tree, child)));
        let why = if agent == wanted.0 && log.spent.tool_calls > 0 {
            "\" has already called tools for this node, with other input. Starting it afresh could repeat them. \
             Build its input from the state alone."
        } else if input == wanted.1 && !log.calls.is_empty() {
            "\" has already called tools for this node, on the input that an agent of another name is now given. \
             That could repeat them. Keep its name, and start it first."
        } else {
            continue;
        };
        return Err(Stop::user(["Agent \"", crate::machine::agent_name(&log.agent), why].concat()));
    }
    Ok(None)
}
