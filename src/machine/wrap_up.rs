//! The last turn before a limit: tools off, and the best answer so far.

use super::model_call::Purpose;
use super::*;
use crate::history::{ReplyFinish, answer_in};
use crate::text;

// It does not mention a limit, which small models then repeat in place of an answer.
const NOTE: &str = "You can call no more tools. Give your best answer so far to my request, using the tool results above. If it is incomplete, say what is left.";

/// The limit is that of the flow which runs this agent, and the agent's best answer becomes the flow's.
pub fn is_due_for_flow(run: &Run, stop: &Stop) -> bool {
    let is_its_flows = |link: &Rc<Link>| link.call.is_none() && stop.scope == Some(link.run.index());
    stop.kind == StopKind::Limit && run.parent.as_ref().is_some_and(is_its_flows)
}

/// `None` if no answer could be had, in which case the stop stands. An error is a guardrail's or a listener's.
pub async fn best_answer(run: &Run, stop: &Stop) -> Result<Option<String>, Stop> {
    let earlier = {
        let log = run.log();
        let is_same_stop = log.halt.as_ref().is_some_and(|halt| halt.message.as_ref() == Some(&stop.message));
        let still_stands = !log.closing.is_empty() && (is_same_stop || log.halt.is_none());
        log.responses
            .last()
            .filter(|last| last.finish == Some(ReplyFinish::WrapUp) && still_stands)
            .map(|last| answer_in(&last.items))
    };
    if earlier.is_none() && brakes::check_turn(run, Purpose::WrapUp).is_err() {
        return Ok(None);
    }
    let agent = agent::current(run).await?;
    let output = match earlier {
        Some(output) => output,
        None => {
            guardrails::check_input(run, &agent, None).await?;
            turns::start_agent(run, &agent).await?;
            run.brakes.add_note(NOTE);
            if !matches!(model_call::call(run, &agent, Purpose::WrapUp).await, Ok(None)) {
                return Ok(None);
            }
            run.announce_closing(0);
            run.log().responses.last().and_then(|last| answer_in(&last.items))
        }
    };
    let Some(output) = output.filter(|output| !output.is_empty()) else { return Ok(None) };
    match turns::accept_output(run, &agent, &output).await {
        Ok(()) => Ok(Some(output)),
        Err(invalid) if invalid.kind == StopKind::InvalidFinalOutput => Ok(None),
        Err(stop) => Err(stop),
    }
}

/// Tells a parent's model that what an agent gave it is a wrap-up, lest it be taken for a complete answer.
pub fn mark_if_partial(link: &Link, mut result: Answer) -> Answer {
    let tree = link.run.tree();
    let child = link.last_opened.get().filter(|_| link.surfaces).map(|child| &tree.runs[child]);
    let halt = child.filter(|log| log.last_finish() == Some(ReplyFinish::WrapUp)).and_then(|log| log.halt.as_ref());
    if let (Some(why), Answer::Text { text, .. }) = (halt.and_then(|halt| halt.message.as_ref()), &mut result) {
        text.insert_str(0, &text!("[Incomplete: ", why, ". This is the agent's best answer so far.]\n"));
    }
    result
}
