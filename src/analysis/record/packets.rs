//! Records the delays of single packets and, for a game with its own netcode, counts its traffic and its loss from them.

use super::{Received, Record, Sent};
use crate::analysis::link::TimedPacket;
use crate::analysis::metrics::{Line, Quantity};
use crate::analysis::sample::Fact;
use crate::model::units::{PeerId, Time};

/// How many of the latest packet numbers from one sender are remembered. A packet that is older than all of these
/// cannot be told from a duplicate, and stays counted as lost.
const NUMBERS_KEPT: usize = 1_024;

impl Record {
    pub(super) fn add_packet_sent(&mut self, receiver: PeerId, bytes: u32) {
        let Sent { packets, bytes: earlier } = self.sent[receiver];
        self.add_sent(
            receiver,
            Sent { packets: packets.saturating_add(1), bytes: earlier.saturating_add(bytes.into()) },
        );
    }

    /// Plots the delay of a packet that this peer sent to the host.
    pub fn plot_way_to_host(&mut self, packet: &TimedPacket) {
        if let Some(one_way) = packet.one_way {
            self.plot(Line::ToHost, packet.arrived, one_way.as_ms());
        }
    }

    /// Records the times of a packet that arrived here.
    pub fn add_timed_packet(&mut self, packet: &TimedPacket) {
        let counts = packet.arrived >= self.warmup_end;
        let one_way = packet.one_way.map(|span| (Quantity::OneWay, span));
        let round_trip = packet.round_trip.map(|span| (Quantity::RoundTrip, span));
        for (quantity, span) in one_way.into_iter().chain(round_trip) {
            self.note(packet.segment, packet.arrived, counts, Fact::Value(quantity, span.0));
        }
    }

    /// Counts the packet `number` from `sender` as arrived, and those before it as due. Duplicates are ignored.
    pub(super) fn add_packet_arrived(&mut self, time: Time, sender: PeerId, number: u64) {
        let seen = &mut self.packets_seen[sender];
        let is_too_old = seen.len() == NUMBERS_KEPT && seen.first().is_some_and(|&oldest| number < oldest);
        if is_too_old || !seen.insert(number) {
            return;
        }
        if seen.len() > NUMBERS_KEPT {
            seen.pop_first();
        }
        let counts = || self.received.range((sender, 0)..=(sender, usize::MAX));
        let end = counts().next_back().map_or(number, |(_, latest)| latest.end);
        let (segment, mut count) = if number >= end {
            let none_yet = Received { first: end, end, count: 0 };
            let so_far = self.received.get(&(sender, self.segment())).copied().unwrap_or(none_yet);
            (self.segment(), Received { end: number.saturating_add(1), ..so_far })
        } else {
            // A packet that others have overtaken belongs to the segment in which it was counted as due.
            let Some((&(_, segment), &count)) = counts().rfind(|(_, count)| count.first <= number) else {
                return;
            };
            (segment, count)
        };
        count.count += 1;
        self.add_received(time, sender, segment, count);
    }
}
