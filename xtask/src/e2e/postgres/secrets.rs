//! TLS, and where the password may not go.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::agent::script;
use super::{NODE, add, holds, pair, wait_for_entry, wait_for_rest};
use crate::postgres::member::Member;
use crate::postgres::{PASSWORD, Server};
use crate::stage::home;
use crate::{command, seal};

/// Makes `<name>.crt` and `<name>.key` in the seal's home.
fn certificate(name: &str, options: &str) -> Result<()> {
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
    let line =
        format!("openssl req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt {options}");
    command::output(command::words(&line).current_dir(seal::HOME)).map(drop)
}

pub fn tls() -> Result<()> {
    let mut server = Server::new("log_connections = on")?;
    let member = Member::new("a", &server.url("sslmode=require"))?;
    member.refuse(&["goal", "list"], "TLS")?;

    ["right", "wrong"].iter().try_for_each(|issuer| certificate(issuer, ""))?;
    let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
    certificate("server", &format!("-CA right.crt -CAkey right.key {leaf}"))?;
    let files = seal::HOME;
    server.configure(&format!(
        "ssl = on\nssl_cert_file = '{files}/server.crt'\nssl_key_file = '{files}/server.key'"
    ))?;
    server.stop().and_then(|()| server.start())?;

    // The certificate names the first host only. `Ok` says whether the connection is encrypted.
    let table = [
        ("localhost", "disable", "", Ok(false)),
        ("localhost", "prefer", "", Ok(true)),
        ("127.0.0.1", "require", "", Ok(true)),
        ("localhost", "require", "wrong", Err("UnknownIssuer")),
        ("127.0.0.1", "verify-ca", "right", Ok(true)),
        ("localhost", "verify-ca", "wrong", Err("UnknownIssuer")),
        ("localhost", "verify-ca", "", Err("UnknownIssuer")),
        ("localhost", "verify-full", "right", Ok(true)),
        ("127.0.0.1", "verify-full", "right", Err("not valid for name")),
        ("localhost", "verify-full", "wrong", Err("UnknownIssuer")),
        ("localhost", "verify-full", "absent", Err("cannot read")),
    ];
    for (host, mode, issuer, expected) in table {
        println!("{host} {mode} {issuer}");
        let root =
            if issuer.is_empty() { String::new() } else { format!("&sslrootcert={files}/{issuer}.crt") };
        let url = server.url(&format!("sslmode={mode}{root}")).replace("127.0.0.1", host);
        let (member, before) = (Member { url, ..member.clone() }, fs::read_to_string(server.log())?.len());
        match expected {
            Ok(_) => member.run(&["goal", "list"]).map(drop)?,
            Err(words) => member.refuse(&["goal", "list"], words)?,
        }
        let log = fs::read_to_string(server.log())?;
        let logins =
            Vec::from_iter(log[before..].lines().filter(|line| line.contains("connection authorized")));
        let is_as_asked = logins.iter().all(|login| Ok(login.contains("SSL enabled")) == expected);
        ensure!(is_as_asked && logins.is_empty() == expected.is_err(), "the server saw {logins:?}");
    }
    Ok(())
}

/// [`Member`] looks for it in the output of every command that it runs.
pub fn password() -> Result<()> {
    let (mut server, [a, _]) = pair("")?;
    let spy = |name: &str| {
        format!(r#"env > "$HOME/{name}.seen"; cat /proc/[0-9]*/cmdline >> "$HOME/{name}.seen"; true"#)
    };
    script(&a, &spy("agent"))?;
    let goal =
        add(&a, "look", &["--gate", &spy("gate"), "--when", &spy("when"), "--notify", &spy("notify")])?;
    a.run(&["node", "start", NODE, "--detach"])?;
    a.run(&["goal", "wake", NODE, &goal])?;
    wait_for_rest(&a, &goal, 0)?;
    for line in ["info bot", "doctor", "node service bot", "node list", "logs bot", "trust bot --yes"] {
        a.attempt(&mut a.anet(&Vec::from_iter(line.split(' '))))?;
    }
    server.stop()?;
    a.refuse(&["goal", "list"], "is away")?;
    server.start()?;
    a.run(&["goal", "wake", NODE, &goal])?;
    wait_for_entry(&a, &goal, "turn 2 on a")?;
    a.run(&["node", "stop", NODE])?;

    let mistakes = [
        (a.url.replace(PASSWORD, &format!("{PASSWORD}x")), "password authentication failed"),
        (a.url.replace(PASSWORD, &format!("a@b/{PASSWORD}")), "%40"),
        (a.url.replace("postgres://", "mysql://"), "must start with"),
        (format!("{}s", a.url), "does not exist"),
        (server.url("colour=red"), "options"),
    ];
    for (url, words) in mistakes {
        Member { url, ..a.clone() }.refuse(&["goal", "list"], words)?;
    }

    for name in ["agent", "gate", "when", "notify"] {
        let seen = fs::read_to_string(a.home.join(format!("{name}.seen")))?;
        holds(&seen, "HOME=").and(holds(&seen, "--in-background"))?;
    }
    let found = Command::new("grep").args(["-rl", PASSWORD]).arg(home("")).output()?;
    ensure!(found.status.code() == Some(1), "it is in {}", String::from_utf8_lossy(&found.stdout));
    ensure!(
        !server.sql("TABLE anet_teams; TABLE anet_goals; TABLE anet_history")?.contains(PASSWORD),
        "it is stored"
    );
    Ok(())
}
