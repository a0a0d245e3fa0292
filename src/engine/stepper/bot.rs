//! The source of a peer's commands: those that the profile generates, and those of a real player.

use crate::game::Rules;
use crate::model::event::{Bytes, QUEUE_CAPACITY};
use crate::model::random::{Purpose, Random};
use crate::model::units::{PeerId, Span, Tick, Time};
use std::collections::VecDeque;

/// When a peer's bot issues commands, and how large they are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BotSettings {
    /// The mean rate of commands issued at random times (a Poisson process). 0 turns them off.
    pub commands_per_second: f64,
    /// Scripted commands: the bot issues one just before each of these ticks.
    pub commands_at: Vec<Tick>,
    /// The number of random bytes that each generated command starts from. The game may rewrite them.
    pub command_bytes: u32,
}

/// Generates a peer's random and scripted commands, and queues those of a real player.
pub struct Bot {
    me: PeerId,
    /// The bot's settings. `commands_at` is sorted latest first, so that the next tick can be popped.
    habits: BotSettings,
    random: Random,
    /// When the next random command is issued.
    next_random: Time,
    /// A real player's commands that the main loop has not yet taken, each with its time of issue.
    player_commands: VecDeque<(Time, Bytes)>,
    /// A reusable buffer in which each generated command is built.
    scratch: Vec<u8>,
}

impl Bot {
    pub fn new(mut habits: BotSettings, seed: u64, me: PeerId, start: Time) -> Self {
        habits.commands_at.sort_unstable_by(|a, b| b.cmp(a));
        let mut bot = Self {
            me,
            habits,
            random: Random::new(seed, Purpose::Commands(me)),
            next_random: start,
            player_commands: VecDeque::with_capacity(QUEUE_CAPACITY),
            scratch: Vec::with_capacity(QUEUE_CAPACITY),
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

    /// Whether the bot issues commands at random times.
    pub fn issues_at_random(&self) -> bool {
        self.habits.commands_per_second > 0.0
    }

    /// When the next command is issued, by a real player or at random. [`Time::NEVER`] if none is coming.
    pub fn next_command_at(&self) -> Time {
        self.player_commands.front().map_or(self.next_random, |&(issued, _)| issued.min(self.next_random))
    }

    /// Queues a command from a real player.
    pub fn add_player_command(&mut self, issued: Time, bytes: Bytes) {
        self.player_commands.push_back((issued, bytes));
    }

    /// Returns the next command to issue on `tick`, with its time of issue. A real player's commands and random ones
    /// are returned only if they were issued no later than `polled`, the time at which input was last read. Scripted
    /// commands are issued at `now`.
    pub fn poll(&mut self, now: Time, polled: Time, tick: Tick, game: &impl Rules) -> Option<(Time, Bytes)> {
        if let Some(command) = self.player_commands.pop_front_if(|(issued, _)| *issued <= polled) {
            return Some(command);
        }
        loop {
            let at = if self.next_random <= polled {
                let at = self.next_random;
                self.draw_next_instant();
                at
            } else if self.habits.commands_at.pop_if(|scripted| *scripted <= tick).is_some() {
                now
            } else {
                return None;
            };
            self.scratch.resize(self.habits.command_bytes as usize, 0);
            self.random.fill(&mut self.scratch);
            game.bot_command(self.me, &mut self.scratch);
            if !self.scratch.is_empty() {
                return Some((at, self.scratch.as_slice().into()));
            }
        }
    }

    /// Skips the random commands that were due before `now`, since nobody plays on a device that is suspended.
    pub fn skip_to(&mut self, now: Time) {
        if self.next_random < now {
            self.next_random = now;
            self.draw_next_instant();
        }
    }
}
