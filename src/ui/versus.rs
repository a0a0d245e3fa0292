//! One profile under classic and under strict, side by side.

use super::plots::Plots;
use super::{banner, figures, theme};
use crate::analysis::{Analysis, Summary};
use crate::profile::Profile;
use crate::report::words;
use crate::settings::{Protocol, Settings};
use crate::sim;
use crate::units::{Span, text::printable};
use eframe::egui::{RichText, Ui};
use std::thread::{self, JoinHandle};

const LONGEST: Span = Span::secs(60);

struct Side {
    analysis: Analysis,
    summary: Summary,
    plots: Plots,
}

#[derive(Default)]
pub struct Versus {
    /// What the sides are, or will be, of.
    of: Option<Profile>,
    job: Option<JoinHandle<Vec<Side>>>,
    sides: Vec<Side>,
}

fn simulate(profile: Profile) -> Side {
    let analysis = sim::analyse(Analysis::with_plots(sim::header(profile)));
    let mut plots = Plots::default();
    plots.axis.set_now(analysis.reached().as_secs());
    plots.axis.pan(f64::MIN);
    Side { summary: analysis.summary(), analysis, plots }
}

/// The run's profile, with what the sliders say now unless the profile moves them itself.
fn as_it_stands(analysis: &Analysis) -> Profile {
    let mut profile = analysis.profile_on_its_devices(Some(analysis.segments().len() - 1));
    let is_scripted = profile.events.iter().any(|event| event.change != Default::default());
    if let Some(segment) = analysis.segments().last().filter(|_| !is_scripted) {
        (profile.settings, profile.link) = (segment.settings, segment.link);
    }
    // It is simulated at every change, and the demo is quick.
    profile.games = Default::default();
    profile.duration = Some(profile.duration.map_or(LONGEST, |duration| duration.min(LONGEST)));
    profile
}

impl Versus {
    /// Returns a profile that is to be run live.
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis, one_column: bool) -> Option<Profile> {
        let profile = as_it_stands(analysis);
        let Some((classic, strict)) = profile.under(Protocol::Classic).zip(profile.under(Protocol::Strict))
        else {
            ui.label("Classic is for two peers, and this run has more.");
            return None;
        };
        if let Some(job) = self.job.take_if(|job| job.is_finished()) {
            self.sides = job.join().unwrap_or_default();
        }
        if self.job.is_none() && self.of.as_ref() != Some(&profile) {
            self.job = Some(thread::spawn(move || [classic, strict].map(simulate).into()));
            self.of = Some(profile);
        }
        if self.job.is_some() {
            ui.label("Simulating...");
            ui.ctx().request_repaint_after(std::time::Duration::from_millis(50));
            return None;
        }
        ui.label(theme::faint(
            "Both are simulated, from this run's profile and settings. The real network \
             and devices have no part in it.",
        ));
        let mut wanted = None;
        let mut show = |ui: &mut Ui, side: &mut Side| {
            let protocol = side.summary.settings.protocol;
            if ui.push_id(protocol.to_string(), |ui| side.show(ui)).inner {
                wanted = Some(Profile {
                    duration: analysis.header().profile.duration,
                    ..side.analysis.header().profile.clone()
                });
            }
        };
        if one_column {
            self.sides.iter_mut().for_each(|side| show(ui, side));
        } else {
            ui.columns(2, |columns| {
                columns.iter_mut().zip(&mut self.sides).for_each(|(ui, side)| show(ui, side))
            });
        }
        wanted
    }
}

impl Side {
    /// Says whether it is to be run live.
    fn show(&mut self, ui: &mut Ui) -> bool {
        let Settings { protocol, drift_control, .. } = self.summary.settings;
        let title = RichText::new(format!("{protocol}, drift control {drift_control}"))
            .heading()
            .color(theme::palette().strong);
        let clicked = ui.horizontal_wrapped(|ui| {
            ui.label(title);
            ui.button(format!("Run {protocol} on loopback")).clicked()
        });
        // The same room on both sides, so that the plots line up.
        let top = ui.cursor().top();
        ui.label(
            RichText::new(printable(&words::verdict(&self.summary.peers)))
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
        self.plots.show(ui, &self.analysis, 440.0, true);
        banner::diagnoses(ui, &self.summary.diagnoses);
        clicked.inner
    }
}
