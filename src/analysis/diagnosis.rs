//! Finds the flaws that a run showed, and explains each in plain words: what happened, and what would cure it.

use super::commands::{Divergence, LoneCommand};
use super::flaw::{Diagnosis, Flaw};
use super::link::{self, Circumstances, Way};
use super::metrics::Quantity;
use super::record::Jam;
use super::segment::Segment;
use super::stream::Analysis;
use super::summary::{PeerSummary, SegmentSummary};
use super::tally::{Leads, Waits};
use crate::engine::link::LinkRecording;
use crate::engine::pacer::{PacerSpec, Reach};
use crate::engine::protocol::{Scheduling, Stalls};
use crate::model::event::CommandId;
use crate::model::settings::{DriftControl, PacerKind};
use crate::model::units::{HOST, Interval, PeerId, Span, Tick, WithPeerIds};

/// How many times drift control must slow a peer down in one segment before that is taken as a pattern and diagnosed.
const MIN_SLOWDOWNS: u64 = 3;
const USE_STRICT: &str = "Use the strict protocol";

/// Formats a rate together with its interval, as in "25 ms (40 Hz)".
fn interval_and_rate(hz: f64) -> String {
    let round = |value: f64, scale: f64| (value * scale).round() / scale;
    format!("{} ms ({} Hz)", round(1e3 / hz, 1e3), round(hz, 1e2))
}

impl Analysis {
    fn name(&self, peer: PeerId) -> &str {
        &self.header.profile.peers[peer].name
    }

    /// Names a command by its issuer and the tick on which it was issued.
    fn command(&self, command: &CommandId) -> String {
        format!("{}'s command of tick {}", self.name(command.issuer), command.issued_tick)
    }

    fn diagnosis(&self, kind: Flaw, peer: PeerId, tick: Tick, text: String, cure: String) -> Diagnosis {
        Diagnosis { kind, peer: self.name(peer).into(), tick, text, cure, direction: None, period_ms: None }
    }

    /// Diagnoses every flaw that the run showed, with the most serious first.
    pub(super) fn diagnoses(&self, segments: &[SegmentSummary]) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        if let Some(divergence) = &self.command_order.divergence {
            found.push(match &divergence.lone {
                Some(lone) => self.different_ticks(divergence.tick, lone),
                None => self.different_order(divergence),
            });
        }
        for (peer, record) in self.records.iter().with_peer_ids() {
            if let Some(jam) = &record.jam {
                found.push(self.jam(peer, jam));
            }
            if let Some(tick) = record.deadlock {
                found.push(self.deadlock(peer, tick));
            }
        }
        for (index, segment) in segments.iter().enumerate() {
            // An unreachable interval is reported once, even if it lasts through changes of other settings.
            let is_new_interval =
                index == 0 || segments[index - 1].settings.interval != segment.settings.interval;
            for (peer, summary) in segment.peers.iter().with_peer_ids() {
                let candidates = [
                    self.transit_as_drift(index, peer, summary),
                    self.uncorrected_drift(index, peer, summary),
                    self.late_commands(index, peer),
                    self.unreachable(index, peer, summary).filter(|_| is_new_interval),
                ];
                found.extend(candidates.into_iter().flatten());
            }
        }
        found.extend(self.link_diagnoses());
        found.sort_by_key(|diagnosis| (diagnosis.kind, diagnosis.tick));
        found
    }

    /// Diagnoses the link between each two peers that have exchanged packets.
    fn link_diagnoses(&self) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        let profile = &self.header.profile;
        let is_polled = self.header.own_loop.is_some();
        let longest_interval = self.segments.iter().map(|segment| segment.settings.interval.span()).max();
        for (joiner, record) in self.records.iter().with_peer_ids() {
            for other in PeerId::all(joiner.0) {
                let records = [record, &self.records[other]];
                let clock_errors = records.map(|record| record.uncertainty.unwrap_or_default());
                let circumstances = Circumstances {
                    segments: &self.segments,
                    has_own_netcode: self.header.has_own_netcode(),
                    polling: longest_interval.filter(|_| is_polled).unwrap_or_default(),
                    // Our engine's one-way delays assume that the quickest packets take equally long both ways, so
                    // they never overstate a difference.
                    clock_error: match self.header.has_own_netcode() {
                        true => (!self.is_by_wall_clocks()).then(|| clock_errors[0] + clock_errors[1]),
                        false => Some(Span::ZERO),
                    },
                    knows_losses: records.iter().all(|record| record.dropped == 0),
                    loop_length: profile
                        .recorded_links()
                        .map(LinkRecording::length)
                        .filter(|&length| length < self.duration())
                        .min(),
                };
                let way = |from, to| Way {
                    from: self.name(from),
                    to: self.name(to),
                    watch: self.transits.watch(from, to),
                };
                found.extend(link::diagnose(way(joiner, other), way(other, joiner), &circumstances));
            }
        }
        found
    }

    fn deadlock(&self, peer: PeerId, tick: Tick) -> Diagnosis {
        let text = format!(
            "Deadlock on {} after tick {tick}: its connection broke, and only a check on \
             that connection ends a pause.",
            self.name(peer)
        );
        let cure =
            format!("{USE_STRICT}, which resumes by itself, or reconnect and send again what was lost.");
        self.diagnosis(Flaw::Deadlock, peer, tick, text, cure)
    }

    fn jam(&self, peer: PeerId, jam: &Jam) -> Diagnosis {
        let tick = jam.tick;
        let [ours, theirs] = &jam.heads;
        let text = format!(
            "Jam on {} at the check of tick {tick}: it announced {} first, for tick {}, \
             and the other peer announced {} first, for tick {}. The two crossed on the \
             link, and no later command can ever run.",
            self.name(peer),
            self.command(ours),
            ours.target_tick,
            self.command(theirs),
            theirs.target_tick,
        );
        self.diagnosis(
            Flaw::Jam,
            peer,
            tick,
            text,
            format!(
                "{USE_STRICT}, or match commands by issuer and number and not by their place in a queue."
            ),
        )
    }

    fn different_order(&self, Divergence { tick, ran, .. }: &Divergence) -> Diagnosis {
        let first_difference = ran[0].iter().zip(&ran[1]).position(|(a, b)| a != b).unwrap_or(0);
        let order = |peer: PeerId| {
            let commands = ran[peer].iter().skip(first_difference).take(3);
            commands.map(|command| self.command(command)).collect::<Vec<_>>().join(", then ")
        };
        let joiner = PeerId(1);
        let text = format!(
            "On tick {tick} commands ran in a different order: {} ran {}, and {} ran {}.",
            self.name(HOST),
            order(HOST),
            self.name(joiner),
            order(joiner)
        );
        let cure = format!("{USE_STRICT}, or sort a tick's commands by issuer and number.");
        self.diagnosis(Flaw::DifferentOrder, joiner, *tick, text, cure)
    }

    fn different_ticks(&self, tick: Tick, lone: &LoneCommand) -> Diagnosis {
        let other = lone.ran_by.other_of_two();
        let when =
            lone.other_ran_on.map_or("has not run it".into(), |later| format!("ran it on tick {later}"));
        let text = format!(
            "A command ran on different ticks: {} ran {} on tick {tick}, and {} {when}.",
            self.name(lone.ran_by),
            self.command(&lone.command),
            self.name(other)
        );
        let cure = format!(
            "{USE_STRICT}, in which a tick waits for its commands. Under classic, a \
             check_ticks longer than the worst delay makes it rarer."
        );
        self.diagnosis(Flaw::DifferentTicks, other, tick, text, cure)
    }

    /// Returns a diagnosis if, during `segment`, `peer` kept slowing down because it overestimated how far ahead it
    /// was. That happens when it mistakes the time that the other peer's checks spend in transit for its own lead.
    fn transit_as_drift(&self, segment: usize, peer: PeerId, summary: &PeerSummary) -> Option<Diagnosis> {
        let Leads { count, apparent, real } = self.records[peer].tallies.get(segment)?.leads;
        if count < MIN_SLOWDOWNS || real >= apparent * 3 / 4 {
            return None;
        }
        // Adding zero turns -0 into 0, which prints without a sign.
        let mean_ms = |sum: Span| (sum.as_ms() / count as f64).round() + 0.0;
        let speed = match summary.speed {
            Some(speed) if speed < 1.0 => format!(" It runs at {:.1}% of real time.", speed * 100.0),
            _ => String::new(),
        };
        let text = format!(
            "{} takes transit time for drift: at {count} checks it slowed down for a lead of \
             {} ms on average, when its true lead was {} ms.{speed}",
            summary.name,
            mean_ms(apparent),
            mean_ms(real),
        );
        let cure = self.header.profile.settings.protocol.description().cure_for_transit_as_drift.into();
        Some(self.diagnosis(Flaw::TransitAsDrift, peer, self.segments[segment].from_tick, text, cure))
    }

    /// Diagnoses a peer that stalled, with drift control off, because its lead used up part of the command delay.
    fn uncorrected_drift(&self, segment: usize, peer: PeerId, summary: &PeerSummary) -> Option<Diagnosis> {
        let Segment { from_tick, settings, .. } = self.segments[segment];
        let is_off = settings.protocol.description().stalls == Stalls::ForCommands
            && settings.drift_control == DriftControl::Off;
        let drift = summary.stats(Quantity::Drift).filter(|_| is_off && summary.stall_share > Some(0.0))?;
        let delay_ms = settings.margin().as_ms();
        (drift.mean > (delay_ms / 4.0).max(1.0)).then(|| {
            let text = format!(
                "Drift control is off, so nothing holds {} back but stalls. It ran {:.0} ms ahead on average, which \
                 used up that much of the command delay of {delay_ms:.0} ms.",
                summary.name, drift.mean
            );
            let cure = "Use drift_control = \"smooth\". A longer delay helps only until the peer has used it up again.";
            self.diagnosis(Flaw::UncorrectedDrift, peer, from_tick, text, cure.into())
        })
    }

    /// Diagnoses a peer whose commands all took longer to run than the command delay.
    fn late_commands(&self, segment: usize, peer: PeerId) -> Option<Diagnosis> {
        let Waits { count, fewest_ticks: least, most_ticks: most } =
            self.records[peer].tallies.get(segment)?.waits?;
        let Segment { from_tick, settings, .. } = self.segments[segment];
        let can_run_late = settings.protocol.description().scheduling == Scheduling::ByReceiver;
        (can_run_late && least > u64::from(settings.delay_ticks)).then(|| {
            let took = if least == most { least.to_string() } else { format!("{least} to {most}") };
            let text = format!(
                "The commands of {} are meant to run after {} ticks, and took {took} ({count} ran): the other \
                 peer re-times each, and none runs until {} ticks after the check that schedules it.",
                self.name(peer),
                settings.delay_ticks,
                settings.check_ticks,
            );
            let cure = format!(
                "{USE_STRICT}, in which a command runs after exactly its delay, or lower check_ticks."
            );
            self.diagnosis(Flaw::LateCommands, peer, from_tick, text, cure)
        })
    }

    /// Diagnoses a peer whose pacer, by its model, runs at the wrong rate or hitches at this segment's interval.
    fn unreachable(&self, index: usize, peer: PeerId, summary: &PeerSummary) -> Option<Diagnosis> {
        let reach = self.reach(peer, index);
        let segment = &self.segments[index];
        let interval = segment.settings.interval;
        let rate = 1.0 / reach.period.as_secs() / interval.hz();
        // A client runs as many ticks in a frame as the server's pace needs, whatever the rate of its frames.
        let keeps_real_time = segment.settings.protocol.description().is_server_paced();
        let outcome = if keeps_real_time && (rate - 1.0).abs() > 0.01 {
            format!("frames come at {}, so some of them run no tick or two", interval_and_rate(reach.hz))
        } else if (rate - 1.0).abs() > 0.01 {
            format!(
                "{} achieved unless something holds it back, which is speed {rate:.2}",
                interval_and_rate(reach.hz)
            )
        } else if reach.longest_gap > interval.hitch_threshold() {
            format!("achieved only on average, with gaps of up to {:.1} ms", reach.longest_gap.as_ms())
        } else {
            return None;
        };
        let spec = self.pacer(peer, index);
        let (why, cure) = why_unreachable(spec, interval, reach);
        let seen = summary.stats(Quantity::FrameInterval).zip(summary.speed).map_or(
            String::new(),
            |(frames, speed)| {
                format!(
                    " In this run the median frame interval is {:.2} ms, and the speed {speed:.2}.",
                    frames.p50
                )
            },
        );
        let text = format!(
            "{} cannot keep the interval: {} requested, and {outcome}. {} {why}.{seen}",
            summary.name,
            interval_and_rate(interval.hz()),
            spec.kind
        );
        Some(self.diagnosis(Flaw::UnreachableInterval, peer, segment.from_tick, text, cure))
    }
}

/// Returns two texts for the user: why the pacer `spec` cannot run ticks at `interval`, worded to follow the pacer's
/// name in a sentence, and what to change. `reach` is the timing that the pacer achieves instead.
fn why_unreachable(spec: PacerSpec, interval: Interval, reach: Reach) -> (String, String) {
    let display = spec.refresh_hz;
    let count_ticks = "the vsync pacer, which counts ticks against the clock";
    match spec.kind {
        PacerKind::CocosIos => (
            format!(
                "takes every nth refresh of its {display} Hz display, where n is 60 times \
                 the interval in seconds, rounded down"
            ),
            if display == 60.0 {
                format!("Use 60, 30 or 20 Hz, or {count_ticks}.")
            } else {
                format!("Use {count_ticks}.")
            },
        ),
        PacerKind::CocosAndroid if interval.exact().is_at_most(Interval::from_hz(60.0).exact()) => (
            format!("does not sleep at 60 Hz or more, and so follows its {display} Hz display"),
            format!("Use {count_ticks}."),
        ),
        PacerKind::CocosAndroid => (
            format!(
                "waits for a refresh of its {display} Hz display, and then sleeps for what \
                 is left, cut to whole milliseconds"
            ),
            format!("Use {count_ticks}."),
        ),
        PacerKind::CocosWin32 => (
            format!(
                "waits with Sleep(1), which returns on a tick of the {} system timer",
                spec.timer_resolution
            ),
            "Ask Windows for a 1 ms timer with timeBeginPeriod, or use the precise pacer.".into(),
        ),
        PacerKind::Vsync | PacerKind::Precise => (
            format!("runs ticks on the refreshes of its {display} Hz display"),
            format!(
                "Use a rate that divides the display's, such as {} Hz.",
                (reach.hz * 100.0).round() / 100.0
            ),
        ),
    }
}
