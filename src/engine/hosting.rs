//! The ways in which actors are served.

/// How a group of actors stands to its callers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hosting {
    /// Replicas that run jobs, and so may call others. Their requests are counted by caller too.
    Service {
        /// Whether they may be sent messages that get no reply.
        takes_posts: bool,
    },
    /// Shards that only [`Client`](super::Client)s ask, and never with a long poll. An answer that they
    /// keep waits for a sync, and the log says so.
    Shards,
    /// One task, which has its players on its own thread.
    Single,
}

impl Hosting {
    #[inline]
    pub fn is_service(self) -> bool {
        matches!(self, Self::Service { .. })
    }

    pub fn has_shards(self) -> bool {
        self == Self::Shards
    }

    pub fn takes_posts(self) -> bool {
        self == Self::Service { takes_posts: true }
    }
}
