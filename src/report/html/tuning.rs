//! Builds the HTML report of a search for the best settings.

use super::page::{Page, Section, Table, line};
use super::svg::{COLOURS, DASHES, Drawing};
use crate::model::units::text::printable;
use crate::report::plot::{self, Tone};
use crate::report::{alternatives, frontier, population, terminal, timing, tuning};
use crate::tools::tune::{Population, Tuning};

/// The SVG path of the ring around the answer.
const RING: &str = "m-9 0a9 9 0 1 0 18 0a9 9 0 1 0 -18 0";

/// Makes a table from rows that each have a tone. The first row is the header, and `labels` columns hold text.
fn toned(labels: usize, rows: Vec<(Tone, Vec<String>)>) -> Table {
    let (tones, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Table::new(labels, rows).toned(tones.into_iter().skip(1))
}

/// Renders the HTML report of a search for the best settings. `input` is the name of the file that was given to `tune`,
/// which titles the page if the profile has no name.
pub fn tuning(result: &Tuning, input: &str) -> String {
    let peers = &result.predicted.peers;
    let predicted = Section::new("Predicted").noting("A middling run of the check, simulated.");
    let facts = tuning::evidence(result)
        .into_iter()
        .chain(timing::observed(&result.profile))
        .map(|fact| line(Tone::Plain, &fact));
    let page = Page {
        title: printable(&format!("Settings for {}", result.profile.name.as_deref().unwrap_or(input))),
        verdicts: vec![line(Tone::of_verdict(result.verdict), &tuning::verdict(result))],
        facts: facts
            .chain(tuning::caveats(result).iter().map(|caveat| line(Tone::Warning, caveat)))
            .collect(),
        sections: alternatives_section(result)
            .into_iter()
            .chain([
                match &result.population {
                    Some(population) => population_section(result, population),
                    None => frontier_section(result),
                },
                predicted
                    .with(Table::new(1, terminal::peer_rows(peers)))
                    .with(Table::new(2, terminal::distribution_rows(peers))),
            ])
            .collect(),
    };
    page.html()
}

/// Builds the section that sets a tuning's alternatives side by side, if it has any.
fn alternatives_section(result: &Tuning) -> Option<Section> {
    let mut section = Section::new("Side by side").noting(alternatives::CAPTION);
    section
        .notes
        .extend(alternatives::sentences(result, tuning::reason).iter().map(|text| line(Tone::Plain, text)));
    (!result.alternatives.is_empty()).then(|| section.with(toned(3, alternatives::table(result))))
}

/// Builds the section that plots and lists the best trade-offs.
fn frontier_section(result: &Tuning) -> Section {
    let (x_range, y_range) = frontier::bounds(result);
    let marks = plot::grid(x_range.start, x_range.end, 10.0)
        .into_iter()
        .map(|ms| (ms, format!("{} ms", plot::grid_label(ms))));
    let title = "Hitches, % of gaps, against command latency".into();
    let mut drawing = Drawing::new(title, [1_000.0, 280.0], x_range.clone(), y_range, marks.collect());
    drawing.key = "dashed: the most that is smooth; ring: the answer".into();
    drawing.line("guide bad", &[x_range.start, x_range.end].map(|ms| [ms, frontier::SMOOTH_PERCENT]));
    let mut frontier = Section::new("The frontier").noting(frontier::CAPTION);
    frontier.notes.extend(frontier::off_the_scale(result).map(|note| line(Tone::Warning, &note)));
    for (index, (name, points)) in frontier::curves(result).into_iter().enumerate() {
        let class = format!("c{} d{}", index % COLOURS, index % DASHES);
        drawing.line(&format!("curve {class}"), &points);
        drawing.markers(&format!("dots large c{}", index % COLOURS), &points, "h0");
        frontier.legend.push((class, name));
    }
    drawing.markers("curve plain", &[frontier::position(&result.check)], RING);
    frontier.wide.push(drawing);
    frontier.with(toned(1, frontier::table(result)))
}

/// Builds the section with the share of smooth matches against the delay, for each class, and by ping.
fn population_section(result: &Tuning, population: &Population) -> Section {
    let curve = population::curve(population);
    let x_range = -0.5..curve.len() as f64 - 0.5;
    let whole_ticks = plot::grid(0.0, x_range.end, 10.0).into_iter().filter(|ticks| ticks.fract() == 0.0);
    let marks = whole_ticks.map(|ticks| (ticks, plot::grid_label(ticks))).collect();
    let mut drawing =
        Drawing::new(population::curve_title(result), [1_000.0, 280.0], x_range.clone(), 0.0..105.0, marks);
    drawing.key = "dashed: the budget; ring: the answer, on fresh matches".into();
    drawing.line(
        "guide bad",
        &[x_range.start, x_range.end].map(|ticks| [ticks, population.smooth_matches * 100.0]),
    );
    drawing.line("curve c0", &curve);
    drawing.markers("dots large c0", &curve, "h0");
    drawing.markers("curve plain", &[population::answer(result, population)], RING);
    let section = Section { wide: vec![drawing], ..Section::new("The population") };
    section
        .noting(population::CLASSES_CAPTION)
        .noting(population::PING_CAPTION)
        .with(toned(1, population::classes(population)))
        .with(toned(2, population::by_ping(population)))
}
