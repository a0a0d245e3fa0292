//! Tunes one profile for several transports, and sets the winners side by side.

use super::{Point, Progress, Tuning, Verdict, tune};
use crate::analysis::timing_profile::TimingProfile;
use crate::formats::profile::Profile;
use crate::model::settings::{Protocol, Settings, Transport};
use crate::model::units::Interval;
use serde::Serialize;

/// What a search may choose among, besides the settings that it always searches.
#[derive(Clone, Copy, Default)]
pub struct Choices<'a> {
    /// The tick intervals to try. See [`tune`] for what is tried if there are none.
    pub intervals: &'a [Interval],
    /// The transports to set side by side.
    pub transports: &'a [Transport],
}

/// The best that one protocol can do over one transport. The field names are JSON keys.
#[derive(Clone, Debug, Serialize)]
pub struct Alternative {
    pub protocol: Protocol,
    pub transport: Transport,
    pub verdict: Verdict,
    pub recommended: Settings,
    /// The figures of those settings, on seeds that the search did not use.
    pub check: Point,
    /// The whole result, from which a report explains the verdict.
    #[serde(skip)]
    pub tuning: Tuning,
}

impl Alternative {
    fn of(tuning: Tuning) -> Self {
        let Tuning { verdict, recommended, ref check, .. } = tuning;
        let Settings { protocol, transport, .. } = recommended;
        Self { protocol, transport, verdict, recommended, check: check.clone(), tuning }
    }
}

/// Does what [`tune`] does, and also tunes for each of the transports in `choices`. The recommendation stays that for
/// the profile's own transport. A cancelled search leaves out the alternatives that it has not begun.
pub fn tune_with_alternatives(
    profile: &Profile,
    measured: Option<&TimingProfile>,
    choices: Choices<'_>,
    progress: &Progress,
) -> Option<Tuning> {
    let own = tune(profile, measured, choices.intervals, progress)?;
    let mut alternatives = Vec::<Alternative>::new();
    for &transport in choices.transports {
        if alternatives.iter().any(|each| each.transport == transport) {
            continue;
        }
        let tuning = if transport == profile.settings.transport {
            Some(own.clone())
        } else {
            let other = Profile { settings: Settings { transport, ..profile.settings }, ..profile.clone() };
            tune(&other, measured, choices.intervals, progress)
        };
        alternatives.extend(tuning.map(Alternative::of));
    }
    Some(Tuning { alternatives, ..own })
}
