//! The demo game's field, on which the user can issue commands and so feel the command delay.

use super::theme;
use crate::game::demo::{self, Scene};
use crate::model::units::text::printable;
use crate::model::units::{PeerId, WithPeerIds};
use crate::model::wording::counted;
use crate::run::live::Session;
use eframe::egui::{Align2, Event, FontId, Painter, Pos2, Rect, Role, Sense, Ui, WidgetInfo, vec2};

/// The space between the demo game's playing field and the edge of its background, in egui's points.
const MARGIN: f32 = 8.0;
/// For how many ticks a rollback's correction stays marked.
const CORRECTION_SHOWN_TICKS: u64 = 30;

/// The clickable view of the demo game in a live run.
#[derive(Default)]
pub struct Playfield {
    /// The newest state of the game that the session has delivered.
    scene: Option<Scene>,
    /// The position of the last click, as fractions from 0 to 1 of the playing field's width and height, from its top
    /// left. The click is marked at once, whereas the units respond only after the command delay.
    last_click: Option<[f32; 2]>,
}

impl Playfield {
    /// Draws the field. A click issues a command that sends the units of `me`, the local peer, to that point.
    pub fn show(&mut self, ui: &mut Ui, session: &Session, me: PeerId, names: &[&str]) {
        self.scene = session.take_scene().or(self.scene);
        ui.label(theme::faint(format!("Click or tap to send the units of {} there.", printable(names[me]))));
        let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), 150.0), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, "Game field"));
        let field = response.rect.shrink(MARGIN);
        // A mouse issues the command on the press. A finger must lift first, since it may be starting to scroll.
        let press = |event: &Event| match *event {
            Event::PointerButton { pos, pressed: true, .. } => Some(pos),
            _ => None,
        };
        let issued = if ui.input(|input| input.has_touch_screen()) {
            response.interact_pointer_pos().filter(|_| response.clicked())
        } else {
            let is_on_field = |place: &Pos2| {
                response.interact_rect.contains(*place)
                    && ui.ctx().layer_id_at(*place).is_none_or(|layer| layer == ui.layer_id())
            };
            ui.input(|input| input.events.iter().find_map(press)).filter(is_on_field)
        };
        if let Some(pointer) = issued {
            let point = (field.clamp(pointer) - field.min) / field.size();
            session.command(demo::send_all_to(*self.last_click.insert(point.into())));
        }
        draw(&painter, response.rect, self.scene.as_ref(), names, |_| false);
        if let Some(point) = self.last_click {
            painter.circle_stroke(field.lerp_inside(point), 9.0, (1.0, theme::palette().faint));
        }
        if let Some(scene) = &self.scene
            && let Some(correction) = scene.correction
        {
            let ticks_ago = scene.tick.since(correction.before_tick);
            if ticks_ago < CORRECTION_SHOWN_TICKS {
                draw_jumps(&painter, field, scene);
            }
            ui.label(theme::faint(format!(
                "The last rollback ran {} again. A hollow ring shows where a unit was wrongly guessed to be.",
                counted(correction.ticks, "tick")
            )));
        }
    }
}

/// Marks where each unit that the latest rollback moved noticeably had been guessed to be, with a line to where it was.
fn draw_jumps(painter: &Painter, field: Rect, scene: &Scene) {
    for unit in scene.units.iter().flatten().flatten() {
        let [guessed, corrected] = unit.jump.map(|point| field.lerp_inside(point));
        if guessed.distance(corrected) >= 1.0 {
            painter.circle_stroke(guessed, 6.5, (1.5, theme::palette().warning));
            painter.line_segment([guessed, corrected], (1.5, theme::palette().warning));
        }
    }
}

/// Draws a scene of the demo game in `area`. A unit gets a ring if `is_marked` returns true for its index. The units of
/// all players are numbered in one sequence.
pub fn draw(
    painter: &Painter,
    area: Rect,
    scene: Option<&Scene>,
    names: &[&str],
    is_marked: impl Fn(usize) -> bool,
) {
    let field = area.shrink(MARGIN);
    let place = |point: [f32; 2]| -> Pos2 { field.lerp_inside(vec2(point[0], point[1])) };
    painter.rect_filled(area, 3.0, theme::palette().screen);
    let Some(scene) = scene else { return };
    for (peer, units) in scene.units.iter().with_peer_ids().take(names.len()) {
        for (index, unit) in units.iter().flatten().enumerate() {
            if is_marked(peer.0 * demo::UNITS_PER_PLAYER + index) {
                painter.circle_stroke(place(unit.at), 11.0, (2.0, theme::palette().bad));
            }
            painter.line_segment(
                [place(unit.at), place(unit.goal)],
                (1.0, theme::colour(peer).gamma_multiply(0.35)),
            );
            painter.circle_filled(place(unit.at), 6.5, theme::colour(peer));
            let initial = names[peer].chars().take(1).collect::<String>();
            painter.text(
                place(unit.at),
                Align2::CENTER_CENTER,
                initial,
                FontId::monospace(10.0),
                theme::palette().screen,
            );
        }
    }
    painter.text(
        field.right_bottom(),
        Align2::RIGHT_BOTTOM,
        format!("tick {}", scene.tick),
        FontId::monospace(10.0),
        theme::palette().faint,
    );
}
