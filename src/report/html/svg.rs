//! Lays out charts as SVG paths and labels. The page template writes the markup and escapes all text.

use crate::analysis::metrics::Chart;
use crate::analysis::timing_profile::Spread;
use crate::analysis::{Analysis, Quantity};
use crate::model::units::PeerId;
use crate::model::units::text::printable;
use crate::report::plot::{self, PERCENTILE_MARKS, Tone};
use std::ops::Range;

/// The number of dash patterns that the style sheet defines.
pub const DASHES: usize = 4;
/// The number of colours that the style sheet defines for peers. Later peers reuse them.
pub const COLOURS: usize = 8;

// The margins around the plot area, in pixels.
const LEFT: f64 = 46.0;
const RIGHT: f64 = 22.0;
const TOP: f64 = 6.0;
const BOTTOM: f64 = 20.0;
/// A chart's width is divided into this many columns, and the vertical lines that mark events are thinned to one in
/// each. Denser lines would hide the data.
const MARKS_SHOWN: usize = 200;

/// An SVG path: its CSS class and its `d` attribute.
pub struct Path {
    pub class: String,
    pub data: String,
}

/// An SVG text element, with its position in pixels already formatted.
pub struct Label {
    pub class: String,
    pub x: String,
    pub y: String,
    pub text: String,
}

/// A chart that is laid out as SVG paths and labels.
pub struct Drawing {
    pub title: String,
    /// The caption that explains the chart's lines and markers.
    pub key: String,
    pub width: f64,
    pub height: f64,
    pub paths: Vec<Path>,
    pub labels: Vec<Label>,
    x_range: Range<f64>,
    y_range: Range<f64>,
}

/// Returns the CSS classes of a peer's line over time. A peer that shares its colour with an earlier one is dashed.
pub fn peer_class(peer: PeerId) -> String {
    format!("c{} d{}", peer.0 % COLOURS, peer.0 / COLOURS)
}

/// Returns the CSS class that colours something in the given tone.
pub fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

impl Drawing {
    /// Makes an empty chart with its grid. `marks` gives the values and labels along the x axis.
    pub fn new(
        title: String,
        [width, height]: [f64; 2],
        x_range: Range<f64>,
        y_range: Range<f64>,
        marks: Vec<(f64, String)>,
    ) -> Self {
        let mut drawing = Self {
            title,
            key: String::new(),
            width,
            height,
            paths: Vec::new(),
            labels: Vec::new(),
            x_range,
            y_range,
        };
        let mut grid = String::new();
        for (value, text) in marks {
            grid += &drawing.vertical_line(value);
            drawing.label("faint middle", [drawing.x(value), height - 5.0], text);
        }
        for value in plot::grid(drawing.y_range.start, drawing.y_range.end, 4.0) {
            grid += &format!("M{LEFT} {:.1}H{}", drawing.y(value), width - RIGHT);
            drawing.label("faint end", [LEFT - 6.0, drawing.y(value) + 4.0], plot::grid_label(value));
        }
        drawing.path("grid", grid);
        drawing
    }

    /// Converts a value on the x axis to pixels, clamped to the plot area.
    fn x(&self, value: f64) -> f64 {
        LEFT + ((value - self.x_range.start) / (self.x_range.end - self.x_range.start)).clamp(0.0, 1.0)
            * (self.width - LEFT - RIGHT)
    }

    /// Converts a value on the y axis to pixels, clamped to the plot area.
    fn y(&self, value: f64) -> f64 {
        TOP + ((self.y_range.end - value) / (self.y_range.end - self.y_range.start)).clamp(0.0, 1.0)
            * (self.height - TOP - BOTTOM)
    }

    /// Formats a data point as pixel coordinates for a path.
    fn at(&self, point: [f64; 2]) -> String {
        format!("{:.1} {:.1}", self.x(point[0]), self.y(point[1]))
    }

    fn vertical_line(&self, value: f64) -> String {
        format!("M{:.1} {TOP}V{}", self.x(value), self.height - BOTTOM)
    }

    fn path(&mut self, class: &str, data: String) {
        if !data.is_empty() {
            self.paths.push(Path { class: class.into(), data });
        }
    }

    /// Adds text at a position given in pixels.
    pub fn label(&mut self, class: &str, [x, y]: [f64; 2], text: String) {
        self.labels.push(Label {
            class: class.into(),
            x: format!("{x:.1}"),
            y: format!("{y:.1}"),
            text: printable(&text),
        });
    }

    /// Adds a line through points given in the axes' units.
    pub fn line(&mut self, class: &str, points: &[[f64; 2]]) {
        let steps = points
            .iter()
            .enumerate()
            .map(|(index, &point)| format!("{}{}", if index == 0 { 'M' } else { 'L' }, self.at(point)));
        self.path(class, steps.collect());
    }

    /// Adds a marker at each point. `shape` is SVG path data relative to the point.
    pub fn markers(&mut self, class: &str, points: &[[f64; 2]], shape: &str) {
        self.path(class, points.iter().map(|&point| format!("M{}{shape}", self.at(point))).collect());
    }

    /// Draws one of a run's charts over time. `range` is in seconds.
    pub fn of_time(chart: &Chart, analysis: &Analysis, range: &Range<f64>) -> Self {
        let size = [1_000.0, 170.0];
        let plotted = chart.plot(analysis, range, (size[0] - LEFT - RIGHT) as usize, |_| true);
        let marks = plot::grid(range.start, range.end, 10.0)
            .into_iter()
            .map(|time| (time, format!("{} s", plot::grid_label(time))));
        let mut drawing = Self::new(
            format!("{}, {}", chart.title, chart.unit()),
            size,
            range.clone(),
            plotted.height,
            marks.collect(),
        );
        drawing.key = chart.key(analysis);
        drawing.stall_bands(analysis);
        for guide in &plotted.guides {
            drawing.line(if guide.is_a_limit { "guide bad" } else { "guide faint" }, &guide.points);
        }
        for points in &plotted.peers {
            drawing.peer_series(analysis, points);
        }
        // The charts share a time axis, so only the first labels its marks.
        drawing.event_marks(analysis, range, chart.line == analysis.charts()[0].line);
        if let Some(value) = plotted.beyond {
            drawing.label(
                "name warning end",
                [size[0] - RIGHT - 4.0, TOP + 12.0],
                format!("off the scale, to {value:.0} {}", chart.unit()),
            );
        }
        if plotted.is_empty {
            drawing.label("faint middle", [size[0] / 2.0, size[1] / 2.0], chart.waiting_for.into());
        }
        drawing
    }

    /// Shades the times in which each peer stalled. A band is at least one pixel wide, so that short stalls show.
    fn stall_bands(&mut self, analysis: &Analysis) {
        for (peer, lane) in analysis.lanes() {
            let mut bands = String::new();
            let mut drawn_to = 0.0;
            for (from, to) in
                lane.stalls.iter().map(|stall| (stall.from, stall.to)).chain(analysis.unfinished_gap(peer))
            {
                let from = self.x(from.as_secs()).max(drawn_to);
                let to = self.x(to.as_secs());
                if to > from {
                    drawn_to = to.max(from + 1.0);
                    bands += &format!(
                        "{}H{drawn_to:.1}V{TOP}Z",
                        format_args!("M{from:.1} {TOP}V{}", self.height - BOTTOM)
                    );
                }
            }
            self.path(&format!("band c{}", peer.0 % COLOURS), bands);
        }
    }

    /// Draws one peer's line, markers and name.
    fn peer_series(
        &mut self,
        analysis: &Analysis,
        plot::Points { peer, line, dots, hitches }: &plot::Points,
    ) {
        let columns: Vec<_> = line.iter().map(|point| self.x(point[0]) as f32).collect();
        let mut joined = plot::pieces(&columns).peekable();
        let mut step = |index: usize| if joined.next_if_eq(&index).is_some() { 'L' } else { 'M' };
        self.path(
            &format!("line {}", peer_class(*peer)),
            line.iter()
                .enumerate()
                .map(|(index, &point)| format!("{}{}", step(index), self.at(point)))
                .collect(),
        );
        self.markers(&format!("dots c{}", peer.0 % COLOURS), dots, "h0");
        self.markers(&format!("line c{}", peer.0 % COLOURS), hitches, "m-4 -4l8 8m0 -8l-8 8");
        let name: String = analysis.header().profile.peers[*peer].name.chars().take(14).collect();
        // Each peer is labelled at a different place along its line, so that the names do not overlap.
        if let Some(&point) = line.get(line.len() * (1 + 3 * peer.0) / 26) {
            self.label(
                &format!("name c{}", peer.0 % COLOURS),
                [self.x(point[0]), (self.y(point[1]) - 6.0).max(TOP + 11.0)],
                name,
            );
        }
    }

    /// Draws a vertical line for each event, such as a pause or a desync. With `has_labels`, each line's label goes in
    /// the first of three rows that has space, or is left out if none has.
    fn event_marks(&mut self, analysis: &Analysis, range: &Range<f64>, has_labels: bool) {
        let mut written_to = [0.0; 3];
        for (time, mark) in plot::marks(analysis, range.clone(), MARKS_SHOWN) {
            let (words, tone) = plot::mark_words(analysis, mark);
            let x = self.x(time.as_secs());
            self.path(&format!("line {}", tone_class(tone)), self.vertical_line(time.as_secs()));
            if let Some(row) = written_to.iter().position(|&end| end < x).filter(|_| has_labels) {
                written_to[row] = x + 7.0 * words.len() as f64;
                self.label(
                    &format!("name {}", tone_class(tone)),
                    [x + 4.0, self.height - BOTTOM - 4.0 - 12.0 * row as f64],
                    words,
                );
            }
        }
    }

    /// Draws a percentile curve for each distribution, in the CSS class that comes with it. Returns `None` if there are
    /// no distributions.
    pub fn of_percentiles(
        quantity: Quantity,
        spreads: impl Iterator<Item = (String, Spread)>,
    ) -> Option<Self> {
        let curves: Vec<_> = spreads.map(|(class, spread)| (class, plot::curve(&spread))).collect();
        if curves.is_empty() {
            return None;
        }
        let (x_range, y_range) = plot::curve_bounds(curves.iter().flat_map(|(_, points)| points));
        let marks = PERCENTILE_MARKS
            .iter()
            .filter(|mark| mark.0 <= x_range.end)
            .map(|&(at, text)| (at, text.into()))
            .collect();
        let mut drawing = Self::new(plot::curve_title(quantity), [480.0, 200.0], x_range, y_range, marks);
        for (class, points) in &curves {
            drawing.line(&format!("curve {class}"), points);
        }
        Some(drawing)
    }
}
