//! A `[[bingo]]` table of the scenario file.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use super::pattern::{Pattern, PatternShape};
use crate::engine::{ActorConfig, CrowdConfig, MAX_TASKS, QueueOrder, RunConfig, check_players};
use crate::value::{Chance, Delay, KeyPath, Problem, Repeat, Roll, Workers, schema, within};

const MAX_CARDS: u64 = 20_000_000;

/// A Bingo hall: one caller, and a task for each player. Its requests are claims, and `think` is the
/// delay between a call and the claim.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("allOf" = [{ "properties": { "workers": { "const": 1 }, "queue": { "const": "fifo" } } }]))]
pub(crate) struct HallConfig {
    /// How many players there are, or their names.
    #[schemars(extend("maximum" = MAX_TASKS), transform = schema::names)]
    pub players: Roll,
    /// How many cards each player is dealt for each game.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = MAX_CARDS))]
    pub cards: u64,
    /// How many games are played, or "forever".
    #[serde(default)]
    pub games: Repeat,
    /// What a card must show to win.
    #[serde(default)]
    pub pattern: PatternShape,
    /// Whether the center of a card counts as covered.
    #[serde(default = "yes")]
    pub free_center: bool,
    /// The time between calls. Without it the caller waits until every player is ready.
    #[schemars(transform = schema::not_zero)]
    pub call_every: Option<Delay>,
    /// The break between two games.
    #[serde(default)]
    pub between_games: Delay,
    /// The chance, for a player in a game, of claiming too early.
    #[serde(default)]
    pub false_claims: Chance,
    /// The chance, for a call, that a wrong ball is recorded and then taken back.
    #[serde(default)]
    #[schemars(transform = schema::not_certain)]
    pub miscalls: Chance,
    #[serde(rename = "..actor")]
    #[schemars(flatten)]
    pub actor: ActorConfig,
    #[serde(rename = "..crowd")]
    #[schemars(flatten)]
    pub crowd: CrowdConfig,
}

fn one() -> u64 {
    1
}

fn yes() -> bool {
    true
}

impl HallConfig {
    /// Refuses halls that hold too many cards between them. `at` is their list in the file.
    pub fn check_cards(halls: &[Self], at: &KeyPath) -> Result<(), Problem> {
        let mut cards = 0_u64;
        for (index, hall) in halls.iter().enumerate() {
            cards = cards.saturating_add(hall.players.count().saturating_mul(hall.cards));
            if cards > MAX_CARDS {
                return Err(Problem::new(
                    at.index(index),
                    "with this hall, more than 20 million cards would be in play at once",
                )
                .help("lower `players` or `cards`; the limit is for all halls together"));
            }
        }
        Ok(())
    }

    pub(super) fn winning_pattern(&self) -> Pattern {
        Pattern::new(self.pattern, self.free_center)
    }

    pub(super) fn check_rules(&self, at: &KeyPath) -> Result<(), Problem> {
        check_players(at.key("players"), &self.players)?;
        let most = MAX_CARDS / self.players.count();
        within(at.key("cards"), self.cards, 1..=most).map_err(|problem| {
            problem
                .help("a player holds at least 1 card, and all halls together 20 million at most")
        })?;
        if self.winning_pattern().fewest_balls() == 0 {
            return Err(
                Problem::new(at.key("pattern"), "this pattern needs no ball")
                    .help("mark at least one cell with `X`, besides a free center"),
            );
        }
        let workers = self.actor.workers();
        let queue = self.actor.queue;
        let senseless = [
            ("cores", self.actor.cores.is_some()),
            ("workers", workers != Workers::ONE),
            ("queue", queue != QueueOrder::Fifo),
        ];
        if let Some((key, _)) = senseless.into_iter().find(|&(_, is_set)| is_set) {
            let why = "a Bingo caller checks one claim at a time, in the order they came";
            return Err(Problem::new(at.key(key), why).help(format!("remove `{key}`")));
        }
        if self.miscalls.is_certain() {
            return Err(
                Problem::new(at.key("miscalls"), "not every call can be a miscall")
                    .help("use a chance below 1, such as \"5%\""),
            );
        }
        Ok(())
    }

    pub(super) fn check_pace(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem> {
        if self.call_every.as_ref().is_some_and(Delay::is_zero) {
            return Err(Problem::new(
                at.key("call_every"),
                "with no time between calls, nobody can claim",
            )
            .help(
                "give a time such as \"3s\", or leave the key out to call as soon as all are ready",
            ));
        }
        let takes_time = self.call_every.is_some()
            || !self.between_games.is_zero()
            || self.crowd.request_takes_time(&self.actor, run);
        run.check_repeat(at.key("games"), self.games, takes_time)
    }
}

const SHAPE_NAMES: [&str; 5] = {
    let [(a, _), (b, _), (c, _), (d, _), (e, _)] = PatternShape::NAMED;
    [a, b, c, d, e]
};

/// Reads a shape's name or its drawing.
struct ShapeVisitor;

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = PatternShape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a pattern such as \"line\", or five rows such as \"X...X\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<PatternShape, E> {
        let named = PatternShape::NAMED
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text));
        named
            .map(|&(_, shape)| shape)
            .ok_or_else(|| E::unknown_variant(text, &SHAPE_NAMES))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, rows: S) -> Result<PatternShape, S::Error> {
        let rows = Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(rows))?;
        PatternShape::drawn(&rows).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for PatternShape {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ShapeVisitor)
    }
}

impl JsonSchema for PatternShape {
    fn schema_name() -> Cow<'static, str> {
        "Pattern".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let row = json_schema!({ "type": "string", "pattern": "^[Xx.]{5}$" });
        let marked = json_schema!({ "pattern": "[Xx]" });
        json_schema!({ "anyOf": [
            { "enum": SHAPE_NAMES },
            { "type": "array", "items": row, "minItems": 5, "maxItems": 5, "contains": marked },
        ] })
    }
}
