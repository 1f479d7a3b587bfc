//! Finds cheap values for several counts at once, such as the replicas of every service. Each set-up that
//! is tried is a sweep.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use toml_edit::Key;

use super::descent::{SearchedCount, SetUpJudge, cost, find_cheapest, with};
use super::{PassRule, SearchRange};
use crate::explore::sweep::{Sweep, SweepPlan, Variation};
use crate::report::{CheapestReport, CheapestRow, ChosenCount, SetUp, SweepReport, SweepRow};
use crate::scenario::{Document, Scenario, ScenarioError};

/// The most counts in one search. The search time grows with the square of the number of counts.
const MAX_COUNTS: usize = 200;

type Values = Vec<(String, String)>;

/// The searches of all rows.
pub(crate) struct Cheapest {
    /// A sweep that has each row's scenario at the high end of every range. This sweep is never
    /// run.
    pub ends: Sweep,
    pub rule: PassRule,
    keys: Vec<(String, RangeInclusive<u64>)>,
}

impl Cheapest {
    /// A set-up holds if the share `pass` of the seeds do. The plan's own variations give the rows.
    pub fn new(
        template: Document,
        mut plan: SweepPlan,
        ranges: &[(String, SearchRange)],
        pass: f64,
    ) -> Result<Self, ScenarioError> {
        let keys = searched_keys(&template, &plan, ranges)?;
        let highest = keys.iter().map(|(key, range)| Variation {
            key: key.clone(),
            values: vec![range.end().to_string()],
        });
        plan.variations.extend(highest);
        let rule = PassRule::for_plan(&mut plan, pass);
        Ok(Self {
            ends: Sweep::new(template, plan)?,
            rule,
            keys,
        })
    }

    /// Searches each row. `perform` makes the runs of a sweep until they decide it, and is told how many
    /// set-ups have been tried.
    pub fn search<E>(
        &self,
        mut perform: impl FnMut(&Sweep, usize) -> Result<SweepReport, E>,
    ) -> Result<CheapestReport, E> {
        let mut report = CheapestReport {
            scenario: self.ends.name().to_owned(),
            seeds: self.ends.plan.seeds.clone(),
            needed: self.rule.needed,
            has_thresholds: self
                .ends
                .combinations
                .iter()
                .any(|row| !row.scenario.thresholds.is_empty()),
            unknown_limits: self.ends.combinations[0].scenario.unknown_limits.clone(),
            complete: true,
            rows: Vec::new(),
        };
        for combination in &self.ends.combinations {
            let vary = &combination.vary[..combination.vary.len() - self.keys.len()];
            let mut row = RowSearch {
                search: self,
                vary,
                perform: &mut perform,
                tried: BTreeMap::new(),
            };
            let (searched, starts) = row.prepare();
            let found = match find_cheapest(&searched, &starts, &mut row) {
                Ok(found) => found,
                Err(SearchStop::Failed(error)) => return Err(error),
                Err(SearchStop::Interrupted) => {
                    report.complete = false;
                    row.cheapest_so_far(&searched)
                }
            };
            report.rows.push(row.finish(&searched, found, &starts[0]));
            if !report.complete {
                break;
            }
        }
        Ok(report)
    }
}

/// The keys with their ranges, and with each `*` written out.
fn searched_keys(
    template: &Document,
    plan: &SweepPlan,
    ranges: &[(String, SearchRange)],
) -> Result<Vec<(String, RangeInclusive<u64>)>, ScenarioError> {
    let mut keys = Vec::new();
    for (key, range) in ranges {
        let Some(counts) = range.counts() else {
            let help = "only counts can be searched together, as in `1..64`; list the values of other keys, as in `1,2,4`";
            return Err(ScenarioError::new(
                &format!("the range of `{key}` is not one of counts"),
                Some(help),
            ));
        };
        let Some((list, own_key)) = key.split_once(".*.") else {
            keys.push((key.clone(), counts));
            continue;
        };
        // A key that is given by its name keeps what it is given.
        let given = ranges
            .iter()
            .map(|(key, _)| key)
            .chain(plan.changes.iter().map(|(key, _)| key));
        let given =
            Vec::from_iter(given.chain(plan.variations.iter().map(|variation| &variation.key)));
        let mut each = keys_of_entries(template, plan, list, own_key)?;
        each.retain(|key| !given.contains(&key));
        keys.extend(each.into_iter().map(|key| (key, counts.clone())));
    }
    match keys.len() {
        0 => Err(ScenarioError::new(
            "the `*` stands for no count to search",
            Some(
                "write one such as `services.*.replicas`; it leaves out services with `autoscale` or `weights`",
            ),
        )),
        1..=MAX_COUNTS => Ok(keys),
        _ => Err(ScenarioError::new(
            "a search has at most 200 counts",
            Some("name the keys that matter most"),
        )),
    }
}

/// `LIST.NAME.KEY` for each group of actors in that list which every row has. An autoscaler and weights
/// leave no number of replicas to choose.
fn keys_of_entries(
    template: &Document,
    plan: &SweepPlan,
    list: &str,
    key: &str,
) -> Result<Vec<String>, ScenarioError> {
    let mut common: Option<Vec<String>> = None;
    for vary in plan.combinations()? {
        let scenario = template.fill(&[&plan.changes[..], &vary].concat())?;
        let groups = scenario
            .topology()
            .actors
            .iter()
            .filter(|group| group.origin.key == list);
        let free = groups.filter(|group| {
            key != "replicas" || group.autoscale.is_none() && group.config.weights.is_none()
        });
        let keys = Vec::from_iter(
            free.map(|group| format!("{list}.{}.{key}", Key::new(group.origin.short_name()))),
        );
        common
            .get_or_insert_with(|| keys.clone())
            .retain(|key| keys.contains(key));
    }
    Ok(common.unwrap_or_default())
}

enum SearchStop<E> {
    Interrupted,
    Failed(E),
}

/// What is known of one set-up.
struct TriedSetUp {
    /// `None` if a quick look has left that open.
    holds: Option<bool>,
    /// `Err` with the reason if the scenario is not valid with it, as when a fault names a replica that is gone.
    runs: Result<SweepRow, String>,
}

struct RowSearch<'a, F> {
    search: &'a Cheapest,
    vary: &'a [(String, String)],
    perform: F,
    tried: BTreeMap<Vec<u64>, TriedSetUp>,
}

impl<F> RowSearch<'_, F> {
    fn values(&self, counts: &[u64]) -> Values {
        let searched = self
            .search
            .keys
            .iter()
            .zip(counts)
            .map(|((key, _), count)| (key.clone(), count.to_string()));
        self.vary.iter().cloned().chain(searched).collect()
    }

    fn scenario(&self, values: &[(String, String)]) -> Option<Scenario> {
        let ends = &self.search.ends;
        ends.template
            .fill(&[&ends.plan.changes[..], values].concat())
            .ok()
    }

    /// The counts with their costs, and the set-ups to start from. More is not always better, as when each
    /// replica has a pool of its own. So the file's own replicas follow the highest counts.
    fn prepare(&self) -> (Vec<SearchedCount>, Vec<Vec<u64>>) {
        let highest = Vec::from_iter(self.search.keys.iter().map(|(_, range)| *range.end()));
        let at_highest = self.scenario(&self.values(&highest));
        let as_written = self.scenario(self.vary);
        let mut searched = Vec::new();
        let mut own = Vec::new();
        for (place, (_, range)) in self.search.keys.iter().enumerate() {
            let with_fewer =
                self.scenario(&self.values(&with(&highest, place, highest[place] - 1)));
            let group = at_highest
                .as_ref()
                .zip(with_fewer)
                .and_then(|(one, other)| resized_group(one, &other));
            let group_in = |scenario: &Option<Scenario>| {
                Some(scenario.as_ref()?.topology().actors.get(group?)?.clone())
            };
            let unit_cost = group_in(&at_highest).map_or(1.0, |group| group.config.cost);
            searched.push(SearchedCount {
                range: range.clone(),
                unit_cost,
            });
            own.push(group_in(&as_written).map_or(highest[place], |group| {
                group.replicas.clamp(*range.start(), *range.end())
            }));
        }
        (searched, vec![highest, own])
    }

    fn cheapest_so_far(&self, searched: &[SearchedCount]) -> Option<Vec<u64>> {
        let holding = self
            .tried
            .iter()
            .filter(|(_, tried)| tried.holds == Some(true))
            .map(|(counts, _)| counts);
        holding
            .min_by(|one, other| cost(searched, one).total_cmp(&cost(searched, other)))
            .cloned()
    }

    /// Finishes the row. If no counts were `found`, the row shows how the `highest` counts failed.
    fn finish(
        self,
        searched: &[SearchedCount],
        found: Option<Vec<u64>>,
        highest: &[u64],
    ) -> CheapestRow {
        let gives_way = |counts: &[u64]| match &self
            .tried
            .get(counts)
            .filter(|tried| tried.holds == Some(false))?
            .runs
        {
            Ok(runs) => runs.failures().first().map(|&name| name.to_owned()),
            Err(reason) => Some(reason.clone()),
        };
        let counts = found.as_deref().unwrap_or(highest);
        let chosen =
            self.search
                .keys
                .iter()
                .zip(counts)
                .enumerate()
                .map(|(place, ((key, _), &count))| ChosenCount {
                    key: key.clone(),
                    count,
                    cost: searched[place].unit_cost * count as f64,
                    gives_way: count
                        .checked_sub(1)
                        .and_then(|fewer| gives_way(&with(counts, place, fewer))),
                });
        let runs = self
            .tried
            .get(counts)
            .and_then(|tried| tried.runs.clone().ok());
        CheapestRow {
            vary: self.vary.to_vec(),
            tried: self.tried.len(),
            holds: found.is_some(),
            set_up: runs.map(|runs| SetUp {
                counts: chosen.collect(),
                runs,
            }),
        }
    }
}

/// The place of the group whose number of replicas differs between two scenarios.
fn resized_group(one: &Scenario, other: &Scenario) -> Option<usize> {
    let mut pairs = one.topology().actors.iter().zip(&other.topology().actors);
    pairs.position(|(one, other)| one.replicas != other.replicas)
}

impl<E, F: FnMut(&Sweep, usize) -> Result<SweepReport, E>> RowSearch<'_, F> {
    /// Runs a set-up with at most this many seeds. Returns whether the set-up holds, or `None` if
    /// the seeds do not decide that.
    fn try_set_up(
        &mut self,
        counts: &[u64],
        most_seeds: u64,
    ) -> Result<Option<bool>, SearchStop<E>> {
        let tried = match self.search.ends.narrowed_to(self.values(counts)) {
            Err(error) => TriedSetUp {
                holds: Some(false),
                runs: Err(error.cause().to_owned()),
            },
            Ok(mut sweep) => {
                let seeds = sweep.plan.seeds.clone();
                sweep.set_seeds(seeds.start..seeds.end.min(seeds.start.saturating_add(most_seeds)));
                let mut report =
                    (self.perform)(&sweep, self.tried.len()).map_err(SearchStop::Failed)?;
                let holds = self.search.rule.judge(&report);
                let runs = report
                    .rows
                    .pop()
                    .filter(|_| holds.is_some() || report.complete);
                TriedSetUp {
                    holds,
                    runs: Ok(runs.ok_or(SearchStop::Interrupted)?),
                }
            }
        };
        let holds = tried.holds;
        self.tried.insert(counts.to_vec(), tried);
        Ok(holds)
    }
}

impl<E, F: FnMut(&Sweep, usize) -> Result<SweepReport, E>> SetUpJudge for RowSearch<'_, F> {
    type Error = SearchStop<E>;

    fn holds(&mut self, counts: &[u64]) -> Result<bool, SearchStop<E>> {
        match self.tried.get(counts).and_then(|tried| tried.holds) {
            Some(holds) => Ok(holds),
            None => self
                .try_set_up(counts, u64::MAX)?
                .ok_or(SearchStop::Interrupted),
        }
    }

    fn may_hold(&mut self, counts: &[u64]) -> Result<bool, SearchStop<E>> {
        let holds = match self.tried.get(counts) {
            Some(tried) => tried.holds,
            None => self.try_set_up(counts, self.search.rule.fewest_to_fail())?,
        };
        Ok(holds != Some(false))
    }
}
