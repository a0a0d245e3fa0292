//! Everything that one peer is told before a run. Times are on its own clock.

use super::Habits;
use crate::event::Absence;
use crate::pacer::Spec;
use crate::settings::{Change, Settings};
use crate::units::{PeerId, Span, Time};

pub struct Setup {
    pub me: PeerId,
    /// When each peer's first frame is.
    pub starts: Vec<Time>,
    /// Every peer's.
    pub pacers: Vec<Spec>,
    pub seed: u64,
    pub settings: Settings,
    /// Loss is counted from here.
    pub warm: Time,
    /// Added to what a tick really costs.
    pub work: Span,
    /// Added again on a check.
    pub check_work: Span,
    pub habits: Habits,
    pub script: Vec<(Time, Cue)>,
}

/// Something that the profile makes a peer do.
#[derive(Clone, Copy, Debug)]
pub enum Cue {
    Away {
        why: Absence,
        until: Time,
    },
    Change(Change),
    Leave,
    /// Classic's connection breaks.
    Break,
}
