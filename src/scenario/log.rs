//! Log filters: those of the `log` key and `--log`, and what concerns a program in `RUST_LOG`.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use super::Program;
use crate::value::{ValueError, nearest};

const LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];

/// The modules of parlor that log.
fn modules(program: &Program) -> impl Iterator<Item = &'static str> {
    let models = program.models.iter().filter(|_| !program.is_custom);
    let sim = program.is_custom.then_some("sim");
    (models.map(|model| model.info.name))
        .chain(sim)
        .chain(["engine"])
}

/// Reads a `tracing` filter. A bare word that is no level would be taken for a module's name and
/// turn every log off, so it is refused unless it could be a module that logs.
pub(crate) fn log_filter(text: &str, program: &Program) -> Result<EnvFilter, ValueError> {
    let sample = program.wording.log_target;
    let help = format!("give a level such as \"info\", or a filter such as \"warn,{sample}=info\"");
    let may_log = |word: &str| {
        word.starts_with("parlor") || program.is_custom && nearest(word, LEVELS).is_none()
    };
    let is_typo = |word: &&str| target(word) == Some(word) && !may_log(word);
    if let Some(word) = directives(text).find(is_typo) {
        let help = nearest(word, LEVELS).map_or(help, |level| format!("did you mean \"{level}\"?"));
        return Err(ValueError::quoting(word, "is not a log level", help));
    }
    EnvFilter::builder()
        .parse(Vec::from_iter(directives(text)).join(","))
        .map_err(|error| ValueError::new(format!("this is not a log filter: {error}"), help))
}

/// A hint for each directive of a valid filter that names no module with events. Those of a
/// user's crates are not known.
pub(crate) fn log_hints(text: &str, program: &Program) -> impl Iterator<Item = String> {
    let paths = Vec::from_iter(modules(program).map(|module| format!("parlor::{module}")));
    directives(text).filter_map(move |directive| {
        let target = target(directive).filter(|target| !program.is_custom || is_parlors(target))?;
        let matches =
            |path: &String| path.starts_with(target) || target.starts_with(&format!("{path}::"));
        if paths.iter().any(matches) {
            return None;
        }
        let help = match nearest(target.trim_start_matches("parlor::"), modules(program)) {
            Some(module) => format!("did you mean `parlor::{module}`?"),
            None => format!("the modules that log are `{}`", paths.join("`, `")),
        };
        Some(format!(
            "the log filter `{directive}` matches nothing; {help}"
        ))
    })
}

/// The valid directives for a program in a variable that all programs share, such as `RUST_LOG`, if
/// there are any. `warn` is told what is wrong with others that seem to be for it.
pub(crate) fn shared_filter(
    text: &str,
    program: &Program,
    warn: impl Fn(ValueError),
) -> Option<String> {
    let mut kept = Vec::new();
    for directive in directives(text) {
        let target = target(directive);
        let names_parlor = target.is_some_and(is_parlors);
        let is_near_level = target == Some(directive) && nearest(directive, LEVELS).is_some();
        match log_filter(directive, program) {
            // A user's model may call any crate.
            Ok(_) if program.is_custom || names_parlor || is_level(directive) => {
                kept.push(directive)
            }
            // parlor has no spans, but its events have fields.
            Ok(_) if directive.starts_with("[{") => kept.push(directive),
            Err(mistake) if names_parlor || is_near_level => warn(mistake),
            _ => {}
        }
    }
    (!kept.is_empty()).then(|| kept.join(","))
}

fn directives(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|directive| !directive.is_empty())
}

/// The module that a directive is limited to, if any.
fn target(directive: &str) -> Option<&str> {
    let start = directive.split(['=', '[']).next()?;
    (!start.is_empty() && !is_level(directive)).then_some(start)
}

fn is_level(directive: &str) -> bool {
    directive.parse::<LevelFilter>().is_ok()
}

/// Whether the target of an event or a directive lies in this crate.
pub(crate) fn is_parlors(target: &str) -> bool {
    target.split(':').next() == Some("parlor")
}
