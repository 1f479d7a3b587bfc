//! The three numbers that open a lock.

use std::fmt;

/// Three integers in order. It prints as `7-0-21`.
///
/// ```
/// use parlor::lock::Combination;
///
/// let combination = Combination::new(7, 0, 21);
/// assert_eq!(combination.numbers(), [7, 0, 21]);
/// assert_eq!(combination.to_string(), "7-0-21");
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Combination([i32; 3]);

impl Combination {
    /// The combination of these numbers.
    pub const fn new(first: i32, second: i32, third: i32) -> Self {
        Self([first, second, third])
    }

    /// The first, second and third number.
    pub const fn numbers(self) -> [i32; 3] {
        self.0
    }
}

impl From<[i32; 3]> for Combination {
    fn from(numbers: [i32; 3]) -> Self {
        Self(numbers)
    }
}

impl fmt::Display for Combination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second, third] = self.0;
        write!(f, "{first}-{second}-{third}")
    }
}
