//! The Protocols page: tunes the run under each protocol, as `tune --protocols` does, and gives each a column.

use super::action::Action;
use super::feed::Feed;
use super::search::{Freedom, Search};
use super::theme;
use crate::analysis::Analysis;
use crate::formats::profile::Profile;
use crate::model::units::text::printable;
use crate::report::plot::Tone;
use crate::report::{alternatives, tuning};
use crate::tools::tune::Alternative;
use eframe::egui::{RichText, Ui};

/// The state of the Protocols page: the search under way, or its result.
#[derive(Default)]
pub struct ProtocolsTab {
    pub search: Search,
    freedom: Freedom,
}

impl ProtocolsTab {
    /// Starts a search in the background.
    pub fn start(&mut self, feed: &Feed) {
        self.search.start(feed, Freedom { other_protocols: true, ..self.freedom });
    }

    /// Draws the search's progress or its result, and returns the action that the user asked for.
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis, one_column: bool) -> Option<Action> {
        if self.search.show_progress(ui) {
            return None;
        }
        let mut action = None;
        ui.horizontal_wrapped(|ui| {
            if ui.add(theme::main_button(ui, "Compare the protocols")).clicked() {
                action = Some(Action::CompareProtocols);
            }
            ui.checkbox(&mut self.freedom.other_intervals, "Try other intervals too");
        });
        let result = match &self.search.result {
            Some(Ok(result)) => result,
            Some(Err(error)) => {
                theme::error(ui, error);
                return action;
            }
            None => {
                ui.label("This finds the best settings of each protocol for this run's link and devices, in simulation.");
                return action;
            }
        };
        if let Some(ranking) = alternatives::ranking(result) {
            ui.label(RichText::new(ranking).size(15.0).color(theme::palette().strong));
        }
        ui.label(theme::faint(alternatives::CAPTION));
        let table = alternatives::table(result);
        let mut show = |ui: &mut Ui, index: usize| {
            let alternative = &result.alternatives[index];
            if ui.push_id(index, |ui| column(ui, alternative, &table[0].1, &table[index + 1].1)).inner {
                let run = &analysis.header().profile;
                let profile = Profile {
                    duration: run.duration,
                    games: run.games.clone(),
                    ..alternative.tuning.profile.clone()
                };
                action = Some(Action::RunOnLoopback(Box::new(profile)));
            }
        };
        let count = result.alternatives.len();
        if one_column || count == 0 {
            (0..count).for_each(|index| show(ui, index));
        } else {
            ui.columns(count, |columns| {
                columns.iter_mut().enumerate().for_each(|(index, ui)| show(ui, index))
            });
        }
        action
    }
}

/// Draws one protocol at its best. `cells` are its figures, and `heads` their names. Returns whether the user asked to
/// run it.
fn column(ui: &mut Ui, alternative: &Alternative, heads: &[String], cells: &[String]) -> bool {
    ui.vertical(|ui| {
        theme::section(ui, &alternatives::name(alternative));
        let tone = Tone::of_verdict(alternative.verdict);
        let rows = heads.iter().zip(cells).map(|(head, cell)| {
            (if head == "verdict" { tone } else { Tone::Plain }, vec![head.clone(), cell.clone()])
        });
        theme::table(ui, "figures", [(Tone::Plain, Vec::new())].into_iter().chain(rows.skip(1)));
        let is_clicked = ui.button(format!("Run {} on loopback", alternative.protocol)).clicked();
        if let Some(notices) = alternatives::what_a_player_notices(alternative) {
            ui.label(notices);
        }
        if let Some(reason) = tuning::reason(&alternative.tuning) {
            ui.label(RichText::new(printable(&reason)).color(theme::tone(tone)));
        }
        is_clicked
    })
    .inner
}
