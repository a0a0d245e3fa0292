//! Where a chart's parts go. The template writes them, and escapes every text.

use crate::analysis::{Analysis, Quantity};
use crate::report::plot::{self, Chart, PERCENTILE_MARKS, Tone};
use crate::results::Spread;
use crate::units::text::printable;
use std::ops::Range;

const LEFT: f64 = 46.0;
const RIGHT: f64 = 22.0;
const TOP: f64 = 6.0;
const BOTTOM: f64 = 20.0;
/// More than these would hide the plot.
const MARKS_SHOWN: usize = 200;

/// `class` is of the page's style sheet.
pub struct Path {
    pub class: String,
    pub data: String,
}

pub struct Label {
    pub class: String,
    pub x: String,
    pub y: String,
    pub text: String,
}

pub struct Drawing {
    pub title: String,
    pub key: String,
    pub width: f64,
    pub height: f64,
    pub paths: Vec<Path>,
    pub labels: Vec<Label>,
    across: Range<f64>,
    up: Range<f64>,
}

pub fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

impl Drawing {
    /// An empty chart with its grid. `marks` are along the bottom.
    pub fn new(
        title: String,
        [width, height]: [f64; 2],
        across: Range<f64>,
        up: Range<f64>,
        marks: Vec<(f64, String)>,
    ) -> Self {
        let mut this = Self {
            title,
            key: String::new(),
            width,
            height,
            paths: Vec::new(),
            labels: Vec::new(),
            across,
            up,
        };
        let mut grid = String::new();
        for (value, text) in marks {
            grid += &this.upright(value);
            this.label("faint middle", [this.x(value), height - 5.0], text);
        }
        for value in plot::grid(this.up.start, this.up.end, 4.0) {
            grid += &format!("M{LEFT} {:.1}H{}", this.y(value), width - RIGHT);
            this.label("faint end", [LEFT - 6.0, this.y(value) + 4.0], plot::grid_label(value));
        }
        this.path("grid", grid);
        this
    }

    fn x(&self, value: f64) -> f64 {
        LEFT + ((value - self.across.start) / (self.across.end - self.across.start)).clamp(0.0, 1.0)
            * (self.width - LEFT - RIGHT)
    }

    fn y(&self, value: f64) -> f64 {
        TOP + ((self.up.end - value) / (self.up.end - self.up.start)).clamp(0.0, 1.0)
            * (self.height - TOP - BOTTOM)
    }

    fn at(&self, point: [f64; 2]) -> String {
        format!("{:.1} {:.1}", self.x(point[0]), self.y(point[1]))
    }

    fn upright(&self, value: f64) -> String {
        format!("M{:.1} {TOP}V{}", self.x(value), self.height - BOTTOM)
    }

    fn path(&mut self, class: &str, data: String) {
        self.paths.extend((!data.is_empty()).then(|| Path { class: class.into(), data }));
    }

    pub fn label(&mut self, class: &str, [x, y]: [f64; 2], text: String) {
        self.labels.push(Label {
            class: class.into(),
            x: format!("{x:.1}"),
            y: format!("{y:.1}"),
            text: printable(&text),
        });
    }

    pub fn line(&mut self, class: &str, points: &[[f64; 2]]) {
        let steps = points
            .iter()
            .enumerate()
            .map(|(index, &point)| format!("{}{}", if index == 0 { 'M' } else { 'L' }, self.at(point)));
        self.path(class, steps.collect());
    }

    /// `shape` is path data that starts at the point.
    pub fn markers(&mut self, class: &str, points: &[[f64; 2]], shape: &str) {
        self.path(class, points.iter().map(|&point| format!("M{}{shape}", self.at(point))).collect());
    }

    /// One of the four plots, over `range` in seconds.
    pub fn of_time(chart: &Chart, analysis: &Analysis, range: &Range<f64>) -> Self {
        let size = [1_000.0, 170.0];
        let plotted = chart.plot(analysis, range, (size[0] - LEFT - RIGHT) as usize, |_| true);
        let marks = plot::grid(range.start, range.end, 10.0)
            .into_iter()
            .map(|time| (time, format!("{} s", plot::grid_label(time))));
        let mut this = Self::new(
            format!("{}, {}", chart.title, chart.unit),
            size,
            range.clone(),
            plotted.height,
            marks.collect(),
        );
        this.key = chart.key(analysis);
        for (peer, lane) in analysis.lanes() {
            let (mut bands, mut drawn_to) = (String::new(), 0.0);
            for (from, to) in
                lane.stalls.iter().map(|stall| (stall.from, stall.to)).chain(analysis.unfinished_gap(peer))
            {
                let (from, to) = (this.x(from.as_secs()).max(drawn_to), this.x(to.as_secs()));
                if to > from {
                    drawn_to = to.max(from + 1.0);
                    bands += &format!(
                        "{}H{drawn_to:.1}V{TOP}Z",
                        format_args!("M{from:.1} {TOP}V{}", size[1] - BOTTOM)
                    );
                }
            }
            this.path(&format!("band c{peer}"), bands);
        }
        plotted.guides.iter().for_each(|guide| {
            this.line(if guide.is_a_limit { "guide bad" } else { "guide faint" }, &guide.points)
        });
        for plot::Points { peer, line, dots, hitches } in &plotted.peers {
            let across: Vec<_> = line.iter().map(|point| this.x(point[0]) as f32).collect();
            let mut joined = plot::pieces(&across).peekable();
            let mut step = |index: usize| if joined.next_if_eq(&index).is_some() { 'L' } else { 'M' };
            this.path(
                &format!("line c{peer}"),
                line.iter()
                    .enumerate()
                    .map(|(index, &point)| format!("{}{}", step(index), this.at(point)))
                    .collect(),
            );
            this.markers(&format!("dots c{peer}"), dots, "h0");
            this.markers(&format!("line c{peer}"), hitches, "m-4 -4l8 8m0 -8l-8 8");
            let name: String = analysis.header().profile.peers[*peer].name.chars().take(14).collect();
            if let Some(&point) = line.get(line.len() * (1 + 3 * peer) / 26) {
                this.label(
                    &format!("name c{peer}"),
                    [this.x(point[0]), (this.y(point[1]) - 6.0).max(TOP + 11.0)],
                    name,
                );
            }
        }
        let mut written_to = [0.0; 3];
        for (time, mark) in plot::marks(analysis, range.clone(), MARKS_SHOWN) {
            let ((words, tone), x) = (plot::mark_words(analysis, mark), this.x(time.as_secs()));
            this.path(&format!("line {}", tone_class(tone)), this.upright(time.as_secs()));
            if let Some(row) =
                written_to.iter().position(|&end| end < x).filter(|_| chart.line == plot::CHARTS[0].line)
            {
                written_to[row] = x + 7.0 * words.len() as f64;
                this.label(
                    &format!("name {}", tone_class(tone)),
                    [x + 4.0, size[1] - BOTTOM - 4.0 - 12.0 * row as f64],
                    words,
                );
            }
        }
        if let Some(value) = plotted.beyond {
            this.label(
                "name warning end",
                [size[0] - RIGHT - 4.0, TOP + 12.0],
                format!("off the scale, to {value:.0} {}", chart.unit),
            );
        }
        if plotted.is_empty {
            this.label("faint middle", [size[0] / 2.0, size[1] / 2.0], chart.waiting_for.into());
        }
        this
    }

    /// Percentile curves, each with its class. `None` if there are none.
    pub fn of_percentiles(
        quantity: Quantity,
        spreads: impl Iterator<Item = (String, Spread)>,
    ) -> Option<Self> {
        let curves: Vec<_> = spreads.map(|(class, spread)| (class, plot::curve(&spread))).collect();
        let (across, up) =
            (!curves.is_empty()).then(|| plot::curve_bounds(curves.iter().flat_map(|curve| &curve.1)))?;
        let marks = PERCENTILE_MARKS
            .iter()
            .filter(|mark| mark.0 <= across.end)
            .map(|&(at, text)| (at, text.into()))
            .collect();
        let mut this = Self::new(plot::curve_title(quantity), [480.0, 200.0], across, up, marks);
        curves.iter().for_each(|(class, points)| this.line(&format!("curve {class}"), points));
        Some(this)
    }
}
