//! Checks a single run against `--require`: whether it was smooth and within its budget.

use crate::analysis::{Allowance, Limit, Summary};
use crate::formats::profile::Budget;
use crate::model::event::EndReason;
use crate::model::settings::named;
use serde::Serialize;

named!(
    /// A condition that `--require` can demand of a run.
    Requirement { Smooth = "smooth", Budget = "budget" }
);

/// The result of checking a run against `--require`. The field names are the keys of `require` in a summary's JSON.
#[derive(Debug, Serialize)]
pub struct Gate {
    /// Whether the run met every requirement. `None` if it missed none but has too little data to prove that it met
    /// them all.
    pub met: Option<bool>,
    pub missed: Vec<Limit>,
    /// The limits for which the run has too little data to tell whether it met them.
    pub unknown: Vec<Limit>,
    /// Each limit of the profile's `[budget]` beside the run's value for it. Empty unless the budget was required.
    #[serde(skip)]
    pub allowances: Vec<Allowance>,
}

impl Gate {
    /// Checks a run against each of the `required` conditions.
    pub fn judge(run: &Summary, budget: &Budget, required: &[Requirement]) -> Self {
        let mut outcomes = Vec::new();
        let mut allowances = Vec::new();
        // An incomplete record can prove that a limit was missed, but not that it was met.
        let is_whole = run.complete && run.peers.iter().all(|peer| peer.dropped_events == 0);
        if required.contains(&Requirement::Smooth) {
            let lost_a_player = !run.departures.is_empty()
                || matches!(run.end_reason, Some(EndReason::PeerLeft | EndReason::Timeout));
            let is_everyone_judged = run.peers.iter().all(|peer| !peer.plays || peer.smooth.is_some());
            let smooth = run.smooth.filter(|&smooth| !smooth || is_everyone_judged);
            outcomes.push((Limit::Smoothness, if lost_a_player { Some(false) } else { smooth }));
        }
        if required.contains(&Requirement::Budget) {
            allowances.extend(run.costs().against(budget));
            outcomes.extend(
                allowances.iter().map(|each| (each.limit, each.figure.map(|_| each.times_over().is_none()))),
            );
        }
        let mut missed = Vec::new();
        let mut unknown = Vec::new();
        for (limit, holds) in outcomes {
            match holds {
                Some(false) => missed.push(limit),
                Some(true) if is_whole => {}
                Some(true) | None => unknown.push(limit),
            }
        }
        let met = if missed.is_empty() { unknown.is_empty().then_some(true) } else { Some(false) };
        Self { met, missed, unknown, allowances }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::sim::simulate;
    use crate::run::sim::tests::profile;

    fn gate(keys: &str) -> Gate {
        let profile = profile(&format!("duration=10s \n peer.a.commands_per_second=5 \n {keys}"));
        Gate::judge(&simulate(&profile), &profile.budget, &[Requirement::Smooth, Requirement::Budget])
    }

    #[test]
    fn each_limit_is_met_by_a_run_just_inside_it_and_missed_by_one_just_outside() {
        for (key, inside, outside, limit) in [
            ("link.delay", "190ms", "220ms", Limit::Smoothness),
            ("budget.command_latency", "221ms", "210ms", Limit::CommandLatency),
            ("budget.packets_per_second", "50", "49", Limit::PacketsPerSecond),
            ("budget.desync_detection", "360ms", "359ms", Limit::DesyncDetection),
        ] {
            assert_eq!(gate(&format!("{key}={inside}")).met, Some(true), "{key}");
            let missed = gate(&format!("{key}={outside}"));
            assert_eq!((missed.met, missed.missed), (Some(false), vec![limit]));
        }
    }

    #[test]
    fn a_host_that_does_not_play_needs_no_verdict() {
        let dedicated = "peer.a.commands_per_second=0 \n peer.a.plays=false";
        assert_eq!(gate(dedicated).met, Some(true));
        assert_eq!(gate(&format!("{dedicated} \n peer.b.work=30ms")).met, Some(false));
    }

    #[test]
    fn the_delay_stands_for_an_untimed_latency_only_in_a_smooth_strict_run() {
        let untimed = "peer.a.commands_per_second=0 \n budget.command_latency=300ms";
        assert_eq!(gate(untimed).met, Some(true));
        for change in ["link.delay=400ms", "settings.protocol=classic"] {
            assert_eq!(gate(&format!("{untimed} \n {change}")).unknown, [Limit::CommandLatency], "{change}");
        }
    }

    #[test]
    fn a_run_that_loses_a_player_misses_and_one_with_no_ticks_to_judge_does_not_pass() {
        let leaves = "event=[{ kind = 'disconnect', peer = 'b', at = '2s' }]";
        assert_eq!(gate(leaves).missed, [Limit::Smoothness]);
        assert_eq!(gate(&format!("peer=[{{}}, {{}}, {{}}] \n {leaves}")).missed, [Limit::Smoothness]);
        let short = gate("duration=1ms");
        assert_eq!((short.met, short.unknown), (None, vec![Limit::Smoothness]));
    }
}
