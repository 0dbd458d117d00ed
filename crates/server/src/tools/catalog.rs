//! The tools' names, descriptions and schemas.

use serde_json::{Map, Value, json};

use crate::mcp::Tool;

pub(crate) fn tools() -> Vec<Tool> {
    let string = |description: &str| json!({ "type": "string", "description": description });
    let id = || ("goal_id", string("The loop's id, or any unique start of it"));
    let task =
        || ("task", string("What to do at each wake, written so that it makes sense with no other context"));
    let interval =
        || ("interval", string("Such as 5m, 2h, daily 09:00 or weekdays 18:30; one minute at least"));
    let schedule = || {
        let properties = json!({
            "type": { "type": "string", "enum": ["interval", "time_of_day", "weekday"] },
            "interval_ms": { "type": "number" },
            "time": string("HH:MM"),
            "days": { "type": "array", "items": string("sun, mon, tue, wed, thu, fri or sat") },
            "timezone": string("An IANA zone; by default the node's"),
        });
        (
            "schedule",
            json!({ "type": "object", "description": "Outranks interval", "properties": properties, "required": ["type"] }),
        )
    };
    let tool = |name, description, required: &[&str], properties: Vec<(&str, Value)>| {
        let properties: Map<_, _> =
            properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
        Tool {
            name,
            description,
            schema: json!({ "type": "object", "properties": properties, "required": required }),
        }
    };
    vec![
        tool("list_my_loops", "List this node's scheduled loops.", &[], vec![]),
        tool(
            "create_my_loop",
            "Schedule a task. Each wake costs a turn, so choose the longest interval that will do.",
            &["task"],
            vec![task(), interval(), schedule()],
        ),
        tool(
            "edit_my_loop",
            "Change a loop's task or schedule, or pause or resume it. Once in 30 seconds at most.",
            &["goal_id"],
            vec![id(), task(), interval(), schedule(), ("paused", json!({ "type": "boolean" }))],
        ),
        tool(
            "reschedule_my_loop",
            "Move a loop's next wake only.",
            &["goal_id", "next_wake_in"],
            vec![id(), ("next_wake_in", string("Such as 2h"))],
        ),
        tool(
            "complete_my_loop",
            "End a loop for good because its purpose is met. Its checks must agree.",
            &["goal_id"],
            vec![id()],
        ),
        tool(
            "cancel_my_loop",
            "End a loop for good because it is no longer wanted.",
            &["goal_id"],
            vec![
                id(),
                (
                    "confirm_token",
                    string("Only when a refusal has handed one out, and the cancel is really meant"),
                ),
            ],
        ),
    ]
}
