//! The figures that decide whether play was smooth, and their limits.

use serde::Serialize;

/// The largest share of hitches that is still smooth. It limits both their share of the gaps between ticks and their
/// share of the time.
pub const MAX_HITCH_SHARE: f64 = 0.005;
/// The largest share of a client's ticks that may run in bursts, in smooth play.
pub const MAX_FAST_FORWARD_SHARE: f64 = 0.005;
/// The furthest that speed may be from 1 in smooth play.
const MAX_SPEED_ERROR: f64 = 0.01;

/// The figures of one peer that a verdict on smoothness rests on. What was not measured is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Smoothness {
    /// Game time divided by real time.
    pub speed: Option<f64>,
    /// The share of the gaps between ticks that were hitches.
    pub hitch_share: Option<f64>,
    /// The share of the time that was lost to hitches.
    pub hitch_time_share: Option<f64>,
    /// The share of the time that was spent waiting for another peer.
    pub stall_share: Option<f64>,
    /// The share of the ticks that ran in a burst, to catch up with a server. Only a server's clients have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fast_forward_share: Option<f64>,
}

impl Smoothness {
    /// Whether hitches exceed [`MAX_HITCH_SHARE`], either as a share of the gaps between ticks or as a share of the
    /// time.
    pub fn hitches_too_much(&self) -> bool {
        [self.hitch_share, self.hitch_time_share].iter().any(|&share| share > Some(MAX_HITCH_SHARE))
    }

    pub fn fast_forwards_too_much(&self) -> bool {
        self.fast_forward_share > Some(MAX_FAST_FORWARD_SHARE)
    }

    /// Whether every figure that was measured is within its limit.
    pub fn is_smooth(&self) -> bool {
        !self.hitches_too_much() && !self.is_off_speed() && !self.fast_forwards_too_much()
    }

    /// The share of real time by which the game fell behind or ran ahead.
    pub fn speed_error(&self) -> Option<f64> {
        self.speed.map(|speed| (speed - 1.0).abs())
    }

    /// Whether the game ran too slow or too fast to be smooth.
    pub fn is_off_speed(&self) -> bool {
        self.speed_error() > Some(MAX_SPEED_ERROR)
    }

    /// How close play is to the limits of smoothness. The shares of hitches and of fast-forwards and the speed error are
    /// each divided by their limit, and the largest result is returned. Play is smooth if it is at most 1.
    pub fn strain(&self) -> Option<f64> {
        let hitches = self.hitch_share?.max(self.hitch_time_share?) / MAX_HITCH_SHARE;
        let fast_forwards = self.fast_forward_share.unwrap_or(0.0) / MAX_FAST_FORWARD_SHARE;
        Some(hitches.max(fast_forwards).max(self.speed_error()? / MAX_SPEED_ERROR))
    }
}
