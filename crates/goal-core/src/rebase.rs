//! Merging two changes of one spec.

use serde_json::{Value, json};

use crate::Spec;

impl Spec {
    /// This spec, with each part that it has unchanged from `old` taken from `new` instead.
    pub fn rebased(self, old: &Spec, new: &Spec) -> Spec {
        if old == new {
            return self;
        }
        let mut merged = json!(self);
        merge(&mut merged, &json!(old), &json!(new));
        let mut spec: Spec = serde_json::from_value(merged).unwrap_or_else(|_| self.clone());
        // A model and permissions are for the agent that they were set beside.
        if self.agent.as_ref().map(|agent| &agent.program) != old.agent.as_ref().map(|agent| &agent.program) {
            spec.agent = self.agent;
        }
        spec.remarks = if self.remarks == old.remarks { new.remarks.clone() } else { self.remarks };
        spec
    }
}

fn merge(own: &mut Value, old: &Value, new: &Value) {
    if own == old {
        return new.clone_into(own);
    }
    // The parts of a schedule or a duration mean nothing apart.
    let fields =
        own.as_object_mut().filter(|fields| !fields.contains_key("type") && !fields.contains_key("nanos"));
    for (name, part) in fields.into_iter().flatten() {
        if let Some((old, new)) = old.get(name).zip(new.get(name)) {
            merge(part, old, new);
        }
    }
}
