//! Turns an imported log into a timing profile: figures to compare, and a device or a link for `sim` to play.

use super::log::{Data, Log};
use crate::analysis::Quantity;
use crate::analysis::metrics::Figure;
use crate::analysis::timing_profile::{
    Blocks, Estimate, PeerResults, RunResults, STORED_TRACE, Spread, TimingProfile, Windows,
};
use crate::engine::link::{LinkRecording, Recorded};
use crate::formats::profile::{Behaviour, Profile};
use crate::model::playback::{Instants, Playback};
use crate::model::settings::{PacerKind, REFRESH_HZ};
use crate::model::units::{HOST, Interval, PeerId, Share, Span, Time};

/// The default time between ping's probes, which is assumed for a log without time stamps.
const USUAL_PROBE_PERIOD: Span = Span::secs(1);
/// The fewest consecutive lost probes that are simulated as an outage. Fewer are simulated as random loss.
const OUTAGE_PROBES: usize = 3;
/// The most probes that a link model stores. A longer log is sampled evenly.
const PROBES_KEPT: usize = 20_000;
/// The number of evenly spaced send times at which a Mahimahi trace is sampled, to find how long a packet would wait
/// for the link's next chance to deliver it.
const WAIT_SAMPLES: i64 = 100_000;

fn sum(spans: &[Span]) -> Span {
    spans.iter().fold(Span::ZERO, |sum, &span| sum + span)
}

impl Log {
    /// Returns a short description of the log, such as "presentmon log of game.exe, process 12".
    pub fn title(&self) -> String {
        let parts = [
            self.stream.to_string(),
            self.window.as_ref().map(|window| format!("window {window}")).unwrap_or_default(),
            self.host.clone().unwrap_or_default(),
            self.run.filter(|_| self.runs > Some(1)).map(|run| format!("run {run}")).unwrap_or_default(),
        ];
        let which = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
        format!(
            "{} log{}{which}",
            self.format.map(|format| format.to_string()).unwrap_or_default(),
            if which.is_empty() { "" } else { " of " }
        )
    }

    /// Returns a note for the user if simulating this log means assuming something that the log does not say.
    pub fn assumption(&self) -> Option<&'static str> {
        let is_unstamped = self.sent.is_some() && self.duration_ms.is_none();
        is_unstamped.then_some("it has no time stamps, so as a link its probes are taken to be 1 s apart")
    }

    /// Converts the log to a timing profile of two peers. The log's figures go to the first peer, which is called
    /// `name` if that is given. `file` is the log's file name, and becomes the profile's name.
    ///
    /// A Mahimahi trace of a link's capacity applies to one direction if `file` ends in `.up` or `.down`, before any
    /// `.gz` or `.txt`, and otherwise to both.
    pub fn timing_profile(&self, file: &str, name: Option<&str>) -> TimingProfile {
        let mut profile = Profile::plain();
        if let Some(name) = name {
            profile.peers[1].name = if name == "b" { "a" } else { "b" }.into();
            profile.peers[HOST].name = name.into();
        }
        profile.name = Some(file.trim().chars().take(200).collect()).filter(|name: &String| !name.is_empty());
        let mut peer = PeerResults {
            name: profile.peers[HOST].name.clone(),
            hardware: self.hardware.clone(),
            ..PeerResults::default()
        };
        let mut length = Span::millis(1).scaled(self.duration_ms.unwrap_or(0.0));
        match &self.data {
            Data::Nothing => {}
            Data::Frames(intervals) => self.model_device(intervals, &mut profile, &mut peer),
            Data::Probes(round_trips) | Data::DirectedProbes { round_trips, .. } => {
                let sent = self.sent.unwrap_or(1) as i64;
                let period = if length > Span::ZERO { length / sent } else { USUAL_PROBE_PERIOD };
                length = period * round_trips.len() as i64;
                self.model_pinged_link(round_trips, period, &mut profile, &mut peer);
            }
            Data::DeliveryGaps(gaps) => self.model_traced_link(gaps, length, file, &mut profile, &mut peer),
        }
        // A capacity trace is made to be looped, so it is never too short.
        profile.observed.seen =
            Some(length.min(Span::secs(86_400))).filter(|_| !matches!(self.data, Data::DeliveryGaps(_)));
        TimingProfile { profile, results: RunResults::imported(self.title(), length.as_ms(), peer) }
    }

    /// Sets up the host in `profile` as a device that is paced by vsync and plays back the logged frame `intervals`.
    /// Also adds the figures for those frames to `peer`.
    fn model_device(&self, intervals: &[Span], profile: &mut Profile, peer: &mut PeerResults) {
        add_distribution(peer, Quantity::FrameInterval, intervals.iter().copied());
        let median = Span::millis(1).scaled(self.frame_interval_ms.unwrap_or_default().p50);
        peer.figures.extend(hitches(intervals, median));
        let rate = display_rate(1.0 / median.as_secs());
        profile.peers[HOST].pacer = PacerKind::Vsync;
        profile.peers[HOST].refresh_hz = Some(rate);
        profile.settings.interval = Interval::kept_evenly_at(rate);
        profile
            .observed
            .devices
            .insert(HOST, Behaviour { frames: frame_playback(intervals), ..Behaviour::default() });
    }

    /// Gives the joiner in `profile` a link that plays back the round trips of ping's probes, which were sent `period`
    /// apart. Also adds the figures for round trip and loss to `peer`.
    fn model_pinged_link(
        &self,
        round_trips: &[Option<Span>],
        period: Span,
        profile: &mut Profile,
        peer: &mut PeerResults,
    ) {
        add_distribution(peer, Quantity::RoundTrip, round_trips.iter().flatten().copied());
        let mut losses = Windows::default();
        for (index, round_trip) in (0..).zip(round_trips) {
            losses.add(Time::after_start(period * index), round_trip.is_none().into(), 1.0);
        }
        peer.figures.insert(Figure::LossShare, losses.estimate(self.loss_share.unwrap_or_default()));
        let link = match &self.data {
            Data::DirectedProbes { directions: [up, down], .. } => {
                Some(LinkRecording { to_host: direction(up, period), from_host: direction(down, period) })
            }
            _ => {
                let (times, loss) = outages_and_loss(round_trips);
                LinkRecording::from_round_trips(period * times.len() as i64, &times, loss)
            }
        };
        if let Some(link) = link {
            profile.observed.links.insert(PeerId(1), link);
        }
    }

    /// Gives the joiner in `profile` a link that delivers packets only when a Mahimahi trace allows, and adds the
    /// link's figures to `peer`. `gaps` are the times between the trace's chances to deliver, and `length` is its
    /// duration. If `file` ends in `.up` or `.down`, only that direction is limited.
    fn model_traced_link(
        &self,
        gaps: &[Span],
        length: Span,
        file: &str,
        profile: &mut Profile,
        peer: &mut PeerResults,
    ) {
        let chances = Playback::new(length, Span::millis(1), gaps.iter().copied().map(Some));
        if let Some(chances) = &chances {
            let beats = Instants::new(chances, 1);
            let sample_time =
                |index: i64| Time::after_start(length.scaled((index as f64 + 0.5) / WAIT_SAMPLES as f64));
            let waits =
                (0..WAIT_SAMPLES).map(sample_time).map(|time| beats.time_of(beats.first_from(time)) - time);
            add_distribution(peer, Quantity::LinkWait, waits);
        }
        peer.figures
            .insert(Figure::Capacity, capacity(gaps, self.capacity_mbit_per_second.unwrap_or_default()));
        let file = file.to_lowercase();
        let file = file.trim_end_matches(".gz").trim_end_matches(".txt");
        let unless_file_ends_in = |ending: &str| Recorded {
            chances: chances.clone().filter(|_| !file.ends_with(ending)),
            ..Recorded::default()
        };
        let link =
            LinkRecording { to_host: unless_file_ends_in(".down"), from_host: unless_file_ends_in(".up") };
        profile.observed.links.insert(PeerId(1), link);
    }
}

fn add_distribution(peer: &mut PeerResults, quantity: Quantity, values: impl Iterator<Item = Span>) {
    if let Some(spread) = Spread::of(values.map(|value| value.0)) {
        peer.distributions.insert(quantity, spread);
    }
}

/// Turns a measured frame rate into a valid refresh rate. It is rounded to whole hertz if the difference is small
/// enough to be measurement noise, and otherwise to hundredths of a hertz.
fn display_rate(hz: f64) -> f64 {
    let rate = if (hz.round() / hz - 1.0).abs() < 7e-4 { hz.round() } else { (hz * 100.0).round() / 100.0 };
    rate.clamp(*REFRESH_HZ.start(), *REFRESH_HZ.end())
}

/// Estimates the share of frames that are hitches, and the share of time lost to them. A log has no nominal interval,
/// so the `usual` frame interval takes its place.
fn hitches(intervals: &[Span], usual: Span) -> [(Figure, Estimate); 2] {
    let mut of_frames = Windows::default();
    let mut of_time = Windows::default();
    let mut time = Time::ZERO;
    for &interval in intervals {
        let is_a_hitch = interval > Interval::from_span(usual).hitch_threshold();
        of_frames.add(time, is_a_hitch.into(), 1.0);
        of_time.add(time, if is_a_hitch { (interval - usual).as_secs() } else { 0.0 }, interval.as_secs());
        time = time + interval;
    }
    [(Figure::HitchShare, of_frames), (Figure::HitchTimeShare, of_time)]
        .map(|(figure, sums)| (figure, sums.estimate(sums.share().unwrap_or(0.0))))
}

/// Builds the trace of frame intervals that a simulated device plays back. Of a long log, it keeps parts that last at
/// most `STORED_TRACE` in total.
fn frame_playback(intervals: &[Span]) -> Option<Playback> {
    let mut blocks = Blocks::<Vec<Span>>::keeping(STORED_TRACE);
    let mut time = Time::ZERO;
    for &interval in intervals {
        if let Some(block) = blocks.at(time) {
            block.push(interval);
        }
        time = time + interval;
    }
    let kept: Vec<_> = blocks.in_order().into_iter().flat_map(|block| block.1).copied().collect();
    Playback::new(sum(&kept), Span::micros(10), kept.into_iter().map(Some))
}

/// Builds one direction of a link from the `delays` of probes that were sent `period` apart.
fn direction(delays: &[Option<Span>], period: Span) -> Recorded {
    let (times, loss) = outages_and_loss(delays);
    Recorded {
        loss: (loss > 0.0).then(|| Share::from_percent((loss * 1e5).round() / 1e3)),
        delays: Playback::fitted(period * times.len() as i64, Span::micros(10), &times),
        ..Recorded::default()
    }
}

/// Splits the losses among probes into outages and random loss. `None` in `round_trips` is a lost probe. Returns the
/// times to play back, with `None` during an outage, and the share that is lost at random.
///
/// Probes are much further apart than a game's packets, so one lost probe does not show that the link was down. It
/// counts as random loss, and the previous round trip fills its place.
fn outages_and_loss(round_trips: &[Option<Span>]) -> (Vec<Option<Span>>, f64) {
    let mut last = round_trips.iter().flatten().next().copied();
    let mut times = Vec::new();
    let mut lost_singly = 0;
    let mut lost_in_outages = 0;
    for run in round_trips.chunk_by(|a, b| a.is_none() && b.is_none()) {
        let is_outage = run.len() >= OUTAGE_PROBES || last.is_none();
        last = run[0].or(last);
        let lost = run.iter().filter(|round_trip| round_trip.is_none()).count();
        if is_outage {
            lost_in_outages += lost;
        } else {
            lost_singly += lost;
        }
        times.extend(run.iter().map(|_| last.filter(|_| !is_outage)));
    }
    let step = times.len().div_ceil(PROBES_KEPT);
    let loss = lost_singly as f64 / (round_trips.len() - lost_in_outages).max(1) as f64;
    (times.into_iter().step_by(step).collect(), loss)
}

/// Returns a Mahimahi trace's `mean` capacity, in Mbit/s, with an uncertainty from how the capacity varies over time.
/// `gaps` are the times between the trace's chances to deliver a packet.
fn capacity(gaps: &[Span], mean: f64) -> Estimate {
    let megabits = mean * sum(gaps).as_secs() / gaps.len() as f64;
    let mut windows = Windows::default();
    let mut time = Time::ZERO;
    for &gap in gaps {
        windows.add(time, megabits, gap.as_secs());
        time = time + gap;
    }
    windows.estimate(mean)
}
