use clap::Args;
use goal_core::text::digest;

use super::Named;
use crate::error::Error;
use crate::machine::Machine;
use crate::ui;

/// Print a unit that keeps a node running: systemd's, or launchd's on macOS
#[derive(Debug, Args)]
pub struct ServiceArgs {
    #[command(flatten)]
    node: Named,
    /// Print launchd's on any system
    #[arg(long)]
    launchd: bool,
}

pub async fn execute(machine: &Machine, args: ServiceArgs) -> Result<(), Error> {
    let node = machine.node(&args.node.name).await?.node;
    let program = std::env::current_exe()?;
    let command = [&program.to_string_lossy(), "node", "start", "--", &node.name];
    // A service gets a bare PATH, on which no agent would be found. Keys are never written out.
    let variables = [
        ("PATH", std::env::var("PATH").unwrap_or_default()),
        ("ANET_HOME", machine.home.path().to_string_lossy().into()),
    ];
    let label = format!(
        "anet-{}-{:06x}",
        node.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
        digest(&node.claim_key()) >> 40
    );
    let folder = node.project.to_string_lossy();

    let (unit, how) = if args.launchd || cfg!(target_os = "macos") {
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let variables: String =
            variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
        let unit = [
            r#"<?xml version="1.0" encoding="UTF-8"?>"#.into(),
            r#"<plist version="1.0"><dict>"#.into(),
            format!("  <key>Label</key>{}", string(&label)),
            format!("  <key>ProgramArguments</key><array>{}</array>", command.map(string).concat()),
            format!("  <key>WorkingDirectory</key>{}", string(&folder)),
            format!("  <key>EnvironmentVariables</key><dict>{variables}</dict>"),
            "  <key>RunAtLoad</key><true/>".into(),
            "  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>".into(),
            "</dict></plist>".to_owned(),
        ];
        (
            unit.join("\n"),
            format!(
                "save it as ~/Library/LaunchAgents/{label}.plist, then run `launchctl load` on that file"
            ),
        )
    } else {
        let literal = |text: &str| text.replace('%', "%%").replace('\n', " ");
        let quoted = |text: &str| format!("\"{}\"", literal(text).replace('\\', "\\\\").replace('"', "\\\""));
        let variables = variables.map(|(name, value)| quoted(&format!("{name}={value}"))).join(" ");
        let unit = [
            format!("[Unit]\nDescription=anet node {}\n\n[Service]", literal(&node.name)),
            format!("WorkingDirectory={}", literal(&folder)),
            format!("ExecStart={}", command.map(|word| quoted(&word.replace('$', "$$"))).join(" ")),
            format!("Environment={variables}"),
            "KillMode=mixed\nRestart=on-failure\nRestartSec=10\n\n[Install]\nWantedBy=default.target".into(),
        ];
        let how = format!(
            "save it as ~/.config/systemd/user/{label}.service, then run `systemctl --user enable --now {label}`; `loginctl enable-linger` keeps it running after you log out"
        );
        (unit.join("\n"), how)
    };
    ui::print(ui::PLAIN, unit);
    ui::complain(ui::STRONG, "hint:", &how);
    if machine.store.teams().is_some() {
        ui::warn("the unit leaves ANET_STORE_URL out, since it may hold a password; add it, in a file that only you can read".into());
    }
    Ok(())
}
