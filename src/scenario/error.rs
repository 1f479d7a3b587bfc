//! A mistake in a scenario, shown where it was made.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::value::ValueError;

/// How many characters of a line are shown from a mistake on. The renderer trims what is before.
const MAX_REST: usize = 80;
/// A message of more bytes is shortened. Messages quote the file, whose words can be any length.
const MAX_MESSAGE: usize = 400;

/// Why a scenario was refused.
///
/// It displays as a compiler's error does: the cause, the line of the file or the override that
/// is at fault, and a suggestion.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.render(Renderer::plain()))]
pub struct ScenarioError {
    message: String,
    help: Option<String>,
    origin: Option<String>,
    /// Line and column, from 1.
    position: Option<(usize, usize)>,
    /// Boxed, to keep a `Result` small.
    excerpt: Option<Box<Excerpt>>,
}

impl ScenarioError {
    /// The line of the mistake, from 1, or `None` if it is not at one place in the file.
    pub fn line(&self) -> Option<usize> {
        self.position.map(|(line, _)| line)
    }

    /// The column of the mistake, in characters from 1, or `None` if it has no [line](Self::line).
    pub fn column(&self) -> Option<usize> {
        self.position.map(|(_, column)| column)
    }

    /// What `Display` shows, with colors.
    pub(crate) fn styled(&self) -> String {
        self.render(Renderer::styled())
    }

    /// What is wrong, without the place.
    #[cfg(feature = "cli")]
    pub(crate) fn cause(&self) -> &str {
        &self.message
    }

    pub(crate) fn new(message: &str, help: Option<&str>) -> Self {
        Self {
            message: tidy(message),
            help: help.map(tidy),
            origin: None,
            position: None,
            excerpt: None,
        }
    }

    /// Blames a file as a whole.
    pub(crate) fn in_file(mut self, origin: &str) -> Self {
        self.origin = Some(tidy(origin));
        self
    }

    /// Blames the bytes `span` of a file.
    pub(crate) fn at(mut self, origin: &str, text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(span.start));
        let lead = before.rsplit('\n').next().unwrap_or_default();
        self.position = Some((before.matches('\n').count() + 1, lead.chars().count() + 1));
        let rest = after.lines().next().unwrap_or_default();
        self.excerpt = Some(Box::new(Excerpt::new(lead, rest, span.len())));
        self.in_file(origin)
    }

    /// Blames an override: its key, or else its value.
    pub(super) fn in_override(mut self, key: &str, value: &str, at_key: bool) -> Self {
        self.excerpt = Some(Box::new(if at_key {
            Excerpt::new("--set ", &format!("{key}={value}"), key.len())
        } else {
            Excerpt::new(&format!("--set {key}="), value, value.len())
        }));
        self
    }

    fn render(&self, renderer: Renderer) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some(excerpt) = &self.excerpt {
            let snippet = Snippet::source(&excerpt.text)
                .path(self.origin.as_deref())
                .line_start(self.line().unwrap_or(1))
                .line_numbering(self.position.is_some())
                .annotation(AnnotationKind::Primary.span(excerpt.span.clone()));
            group = group.element(snippet);
        } else if let Some(origin) = &self.origin {
            group = group.element(Origin::path(origin));
        }
        let help = self.help.as_ref().map(|help| Level::HELP.message(help));
        renderer.render(&[group.elements(help)])
    }
}

impl From<ValueError> for ScenarioError {
    fn from(error: ValueError) -> Self {
        Self::new(&error.cause, Some(&error.help))
    }
}

/// The printable part of a line around a mistake.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Excerpt {
    text: String,
    span: Range<usize>,
}

impl Excerpt {
    /// The line is `lead` and then `rest`, whose first `length` bytes are the mistake.
    fn new(lead: &str, rest: &str, length: usize) -> Self {
        let cut = rest.char_indices().nth(MAX_REST);
        let end = cut.map_or(rest.len(), |(index, _)| index);
        let (mistake, tail) = rest[..end].split_at(rest.floor_char_boundary(length.min(end)));
        let [lead, mistake, tail] = [lead, mistake, tail].map(printable);
        let dots = if end < rest.len() { "..." } else { "" };
        Self {
            text: format!("{lead}{mistake}{tail}{dots}"),
            span: lead.len()..lead.len() + mistake.len(),
        }
    }
}

/// Replaces what a terminal would obey: control characters, and changes of writing direction.
/// One character stands for one, so that columns stay true.
fn printable(text: &str) -> String {
    let visible = |c| match c {
        '\t' => ' ',
        // Unicode's pictures of the control characters, such as `␛`, are in the same order.
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    };
    text.chars().map(visible).collect()
}

/// Makes a message printable, and drops its middle if it is too long.
fn tidy(text: &str) -> String {
    if text.len() <= MAX_MESSAGE {
        return printable(text);
    }
    let head = &text[..text.floor_char_boundary(MAX_MESSAGE / 4)];
    let tail = &text[text.floor_char_boundary(text.len() - MAX_MESSAGE / 4)..];
    printable(&format!("{head}...{tail}"))
}
