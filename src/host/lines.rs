//! Outputs as lines of text: a letter for the kind, then JSON. `pkg-js/driver/tree.ts` reads them.

use crate::machine::Output;
use std::collections::VecDeque;
use std::rc::Rc;

pub fn write(outputs: Vec<Output>, bodies: &mut VecDeque<Vec<Rc<Vec<u8>>>>) -> String {
    let mut out = String::new();
    let mut line = |parts: &[&str]| out.extend(parts.iter().copied().chain(["\n"]));
    for output in outputs {
        match output {
            Output::Ask { handle, id, kind, data, body } => {
                let letter = if body.is_empty() { "a[" } else { "b[" };
                bodies.extend(Some(body).filter(|body| !body.is_empty()));
                line(&[letter, &handle.to_string(), ",", &id.to_string(), ",\"", kind.name(), "\",", &data, "]"]);
            }
            Output::Cancel(id, why) => line(&["c[", &id.to_string(), ",\"", why.name(), "\"]"]),
            Output::Tell(handle, kind, data) => {
                line(&["t[", &handle.to_string(), ",\"", kind.name(), "\",", &data, "]"])
            }
            // In JSON a line break is only ever spacing.
            Output::ProviderEvent(handle, event) if memchr::memchr(b'\n', event.as_bytes()).is_some() => {
                line(&["e", &handle.to_string(), " ", &event.replace('\n', " ")]);
            }
            Output::ProviderEvent(handle, event) => line(&["e", &handle.to_string(), " ", &event]),
            Output::Records(records) => line(&["r", &records]),
            Output::ForgetRecords => line(&["f"]),
        }
    }
    out
}
