//! What the connections of one thread share.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::engine::{CallMeter, RequestMeter, Stats, Upstreams};

/// All by the names of metrics and groups.
#[derive(Default)]
pub(super) struct Wiring {
    meters: BTreeMap<String, Rc<CallMeter>>,
    /// By caller, then by target.
    pub upstreams: BTreeMap<String, BTreeMap<String, Rc<Upstreams>>>,
    pub services: BTreeMap<String, Rc<RequestMeter>>,
}

impl Wiring {
    pub fn meter(&mut self, name: String, new: impl FnOnce(String) -> CallMeter) -> Rc<CallMeter> {
        let new = |name: &String| Rc::new(new(name.clone()));
        Rc::clone(self.meters.entry(name).or_insert_with_key(new))
    }

    /// Those of every service that a caller's calls can lead to.
    pub fn reached_by<'a>(&'a self, caller: &'a str) -> impl Iterator<Item = Rc<RequestMeter>> {
        let (mut reached, mut callers) = (BTreeSet::new(), vec![caller]);
        while let Some(caller) = callers.pop() {
            let targets = self
                .upstreams
                .get(caller)
                .into_iter()
                .flat_map(BTreeMap::keys);
            callers.extend(targets.map(String::as_str).filter(|&it| reached.insert(it)));
        }
        reached.into_iter().map(|it| Rc::clone(&self.services[it]))
    }

    /// It must come after the metrics of the crowds.
    pub fn write_to(&self, stats: &mut Stats) {
        self.meters.values().for_each(|meter| meter.write_to(stats));
    }
}
