//! A scenario's text with its overrides, which remembers where each value came from.

use std::sync::{Arc, OnceLock};

use toml_edit::{DocumentMut, Item};

use super::locate::{is_inside, locate};
use super::variants::{self, Variants};
use super::{Program, ScenarioError, edit, encoding, nesting, syntax};
use crate::value::{KeyPath, Problem, VARIANT};

/// A scenario as TOML, comments included.
///
/// A sweep makes a copy for each variant, so copies share all that they have not edited. Applying
/// one variant then takes no time or memory for the others.
#[derive(Debug, Clone)]
pub(crate) struct Document {
    program: &'static Program,
    file: Arc<File>,
    /// The name of the scenario, unless it gives one.
    stem: Option<String>,
    overrides: Vec<Override>,
    /// The file with the overrides applied, less its variants.
    tree: Arc<Item>,
    variants: Arc<Variants>,
    /// The whole file with the overrides applied. It is written when it is first asked for.
    edited_text: OnceLock<Arc<str>>,
}

/// The file as it was read. Edits move lines, so mistakes are looked up here.
#[derive(Debug)]
struct File {
    origin: String,
    text: String,
    places: Item,
    tree: DocumentMut,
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
        let mut root = tree.as_item().clone();
        let variants = Variants::take_from(&mut root);
        let file = Arc::new(File {
            origin: origin.to_owned(),
            text,
            places,
            tree,
        });
        Ok(Self {
            program,
            file,
            stem: None,
            overrides: Vec::new(),
            tree: Arc::new(root),
            variants: Arc::new(variants),
            edited_text: OnceLock::new(),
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
        if self.overrides.is_empty() {
            return &self.file.text;
        }
        self.edited_text.get_or_init(|| {
            let mut whole = self.file.tree.clone();
            for Override { key, value, .. } in &self.overrides {
                edit::set(self.program, whole.as_item_mut(), key, value)
                    .expect("the same edit of the same keys has succeeded");
            }
            whole.to_string().into()
        })
    }

    /// Has `read` make something of the tree without its variants, and places its mistake.
    pub fn read<T>(
        &self,
        read: impl FnOnce(&Item) -> Result<T, Problem>,
    ) -> Result<T, ScenarioError> {
        read(&self.tree).map_err(|problem| self.explain(problem))
    }

    /// Has `check` judge a tree that has only the variants, once for all copies of this document.
    pub(super) fn check_variants(
        &self,
        check: impl FnOnce(&Item) -> Result<(), Problem>,
    ) -> Result<(), ScenarioError> {
        (self.variants.check_once(check)).map_err(|problem| self.explain(problem))
    }

    /// The names of its variants, in their order.
    pub fn variants(&self) -> Vec<&str> {
        self.variants.names()
    }

    /// Applies the overrides in their order, but a variant before the keys that may overrule it.
    pub fn with(mut self, overrides: &[(String, String)]) -> Result<Self, ScenarioError> {
        let mut overrides = Vec::from_iter(overrides);
        overrides.sort_by_key(|(key, _)| (!variants::is_about_variants(key), key == VARIANT));
        for (key, value) in &overrides {
            self.apply(key, value)?;
        }
        Ok(self)
    }

    /// Applies `--set key=value`, and returns the outermost item that it replaced or created. After
    /// an error the document is unchanged.
    pub fn set(&mut self, key: &str, value: &str) -> Result<KeyPath, ScenarioError> {
        let mut edited = self.clone();
        let changed = edited.apply(key, value)?;
        *self = edited;
        Ok(changed)
    }

    /// After an error the document may be half edited.
    fn apply(&mut self, key: &str, value: &str) -> Result<KeyPath, ScenarioError> {
        if key != VARIANT {
            return self.edit(key, value, None);
        }
        (self.variants.check_known(value))
            .map_err(|error| ScenarioError::from(error).in_file(&self.file.origin))?;
        let keys = self.variants.keys(value);
        for set in keys.map_err(|problem| self.explain(problem))? {
            self.edit(&set.key, &set.value, Some(set.place))?;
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
        let root = if variants::is_about_variants(key) {
            Arc::make_mut(&mut self.variants).root_mut()
        } else {
            Arc::make_mut(&mut self.tree)
        };
        let changed = edit::set(self.program, root, key, value);
        let changed = changed.map_err(|error| self.blame(&set, error.into(), true))?;
        set.changed = changed.clone();
        self.overrides.push(set);
        self.edited_text.take();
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
