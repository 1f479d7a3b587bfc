//! A model as the rest of the program sees it: some keys of a scenario file.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::rc::Rc;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, schema_for};
use serde::de::DeserializeOwned;
use toml_edit::Item;

use crate::engine::{
    Engine, FinishedThread, Jobs, Measurement, MergeEvidence, RunConfig, RunSetup, Signal, Stats,
    Topology,
};
use crate::report::layout::Layout;
use crate::value::decode::{Words, decode};
use crate::value::{Nanos, Problem};

/// The top-level keys that one model has in a scenario file.
pub(crate) trait ModelKeys: Debug + Send + Sync + 'static {
    fn info(&self) -> &'static ModelInfo;

    /// Refuses values of its own keys that cannot work. The engine checks the shared keys.
    fn check(&self, _run: &RunConfig) -> Result<(), Problem> {
        Ok(())
    }

    /// What is valid in its keys, but not likely to be meant.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Adds what the file asks for to its topology, which may be nothing. It is called once.
    fn describe(&self, description: &mut Description);

    /// Gives a thread's engine the code for all that it has described, in the same order.
    fn install(&self, installation: &mut Installation);
}

/// What a model may know of the run that it is built for.
#[derive(Clone, Default)]
pub(crate) struct BuildSetup {
    /// Zero while a file is read.
    pub seed: u64,
    pub closing_time: Nanos,
    pub measurement: Arc<Measurement>,
    /// Tells long work that the run is being cut short.
    pub signal: Arc<Signal>,
    /// `None` while a file is read.
    pub run: Option<Arc<RunSetup>>,
}

/// What the models of a file have declared.
#[derive(Default)]
pub(crate) struct Description {
    pub setup: BuildSetup,
    pub topology: Topology,
    /// The models' own checks and metrics, with nothing counted.
    pub blank: Stats,
    /// How the evidence for each audit is merged, by the name of its actor.
    pub mergers: BTreeMap<String, MergeEvidence>,
}

/// Runs once a thread has ended.
type Finisher = Box<dyn FnOnce(&mut FinishedThread)>;

/// A thread that is being given its models' code.
pub(crate) struct Installation {
    pub engine: Rc<Engine>,
    pub jobs: Rc<Jobs>,
    pub setup: BuildSetup,
    /// The place of this model's first call site in the topology.
    pub first_site: usize,
    pub finishers: Vec<Finisher>,
}

/// What is true of a model in any scenario.
#[derive(Debug)]
pub(crate) struct ModelInfo {
    /// For a built-in model that of its module, which log filters go by.
    pub name: &'static str,
    pub checks: Words,
    pub layout: Layout,
    pub shrink: ShrinkHints,
}

impl ModelInfo {
    /// With nothing but what every model gets.
    pub const fn new(name: &'static str, checks: Words) -> Self {
        Self {
            name,
            checks,
            layout: Layout::NONE,
            shrink: ShrinkHints::NONE,
        }
    }
}

/// What the shrinker may do with a model's own keys, besides leaving them out.
#[derive(Debug)]
pub(crate) struct ShrinkHints {
    /// Numbers that say how much happens. Capacities are not among them: lowering one would cause
    /// a new failure rather than explain this one.
    pub counts: Words,
    /// Keys whose default can bear less, so that leaving one out could cause a new failure. They
    /// go only if that makes no difference.
    pub safeguards: Words,
    /// Keys that say how many of their table's count or list must succeed. The others are spares,
    /// which are safeguards too.
    pub quorums: Words,
    /// Keys that name an entry of a top-level list, each with that list. Their tables go with it.
    pub references: &'static [(&'static str, &'static str)],
    /// Lists whose entries can go one by one.
    pub lists: Words,
    /// Delays that only set the pace, and may be lowered.
    pub paces: Words,
    /// Delays of the design under test. They may be fixed, but are never lowered.
    pub delays: Words,
    /// Keys of a crowd whose default does much, each with lists of words that do less.
    pub simpler: &'static [(&'static str, &'static [Words])],
    /// Top-level tables whose keys mean nothing known, whatever they are called. Their whole
    /// numbers may be lowered, and their delays fixed.
    pub settings: Words,
    /// Top-level lists whose entries adjust, by name, groups that exist without them. An entry
    /// goes only once it has no safeguard.
    pub groups: Words,
    /// Whether the seed changes what its clients do, even if every delay is fixed.
    pub is_random: bool,
}

impl ShrinkHints {
    pub const NONE: Self = Self {
        counts: &[],
        safeguards: &[],
        quorums: &[],
        references: &[],
        lists: &[],
        paces: &[],
        delays: &[],
        simpler: &[],
        settings: &[],
        groups: &[],
        is_random: true,
    };
}

type Decode = fn(&Item, Words) -> Result<Arc<dyn ModelKeys>, Problem>;

/// A model before any file is read.
pub(crate) struct ModelType {
    pub info: &'static ModelInfo,
    /// The model's top-level keys, each with whether it is a list of tables.
    pub keys: Vec<(String, bool)>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    /// Reads its keys from a file whose top level may have these.
    pub decode: Decode,
}

impl ModelType {
    pub fn of<M: ModelKeys + Default + DeserializeOwned + JsonSchema>() -> Self {
        Self {
            info: M::default().info(),
            keys: top_keys::<M>(),
            schema: M::json_schema,
            decode: |root, top_keys| Ok(Arc::new(decode::<M>(root, top_keys)?)),
        }
    }
}

/// The keys of a struct, each with whether it is a list.
pub(crate) fn top_keys<T: JsonSchema>() -> Vec<(String, bool)> {
    let schema = schema_for!(T).to_value();
    let keys = schema["properties"].as_object().into_iter().flatten();
    keys.map(|(key, schema)| (key.clone(), schema["type"] == "array"))
        .collect()
}
