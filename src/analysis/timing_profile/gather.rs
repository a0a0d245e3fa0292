//! Makes a timing profile from a run's events.

use super::as_run;
use super::deliveries::Deliveries;
use super::noise::{Estimate, Sequence, Windows};
use super::observe::Observer;
use super::pauses::Pauses;
use super::results::{PeerResults, RunResults, TimingProfile};
use crate::analysis::metrics::{Figure, FigureSource};
use crate::analysis::{Analysis, Cause, Fact, Field, LinkIs, PeerSummary, Quantity, Sample, Summary};
use crate::formats::capture::{CaptureError, Device, Reader, Source};
use crate::formats::profile::{Observed, Profile};
use crate::model::event::{EndReason, Event, Kind};
use crate::model::settings::{Change, Named};
use crate::model::units::{HOST, MAX_PEERS, Span, Tick, Time, WithPeerIds};
use std::collections::BTreeMap;
use std::ops::Range;

/// The most time that the traces of links and devices in a timing profile cover. A longer run is sampled.
pub const STORED_TRACE: Span = Span::secs(120);

/// The error for asking for a segment that the run does not have.
#[derive(Debug, thiserror::Error)]
#[error("it has no segment {wanted}; give --segment from 1 to {count}, as `stepgauge report` numbers them")]
pub struct NoSuchSegment {
    wanted: usize,
    count: usize,
}

/// One peer's measurements, kept by metric and in order of time so that each metric's run-to-run noise can be
/// estimated.
#[derive(Default)]
struct Gathered {
    sequences: BTreeMap<Quantity, Sequence>,
    windows: BTreeMap<Figure, Windows>,
}

/// The part of a run that a timing profile covers: all of it, or one segment.
struct Part<'a> {
    /// The profile that repeats this part.
    profile: Profile,
    smooth: Option<bool>,
    peers: &'a [PeerSummary],
    ticks: Range<Tick>,
}

/// Feeds a run's events to an [`Analysis`], and gathers what a timing profile needs along the way.
pub struct Gatherer {
    analysis: Analysis,
    /// The index of the only segment to gather, from 0. `None` gathers the whole run.
    segment: Option<usize>,
    peers: Vec<Gathered>,
    /// Models the real links and devices. `None` for a simulation, which has nothing real to observe.
    observer: Option<Observer>,
    /// Models the netcode of a game that has its own. `None` for any other run.
    deliveries: Option<Deliveries>,
    /// The pauses in the loop of a game that has its own netcode. It stays empty for any other run.
    pauses: Pauses,
    /// The index of the segment that each peer has reached.
    in_segment: [usize; MAX_PEERS],
    /// When the host began each segment.
    starts: Vec<Time>,
    /// The changes that people made during the run, each with the time at which it was asked for.
    sliders: Vec<(Time, Change)>,
}

impl Gatherer {
    /// Starts gathering with an `analysis` that has had no events yet. `segment` counts from 1, and `None` means the
    /// whole run. Traces of links and devices cover at most about `keep` of the run.
    pub fn new(analysis: Analysis, segment: Option<usize>, keep: Span) -> Self {
        let header = analysis.header();
        Self {
            segment: segment.map(|number| number.wrapping_sub(1)),
            peers: header.devices.iter().map(|_| Gathered::default()).collect(),
            observer: (header.source != Source::Simulated).then(|| Observer::new(header, keep)),
            deliveries: header.has_own_netcode().then(|| Deliveries::new(keep)),
            pauses: Pauses::new(keep),
            in_segment: [0; MAX_PEERS],
            starts: vec![Time::ZERO],
            sliders: Vec::new(),
            analysis: analysis.with_samples(),
        }
    }

    fn wants(&self, segment: usize) -> bool {
        self.segment.is_none_or(|wanted| wanted == segment)
    }

    /// Takes the run's next event, and returns its time on the common clock.
    pub fn add(&mut self, event: &Event) -> Time {
        let time = self.analysis.add(event);
        let segment = self.in_segment[event.peer];
        let settings = self.analysis.segments()[segment].settings;
        if let Kind::Settings { changes, .. } = &event.kind {
            self.in_segment[event.peer] += 1;
            if event.peer == HOST {
                self.starts.push(time);
                let moved = changes.iter().filter(|change| !change.scripted && !change.is_automatic());
                self.sliders.extend(moved.map(|&change| (time - settings.margin(), change)));
            }
        }
        let warmup = self.analysis.header().profile.warmup;
        let wanted = self.wants(segment) && (warmup == Span::ZERO || time.since_start() >= warmup);
        if let Some(observer) = &mut self.observer {
            observer.add(event, time, &settings, wanted);
        }
        if let Some(deliveries) = &mut self.deliveries {
            deliveries.add(event, time, &settings, wanted);
            let pause = self.pauses.add(event, time, settings.interval.span()).filter(|_| wanted);
            if let Some((pause, observer)) = pause.zip(self.observer.as_mut()) {
                observer.add_pause(event.peer, pause);
            }
        }
        self.take_samples();
        time
    }

    /// Takes all the remaining events of a capture, and returns why the run ended.
    pub fn read(&mut self, reader: &mut Reader<'_>) -> Result<EndReason, CaptureError> {
        while let Some(event) = self.analysis.read_next_event(reader)? {
            self.add(&event);
        }
        Ok(reader.end_reason())
    }

    /// Moves the analysis's queued measurements into each peer's sums, leaving out the warm-up and unwanted segments.
    fn take_samples(&mut self) {
        while let Some(Sample { peer, segment, time, counts, fact }) = self.analysis.next_sample() {
            let known = self.analysis.segments().get(segment).filter(|_| counts && self.wants(segment));
            let Some(interval) = known.map(|segment| segment.settings.interval.span().as_secs()) else {
                continue;
            };
            let Gathered { sequences, windows } = &mut self.peers[peer];
            let mut add = |figure: Figure, part: f64, whole: f64| {
                windows.entry(figure).or_default().add(time, part, whole)
            };
            match fact {
                Fact::Value(quantity, value) => {
                    sequences.entry(quantity).or_default().add(value);
                    if quantity == Quantity::TickInterval {
                        let gap = Span(value).as_secs();
                        add(Figure::Speed, interval, gap);
                        add(Figure::HitchShare, 0.0, 1.0);
                        add(Figure::HitchTimeShare, 0.0, gap);
                        add(Figure::FreezeShare, 0.0, gap);
                        add(Figure::StallShare, 0.0, gap);
                        add(Figure::FastForwardShare, 0.0, 1.0);
                    }
                }
                Fact::Hitch { gap, cause, .. } => {
                    add(
                        Figure::FreezeShare,
                        if cause == Cause::Freeze { gap.as_secs() - interval } else { 0.0 },
                        0.0,
                    );
                    add(Figure::HitchShare, 1.0, 0.0);
                    add(Figure::HitchTimeShare, gap.as_secs() - interval, 0.0);
                }
                Fact::Stall { length, .. } => add(Figure::StallShare, length.as_secs(), 0.0),
                Fact::FastForward { .. } => add(Figure::FastForwardShare, 1.0, 0.0),
                Fact::Loss { due, lost } => add(Figure::LossShare, lost as f64, due as f64),
            }
        }
    }

    /// Picks the wanted segment, or the whole run, out of the run's summary.
    fn wanted_part<'a>(&self, summary: &'a Summary) -> Result<Part<'a>, NoSuchSegment> {
        let end = Time::after_start(Span::millis(1).scaled(summary.duration_ms));
        let Some(index) = self.segment else {
            return Ok(Part {
                profile: as_run::whole(&self.analysis, end.since_start(), &self.sliders),
                smooth: summary.smooth,
                peers: &summary.peers,
                ticks: Tick::ZERO..Tick::MAX,
            });
        };
        let missing = NoSuchSegment { wanted: index.wrapping_add(1), count: summary.segments.len() };
        let segment = summary.segments.get(index).ok_or(missing)?;
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(end);
        let end_tick = summary.segments.get(index + 1).map_or(Tick::MAX, |next| next.from_tick);
        Ok(Part {
            profile: as_run::segment(&self.analysis, index, start_of(index)..start_of(index + 1)),
            smooth: segment.smooth,
            peers: &segment.peers,
            ticks: segment.from_tick..end_tick,
        })
    }

    /// Ends the run and returns its timing profile. The analysis that comes with it covers the whole run, even if the
    /// timing profile covers one segment.
    pub fn finish(mut self, reason: EndReason) -> Result<(TimingProfile, Analysis), NoSuchSegment> {
        self.analysis.end(reason);
        self.take_samples();
        let summary = self.analysis.summary();
        let header = self.analysis.header();
        let Part { mut profile, smooth, peers, ticks } = self.wanted_part(&summary)?;
        let duration = profile.duration.unwrap_or_default();
        if header.own_loop.is_some() {
            as_run::issue_commands_as_recorded(&mut profile, peers);
        }
        if let Some(observer) = &self.observer {
            let losses: Vec<_> = peers.iter().map(|peer| peer.loss_share).collect();
            profile.observed = observer.finish(summary.link_is == LinkIs::Impaired, &losses, &self.pauses);
        }
        if let Some(links) = self
            .deliveries
            .as_ref()
            .and_then(|deliveries| deliveries.links(peers.len(), &profile.settings, &self.pauses))
        {
            profile.observed =
                Observed { links, deliveries: true, loss_unmeasured: false, ..profile.observed };
        }
        profile.observed.seen.get_or_insert((duration - profile.warmup).max(Span::ZERO));
        let mut peer_results = Vec::new();
        for (id, (gathered, peer)) in self.peers.into_iter().zip(peers).with_peer_ids() {
            if !header.has_events_of(id) {
                continue;
            }
            // A run that is saved while it goes on lacks its closing events, but is complete as far as it goes.
            let goes_on = reason == EndReason::Stopped && !self.analysis.has_finished(id) && peer.ticks > 0;
            let incomplete = peer.dropped_events > 0 || !(peer.record_complete || goes_on);
            let device = self.analysis.device(id, self.segment);
            peer_results.push(PeerResults { incomplete, ..gathered.finish(peer, device, duration) });
        }
        let results = RunResults {
            source: header.source,
            log: None,
            link_is: Some(summary.link_is),
            build: header.build.clone(),
            game: Some(header.game.clone()),
            end_reason: Some(reason),
            segment: self.segment.map(|index| index + 1),
            duration_ms: duration.as_ms(),
            smooth,
            settings: (!header.has_own_netcode()).then_some(profile.settings),
            findings: summary
                .findings
                .iter()
                .filter(|finding| ticks.contains(&finding.tick))
                .cloned()
                .collect(),
            departures: summary.departures.iter().filter(|left| left.tick < ticks.end).cloned().collect(),
            peers: peer_results,
        };
        Ok((TimingProfile { profile, results }, self.analysis))
    }
}

impl Gathered {
    /// Combines these measurements with the peer's summary into its results. `duration` is the time that they cover.
    fn finish(mut self, peer: &PeerSummary, device: Device, duration: Span) -> PeerResults {
        let judged = peer.judged();
        let seconds = duration.as_secs();
        let mut figures = BTreeMap::new();
        for &figure in Figure::ALL {
            let windows = self.windows.entry(figure).or_default();
            let with_noise =
                |value: Option<f64>| value.filter(|&value| value >= 0.0).map(|value| windows.estimate(value));
            let estimate = match figure.row().source {
                FigureSource::Summary(read) => with_noise(read(peer, &judged)),
                FigureSource::Samples => with_noise(windows.share()),
                FigureSource::PerSecond(read) => read(peer).map(|count| Estimate {
                    value: count as f64 / seconds,
                    noise: 0.0,
                    out_of: seconds,
                }),
                FigureSource::Import => None,
            };
            if let Some(estimate) = estimate {
                figures.insert(figure, estimate);
            }
        }
        PeerResults {
            name: peer.name.clone(),
            device: Some(device),
            conditions: peer.conditions,
            hardware: None,
            pacer: peer.has(Field::Pacer).then_some(peer.pacer),
            incomplete: false,
            unfinished_gap_ms: peer.unfinished_gap_ms,
            hitch_causes: peer.hitch_causes.clone(),
            figures,
            distributions: self
                .sequences
                .into_iter()
                .filter(|(key, _)| *key != Quantity::Adjustment || peer.stats(Quantity::Adjustment).is_some())
                .filter_map(|(key, each)| Some((key, each.finish()?)))
                .collect(),
        }
    }
}
