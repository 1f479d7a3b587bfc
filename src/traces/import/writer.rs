//! Sets an imported scenario down as TOML, with a comment wherever the traces do not tell.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};

use super::endpoints::{EndpointGraph, EndpointPlace, with_copy_number};
use super::load::MeasuredLoad;
use super::script::{ImportedScript, ScriptFinder};
use super::slots::CallSlot;
use super::step::{WrittenStep, quoted};
use super::{ImportedScenario, delay};
use crate::report::human::{Count, Counted, Span, listed};
use crate::report::text::Escaped;
use crate::traces::RealTraces;
use crate::traces::limits::{QueuePlace, SharedLimit};
use crate::traces::span::NameId;
use crate::traces::statistics::{mean, sorted};
use crate::value::{Time, replica_of};

/// Fewer traces than this say little about a p99.
const ENOUGH_TRACES: usize = 100;
const NO_TIME: &str = "0s";

pub(super) struct ScenarioWriter<'a> {
    traces: &'a RealTraces,
    graph: &'a EndpointGraph,
    /// In the order in which calls reach them, each with its endpoints.
    services: Vec<(NameId, Vec<EndpointPlace>)>,
    service_names: BTreeMap<NameId, String>,
    /// By place. The service's own script has the empty name.
    endpoint_names: Vec<String>,
    scenario: ImportedScenario,
}

impl<'a> ScenarioWriter<'a> {
    pub fn new(traces: &'a RealTraces, graph: &'a EndpointGraph) -> Self {
        let mut services = Vec::<(NameId, Vec<_>)>::new();
        let mut places = BTreeMap::new();
        for (place, endpoint) in graph.endpoints.iter().enumerate().skip(1) {
            let nth = *places.entry(endpoint.service).or_insert(services.len());
            services.resize_with(services.len().max(nth + 1), || {
                (endpoint.service, Vec::new())
            });
            services[nth].1.push(place);
        }
        let mut writer = Self {
            traces,
            graph,
            services,
            service_names: BTreeMap::new(),
            endpoint_names: vec![String::new(); graph.endpoints.len()],
            scenario: ImportedScenario {
                text: String::new(),
                findings: Vec::new(),
                unknowns: Vec::new(),
            },
        };
        writer.choose_names();
        writer
    }

    /// Names stay as they are, unless calls or metrics could not tell one from another.
    fn choose_names(&mut self) {
        let names = &self.traces.recording.names;
        let traced = |service: NameId| {
            names[service]
                .strip_prefix("services.")
                .unwrap_or(&names[service])
        };
        let all_services =
            BTreeSet::from_iter(self.services.iter().map(|service| traced(service.0)));
        let mut taken = BTreeSet::new();
        let mut choose = |prefix: &str, name: &str| {
            let mut name = Escaped(name).to_string().replace(".calls.", "-calls-");
            let is_replica = |whole: &str| {
                replica_of(whole).is_some_and(|replica| all_services.contains(replica.0))
            };
            if !prefix.is_empty() && name.starts_with("calls.") {
                name.replace_range(..6, "calls-");
            }
            while is_replica(&format!("{prefix}{name}")) || !taken.insert(format!("{prefix}{name}"))
            {
                name.push('_');
            }
            name
        };
        for (service, _) in &self.services {
            self.service_names
                .insert(*service, choose("", traced(*service)));
        }
        for (place, endpoint) in self.graph.endpoints.iter().enumerate().skip(1) {
            let name = with_copy_number(&names[endpoint.name], endpoint.copy);
            if !name.is_empty() {
                self.endpoint_names[place] = choose(
                    &format!("{}.", self.service_names[&endpoint.service]),
                    &name,
                );
            }
        }
    }

    pub fn write(mut self, stretch: Option<&[f64]>) -> ImportedScenario {
        let load = MeasuredLoad::of(self.traces);
        self.comment(format_args!("Imported from {}.", self.traces.size()));
        self.comment("`service` and `work` are a service's own time, and `wait` is the network's.");
        let visits = self.traces.recording.visits.len();
        if visits < ENOUGH_TRACES {
            let traces = Counted(visits as u64, "trace");
            self.unknown(format!(
                "Times and chances rest on only {traces}, so they are rough."
            ));
        }
        self.unknown(
            "Calls have no timeout and no retries, except where failures showed them.".to_owned(),
        );
        self.key("seed", 1);
        self.key("duration", quoted(Time(load.duration())));
        self.write_crowd(&load, stretch);
        for (service, endpoints) in std::mem::take(&mut self.services) {
            self.write_service(service, &endpoints);
        }
        let limits = &self.traces.limits;
        let unlimited = self
            .service_names
            .iter()
            .filter(|(service, _)| !limits.workers.contains_key(service));
        let unlimited = sorted(unlimited.map(|(_, name)| name));
        if !unlimited.is_empty() {
            let names = listed(&unlimited);
            let why = self.why_limit_is_unknown();
            let advice = "Set their `workers` or `cores` before you ask about more load.";
            (self.scenario.unknowns).push(format!(
                "The limit is unknown for {names}, since {why}. {advice}"
            ));
        }
        self.scenario
    }

    fn why_limit_is_unknown(&self) -> &'static str {
        if self.traces.sampled.is_certain() {
            "the traces show no queue"
        } else {
            "a sample does not show which requests met"
        }
    }

    fn write_crowd(&mut self, load: &MeasuredLoad, stretch: Option<&[f64]>) {
        self.table("clients");
        self.key("name", quoted("main"));
        if load.per_second.is_none() {
            self.unknown("The rate is unknown, since all traces begin at once. One a second stands in for it.".to_owned());
        } else {
            let sample = if self.traces.sampled.is_certain() {
                "if every visit was traced".to_owned()
            } else {
                format!("from a sample of {}", self.traces.sampled)
            };
            self.comment(format_args!(
                "The mean over {}, {sample}.",
                Span(load.recorded)
            ));
        }
        if load.breaks > 0 {
            let breaks = Counted(load.breaks as u64, "long break");
            self.unknown(format!("The rate leaves out {breaks} in the traces."));
        }
        self.key("rate", quoted(load.rate()));
        if let Some(factors) = stretch {
            self.comment("A visit that is slow in one place is slow in others too. Each draws one of these factors.");
            let factors = Vec::from_iter(factors.iter().map(|factor| format!("{factor:.2}")));
            self.key("stretch", format_args!("[{}]", factors.join(", ")));
        }
        let mut script = self.script(0);
        if script.service != NO_TIME || script.steps.is_empty() {
            script
                .steps
                .insert(0, WrittenStep::new("wait", &script.service));
        }
        self.steps(&script.steps);
    }

    fn write_service(&mut self, service: NameId, endpoints: &[EndpointPlace]) {
        let limits = &self.traces.limits;
        let name = self.service_names[&service].clone();
        self.table("services");
        self.key("name", quoted(&name));
        if limits.replicas[&service] > 1 {
            self.key("replicas", limits.replicas[&service]);
        }
        if let Some(workers) = limits.workers.get(&service) {
            let count = Counted(workers.count as u64, "worker");
            self.finding(format!(
                "{name} has {count} in each replica: {}",
                evidence(workers, "requests")
            ));
            self.key("workers", workers.count);
        } else {
            self.comment(format_args!(
                "Its limit is unknown, since {}.",
                self.why_limit_is_unknown()
            ));
            self.key("workers", quoted("unlimited"));
            self.key("unknown_limit", true);
        }
        for (&(_, target), pool) in limits.pools.iter().filter(|(pair, _)| pair.0 == service) {
            let target = &self.service_names[&target];
            let size = pool.count;
            self.finding(format!(
                "{name} has a pool of {size} for {target}: {}",
                evidence(pool, "calls")
            ));
        }
        for (&(_, target), timeout) in limits.timeouts.iter().filter(|(pair, _)| pair.0 == service)
        {
            let target = &self.service_names[&target];
            let calls = Counted(timeout.calls as u64, "call");
            self.finding(format!("{name} has a timeout for {target}: {calls} failed after {} while their server went on.", Span(timeout.after)));
        }
        for (&(_, target), retries) in limits.retries.iter().filter(|(pair, _)| pair.0 == service) {
            let target = &self.service_names[&target];
            let calls = Counted(retries.backoffs.len() as u64, "failed call");
            self.finding(format!(
                "{name} retries {target}: {calls} came again after a pause."
            ));
        }
        let mut endpoints = endpoints.to_vec();
        endpoints.sort_by_key(|&place| &self.endpoint_names[place]);
        let has_own_script = self.endpoint_names[endpoints[0]].is_empty();
        for place in endpoints {
            self.write_endpoint(place, has_own_script);
        }
    }

    /// An endpoint takes what it leaves out from its service. So if that `has_own_script`, it leaves out nothing.
    fn write_endpoint(&mut self, place: EndpointPlace, has_own_script: bool) {
        let script = self.script(place);
        let name = self.endpoint_names[place].clone();
        let overrides = has_own_script && !name.is_empty();
        if !name.is_empty() {
            self.table("services.endpoints");
            if self.graph.endpoints[place].copy > 0 {
                self.comment(
                    "A copy for the requests that make other calls, or that would close a cycle.",
                );
            }
            self.key("name", quoted(name));
        }
        if script.service != NO_TIME || overrides {
            self.key("service", quoted(&script.service));
        }
        if script.errors.is_some() || overrides {
            self.key("errors", script.errors.as_deref().unwrap_or("0"));
        }
        if !script.steps.is_empty() {
            self.steps(&script.steps);
        } else if overrides {
            self.key("steps", "[]");
        }
    }

    fn script(&self, place: EndpointPlace) -> ImportedScript {
        let recording = &self.traces.recording;
        let limits = &self.traces.limits;
        let caller = recording[self.graph.endpoints[place].requests[0]].service;
        let write_call = |slot: CallSlot| {
            let service = self.graph.endpoints[slot.target].service;
            let target = match (
                &self.service_names[&service],
                &*self.endpoint_names[slot.target],
            ) {
                (service, "") => service.clone(),
                (service, endpoint) => format!("{service}.{endpoint}"),
            };
            if slot.is_message {
                return WrittenStep::new("send", target);
            }
            let pool = limits
                .pools
                .get(&(caller, service))
                .map(|pool| ("pool", pool.count.to_string()));
            let route = limits
                .routes
                .get(&(caller, service))
                .map(|route| ("route", quoted(route)));
            let mut keys = Vec::from_iter(pool.into_iter().chain(route));
            if let Some(timeout) = limits.timeouts.get(&(caller, service)) {
                keys.push((
                    "timeout",
                    quoted(Time(delay::rounded(timeout.after as f64))),
                ));
            }
            if let Some(retries) = limits.retries.get(&(caller, service)) {
                keys.push(("retries", retries.most.to_string()));
                let backoffs = retries.backoffs.iter().copied();
                keys.push((
                    "backoff",
                    quoted(delay::fit(backoffs.clone(), mean(backoffs))),
                ));
                keys.extend(
                    retries
                        .factor
                        .map(|factor| ("backoff_factor", format!("{factor:.1}"))),
                );
            }
            keys.into_iter()
                .fold(WrittenStep::new("call", target), |step, (key, value)| {
                    step.with(key, value)
                })
        };
        ScriptFinder::find(recording, self.graph, place, &write_call)
    }

    fn table(&mut self, name: &str) {
        self.line(format_args!("\n[[{name}]]"));
    }

    fn key(&mut self, key: &str, toml: impl Display) {
        self.line(format_args!("{key} = {toml}"));
    }

    fn steps(&mut self, steps: &[WrittenStep]) {
        let mut list = String::new();
        WrittenStep::write_list(steps, 0, &mut list);
        self.key("steps", list);
    }

    fn comment(&mut self, text: impl Display) {
        self.line(format_args!("# {}", Escaped(text)));
    }

    fn finding(&mut self, sentence: String) {
        self.comment(&sentence);
        self.scenario.findings.push(sentence);
    }

    fn unknown(&mut self, sentence: String) {
        self.comment(&sentence);
        self.scenario.unknowns.push(sentence);
    }

    fn line(&mut self, line: impl Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.scenario.text, "{line}");
    }
}

fn evidence(limit: &SharedLimit, things: &str) -> String {
    let what = match limit.place {
        QueuePlace::WithinSpan => "took longer by just the time until one was free",
        QueuePlace::BetweenSpans => "reached their server's span only when one was free",
        QueuePlace::BeforeSpans => "began just as another ended, and no more were ever under way",
    };
    format!(
        "{} of {} {things} {what}.",
        Count(limit.waits as u64),
        Count(limit.requests as u64)
    )
}
