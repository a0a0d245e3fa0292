//! A command's life, as a timeline with a lane for each peer.

use super::theme;
use crate::analysis::{Analysis, Milestone};
use crate::event::Stage;
use crate::units::{PeerId, Span, text::printable};
use eframe::egui::{Align2, Button, FontId, Grid, RichText, Sense, Ui, pos2, vec2};

const LISTED: usize = 12;
const LANE_HEIGHT: f32 = 76.0;

#[derive(Default)]
pub struct Lives {
    /// By issuer and number. Until one is chosen, the newest that has run everywhere is shown.
    chosen: Option<(PeerId, u64)>,
}

type Life<'a> = (PeerId, u64, &'a [Milestone]);

impl Lives {
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis) {
        let names: Vec<_> =
            analysis.header().profile.peers.iter().map(|player| printable(&player.name)).collect();
        let mut lives: Vec<Life<'_>> =
            analysis.lives().filter(|life| life.2[0].stage == Stage::Issued || life.2.len() > 1).collect();
        lives.sort_by_key(|life| life.2[0].time);
        let is_over =
            |life: &Life<'_>| life.2.iter().filter(|step| step.stage == Stage::Run).count() >= names.len();
        let chosen = lives.iter().position(|life| Some((life.0, life.1)) == self.chosen);
        let Some(index) = chosen.or(lives.iter().rposition(is_over)).or(lives.len().checked_sub(1)) else {
            ui.label("No command has been issued yet. Click the game, or give a peer commands_per_second.");
            return;
        };
        let title = |life: &Life<'_>| {
            let issue = life.2.iter().find(|step| step.stage == Stage::Issued).and_then(|step| step.tick);
            issue.map_or(format!("{}, command {}", names[life.0], life.1), |tick| {
                format!("{}, tick {tick}", names[life.0])
            })
        };
        ui.horizontal_wrapped(|ui| {
            if ui.add(Button::new("Newest").selected(chosen.is_none())).clicked() {
                self.chosen = None;
            }
            let first = index.saturating_sub(LISTED / 2).min(lives.len().saturating_sub(LISTED));
            for (place, life) in lives.iter().enumerate().skip(first).take(LISTED) {
                let text = RichText::new(title(life)).color(theme::colour(life.0));
                if ui
                    .add(
                        Button::new(text)
                            .fill(theme::palette().screen)
                            .stroke((if place == index { 1.5 } else { 0.0 }, theme::palette().text)),
                    )
                    .clicked()
                {
                    self.chosen = Some((life.0, life.1));
                }
            }
        });
        let life = &lives[index];
        ui.label(RichText::new(format!("The command of {}", title(life))).heading());
        if !is_over(life) {
            ui.label(RichText::new("It has not run on every peer.").color(theme::palette().warning));
        }
        lanes(ui, life.2, &names);
        theme::compact(ui, |ui| {
            Grid::new("milestones").spacing([14.0, 2.0]).show(ui, |ui| table(ui, life.2, &names))
        });
    }
}

fn lanes(ui: &mut Ui, life: &[Milestone], names: &[String]) {
    let (response, painter) =
        ui.allocate_painter(vec2(ui.available_width(), LANE_HEIGHT * names.len() as f32), Sense::hover());
    painter.rect_filled(response.rect, 3.0, theme::palette().screen);
    let (area, font) = (response.rect.shrink2(vec2(36.0, 0.0)), FontId::proportional(12.0));
    let length = (life[life.len() - 1].time - life[0].time).max(Span::millis(1));
    for (peer, name) in names.iter().enumerate() {
        let (top, colour) = (area.top() + LANE_HEIGHT * peer as f32, theme::colour(peer));
        painter.text(
            pos2(response.rect.left() + 4.0, top + 3.0),
            Align2::LEFT_TOP,
            name,
            font.clone(),
            colour,
        );
        painter.hline(area.x_range(), top + 24.0, (1.0, theme::palette().grid));
        // A word goes on the first row where it does not touch the one before.
        let mut written_to = [f32::MIN; 3];
        for step in life.iter().filter(|step| step.peer == peer) {
            let x =
                area.left() + area.width() * ((step.time - life[0].time).as_secs() / length.as_secs()) as f32;
            let word = painter.layout_no_wrap(step.stage.to_string(), font.clone(), theme::palette().text);
            let left = x - word.size().x / 2.0;
            let row = written_to.iter().position(|&end| end + 4.0 < left).unwrap_or(0);
            written_to[row] = left + word.size().x;
            painter.circle_filled(
                pos2(x, top + 24.0),
                if step.stage == Stage::Run { 6.0 } else { 4.0 },
                colour,
            );
            painter.galley(pos2(left, top + 31.0 + 14.0 * row as f32), word, theme::palette().text);
        }
    }
}

fn table(ui: &mut Ui, life: &[Milestone], names: &[String]) {
    for head in ["after, ms", "peer", "stage", "on tick", "for tick"] {
        ui.label(theme::faint(head));
    }
    ui.end_row();
    for step in life {
        ui.label(theme::figure(format!("{:7.1}", (step.time - life[0].time).as_ms())));
        ui.label(RichText::new(&names[step.peer]).color(theme::colour(step.peer)));
        ui.label(step.stage.to_string());
        for tick in [step.tick, step.target_tick] {
            ui.label(theme::figure(tick.map(|tick| tick.to_string()).unwrap_or_default()));
        }
        ui.end_row();
    }
}
