//! The pacers on bad timers and displays, from public bug reports. One peer runs at 60 Hz for 60 s,
//! and its partner's commands are always there.

use super::*;
use crate::lockstep::wire::{self, Head, Item};
use crate::pacer::wait::{self, Timer};
use crate::pacer::{Pacer, Precise, Source, Vsync};
use crate::random::{Purpose, Random};

/// A clock that moves only when slept or spun on.
struct Scripted<F> {
    now: Time,
    /// How long a sleep really takes, given the time and the length asked for.
    sleep: F,
    spun: Span,
}

impl<F: Fn(Time, Span) -> Span> Timer for Scripted<F> {
    fn now(&self) -> Time {
        self.now
    }

    fn sleep(&mut self, span: Span) {
        let slept = (self.sleep)(self.now, span);
        if slept == Span::ZERO { self.spin() } else { self.now = self.now + slept }
    }

    fn spin(&mut self) {
        self.now = self.now + Span::micros(5);
        self.spun += Span::micros(5);
    }
}

struct Callbacks(Vec<Time>);

impl Source for Callbacks {
    fn callback_from(&mut self, time: Time) -> Time {
        self.0.get(self.0.partition_point(|&callback| callback < time)).copied().unwrap_or(Time::NEVER)
    }
}

/// Callbacks at the rate that `hz` gives for each moment, each up to `noise_ms` early or late.
fn display(hz: impl Fn(f64) -> f64, noise_ms: f64) -> Box<dyn Pacer> {
    let mut random = Random::new(1, Purpose::Commands(0));
    let seconds =
        std::iter::successors(Some(0.0), |&at: &f64| Some(at + 1.0 / hz(at))).take_while(|&at| at < 3_700.0);
    let noisy = seconds
        .map(|at| Time(((at + (random.uniform() * 2.0 - 1.0) * noise_ms / 1e3) * 1e9).max(0.0) as i64));
    Box::new(Vsync::new(Callbacks(noisy.collect()), Span::secs(1).scaled(1.0 / hz(0.0))))
}

/// Tells `peer` that its partner has no commands, ever.
pub fn leave_alone(peer: &mut Peer<impl crate::game::Rules>) {
    let mut datagram = Vec::new();
    wire::put(&mut datagram, 99, &Head { number: 0, position_us: 0 });
    wire::put(&mut datagram, 99, &(Item::Stream { issuer: 1, first: 0 }, Item::Sealed { tick: 1 << 40 }));
    peer.handle_packet(Time::ZERO, 1, &datagram);
}

/// The run, and the longest spin of any wait.
fn alone(pacer: Box<dyn Pacer>, seconds: f64, sleep: impl Fn(Time, Span) -> Span) -> (Run, Span) {
    let header =
        header(profile("settings.interval=60Hz \n settings.drift_control=off \n settings.timeout=1h"));
    let mut peer =
        Peer::new(header.profile.setup(0, header.pacers()), pacer, Demo::new(1, Protocol::Strict, 2, vec![]));
    leave_alone(&mut peer);

    let mut datagram = Vec::new();
    let (mut analysis, mut events, mut longest_spin) = (Analysis::new(header), Vec::new(), Span::ZERO);
    let mut timer = Scripted { now: Time::ZERO, sleep, spun: Span::ZERO };
    while peer.poll_deadline().as_secs() < seconds {
        wait::until(&mut timer, peer.poll_deadline(), Span::micros(200));
        longest_spin = longest_spin.max(std::mem::take(&mut timer.spun));
        peer.handle_wake(|| timer.now);
        while peer.poll_send(timer.now, &mut datagram).is_some() {}
        while let Some((time, kind)) = peer.poll_event() {
            let event = Event { peer: 0, seq: events.len() as u64, time, kind };
            events.push((analysis.add(&event), event));
        }
    }
    (Run { summary: analysis.summary(), events }, longest_spin)
}

fn on_display(pacer: Box<dyn Pacer>) -> Run {
    alone(pacer, 59.995, |_, span| span).0
}

pub fn ticks_per_frame(run: &Run) -> Vec<usize> {
    let is_frame = run.pick(0, |_, kind| match kind {
        Kind::Frame { .. } => Some(true),
        Kind::Tick { .. } => Some(false),
        _ => None,
    });
    is_frame.split(|&frame| frame).skip(1).map(<[bool]>::len).collect()
}

pub fn ticks_between(run: &Run, from: f64, to: f64) -> f64 {
    run.tick_times(0).iter().filter(|time| (from..to).contains(&time.as_secs())).count() as f64
}

#[test]
fn late_wake_ups_do_not_add_up() {
    let (run, _) = alone(Box::new(Precise), 60.0, |_, span| span + Span::millis(3));
    assert_near(run.peer(0).ticks as f64, 3_600.0, 1.0);
    assert_eq!(run.summary.smooth, Some(true));
}

#[test]
fn a_short_sleep_is_neither_a_frame_nor_a_long_spin() {
    let (run, longest_spin) = alone(Box::new(Precise), 60.0, |_, span| Span::millis(span.0 / 1_000_000));
    assert!(
        run.tick_times(0)
            .iter()
            .enumerate()
            .all(|(tick, time)| time.0 + 1 >= tick as i64 * 1_000_000_000 / 60)
    );
    assert!(longest_spin > Span::ZERO && longest_spin <= Span::millis(2), "{longest_spin}");
    assert_eq!(ticks_per_frame(&run), [1; 3_600]);
}

#[test]
fn a_fast_display_has_a_tick_on_every_second_frame() {
    let run = on_display(display(|_| 120.0, 0.0));
    assert_near(run.peer(0).speed, 1.0, 1e-6);
    assert_eq!(ticks_per_frame(&run), [1, 0].repeat(3_600));
}

#[test]
fn noise_at_the_boundary_gives_no_frames_of_none_and_two() {
    assert_eq!(ticks_per_frame(&on_display(display(|_| 60.0, 1.0))), [1; 3_600]);
    let counts = ticks_per_frame(&on_display(display(|_| 59.94, 1.0)));
    assert!(counts.iter().all(|count| (1..=2).contains(count)));
    assert!((3..=4).contains(&counts.iter().filter(|&&count| count == 2).count()));
}

#[test]
fn the_speed_holds_when_the_display_changes_rate() {
    let run = on_display(display(|at| if (20.0..40.0).contains(&at) { 60.0 } else { 120.0 }, 0.0));
    for from in [0.0, 20.0, 40.0] {
        assert_near(ticks_between(&run, from, from + 20.0), 1_200.0, 2.0);
    }
}

#[test]
fn wild_callbacks_still_give_60_ticks_a_second() {
    let run = on_display(display(|at| if (10.0..60.0).contains(&at) { 1_000.0 } else { 60.0 }, 0.0));
    assert_near(ticks_between(&run, 10.0, 60.0), 3_000.0, 1.0);
    assert_eq!(run.peer(0).hitch_share, Some(0.0));
}

#[test]
fn an_hour_of_suspend_is_one_true_hitch_and_its_ticks_are_not_run() {
    for pacer in [Box::new(Precise), display(|_| 60.0, 0.0)] {
        let suspend =
            |now: Time, span| if (10.0..11.0).contains(&now.as_secs()) { Span::secs(3_600) } else { span };
        let (run, _) = alone(pacer, 3_660.0, suspend);
        assert_near(run.peer(0).ticks as f64, 3_600.0, 20.0);
        assert_near(run.peer(0).longest_gap_ms, 3_600_000.0, 20.0);
        assert_eq!(run.peer(0).hitch_causes.clone().into_iter().collect::<Vec<_>>(), [(Cause::Freeze, 1)]);
    }
}

#[test]
fn a_few_short_ticks_that_are_overdue_together_all_run() {
    let run = run("settings.interval=1ms \n duration=1s \n event=[{kind='freeze', at='100ms', for='3ms'}]");
    assert_eq!(run.peer(0).ticks, 1_000);
}
