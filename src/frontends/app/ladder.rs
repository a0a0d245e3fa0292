//! The ladder of an incident: the packets between two peers, with time running down the page.

use super::{overlay, theme};
use crate::analysis::{Analysis, Fate, Incident, PacketTrouble};
use crate::model::units::text::printable;
use crate::model::units::{HOST, PeerId, Span, Time};
use crate::report::plot;
use eframe::egui::{Align2, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

const HEIGHT: f32 = 280.0;
/// The most time that a ladder shows. Beyond it, the rungs would merge.
const LONGEST: Span = Span::secs(2);

/// The two peers whose packets to draw: the sender and the receiver of the most lost and late packets, or else the
/// peer that the incident began on and one that it talks to.
fn pair(incident: &Incident) -> [PeerId; 2] {
    let count = |trouble: &&PacketTrouble| {
        (trouble.lost.unwrap_or(0) + trouble.late.unwrap_or(0), trouble.to == incident.origin.0)
    };
    match (incident.packets.iter().flatten().max_by_key(count), incident.origin.0) {
        (Some(trouble), _) => [trouble.from, trouble.to],
        (None, HOST) => [HOST, incident.waiting_for.filter(|&other| other != HOST).unwrap_or(PeerId(1))],
        (None, origin) => [origin, HOST],
    }
}

/// Draws the ladder. It draws nothing if the run has no record of single packets.
pub fn show(ui: &mut Ui, analysis: &Analysis, incident: &Incident) {
    let peers = pair(incident);
    let settings = analysis.settings_at(incident.during.start);
    let margin = settings.interval.span() * 3;
    let start = incident.during.start - settings.margin() - margin;
    let end = (incident.during.end + margin).min(start + LONGEST + settings.margin());
    let packets = [[0, 1], [1, 0]]
        .map(|[from, to]| analysis.packets(peers[from], peers[to], start..end).collect::<Vec<_>>());
    if packets.iter().all(Vec::is_empty) {
        return;
    }
    let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), HEIGHT), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "The packets of the incident"));
    let area = response.rect;
    painter.rect_filled(area, 3.0, theme::palette().screen);
    let rails = [area.left() + 62.0, area.right() - 30.0];
    let y = |time: Time| {
        area.top()
            + 20.0
            + (area.height() - 28.0) * (time - start).share_of(end - start).unwrap_or(0.0) as f32
    };
    for seconds in plot::grid(start.as_secs(), end.as_secs(), 5.0) {
        let place = pos2(area.left() + 4.0, y(Time::after_start(Span::secs(1).scaled(seconds))));
        painter.text(
            place,
            Align2::LEFT_CENTER,
            format!("{seconds:.2} s"),
            overlay::label_font(),
            theme::palette().faint,
        );
    }
    // Many thick lines would merge into a block.
    let late_width = if packets[0].len() > 60 { 0.6 } else { 1.8 };
    for (side, packets) in packets.iter().enumerate() {
        let (from, to) = (rails[side], rails[1 - side]);
        let quickest = packets.iter().filter_map(|packet| packet.transit()).min().unwrap_or_default();
        for packet in packets {
            let sent = pos2(from, y(packet.sent));
            match packet.fate {
                Fate::Lost => {
                    let vanished = sent + vec2((to - from) * 0.4, 3.0);
                    painter.line_segment([sent, vanished], (1.0, theme::palette().bad));
                    theme::cross(&painter, vanished, 2.5);
                }
                Fate::Arrived(arrived) if !analysis.is_by_wall_clocks() => {
                    let usual = (1.0, theme::palette().faint.gamma_multiply(0.45));
                    let stroke = if packet.is_late(&settings, quickest) {
                        (late_width, theme::palette().warning)
                    } else {
                        usual
                    };
                    painter.line_segment([sent, pos2(to, y(arrived))], stroke);
                }
                Fate::Arrived(_) | Fate::ArrivedUntimed | Fate::Unknown => {
                    painter.line_segment(
                        [sent, sent + vec2((to - from) * 0.1, 0.0)],
                        (1.0, theme::palette().faint),
                    );
                }
            }
        }
    }
    for (&peer, rail) in peers.iter().zip(rails) {
        let name = printable(&analysis.header().profile.peers[peer].name);
        let colour = theme::colour(peer);
        painter.text(
            pos2(rail, area.top() + 3.0),
            Align2::CENTER_TOP,
            theme::abbreviated(&name, 10),
            overlay::label_font(),
            colour,
        );
        painter.vline(rail, y(start)..=y(end), (1.5, colour));
        let hitches = analysis.lanes().nth(peer.0).into_iter().flat_map(|(_, plots)| &plots.hitches);
        for hitch in hitches.filter(|hitch| hitch.time > start && hitch.time - hitch.gap.excess() < end) {
            let held = y((hitch.time - hitch.gap.excess()).max(start))..=y(hitch.time.min(end));
            painter.rect_filled(Rect::from_x_y_ranges(rail - 3.5..=rail + 3.5, held), 1.0, colour);
        }
    }
    let cut = if end < incident.during.end { " This is only how it began." } else { "" };
    let is_relayed = incident.losses.iter().all(|(peer, _)| !peers.contains(peer));
    let relayed =
        if is_relayed { " The host passes these commands on to the peer that hitched." } else { "" };
    ui.label(theme::faint(format!(
        "Each line is a packet. One that ends in × was lost, and a yellow one took longer than the command delay. A bar \
         is a hitch.{relayed}{cut}"
    )));
}
