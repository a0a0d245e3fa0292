//! The commands that a peer issues: its own, and a player's.

use crate::event::{Bytes, ROOM};
use crate::game::Rules;
use crate::random::{Purpose, Random};
use crate::units::{PeerId, Span, Tick, Time};
use std::collections::VecDeque;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Habits {
    /// At random instants.
    pub commands_per_second: f64,
    /// One just before each of these ticks.
    pub commands_at: Vec<Tick>,
    pub command_bytes: u32,
}

pub struct Bot {
    me: PeerId,
    habits: Habits,
    random: Random,
    next_random: Time,
    /// What a player has issued, and the loop has not yet seen.
    players: VecDeque<(Time, Bytes)>,
    scratch: Vec<u8>,
}

impl Bot {
    pub fn new(mut habits: Habits, seed: u64, me: PeerId, start: Time) -> Self {
        habits.commands_at.sort_unstable_by(|a, b| b.cmp(a));
        let mut bot = Self {
            me,
            habits,
            random: Random::new(seed, Purpose::Commands(me)),
            next_random: start,
            players: VecDeque::with_capacity(ROOM),
            scratch: Vec::with_capacity(ROOM),
        };
        bot.draw_next_instant();
        bot
    }

    fn draw_next_instant(&mut self) {
        let rate = self.habits.commands_per_second;
        self.next_random = if rate > 0.0 {
            self.next_random + Span::secs(1).scaled(self.random.exponential() / rate)
        } else {
            Time::NEVER
        };
    }

    pub fn command_bytes(&self) -> usize {
        self.habits.command_bytes as usize
    }

    /// Whether it issues commands at random.
    pub fn plays(&self) -> bool {
        self.habits.commands_per_second > 0.0
    }

    pub fn add_players(&mut self, issued: Time, bytes: Bytes) {
        self.players.push_back((issued, bytes));
    }

    /// The next command for `tick`, which is due `now`, with the instant of its issue. Input was last
    /// looked at when the clock showed `polled`.
    pub fn poll(&mut self, now: Time, polled: Time, tick: Tick, game: &impl Rules) -> Option<(Time, Bytes)> {
        if let Some(command) = self.players.pop_front_if(|command| command.0 <= polled) {
            return Some(command);
        }
        loop {
            let mut at = self.next_random;
            if at <= polled {
                self.draw_next_instant();
            } else {
                self.habits.commands_at.pop_if(|scripted| *scripted <= tick)?;
                at = now;
            }
            self.scratch.resize(self.habits.command_bytes as usize, 0);
            self.random.fill(&mut self.scratch);
            game.bot_command(self.me, &mut self.scratch);
            if !self.scratch.is_empty() {
                return Some((at, self.scratch.as_slice().into()));
            }
        }
    }

    /// Nobody plays on a machine that is suspended.
    pub fn skip_to(&mut self, now: Time) {
        if self.next_random < now {
            self.next_random = now;
            self.draw_next_instant();
        }
    }
}
