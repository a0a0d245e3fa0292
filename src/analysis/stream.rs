//! The [`Analysis`] itself, and how it takes in a run's stream of events.

use super::commands::{CommandOrder, CommandTimelines};
use super::history::History;
use super::hitch::Cause;
use super::link::Transits;
use super::metrics::{Chart, charts};
use super::packet_log::PacketLog;
use super::record::Record;
use super::sample::Sample;
use super::segment::Segment;
use super::states::States;
use super::suspect::Fields;
use super::tally::Tally;
use super::timeline::{self, Mark, PeerPlots};
use super::tracks::{TickHashes, Tracks};
use crate::engine::protocol::Scheduling;
use crate::formats::capture::{CaptureError, Header, Reader};
use crate::model::event::{EndReason, Event, Kind};
use crate::model::settings::{Change, LinkSettings, Protocol, Settings};
use crate::model::units::{HOST, PeerId, Span, Tick, Time};
use std::collections::{BTreeMap, VecDeque};

/// The most ticks, commands and packets that may be buffered while they wait for a slower peer's events. It bounds the memory
/// that reading a capture takes.
const MAX_HELD: usize = 2_000_000;

/// When and why a joiner left the game.
#[derive(Clone, Copy)]
pub(super) struct Left {
    /// The first tick that ran without the joiner.
    pub tick: Tick,
    pub reason: EndReason,
}

/// All that is known about a run so far. Give it events with [`Self::add`], and read figures with [`Self::summary`].
pub struct Analysis {
    pub(super) header: Header,
    /// For each peer, what its own events show.
    pub(super) records: Vec<Record>,
    pub(super) segments: Vec<Segment>,
    /// The recent ticks of all peers, for figures that compare one peer with another.
    tracks: Tracks,
    /// The recent packets of all peers, and what each direction of each link has shown.
    pub(super) transits: Transits,
    /// The comparison of the peers' hashes and snapshots, which finds a desync.
    pub(super) states: States,
    /// The comparison of the commands that the peers ran. It is given commands only under a protocol in which peers can
    /// run them on different ticks or in a different order.
    pub(super) command_order: CommandOrder,
    /// The progress of recent commands. `None` unless plots are kept.
    pub(super) command_timelines: Option<CommandTimelines>,
    /// What became of each recent packet. `None` unless plots are kept.
    pub(super) packet_log: Option<PacketLog>,
    /// The joiners that the rest played on without.
    pub(super) departures: BTreeMap<PeerId, Left>,
    /// The events that are marked on every plot, such as pauses and a desync. `None` unless plots are kept.
    pub(super) marks: Option<VecDeque<(Time, Mark)>>,
    /// The profile's changes to single peers' links that have not taken effect yet, with the next one last.
    coming_link_changes: Vec<(PeerId, LinkSettings)>,
    /// Those that have taken effect, in order, each with the index of the segment that it began.
    pub(super) made_link_changes: Vec<(usize, PeerId, LinkSettings)>,
    /// The only peer whose events will come. It is set on a joiner that is not sent the others' events during the run.
    pub(super) only_peer: Option<PeerId>,
    /// Why the run ended. `None` while it goes on.
    pub(super) end: Option<EndReason>,
}

impl Analysis {
    /// Starts an analysis of the run that `header` describes. It keeps only what the summary needs.
    pub fn new(header: Header) -> Self {
        let profile = &header.profile;
        let peers = profile.peers.len();
        let mut events: Vec<_> = profile.events.iter().collect();
        events.sort_by_key(|event| event.at);
        let mut analysis = Self {
            coming_link_changes: events
                .iter()
                .rev()
                .filter_map(|event| event.peer.zip(event.change.link))
                .collect(),
            made_link_changes: Vec::new(),
            records: PeerId::all(peers).map(|peer| Record::new(&header, peer)).collect(),
            segments: vec![Segment::new(&header, Tick::ZERO, Time::ZERO, profile.settings, profile.link)],
            tracks: Tracks::new(peers, profile.settings.protocol.description().is_server_paced()),
            transits: Transits::new(&header),
            states: States::new(peers),
            command_order: CommandOrder::default(),
            command_timelines: None,
            packet_log: None,
            departures: BTreeMap::new(),
            marks: None,
            only_peer: None,
            end: None,
            header,
        };
        for peer in PeerId::all(peers) {
            if !analysis.header.has_events_of(peer) {
                analysis.expect_no_events_from(peer);
            }
        }
        analysis
    }

    /// Starts an analysis that will be given only the events of `me`. It does not buffer ticks for comparison with
    /// the other peers, so its memory does not grow.
    pub fn of_one_peer(header: Header, me: PeerId) -> Self {
        let mut analysis = Self { only_peer: Some(me), ..Self::new(header) };
        for other in PeerId::all(analysis.records.len()).filter(|&peer| peer != me) {
            analysis.expect_no_events_from(other);
        }
        analysis
    }

    pub fn is_of_one_peer(&self) -> bool {
        self.only_peer.is_some()
    }

    fn expect_no_events_from(&mut self, absent: PeerId) {
        self.records[absent].finished = Some(EndReason::Torn);
        self.tracks.end(absent, false);
        self.transits.end(absent);
    }

    /// Starts an analysis that also keeps the values over time that plots and incidents need.
    pub fn with_plots(header: Header) -> Self {
        let mut analysis = Self {
            marks: Some(VecDeque::new()),
            command_timelines: Some(CommandTimelines::default()),
            packet_log: Some(PacketLog::new(&header)),
            ..Self::new(header)
        };
        for record in &mut analysis.records {
            record.lane = Some(PeerPlots::default());
        }
        analysis
    }

    /// Starts an analysis that keeps the plots, and also the measurements that [`Self::range`] needs.
    pub fn with_history(header: Header) -> Self {
        let mut analysis = Self::with_plots(header);
        let peers = analysis.records.len();
        for record in &mut analysis.records {
            record.history = Some(History::new(peers));
        }
        analysis
    }

    /// Makes the analysis also queue every single measurement, until [`Self::next_sample`] takes it.
    pub fn with_samples(mut self) -> Self {
        for record in &mut self.records {
            record.samples = Some(VecDeque::new());
        }
        self
    }

    /// Takes the next queued measurement. Samples of the same peer and kind come in order of time.
    pub fn next_sample(&mut self) -> Option<Sample> {
        self.records.iter_mut().find_map(|record| record.samples.as_mut()?.pop_front())
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The charts that this run has, from top to bottom.
    pub fn charts(&self) -> Vec<&'static Chart> {
        charts(self.protocol())
    }

    /// The run's protocol. A recorded game that confirms its ticks or rolls back has rollback, whatever it declares.
    pub fn protocol(&self) -> Protocol {
        let rolls_back = self.records.iter().any(|record| record.hashes.rolls_back());
        if rolls_back { Protocol::Rollback } else { self.header.profile.settings.protocol }
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Why the run ended. `None` while it goes on.
    pub fn end_reason(&self) -> Option<EndReason> {
        self.end
    }

    /// Whether a peer's record has ended, so that no more of its events will come.
    pub fn has_finished(&self, peer: PeerId) -> bool {
        self.records[peer].finished.is_some()
    }

    /// The most time that any player has lost so far to hitches that came from waiting for another peer.
    pub fn most_time_lost_waiting(&self) -> Span {
        let players = self.records.iter().zip(&self.header.profile.peers).filter(|(_, peer)| peer.plays);
        let lost =
            |tally: &Tally| tally.time_lost[Cause::Network as usize] + tally.time_lost[Cause::Peer as usize];
        let total = |record: &Record| record.tallies.iter().fold(Span::ZERO, |sum, tally| sum + lost(tally));
        players.map(|(record, _)| total(record)).max().unwrap_or_default()
    }

    /// Whether the other peers have played on without `peer`.
    pub fn has_left(&self, peer: PeerId) -> bool {
        self.departures.contains_key(&peer)
    }

    /// Analyses one event and returns its time on the common clock. The event must pass [`Event::is_possible`].
    pub fn add(&mut self, event: &Event) -> Time {
        let peer = event.peer;
        let previous_condition = self.records[peer].condition_log.now;
        let notes_before = self.records[peer].notes.len();
        let (time, point) = self.records[peer].add(event);
        let has_final_hashes = self.take_final_hashes(peer, time);
        if let Some(timelines) = &mut self.command_timelines {
            timelines.add(event, time);
        }
        if let Some(log) = &mut self.packet_log {
            log.add(event, time);
        }
        if self.transits.add(event, time) {
            self.time_packets();
        }
        match event.kind {
            Kind::Command { .. }
                if self.header.profile.settings.protocol.description().scheduling
                    == Scheduling::ByReceiver =>
            {
                self.command_order.add(event)
            }
            Kind::Jam { .. } => self.mark(time, Mark::Jam { peer }),
            Kind::Deadlock { .. } => self.mark(time, Mark::Deadlock { peer }),
            // Every peer reports each change. The first report begins the segment.
            Kind::Settings { from_tick, ref changes }
                if self.records[peer].segment() == self.segments.len() =>
            {
                self.begin_segment(from_tick, time, self.records[peer].settings(), changes);
            }
            Kind::Condition(condition) => {
                if let Some(previous) = previous_condition {
                    for mark in Mark::of_change(peer, previous, condition) {
                        self.mark(time, mark);
                    }
                }
            }
            Kind::Mark { .. } if self.records[peer].notes.len() > notes_before => {
                self.mark(time, Mark::Note { peer, index: notes_before });
            }
            Kind::Pause { .. } => self.mark(time, Mark::Pause { peer }),
            Kind::Resume { .. } => self.mark(time, Mark::Resume { peer }),
            Kind::Rejoined { other } if peer == HOST => self.mark(time, Mark::Rejoined { peer: other }),
            Kind::Left { other, tick, reason } if !self.has_left(other) => {
                self.departures.insert(other, Left { tick, reason });
                self.states.peer_left(other, tick);
                self.tracks.peer_left(other, tick);
                self.mark(time, Mark::Left { peer: other });
            }
            Kind::Mismatch { at_tick, .. } => self.states.detected(at_tick),
            Kind::Snapshot { tick, ref fields } => self.states.add_snapshot(peer, tick, fields),
            Kind::Finished { .. } => {
                self.tracks.end(peer, self.records[peer].ended_unhindered());
                self.compare_peers();
            }
            _ => {}
        }
        if let Some(point) = point {
            self.tracks.push(peer, point);
        }
        if point.is_some() || has_final_hashes {
            self.compare_peers();
        }
        time
    }

    /// Passes on those of a peer's hashes that are final by `time`, and returns whether there were any.
    fn take_final_hashes(&mut self, peer: PeerId, time: Time) -> bool {
        let mut has_any = false;
        while let Some((tick, hash)) = self.records[peer].hashes.pop_final() {
            self.tracks.push_hash(peer, tick, time, hash);
            has_any = true;
        }
        has_any
    }

    fn begin_segment(&mut self, from_tick: Tick, time: Time, settings: Settings, changes: &[Change]) {
        let previous_link = self.segments[self.segments.len() - 1].link;
        let link_changes = changes.iter().filter_map(|change| change.link);
        let link = link_changes.fold(previous_link, |link, change| change.over(link));
        self.mark(time, Mark::Segment(self.segments.len()));
        self.follow_changes_to_single_links(changes);
        let segment = Segment::new(&self.header, from_tick, time, settings, link);
        let knows_check_ticks = self.segments[self.segments.len() - 1].knows_check_ticks
            || changes.iter().any(|change| change.check_ticks.is_some());
        self.segments.push(Segment { knows_check_ticks, ..segment });
    }

    /// Notes those of `changes`, which begin the next segment, that are to one peer's link alone.
    ///
    /// A scripted change to one peer's link is recorded with an empty `link`. Its values are therefore taken from the
    /// profile, which lists those changes in the same order.
    fn follow_changes_to_single_links(&mut self, changes: &[Change]) {
        for _ in
            changes.iter().filter(|change| change.scripted && change.link.is_some_and(|link| link.is_empty()))
        {
            if let Some((peer, link)) = self.coming_link_changes.pop() {
                self.made_link_changes.push((self.segments.len(), peer, link));
            }
        }
    }

    /// Adds a snapshot of `peer`'s game state after `tick` from outside the run's events, such as one that a replay
    /// produced.
    pub fn add_snapshot(&mut self, peer: PeerId, tick: Tick, fields: &Fields) {
        self.states.add_snapshot(peer, tick, fields);
    }

    /// The first tick on which the peers' recorded hashes differ.
    pub fn split_tick(&self) -> Option<Tick> {
        self.states.split_tick()
    }

    /// Whether a check or the recorded hashes have shown a desync.
    pub fn has_desync(&self) -> bool {
        self.states.is_known()
    }

    /// Tells the analysis that no more events will come, so that it compares the ticks that it still holds.
    pub fn end(&mut self, reason: EndReason) {
        self.end = Some(reason);
        for peer in PeerId::all(self.records.len()) {
            self.records[peer].hashes.decide();
            self.take_final_hashes(peer, self.records[peer].reached);
            self.tracks.end(peer, self.records[peer].ended_unhindered());
            self.transits.end(peer);
        }
        self.compare_peers();
        self.time_packets();
        self.transits.finish();
    }

    /// Records the one-way delay and the round trip of each packet whose departure and arrival are both known.
    fn time_packets(&mut self) {
        while let Some(packet) = self.transits.next_timed() {
            self.records[packet.receiver].add_timed_packet(&packet);
            // The host's own line mixes the packets of all joiners, so each joiner's are drawn in its colour too.
            if packet.receiver == HOST && self.records.len() > 2 {
                self.records[packet.sender].plot_way_to_host(&packet);
            }
        }
    }

    /// Whether one peer's events are so far ahead of another's that too many ticks or packets are buffered.
    pub fn holds_too_much(&self) -> bool {
        // Our engine has several packet events for each tick, which are small and do not count in full.
        let packets = self.transits.held() / if self.header.has_own_netcode() { 1 } else { 4 };
        (self.tracks.held() + self.command_order.held()).max(packets) > MAX_HELD
    }

    /// Reads the next event of a capture, without analysing it. It fails if the analysis [holds too
    /// much](Self::holds_too_much).
    pub fn read_next_event(&self, reader: &mut Reader<'_>) -> Result<Option<Event>, CaptureError> {
        if self.holds_too_much() {
            return Err(reader.error(
                "one peer's record is more than 2,000,000 ticks or packets ahead of another's",
                "give a file and not a pipe, or cut it before this line",
            ));
        }
        reader.next_event()
    }

    /// Analyses all the remaining events of a capture, and ends the run.
    pub fn read(&mut self, reader: &mut Reader<'_>) -> Result<(), CaptureError> {
        while let Some(event) = self.read_next_event(reader)? {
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

    /// Works out drift, the final cause of each hitch, and desyncs, for the ticks that every peer's record has reached.
    fn compare_peers(&mut self) {
        while let Some(placed) = self.tracks.next_placed() {
            let record = &mut self.records[placed.peer];
            if let Some(drift) = placed.drift {
                record.add_drift(placed.point, drift);
            }
            record.note_hitch(placed.point, placed.peer_was_late_in.is_some());
            if let Some(segment) = placed.peer_was_late_in {
                record.blame_peer(placed.point, segment);
            }
            if let Some(sent) = placed.commands_sent {
                record.note_commands_sent(placed.point, sent);
            }
        }
        while let Some(TickHashes { tick, time, hashes }) = self.tracks.next_hashes() {
            self.states.compare(tick, hashes, self.records.len());
            if self.header.own_loop.is_some() {
                self.states.forget_good_snapshots(tick);
            }
            let is_first_desync = self.states.split_tick() == Some(tick);
            self.command_order.compare_up_to(tick, is_first_desync);
            if is_first_desync {
                self.mark(time, Mark::Desync);
            }
        }
        self.tracks.trim();
    }
}
