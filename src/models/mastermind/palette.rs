//! The names of a game's colors, and guesses as people write them.

use serde::{Deserialize, Serialize};

use super::code::{Code, MAX_COLORS};

/// Why a board refused a guess. A refused guess does not count.
///
/// ```
/// use parlor::mastermind::{Board, GuessError};
///
/// let mut board = Board::new(4, 7)?;
/// assert_eq!(board.guess("RGB"), Err(GuessError::WrongLength { expected: 4, found: 3 }));
/// assert_eq!(
///     board.guess("Red, Purple, Blue, Blue").unwrap_err().to_string(),
///     r#""Purple" is not one of the colors: Red, Green, Blue, Yellow"#,
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum GuessError {
    /// A peg has a color that the board does not.
    #[error("{name:?} is not one of the colors: {}", colors.join(", "))]
    UnknownColor {
        /// The color as it was written.
        name: String,
        /// The board's colors.
        colors: Vec<String>,
    },
    /// The guess is longer or shorter than the secret.
    #[error("expected {expected} peg{}, found {found}", if *expected == 1 { "" } else { "s" })]
    WrongLength {
        /// The pegs in the secret.
        expected: usize,
        /// The pegs in the guess.
        found: usize,
    },
    /// The secret has been found already.
    #[error("the game is over")]
    GameOver,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PaletteError {
    #[error("a game has 1 to {MAX_COLORS} colors, not {0}")]
    Count(usize),
    #[error("a color needs a name")]
    Unnamed,
    #[error("the color {0:?} is listed twice")]
    Repeated(String),
}

/// The colors of a game, in order. Names are matched in any case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Palette(Vec<String>);

impl Default for Palette {
    fn default() -> Self {
        Self(["Red", "Green", "Blue", "Yellow"].map(String::from).into())
    }
}

impl Palette {
    pub fn named(names: Vec<String>) -> Result<Self, PaletteError> {
        check_count(names.len())?;
        for (index, name) in names.iter().enumerate() {
            if name.trim().is_empty() {
                return Err(PaletteError::Unnamed);
            }
            if names[..index].iter().any(|other| same_name(other, name)) {
                return Err(PaletteError::Repeated(name.clone()));
            }
        }
        Ok(Self(names))
    }

    /// Colors named `1` to `count`, as in the literature.
    pub fn numbered(count: usize) -> Result<Self, PaletteError> {
        check_count(count)?;
        Ok(Self((1..=count).map(|color| color.to_string()).collect()))
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// Cuts a written guess into a word for each peg: `RGBY`, `r g b y` or `Red, Green`.
    pub fn split<'a>(&self, guess: &'a str) -> Vec<&'a str> {
        let words: Vec<_> = guess
            .split(|c: char| c == ',' || c.is_whitespace())
            .filter(|word| !word.is_empty())
            .collect();
        let mut pegs = Vec::new();
        for &word in &words {
            let letters: Vec<_> = word.split_inclusive(|_| true).collect();
            let initials = letters
                .iter()
                .filter_map(|letter| self.find(letter))
                .count();
            // `RGBP` is a row with one bad peg, whereas `Purple` is one bad peg.
            let is_row =
                initials == letters.len() || (words.len() == 1 && initials * 2 >= letters.len());
            if is_row && self.find(word).is_none() {
                pegs.extend(letters);
            } else {
                pegs.push(word);
            }
        }
        pegs
    }

    /// The code that `words` name, if it has `pegs` pegs.
    pub fn read(&self, words: &[impl AsRef<str>], pegs: usize) -> Result<Code, GuessError> {
        let colors = words
            .iter()
            .map(|word| {
                self.find(word.as_ref())
                    .ok_or_else(|| self.unknown(word.as_ref()))
            })
            .collect::<Result<Vec<_>, _>>()?;
        check_length(colors.len(), pegs)?;
        Ok(Code::new(colors))
    }

    /// Whether `code` has `pegs` pegs, all of these colors.
    pub fn check(&self, code: Code, pegs: usize) -> Result<(), GuessError> {
        match code.pegs().find(|&peg| usize::from(peg) >= self.0.len()) {
            Some(peg) => Err(self.unknown(&(peg + 1).to_string())),
            None => check_length(code.len(), pegs),
        }
    }

    /// A code in words: `Red Red Blue Green`.
    pub fn spell(&self, code: Code) -> String {
        let name = |peg| self.0.get(usize::from(peg)).map_or("?", String::as_str);
        code.pegs().map(name).collect::<Vec<_>>().join(" ")
    }

    /// The color with this name, or the only one with this initial.
    fn find(&self, word: &str) -> Option<u8> {
        let colors = || (0..).zip(&self.0);
        if let Some((color, _)) = colors().find(|(_, name)| same_name(name, word)) {
            return Some(color);
        }
        let mut starting = colors().filter(|(_, name)| {
            let initial = name.split_inclusive(|_| true).next();
            initial.is_some_and(|initial| same_name(initial, word))
        });
        let (color, _) = starting.next()?;
        starting.next().is_none().then_some(color)
    }

    fn unknown(&self, name: &str) -> GuessError {
        GuessError::UnknownColor {
            name: name.to_owned(),
            colors: self.0.clone(),
        }
    }
}

fn same_name(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| name.chars().flat_map(char::to_lowercase));
    a.eq(b)
}

fn check_count(count: usize) -> Result<(), PaletteError> {
    match count {
        1..=MAX_COLORS => Ok(()),
        _ => Err(PaletteError::Count(count)),
    }
}

fn check_length(found: usize, expected: usize) -> Result<(), GuessError> {
    if found == expected {
        Ok(())
    } else {
        Err(GuessError::WrongLength { expected, found })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(guess: &str) -> Result<Code, GuessError> {
        let palette = Palette::default();
        palette.read(&palette.split(guess), 4)
    }

    fn named(names: &[&str]) -> Result<Palette, PaletteError> {
        Palette::named(names.iter().map(|&name| name.into()).collect())
    }

    #[test]
    fn names_and_initials_are_read_in_any_case() {
        let guesses = [
            "RGBY",
            "rGbY\r",
            "r g b y",
            "Red, Green, Blue, Yellow",
            " RED,g\tby,",
        ];
        for guess in guesses {
            assert_eq!(parse(guess), Ok(Code::from_digits("1234")), "{guess}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_spelling_of_a_guess_gives_its_pegs(
            pegs in prop::collection::vec((0..4_u8, 0..4_usize), 0..7),
            gap in "[, \t]{1,3}",
        ) {
            let words = pegs.iter().map(|&(color, spelling)| {
                let name = ["Red", "Green", "Blue", "Yellow"][usize::from(color)];
                let spellings = [name, &name.to_uppercase(), &name[..1], &name[..1].to_lowercase()];
                spellings[spelling].to_owned()
            });
            let expected = match pegs.len() {
                4 => Ok(Code::new(pegs.iter().map(|&(color, _)| color))),
                found => Err(GuessError::WrongLength { expected: 4, found }),
            };
            prop_assert_eq!(parse(&Vec::from_iter(words).join(&gap)), expected);
        }

        #[test]
        fn a_guess_with_a_stray_character_is_refused(guess in "[RGBY, ]{0,4}[^RGBYrgby,\\s][RGBY, ]{0,4}") {
            let refused = matches!(parse(&guess), Err(GuessError::UnknownColor { .. }));
            prop_assert!(refused);
        }
    }

    #[test]
    fn the_bad_color_is_named_as_it_was_written() {
        let cases = [
            ("RGBP", "P"),
            ("RGéY", "é"),
            ("Purple", "Purple"),
            ("r Grey b y", "Grey"),
        ];
        for (guess, name) in cases {
            assert_eq!(parse(guess), Err(Palette::default().unknown(name)));
        }
    }

    #[test]
    fn a_guess_of_any_other_length_is_refused() {
        for (guess, found) in [("", 0), ("Red", 1), ("RGB", 3), (&"R".repeat(300), 300)] {
            assert_eq!(
                parse(guess),
                Err(GuessError::WrongLength { expected: 4, found })
            );
        }
    }

    #[test]
    fn an_initial_that_two_colors_share_names_neither() {
        let palette = named(&["Blue", "Black", "White"]).unwrap();
        assert_eq!(
            palette.read(&["black", "w"], 2),
            Ok(Code::from_digits("23"))
        );
        assert_eq!(palette.read(&["b", "w"], 2), Err(palette.unknown("b")));
    }

    #[test]
    fn colors_must_be_few_named_and_distinct() {
        assert_eq!(named(&[]), Err(PaletteError::Count(0)));
        assert_eq!(Palette::numbered(33), Err(PaletteError::Count(33)));
        assert_eq!(named(&["Red", " "]), Err(PaletteError::Unnamed));
        assert_eq!(
            named(&["Red", "RED"]),
            Err(PaletteError::Repeated("RED".into()))
        );
    }
}
