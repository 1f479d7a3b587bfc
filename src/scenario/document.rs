//! A scenario's text with its overrides, which remembers where each value came from.

use std::sync::Arc;

use toml_edit::{DocumentMut, Item};

use super::locate::{is_inside, locate};
use super::{Program, ScenarioError, edit, encoding, nesting, syntax, variants};
use crate::value::{KeyPath, Problem, VARIANT};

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
    /// Where it is written, if it is a variant's.
    place: Option<KeyPath>,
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

    /// The names of its variants, in their order.
    pub fn variants(&self) -> Vec<&str> {
        variants::names(self.tree.as_item())
    }

    /// Applies the overrides in their order, but a variant before the keys that may overrule it.
    pub fn with(mut self, overrides: &[(String, String)]) -> Result<Self, ScenarioError> {
        let mut overrides = Vec::from_iter(overrides);
        overrides.sort_by_key(|(key, _)| (!variants::is_about_variants(key), key == VARIANT));
        for (key, value) in &overrides {
            self.apply(key, value)?;
        }
        if !overrides.is_empty() {
            self.text = self.tree.to_string();
        }
        Ok(self)
    }

    /// Applies `--set key=value`, and returns the outermost item that it replaced or created. After
    /// an error the document is unchanged.
    pub fn set(&mut self, key: &str, value: &str) -> Result<KeyPath, ScenarioError> {
        let mut edited = self.clone();
        let changed = edited.apply(key, value)?;
        edited.text = edited.tree.to_string();
        *self = edited;
        Ok(changed)
    }

    /// Changes only the tree, and may leave that half edited.
    fn apply(&mut self, key: &str, value: &str) -> Result<KeyPath, ScenarioError> {
        if key != VARIANT {
            return self.edit(key, value, None);
        }
        variants::check_known(self.tree.as_item(), value)
            .map_err(|error| ScenarioError::from(error).in_file(&self.file.origin))?;
        for it in self.read(|root| variants::keys(root, value))? {
            self.edit(&it.key, &it.value, Some(it.place))?;
        }
        Ok(KeyPath::root().key(VARIANT))
    }

    fn edit(
        &mut self,
        key: &str,
        value: &str,
        place: Option<KeyPath>,
    ) -> Result<KeyPath, ScenarioError> {
        let mut set = Override {
            key: key.to_owned(),
            value: value.to_owned(),
            changed: KeyPath::root(),
            place,
        };
        if value.trim_start().starts_with(['[', '{']) && nesting::excess(value).is_some() {
            return Err(self.blame(&set, nesting::error(), false));
        }
        let changed = edit::set(self.program, self.tree.as_item_mut(), key, value);
        let changed = changed.map_err(|error| self.blame(&set, error.into(), true))?;
        set.changed = changed.clone();
        self.overrides.push(set);
        Ok(changed)
    }

    /// Shows a problem at the override or the place in the file that caused it.
    pub fn explain(&self, problem: Problem) -> ScenarioError {
        let error = ScenarioError::new(&problem.message, problem.help.as_deref());
        match self
            .overrides
            .iter()
            .rfind(|set| is_inside(&problem.path, &set.changed))
        {
            Some(set) => self.blame(set, error, problem.at_key),
            None => self.place(error, &problem.path, problem.at_key),
        }
    }

    fn blame(&self, set: &Override, error: ScenarioError, at_key: bool) -> ScenarioError {
        match &set.place {
            Some(place) => self.place(error, place, at_key),
            None => error.in_override(&set.key, &set.value, at_key),
        }
    }

    fn place(&self, error: ScenarioError, path: &KeyPath, at_key: bool) -> ScenarioError {
        match locate(&self.file.places, path, at_key) {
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
