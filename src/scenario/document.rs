//! A scenario's text with its overrides, which remembers where each value came from.

use std::sync::Arc;

use toml_edit::{DocumentMut, Item};

use super::locate::{is_inside, locate};
use super::{Program, ScenarioError, edit, encoding, nesting, syntax};
use crate::value::{KeyPath, Problem};

/// A scenario as TOML, comments included.
#[derive(Debug, Clone)]
pub(crate) struct Document {
    program: &'static Program,
    file: Arc<File>,
    /// The name of the scenario, unless it gives one.
    stem: Option<String>,
    overrides: Vec<Override>,
    /// The file with the overrides applied, as a tree and as text.
    tree: DocumentMut,
    text: String,
}

/// The file as it was read. Edits move lines, so mistakes are looked up here.
#[derive(Debug)]
struct File {
    origin: String,
    text: String,
    places: Item,
}

#[derive(Debug, Clone)]
struct Override {
    key: String,
    value: String,
    /// The outermost item that it replaced or created.
    changed: KeyPath,
}

impl Document {
    /// The size of the largest file. A reader need take only one byte more to have it refused.
    pub const MAX_BYTES: usize = 1 << 20;

    /// Reads a file's bytes and applies the overrides, but checks only the syntax. `origin` names
    /// it in errors, and `stem` is its default name.
    pub fn load(
        program: &'static Program,
        bytes: &[u8],
        origin: &str,
        stem: Option<&str>,
        overrides: &[(String, String)],
    ) -> Result<Self, ScenarioError> {
        let mut document = Self::from_bytes(program, bytes, origin)?;
        document.stem = stem.map(str::to_owned);
        document.with(overrides)
    }

    /// Reads a file in UTF-8, or in UTF-16 with a byte-order mark. Errors call it `origin`.
    pub fn from_bytes(
        program: &'static Program,
        bytes: &[u8],
        origin: &str,
    ) -> Result<Self, ScenarioError> {
        check_size(bytes.len(), origin)?;
        Self::parse(program, &encoding::to_text(bytes, origin)?, origin)
    }

    pub fn parse(
        program: &'static Program,
        text: &str,
        origin: &str,
    ) -> Result<Self, ScenarioError> {
        check_size(text.len(), origin)?;
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let (places, tree) = syntax::parse(&text, origin, &program.wording)?;
        let file = Arc::new(File {
            origin: origin.to_owned(),
            text: text.clone(),
            places,
        });
        Ok(Self {
            program,
            file,
            stem: None,
            overrides: Vec::new(),
            tree,
            text,
        })
    }

    pub fn program(&self) -> &'static Program {
        self.program
    }

    pub fn stem(&self) -> Option<&str> {
        self.stem.as_deref()
    }

    /// The scenario as it now stands, overrides included.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Has `read` make something of the tree, and places its mistake.
    pub fn read<T>(
        &self,
        read: impl FnOnce(&Item) -> Result<T, Problem>,
    ) -> Result<T, ScenarioError> {
        read(self.tree.as_item()).map_err(|problem| self.explain(problem))
    }

    /// Applies the overrides in their order.
    pub fn with(mut self, overrides: &[(String, String)]) -> Result<Self, ScenarioError> {
        for (key, value) in overrides {
            self.set(key, value)?;
        }
        Ok(self)
    }

    /// Applies `--set key=value`, and returns the outermost item that it replaced or created. After
    /// an error the document is unchanged.
    pub fn set(&mut self, key: &str, value: &str) -> Result<KeyPath, ScenarioError> {
        if value.trim_start().starts_with(['[', '{']) && nesting::excess(value).is_some() {
            return Err(nesting::error().in_override(key, value, false));
        }
        let mut tree = self.tree.clone();
        let changed = edit::set(self.program, tree.as_item_mut(), key, value)
            .map_err(|error| ScenarioError::from(error).in_override(key, value, true))?;
        self.overrides.push(Override {
            key: key.to_owned(),
            value: value.to_owned(),
            changed: changed.clone(),
        });
        self.text = tree.to_string();
        self.tree = tree;
        Ok(changed)
    }

    /// Shows a problem at the override or the place in the file that caused it.
    pub fn explain(&self, problem: Problem) -> ScenarioError {
        let error = ScenarioError::new(&problem.message, problem.help.as_deref());
        let is_cause = |set: &&Override| is_inside(&problem.path, &set.changed);
        if let Some(set) = self.overrides.iter().rfind(is_cause) {
            return error.in_override(&set.key, &set.value, problem.at_key);
        }
        match locate(&self.file.places, &problem.path, problem.at_key) {
            Some(span) => error.at(&self.file.origin, &self.file.text, span),
            None => error.in_file(&self.file.origin),
        }
    }
}

fn check_size(bytes: usize, origin: &str) -> Result<(), ScenarioError> {
    if bytes <= Document::MAX_BYTES {
        return Ok(());
    }
    let help = "a scenario is at most 1 MiB; is this the right file?";
    Err(ScenarioError::new("the file is too large", Some(help)).in_file(origin))
}

#[cfg(test)]
mod tests;
