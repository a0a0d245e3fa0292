//! Describes incidents in sentences, table rows and JSON, for the terminal, HTML and the app.

use super::{figure, words};
use crate::analysis::{Analysis, Cause, Incident, PacketTrouble, Summary};
use crate::engine::protocol::Margin;
use crate::formats::capture::Source;
use crate::model::units::text::printable;
use crate::model::units::{HOST, PeerId, Span, Tick, Time};
use crate::model::wording::counted;
use serde::Serialize;

/// How many incidents a text lists. JSON has them all.
pub const LISTED: usize = 10;
/// How far from the time that was asked about an incident may be.
const NEAR: Span = Span::secs(1);
/// The most peers, or directions, that one sentence names.
const MOST_NAMED: usize = 3;

/// One incident as JSON shows it. The field names are the keys, which scripts rely on.
#[derive(Serialize)]
pub struct IncidentSummary {
    at_ms: f64,
    end_ms: f64,
    tick: Tick,
    lost_ms: f64,
    peers: Vec<String>,
    cause: Cause,
    waiting_for: Option<String>,
    packets_lost: Option<u64>,
    packets_lost_is_upper_bound: bool,
    packets_late: Option<u64>,
    delay_ticks_needed: Option<u32>,
    /// What takes the place of `delay_ticks_needed` where a server sets the pace.
    buffer_ticks_needed: Option<u32>,
    text: String,
}

impl IncidentSummary {
    pub fn of(analysis: &Analysis, incident: &Incident) -> Self {
        let name = |peer: PeerId| analysis.header().profile.peers[peer].name.clone();
        let mut peers: Vec<_> = incident.losses.iter().map(|&(peer, _)| peer).collect();
        peers.sort();
        let needed = |margin: Margin| incident.delay_ticks_needed.filter(|_| incident.margin == margin);
        Self {
            at_ms: incident.during.start.since_start().as_ms(),
            end_ms: incident.during.end.since_start().as_ms(),
            tick: incident.tick,
            lost_ms: incident.lost().as_ms(),
            peers: peers.into_iter().map(name).collect(),
            cause: incident.cause,
            waiting_for: incident.waiting_for.map(name),
            packets_lost: incident.packets_lost(),
            packets_lost_is_upper_bound: incident.lost_is_a_bound(),
            packets_late: incident.packets_late(),
            delay_ticks_needed: needed(Margin::CommandDelay),
            buffer_ticks_needed: needed(Margin::Buffer),
            text: sentences(analysis, incident).join(" "),
        }
    }
}

fn name(analysis: &Analysis, peer: PeerId) -> String {
    printable(&analysis.header().profile.peers[peer].name)
}

fn ms(span: Span) -> String {
    format!("{:.0} ms", span.as_ms())
}

/// Names the peers that an incident struck, as in "pc and phone" or "5 peers".
pub fn struck(analysis: &Analysis, incident: &Incident) -> String {
    let mut names: Vec<_> = incident.losses.iter().map(|&(peer, _)| name(analysis, peer)).collect();
    match names.pop() {
        Some(last) if names.is_empty() => last,
        Some(last) if names.len() < MOST_NAMED => format!("{} and {last}", names.join(", ")),
        _ => format!("{} peers", incident.losses.len()),
    }
}

/// Says what was lost and what was late in one direction, or returns `None` if nothing was.
fn trouble(analysis: &Analysis, trouble: &PacketTrouble) -> Option<String> {
    let way = format!("from {} to {}", name(analysis, trouble.from), name(analysis, trouble.to));
    let verb = |count: u64| if count == 1 { "was" } else { "were" };
    let lost = trouble.lost.filter(|&lost| lost > 0).map(|lost| {
        let bound = if trouble.lost_is_a_bound { "up to " } else { "" };
        format!("{bound}{} {way} {} lost", counted(lost, "packet"), verb(lost))
    });
    let late = trouble.late.filter(|&late| late > 0).zip(trouble.slowest);
    match (lost, late) {
        (Some(lost), Some((late, slowest))) => {
            Some(format!("{lost}, and {late} came late (up to {})", ms(slowest)))
        }
        (None, Some((late, slowest))) => {
            Some(format!("{} {way} came late (up to {})", counted(late, "packet"), ms(slowest)))
        }
        (lost, None) => lost,
    }
}

/// Says what the network did to the awaited commands.
fn what_the_network_did(analysis: &Analysis, incident: &Incident) -> String {
    let awaited = incident.waiting_for.map_or("another peer".into(), |peer| name(analysis, peer));
    let what = if incident.margin == Margin::Buffer { "ticks" } else { "commands" };
    let Some(directions) = &incident.packets else {
        let remedy = if analysis.header().has_own_netcode() {
            "To see the packets, record packet_sent and packet_arrived on every player, in one capture."
        } else {
            "The capture does not say what became of the packets."
        };
        return format!("The {what} of {awaited} did not come in time. {remedy}");
    };
    let troubles: Vec<_> = directions.iter().filter_map(|direction| trouble(analysis, direction)).collect();
    let are_timed = incident.packets_late().is_some();
    let sentence = if troubles.len() > MOST_NAMED {
        let lost = incident.packets_lost().filter(|&lost| lost > 0).map(|lost| format!("{lost} were lost"));
        let late = incident.packets_late().filter(|&late| late > 0).map(|late| format!("{late} came late"));
        let counts: Vec<_> = lost.into_iter().chain(late).collect();
        let bound = if incident.lost_is_a_bound() { "up to " } else { "" };
        format!("Of the packets in {} directions, {bound}{}.", troubles.len(), counts.join(" and "))
    } else if !troubles.is_empty() {
        let text = troubles.join("; ");
        format!("{}.", text.strip_prefix("up to").map_or(text.clone(), |rest| format!("Up to{rest}")))
    } else if are_timed {
        format!(
            "The {what} of {awaited} came too late, although no single packet is known to have been lost or to have \
             taken longer than the {} allows for.",
            incident.margin.name()
        )
    } else {
        format!("The {what} of {awaited} came late, and no packet was lost.")
    };
    if are_timed { sentence } else { format!("{sentence} The capture cannot say which packets were late.") }
}

/// Says what caused an incident.
fn why(analysis: &Analysis, incident: &Incident) -> String {
    let (peer, hitch) = incident.origin;
    let origin = name(analysis, peer);
    let rest = if incident.waiting_for.is_some() { ", and that held up the rest" } else { "" };
    match incident.cause {
        Cause::Network => what_the_network_did(analysis, incident),
        Cause::Peer => {
            let late = incident
                .waiting_for
                .map_or("Another peer".into(), |peer| format!("Peer {}", name(analysis, peer)));
            let what = if incident.margin == Margin::Buffer { "ticks" } else { "commands" };
            format!("{late} was running behind, and sent its {what} late.")
        }
        Cause::Freeze if hitch.gap.away > Span::ZERO => {
            format!("The thread of {origin} did not run for {}{rest}.", ms(hitch.gap.away))
        }
        Cause::Freeze => format!("The thread of {origin} did not run{rest}."),
        Cause::Work => format!("A frame's work took {} on {origin}{rest}.", ms(hitch.gap.work)),
        Cause::Rollback => {
            format!(
                "Running ticks again after a wrong guess took {} on {origin}{rest}.",
                ms(hitch.gap.rollback_work)
            )
        }
        Cause::Pacer if analysis.header().has_own_netcode() => format!(
            "The loop of {origin} began no tick for {}, with no stall or slow tick recorded{rest}.",
            ms(hitch.gap.length)
        ),
        Cause::Pacer => {
            format!(
                "The timer or display of {origin} gave no frame for its tick in {}{rest}.",
                ms(hitch.gap.length)
            )
        }
        Cause::Adjustment => format!("Drift control slowed {origin} down{rest}."),
    }
}

/// Says whether a longer command delay or buffer would have helped. Returns `None` if that is not known.
fn remedy(incident: &Incident) -> Option<String> {
    let setting = incident.margin.name();
    match (incident.delay_ticks_needed, incident.cause) {
        (Some(ticks), _) => {
            let had = incident.delay_ticks.map(|had| format!("; the run had {had}")).unwrap_or_default();
            Some(format!("A {setting} of {} would have covered it{had}.", counted(ticks.into(), "tick")))
        }
        // A buffer hides the server's own hitches, if it is long enough.
        (None, _) if incident.margin == Margin::Buffer && incident.origin.0 == HOST => None,
        (None, Cause::Freeze | Cause::Work | Cause::Pacer) => {
            Some(format!("No {setting} would have prevented it."))
        }
        (None, Cause::Rollback) => Some("A longer command delay makes rollbacks shallower.".into()),
        (None, Cause::Network | Cause::Peer | Cause::Adjustment) => None,
    }
}

/// Describes an incident in a few sentences: who lost how much time, why, and which delay would have covered it.
pub fn sentences(analysis: &Analysis, incident: &Incident) -> Vec<String> {
    let up_to = if incident.losses.len() > 1 { "up to " } else { "" };
    let repeated = match incident.hitch_count {
        count if count > incident.losses.len() => {
            format!(
                " in {count} hitches over {:.1} s",
                (incident.during.end - incident.during.start).as_secs()
            )
        }
        _ => String::new(),
    };
    let what = format!(
        "At {:.2} s (tick {}), {} lost {up_to}{}{repeated}.",
        incident.during.start.as_secs(),
        incident.tick,
        struck(analysis, incident),
        ms(incident.lost())
    );
    let unfinished = incident.is_unfinished.then(|| "It had not ended when the record did.".to_owned());
    let too_slow = incident.link_too_slow.map(|quickest| {
        format!(
            "The link itself is too slow for the command delay: at best, the commands take {}.",
            ms(quickest)
        )
    });
    [what, why(analysis, incident)]
        .into_iter()
        .chain(too_slow)
        .chain(unfinished)
        .chain(remedy(incident))
        .collect()
}

/// The column headers for [`cells`].
pub const HEADERS: [&str; 8] =
    ["at", "time lost", "peers", "cause", "waited for", "packets lost", "packets late", "ticks needed"];

/// Formats an incident as table cells, in the order of [`HEADERS`].
pub fn cells(analysis: &Analysis, incident: &Incident) -> Vec<String> {
    let count = |count: Option<u64>| count.map_or(figure::NO_DATA.into(), |count| count.to_string());
    let bound = if incident.lost_is_a_bound() { "up to " } else { "" };
    vec![
        format!("{:.2} s", incident.during.start.as_secs()),
        ms(incident.lost()),
        struck(analysis, incident),
        incident.cause.to_string(),
        incident.waiting_for.map(|peer| name(analysis, peer)).unwrap_or_default(),
        format!("{bound}{}", count(incident.packets_lost())),
        count(incident.packets_late()),
        incident.delay_ticks_needed.map(|ticks| counted(ticks.into(), "tick")).unwrap_or_default(),
    ]
}

/// The result of `explain`. The field names are the JSON keys.
#[derive(Serialize)]
pub struct Explanation {
    source: Source,
    /// Whether the figures were simulated or measured, and what was emulated, in words.
    provenance: String,
    incidents: Vec<IncidentSummary>,
    /// Sentences on what the list leaves out.
    notes: Vec<String>,
}

impl Explanation {
    /// Explains all the incidents after the warm-up, or those within a second of the time `at`.
    pub fn new(analysis: &Analysis, summary: &Summary, at: Option<Time>) -> Self {
        let all = analysis.incidents();
        let is_wanted = |incident: &&Incident| match at {
            Some(at) => incident.overlaps(&(at - NEAR..at + NEAR)),
            None => !incident.is_in_warmup,
        };
        let incidents: Vec<_> =
            all.iter().filter(is_wanted).map(|each| IncidentSummary::of(analysis, each)).collect();
        let mut notes = Vec::new();
        if let Some(at) = at.filter(|_| incidents.is_empty()) {
            notes.push(format!("No peer hitched within a second of {:.2} s.", at.as_secs()));
            let distance = |incident: &&Incident| (incident.during.start - at).max(at - incident.during.end);
            let nearest = all.iter().min_by_key(distance).map(|incident| incident.during.start.as_secs());
            notes.extend(nearest.map(|seconds| format!("The nearest incident is at {seconds:.2} s.")));
        } else if at.is_none() {
            if incidents.is_empty() {
                notes.push("There is no incident.".into());
            }
            if all.len() > incidents.len() {
                let count = counted((all.len() - incidents.len()) as u64, "incident");
                notes.push(format!("Left out: {count} in the warm-up. --at shows those too."));
            }
        }
        if let Some(from) = analysis.incidents_known_from() {
            notes.push(format!(
                "There were too many hitches to keep, and some before {:.0} s are left out.",
                from.as_secs()
            ));
        }
        // Incidents are hitches, so their absence must not read as a clean bill of health.
        let is_unexplained = incidents.is_empty() && at.is_none() && summary.smooth != Some(true);
        if is_unexplained || summary.has_finding() || !summary.complete {
            notes.extend(super::verdict::headlines(summary).into_iter().map(|(_, text)| text));
        }
        notes.extend(words::caveats(summary));
        Self { source: summary.source, provenance: words::provenance(summary), incidents, notes }
    }

    pub fn text(&self) -> String {
        let mut parts = listed(&self.incidents);
        parts.extend(self.notes.iter().map(|note| printable(note)));
        parts.push(format!("{}.", self.provenance));
        parts.join("\n\n")
    }
}

/// Lists the worst of `incidents` as numbered paragraphs, under a line that says how many there are.
pub fn listed(incidents: &[IncidentSummary]) -> Vec<String> {
    let head = match incidents.len() {
        0 => return Vec::new(),
        1 => "1 incident:".into(),
        count if count <= LISTED => format!("{count} incidents, worst first:"),
        count => format!("The worst {LISTED} of {count} incidents (`explain --json` has them all):"),
    };
    let paragraphs =
        incidents.iter().take(LISTED).zip(1..).map(|(each, place)| format!("{place}. {}", each.text));
    [head].into_iter().chain(paragraphs).collect()
}
