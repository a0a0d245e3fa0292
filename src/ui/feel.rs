//! The demo game, drawn so that the command delay can be felt.

use super::theme;
use crate::demo::{self, Scene};
use crate::live::Session;
use crate::units::{PeerId, text::printable};
use eframe::egui::{Align2, Event, FontId, Painter, Pos2, Rect, Role, Sense, Ui, WidgetInfo, vec2};

const MARGIN: f32 = 8.0;

#[derive(Default)]
pub struct Feel {
    scene: Option<Scene>,
    /// Where the last click was, on the field. It shows at once, and the units follow after the delay.
    clicked: Option<[f32; 2]>,
}

impl Feel {
    pub fn show(&mut self, ui: &mut Ui, session: &Session, me: PeerId, names: &[&str]) {
        self.scene = session.take_scene().or(self.scene);
        ui.label(theme::faint(format!("Click or tap to send the units of {} there.", printable(names[me]))));
        let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), 150.0), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, "Game field"));
        let field = response.rect.shrink(MARGIN);
        // With a mouse the press is the command. A finger has to lift first, or it could be scrolling.
        let press = |event: &Event| match *event {
            Event::PointerButton { pos, pressed: true, .. } => Some(pos),
            _ => None,
        };
        let issued = if ui.input(|input| input.has_touch_screen()) {
            response.interact_pointer_pos().filter(|_| response.clicked())
        } else {
            let is_ours = |place: &Pos2| {
                response.interact_rect.contains(*place)
                    && ui.ctx().layer_id_at(*place).is_none_or(|layer| layer == ui.layer_id())
            };
            ui.input(|input| input.events.iter().find_map(press)).filter(is_ours)
        };
        if let Some(pointer) = issued {
            let point = (field.clamp(pointer) - field.min) / field.size();
            session.command(demo::send_all_to(*self.clicked.insert(point.into())));
        }
        draw(&painter, response.rect, self.scene.as_ref(), names, |_| false);
        self.clicked.inspect(|&point| {
            _ = painter.circle_stroke(field.lerp_inside(point), 9.0, (1.0, theme::palette().faint))
        });
    }
}

/// `is_marked` is asked of each unit, counted over all players.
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
    for (peer, units) in scene.units.iter().enumerate().take(names.len()) {
        for (index, unit) in units.iter().flatten().enumerate() {
            if is_marked(peer * demo::UNITS_EACH + index) {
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
