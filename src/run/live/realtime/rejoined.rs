//! What lets a client that was killed and started again continue its own record.
//!
//! Such a client runs the game again from tick 0. Its record already has the ticks of its earlier life, so their events
//! are left out the second time, and the record reads as one long absence followed by a fast-forward.

use crate::formats::profile::{IncidentKind, Profile};
use crate::model::event::{Absence, Kind};
use crate::model::units::{HOST, PeerId, Tick, Time};
use crate::run::live::telemetry::batch::{Batch, Context};

/// What a restarted client's record already holds, and how much of that the client has run again.
#[derive(Default)]
pub struct Rejoined {
    /// What this client numbers its packets from in the recorded events.
    pub first_number: u64,
    /// The time of the record's last event, on this peer's clock.
    recorded_until: Time,
    /// The first tick that the record lacks.
    first_new_tick: Tick,
    /// The next tick that this client will run.
    next_tick: Tick,
    /// How many of the record's commands, changes of settings and departures have yet to come again. They are counted,
    /// and not told by their tick, because a record can break off in the middle of a tick.
    commands: u64,
    changes: u64,
    departures: u64,
}

impl Rejoined {
    /// Reads the `batches` of the client's earlier events, in a run of `peers` peers. Returns `None` if they are damaged.
    pub fn after(batches: &[Batch], peers: usize, first_number: u64) -> Option<Self> {
        let mut this = Self { first_number, ..Self::default() };
        let mut context = Context::default();
        for batch in batches {
            for event in batch.events(&mut context, peers)? {
                this.recorded_until = this.recorded_until.max(event.time);
                match event.kind {
                    Kind::Tick { tick, .. } => this.first_new_tick = tick + 1,
                    Kind::Command { .. } => this.commands += 1,
                    Kind::Settings { .. } => this.changes += 1,
                    Kind::Left { .. } => this.departures += 1,
                    _ => {}
                }
            }
        }
        Some(this)
    }

    /// Returns `profile` as the client `me` has to follow it if it starts at `now`: without what it has already done.
    pub fn remaining_profile(&self, profile: &Profile, me: PeerId, now: Time) -> Profile {
        let mut profile = profile.clone();
        profile.events.retain(|event| event.kind != IncidentKind::Set || event.during().start > now);
        profile.peers[me].start = profile.peers[me].start.max(now.since_start());
        profile.peers[me].habits.commands_at.retain(|&tick| tick >= self.first_new_tick);
        profile
    }

    /// The events with which the record goes on, if the client starts at `now` on its own clock.
    pub fn first_events(&self, now: Time) -> [(Time, Kind); 2] {
        let since = self.recorded_until.min(now);
        [
            (since, Kind::Away { why: Absence::Restart, span_ns: now - since }),
            (now, Kind::Rejoined { other: HOST }),
        ]
    }

    /// Takes the client's next event, and returns whether the record lacks it.
    pub fn is_new(&mut self, kind: &Kind) -> bool {
        let has_caught_up = self.next_tick >= self.first_new_tick;
        let repeats_left = match *kind {
            Kind::Tick { tick, .. } => {
                self.next_tick = tick + 1;
                return has_caught_up;
            }
            Kind::Frame { .. } | Kind::Buffered { .. } | Kind::Stall { .. } => return has_caught_up,
            Kind::Command { .. } => &mut self.commands,
            Kind::Settings { .. } => &mut self.changes,
            Kind::Left { .. } => &mut self.departures,
            _ => return true,
        };
        let is_new = *repeats_left == 0;
        *repeats_left = repeats_left.saturating_sub(1);
        is_new
    }
}
