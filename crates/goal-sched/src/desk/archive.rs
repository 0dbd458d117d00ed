//! Putting a node's goals away, and bringing them back.

use std::path::{Path, PathBuf};

use goal_core::{Command, Origin, Spec, Status};
use goal_store::{Extra, Finished, GoalsFile, Query, StoreError, Stored};

use super::intake::{Source, Taken};
use super::{Desk, Locked, Setup};

/// The runtimes that can go on with one another's goals, as Agent Network groups them.
const BUCKETS: [&str; 5] = [
    "claude claude-agent-sdk claude-sdk agent-sdk",
    "codex codex-sdk codex-app-server codex-appserver codex-tui",
    "grok grok-build-acp grok-build grok-build-cli grok-cli grok-tui",
    "opencode opencode-cli",
    "gemini",
];

fn bucket(runtime: &str) -> Option<usize> {
    BUCKETS.iter().position(|names| names.split(' ').any(|name| name.eq_ignore_ascii_case(runtime)))
}

impl Desk {
    /// For a node that starts. If an active goal was made on a runtime of another bucket, all the
    /// node's scheduled goals are archived, and this returns where a copy of them is.
    pub async fn switch_runtime(&self) -> Result<Option<PathBuf>, StoreError> {
        let mut locked = self.lock().await?;
        let setup = locked.setup()?;
        let mut goals = self.store.list(&Query::of(&self.node)).await?;
        // Goals that other machines share are not this one's to put away.
        let is_alone = self.is_alone().await?;
        goals.retain(|stored| stored.goal.spec().is_scheduled() && is_alone);
        let is_foreign = |stored: &Stored| {
            let theirs = stored.extra.fields.get("runtime").and_then(|name| bucket(name.as_str()?));
            !stored.goal.status().is_terminal()
                && theirs.zip(bucket(&setup.runtime())).is_some_and(|(a, b)| a != b)
        };

        let mut copy = None;
        if goals.iter().any(|stored| is_foreign(stored) && stored.goal.status() == Status::Active) {
            let file = GoalsFile::read(&setup.goals_path(&self.node), !locked.state.salt)?;
            let all = file.render(&*self.store, &Query::of(&self.node), &locked.state.file_fields).await?;
            copy = Some(file.keep_aside("runtime-switched", all.as_bytes(), self.now())?);
            // The active ones go last, so that a crash half-way leaves the switch to be noticed again.
            goals.sort_by_key(|stored| stored.goal.status() == Status::Active);
            for stored in &goals {
                self.store.annotate(stored.goal.id(), &stored.extra, true).await?;
            }
        } else {
            // Or resuming one of these would make the next start archive everything.
            for stored in goals.iter().filter(|stored| is_foreign(stored)) {
                self.store.annotate(stored.goal.id(), &restamped(stored, &setup), false).await?;
            }
        }
        locked.retune(&setup, true).await?;
        locked.save().await.map(|()| copy)
    }

    /// Takes the goals of a file in: archived ones come back, and unknown ones are imported. Returns
    /// how many, and what a person should know.
    pub async fn import(&self, origin: Origin, path: &Path) -> Result<(usize, Vec<String>), StoreError> {
        let contents = GoalsFile::read_required(path)?.parse()?;
        let mut locked = self.lock().await?;
        let setup = locked.setup()?;
        let taken = locked.take_records(&setup, Source::Import(origin), &contents.records).await?;
        Ok((taken.imported, taken.notes.into_iter().chain(taken.refused).collect()))
    }

    /// Archives the node's goals, except those that other machines go on with, and removes its folder and its state. If some are unfinished, it returns
    /// a file that brings them back.
    pub async fn delete(&self) -> Result<Option<PathBuf>, StoreError> {
        let _locked = self.lock().await?;
        let mut goals = self.store.list(&Query { finished: Finished::All, ..Query::of(&self.node) }).await?;
        let is_alone = self.is_alone().await?;
        goals.retain(|stored| is_alone || !(stored.goal.is_portable() || stored.is_elsewhere));
        for stored in &goals {
            if self.store.is_held(stored.goal.id()).await? {
                return Err(StoreError::Held(stored.goal.short_id().into()));
            }
        }
        let mut copy = None;
        if goals.iter().any(|stored| !stored.goal.status().is_terminal()) {
            let beside = self.node.create_folder()?.with_file_name(format!("{}.goals.json", self.node.name));
            let file = GoalsFile::read(&beside, 0)?;
            let all = file.render(&*self.store, &Query::of(&self.node), &Default::default()).await?;
            copy = Some(file.keep_aside("deleted", all.as_bytes(), self.now())?);
        }
        self.node.remove_folder()?;
        for stored in &goals {
            self.store.annotate(stored.goal.id(), &stored.extra, true).await?;
        }
        if let Some(teams) = self.store.teams() {
            teams.leave(&self.node).await?;
        }
        let facts = [self.node.claim_key(), self.node.fact_key("chat"), self.node.fact_key("hub")];
        self.store.set_facts(&facts.map(|key| (key, None))).await.map(|()| copy)
    }
}

fn restamped(stored: &Stored, setup: &Setup) -> Extra {
    let mut extra = stored.extra.clone();
    extra.fields.shift_remove("codex_thread_id");
    extra.fields.insert("runtime".into(), setup.runtime().into());
    extra
}

impl Locked<'_> {
    pub(super) async fn restore(
        &mut self,
        setup: &Setup,
        mut stored: Stored,
        taken: &mut Taken,
    ) -> Result<(), StoreError> {
        let (store, now) = (&self.desk.store, self.desk.now());
        let mut entries = Vec::new();
        if !stored.goal.status().is_terminal() && stored.goal.spec().is_scheduled() {
            let spec = Spec { agent: self.template_for(&stored)?.agent, ..stored.goal.spec().clone() };
            entries.extend(stored.goal.command(Origin::Owner, Command::Edit(Box::new(spec)), now)?);
        }
        if let Err(full) = self.check_room(setup, &stored.goal).await {
            taken.notes.push(format!("goal {} comes back paused: {full}", stored.goal.short_id()));
            entries.extend(stored.goal.command(Origin::Owner, Command::Pause, now)?);
        }
        stored.goal.forget_conversation();
        store.save(&stored.goal, stored.revision, &entries).await?;
        store.annotate(stored.goal.id(), &restamped(&stored, setup), false).await?;
        taken.imported += 1;
        self.waking = None;
        store.nudge(&stored).await
    }
}
