//! The points and guide lines of the charts that plot a run over time.

use super::axis::covering;
use crate::analysis::metrics::{Chart, Guides};
use crate::analysis::{Analysis, Bucket, Line, Quantity};
use crate::model::units::{Interval, PeerId};
use crate::report::figure;
use std::ops::Range;

/// One peer's data in one chart. Each point is a time in seconds and a value.
pub struct Points {
    pub peer: PeerId,
    pub line: Vec<[f64; 2]>,
    /// The chart's second series, which is drawn as separate markers.
    pub dots: Vec<[f64; 2]>,
    pub hitches: Vec<[f64; 2]>,
}

/// A dashed reference line in a chart, such as the nominal interval.
pub struct Guide {
    pub name: &'static str,
    /// Whether crossing this line is bad, as with the hitch threshold.
    pub is_a_limit: bool,
    pub points: Vec<[f64; 2]>,
}

/// Everything needed to draw one chart over one range of time.
pub struct Plotted {
    pub peers: Vec<Points>,
    pub guides: Vec<Guide>,
    /// The range of the vertical axis.
    pub height: Range<f64>,
    /// The value of greatest magnitude that falls outside the vertical axis, if any does.
    pub beyond: Option<f64>,
    /// Whether no data falls within the range of time.
    pub is_empty: bool,
}

/// Turns each pixel column into points for its minimum and maximum, so that no spike is lost when zoomed out.
fn extremes(buckets: Vec<Bucket>) -> Vec<[f64; 2]> {
    let mut points: Vec<[f64; 2]> = Vec::with_capacity(buckets.len());
    for Bucket { time, min, max } in buckets {
        points.push([time, min.into()]);
        if max > min {
            points.push([time, max.into()]);
        }
    }
    points
}

/// Builds a stepped line over the time `range`, in seconds. In each segment of the run, its height is what `value`
/// returns for that segment's tick interval.
fn by_interval(analysis: &Analysis, range: &Range<f64>, value: impl Fn(Interval) -> f64) -> Vec<[f64; 2]> {
    let segments = analysis.segments();
    let ends = segments.iter().skip(1).map(|next| next.from.as_secs()).chain([f64::MAX]);
    let visible = segments
        .iter()
        .zip(ends)
        .filter(|(segment, end)| segment.from.as_secs() <= range.end && *end >= range.start);
    visible
        .flat_map(|(segment, end)| {
            [segment.from.as_secs().max(range.start), end.min(range.end)]
                .map(|x| [x, value(segment.settings.interval)])
        })
        .collect()
}

impl Chart {
    /// Returns the symbol of the unit on the chart's vertical axis.
    pub fn unit(&self) -> &'static str {
        self.line.unit().symbol()
    }

    /// Returns the chart's legend. For drift and one-way delays, it adds the most by which the values can be wrong because the peers'
    /// clocks are not exactly aligned.
    pub fn key(&self, analysis: &Analysis) -> String {
        let is_drift = self.line == Line::Of(Quantity::Drift);
        let is_one_way = self.line == Line::Of(Quantity::OneWay);
        let is_server_paced = analysis.header().profile.settings.protocol.description().is_server_paced();
        let legend = if is_drift && is_server_paced {
            "against the server; a client is steadily behind"
        } else if is_one_way && analysis.header().profile.peers.len() > 2 {
            "lines: to each peer; markers: from it to the host"
        } else {
            self.legend
        };
        match analysis.clock_uncertainty().filter(|bound| (is_drift || is_one_way) && bound.0 > 0) {
            Some(bound) => {
                format!("{legend}; if the link is lopsided, off by up to {}", figure::ms(Some(bound.as_ms())))
            }
            None => legend.into(),
        }
    }

    /// Computes the chart over `range`, in seconds, at a width of `columns` pixels, for the peers that `shows` accepts.
    pub fn plot(
        &self,
        analysis: &Analysis,
        range: &Range<f64>,
        columns: usize,
        shows: impl Fn(PeerId) -> bool,
    ) -> Plotted {
        let peers: Vec<_> = analysis
            .lanes()
            .filter(|(peer, _)| shows(*peer))
            .map(|(peer, lane)| {
                let points =
                    |line: Line, columns: usize| extremes(lane.line(line).view(range.clone(), columns));
                let dots = self.markers.map_or(Vec::new(), |(line, _)| points(line, columns.div_ceil(4)));
                let hitches = if self.guides == Guides::IntervalAndHitches {
                    points(Line::Hitch, columns.div_ceil(4))
                } else {
                    Vec::new()
                };
                Points { peer, line: points(self.line, columns), dots, hitches }
            })
            .collect();
        let guide = |name, is_a_limit, points| Guide { name, is_a_limit, points };
        let guides = match self.guides {
            Guides::IntervalAndHitches => vec![
                guide("interval", false, by_interval(analysis, range, |interval| interval.span().as_ms())),
                guide(
                    "hitch threshold",
                    true,
                    by_interval(analysis, range, |interval| interval.hitch_threshold().as_ms()),
                ),
            ],
            Guides::None => Vec::new(),
            Guides::Zero => vec![guide("zero", false, vec![[range.start, 0.0], [range.end, 0.0]])],
        };
        let guided = || guides.iter().flat_map(|guide| &guide.points).map(|point| point[1]);
        let data = peers.iter().flat_map(|peer| [&peer.line, &peer.dots, &peer.hitches]).flatten();
        let visible: Vec<_> = data.filter(|point| range.contains(&point[0])).map(|point| point[1]).collect();
        // Limit the vertical range, so that one outage does not flatten the rest. `beyond` reports what is cut off.
        let limits = match self.line {
            _ if self.guides == Guides::IntervalAndHitches => {
                0.0..guided().map(|value| value * 4.0).fold(1.0, f64::max)
            }
            Line::Requested => {
                peers.iter().flat_map(|peer| &peer.line).fold(-10.0..10.0, |limits: Range<f64>, point| {
                    limits.start.min(point[1] * 1.1)..limits.end.max(point[1] * 1.1)
                })
            }
            _ => f64::MIN..f64::MAX,
        };
        let height = covering(
            self.smallest_range.clone(),
            visible.iter().map(|value| value.clamp(limits.start, limits.end)).chain(guided()),
        );
        let outside = visible.iter().copied().filter(|value| !height.contains(value));
        let beyond = outside.max_by(|a, b| a.abs().total_cmp(&b.abs()));
        Plotted { peers, guides, height, beyond, is_empty: visible.is_empty() }
    }
}

/// Yields the index of each point that should be joined to the point before it, given their `x` positions in pixels. An
/// unusually wide gap is left open, because a line across it would suggest values that were never measured.
pub fn pieces(x: &[f32]) -> impl Iterator<Item = usize> {
    let width = |index: usize| x[index] - x[index - 1];
    let usual = move |index: usize| {
        (index.saturating_sub(3).max(1)..(index + 4).min(x.len()))
            .filter(|&near| near != index)
            .map(width)
            .fold(0.0, f32::max)
    };
    (1..x.len()).filter(move |&index| width(index) < 12.0 || width(index) < 5.0 * usual(index))
}
