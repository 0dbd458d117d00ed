//! One entry for each agent. Every key is a dummy, and whatever would reach for the network is off.

use serde_json::json;

use super::{Agent, Package, Protocol};
use crate::model::Call;

pub static AGENTS: [Agent; 5] = [CLAUDE, CODEX, OPENCODE, GEMINI, GROK];

const CLAUDE: Agent = Agent {
    package: Package {
        command: "claude",
        npm: "@anthropic-ai/claude-code",
        version: "2.1.358",
        file: "@anthropic-ai/claude-code-linux-{arch}/claude",
    },
    environment: &[
        ("ANTHROPIC_BASE_URL", "{url}"),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_TELEMETRY", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
    ],
    settings: (".claude/settings.json", "{}"),
    shell: |command| Call::new("Bash", json!({"command": command})),
    escalation: &[],
    write: |path, line| Call::new("Write", json!({"file_path": path, "content": line})),
    loops: |tool, input| Call::new(&format!("mcp__loops__{tool}"), input),
    server: (
        Protocol::StreamJson,
        "claude -p --verbose --input-format stream-json --output-format stream-json",
    ),
    respawn: [r#"claude -p "$prompt""#, r#"claude -p --continue "$prompt""#],
};

const CODEX: Agent = Agent {
    package: Package { command: "codex", npm: "@openai/codex", version: "0.177.4", file: ".bin/codex" },
    environment: &[("SCRIPTED_KEY", "dummy"), ("NO_BROWSER", "1")],
    settings: (
        ".codex/config.toml",
        r#"model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false

[features]
plugins = false
remote_plugin = false
apps = false
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
"#,
    ),
    shell: |command| Call::new("exec_command", json!({"cmd": command})),
    escalation: &[("sandbox_permissions", "require_escalated"), ("justification", "scripted")],
    write: |path, line| {
        Call::new(
            "apply_patch",
            json!(format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n")),
        )
    },
    loops: |tool, input| Call { namespace: Some("mcp__loops".into()), ..Call::new(tool, input) },
    server: (Protocol::AppServer, "codex app-server"),
    respawn: [r#"codex exec "$prompt""#, r#"codex exec resume --last "$prompt""#],
};

const OPENCODE: Agent = Agent {
    package: Package {
        command: "opencode",
        npm: "opencode-ai",
        version: "1.19.5",
        file: "opencode-linux-{arch}/bin/opencode",
    },
    environment: &[
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("OPENCODE_DISABLE_CLAUDE_CODE", "1"),
        ("OPENCODE_PURE", "1"),
        ("npm_config_offline", "true"),
    ],
    settings: (
        ".config/opencode/opencode.json",
        r#"{"autoupdate": false, "share": "disabled", "model": "scripted/m", "enabled_providers": ["scripted"],
"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible",
  "options": {"baseURL": "{url}/v1", "apiKey": "dummy"},
  "models": {"m": {"cost": {"input": 1, "output": 5}, "limit": {"context": 200000, "output": 8000}}}}}}"#,
    ),
    shell: |command| Call::new("bash", json!({"command": command, "description": "scripted"})),
    escalation: &[],
    write: |path, line| Call::new("write", json!({"filePath": path, "content": line})),
    loops: |tool, input| Call::new(&format!("loops_{tool}"), input),
    server: (
        Protocol::Acp,
        r#"env OPENCODE_CONFIG_CONTENT={"agent":{"title":{"disable":true}}} opencode acp"#,
    ),
    respawn: [r#"opencode run --title loop "$prompt""#, r#"opencode run --continue "$prompt""#],
};

const GEMINI: Agent = Agent {
    package: Package { command: "gemini", npm: "@google/gemini-cli", version: "0.72.0", file: ".bin/gemini" },
    environment: &[
        ("GOOGLE_GEMINI_BASE_URL", "{url}"),
        ("GEMINI_API_KEY", "dummy"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ],
    settings: (
        ".gemini/settings.json",
        r#"{"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}}"#,
    ),
    shell: |command| Call::new("run_shell_command", json!({"command": command})),
    escalation: &[],
    write: |path, line| Call::new("write_file", json!({"file_path": path, "content": line})),
    loops: |tool, input| Call::new(&format!("mcp_loops_{tool}"), input),
    server: (Protocol::Acp, "gemini --acp"),
    respawn: [r#"gemini -p "$prompt""#, r#"gemini --resume latest -p "$prompt""#],
};

const GROK: Agent = Agent {
    package: Package {
        command: "grok",
        npm: "@xai-official/grok",
        version: "1.0.41",
        file: "@xai-official/grok-linux-{arch}/bin/grok",
    },
    environment: &[("XAI_API_KEY", "dummy"), ("GROK_DISABLE_AUTOUPDATER", "1")],
    settings: (
        ".grok/config.toml",
        r#"cli.auto_update = false
models.default = "m"

[model.m]
model = "m"
base_url = "{url}/v1"
env_key = "XAI_API_KEY"
context_window = 200000
"#,
    ),
    shell: |command| {
        Call::new("run_terminal_command", json!({"command": command, "description": "scripted"}))
    },
    escalation: &[],
    write: |path, line| Call::new("write", json!({"file_path": path, "content": line})),
    loops: |tool, input| {
        Call::new("use_tool", json!({"tool_name": format!("loops__{tool}"), "tool_input": input}))
    },
    server: (Protocol::Acp, "env GROK_TURN_SUMMARY=0 GROK_TITLE_REFRESH=0 grok agent --no-leader stdio"),
    respawn: [
        r#"GROK_TURN_SUMMARY=0 GROK_TITLE_REFRESH=0 grok -p "$prompt""#,
        r#"GROK_TURN_SUMMARY=0 GROK_TITLE_REFRESH=0 grok --continue -p "$prompt""#,
    ],
};
