//! The timeline: an overview of the run, the plots and the lanes, all on one time axis with one cursor.

use super::chart::{self, Look, TITLE_HEIGHT};
use super::lanes::{self, LANE_HEIGHT, PacketLanes};
use super::overlay::{self, Scale};
use super::selection::{self, Selection, time_at};
use super::time_axis::TimeAxis;
use super::{readout, theme};
use crate::analysis::metrics::Chart;
use crate::analysis::{Analysis, Incident};
use crate::model::units::text::printable;
use crate::model::units::{HOST, MAX_PEERS, PeerId, WithPeerIds};
use eframe::egui::{Rect, Response, RichText, Role, Sense, Ui, WidgetInfo, vec2};

const OVERVIEW_HEIGHT: f32 = 22.0;
const SMALLEST_PLOT: f32 = 28.0;
/// How near to an incident a click has to be, in points.
const CLICK_REACH: f64 = 10.0;
/// With more peers than this, the one in focus is drawn brightly and the rest faintly, and only its packets are shown.
const FEW_PEERS: usize = 3;

/// Which parts of the timeline to draw, and in how much room.
pub struct Parts<'a> {
    pub charts: &'a [&'a Chart],
    pub has_overview: bool,
    pub has_lanes: bool,
    pub height: f32,
}

/// The state of a run's timeline: the time in view, the selection, and which peers are shown.
#[derive(Default)]
pub struct Plots {
    pub axis: TimeAxis,
    pub selection: Selection,
    /// Whether the selection has changed since the inspector and the tables last followed it.
    pub selection_is_new: bool,
    /// The peer that the user or the selected incident has singled out.
    focus: Option<PeerId>,
    /// The peer that the verdict is about, which is in focus unless another has been singled out.
    pub blamed: Option<PeerId>,
    /// Whether the next drag selects a range, as it does with Shift held. Fingers need this.
    pub drag_selects: bool,
    /// The time at which the drag that is selecting a range began, in seconds.
    selecting_from: Option<f64>,
    /// Whether the user has hidden each peer.
    hidden: [bool; MAX_PEERS],
    packet_lanes: PacketLanes,
}

impl Plots {
    pub fn select(&mut self, selection: Selection) {
        self.focus = selection.incident().map(selection::blamed).or(self.focus);
        self.selection = selection;
        self.selection_is_new = true;
    }

    /// Selects an incident, and moves the time axis to show it.
    pub fn go_to_incident(&mut self, incident: &Incident) {
        self.axis.go_to(incident.during.start.as_secs()..incident.during.end.as_secs());
        self.select(Selection::Incident(Box::new(incident.clone())));
    }

    /// Selects the range between two times in seconds, and works out its figures.
    pub fn select_range(&mut self, analysis: &Analysis, [from, to]: [f64; 2]) {
        let during = time_at(from.min(to).max(0.0))..time_at(from.max(to));
        self.select(Selection::Range { figures: analysis.range(during.clone()), during });
    }

    /// Shows each peer's name as a button in its colour. A click hides or shows that peer in the plots.
    pub fn legend(&mut self, ui: &mut Ui, analysis: &Analysis, me: Option<PeerId>) {
        for (peer, player) in analysis.header().profile.peers.iter().with_peer_ids() {
            let note = if self.hidden[peer] {
                " (hidden)"
            } else if me == Some(peer) {
                " (here)"
            } else {
                ""
            };
            let name = RichText::new(format!("{}{note}", printable(&player.name))).color(theme::colour(peer));
            let button =
                theme::button(ui, name).fill(theme::palette().screen).stroke((1.0, theme::colour(peer)));
            if ui.add(button).on_hover_text("Hide or show this peer in the plots").clicked() {
                self.hidden[peer] = !self.hidden[peer];
            }
        }
    }

    /// The peers that are not hidden, with the one in focus first.
    fn shown_peers(&self, analysis: &Analysis) -> Vec<PeerId> {
        let mut peers: Vec<_> =
            analysis.lanes().map(|(peer, _)| peer).filter(|&peer| !self.hidden[peer]).collect();
        peers.sort_by_key(|&peer| Some(peer) != self.focus.or(self.blamed));
        peers
    }

    /// The directions whose packets get a lane. Of many peers, they are the two between the peer in focus and the peer
    /// that the selected incident's packets went to, or else the host.
    fn shown_directions(&self, analysis: &Analysis, peers: &[PeerId]) -> Vec<(PeerId, PeerId)> {
        let all = analysis.packet_log().into_iter().flat_map(|log| log.directions());
        let mut directions: Vec<_> =
            all.filter(|(from, to)| peers.contains(from) && peers.contains(to)).collect();
        if peers.len() > FEW_PEERS {
            let troubles = self
                .selection
                .incident()
                .and_then(|incident| incident.packets.as_deref())
                .unwrap_or_default();
            let receiver = troubles.iter().find(|trouble| trouble.from == peers[0]).map(|trouble| trouble.to);
            let pair = [peers[0], receiver.unwrap_or(if peers[0] == HOST { peers[1] } else { HOST })];
            directions.retain(|(from, to)| pair.contains(from) && pair.contains(to));
        }
        directions
    }

    /// Draws the timeline, and follows what the pointer does on it. `incidents` must be sorted worst first.
    pub fn show(&mut self, ui: &mut Ui, analysis: &Analysis, incidents: &[Incident], parts: &Parts<'_>) {
        // Columns stretch what is in them, which would leave no margin for the names.
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            self.draw(ui, analysis, incidents, parts);
        });
    }

    fn draw(&mut self, ui: &mut Ui, analysis: &Analysis, incidents: &[Incident], parts: &Parts<'_>) {
        let peers = self.shown_peers(analysis);
        let directions = self.shown_directions(analysis, &peers);
        let margins = if ui.available_width() < 520.0 { [56.0, 36.0] } else { [104.0, 56.0] };
        let across = ui.cursor().left() + margins[0]..=ui.cursor().left() + ui.available_width() - margins[1];
        let scale = Scale { seconds: self.axis.range(), across: across.into() };
        let lane_rows = if parts.has_lanes { directions.len().max(1) + peers.len() } else { 0 };
        let fixed_height = LANE_HEIGHT * (lane_rows + 2) as f32
            + TITLE_HEIGHT * (parts.charts.len() + usize::from(parts.has_lanes)) as f32
            + if parts.has_overview { OVERVIEW_HEIGHT } else { 0.0 };
        let look = Look {
            seconds: scale.seconds.clone(),
            height: ((parts.height - fixed_height) / parts.charts.len().max(1) as f32).max(SMALLEST_PLOT),
            margins,
            peers: &peers,
            dims_the_rest: peers.len() > FEW_PEERS && self.focus.or(self.blamed).is_some(),
            shows_peaks: self.selection.incident().is_some(),
        };
        if parts.has_overview {
            self.overview(ui, analysis, &scale);
        }
        let top = ui.cursor().top();
        let mut drawn = Vec::new();
        let mut areas = Vec::new();
        for &chart in parts.charts {
            let (area, plotted) = chart::show(ui, chart, analysis, &look);
            overlay::marks(ui, area, &scale, analysis);
            drawn.push((chart, plotted));
            areas.push(area);
        }
        let mut peer_lanes = Vec::new();
        if parts.has_lanes {
            chart::title(ui, margins[0], "Packets and peers", None, lanes::LEGEND);
            let lanes_top = ui.cursor().top();
            if directions.is_empty() {
                lanes::no_packets(ui, &scale);
            }
            for &ends in &directions {
                self.packet_lanes.show(ui, &scale, analysis, ends);
            }
            for (peer, _) in analysis.lanes().filter(|(peer, _)| peers.contains(peer)) {
                peer_lanes.push((
                    peer,
                    lanes::peer(ui, &scale, analysis, peer, look.dims_the_rest && peer == peers[0]),
                ));
            }
            areas.push(Rect::from_x_y_ranges(scale.across, lanes_top..=ui.cursor().top()));
        }
        lanes::marks(ui, &scale, analysis);
        let whole = Rect::from_x_y_ranges(scale.across, top..=ui.cursor().top());
        lanes::time_labels(ui, &scale);

        let response = ui.interact(whole, ui.scope_id().with("timeline"), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Plots over time"));
        self.follow_pointer(ui, &response, &scale, analysis);
        if let Some(place) = response.interact_pointer_pos().filter(|_| response.clicked()) {
            let near = selection::worst_near(
                incidents,
                scale.seconds_at(place.x),
                CLICK_REACH * scale.seconds_per_point(),
            );
            self.select(
                near.map_or(Selection::Nothing, |incident| Selection::Incident(Box::new(incident.clone()))),
            );
            self.focus = peer_lanes
                .iter()
                .find(|(_, lane)| lane.contains(place))
                .map(|&(peer, _)| peer)
                .or(self.focus);
        }
        self.shade_selection(ui, &scale, &areas);
        if let Some(pointer) = response.hover_pos() {
            for area in &areas {
                ui.painter_at(*area).vline(
                    pointer.x,
                    area.y_range(),
                    (1.0, theme::palette().text.gamma_multiply(0.6)),
                );
            }
            let (seconds, reach) = (scale.seconds_at(pointer.x), 3.0 * scale.seconds_per_point());
            response.on_hover_ui_at_pointer(|ui| readout::show(ui, analysis, &drawn, &peers, seconds, reach));
        }
    }

    /// Draws the overview. A click or a drag on it moves the plots to that time.
    fn overview(&mut self, ui: &mut Ui, analysis: &Analysis, scale: &Scale) {
        let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), OVERVIEW_HEIGHT), Sense::hover());
        let area = Rect::from_x_y_ranges(scale.across, row.y_range());
        let response = ui.interact(area, ui.scope_id().with("overview"), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "Place in the run"));
        lanes::overview(ui, area, analysis, self.axis.length(), scale);
        if let Some(pointer) = response.interact_pointer_pos() {
            self.axis.centre_on(f64::from((pointer.x - area.left()) / area.width()) * self.axis.length());
        }
        response.on_hover_text("The whole run. A higher bar is a longer hitch. Drag to move through it.");
    }

    fn shade_selection(&self, ui: &Ui, scale: &Scale, areas: &[Rect]) {
        let Some(during) = self.selection.during() else { return };
        let across = scale.x_of(during.start) - 1.0..=scale.x_of(during.end) + 1.0;
        for area in areas {
            let shaded = Rect::from_x_y_ranges(across.clone(), area.y_range());
            ui.painter_at(*area).rect_filled(shaded, 0.0, theme::palette().text.gamma_multiply(0.12));
        }
    }

    /// Zooms, pans or selects a range, according to what the pointer is doing.
    fn follow_pointer(&mut self, ui: &Ui, response: &Response, scale: &Scale, analysis: &Analysis) {
        let Some(pointer) = response.interact_pointer_pos().or(response.hover_pos()) else { return };
        let seconds = scale.seconds_at(scale.across.clamp(pointer.x));
        if response.drag_started() && (self.drag_selects || ui.input(|input| input.modifiers.shift)) {
            let origin = ui.input(|input| input.pointer.press_origin()).unwrap_or(pointer);
            self.selecting_from = Some(scale.seconds_at(origin.x));
            // The range would slide away under the pointer if the view followed the run.
            self.axis.pan(0.0);
        }
        if let Some(from) = self.selecting_from {
            let during = time_at(from.min(seconds))..time_at(from.max(seconds));
            self.selection = Selection::Range { during, figures: None };
            if !response.dragged() {
                self.selecting_from = None;
                self.drag_selects = false;
                self.select_range(analysis, [from, seconds]);
            }
            return;
        }
        let (pinch, wheel) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta));
        let zoom = f64::from(pinch * (wheel.y / 200.0).exp());
        let drag = f64::from(response.drag_delta().x + wheel.x);
        if zoom != 1.0 {
            self.axis.zoom(zoom, seconds);
        }
        if drag != 0.0 {
            self.axis.pan(-drag * scale.seconds_per_point());
        }
    }

    /// Whether the user is dragging out a range.
    pub fn is_selecting(&self) -> bool {
        self.selecting_from.is_some()
    }

    /// Shows the buttons that move the view and select a range.
    pub fn controls(&mut self, ui: &mut Ui, running: bool) {
        let select = theme::button(ui, "Select a range").selected(self.drag_selects);
        if ui.add(select).on_hover_text("Then drag across the plots. Shift and drag does the same.").clicked()
        {
            self.drag_selects = !self.drag_selects;
        }
        self.axis.controls(ui, running);
    }
}
