//! What the plots show, the same in the app and in HTML.

use super::figure;
use crate::analysis::{Analysis, Bucket, Line, Mark, Quantity};
use crate::results::Spread;
use crate::units::{Interval, PeerId, Time, text::printable};
use std::ops::Range;

pub struct Chart {
    pub title: &'static str,
    key: &'static str,
    pub unit: &'static str,
    pub line: Line,
    /// A second quantity, drawn as each peer's marker.
    dots: Option<Line>,
    /// The axis always covers this, so that noise does not look like trouble.
    least: Range<f64>,
    pub waiting_for: &'static str,
}

pub const CHARTS: [Chart; 4] = [
    Chart {
        title: "Frame interval",
        key: "dashed: interval; red: hitch threshold; ×: a hitch, at its gap between ticks",
        unit: "ms",
        line: Line::FrameInterval,
        dots: None,
        least: 0.0..1.0,
        waiting_for: "No frames here",
    },
    Chart {
        title: "Drift",
        key: "+ is ahead of the others",
        unit: "ms",
        line: Line::Drift,
        dots: None,
        least: -2.0..2.0,
        waiting_for: "Drift needs the ticks of two peers, and they have not come",
    },
    Chart {
        title: "Round trips",
        key: "lines: packets; markers: commands",
        unit: "ms",
        line: Line::RoundTrip,
        dots: Some(Line::CommandRoundTrip),
        least: 0.0..1.0,
        waiting_for: "No datagram has been answered here",
    },
    Chart {
        title: "Adjustments",
        key: "+ is faster; lines: requested, with catching up; markers: achieved",
        unit: "%",
        line: Line::Requested,
        dots: Some(Line::Achieved),
        least: -1.0..1.0,
        waiting_for: "No ticks here",
    },
];

/// One peer's points in one plot.
pub struct Points {
    pub peer: PeerId,
    pub line: Vec<[f64; 2]>,
    pub dots: Vec<[f64; 2]>,
    pub hitches: Vec<[f64; 2]>,
}

/// A dashed line to read the others against.
pub struct Guide {
    pub name: &'static str,
    pub is_a_limit: bool,
    pub points: Vec<[f64; 2]>,
}

/// One plot over one stretch of time.
pub struct Plotted {
    pub peers: Vec<Points>,
    pub guides: Vec<Guide>,
    pub height: Range<f64>,
    /// The furthest of the values that leave the plot.
    pub beyond: Option<f64>,
    pub is_empty: bool,
}

/// Both ends of each column, so that no spike is lost.
fn extremes(buckets: Vec<Bucket>) -> Vec<[f64; 2]> {
    let mut points: Vec<[f64; 2]> = Vec::with_capacity(buckets.len());
    for Bucket { time, min, max } in buckets {
        points.push([time, min.into()]);
        points.extend((max > min).then_some([time, max.into()]));
    }
    points
}

/// A line that steps wherever the interval changes.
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

/// Widens a range to round numbers, so that the axis holds still while the data wobbles.
fn rounded(range: Range<f64>) -> Range<f64> {
    let step = 10_f64.powf(((range.end - range.start) / 2.5).log10().floor());
    let margin = (range.end - range.start) * 0.04;
    let start = if range.start == 0.0 { 0.0 } else { ((range.start - margin) / step).floor() * step };
    let end = ((range.end + margin) / step).ceil() * step;
    // A little more, so that the outermost labels are not cut in half.
    start - (end - start) * 0.07..end + (end - start) * 0.07
}

impl Chart {
    /// What its lines and markers mean.
    pub fn key(&self, analysis: &Analysis) -> String {
        match analysis.clock_uncertainty().filter(|bound| self.line == Line::Drift && bound.0 > 0) {
            Some(bound) => format!(
                "{}; if the link is lopsided, off by up to {}",
                self.key,
                figure::ms(Some(bound.as_ms()))
            ),
            None => self.key.into(),
        }
    }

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
                let dots = self.dots.map_or(Vec::new(), |line| points(line, columns.div_ceil(4)));
                let hitches = if self.line == Line::FrameInterval {
                    points(Line::Hitch, columns.div_ceil(4))
                } else {
                    Vec::new()
                };
                Points { peer, line: points(self.line, columns), dots, hitches }
            })
            .collect();
        let guide = |name, is_a_limit, points| Guide { name, is_a_limit, points };
        let guides = match self.line {
            Line::FrameInterval => vec![
                guide("interval", false, by_interval(analysis, range, |interval| interval.span().as_ms())),
                guide(
                    "hitch threshold",
                    true,
                    by_interval(analysis, range, |interval| interval.hitch_threshold().as_ms()),
                ),
            ],
            Line::RoundTrip => Vec::new(),
            _ => vec![guide("zero", false, vec![[range.start, 0.0], [range.end, 0.0]])],
        };
        let guided = || guides.iter().flat_map(|guide| &guide.points).map(|point| point[1]);
        let data = peers.iter().flat_map(|peer| [&peer.line, &peer.dots, &peer.hitches]).flatten();
        let visible: Vec<_> = data.filter(|point| range.contains(&point[0])).map(|point| point[1]).collect();
        // One outage must not flatten everything else. What is cut off is written at the edge.
        let most = match self.line {
            Line::FrameInterval => 0.0..guided().map(|value| value * 4.0).fold(1.0, f64::max),
            Line::Requested => {
                peers.iter().flat_map(|peer| &peer.line).fold(-10.0..10.0, |most: Range<f64>, point| {
                    most.start.min(point[1] * 1.1)..most.end.max(point[1] * 1.1)
                })
            }
            _ => f64::MIN..f64::MAX,
        };
        let height = covering(
            self.least.clone(),
            visible.iter().map(|value| value.clamp(most.start, most.end)).chain(guided()),
        );
        let outside = visible.iter().copied().filter(|value| !height.contains(value));
        let beyond = outside.max_by(|a, b| a.abs().total_cmp(&b.abs()));
        Plotted { peers, guides, height, beyond, is_empty: visible.is_empty() }
    }
}

/// A round range that holds `least` and all of `values`.
pub fn covering(least: Range<f64>, values: impl Iterator<Item = f64>) -> Range<f64> {
    rounded(values.fold(least, |so_far, value| so_far.start.min(value)..so_far.end.max(value)))
}

/// About `count` values, at 1, 2 or 5 times a power of ten.
pub fn grid(low: f64, high: f64, count: f64) -> Vec<f64> {
    let rough = (high - low) / count.max(2.0);
    if !rough.is_normal() {
        return Vec::new();
    }
    let power = 10_f64.powf(rough.log10().floor());
    let step =
        power * [1.0, 2.0, 5.0].into_iter().find(|&factor| factor * power >= rough * 0.8).unwrap_or(10.0);
    // One line gives no scale.
    if (high / step).floor() <= (low / step).ceil() && count < 10.0 {
        return grid(low, high, count + 1.0);
    }
    ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|index| index as f64 * step).collect()
}

pub fn grid_label(value: f64) -> String {
    ((value * 1e6).round() / 1e6 + 0.0).to_string()
}

/// The runs of a line that are to be joined. Nothing is drawn across a silence, where a slope would suggest
/// values that never were. `x` is in pixels.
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

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

/// The marks within `range`: every finding, and of the rest one to a column.
pub fn marks(analysis: &Analysis, range: Range<f64>, columns: usize) -> impl Iterator<Item = (Time, Mark)> {
    let mut taken = vec![false; columns + 1];
    analysis.marks().filter(move |(time, mark)| {
        let place = (time.as_secs() - range.start) / (range.end - range.start);
        let is_finding = matches!(mark, Mark::Desync | Mark::Jam { .. } | Mark::Deadlock { .. });
        (0.0..=1.0).contains(&place)
            && (!std::mem::replace(&mut taken[(place * columns as f64) as usize], true) || is_finding)
    })
}

pub fn mark_words(analysis: &Analysis, mark: Mark) -> (String, Tone) {
    let name = |peer: PeerId| printable(&analysis.header().profile.peers[peer].name);
    match mark {
        Mark::Segment(index) => (format!("segment {}", index + 1), Tone::Plain),
        Mark::Pause { peer } => (format!("{} pauses", name(peer)), Tone::Warning),
        Mark::Resume { peer } => (format!("{} resumes", name(peer)), Tone::Good),
        Mark::Left { peer } => (format!("{} has left", name(peer)), Tone::Warning),
        Mark::Jam { peer } => (format!("{} jams", name(peer)), Tone::Bad),
        Mark::Deadlock { peer } => (format!("{} deadlocks", name(peer)), Tone::Bad),
        Mark::Background { peer } => (format!("{} in the background", name(peer)), Tone::Warning),
        Mark::Display { peer, hz } => (format!("{}'s display at {hz:.0} Hz", name(peer)), Tone::Plain),
        Mark::Heat { peer, thermal } => (format!("{}'s heat {thermal}", name(peer)), Tone::Warning),
        Mark::Desync => ("desync".into(), Tone::Bad),
    }
}

/// The axis of a percentile curve counts nines, so that the tail has room: 1 is 90%, and 2 is 99%.
pub const PERCENTILE_MARKS: [(f64, &str); 6] = [
    (0.0, "0"),
    (std::f64::consts::LOG10_2, "50%"),
    (1.0, "90%"),
    (2.0, "99%"),
    (3.0, "99.9%"),
    (4.0, "99.99%"),
];

pub fn curve_title(quantity: Quantity) -> String {
    let title = format!("{}{}", if quantity.is_signed() { "size of " } else { "" }, quantity.label());
    title[..1].to_uppercase() + &title[1..]
}

/// It ends on the greatest value, at the last percentile that the count can tell.
pub fn curve(spread: &Spread) -> Vec<[f64; 2]> {
    let sizes = spread.distribution.sizes();
    let last = (sizes.count() as f64).log10().max(std::f64::consts::LOG10_2);
    let point = |step: u32| {
        let nines = last * f64::from(step) / 120.0;
        [nines, sizes.quantile(if step == 120 { 1.0 } else { 1.0 - 10_f64.powf(-nines) })]
    };
    (0..=120).map(point).collect()
}

/// Across and up.
pub fn curve_bounds<'a>(points: impl Iterator<Item = &'a [f64; 2]> + Clone) -> (Range<f64>, Range<f64>) {
    (
        0.0..points.clone().map(|point| point[0]).fold(1.0, f64::max),
        covering(0.0..1.0, points.map(|point| point[1])),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn even_a_low_plot_has_a_scale() {
        assert_eq!(super::grid(-46.0, 46.0, 2.0), [-40.0, -20.0, 0.0, 20.0, 40.0]);
    }
}
