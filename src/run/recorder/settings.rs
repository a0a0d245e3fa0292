//! The settings that a listener asks a recorded game to change to.

use crate::formats::stream::SettingsOrder;
use crate::model::settings::{Change, Settings};
use crate::model::units::Interval;
use serde::{Deserialize, Serialize};

/// The settings that someone has chosen in `stepgauge listen`, and the tick from which every player should use them.
///
/// # Examples
///
/// ```
/// use stepgauge::{NewSettings, Recorder, Recording};
///
/// let mut recorder = Recorder::stream(None, None, &Recording::new("tanks", "1", 0, 2, 60.0, 3))?;
/// let mut delay_ticks = 3;
/// let mut coming: Option<NewSettings> = None;
/// for tick in 0..100 {
///     coming = recorder.poll_settings().or(coming);
///     if let Some(settings) = coming.take_if(|settings| settings.tick <= tick) {
///         delay_ticks = settings.delay_ticks;
///         recorder.settings_applied(&settings);
///     }
///     recorder.begin_tick(tick);
///     recorder.commands_sent(tick + u64::from(delay_ticks));
///     recorder.end_tick(None);
/// }
/// # Ok::<(), stepgauge::RecorderError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NewSettings {
    /// The first tick that should run with these settings. It is about a second ahead when the game gets it.
    pub tick: u64,
    /// The tick rate.
    pub ticks_per_second: f64,
    /// The number of ticks between issuing a command and running it, or that a server's client buffers.
    pub delay_ticks: u32,
    /// The number of ticks between two comparisons of the players' states. With `None`, keep the game's own.
    pub check_ticks: Option<u32>,
}

/// Lets the recorder's queue carry [`NewSettings`], without making serde's traits a part of that public type.
#[derive(Serialize, Deserialize)]
#[serde(remote = "NewSettings")]
pub(super) struct Fields {
    tick: u64,
    ticks_per_second: f64,
    delay_ticks: u32,
    check_ticks: Option<u32>,
}

impl NewSettings {
    pub(super) fn of(
        SettingsOrder { tick, ticks_per_second, delay_ticks, check_ticks }: SettingsOrder,
    ) -> Self {
        Self { tick: tick.0, ticks_per_second, delay_ticks, check_ticks }
    }

    /// Returns the change to these settings, as a capture and the engine hold it. `match_settings` say whether
    /// `delay_ticks` stands for a command delay or a buffer.
    pub(crate) fn change(&self, match_settings: &Settings) -> Change {
        Change {
            interval: Some(Interval::from_hz(self.ticks_per_second)),
            check_ticks: self.check_ticks,
            ..match_settings.change_of_margin(self.delay_ticks)
        }
    }

    /// Whether every value is in the range that a profile allows.
    pub(super) fn are_within_limits(&self) -> bool {
        (0.01..=1e6).contains(&self.ticks_per_second) && self.change(&Settings::default()).is_within_limits()
    }
}
