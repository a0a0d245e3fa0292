//! Joins Android's dumps of frame times into one series of intervals.
//!
//! A dump holds only the last two seconds or so of frames, so a longer log is made by dumping again and again. Dumps
//! that overlap share frames, which count once. Between dumps that do not, frames may be missing, so that gap is no
//! interval.

use super::log::{Format, Holds, Log, millis};
use crate::model::units::Span;

/// The shortest interval that is more likely a screen at rest than a hitch.
const MAYBE_IDLE: Span = Span::millis(250);

/// One frame of a dump.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) time_ns: i64,
    /// Whether the intervals before and after this frame are left out.
    pub(super) is_outlier: bool,
}

/// The dumps of one window or layer, each with its frames.
#[derive(Default)]
pub(super) struct Dumps(Vec<Vec<Frame>>);

impl Dumps {
    /// Begins the next dump.
    pub(super) fn begin(&mut self) {
        if self.0.last().is_none_or(|dump| !dump.is_empty()) {
            self.0.push(Vec::new());
        }
    }

    /// Adds a frame to the current dump.
    pub(super) fn push(&mut self, frame: Frame) {
        match self.0.last_mut() {
            Some(dump) => dump.push(frame),
            None => self.0.push(vec![frame]),
        }
    }

    pub(super) fn frames(&mut self) -> impl Iterator<Item = &mut Frame> {
        self.0.iter_mut().flatten()
    }

    /// Turns the dumps into a log, or returns `None` if they hold no interval. `column` names the frames' times.
    pub(super) fn into_log(mut self, format: Format, column: &str) -> Option<Log> {
        self.0.retain(|dump| !dump.is_empty());
        self.0.iter_mut().for_each(|dump| dump.sort_by_key(|frame| frame.time_ns));
        self.0.sort_by_key(|dump| dump[0].time_ns);
        let mut intervals = Vec::new();
        let mut last: Option<Frame> = None;
        let mut gap_count = 0;
        let mut gaps_ms = 0.0;
        for dump in &self.0 {
            for (index, &frame) in dump.iter().enumerate() {
                if last.is_some_and(|last| frame.time_ns <= last.time_ns) {
                    continue;
                }
                let Some(previous) = last.replace(frame) else { continue };
                let step_ms = (frame.time_ns - previous.time_ns) as f64 / 1e6;
                match millis(step_ms).filter(|_| index > 0) {
                    Some(_) if previous.is_outlier || frame.is_outlier => {}
                    Some(_) => intervals.push(Span(frame.time_ns - previous.time_ns)),
                    None => {
                        gap_count += 1;
                        gaps_ms += step_ms;
                    }
                }
            }
        }
        let maybe_idle = intervals.iter().filter(|&&interval| interval >= MAYBE_IDLE).count();
        let mut log = Log::of_frames(format, column, intervals);
        log.frame_interval_ms?;
        log.column_holds = Some(Holds::Times);
        let frames_ms = log.duration_ms?;
        log.clock_share = Some(frames_ms / (frames_ms + gaps_ms));
        if gap_count > 0 {
            log.warnings.push(format!(
                "its dumps do not overlap in {gap_count} of their joins, so frames may be missing there, and those \
                 {gaps_ms:.0} ms are left out; dump more often"
            ));
        }
        if maybe_idle > 0 {
            log.warnings.push(format!(
                "Android logs a frame only when the app draws, so the {maybe_idle} of its intervals that last 250 ms \
                 or more may be a screen at rest and not hitches"
            ));
        }
        Some(log)
    }
}
