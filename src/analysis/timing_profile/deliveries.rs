//! Models a game's own netcode by how long it took to deliver each tick's commands, its resends and polling included.
//!
//! The result is a link that loses nothing and never lets one tick overtake another. The strict protocol's repeats gain
//! nothing on such a link, so a simulation on it waits for commands just as long as the game did.

use super::blocks::Blocks;
use super::pauses::Pauses;
use super::{TICKS_KEPT, median};
use crate::engine::link::{LinkRecording, Recorded};
use crate::model::event::{Event, Kind};
use crate::model::playback::Playback;
use crate::model::settings::Settings;
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Tick, Time};
use std::collections::BTreeMap;

/// The finest resolution at which delivery times are stored.
const STEP: Span = Span::micros(10);
/// A generous bound on the common clock's error, so that no arrival is filed in an earlier block than its sending.
const CLOCK_ERROR: Span = Span::millis(250);
/// The least share of the ticks that were sent which must be marked as arrived for the model to be made.
const LEAST_ARRIVED: f64 = 0.8;
/// The most second resends that a recording can lack by luck. If more are expected and they are not there, the late
/// deliveries were not resends of lost packets.
const MOST_MISSED_BY_LUCK: usize = 5;

/// The first sending of one tick's commands.
#[derive(Clone, Copy)]
struct Sending {
    at: Time,
    /// The tick interval that was in force.
    interval: Span,
}

/// What was recorded during one block of time.
#[derive(Default)]
struct Block {
    /// For each peer, when it sent each tick's commands.
    sent: [BTreeMap<Tick, Sending>; MAX_PEERS],
    /// When each tick's commands arrived, keyed by sender, receiver and tick.
    arrived: BTreeMap<(PeerId, PeerId, Tick), Time>,
    /// For each peer, how much later it sent a tick's commands than the strict protocol would have: that sends them
    /// when the tick one command delay earlier begins.
    lags: [Vec<Span>; MAX_PEERS],
}

/// The two moments that give one lag. A recorder may write them in either order.
#[derive(Clone, Copy, Default)]
struct LagEnds {
    tick_began: Option<Time>,
    commands_sent: Option<Time>,
}

/// Collects a sample of the times at which a game sent and received each tick's commands.
pub struct Deliveries {
    blocks: Blocks<Block>,
    /// For each peer, its latest ticks, each with the sending of the commands for one command delay later.
    lag_ends: [BTreeMap<Tick, LagEnds>; MAX_PEERS],
    /// For each peer, when its first tick began.
    began_at: [Option<Time>; MAX_PEERS],
}

impl Deliveries {
    /// Starts collecting, keeping a sample of about `keep` of the run's time.
    pub fn new(keep: Span) -> Self {
        Self { blocks: Blocks::keeping(keep), lag_ends: Default::default(), began_at: Default::default() }
    }

    /// Takes an event whose time on the common clock is `common`. `wanted` says whether the event belongs to the part
    /// of the run that is being modelled.
    pub fn add(&mut self, event: &Event, common: Time, settings: &Settings, wanted: bool) {
        let peer = event.peer;
        if matches!(event.kind, Kind::Tick { .. }) {
            self.began_at[peer].get_or_insert(common);
        }
        match event.kind {
            Kind::CommandsArrived { other, tick } => {
                // The arrival belongs with its sending, which is in this block or the one before, so both get it.
                let file_in = |block: Option<&mut Block>| {
                    if let Some(block) = block {
                        block.arrived.entry((other, peer, tick)).or_insert(common);
                    }
                };
                file_in(self.blocks.before(common + CLOCK_ERROR));
                file_in(wanted.then(|| self.blocks.at(common + CLOCK_ERROR)).flatten());
            }
            Kind::CommandsSent { tick } if wanted => {
                if let Some(block) = self.blocks.at(common) {
                    block.sent[peer]
                        .entry(tick)
                        .or_insert(Sending { at: common, interval: settings.interval.span() });
                }
                // A server sends each tick as it begins to run it.
                let lead =
                    if settings.protocol.description().is_server_paced() { 0 } else { settings.delay_ticks };
                if let Some(earlier) = tick.checked_sub(lead.into()) {
                    self.add_lag_end(peer, earlier, common, |ends| &mut ends.commands_sent);
                }
            }
            Kind::Tick { tick, .. } if wanted => {
                self.add_lag_end(peer, tick, common, |ends| &mut ends.tick_began)
            }
            _ => {}
        }
    }

    fn add_lag_end(
        &mut self,
        peer: PeerId,
        tick: Tick,
        time: Time,
        end: fn(&mut LagEnds) -> &mut Option<Time>,
    ) {
        let ends = self.lag_ends[peer].entry(tick).or_default();
        end(ends).get_or_insert(time);
        if let LagEnds { tick_began: Some(began), commands_sent: Some(sent) } = *ends
            && let Some(block) = self.blocks.at(time)
        {
            block.lags[peer].push(sent - began);
        }
        if self.lag_ends[peer].len() > TICKS_KEPT {
            self.lag_ends[peer].pop_first();
        }
    }

    /// Returns the link between the host and each joiner of a run of `peers` peers. `None` unless deliveries were
    /// recorded in both directions for every joiner. A server's clients send no ticks, so there the way to the server is
    /// taken to be steady, at the median of the way back.
    pub fn links(
        &self,
        peers: usize,
        settings: &Settings,
        pauses: &Pauses,
    ) -> Option<BTreeMap<PeerId, LinkRecording>> {
        let link = |joiner: PeerId| {
            let from_host = self.way(HOST, joiner, pauses)?;
            let to_host = if settings.protocol.description().is_server_paced() {
                let back = from_host.delays.as_ref()?;
                let steady = std::iter::repeat_n(back.percentile(50), back.values().len());
                Recorded { delays: Playback::new(back.length(), STEP, steady), ..Recorded::default() }
            } else {
                self.way(joiner, HOST, pauses)?
            };
            Some((joiner, LinkRecording { to_host, from_host }))
        };
        PeerId::all(peers).filter(|&peer| peer != HOST).map(link).collect()
    }

    /// Makes the trace of the deliveries from one peer to another, with one value for each tick.
    fn way(&self, from: PeerId, to: PeerId, pauses: &Pauses) -> Option<Recorded> {
        let blocks = self.blocks.in_order();
        let usual_lag = median(blocks.iter().flat_map(|(_, block)| &block.lags[from]).copied())?;
        // What is sent while a player is still loading waits for that player, which says nothing of the netcode.
        let both_play_from = self.began_at[from]?.max(self.began_at[to]?);
        let mut marked = Vec::new();
        let mut sent_count = 0;
        for (_, block) in &blocks {
            for (&tick, sent) in block.sent[from].iter().filter(|(_, sent)| sent.at >= both_play_from) {
                sent_count += 1;
                // The last ticks of a run are sent and never needed, so they need not arrive.
                let Some(&arrived) = block.arrived.get(&(from, to, tick)) else { continue };
                marked.push((sent, arrived));
            }
        }
        let usual = median(marked.iter().map(|&(sent, arrived)| arrived - sent.at)).unwrap_or_default();
        let pauses = pauses.of(to);
        let delivery = |(sent, arrived): (&Sending, Time)| Delivery {
            took: pauses.transit(sent.at, arrived, usual) + usual_lag,
            interval: sent.interval,
        };
        let mut deliveries: Vec<_> = marked.into_iter().map(delivery).collect();
        let is_marked_throughout = deliveries.len() as f64 >= sent_count as f64 * LEAST_ARRIVED;
        hold_in_order(&mut deliveries);
        add_missing_second_resends(&mut deliveries);
        hold_in_order(&mut deliveries);
        let length = deliveries.iter().fold(Span::ZERO, |length, delivery| length + delivery.interval);
        let delays: Vec<_> = deliveries.iter().map(|delivery| Some(delivery.took)).collect();
        let delays = Playback::fitted(length, STEP, &delays).filter(|_| is_marked_throughout)?;
        Some(Recorded { delays: Some(delays), ..Recorded::default() })
    }
}

/// How long one tick's commands took to arrive.
#[derive(Clone, Copy)]
struct Delivery {
    took: Span,
    /// The tick interval that was in force.
    interval: Span,
}

/// Makes each delivery last until the one before it has arrived, since a tick is of no use before that.
fn hold_in_order(deliveries: &mut [Delivery]) {
    let mut previous = Span::ZERO;
    for delivery in deliveries {
        delivery.took = delivery.took.max(previous - delivery.interval).max(Span::ZERO);
        previous = delivery.took;
    }
}

/// Makes up for a recording that was lucky, and saw fewer resends get lost than its own rate of resends implies.
///
/// If one delivery in 25 needs a resend, so does one resend in 25. Those few decide the command delay, and half a minute
/// often has none. So some of the resent deliveries are made to wait for a second resend, until there are as many as
/// expected.
fn add_missing_second_resends(deliveries: &mut [Delivery]) {
    let usual = median(deliveries.iter().map(|delivery| delivery.took)).unwrap_or_default();
    // Reading the socket once a frame makes steps of one interval, so a resend has to stand out from those.
    let is_resent = |&index: &usize| {
        let Delivery { took, interval } = deliveries[index];
        took - deliveries[index - 1].took.max(usual) > interval * 3 / 2
    };
    let resent: Vec<_> = (1..deliveries.len()).filter(is_resent).collect();
    let cost = median(resent.iter().map(|&index| deliveries[index].took - usual)).unwrap_or_default();
    let (twice, once): (Vec<usize>, Vec<usize>) =
        resent.iter().partition(|&&index| deliveries[index].took - usual > cost * 3 / 2);
    let expected = (resent.len().pow(2) as f64 / deliveries.len().max(1) as f64).round() as usize;
    let missing = if expected <= MOST_MISSED_BY_LUCK { expected.saturating_sub(twice.len()) } else { 0 };
    for step in 0..missing.min(once.len()) {
        deliveries[once[once.len() * (2 * step + 1) / (2 * missing)]].took += cost;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns how many of 900 deliveries take over 300 ms, if every `nth` took 200 ms and the others 50.
    fn resent_twice(nth: usize, first_ms: i64) -> usize {
        let took = |index: usize| {
            if index == 5 {
                first_ms
            } else if index % nth == 1 {
                200
            } else {
                50
            }
        };
        let delivery = |index| Delivery { took: Span::millis(took(index)), interval: Span::millis(33) };
        let mut deliveries: Vec<_> = (0..900).map(delivery).collect();
        add_missing_second_resends(&mut deliveries);
        deliveries.iter().filter(|delivery| delivery.took > Span::millis(300)).count()
    }

    #[test]
    fn second_resends_are_added_only_where_luck_can_explain_their_absence() {
        assert_eq!(resent_twice(20, 50), 2);
        assert_eq!(resent_twice(20, 350), 2, "one that was seen counts");
        assert_eq!(resent_twice(100, 50), 0, "none is expected");
        assert_eq!(resent_twice(7, 50), 0, "18 would have been seen");
    }
}
