//! The lookups in one cache.

use super::{Course, GroupMeter, Measurement, Stats, Windowed};
use crate::value::{Nanos, Unit};

#[derive(Debug, Default)]
struct LookupStats {
    hits: u64,
    /// A lookup that fails is a miss too, since its caller must do without the entry.
    misses: u64,
}

#[derive(Debug)]
pub(crate) struct CacheMeter {
    windows: Windowed<LookupStats>,
    pub hit_share: Option<Course>,
}

impl CacheMeter {
    pub fn new(measurement: &Measurement, keeps_series: bool) -> Self {
        Self {
            windows: Windowed::new(measurement, |_| LookupStats::default()),
            hit_share: keeps_series.then(Course::default),
        }
    }

    /// Counts a lookup that `began` then.
    pub fn count(&mut self, began: Nanos, is_hit: bool) {
        self.windows.count(began, |stats| {
            stats.hits += u64::from(is_hit);
            stats.misses += u64::from(!is_hit);
        });
        if let Some(course) = &mut self.hit_share {
            course.sample(began, is_hit.into());
        }
    }

    pub fn write_to(&self, group: &GroupMeter, stats: &mut Stats) {
        for (id, _, lookups) in self.windows.iter() {
            let metrics = stats.under(id, &group.name);
            metrics.count("hits", lookups.hits);
            metrics.count("misses", lookups.misses);
            metrics.ratio(
                "hit_share",
                Unit::Share,
                lookups.hits,
                lookups.hits + lookups.misses,
            );
            metrics.mark_work(&["hits", "misses"]);
        }
    }
}
