//! The flags that every summary takes: `--details`, and `--markdown` and `--junit` for a review or a build.

use std::path::PathBuf;

use super::Error;
use super::destination::{Destination, Destinations};
use crate::report::Outline;

#[derive(clap::Args)]
pub(super) struct ReviewArgs {
    /// Print every table and plot, and not only one screen
    #[arg(long, help_heading = "Report")]
    details: bool,
    /// Write the summary as Markdown, for a review or a CI page
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    markdown: Option<PathBuf>,
    /// Write JUnit XML, with a test case for each check, threshold and limit
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    junit: Option<PathBuf>,
}

impl ReviewArgs {
    pub fn claim(&self, destinations: &mut Destinations) -> Result<Review, Error> {
        Ok(Review {
            details: self.details,
            markdown: destinations.claim_optional("--markdown", self.markdown.as_deref())?,
            junit: destinations.claim_optional("--junit", self.junit.as_deref())?,
        })
    }
}

pub(super) struct Review {
    pub details: bool,
    markdown: Option<Destination>,
    junit: Option<Destination>,
}

impl Review {
    /// Writes the files that are wanted, even if one fails.
    pub fn write(&self, outline: &Outline, junit: impl FnOnce() -> String) -> Result<(), Error> {
        let markdown = Destination::write_if(&self.markdown, || outline.to_markdown());
        markdown.and(Destination::write_if(&self.junit, junit))
    }
}
