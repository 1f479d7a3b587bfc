//! What a run says of a system of services, in sentences: its bottleneck, attempts and waste.

use anstyle::Style;

use super::call_graph::CallGraph;
use super::human::{Count, Counted, Quantity, Span};
use super::style::{PLAIN, WARN};
use super::{Bottleneck, Constraint, Report};
use crate::value::Unit;

const MOST_NAMES: usize = 3;
/// One replica is worth a word if it is busier than the mean by this share of its time.
const UNEVEN: f64 = 0.1;
/// Repeated attempts and wasted answers are highlighted from this share on.
const NOTABLE: f64 = 0.05;

pub(super) struct Finding {
    pub label: &'static str,
    pub style: Style,
    /// The sentences hold users' names as they are.
    pub sentences: Vec<String>,
}

impl Finding {
    pub const BOTTLENECK: &str = "Bottleneck";

    pub fn is_bottleneck(&self) -> bool {
        self.label == Self::BOTTLENECK
    }

    pub fn new(label: &'static str, is_notable: bool, sentences: Vec<String>) -> Self {
        Self {
            label,
            style: if is_notable { WARN } else { PLAIN },
            sentences,
        }
    }
}

impl CallGraph<'_> {
    /// There are none unless a call was made, or a message sent.
    pub fn findings(&self) -> Vec<Finding> {
        if self.over_edges("sent") + self.over_edges("posted") == 0.0 {
            return Vec::new();
        }
        let mut findings = vec![self.bottleneck()];
        if self.over_edges("sent") > 0.0 {
            findings.extend([self.attempts(), self.waste()]);
        }
        // A protocol repeats itself and ignores answers by design, as a quorum does the slowest.
        // So does it outlive crashes. That is worth a word only where workers are short.
        if self.report.is_of_users_model() {
            let is_out = |found: &Bottleneck| {
                matches!(found.state, Constraint::Down | Constraint::Unreachable)
            };
            let is_short =
                findings[0].style == WARN && !self.report.bottleneck.as_ref().is_some_and(is_out);
            findings.retain(|finding| is_short && finding.style == WARN);
        }
        findings
    }

    fn over_edges(&self, name: &str) -> f64 {
        let amounts = self
            .edges
            .iter()
            .map(|edge| self.report.amount(edge.name, name));
        amounts.sum()
    }

    fn bottleneck(&self) -> Finding {
        let Some(bottleneck) = &self.report.bottleneck else {
            let none = "None: no service with a limit on its workers was busy.".to_owned();
            return Finding::new(Finding::BOTTLENECK, false, vec![none]);
        };
        let report = self.report;
        let name = &bottleneck.service;
        let load = load(report, name);
        let pools = pools(report, bottleneck);
        let mut sentences = match bottleneck.state {
            Constraint::Busiest => {
                let mut sentences = vec![format!("None. The busiest is {name}: {load}.")];
                sentences.extend(self.headroom(name));
                sentences
            }
            Constraint::Down | Constraint::Unreachable => vec![outage(report, bottleneck)],
            Constraint::Saturated => vec![format!("{name} is saturated: {load}.")],
            Constraint::Cores => vec![format!("{name} is out of cores: {load}.")],
            Constraint::RateLimit => {
                let rejected = share(report.share_of_arrivals(name, &["rate_limited"]));
                vec![format!(
                    "The rate limit of {name} rejects {rejected} of its requests."
                )]
            }
            Constraint::Pool => pool(report, bottleneck),
            Constraint::Backlogged => {
                vec![format!(
                    "{name} backs up at times, though on average {load}."
                )]
            }
            Constraint::Slow => vec![format!(
                "{name} has workers to spare, but keeps its callers waiting."
            )],
        };
        sentences.extend(match bottleneck.state {
            Constraint::Slow | Constraint::Cores => Some(self.slowness(name)),
            Constraint::Saturated | Constraint::Backlogged => {
                queue(report, name).or_else(|| lag(report, name))
            }
            _ => None,
        });
        sentences.extend(pools);
        let awaited = report.awaited_services();
        let (others, unawaited): (Vec<_>, Vec<_>) =
            (bottleneck.others.iter().cloned()).partition(|other| awaited.contains(&**other));
        if !others.is_empty() {
            sentences.push(format!("Also limiting: {}.", names(&others)));
        }
        if !unawaited.is_empty() {
            sentences.push(format!(
                "Behind messages, where no visit waits, {} also falls short.",
                names(&unawaited)
            ));
        }
        if !awaited.contains(&**name) && !awaited.is_empty() {
            sentences.insert(
                0,
                "None that a visit waits for. Behind messages:".to_owned(),
            );
        }
        Finding::new(
            Finding::BOTTLENECK,
            bottleneck.state != Constraint::Busiest,
            sentences,
        )
    }

    /// Says nothing where a pool or a rate limit may give way sooner, or an autoscaler would add replicas.
    fn headroom(&self, service: &str) -> Option<String> {
        let report = self.report;
        let has_pool =
            (self.edges.iter()).any(|edge| report.figure(edge.name, "pool_wait.mean").is_some());
        let has_rate_limit =
            (self.services()).any(|service| report.figure(service.name, "rate_limited").is_some());
        if has_pool || has_rate_limit || report.figure(service, "replicas.mean").is_some() {
            return None;
        }
        let busy = report.busy_share(service);
        let limit = if report.amount(service, "cpu_max") == busy {
            "cores"
        } else {
            "workers"
        };
        let scale = 10_f64.powi(1 - busy.recip().log10().floor() as i32);
        let room = number((scale / busy).round() / scale);
        Some(format!(
            "Its {limit} would be full at about {room} times this load."
        ))
    }

    fn slowness(&self, service: &str) -> String {
        let (timeouts, _) = self.report.timeouts_and_attempts(service);
        let answers = match self.report.figure(service, "time.mean") {
            Some(time) => format!("It answers in {} on average", Span::from_seconds(time)),
            None => "It answered nothing".to_owned(),
        };
        match timeouts as u64 {
            0 => format!("{answers}."),
            count => format!("{answers}, and {} timed out.", Counted(count, "attempt")),
        }
    }

    fn attempts(&self) -> Finding {
        let of_crowds = |name| {
            self.crowds()
                .map(move |crowd| self.report.amount(crowd.name, name))
        };
        let visits = of_crowds("started").sum::<f64>().max(1.0);
        let own = of_crowds("attempts").sum::<f64>();
        let all = self.over_edges("attempts");
        let mut sentences = vec![match [own, all].map(|attempts| number(attempts / visits)) {
            [each, _] if own == all => format!("{each} for each visit."),
            [own, all] => format!("{own} for each visit, or {all} with those between services."),
        }];
        let repeats = ["retries", "hedges"].map(|name| (name, self.over_edges(name) / all));
        let parts = (repeats.iter().filter(|repeat| repeat.1 > 0.0))
            .map(|&(name, part)| format!("{} are {name}", share(part)));
        let parts = Vec::from_iter(parts);
        if !parts.is_empty() {
            sentences.push(format!("Of them all, {}.", parts.join(" and ")));
        }
        Finding::new(
            "Attempts",
            repeats[0].1 + repeats[1].1 >= NOTABLE,
            sentences,
        )
    }

    fn waste(&self) -> Finding {
        let each = |name| {
            (self.services())
                .map(move |service| (service.name, self.report.amount(service.name, name)))
        };
        let [wasted, served] =
            ["wasted", "requests"].map(|name| each(name).map(|amount| amount.1).sum::<f64>());
        let worst = each("wasted").max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((worst, most)) = worst.filter(|_| wasted > 0.0) else {
            return Finding::new("Wasted work", false, vec!["None.".to_owned()]);
        };
        let part = most / self.report.amount(worst, "requests").max(1.0);
        let count = Counted(wasted as u64, "answer");
        let of_all = share(wasted / served);
        let extent = if most == wasted { "All" } else { "The most" };
        let sentences = vec![
            format!("{count} ({of_all}) came when the caller no longer waited."),
            format!("{extent} at {worst}: {} of what it served.", share(part)),
        ];
        Finding::new("Wasted work", part >= NOTABLE, sentences)
    }
}

/// What it cost that a service was down or cut off.
fn outage(report: &Report, Bottleneck { service, state, .. }: &Bottleneck) -> String {
    let outage = report.outage(service, *state);
    let lost = share(outage.share());
    let breakers = if outage.stopped > 0.0 {
        " or were stopped by a breaker"
    } else {
        ""
    };
    match state {
        Constraint::Down if breakers.is_empty() => {
            format!("{service} crashed, and refused {lost} of its requests.")
        }
        Constraint::Down => {
            format!("{service} crashed, and {lost} of its requests were refused{breakers}.")
        }
        _ => format!(
            "{service} was cut off, and {lost} of the attempts to reach it timed out{breakers}."
        ),
    }
}

/// How busy a service is, in a few words.
fn load(report: &Report, service: &str) -> String {
    let of = |name| report.amount(service, name);
    let (mean, mut words) = match report.figure(service, "utilization") {
        _ if of("cpu_max") > of("utilization_max") => (
            of("cpu"),
            format!("its cores are {} busy", share(of("cpu"))),
        ),
        None => return "its workers are unlimited".to_owned(),
        Some(busy) if of("blocked") == 0.0 => (busy, format!("{} busy", share(busy))),
        Some(busy) => (
            busy,
            format!("{} busy, {} blocked", share(busy), share(of("blocked"))),
        ),
    };
    if report.busy_share(service) >= mean + UNEVEN {
        words += &format!(
            ", and its busiest replica {}",
            share(report.busy_share(service))
        );
    }
    words
}

/// What a pool that is too small does to its calls.
fn pool(report: &Report, bottleneck: &Bottleneck) -> Vec<String> {
    let Some((calls, ends)) = bottleneck
        .calls
        .as_ref()
        .and_then(|calls| report.calls.get_key_value(calls))
    else {
        return Vec::new();
    };
    let wait = Span::from_seconds(report.amount(calls, "pool_wait.mean"));
    let unsent = match report.amount(calls, "pool_timeouts") / report.amount(calls, "attempts") {
        0.0 => String::new(),
        part => format!(", and {} never get one", share(part)),
    };
    vec![
        format!(
            "The connection pool from {} to {} is too small.",
            ends.from, ends.to
        ),
        format!("Attempts wait {wait} for a connection on average{unsent}."),
    ]
}

/// What a shortage of workers does to a service's messages.
fn lag(report: &Report, service: &str) -> Option<String> {
    let lag = Span::from_seconds(report.figure(service, "lag.mean")?);
    Some(format!(
        "Messages are handled {lag} after their sending on average."
    ))
}

/// What a shortage of workers does to a service's requests.
fn queue(report: &Report, service: &str) -> Option<String> {
    let wait = Span::from_seconds(report.figure(service, "wait.mean")?);
    Some(match report.unserved_share(service) {
        0.0 if wait.0 == 0 => return None,
        0.0 => format!("Requests wait {wait} for a worker on average."),
        part => format!(
            "Requests wait {wait} on average, and {} are rejected or expire.",
            share(part)
        ),
    })
}

fn pools(report: &Report, bottleneck: &Bottleneck) -> Option<String> {
    Some(match &bottleneck.exhausts[..] {
        [] => return None,
        [one] => format!("It ties up the workers of {one}: {}.", load(report, one)),
        several => format!("It ties up the workers of {}.", names(several)),
    })
}

fn names(all: &[String]) -> String {
    let (shown, rest) = all.split_at(all.len().min(MOST_NAMES));
    match rest.len() as u64 {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), Count(more)),
    }
}

fn share(share: f64) -> Quantity {
    Quantity(share, Unit::Share)
}

fn number(number: f64) -> Quantity {
    Quantity(number, Unit::Number)
}
