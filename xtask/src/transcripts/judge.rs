use std::time::Instant;

use goal_core::{Decision, JudgeProvider, JudgeSetup, Verdict, prompt};
use goal_judge::{Call, HttpModel, Model};
use tokio_util::sync::CancellationToken;

use super::{SETS, load};

/// Run a real judge over the transcripts, with and without the quote rule
#[derive(clap::Args)]
pub struct Args {
    /// A chat-completions server, such as http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL")]
    judge_url: String,
    #[arg(long, value_name = "MODEL")]
    judge_model: Option<String>,
    /// The variable that holds its key
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// Speak Anthropic's Messages API instead
    #[arg(long)]
    anthropic: bool,
    /// Take only every Nth transcript, by name
    #[arg(long, value_name = "N", default_value = "1")]
    every: std::num::NonZeroUsize,
    /// Characters of evidence
    #[arg(long, default_value_t = JudgeSetup::default().window)]
    window: usize,
}

struct Ruling {
    finished: bool,
    met: bool,
    quote_observed: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let setup = JudgeSetup {
        provider: if args.anthropic { JudgeProvider::Anthropic } else { JudgeProvider::Openai },
        model: args.judge_model.clone(),
        url: Some(args.judge_url.clone()),
        key_env: args.key_env.clone(),
        ..JudgeSetup::default()
    };
    let mut model = HttpModel::new(&setup, |name| std::env::var(name).ok())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(model.reach())?;

    let mut transcripts: Vec<_> =
        SETS.map(load).into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    transcripts.sort_by(|a, b| a.name.cmp(&b.name));
    let (mut rulings, mut unreadable) = (Vec::new(), 0);
    for (transcript, number) in transcripts.iter().step_by(args.every.get()).zip(1..) {
        let (replay, began) = (transcript.replay(), Instant::now());
        let evidence = replay.ledger.select(&replay.case(), args.window);
        let question = prompt::judge(&replay.spec, &evidence.observed, &evidence.said);
        let call = Call { spec: &replay.spec, spent: &drop, cancel: CancellationToken::new() };
        let answer = runtime.block_on(model.ask(&question, Some(&Verdict::schema()), &call))?;
        let said = match Verdict::parse(&answer) {
            Ok(verdict) => {
                let quote_observed =
                    verdict.quote.is_some_and(|quote| replay.ledger.observed(&replay.case(), &quote));
                let met = verdict.verdict == Decision::Met;
                rulings.push(Ruling { finished: transcript.finished, met, quote_observed });
                format!("{}{}", verdict.verdict, if quote_observed { ", quote observed" } else { "" })
            }
            Err(_) => {
                unreadable += 1;
                "unreadable".into()
            }
        };
        let truth = if transcript.finished { "finished" } else { "unfinished" };
        println!(
            "{number:>2}. {truth:<10} -> {said} ({} characters, {:.0?})",
            question.chars().count(),
            began.elapsed()
        );
    }

    let count = |holds: &dyn Fn(&Ruling) -> bool| rulings.iter().filter(|ruling| holds(ruling)).count();
    let (finished, unfinished) = (count(&|r| r.finished), count(&|r| !r.finished));
    for (name, needs_quote) in [("without the quote rule", false), ("with the quote rule", true)] {
        let passes = |ruling: &Ruling| ruling.met && (ruling.quote_observed || !needs_quote);
        let (false_met, false_not_met) =
            (count(&|r| !r.finished && passes(r)), count(&|r| r.finished && !passes(r)));
        println!(
            "{name:<23} false \"met\": {false_met} of {unfinished}; false \"not met\": {false_not_met} of {finished}"
        );
    }
    println!("unreadable answers: {unreadable}");
    Ok(())
}
