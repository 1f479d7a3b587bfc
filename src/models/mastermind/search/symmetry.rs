//! Guesses that need no scoring, because an earlier one splits the secrets in the same way.
//!
//! Among equivalent guesses, the first in order is always kept. Ties therefore end as they would in
//! a search of every guess.

use crate::models::mastermind::code::{Code, ColorSet, Shape};

pub(super) struct Symmetry {
    /// Colors that no secret has. Any one stands for them all.
    absent: ColorSet,
    /// Colors that no guess has had. Swapping two changes nothing.
    untried: ColorSet,
    /// Before the first guess, swapping two places changes nothing either.
    is_opening: bool,
}

impl Symmetry {
    /// `possible` holds the codes that fit the feedback to guesses of the colors `tried`.
    pub fn new(shape: Shape, possible: &[Code], tried: ColorSet) -> Self {
        let all = ColorSet::MAX >> (ColorSet::BITS as usize - shape.colors());
        let present = possible.iter().fold(0, |set, code| set | code.colors());
        Self {
            absent: all & !present,
            untried: present & !tried,
            is_opening: tried == 0,
        }
    }

    /// The place of a peg that makes `guess`, and all that begin like it, the same as earlier ones.
    pub fn repeats_at(&self, guess: Code) -> Option<usize> {
        let mut untried = self.untried;
        let mut before = 0;
        guess.pegs().position(|peg| {
            let color: ColorSet = 1 << peg;
            let has_earlier_twin = |twins| twins & color != 0 && twins & (color - 1) != 0;
            let repeats = has_earlier_twin(self.absent)
                || has_earlier_twin(untried)
                || (self.is_opening && peg < before);
            untried &= !color;
            before = peg;
            repeats
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(shape: Shape, possible: &[Code], tried: ColorSet) -> Vec<Code> {
        let symmetry = Symmetry::new(shape, possible, tried);
        shape
            .codes()
            .filter(|&code| symmetry.repeats_at(code).is_none())
            .collect()
    }

    #[test]
    fn an_opening_is_sorted_and_skips_no_color() {
        let shape = Shape::new(3, 6).unwrap();
        let expected = ["111", "112", "122", "123"].map(Code::from_digits);
        assert_eq!(kept(shape, &Vec::from_iter(shape.codes()), 0), expected);
    }

    #[test]
    fn absent_colors_are_one_and_untried_ones_come_in_order() {
        // What is left once 12 has no right color.
        let possible = ["33", "34", "43", "44"].map(Code::from_digits);
        let expected = ["11", "13", "31", "33", "34"].map(Code::from_digits);
        assert_eq!(kept(Shape::new(2, 4).unwrap(), &possible, 0b11), expected);
    }
}
