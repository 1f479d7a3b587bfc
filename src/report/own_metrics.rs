//! What a user's model counts and times for itself, under `model`.

const PREFIX: &str = "model.";

/// Whether a metric or a distribution is a user's own. The name of such a metric tells nothing of
/// its meaning.
pub(super) fn is_own(name: &str) -> bool {
    name.starts_with(PREFIX)
}

impl super::Report {
    pub(super) fn is_of_users_model(&self) -> bool {
        self.metrics.contains_key("model.events")
    }
}

#[cfg(feature = "cli")]
impl super::Report {
    /// What the names of each distribution's metrics begin with.
    pub(super) fn own_distributions(&self) -> impl Iterator<Item = &str> {
        (self.own_metrics()).filter_map(|name| name.strip_suffix(".p50"))
    }

    pub(super) fn own_counts(&self) -> impl Iterator<Item = &str> {
        self.own_metrics().filter(|name| {
            let mut scopes = name.match_indices('.').skip(1).map(|(at, _)| &name[..at]);
            !scopes.any(|scope| self.metrics.contains_key(&format!("{scope}.p50")))
        })
    }

    fn own_metrics(&self) -> impl Iterator<Item = &str> {
        let names = self.metrics.keys().map(String::as_str);
        names.filter(|name| is_own(name))
    }
}
