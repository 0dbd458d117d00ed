//! Keeping a node's folder and the store in step.

use std::time::Duration;

use goal_core::Timestamp;
use goal_store::{Config, Finished, GoalsFile, Query, StoreError};

use super::intake::Source;
use super::{Desk, Locked, Setup};

/// An editor may be half-way through saving.
const REREAD_AFTER: Duration = Duration::from_millis(60);

impl Desk {
    /// Takes in what others wrote to the node's folder, and writes `goals.json` if it is out of date.
    /// Returns what a person should know about that.
    pub async fn sync(&self) -> Result<Vec<String>, StoreError> {
        let mut locked = self.lock().await?;
        locked.own_team().await?;
        let mut messages = Vec::new();
        let folder = self.node.create_folder()?;
        self.node.register_project(&*self.store, uuid::Uuid::new_v4().to_string()).await?;
        locked.check_config(&folder).await?;
        // Noticing a crashed turn now keeps a person's later edit from being taken for that turn's.
        self.home.activity(&self.node)?.iter().for_each(|activity| _ = activity.last_ended());

        let setup = locked.setup()?;
        locked.retune(&setup, !self.is_running().await?).await?;
        locked.save().await?;
        let view = Query { finished: Finished::Newest(50), ..Query::of(&self.node) };
        for _ in 0..5 {
            let mut file = GoalsFile::read(&setup.goals_path(&self.node), locked.state.salt)?;
            if file.edited_at().is_some() {
                if self.is_tracked().await {
                    return Ok(vec![format!(
                        "git tracks {}, so nothing is taken from it and goals.json is left alone; \
                         run `git rm -r --cached .anet` if it is yours",
                        self.node.project.join(".anet").display()
                    )]);
                }
                file = locked.take_in(&setup, file, &mut messages).await?;
            }
            if file.replace(&file.render(&*self.store, &view, &locked.state.file_fields).await?)? {
                break;
            }
        }
        Ok(messages)
    }

    /// Who may have written to the node's folder at this time.
    fn author_at(&self, time: Timestamp) -> Result<Source, StoreError> {
        let [project, node] = self.home.activity(&self.node)?.map(|work| work.last_ended() >= Some(time));
        let running = goal_process::running_owners();
        Ok(if node || running.contains(&self.owner()) {
            Source::Agent
        } else if project || running.iter().any(|owner| owner.starts_with(&self.project_mark())) {
            Source::OtherAgent
        } else {
            Source::Person
        })
    }
}

impl Locked<'_> {
    /// Settles whose node this is, and puts a lost `config.json` back.
    async fn check_config(&mut self, folder: &std::path::Path) -> Result<(), StoreError> {
        let file = Config::read_node(folder);
        match (&self.state.trusted, &file) {
            (Some(trusted), Ok(None)) if !trusted.is_empty() => {
                self.desk.node.write_file("config.json", &trusted.to_text())?
            }
            // A folder with nothing in it is one that anet has just made.
            (None, Ok(None)) if self.saved.is_none() && !folder.join("goals.json").exists() => {
                self.state.trusted = Some(Config::default())
            }
            _ => {}
        }
        let is_changed = matches!(&file, Ok(Some(file)) if Some(file) != self.state.trusted.as_ref());
        self.state.ignores_files = is_changed && self.desk.is_tracked().await;
        Ok(())
    }

    /// Returns the file as it was last read.
    async fn take_in(
        &mut self,
        setup: &Setup,
        mut file: GoalsFile,
        messages: &mut Vec<String>,
    ) -> Result<GoalsFile, StoreError> {
        let (desk, mut contents) = (self.desk, file.parse());
        if contents.is_err() {
            tokio::time::sleep(REREAD_AFTER).await;
            file = GoalsFile::read(&setup.goals_path(&desk.node), self.state.salt)?;
            contents = file.parse();
        }
        let Some(edited_at) = file.edited_at() else { return Ok(file) };
        let contents = match contents {
            Ok(contents) => contents,
            Err(problem) => {
                let copy = file.keep_aside("corrupt", file.bytes(), desk.now())?;
                messages.push(format!(
                    "{problem}; it is kept as {}, and written afresh from the store",
                    copy.display()
                ));
                return Ok(file);
            }
        };
        let taken = self.take_records(setup, desk.author_at(edited_at)?, &contents.records).await?;
        self.state.file_fields = contents.fields;
        self.save().await?;

        messages.extend(taken.notes);
        if !taken.refused.is_empty() {
            let copy = file.keep_aside("rejected", file.bytes(), desk.now())?;
            messages.extend(taken.refused.iter().take(20).map(|why| format!("goals.json: {why}")));
            messages.push(format!("that version of goals.json is kept as {}", copy.display()));
        } else if taken.imported > 0 && !contents.was_anets {
            // From now on the file shows only the latest part of each history.
            file.keep_aside("imported", file.bytes(), desk.now())?;
        }
        Ok(file)
    }
}
