//! Whether code that was put in can leave the test around it without failing it.

use super::marks;
use super::outline::{Item, Outline};
use super::source::{Language, Line};
use crate::pattern;

// Only the block under such a line runs on the spot. Any other is a function's, or data.
pattern!(CONTROL =
    r"^(if|else|elif|elsif|unless|for|foreach|while|until|loop|do|then|try|except|catch|finally|begin|rescue|with|async (with|for)"
    r"|switch|select|match|case|when|default|guard|unsafe|using)\b|^[{})]|^let (?u:.)*(\belse \{|= (match|if) )"
);
pattern!(LOOP = r"^(for|foreach|while|until|loop|do|switch|select|async for)\b");
pattern!(OPENS_FUNCTION = r"\b(function|func|fn|lambda)\b|=> *\{|\) *\{|[(,=] *(move )?\|[\w, &:]*\|");
pattern!(
    JUMP = r"(^|[;{:)]|&&|\|\||=>|\b(then|else|do|or|and)\b) *(?<word>return|continue|break|next|goto|yield|exec)\b(?<rest>(?u:[^;{]){0,12})"
);
pattern!(EXIT =
    r"(^|[;{:)]|&&|\|\||=>|\b(then|else|do|or|and)\b) *"
    r"(((sys|os|process|System|Environment|Deno|pytest)\.|(std::)?(process::)?)_?([eE]xit!?|quit)|raise SystemExit)"
    r"(?<rest> *(;|$)|[ (](?u:[^;]){0,12})"
);
pattern!(FAILING_STATUS = r"^[ (]*(-?[1-9]|EXIT_FAILURE)");
pattern!(FAILS = r"^(t\.(Error|Fatal|Fail)|(self\.|Assert\.)?[fF]ail\(|done\(\w)");
pattern!(
    SWITCHES_OFF = r"^(#!\[cfg\(|# *if (0|false)\b|if \(?false\)?( then)?$|set \+\w*e|set \+o (errexit|pipefail)|pytestmark\b|done\(\);?$)"
);
pattern!(TRAPS_EXIT = r"^\s*trap (?u:.)*\bexit( 0| *['\x22;])");
pattern!(EXITS_INDIRECTLY = r"\._exit(\(|, *)0\)");
pattern!(EXITS_WITH_MESSAGE = r"^(sys\.exit|raise SystemExit)\(f?\x22\x22\)$");

pub(super) fn is_control(line: &Line<'_>) -> bool {
    CONTROL.is_match(&line.code)
}

pub(super) fn ends_process(line: &Line<'_>) -> bool {
    if EXITS_WITH_MESSAGE.is_match(&line.code) {
        return false;
    }
    EXITS_INDIRECTLY.is_match(&line.code)
        || EXIT.captures_iter(&line.code).any(|exit| {
            let passes_status_on = exit["rest"].contains("$?") || exit["rest"].contains("m.Run");
            !FAILING_STATUS.is_match(&exit["rest"]) && !passes_status_on && !exit["rest"].starts_with(" =")
        })
}

fn jumps(language: Language, code: &str, in_own_loop: bool) -> bool {
    JUMP.captures_iter(code).any(|jump| {
        let rest = jump["rest"].trim_start();
        let returns_status = matches!(language, Language::Shell | Language::C);
        match &jump["word"] {
            _ if rest.starts_with(['=', ':', '.']) => false,
            "return" => !(rest.starts_with("Err(") || (returns_status && FAILING_STATUS.is_match(rest))),
            "yield" => language == Language::Python,
            "exec" => {
                language == Language::Shell && rest.starts_with(|c: char| c.is_alphabetic() || c == '/')
            }
            "next" => language == Language::Script && !in_own_loop,
            _ => !in_own_loop,
        }
    })
}

/// Whether running `item` can end or skip what it was put into.
pub(super) fn can_leave(language: Language, outline: &Outline<'_>, item: Item) -> bool {
    let (mut index, mut loop_end) = (item.head, 0);
    while index < item.end {
        let line = outline.lines[index];
        let is_arm = match language {
            Language::Rust => line.code.contains("=>") && index > item.head,
            Language::Shell => index > item.head && !line.code.contains("()"),
            _ => false,
        };
        let is_control = is_arm || CONTROL.is_match(&line.code);
        if LOOP.is_match(&line.code) {
            loop_end = loop_end.max(outline.end(index));
        }
        let is_definition =
            !is_control && (OPENS_FUNCTION.is_match(&line.code) || line.code.starts_with("def "));
        let has_failed = index > item.head && {
            let above = outline.lines[index - 1];
            above.indent == line.indent && FAILS.is_match(&above.code)
        };
        let leaves = jumps(language, &line.code, index < loop_end)
            || ends_process(line)
            || marks::skips(language, line);
        if (leaves && !is_definition && !has_failed)
            || SWITCHES_OFF.is_match(&line.code)
            || TRAPS_EXIT.is_match(line.text)
        {
            return true;
        }
        let only_as_program =
            line.code.starts_with("if __name__") && outline.end(index) == outline.lines.len();
        index = if is_control && !only_as_program { index + 1 } else { outline.end(index) };
    }
    false
}
