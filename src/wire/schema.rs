//! Fits JSON Schemas to what a provider accepts. Replies are still checked against the original.

use super::Declaration;
use crate::json::words::one_of;
use crate::json::{self, Json, Value};
use crate::{object, text};

impl Declaration {
    pub(super) fn parsed_schema(&self) -> Result<Value, String> {
        match Json::parse(&self.schema) {
            Ok(schema @ Json::Map(_)) => Ok(schema.owned()),
            _ => Err(text!("The schema of \"", self.name, "\" must be a JSON object, at most 100 levels deep.")),
        }
    }

    /// The schema of a function's arguments. Providers want it to say that they are an object, and with what members.
    pub(super) fn parameters(&self) -> Result<Value, String> {
        let mut schema = self.parsed_schema()?;
        schema.fill(&object! { "type": "object", "properties": Json::Map(Vec::new()) }, "");
        Ok(schema)
    }
}

/// Calls `adapt` on a schema and on each schema inside it.
pub(super) fn walk(schema: &mut Value, adapt: fn(&mut Value)) {
    if schema.entries().is_empty() {
        return;
    }
    adapt(schema);
    for (keyword, value) in schema.members() {
        let holds_schemas = one_of(keyword, "items prefixItems anyOf oneOf allOf additionalProperties");
        match value {
            Json::Map(named) if one_of(keyword, "properties $defs definitions") => {
                named.iter_mut().for_each(|(_, inner)| walk(inner, adapt));
            }
            Json::List(listed) if holds_schemas => listed.iter_mut().for_each(|inner| walk(inner, adapt)),
            _ if holds_schemas => walk(value, adapt),
            _ => {}
        }
    }
}

/// Moves the keywords that a provider refuses into the description, where the model can still read them.
pub(super) fn describe_refused(schema: &mut Value, is_accepted: fn(&str, &Value) -> bool) {
    let mut refused = Json::Null;
    for (keyword, value) in std::mem::take(schema.members()) {
        let target = if is_accepted(&keyword, &value) { &mut *schema } else { &mut refused };
        target.members().push((keyword, value));
    }
    refused.take("$schema");
    if !refused.is_blank() {
        let gap = if schema.text("description").is_empty() { "" } else { "\n\n" };
        schema.add_text("description", &text!(gap, &json::to_string(&refused)));
    }
}
