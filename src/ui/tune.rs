//! The sliders. They show what is in force on all peers, and ask for a change once they are let go.

use super::theme;
use crate::analysis::Segment;
use crate::settings::{self, Change, DriftControl, Impairment, Named, Protocol};
use crate::units::{Interval, Share, Span, Spelt};
use eframe::egui::{self, ComboBox, Slider, SliderClamping, Ui};
use std::ops::RangeInclusive;

/// A change is sent when the controls have rested this long, so that a few key presses make one segment.
const REST_SECONDS: f64 = 0.3;
/// Changes travel over the link that they impair, so some of it has to get through.
const MOST_LOSS_PERCENT: f64 = 50.0;

#[derive(Default)]
pub struct Tune {
    /// Not sent yet, and when it was last touched.
    draft: Option<(Change, f64)>,
    /// Sent, and the index of the segment in force then.
    sent: Option<(Change, usize)>,
    /// Whether the interval is shown as a rate. Until it is chosen, it follows the run's spelling.
    as_rate: Option<bool>,
}

fn merged(new: Change, old: Change) -> Change {
    let delay = if new.delay_ticks.is_some() || new.auto_delay.is_some() { new } else { old };
    Change {
        interval: new.interval.or(old.interval),
        delay_ticks: delay.delay_ticks,
        auto_delay: delay.auto_delay,
        check_ticks: new.check_ticks.or(old.check_ticks),
        drift_control: new.drift_control.or(old.drift_control),
        sends_per_tick: new.sends_per_tick.or(old.sends_per_tick),
        link: new.link.map(|link| link.over(old.link.unwrap_or_default())).or(old.link),
        scripted: false,
    }
}

/// What a slider's value is rounded to.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// Always a whole number.
    Count,
    /// A drag lands on this many decimals, and a typed value is taken as it is.
    Drag(i32),
}

/// A labelled slider over `usual`. Typing reaches all of `limits`. Returns a new value.
fn slider(
    ui: &mut Ui,
    label: &str,
    value: f64,
    usual: RangeInclusive<f64>,
    limits: RangeInclusive<f64>,
    unit: &str,
    step: Step,
) -> Option<f64> {
    let (label, mut moved) = (theme::compact(ui, |ui| ui.label(label)), value);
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
        .custom_parser(|text| crate::units::text::number(text).ok());
    let response = ui.add(slider).labelled_by(label.id);
    let scale = 10_f64.powi(match step {
        Step::Count => 0,
        Step::Drag(decimals) if response.is_pointer_button_down_on() || response.drag_stopped() => decimals,
        Step::Drag(_) => 3,
    });
    let moved = ((moved * scale).round() / scale).clamp(*limits.start(), *limits.end());
    (response.changed() && moved != value).then_some(moved)
}

fn count(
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
        unit,
        Step::Count,
    )
    .map(|value| value as u32)
}

impl Tune {
    /// The settings and link of `segment`, with what has been asked for since.
    fn shown(&mut self, index: usize, mut segment: Segment) -> Segment {
        self.sent.take_if(|(_, sent_in)| *sent_in != index);
        for change in [self.sent.map(|sent| sent.0), self.draft.map(|draft| draft.0)].into_iter().flatten() {
            segment.settings.apply(&change);
            segment.link = change.link.unwrap_or_default().over(segment.link);
        }
        segment
    }

    fn touch(&mut self, ui: &Ui, change: Change) {
        if change != Change::default() {
            self.draft =
                Some((merged(change, self.draft.unwrap_or_default().0), ui.input(|input| input.time)));
        }
    }

    /// The change to send now, if there is one. `index` is that of the segment in force.
    pub fn take_change(&mut self, ctx: &egui::Context, index: usize) -> Option<Change> {
        let (now, held) = ctx.input(|input| (input.time, input.pointer.any_down()));
        let (change, _) = self.draft.take_if(|(_, touched)| !held && now - *touched >= REST_SECONDS)?;
        self.sent = Some((merged(change, self.sent.unwrap_or_default().0), index));
        Some(change)
    }

    pub fn settings(&mut self, ui: &mut Ui, index: usize, segment: Segment) {
        let settings = self.shown(index, segment).settings;
        let as_rate = self.as_rate.unwrap_or(settings.interval.is_rate());
        let (least, most) = (settings::INTERVAL.start().as_ms(), settings::INTERVAL.end().as_ms());
        let interval = if as_rate {
            slider(
                ui,
                "Interval",
                settings.interval.hz(),
                10.0..=240.0,
                1e3 / most..=1e3 / least,
                "Hz",
                Step::Drag(0),
            )
            .map(Interval::from_hz)
        } else {
            let ms = slider(
                ui,
                "Interval",
                settings.interval.span().as_ms(),
                4.0..=100.0,
                least..=most,
                "ms",
                Step::Drag(1),
            );
            ms.map(|ms| Interval::from_span(Span::millis(1).scaled(ms)))
        };
        let delay_ticks =
            count(ui, "Command delay", settings.delay_ticks, 0.0..=30.0, settings::DELAY_TICKS, "ticks");
        let check_ticks =
            count(ui, "Check cadence", settings.check_ticks, 1.0..=250.0, settings::CHECK_TICKS, "ticks");
        ui.label(theme::faint(match self.sent {
            Some(_) => "Asked. It takes effect on a tick that all peers agree on.".into(),
            None => format!(
                "A tick is {:.2} ms, and the delay {:.0} ms.",
                settings.interval.span().as_ms(),
                settings.delay().as_ms()
            ),
        }));
        let mut change = Change { interval, delay_ticks, check_ticks, ..Change::default() };
        ui.collapsing("More settings", |ui| {
            let (mut control, mut rate) = (settings.drift_control, as_rate);
            ComboBox::from_label("Drift control").selected_text(control.name()).show_ui(ui, |ui| {
                DriftControl::ALL
                    .iter()
                    .filter(|&&each| settings.protocol.has(each))
                    .for_each(|&each| _ = ui.selectable_value(&mut control, each, each.name()));
            });
            change.drift_control = Some(control).filter(|&control| control != settings.drift_control);
            if settings.protocol == Protocol::Strict {
                let mut auto = settings.auto_delay;
                if ui.checkbox(&mut auto, "Automatic delay").changed() {
                    (change.delay_ticks, change.auto_delay) =
                        ((!auto).then_some(settings.delay_ticks), auto.then_some(true));
                }
                change.sends_per_tick = count(
                    ui,
                    "Sends per tick",
                    settings.sends_per_tick,
                    1.0..=8.0,
                    settings::SENDS_PER_TICK,
                    "sends",
                );
            }
            if ui.checkbox(&mut rate, "Give the interval in Hz").changed() {
                self.as_rate = Some(rate);
            }
        });
        self.touch(ui, change);
    }

    pub fn link(&mut self, ui: &mut Ui, index: usize, segment: Segment) {
        let link = self.shown(index, segment).link;
        let mut time = |label: &str, span: Span| {
            let ms = slider(ui, label, span.as_ms(), 0.0..=200.0, 0.0..=2_000.0, "ms", Step::Drag(0));
            ms.map(|ms| Spelt(Span::millis(1).scaled(ms)))
        };
        let (delay, jitter) =
            (time("Added delay, each way", link.delay()), time("Added jitter", link.jitter()));
        let loss = slider(
            ui,
            "Added loss",
            link.loss().percent(),
            0.0..=20.0,
            0.0..=MOST_LOSS_PERCENT,
            "%",
            Step::Drag(1),
        )
        .map(Share::from_percent);
        let link = Impairment { delay, jitter, loss, ..Impairment::default() };
        self.touch(ui, Change { link: Some(link).filter(|link| !link.is_empty()), ..Change::default() });
    }
}
