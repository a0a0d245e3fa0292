//! What the system tells one pacing thread, and how that thread waits for it.

use super::handset::Notice;
use super::hardware::COCOS_IOS_HZ;
use super::{Clock, Handset, Hardware, SPIN_MARGIN};
use crate::event::Condition;
use crate::pacer::{Real, Spec, wait};
use crate::settings::PacerKind;
use crate::units::{Exact, Interval, Span, Time};
use rtrb::Consumer;
use std::sync::Arc;

pub enum Signal {
    /// For a native pacer: its display refreshed, or its `Sleep(1)` returned.
    Callback(Time),
    Condition(Time, Condition),
}

pub struct Signals {
    /// The pacer, if it is native.
    native: Option<PacerKind>,
    timer_resolution: Span,
    clock: Clock,
    sleep_1ms: Option<fn()>,
    slept_until: Option<Time>,
    notices: Option<Consumer<Notice>>,
    /// Held by a pacer that asks for a rate.
    display: Option<Arc<Handset>>,
    asked: Option<Span>,
}

impl Signals {
    /// Call this on the thread that will wait.
    pub fn open(hardware: &Hardware, spec: Spec, interval: Interval, clock: Clock) -> Self {
        let native = Some(spec.kind).filter(|&kind| hardware.is_native(kind));
        // cocos2d-x asks Android for nothing, and takes whatever rate the display has.
        let asks = matches!(native, Some(PacerKind::Vsync | PacerKind::CocosIos));
        let signals = Self {
            native,
            timer_resolution: spec.timer_resolution,
            clock,
            sleep_1ms: hardware.sleep_1ms.filter(|_| spec.kind == PacerKind::CocosWin32),
            slept_until: None,
            notices: hardware.handset.as_ref().map(|handset| handset.listen()),
            display: hardware.handset.clone().filter(|_| asks).inspect(|handset| handset.add_wisher()),
            asked: None,
        };
        signals.set_interval(interval);
        signals
    }

    /// What the pacer is to be built on, unless that is a model.
    pub fn source(&self) -> Option<Real> {
        self.native.map(|_| Real::default())
    }

    /// The nominal one.
    pub fn set_interval(&self, interval: Interval) {
        let hz = if self.native == Some(PacerKind::CocosIos) { COCOS_IOS_HZ } else { interval.hz() };
        self.display.as_ref().inspect(|display| display.wish_for(Some(hz)));
    }

    /// What the pacer is asked for now. cocos2d-x makes a new display link at each change, as a new wish does.
    pub fn set_asked(&mut self, asked: Exact) {
        let changed = self.asked.replace(asked.rounded()).is_some_and(|before| before != asked.rounded());
        if changed && self.native == Some(PacerKind::CocosIos) {
            self.set_interval(Interval::from_hz(COCOS_IOS_HZ));
        }
    }

    pub fn poll(&mut self) -> Option<Signal> {
        if let Some(time) = self.slept_until.take() {
            return Some(Signal::Callback(time));
        }
        loop {
            let reading = match (self.notices.as_mut()?.pop().ok()?, self.native) {
                (Notice::Condition(reading, condition), _) => {
                    return Some(Signal::Condition(self.clock.shown_at(reading), condition));
                }
                (Notice::Refresh { stamp, .. }, Some(PacerKind::Vsync)) => stamp,
                // cocos2d-x reads the clock when it is called, and ignores the stamp.
                (Notice::Refresh { came, .. }, Some(PacerKind::CocosAndroid | PacerKind::CocosIos)) => came,
                _ => continue,
            };
            return Some(Signal::Callback(self.clock.shown_at(reading)));
        }
    }

    /// Returns when a callback may have come, and not much after `deadline`.
    pub fn wait_for_callback(&mut self, deadline: Time) {
        let left = deadline - self.clock.now();
        match self.sleep_1ms {
            Some(sleep) if left >= self.timer_resolution => {
                sleep();
                self.slept_until = Some(self.clock.now());
            }
            None if left > SPIN_MARGIN => self.clock.doze(left - SPIN_MARGIN),
            _ => self.wait_until(deadline),
        }
    }

    pub fn wait_until(&mut self, deadline: Time) {
        // cocos2d-x sleeps on Android, and how late that ends is part of what is measured.
        let margin = if self.native == Some(PacerKind::CocosAndroid) { Span::ZERO } else { SPIN_MARGIN };
        wait::until(&mut self.clock, deadline, margin);
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.display.as_ref().inspect(|display| display.remove_wisher());
    }
}
