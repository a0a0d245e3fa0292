//! A timing profile as TOML.

use super::{Results, TimingProfile};
use crate::profile::{self, ProfileError, Source};
use serde_json::json;

impl TimingProfile {
    /// `None` for a profile that has not been run.
    pub fn parse(source: &Source) -> Result<Option<Self>, ProfileError> {
        let profile = source.parse(&[])?;
        let results: Option<Results> = source.observed_run()?;
        Ok(results.map(|results| Self { profile, results }))
    }

    /// `comment` goes on top.
    pub fn to_toml(&self, comment: &[String]) -> String {
        profile::toml_text(comment, self.to_json())
    }

    pub fn to_json(&self) -> serde_json::Value {
        let mut document = json!(self.profile);
        document["observed"]["run"] = json!(self.results);
        profile::prune(&mut document);
        document
    }
}
