//! The fields of the set-up form that describe the link.

use super::link_sliders::{FIRST_HOLD, FIRST_MTU, FIRST_RATE_KBIT, preset_list, switch};
use super::setup_fields::{milliseconds, number, row};
use super::theme;
use crate::engine::link::PRESETS;
use crate::formats::profile::Profile;
use crate::model::settings::{self, Impairment};
use crate::model::units::{Rate, Share, TextSpan};
use crate::report::words;
use eframe::egui::Ui;

/// What the list of links calls a link with no preset.
const NO_PRESET: &str = "none";

/// Shows the link's preset and its figures.
pub fn show(ui: &mut Ui, profile: &mut Profile) {
    ui.horizontal_wrapped(|ui| {
        if ui.add(theme::button(ui, NO_PRESET).selected(!profile.link.affects_packets())).clicked() {
            profile.preset = None;
            profile.link = Default::default();
        }
        for preset in PRESETS {
            let is_chosen = profile.preset == Some(preset) && profile.link == preset.link().into();
            let button = ui.add(theme::button(ui, preset.name).selected(is_chosen));
            if button.on_hover_text(words::link(&preset.link().into())).clicked() {
                profile.preset = Some(preset);
                profile.link = preset.link().into();
            }
        }
    });
    let link = &mut profile.link.both;
    row(ui, "Each way", |ui| {
        link.delay = milliseconds(ui, link.delay(), 2_000.0, "delay ").map(TextSpan).or(link.delay);
        link.jitter = milliseconds(ui, link.jitter(), 2_000.0, "jitter ").map(TextSpan).or(link.jitter);
        let mut percent = link.loss().percent();
        if number(ui, &mut percent, 0.0..=100.0, ["loss ", "%"]) {
            link.loss = Some(Share::from_percent(percent));
        }
    });
    limits(ui, link);
    for (label, way) in [("Up only", &mut profile.link.up), ("Down only", &mut profile.link.down)] {
        ui.push_id(label, |ui| row(ui, label, |ui| one_direction(ui, way)));
    }
    let source = profile.preset.map(|preset| format!("The preset is {preset}. ")).unwrap_or_default();
    ui.label(theme::faint(format!(
        "{source}Up is towards the host. In a live run this is added to the real link."
    )));
}

/// Shows the fields for a bottleneck, a radio that is away at times, and an MTU.
fn limits(ui: &mut Ui, link: &mut Impairment) {
    let in_effect = link.in_effect();
    row(ui, "", |ui| {
        if let Some(is_on) = switch(ui, "Bottleneck", in_effect.rate.is_some()) {
            link.rate = is_on.then(|| Rate::from_kbit(FIRST_RATE_KBIT));
        }
        if let Some(mut kbit) = link.rate().kbit() {
            if number(ui, &mut kbit, settings::RATE_KBIT, ["", " kbit/s"]) {
                link.rate = Some(Rate::from_kbit(kbit));
            }
            link.queue = milliseconds(ui, link.queue(), 60_000.0, "queue ").map(TextSpan).or(link.queue);
        }
    });
    row(ui, "", |ui| {
        if let Some(is_on) = switch(ui, "Radio away", link.hold.is_some()) {
            link.hold = is_on.then_some(FIRST_HOLD);
        }
        if let Some(hold) = &mut link.hold {
            hold.length = milliseconds(ui, hold.length.0, 60_000.0, "for ").map_or(hold.length, TextSpan);
            hold.every = milliseconds(ui, hold.every.0, 3_600_000.0, "every ").map_or(hold.every, TextSpan);
        }
    });
    row(ui, "", |ui| {
        if let Some(is_on) = switch(ui, "Small MTU", link.mtu.is_some()) {
            link.mtu = is_on.then_some(FIRST_MTU);
        }
        if let Some(mtu) = &mut link.mtu {
            number(ui, mtu, settings::MTU, ["", " bytes"]);
        }
    });
}

/// Shows the preset that overrides the link in one direction.
fn one_direction(ui: &mut Ui, way: &mut Impairment) {
    if let Some(preset) = preset_list(ui, "", way) {
        *way = preset.link();
    }
    if !way.is_empty() {
        if ui.add(theme::button(ui, "Clear")).clicked() {
            *way = Impairment::default();
        }
        ui.label(theme::faint(way.to_string()));
    }
}
