//! Presents how the matches of a population fare, for the terminal, HTML and the app.

use super::plot::Tone;
use super::terminal;
use crate::tools::tune::{ClassShare, Population, Tuning, Uncertain};
use serde_json::{Value, json};

pub const CLASSES_CAPTION: &str = "For a player of each class, the chance that a match is smooth for everyone in it. The \
                                   range has a confidence of 95%.";
pub const PING_CAPTION: &str = "Settings by ping, which is the median round trip of the player furthest from the host. Take \
                                the first row that the ping fits. Beyond the last, nothing is known.";

/// A table with a tone for each row. The first row is the header.
type Table = Vec<(Tone, Vec<String>)>;

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn range(share: Uncertain) -> String {
    format!("{} to {}", percent(share.smooth_share_low), percent(share.smooth_share_high))
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = (Tone, [String; N])>) -> Table {
    [(Tone::Plain, heads.map(String::from))]
        .into_iter()
        .chain(rows)
        .map(|(tone, row)| (tone, row.into()))
        .collect()
}

/// Says how many matches are smooth with the recommended settings, and how sure that is.
pub fn share_in_words(population: &Population, seconds: f64) -> String {
    let within_limits = population
        .share_within_limits
        .map(|share| format!(", {} are smooth and within the limits on rollbacks", percent(share)));
    format!(
        "{} of matches are smooth ({}){}, and the budget asks for {}. That is from {} fresh matches of {seconds:.0} s",
        percent(population.share.smooth_share),
        range(population.share),
        within_limits.unwrap_or_default(),
        percent(population.smooth_matches),
        population.matches
    )
}

pub fn classes(population: &Population) -> Table {
    let row = |class: &ClassShare| {
        let is_short = class.smooth.is_some_and(|smooth| smooth.smooth_share < population.smooth_matches);
        let cells = [
            class.name.clone(),
            percent(class.share),
            class.smooth.map_or("not drawn".into(), |smooth| percent(smooth.smooth_share)),
            class.smooth.map(range).unwrap_or_default(),
        ];
        (if is_short { Tone::Warning } else { Tone::Plain }, cells)
    };
    table(["class", "of players", "smooth matches", "range"], population.classes.iter().map(row))
}

pub fn by_ping(population: &Population) -> Table {
    let rows = population.by_round_trip.iter().map(|row| {
        let cells = [
            format!("{:.0} ms", row.up_to_ms),
            format!("{} ({:.0} ms)", row.settings.margin_in_words(), row.settings.margin().as_ms()),
            percent(row.share),
            percent(row.smooth_share),
            row.matches.to_string(),
        ];
        (if row.smooth_share < population.smooth_matches { Tone::Warning } else { Tone::Plain }, cells)
    });
    table(["ping up to", "setting", "of all matches", "smooth", "matches simulated"], rows)
}

/// The title of the plot of [`curve`].
pub fn curve_title(tuning: &Tuning) -> String {
    format!("Smooth matches, %, against the {} in ticks", tuning.recommended.margin_setting().name())
}

/// Returns the percentage of smooth matches at each delay in ticks, as points to plot.
pub fn curve(population: &Population) -> Vec<[f64; 2]> {
    population.curve.iter().map(|point| [point.ticks.into(), point.smooth_share * 100.0]).collect()
}

/// Returns where the recommended settings lie in the plot of [`curve`], by their check on fresh matches.
pub fn answer(tuning: &Tuning, population: &Population) -> [f64; 2] {
    [tuning.recommended.margin_ticks().into(), population.share.smooth_share * 100.0]
}

/// Formats the classes, the curve and the table by ping for the terminal.
pub fn text(tuning: &Tuning, population: &Population) -> String {
    let printed = |labels: usize, table: Table| terminal::table(labels, table.into_iter().map(|row| row.1));
    let steps = population.curve.chunk_by(|a, b| a.smooth_share == b.smooth_share).map(|step| {
        let bar = "#".repeat((step[0].smooth_share * 40.0).round() as usize);
        (Tone::Plain, [bar, step[0].ticks.to_string(), percent(step[0].smooth_share)])
    });
    let curve = table(["", tuning.recommended.margin_setting().short_name(), "smooth"], steps);
    format!(
        "{CLASSES_CAPTION}\n{}\n\n{}, from the matches of the search:\n{}\n\n{PING_CAPTION}\n{}",
        printed(1, classes(population)),
        curve_title(tuning),
        printed(1, curve),
        printed(2, by_ping(population))
    )
}

/// Builds the document that `tune --out` writes for a game to load.
pub fn table_for_a_game(tuning: &Tuning, population: &Population) -> Value {
    json!({
        "source": "simulated",
        "verdict": tuning.verdict,
        "recommended": tuning.recommended,
        "by_round_trip": population.by_round_trip,
    })
}
