//! The proxy on the Listen page, which puts an emulated link in front of the user's game.

use super::error::AppError;
use super::job::Job;
use super::link_sliders::LinkSliders;
use super::{forms, theme};
use crate::formats::profile::Source;
use crate::model::settings::LinkSettings;
use crate::platform::Launcher;
use crate::report;
use crate::report::plot::{Tone, link_changes};
use crate::run::proxy::{DEFAULT_IDLE, Proxy, ProxyFigures, Route};
use crate::tools::link_choice;
use eframe::egui::{RichText, Ui};
use std::time::{Duration, Instant};

/// How often the proxy's figures are worked out again.
const FIGURES_EVERY: Duration = Duration::from_millis(500);

/// The proxy's form, and the proxy itself while it runs.
#[derive(Default)]
pub struct ProxyPanel {
    listen: String,
    target: String,
    /// The path of a capture or a log whose link is played. It may be empty.
    recording: String,
    /// The job that resolves the addresses, reads the recording and starts the proxy. It also returns any warnings.
    starting: Option<Job<(Proxy, Vec<String>)>>,
    running: Option<Proxy>,
    /// The latest figures, which stay on screen after the proxy has stopped, and when they were worked out.
    figures: Option<(ProxyFigures, Instant)>,
    /// Why the proxy did not start, or the warnings about its recording.
    problem: Option<String>,
    sliders: LinkSliders,
    /// The link as the timeline of the user's game last noted it. `None` if that timeline has no note of the proxy.
    noted: Option<LinkSettings>,
}

impl ProxyPanel {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Shows the proxy's part of the Listen page.
    pub fn show(&mut self, ui: &mut Ui, launcher: &Launcher) {
        ui.add_space(16.0);
        ui.heading("Put a bad link in front of it");
        ui.label(theme::faint(
            "Point your game's clients at the proxy, which forwards their UDP and TCP to the server. The game needs no \
             change, and no recorder.",
        ));
        match Job::take_result(&mut self.starting) {
            Some(Ok((proxy, warnings))) => {
                self.running = Some(proxy);
                self.figures = None;
                self.problem = Some(warnings.join(" ")).filter(|text| !text.is_empty());
            }
            Some(Err(error)) => self.problem = Some(error.to_string()),
            None => {}
        }
        if let Some(proxy) = &self.running {
            ui.label(format!("Forwarding from {} to {}.", proxy.route.listen, proxy.route.target));
            if ui.add(theme::main_button(ui, "Stop the proxy")).clicked() {
                self.figures = self.running.take().map(|proxy| (proxy.figures(), Instant::now()));
            }
        } else {
            self.form(ui, launcher);
        }
        if let Some(problem) = &self.problem {
            theme::error(ui, problem);
        }
        self.sliders(ui);
        self.flows(ui);
    }

    fn form(&mut self, ui: &mut Ui, launcher: &Launcher) {
        let mut entered = forms::field(
            ui,
            "Clients connect to",
            &mut self.listen,
            "a port here, or 0.0.0.0:port for other devices",
        );
        entered |= forms::field(ui, "The game's server", &mut self.target, "a port here, or address:port");
        entered |= forms::field(
            ui,
            "Recorded link",
            &mut self.recording,
            "optional: the path of a capture or a ping log",
        );
        ui.add_space(8.0);
        if self.starting.is_some() {
            ui.label("Starting...");
            ui.ctx().request_repaint_after(Duration::from_millis(50));
        } else if ui.add(theme::main_button(ui, "Start the proxy")).clicked() || entered {
            let (listen, target) = (self.listen.clone(), self.target.clone());
            let recording = forms::path(&self.recording).display().to_string();
            // The proxy's threads must not inherit the window's low priority.
            self.starting = Some(launcher.run(|| Job::spawn(move || start(&listen, &target, recording))));
        }
    }

    /// Shows the sliders of the proxy's link, if the proxy is running.
    pub fn sliders(&mut self, ui: &mut Ui) {
        if let Some(proxy) = &self.running
            && let Some(change) = self.sliders.show(ui, &proxy.link())
        {
            proxy.change(change);
        }
    }

    fn flows(&mut self, ui: &mut Ui) {
        if let Some(proxy) = &self.running {
            if self.figures.as_ref().is_none_or(|(_, at)| at.elapsed() >= FIGURES_EVERY) {
                self.figures = Some((proxy.figures(), Instant::now()));
            }
            ui.ctx().request_repaint_after(FIGURES_EVERY);
        }
        let Some((figures, _)) = &self.figures else { return };
        theme::section(ui, "Flows");
        ui.label(theme::faint(report::proxy::link(figures)));
        if figures.flows.is_empty() {
            ui.label("No client has come.");
        } else {
            theme::table(ui, "flows", report::proxy::rows(figures).into_iter().map(|row| (Tone::Plain, row)));
        }
        for note in report::proxy::notes(figures) {
            ui.label(RichText::new(note).color(theme::palette().warning));
        }
    }

    /// Returns the text of a mark for the timeline of the user's game, if the proxy has changed since the last one. The
    /// game's recorder cannot know that its link is emulated, so only these marks say so.
    pub fn take_mark(&mut self, is_game_playing: bool) -> Option<String> {
        let link = self.running.as_ref().filter(|_| is_game_playing).map(Proxy::link);
        match (std::mem::replace(&mut self.noted, link), link) {
            (None, Some(_)) => self
                .running
                .as_ref()
                .map(|proxy| format!("Proxy on. {}", report::proxy::link(&proxy.figures()))),
            (Some(before), Some(now)) if before != now => {
                Some(format!("proxy: {}", link_changes(&before, &now).join(", ")))
            }
            (Some(_), None) if is_game_playing => Some("proxy off".into()),
            _ => None,
        }
    }
}

fn start(listen: &str, target: &str, recording: String) -> Result<(Proxy, Vec<String>), AppError> {
    let route = Route::parse(listen, target)?;
    let mut warnings = Vec::new();
    let names = Vec::from_iter(Some(recording).filter(|name| !name.is_empty()));
    let profile = Source::from_text("the link", "").parse(&link_choice::overrides(&names, &mut warnings)?)?;
    Ok((Proxy::start(route, profile, DEFAULT_IDLE)?, warnings))
}
