//! The app's colours and sizes, and the small widgets that give it a uniform look.

use crate::model::units::PeerId;
use crate::model::units::text::printable;
use crate::report::plot::Tone;
use eframe::egui::{self, Color32, Context, FontId, RichText, TextStyle, Theme, Ui, vec2};
use egui_plot::{MarkerShape, Plot};
use std::cell::Cell;

/// How many peers have a colour of their own. Later peers reuse the colours, each with another marker.
const COLOURS: usize = 8;

/// The colours of one theme, light or dark.
pub struct Palette {
    pub background: Color32,
    pub panel: Color32,
    /// The background of plots and text fields.
    pub screen: Color32,
    /// The colour of headings and emphasised text.
    pub strong: Color32,
    pub text: Color32,
    pub faint: Color32,
    pub grid: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub bad: Color32,
    /// The background of the banner that announces a desync, jam or deadlock.
    pub alarm: Color32,
    /// Each peer's colour, as RGB. They come from the Okabe-Ito palette, which colour-blind readers can tell apart,
    /// made lighter or darker to stand out from the background.
    peers: [u32; COLOURS],
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Palette = Palette {
    background: rgb(0x16191e),
    panel: rgb(0x1d2128),
    screen: rgb(0x0d0f12),
    strong: rgb(0xffffff),
    text: rgb(0xdce0e6),
    faint: rgb(0x97a0ad),
    grid: rgb(0x39404b),
    good: rgb(0x62d29b),
    warning: rgb(0xf2c14e),
    bad: rgb(0xff7b72),
    alarm: rgb(0x5c1a1a),
    peers: [0x56b4e9, 0xe69f00, 0x009e73, 0xcc79a7, 0xf0e442, 0xd55e00, 0x0072b2, 0xffffff],
};

const LIGHT: Palette = Palette {
    background: rgb(0xf3f4f6),
    panel: rgb(0xe9ebef),
    screen: rgb(0xffffff),
    strong: rgb(0x000000),
    text: rgb(0x1f2530),
    faint: rgb(0x565f6c),
    grid: rgb(0xc9ced6),
    good: rgb(0x0b7041),
    warning: rgb(0x875500),
    bad: rgb(0xb81f1a),
    alarm: rgb(0xffd0cc),
    peers: [0x0072b2, 0xa86a00, 0x007f5c, 0xb04f88, 0x7d7400, 0xc24400, 0x2f8fc8, 0x000000],
};

const MARKERS: [MarkerShape; COLOURS] = {
    use MarkerShape::{Asterisk, Circle, Diamond, Down, Left, Right, Square, Up};
    [Circle, Square, Diamond, Up, Down, Left, Right, Asterisk]
};

thread_local! {
    /// The theme of the current repaint, kept here so that [`palette`] needs no context.
    static IN_USE: Cell<Theme> = const { Cell::new(Theme::Dark) };
}

fn palette_of(theme: Theme) -> &'static Palette {
    if theme == Theme::Dark { &DARK } else { &LIGHT }
}

/// The colours of the current theme, as last set by [`follow`].
pub fn palette() -> &'static Palette {
    palette_of(IN_USE.get())
}

/// Adopts egui's current theme. Call this before each repaint, since the system's theme may have changed.
pub fn follow(ui: &mut Ui) {
    IN_USE.set(ui.ctx().theme());
    ui.reset_style();
}

/// Makes the monospaced font the last resort of all text, since only it has arrows. It applies from the next repaint.
pub fn install_fonts(ctx: &Context) {
    let mut fonts = egui::FontDefinitions::default();
    let monospaced = fonts.families[&egui::FontFamily::Monospace].first().cloned();
    fonts.families.entry(egui::FontFamily::Proportional).or_default().extend(monospaced);
    ctx.set_fonts(fonts);
}

/// Sets the app's style for both themes. With `touch`, every control is large enough for a finger.
pub fn install(ctx: &Context, touch: bool) {
    for theme in [Theme::Dark, Theme::Light] {
        ctx.set_style_of(theme, style(theme, touch));
    }
}

/// Shows the button that cycles through the system, light and dark themes.
pub fn chooser(ui: &mut Ui) {
    use egui::ThemePreference::{Dark, Light, System};
    let (name, next) = match ui.ctx().options(|options| options.theme_preference) {
        System => ("Theme: system", Light),
        Light => ("Theme: light", Dark),
        Dark => ("Theme: dark", System),
    };
    if ui.add(button(ui, name).wrap()).clicked() {
        ui.ctx().set_theme(next);
    }
}

/// The colour that stands for `peer` throughout the app.
pub fn colour(peer: PeerId) -> Color32 {
    rgb(palette().peers[peer.0 % COLOURS])
}

/// The colour for the curve at `index` in a chart whose curves are not peers.
pub fn series_colour(index: usize) -> Color32 {
    colour(PeerId(index))
}

/// The marker shape for the curve at `index`, which goes with its colour from [`series_colour`].
pub fn series_marker(index: usize) -> MarkerShape {
    marker(PeerId(index))
}

/// The shape of the plot markers of `peer`, so that colour is not the only cue.
pub fn marker(peer: PeerId) -> MarkerShape {
    MARKERS[(peer.0 + peer.0 / COLOURS) % COLOURS]
}

/// The text colour for a report's plain, good, warning or bad tone.
pub fn tone(tone: Tone) -> Color32 {
    match tone {
        Tone::Plain => palette().text,
        Tone::Good => palette().good,
        Tone::Warning => palette().warning,
        Tone::Bad => palette().bad,
    }
}

/// The colour for a verdict of smooth, not smooth or, with `None`, unknown.
pub fn verdict_colour(smooth: Option<bool>) -> Color32 {
    smooth.map_or(palette().faint, |smooth| if smooth { palette().good } else { palette().warning })
}

fn style(theme: Theme, touch: bool) -> egui::Style {
    let mut style = egui::Style { visuals: theme.default_visuals(), ..Default::default() };
    let (visuals, &Palette { panel, screen, text, grid, .. }) = (&mut style.visuals, palette_of(theme));
    (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (panel, panel, screen);
    visuals.widgets.noninteractive.fg_stroke.color = text;
    visuals.widgets.noninteractive.bg_stroke.color = grid;
    visuals.widgets.inactive.fg_stroke.color = text;
    (visuals.widgets.inactive.weak_bg_fill, visuals.widgets.inactive.bg_fill) = (grid, grid);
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
    // The readout at the cursor has to follow the pointer at once.
    style.interaction.show_tooltips_only_when_still = false;
    style.interaction.tooltip_delay = 0.15;
    style
}

/// A button that is no narrower than it is high, so that a short word is still a target for a finger.
pub fn button<'a>(ui: &Ui, text: impl egui::IntoAtoms<'a>) -> egui::Button<'a> {
    egui::Button::new(text).min_size(egui::Vec2::splat(ui.spacing().interact_size.y))
}

/// Shows a tab, which looks unlike a button: it has no fill, and is underlined while it is selected.
pub fn tab(ui: &mut Ui, text: &str, is_selected: bool) -> egui::Response {
    let colour = if is_selected { palette().strong } else { palette().faint };
    let response = ui.add(button(ui, RichText::new(text).color(colour)).frame(false));
    if is_selected {
        ui.painter().hline(
            response.rect.x_range(),
            response.rect.bottom(),
            (2.0, ui.visuals().selection.stroke.color),
        );
    }
    response
}

/// Shows a row of tabs, and sets `selected` to the one that is clicked.
pub fn tabs<T: Copy + PartialEq>(
    ui: &mut Ui,
    selected: &mut T,
    tabs: impl IntoIterator<Item = (T, impl AsRef<str>)>,
) {
    ui.horizontal_wrapped(|ui| {
        // On a touch screen each tab is as wide as a finger, which already keeps the names apart.
        let is_for_touch = ui.spacing().interact_size.y > 40.0;
        ui.spacing_mut().item_spacing.x = if is_for_touch { 8.0 } else { 14.0 };
        for (value, text) in tabs {
            if tab(ui, text.as_ref(), *selected == value).clicked() {
                *selected = value;
            }
        }
    });
}

/// A button for the action that the user most likely wants next.
pub fn main_button<'a>(ui: &Ui, text: &str) -> egui::Button<'a> {
    button(ui, RichText::new(text).color(palette().strong)).fill(ui.visuals().selection.bg_fill)
}

/// Shows `text` on at most two lines. If it is longer, it is cut short, and hovering shows the whole of it.
pub fn at_most_two_lines(ui: &mut Ui, text: &str, size: f32, colour: Color32) {
    let mut job =
        egui::text::LayoutJob::simple(text.into(), FontId::proportional(size), colour, ui.available_width());
    job.wrap.max_rows = 2;
    let lines = ui.painter().layout_job(job);
    ui.label(lines);
}

/// Paints the cross that stands for a lost packet.
pub fn cross(painter: &egui::Painter, centre: egui::Pos2, radius: f32) {
    for arm in [vec2(radius, radius), vec2(radius, -radius)] {
        painter.line_segment([centre - arm, centre + arm], (1.3, palette().bad));
    }
}

/// Shortens a name to `letters` characters. It keeps the last two, which are what tells "player 2" from "player 12".
pub fn abbreviated(name: &str, letters: usize) -> String {
    let count = name.chars().count();
    if count <= letters.max(2) {
        return name.into();
    }
    name.chars().take(letters.saturating_sub(2)).chain(name.chars().skip(count - 2)).collect()
}

/// Starts a section with a separator and a bold title.
pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(6.0);
    ui.separator();
    ui.label(RichText::new(title).strong().color(palette().strong));
}

/// Shows an error message in the colour for bad news.
pub fn error(ui: &mut Ui, error: &impl std::fmt::Display) {
    ui.label(RichText::new(error.to_string()).color(palette().bad));
}

/// Small, dim text for notes and table headings.
pub fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).small().color(palette().faint)
}

/// Monospaced text for numbers, so that they do not shift as their digits change.
pub fn figure(text: impl Into<String>) -> RichText {
    RichText::new(text).monospace()
}

/// Runs `add` with a reduced row height. Use it for content that the user does not tap, and which so needs no
/// finger-sized rows.
pub fn compact<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size = vec2(16.0, 16.0);
        add(ui)
    })
    .inner
}

/// Gives a plot the app's style, and turns off egui_plot's own panning and zooming, since the app sets the bounds.
pub fn fixed_plot(plot: Plot<'_>) -> Plot<'_> {
    plot.allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .y_axis_min_width(40.0)
        .grid_color(palette().grid)
        .y_axis_formatter(|mark, _| crate::report::plot::grid_label(mark.value))
}

/// Shows a table whose first row is the headings. It scrolls sideways if it is too wide.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The contrast ratio of two colours, as WCAG defines it.
    fn contrast(a: Color32, b: Color32) -> f32 {
        let [a, b] =
            [a, b].map(egui::Rgba::from).map(|c| 0.2126 * c.r() + 0.7152 * c.g() + 0.0722 * c.b() + 0.05);
        a.max(b) / a.min(b)
    }

    #[test]
    fn a_shortened_name_keeps_its_number() {
        assert_eq!(
            ["pc", "player 2", "player 12"].map(|name| abbreviated(name, 5)),
            ["pc", "pla 2", "pla12"]
        );
    }

    #[test]
    fn text_and_lines_stand_out_in_both_themes() {
        for p in [DARK, LIGHT] {
            for ground in [p.background, p.panel, p.screen] {
                for ink in [p.strong, p.text, p.faint, p.good, p.warning, p.bad] {
                    assert!(contrast(ink, ground) >= 4.5, "{ink:?} on {ground:?}");
                }
            }
            assert!(contrast(p.strong, p.alarm) >= 4.5 && contrast(p.text, p.grid) >= 4.5);
            assert!(p.peers.iter().all(|&peer| contrast(rgb(peer), p.screen) >= 3.0));
        }
    }
}
