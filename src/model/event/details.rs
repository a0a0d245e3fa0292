//! The enums and small structs that events carry as fields.

use crate::model::settings::named;
use crate::model::units::{PeerId, Tick};
use serde::{Deserialize, Serialize};

named! {
    /// Why a run ended, or why one peer's part in it did.
    EndReason {
        /// The run reached the profile's duration.
        Duration = "duration",
        /// The user, or the game, stopped the run.
        Stopped = "stopped",
        /// A peer left the run or closed its connection.
        PeerLeft = "peer-left",
        /// Nothing was heard from a peer for longer than the timeout.
        Timeout = "timeout",
        /// The recorded events stop without one that says why the run ended, as they do after a crash.
        Torn = "torn",
    }
}

impl EndReason {
    /// Returns whether the run ended as intended, and was not cut short by a failure.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Duration | Self::Stopped)
    }
}

named! {
    /// Why a peer's thread did not run for a while.
    Absence {
        /// A `freeze` event in the profile suspended the thread.
        Freeze = "freeze",
        /// The app was in the background, either really or by a `background` event in the profile.
        Background = "background",
        /// The system woke the thread far too late. The profile did not ask for this.
        Overslept = "overslept",
        /// The program was killed, and was started again.
        Restart = "restart",
    }
}

named! {
    /// What took the time stamps of the packets that arrived at a device.
    Stamps {
        /// The system's kernel stamped each packet as it came in, so a busy program does not lengthen any delay.
        Kernel = "kernel",
        /// The program read its clock when it took each packet from the socket.
        Program = "program",
        /// The kernel stamped some packets, and the program the others.
        Mixed = "mixed",
    }
}

named! {
    /// How hot a phone is, on one scale for both Android and iOS.
    Thermal {
        /// The phone is at its normal temperature.
        Nominal = "nominal",
        /// The phone is slightly warm. iOS calls this level "fair".
        Light = "light",
        /// The system is throttling moderately. Only Android reports this level.
        Moderate = "moderate",
        /// The system is throttling heavily. iOS calls this level "serious".
        Severe = "severe",
        /// The system is doing all that it can to cool down.
        Critical = "critical",
    }
}

/// The state that a phone's system reports. A field is `None` if the system has not reported it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    /// Whether the app is in the background.
    pub background: bool,
    /// The frame rate that the app asked the system for.
    pub asked_hz: Option<f64>,
    /// The measured rate of the display's callbacks.
    pub refresh_hz: Option<f64>,
    pub thermal: Option<Thermal>,
    /// Whether the phone's battery-saving mode is on.
    pub low_power: Option<bool>,
    /// Whether the app holds Android's low-latency Wi-Fi lock.
    pub wifi_lock: Option<bool>,
}

named! {
    /// A step that a command passes on its way from being issued to being run. Only the classic protocol has the four
    /// steps from `Answered` to `Scheduled`, in which its two peers agree on the tick that the command will run on.
    Stage {
        /// The issuer sent the command.
        Issued = "issued",
        /// The other peer received the command and sent it back, perhaps with a later target tick.
        Answered = "answered",
        /// The issuer received that answer.
        Agreed = "agreed",
        /// A peer listed the command in a check message, which it sends to the other peer every `check_ticks` ticks.
        Announced = "announced",
        /// A peer found that the first command in its own announced queue has the same target tick as the first in the
        /// other peer's, and queued its own to be run.
        Scheduled = "scheduled",
        /// The issuer heard that every other peer has the command.
        Delivered = "delivered",
        /// The game ran the command.
        Run = "run",
    }
}

/// Identifies a command, and gives the tick that it is currently meant to run on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandId {
    pub issuer: PeerId,
    /// The command's sequence number among those of its issuer.
    pub number: u64,
    pub issued_tick: Tick,
    /// The tick that the command is meant to run on. The classic protocol may postpone it at a later [`Stage`].
    pub target_tick: Tick,
}

/// The numbers of datagrams that a peer has discarded, by reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refused {
    /// Datagrams that were too short or too long to be stepgauge's, or were authentic but could not be parsed.
    pub malformed: u64,
    /// Authentic datagrams that had been received before. This includes the duplicates that a link makes.
    pub replayed: u64,
    /// Datagrams that were not signed by a peer of this run.
    pub stranger: u64,
}

impl Refused {
    pub fn total(&self) -> u64 {
        self.malformed.saturating_add(self.replayed).saturating_add(self.stranger)
    }
}
