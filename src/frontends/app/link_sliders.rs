//! The sliders that impair a link, in both directions or in one. A live run and the proxy share them.

use super::controls::{Step, count_slider, slider};
use super::theme;
use crate::engine::link::{PRESETS, Preset};
use crate::model::settings::{self, Hold, Impairment, LinkSettings};
use crate::model::units::{Rate, Share, Span, TextSpan};
use eframe::egui::{ComboBox, Ui};
use std::ops::RangeInclusive;

/// The most packet loss that the slider can add. A run's changes of settings are sent over the impaired link too, so some
/// packets must get through.
const MOST_LOSS_PERCENT: f64 = 50.0;
/// The values with which a bottleneck, a hold and an MTU begin when they are turned on.
pub const FIRST_RATE_KBIT: f64 = 256.0;
pub const FIRST_HOLD: Hold = Hold { every: TextSpan(Span::millis(500)), length: TextSpan(Span::millis(90)) };
pub const FIRST_MTU: u32 = 1_280;

/// The directions that the sliders act on.
#[derive(Clone, Copy, Default, PartialEq)]
enum Way {
    #[default]
    Both,
    Up,
    Down,
}

#[derive(Default)]
pub struct LinkSliders {
    way: Way,
}

impl LinkSliders {
    /// Shows the sliders for `link`, and returns the change that the user made with them.
    pub fn show(&mut self, ui: &mut Ui, link: &LinkSettings) -> Option<LinkSettings> {
        theme::tabs(ui, &mut self.way, [(Way::Both, "Each way"), (Way::Up, "Up"), (Way::Down, "Down")]);
        let (shown, meaning) = match self.way {
            Way::Both if link.way_up() == link.way_down() => (link.way_up(), "Both directions get these."),
            Way::Both => (link.both, "The directions differ. A slider here sets both again."),
            Way::Up => (link.way_up(), "From the players to the host or server."),
            Way::Down => (link.way_down(), "From the host or server to the players."),
        };
        ui.label(theme::faint(meaning));
        let change = sliders(ui, &shown);
        let none = LinkSettings::default();
        (!change.is_empty()).then_some(match self.way {
            Way::Both => LinkSettings { both: change, ..none },
            Way::Up => LinkSettings { up: change, ..none },
            Way::Down => LinkSettings { down: change, ..none },
        })
    }
}

/// Shows a list of the presets, with the one that `link` has, and returns the one that was chosen.
pub fn preset_list(ui: &mut Ui, label: &str, link: &Impairment) -> Option<Preset> {
    let current = Preset::of(link);
    let list = ComboBox::from_label(label).selected_text(current.map_or("none", |preset| preset.name));
    let entries = |ui: &mut Ui| {
        let clicked =
            PRESETS.map(|preset| ui.selectable_label(current == Some(preset), preset.name).clicked());
        clicked.iter().position(|&clicked| clicked).map(|index| PRESETS[index])
    };
    list.show_ui(ui, entries).inner.flatten()
}

fn time_slider(
    ui: &mut Ui,
    label: &str,
    span: Span,
    usual_ms: RangeInclusive<f64>,
    limits_ms: RangeInclusive<f64>,
) -> Option<TextSpan> {
    let ms = slider(ui, label, span.as_ms(), usual_ms, limits_ms, "ms", Step::Drag(0));
    ms.map(|ms| TextSpan(Span::millis(1).scaled(ms)))
}

/// Shows a check box, and returns its new state if it was clicked.
pub fn switch(ui: &mut Ui, label: &str, mut is_on: bool) -> Option<bool> {
    ui.checkbox(&mut is_on, label).changed().then_some(is_on)
}

/// Shows the sliders for one impairment, and returns the keys that the user changed.
fn sliders(ui: &mut Ui, link: &Impairment) -> Impairment {
    let mut change = preset_list(ui, "Preset", link).map(|preset| preset.link()).unwrap_or_default();
    // A change cannot unset a key, so a preset that has no bursts shortens those of an earlier one as far as they go.
    if !change.is_empty() && link.burst.is_some() {
        change.burst.get_or_insert(*settings::BURST.start());
    }
    change.delay = time_slider(ui, "Added delay", link.delay(), 0.0..=200.0, 0.0..=2_000.0).or(change.delay);
    change.jitter =
        time_slider(ui, "Added jitter", link.jitter(), 0.0..=200.0, 0.0..=2_000.0).or(change.jitter);
    let loss = slider(
        ui,
        "Added loss",
        link.loss().percent(),
        0.0..=20.0,
        0.0..=MOST_LOSS_PERCENT,
        "%",
        Step::Drag(1),
    );
    change.loss = loss.map(Share::from_percent).or(change.loss);

    let in_effect = link.in_effect();
    let is_limited = switch(ui, "Bottleneck", in_effect.rate.is_some());
    change.rate =
        is_limited.map(|is_on| if is_on { Rate::from_kbit(FIRST_RATE_KBIT) } else { Rate::Unlimited });
    if let Some(kbit) = link.rate().kbit() {
        let kbit = slider(ui, "Rate", kbit, 16.0..=10_000.0, settings::RATE_KBIT, "kbit/s", Step::Drag(0));
        change.rate = kbit.map(Rate::from_kbit).or(change.rate);
        change.queue = time_slider(ui, "Longest queue", link.queue(), 0.0..=2_000.0, 0.0..=60_000.0);
    }

    let is_held = switch(ui, "Radio away", in_effect.hold.is_some());
    change.hold = is_held.map(|is_on| if is_on { FIRST_HOLD } else { Hold::NONE });
    if let Some(hold @ Hold { every, length }) = in_effect.hold {
        let new_length =
            time_slider(ui, "Away for", length.0, 1.0..=300.0, 0.5..=(every.0.as_ms() - 0.5).min(60_000.0));
        let new_period =
            time_slider(ui, "Once in", every.0, 100.0..=10_000.0, length.0.as_ms() + 1.0..=3_600_000.0);
        let moved = new_length
            .map(|length| Hold { length, ..hold })
            .or(new_period.map(|every| Hold { every, ..hold }));
        change.hold = moved.or(change.hold);
    }

    let is_narrow = switch(ui, "Small MTU", in_effect.mtu.is_some());
    change.mtu = is_narrow.map(|is_on| if is_on { FIRST_MTU } else { *settings::MTU.end() });
    if let Some(mtu) = in_effect.mtu {
        change.mtu = count_slider(ui, "Largest IP packet", mtu, 296.0..=1_500.0, settings::MTU, "bytes")
            .or(change.mtu);
    }
    change
}
