//! The stretch of time that all plots show, and the controls that move it.

use super::theme;
use eframe::egui::{RichText, Ui};
use std::ops::Range;

const NARROWEST: f64 = 0.05;

/// In seconds on the common clock.
pub struct TimeAxis {
    width: f64,
    /// The right edge, while the view is frozen.
    frozen: Option<f64>,
    now: f64,
}

impl Default for TimeAxis {
    fn default() -> Self {
        Self { width: 10.0, frozen: None, now: 0.0 }
    }
}

impl TimeAxis {
    pub fn set_now(&mut self, now: f64) {
        self.now = now;
    }

    pub fn range(&self) -> Range<f64> {
        let end = self.frozen.unwrap_or(self.now).max(self.width);
        end - self.width..end
    }

    pub fn show_all(&mut self) {
        (self.width, self.frozen) = (self.now.max(NARROWEST), None);
    }

    pub fn pan(&mut self, seconds: f64) {
        self.frozen = Some((self.range().end + seconds).min(self.now));
    }

    /// `factor` above 1 zooms in. A frozen view keeps the time `around` where it is.
    pub fn zoom(&mut self, factor: f64, around: f64) {
        let (range, width) = (self.range(), (self.width / factor).clamp(NARROWEST, self.now.max(60.0)));
        self.frozen = self.frozen.map(|_| (around + (range.end - around) * width / self.width).min(self.now));
        self.width = width;
    }

    /// Freezes the view on something that lasted `length` and ended at `end`.
    pub fn go_to(&mut self, end: f64, length: f64) {
        self.width = self.width.min(10.0).max(length * 3.0);
        self.frozen = Some(end + (self.width - length) / 2.0);
    }

    pub fn controls(&mut self, ui: &mut Ui, running: bool) {
        let (range, width) = (self.range(), self.width);
        let middle = (range.start + range.end) / 2.0;

        let mut button =
            |text: &str, meaning: &str| ui.add(theme::button(ui, text)).on_hover_text(meaning).clicked();
        if button("<", "Earlier. Dragging a plot does the same.") {
            self.pan(-width / 2.0);
        }
        if button(">", "Later") {
            self.pan(width / 2.0);
        }
        if button("−", "Zoom out. The wheel and a pinch do the same.") {
            self.zoom(0.5, middle);
        }
        if button("+", "Zoom in") {
            self.zoom(2.0, middle);
        }
        if button("All", "Show the whole run") {
            self.show_all();
        }
        match self.frozen.filter(|_| running) {
            Some(end) => {
                if button("Back to now", "Follow the run again") {
                    self.frozen = None;
                }
                let behind = (self.now - end).max(0.0);
                ui.label(
                    RichText::new(format!("View frozen, {behind:.0} s behind. The run goes on."))
                        .color(theme::WARNING),
                );
            }
            None if running && button("Freeze", "Hold the view. The run goes on.") => {
                self.frozen = Some(self.now)
            }
            None => {}
        }
    }
}
