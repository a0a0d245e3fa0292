//! The Compare page: the runs that are side by side, and the saved ones to choose from.

use super::curves::Curves;
use super::forms::{self, Wish};
use super::theme;
use crate::compare::{self, Comparison, Judged, LoadedSide, Side};
use crate::platform;
use crate::report::plot::Tone;
use crate::report::{comparison, figure, html};
use crate::units::{MAX_PEERS, text::printable};
use eframe::egui::{RichText, Ui};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct ComparePage {
    /// The first is the baseline.
    sides: Vec<Side>,
    paths: Vec<PathBuf>,
    warnings: Vec<Vec<String>>,
    comparison: Option<Result<Comparison, String>>,
    curves: Curves,
    /// The newest first. `None` until the folder has been looked at.
    saved: Option<Vec<PathBuf>>,
    name: String,
    file: String,
    last_segment_only: bool,
}

impl ComparePage {
    /// One that is there already is read anew.
    pub fn add(&mut self, path: PathBuf, LoadedSide { mut side, warnings, .. }: LoadedSide) {
        side.label = platform::file_name(&path);
        if self.paths.iter().any(|other| *other != path && platform::file_name(other) == side.label) {
            side.label = path.display().to_string();
        }
        let place = self.remove(&path).unwrap_or(self.sides.len());
        self.insert(place, (side, path, warnings));
        self.look_again();
    }

    pub fn look_again(&mut self) {
        self.saved = None;
    }

    fn take(&mut self, place: usize) -> (Side, PathBuf, Vec<String>) {
        let taken = (self.sides.remove(place), self.paths.remove(place), self.warnings.remove(place));
        self.judge();
        taken
    }

    fn insert(&mut self, place: usize, (side, path, warnings): (Side, PathBuf, Vec<String>)) {
        self.sides.insert(place, side);
        self.paths.insert(place, path);
        self.warnings.insert(place, warnings);
        self.judge();
    }

    fn remove(&mut self, path: &Path) -> Option<usize> {
        self.paths.iter().position(|other| other == path).inspect(|&place| drop(self.take(place)))
    }

    fn judge(&mut self) {
        let judge = |(baseline, rest): (&Side, &[Side])| {
            compare::compare(baseline, rest, &Default::default()).map_err(|error| error.to_string())
        };
        self.comparison = self.sides.split_first().filter(|split| !split.1.is_empty()).map(judge);
        self.curves = Curves::of(&self.sides);
    }

    /// `segments` is how many the run on screen has.
    pub fn show(&mut self, ui: &mut Ui, folder: &Path, segments: usize) -> Option<Wish> {
        ui.heading("Compare runs");
        match &self.comparison {
            Some(Ok(result)) => result.candidates.iter().for_each(|judged| {
                let colour = theme::tone(comparison::tone(Some(judged.verdict), Tone::Good));
                ui.label(RichText::new(printable(&comparison::verdict(judged))).size(15.0).color(colour));
            }),
            Some(Err(error)) => _ = ui.label(RichText::new(error).color(theme::palette().bad)),
            None => _ = ui.label(
                "Choose two runs or more. The first is the baseline. You can also drop files on this window.",
            ),
        }
        let mut wish = self.sides_list(ui);
        let choose =
            eframe::egui::CollapsingHeader::new("Save or add a run").default_open(self.sides.len() < 2);
        wish = choose.show(ui, |ui| self.chooser(ui, folder, segments)).body_returned.flatten().or(wish);
        if !self.sides.is_empty() {
            theme::section(ui, "Percentiles");
            self.curves.show(ui);
        }
        let Some(Ok(result)) = &self.comparison else { return wish };
        result
            .candidates
            .iter()
            .enumerate()
            .for_each(|(index, judged)| _ = ui.push_id(index, |ui| differences(ui, judged)));
        if ui.button("Save as HTML").clicked() {
            let sides: Vec<_> = self.sides.iter().map(|side| (side, None)).collect();
            return Some(Wish::SaveHtml(html::comparison(result, &sides, &self.warnings.concat())));
        }
        wish
    }

    fn sides_list(&mut self, ui: &mut Ui) -> Option<Wish> {
        let (mut wish, mut first, mut gone) = (None, None, None);
        for (place, (side, path)) in self.sides.iter().zip(&self.paths).enumerate() {
            ui.horizontal_wrapped(|ui| {
                let role = if place == 0 { "Baseline: " } else { "" };
                let text = printable(&format!("{role}{}", comparison::side(&side.describe())));
                ui.label(RichText::new(text).color(theme::colour(place % MAX_PEERS)));
                let mut button = |text: &str| ui.add(theme::button(ui, text)).clicked();
                first = first.or((place > 0 && button("Make baseline")).then_some(place));
                let is_capture = side.first().results.log.is_none()
                    && path.is_file()
                    && path.extension().is_none_or(|end| end != "toml");
                if is_capture && button("Plot") {
                    wish = Some(Wish::Open(vec![path.clone()]));
                } else if !is_capture && button("Simulate") {
                    wish = Some(Wish::Simulate(Box::new(side.first().profile.clone())));
                }
                gone = gone.or(button("Remove").then_some(place));
            });
            let causes = side
                .peer_names()
                .into_iter()
                .filter_map(|peer| Some(format!("{peer}: {}", figure::causes(&side.hitch_causes(peer)?))));
            let causes = Some(causes.collect::<Vec<_>>().join("; "))
                .filter(|text| !text.is_empty())
                .map(|text| format!("Hitches on {text}."));
            let about: Vec<_> = [side.first().profile.notes.clone(), causes].into_iter().flatten().collect();
            about.iter().for_each(|text| _ = ui.label(theme::faint(printable(text))));
            self.warnings[place]
                .iter()
                .for_each(|warning| _ = ui.label(theme::faint(warning).color(theme::palette().warning)));
        }
        if let Some(side) = first.or(gone).map(|place| self.take(place)).filter(|_| first.is_some()) {
            self.insert(0, side);
        }
        wish
    }

    fn chooser(&mut self, ui: &mut Ui, folder: &Path, segments: usize) -> Option<Wish> {
        let mut wish = None;
        ui.set_max_width(ui.available_width().min(560.0));
        if segments > 0 {
            let entered = forms::field(
                ui,
                "Name for the run on screen",
                &mut self.name,
                "such as: delay 4 on office Wi-Fi",
            );
            if segments > 1 {
                ui.checkbox(&mut self.last_segment_only, format!("Only segment {segments}"));
            }
            if ui.button("Save as a timing profile").clicked() || entered {
                wish = Some(Wish::SaveProfile(
                    std::mem::take(&mut self.name),
                    Some(segments).filter(|_| self.last_segment_only),
                ));
            }
        }
        ui.add_space(4.0);
        ui.label(printable(&format!("Saved runs, in {}", folder.display())));
        let saved = self.saved.get_or_insert_with(|| saved_runs(folder)).clone();
        if saved.is_empty() {
            ui.label(theme::faint("None yet."));
        }
        ui.horizontal_wrapped(|ui| {
            for path in saved {
                let button = theme::button(ui, printable(&platform::file_name(&path))).truncate();
                if ui.add(button.selected(self.paths.contains(&path))).clicked()
                    && self.remove(&path).is_none()
                {
                    wish = Some(Wish::Compare(vec![path]));
                }
            }
        });
        let entered = forms::field(
            ui,
            "Another file or folder",
            &mut self.file,
            "a capture, a timing profile or a log",
        );
        ui.horizontal_wrapped(|ui| {
            if ui.add(theme::button(ui, "Add")).clicked() || entered {
                wish = Some(Wish::Compare(vec![forms::path(&self.file).into()]));
            }
            if forms::CAN_BROWSE && ui.button("Browse...").clicked() {
                wish = Some(Wish::Browse);
            }
        });
        wish
    }
}

fn saved_runs(folder: &Path) -> Vec<PathBuf> {
    let mut files = platform::files_in(folder).unwrap_or_default();
    files.retain(|file| {
        let name = platform::file_name(file);
        !name.starts_with("repro-") && [".toml", ".jsonl", ".jsonl.gz"].iter().any(|end| name.ends_with(end))
    });
    files.sort_by_cached_key(|file| {
        std::cmp::Reverse(file.metadata().and_then(|facts| facts.modified()).ok())
    });
    files
}

fn differences(ui: &mut Ui, judged: &Judged) {
    theme::section(ui, &printable(&format!("Differences: {}", judged.side.label)));
    judged
        .warnings
        .iter()
        .for_each(|warning| _ = ui.label(theme::faint(printable(warning)).color(theme::palette().warning)));
    theme::table(ui, "set-up", comparison::setup(judged).into_iter().map(|row| (Tone::Plain, row)));
    ui.add_space(6.0);
    let rows = comparison::shown(judged)
        .map(|row| (comparison::tone(row.verdict, Tone::Plain), comparison::cells(row)));
    theme::table(
        ui,
        "metrics",
        [(Tone::Plain, comparison::HEADS.map(String::from).to_vec())].into_iter().chain(rows),
    );
    ui.label(theme::faint(comparison::ALLOWED));
}
