//! Codex with no tools. It has no one switch for that.

use goal_core::Failure;
use goal_process::Launch;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::program::Program;
use crate::{Context, scratch};

const FEATURES_OFF: [&str; 14] = [
    "apps",
    "browser_use",
    "code_mode",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "view_image",
];

/// `apply_patch` and code mode come with a model's entry in the catalog and no setting removes them,
/// so the judge runs on a copy of Codex's own catalog that lacks them.
pub(super) async fn without_built_in_tools(
    program: &Program,
    context: &Context,
) -> Result<(Launch, Option<TempDir>), Failure> {
    let mut catalog = program.listing(&["debug", "models"], context).await?;
    let models = catalog.get_mut("models").and_then(Value::as_array_mut).ok_or_else(|| {
        Failure::other(
            "`codex debug models` listed no models, so Codex cannot be run without tools; update it",
        )
    })?;
    for model in models.iter_mut().filter_map(Value::as_object_mut) {
        for tool in ["apply_patch_tool_type", "tool_mode", "multi_agent_version"] {
            model.insert(tool.into(), Value::Null);
        }
        model.insert("experimental_supported_tools".into(), json!([]));
    }
    let (folder, path) = scratch::file("models.json", &catalog.to_string())?;
    let setting = format!("model_catalog_json={}", json!(path.to_string_lossy()));
    Ok((program.launch(context).args(["-c", &setting]), Some(folder)))
}

/// The parameters of `thread/start`. MCP servers can only be switched off by name.
pub(super) fn thread(user_config: &Value) -> Value {
    let off = json!({"enabled": false});
    let names = user_config["mcp_servers"].as_object().into_iter().flat_map(Map::keys);
    let servers: Map<_, _> = names.map(|name| (name.clone(), off.clone())).collect();
    let features: Map<_, _> = FEATURES_OFF.iter().map(|&name| (name.to_owned(), json!(false))).collect();
    json!({
        "ephemeral": true,
        "environments": [],
        "sandbox": "read-only",
        "approvalPolicy": "never",
        "config": {
            "features": features,
            "mcp_servers": servers,
            "web_search": "disabled",
            "notify": [],
            "agents": off,
            "tools": {"experimental_request_user_input": off, "update_plan": off},
        },
    })
}
