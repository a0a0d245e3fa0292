//! The tab that simulates the run's profile under the classic and the strict protocol, side by side.

use super::error::AppError;
use super::job::Job;
use super::plots::{Parts, Plots};
use super::{banner, figures, theme};
use crate::analysis::{Analysis, Summary};
use crate::formats::profile::Profile;
use crate::model::settings::{Protocol, Settings};
use crate::model::units::Span;
use crate::model::units::text::printable;
use crate::report::verdict;
use crate::run::sim;
use eframe::egui::{RichText, Ui};

/// The longest run that the tab simulates.
const MAX_DURATION: Span = Span::secs(60);

/// The simulated run under one of the two protocols.
struct Side {
    analysis: Analysis,
    summary: Summary,
    plots: Plots,
}

/// The state of the tab that compares the classic and the strict protocol.
#[derive(Default)]
pub struct ProtocolsTab {
    /// The profile that was simulated last, or is being simulated. A different profile starts a new simulation.
    simulated_profile: Option<Profile>,
    job: Option<Job<[Side; 2]>>,
    /// The classic and the strict run, or why they could not be simulated.
    sides: Option<Result<[Side; 2], AppError>>,
}

fn simulate(profile: Profile) -> Side {
    let analysis = sim::analyse(Analysis::with_plots(sim::header(profile)));
    let mut plots = Plots::default();
    plots.axis.set_now(analysis.reached().as_secs());
    // Show the start of the run.
    plots.axis.pan(f64::MIN);
    Side { summary: analysis.summary(), analysis, plots }
}

/// Returns the profile for the tab to simulate: the run's profile, with the settings and link that are in force now. If
/// the profile schedules changes of its own, it keeps its original settings and link instead.
fn profile_to_simulate(analysis: &Analysis) -> Profile {
    let mut profile = analysis.profile_on_its_devices(Some(analysis.segments().len() - 1));
    let is_scripted = profile.events.iter().any(|event| event.change != Default::default());
    if let Some(segment) = analysis.segments().last().filter(|_| !is_scripted) {
        profile.settings = segment.settings;
        profile.link = segment.link;
    }
    // The profile is simulated again at every change, so the quick demo game stands in for the user's game.
    profile.games = Default::default();
    profile.duration = Some(profile.duration.map_or(MAX_DURATION, |duration| duration.min(MAX_DURATION)));
    profile
}

impl ProtocolsTab {
    /// Draws the tab, and simulates again if the settings have changed. Returns a profile if the user asked to run it
    /// live.
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis, one_column: bool) -> Option<Profile> {
        let profile = profile_to_simulate(analysis);
        let Some((classic, strict)) =
            profile.with_protocol(Protocol::Classic).zip(profile.with_protocol(Protocol::Strict))
        else {
            ui.label("Classic is for two peers that both play, and this run has others.");
            return None;
        };
        if let Some(result) = Job::take_result(&mut self.job) {
            self.sides = Some(result);
        }
        if self.job.is_none() && self.simulated_profile.as_ref() != Some(&profile) {
            self.job = Some(Job::spawn(move || Ok([classic, strict].map(simulate))));
            self.simulated_profile = Some(profile);
        }
        if self.job.is_some() {
            ui.label("Simulating...");
            ui.ctx().request_repaint_after(std::time::Duration::from_millis(50));
            return None;
        }
        let sides = match self.sides.as_mut()? {
            Ok(sides) => sides,
            Err(error) => {
                theme::error(ui, error);
                return None;
            }
        };
        ui.label(theme::faint(
            "Both are simulated, from this run's profile and settings. The real network \
             and devices have no part in it.",
        ));
        let mut to_run_live = None;
        let mut show = |ui: &mut Ui, side: &mut Side| {
            let protocol = side.summary.settings.protocol;
            if ui.push_id(protocol.to_string(), |ui| side.show(ui)).inner {
                to_run_live = Some(Profile {
                    duration: analysis.header().profile.duration,
                    ..side.analysis.header().profile.clone()
                });
            }
        };
        if one_column {
            for side in sides {
                show(ui, side);
            }
        } else {
            ui.columns(2, |columns| {
                for (ui, side) in columns.iter_mut().zip(sides) {
                    show(ui, side);
                }
            });
        }
        to_run_live
    }
}

impl Side {
    /// Draws this protocol's verdict, figures and plots. Returns whether the user asked to run it live.
    fn show(&mut self, ui: &mut Ui) -> bool {
        let Settings { protocol, drift_control, .. } = self.summary.settings;
        let title = RichText::new(format!("{protocol}, drift control {drift_control}"))
            .heading()
            .color(theme::palette().strong);
        let clicked = ui.horizontal_wrapped(|ui| {
            ui.label(title);
            ui.button(format!("Run {protocol} on loopback")).clicked()
        });
        // The verdict and findings are padded to the same height on both sides, so that the plots line up.
        let top = ui.cursor().top();
        ui.label(
            RichText::new(printable(&verdict::smoothness(&self.summary.peers)))
                .color(theme::verdict_colour(self.summary.smooth)),
        );
        let findings: Vec<_> = self
            .summary
            .findings
            .iter()
            .map(|found| format!("{} on {} at tick {}", found.kind, found.peer, found.tick))
            .collect();
        ui.label(if findings.is_empty() {
            RichText::new("No finding.").color(theme::palette().good)
        } else {
            RichText::new(printable(&format!("Findings: {}.", findings.join(", "))))
                .color(theme::palette().bad)
        });
        ui.add_space((top + 64.0 - ui.cursor().top()).max(0.0));
        figures::by_peer(ui, &self.summary.peers);
        ui.horizontal_wrapped(|ui| self.plots.axis.controls(ui, false));
        let parts = Parts {
            charts: &self.analysis.charts(),
            has_overview: false,
            has_lanes: true,
            height: 520.0,
            page_scrolls: true,
        };
        self.plots.show(ui, &self.analysis, &[], &parts);
        banner::diagnoses(ui, self.summary.diagnoses.iter());
        clicked.inner
    }
}
