//! opencode's permission rules: ours, and then the person's denials. The last match decides.

use goal_core::permission::PermissionMode;
use serde_json::{Map, Value, json};

/// `*_*` is the MCP tools, which are named `server_tool`.
const ASKED: [&str; 6] = ["bash", "edit", "webfetch", "websearch", "*_*", "external_directory"];

/// Whether a rule, or any in a table of rules, is a denial.
pub(super) fn denies(rules: &Value) -> bool {
    rules == "deny" || rules.as_object().is_some_and(|rules| rules.values().any(denies))
}

/// A worker's rules, given the `permission` of the person's own settings.
pub(super) fn worker(mode: PermissionMode, own: &Value) -> Value {
    let is_bypass = mode == PermissionMode::BypassPermissions;
    let (ours, undenied, off): (Vec<_>, _, &[_]) = if is_bypass {
        // Subagents do not follow these rules, so they would be a way around a denial.
        (vec![("*", "allow")], "allow", if denies(own) { &["question", "task"] } else { &["question"] })
    } else {
        let ours = ASKED.iter().map(|&tool| (tool, "ask")).chain([("doom_loop", "allow")]).collect();
        // A subagent's permission requests never reach the protocol, and it waits for ever.
        (ours, "ask", &["plan_*", "question", "task"])
    };
    // What follows a denial may be an exception to it.
    let kept: Map<_, _> = table(own).into_iter().skip_while(|(_, rule)| !denies(rule)).collect();
    let mut rules = Map::new();
    for (tool, action) in ours {
        // A table has room for each key once, so ours gives way to a wider one.
        let mut tool = tool.to_owned();
        while kept.contains_key(&tool) {
            tool.push('*');
        }
        rules.insert(tool, action.into());
    }
    for (tool, rule) in kept {
        let is_ours_to_decide = is_bypass || tool.contains(['*', '?', '_']) || ASKED.contains(&tool.as_str());
        rules.insert(tool, if is_ours_to_decide { only_denials(rule, undenied) } else { rule });
    }
    for &tool in off {
        rules.shift_remove(tool);
        rules.insert(tool.into(), json!("deny"));
    }
    rules.into()
}

/// A bare action stands for every tool.
fn table(rules: &Value) -> Map<String, Value> {
    rules.as_object().cloned().unwrap_or_else(|| Map::from_iter([("*".into(), rules.clone())]))
}

fn only_denials(rule: Value, otherwise: &str) -> Value {
    match rule {
        Value::Object(rules) => {
            rules.into_iter().map(|(pattern, rule)| (pattern, only_denials(rule, otherwise))).collect()
        }
        _ if rule == "deny" => rule,
        _ => otherwise.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn denials_and_their_exceptions_follow_our_rules_and_allow_nothing_unasked() {
        let own = json!({"edit": "allow", "*": "deny", "task": "allow", "read": "allow", "bash": {"git *": "allow"}});
        let expected = json!({
            "bash*": "ask", "edit": "ask", "webfetch": "ask", "websearch": "ask", "*_*": "ask",
            "external_directory": "ask", "doom_loop": "allow",
            "*": "deny", "read": "allow", "bash": {"git *": "ask"},
            "plan_*": "deny", "question": "deny", "task": "deny",
        });
        // As text, since the order is what counts.
        assert_eq!(worker(PermissionMode::Default, &own).to_string(), expected.to_string());
    }

    #[test]
    fn bypassing_asks_nothing_and_keeps_denials() {
        let rules = |own| worker(PermissionMode::BypassPermissions, &own).to_string();
        assert_eq!(rules(json!({"bash": "ask"})), r#"{"*":"allow","question":"deny"}"#);
        assert_eq!(rules(json!("deny")), r#"{"**":"allow","*":"deny","question":"deny","task":"deny"}"#);
        assert_eq!(
            rules(json!({"bash": {"*": "ask", "rm *": "deny"}})),
            r#"{"*":"allow","bash":{"*":"allow","rm *":"deny"},"question":"deny","task":"deny"}"#
        );
    }
}
