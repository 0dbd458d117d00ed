//! An agent program as the judge: its own login, a fresh conversation, an empty folder and no tools.

use async_trait::async_trait;
use goal_agent::{AgentEvent, Context, Driver, Observer, Turn, TurnError};
use goal_core::permission::ToolUse;
use goal_core::{AgentProgram, FailureClass};
use goal_judge::{Call, Model, Stop};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct AgentModel {
    pub(crate) program: AgentProgram,
    /// Its folder is replaced by an empty one.
    pub(crate) context: Context,
    /// The model to use if the context's is refused; `Some(None)` is the program's default.
    pub(crate) fallback: Option<Option<String>>,
    pub(crate) folder: Option<TempDir>,
}

impl AgentModel {
    async fn ask_once(
        &mut self,
        prompt: &str,
        schema: Option<&Value>,
        call: &Call<'_>,
    ) -> Result<String, Stop> {
        let folder = match &mut self.folder {
            Some(folder) if folder.path().exists() => folder,
            none => none.insert(TempDir::with_prefix("anet-judge-").map_err(Stop::other)?),
        };
        let context = Context { folder: folder.path().into(), ..self.context.clone() };
        let mut agent = Driver::open(&self.program, context).map_err(Stop::other)?;
        let turn =
            Turn { goal_id: "", number: 1, prompt, conversation: None, schema, cancel: call.cancel.clone() };
        let answer = agent.turn(&turn, &Meter(call)).await;
        agent.close().await;
        answer.map_err(|error| match error {
            TurnError::Cancelled => Stop::Cancelled,
            TurnError::Failed(failure) => failure.into(),
        })
    }
}

#[async_trait]
impl Model for AgentModel {
    async fn ask(&mut self, prompt: &str, schema: Option<&Value>, call: &Call<'_>) -> Result<String, Stop> {
        let answer = self.ask_once(prompt, schema, call).await;
        // A plan that lacks the small model says so with a 403 or a 404.
        let is_refusal = |class| matches!(class, FailureClass::Auth | FailureClass::Other);
        let was_refused = matches!(&answer, Err(Stop::Failed(failure)) if is_refusal(failure.class));
        match self.fallback.take_if(|_| was_refused) {
            Some(model) => {
                self.context.model = model;
                self.ask_once(prompt, schema, call).await
            }
            None => answer,
        }
    }
}

struct Meter<'a>(&'a Call<'a>);

#[async_trait]
impl Observer for Meter<'_> {
    fn event(&self, event: AgentEvent<'_>) {
        if let AgentEvent::Spent(usage) = event {
            (self.0.spent)(usage);
        }
    }

    async fn permit(&self, _: &ToolUse) -> bool {
        false
    }
}
