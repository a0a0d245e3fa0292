//! Applies `--require` to a run, and prints the run's summary with the result.

use super::args::RequireArgs;
use super::console::Console;
use super::outcome::{Outcome, Result};
use crate::analysis::Summary;
use crate::formats::profile::{Budget, Profile};
use crate::report::{terminal, verdict};
use crate::tools::compare::{Gate, Requirement};
use serde::Serialize;

/// The JSON document of a run: its summary's keys, and then whether it met the requirements.
#[derive(Serialize)]
struct JudgedSummary<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    require: Option<&'a Gate>,
}

/// The conditions that a run must meet, with the budget to check it against. The default requires nothing.
#[derive(Default)]
pub struct Required {
    requirements: Vec<Requirement>,
    budget: Budget,
}

impl RequireArgs {
    /// Combines `--require` with the profile's budget. Fails if `budget` is required and the profile has none, because
    /// any run would then pass.
    pub fn of(&self, profile: &Profile) -> Result<Required> {
        if self.require.contains(&Requirement::Budget) && profile.budget == Budget::default() {
            return Err("--require budget: the run's profile has no [budget]; run it with one, as in \
                        --set budget.command_latency=100ms, or require only smooth"
                .into());
        }
        Ok(Required { requirements: self.require.clone(), budget: profile.budget })
    }
}

impl Required {
    /// Checks a run against the requirements. Returns `None` if nothing is required.
    pub fn judge(&self, summary: &Summary) -> Option<Gate> {
        (!self.requirements.is_empty()).then(|| Gate::judge(summary, &self.budget, &self.requirements))
    }

    /// Prints a run's summary and whether it met the requirements, and returns the exit status for the run.
    pub fn print(&self, summary: &Summary, console: &mut Console) -> Result<Outcome> {
        let gate = self.judge(summary);
        if console.json {
            console.print_json(&JudgedSummary { summary, require: gate.as_ref() })?;
        } else {
            console.print(&terminal::summary(summary))?;
        }
        let outcome = if summary.has_finding() { Outcome::Finding } else { Outcome::Well };
        let Some(gate) = gate else { return Ok(outcome) };
        console.note(&verdict::requirements(&gate));
        Ok(match gate.met {
            Some(false) => Outcome::Finding,
            None if outcome == Outcome::Well => Outcome::Failed,
            _ => outcome,
        })
    }
}
