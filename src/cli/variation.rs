//! The values of `--seeds`, `--vary` and the flags that take a share.

use std::ops::Range;

use super::Error;
use super::source::assignment;
use crate::explore::{MAX_COMBINATIONS, Variation};
use crate::value::{Chance, Seed, whole_number};

pub(super) fn seeds(text: &str) -> Result<Range<u64>, String> {
    let (from, to) = text
        .split_once("..")
        .ok_or("write FROM..TO, as in `0..1000`")?;
    let seed = |text: &str| text.parse::<Seed>().map_err(|error| error.to_string());
    let end = match to.strip_prefix('=') {
        Some(last) => {
            (seed(last)?.0.checked_add(1)).ok_or("the last seed is too large for a range")?
        }
        None => seed(to)?.0,
    };
    let range = seed(from)?.0..end;
    if range.is_empty() {
        return Err("this range holds no seed, since its end is left out".to_owned());
    }
    Ok(range)
}

pub(super) fn share(text: &str) -> Result<Chance, &'static str> {
    let share = text.parse::<Chance>().ok().filter(|share| !share.is_zero());
    share.ok_or("write a share above 0% and up to 100%, such as 90%")
}

pub(super) fn variation(text: &str) -> Result<Variation, &'static str> {
    let (key, list) = assignment(text).map_err(|_| "write KEY=A,B,C, as in `firm.shards=1,2,4`")?;
    let mut depth = 0_u32;
    let mut quote = None;
    let values = list.split(|c| {
        match (quote, c) {
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => quote = quote.filter(|&open| open != c),
        }
        c == ',' && depth == 0 && quote.is_none()
    });
    let values: Vec<_> = values.map(|value| value.trim().to_owned()).collect();
    if values.iter().any(String::is_empty) {
        return Err("one of the values is empty");
    }
    Ok(Variation { key, values })
}

/// Returns the variation with each span, such as `32..=48`, written out as single values.
pub(super) fn expanded(Variation { key, values }: &Variation) -> Result<Variation, Error> {
    let mut all = Vec::new();
    for value in values {
        let span = value
            .split_once("..=")
            .map(|(from, to)| [from, to].map(|end| whole_number(end, "")));
        let refuse = |why| {
            Err(Error::Usage(format!(
                "--vary {key}: the span `{value}` {why}"
            )))
        };
        match span {
            Some([Ok(from), Ok(to)]) if from > to => return refuse("must go upward"),
            Some([Ok(from), Ok(to)])
                if to - from >= MAX_COMBINATIONS.saturating_sub(all.len()) as u64 =>
            {
                return refuse("is too long; there may be 10,000 combinations of values");
            }
            Some([Ok(from), Ok(to)]) => all.extend((from..=to).map(|number| number.to_string())),
            _ => all.push(value.clone()),
        }
    }
    Ok(Variation {
        key: key.clone(),
        values: all,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_brackets_and_quotes_do_not_split() {
        let values = variation(r#"k=lognormal(1ms, 5ms), ["buy", "show"],"a,b",2"#)
            .unwrap()
            .values;
        assert_eq!(
            values,
            ["lognormal(1ms, 5ms)", r#"["buy", "show"]"#, r#""a,b""#, "2"]
        );
    }
}
