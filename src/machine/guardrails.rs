//! Guardrails on a run's input and output. A group runs at once, and the first in its list to trip is reported.

use super::agent::Agent;
use super::*;
use crate::history::Change;
use crate::json::Json;
use crate::{object, text};

/// Runs the guardrails that go beside the model call (`Some(true)`), those before it, or all of them.
pub async fn check_input(run: &Run, agent: &Agent, parallel: Option<bool>) -> Result<(), Stop> {
    let Some(input) = run.log().unchecked.clone() else { return Ok(()) };
    let chosen =
        agent.input_guardrails.iter().enumerate().filter(|(_, is)| parallel.is_none_or(|wanted| wanted == **is));
    if !agent.input_guardrails.is_empty() {
        apart(check_group(run, Ask::InputGuardrail, chosen.map(|(index, _)| index).collect(), input)).await?;
    }
    if parallel != Some(false) {
        run.record(Change::Checked(()));
    }
    Ok(())
}

pub async fn check_output(run: &Run, agent: &Agent, output: &str) -> Result<(), Stop> {
    if agent.output_guardrails == 0 {
        return Ok(());
    }
    apart(check_group(run, Ask::OutputGuardrail, (0..agent.output_guardrails).collect(), output.into())).await
}

async fn check_group(run: &Run, kind: Ask, group: Vec<usize>, subject: Json<'_>) -> Result<(), Stop> {
    let (side, tripped) = match kind {
        Ask::InputGuardrail => ("Input", StopKind::InputGuardrail),
        _ => ("Output", StopKind::OutputGuardrail),
    };
    let asked: Vec<_> =
        group.iter().map(|index| run.ask(kind, &object! { "index": *index, "subject": subject.borrowed() })).collect();
    let mut first = Ok(());
    for verdict in asked {
        let verdict = match verdict.await {
            Ok(verdict) if verdict.is_null() => Ok(()),
            Ok(verdict) => {
                Err(Stop::new(tripped, text!(side, " guardrail triggered: ", verdict.text("info"))).with(verdict))
            }
            Err(stop) => Err(stop.blame(StopKind::GuardrailFailed, &text!(side, " guardrail failed to complete: "))),
        };
        first = first.and(verdict);
    }
    first
}
