//! A crowd's `stretch`: each member has a factor for all the times that it leads to.
//!
//! Every request knows the member that it is for, and the factor follows from that member's name and the seed.
//! So no factor travels with a request, even between threads.

use rand::seq::IndexedRandom;

use super::Core;
use crate::engine::TaskId;
use crate::value::Nanos;

impl Core {
    /// A time that was drawn on behalf of the member `origin`.
    #[inline]
    pub fn stretched(&self, origin: TaskId, time: Nanos) -> Nanos {
        if self.has_stretch {
            (time as f64 * self.stretch_factor(origin)) as Nanos
        } else {
            time
        }
    }

    #[cold]
    fn stretch_factor(&self, origin: TaskId) -> f64 {
        let crowd = self
            .crowds
            .iter()
            .find(|crowd| crowd.name == origin.group());
        let factors = crowd.and_then(|crowd| crowd.config.stretch.as_ref());
        let factor =
            factors.and_then(|factors| factors.choose(&mut self.setup.stream(origin, "stretch")));
        factor.copied().unwrap_or(1.0)
    }
}
