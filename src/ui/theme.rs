//! Every colour and size of the app.

use crate::report::plot::Tone;
use crate::units::{MAX_PEERS, PeerId, text::printable};
use eframe::egui::{self, Color32, FontId, RichText, TextStyle, Ui, vec2};
use egui_plot::{MarkerShape, Plot};

pub const BACKGROUND: Color32 = Color32::from_rgb(0x16, 0x19, 0x1e);
pub const PANEL: Color32 = Color32::from_rgb(0x1d, 0x21, 0x28);
pub const SCREEN: Color32 = Color32::from_rgb(0x0d, 0x0f, 0x12);
pub const TEXT: Color32 = Color32::from_rgb(0xdc, 0xe0, 0xe6);
pub const FAINT: Color32 = Color32::from_rgb(0x97, 0xa0, 0xad);
pub const GRID: Color32 = Color32::from_rgb(0x39, 0x40, 0x4b);
pub const GOOD: Color32 = Color32::from_rgb(0x62, 0xd2, 0x9b);
pub const WARNING: Color32 = Color32::from_rgb(0xf2, 0xc1, 0x4e);
pub const BAD: Color32 = Color32::from_rgb(0xff, 0x7b, 0x72);
pub const ALARM: Color32 = Color32::from_rgb(0x5c, 0x1a, 0x1a);

/// Okabe and Ito's palette, which colour-blind readers can tell apart, with white for its black.
const PEERS: [(Color32, MarkerShape); MAX_PEERS] = [
    (Color32::from_rgb(0x56, 0xb4, 0xe9), MarkerShape::Circle),
    (Color32::from_rgb(0xe6, 0x9f, 0x00), MarkerShape::Square),
    (Color32::from_rgb(0x00, 0x9e, 0x73), MarkerShape::Diamond),
    (Color32::from_rgb(0xcc, 0x79, 0xa7), MarkerShape::Up),
    (Color32::from_rgb(0xf0, 0xe4, 0x42), MarkerShape::Down),
    (Color32::from_rgb(0xd5, 0x5e, 0x00), MarkerShape::Left),
    (Color32::from_rgb(0x00, 0x72, 0xb2), MarkerShape::Right),
    (Color32::from_rgb(0xff, 0xff, 0xff), MarkerShape::Asterisk),
];

pub fn colour(peer: PeerId) -> Color32 {
    PEERS[peer].0
}

pub fn marker(peer: PeerId) -> MarkerShape {
    PEERS[peer].1
}

pub fn tone(tone: Tone) -> Color32 {
    match tone {
        Tone::Plain => TEXT,
        Tone::Good => GOOD,
        Tone::Warning => WARNING,
        Tone::Bad => BAD,
    }
}

pub fn verdict_colour(smooth: Option<bool>) -> Color32 {
    smooth.map_or(FAINT, |smooth| if smooth { GOOD } else { WARNING })
}

/// With `touch`, every control is large enough for a finger.
pub fn style(touch: bool) -> egui::Style {
    let mut style = egui::Style { visuals: egui::Visuals::dark(), ..Default::default() };
    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, SCREEN);
    visuals.widgets.noninteractive.fg_stroke.color = TEXT;
    visuals.widgets.noninteractive.bg_stroke.color = GRID;
    visuals.widgets.inactive.fg_stroke.color = TEXT;
    (visuals.widgets.inactive.weak_bg_fill, visuals.widgets.inactive.bg_fill) = (GRID, GRID);
    visuals.slider_trailing_fill = true;
    let body = if touch { 15.0 } else { 13.0 };
    style.text_styles.extend([
        (TextStyle::Body, FontId::proportional(body)),
        (TextStyle::Button, FontId::proportional(body)),
        (TextStyle::Small, FontId::proportional(body - 1.5)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
        (TextStyle::Heading, FontId::proportional(17.0)),
    ]);
    style.spacing.button_padding = vec2(if touch { 6.0 } else { 8.0 }, 3.0);
    style.spacing.item_spacing = vec2(if touch { 4.0 } else { 8.0 }, 4.0);
    style.spacing.interact_size = if touch { vec2(48.0, 48.0) } else { vec2(40.0, 20.0) };
    style.interaction.selectable_labels = !touch;
    style
}

/// A button that is no narrower than it is high, so that a short word is still a target for a finger.
pub fn button<'a>(ui: &Ui, text: impl egui::IntoAtoms<'a>) -> egui::Button<'a> {
    egui::Button::new(text).min_size(egui::Vec2::splat(ui.spacing().interact_size.y))
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(6.0);
    ui.separator();
    ui.label(RichText::new(title).strong().color(Color32::WHITE));
}

pub fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).small().color(FAINT)
}

/// Digits of one width, so that figures hold still.
pub fn figure(text: impl Into<String>) -> RichText {
    RichText::new(text).monospace()
}

/// Lays out text that is not to be touched, and so needs no finger-high rows.
pub fn compact<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size = vec2(16.0, 16.0);
        add(ui)
    })
    .inner
}

/// A plot that does not move by itself.
pub fn still(plot: Plot<'_>) -> Plot<'_> {
    plot.allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .y_axis_min_width(40.0)
        .grid_color(GRID)
        .y_axis_formatter(|mark, _| crate::report::plot::grid_label(mark.value))
}

/// The first row is the heads. It scrolls sideways if it has to.
pub fn table(ui: &mut Ui, id: &str, rows: impl IntoIterator<Item = (Tone, Vec<String>)>) {
    let table = |ui: &mut Ui| {
        for (index, (row_tone, row)) in rows.into_iter().enumerate() {
            for cell in row.iter().map(|cell| printable(cell)) {
                ui.add(
                    egui::Label::new(if index == 0 {
                        faint(cell)
                    } else {
                        figure(cell).color(tone(row_tone))
                    })
                    .extend(),
                );
            }
            ui.end_row();
        }
    };
    compact(ui, |ui| {
        egui::ScrollArea::horizontal()
            .id_salt(id)
            .show(ui, |ui| egui::Grid::new(id).spacing([14.0, 2.0]).show(ui, table))
    });
}
