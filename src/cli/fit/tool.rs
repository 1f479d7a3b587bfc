//! The files of load testers, whose headings state no unit.

use super::sheet::Sheet;
use crate::value::{MILLISECOND, Nanos, SECOND};

/// The metric of k6 that holds the latencies of HTTP requests.
pub(super) const K6_LATENCY: &str = "http_req_duration";

/// The layout of one load tester's file.
pub(super) struct Tool {
    /// The headings by which the file is known. The first one heads a column of latencies.
    headings: &'static [&'static str],
    unit: Nanos,
}

const TOOLS: [Tool; 5] = [
    // k6 --out csv
    Tool {
        headings: &["metric_value", "metric_name", "timestamp"],
        unit: MILLISECOND,
    },
    // hey -o csv
    Tool {
        headings: &["response-time", "DNS+dialup"],
        unit: SECOND,
    },
    // JMeter's log of samples
    Tool {
        headings: &["elapsed", "timeStamp", "label", "responseCode"],
        unit: MILLISECOND,
    },
    // JMeter's aggregate and summary reports
    Tool {
        headings: &["Average", "Label", "# Samples"],
        unit: MILLISECOND,
    },
    // Locust's statistics, and their history
    Tool {
        headings: &["50%", "Type", "Name", "Requests/s"],
        unit: MILLISECOND,
    },
];

/// The column of latencies and their unit, if a load tester that is known here wrote the sheet.
pub(super) fn latencies(sheet: &Sheet) -> Option<(usize, Nanos)> {
    TOOLS.iter().find_map(|tool| {
        let columns = tool.headings.iter().map(|name| sheet.column_named(name));
        let columns: Vec<usize> = columns.collect::<Option<_>>()?;
        Some((columns[0], tool.unit))
    })
}

/// Whether a metric is one of k6's own times. The other metrics of k6 count requests, bytes or
/// users.
pub(super) fn is_k6_time(metric: &str) -> bool {
    metric.ends_with("_duration")
        || (metric.starts_with("http_req_") && metric != "http_req_failed")
}
