//! A phone, between the code that hears from its system and the threads that need to know.
//!
//! The Android and iOS code only calls these methods, so tests can play its part.

#![cfg_attr(not(test), allow(dead_code, reason = "each phone calls a part of this, and a desktop none"))]

use super::{lock, system};
use crate::event::Condition;
use crate::settings::{PacerKind, REFRESH_HZ};
use crate::units::Span;
use rtrb::{Consumer, Producer, RingBuffer};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::thread::{self, Thread};

/// Seconds of callbacks. A reader that is further behind loses some, and no change of condition.
const QUEUE: usize = 512;
/// The rate is measured over this many gaps.
const WINDOW: usize = 16;
/// A smaller change of rate is noise.
const NEW_RATE: f64 = 0.02;
/// What either system can be asked for.
const ASKED_HZ: (f64, f64) = (10.0, 240.0);

/// Times are readings of the system's clock.
pub(super) enum Notice {
    /// The display refreshed at `stamp`, and the system said so at `came`.
    Refresh {
        stamp: Span,
        came: Span,
    },
    Condition(Span, Condition),
}

struct Listener {
    queue: Producer<Notice>,
    thread: Thread,
    /// A change that has not found room yet.
    owed: Option<(Span, Condition)>,
}

#[derive(Default)]
struct State {
    model: Option<String>,
    condition: Condition,
    stamps: Vec<Span>,
    last_reading: f64,
    listeners: Vec<Listener>,
    link: Option<String>,
}

pub struct Handset {
    /// The cocos2d-x pacer of its platform.
    pub cocos: PacerKind,
    /// Set by the user. The platform's code takes the lock, and says whether it has.
    pub wants_wifi_lock: AtomicBool,
    state: Mutex<State>,
    /// The bits of a rate, or 0 for the system's own choice. A timing thread sets it, and may not take a lock.
    wish: AtomicU64,
    wish_is_new: AtomicBool,
    wishers: AtomicU32,
}

impl Handset {
    pub fn new(cocos: PacerKind) -> Self {
        let (wants_wifi_lock, state, wish, wish_is_new, wishers) = Default::default();
        Self { cocos, wants_wifi_lock, state, wish, wish_is_new, wishers }
    }

    pub fn set_model(&self, model: String) {
        lock(&self.state).model = Some(model);
    }

    pub fn model(&self) -> Option<String> {
        lock(&self.state).model.clone()
    }

    pub fn condition(&self) -> Condition {
        lock(&self.state).condition
    }

    pub fn update(&self, change: impl FnOnce(&mut Condition)) {
        let mut state = lock(&self.state);
        let mut condition = state.condition;
        change(&mut condition);
        if condition.background {
            state.stamps.clear();
        }
        state.tell(system::now(), condition, None);
    }

    /// The display's callback has come, for a refresh that was `age` ago.
    pub fn refreshed(&self, age: Span) {
        let came = system::now();
        self.refreshed_at(came - age.max(Span::ZERO), came);
    }

    pub(super) fn refreshed_at(&self, stamp: Span, came: Span) {
        let mut state = lock(&self.state);
        let mut condition = state.condition;
        if !condition.background {
            let is_new = |hz: &f64| condition.refresh_hz.is_none_or(|was| (hz / was - 1.0).abs() > NEW_RATE);
            condition.refresh_hz = state.measure(stamp).filter(is_new).or(condition.refresh_hz);
            state.tell(came, condition, Some(stamp));
        }
    }

    /// The rate to ask the system for, if that has been set since the last call. 0 leaves it to the system.
    pub fn take_wish(&self) -> Option<f64> {
        let hz = self
            .wish_is_new
            .swap(false, Ordering::Acquire)
            .then(|| f64::from_bits(self.wish.load(Ordering::Relaxed)))?;
        self.update(|condition| condition.asked_hz = Some(hz).filter(|&hz| hz > 0.0));
        Some(hz)
    }

    pub(super) fn wish_for(&self, hz: Option<f64>) {
        self.wish.store(hz.map_or(0, |hz| hz.clamp(ASKED_HZ.0, ASKED_HZ.1).to_bits()), Ordering::Relaxed);
        self.wish_is_new.store(true, Ordering::Release);
    }

    pub(super) fn add_wisher(&self) {
        self.wishers.fetch_add(1, Ordering::Relaxed);
    }

    /// A run that is still ending must not undo the wish of the next.
    pub(super) fn remove_wisher(&self) {
        if self.wishers.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.wish_for(None);
        }
    }

    /// The app was opened with this link.
    pub fn post_link(&self, link: String) {
        lock(&self.state).link = Some(link);
    }

    pub fn take_link(&self) -> Option<String> {
        lock(&self.state).link.take()
    }

    /// The calling thread is unparked on each notice. The first is the condition now.
    pub(super) fn listen(&self) -> Consumer<Notice> {
        let (mut state, (mut queue, notices)) = (lock(&self.state), RingBuffer::new(QUEUE));
        let _ = queue.push(Notice::Condition(system::now(), state.condition));
        state.listeners.push(Listener { queue, thread: thread::current(), owed: None });
        notices
    }
}

impl State {
    /// Once a window is full: the rate of the gaps near its median, so that a missed callback does not count.
    /// It has to agree with the window before, which may have spanned a change of rate.
    fn measure(&mut self, stamp: Span) -> Option<f64> {
        self.stamps.push(stamp);
        if self.stamps.len() <= WINDOW {
            return None;
        }
        let mut gaps: [_; WINDOW] = std::array::from_fn(|index| self.stamps[index + 1] - self.stamps[index]);
        self.stamps.drain(..WINDOW);
        gaps.sort_unstable();
        let median = gaps[WINDOW / 2];
        let usual = gaps.iter().filter(|&&gap| (gap - median).abs() <= median / 8);
        let hz = usual.clone().count() as f64 / usual.map(|gap| gap.as_secs()).sum::<f64>();
        let agrees = (std::mem::replace(&mut self.last_reading, hz) / hz - 1.0).abs() <= NEW_RATE / 2.0;
        Some((hz * 100.0).round() / 100.0).filter(|hz| agrees && REFRESH_HZ.contains(hz))
    }

    fn tell(&mut self, now: Span, condition: Condition, stamp: Option<Span>) {
        let change =
            (std::mem::replace(&mut self.condition, condition) != condition).then_some((now, condition));
        self.listeners.retain(|listener| !listener.queue.is_abandoned());
        for Listener { queue, thread, owed } in &mut self.listeners {
            *owed = change.or(*owed);
            let told =
                owed.take_if(|&mut (time, condition)| queue.push(Notice::Condition(time, condition)).is_ok());
            if stamp.is_some_and(|stamp| queue.push(Notice::Refresh { stamp, came: now }).is_ok())
                || told.is_some()
            {
                thread.unpark();
            }
        }
    }
}
