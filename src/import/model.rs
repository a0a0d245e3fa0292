//! A log as a timing profile: figures to compare, and a device or a link for `sim`.

use super::{Data, Log};
use crate::analysis::Quantity;
use crate::link::{Recorded, TwoWay};
use crate::profile::{Behaviour, Profile};
use crate::results::{
    Blocks, Estimate, Figure, PeerResults, Results, STORED_TRACE, Spread, TimingProfile, Windows,
};
use crate::settings::{PacerKind, REFRESH_HZ};
use crate::trace::{Beats, Trace};
use crate::units::{HOST, Interval, Span, Time};

/// What ping waits unless it is told otherwise.
const USUAL_PROBE_PERIOD: Span = Span::secs(1);
/// This many lost probes in a row are played as an outage, and fewer as independent losses.
const OUTAGE_PROBES: usize = 3;
const PROBES_KEPT: usize = 20_000;
const WAITS_TAKEN: i64 = 100_000;

fn sum(spans: &[Span]) -> Span {
    spans.iter().fold(Span::ZERO, |sum, &span| sum + span)
}

impl Log {
    /// "presentmon: game.exe, process 12".
    pub fn title(&self) -> String {
        let parts = [
            self.stream.to_string(),
            self.run.filter(|_| self.runs > Some(1)).map(|run| format!("run {run}")).unwrap_or_default(),
        ];
        let which = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
        format!(
            "{} log{}{which}",
            self.format.map(|format| format.to_string()).unwrap_or_default(),
            if which.is_empty() { "" } else { " of " }
        )
    }

    /// What its model has to take for granted.
    pub fn assumption(&self) -> Option<&'static str> {
        let is_unstamped = matches!(self.data, Data::Probes(_)) && self.duration_ms.is_none();
        is_unstamped.then_some("it has no time stamps, so as a link its probes are taken to be 1 s apart")
    }

    /// Its figures are those of the first peer, which is called `name`. A capacity trace is of one direction
    /// if `file` ends in `.up` or `.down`, and otherwise of both.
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
        let mut spread = |quantity: Quantity, values: &mut dyn Iterator<Item = Span>| {
            peer.distributions
                .extend(Spread::of(values.map(|value| value.0)).map(|spread| (quantity, spread)));
        };
        let mut length = Span::millis(1).scaled(self.duration_ms.unwrap_or(0.0));
        match &self.data {
            Data::Nothing => {}
            Data::Frames(intervals) => {
                spread(Quantity::FrameInterval, &mut intervals.iter().copied());
                let usual = Span::millis(1).scaled(self.frame_interval_ms.unwrap_or_default().p50);
                peer.figures.extend(hitches(intervals, usual));
                let rate = display_rate(1.0 / usual.as_secs());
                (profile.peers[HOST].pacer, profile.peers[HOST].refresh_hz) = (PacerKind::Vsync, Some(rate));
                profile.settings.interval = Interval::kept_evenly_at(rate);
                profile
                    .observed
                    .devices
                    .insert(HOST, Behaviour { frames: frames(intervals), ..Behaviour::default() });
            }
            Data::Probes(fates) => {
                spread(Quantity::RoundTrip, &mut fates.iter().flatten().copied());
                let period =
                    if length > Span::ZERO { length / fates.len() as i64 } else { USUAL_PROBE_PERIOD };
                length = period * fates.len() as i64;
                let mut losses = Windows::default();
                (0..).zip(fates).for_each(|(index, fate)| {
                    losses.add(Time::after_start(period * index), fate.is_none().into(), 1.0)
                });
                peer.figures.insert(Figure::LossShare, losses.estimate(self.loss_share.unwrap_or_default()));
                profile.observed.links.extend(probes(fates, period).map(|link| (1, link)));
            }
            Data::Chances(gaps) => {
                let chances = Trace::new(length, Span::millis(1), gaps.iter().copied().map(Some));
                if let Some(beats) = chances.as_ref().map(|chances| Beats::new(chances, 1)) {
                    let at = |index: i64| {
                        Time::after_start(length.scaled((index as f64 + 0.5) / WAITS_TAKEN as f64))
                    };
                    spread(
                        Quantity::LinkWait,
                        &mut (0..WAITS_TAKEN)
                            .map(at)
                            .map(|time| beats.time_of(beats.first_from(time)) - time),
                    );
                }
                peer.figures.insert(
                    Figure::Capacity,
                    capacity(gaps, self.capacity_mbit_per_second.unwrap_or_default()),
                );
                let way = |other_way: &str| Recorded {
                    chances: chances.clone().filter(|_| !file.ends_with(other_way)),
                    ..Recorded::default()
                };
                profile.observed.links.insert(1, TwoWay { to_host: way(".down"), from_host: way(".up") });
            }
        }
        // A capacity trace is made to be looped, so it is never too short.
        profile.observed.seen =
            Some(length.min(Span::secs(86_400))).filter(|_| !matches!(self.data, Data::Chances(_)));
        TimingProfile { profile, results: Results::imported(self.title(), length.as_ms(), peer) }
    }
}

/// A whole number of hertz where that is within a log's noise.
fn display_rate(hz: f64) -> f64 {
    let rate = if (hz.round() / hz - 1.0).abs() < 7e-4 { hz.round() } else { (hz * 100.0).round() / 100.0 };
    rate.clamp(*REFRESH_HZ.start(), *REFRESH_HZ.end())
}

/// A log has no nominal interval, so its `usual` frame stands for one.
fn hitches(intervals: &[Span], usual: Span) -> [(Figure, Estimate); 2] {
    let (mut of_frames, mut of_time, mut time) = (Windows::default(), Windows::default(), Time::ZERO);
    for &interval in intervals {
        let is_a_hitch = interval > Interval::from_span(usual).hitch_threshold();
        of_frames.add(time, is_a_hitch.into(), 1.0);
        of_time.add(time, if is_a_hitch { (interval - usual).as_secs() } else { 0.0 }, interval.as_secs());
        time = time + interval;
    }
    [(Figure::HitchShare, of_frames), (Figure::HitchTimeShare, of_time)]
        .map(|(figure, sums)| (figure, sums.estimate(sums.share().unwrap_or(0.0))))
}

fn frames(intervals: &[Span]) -> Option<Trace> {
    let (mut blocks, mut time) = (Blocks::<Vec<Span>>::keeping(STORED_TRACE), Time::ZERO);
    for &interval in intervals {
        blocks.at(time).into_iter().for_each(|block| block.push(interval));
        time = time + interval;
    }
    let kept: Vec<_> = blocks.in_order().into_iter().flat_map(|block| block.1).copied().collect();
    Trace::new(sum(&kept), Span::micros(10), kept.into_iter().map(Some))
}

/// Probes are far apart beside a game's packets, so one that is lost does not show that the link was down.
fn probes(fates: &[Option<Span>], period: Span) -> Option<TwoWay> {
    let mut last = fates.iter().flatten().next().copied();
    let (mut times, mut lone, mut down) = (Vec::new(), 0, 0);
    for run in fates.chunk_by(|a, b| a.is_none() && b.is_none()) {
        let is_outage = run.len() >= OUTAGE_PROBES || last.is_none();
        last = run[0].or(last);
        *if is_outage { &mut down } else { &mut lone } += run.iter().filter(|fate| fate.is_none()).count();
        times.extend(run.iter().map(|_| last.filter(|_| !is_outage)));
    }
    let step = times.len().div_ceil(PROBES_KEPT);
    let kept: Vec<_> = times.into_iter().step_by(step).collect();
    TwoWay::from_round_trips(
        period * kept.len() as i64,
        &kept,
        lone as f64 / (fates.len() - down).max(1) as f64,
    )
}

fn capacity(gaps: &[Span], mean: f64) -> Estimate {
    let (mut windows, mut time, megabits) =
        (Windows::default(), Time::ZERO, mean * sum(gaps).as_secs() / gaps.len() as f64);
    for &gap in gaps {
        windows.add(time, megabits, gap.as_secs());
        time = time + gap;
    }
    windows.estimate(mean)
}
