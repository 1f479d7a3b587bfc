//! A scenario that need not be valid until more of its keys are set.

use super::locate::is_inside;
use super::variants::is_about_variants;
use super::{Document, Scenario, ScenarioError};
use crate::value::VARIANT;

/// A document and the changes that many scenarios have in common.
#[derive(Debug, Clone)]
pub(crate) struct ScenarioTemplate {
    document: Document,
    /// The changes are not applied until each scenario's own values are known, since the changes
    /// overrule a variant among those values.
    changes: Vec<(String, String)>,
}

impl ScenarioTemplate {
    /// Changes to the variants themselves are made here, so that they are copied only once.
    pub fn new(document: &Document, changes: &[(String, String)]) -> Result<Self, ScenarioError> {
        let edits_variants = |(key, _): &(String, String)| key != VARIANT && is_about_variants(key);
        let (edits, changes): (Vec<_>, _) = changes.iter().cloned().partition(edits_variants);
        Ok(Self {
            document: document.clone().with(&edits)?,
            changes,
        })
    }

    /// The scenario that has the changes, and then these values.
    pub fn fill(&self, values: &[(String, String)]) -> Result<Scenario, ScenarioError> {
        self.document.fill(&[&self.changes[..], values].concat())
    }
}

impl Document {
    /// The scenario that has these values too.
    pub fn fill(&self, values: &[(String, String)]) -> Result<Scenario, ScenarioError> {
        Scenario::build(self.clone().with(values)?)
    }

    /// The first key whose value a later key would replace, and that later key. They may be spelled
    /// differently, as `buyers.main.count` and `buyers.0.count` are.
    pub fn overlap<'k>(
        &self,
        values: &'k [(String, String)],
    ) -> Result<Option<[&'k str; 2]>, ScenarioError> {
        let mut document = self.clone();
        let mut paths = Vec::new();
        for (key, value) in values {
            let outermost = document.set(key, value)?;
            // Once the tables on its way exist, only the key itself is replaced. A key that renames
            // its own crowd finds it no more.
            let path = document.clone().set(key, value).unwrap_or(outermost);
            if let Some(&(earlier, _)) = paths
                .iter()
                .find(|(_, earlier_path)| is_inside(earlier_path, &path))
            {
                return Ok(Some([earlier, key]));
            }
            paths.push((key.as_str(), path));
        }
        Ok(None)
    }
}
