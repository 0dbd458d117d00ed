//! The checks on this machine.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use goal_core::permission::ToolUse;
use goal_core::text::Secrets;
use goal_core::{Depth, GateResult, Inspection, Protection, Spec, Verdict, prompt, time};
use serde_json::Value;

use crate::workspace::{Place, Tracker};
use crate::{Call, Case, Checks, Ledger, Model, Shell, Stop, Topic};

/// How far a file's times can lag behind the clock.
const FILE_TIME_TICK: Duration = Duration::from_millis(10);
const MOST_GATE_RUNS: usize = 256;

/// [`Checks`] with real commands, real files and any [`Model`] as the judge.
pub struct LocalChecks {
    shell: Shell,
    place: Place,
    model: Option<Box<dyn Model>>,
    secrets: Secrets,
    tracker: Option<Tracker>,
    ledger: Ledger,
    ledger_is_saved: bool,
}

impl LocalChecks {
    /// `root` is the checkout around the shell's folder, all of which is watched, less `skipped`.
    /// `keep` is a private folder that lasts as long as the goal; the baseline and the evidence go there.
    pub fn new(shell: Shell, root: PathBuf, skipped: PathBuf, keep: PathBuf, secrets: Secrets) -> Self {
        // Evidence that cannot be read is only evidence lost: the judge will ask for it again.
        let ledger =
            fs::read(keep.join("evidence.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let place = Place {
            supervisor: shell.supervisor.clone(),
            root,
            folder: shell.folder.clone(),
            skipped,
            keep,
            gate_runs: Vec::new(),
        };
        LocalChecks {
            shell,
            place,
            model: None,
            secrets,
            tracker: None,
            ledger: ledger.unwrap_or_default(),
            ledger_is_saved: true,
        }
    }

    /// Sets the judge.
    pub fn with_model(mut self, model: Option<Box<dyn Model>>) -> Self {
        self.model = model;
        self
    }

    /// Removes the baseline and the evidence of a goal that is over.
    pub fn discard(keep: &std::path::Path) {
        for name in ["evidence.json", "baseline.json", "originals"] {
            // What is not there needs no removing.
            let _ = fs::remove_file(keep.join(name));
        }
    }

    fn save_ledger(&mut self) -> std::io::Result<()> {
        if !self.ledger_is_saved {
            crate::workspace::write_private(&self.place.keep.join("evidence.json"), &self.ledger)?;
            self.ledger_is_saved = true;
        }
        Ok(())
    }

    async fn ask(&mut self, prompt: &str, schema: Option<&Value>, call: &Call<'_>) -> Result<String, Stop> {
        let (model, setup) = self
            .model
            .as_mut()
            .zip(call.spec.checks.judge.as_ref())
            .ok_or(Stop::other("there is no judge"))?;
        let inner = Call { cancel: call.cancel.child_token(), ..*call };
        let prompt = self.secrets.hide(prompt);
        let time_out = async {
            tokio::time::sleep(setup.timeout).await;
            inner.cancel.cancel();
            std::future::pending().await
        };
        let answer = tokio::select! {
            answer = model.ask(&prompt, schema, &inner) => answer,
            never = time_out => never,
        };
        match answer {
            Err(Stop::Cancelled) if !call.cancel.is_cancelled() => Err(Stop::other(format!(
                "the judge gave no answer in {}",
                time::format_duration(setup.timeout)
            ))),
            answer => Ok(self.secrets.hide(&answer?).into_owned()),
        }
    }
}

#[async_trait]
impl Checks for LocalChecks {
    async fn gate(&mut self, command: &str, timeout: Duration, call: &Call<'_>) -> Result<GateResult, Stop> {
        let began =
            (self.tracker.is_none() && self.place.gate_runs.len() < MOST_GATE_RUNS).then(SystemTime::now);
        if began.is_some() {
            // Or the gate's first write would seem older than the gate.
            tokio::time::sleep(FILE_TIME_TICK).await;
        }
        let result = self.shell.gate(command, &Topic::of(call.spec), timeout, &call.cancel).await;
        self.place.gate_runs.extend(began.map(|began| began..=SystemTime::now()));
        let result = result?;
        Ok(GateResult { output: self.secrets.hide(&result.output).into_owned(), ..result })
    }

    async fn hook(
        &mut self,
        command: &str,
        input: &str,
        timeout: Duration,
        call: &Call<'_>,
    ) -> Result<(GateResult, String), Stop> {
        let (result, errors) = self.shell.hook(command, input, timeout, &call.cancel).await?;
        let [output, errors] = [&result.output, &errors].map(|text| self.secrets.hide(text).into_owned());
        Ok((GateResult { output, ..result }, errors))
    }

    async fn inspect(
        &mut self,
        depth: Depth,
        protection: &Protection,
        call: &Call<'_>,
    ) -> Result<Inspection, Stop> {
        // A look follows every turn that matters, so this is where evidence is made to last.
        self.save_ledger().map_err(|error| Stop::other(format!("cannot keep the evidence: {error}")))?;
        let look = Tracker::look(self.tracker.take(), &self.place, depth, protection);
        let looked = call.cancel.run_until_cancelled(look).await.ok_or(Stop::Cancelled)?;
        let (tracker, inspection) = looked
            .map_err(|error| Stop::other(format!("cannot look at {}: {error}", self.place.root.display())))?;
        self.tracker = Some(tracker);
        Ok(inspection)
    }

    fn observe(&mut self, spec: &Spec, tool: &ToolUse, output: &str, failed: bool) {
        if spec.checks.judge.is_some() {
            self.ledger.record(&Topic::of(spec), tool, output, failed);
            self.ledger_is_saved = false;
        }
    }

    async fn judge(
        &mut self,
        reply: &str,
        gates: &[GateResult],
        call: &Call<'_>,
    ) -> Result<(Verdict, bool), Stop> {
        let topic = Topic::of(call.spec);
        let (diffs, unlisted) =
            self.tracker.as_ref().map(|tracker| tracker.diffs(&topic)).unwrap_or_default();
        let case = Case { topic: &topic, reply, gates, diffs: &diffs, unlisted };
        let window = call.spec.checks.judge.as_ref().map_or(0, |judge| judge.window);
        // What the person said is evidence too, though it goes with the goal.
        let remarks: usize = call.spec.remarks.iter().map(|remark| remark.chars().count()).sum();
        let evidence = self.ledger.select(&case, window - remarks.min(window / 2));
        let prompt = prompt::judge(call.spec, &evidence.observed, &evidence.said);
        let answer = self.ask(&prompt, Some(&Verdict::schema()), call).await?;
        let verdict = Verdict::parse(&answer).map_err(Stop::other)?;
        let observed = verdict.quote.as_ref().is_some_and(|quote| self.ledger.observed(&case, quote));
        Ok((verdict, observed))
    }

    async fn draft(&mut self, prompt: &str, call: &Call<'_>) -> Result<String, Stop> {
        self.ask(prompt, None, call).await
    }
}
