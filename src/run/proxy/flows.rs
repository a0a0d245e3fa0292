//! Each client's link and counts. A flow is the traffic of one UDP client, or of one TCP connection.

use super::addresses::Route;
use crate::analysis::{Distribution, Stats};
use crate::engine::link::Network;
use crate::formats::profile::Profile;
use crate::model::settings::{LinkSettings, named};
use crate::model::units::{HOST, PeerId, Span};
use crate::platform::lock;
use serde::Serialize;
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

/// The most UDP clients at one time, and the most TCP connections.
pub const MAX_FLOWS: usize = 256;
/// The most flows that have ended whose figures are kept.
const ENDED_FLOWS_KEPT: usize = 1_000;

named!(
    /// The protocol of a flow.
    Carrier { Udp = "udp", Tcp = "tcp" }
);

/// A direction of a flow. Up is from the client to the target.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Up,
    Down,
}

/// What the proxy did in one direction of a flow. The field names are the JSON keys.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct WayFigures {
    /// The datagrams that came in or, over TCP, the pieces in which the stream was read.
    pub packets: u64,
    /// Their bytes, without any headers.
    pub bytes: u64,
    /// How many of the datagrams the proxy dropped, for any reason. TCP loses nothing.
    pub lost: u64,
    /// How many of those exceeded the link's MTU.
    pub too_large: u64,
    /// How many of those the link would have carried, but the proxy had no room for or could not send.
    pub overflowed: u64,
    /// The measured time from a packet's arrival until it was sent on.
    pub delay_ms: Option<Stats>,
}

/// What the proxy did for one flow.
#[derive(Clone, Debug, Serialize)]
pub struct FlowFigures {
    pub client: SocketAddr,
    pub protocol: Carrier,
    /// False once a connection has closed, or a silent client has been forgotten.
    pub open: bool,
    pub up: WayFigures,
    pub down: WayFigures,
}

/// Counts of what went wrong besides the link's own doing.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Mishaps {
    /// The datagrams and connections of new clients that were turned away, because the proxy was full.
    pub turned_away: u64,
    /// How often the target refused a datagram or a connection, or could not be reached.
    pub target_refusals: u64,
    /// The flows that ended so long ago that they are no longer listed.
    pub unlisted_flows: u64,
}

/// What a proxy has done. The field names are the JSON keys.
#[derive(Clone, Debug, Serialize)]
pub struct ProxyFigures {
    #[serde(flatten)]
    pub route: Route,
    /// Always `emulated`: the packets are real, and what happened to them comes from a model.
    pub link_is: &'static str,
    pub duration_ms: f64,
    /// The settings that all clients' links share, without the changes that the profile's events make.
    pub link: LinkSettings,
    /// The presets and recordings that the links use.
    pub models: Vec<String>,
    /// What the profile adds for single clients, and at given times.
    pub planted: Vec<String>,
    #[serde(flatten)]
    pub mishaps: Mishaps,
    /// In the order in which they began.
    pub flows: Vec<FlowFigures>,
}

/// The running counts of one direction of a flow.
#[derive(Default)]
pub struct Counts {
    pub figures: WayFigures,
    pub delays: Distribution,
    /// The memory that this direction's delayed datagrams take.
    pub waiting_bytes: usize,
}

/// One client's link and counts.
pub struct Flow {
    /// The flow's place among all flows so far.
    number: u64,
    client: SocketAddr,
    carrier: Carrier,
    /// The peer of the profile whose link this client has. The target stands for the host.
    joiner: PeerId,
    pub network: Mutex<Network>,
    counts: [Mutex<Counts>; 2],
}

impl Flow {
    /// The sender and the receiver, in the link model, of the packets that go this `way`.
    pub fn ends(&self, way: Way) -> (PeerId, PeerId) {
        if way == Way::Up { (self.joiner, HOST) } else { (HOST, self.joiner) }
    }

    pub fn counts(&self, way: Way) -> MutexGuard<'_, Counts> {
        lock(&self.counts[way as usize])
    }

    /// Counts a packet of `bytes` that has come in.
    pub fn count_packet(&self, way: Way, bytes: usize) {
        let figures = &mut self.counts(way).figures;
        figures.packets += 1;
        figures.bytes += bytes as u64;
    }

    fn figures(&self, open: bool) -> FlowFigures {
        let [up, down] = [Way::Up, Way::Down].map(|way| {
            // The percentiles are worked out from a copy, so that no packet has to wait for them.
            let (figures, delays) = {
                let counts = self.counts(way);
                (counts.figures, counts.delays.clone())
            };
            WayFigures { delay_ms: delays.stats(), ..figures }
        });
        FlowFigures { client: self.client, protocol: self.carrier, open, up, down }
    }
}

struct Table {
    /// The profile that a new client's link is made from.
    profile: Profile,
    /// How many flows each carrier has had.
    begun: [u64; 2],
    open: Vec<Arc<Flow>>,
    /// The figures of the flows that have ended, each with the flow's number.
    ended: VecDeque<(u64, FlowFigures)>,
    mishaps: Mishaps,
}

/// All the flows of a proxy.
pub struct Flows(Mutex<Table>);

impl Flows {
    pub fn new(profile: Profile) -> Self {
        let mishaps = Mishaps::default();
        Self(Mutex::new(Table { profile, begun: [0; 2], open: Vec::new(), ended: VecDeque::new(), mishaps }))
    }

    /// Begins a flow, or returns `None` if there are too many. Clients take the links of the profile's joiners in turn,
    /// and each round of them has the next seed.
    pub fn open(&self, client: SocketAddr, carrier: Carrier) -> Option<Arc<Flow>> {
        let mut table = lock(&self.0);
        if table.open.iter().filter(|flow| flow.carrier == carrier).count() == MAX_FLOWS {
            table.mishaps.turned_away += 1;
            return None;
        }
        let index = table.begun[carrier as usize];
        let joiners = table.profile.peers.len() as u64 - 1;
        let profile = Profile { seed: table.profile.seed + index / joiners, ..table.profile.clone() };
        let flow = Arc::new(Flow {
            number: table.begun.iter().sum(),
            client,
            carrier,
            joiner: PeerId(1 + (index % joiners) as usize),
            network: Mutex::new(profile.with_classes_drawn().network()),
            counts: Default::default(),
        });
        table.begun[carrier as usize] += 1;
        table.open.push(Arc::clone(&flow));
        Some(flow)
    }

    /// Ends a flow, and keeps only its figures.
    pub fn close(&self, flow: &Flow) {
        let figures = flow.figures(false);
        let mut table = lock(&self.0);
        table.open.retain(|other| other.number != flow.number);
        table.ended.push_back((flow.number, figures));
        if table.ended.len() > ENDED_FLOWS_KEPT {
            table.ended.pop_front();
            table.mishaps.unlisted_flows += 1;
        }
    }

    pub fn note_turned_away(&self) {
        lock(&self.0).mishaps.turned_away += 1;
    }

    pub fn note_target_refusal(&self) {
        lock(&self.0).mishaps.target_refusals += 1;
    }

    pub fn link(&self) -> LinkSettings {
        lock(&self.0).profile.link
    }

    pub fn change(&self, change: LinkSettings) {
        let mut table = lock(&self.0);
        table.profile.link = change.over(table.profile.link);
        for flow in &table.open {
            lock(&flow.network).change(None, change);
        }
    }

    pub fn figures(&self, route: Route, duration: Span) -> ProxyFigures {
        let table = lock(&self.0);
        let (link, models, mishaps) = (table.profile.link, table.profile.link_models(), table.mishaps);
        let planted = table.profile.planted_on_links();
        let (open, mut flows) = (table.open.clone(), Vec::from(table.ended.clone()));
        drop(table);
        flows.extend(open.iter().map(|flow| (flow.number, flow.figures(true))));
        flows.sort_by_key(|(number, _)| *number);
        let flows = flows.into_iter().map(|(_, figures)| figures).collect();
        ProxyFigures {
            route,
            link_is: "emulated",
            duration_ms: duration.as_ms(),
            link,
            models,
            planted,
            mishaps,
            flows,
        }
    }
}
