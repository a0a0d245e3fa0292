//! Turns the events of a peer that rolls back into those of one that ran each tick once, with its final commands and
//! state. `replay` and `diff` can then treat both alike.

use crate::analysis::Guesses;
use crate::formats::capture::Header;
use crate::model::event::{EndReason, Event, Events, EventsError, Hash, Kind};
use crate::model::units::{PeerId, Span, Tick, Time};
use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;

/// The most commands, snapshots and changes that wait for their ticks. Further ones are left out.
const MOST_WAITING: usize = 1_000_000;

/// The confirmed events of one peer.
pub struct ConfirmedEvents {
    peer: PeerId,
    /// Whether the peer records a tick's commands and fields anew each time that it runs, as a game's own netcode does.
    /// Our engine records each command once, and only final states.
    records_anew: bool,
    hashes: Guesses<Hash>,
    /// The events that belong to ticks which are not final yet, keyed by the tick and then by their order.
    waiting: BTreeMap<(Tick, u64), Kind>,
    events_taken: u64,
    last_time: Time,
    ready: VecDeque<Kind>,
    next_seq: u64,
}

impl ConfirmedEvents {
    pub fn new(header: &Header, peer: PeerId) -> Self {
        Self {
            peer,
            records_anew: header.has_own_netcode(),
            hashes: Guesses::new(header),
            waiting: BTreeMap::new(),
            events_taken: 0,
            last_time: Time::ZERO,
            ready: VecDeque::new(),
            next_seq: 0,
        }
    }

    /// Takes the peer's next event.
    pub fn add(&mut self, event: &Event) {
        self.events_taken += 1;
        self.last_time = self.last_time.max(event.time);
        self.hashes.follow(&event.kind);
        match event.kind {
            Kind::Tick { tick, hash, .. } => self.hashes.push(tick, hash),
            Kind::RanAgain { tick, hash, .. } | Kind::Confirmed { tick, hash: hash @ Some(_) } => {
                self.hashes.replace(tick, hash);
            }
            Kind::Rollback { tick, .. } if self.records_anew => {
                let is_undone = |_: &_, kind: &mut Kind| !matches!(kind, Kind::Settings { .. });
                self.waiting.extract_if((tick, 0).., is_undone).for_each(drop);
            }
            Kind::Command { tick, .. } | Kind::Settings { from_tick: tick, .. } => self.hold(tick, event),
            Kind::Snapshot { tick, .. } if self.records_anew => self.hold(tick, event),
            _ => {}
        }
        self.release();
        let is_engines_snapshot = matches!(event.kind, Kind::Snapshot { .. }) && !self.records_anew;
        if is_engines_snapshot
            || matches!(event.kind, Kind::Left { .. } | Kind::Mismatch { .. } | Kind::Finished { .. })
        {
            self.ready.push_back(event.kind.clone());
        }
    }

    /// Notes that the peer has no more events.
    pub fn end(&mut self) {
        self.hashes.decide();
        self.release();
    }

    fn hold(&mut self, tick: Tick, event: &Event) {
        if self.waiting.len() < MOST_WAITING {
            self.waiting.insert((tick, self.events_taken), event.kind.clone());
        }
    }

    /// Makes the events of the ticks that have become final ready.
    fn release(&mut self) {
        while let Some((tick, hash)) = self.hashes.pop_final() {
            let waiting = self.waiting.extract_if(..=(tick, u64::MAX), |_, _| true);
            let mut events: Vec<_> = waiting.map(|(_, kind)| kind).collect();
            if !self.records_anew {
                // The commands were recorded as they arrived, and ran in order of peer.
                events.sort_by_key(Kind::other_peer);
            }
            self.ready.extend(events);
            self.ready.push_back(Kind::Tick {
                tick,
                hash,
                work_ns: Span::ZERO,
                adjust_ppm: 0,
                catch_up_ppm: 0,
            });
        }
    }

    /// Takes the next event that is ready. Its time means nothing, except that it never goes back.
    pub fn pop(&mut self) -> Option<Event> {
        let kind = self.ready.pop_front()?;
        self.next_seq += 1;
        Some(Event { peer: self.peer, seq: self.next_seq - 1, time: self.last_time, kind })
    }
}

/// Whether the run that `header` describes may have ticks that ran more than once.
pub fn may_roll_back(header: &Header) -> bool {
    header.has_own_netcode() || header.profile.settings.protocol.description().rolls_back
}

/// Reads `events`, and passes `each` the confirmed events of every peer until it returns `Break`.
pub fn read_confirmed(
    header: &Header,
    events: &Events,
    each: &mut dyn FnMut(&Event) -> ControlFlow<()>,
) -> Result<EndReason, EventsError> {
    if !may_roll_back(header) {
        return events(each);
    }
    let mut peers: Vec<_> =
        PeerId::all(header.devices.len()).map(|peer| ConfirmedEvents::new(header, peer)).collect();
    let mut pass_on =
        |peer: &mut ConfirmedEvents| std::iter::from_fn(|| peer.pop()).try_for_each(|event| each(&event));
    let reason = events(&mut |event| {
        peers[event.peer].add(event);
        pass_on(&mut peers[event.peer])
    })?;
    for peer in &mut peers {
        peer.end();
        let _ = pass_on(peer);
    }
    Ok(reason)
}
