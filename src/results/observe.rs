//! Models of a live run's real links and devices, from its events. What the profile added is taken out.

use super::blocks::Blocks;
use crate::capture::Header;
use crate::event::{Absence, Event, Kind};
use crate::link::{Recorded, TwoWay};
use crate::profile::{Behaviour, Observed, Profile};
use crate::settings::{Protocol, Settings};
use crate::trace::Trace;
use crate::units::{HOST, MAX_PEERS, PeerId, Span, Time};
use std::collections::BTreeMap;
use std::ops::Range;

/// Faster packets than this are thinned, to keep a timing profile small.
const SHORTEST_PERIOD: Span = Span::millis(4);
const LINK_STEP: Span = Span::micros(10);
const DEVICE_STEP: Span = Span::micros(50);
/// More than the common clock is off, so that no arrival is filed before its departure.
const CLOCK_ERROR: Span = Span::millis(250);

/// An instant on the common clock, and on the device's real one.
#[derive(Clone, Copy)]
struct Stamp {
    common: Time,
    real: Time,
}

#[derive(Default)]
struct Way {
    departures: Vec<(u64, Stamp)>,
    /// `None` for one that came, at a time that is not known.
    arrivals: BTreeMap<u64, Option<Stamp>>,
}

type Timed = Vec<(Time, Span)>;

#[derive(Default)]
struct Block {
    /// By sender and receiver.
    ways: BTreeMap<(PeerId, PeerId), Way>,
    late: [Timed; MAX_PEERS],
    work: [Timed; MAX_PEERS],
    round_trips: [Timed; MAX_PEERS],
}

pub struct Observer {
    profile: Profile,
    blocks: Blocks<Block>,
    /// When each peer was in the part of the run that is wanted.
    spans: [Option<Range<Time>>; MAX_PEERS],
    /// The profile has held this peer up, so its next frame says nothing of the device.
    was_held: [bool; MAX_PEERS],
}

/// What became of one packet.
#[derive(Clone, Copy)]
enum Fate {
    Took(Span),
    Lost,
    Unknown,
}

impl Observer {
    pub fn new(header: &Header, keep: Span) -> Self {
        let (spans, was_held) = Default::default();
        Self { profile: header.profile.clone(), blocks: Blocks::keeping(keep), spans, was_held }
    }

    /// `wanted` says whether it is of the part of the run that is to be modelled.
    pub fn add(&mut self, event: &Event, common: Time, settings: &Settings, wanted: bool) {
        let (peer, player) = (event.peer, &self.profile.peers[event.peer]);
        let now = Stamp { common, real: player.skew.reaches(event.time) };
        match event.kind {
            Kind::Arrived { other, number, waited } => {
                // It belongs with its departure, which was in this block or the one before.
                let file = |block: &mut Block| {
                    block
                        .ways
                        .entry((other, peer))
                        .or_default()
                        .arrivals
                        .insert(number, (!waited).then_some(now));
                };
                self.blocks.before(common + CLOCK_ERROR).map(file);
                let is_near = self.spans.iter().flatten().any(|span| common < span.end + Span::secs(5));
                (wanted || is_near).then(|| self.blocks.at(common + CLOCK_ERROR).map(file));
                return;
            }
            Kind::Away { why, .. } if why != Absence::Overslept => self.was_held[peer] = true,
            Kind::Frame { .. } if std::mem::take(&mut self.was_held[peer]) => return,
            _ => {}
        }
        if !wanted {
            return;
        }
        if matches!(event.kind, Kind::Frame { .. } | Kind::Departed { .. }) {
            let span = self.spans[peer].get_or_insert(common..common);
            span.end = span.end.max(common);
        }
        let mut note = |time: Time, list: fn(&mut Block) -> &mut [Timed; MAX_PEERS], value: Span| {
            self.blocks.at(time).map(|block| list(block)[peer].push((time, value.max(Span::ZERO))))
        };
        match event.kind {
            Kind::Frame { late_ns } => note(common - late_ns, |block| &mut block.late, late_ns),
            Kind::Away { why: Absence::Overslept, span_ns } => note(common, |block| &mut block.late, span_ns),
            Kind::RoundTrip { span_ns, .. } => note(common, |block| &mut block.round_trips, span_ns),
            Kind::Tick { tick, work_ns, .. } => {
                let own = work_ns - player.work;
                let checked = settings.is_check(tick) && own >= player.check_work;
                note(common, |block| &mut block.work, if checked { own - player.check_work } else { own })
            }
            Kind::Departed { other, number, added_ns } => {
                let left = Stamp { common: now.common + added_ns, real: now.real + added_ns };
                let block = self.blocks.at(left.common);
                block
                    .map(|block| block.ways.entry((peer, other)).or_default().departures.push((number, left)))
            }
            _ => None,
        };
    }

    /// `losses` are each peer's, for a capture that has round trips and no single packets.
    pub fn finish(&self, is_impaired: bool, losses: &[Option<f64>]) -> Observed {
        let mut observed = Observed::default();
        for (peer, &loss) in losses.iter().enumerate() {
            let Some(during) = self.spans[peer].clone() else { continue };
            let mut device = Behaviour {
                late: self.device_trace(&during, |block| &block.late[peer], true),
                work: self.device_trace(&during, |block| &block.work[peer], false),
                ..Behaviour::default()
            };
            if let Some(host) = self.spans[HOST].as_ref().filter(|_| peer != HOST) {
                let during = during.start.max(host.start)..during.end.min(host.end);
                let ways = self.way(&during, peer, HOST).zip(self.way(&during, HOST, peer));
                let link = ways.map(|(to_host, from_host)| TwoWay { to_host, from_host });
                // Round trips include what the profile added, and it cannot be taken out again.
                let by_round_trips = || self.by_round_trips(&during, peer, loss).filter(|_| !is_impaired);
                observed.links.extend(link.or_else(by_round_trips).map(|link| (peer, link)));
                device.clock_ppm = self.clock_ppm(peer);
            }
            observed.devices.extend((device != Behaviour::default()).then_some((peer, device)));
        }
        observed
    }

    /// The kept part of `during` with its gaps closed: how long that is, and what `pick` finds, by its place there.
    fn joined<T>(
        &self,
        during: &Range<Time>,
        pick: impl Fn(&Block) -> Vec<(Time, T)>,
    ) -> (Span, Vec<(Span, T)>) {
        let (mut length, mut items) = (Span::ZERO, Vec::new());
        for (whole, block) in self.blocks.in_order() {
            let part = whole.start.max(during.start)..whole.end.min(during.end);
            let inside = pick(block).into_iter().filter(|item| part.contains(&item.0));
            items.extend(inside.map(|(time, item)| (length + (time - part.start), item)));
            length += (part.end - part.start).max(Span::ZERO);
        }
        items.sort_by_key(|item| item.0);
        (length, items)
    }

    fn way(&self, during: &Range<Time>, from: PeerId, to: PeerId) -> Option<Recorded> {
        let is_stream = self.profile.settings.protocol == Protocol::Classic;
        let (length, fates) = self.joined(during, |block| {
            let Some(way) = block.ways.get(&(from, to)) else { return Vec::new() };
            let fate = |(number, left): &(u64, Stamp)| match way.arrivals.get(number) {
                Some(Some(arrived)) => Fate::Took((arrived.common - left.common).max(Span::ZERO)),
                None if !is_stream => Fate::Lost,
                _ => Fate::Unknown,
            };
            way.departures.iter().map(|each| (each.1.common, fate(each))).collect()
        });
        let usual = median(
            fates.iter().filter_map(|fate| if let Fate::Took(took) = fate.1 { Some(took) } else { None }),
        );
        let delay = |fate: Option<Fate>| match fate {
            Some(Fate::Took(delay)) => Some(delay),
            Some(Fate::Lost) => None,
            _ => usual,
        };
        let delays: Vec<_> = evenly(length, &fates).into_iter().map(delay).collect();
        Some(Recorded { delays: Some(Trace::fitted(length, LINK_STEP, &delays)?), ..Recorded::default() })
    }

    fn by_round_trips(&self, during: &Range<Time>, peer: PeerId, loss: Option<f64>) -> Option<TwoWay> {
        let (length, times) = self.joined(during, |block| block.round_trips[peer].clone());
        let usual = median(times.iter().map(|time| time.1));
        let times: Vec<_> = evenly(length, &times).into_iter().map(|time| time.or(usual)).collect();
        TwoWay::from_round_trips(length, &times, 1.0 - (1.0 - loss.unwrap_or(0.0)).powi(2))
    }

    /// `None` if it is too small to matter. If values `last`, one that is long also holds up all that is due in it.
    fn device_trace(
        &self,
        during: &Range<Time>,
        pick: impl Fn(&Block) -> &Timed,
        last: bool,
    ) -> Option<Trace> {
        let (length, items) = self.joined(during, |block| pick(block).clone());
        let usual = median(items.iter().map(|item| item.1))?;
        let mut values: Vec<_> =
            evenly(length, &items).into_iter().map(|value| value.unwrap_or(usual)).collect();
        let period = (length / values.len() as i64).max(Span(1));
        if last {
            values.iter_mut().filter(|value| **value > period).for_each(|value| *value = usual);
            for &(from, late) in items.iter().filter(|item| item.1 > period) {
                let slots = values.iter_mut().skip((from.0 / period.0) as usize);
                let left = (0..).map(|index| late - period * index).take_while(|&left| left > Span::ZERO);
                slots.zip(left).for_each(|(value, left)| *value = left.max(*value));
            }
        }
        let matters = values.iter().any(|&value| value >= DEVICE_STEP * 2);
        Trace::new(length, DEVICE_STEP, values.into_iter().map(Some)).filter(|_| matters)
    }

    /// A joiner's clock error. The quickest packet each way has the same time in transit from block to block,
    /// so half their difference follows the offset of the clocks. `None` unless its slope stands out.
    fn clock_ppm(&self, peer: PeerId) -> Option<f64> {
        let quickest = |block: &Block, from: PeerId, to: PeerId| {
            let way = block.ways.get(&(from, to)).filter(|way| way.departures.len() >= 20)?;
            let took = |(number, left): &(u64, Stamp)| {
                Some(((*way.arrivals.get(number)?)?.real - left.real, left.real))
            };
            way.departures.iter().filter_map(took).min()
        };
        let offset = |(_, block): (Range<Time>, &Block)| {
            let (down, up) = (quickest(block, HOST, peer)?, quickest(block, peer, HOST)?);
            Some((down.1 + (up.1 - down.1) / 2, (down.0 - up.0) / 2))
        };
        let offsets: Vec<_> = self.blocks.in_order().into_iter().filter_map(offset).collect();
        // Theil and Sen's line, which one bad block does not tilt.
        let slopes = offsets.iter().enumerate().flat_map(|(index, a)| {
            offsets[..index]
                .iter()
                .filter_map(|b| Some(Span::secs(1).scaled((a.1 - b.1).share_of(a.0 - b.0)?)))
        });
        let per_second = median(slopes).filter(|_| offsets.len() >= 3)?;
        let rest = offsets.iter().map(|(time, offset)| *offset - per_second.scaled(time.as_secs()));
        let middle = median(rest.clone())?;
        let scatter = median(rest.map(|rest| (rest - middle).abs()))?;
        let gained = per_second.abs().scaled((offsets[offsets.len() - 1].0 - offsets[0].0).as_secs());
        let ppm = (per_second.as_secs() * 1e6).round();
        (gained > scatter * 8 + Span::micros(200) && ppm.abs() <= 10_000.0).then_some(ppm)
    }
}

fn median(values: impl Iterator<Item = Span>) -> Option<Span> {
    let mut sorted: Vec<_> = values.collect();
    sorted.sort_unstable();
    sorted.get(sorted.len() / 2).copied()
}

/// Spreads items over `length`, one to a slot, at their mean rate. Each is taken once while that keeps it near
/// its place, since repeating one loss would make a burst. A slot far from any item is `None`.
fn evenly<T: Copy>(length: Span, items: &[(Span, T)]) -> Vec<Option<T>> {
    let count = (items.len() as i64).min(length.0 / SHORTEST_PERIOD.0 + 1);
    let (period, mut next) = (length / count.max(1), 0);
    let slot = |index: i64| {
        let time = period * index;
        while items.get(next).is_some_and(|item| item.0 < time - period * 2) {
            next += 1;
        }
        if let Some(item) = items.get(next).filter(|item| item.0 <= time + period * 3) {
            next += 1;
            return Some(item.1);
        }
        next.checked_sub(1).map(|last| items[last]).filter(|item| time - item.0 <= period).map(|item| item.1)
    };
    (0..count).map(slot).collect()
}
