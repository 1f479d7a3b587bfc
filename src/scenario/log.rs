//! Log filters: those of the `log` key and `--log`, and what concerns parlor in `RUST_LOG`.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::models::MODELS;
use crate::value::{ValueError, nearest};

const LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];

/// The modules of parlor that log.
fn modules() -> impl Iterator<Item = &'static str> {
    MODELS.iter().map(|model| model.info.name).chain(["engine"])
}

/// Reads a `tracing` filter. A bare word that is no level would be taken for a module's name and
/// turn every log off, so it is refused unless it is one of parlor's.
pub(crate) fn log_filter(text: &str) -> Result<EnvFilter, ValueError> {
    let help = "give a level such as \"info\", or a filter such as \"warn,parlor::bingo=info\"";
    let is_typo = |word: &&str| target(word) == Some(word) && !word.starts_with("parlor");
    if let Some(word) = directives(text).find(is_typo) {
        let help = nearest(word, LEVELS).map_or(help.to_owned(), |level| {
            format!("did you mean \"{level}\"?")
        });
        return Err(ValueError::quoting(word, "is not a log level", help));
    }
    EnvFilter::builder()
        .parse(Vec::from_iter(directives(text)).join(","))
        .map_err(|error| ValueError::new(format!("this is not a log filter: {error}"), help))
}

/// A hint for each directive of a valid filter that names no module with events.
pub(crate) fn log_hints(text: &str) -> impl Iterator<Item = String> {
    let paths = Vec::from_iter(modules().map(|module| format!("parlor::{module}")));
    directives(text).filter_map(move |directive| {
        let target = target(directive)?;
        let matches =
            |path: &String| path.starts_with(target) || target.starts_with(&format!("{path}::"));
        if paths.iter().any(matches) {
            return None;
        }
        let help = match nearest(target.trim_start_matches("parlor::"), modules()) {
            Some(module) => format!("did you mean `parlor::{module}`?"),
            None => format!("the modules that log are `{}`", paths.join("`, `")),
        };
        Some(format!(
            "the log filter `{directive}` matches nothing; {help}"
        ))
    })
}

/// The valid directives for parlor in a variable that all programs share, such as `RUST_LOG`, if
/// there are any. `warn` is told what is wrong with others that seem to be for parlor.
pub(crate) fn shared_filter(text: &str, warn: impl Fn(ValueError)) -> Option<String> {
    let mut kept = Vec::new();
    for directive in directives(text) {
        let target = target(directive);
        let names_parlor = target.is_some_and(is_parlors);
        let is_near_level = target == Some(directive) && nearest(directive, LEVELS).is_some();
        match log_filter(directive) {
            Ok(_) if names_parlor || is_level(directive) => kept.push(directive),
            // parlor has no spans, but its events have fields.
            Ok(_) if directive.starts_with("[{") => kept.push(directive),
            Err(mistake) if names_parlor || is_near_level => warn(mistake),
            _ => {}
        }
    }
    (!kept.is_empty()).then(|| kept.join(","))
}

fn directives(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|it| !it.is_empty())
}

/// The module that a directive is limited to, if any.
fn target(directive: &str) -> Option<&str> {
    let start = directive.split(['=', '[']).next()?;
    (!start.is_empty() && !is_level(directive)).then_some(start)
}

fn is_level(directive: &str) -> bool {
    directive.parse::<LevelFilter>().is_ok()
}

fn is_parlors(target: &str) -> bool {
    target.split(':').next() == Some("parlor")
}
