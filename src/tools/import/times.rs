//! Turns a table's column of frame times, which rise from row to row, into frame intervals.

use super::error::{Parsed, Problem};
use super::log::{Format, Holds, Log, Skipped, millis};
use crate::model::units::Span;

/// A row with a frame's time.
#[derive(Clone, Copy)]
pub(super) struct TimedRow {
    pub(super) line: u64,
    /// The frame's number, if the table has a column for that.
    pub(super) frame: Option<u64>,
    /// The frame's time, or `None` if the row has none that can be read.
    pub(super) time_ms: Option<f64>,
}

/// The intervals between the rows that have been added so far.
#[derive(Default)]
pub(super) struct FrameTimes {
    last: Option<TimedRow>,
    intervals: Vec<Span>,
    /// The mean interval across each gap in the frames' numbers.
    means_of_gaps: Vec<Span>,
    gaps: Skipped,
    gaps_ms: f64,
    without_time: Skipped,
    not_later: Skipped,
}

impl FrameTimes {
    pub(super) fn add(&mut self, row: TimedRow) {
        let last = self.last.replace(row);
        let Some(time_ms) = row.time_ms else { return self.without_time.add(row.line) };
        let Some(last_ms) = last.and_then(|last| last.time_ms) else { return };
        let frames =
            row.frame.zip(last.and_then(|last| last.frame)).map_or(1, |(now, then)| now.saturating_sub(then));
        match millis(time_ms - last_ms).filter(|&step| step > Span::ZERO) {
            None => self.not_later.add(row.line),
            Some(step) if frames > 1 => {
                self.gaps.add(row.line);
                self.gaps_ms += step.as_ms();
                self.means_of_gaps.push(step.scaled(1.0 / frames as f64).max(Span(1)));
            }
            Some(step) => self.intervals.push(step),
        }
    }

    /// Makes the log. `column` is the name of the column of times.
    pub(super) fn into_log(self, format: Format, column: &str) -> Parsed<Log> {
        let is_sampled = self.intervals.is_empty();
        let intervals = if is_sampled { self.means_of_gaps } else { self.intervals };
        // One step back is a second recording or a line that was cut short. Many show that this is no clock.
        if self.not_later.count > 1 && self.not_later.count * 10 > intervals.len() as u64 {
            return Err(Problem::malformed(
                self.not_later.first_line,
                format!(
                    "{column} does not rise from row to row, so it is not each frame's time; if it is each frame's \
                     length, give `import` --column {column:?} --holds intervals"
                ),
            ));
        } else if intervals.is_empty() {
            return Err(Problem::missing_data(
                None,
                format!("no two rows have a rising {column}; record while the game is drawing"),
            ));
        }
        let mut log = Log::of_frames(format, column, intervals);
        log.column_holds = Some(Holds::Times);
        let frames_ms = log.duration_ms.unwrap_or_default();
        log.clock_share =
            Some(if is_sampled { frames_ms / self.gaps_ms } else { frames_ms / (frames_ms + self.gaps_ms) });
        log.note_skipped(&self.without_time, &format!("no number in {column}"));
        log.note_skipped(
            &self.not_later,
            &format!("{column} is not later than in the row before, or is hours later"),
        );
        if is_sampled {
            log.warnings.push(
                "no two rows are of consecutive frames, so it is sampled: each interval is a mean, and it misses hitches"
                    .into(),
            );
        } else if self.gaps.count > 0 {
            log.warnings.push(format!(
                "rows are missing before {} of its rows, the first on line {}, since the frames' numbers skip. Those \
                 {:.0} ms are left out, so it misses hitches",
                self.gaps.count, self.gaps.first_line, self.gaps_ms
            ));
        }
        Ok(log)
    }
}
