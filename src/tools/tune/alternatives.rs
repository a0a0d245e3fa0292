//! Tunes one profile for several protocols or transports, and sets the winners side by side.

use super::space::give_commands;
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
    /// The protocols to set side by side.
    pub protocols: &'a [Protocol],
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
    /// For a population, the share of its matches that are smooth with those settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smooth_share: Option<f64>,
    /// The whole result, from which a report explains the verdict.
    #[serde(skip)]
    pub tuning: Tuning,
}

impl Alternative {
    fn of(tuning: Tuning) -> Self {
        let Tuning { verdict, recommended, ref check, .. } = tuning;
        let Settings { protocol, transport, .. } = recommended;
        let smooth_share = tuning.population.as_ref().map(|population| population.share.smooth_share);
        Self { protocol, transport, verdict, recommended, check: check.clone(), smooth_share, tuning }
    }
}

/// Lists `profile` under each combination of protocol and transport in `choices`, once each. A protocol that does not
/// allow its peers is left out.
fn variants(profile: &Profile, choices: Choices<'_>) -> Vec<Profile> {
    let mut variants = Vec::new();
    if choices.protocols.is_empty() && choices.transports.is_empty() {
        return variants;
    }
    let protocols =
        if choices.protocols.is_empty() { &[profile.settings.protocol] } else { choices.protocols };
    for other in protocols.iter().filter_map(|&protocol| profile.with_protocol(protocol)) {
        let has_a_choice = !other.settings.protocol.description().has_its_own_connection();
        let own = [other.settings.transport];
        for &transport in
            if has_a_choice && !choices.transports.is_empty() { choices.transports } else { &own }
        {
            let variant = Profile { settings: Settings { transport, ..other.settings }, ..other.clone() };
            if !variants.contains(&variant) {
                variants.push(variant);
            }
        }
    }
    variants
}

/// Does what [`tune`] does, and also tunes for each of the protocols and transports in `choices`. The recommendation
/// stays that for the profile's own. A cancelled search leaves out the alternatives that it has not begun.
pub fn tune_with_alternatives(
    profile: &Profile,
    measured: Option<&TimingProfile>,
    choices: Choices<'_>,
    progress: &Progress,
) -> Option<Tuning> {
    // The protocols differ most in what they do with a command, so they cannot be compared without any.
    let mut profile = profile.clone();
    let note = if choices.protocols.is_empty() { None } else { give_commands(&mut profile) };
    let profile = &profile;
    let mut own = tune(profile, measured, choices.intervals, progress)?;
    own.notes.extend(note);
    let tuned = |variant: &Profile| match variant == profile {
        true => Some(own.clone()),
        false => tune(variant, measured, choices.intervals, progress),
    };
    let alternatives = variants(profile, choices).iter().filter_map(tuned).map(Alternative::of).collect();
    Some(Tuning { alternatives, ..own })
}
