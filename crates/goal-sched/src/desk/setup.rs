//! A node's settings, and the owner's trust in them.

use goal_core::{AgentProgram, Command, Happening, Origin, Spec};
use goal_judge::Git;
use goal_process::Supervisor;
use goal_store::{
    Config, Extra, Node, NodeState, Pending, Query, Settings, StoreError, Stored, Untrusted, runtime_name,
};

use super::{Desk, Locked};
use crate::{describe, template};

/// The settings that are in force on a node.
#[derive(Debug)]
pub struct Setup {
    /// The user's, with what is admitted of the node's on top.
    pub settings: Settings,
    /// The same, as a document.
    pub config: Config,
    /// The hub that the user's own file names.
    pub users_hub: Option<String>,
    /// What is admitted of the node's alone.
    pub own: Config,
    /// What a new scheduled goal starts from.
    pub template: Spec,
    /// The node's file as it was read, which is what [`Desk::trust`] agrees to.
    pub file: Config,
    /// What that file asks for beyond what is in force.
    pub untrusted: Vec<Untrusted>,
    /// Whether anet made the node or the owner has agreed to it. If not, it does not start.
    pub is_trusted: bool,
    /// Why the file cannot be used at all. The last trusted settings are then in force.
    pub problem: Option<StoreError>,
}

impl Setup {
    /// What to record as the `runtime` of a goal that goes by the node's agent.
    pub(super) fn runtime_of(&self, spec: &Spec) -> Option<String> {
        let program = |spec: &Spec| spec.agent.as_ref().map(|agent| agent.program.clone());
        (spec.is_scheduled() && program(spec) == program(&self.template)).then(|| self.runtime())
    }

    /// What a person should know about the node's `config.json`.
    pub fn complaints(&self, node: &Node) -> Vec<String> {
        let keys: Vec<_> = self.untrusted.iter().map(|change| change.key).collect();
        let untrusted = format!(
            "node `{0}` has settings that are not in force until `anet trust {0}`: {1}",
            node.name,
            keys.join(", ")
        );
        let problem =
            self.problem.iter().map(|problem| format!("{problem}; the last trusted settings stay in force"));
        let unknown = self
            .settings
            .unknown_keys()
            .into_iter()
            .map(|key| format!("`{key}` in config.json is not one of anet's settings, and is ignored"));
        problem.chain((!keys.is_empty()).then_some(untrusted)).chain(unknown).collect()
    }

    /// The node's runtime, by the name that it was given.
    pub fn runtime(&self) -> String {
        let is_named = self.settings.agent_cmd.is_none() && self.settings.agent_acp.is_none();
        self.settings
            .runtime
            .clone()
            .filter(|_| is_named)
            .unwrap_or_else(|| runtime_name(&self.template).into())
    }
}

impl Desk {
    /// The settings that are in force now.
    pub async fn setup(&self) -> Result<Setup, StoreError> {
        self.setup_with(&self.state().await?.unwrap_or_default())
    }

    fn setup_with(&self, state: &NodeState) -> Result<Setup, StoreError> {
        let user = Config::read(&self.home.config())?.unwrap_or_default();
        let users_hub = user.settings(&self.home.config())?.hub;
        let (folder, trusted) = (self.node.folder(), state.trusted.clone().unwrap_or_default());
        let layered = |own: &Config| {
            let mut config = user.clone().under(own).under(&state.overrides).under(&self.overrides);
            let is_its_hub = |(hub, _): &&(String, String)| config.get("hub").is_some_and(|set| set == hub);
            if let Some((_, token)) =
                state.hub_token.as_ref().filter(is_its_hub).filter(|_| own.get("token").is_none())
            {
                config.set("token", Some(token.as_str().into()));
            }
            config.settings(&folder.join("config.json")).map(|settings| (settings, config))
        };
        let read = Config::read_node(&folder).and_then(|file| {
            let file = file.unwrap_or_else(|| trusted.clone());
            layered(&file)?;
            let (in_force, untrusted) = trusted.admit(&file, &user);
            Ok((if state.ignores_files { trusted.clone() } else { in_force }, file, untrusted))
        });
        let ((in_force, file, untrusted), problem) = match read {
            Ok(read) => (read, None),
            Err(problem) => ((trusted.clone(), trusted, Vec::new()), Some(problem)),
        };
        let (mut settings, config) = layered(&in_force)?;
        // A node that is made on first use is a new one, though it has no file to say its zone.
        let is_bare = state.trusted.as_ref().map_or(!folder.exists(), Config::is_empty);
        if is_bare && file.is_empty() {
            settings.flags.timezone.get_or_insert_with(crate::machine_zone);
        }
        // With no agent named, the one that was found first is kept, whatever this process's PATH holds.
        let found = state.template.as_ref().and_then(|spec| Some(spec.agent.as_ref()?.program.clone()));
        let found = found.filter(|program| matches!(program, AgentProgram::Named(_)));
        let mut template = template(&settings, &self.node.project, found);
        // The user's own turn and time limits are meant for runs, and would stop every standing job.
        let own = in_force.settings(&folder)?.goals;
        (template.limits.turns, template.limits.time) = (own.max_turns, own.max_time);
        // So is a stop hook.
        template.checks.stop_hook = None;
        Ok(Setup {
            settings,
            config,
            users_hub,
            own: in_force,
            template,
            file,
            untrusted,
            is_trusted: state.trusted.is_some(),
            problem,
        })
    }

    /// Changes the record of what a goal was given itself, after an edit of the goal.
    pub async fn change_flags(
        &self,
        id: &str,
        change: impl FnOnce(Config) -> Config,
    ) -> Result<(), StoreError> {
        let (_locked, Stored { extra, archived, .. }) = (self.lock().await?, self.store.load(id).await?);
        let flags = change(extra.flags.clone());
        if flags == extra.flags {
            return Ok(());
        }
        self.store.annotate(id, &Extra { flags, ..extra }, archived).await
    }

    /// Whether git tracks the project's `.anet`, which may then have come from anywhere.
    pub async fn is_tracked(&self) -> bool {
        Git { supervisor: Supervisor::default(), folder: self.node.project.clone() }.tracks(".anet").await
    }

    /// Makes a node, with settings that are trusted because they come from the owner.
    pub async fn establish(&self, config: Config) -> Result<(), StoreError> {
        let mut locked = self.lock().await?;
        self.node.write_file("config.json", &config.to_text())?;
        locked.state.trusted = Some(config);
        locked.save().await
    }

    /// The goals that are paused until the owner agrees to their commands.
    pub async fn untrusted_goals(&self) -> Result<Vec<Stored>, StoreError> {
        let mut goals = self.store.list(&Query::of(&self.node).unfinished()).await?;
        goals.retain(|stored| stored.extra.untrusted.is_some());
        Ok(goals)
    }

    /// Puts in force exactly the file and the goals' commands that the owner was shown.
    pub async fn trust(&self, file: Config, goals: &[Stored]) -> Result<(), StoreError> {
        let mut locked = self.lock().await?;
        locked.state.trusted = Some(file);
        locked.save().await?;
        for stored in goals {
            let Some(Pending { admitted, wanted, resumes }) = &stored.extra.untrusted else { continue };
            let (id, setup) = (stored.goal.id(), locked.setup()?);
            // What the owner has changed since stays as it is.
            let present = self.store.load(id).await?.goal.spec().clone();
            let spec = present.clone().rebased(admitted, wanted);
            self.store.command(id, Origin::Owner, &[Command::amend(&present, spec)], self.now()).await?;
            self.store.annotate(id, &Extra { untrusted: None, ..stored.extra.clone() }, false).await?;
            if *resumes {
                locked.command(&setup, Origin::Owner, id, &[Command::Resume], None).await?;
            }
        }
        self.store.nudge_node(&self.node).await
    }
}

impl Locked<'_> {
    pub(super) fn setup(&self) -> Result<Setup, StoreError> {
        self.desk.setup_with(&self.state)
    }

    /// The node's template, with what a goal was given itself on top.
    pub(super) fn template_for(&self, stored: &Stored) -> Result<Spec, StoreError> {
        let (flags, own) = (&stored.extra.flags, &stored.goal.spec().limits);
        let mut template = self.desk.with(flags).setup_with(&self.state)?.template;
        // A template takes these two from the node's file alone.
        let limits = &mut template.limits;
        limits.turns = flags.get("goals.max_turns").map_or(limits.turns, |_| own.turns);
        limits.time = flags.get("goals.max_time").map_or(limits.time, |_| own.time);
        Ok(template)
    }

    /// Passes a change of the node's settings on to its goals, except where a goal has its own.
    pub(super) async fn retune(&mut self, setup: &Setup, may_change_agent: bool) -> Result<(), StoreError> {
        let mut new = setup.template.clone();
        let Some(old) = self.state.template.clone() else {
            self.state.template = Some(new);
            return Ok(());
        };
        let name = |spec: &Spec| spec.agent.as_ref().map(|agent| agent.program.clone());
        if !may_change_agent
            && matches!((name(&old), name(&new)), (Some(a), Some(b @ AgentProgram::Named(_))) if a != b)
        {
            new.agent = old.agent.clone();
        }
        if old == new {
            return Ok(());
        }
        let (store, unfinished) = (&self.desk.store, Query::of(&self.desk.node).unfinished());
        for listed in store
            .list(&unfinished)
            .await?
            .iter()
            .filter(|stored| stored.goal.spec().is_scheduled() && !stored.is_elsewhere)
        {
            let (id, mut own) = (listed.goal.id(), new.clone());
            if !listed.extra.flags.is_empty() {
                own = self.template_for(listed)?.rebased(&setup.template, &new);
            }
            loop {
                let mut stored = store.load(id).await?;
                let before = stored.goal.spec().clone();
                let edit = Command::Edit(Box::new(before.clone().rebased(&old, &own)));
                // A goal that cannot take the new settings keeps its own.
                let mut entries =
                    stored.goal.command(Origin::Owner, edit, self.desk.now()).unwrap_or_default();
                let Some(entry) = entries.first_mut() else { break };
                let (folder, changes) =
                    (self.desk.node.folder(), describe::changes(&before, stored.goal.spec()));
                let message = format!("it follows a change in the settings of {}{changes}", folder.display());
                entry.what = Happening::Notice { message };
                match store.save(&stored.goal, stored.revision, &entries).await {
                    Err(StoreError::Conflict) => {}
                    saved => break saved.map(drop)?,
                }
            }
            store.nudge(listed).await?;
        }
        self.state.template = Some(new);
        Ok(())
    }
}
