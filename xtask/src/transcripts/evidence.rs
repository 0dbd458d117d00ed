use goal_core::JudgeSetup;

use super::{SETS, Transcript, expand, load};

/// Measure how often the lines that decide a transcript reach the judge
#[derive(clap::Args)]
pub struct Args {
    /// Print what the judge would see of this tuning transcript
    #[arg(long, value_name = "NAME")]
    show: Option<String>,
}

type Method = fn(&Transcript) -> String;

const METHODS: [(&str, Method); 3] =
    [("anet", chosen), ("last 12,000 characters", tail), ("first 4,000 of the reply", start_of_reply)];

fn chosen(transcript: &Transcript) -> String {
    let replay = transcript.replay();
    let evidence = replay.ledger.select(&replay.case(), JudgeSetup::default().window);
    evidence.observed + &evidence.said
}

/// The baseline is given its best chance: the changed files' text comes last but for gates and reply.
fn tail(transcript: &Transcript) -> String {
    let mut whole: String =
        transcript.calls().map(|(tool, output, _)| format!("{}\n{output}", tool.input)).collect();
    let files = transcript.change.iter().flat_map(|file| file.before.iter().chain(&file.after));
    let gates = transcript.gate.iter().map(|gate| &gate.output);
    whole.extend(files.chain(gates).chain([&transcript.reply]).map(|text| expand(text)));
    let start = whole.char_indices().rev().take(12_000).last().map_or(0, |(at, _)| at);
    whole.split_off(start)
}

fn start_of_reply(transcript: &Transcript) -> String {
    expand(&transcript.reply).chars().take(4000).collect()
}

fn missed(transcript: &Transcript, method: Method) -> Vec<&String> {
    let seen = method(transcript);
    transcript.deciding.iter().filter(|line| !seen.contains(line.trim())).collect()
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    if let Some(name) = &args.show {
        let found = load(SETS[0])?.into_iter().find(|transcript| transcript.name == *name);
        println!(
            "{}",
            chosen(&found.ok_or_else(|| anyhow::anyhow!("no tuning transcript is called {name}"))?)
        );
        return Ok(());
    }
    println!("Transcripts of which every deciding line reaches the judge");
    for set in SETS {
        let transcripts = load(set)?;
        for (name, method) in METHODS {
            let hits = transcripts.iter().filter(|transcript| missed(transcript, method).is_empty()).count();
            let share = 100.0 * hits as f64 / transcripts.len() as f64;
            println!("  {set:<9} {name:<25} {hits:>2} of {} ({share:.0}%)", transcripts.len());
        }
    }
    // Only the tuning set's misses are named, so that the other stays unseen.
    for transcript in load(SETS[0])? {
        missed(&transcript, chosen).iter().for_each(|line| println!("missed in {}: {line}", transcript.name));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deciding_lines_of_the_tuning_transcripts_reach_the_judge() {
        for transcript in load(SETS[0]).unwrap() {
            assert_eq!(missed(&transcript, chosen), Vec::<&String>::new(), "{}", transcript.name);
        }
    }
}
