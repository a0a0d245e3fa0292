//! Decides when a client runs the ticks in its buffer, under each value of `catch_up`.

use super::frames::{Frames, frame_length, most_early};
use crate::engine::pacer::{Pace, as_adjust_ppm};
use crate::engine::protocol::auto::AutoDelay;
use crate::engine::stepper::Stepper;
use crate::model::settings::{Buffer, CatchUp, Settings};
use crate::model::units::{Span, Time};

/// A client that is further behind than this fast-forwards. Up to here it only runs slightly fast.
const FAST_FORWARD_BEYOND: Span = Span::millis(250);
/// The largest change of rate with which a client makes up time or refills its buffer.
const MAX_CORRECTION: f64 = 0.03;
/// Game times travel in whole microseconds, so a schedule that is off by less than this is left alone.
const ROUNDING: Span = Span::micros(2);
/// The quickest arrival is judged from the last 10 s, which are kept as this many periods of [`PERIOD`].
const PERIODS_KEPT: usize = 20;
const PERIOD: Span = Span::millis(500);
/// The most ticks that one frame fast-forwards, so that the game's own loop gets control back.
const MOST_TICKS_A_FRAME: u32 = 2_000;

/// The quickest that the server's ticks have recently arrived: the least difference between a packet's arrival, on the
/// client's clock, and the game time at which it was sent.
#[derive(Default)]
struct QuickestArrival {
    /// The least difference in each recent period of game time. Indexed by the period's number modulo the length.
    periods: [Option<Span>; PERIODS_KEPT],
    newest_period: i64,
}

impl QuickestArrival {
    fn add(&mut self, arrived: Time, game_time: Span) {
        let period = (game_time.0 / PERIOD.0).max(self.newest_period);
        for fresh in (self.newest_period + 1..=period).take(PERIODS_KEPT) {
            self.periods[fresh as usize % PERIODS_KEPT] = None;
        }
        self.newest_period = period;
        let difference = arrived.since_start() - game_time;
        let least = self.periods[period as usize % PERIODS_KEPT].get_or_insert(difference);
        *least = difference.min(*least);
    }

    /// The earliest that the tick which begins at `game_time` can arrive.
    fn of(&self, game_time: Span) -> Time {
        Time::after_start(self.periods.iter().flatten().copied().min().unwrap_or_default() + game_time)
    }
}

/// What a client knows about its next tick.
#[derive(Clone, Copy)]
pub struct NextTick<'a> {
    pub settings: &'a Settings,
    /// The game time at which the tick begins.
    pub game_time: Span,
    /// How many ticks have arrived and not run, this one included.
    pub waiting: u64,
}

/// What a frame does next.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// It runs the tick that is due, or stalls if that has not arrived.
    Run,
    /// It runs a tick ahead of its time, to catch up.
    FastForward,
    EndFrame,
}

/// A client's policy on its buffer.
#[derive(Default)]
pub struct Playout {
    quickest: QuickestArrival,
    auto: AutoDelay,
    /// Under `smooth`, whether the client is fast-forwarding until it is back on time.
    is_hurrying: bool,
    /// Under the other policies, how many more ticks the current frame runs in a burst.
    burst_left: u64,
    /// The length of the buffer that the settings asked for at the last tick.
    last_margin: Option<Span>,
    /// The cost of the last tick.
    last_work: Span,
}

impl Playout {
    /// Notes that a packet, which the server sent at `game_time`, has arrived.
    pub fn add_arrival(&mut self, arrived: Time, game_time: Span) {
        self.quickest.add(arrived, game_time);
    }

    /// Notes that the tick which begins at `game_time` became ready to run at `arrived`. An automatic buffer is sized to
    /// hide how late that was.
    pub fn add_ready_tick(&mut self, arrived: Time, game_time: Span, settings: &Settings) {
        if settings.buffer_ticks == Buffer::Auto {
            let buffer = self.buffer_ticks(settings);
            self.auto.add_wait(
                arrived,
                arrived - self.quickest.of(game_time),
                settings.interval.span(),
                buffer,
            );
        }
    }

    fn buffer_ticks(&self, settings: &Settings) -> u32 {
        let chosen = self.auto.requested_ticks(settings.interval.span());
        chosen.filter(|_| settings.buffer_ticks == Buffer::Auto).unwrap_or(settings.buffer_ticks.ticks())
    }

    /// When `next` should be due under `smooth`. It allows for a frame that takes a tick early, so that no tick runs
    /// before its buffer's length has passed.
    fn target<G>(&self, stepper: &Stepper<G>, next: NextTick<'_>) -> Time {
        let buffer = next.settings.interval.exact().times(self.buffer_ticks(next.settings).into()).rounded();
        self.quickest.of(next.game_time) + buffer + most_early(stepper) + ROUNDING * 2
    }

    /// When the client's first tick is due, or `None` if too few ticks have arrived to begin.
    pub fn first_due<G>(&self, stepper: &Stepper<G>, now: Time, next: NextTick<'_>) -> Option<Time> {
        match next.settings.catch_up {
            CatchUp::Smooth => (next.waiting > 0).then(|| self.target(stepper, next).max(now)),
            CatchUp::Drain | CatchUp::AtMost(_) => {
                (next.waiting > u64::from(self.buffer_ticks(next.settings))).then_some(now)
            }
        }
    }

    /// Decides what the current frame does next. `is_due` says whether the next tick is due in it.
    pub fn next_step<G>(
        &mut self,
        stepper: &Stepper<G>,
        now: Time,
        frames: &Frames,
        is_due: bool,
        next: NextTick<'_>,
    ) -> Step {
        if frames.ticks_run >= MOST_TICKS_A_FRAME {
            return Step::EndFrame;
        }
        if next.settings.catch_up == CatchUp::Smooth {
            let behind = stepper.schedule.due() - self.target(stepper, next);
            self.is_hurrying |= behind > FAST_FORWARD_BEYOND && next.waiting > 1;
            if self.is_hurrying {
                // Two ticks always fit, or a client whose ticks are slow would never gain on the server.
                let fits = frames.ticks_run < 2
                    || now + self.last_work - stepper.frame.began <= frame_length(stepper);
                return if fits { Step::FastForward } else { Step::EndFrame };
            }
        } else {
            if frames.ticks_run == 0 {
                self.burst_left = self.burst_length(is_due, next);
            }
            if self.burst_left > 0 {
                return Step::FastForward;
            }
        }
        if is_due { Step::Run } else { Step::EndFrame }
    }

    /// Under `drain` or a number, how many ticks a new frame runs in a burst. It is 0 unless more than the buffer's
    /// size wait behind the next tick.
    fn burst_length(&self, is_due: bool, next: NextTick<'_>) -> u64 {
        let buffer = u64::from(self.buffer_ticks(next.settings));
        let length = match next.settings.catch_up {
            _ if next.waiting <= buffer + 1 => 0,
            CatchUp::AtMost(most) => (next.waiting - buffer).min(most.into()),
            CatchUp::Drain | CatchUp::Smooth => next.waiting,
        };
        if length == 1 && is_due { 0 } else { length }
    }

    /// Schedules `next`, after a tick that began at `now` and took `work`. Returns the pace to record for that tick.
    pub fn schedule<G>(
        &mut self,
        stepper: &mut Stepper<G>,
        now: Time,
        step: Step,
        work: Span,
        next: NextTick<'_>,
    ) -> Pace {
        self.last_work = work;
        let interval = next.settings.interval;
        let is_smooth = next.settings.catch_up == CatchUp::Smooth;
        let target = self.target(stepper, next);
        let margin = next.settings.margin();
        let growth = margin - self.last_margin.replace(margin).unwrap_or(margin);
        let was_hurrying = std::mem::take(&mut self.is_hurrying);
        self.burst_left = self.burst_left.saturating_sub(1).min(next.waiting);
        if step == Step::FastForward {
            self.is_hurrying = was_hurrying && is_smooth && next.waiting > 0 && target <= now;
            let pace = stepper.schedule.advance(interval, 0);
            stepper.schedule.count_from(match is_smooth {
                true if next.waiting > 0 => target.max(now),
                true => target.max(now + interval.span()),
                false => stepper.frame.began + interval.span(),
            });
            return pace;
        }
        let on_schedule = stepper.schedule.due() + interval.span();
        let behind = if is_smooth { on_schedule - target } else { -growth.max(Span::ZERO) };
        // A buffer that someone has resized takes its new size at once, so that the new segment measures that size.
        self.is_hurrying = growth < Span::ZERO && is_smooth && next.waiting > 0 && target <= now;
        let slowest = if growth > Span::ZERO { 0.0 } else { 1.0 - MAX_CORRECTION };
        let fastest = if growth < Span::ZERO { f64::from(MOST_TICKS_A_FRAME) } else { 1.0 + MAX_CORRECTION };
        let rate = match interval.span().share_of(interval.span() - behind) {
            _ if behind.abs() < ROUNDING => 1.0,
            Some(rate) => rate.clamp(slowest, fastest),
            None => fastest,
        };
        let ppm = as_adjust_ppm(rate);
        stepper.schedule.advance(interval, ppm);
        Pace { adjust_ppm: ppm.min(0), catch_up_ppm: ppm.max(0) }
    }
}
