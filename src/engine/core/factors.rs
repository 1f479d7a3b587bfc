//! The product of the factors of faults that overlap.

use std::collections::BTreeMap;

/// The product is recomputed on each change. Dividing a factor out again would leave its rounding, or an
/// overflow, behind.
#[derive(Debug)]
pub(super) struct Factors {
    /// How often each is in force, by its bits.
    counts: BTreeMap<u64, i32>,
    product: f64,
}

impl Default for Factors {
    fn default() -> Self {
        Self {
            counts: BTreeMap::new(),
            product: 1.0,
        }
    }
}

impl Factors {
    /// Adds a factor, or else takes it out again.
    pub fn change(&mut self, factor: f64, is_added: bool) {
        let count = self.counts.entry(factor.to_bits()).or_default();
        *count += if is_added { 1 } else { -1 };
        if *count == 0 {
            self.counts.remove(&factor.to_bits());
        }
        let powers = self
            .counts
            .iter()
            .map(|(&bits, &count)| libm::pow(f64::from_bits(bits), count.into()));
        self.product = powers.product();
    }

    #[inline]
    pub fn product(&self) -> f64 {
        self.product
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_recovers_exactly_from_an_overflow() {
        let mut factors = Factors::default();
        factors.change(2.5, true);
        (0..1500).for_each(|_| factors.change(1e6, true));
        assert_eq!(factors.product(), f64::INFINITY);
        (0..1500).for_each(|_| factors.change(1e6, false));
        factors.change(3.0, true);
        assert_eq!(factors.product(), 7.5);
    }
}
