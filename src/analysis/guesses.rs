//! Holds back what is known of a peer's ticks until they are final, so that a wrong guess is never taken for a desync.

use crate::formats::capture::Header;
use crate::model::event::Kind;
use crate::model::units::Tick;
use std::collections::VecDeque;

/// A game with its own netcode need not declare that it rolls back. It is taken not to, unless it has confirmed a tick
/// or rolled back within this many ticks.
const TICKS_TO_DECIDE: usize = 32;
/// The most ticks that are held. Older ones are forgotten, and so are never compared.
const MOST_HELD: usize = 4_096;

/// When a peer's ticks become final.
#[derive(Clone, Copy, PartialEq)]
enum Finality {
    AtOnce,
    WhenConfirmed,
    Undecided,
}

/// A value for each of one peer's recent ticks, such as the hash of its state. A value is `None` if a rollback has
/// undone its tick, and nothing has replaced it.
pub struct Guesses<T> {
    finality: Finality,
    held: VecDeque<(Tick, Option<T>)>,
    /// The first tick that has not been confirmed.
    first_unconfirmed: Tick,
}

impl<T> Guesses<T> {
    pub fn new(header: &Header) -> Self {
        let protocol = header.profile.settings.protocol.description();
        let finality = if protocol.rolls_back {
            Finality::WhenConfirmed
        } else if header.has_own_netcode() && !protocol.is_server_paced() {
            Finality::Undecided
        } else {
            Finality::AtOnce
        };
        Self { finality, held: VecDeque::new(), first_unconfirmed: Tick::ZERO }
    }

    /// Whether the peer is known to run ticks on a guess.
    pub fn rolls_back(&self) -> bool {
        self.finality == Finality::WhenConfirmed
    }

    /// Adds a tick that has run for the first time.
    pub fn push(&mut self, tick: Tick, value: Option<T>) {
        self.held.push_back((tick, value));
        if self.held.len() > TICKS_TO_DECIDE {
            self.decide();
        }
    }

    /// Replaces the value of a tick that is still held.
    pub fn replace(&mut self, tick: Tick, value: Option<T>) {
        if let Ok(index) = self.held.binary_search_by_key(&tick, |&(tick, _)| tick) {
            self.held[index].1 = value;
        }
    }

    /// Forgets the values of `first` and all later ticks.
    pub fn undo_from(&mut self, first: Tick) {
        for (_, value) in self.held.iter_mut().rev().take_while(|(tick, _)| *tick >= first) {
            *value = None;
        }
    }

    /// Takes note of a rollback or a confirmation, and ignores any other event.
    pub fn follow(&mut self, event: &Kind) {
        match *event {
            Kind::Rollback { tick, .. } => self.undo_from(tick),
            Kind::Confirmed { tick, .. } => self.first_unconfirmed = self.first_unconfirmed.max(tick + 1),
            Kind::Finished { .. } => return self.decide(),
            _ => return,
        }
        self.finality = Finality::WhenConfirmed;
    }

    /// Concludes that a game which has shown no sign of rolling back does not. Call it when its events end.
    pub fn decide(&mut self) {
        if self.finality == Finality::Undecided {
            self.finality = Finality::AtOnce;
        }
    }

    /// Takes the oldest tick, if it is final.
    pub fn pop_final(&mut self) -> Option<(Tick, Option<T>)> {
        match self.finality {
            Finality::AtOnce => self.held.pop_front(),
            Finality::Undecided => None,
            Finality::WhenConfirmed if self.held.len() > MOST_HELD => {
                self.held.pop_front().map(|(tick, _)| (tick, None))
            }
            Finality::WhenConfirmed => self.held.pop_front_if(|(tick, _)| *tick < self.first_unconfirmed),
        }
    }
}
