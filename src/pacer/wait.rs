//! Waiting for a deadline on a timer that cannot be trusted to the microsecond.

use crate::units::{Span, Time};

pub trait Timer {
    fn now(&self) -> Time;
    /// May return early or late.
    fn sleep(&mut self, span: Span);
    /// Lets a moment pass without giving up the core.
    fn spin(&mut self);
}

/// Sleeps until `margin` before the deadline, and spins from there. Never returns early.
pub fn until(timer: &mut impl Timer, deadline: Time, margin: Span) {
    loop {
        let left = deadline - timer.now();
        if left <= Span::ZERO {
            return;
        } else if left > margin {
            timer.sleep(left - margin);
        } else {
            timer.spin();
        }
    }
}
