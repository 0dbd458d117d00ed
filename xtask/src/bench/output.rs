//! 1 GiB of output from an agent and from a gate.

use anyhow::{Result, ensure};

use super::measure::{self, OUT_OF_TURNS, interleave, median};
use super::report;
use super::stand_in::{anet_run, small_project};
use crate::stage::home;

const SHORT_LINES: &str = "yes 'test ledger::rounds_half_to_even ... ok' | head -c 1G";
const ENDLESS_LINE: &str = r"head -c 1G /dev/zero | tr '\0' x";
/// Who prints, what, and the command for it.
const FLOODS: [(&str, &str, &str); 4] = [
    ("agent", "short lines", SHORT_LINES),
    ("agent", "one endless line", ENDLESS_LINE),
    ("gate", "short lines", SHORT_LINES),
    ("gate", "one endless line", ENDLESS_LINE),
];

pub fn run(rounds: usize) -> Result<()> {
    let project = small_project("project")?;
    let results = interleave(rounds, &FLOODS, |&(source, _, flood)| {
        // The mark shows that all of it was read, and keeps the gate from flooding twice.
        let flood = format!("test -f ~/flooded || {{ {flood} && touch ~/flooded; }}");
        let (agent, gate) = if source == "agent" {
            (&*flood, "false".into())
        } else {
            ("echo ok", format!("{flood}; false"))
        };
        let cost = measure::cost(anet_run(&project, agent, 1)?.args(["--gate", &gate]), &[OUT_OF_TURNS])?;
        ensure!(
            std::fs::remove_file(home("flooded")).is_ok(),
            "the {source} was cut off before the end of its output"
        );
        Ok(cost)
    })?;
    for ((source, shape, _), costs) in FLOODS.iter().zip(&results) {
        report::time(&format!("1 GiB from the {source}, {shape}"), median(costs, |cost| cost.seconds));
        report::at_most("  peak memory", median(costs, |cost| cost.peak_mebibytes), 64.0, "MiB");
    }
    Ok(())
}
