//! Sorts requests into the endpoints of a scenario. Those with one name share one, but for two reasons.
//!
//! - A scenario's endpoints may form no cycle. So a request that would close one goes to a copy of its endpoint.
//! - An endpoint cannot know what its caller's other calls do. Where those depend on each other, as when only
//!   the last of five goes on to store the result, each form of the call gets a copy, and the caller chooses.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::traces::recording::{Recording, Relation, RequestPlace, TracedRequest};
use crate::traces::span::NameId;
use crate::traces::statistics::Coincidences;

/// A form needs this share of its endpoint's requests for a copy of its own.
const RAREST_FORM: f64 = 0.03;
const MOST_FORMS: usize = 4;
/// How many different calls of one request are compared in pairs.
const MOST_COMPARED: usize = 12;

/// An endpoint's place in its [`EndpointGraph`]. The crowd's is the first.
pub(super) type EndpointPlace = usize;
/// A service and the name of an endpoint.
type TracedName = (NameId, NameId);
/// A hash of the endpoints that a request leads to, at any depth.
type CallForm = u64;

#[derive(Default)]
pub(super) struct ImportedEndpoint {
    pub service: NameId,
    pub name: NameId,
    /// The number of this copy, which is 0 for the first endpoint with these names.
    pub copy: usize,
    pub requests: Vec<RequestPlace>,
    targets: Vec<EndpointPlace>,
}

pub(super) struct EndpointGraph {
    pub endpoints: Vec<ImportedEndpoint>,
    /// By request.
    places: Vec<u32>,
}

impl EndpointGraph {
    pub fn of(recording: &Recording) -> Self {
        let forms = CallForms::of(recording);
        let mut graph = Self {
            endpoints: vec![ImportedEndpoint::default()],
            places: Vec::with_capacity(recording.requests.len()),
        };
        let mut copies = FxHashMap::<TracedName, Vec<(Option<CallForm>, EndpointPlace)>>::default();
        let mut known_calls = FxHashMap::default();
        let mut is_tied = Vec::new();
        for (place, request) in recording.placed() {
            let is_visit = request.relation == Relation::Visit;
            let pair = (name_of(&recording[request.parent]), name_of(request));
            is_tied.push(
                !is_visit && (is_tied[request.parent as usize] || forms.tied.contains(&pair)),
            );
            let mut endpoint = 0;
            if !is_visit {
                let form = forms
                    .unusual(request, place)
                    .filter(|_| is_tied[place as usize]);
                let caller = graph.endpoint_of(request.parent);
                endpoint = *known_calls
                    .entry((caller, pair.1, form))
                    .or_insert_with(|| {
                        graph.add_call(caller, pair.1, form, copies.entry(pair.1).or_default())
                    });
            }
            graph.places.push(endpoint as u32);
            graph.endpoints[endpoint].requests.push(place);
        }
        for copies in copies.values_mut() {
            copies.sort_by_key(|(form, _)| form.is_some());
            for (copy, &(_, place)) in copies.iter().enumerate() {
                graph.endpoints[place].copy = copy;
            }
        }
        graph
    }

    pub fn endpoint_of(&self, request: RequestPlace) -> EndpointPlace {
        self.places[request as usize] as EndpointPlace
    }

    /// Gives the first of the `copies` with this form that closes no cycle, or else a new one.
    fn add_call(
        &mut self,
        caller: EndpointPlace,
        (service, name): TracedName,
        form: Option<CallForm>,
        copies: &mut Vec<(Option<CallForm>, EndpointPlace)>,
    ) -> EndpointPlace {
        let fitting = copies
            .iter()
            .find(|copy| copy.0 == form && !self.leads_to(copy.1, caller));
        let target = fitting.map_or(self.endpoints.len(), |copy| copy.1);
        if target == self.endpoints.len() {
            copies.push((form, target));
            self.endpoints.push(ImportedEndpoint {
                service,
                name,
                ..ImportedEndpoint::default()
            });
        }
        self.endpoints[caller].targets.push(target);
        target
    }

    fn leads_to(&self, from: EndpointPlace, to: EndpointPlace) -> bool {
        let targets = |&place: &EndpointPlace| self.endpoints[place].targets.iter().copied();
        pathfinding::directed::dfs::dfs_reach(from, targets).any(|place| place == to)
    }
}

/// The name of an endpoint's copy.
pub(super) fn with_copy_number(name: &str, copy: usize) -> String {
    match copy {
        0 => name.to_owned(),
        _ => format!("{name} #{}", copy + 1).trim_start().to_owned(),
    }
}

pub(in crate::traces) fn without_copy_number(name: &str) -> &str {
    let numbered = name
        .rsplit_once('#')
        .filter(|(_, number)| number.parse::<usize>().is_ok());
    numbered.map_or(name, |(name, _)| name.trim_end())
}

fn name_of(request: &TracedRequest) -> TracedName {
    (request.service, request.endpoint)
}

struct CallForms {
    /// By request.
    forms: Vec<CallForm>,
    /// For each endpoint that has several: its frequent forms, with the usual one first.
    frequent: FxHashMap<TracedName, Vec<CallForm>>,
    /// The callers and targets of the calls whose forms depend on those of other calls.
    tied: FxHashSet<(TracedName, TracedName)>,
}

impl CallForms {
    fn of(recording: &Recording) -> Self {
        let mut forms = vec![0; recording.requests.len()];
        let mut calls = Vec::new();
        let mut counts = FxHashMap::<TracedName, FxHashMap<CallForm, usize>>::default();
        for (place, request) in recording.placed().rev() {
            calls.clear();
            calls.extend(
                (request.children.clone())
                    .map(|child| (name_of(&recording[child]), forms[child as usize])),
            );
            calls.sort_unstable();
            calls.dedup();
            let form = FxBuildHasher.hash_one(&calls);
            forms[place as usize] = form;
            *counts
                .entry(name_of(request))
                .or_default()
                .entry(form)
                .or_default() += 1;
        }
        let frequent = counts
            .into_iter()
            .map(|(name, counts)| (name, frequent_forms(counts)));
        let mut all = Self {
            forms,
            frequent: frequent.filter(|(_, forms)| forms.len() > 1).collect(),
            tied: FxHashSet::default(),
        };
        all.find_ties(recording);
        all
    }

    /// A request's form, if that is a frequent one but not its endpoint's usual one.
    fn unusual(&self, request: &TracedRequest, place: RequestPlace) -> Option<CallForm> {
        let form = self.forms[place as usize];
        self.frequent.get(&name_of(request))?[1..]
            .contains(&form)
            .then_some(form)
    }

    fn find_ties(&mut self, recording: &Recording) {
        let mut pairs = FxHashMap::<_, Coincidences>::default();
        for request in recording
            .requests
            .iter()
            .filter(|request| request.children.len() > 1)
        {
            let children = request
                .children
                .clone()
                .map(|place| (place, &recording[place]));
            let varying = children.filter(|(_, child)| self.frequent.contains_key(&name_of(child)));
            let mut calls = Vec::from_iter(
                varying
                    .map(|(place, child)| (name_of(child), self.unusual(child, place).is_some())),
            );
            calls.sort_by_key(|call| call.0);
            calls.dedup_by_key(|call| call.0);
            calls.truncate(MOST_COMPARED);
            for (nth, one) in calls.iter().enumerate() {
                for other in &calls[nth + 1..] {
                    let pair = pairs.entry((name_of(request), one.0, other.0)).or_default();
                    pair.add(one.1, other.1);
                }
            }
        }
        for ((caller, one, other), _) in pairs.into_iter().filter(|(_, pair)| pair.are_dependent())
        {
            self.tied.extend([(caller, one), (caller, other)]);
        }
    }
}

fn frequent_forms(counts: FxHashMap<CallForm, usize>) -> Vec<CallForm> {
    let fewest = counts.values().sum::<usize>() as f64 * RAREST_FORM;
    let mut forms = Vec::from_iter(
        counts
            .into_iter()
            .filter(|&(_, count)| count as f64 >= fewest),
    );
    forms.sort_unstable_by_key(|&(form, count)| (Reverse(count), form));
    forms
        .into_iter()
        .take(MOST_FORMS)
        .map(|(form, _)| form)
        .collect()
}
