//! The six tools with which a node's agent manages its own loops, in Agent Network's shapes.

pub(crate) mod catalog;

use async_trait::async_trait;
use goal_core::schedule::Schedule;
use goal_core::{Command, Origin, Recurrence, Refusal, Status, time};
use goal_sched::{Desk, Setup};
use goal_store::{Finished, StoreError, Stored, millisecond_time, read_schedule};
use serde_json::{Map, Value, json};

use crate::mcp::{Tool, Toolbox};

/// The tools of one node. Whoever calls them has an agent's rights, over that node's scheduled goals.
pub struct LoopTools {
    /// The node.
    pub desk: Desk,
}

struct Problem {
    code: &'static str,
    message: String,
    confirm_token: Option<String>,
}

fn problem(code: &'static str, message: impl ToString) -> Problem {
    Problem { code, message: message.to_string(), confirm_token: None }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Problem {
        let code = match &error {
            StoreError::Refused(Refusal::NeedsToken(token)) => {
                return Problem {
                    confirm_token: Some(token.clone()),
                    ..problem("batch_destructive_confirm_required", &error)
                };
            }
            StoreError::Refused(Refusal::BadToken) => "invalid_confirm_token",
            StoreError::Refused(Refusal::Cooldown(_)) => "cooldown",
            StoreError::Refused(Refusal::NodeFull(_)) | StoreError::NodeFull(_) => "max_active_goals_reached",
            StoreError::Refused(Refusal::Spec(_)) => "invalid_args",
            StoreError::Refused(Refusal::Terminal(_) | Refusal::NotActive(_)) => "goal_not_active",
            StoreError::Refused(_) | StoreError::Untrusted(_) => "forbidden",
            _ => "store_error",
        };
        problem(code, error)
    }
}

fn text<'a>(arguments: &'a Value, name: &str) -> Result<Option<&'a str>, Problem> {
    match &arguments[name] {
        Value::Null => Ok(None),
        Value::String(text) if !text.trim().is_empty() => Ok(Some(text.trim())),
        _ => Err(problem("invalid_args", format!("`{name}` must be a string that is not blank"))),
    }
}

fn required<'a>(arguments: &'a Value, name: &str) -> Result<&'a str, Problem> {
    text(arguments, name)?.ok_or_else(|| problem("invalid_args", format!("`{name}` is required")))
}

/// Some fields of a goal, as the tools name them.
fn fields(stored: &Stored, names: &str, message: Option<String>) -> Value {
    let mut record = stored.record(&[]);
    (record["goal_id_short"], record["cadence"]) = (stored.goal.short_id().into(), stored.cadence().into());
    record["message"] = message.into();
    let fields = names.split(' ').chain(["message"]).filter(|name| !record[name].is_null());
    fields.map(|name| (name.to_owned(), record[name].clone())).collect::<Map<_, _>>().into()
}

fn next_wake(stored: &Stored) -> String {
    match stored.goal.next_wake_at().filter(|_| stored.goal.status() == Status::Active) {
        Some(time) => format!("its next wake is at {}", millisecond_time(time)),
        None => format!("it is {}", stored.goal.status()),
    }
}

impl LoopTools {
    async fn find(&self, arguments: &Value) -> Result<Stored, Problem> {
        match <[Stored; 1]>::try_from(self.desk.jobs(required(arguments, "goal_id")?, Finished::All).await?) {
            Ok([stored]) => Ok(stored),
            Err(none) if none.is_empty() => {
                Err(problem("goal_not_found", "no loop has this id; list_my_loops shows them"))
            }
            Err(_) => Err(problem("invalid_args", "several loops start with this id; give more of it")),
        }
    }

    fn schedule(&self, setup: &Setup, arguments: &Value) -> Result<Option<Schedule>, Problem> {
        let (zone, now) = (setup.settings.zone(), self.desk.now());
        let schedule = match (&arguments["schedule"], text(arguments, "interval")?) {
            (Value::Null, None) => return Ok(None),
            (Value::Null, Some(spelling)) => {
                Schedule::parse(spelling, zone, now).map_err(|error| error.to_string())
            }
            (object, _) => read_schedule(object, zone),
        };
        let schedule = schedule.and_then(|schedule| {
            schedule.next_wake(now, now).map(|_| schedule).ok_or("its time has gone by".into())
        });
        schedule.map(Some).map_err(|message| problem("invalid_schedule", message))
    }

    async fn apply(
        &self,
        stored: &Stored,
        commands: &[Command],
        confirm: Option<&str>,
    ) -> Result<Stored, Problem> {
        Ok(self.desk.command(Origin::Agent, stored.goal.id(), commands, confirm).await?)
    }

    async fn list(&self) -> Result<Value, Problem> {
        let goals = self.desk.jobs("", Finished::Newest(50)).await?;
        let shown = "goal_id goal_id_short text status cadence next_wake_at last_wake_at last_report_at";
        Ok(
            json!({ "goals": Vec::from_iter(goals.iter().map(|stored| fields(stored, shown, None))), "total": goals.len() }),
        )
    }

    async fn create(&self, arguments: &Value) -> Result<Value, Problem> {
        let (task, setup) = (required(arguments, "task")?, self.desk.setup().await?);
        let schedule = self
            .schedule(&setup, arguments)?
            .ok_or_else(|| problem("invalid_args", "give `interval` or `schedule`"))?;
        let stored = self
            .desk
            .create(
                Origin::Agent,
                setup.scheduled(task.into(), Recurrence::new(schedule)),
                Default::default(),
            )
            .await?;
        Ok(fields(
            &stored,
            "goal_id goal_id_short next_wake_at cadence",
            Some(format!("The loop is made; {}.", next_wake(&stored))),
        ))
    }

    async fn edit(&self, arguments: &Value) -> Result<Value, Problem> {
        let pause = match arguments["paused"] {
            Value::Null => None,
            Value::Bool(paused) => Some(if paused { Command::Pause } else { Command::Resume }),
            _ => return Err(problem("invalid_args", "`paused` must be true or false")),
        };
        let (task, stored) = (text(arguments, "task")?, self.find(arguments).await?);
        let schedule = self.schedule(&self.desk.setup().await?, arguments)?;
        let edit = (task.is_some() || schedule.is_some()).then(|| {
            let mut spec =
                schedule.into_iter().fold(stored.goal.spec().clone(), |spec, new| spec.with_schedule(new));
            spec.objective = task.map_or(spec.objective, str::to_owned);
            Command::amend(stored.goal.spec(), spec)
        });
        let commands: Vec<_> = edit.into_iter().chain(pause).collect();
        if commands.is_empty() {
            return Err(problem(
                "invalid_args",
                "give at least one of `task`, `interval`, `schedule` and `paused`",
            ));
        }
        let stored = self.apply(&stored, &commands, None).await?;
        Ok(fields(
            &stored,
            "goal_id cadence status text",
            Some(format!("The loop is changed; {}.", next_wake(&stored))),
        ))
    }

    async fn reschedule(&self, arguments: &Value) -> Result<Value, Problem> {
        let (delay, stored, now) =
            (required(arguments, "next_wake_in")?, self.find(arguments).await?, self.desk.now());
        let delay = match Schedule::parse(
            delay.trim_start_matches("in "),
            self.desk.setup().await?.settings.zone(),
            now,
        ) {
            Ok(Schedule::Interval { interval_ms }) => std::time::Duration::from_millis(interval_ms),
            Ok(_) => return Err(problem("invalid_interval", "give a length of time, such as 2h")),
            Err(error) => return Err(problem("invalid_interval", error)),
        };
        let stored = self.apply(&stored, &[Command::Reschedule(time::after(now, delay))], None).await?;
        Ok(fields(
            &stored,
            "goal_id next_wake_at",
            Some(format!("The loop is moved; {}.", next_wake(&stored))),
        ))
    }

    async fn end(&self, arguments: &Value, command: Command) -> Result<Value, Problem> {
        let stored =
            self.apply(&self.find(arguments).await?, &[command], text(arguments, "confirm_token")?).await?;
        let message = match stored.goal.status() {
            Status::Active => "The loop ends when this wake is over and its checks have passed.".into(),
            status => format!("The loop is {}.", status.name()),
        };
        Ok(fields(&stored, "goal_id status", Some(message)))
    }
}

#[async_trait]
impl Toolbox for LoopTools {
    fn tools(&self) -> Vec<Tool> {
        catalog::tools()
    }

    async fn call(&self, name: &str, arguments: Value) -> Option<Value> {
        if matches!(self.desk.state().await, Ok(None)) {
            return Some(
                json!({ "ok": false, "error": "forbidden", "message": "this node has been deleted" }),
            );
        }
        // The store is the truth; a folder that cannot be written is reported by the node and by commands.
        let _ = self.desk.sync().await;
        let result = match name {
            "list_my_loops" => self.list().await,
            "create_my_loop" => self.create(&arguments).await,
            "edit_my_loop" => self.edit(&arguments).await,
            "reschedule_my_loop" => self.reschedule(&arguments).await,
            "complete_my_loop" => self.end(&arguments, Command::Complete).await,
            "cancel_my_loop" => self.end(&arguments, Command::Cancel).await,
            _ => return None,
        };
        let _ = self.desk.sync().await;
        Some(match result {
            Ok(data) => json!({ "ok": true, "data": data }),
            Err(Problem { code, message, confirm_token: None }) => {
                json!({ "ok": false, "error": code, "message": message })
            }
            Err(Problem { code, message, confirm_token }) => {
                json!({ "ok": false, "error": code, "message": message, "confirm_token": confirm_token })
            }
        })
    }
}
