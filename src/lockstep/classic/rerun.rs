//! The scheme run again from a record of when frames came and messages arrived, to see whether that timing alone
//! gives the same commands on the same ticks, and the same jams.

use super::Classic;
use crate::event::{Event, Kind, Log};
use crate::settings::Settings;
use crate::units::{PeerId, Tick, Time};
use std::collections::VecDeque;

/// A record that is this far ahead of the message that it waits for will never get it.
const MAX_WAITING: usize = 2_000_000;

/// What a tick did.
#[derive(Default, PartialEq)]
struct Outcome {
    jammed: bool,
    /// By issuer and number.
    ran: Vec<(PeerId, u64)>,
}

struct Side {
    classic: Classic,
    /// Its events from the first message that the other side has yet to send.
    waiting: VecDeque<(Time, Kind)>,
    sent: VecDeque<Vec<u8>>,
    recorded: Outcome,
    next_tick: Tick,
    is_paused: bool,
}

pub struct Rerun {
    sides: [Side; 2],
    has_messages: bool,
    differs: bool,
}

impl Rerun {
    pub fn new(settings: Settings) -> Self {
        let side = |me: PeerId| {
            let (waiting, sent, recorded) = Default::default();
            Side {
                classic: Classic::new(me, settings),
                waiting,
                sent,
                recorded,
                next_tick: 0,
                is_paused: false,
            }
        };
        Self { sides: [0, 1].map(side), has_messages: false, differs: false }
    }

    /// Peers may be interleaved in any way.
    pub fn add(&mut self, event: &Event) {
        self.has_messages |= event.kind == Kind::Message;
        if !self.differs {
            self.sides[event.peer].waiting.push_back((event.time, event.kind.clone()));
            while self.step(0) || self.step(1) {}
            self.differs |= self.sides[event.peer].waiting.len() > MAX_WAITING;
        }
    }

    /// Says whether it could take this peer's next event.
    fn step(&mut self, me: PeerId) -> bool {
        let [side, other] = self.sides.get_disjoint_mut([me, 1 - me]).expect("there are two peers");
        let Some((time, kind)) =
            side.waiting.pop_front_if(|next| next.1 != Kind::Message || !other.sent.is_empty())
        else {
            return false;
        };
        let (classic, mut log) = (&mut side.classic, Log::new());
        match kind {
            Kind::Message => {
                _ = other
                    .sent
                    .pop_front()
                    .map(|message| classic.handle_message(time, false, &message, side.next_tick, &mut log))
            }
            Kind::Issued { tick, .. } => classic.issue(time, tick, time, [][..].into(), &mut log),
            Kind::Settings { changes, .. } => {
                changes.iter().for_each(|change| classic.settings.apply(change))
            }
            Kind::Pause { .. } | Kind::Resume { .. } => side.is_paused = matches!(kind, Kind::Pause { .. }),
            Kind::Frame { .. } if side.is_paused => {
                classic.read_messages(time, side.next_tick.saturating_sub(1), &mut log)
            }
            Kind::Jam { .. } => side.recorded.jammed = true,
            Kind::Command { issuer, number, .. } => side.recorded.ran.push((issuer, number)),
            Kind::Tick { tick, .. } => {
                let ran = classic
                    .tick(time, tick, &mut log)
                    .iter()
                    .map(|(command, _)| (command.issuer, command.number))
                    .collect();
                let jammed = log.iter().any(|event| matches!(event.1, Kind::Jam { .. }));
                self.differs |= std::mem::take(&mut side.recorded) != Outcome { jammed, ran };
                side.next_tick = tick + 1;
            }
            _ => {}
        }
        let mut message = Vec::new();
        while classic.poll_send(time, &mut message) {
            side.sent.push_back(message.clone());
        }
        true
    }

    /// `None` for a record without arrivals. One that breaks off may leave the other side waiting, and agrees
    /// as far as it goes.
    pub fn agrees(&self) -> Option<bool> {
        self.has_messages.then(|| !self.differs && self.sides.iter().any(|side| side.waiting.is_empty()))
    }
}
