//! The Probe page.

use super::theme;
use crate::platform::{self, Hardware, Probe};
use crate::report::{self, plot::Tone};
use eframe::egui::Ui;
use std::thread::{self, JoinHandle};

#[derive(Default)]
pub struct ProbePage {
    job: Option<JoinHandle<Probe>>,
    result: Option<Probe>,
}

impl ProbePage {
    pub fn show(&mut self, ui: &mut Ui, hardware: &Hardware, run_is_going: bool) {
        ui.heading("What this device's timers can do");
        if let Some(job) = self.job.take_if(|job| job.is_finished()) {
            self.result = job.join().ok();
        }
        if run_is_going {
            ui.label(theme::faint(
                "A run is going on, and the two share the processor. Stop it for the cleanest figures.",
            ));
        }
        if self.job.is_some() {
            ui.label("Measuring, for about 6 s...");
            ui.ctx().request_repaint_after(std::time::Duration::from_millis(250));
        } else if ui.button("Measure").clicked() {
            let hardware = hardware.clone();
            self.job = Some(thread::spawn(move || platform::probe(&platform::usual_intervals(), &hardware)));
        }
        let Some(probe) = &self.result else { return };
        report::probe::facts(probe).into_iter().for_each(|fact| _ = ui.label(fact));
        theme::table(ui, "probe", report::probe::rows(probe).into_iter().map(|row| (Tone::Plain, row)));
    }
}
