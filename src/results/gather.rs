//! From a run's events to its timing profile.

use super::noise::{Sequence, Windows};
use super::observe::Observer;
use super::{Estimate, Figure, PeerResults, Results, TimingProfile, as_run};
use crate::analysis::{Analysis, Cause, Fact, LinkIs, PeerSummary, Quantity, Sample};
use crate::capture::{CaptureError, Device, Reader, Source};
use crate::event::{EndReason, Event, Kind};
use crate::settings::Change;
use crate::units::{HOST, MAX_PEERS, Span, Time};
use std::collections::BTreeMap;

/// How much of a run a timing profile keeps traces of.
pub const STORED_TRACE: Span = Span::secs(120);

#[derive(Debug, thiserror::Error)]
#[error("it has no segment {wanted}; give --segment from 1 to {count}, as `stepgauge report` numbers them")]
pub struct NoSuchSegment {
    wanted: usize,
    count: usize,
}

#[derive(Default)]
struct Gathered {
    sequences: BTreeMap<Quantity, Sequence>,
    windows: BTreeMap<Figure, Windows>,
}

pub struct Gatherer {
    analysis: Analysis,
    /// The one that is wanted, from 0.
    segment: Option<usize>,
    peers: Vec<Gathered>,
    /// A simulation has nothing real to observe.
    observer: Option<Observer>,
    in_segment: [usize; MAX_PEERS],
    /// When the host began each segment.
    starts: Vec<Time>,
    sliders: Vec<(Time, Change)>,
}

impl Gatherer {
    /// `analysis` is a new one. `segment` counts from 1. Traces are kept of at most `keep` of the run.
    pub fn new(analysis: Analysis, segment: Option<usize>, keep: Span) -> Self {
        let header = analysis.header();
        Self {
            segment: segment.map(|number| number.wrapping_sub(1)),
            peers: header.devices.iter().map(|_| Gathered::default()).collect(),
            observer: (header.source != Source::Simulated).then(|| Observer::new(header, keep)),
            in_segment: [0; MAX_PEERS],
            starts: vec![Time::ZERO],
            sliders: Vec::new(),
            analysis: analysis.with_samples(),
        }
    }

    fn wants(&self, segment: usize) -> bool {
        self.segment.is_none_or(|wanted| wanted == segment)
    }

    /// Returns its time on the common clock.
    pub fn add(&mut self, event: &Event) -> Time {
        let (time, segment) = (self.analysis.add(event), self.in_segment[event.peer]);
        let settings = self.analysis.segments()[segment].settings;
        if let Kind::Settings { changes, .. } = &event.kind {
            self.in_segment[event.peer] += 1;
            if event.peer == HOST {
                self.starts.push(time);
                let moved = changes.iter().filter(|change| !change.scripted && !change.is_automatic());
                self.sliders.extend(moved.map(|&change| (time - settings.delay(), change)));
            }
        }
        let warmup = self.analysis.header().profile.warmup;
        let wanted = self.wants(segment) && (warmup == Span::ZERO || time.since_start() >= warmup);
        self.observer.iter_mut().for_each(|observer| observer.add(event, time, &settings, wanted));
        self.take_samples();
        time
    }

    pub fn read(&mut self, reader: &mut Reader<'_>) -> Result<EndReason, CaptureError> {
        while let Some(event) = self.analysis.next_of(reader)? {
            self.add(&event);
        }
        Ok(reader.end_reason())
    }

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
                Fact::Loss { due, lost } => add(Figure::LossShare, lost as f64, due as f64),
            }
        }
    }

    /// No more events will come. The analysis is of the whole run.
    pub fn finish(mut self, reason: EndReason) -> Result<(TimingProfile, Analysis), NoSuchSegment> {
        self.analysis.end(reason);
        self.take_samples();
        let (summary, header) = (self.analysis.summary(), self.analysis.header());
        let end = Time::after_start(Span::millis(1).scaled(summary.duration_ms));
        let (mut profile, smooth, peers, ticks) = match self.segment {
            None => (
                as_run::whole(&self.analysis, end.since_start(), &self.sliders),
                summary.smooth,
                &summary.peers,
                0..u64::MAX,
            ),
            Some(index) => {
                let missing = NoSuchSegment { wanted: index.wrapping_add(1), count: summary.segments.len() };
                let segment = summary.segments.get(index).ok_or(missing)?;
                let [from, to] =
                    [index, index + 1].map(|index| self.starts.get(index).copied().unwrap_or(end));
                let next = summary.segments.get(index + 1).map_or(u64::MAX, |next| next.from_tick);
                (
                    as_run::segment(&self.analysis, index, from..to),
                    segment.smooth,
                    &segment.peers,
                    segment.from_tick..next,
                )
            }
        };
        let duration = profile.duration.unwrap_or_default();
        if let Some(observer) = &self.observer {
            let losses: Vec<_> = peers.iter().map(|peer| peer.loss_share).collect();
            profile.observed = observer.finish(summary.link_is == LinkIs::Impaired, &losses);
        }
        profile.observed.seen.get_or_insert((duration - profile.warmup).max(Span::ZERO));
        let each = self.peers.into_iter().zip(peers).enumerate().map(|(id, (gathered, peer))| {
            // A run that is saved as it goes on has no last events, and is whole as far as it goes.
            let goes_on = reason == EndReason::Stopped && !self.analysis.has_finished(id) && peer.ticks > 0;
            let incomplete = peer.dropped_events > 0 || !(peer.record_complete || goes_on);
            PeerResults {
                incomplete,
                ..gathered.finish(peer, self.analysis.device(id, self.segment), duration)
            }
        });
        let results = Results {
            source: header.source,
            log: None,
            link_is: Some(summary.link_is),
            build: header.build.clone(),
            game: Some(header.game.clone()),
            end_reason: Some(reason),
            segment: self.segment.map(|index| index + 1),
            duration_ms: duration.as_ms(),
            smooth,
            settings: header.own_loop.is_none().then_some(profile.settings),
            findings: summary
                .findings
                .iter()
                .filter(|finding| ticks.contains(&finding.tick))
                .cloned()
                .collect(),
            peers: each.enumerate().filter(|(id, _)| header.has_events_of(*id)).map(|each| each.1).collect(),
        };
        Ok((TimingProfile { profile, results }, self.analysis))
    }
}

impl Gathered {
    fn finish(mut self, peer: &PeerSummary, device: Device, duration: Span) -> PeerResults {
        let shares = [
            (Figure::Speed, peer.speed),
            (Figure::HitchShare, peer.hitch_share),
            (Figure::HitchTimeShare, peer.hitch_time_share),
            (Figure::FreezeShare, self.windows.get(&Figure::FreezeShare).and_then(Windows::share)),
            (Figure::StallShare, peer.stall_share),
            (Figure::LossShare, peer.loss_share),
        ];
        let shares = shares.into_iter().filter_map(|(figure, value)| {
            Some((
                figure,
                self.windows.entry(figure).or_default().estimate(value.filter(|&value| value >= 0.0)?),
            ))
        });
        let seconds = duration.as_secs();
        let rates =
            [(Figure::PacketsPerSecond, peer.packets_sent), (Figure::BytesPerSecond, peer.bytes_sent)].map(
                |(figure, count)| {
                    (figure, Estimate { value: count as f64 / seconds, noise: 0.0, out_of: seconds })
                },
            );
        PeerResults {
            name: peer.name.clone(),
            device: Some(device),
            conditions: peer.conditions,
            hardware: None,
            pacer: peer.has("pacer").then_some(peer.pacer),
            incomplete: false,
            unfinished_gap_ms: peer.unfinished_gap_ms,
            hitch_causes: peer.hitch_causes.clone(),
            figures: shares.chain(rates.into_iter().filter(|_| peer.has("packets_sent"))).collect(),
            distributions: self
                .sequences
                .into_iter()
                .filter(|(key, _)| *key != Quantity::Adjustment || peer.adjustment_percent.is_some())
                .filter_map(|(key, each)| Some((key, each.finish()?)))
                .collect(),
        }
    }
}
