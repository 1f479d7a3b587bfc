//! What an owner has: a lock, its serial number, and a combination in mind.

use crate::models::lock::ledger::{PackedCombination, Parcel};
use crate::models::lock::padlock::Token;
use crate::models::lock::{Combination, Lock, Sale};

/// A lock out of its parcel.
struct Unpacked {
    lock: Lock,
    remembered: Combination,
}

/// A purchase stays in its parcel until a step needs the lock itself, which recovering does not.
///
/// Steps are checked when the file is read, so none uses a lock before there is one.
pub(super) struct Holding {
    /// The owner's last purchase, but with the token of the lock that the owner has now.
    parcel: Parcel,
    unpacked: Option<Unpacked>,
}

impl Holding {
    pub fn nothing() -> Self {
        Self::bought(Parcel {
            token: Token::new(0),
            serial: 0,
            setting: PackedCombination(0),
        })
    }

    #[inline]
    pub fn bought(parcel: Parcel) -> Self {
        Self {
            parcel,
            unpacked: None,
        }
    }

    /// Trades the owner's lock for a homemade one. The owner keeps the serial number.
    pub fn make(&mut self, combination: Combination, token: Token) {
        self.parcel.token = token;
        self.unpacked = Some(Unpacked {
            lock: Lock::with_token(combination, token),
            remembered: combination,
        });
    }

    #[inline]
    pub fn token(&self) -> Token {
        self.parcel.token
    }

    #[inline]
    pub fn serial(&self) -> u64 {
        self.parcel.serial
    }

    pub fn lock(&mut self) -> &mut Lock {
        &mut self.unpack().lock
    }

    pub fn remembered(&mut self) -> &mut Combination {
        &mut self.unpack().remembered
    }

    fn unpack(&mut self) -> &mut Unpacked {
        self.unpacked.get_or_insert_with(|| {
            let Sale {
                lock, combination, ..
            } = self.parcel.into();
            Unpacked {
                lock,
                remembered: combination,
            }
        })
    }

    /// Remembers what the firm told, and returns whether that opens the lock.
    #[inline]
    pub fn learn(&mut self, told: PackedCombination) -> bool {
        if self.unpacked.is_none() && told == self.parcel.setting {
            return true;
        }
        std::hint::cold_path();
        let Unpacked { lock, remembered } = self.unpack();
        *remembered = told.into();
        lock.is_opened_by(*remembered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bought(numbers: [u16; 3]) -> Holding {
        Holding::bought(Parcel {
            token: Token::new(7),
            serial: 99,
            setting: PackedCombination::new(numbers),
        })
    }

    #[test]
    fn what_it_is_told_is_judged_and_remembered_whether_or_not_it_has_unpacked() {
        for has_forgotten in [false, true] {
            for (told, opens) in [([1, 2, 3], true), ([1, 2, 4], false)] {
                let mut holding = bought([1, 2, 3]);
                if has_forgotten {
                    *holding.remembered() = Combination::default();
                }
                assert_eq!(holding.learn(PackedCombination::new(told)), opens);
                assert_eq!(holding.remembered().numbers(), told.map(i32::from));
                assert!(holding.lock().is_opened_by(Combination::new(1, 2, 3)));
            }
        }
    }

    #[test]
    fn a_lock_of_its_own_replaces_the_bought_one_but_not_its_serial_number() {
        let mut holding = bought([1, 2, 3]);
        holding.make(Combination::new(-4, 5, 6), Token::new(8));
        assert_eq!((holding.token(), holding.serial()), (Token::new(8), 99));
        assert!(!holding.learn(PackedCombination::new([1, 2, 3])));
    }
}
