//! Builds models of a live run's real links and devices from its events. The delays and work that the profile added are
//! taken out, so that `sim` does not count them twice.

use super::blocks::Blocks;
use super::median;
use super::pauses::{Pause, Pauses};
use crate::engine::link::{LinkRecording, Recorded};
use crate::formats::capture::Header;
use crate::formats::profile::{Behaviour, Observed, Profile};
use crate::model::event::{Absence, Event, Kind};
use crate::model::playback::Playback;
use crate::model::settings::Settings;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Time, WithPeerIds};
use std::collections::BTreeMap;
use std::ops::Range;

/// The shortest time between two values of a trace. More frequent values are thinned out, to keep a timing profile
/// small.
const SHORTEST_PERIOD: Span = Span::millis(4);
/// The finest resolution at which a link's delays are stored.
const LINK_STEP: Span = Span::micros(10);
/// The resolution at which a device's traces store how late its thread woke and how long its ticks took.
const DEVICE_STEP: Span = Span::micros(50);
/// A generous bound on the common clock's error. It is added to a packet's arrival time when choosing the block of time
/// to store the arrival in, so that this is never an earlier block than that of the packet's departure.
const CLOCK_ERROR: Span = Span::millis(250);

/// An instant on the common clock, and on the device's real clock without the skew that the profile added.
#[derive(Clone, Copy)]
struct Stamp {
    common: Time,
    real: Time,
}

/// The packets that one peer sent to another during one sampled block of time.
#[derive(Default)]
struct Way {
    departures: Vec<Departure>,
    /// When each packet arrived, by its number. `None` for a packet that arrived at an unknown time.
    arrivals: BTreeMap<u64, Option<Stamp>>,
}

/// The moment at which a packet went onto the real link.
struct Departure {
    number: u64,
    at: Stamp,
}

/// One measurement of how far a joiner's clock is ahead of the host's.
struct ClockOffset {
    at: Time,
    offset: Span,
}

/// Measured lengths of time, each with the common time at which it was measured.
type Timed = Vec<(Time, Span)>;

/// Everything that was observed during one block of time.
#[derive(Default)]
struct Block {
    /// The packets in each direction, keyed by sender and receiver.
    ways: BTreeMap<(PeerId, PeerId), Way>,
    /// For each peer, how late its thread woke.
    late: [Timed; MAX_PEERS],
    /// For each peer, how long its ticks took without the work that the profile added.
    work: [Timed; MAX_PEERS],
    round_trips: [Timed; MAX_PEERS],
}

/// Collects a sample of a live run's packets and frames, and turns it into models that `sim` can play.
pub struct Observer {
    profile: Profile,
    blocks: Blocks<Block>,
    /// For each peer, the period in which it was active within the wanted part of the run.
    spans: [Option<Range<Time>>; MAX_PEERS],
    /// For each peer, whether it has just been frozen or in the background. Its next frame's lateness then says nothing
    /// about the device.
    was_held: [bool; MAX_PEERS],
}

/// What happened to one packet on the link.
#[derive(Clone, Copy)]
enum Transit {
    /// The packet left at the time `sent`, and its arrival was recorded at the time `marked`.
    Arrived {
        sent: Time,
        marked: Time,
    },
    Lost,
    /// The packet's delay was not measured, but it is not known to be lost.
    Unknown,
}

/// How a trace of a device's timing, which has one value for each of its evenly spaced time slots, treats a delay that
/// is longer than one slot.
#[derive(Clone, Copy, PartialEq)]
enum LongValues {
    /// The value also holds up everything that falls due while it lasts, as a late wake-up does.
    DelayLaterSlots,
    StayInTheirSlot,
}

impl Observer {
    /// Starts observing the run that `header` describes. `keep` is about how much of the run's time is kept as a
    /// sample.
    pub fn new(header: &Header, keep: Span) -> Self {
        Self {
            profile: header.profile.clone(),
            blocks: Blocks::keeping(keep),
            spans: Default::default(),
            was_held: Default::default(),
        }
    }

    /// Takes an event whose time on the common clock is `common`. `wanted` says whether the event belongs to the part
    /// of the run that is being modelled.
    pub fn add(&mut self, event: &Event, common: Time, settings: &Settings, wanted: bool) {
        let peer = event.peer;
        let player = &self.profile.peers[peer];
        let now = Stamp { common, real: player.skew.reaches(event.time) };
        match event.kind {
            Kind::Arrived { other, number, .. } | Kind::PacketArrived { other, number, .. } => {
                let waited = matches!(event.kind, Kind::Arrived { waited: true, .. });
                // The arrival belongs with its departure, which is in this block or the one before, so both get it.
                let file_in = |block: &mut Block| {
                    let way = block.ways.entry((other, peer)).or_default();
                    way.arrivals.insert(number, (!waited).then_some(now));
                };
                if let Some(block) = self.blocks.before(common + CLOCK_ERROR) {
                    file_in(block);
                }
                // A packet that left within the wanted part may arrive after it.
                let is_near = self.spans.iter().flatten().any(|span| common < span.end + Span::secs(5));
                if (wanted || is_near)
                    && let Some(block) = self.blocks.at(common + CLOCK_ERROR)
                {
                    file_in(block);
                }
                return;
            }
            Kind::Away { why, .. } if why != Absence::Overslept => self.was_held[peer] = true,
            Kind::Frame { .. } if self.was_held[peer] => {
                self.was_held[peer] = false;
                return;
            }
            _ => {}
        }
        if !wanted {
            return;
        }
        if matches!(event.kind, Kind::Frame { .. } | Kind::Departed { .. } | Kind::PacketSent { .. }) {
            let span = self.spans[peer].get_or_insert(common..common);
            span.end = span.end.max(common);
        }
        let mut note = |time: Time, list: fn(&mut Block) -> &mut [Timed; MAX_PEERS], value: Span| {
            if let Some(block) = self.blocks.at(time) {
                list(block)[peer].push((time, value.max(Span::ZERO)));
            }
        };
        match event.kind {
            Kind::Frame { late_ns } => note(common - late_ns, |block| &mut block.late, late_ns),
            Kind::Away { why: Absence::Overslept, span_ns } => note(common, |block| &mut block.late, span_ns),
            Kind::RoundTrip { span_ns, .. } => note(common, |block| &mut block.round_trips, span_ns),
            Kind::Tick { tick, work_ns, .. } => {
                let mut real_work = work_ns - player.work;
                if settings.is_check(tick) && real_work >= player.check_work {
                    real_work -= player.check_work;
                }
                note(common, |block| &mut block.work, real_work);
            }
            Kind::Departed { other, number, .. } | Kind::PacketSent { other, number, .. } => {
                let added_ns =
                    if let Kind::Departed { added_ns, .. } = event.kind { added_ns } else { Span::ZERO };
                let at = Stamp { common: now.common + added_ns, real: now.real + added_ns };
                if let Some(block) = self.blocks.at(at.common) {
                    block.ways.entry((peer, other)).or_default().departures.push(Departure { number, at });
                }
            }
            _ => {}
        }
    }

    /// Takes a pause in the loop of a game that records itself. Such a game's frames do not say how late they were.
    pub fn add_pause(&mut self, peer: PeerId, pause: &Pause) {
        if let Some(block) = self.blocks.at(pause.due()) {
            block.late[peer].push((pause.due(), pause.late));
        }
    }

    /// Builds the models of the links and devices. `is_impaired` says whether the run added artificial delay, loss or
    /// the like to its real link. `losses` holds each peer's share of lost datagrams, which is needed for a capture
    /// that has round trips but no events for individual packets.
    pub fn finish(&self, is_impaired: bool, losses: &[Option<f64>], pauses: &Pauses) -> Observed {
        let mut observed = Observed::default();
        for (peer, &loss) in losses.iter().with_peer_ids() {
            let Some(during) = self.spans[peer].clone() else { continue };
            let mut device = Behaviour {
                late: self.device_trace(&during, |block| &block.late[peer], LongValues::DelayLaterSlots),
                work: self.device_trace(&during, |block| &block.work[peer], LongValues::StayInTheirSlot),
                ..Behaviour::default()
            };
            if let Some(host) = self.spans[HOST].as_ref().filter(|_| peer != HOST) {
                let during = during.start.max(host.start)..during.end.min(host.end);
                let ways = self.way(&during, peer, HOST, pauses).zip(self.way(&during, HOST, peer, pauses));
                let link = ways.map(|(to_host, from_host)| LinkRecording { to_host, from_host });
                // Round trips include what the profile added, and it cannot be taken out again.
                let by_round_trips =
                    || self.by_round_trips(&during, peer, loss, pauses).filter(|_| !is_impaired);
                if let Some(link) = link.or_else(by_round_trips) {
                    observed.links.insert(peer, link);
                }
                device.clock_ppm = self.clock_ppm(peer);
            }
            if device != Behaviour::default() {
                observed.devices.insert(peer, device);
            }
        }
        observed.loss_unmeasured = !observed.links.is_empty() && losses.iter().all(Option::is_none);
        observed
    }

    /// Joins the sampled blocks of time that lie within the period `during` end to end. Returns their total length, and
    /// the timestamped items that `pick` extracts from them, each with its offset from the start of the joined blocks.
    fn joined<T>(
        &self,
        during: &Range<Time>,
        pick: impl Fn(&Block) -> Vec<(Time, T)>,
    ) -> (Span, Vec<(Span, T)>) {
        let mut length = Span::ZERO;
        let mut items = Vec::new();
        for (whole, block) in self.blocks.in_order() {
            let part = whole.start.max(during.start)..whole.end.min(during.end);
            let inside = pick(block).into_iter().filter(|(time, _)| part.contains(time));
            items.extend(inside.map(|(time, item)| (length + (time - part.start), item)));
            length += (part.end - part.start).max(Span::ZERO);
        }
        items.sort_by_key(|(offset, _)| *offset);
        (length, items)
    }

    /// Models the link from peer `from` to peer `to`, using the delay or loss of each packet that was sent in the
    /// period `during`.
    fn way(&self, during: &Range<Time>, from: PeerId, to: PeerId, pauses: &Pauses) -> Option<Recorded> {
        let is_stream = self.profile.settings.uses_a_connection();
        let (length, transits) = self.joined(during, |block| {
            let Some(way) = block.ways.get(&(from, to)) else { return Vec::new() };
            let transit = |sent: &Departure| match way.arrivals.get(&sent.number) {
                Some(Some(arrived)) => Transit::Arrived { sent: sent.at.common, marked: arrived.common },
                None if !is_stream => Transit::Lost,
                _ => Transit::Unknown,
            };
            way.departures.iter().map(|sent| (sent.at.common, transit(sent))).collect()
        });
        let usual = median(transits.iter().filter_map(|&(_, transit)| match transit {
            Transit::Arrived { sent, marked } => Some((marked - sent).max(Span::ZERO)),
            Transit::Lost | Transit::Unknown => None,
        }));
        let pauses = pauses.of(to);
        let delay = |transit: Option<Transit>| match transit {
            Some(Transit::Arrived { sent, marked }) => {
                Some(pauses.transit(sent, marked, usual?).max(Span::ZERO))
            }
            Some(Transit::Lost) => None,
            Some(Transit::Unknown) | None => usual,
        };
        let delays: Vec<_> = evenly(length, &transits).into_iter().map(delay).collect();
        Some(Recorded { delays: Some(Playback::fitted(length, LINK_STEP, &delays)?), ..Recorded::default() })
    }

    /// Models the link of the joiner `peer`, using only the round trips that it measured in the period `during`. `loss`
    /// is the share of datagrams lost in one direction.
    fn by_round_trips(
        &self,
        during: &Range<Time>,
        peer: PeerId,
        loss: Option<f64>,
        pauses: &Pauses,
    ) -> Option<LinkRecording> {
        let ends = [pauses.of(peer), pauses.of(HOST)];
        let is_of_the_link =
            |&(ended, took): &(Time, Span)| !ends.iter().any(|end| end.overlap(ended - took..ended));
        let (length, times) = self
            .joined(during, |block| block.round_trips[peer].iter().copied().filter(is_of_the_link).collect());
        let usual = median(times.iter().map(|&(_, round_trip)| round_trip));
        let times: Vec<_> = evenly(length, &times).into_iter().map(|time| time.or(usual)).collect();
        LinkRecording::from_round_trips(length, &times, 1.0 - (1.0 - loss.unwrap_or(0.0)).powi(2))
    }

    /// Makes a trace, over the period `during`, of how late a device's thread woke or of how long its ticks took.
    /// `pick` selects one of those two lists from each block of time. Returns `None` if the values are all too small to
    /// matter.
    fn device_trace(
        &self,
        during: &Range<Time>,
        pick: impl Fn(&Block) -> &Timed,
        long_values: LongValues,
    ) -> Option<Playback> {
        let (length, items) = self.joined(during, |block| pick(block).clone());
        let usual = median(items.iter().map(|&(_, value)| value))?;
        let mut values: Vec<_> =
            evenly(length, &items).into_iter().map(|value| value.unwrap_or(usual)).collect();
        let period = (length / values.len() as i64).max(Span(1));
        if long_values == LongValues::DelayLaterSlots {
            for value in values.iter_mut().filter(|value| **value > period) {
                *value = usual;
            }
            for &(from, late) in items.iter().filter(|&&(_, late)| late > period) {
                let slots = values.iter_mut().skip((from.0 / period.0) as usize);
                let remaining =
                    (0..).map(|index| late - period * index).take_while(|&left| left > Span::ZERO);
                for (value, remaining) in slots.zip(remaining) {
                    *value = remaining.max(*value);
                }
            }
        }
        let matters = values.iter().any(|&value| value >= DEVICE_STEP * 2);
        Playback::new(length, DEVICE_STEP, values.into_iter().map(Some)).filter(|_| matters)
    }

    /// Estimates how fast a joiner's clock gains on the host's, in parts per million. `None` unless the trend stands
    /// out from the scatter.
    fn clock_ppm(&self, peer: PeerId) -> Option<f64> {
        let blocks = self.blocks.in_order();
        let offsets: Vec<_> = blocks.into_iter().filter_map(|(_, block)| block.clock_offset(peer)).collect();
        if offsets.len() < 3 {
            return None;
        }
        // The Theil-Sen estimator takes the median slope of all pairs, so one bad block does not tilt the line.
        let slopes = offsets.iter().enumerate().flat_map(|(index, later)| {
            offsets[..index].iter().filter_map(|earlier| {
                let slope = (later.offset - earlier.offset).share_of(later.at - earlier.at)?;
                Some(Span::secs(1).scaled(slope))
            })
        });
        let per_second = median(slopes)?;
        let residuals = offsets.iter().map(|each| each.offset - per_second.scaled(each.at.as_secs()));
        let middle = median(residuals.clone())?;
        let scatter = median(residuals.map(|residual| (residual - middle).abs()))?;
        let gained = per_second.abs().scaled((offsets[offsets.len() - 1].at - offsets[0].at).as_secs());
        let ppm = (per_second.as_secs() * 1e6).round();
        (gained > scatter * 8 + Span::micros(200) && ppm.abs() <= 10_000.0).then_some(ppm)
    }
}

impl Block {
    /// Estimates how far a joiner's clock is ahead of the host's during this block, apart from an unknown constant that
    /// is the same in every block. The quickest packet each way spends about the same time in transit in every block,
    /// so half the difference of their apparent delays follows the clocks' offset.
    fn clock_offset(&self, joiner: PeerId) -> Option<ClockOffset> {
        let (down_delay, down_sent) = self.quickest_packet(HOST, joiner)?;
        let (up_delay, up_sent) = self.quickest_packet(joiner, HOST)?;
        Some(ClockOffset { at: down_sent + (up_sent - down_sent) / 2, offset: (down_delay - up_delay) / 2 })
    }

    /// Returns the smallest apparent delay of a packet from peer `from` to peer `to`, and when that packet was sent.
    /// The apparent delay is the arrival time on the receiver's clock minus the departure time on the sender's. `None`
    /// if the block has too few packets.
    fn quickest_packet(&self, from: PeerId, to: PeerId) -> Option<(Span, Time)> {
        let way = self.ways.get(&(from, to)).filter(|way| way.departures.len() >= 20)?;
        let delay = |sent: &Departure| {
            let arrived = way.arrivals.get(&sent.number).copied().flatten()?;
            Some((arrived.real - sent.at.real, sent.at.real))
        };
        way.departures.iter().filter_map(delay).min()
    }
}

/// Resamples `items`, which are sorted by offset, into evenly spaced slots over `length`, at the items' mean rate.
///
/// Each item is used once as long as that keeps it near its true offset, because repeating one lost packet would
/// invent a burst. A slot that is far from every item is `None`.
fn evenly<T: Copy>(length: Span, items: &[(Span, T)]) -> Vec<Option<T>> {
    let count = (items.len() as i64).min(length.0 / SHORTEST_PERIOD.0 + 1);
    let period = length / count.max(1);
    let mut next = 0;
    let slot = |index: i64| {
        let time = period * index;
        while items.get(next).is_some_and(|&(offset, _)| offset < time - period * 2) {
            next += 1;
        }
        if let Some(&(_, value)) = items.get(next).filter(|&&(offset, _)| offset <= time + period * 3) {
            next += 1;
            return Some(value);
        }
        let (offset, previous) = items[next.checked_sub(1)?];
        (time - offset <= period).then_some(previous)
    };
    (0..count).map(slot).collect()
}
