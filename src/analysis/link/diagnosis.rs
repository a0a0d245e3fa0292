//! Puts what was seen of the two directions of a link into words: what is wrong, and what would cure it.

use super::loss::evidence;
use super::watch::{Seen, Watch};
use crate::analysis::flaw::{Diagnosis, Direction, Flaw};
use crate::analysis::segment::Segment;
use crate::engine::protocol::Margin;
use crate::model::settings::{DATAGRAM_BYTES, Transport, UDP_HEADER_BYTES};
use crate::model::units::Span;

/// One direction counts as much worse if its jitter or its loss is this many times that of the other.
const MUCH_WORSE: f64 = 3.0;
/// The least differences between the directions that matter: in jitter, in the median delay, and in loss.
const JITTER_THAT_MATTERS: Span = Span::millis(10);
const DELAY_THAT_MATTERS: Span = Span::millis(20);
const LOSS_THAT_MATTERS: f64 = 0.01;
/// The fewest packets in each direction from which the two are compared.
const FEWEST_PACKETS: u64 = 100;
/// The least evidence that one direction has more losses than the other.
const LEAST_EVIDENCE: f64 = 12.0;

/// One direction of the link between two peers.
#[derive(Clone, Copy)]
pub struct Way<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub watch: &'a Watch,
}

/// What has to be known about a run to judge one of its links.
pub struct Circumstances<'a> {
    pub segments: &'a [Segment],
    /// Whether the packets are those of a game's own netcode.
    pub has_own_netcode: bool,
    /// By how much an arrival's time may be late because a game reads its socket only once a frame.
    pub polling: Span,
    /// By how much a one-way delay may be wrong because of the clocks. `None` if there is no bound.
    pub clock_error: Option<Span>,
    /// Whether a packet that is missing from the record was lost. That is not so if events are missing.
    pub knows_losses: bool,
    /// The length of the shortest recorded link that the run plays in a loop, which gives everything on it that period.
    pub loop_length: Option<Span>,
}

/// Something that one direction showed.
struct Symptom {
    segment: usize,
    /// What happened, worded to follow the direction in a sentence.
    text: String,
    cure: String,
    period: Option<Span>,
}

impl Symptom {
    fn new(segment: usize, text: String, cure: String) -> Self {
        Self { segment, text, cure, period: None }
    }
}

fn milliseconds(span: Span) -> String {
    format!("{:.0} ms", span.as_ms())
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// Diagnoses the link between a joiner and another peer. `up` is the direction from the joiner.
pub fn diagnose(up: Way<'_>, down: Way<'_>, run: &Circumstances<'_>) -> Vec<Diagnosis> {
    let seen = [up.watch.seen(), down.watch.seen()];
    // TCP hides losses and makes queues of its own, so only a period says anything about the link under it.
    let shows_packets = run.has_own_netcode || !run.segments[0].settings.uses_a_connection();
    let symptoms = |kind: Flaw, index: usize| {
        let (watch, own, opposite) = ([up, down][index].watch, &seen[index], &seen[1 - index]);
        let mut stretches = own.iter().filter(|_| shows_packets || kind == Flaw::PeriodicSpikes);
        match kind {
            Flaw::LargeDatagrams => {
                run.too_large(watch).or_else(|| stretches.find_map(|seen| run.size_limit(seen)))
            }
            Flaw::FillingQueue => stretches.find_map(|seen| run.queue(seen)),
            Flaw::PeriodicSpikes => stretches.find_map(|seen| run.spikes(seen)),
            Flaw::BurstyLoss => {
                stretches.find_map(|seen| run.bursts(seen).filter(|_| watch.too_large.is_none()))
            }
            _ => stretches.find_map(|seen| {
                let other_way = opposite.iter().find(|other| other.segment == seen.segment)?;
                run.worse_direction(seen, other_way, watch.too_large.is_some() || seen.size_limit.is_some())
            }),
        }
    };
    let mut found = Vec::new();
    for kind in Flaw::OF_LINKS {
        let (of_up, of_down) = (symptoms(kind, 0), symptoms(kind, 1));
        let direction = match (&of_up, &of_down) {
            (Some(_), Some(_)) => Direction::Both,
            (Some(_), None) => Direction::Up,
            (None, _) => Direction::Down,
        };
        let sentence =
            |way: Way<'_>, symptom: &Symptom| format!("From {} to {}, {}.", way.from, way.to, symptom.text);
        let text = match (&of_up, &of_down) {
            (Some(one), Some(other)) if one.text == other.text => {
                format!("In both directions between {} and {}, {}.", up.from, up.to, one.text)
            }
            (Some(one), Some(other)) => format!("{} {}", sentence(up, one), sentence(down, other)),
            (Some(one), None) => sentence(up, one),
            (None, Some(other)) => sentence(down, other),
            (None, None) => continue,
        };
        found.extend(of_up.or(of_down).map(|symptom| Diagnosis {
            kind,
            peer: up.from.into(),
            tick: run.segment(symptom.segment).from_tick,
            text,
            cure: symptom.cure,
            direction: Some(direction),
            period_ms: symptom.period.map(|period| (period.as_ms() * 10.0).round() / 10.0),
        }));
    }
    found
}

impl Circumstances<'_> {
    fn segment(&self, index: usize) -> &Segment {
        &self.segments[index.min(self.segments.len() - 1)]
    }

    /// The name of the setting that hides late packets in this run.
    fn margin(&self) -> &'static str {
        match self.segments[0].settings.margin_setting() {
            Margin::CommandDelay => "command delay",
            Margin::Buffer => "buffer",
        }
    }

    fn spikes(&self, seen: &Seen) -> Option<Symptom> {
        // A queue that overflows takes and drops packets in a rhythm of its own, which can look like small spikes.
        let least_height =
            seen.queue.filter(|queue| queue.lost > 0).map_or(Span::ZERO, |queue| queue.depth / 4);
        let is_of_the_link = |period: Span| self.loop_length.is_none_or(|length| period * 3 < length);
        let spikes = seen.spikes.filter(|spikes| {
            spikes.height > self.polling.scaled(1.25).max(least_height) && is_of_the_link(spikes.period)
        })?;
        let period = match spikes.period {
            period if period < Span::secs(2) => milliseconds(period),
            period => format!("{:.1} s", period.as_secs()),
        };
        let mut text = format!("the delay spikes every {period}, by about {}", milliseconds(spikes.height));
        if spikes.height < spikes.packet_gap + Span::millis(10) {
            text += " (or more often, since so short a spike can pass between two packets)";
        }
        let mut cure = format!(
            "A radio that is away on a timer does this, for Wi-Fi scans or power saving. Use a cable, or turn off power \
             saving and background scans. If your players have such links, the {} has to cover the spike.",
            self.margin()
        );
        if self.polling > Span::ZERO {
            cure += " These are the times at which the game read its packets, so first rule out a regular pause of the game.";
        }
        Some(Symptom { period: Some(spikes.period), ..Symptom::new(seen.segment, text, cure) })
    }

    fn queue(&self, seen: &Seen) -> Option<Symptom> {
        let queue = seen.queue.filter(|queue| queue.depth > self.polling * 2)?;
        let mut text = format!(
            "a queue fills: the delay climbs packet by packet, by up to {}",
            milliseconds(queue.depth)
        );
        let lost = queue.lost as f64 / (queue.lost + queue.arrived) as f64;
        if self.knows_losses && lost >= LOSS_THAT_MATTERS {
            text += &format!(", and {} of the packets are lost while it stands", percent(lost));
        }
        let cure = "More is being sent than the link can carry. Stop other traffic on it, or send less: fewer ticks or \
                    sends a second, or smaller commands. Queue management in the router (SQM) keeps such a queue short.";
        let repeats = " Over udp each send repeats all that is unacknowledged, so a queue makes the peers send still more.";
        let repeats =
            if !self.has_own_netcode && self.segments[0].settings.repeats_sends() { repeats } else { "" };
        Some(Symptom::new(seen.segment, text, format!("{cure}{repeats}")))
    }

    fn bursts(&self, seen: &Seen) -> Option<Symptom> {
        // A full queue and a limit on size lose packets in a row too, and are the better explanation.
        let overflows =
            seen.queue.is_some_and(|queue| queue.lost as f64 > seen.loss_share * seen.packets as f64 / 2.0);
        let bursts = seen.bursts.filter(|_| self.knows_losses && !overflows && seen.size_limit.is_none())?;
        let text = format!(
            "packets are lost in bursts: {} in all, {:.1} in a row on average, and up to {}",
            percent(seen.loss_share),
            bursts.mean_length,
            bursts.longest
        );
        let cure = format!(
            "Interference or a weak signal does this, so use a cable or move nearer to the access point. Sending more \
             often helps little, since the repeats fall into the same burst. The {} has to outlast a burst.",
            self.margin()
        );
        Some(Symptom::new(seen.segment, text, cure))
    }

    fn too_large(&self, watch: &Watch) -> Option<Symptom> {
        let dropped = watch.too_large?;
        let text = format!(
            "large datagrams vanish: the link's mtu dropped {}, of {} bytes or more",
            dropped.count, dropped.smallest_bytes
        );
        let link = self.segment(dropped.segment).link;
        let mtu = link.way_up().mtu().min(link.way_down().mtu()) as usize;
        let fitting =
            Some(mtu.saturating_sub(UDP_HEADER_BYTES) as u32).filter(|&bytes| bytes < dropped.smallest_bytes);
        Some(Symptom::new(dropped.segment, text, self.cure_for_size(dropped.smallest_bytes, fitting)))
    }

    fn size_limit(&self, seen: &Seen) -> Option<Symptom> {
        let limit = seen.size_limit.filter(|_| self.knows_losses)?;
        let arrived = match limit.largest_arrived_bytes {
            Some(bytes) => format!("the largest that arrived had {bytes}"),
            None => "only small ones arrived".into(),
        };
        let text = format!(
            "large datagrams vanish: all {} of {} bytes or more were lost, and {arrived}",
            limit.lost, limit.smallest_lost_bytes
        );
        let cure = self.cure_for_size(limit.smallest_lost_bytes, limit.largest_arrived_bytes);
        Some(Symptom::new(
            seen.segment,
            text,
            format!("The path has a small MTU, as tunnels and VPNs do. {cure}"),
        ))
    }

    /// Says how to keep datagrams below `lost_bytes`. `fitting` is a size that is known to get through.
    fn cure_for_size(&self, lost_bytes: u32, fitting: Option<u32>) -> String {
        let size = match fitting {
            Some(bytes) => format!("{bytes} or less"),
            None => format!("less than {lost_bytes}"),
        };
        let settings = self.segments[self.segments.len() - 1].settings;
        if self.has_own_netcode {
            format!("Split what the game sends into datagrams whose size in bytes is {size}.")
        } else if fitting.unwrap_or(lost_bytes - 1) < *DATAGRAM_BYTES.start() {
            format!(
                "settings.datagram_bytes goes no lower than {}, so try that, or transport = \"tcp\".",
                DATAGRAM_BYTES.start()
            )
        } else if settings.transport == Transport::Kcp {
            format!("Set settings.datagram_bytes to {size}.")
        } else {
            format!(
                "Set settings.datagram_bytes to {size}. A command is never split, so one that is too large for that needs \
                 transport = \"kcp\" as well."
            )
        }
    }

    /// Describes the ways in which the direction that showed `seen` is much worse than the `opposite` one. Its loss is
    /// left out if a limit on size already explains it.
    fn worse_direction(&self, seen: &Seen, opposite: &Seen, has_a_size_limit: bool) -> Option<Symptom> {
        let (ours, theirs) = seen
            .usual
            .zip(opposite.usual)
            .filter(|_| seen.packets.min(opposite.packets) >= FEWEST_PACKETS)?;
        let mut ways = Vec::new();
        let least_difference = self.clock_error.map(|error| DELAY_THAT_MATTERS + self.polling + error * 2);
        if ours.median >= theirs.median * 2
            && least_difference.is_some_and(|least| ours.median - theirs.median >= least)
        {
            ways.push(format!(
                "the median delay is {} against {}",
                milliseconds(ours.median),
                milliseconds(theirs.median)
            ));
        }
        if ours.spread >= theirs.spread.scaled(MUCH_WORSE)
            && ours.spread - theirs.spread >= JITTER_THAT_MATTERS + self.polling
        {
            ways.push(format!(
                "the delay varies by {} against {}",
                milliseconds(ours.spread),
                milliseconds(theirs.spread)
            ));
        }
        // Runs of losses are counted, and not packets, since the packets of one burst are not separate evidence.
        let share_of_packets = seen.packets as f64 / (seen.packets + opposite.packets) as f64;
        let all_runs = (seen.loss_runs + opposite.loss_runs) as f64;
        if self.knows_losses
            && !has_a_size_limit
            && seen.loss_share
                >= (opposite.loss_share * MUCH_WORSE).max(opposite.loss_share + LOSS_THAT_MATTERS)
            && evidence(seen.loss_runs as f64, all_runs, share_of_packets) >= LEAST_EVIDENCE
        {
            ways.push(format!(
                "the loss is {} against {}",
                percent(seen.loss_share),
                percent(opposite.loss_share)
            ));
        }
        let text = format!("the link is much worse than the other way: {}", ways.join(", and "));
        let cure = format!(
            "Look for what loads that direction alone, such as an upload, a video call or a weak sender. Choose the {} \
             for the worse direction, since half of a round trip is too little.",
            self.margin()
        );
        (!ways.is_empty()).then(|| Symptom::new(seen.segment, text, cure))
    }
}
