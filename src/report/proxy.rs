//! Describes what a proxy has done, for the terminal and the app.

use super::{figure, terminal, words};
use crate::model::units::text::printable;
use crate::model::wording::counted;
use crate::run::proxy::{FlowFigures, MAX_FLOWS, ProxyFigures, WayFigures};

/// The most flows that a table lists. The JSON has them all.
const FLOWS_LISTED: usize = 40;

/// Adds up one count over both directions of every flow.
fn total(figures: &ProxyFigures, count: fn(&WayFigures) -> u64) -> u64 {
    figures.flows.iter().map(|flow| count(&flow.up) + count(&flow.down)).sum()
}

/// Says which link the clients get.
pub fn link(figures: &ProxyFigures) -> String {
    let mut parts = [figures.models.as_slice(), &figures.planted].concat();
    if figures.link.affects_packets() || parts.is_empty() {
        parts.insert(0, words::link(&figures.link));
    }
    printable(&format!("Emulated link: {}.", parts.join("; ")))
}

/// Formats the status line, to fit in 80 columns.
pub fn status_line(figures: &ProxyFigures) -> String {
    let seconds = figures.duration_ms / 1e3;
    if figures.flows.is_empty() {
        return format!("{seconds:.0}s waiting for a client on {}", figures.route.listen);
    }
    let open = figures.flows.iter().filter(|flow| flow.open).count();
    let way = |pick: fn(&FlowFigures) -> &WayFigures| {
        let sum = |count: fn(&WayFigures) -> u64| figures.flows.iter().map(pick).map(count).sum::<u64>();
        format!("{} packets, {} lost", sum(|way| way.packets), sum(|way| way.lost))
    };
    format!(
        "{seconds:.0}s {}; up {}; down {}",
        counted(open as u64, "flow"),
        way(|flow| &flow.up),
        way(|flow| &flow.down)
    )
}

/// Builds the table with a row for each direction of the latest flows. The first row is the header.
pub fn rows(figures: &ProxyFigures) -> Vec<Vec<String>> {
    let heads = ["client", "", "way", "packets", "bytes", "lost", "delay p50", "delay p99"];
    let mut rows = vec![heads.map(String::from).to_vec()];
    for flow in &figures.flows[figures.flows.len().saturating_sub(FLOWS_LISTED)..] {
        // Only a flow's first row has its client.
        let mut names = [flow.client.to_string(), flow.protocol.to_string()];
        for (name, way) in [("up", flow.up), ("down", flow.down)] {
            let mut row: Vec<_> = names.iter_mut().map(std::mem::take).collect();
            row.extend([
                name.into(),
                way.packets.to_string(),
                way.bytes.to_string(),
                figure::percent((way.packets > 0).then(|| way.lost as f64 / way.packets as f64)),
                figure::ms(way.delay_ms.map(|delays| delays.p50)),
                figure::ms(way.delay_ms.map(|delays| delays.p99)),
            ]);
            rows.push(row);
        }
    }
    rows
}

/// Lists what happened besides the delay and the loss that were asked for, each with its remedy.
pub fn notes(figures: &ProxyFigures) -> Vec<String> {
    let mut notes = Vec::new();
    if figures.mishaps.target_refusals > 0 {
        let target = figures.route.target;
        notes.push(format!(
            "At times nothing answered at {target}. Check that the game's server was listening there."
        ));
    }
    if let count @ 1.. = total(figures, |way| way.too_large) {
        notes.push(format!("The link's mtu dropped {}.", counted(count, "datagram")));
    }
    if let count @ 1.. = total(figures, |way| way.overflowed) {
        let dropped = counted(count, "datagram");
        notes.push(format!(
            "The proxy had no room for {dropped}, which count as lost. Send less, or set a shorter delay."
        ));
    }
    if figures.mishaps.turned_away > 0 {
        notes.push(format!(
            "New clients were turned away {}: the proxy takes {MAX_FLOWS} for each of UDP and TCP, or as many as the \
             system's limit on open files allows.",
            counted(figures.mishaps.turned_away, "time")
        ));
    }
    if let count @ 1.. =
        figures.flows.len().saturating_sub(FLOWS_LISTED) as u64 + figures.mishaps.unlisted_flows
    {
        notes.push(format!("The table leaves out {}.", counted(count, "earlier flow")));
    }
    notes
}

/// Formats what the proxy did, for the end of its run.
pub fn summary(figures: &ProxyFigures) -> String {
    let (listen, seconds) = (figures.route.listen, figures.duration_ms / 1e3);
    if figures.flows.is_empty() {
        return format!(
            "No client came in {seconds:.1} s. Point the game at {listen}, in place of its server's address."
        );
    }
    let packets = counted(total(figures, |way| way.packets), "packet");
    let lost = total(figures, |way| way.lost);
    let headline = format!(
        "Took {packets} in {seconds:.1} s, and dropped {lost}. The delays below were measured in the proxy."
    );
    let mut parts = vec![format!("{headline}\n{}", link(figures)), terminal::table(3, rows(figures))];
    parts.extend(Some(notes(figures).join("\n")).filter(|notes| !notes.is_empty()));
    parts.join("\n\n")
}
