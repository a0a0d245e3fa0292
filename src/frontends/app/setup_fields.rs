//! The fields of the set-up form, each of which edits a part of a profile.

use super::{sliders, theme};
use crate::formats::profile::{Incident, IncidentKind, Player, Profile};
use crate::game::demo::{Fault, FaultKind};
use crate::model::settings::{self, Change, Named, Protocol};
use crate::model::units::text::{self, printable};
use crate::model::units::{HOST, Interval, PeerId, Span, Tick, WithPeerIds};
use eframe::egui::{Align2, ComboBox, DragValue, TextEdit, Ui, emath::Numeric};
use std::ops::RangeInclusive;

/// The width of the labels in front of the fields.
const LABEL_WIDTH: f32 = 112.0;

/// Shows a row of fields after a label.
pub fn row(ui: &mut Ui, label: &str, fields: impl FnOnce(&mut Ui)) {
    ui.horizontal_wrapped(|ui| {
        let width = ui.label(label).rect.width();
        ui.add_space((LABEL_WIDTH - width).max(0.0));
        fields(ui);
    });
}

/// Shows a number that can be dragged or typed, between the words `around` it. Returns whether it was changed.
pub fn number<N: Numeric>(ui: &mut Ui, value: &mut N, range: RangeInclusive<N>, around: [&str; 2]) -> bool {
    let field = DragValue::new(value)
        .range(range)
        .clamp_existing_to_range(false)
        .speed(0.2)
        .custom_formatter(|value, _| ((value * 1e3).round() / 1e3).to_string());
    ui.add(field.prefix(around[0]).suffix(around[1]).custom_parser(|typed| text::number(typed).ok()))
        .changed()
}

/// Shows a time in milliseconds, of at most `most_ms`. Returns the new time if it was changed.
pub fn milliseconds(ui: &mut Ui, span: Span, most_ms: f64, before: &str) -> Option<Span> {
    let mut ms = span.as_ms();
    number(ui, &mut ms, 0.0..=most_ms, [before, " ms"]).then(|| Span::millis(1).scaled(ms))
}

/// Shows a list to choose one of `choices` from, and returns the one that was chosen, if one was.
fn choice<T: Named + PartialEq + Copy>(ui: &mut Ui, id: &str, current: T, choices: &[T]) -> Option<T> {
    let mut chosen = current;
    ComboBox::from_id_salt(id).selected_text(current.name()).show_ui(ui, |ui| {
        for &each in choices {
            ui.selectable_value(&mut chosen, each, each.name());
        }
    });
    (chosen != current).then_some(chosen)
}

fn peer_choice(ui: &mut Ui, peer: &mut Option<PeerId>, players: &[Player]) {
    let name = |peer: Option<PeerId>| peer.map_or("every peer".into(), |peer| printable(&players[peer].name));
    ComboBox::from_id_salt("peer").selected_text(name(*peer)).show_ui(ui, |ui| {
        for each in PeerId::all(players.len()).map(Some) {
            ui.selectable_value(peer, each, name(each));
        }
    });
}

/// Shows the protocol, the three main settings, and the run's length.
pub fn run(ui: &mut Ui, profile: &mut Profile) {
    row(ui, "Name", |ui| {
        let mut name = profile.name.clone().unwrap_or_default();
        if ui
            .add(
                TextEdit::singleline(&mut name)
                    .align(Align2::LEFT_CENTER)
                    .desired_width(ui.available_width().min(320.0)),
            )
            .changed()
        {
            profile.name = Some(name).filter(|name| !name.is_empty());
        }
    });
    row(ui, "Protocol", |ui| {
        let fits = |protocol: &Protocol| profile.with_protocol(*protocol).is_some();
        let protocols: Vec<_> = Protocol::ALL.iter().copied().filter(fits).collect();
        let chosen = choice(ui, "protocol", profile.settings.protocol, &protocols);
        if let Some(changed) = chosen.and_then(|protocol| profile.with_protocol(protocol)) {
            *profile = changed;
        }
        let transports = profile.settings.protocol.description().transports;
        if !transports.is_empty() {
            ui.label("over");
            let transport = &mut profile.settings.transport;
            *transport = choice(ui, "transport", *transport, transports).unwrap_or(*transport);
        }
    });
    let current = &mut profile.settings;
    row(ui, "Tick rate", |ui| {
        let mut hz = current.interval.hz();
        if number(ui, &mut hz, 1.0..=1_000.0, ["", " Hz"]) {
            current.interval = Interval::from_hz(hz);
        }
    });
    let is_server_paced = current.protocol.description().is_server_paced();
    row(ui, if is_server_paced { "Buffer" } else { "Command delay" }, |ui| {
        let mut ticks = current.margin_ticks();
        if number(ui, &mut ticks, settings::DELAY_TICKS, ["", " ticks"]) {
            *current = current.with_margin_ticks(ticks);
        }
        ui.label(theme::faint(format!("{:.0} ms", current.margin().as_ms())));
    });
    if is_server_paced {
        row(ui, "Clients", |ui| current.apply(&sliders::server_settings(ui, current)));
    }
    if current.protocol.description().rolls_back {
        row(ui, "Guess up to", |ui| {
            _ = number(ui, &mut current.window_ticks, settings::WINDOW_TICKS, ["", " ticks"])
        });
    }
    row(ui, "Check cadence", |ui| {
        _ = number(ui, &mut current.check_ticks, settings::CHECK_TICKS, ["every ", " ticks"])
    });
    if !current.uses_a_connection() {
        row(ui, "Datagrams", |ui| {
            _ = number(ui, &mut current.datagram_bytes, settings::DATAGRAM_BYTES, ["up to ", " bytes"])
        });
    }
    row(ui, "Length", |ui| {
        let mut has_a_length = profile.duration.is_some();
        ui.checkbox(&mut has_a_length, "End after");
        let mut seconds = profile.duration.map_or(60.0, Span::as_secs);
        has_a_length |= number(ui, &mut seconds, 1.0..=86_400.0, ["", " s"]);
        profile.duration = has_a_length.then(|| Span::secs(1).scaled(seconds));
    });
}

/// Shows a row for each peer, and the buttons that add and remove one.
pub fn peers(ui: &mut Ui, profile: &mut Profile) {
    let allows_dedicated_host = profile.settings.protocol.description().allows_dedicated_host;
    for (peer, player) in profile.peers.iter_mut().with_peer_ids() {
        let fields = |ui: &mut Ui| {
            ui.add(
                TextEdit::singleline(&mut player.name)
                    .align(Align2::LEFT_CENTER)
                    .desired_width(LABEL_WIDTH)
                    .text_color(theme::colour(peer)),
            );
            if let Some(pacer) = choice(ui, "pacer", player.pacer, Named::ALL) {
                player.pacer = pacer;
                player.refresh_hz = None;
                player.timer_resolution = None;
            }
            let mut hz = player.pacer(None).refresh_hz;
            if player.pacer.follows_a_display()
                && number(ui, &mut hz, settings::REFRESH_HZ, ["display ", " Hz"])
            {
                player.refresh_hz = Some(hz);
            }
            player.work = milliseconds(ui, player.work, 1_000.0, "work ").unwrap_or(player.work);
            if player.plays {
                number(ui, &mut player.habits.commands_per_second, 0.0..=100.0, ["", " commands/s"]);
            }
            if peer == HOST && allows_dedicated_host {
                ui.checkbox(&mut player.plays, "Plays");
            }
        };
        ui.push_id(peer.0, |ui| ui.horizontal_wrapped(fields));
    }
    ui.horizontal_wrapped(|ui| {
        let count = profile.peers.len();
        let has_room = count < profile.settings.protocol.description().most_peers;
        let add = ui.add_enabled(has_room, theme::button(ui, "Add a peer"));
        if add.on_disabled_hover_text("This protocol has no room for another").clicked() {
            let mut names = (count + 1..).map(|number| format!("peer {number}"));
            let name = names.find(|name| profile.peer_named(name).is_none()).unwrap_or_default();
            profile.peers.push(Player { name, ..profile.peers[count - 1].clone() });
        }
        if ui.add_enabled(count > 2, theme::button(ui, "Remove the last")).clicked() {
            let last = PeerId(count - 1);
            profile.peers.pop();
            profile.events.retain(|event| event.peer != Some(last));
            profile.faults.retain(|fault| fault.peer != last);
            profile.observed.links.remove(&last);
            profile.observed.devices.remove(&last);
        }
    });
}

/// Shows the planted events and desyncs, and the buttons that add one.
pub fn faults(ui: &mut Ui, profile: &mut Profile) {
    let Profile { events, faults, peers, .. } = profile;
    removable_rows(ui, "events", events, |ui, event| {
        let kinds =
            [IncidentKind::Outage, IncidentKind::Freeze, IncidentKind::Background, IncidentKind::Disconnect];
        if event.kind == IncidentKind::Set {
            ui.label("a change of settings");
        } else {
            event.kind = choice(ui, "kind", event.kind, &kinds).unwrap_or(event.kind);
            peer_choice(ui, &mut event.peer, peers);
        }
        let mut seconds = event.at.as_secs();
        if number(ui, &mut seconds, 0.0..=86_400.0, ["at ", " s"]) {
            event.at = Span::secs(1).scaled(seconds);
        }
        event.span = event.span.map(|span| milliseconds(ui, span, 600_000.0, "for ").unwrap_or(span));
    });
    removable_rows(ui, "faults", faults, |ui, fault| {
        fault.kind = choice(ui, "kind", fault.kind, FaultKind::ALL).unwrap_or(fault.kind);
        let mut peer = Some(fault.peer);
        peer_choice(ui, &mut peer, peers);
        fault.peer = peer.unwrap_or(fault.peer);
        number(ui, &mut fault.tick.0, 0..=1_000_000, ["on tick ", ""]);
    });
    ui.horizontal_wrapped(|ui| {
        for (label, kind) in [("Add an outage", IncidentKind::Outage), ("Add a freeze", IncidentKind::Freeze)]
        {
            if ui.add(theme::button(ui, label)).clicked() {
                let at = Span::secs(5 * (events.len() as i64 + 1));
                let span = Some(Span::millis(500));
                events.push(Incident { kind, at, span, peer: Some(PeerId(1)), change: Change::default() });
            }
        }
        if ui.add(theme::button(ui, "Add a desync")).clicked() {
            faults.push(Fault { kind: FaultKind::ExtraDraw, peer: PeerId(1), tick: Tick(200) });
        }
    });
}

/// Shows a row of `fields` for each of `items`, with a button that removes it.
fn removable_rows<T>(ui: &mut Ui, id: &str, items: &mut Vec<T>, fields: impl Fn(&mut Ui, &mut T)) {
    let mut index = 0;
    items.retain_mut(|item| {
        index += 1;
        let row = |ui: &mut Ui| {
            fields(ui, item);
            !ui.add(theme::button(ui, "Remove")).clicked()
        };
        ui.push_id((id, index), |ui| ui.horizontal_wrapped(row).inner).inner
    });
}
