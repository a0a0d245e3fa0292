//! What all peers of a run agree on, and the limits of each value.

use crate::units::{Exact, Interval, Share, Span, Spelt, Tick};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;

pub const INTERVAL: RangeInclusive<Span> = Span::micros(250)..=Span::secs(10);
pub const DELAY_TICKS: RangeInclusive<u32> = 0..=1_000;
pub const CHECK_TICKS: RangeInclusive<u32> = 1..=10_000;
pub const SENDS_PER_TICK: RangeInclusive<u32> = 1..=32;
pub const HISTORY_TICKS: RangeInclusive<u32> = 1..=20_000;
/// A run that has this many keeps its settings from then on.
pub const MAX_SEGMENTS: usize = 10_000;
pub const TIMEOUT: RangeInclusive<Span> = Span::millis(100)..=Span::secs(86_400);
pub const LINK_TIME: RangeInclusive<Span> = Span::ZERO..=Span::secs(60);
pub const BURST: RangeInclusive<f64> = 1.0..=10_000.0;
pub const REFRESH_HZ: RangeInclusive<f64> = 1.0..=1_000.0;
pub const TIMER_RESOLUTION: RangeInclusive<Span> = Span::micros(1)..=Span::secs(1);
/// A command has to fit in one datagram.
pub const COMMAND_BYTES: RangeInclusive<u32> = 1..=1_024;

/// An enum whose values have one spelling in profiles, captures and output.
pub trait Named: Copy + 'static {
    const ALL: &[Self];
    fn name(self) -> &'static str;
}

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$each:meta])* $value:ident = $name:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $($(#[$each])* #[serde(rename = $name)] $value),+
        }

        impl $crate::settings::Named for $type {
            const ALL: &[Self] = &[$(Self::$value),+];
            fn name(self) -> &'static str {
                match self { $(Self::$value => $name),+ }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad($crate::settings::Named::name(*self))
            }
        }
    };
}
pub(crate) use named;

named!(Protocol { Strict = "strict", Classic = "classic" });
named!(PacerKind { Precise = "precise", Vsync = "vsync",
CocosWin32 = "cocos-win32",
CocosAndroid = "cocos-android",
CocosIos = "cocos-ios",
});
named!(DriftControl { Smooth = "smooth", Off = "off", SlowOnly = "slow-only", SlowAndFast = "slow-and-fast" });
named!(Telemetry { Live = "live", End = "end" });

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub protocol: Protocol,
    pub interval: Interval,
    /// More hides a slower link, and makes every command feel slower.
    pub delay_ticks: u32,
    /// Whether the host moves `delay_ticks` as the link needs. A profile spells it `delay_ticks = "auto"`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_delay: bool,
    /// Fewer finds a desync sooner, and costs bytes and `check_work`.
    pub check_ticks: u32,
    pub drift_control: DriftControl,
    /// More repairs a loss sooner, and costs packets.
    pub sends_per_tick: u32,
    /// How many snapshots a peer keeps, to name the fields of a desync.
    pub history_ticks: u32,
    pub telemetry: Telemetry,
    pub timeout: Spelt,
    /// Only classic has these two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_checks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_interval: Option<Interval>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            protocol: Protocol::Strict,
            interval: Interval::from_span(Span::millis(20)),
            delay_ticks: 10,
            auto_delay: false,
            check_ticks: 7,
            drift_control: DriftControl::Smooth,
            sends_per_tick: 1,
            history_ticks: 256,
            telemetry: Telemetry::Live,
            timeout: Spelt(Span::secs(15)),
            missed_checks: None,
            slow_interval: None,
        }
    }
}

impl Protocol {
    pub fn default_drift_control(self) -> DriftControl {
        if self == Self::Classic { DriftControl::SlowOnly } else { DriftControl::Smooth }
    }

    pub fn has(self, control: DriftControl) -> bool {
        self == Self::Strict || control != DriftControl::Smooth
    }
}

impl PacerKind {
    pub fn follows_a_display(self) -> bool {
        matches!(self, Self::Vsync | Self::CocosAndroid | Self::CocosIos)
    }
}

impl Settings {
    /// Classic has no check on tick 0.
    pub fn is_check(&self, tick: Tick) -> bool {
        tick.is_multiple_of(self.check_ticks.into()) && (tick > 0 || self.protocol == Protocol::Strict)
    }

    /// How many checks in a row classic misses before it pauses.
    pub fn missed_checks(&self) -> u32 {
        self.missed_checks.unwrap_or(3)
    }

    /// Classic's interval during a slowdown.
    pub fn slow_interval(&self) -> Exact {
        self.slow_interval.map_or(self.interval.exact().times(2), Interval::exact)
    }

    pub fn apply(&mut self, change: &Change) {
        self.interval = change.interval.unwrap_or(self.interval);
        // The host's own move may have been on its way when someone set a number.
        if self.auto_delay || !change.is_automatic() {
            self.delay_ticks = change.delay_ticks.unwrap_or(self.delay_ticks);
            self.auto_delay = self.protocol == Protocol::Strict
                && change.auto_delay.unwrap_or(self.auto_delay && change.delay_ticks.is_none());
        }
        self.check_ticks = change.check_ticks.unwrap_or(self.check_ticks);
        self.drift_control =
            change.drift_control.filter(|&control| self.protocol.has(control)).unwrap_or(self.drift_control);
        self.sends_per_tick = change.sends_per_tick.unwrap_or(self.sends_per_tick);
    }

    /// "5", or "auto, at 5".
    pub fn delay_in_words(&self) -> String {
        format!("{}{}", if self.auto_delay { "auto, at " } else { "" }, self.delay_ticks)
    }

    /// The command delay as a time.
    pub fn delay(&self) -> Span {
        self.interval.exact().times(self.delay_ticks.into()).rounded()
    }
}

/// Settings or a change, with `auto_delay` as a profile has it.
pub fn with_auto_spelt(mut keys: serde_json::Value) -> serde_json::Value {
    if keys.as_object_mut().and_then(|keys| keys.shift_remove("auto_delay")).is_some_and(|auto| auto == true)
    {
        keys["delay_ticks"] = "auto".into();
    }
    keys
}

/// A change in mid-run. It holds only what changes, so two people can move different sliders at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_ticks: Option<u32>,
    /// A number alone turns it off. With this too, the number is the host's own move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_delay: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_ticks: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift_control: Option<DriftControl>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sends_per_tick: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Impairment>,
    /// It comes from the profile, so `link` is applied by the clock and not on the agreed tick.
    /// A link that lets nothing through could not carry its own repair.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scripted: bool,
}

fn within<T: PartialOrd>(value: Option<T>, range: RangeInclusive<T>) -> bool {
    value.is_none_or(|value| range.contains(&value))
}

impl Change {
    pub fn is_automatic(&self) -> bool {
        self.delay_ticks.is_some() && self.auto_delay == Some(true)
    }

    pub fn is_within_limits(&self) -> bool {
        within(self.interval.map(Interval::span), INTERVAL)
            && within(self.delay_ticks, DELAY_TICKS)
            && within(self.check_ticks, CHECK_TICKS)
            && within(self.sends_per_tick, SENDS_PER_TICK)
            && self.link.is_none_or(|link| link.is_within_limits())
    }
}

/// What is done to the datagrams of one direction. A key that is left out is taken from the layer
/// below, or else does no harm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Impairment {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Spelt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jitter: Option<Spelt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Share>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Share>,
}

impl Impairment {
    pub fn over(self, below: Self) -> Self {
        Self {
            delay: self.delay.or(below.delay),
            jitter: self.jitter.or(below.jitter),
            loss: self.loss.or(below.loss),
            burst: self.burst.or(below.burst),
            duplicates: self.duplicates.or(below.duplicates),
        }
    }

    pub fn delay(&self) -> Span {
        self.delay.unwrap_or_default().0
    }

    pub fn jitter(&self) -> Span {
        self.jitter.unwrap_or_default().0
    }

    pub fn loss(&self) -> Share {
        self.loss.unwrap_or_default()
    }

    pub fn duplicates(&self) -> Share {
        self.duplicates.unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn does_harm(&self) -> bool {
        self.delay().max(self.jitter()) > Span::ZERO || self.loss().max(self.duplicates()) > Share::default()
    }

    fn is_within_limits(&self) -> bool {
        [self.delay(), self.jitter()].iter().all(|time| LINK_TIME.contains(time))
            && self.loss().max(self.duplicates()).fraction() <= 1.0
            && within(self.burst, BURST)
    }
}

/// The keys that are given, as in "delay 15ms, loss 1%".
impl fmt::Display for Impairment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = [
            self.delay.map(|delay| format!("delay {delay}")),
            self.jitter.map(|jitter| format!("jitter {jitter}")),
            self.loss.map(|loss| format!("loss {loss}")),
            self.burst.map(|burst| format!("burst {burst}")),
            self.duplicates.map(|duplicates| format!("duplicates {duplicates}")),
        ];
        out.write_str(&keys.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
