//! The sliders for a run's settings and link. They show the values in force on all peers, and request a change once the
//! user lets go.

use super::controls::{Step, count_slider, list, slider};
use super::link_sliders::LinkSliders;
use super::theme;
use crate::analysis::Segment;
use crate::engine::protocol::Margin;
use crate::model::settings::{self, Buffer, CatchUp, Change, Redundancy, Settings};
use crate::model::units::{Interval, Span};
use eframe::egui::{self, Ui};

/// How long the controls must be still before a change of settings is sent to the peers. Each change starts a new
/// segment of the run, so the wait keeps several key presses from starting one each.
const REST_SECONDS: f64 = 0.3;

/// The state of the sliders: the changes that the user has made and that are not in force yet.
#[derive(Default)]
pub struct Sliders {
    unsent: Option<Unsent>,
    sent: Option<Sent>,
    /// Whether the tick interval is shown in Hz rather than milliseconds. With `None`, it is shown in the unit that the
    /// run's settings use.
    shows_hz: Option<bool>,
    link_sliders: LinkSliders,
}

/// A change that the user has made with the controls, and that has not been sent to the peers yet.
#[derive(Clone, Copy, Default)]
struct Unsent {
    change: Change,
    /// When a control last moved, in seconds of egui's time.
    edited_at: f64,
}

/// A change that has been sent to the peers, and has not taken effect yet.
#[derive(Clone, Copy, Default)]
struct Sent {
    change: Change,
    /// The segment that was in force when the change was sent. The change is forgotten once another segment begins.
    segment_index: usize,
}

/// Combines two changes into one. Where both set a value, `new` wins.
fn merged(new: Change, old: Change) -> Change {
    let delay = if new.delay_ticks.is_some() || new.auto_delay.is_some() { new } else { old };
    Change {
        interval: new.interval.or(old.interval),
        delay_ticks: delay.delay_ticks,
        auto_delay: delay.auto_delay,
        check_ticks: new.check_ticks.or(old.check_ticks),
        drift_control: new.drift_control.or(old.drift_control),
        sends_per_tick: new.sends_per_tick.or(old.sends_per_tick),
        buffer_ticks: new.buffer_ticks.or(old.buffer_ticks),
        redundancy: new.redundancy.or(old.redundancy),
        catch_up: new.catch_up.or(old.catch_up),
        datagram_bytes: new.datagram_bytes.or(old.datagram_bytes),
        link: new.link.map(|link| link.over(old.link.unwrap_or_default())).or(old.link),
        scripted: false,
    }
}

/// Shows the slider for the tick interval, in Hz or in milliseconds. Returns the new interval if it was changed.
fn interval_slider(ui: &mut Ui, interval: Interval, shows_hz: bool) -> Option<Interval> {
    let (least, most) = (settings::INTERVAL.start().as_ms(), settings::INTERVAL.end().as_ms());
    if shows_hz {
        slider(ui, "Interval", interval.hz(), 10.0..=240.0, 1e3 / most..=1e3 / least, "Hz", Step::Drag(0))
            .map(Interval::from_hz)
    } else {
        let ms =
            slider(ui, "Interval", interval.span().as_ms(), 4.0..=100.0, least..=most, "ms", Step::Drag(1));
        ms.map(|ms| Interval::from_span(Span::millis(1).scaled(ms)))
    }
}

/// Shows the controls that only a server-paced run has, and returns the change that the user made with them.
pub fn server_settings(ui: &mut Ui, settings: &Settings) -> Change {
    let mut change = Change::default();
    let catch_ups = [
        CatchUp::Smooth,
        CatchUp::Drain,
        CatchUp::AtMost(2),
        CatchUp::AtMost(3),
        CatchUp::AtMost(5),
        CatchUp::AtMost(10),
    ];
    change.catch_up = list(ui, "Catch-up", settings.catch_up, &catch_ups);
    if !settings.transport.is_reliable() {
        let counts = [1, 2, 3, 5, 10].map(Redundancy::Last);
        change.redundancy =
            list(ui, "Redundancy", settings.redundancy, &[&[Redundancy::All][..], &counts].concat());
    }
    let mut is_automatic = settings.has_automatic_margin();
    if ui.checkbox(&mut is_automatic, "Automatic buffer").changed() {
        change.buffer_ticks = Some(if is_automatic { Buffer::Auto } else { Buffer::default() });
    }
    change
}

impl Sliders {
    /// Returns `segment` with the sent and unsent changes applied, so that a slider stays where the user left it.
    fn with_pending_changes(&mut self, segment_index: usize, mut segment: Segment) -> Segment {
        self.sent.take_if(|sent| sent.segment_index != segment_index);
        for change in
            [self.sent.map(|sent| sent.change), self.unsent.map(|unsent| unsent.change)].into_iter().flatten()
        {
            segment.settings.apply(&change);
            segment.link = change.link.unwrap_or_default().over(segment.link);
        }
        segment
    }

    /// Adds `change` to the unsent change, and restarts the wait before it is sent.
    fn queue_change(&mut self, ui: &Ui, change: Change) {
        if change != Change::default() {
            let change = merged(change, self.unsent.unwrap_or_default().change);
            self.unsent = Some(Unsent { change, edited_at: ui.input(|input| input.time) });
        }
    }

    /// Returns the change to send to the peers, once the controls have been released and still for long enough.
    /// `segment_index` is the index of the segment in force.
    pub fn take_change(&mut self, ctx: &egui::Context, segment_index: usize) -> Option<Change> {
        let (now, held) = ctx.input(|input| (input.time, input.pointer.any_down()));
        let Unsent { change, .. } =
            self.unsent.take_if(|unsent| !held && now - unsent.edited_at >= REST_SECONDS)?;
        self.sent =
            Some(Sent { change: merged(change, self.sent.unwrap_or_default().change), segment_index });
        Some(change)
    }

    /// Shows the sliders for the interval, the command delay or buffer, and the check cadence of `segment`, the segment in force.
    pub fn main_settings(&mut self, ui: &mut Ui, segment_index: usize, segment: Segment) {
        let settings = self.with_pending_changes(segment_index, segment).settings;
        let shows_hz = self.shows_hz.unwrap_or(settings.interval.is_rate());
        let interval = interval_slider(ui, settings.interval, shows_hz);
        let (label, usual, limits) = match settings.margin_setting() {
            Margin::CommandDelay => ("Command delay", 0.0..=30.0, settings::DELAY_TICKS),
            Margin::Buffer if settings.has_automatic_margin() => {
                ("Buffer (automatic until moved)", 0.0..=15.0, settings::BUFFER_TICKS)
            }
            Margin::Buffer => ("Buffer", 0.0..=15.0, settings::BUFFER_TICKS),
        };
        let margin_ticks = count_slider(ui, label, settings.margin_ticks(), usual, limits, "ticks");
        let check_ticks = count_slider(
            ui,
            if segment.knows_check_ticks {
                "Check cadence"
            } else {
                "Check cadence (the game's own until moved)"
            },
            settings.check_ticks,
            1.0..=250.0,
            settings::CHECK_TICKS,
            "ticks",
        );
        ui.label(theme::faint(match self.sent {
            Some(_) => "Asked. It takes effect on a tick that all peers agree on.".into(),
            None if settings.buffer_ticks == Buffer::Auto => {
                format!(
                    "A tick is {:.2} ms. Each client sizes its own buffer.",
                    settings.interval.span().as_ms()
                )
            }
            None => format!(
                "A tick is {:.2} ms, and the {} {:.0} ms.",
                settings.interval.span().as_ms(),
                settings.margin_setting().short_name(),
                settings.margin().as_ms()
            ),
        }));
        let margin = margin_ticks.map(|ticks| settings.change_of_margin(ticks)).unwrap_or_default();
        self.queue_change(ui, Change { interval, check_ticks, ..margin });
    }

    /// Shows the controls for all the settings of `segment`, the segment in force.
    pub fn settings(&mut self, ui: &mut Ui, segment_index: usize, segment: Segment) {
        self.main_settings(ui, segment_index, segment);
        let settings = self.with_pending_changes(segment_index, segment).settings;
        let shows_hz = self.shows_hz.unwrap_or(settings.interval.is_rate());
        let mut change = Change::default();
        ui.collapsing("More settings", |ui| {
            if settings.protocol.description().is_server_paced() {
                change = server_settings(ui, &settings);
            } else {
                let controls = settings.protocol.description().drift_controls;
                change.drift_control = list(ui, "Drift control", settings.drift_control, controls);
            }
            if settings.protocol.description().has_auto_delay {
                let mut auto = settings.auto_delay;
                if ui.checkbox(&mut auto, "Automatic delay").changed() {
                    change.delay_ticks = (!auto).then_some(settings.delay_ticks);
                    change.auto_delay = auto.then_some(true);
                }
            }
            if settings.repeats_sends() {
                change.sends_per_tick = count_slider(
                    ui,
                    "Sends per tick",
                    settings.sends_per_tick,
                    1.0..=8.0,
                    settings::SENDS_PER_TICK,
                    "sends",
                );
            }
            if !settings.uses_a_connection() {
                let (bytes, limits) = (settings.datagram_bytes, settings::DATAGRAM_BYTES);
                change.datagram_bytes =
                    count_slider(ui, "Largest datagram", bytes, 256.0..=1_472.0, limits, "bytes");
            }
            let mut rate = shows_hz;
            if ui.checkbox(&mut rate, "Give the interval in Hz").changed() {
                self.shows_hz = Some(rate);
            }
        });
        self.queue_change(ui, change);
    }

    /// Shows the sliders that impair the link of `segment`, the segment in force.
    pub fn link(&mut self, ui: &mut Ui, segment_index: usize, segment: Segment) {
        let link = self.with_pending_changes(segment_index, segment).link;
        let link = self.link_sliders.show(ui, &link);
        self.queue_change(ui, Change { link, ..Change::default() });
    }
}
