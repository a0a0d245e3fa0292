//! Sends changes of settings to the players of a match, so that all of them switch on the same tick.
//!
//! A change that reaches only some players could desync the game. So one is sent only while every player is connected
//! and polling, it names a tick about a second ahead, and the next waits until all have applied it.

use super::seat::Seat;
use crate::formats::stream::{FromListener, SettingsOrder};
use crate::model::settings::{Buffer, Change, Settings, WordOrNumber};
use crate::model::units::{Span, Tick, Time};
use crate::run::live::plan::Sweep;
use std::collections::VecDeque;

/// How far ahead of the quickest player a change takes effect.
const LEAD: Span = Span::secs(1);
/// The oldest that a player's latest pong may be for a change to be sent.
const FRESH: Span = Span::secs(1);
/// How long after a change's tick a player may go without reporting that it has applied the change.
const PATIENCE: Span = Span::secs(3);

/// A change that has been sent, and that not every player has applied.
struct Outstanding {
    order: SettingsOrder,
    /// How many changes each player had applied before this one, in the order of the seats.
    applied_before: Vec<usize>,
}

/// How a change went.
struct Outcome {
    notice: String,
    was_applied_by_all: bool,
}

/// The changes of settings that are wanted in a match, and the one that is under way.
pub struct Steering {
    /// The settings that the first player last reported.
    settings: Settings,
    /// Whether `settings.check_ticks` is the game's, and not just a default.
    knows_check_ticks: bool,
    /// The changes that have been asked for and not yet sent, oldest first.
    wanted: Vec<Change>,
    outstanding: Option<Outstanding>,
    /// The steps of a sweep that are still to come.
    sweep: VecDeque<Change>,
    sweep_each: Span,
    /// When the next step of the sweep is due, on the listener's clock.
    next_step_at: Time,
}

/// Says why the settings of the match cannot be changed at present, if they cannot. `now` is on the listener's clock.
pub fn obstacle(seats: &[Seat], now: Time) -> Option<String> {
    let players = seats.first()?.header.devices.len();
    if seats.len() < players {
        return Some(format!(
            "only {} of the {players} players stream here, and all must get a change",
            seats.len()
        ));
    }
    seats.iter().find_map(|seat| {
        let fresh = seat.last_pong.filter(|&(at, _)| seat.is_connected() && now - at <= FRESH);
        let why = match fresh {
            _ if seat.ended.is_some() => "has finished",
            None => "is not answering",
            Some((_, pong)) if !pong.polls => "does not call poll_settings",
            Some(_) => return None,
        };
        Some(format!("{} {why}", seat.name()))
    })
}

impl Steering {
    pub fn new(settings: Settings, knows_check_ticks: bool, sweep: Sweep) -> Self {
        Self {
            settings,
            knows_check_ticks,
            wanted: Vec::new(),
            outstanding: None,
            sweep: sweep.steps.into(),
            sweep_each: sweep.each,
            next_step_at: Time::ZERO,
        }
    }

    pub fn want(&mut self, change: Change) {
        self.wanted.push(change);
    }

    /// How many steps of the sweep have not been sent.
    pub fn steps_left(&self) -> usize {
        self.sweep.len()
    }

    /// Sends the change that is under way again, to a player that has just connected anew.
    pub fn remind(&self, seat: &Seat) {
        if let Some(outstanding) = &self.outstanding {
            seat.send(FromListener::Settings(outstanding.order));
        }
    }

    /// Follows the change that is under way, and sends the next if it can. Returns a notice for the user, if any.
    pub fn poll(&mut self, seats: &mut [Seat], now: Time) -> Option<String> {
        for (index, seat) in seats.iter_mut().enumerate() {
            for change in std::mem::take(&mut seat.new_changes).iter().filter(|_| index == 0) {
                self.settings.apply(change);
                self.knows_check_ticks |= change.check_ticks.is_some();
            }
        }
        if let Some(outstanding) = &self.outstanding {
            let Outcome { mut notice, was_applied_by_all } =
                outstanding.outcome(seats, self.settings.margin_setting().short_name())?;
            self.outstanding = None;
            if !was_applied_by_all && !self.sweep.is_empty() {
                self.sweep.clear();
                notice += " The sweep ends here.";
            }
            return Some(notice);
        }
        let step_is_due = !self.sweep.is_empty() && now >= self.next_step_at;
        if (self.wanted.is_empty() && !step_is_due) || obstacle(seats, now).is_some() {
            return None;
        }
        if step_is_due {
            self.wanted.extend(self.sweep.pop_front());
            self.next_step_at = now + self.sweep_each;
        }
        let order = self.order(seats, now)?;
        for seat in seats.iter() {
            seat.send(FromListener::Settings(order));
        }
        let applied_before = seats.iter().map(|seat| seat.changed_on.len()).collect();
        self.outstanding = Some(Outstanding { order, applied_before });
        None
    }

    /// Turns the wanted changes into one order. Returns `None` if they would change nothing.
    fn order(&mut self, seats: &[Seat], now: Time) -> Option<SettingsOrder> {
        let mut settings = self.settings;
        let mut sets_check_ticks = false;
        for change in self.wanted.drain(..) {
            settings.apply(&change);
            // A game has one of these two settings, so either key moves it.
            if let Some(ticks) = change.delay_ticks.or(change.buffer_ticks.and_then(Buffer::number)) {
                settings = settings.with_margin_ticks(ticks);
            }
            sets_check_ticks |= change.check_ticks.is_some();
        }
        // Many games send a tick's commands only when an earlier tick begins, and would deadlock with no delay.
        settings.delay_ticks = settings.delay_ticks.max(self.settings.delay_ticks.min(1));
        let sliders =
            |settings: Settings| (settings.interval.exact(), settings.margin_ticks(), settings.check_ticks);
        if sliders(settings) == sliders(self.settings) && (self.knows_check_ticks || !sets_check_ticks) {
            return None;
        }
        let ticks_in = |span: Span| (span.as_secs() * self.settings.interval.hz()).ceil() as u64;
        let ahead = |seat: &Seat| {
            let (at, pong) = seat.last_pong?;
            Some(pong.tick.min(Tick::LIMIT).saturating_add(ticks_in(now - at + LEAD) + 1))
        };
        Some(SettingsOrder {
            tick: seats.iter().filter_map(ahead).max()?,
            ticks_per_second: settings.interval.hz(),
            delay_ticks: settings.margin_ticks(),
            check_ticks: (sets_check_ticks || self.knows_check_ticks).then_some(settings.check_ticks),
        })
    }
}

impl Outstanding {
    /// Says how the change went, once every player has applied it or is long past its tick. `margin` is what the game's
    /// `delay_ticks` is called.
    fn outcome(&self, seats: &[Seat], margin: &str) -> Option<Outcome> {
        let SettingsOrder { tick, ticks_per_second, delay_ticks, .. } = self.order;
        let too_late =
            tick.saturating_add((PATIENCE.as_secs() * ticks_per_second) as u64 + u64::from(delay_ticks));
        let mut ticks = Vec::new();
        for (seat, &before) in seats.iter().zip(&self.applied_before) {
            let applied_on = seat.changed_on.get(before).copied();
            let is_past = seat.last_pong.is_some_and(|(_, pong)| pong.tick > too_late);
            if applied_on.is_none() && !is_past {
                return None;
            }
            ticks.push(applied_on);
        }
        if let Some(first) = ticks[0].filter(|_| ticks.iter().all(|each| *each == ticks[0])) {
            let notice = format!(
                "Every player switched to {ticks_per_second}Hz and a {margin} of {delay_ticks} on tick {first}."
            );
            return Some(Outcome { notice, was_applied_by_all: true });
        }
        let was_applied_by_all = ticks.iter().all(Option::is_some);
        let each = seats.iter().zip(ticks).map(|(seat, applied_on)| match applied_on {
            Some(tick) => format!("{} switched on tick {tick}", seat.name()),
            None => format!("{} has not called settings_applied", seat.name()),
        });
        let notice = format!(
            "The players did not all switch on tick {tick}, which can cause a desync: {}.",
            each.collect::<Vec<_>>().join(", ")
        );
        Some(Outcome { notice, was_applied_by_all })
    }
}
