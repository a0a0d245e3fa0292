//! The one analysis. Plots, terminal output and JSON all take their numbers from here.
//!
//! It reads events as a stream. Each peer's must be in order, and the result is the same however
//! the peers are interleaved, so every device of a run and every later `report` agree.

mod clock;
mod commands;
mod conditions;
mod diagnosis;
mod distribution;
mod hitch;
mod record;
mod sample;
mod series;
mod states;
mod stored;
mod summary;
mod suspect;
mod tally;
mod timeline;
mod tracks;
mod unmeasured;

pub use clock::WANDER;
pub use commands::Milestone;
pub use conditions::Conditions;
pub use diagnosis::{Diagnosis, Flaw};
pub use distribution::{Distribution, Metric, PER_UNIT, Stats};
pub use hitch::Cause;
pub use sample::{Fact, Quantity, Sample};
pub use series::Bucket;
pub use states::Desync;
pub use summary::{Finding, FindingKind, LinkIs, MAX_HITCH_SHARE, PeerSummary, SegmentSummary, Summary};
pub use suspect::{Evidence, Fields, differing, draws};
pub use timeline::{Hitch, Lane, Line, Mark};

use crate::capture::{CaptureError, Device, Header, PacerIs, Reader};
use crate::event::{EndReason, Event, Kind};
use crate::pacer::{Reach, Spec};
use crate::profile::Profile;
use crate::settings::{Impairment, Protocol, Settings};
use crate::units::{MAX_PEERS, PeerId, Span, Tick, Time};
use commands::{Lives, Orders};
use record::Record;
use states::States;
use std::collections::{BTreeMap, VecDeque};
use tracks::Tracks;

/// Ticks and classic's commands that wait for another peer's.
const MAX_HELD: usize = 2_000_000;

/// The part of a run between two changes.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub from_tick: Tick,
    /// When the first peer whose events have come got there. Only plots use it.
    pub from: Time,
    pub settings: Settings,
    /// The shared `[link]`.
    pub link: Impairment,
    /// What each peer's pacer makes of the interval.
    reach: [Reach; MAX_PEERS],
}

impl Segment {
    fn new(header: &Header, from_tick: Tick, from: Time, settings: Settings, link: Impairment) -> Self {
        let pacers = header.pacers();
        let reach = std::array::from_fn(|peer| {
            pacers.get(peer).map(|pacer| pacer.reach(settings.interval)).unwrap_or_default()
        });
        Self { from_tick, from, settings, link, reach }
    }
}

pub struct Analysis {
    header: Header,
    records: Vec<Record>,
    segments: Vec<Segment>,
    tracks: Tracks,
    states: States,
    orders: Orders,
    lives: Option<Lives>,
    departures: BTreeMap<PeerId, (Tick, EndReason)>,
    marks: Option<VecDeque<(Time, Mark)>>,
    end: Option<EndReason>,
}

impl Analysis {
    pub fn new(header: Header) -> Self {
        let (profile, peers) = (&header.profile, header.profile.peers.len());
        let mut analysis = Self {
            records: (0..peers).map(|peer| Record::new(profile, peer)).collect(),
            segments: vec![Segment::new(&header, 0, Time::ZERO, profile.settings, profile.link)],
            tracks: Tracks::new(peers),
            states: States::new(peers),
            orders: Orders::default(),
            lives: None,
            departures: BTreeMap::new(),
            marks: None,
            end: None,
            header,
        };
        for absent in (0..peers).filter(|&peer| !analysis.header.has_events_of(peer)) {
            analysis.records[absent].finished = Some(EndReason::Torn);
            analysis.tracks.end(absent, false);
        }
        analysis
    }

    /// Also keeps what the plots need.
    pub fn with_plots(header: Header) -> Self {
        let mut analysis =
            Self { marks: Some(VecDeque::new()), lives: Some(Lives::default()), ..Self::new(header) };
        analysis.records.iter_mut().for_each(|record| record.lane = Some(Lane::default()));
        analysis
    }

    /// Also keeps each value, until `next_sample` takes it.
    pub fn with_samples(mut self) -> Self {
        self.records.iter_mut().for_each(|record| record.samples = Some(VecDeque::new()));
        self
    }

    /// One peer's samples of one kind are in order.
    pub fn next_sample(&mut self) -> Option<Sample> {
        self.records.iter_mut().find_map(|record| record.samples.as_mut()?.pop_front())
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The rate of the callbacks that paced `peer` for most of the run or of a segment, if real ones did.
    fn refresh_seen(&self, peer: PeerId, segment: Option<usize>) -> Option<f64> {
        let is_paced = self.header.devices[peer].pacer_is == PacerIs::Native
            && self.header.profile.peers[peer].pacer.follows_a_display();
        self.records[peer].spells.conditions(segment).filter(|_| is_paced)?.refresh_hz
    }

    /// As it was in the run or in a segment. A phone may change its display's rate after pairing.
    pub fn device(&self, peer: PeerId, segment: Option<usize>) -> Device {
        let paired = self.header.devices[peer].clone();
        Device { refresh_hz: self.refresh_seen(peer, segment).or(paired.refresh_hz), ..paired }
    }

    /// With the displays and timers that paced the run or a segment, so that `sim` models those.
    pub fn profile_on_its_devices(&self, segment: Option<usize>) -> Profile {
        let mut profile = self.header.profile.clone();
        profile
            .peers
            .iter_mut()
            .enumerate()
            .for_each(|(peer, player)| self.device(peer, segment).fit(player));
        profile
    }

    fn pacer(&self, peer: PeerId, segment: usize) -> Spec {
        let paired = self.header.pacers()[peer];
        Spec { refresh_hz: self.refresh_seen(peer, Some(segment)).unwrap_or(paired.refresh_hz), ..paired }
    }

    fn reach(&self, peer: PeerId, index: usize) -> Reach {
        let segment = &self.segments[index];
        match self.refresh_seen(peer, Some(index)) {
            Some(_) => self.pacer(peer, index).reach(segment.settings.interval),
            None => segment.reach[peer],
        }
    }

    /// A phone that has said that it is in the background.
    pub fn in_background(&self) -> Option<PeerId> {
        self.playing().find(|&peer| self.records[peer].spells.now.is_some_and(|now| now.background))
    }

    /// Empty without plots.
    pub fn lanes(&self) -> impl Iterator<Item = (PeerId, &Lane)> {
        self.records.iter().filter_map(|record| record.lane.as_ref()).enumerate()
    }

    /// The longest first. Empty without plots.
    pub fn worst_hitches(&self) -> Vec<(PeerId, Hitch)> {
        let mut worst: Vec<_> = self
            .lanes()
            .flat_map(|(peer, lane)| lane.worst.iter().map(move |&hitch| (peer, hitch)))
            .collect();
        worst.sort_by_key(|(_, hitch)| -hitch.gap.length);
        worst
    }

    /// The newest commands: issuer, number and milestones. Empty without plots.
    pub fn lives(&self) -> impl Iterator<Item = (PeerId, u64, &[Milestone])> {
        self.lives.iter().flat_map(Lives::all)
    }

    pub fn marks(&self) -> impl Iterator<Item = (Time, Mark)> {
        self.marks.iter().flatten().copied()
    }

    /// `None` while the run goes on.
    pub fn end_reason(&self) -> Option<EndReason> {
        self.end
    }

    /// How far the events reach.
    pub fn reached(&self) -> Time {
        self.records.iter().map(|record| record.reached).max().unwrap_or_default()
    }

    /// The peers that are still playing, and whose events are more than `lag` behind the others'.
    pub fn behind(&self, lag: Span) -> impl Iterator<Item = PeerId> {
        self.playing().filter(move |&peer| self.reached() - self.records[peer].reached > lag)
    }

    /// A peer whose silence is holding the run up.
    pub fn paused_for(&self) -> Option<PeerId> {
        // A peer that has gone silent may itself have said last that it heard nothing.
        let heard_last = self.playing().filter(|&peer| self.behind(Span::secs(1)).all(|late| late != peer));
        heard_last
            .flat_map(|peer| self.playing().filter(move |&other| self.records[peer].silent[other]))
            .next()
    }

    /// The gap that a peer is in at the end of its record, if it is long enough for a hitch.
    pub fn unfinished_gap(&self, peer: PeerId) -> Option<(Time, Time)> {
        let record = &self.records[peer];
        record.unfinished.map(|(_, gap)| (record.reached - gap, record.reached))
    }

    fn playing(&self) -> impl Iterator<Item = PeerId> {
        (0..self.records.len()).filter(|&peer| !self.has_finished(peer) && !self.has_left(peer))
    }

    /// The most by which any peer's times can be off the common clock.
    pub fn clock_uncertainty(&self) -> Option<Span> {
        self.records
            .iter()
            .filter_map(|record| record.uncertainty)
            .max()
            .filter(|_| !self.is_by_wall_clocks())
    }

    fn is_by_wall_clocks(&self) -> bool {
        self.header.own_loop.as_ref().is_some_and(|own| own.by_wall_clocks)
    }

    /// Whether this peer's last event is in.
    pub fn has_finished(&self, peer: PeerId) -> bool {
        self.records[peer].finished.is_some()
    }

    /// Whether the game has gone on without this peer.
    pub fn has_left(&self, peer: PeerId) -> bool {
        self.departures.contains_key(&peer)
    }

    /// Takes an event that [`Event::is_possible`], and returns its time on the common clock.
    pub fn add(&mut self, event: &Event) -> Time {
        let peer = event.peer;
        let before = self.records[peer].spells.now;
        let (time, point) = self.records[peer].add(event);
        if let Some(lives) = &mut self.lives {
            lives.add(event, time);
        }
        match event.kind {
            Kind::Command { .. } if self.header.profile.settings.protocol == Protocol::Classic => {
                self.orders.add(event)
            }
            Kind::Jam { .. } => self.mark(time, Mark::Jam { peer }),
            Kind::Deadlock { .. } => self.mark(time, Mark::Deadlock { peer }),
            Kind::Settings { from_tick, ref changes }
                if self.records[peer].segment() == self.segments.len() =>
            {
                let before = self.segments[self.segments.len() - 1].link;
                let link = changes
                    .iter()
                    .filter_map(|change| change.link)
                    .fold(before, |link, change| change.over(link));
                self.mark(time, Mark::Segment(self.segments.len()));
                self.segments.push(Segment::new(
                    &self.header,
                    from_tick,
                    time,
                    self.records[peer].settings(),
                    link,
                ));
            }
            Kind::Condition(now) => before
                .iter()
                .flat_map(|&before| Mark::of_change(peer, before, now))
                .for_each(|mark| self.mark(time, mark)),
            Kind::Pause { .. } => self.mark(time, Mark::Pause { peer }),
            Kind::Resume { .. } => self.mark(time, Mark::Resume { peer }),
            Kind::Left { other, tick, reason } if !self.has_left(other) => {
                self.departures.insert(other, (tick, reason));
                self.states.peer_left(other, tick);
                self.tracks.peer_left(other, tick);
                self.mark(time, Mark::Left { peer: other });
            }
            Kind::Mismatch { at_tick, .. } => self.states.detected(at_tick),
            Kind::Snapshot { tick, ref fields } => self.states.add_snapshot(peer, tick, fields),
            Kind::Finished { .. } => {
                self.tracks.end(peer, self.records[peer].ended_unhindered());
                self.join();
            }
            _ => {}
        }
        if let Some(point) = point {
            self.tracks.push(peer, point);
            self.join();
        }
        time
    }

    /// A state that was worked out, and not recorded.
    pub fn add_snapshot(&mut self, peer: PeerId, tick: Tick, fields: &Fields) {
        self.states.add_snapshot(peer, tick, fields);
    }

    /// The first tick whose recorded hashes differ.
    pub fn split_tick(&self) -> Option<Tick> {
        self.states.split_tick()
    }

    /// Whether a check or the recorded hashes have shown a desync.
    pub fn has_desync(&self) -> bool {
        self.states.is_known()
    }

    /// No more events will come.
    pub fn end(&mut self, reason: EndReason) {
        self.end = Some(reason);
        (0..self.records.len()).for_each(|peer| self.tracks.end(peer, self.records[peer].ended_unhindered()));
        self.join();
    }

    /// The next event of a capture, if there is room for it.
    pub fn next_of(&self, reader: &mut Reader<'_>) -> Result<Option<Event>, CaptureError> {
        if self.tracks.held() + self.orders.held() > MAX_HELD {
            return Err(reader.error(
                "one peer's record is more than 2,000,000 ticks ahead of another's",
                "give a file and not a pipe, or cut it before this line",
            ));
        }
        reader.next_event()
    }

    /// Reads the rest of a capture.
    pub fn read(&mut self, reader: &mut Reader<'_>) -> Result<(), CaptureError> {
        while let Some(event) = self.next_of(reader)? {
            self.add(&event);
        }
        self.end(reader.end_reason());
        Ok(())
    }

    fn mark(&mut self, time: Time, mark: Mark) {
        if let Some(marks) = &mut self.marks {
            timeline::push_mark(marks, (time, mark));
        }
    }

    /// Works out all that needs more than one peer's record, as far as the records reach.
    fn join(&mut self) {
        while let Some(placed) = self.tracks.next_placed() {
            let record = &mut self.records[placed.peer];
            if let Some(drift) = placed.drift {
                record.add_drift(&placed.point, drift);
            }
            record.note_hitch(&placed.point, placed.peer_was_late_in.is_some());
            if let Some(segment) = placed.peer_was_late_in {
                record.blame_peer(placed.point.tick, segment);
            }
        }
        while let Some((tick, time, hashes)) = self.tracks.next_hashes() {
            self.states.compare(tick, hashes, self.records.len());
            if self.header.own_loop.is_some() {
                self.states.forget_good_snapshots(tick);
            }
            let splits = self.states.split_tick() == Some(tick);
            self.orders.pass(tick, splits);
            if splits {
                self.mark(time, Mark::Desync);
            }
        }
        self.tracks.trim();
    }
}
