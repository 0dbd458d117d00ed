//! Reading slash commands.

use std::sync::LazyLock;

use regex::Regex;

use super::{GoalOrder, Line, LoopOrder, Steer, Subject};
use crate::schedule::{Schedule, ScheduleError, Tz};
use crate::text::pattern;
use crate::time::{narrow, parse_duration};
use crate::{Command, Timestamp, Wait};

/// Each command as it is written, and what it does. Its words up to the first `<` or `[` are typed as they are.
pub const COMMANDS: [(&str, &str); 23] = [
    ("/goal [--max=N] <objective>", "set or replace the goal, and work until it is proved done"),
    ("/goal draft <objective>", "the same, after the judge's model has written a contract"),
    ("/goal status", "show its turns, time, spend, checks and last verdict"),
    ("/goal pause", "take no more turns; the running one finishes"),
    ("/goal resume", "go on, with a fresh budget"),
    ("/goal clear", "give it up (also: stop, off, cancel, none)"),
    ("/goal gate add <command>", "add a command that must exit 0"),
    ("/goal gate list", "show the gates"),
    ("/goal gate remove <N>", "remove one"),
    ("/goal wait <duration | pid N | until-cmd COMMAND>", "spend nothing until then"),
    ("/goal unwait", "end the wait now"),
    ("/subgoal <text>", "add a criterion"),
    ("/subgoal remove <N>", "remove one"),
    ("/subgoal clear", "remove them all"),
    (
        "/loop [interval] <prompt> [--times N] [--until <condition>]",
        "run now and again; with no interval, every 1 to 15 minutes",
    ),
    ("/loop status", "show the loop"),
    ("/loop pause", "pause it (and: resume)"),
    ("/loop stop", "end it"),
    ("/schedule <spelling> <prompt>", "give the node a standing job, with a fresh conversation each time"),
    ("/schedule list", "show the node's scheduled goals"),
    ("/schedule pause <id>", "pause one (and: resume)"),
    ("/schedule delete <id>", "cancel one"),
    ("/help", "show this list"),
];

const FOR_AN_OBJECTIVE: &str = "\nFor an objective that is meant as it is, write /goal -- <objective>";

/// The answer to `/help`.
pub fn help() -> String {
    let line = |(usage, effect): (&str, &str)| match usage.len() {
        ..=30 => format!("{usage:<30}  {effect}\n"),
        _ => format!("{usage}\n{:32}{effect}\n", ""),
    };
    COMMANDS.map(line).concat() + "Any other line, with a slash or without, goes to the agent as it is."
}

/// Why a line changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    /// It is one of anet's commands, but malformed.
    #[error("{0}")]
    Usage(String),
    /// Its schedule cannot be read.
    #[error("{0}\n{1}")]
    Schedule(ScheduleError, String),
    /// A loop would replace or resume this goal.
    #[error("goal {0} is unfinished, and only a person may replace or resume it")]
    Unattended(String),
    /// A word that may be a guess at a command would replace this goal.
    #[error(
        "`{0}` is no command, and as an objective it would end goal {1}; /help lists the commands, and /goal clear makes way"
    )]
    OneWord(String, String),
    /// A number names no gate or subgoal.
    #[error("there is no {kind} {number}; the goal has {count}")]
    NoSuch {
        /// `gate` or `subgoal`.
        kind: &'static str,
        /// The number that was given.
        number: usize,
        /// How many there are.
        count: usize,
    },
}

/// The usage of the commands that start like this.
fn usage(start: &str) -> String {
    let forms = COMMANDS.iter().filter(|(form, _)| form.starts_with(start));
    format!("usage: {}", forms.map(|(form, _)| *form).collect::<Vec<_>>().join("\n       "))
}

fn misused<T>(problem: &str, start: &str) -> Result<T, LineError> {
    Err(LineError::Usage(format!("{problem}\n{}", usage(start))))
}

/// A slash command's name in lower case, and all that follows it.
pub(crate) fn slash_command(text: &str) -> Option<(String, &str)> {
    let line = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').strip_prefix('/')?;
    let (name, rest) = line.split_at(line.find(|c: char| !c.is_ascii_graphic()).unwrap_or(line.len()));
    Some((name.to_lowercase(), rest))
}

/// The first word as a keyword, and the rest as it was typed.
fn word(text: &str) -> (String, &str) {
    let (first, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (narrow(&first[..first.floor_char_boundary(40)]).to_lowercase(), rest.trim_start())
}

fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    narrow(text.trim()).parse().ok()
}

impl Line {
    /// Reads a line. With `is_native`, `/goal` and `/loop` are the agent program's own. A schedule on the
    /// wall clock is in `zone`.
    ///
    /// ```
    /// use goal_core::chat::Line;
    /// let read = |line| Line::parse(line, false, Default::default(), goal_core::Timestamp::UNIX_EPOCH);
    /// assert!(matches!(read("/goal stop"), Ok(Line::Steer(..))));
    /// assert!(matches!(read("/goal stop the leak"), Ok(Line::SetGoal(_))));
    /// assert_eq!(read("/recap"), Ok(Line::Message));
    /// ```
    pub fn parse(text: &str, is_native: bool, zone: Tz, now: Timestamp) -> Result<Line, LineError> {
        let Some((name, rest)) = slash_command(text) else { return Ok(Line::Message) };
        let rest = rest.replace("\r\n", "\n");
        match name.as_str() {
            "goal" if !is_native => goal(rest.trim()),
            "loop" if !is_native => repeat(rest.trim(), zone, now),
            "subgoal" => subgoal(rest.trim()),
            "schedule" => schedule(rest.trim(), zone, now),
            "help" => Ok(Line::Help),
            _ => Ok(Line::Message),
        }
    }
}

/// What a word alone after `/goal` or `/loop` asks for.
fn bare(subject: Subject, text: &str) -> Option<Line> {
    let command = match word(text) {
        (_, rest) if !rest.is_empty() => return None,
        (word, _) => match word.as_str() {
            "" | "status" | "show" | "list" => return Some(Line::Show(subject)),
            "help" | "--help" | "-h" => return Some(Line::Help),
            "pause" => Command::Pause,
            "resume" => Command::Resume,
            "clear" | "stop" | "off" | "cancel" | "none" => Command::Clear,
            "unwait" if subject == Subject::Goal => Command::Wake,
            _ => return None,
        },
    };
    Some(Line::Steer(subject, Steer::Plain(command)))
}

/// A slip such as `/goal puase` would put a goal of that name in the place of the one that was meant.
fn refuse_slip(name: &str, text: &str) -> Result<(), LineError> {
    let ((typed, rest), words) =
        (word(text), ["status", "pause", "resume", "clear", "stop", "cancel", "unwait", "none"]);
    let is_near = |word: &&str| strsim::damerau_levenshtein(word, &typed) <= word.len() / 3;
    match words.into_iter().find(is_near).filter(|_| rest.is_empty()) {
        Some(meant) => misused(
            &format!("did you mean /{name} {meant}? If not, say it in more than one word"),
            &format!("/{name}"),
        ),
        None => Ok(()),
    }
}

fn goal(text: &str) -> Result<Line, LineError> {
    if let Some(line) = bare(Subject::Goal, text) {
        return Ok(line);
    }
    refuse_slip("goal", text)?;
    let (first, rest) = word(text);
    let steer = match (first.as_str(), word(rest)) {
        ("gate", (action, operand)) => match (action.as_str(), operand) {
            ("" | "list", "") => return Ok(Line::Show(Subject::Goal)),
            ("add", command) if !command.is_empty() => Some(Steer::AddGate(command.into())),
            ("remove", index) => number(index).map(Steer::RemoveGate),
            _ => None,
        },
        ("wait", (kind, operand)) => match kind.as_str() {
            "pid" => number(operand).filter(|pid| *pid > 0).map(Wait::Pid),
            "until-cmd" => (!operand.is_empty()).then(|| Wait::Command(operand.into())),
            _ => parse_duration(if kind == "for" { operand } else { rest }).ok().map(Wait::For),
        }
        .map(|wait| Steer::Plain(Command::Wait(wait))),
        _ => return new_goal(text),
    };
    let usage = || LineError::Usage(usage(&format!("/goal {first}")) + FOR_AN_OBJECTIVE);
    steer.map(|steer| Line::Steer(Subject::Goal, steer)).ok_or_else(usage)
}

/// One of `anet run`'s flags on an objective's first line, where it would be only text.
static RUN_FLAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A[^\n]*[ \t]--(gate|protect|max(-cost|-time|-tokens)?)[ =]\S"));

fn new_goal(mut text: &str) -> Result<Line, LineError> {
    let (mut max_turns, mut draft) = (None, false);
    loop {
        let (first, rest) = word(text);
        let (value, rest) = match first.as_str() {
            "draft" if !draft => {
                (draft, text) = (true, rest);
                continue;
            }
            "--" => break text = rest,
            "--max" => word(rest),
            option => match option.strip_prefix("--max=") {
                Some(value) => (value.to_owned(), rest),
                None if option.starts_with("--") => {
                    return Err(LineError::Usage(usage("/goal [") + FOR_AN_OBJECTIVE));
                }
                None if RUN_FLAG.is_match(text) => {
                    let problem = "--max goes before the objective, and a gate is added with /goal gate add, or given to anet itself";
                    return Err(LineError::Usage(format!(
                        "{problem}\n{}{FOR_AN_OBJECTIVE}",
                        usage("/goal [")
                    )));
                }
                None => break,
            },
        };
        (max_turns, text) = (number(&value).filter(|turns| (1..=100).contains(turns)), rest);
        if max_turns.is_none() {
            return misused("--max takes 1 to 100 turns", "/goal [");
        }
    }
    if text.is_empty() {
        return misused("the objective is missing", if draft { "/goal draft" } else { "/goal [" });
    }
    Ok(Line::SetGoal(GoalOrder { objective: text.into(), max_turns, draft }))
}

fn subgoal(text: &str) -> Result<Line, LineError> {
    let (first, rest) = word(text);
    let steer = match (first.as_str(), rest, number(rest)) {
        ("" | "list" | "show" | "status", "", _) => return Ok(Line::Show(Subject::Goal)),
        ("clear", "", _) => Steer::ClearSubgoals,
        ("remove", _, Some(number)) => Steer::RemoveSubgoal(number),
        ("remove", rest, None) if !rest.contains(char::is_alphabetic) => {
            return misused("give the subgoal's number", "/subgoal");
        }
        _ => Steer::AddSubgoal(text.into()),
    };
    Ok(Line::Steer(Subject::Goal, steer))
}

/// One of `anet goal add`'s flags on a prompt's first line, outside backticks.
static JOB_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\A(?:(?:[^\n`]|`[^\n`]*`)*?[ \t])?(--(?:gate|protect|times|until|when(?:-changed)?|max(?:-cost|-time|-tokens|-late)?))[ =]\S",
    )
});

/// As mere text, a limit or a gate would leave the job without it. An agent's command has flags of its own.
fn refuse_flag(prompt: &str, start: &str) -> Result<(), LineError> {
    match JOB_FLAG.captures(prompt).filter(|_| slash_command(prompt).is_none()) {
        Some(found) => {
            let flag = &found[1];
            misused(
                &format!(
                    "{flag} is not read here; give it to `anet goal add`, or put it in backticks if it is part of the prompt"
                ),
                start,
            )
        }
        None => Ok(()),
    }
}

static LOOP_OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)--(?i:(times)|until)(?:=|\b)"));

fn repeat(text: &str, zone: Tz, now: Timestamp) -> Result<Line, LineError> {
    if let Some(line) = bare(Subject::Loop, text) {
        return Ok(line);
    }
    refuse_slip("loop", text)?;
    let misused = |problem| misused(problem, "/loop [");
    let options: Vec<_> = LOOP_OPTION.captures_iter(text).take(3).collect();
    let start = |index: usize| options.get(index).map_or(text.len(), |option| option.get_match().start());
    let (mut times, mut until, mut head) = (None, None, text[..start(0)].to_owned());
    for (index, option) in options.iter().enumerate() {
        let value = text[option.get_match().end()..start(index + 1).max(option.get_match().end())].trim();
        let is_repeated = if option.get(1).is_some() {
            let (count, rest) = word(value);
            let Some(count) = number(&count).filter(|count| *count > 0) else {
                return misused("--times takes a number above zero");
            };
            head = format!("{head} {rest}");
            times.replace(count).is_some()
        } else {
            let unquoted =
                |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
            let condition = unquoted('"').or(unquoted('\'')).unwrap_or(value);
            if condition.trim().is_empty() {
                return misused("--until takes a condition");
            }
            until.replace(condition.to_owned()).is_some()
        };
        if is_repeated {
            return misused("give --times and --until once each");
        }
    }
    let (interval, prompt) = match Schedule::split_leading(&head, zone, now) {
        Ok((interval @ Schedule::Interval { .. }, prompt)) => (Some(interval), prompt),
        Ok(_) => return misused("a loop takes an interval; for a time of day, use /schedule"),
        Err(ScheduleError::Missing) => (None, head.trim().to_owned()),
        Err(error) => return Err(LineError::Schedule(error, usage("/loop ["))),
    };
    [&prompt].into_iter().chain(&until).try_for_each(|text| refuse_flag(text, "/loop ["))?;
    match slash_command(&prompt) {
        _ if prompt.is_empty() => misused("the prompt is missing"),
        Some((name, _)) if ["loop", "aloop", "agoal"].contains(&name.as_str()) => {
            misused("a loop cannot make loops")
        }
        _ => match Line::parse(&prompt, false, zone, now)? {
            Line::AddJob(..) => misused("a loop cannot make loops"),
            line if line != Line::Message && until.is_some() => misused(
                "--until judges a wake's own work, and a loop of anet's commands does none; use --times",
            ),
            _ => Ok(Line::SetLoop(LoopOrder { prompt, interval, times, until })),
        },
    }
}

fn schedule(text: &str, zone: Tz, now: Timestamp) -> Result<Line, LineError> {
    let (first, rest) = word(text);
    let command = match first.as_str() {
        "" | "list" if rest.is_empty() => return Ok(Line::ListJobs),
        "pause" => Some(Command::Pause),
        "resume" => Some(Command::Resume),
        "delete" | "cancel" | "remove" => Some(Command::Cancel),
        _ => None,
    };
    match command.filter(|_| !rest.contains(char::is_whitespace)) {
        Some(_) if rest.is_empty() => misused("give the goal's id, which /schedule list shows", "/schedule"),
        Some(command) => Ok(Line::SteerJob(rest.into(), command)),
        None => match Schedule::split(text, zone, now) {
            Ok((_, task))
                if slash_command(&task).is_some_and(|(name, _)| {
                    ["goal", "subgoal", "loop", "schedule"].contains(&name.as_str())
                }) =>
            {
                misused("a standing job cannot give anet's commands, but a /loop can", "/schedule <")
            }
            Ok((schedule, task)) => refuse_flag(&task, "/schedule <").map(|()| Line::AddJob(schedule, task)),
            Err(error) => Err(LineError::Schedule(error, usage("/schedule"))),
        },
    }
}
