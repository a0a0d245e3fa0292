//! The classic protocol: a two-peer scheme from cocos2d-x games, with stepgauge's measurements beside it.

mod changes;
mod message;
mod rerun;
mod scheme;

pub use rerun::Rerun;

pub use message::Command;

use super::checks::Checks;
use super::echoes::Echoes;
use super::wire;
use crate::event::{Bytes, Hash, Kind, Log, ROOM};
use crate::settings::{Change, MAX_SEGMENTS, Settings};
use crate::units::{Exact, HOST, PeerId, Span, Tick, Time};
use changes::Changes;
use message::{Envelope, FRAMING_BYTES, Say};
use scheme::{Scheme, Turn};
use smallvec::SmallVec;
use std::collections::VecDeque;

pub struct Classic {
    me: PeerId,
    settings: Settings,
    scheme: Scheme,
    changes: Changes,
    /// With the time at which each arrived.
    inbox: VecDeque<(Time, Say)>,
    outbox: VecDeque<Say>,

    pub checks: Checks,
    echoes: Echoes,
    round_trip: Span,
    received: u64,
    bytes_sent: u64,
    commands_issued: u64,
    segments: usize,
    /// Our commands that have not run, by number.
    in_hand: VecDeque<InHand>,
}

struct InHand {
    number: u64,
    issued: Time,
    sent: Time,
}

fn place_of(in_hand: &VecDeque<InHand>, number: u64) -> Option<usize> {
    in_hand.binary_search_by_key(&number, |command| command.number).ok()
}

impl Classic {
    pub fn new(me: PeerId, settings: Settings) -> Self {
        Self {
            me,
            settings,
            scheme: Scheme::new(&settings),
            changes: Changes::default(),
            inbox: VecDeque::with_capacity(ROOM),
            outbox: VecDeque::with_capacity(ROOM),
            checks: Checks::default(),
            echoes: Echoes::default(),
            round_trip: Span::ZERO,
            received: 0,
            bytes_sent: 0,
            commands_issued: 0,
            segments: 1,
            in_hand: VecDeque::with_capacity(ROOM),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn other(&self) -> PeerId {
        1 - self.me
    }

    pub fn is_paused(&self) -> bool {
        self.scheme.paused
    }

    /// The interval in force.
    pub fn interval(&self) -> Exact {
        self.scheme.adjusted.unwrap_or(self.settings.interval.exact())
    }

    /// Sends a command that was issued at `issued`, on `tick`. The issuer does not keep it.
    pub fn issue(&mut self, time: Time, tick: Tick, issued: Time, bytes: Bytes, log: &mut Log) {
        let (number, target) = (self.commands_issued, tick + Tick::from(self.settings.delay_ticks));
        self.commands_issued += 1;
        // After a jam none of them ever runs.
        if self.in_hand.len() >= 100_000 {
            self.in_hand.pop_front();
        }
        self.in_hand.push_back(InHand { number, issued, sent: time });
        log.push_back((time, Kind::Issued { number, tick, target_tick: target }));
        self.outbox.push_back(Say::New(Command {
            issuer: self.me,
            number,
            issued_tick: tick,
            target,
            bytes,
        }));
    }

    /// Reads what arrived strictly before the frame that began at `time`.
    pub fn read_messages(&mut self, time: Time, now: Tick, log: &mut Log) {
        let mut turn = Turn { time, now, settings: &self.settings, outbox: &mut self.outbox, log };
        while let Some((_, say)) = self.inbox.pop_front_if(|message| message.0 < time) {
            self.scheme.read(say, &mut turn);
        }
    }

    /// All of a tick between issuing commands and running them. Returns those to run, each with the
    /// instant of its issue if it is ours.
    pub fn tick(&mut self, time: Time, tick: Tick, log: &mut Log) -> SmallVec<[(Command, Option<Time>); 8]> {
        self.scheme.restore_interval(tick);
        self.read_messages(time, tick, log);
        if self.settings.is_check(tick) {
            self.scheme.check(&mut Turn {
                time,
                now: tick,
                settings: &self.settings,
                outbox: &mut self.outbox,
                log,
            });
        }
        let with_issue = |command: Command| {
            let place = place_of(&self.in_hand, command.number).filter(|_| command.issuer == self.me);
            (command, place.and_then(|place| self.in_hand.remove(place)).map(|ours| ours.issued))
        };
        self.scheme.take_scheduled(tick).into_iter().map(with_issue).collect()
    }

    pub fn want_change(&mut self, change: Change) {
        self.outbox.extend(self.changes.want(change, self.me == HOST).map(Say::Beside));
    }

    /// Call this before `tick`. Returns the changes that hold from it on, which are now in force, or
    /// `None` if it has to wait for the other peer to agree on one.
    pub fn settle_changes(&mut self, tick: Tick) -> Option<Vec<Change>> {
        let answer_ticks = (self.round_trip.0 / self.settings.interval.span().0) as Tick * 3 + 4;
        let proposal = self.changes.propose(tick + answer_ticks.max(self.settings.delay_ticks.into()));
        self.outbox.extend(proposal.map(Say::Beside));
        let mut changes = (!self.changes.holds_up(tick)).then(|| self.changes.take_due(tick))?;
        changes.retain(|_| self.segments < MAX_SEGMENTS);
        self.segments += usize::from(!changes.is_empty());
        changes.iter().for_each(|change| self.settings.apply(change));
        Some(changes)
    }

    /// Says whether it could be read. It waits for a frame, but is timed now. `next_tick` is the first not run.
    pub fn handle_message(
        &mut self,
        arrived: Time,
        timed: bool,
        payload: &[u8],
        next_tick: Tick,
        log: &mut Log,
    ) -> bool {
        let (other, number) = (self.other(), self.received);
        self.received += 1;
        let Some(Envelope { say, echoes, hash, mismatch }) = Envelope::read(payload) else { return false };
        if timed {
            self.echoes.arrived(number, arrived);
            for span_ns in echoes
                .iter()
                .filter_map(|&(number, held_us)| self.echoes.round_trip(number, held_us, arrived))
            {
                self.round_trip = span_ns;
                log.push_back((arrived, Kind::RoundTrip { other, span_ns }));
            }
        }
        hash.map(|(tick, hash)| self.checks.add_theirs(other, tick, Hash(u64::from_le_bytes(hash))));
        self.checks.mismatch = self.checks.mismatch.or(mismatch);
        match &say {
            Say::Beside(beside) => self.outbox.extend(self.changes.hear(beside, next_tick).map(Say::Beside)),
            Say::Back(Command { number, .. }) => log.extend(place_of(&self.in_hand, *number).map(|place| {
                (
                    arrived,
                    Kind::Delivered { number: *number, round_trip_ns: arrived - self.in_hand[place].sent },
                )
            })),
            _ => {}
        }
        log.extend((!matches!(say, Say::Beside(_))).then_some((arrived, Kind::Message)));
        self.inbox.push_back((arrived, say));
        true
    }

    /// Writes the next message into `out`, and says whether there was one.
    pub fn poll_send(&mut self, now: Time, out: &mut Vec<u8>) -> bool {
        let Some(say) = self.outbox.pop_front() else { return false };
        let hash = self
            .checks
            .newest()
            .filter(|_| matches!(say, Say::Check { .. }))
            .map(|(tick, hash)| (tick, hash.0.to_le_bytes()));
        let mismatch = self.checks.mismatch;
        out.clear();
        wire::put(
            out,
            usize::MAX,
            &Envelope { say, echoes: self.echoes.take(now).collect(), hash, mismatch },
        );
        self.echoes.sent(now);
        self.bytes_sent += (out.len() + FRAMING_BYTES) as u64;
        true
    }

    pub fn report_traffic(&self, now: Time, log: &mut Log) {
        log.push_back((
            now,
            Kind::Sent { other: self.other(), packets: self.echoes.next_number(), bytes: self.bytes_sent },
        ));
    }
}
