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
mod memory;
mod overlay;
mod phone;
mod plots;
mod probe;
mod recommend;
#[cfg(test)]
mod repaint_tests;
#[cfg(test)]
mod tests;
mod theme;
mod time_axis;
mod tune;
mod versus;

pub use feed::{Opening, load};

use crate::live::Session;
use crate::platform::{Handset, Hardware};
use crate::plugin::Games;
use app::App;
use eframe::egui::{self, Rect, SafeAreaInsets, epaint::MarginF32};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

/// What differs from one platform to the next.
pub struct Shell {
    pub options: eframe::NativeOptions,
    pub handset: Option<Arc<Handset>>,
    pub captures_folder: PathBuf,
    /// The part of the window that no system bar covers, in pixels, where egui does not find that itself.
    pub content: Box<dyn Fn() -> Option<Rect>>,
    pub window_made: Box<dyn FnOnce(&eframe::CreationContext<'_>)>,
}

impl Shell {
    pub fn desktop() -> Self {
        let viewport = egui::ViewportBuilder::default()
            .with_inner_size([1_280.0, 800.0])
            .with_min_inner_size([320.0, 320.0]);
        let options = eframe::NativeOptions { viewport, ..Default::default() };
        Self { options, ..Self::full_screen(None, feed::captures_folder()) }
    }

    pub fn full_screen(handset: Option<Arc<Handset>>, captures_folder: PathBuf) -> Self {
        let (content, window_made) = (Box::new(|| None), Box::new(|_: &eframe::CreationContext<'_>| {}));
        let persistence_path = Some(captures_folder.join(".app.ron"));
        let options = eframe::NativeOptions { persist_window: false, persistence_path, ..Default::default() };
        Self { options, handset, captures_folder, content, window_made }
    }
}

/// `None` until the system has laid the window out.
fn insets(screen: Rect, content: Rect) -> Option<SafeAreaInsets> {
    let safe = content.intersect(screen);
    let (near, far) = (safe.min - screen.min, screen.max - safe.max);
    safe.is_positive().then_some(SafeAreaInsets(MarginF32 {
        left: near.x,
        top: near.y,
        right: far.x,
        bottom: far.y,
    }))
}

struct Window<'a> {
    app: &'a mut App,
    ctx: egui::Context,
    interrupted: fn() -> bool,
    content: Box<dyn Fn() -> Option<Rect>>,
}

impl eframe::App for Window<'_> {
    fn raw_input_hook(&mut self, ctx: &egui::Context, input: &mut egui::RawInput) {
        if let Some((screen, content)) = input.screen_rect.zip((self.content)()) {
            input.safe_area_insets = insets(screen, content / ctx.pixels_per_point());
        }
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        memory::keep(storage, &self.ctx, self.app);
    }

    /// That has the text of every field, the code too.
    fn persist_egui_memory(&self) -> bool {
        false
    }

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
pub fn run(
    shell: Shell,
    games: &Games,
    opening: &mut Option<Opening>,
    interrupted: fn() -> bool,
) -> Result<Option<Session>, String> {
    if !has_display() {
        return Err("There is no display".into());
    }
    let Shell { options, handset, captures_folder, content, window_made } = shell;
    let mut app = None;
    let slot = &mut app;
    let create: eframe::AppCreator<'_> = Box::new(move |context| {
        let monitor = context.winit_window().and_then(|window| window.current_monitor());
        let monitor_hz =
            monitor.and_then(|monitor| monitor.refresh_rate_millihertz()).map(|rate| f64::from(rate) / 1e3);
        let opening = opening.take().ok_or("there is nothing to open")?;
        window_made(context);
        let mut app = App::new(
            opening,
            Hardware { monitor_hz, handset, ..Hardware::default() },
            games.clone(),
            captures_folder,
        );
        context.storage.inspect(|storage| memory::recall(*storage, &context.egui_ctx, &mut app));
        Ok(Box::new(Window { app: slot.insert(app), ctx: context.egui_ctx.clone(), interrupted, content }))
    });
    // The window library panics when a system library that it loads is missing.
    let shown = catch_unwind(AssertUnwindSafe(|| eframe::run_native("stepgauge", options, create)));
    after_window(app, shown.map(|shown| shown.map_err(|cause| cause.to_string())))
}

fn after_window(
    app: Option<App>,
    shown: std::thread::Result<Result<(), String>>,
) -> Result<Option<Session>, String> {
    let cause = match shown {
        Ok(Ok(())) => return Ok(app.and_then(App::close)),
        Ok(Err(cause)) => cause,
        Err(_) => "see the message above".into(),
    };
    let Some(mut app) = app else { return Err(format!("No window can be opened ({cause})")) };
    let saved = app.rescue().map(|words| format!(". The run has been ended. {words}")).unwrap_or_default();
    app.close();
    Err(format!("The window has failed ({cause}){saved}"))
}
