//! The labelled sliders and lists that the panels are made of.

use super::theme;
use eframe::egui::{ComboBox, Slider, SliderClamping, Ui};
use std::ops::RangeInclusive;

/// How a slider's value is rounded.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// The value is always a whole number.
    Count,
    /// A dragged value is rounded to this many decimals, and a typed value to three.
    Drag(i32),
}

/// Shows a labelled slider whose track covers the range `usual`, though any value within `limits` can be typed. Returns
/// the new value if it was changed.
pub fn slider(
    ui: &mut Ui,
    label: &str,
    value: f64,
    usual: RangeInclusive<f64>,
    limits: RangeInclusive<f64>,
    unit: &str,
    step: Step,
) -> Option<f64> {
    let label = theme::compact(ui, |ui| ui.label(label));
    let mut moved = value;
    ui.spacing_mut().slider_width = (ui.available_width() - 92.0).max(60.0);
    let logarithmic = *usual.start() > 0.0 && usual.end() / usual.start() > 20.0;
    let slider = Slider::new(&mut moved, usual)
        .logarithmic(logarithmic)
        .clamping(SliderClamping::Never)
        .update_while_editing(false)
        .step_by(if step == Step::Count { 1.0 } else { 0.0 })
        .drag_value_speed(0.1)
        .suffix(format!(" {unit}"))
        .custom_formatter(|value, _| ((value * 1e3).round() / 1e3).to_string())
        .custom_parser(|text| crate::model::units::text::number(text).ok());
    let response = ui.add(slider).labelled_by(label.id);
    let scale = 10_f64.powi(match step {
        Step::Count => 0,
        Step::Drag(decimals) if response.is_pointer_button_down_on() || response.drag_stopped() => decimals,
        Step::Drag(_) => 3,
    });
    let moved = ((moved * scale).round() / scale).clamp(*limits.start(), *limits.end());
    (response.changed() && moved != value).then_some(moved)
}

/// Shows a [`slider`] for a whole number of `unit`, which is a plural. Returns the new value if it was changed.
pub fn count_slider(
    ui: &mut Ui,
    label: &str,
    value: u32,
    usual: RangeInclusive<f64>,
    limits: RangeInclusive<u32>,
    unit: &str,
) -> Option<u32> {
    slider(
        ui,
        label,
        value.into(),
        usual,
        f64::from(*limits.start())..=f64::from(*limits.end()),
        if value == 1 { unit.trim_end_matches('s') } else { unit },
        Step::Count,
    )
    .map(|value| value as u32)
}

/// Shows a labelled list of `choices`. Returns the one that was chosen, if it is not `current`.
pub fn list<T: Copy + PartialEq + ToString>(
    ui: &mut Ui,
    label: &str,
    current: T,
    choices: &[T],
) -> Option<T> {
    let mut chosen = current;
    ComboBox::from_label(label).selected_text(current.to_string()).show_ui(ui, |ui| {
        for &each in choices {
            ui.selectable_value(&mut chosen, each, each.to_string());
        }
    });
    (chosen != current).then_some(chosen)
}
