//! The Agent Client Protocol, version 1. The messages are those of the `agent-client-protocol` crate;
//! they travel over our own wire, as the crate's connection queues its input without bound.

mod call;
mod dialect;
pub(crate) mod gemini;
pub(crate) mod grok;
pub(crate) mod opencode;
mod updates;

use agent_client_protocol::JsonRpcMessage;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, CancelNotification, EnvVariable, Implementation,
    InitializeRequest, InitializeResponse, LoadSessionRequest, McpServer, McpServerStdio, NewSessionRequest,
    PromptRequest, PromptResponse, ResumeSessionRequest, SetSessionConfigOptionRequest, StopReason,
};
use async_trait::async_trait;
use goal_core::{Conversation, Failure, FailureClass};
use goal_process::Launch;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::dialect::{Dialect, Plain};
use self::updates::Updates;
use crate::json::Loose;
use crate::program::Program;
use crate::rpc::{self, Caller, Incoming};
use crate::session::{self, Protocol, Report};
use crate::tool::Project;
use crate::{Capabilities, Context, Driver, ToolServer, Turn, TurnError};

/// Any agent that speaks the protocol. Nothing obliges it to ask or to report its usage.
pub(crate) const DRIVER: Driver = Driver {
    name: "agent-acp",
    title: "an Agent Client Protocol command",
    install: "",
    login: "",
    key_variables: &[],
    small_model: None,
    capabilities: Capabilities::NONE,
    open: session::open::<Acp<Plain>>,
};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Initialize,
    New,
    Resume,
    SetModel,
    Prompt,
}

pub(crate) struct Acp<D> {
    dialect: D,
    project: Project,
    servers: Vec<McpServer>,
    model: Option<String>,
    caller: Caller<Step>,
    has_session: bool,
    /// A prompt that waits for the handshake.
    queued: String,
    /// Whether that prompt now waits only for the dialect to be ready.
    is_held: bool,
    updates: Updates,
}

#[async_trait]
impl<D: Dialect> Protocol for Acp<D> {
    async fn prepare(
        program: &Program,
        context: &Context,
        _: Option<&Conversation>,
    ) -> Result<(Launch, Self), Failure> {
        let (launch, dialect) = D::prepare(program, context).await?;
        let mut project = Project::of(context);
        dialect.folder().unwrap_or(&context.folder).clone_into(&mut project.folder);
        let acp = Acp {
            updates: Updates::new(&project),
            dialect,
            project,
            servers: context.tool_server().into_iter().map(stdio_server).collect(),
            model: context.model.clone(),
            caller: Caller::default(),
            has_session: false,
            queued: String::new(),
            is_held: false,
        };
        Ok((launch, acp))
    }

    fn begin(&mut self, turn: &Turn<'_>, report: &mut Report<'_>) {
        turn.prompt.clone_into(&mut self.queued);
        if self.has_session {
            return self.prompt(report);
        }
        let client = Implementation::new("anet", env!("CARGO_PKG_VERSION"));
        self.call(Step::Initialize, InitializeRequest::new(ProtocolVersion::V1).client_info(client), report);
    }

    fn read(&mut self, message: &Value, report: &mut Report<'_>) {
        // Loading a session replays its history, which is no part of any turn.
        let is_prompting = self.caller.open() == Some(&Step::Prompt);
        match self.caller.sort(message) {
            Incoming::Response(step, Ok(result)) => {
                if let Err(failure) = self.advance(step, result, report) {
                    report.fail(failure);
                }
            }
            Incoming::Response(step, Err(error)) => {
                self.dialect.count(&Value::Null, report);
                let mut failure = self.dialect.failure(error);
                if step == Step::Resume && failure.class == FailureClass::Other {
                    failure.class = FailureClass::LostConversation;
                }
                report.fail(failure);
            }
            Incoming::Request { id, method, params }
                if method == CLIENT_METHOD_NAMES.session_request_permission =>
            {
                self.updates.read_request(id, params, &self.dialect, report);
            }
            Incoming::Request { id, .. } => report.send(rpc::unsupported(id)),
            Incoming::Notification { method, params } if is_prompting => {
                self.dialect.read_notification(method, params, report);
                if method == CLIENT_METHOD_NAMES.session_update {
                    self.updates.read(params, &self.dialect, report);
                }
            }
            Incoming::Notification { method, params } => {
                self.dialect.read_status(method, params);
                if self.is_held {
                    self.prompt(report);
                }
            }
            Incoming::Stray => {}
        }
    }

    fn read_feed(&mut self, event: &Value, report: &mut Report<'_>) {
        self.dialect.read_feed(event, report);
    }

    fn interrupt(&mut self, report: &mut Report<'_>) {
        if self.caller.open() == Some(&Step::Prompt) {
            let cancel = CancelNotification::new(report.conversation_id().to_owned());
            report.send(rpc::notification(AGENT_METHOD_NAMES.session_cancel, cancel));
        }
    }

    fn is_busy(&self) -> bool {
        self.caller.open() == Some(&Step::Prompt) || self.dialect.is_feed_behind()
    }
}

impl<D: Dialect> Acp<D> {
    fn call(&mut self, step: Step, request: impl JsonRpcMessage + Serialize, report: &mut Report<'_>) {
        report.send(self.caller.request(step, request.method(), &request));
    }

    fn advance(&mut self, step: Step, result: &Value, report: &mut Report<'_>) -> Result<(), Failure> {
        match step {
            Step::Initialize => self.open_session(&parse(result)?, report)?,
            Step::New | Step::Resume => {
                report.name_conversation(result["sessionId"].text());
                self.has_session = true;
                self.choose_model(result, report);
            }
            Step::SetModel => self.prompt(report),
            Step::Prompt => {
                self.dialect.count(result, report);
                let reply = self.updates.take_reply();
                let outcome = match parse::<PromptResponse>(result)?.stop_reason {
                    StopReason::Refusal => Err(Failure::other("the model refused to go on").into()),
                    StopReason::MaxTokens if D::MAX_TOKENS_IS_OVERFLOW => {
                        Err(Failure::new(FailureClass::LostConversation, "the conversation is too long")
                            .into())
                    }
                    // Some agents end the turn in this way when a tool is refused.
                    StopReason::Cancelled if !report.has_refused() => Err(TurnError::Cancelled),
                    _ => reply.map_err(Into::into),
                };
                report.end(outcome);
            }
        }
        Ok(())
    }

    fn open_session(&mut self, agent: &InitializeResponse, report: &mut Report<'_>) -> Result<(), Failure> {
        if agent.protocol_version != ProtocolVersion::V1 {
            let version = &agent.protocol_version;
            return Err(Failure::other(format!("the agent speaks version {version} of the protocol, not 1")));
        }
        self.dialect.initialized(report);
        let (id, folder, can) =
            (report.conversation_id().to_owned(), self.project.folder.clone(), &agent.agent_capabilities);
        let servers = self.servers.clone();
        if id.is_empty() {
            self.call(Step::New, NewSessionRequest::new(folder).mcp_servers(servers), report);
        } else if can.session_capabilities.resume.is_some() {
            self.call(Step::Resume, ResumeSessionRequest::new(id, folder).mcp_servers(servers), report);
        } else if can.load_session {
            self.call(Step::Resume, LoadSessionRequest::new(id, folder).mcp_servers(servers), report);
        } else {
            return Err(Failure::new(
                FailureClass::LostConversation,
                "the agent cannot resume a conversation",
            ));
        }
        Ok(())
    }

    /// A resumed session keeps its old model, whatever the command line says.
    fn choose_model(&mut self, session: &Value, report: &mut Report<'_>) {
        let option = session["configOptions"].items().iter().find(|option| option["category"] == "model");
        match option.zip(self.model.take()).filter(|(option, model)| option["currentValue"] != *model) {
            Some((option, model)) => {
                let (session, option) = (report.conversation_id().to_owned(), option["id"].text().to_owned());
                self.call(
                    Step::SetModel,
                    SetSessionConfigOptionRequest::new(session, option, model.as_str()),
                    report,
                );
            }
            None => self.prompt(report),
        }
    }

    fn prompt(&mut self, report: &mut Report<'_>) {
        self.is_held = !self.dialect.is_ready();
        if self.is_held {
            return;
        }
        self.updates = Updates::new(&self.project);
        self.dialect.prompted();
        let prompt = vec![std::mem::take(&mut self.queued).into()];
        self.call(Step::Prompt, PromptRequest::new(report.conversation_id().to_owned(), prompt), report);
    }
}

fn stdio_server(server: &ToolServer) -> McpServer {
    let environment = server.environment.iter().map(|(name, value)| EnvVariable::new(name, value));
    let stdio = McpServerStdio::new(&server.name, &server.program);
    McpServer::Stdio(stdio.args(server.arguments.clone()).env(environment.collect()))
}

fn parse<'a, T: Deserialize<'a>>(result: &'a Value) -> Result<T, Failure> {
    T::deserialize(result).map_err(|error| Failure::other(format!("cannot read the agent's answer: {error}")))
}
