//! The natural logarithm, for drawing delays.
//!
//! `f64::ln` differs between platforms, and `libm`'s costs a tenth of a virtual request. This one
//! uses only sums and products, which are the same everywhere, and neither divides nor branches.

use std::f64::consts::LN_2;

/// The bits of a float's fraction.
const FRACTION: u32 = f64::MANTISSA_DIGITS - 1;
/// How many of them choose a breakpoint.
const LEADING: u32 = 7;
const STEPS: usize = 1 << LEADING;

/// The inverse and the logarithm of numbers evenly spaced from 1 up to 2.
static BREAKPOINTS: [(f64, f64); STEPS] = {
    let mut breakpoints = [(0.0, 0.0); STEPS];
    let mut step = 0;
    while step < STEPS {
        let number = 1.0 + step as f64 / STEPS as f64;
        breakpoints[step] = (1.0 / number, slow_ln(number));
        step += 1;
    }
    breakpoints
};

/// The logarithm of a number from 2^-63 to 1. It is right to 14 digits, or to as many decimal
/// places if it is small, and never above zero.
#[inline]
pub(super) fn ln(number: f64) -> f64 {
    // The number is a power of two, times the nearest breakpoint, times one and a small rest.
    let bits = number.to_bits();
    let rounded = (bits + (1 << (FRACTION - LEADING - 1)))
        .wrapping_sub(1.0_f64.to_bits())
        .cast_signed();
    let power = rounded >> FRACTION;
    let (inverse, logarithm) = BREAKPOINTS[(rounded >> (FRACTION - LEADING)) as usize % STEPS];
    let scaled = f64::from_bits(bits.wrapping_sub((power << FRACTION).cast_unsigned()));
    let rest = scaled * inverse - 1.0;

    // The Taylor series of ln(1 + rest), grouped so that few products wait for another.
    let square = rest * rest;
    let tail = (rest * (1.0 / 3.0) - 0.5) + square * (rest * 0.2 - 0.25);
    (power as f64 * LN_2 + logarithm + rest) + square * tail
}

/// For a number from 1 to 2, by the series of the inverse hyperbolic tangent.
const fn slow_ln(number: f64) -> f64 {
    let ratio = (number - 1.0) / (number + 1.0);
    let mut sum = 0.0;
    let mut odd = 41.0;
    while odd > 0.0 {
        sum = sum * ratio * ratio + 1.0 / odd;
        odd -= 2.0;
    }
    2.0 * ratio * sum
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::super::chance::fraction;
    use super::*;

    fn assert_near_libm(number: f64) {
        let ours = ln(number);
        let error = (ours - libm::log(number)).abs() / ours.abs().max(1.0);
        assert!(error < 2e-15, "{number}: {ours}");
        assert!(ours <= 0.0, "{number}: {ours}");
    }

    #[test]
    fn agrees_with_libm_on_drawn_numbers() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        (0..200_000).for_each(|_| assert_near_libm(1.0 - fraction(&mut random)));
    }

    #[test]
    fn agrees_with_libm_at_each_breakpoint_and_halfway_to_the_next() {
        for halvings in 1..=63 {
            for half_steps in 0..=2 * STEPS {
                let number =
                    (1.0 + half_steps as f64 / (2 * STEPS) as f64) / (1_u64 << halvings) as f64;
                [number.next_down(), number, number.next_up().min(1.0)]
                    .into_iter()
                    .for_each(assert_near_libm);
            }
        }
        assert_eq!(ln(1.0), 0.0);
    }
}
