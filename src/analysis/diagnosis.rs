//! Flaws that struck, in plain words: what happened, with the commands or figures involved, and the cure.

use super::commands::Divergence;
use super::summary::SegmentSummary;
use super::tally::{Leads, Waits};
use super::{Analysis, PeerSummary, Segment};
use crate::event::CommandId;
use crate::pacer::{Reach, Spec};
use crate::settings::{PacerKind, Protocol, named};
use crate::units::{Interval, PeerId, Span, Tick};
use serde::Serialize;

/// Fewer slowdowns than this are no pattern.
const SLOWDOWNS_TO_TELL: u64 = 3;
const USE_STRICT: &str = "Use the strict protocol";

named!(
/// The gravest first.
Flaw {
    Jam = "jam",
    Deadlock = "deadlock",
    DifferentTicks = "different-ticks",
    DifferentOrder = "different-order",
    TransitAsDrift = "transit-as-drift",
    LateCommands = "late-commands",
    UnreachableInterval = "unreachable-interval",
});

impl Flaw {
    /// Whether it is, or explains, one of the summary's findings.
    pub fn is_a_finding(self) -> bool {
        self < Self::TransitAsDrift
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnosis {
    pub kind: Flaw,
    pub peer: String,
    /// When it struck, or the first tick of the segment in which it did.
    pub tick: Tick,
    pub text: String,
    pub cure: String,
}

/// "25 ms (40 Hz)".
fn both_ways(hz: f64) -> String {
    let round = |value: f64, scale: f64| (value * scale).round() / scale;
    format!("{} ms ({} Hz)", round(1e3 / hz, 1e3), round(hz, 1e2))
}

impl Analysis {
    fn name(&self, peer: PeerId) -> &str {
        &self.header.profile.peers[peer].name
    }

    fn command(&self, command: &CommandId) -> String {
        format!("{}'s command of tick {}", self.name(command.issuer), command.issued_tick)
    }

    fn diagnosis(&self, kind: Flaw, peer: PeerId, tick: Tick, text: String, cure: String) -> Diagnosis {
        Diagnosis { kind, peer: self.name(peer).into(), tick, text, cure }
    }

    /// The gravest first.
    pub(super) fn diagnoses(&self, segments: &[SegmentSummary]) -> Vec<Diagnosis> {
        let mut found =
            Vec::from_iter(self.orders.divergence.as_ref().map(|divergence| self.divergence(divergence)));
        for (peer, record) in self.records.iter().enumerate() {
            found.extend(record.jam.map(|(tick, heads)| self.jam(peer, tick, &heads)));
            found.extend(record.deadlock.map(|tick| {
                let text = format!(
                    "Deadlock on {} after tick {tick}: its connection broke, and only a check on \
                     that connection ends a pause.",
                    self.name(peer)
                );
                self.diagnosis(
                    Flaw::Deadlock,
                    peer,
                    tick,
                    text,
                    format!(
                        "{USE_STRICT}, which resumes by itself, or reconnect and send again what was \
                     lost."
                    ),
                )
            }));
        }
        for (index, segment) in segments.iter().enumerate() {
            // One that goes on through a change of something else is told once.
            let is_new = index == 0 || segments[index - 1].settings.interval != segment.settings.interval;
            for (peer, summary) in segment.peers.iter().enumerate() {
                found.extend(self.transit_as_drift(index, peer, summary));
                found.extend(self.late_commands(index, peer));
                found.extend(self.unreachable(index, peer, summary).filter(|_| is_new));
            }
        }
        found.sort_by_key(|diagnosis| (diagnosis.kind, diagnosis.tick));
        found
    }

    fn jam(&self, peer: PeerId, tick: Tick, [ours, theirs]: &[CommandId; 2]) -> Diagnosis {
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

    fn divergence(&self, Divergence { tick, ran, lone }: &Divergence) -> Diagnosis {
        let Some((peer, command, later)) = lone else {
            let order = |peer: PeerId| {
                let place = ran[0].iter().zip(&ran[1]).position(|(a, b)| a != b).unwrap_or(0);
                ran[peer]
                    .iter()
                    .skip(place)
                    .take(3)
                    .map(|command| self.command(command))
                    .collect::<Vec<_>>()
                    .join(", then ")
            };
            let text = format!(
                "On tick {tick} commands ran in a different order: {} ran {}, and {} ran {}.",
                self.name(0),
                order(0),
                self.name(1),
                order(1)
            );
            return self.diagnosis(
                Flaw::DifferentOrder,
                1,
                *tick,
                text,
                format!("{USE_STRICT}, or sort a tick's commands by issuer and number."),
            );
        };
        let when = later.map_or("has not run it".into(), |later| format!("ran it on tick {later}"));
        let text = format!(
            "A command ran on different ticks: {} ran {} on tick {tick}, and {} {when}.",
            self.name(*peer),
            self.command(command),
            self.name(1 - peer)
        );
        let cure = format!(
            "{USE_STRICT}, in which a tick waits for its commands. Under classic, a \
             check_ticks longer than the worst delay makes it rarer."
        );
        self.diagnosis(Flaw::DifferentTicks, 1 - peer, *tick, text, cure)
    }

    fn transit_as_drift(&self, segment: usize, peer: PeerId, summary: &PeerSummary) -> Option<Diagnosis> {
        let Leads { count, seeming, real } = self.records[peer].tallies.get(segment)?.leads;
        let mean = |sum: Span| (sum.as_ms() / count as f64).round() + 0.0;
        (count >= SLOWDOWNS_TO_TELL && real < seeming * 3 / 4).then(|| {
            let speed = summary
                .speed
                .filter(|&speed| speed < 1.0)
                .map(|speed| format!(" It runs at {:.1}% of real time.", speed * 100.0));
            let (name, seeming, real, speed) =
                (&summary.name, mean(seeming), mean(real), speed.unwrap_or_default());
            let text = format!(
                "{name} takes transit time for drift: at {count} checks it slowed down for a lead of \
                 {seeming} ms on average, when its true lead was {real} ms.{speed}"
            );
            let cure = match self.header.profile.settings.protocol {
                Protocol::Strict => "Use drift_control = \"smooth\".".into(),
                Protocol::Classic => format!(
                    "{USE_STRICT} with smooth drift control, or take half the round trip and the \
                     wait for a frame off the gap."
                ),
            };
            self.diagnosis(Flaw::TransitAsDrift, peer, self.segments[segment].from_tick, text, cure)
        })
    }

    fn late_commands(&self, segment: usize, peer: PeerId) -> Option<Diagnosis> {
        let Waits { count, ticks: (least, most) } = self.records[peer].tallies.get(segment)?.waits?;
        let Segment { from_tick, settings, .. } = self.segments[segment];
        (settings.protocol == Protocol::Classic && least > Tick::from(settings.delay_ticks)).then(|| {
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

    fn unreachable(&self, segment: usize, peer: PeerId, summary: &PeerSummary) -> Option<Diagnosis> {
        let (reach, index, segment) = (self.reach(peer, segment), segment, &self.segments[segment]);
        let interval = segment.settings.interval;
        let rate = 1.0 / reach.period.as_secs() / interval.hz();
        let outcome = if (rate - 1.0).abs() > 0.01 {
            format!(
                "{} achieved unless something holds it back, which is speed {rate:.2}",
                both_ways(reach.hz)
            )
        } else if reach.longest_gap > interval.hitch_threshold() {
            format!("achieved only on average, with gaps of up to {:.1} ms", reach.longest_gap.as_ms())
        } else {
            return None;
        };
        let spec = self.pacer(peer, index);
        let (why, cure) = why_unreachable(spec, interval, reach);
        let seen = summary.frame_interval_ms.zip(summary.speed).map_or(String::new(), |(frames, speed)| {
            format!(
                " In this run the median frame interval is {:.2} ms, and the speed {speed:.2}.",
                frames.p50
            )
        });
        let text = format!(
            "{} cannot keep the interval: {} requested, and {outcome}. {} {why}.{seen}",
            summary.name,
            both_ways(interval.hz()),
            spec.kind
        );
        Some(self.diagnosis(Flaw::UnreachableInterval, peer, segment.from_tick, text, cure))
    }
}

fn why_unreachable(spec: Spec, interval: Interval, reach: Reach) -> (String, String) {
    let (display, count_ticks) = (spec.refresh_hz, "the vsync pacer, which counts ticks against the clock");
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
