//! Finds what an endpoint does: its own time, its steps and its errors.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::{FxHashMap, FxHashSet};

use super::endpoints::{EndpointGraph, EndpointPlace};
use super::slots::{CallSlot, RequestSample, SlottedCall};
use super::stages::{CallStage, SlotOrder};
use super::step::{WrittenStep, percentage, quoted};
use super::{counts, delay};
use crate::traces::recording::{Recording, Relation, RequestPlace};
use crate::traces::statistics::{mean, quantile, sorted, spread};
use crate::value::Nanos;

/// How many of an endpoint's requests are looked at.
const MOST_SAMPLES: usize = 20_000;
/// A pause that is less than this share of its request's time gets no step, and counts as `service` time.
const NEGLIGIBLE_PAUSE: f64 = 0.01;
/// The rarer combinations of calls share one choice, within which each call has a `chance`.
const MOST_CHOICES: usize = 16;
/// With few combinations, each gets its own `work` if its time before the first call differs by this share.
const FEW_CHOICES: usize = 4;
const DIFFERENT_LEAD: f64 = 0.25;

pub(super) struct ImportedScript {
    /// The delay before the steps.
    pub service: String,
    pub steps: Vec<WrittenStep>,
    /// As TOML, if it has any.
    pub errors: Option<String>,
}

/// Gives the step that calls a slot's target once, or sends it a message.
pub(super) type CallWriter<'a> = &'a dyn Fn(CallSlot) -> WrittenStep;

/// The calls of one slot, for each request that has any, with that request's place among the samples.
type SlotCalls = Vec<(usize, Vec<SlottedCall>)>;

pub(super) struct ScriptFinder<'a> {
    write_call: CallWriter<'a>,
    /// The targets whose failures mostly do not fail the request.
    tolerated: FxHashSet<EndpointPlace>,
    /// `work`, or `wait` for a client.
    own_time: &'static str,
    mean_duration: f64,
}

impl<'a> ScriptFinder<'a> {
    pub fn find(
        recording: &Recording,
        graph: &EndpointGraph,
        endpoint: EndpointPlace,
        write_call: CallWriter<'a>,
    ) -> ImportedScript {
        let all = &graph.endpoints[endpoint].requests;
        let tolerated = tolerated_targets(recording, graph, all);
        // A request that ends with the failure of a call shows neither its own errors nor its later steps.
        let is_whole = |&place: &RequestPlace| {
            failed_targets(recording, graph, place).all(|target| tolerated.contains(&target))
        };
        let whole = Vec::from_iter(all.iter().copied().filter(is_whole));
        let errors = whole
            .iter()
            .filter(|&&place| recording[place].has_failed() && !recording[place].has_timed_out)
            .count();
        // A visit's first call is taken whatever comes of it, so leaving failures out would change the mix.
        let shown = if whole.is_empty()
            || endpoint == 0
                && whole
                    .iter()
                    .all(|&place| recording[place].children.len() == 1)
        {
            all
        } else {
            &whole
        };
        let samples =
            spread(shown, MOST_SAMPLES).map(|&place| RequestSample::of(recording, graph, place));
        let finder = Self {
            write_call,
            tolerated,
            own_time: if endpoint == 0 { "wait" } else { "work" },
            mean_duration: mean(shown.iter().map(|&place| recording[place].duration)),
        };
        let (service, steps) = finder.body(samples.collect());
        let errors = (errors > 0).then(|| percentage(errors, whole.len()));
        ImportedScript {
            service,
            steps,
            errors,
        }
    }

    /// The delay before the steps, and the steps.
    fn body(&self, mut samples: Vec<RequestSample>) -> (String, Vec<WrittenStep>) {
        let combinations = combinations(&samples, |_| true);
        if self.have_different_leads(&samples, &combinations) {
            let choices = combinations.iter().map(|places| {
                let (lead, steps) =
                    self.body(places.iter().map(|&place| samples[place].clone()).collect());
                (
                    places.len(),
                    [vec![WrittenStep::new(self.own_time, lead)], steps].concat(),
                )
            });
            return (delay::fit([0], 0.0), vec![WrittenStep::one_of(choices)]);
        }
        let order = SlotOrder::of(&samples);
        let dependent = order.dependent_slots(&samples);
        let has_dependent =
            |stage: &CallStage| stage.iter().flatten().any(|slot| dependent.contains(slot));
        let from = order.stages.iter().position(has_dependent).unwrap_or(0);
        let to = order
            .stages
            .iter()
            .rposition(has_dependent)
            .map_or(0, |last| last + 1);
        let mut steps = self.stages(&order.stages[..from], &mut samples);
        if from < to {
            let slots =
                FxHashSet::from_iter(order.stages[from..to].iter().flatten().flatten().copied());
            steps.push(self.choice(&slots, &mut samples));
        }
        steps.extend(self.stages(&order.stages[to..], &mut samples));
        let tails = Vec::from_iter(samples.iter().map(|sample| sample.tail).enumerate());
        steps.extend(self.pause(self.own_time, &tails, 1, &mut samples));
        (
            delay::fit(samples.iter().map(|sample| sample.lead), self.mean_duration),
            steps,
        )
    }

    fn have_different_leads(&self, samples: &[RequestSample], combinations: &[Vec<usize>]) -> bool {
        const FEWEST: usize = 30;
        if combinations.len() > FEW_CHOICES {
            return false;
        }
        let frequent = combinations.iter().filter(|places| places.len() >= FEWEST);
        let leads = sorted(
            frequent.map(|places| mean(places.iter().map(|&place| samples[place].lead)) as Nanos),
        );
        let [shortest, .., longest] = leads[..] else {
            return false;
        };
        (longest - shortest) as f64
            > (longest as f64 * DIFFERENT_LEAD).max(self.mean_duration * 5.0 * NEGLIGIBLE_PAUSE)
    }

    /// A `one_of` with the combinations in which these slots come.
    fn choice(&self, slots: &FxHashSet<CallSlot>, samples: &mut [RequestSample]) -> WrittenStep {
        let mut choices = Vec::new();
        let mut rare = Vec::new();
        let within = |sample: &RequestSample| RequestSample {
            calls: sample
                .calls
                .iter()
                .filter(|call| slots.contains(&call.slot))
                .copied()
                .collect(),
            ..*sample
        };
        for places in combinations(samples, |slot| slots.contains(slot)) {
            if choices.len() < MOST_CHOICES || within(&samples[places[0]]).slots().len() == 1 {
                choices.push(places);
            } else {
                rare.extend(places);
            }
        }
        choices.extend((!rare.is_empty()).then_some(rare));
        WrittenStep::one_of(choices.into_iter().map(|places| {
            let mut chosen = Vec::from_iter(places.iter().map(|&place| within(&samples[place])));
            let steps = self.stages(&SlotOrder::of(&chosen).stages, &mut chosen);
            for (&place, sample) in places.iter().zip(chosen) {
                samples[place].lead = sample.lead;
            }
            (places.len(), steps)
        }))
    }

    fn stages(&self, stages: &[CallStage], samples: &mut [RequestSample]) -> Vec<WrittenStep> {
        let mut by_slot = FxHashMap::<CallSlot, SlotCalls>::default();
        for (place, sample) in samples.iter().enumerate() {
            for call in &sample.calls {
                let of_slot = by_slot.entry(call.slot).or_default();
                match of_slot.last_mut().filter(|(last, _)| *last == place) {
                    Some((_, calls)) => calls.push(*call),
                    None => of_slot.push((place, vec![*call])),
                }
            }
        }
        let steps = stages.iter().map(|stage| match &stage[..] {
            [lane] => Vec::from_iter(lane.iter().flat_map(|slot| {
                let pauses = by_slot[slot]
                    .iter()
                    .map(|(place, calls)| (*place, calls[0].idle_before));
                self.slot(&by_slot[slot], &Vec::from_iter(pauses), 1, samples)
            })),
            lanes => self.lanes(lanes, &by_slot, samples),
        });
        steps.flatten().collect()
    }

    /// An `all`, and the pause before it.
    fn lanes(
        &self,
        lanes: &[Vec<CallSlot>],
        by_slot: &FxHashMap<CallSlot, SlotCalls>,
        samples: &mut [RequestSample],
    ) -> Vec<WrittenStep> {
        let mut first_calls = BTreeMap::<usize, SlottedCall>::new();
        for (place, calls) in lanes.iter().flatten().flat_map(|slot| &by_slot[slot]) {
            let first = first_calls.entry(*place).or_insert(calls[0]);
            *first = std::cmp::min_by_key(*first, calls[0], |call| {
                (call.start, Reverse(call.idle_before))
            });
        }
        let mut pauses = Vec::from_iter((0..samples.len()).map(|place| (place, 0)));
        first_calls
            .iter()
            .for_each(|(&place, call)| pauses[place].1 = call.idle_before);
        let pause = self.pause(self.own_time, &pauses, 1, samples);
        let branches = lanes.iter().map(|lane| {
            let mut reached =
                BTreeMap::from_iter(first_calls.iter().map(|(&place, call)| (place, call.start)));
            let steps = lane.iter().flat_map(|slot| {
                let pauses = Vec::from_iter(by_slot[slot].iter().map(|(place, calls)| {
                    let end = calls.iter().map(|call| call.end).max().unwrap_or(0);
                    let before = reached.insert(*place, end).unwrap_or(0);
                    (*place, calls[0].start.saturating_sub(before))
                }));
                self.slot(&by_slot[slot], &pauses, lanes.len(), samples)
            });
            WrittenStep::joined(steps.collect(), "")
        });
        let all = WrittenStep::of_steps("all", branches.collect());
        pause.into_iter().chain([all]).collect()
    }

    /// The steps of one slot, from the `pauses` before it on. It is in one of this many `lanes`.
    fn slot(
        &self,
        requests: &SlotCalls,
        pauses: &[(usize, Nanos)],
        lanes: usize,
        samples: &mut [RequestSample],
    ) -> Vec<WrittenStep> {
        let mut steps = Vec::from_iter(self.pause(self.own_time, pauses, lanes, samples));
        steps.extend(self.repetitions(requests, lanes, samples));
        if requests.len() == samples.len() {
            return steps;
        }
        vec![
            WrittenStep::joined(steps, "chance")
                .with("chance", percentage(requests.len(), samples.len())),
        ]
    }

    fn repetitions(
        &self,
        requests: &SlotCalls,
        lanes: usize,
        samples: &mut [RequestSample],
    ) -> Vec<WrittenStep> {
        let slot = requests[0].1[0].slot;
        let at_once = calls_at_once(requests);
        let mut between = Vec::new();
        let mut network = Vec::new();
        for (place, calls) in requests {
            between.extend(pauses_between(calls, at_once, lanes > 1).map(|pause| (*place, pause)));
            network.extend(calls.iter().map(|call| (*place, call.network)));
        }
        let mut once =
            Vec::from_iter(self.pause(self.own_time, &between, lanes * at_once, samples));
        once.extend(self.pause("wait", &network, lanes * at_once, samples));
        let mut call = (self.write_call)(slot);
        if self.tolerated.contains(&slot.target) && !slot.is_message {
            call = call.with("optional", true);
        }
        if once.is_empty() && is_fan_out(requests, at_once) {
            return vec![call.with("fanout", at_once)];
        }
        once.push(call);
        let repeated = |low: u64, high: u64| {
            let count = if low == high {
                low.to_string()
            } else {
                quoted(format_args!("{low}..{high}"))
            };
            let step = WrittenStep::joined(once.clone(), "repeat").with("repeat", count);
            match (high, at_once) {
                (1, _) => once.clone(),
                (_, 1) => vec![step],
                _ => vec![step.with("parallel", high.min(at_once as u64))],
            }
        };
        let ranges = counts::fit(requests.iter().map(|(_, calls)| calls.len() as u64));
        let mut choices = Vec::from_iter(
            ranges
                .iter()
                .map(|(range, weight)| (*weight, repeated(*range.start(), *range.end()))),
        );
        match choices.len() {
            1 => choices.remove(0).1,
            _ => vec![WrittenStep::one_of(choices)],
        }
    }

    /// The step for these pauses, each with the place of its sample. If they are negligible, there is none, and
    /// each adds to its sample's lead, as far as it is not one of several `at_once`.
    fn pause(
        &self,
        key: &'static str,
        pauses: &[(usize, Nanos)],
        at_once: usize,
        samples: &mut [RequestSample],
    ) -> Option<WrittenStep> {
        let total: f64 = pauses.iter().map(|&(_, pause)| pause as f64).sum();
        if total > NEGLIGIBLE_PAUSE * self.mean_duration * samples.len() as f64 {
            let times = pauses.iter().map(|&(_, pause)| pause);
            return Some(WrittenStep::new(key, delay::fit(times, self.mean_duration)));
        }
        for &(place, pause) in pauses {
            samples[place].lead += pause / at_once as Nanos;
        }
        None
    }
}

fn failed_targets(
    recording: &Recording,
    graph: &EndpointGraph,
    place: RequestPlace,
) -> impl Iterator<Item = EndpointPlace> {
    let has_failed = |&child: &RequestPlace| {
        let call = &recording[child];
        call.has_failed() && !call.is_retried && call.relation == Relation::Call
    };
    (recording[place].children.clone().filter(has_failed)).map(|child| graph.endpoint_of(child))
}

fn tolerated_targets(
    recording: &Recording,
    graph: &EndpointGraph,
    requests: &[RequestPlace],
) -> FxHashSet<EndpointPlace> {
    let mut votes = FxHashMap::<_, i64>::default();
    for &place in requests {
        for target in failed_targets(recording, graph, place) {
            *votes.entry(target).or_default() += if recording[place].has_failed() { -1 } else { 1 };
        }
    }
    votes
        .into_iter()
        .filter(|&(_, votes)| votes > 0)
        .map(|(target, _)| target)
        .collect()
}

/// The places of the samples, grouped by which of some slots they have. The most frequent come first.
fn combinations(samples: &[RequestSample], counts: impl Fn(&CallSlot) -> bool) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (place, sample) in samples.iter().enumerate() {
        let slots = Vec::from_iter(sample.slots().into_iter().filter(&counts));
        groups.entry(slots).or_default().push(place);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|places| Reverse(places.len()));
    groups
}

/// The slot's `parallel`.
fn calls_at_once(requests: &SlotCalls) -> usize {
    let most_open = |calls: &[SlottedCall]| {
        let mut ends = BinaryHeap::new();
        for call in calls {
            if ends.peek().is_some_and(|&Reverse(end)| end <= call.start) {
                ends.pop();
            }
            ends.push(Reverse(call.end));
        }
        ends.len()
    };
    let most = requests
        .iter()
        .map(|(_, calls)| calls.len())
        .max()
        .unwrap_or(1);
    // Only requests with many calls show where the limit is.
    let busy = requests.iter().filter(|(_, calls)| calls.len() > most / 2);
    let peaks = Vec::from_iter(busy.map(|(_, calls)| (most_open(calls), calls.len())));
    let all_at_once = peaks.iter().filter(|(peak, calls)| peak == calls).count();
    if all_at_once * 10 >= peaks.len() * 9 {
        most
    } else {
        quantile(&sorted(peaks.iter().map(|(peak, _)| *peak)), 0.9)
    }
}

/// For each call: the time since an earlier one made room for it. The first ones have none.
fn pauses_between(
    calls: &[SlottedCall],
    at_once: usize,
    is_in_lane: bool,
) -> impl Iterator<Item = Nanos> {
    let ends = sorted(calls.iter().map(|call| call.end));
    calls.iter().enumerate().map(move |(nth, call)| {
        if nth < at_once {
            return 0;
        }
        // Calls to other targets may have come between, and those have steps of their own.
        if at_once == 1 && !is_in_lane {
            return call.idle_before;
        }
        let ended = &ends[..ends.partition_point(|&end| end <= call.start)];
        ended.last().map_or(0, |end| call.start - end)
    })
}

/// Whether the calls always go at once to as many different replicas.
fn is_fan_out(requests: &SlotCalls, at_once: usize) -> bool {
    let goes_to_all = |calls: &[SlottedCall]| {
        calls.len() == at_once
            && FxHashSet::from_iter(calls.iter().map(|call| call.replica)).len() == at_once
    };
    at_once > 1 && requests.iter().all(|(_, calls)| goes_to_all(calls))
}
