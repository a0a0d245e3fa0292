//! The app. It only reads: a run goes on in its own threads whether or not anything is drawn.

mod app;
mod banner;
mod compare;
mod curves;
mod desync;
mod feed;
mod feel;
mod figures;
mod forms;
mod hitches;
mod layout;
mod lives;
mod lobby;
mod overlay;
mod plots;
mod probe;
mod recommend;
#[cfg(test)]
mod tests;
mod theme;
mod time_axis;
mod tune;
mod versus;

pub use feed::{Opening, load};

use crate::live::Session;
use app::App;
use eframe::egui;
use std::panic::{AssertUnwindSafe, catch_unwind};

struct Window<'a> {
    app: &'a mut App,
    interrupted: fn() -> bool,
}

impl eframe::App for Window<'_> {
    fn logic(&mut self, ctx: &egui::Context, _: &mut eframe::Frame) {
        if (self.interrupted)() {
            ctx.send_viewport_cmd(egui::ViewportCommand::Close);
        }
    }

    fn ui(&mut self, ui: &mut egui::Ui, frame: &mut eframe::Frame) {
        self.app.repaint_ms = frame.info().cpu_usage.map(|seconds| f64::from(seconds) * 1e3);
        self.app.show(ui);
    }
}

fn has_display() -> bool {
    let needs_one = cfg!(all(unix, not(any(target_vendor = "apple", target_os = "android"))));
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !needs_one || ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
}

/// Shows the app until its window is closed or `interrupted` says so, and returns the session that
/// it opened with, ended, if that is still the one on screen.
///
/// If no window can be opened the error says why, and `opening` is left as it was.
pub fn run(opening: &mut Option<Opening>, interrupted: fn() -> bool) -> Result<Option<Session>, String> {
    if !has_display() {
        return Err("There is no display".into());
    }
    let viewport = egui::ViewportBuilder::default()
        .with_inner_size([1_280.0, 800.0])
        .with_min_inner_size([320.0, 320.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    let mut app = None;
    let slot = &mut app;
    let create: eframe::AppCreator<'_> = Box::new(move |context| {
        let monitor = context.winit_window().and_then(|window| window.current_monitor());
        let monitor_hz =
            monitor.and_then(|monitor| monitor.refresh_rate_millihertz()).map(|rate| f64::from(rate) / 1e3);
        let opening = opening.take().ok_or("there is nothing to open")?;
        Ok(Box::new(Window {
            app: slot.insert(App::new(opening, monitor_hz, feed::captures_folder())),
            interrupted,
        }))
    });
    // The window library panics when a system library that it loads is missing.
    let shown = catch_unwind(AssertUnwindSafe(|| eframe::run_native("stepgauge", options, create)));
    let session = app.and_then(App::close);
    match shown {
        Ok(Ok(())) => Ok(session),
        Ok(Err(cause)) => Err(format!("No window can be opened ({cause})")),
        Err(_) => Err("The window has failed (see the message above)".into()),
    }
}
