use crate::sandbox::*;
use crate::server::*;

const WRITES: &str = "cat > ../prompt$ANET_TURN; echo \"# Guide $ANET_TURN\" > out.md; echo I wrote out.md.";

fn judged(sandbox: &Sandbox, server: &Server, agent: &str, flags: &[&str]) -> Ran {
    sandbox.run(agent, &[&["--judge", "openai", "--judge-url", &server.url], flags].concat())
}

#[test]
fn an_objection_reaches_the_agent_and_a_quoted_diff_line_is_proof() {
    let sandbox = Sandbox::new();
    let server = Server::start(vec![
        verdict("not_met", "The README is missing.", ""),
        verdict("met", "ok", "+# Guide 2"),
    ]);
    let ran = judged(&sandbox, &server, WRITES, &["--subgoal", "keep it short", "--judge-model", "tiny"]);
    assert_eq!(ran.outcome(), "0 complete met judge after 2");
    assert!(sandbox.read("../prompt2").contains("The README is missing."));
    let request = &server.requests()[0];
    assert!(request.head.starts_with("post /v1/chat/completions "));
    assert!(request.body["model"] == "tiny" && request.body["response_format"]["type"] == "json_schema");
    assert!(server.prompt(1).contains("keep it short") && server.prompt(1).contains("+# Guide 2"));
}

#[test]
fn a_met_over_an_empty_diff_ends_as_unproved() {
    let server = Server::start(vec![verdict("met", "it says so", "I wrote out.md.")]);
    assert_eq!(
        judged(&Sandbox::new(), &server, "echo I wrote out.md.", &[]).outcome(),
        "4 blocked unproved after 2"
    );
    assert!(server.prompt(0).contains("no file has changed"));
}

#[test]
fn impossible_exits_non_zero() {
    let server = Server::start(vec![verdict("impossible", "no such API", "")]);
    assert_eq!(judged(&Sandbox::new(), &server, WRITES, &[]).outcome(), "4 blocked impossible after 1");
}

#[test]
fn a_judge_that_stumbles_costs_no_turn() {
    let fenced = answer("Sure!\n```json\n{\"verdict\": \"met\", \"quote\": \"# Guide 1\"}\n```");
    let server = Server::start(vec![
        error("500 Oops", "down"),
        error("429 Slow\r\nretry-after: 0.2", "wait"),
        error("400 Bad", "no schemas here"),
        answer(""),
        fenced,
    ]);
    assert_eq!(judged(&Sandbox::new(), &server, WRITES, &[]).outcome(), "0 complete met judge after 1");
    assert!(server.requests()[4].body["response_format"].is_null());
}

#[test]
fn a_bad_key_pauses_at_once_and_a_resume_starts_by_judging() {
    let sandbox = Sandbox::new();
    let server = Server::start(vec![error("401 No", "bad key"), verdict("met", "ok", "+# Guide 1")]);
    let ran = judged(&sandbox, &server, WRITES, &[]);
    assert!(ran.outcome() == "5 paused auth after 1" && ran.stdout.contains("bad key"));
    assert_eq!(sandbox.resume(&[]).outcome(), "0 complete met judge after 1");
}

#[test]
fn a_key_goes_only_to_the_server_that_it_was_set_for() {
    let mut sandbox = Sandbox::new();
    sandbox.environment.extend(
        ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "MY_KEY"].map(|name| (name, format!("secret-{name}"))),
    );
    let [own, other] = [(); 2].map(|()| Server::start(vec![verdict("impossible", "no", "")]));
    let settings =
        serde_json::json!({ "judge": { "provider": "anthropic", "url": own.url, "key_env": "MY_KEY" } });
    sandbox.write("../home/.anet/config.json", settings.to_string());

    sandbox.run("env > ../env", &[]);
    let head = &own.requests()[0].head;
    assert!(head.starts_with("post /v1/messages ") && head.contains("x-api-key: secret-my_key"), "{head}");
    assert!(!sandbox.read("../env").contains("MY_KEY"));
    for provider in ["anthropic", "openai"] {
        sandbox.run("true", &["--judge", provider, "--judge-url", &other.url]);
    }
    let for_the_providers_own_url = r#"{"judge": {"provider": "openai", "key_env": "MY_KEY"}}"#;
    sandbox.write("../home/.anet/config.json", for_the_providers_own_url);
    sandbox.run("true", &["--judge-url", &other.url, "--gate", "env > ../env"]);
    assert!(!sandbox.read("../env").contains("MY_KEY"));
    assert_eq!(
        Vec::from_iter(other.requests().iter().map(|request| request.head.contains("secret"))),
        [false; 3]
    );
}

#[test]
fn after_many_long_turns_the_request_is_bounded_and_holds_the_whole_objective() {
    let (sandbox, server) = (Sandbox::new(), Server::start(vec![verdict("not_met", "more", "")]));
    let objective = format!("begin {} end", "mend the parser ".repeat(3000));
    let agent = "yes \"turn $ANET_TURN went on and on\" | head -n 5000 > $ANET_TURN.txt; cat $ANET_TURN.txt";
    sandbox.anet(&["run", &objective, "--agent-cmd", agent, "--judge-url", &server.url, "--max", "12"]);
    let last = server.prompt(11);
    assert!(last.contains(&objective) && last.len() < objective.len() + 15_000);
}

#[test]
fn a_drafted_contract_is_shown_before_turn_1_and_reaches_agent_and_judge() {
    let sandbox = Sandbox::new();
    let server =
        Server::start(vec![answer("verify: out.md has a title"), verdict("met", "ok", "+# Guide 1")]);
    let said = judged(&sandbox, &server, WRITES, &["--draft"]).stdout;
    assert!(said.find("out.md has a title").unwrap() < said.find("turn_started").unwrap());
    assert!(
        [sandbox.read("../prompt1"), server.prompt(1)]
            .iter()
            .all(|prompt| prompt.contains("verify: out.md has a title"))
    );
}

/// A stand-in for Claude Code that runs one command, and as a judge refuses its small model.
const CLAUDE: &str = r#"
echo "$PWD $*" >> "$HOME/starts"
result() { echo '{"type":"result","subtype":"success","session_id":"s","total_cost_usd":0.25,'"$1"'}'; }
while read -r line; do
    case "$line $*" in
        *control_request*) ;;
        *"--model haiku"*) result '"is_error":true,"api_error_status":404,"result":"no such model"' ;;
        *--no-session-persistence*) result '"result":"{\"verdict\":\"met\",\"quote\":\"7 passed\"}"' ;;
        *)  echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"pytest"}}]}}'
            echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"7 passed"}]}}'
            result '"result":"Done."' ;;
    esac
done"#;

#[test]
fn by_default_the_agent_on_path_works_and_judges_from_an_empty_folder() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", CLAUDE);
    let ran = sandbox.anet(&["run", "make the tests pass", "--json", "--model", "big"]);
    assert_eq!(ran.outcome(), "0 complete met judge after 1");
    assert_eq!(ran.events().pop().unwrap()["usage"]["cost_usd"], 0.75, "the judge's two tries count");
    let starts = sandbox.read("../home/starts");
    let start =
        |line: &str| (line.starts_with(sandbox.project.to_str().unwrap()), line.contains("--model big"));
    assert_eq!(Vec::from_iter(starts.lines().map(start)), [(true, true), (false, false), (false, true)]);
}

#[test]
fn a_tools_output_is_still_evidence_after_a_stop() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", CLAUDE);
    assert_eq!(
        sandbox.anet(&["run", "x", "--json", "--max-cost", "0.2"]).outcome(),
        "3 paused cost_limit after 1"
    );
    assert_eq!(sandbox.resume(&["--max-cost", "9"]).outcome(), "0 complete met judge after 1");
}

#[test]
fn doctor_calls_no_model_unless_asked() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", &format!("[ $1 != --version ] || exec echo 9.9.9\n{CLAUDE}"));
    let ran = sandbox.anet(&["doctor"]);
    assert!(
        ran.code == 0 && ran.stdout.contains("9.9.9") && ran.stdout.contains("npm install -g @openai/codex")
    );
    assert_eq!(sandbox.read("../home/starts"), "");
    assert!(sandbox.anet(&["doctor", "--ask"]).stdout.contains("no tools answers"));

    sandbox.install("codex", "echo broken >&2; exit 1");
    let ran = sandbox.anet(&["doctor"]);
    assert!(ran.code == 1 && ran.stdout.contains("exited with code 1: broken"), "{}", ran.stdout);
}
