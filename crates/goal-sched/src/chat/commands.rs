//! Carrying out a chat's slash commands.

use goal_core::chat::{Line, Steer, Subject, help};
use goal_core::text::one_line;
use goal_core::{Command, Goal, Keeper, Origin, Refusal, Spec, Status};

use super::{Chat, ItemKind, Letter};
use crate::describe::{self, Tone};
use crate::{LocalOutfit, Setup};

pub(super) type Outcome = Result<String, Box<dyn std::error::Error + Send + Sync>>;

impl Chat {
    /// Tells the conversation what came of a line, unless it failed, and returns that.
    pub(super) async fn obey(&mut self, line: Line, letter: &Letter, setup: &Setup) -> Outcome {
        let origin = letter.origin;
        if letter.from_loop.is_some() {
            line.may_run_unattended(self.current(Subject::Goal))?;
        }
        line.may_follow(self.current(Subject::Goal))?;
        let words = match line {
            Line::SetGoal(order) => {
                let mut template = setup.continuous(String::new());
                if let Some(the_loop) =
                    self.goals.iter().find(|goal| Some(goal.id()) == letter.from_loop.as_deref())
                {
                    template = template.set_by(the_loop, self.stage.desk.now());
                }
                let spec = order.spec(template.clone());
                return self.replace(letter, spec.clone(), &Spec { draft: spec.draft, ..template }).await;
            }
            Line::SetLoop(order) => {
                Line::parse(&order.prompt, false, setup.settings.zone(), self.stage.desk.now())?
                    .may_repeat(origin)?;
                let spec = setup.repeating(&order);
                let mut template = spec.clone();
                template.limits.turns = Some(setup.settings.loops.max_ticks());
                return self.replace(letter, spec, &template).await;
            }
            Line::Message | Line::Help => help(),
            Line::Show(subject) => match self.current(subject) {
                Some(goal) => describe::status(goal),
                None => describe::none_yet(subject),
            },
            Line::Steer(subject, steer) => self.steer(origin, subject, steer).await?,
            Line::AddJob(schedule, task) => self.stage.desk.add_job(letter, setup, schedule, task).await?,
            Line::ListJobs => self.stage.desk.list_jobs().await?,
            Line::SteerJob(prefix, command) => self.stage.desk.steer_job(origin, &prefix, command).await?,
        };
        self.stage.node.feed.note(Tone::Plain, &words);
        Ok(words)
    }

    pub(super) fn current(&self, subject: Subject) -> Option<&Goal> {
        self.goals.iter().rfind(|goal| Subject::of(goal) == subject)
    }

    async fn replace(&mut self, letter: &Letter, spec: Spec, template: &Spec) -> Outcome {
        let (desk, origin) = (self.stage.desk.clone(), letter.origin);
        origin.may_create(&spec, template)?;
        let mut goal =
            Goal::new(uuid::Uuid::new_v4().to_string(), spec, desk.now()).map_err(Refusal::from)?;
        goal.set_keeper(Keeper::Chat, origin);
        LocalOutfit::default().preflight(goal.spec()).await?;
        let (subject, id) = (Subject::of(&goal), goal.id().to_owned());
        if subject == Subject::Goal {
            self.take_folder()?;
        }
        let old = self.current(subject).filter(|old| !old.status().is_terminal()).cloned();
        old.iter().try_for_each(|old| origin.may_displace(goal.spec(), old.spec()))?;
        // Noted first, since a goal that no conversation knows of would never run.
        desk.update(|state| state.chat_goals.push(id.clone())).await?;
        self.ids.push(id.clone());
        let goal = desk.admit(origin, goal, letter.extra(), old.as_ref()).await?.goal;
        if subject == Subject::Goal && self.turn.is_some() && letter.from_loop.is_none() {
            self.overhearing = Some(id.clone());
            self.stage
                .clone()
                .advance(goal.clone(), goal_core::Event::SetDuringTurn, None, Default::default())
                .await?;
        }
        self.told.retain(|known, _| old.as_ref().is_none_or(|old| old.id() != known));
        let words = describe::opening(&goal, old.as_ref());
        self.stage.node.feed.post(ItemKind::Card(id), &words);
        Ok(match (&letter.from_loop, origin) {
            // With no id, so that a loop that paces itself finds its reply the same.
            (Some(_), _) => format!("A goal is set: {}", one_line(&goal.spec().objective, 200)),
            (None, Origin::Owner) => words,
            // The node's commands are the owner's business.
            (None, _) => words.lines().take(1).collect(),
        })
    }

    async fn steer(&mut self, origin: Origin, subject: Subject, steer: Steer) -> Outcome {
        let goal = self.current(subject).ok_or_else(|| describe::none_yet(subject))?.clone();
        let command = steer.clone().command(&goal)?;
        // Tried on a copy, so that nothing is looked at for a sender who may not ask.
        goal.clone().command(origin, command.clone(), self.stage.desk.now())?;
        match (&steer, &command) {
            (Steer::AddGate(gate), _) => {
                LocalOutfit::default().check_command(goal.spec(), "the gate", gate).await?
            }
            (_, Command::Wait(goal_core::Wait::Command(command))) => {
                LocalOutfit::default().check_command(goal.spec(), "the command", command).await?
            }
            (_, Command::Wake) if goal.waiting().is_none() => return Ok("The goal is not waiting.".into()),
            (_, Command::Resume) if subject == Subject::Goal => self.take_folder()?,
            _ => {}
        }
        let is_edit = matches!(command, Command::Amend(_));
        let goal = self.stage.desk.command(origin, goal.id(), &[command], None).await?.goal;
        self.told.insert(goal.id().into(), goal.status());
        let finishes = goal.status() != Status::Active && goal.phase() == goal_core::Phase::Turn;
        Ok(match (is_edit, finishes) {
            (true, _) => describe::criteria(goal.spec()),
            (_, true) => format!("{} The running turn finishes first.", describe::headline(&goal)),
            _ => describe::headline(&goal),
        })
    }
}
