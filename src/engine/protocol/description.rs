//! What a protocol says about itself.
//!
//! Code outside `engine/protocol` never asks which protocol is running. It asks for the property that it depends on,
//! with `settings.protocol.description()`. No field has a default, so a new protocol has to answer every question.

use crate::game::demo;
use crate::model::event::Event;
use crate::model::settings::{DriftControl, Settings, Transport};
use crate::model::units::Span;

/// Everything that the rest of stepgauge needs to know about one protocol.
pub struct Description {
    /// The largest number of peers in a run.
    pub most_peers: usize,
    /// The values that `transport` may have. If there are none, the protocol has a TCP connection of its own, which
    /// can break.
    pub transports: &'static [Transport],
    /// Reads the sequence number of one of its packets. Returns `None` if the packet is malformed or has no number.
    pub sequence_number: fn(&[u8]) -> Option<u64>,
    /// The setting that hides late packets.
    pub margin: Margin,
    /// The value of `delay_ticks` in a profile that leaves it out.
    pub default_delay_ticks: u32,
    /// Whether a peer runs up to `window_ticks` ticks on a guess, and runs them again if the guess was wrong.
    pub rolls_back: bool,
    /// Whether the first peer may say `plays = false`.
    pub allows_dedicated_host: bool,
    /// Whether a joiner that was killed can start again and take its seat back.
    pub allows_rejoining: bool,
    /// The value of `timeout` in a profile that leaves it out.
    pub default_timeout: Span,
    /// Whether a game may use this protocol as a library, through `Match`. The other protocols are here only to be
    /// studied.
    pub can_ship: bool,
    /// The values that `drift_control` may have.
    pub drift_controls: &'static [DriftControl],
    /// The value of `drift_control` in a profile that leaves it out.
    pub default_drift_control: DriftControl,
    /// Whether `delay_ticks` may be `"auto"`.
    pub has_auto_delay: bool,
    /// Whether it sends packets at a steady rate, which `sends_per_tick` sets. Otherwise it sends only for a command or
    /// a periodic state check, which is too seldom to measure a link by.
    pub has_sends_per_tick: bool,
    /// Whether peers compare their states on tick 0. If not, they first do so on tick `check_ticks`.
    pub checks_tick_zero: bool,
    /// What makes a peer stall.
    pub stalls: Stalls,
    /// How it picks the tick on which a command runs.
    pub scheduling: Scheduling,
    /// When it slows a peer down or speeds it up.
    pub adjustments: Adjustments,
    /// The advice to show the user when drift control has slowed a peer because it mistook transit time for drift.
    pub cure_for_transit_as_drift: &'static str,
    /// The values of `check_ticks` that `tune` tries. `None` if checks do not affect timing beyond the work they take.
    pub check_cadences_to_tune: Option<&'static [u32]>,
    /// The flaws that no setting removes, in sentences for `tune` to print. `None` if it has none.
    pub untunable_flaws: Option<&'static str>,
    /// Creates a [`TimingReplay`], which runs the protocol again from a capture's frame and arrival times. `None` if
    /// timing cannot change what the game does.
    pub replay_timing: Option<fn(Settings) -> Box<dyn TimingReplay>>,
    /// The kind of random numbers that the demo game uses under this protocol.
    pub demo_randomness: demo::Randomness,
}

impl Description {
    /// Whether `drift_control` may be set to `control`.
    pub fn has_drift_control(&self, control: DriftControl) -> bool {
        self.drift_controls.contains(&control)
    }

    /// Whether the protocol has a TCP connection of its own, in place of a choice of `transport`.
    pub fn has_its_own_connection(&self) -> bool {
        self.transports.is_empty()
    }

    /// Whether the first peer is a server that sets the pace, and the others buffer its ticks.
    pub fn is_server_paced(&self) -> bool {
        self.margin == Margin::Buffer
    }
}

/// The setting with which a protocol trades command latency for smoothness: the time that it allows for packets to be
/// late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Margin {
    /// `delay_ticks`: commands are issued for a later tick.
    CommandDelay,
    /// `buffer_ticks`: each client runs the server's ticks some time after they arrive. Such a protocol also has the
    /// settings `redundancy` and `catch_up`.
    Buffer,
}

impl Margin {
    /// The setting's name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::CommandDelay => "command delay",
            Self::Buffer => "buffer",
        }
    }

    /// The setting's name in one word, for the head of a column.
    pub fn short_name(self) -> &'static str {
        match self {
            Self::CommandDelay => "delay",
            Self::Buffer => "buffer",
        }
    }
}

/// What makes a peer stop ticking until it hears from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stalls {
    /// A tick does not run until every peer's commands have arrived, for that tick or for the one that is
    /// `Settings::guessed_ticks` earlier.
    ForCommands,
    /// A peer keeps running ticks without hearing from the other, and pauses once `missed_checks` of the other's
    /// periodic check messages in a row have not come in time.
    AfterMissedChecks,
    /// A client waits when the server's next tick has not arrived. The server waits for nobody.
    ForTheServer,
}

/// How a protocol picks the tick on which a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduling {
    /// Every peer runs it exactly `delay_ticks` after its issue, in an order that all peers agree on.
    AfterExactDelay,
    /// The receiver picks the tick, so the command can run late, and peers can disagree on the order.
    ByReceiver,
    /// The server puts it in the next tick that it seals, and every peer runs it on that tick.
    ByServer,
}

/// When a protocol changes a peer's rate to correct drift. That decides what counts as one slowdown or speedup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adjustments {
    /// The rate can change on any tick. One adjustment is counted each time that it departs from the nominal rate.
    Continuous,
    /// The rate is adjusted only when another peer's periodic check message is read. Every check that causes an
    /// adjustment is counted.
    OnChecks,
}

/// Runs a protocol again from the recorded times of frames and arrivals, to show that timing alone explains a run.
pub trait TimingReplay {
    /// Takes the next recorded event. Events of different peers may be interleaved in any way.
    fn add(&mut self, event: &Event);

    /// Whether the replay did the same as the recorded run. `None` if the record has no arrivals to replay.
    fn agrees(&self) -> Option<bool>;
}
