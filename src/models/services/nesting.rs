//! Steps with steps inside them: `steps`, `one_of`, `repeat`, `fallback` and `on_miss`.
//!
//! A frame takes those itself. It keeps a stack of the steps that it is within, as a program does of its calls.

use super::code::Nested;
use super::frame::{AtEnd, FrameKey, OuterStep, Waiting};
use super::interpreter::Interpreter;
use crate::engine::{ReplicaChoice, draw_weighted};

impl Interpreter<'_> {
    /// Has a frame go on with the steps inside the one that it begins.
    #[inline(never)]
    pub fn enter(&mut self, key: FrameKey, nested: &Nested, is_optional: bool) {
        let task = self.frames[key as usize].task;
        let mut waiting = Waiting::Nothing;
        let (inner, at_end) = match nested {
            Nested::Sequence(steps) => (steps.clone(), AtEnd::Leave),
            Nested::OneOf { steps, weights } => {
                let nth = draw_weighted(weights.iter().copied(), self.core.random(task));
                let place = steps.start + nth.expect("some weight is above zero") as u32;
                (place..place + 1, AtEnd::Leave)
            }
            Nested::Repeat { step, count } => (
                0..0,
                AtEnd::Repeat {
                    step: step.clone(),
                    times: count.draw(self.core.random(task)),
                },
            ),
            Nested::Fallback { step, fallback } => {
                (step.clone(), AtEnd::FallBack(fallback.clone()))
            }
            Nested::Lookup { call, on_miss } => {
                let lookup = self.core.begin_lookup(task, self.site(*call));
                waiting = self.call(key, *call, ReplicaChoice::Only(lookup.replica));
                (0..0, AtEnd::JudgeLookup(lookup, on_miss.clone()))
            }
        };
        let frame = &mut self.frames[key as usize];
        let following = std::mem::replace(&mut frame.remaining, inner);
        frame.outer_steps.push(OuterStep {
            following,
            is_optional,
            at_end,
        });
        frame.waiting = waiting;
        frame.is_step_optional = false;
    }

    /// Goes on after a frame's inner steps have ended: with more of them, or behind their outer step.
    #[inline(never)]
    pub fn end_inner_steps(&mut self, key: FrameKey, went_well: bool) {
        let frame = &mut self.frames[key as usize];
        let Some(outer) = frame.outer_steps.pop() else {
            return;
        };
        let more = match outer.at_end {
            AtEnd::Repeat {
                step,
                times: times @ 1..,
            } if went_well => Some((
                step.clone(),
                AtEnd::Repeat {
                    step,
                    times: times - 1,
                },
            )),
            AtEnd::FallBack(fallback) if !went_well => Some((fallback, AtEnd::Leave)),
            AtEnd::JudgeLookup(lookup, on_miss) => (!self.core.end_lookup(lookup, went_well))
                .then_some((on_miss, AtEnd::FillCache(lookup))),
            AtEnd::FillCache(lookup) if went_well => {
                self.core.fill_cache(frame.task, lookup);
                None
            }
            _ => None,
        };
        if let Some((inner, at_end)) = more {
            frame.remaining = inner;
            frame.outer_steps.push(OuterStep { at_end, ..outer });
        } else {
            frame.remaining = outer.following;
            frame.is_step_optional = outer.is_optional;
            frame.waiting = if went_well {
                Waiting::Nothing
            } else {
                Waiting::Failed
            };
        }
    }
}
