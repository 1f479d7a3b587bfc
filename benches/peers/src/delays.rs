//! Distributions of delays in seconds, read from the command line.

use rand_distr::{Exp, LogNormal};

use crate::Fallible;

/// Reads a rate, in events a second.
pub fn exponential(text: &str) -> Fallible<Exp<f64>> {
    Ok(Exp::new(text.parse::<f64>()?).map_err(|error| error.to_string())?)
}

/// Reads `MEDIAN,SIGMA`.
pub fn lognormal(text: &str) -> Fallible<LogNormal<f64>> {
    let (median, sigma) = text.split_once(',').ok_or("expected MEDIAN,SIGMA")?;
    let delays = LogNormal::new(median.parse::<f64>()?.ln(), sigma.parse()?);
    Ok(delays.map_err(|error| error.to_string())?)
}
