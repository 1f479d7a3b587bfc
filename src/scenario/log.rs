//! The `log` key.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;

use crate::value::{ValueError, nearest};

const LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];

/// Reads a `tracing` filter. A bare word that is no level would be taken for a module's name and
/// turn every log off, so it is refused unless it is one of parlor's.
pub(crate) fn log_filter(text: &str) -> Result<EnvFilter, ValueError> {
    let help = "give a level such as \"info\", or a filter such as \"warn,parlor::bingo=info\"";
    let is_typo = |word: &&str| {
        !word.contains(['=', '['])
            && !word.starts_with("parlor")
            && word.parse::<LevelFilter>().is_err()
    };
    if let Some(word) = text.split(',').find(is_typo) {
        let help = nearest(word, LEVELS).map_or(help.to_owned(), |level| {
            format!("did you mean \"{level}\"?")
        });
        return Err(ValueError::new(
            format!("`{word}` is not a log level"),
            help,
        ));
    }
    EnvFilter::builder()
        .parse(text)
        .map_err(|error| ValueError::new(format!("this is not a log filter: {error}"), help))
}
