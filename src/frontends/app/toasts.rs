//! Messages that float over the window, so that no control moves when they come and go.

use super::theme;
use crate::tools::long_capture::ReadProgress;
use eframe::egui::{Align2, Area, Context, Frame, Id, Order, ProgressBar, RichText};

/// How long a notice stays on screen. An error stays until it is dismissed.
const NOTICE_SECONDS: f64 = 10.0;

/// The newest error, the newest notice, and how much of a file has been read.
#[derive(Default)]
pub struct Toasts {
    pub error: Option<String>,
    notice: Option<String>,
    /// When the notice first appeared, in seconds of egui's time.
    shown_at: Option<f64>,
    pub reading: Option<ReadProgress>,
}

impl Toasts {
    /// Returns a new count of progress, which is shown until `reading` is cleared.
    pub fn follow_reading(&mut self) -> ReadProgress {
        self.reading.insert(ReadProgress::default()).clone()
    }

    pub fn notify(&mut self, text: String) {
        self.notice = Some(text);
        self.shown_at = None;
    }

    pub fn fail(&mut self, error: impl ToString) {
        self.error = Some(error.to_string());
        self.notice = None;
    }

    /// Draws the messages where they cover the fewest controls: at the top of a phone, and in a corner of a desktop.
    pub fn show(&mut self, ctx: &Context, is_phone: bool) {
        let now = ctx.input(|input| input.time);
        if self.notice.is_some() && now - *self.shown_at.get_or_insert(now) > NOTICE_SECONDS {
            self.notice = None;
        }
        let share_read = self.reading.as_ref().and_then(ReadProgress::share);
        if self.error.is_none() && self.notice.is_none() && share_read.is_none() {
            return;
        }
        let (corner, offset) =
            if is_phone { (Align2::CENTER_TOP, [0.0, 2.0]) } else { (Align2::RIGHT_BOTTOM, [-8.0, -8.0]) };
        let area = Area::new(Id::unique("toasts")).order(Order::Foreground).anchor(corner, offset);
        area.show(ctx, |ui| {
            ui.set_width((ctx.content_rect().width() - 32.0).min(if is_phone { 620.0 } else { 314.0 }));
            if let Some(share) = share_read {
                Frame::popup(ui.style()).show(ui, |ui| {
                    ui.label(format!("Reading the file: {:.0}%", share * 100.0));
                    ui.add(ProgressBar::new(share));
                });
            }
            for (message, colour) in
                [(&mut self.error, theme::palette().bad), (&mut self.notice, theme::palette().text)]
            {
                let Some(text) = message.clone() else { continue };
                Frame::popup(ui.style()).stroke((1.0, colour)).show(ui, |ui| {
                    ui.set_width(ui.available_width());
                    ui.horizontal_wrapped(|ui| {
                        if ui.add(theme::button(ui, "Dismiss")).clicked() {
                            *message = None;
                        }
                        ui.label(RichText::new(text).color(colour));
                    });
                });
            }
        });
    }
}
