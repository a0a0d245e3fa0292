//! The server's side of the link to one client: it takes the client's commands, and chooses which ticks to send.

use super::in_order::InOrder;
use super::link::{Arrival, Draft, Link};
use super::runner::{Entry, MAX_WAITING_COMMANDS};
use super::tick_log::TickLog;
use super::wire::Item;
use crate::engine::protocol::checks::Checks;
use crate::engine::protocol::main_loop::Reception;
use crate::engine::protocol::traffic::PAUSE_AFTER;
use crate::engine::transport::decode_change;
use crate::model::event::Log;
use crate::model::settings::Redundancy;
use crate::model::units::{Span, Time};
use std::ops::Range;

/// The most bytes of earlier ticks that one send repeats. A client that lacks more asks for it.
const REPEATED_BYTES: usize = 4_400;
/// The same for a client that has fallen silent, and may not be there at all. It fits in one datagram.
const REPEATED_BYTES_WHEN_SILENT: usize = 1_000;
/// The most datagrams that answer one request for missing ticks.
const DATAGRAMS_FOR_A_REQUEST: u32 = 32;
/// The most bytes of ticks that are handed to a reliable transport and not yet acknowledged by the client.
const RELIABLE_WINDOW_BYTES: usize = 1 << 20;
/// Over a reliable transport, nothing more is sent to a client that has been silent for this long, since it would only
/// pile up in the transport's queue. Sending goes on when the client is heard again.
const RELIABLE_PATIENCE: Span = Span::secs(5);

/// What the server knows about one client.
pub struct Seat {
    pub link: Link,
    /// Whether the client has left for good.
    pub is_vacated: bool,
    /// The client's commands and changes of settings.
    incoming: InOrder<Entry>,
    /// How many commands have been taken from this seat in all.
    commands_taken: u64,
    /// How many of those came before the client was last started again.
    earlier_commands: u64,
    /// How many of the client's entries are in the open tick.
    entries_in_open_tick: usize,
    /// Whether a packet has to go out even if it has no ticks to carry.
    is_packet_due: bool,
    /// What is left to send of the newest ticks.
    newest: Range<u64>,
    /// What is left of one pass over the ticks that the client has asked for.
    requested: Range<u64>,
    /// How many more datagrams may carry `requested` before the client has to ask again.
    request_datagrams_left: u32,
}

impl Seat {
    pub fn new(link: Link) -> Self {
        Self {
            link,
            is_vacated: false,
            incoming: InOrder::default(),
            commands_taken: 0,
            earlier_commands: 0,
            entries_in_open_tick: 0,
            is_packet_due: false,
            newest: 0..0,
            requested: 0..0,
            request_datagrams_left: 0,
        }
    }

    /// Gives the seat to a client that has been started again, and has nothing.
    pub fn restart(&mut self, now: Time) {
        let commands = self.commands_taken;
        *self = Self {
            commands_taken: commands,
            earlier_commands: commands,
            ..Self::new(self.link.restarted(now))
        };
    }

    /// Takes a packet from the client, and puts its new commands in the open tick of `ticks`.
    pub fn receive(
        &mut self,
        arrival: Arrival<'_>,
        ticks: &mut TickLog,
        checks: &mut Checks,
        log: &mut Log,
    ) -> Reception {
        let (newest, items) = match self.link.receive(arrival, ticks.sendable().end, checks, log) {
            Ok(packet) => packet,
            Err(refusal) => return refusal,
        };
        let issuer = self.link.other;
        for (position, item) in items {
            match item {
                Item::Issue { tick, bytes } => self.take(position, ticks, || Entry::Command {
                    issuer,
                    issued_tick: tick,
                    bytes: bytes.into(),
                }),
                Item::Change { json } => {
                    self.take(position, ticks, || Entry::change(decode_change(json).unwrap_or_default()))
                }
                Item::Missing { until } if newest => self.answer_request(until.min(ticks.sendable().end)),
                _ => {}
            }
        }
        Reception::Taken { newest }
    }

    fn take(&mut self, position: u64, ticks: &mut TickLog, make: impl FnOnce() -> Entry) {
        // A client that keeps to the protocol never reaches this limit, which bounds the size of one tick.
        if self.entries_in_open_tick > 2 * MAX_WAITING_COMMANDS {
            return;
        }
        self.incoming.accept(position, 1, make, |entry, _| {
            self.commands_taken += u64::from(matches!(entry, Entry::Command { .. }));
            self.entries_in_open_tick += 1;
            ticks.push(entry);
        });
    }

    /// Goes on sending what the client lacks before `until`. A long gap takes several requests, and each pass over it
    /// is finished before the next begins, so that the answers to repeated requests do not all carry the same ticks.
    fn answer_request(&mut self, until: u64) {
        self.requested.start = self.requested.start.max(self.link.acknowledged);
        if self.requested.is_empty() {
            self.requested = self.link.acknowledged..until;
        }
        self.request_datagrams_left = DATAGRAMS_FOR_A_REQUEST;
    }

    /// Notes that the server has sealed the open tick.
    pub fn handle_seal(&mut self) {
        self.entries_in_open_tick = 0;
    }

    /// Chooses what the next packets to the client carry.
    pub fn begin_send(&mut self, now: Time, ticks: &TickLog, redundancy: Redundancy) {
        let silence = now - self.link.last_heard;
        let acknowledged = self.link.acknowledged;
        if self.link.transport.is_reliable() {
            if silence < RELIABLE_PATIENCE {
                self.newest.end =
                    ticks.end_of_bytes_from(acknowledged, RELIABLE_WINDOW_BYTES).max(self.newest.end);
                self.is_packet_due = true;
            }
            return;
        }
        let wanted = match redundancy {
            Redundancy::All => acknowledged,
            Redundancy::Last(count) => ticks.start_of_newest(count.into()).max(acknowledged),
        };
        let bytes = if silence > PAUSE_AFTER { REPEATED_BYTES_WHEN_SILENT } else { REPEATED_BYTES };
        let affordable = ticks.start_of_newest_bytes(bytes).min(ticks.start_of_newest(1));
        self.newest = wanted.max(affordable)..ticks.sendable().end;
        self.is_packet_due = true;
    }

    fn is_answering(&self) -> bool {
        self.request_datagrams_left > 0 && !self.requested.is_empty()
    }

    pub fn has_packet(&self) -> bool {
        !self.is_vacated && (self.is_packet_due || !self.newest.is_empty() || self.is_answering())
    }

    /// Writes the next packet for the client into `out`. `game_time` is when the last sealed tick begins.
    pub fn write_packet(
        &mut self,
        now: Time,
        ticks: &TickLog,
        game_time: Span,
        checks: &Checks,
        out: &mut Draft<'_>,
    ) {
        self.link.begin_packet(now, self.incoming.have(), checks, out);
        out.put(Item::Clock { sealed: ticks.sealed(), game_time_us: game_time.as_micros() as u64 });
        // The client issues nothing until it has heard this, so its first command shows that it has.
        if self.earlier_commands > 0 && self.commands_taken == self.earlier_commands {
            out.put(Item::Earlier { commands: self.earlier_commands });
        }
        ticks.write(&mut self.newest, out);
        if self.newest.is_empty() && self.is_answering() {
            self.request_datagrams_left -= 1;
            ticks.write(&mut self.requested, out);
        }
        self.is_packet_due = false;
        self.link.end_packet(now, out.bytes);
    }
}
