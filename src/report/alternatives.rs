//! Sets the results of tuning for several protocols or transports side by side.

use super::plot::Tone;
use super::{figure, population, terminal};
use crate::model::settings::Settings;
use crate::model::units::text::printable;
use crate::tools::tune::{Alternative, InconclusiveKind, Tuning, Verdict};

/// The caption of the table of alternatives.
pub const CAPTION: &str = "Each at its best, simulated. Figures are of the worst player. Bytes are those of one link in \
                           both directions, without IP, UDP or TCP headers.";

/// Two mean latencies that differ by less than this share are called the same.
const SAME_LATENCY: f64 = 0.03;

pub fn name(alternative: &Alternative) -> String {
    name_of(&alternative.recommended)
}

/// Names the protocol of `settings` and, if it has a choice of them, its transport.
pub fn name_of(settings: &Settings) -> String {
    match settings.protocol.description().has_its_own_connection() {
        true => settings.protocol.to_string(),
        false => format!("{} over {}", settings.protocol, settings.transport),
    }
}

/// Says in a sentence or two how the game would feel under this alternative. `None` if the simulation cannot tell.
pub fn what_a_player_notices(alternative: &Alternative) -> Option<String> {
    let Alternative { check, recommended, .. } = alternative;
    let protocol = alternative.protocol.description();
    let latency_ms = check.command_latency_ms.filter(|_| !has_no_answer(alternative))?;
    let rest = match check.rollbacks_per_second.zip(check.rollback_ticks_p95) {
        Some((rate, depth)) if depth > 0.0 => format!(
            "What the others do is corrected {rate:.1} times a second, by jumps that are seldom more than {:.0} ms.",
            depth * recommended.interval.span().as_ms()
        ),
        Some(_) => "Nothing has to be corrected, unless the link gets worse.".into(),
        None if protocol.is_server_paced() => {
            "A player whose link falters hitches alone, and then catches up.".into()
        }
        None if protocol.untunable_flaws.is_some() => {
            "Commands that cross can jam or desync the game.".into()
        }
        None => "When one player's link falters, everyone waits.".into(),
    };
    Some(format!("A player's own command shows after {latency_ms:.0} ms. {rest}"))
}

/// Whether the model is known to be wrong for this alternative, so that its figures would mislead.
fn has_no_answer(alternative: &Alternative) -> bool {
    alternative.tuning.lack.as_ref().is_some_and(|lack| lack.kind == InconclusiveKind::Model)
}

/// Builds the table of alternatives, with a tone for each row. The first row is the header.
pub fn table(tuning: &Tuning) -> Vec<(Tone, Vec<String>)> {
    let heads = ["", "verdict", "setting", "latency", "p95", "hitches", "of time", "bytes/s", "smooth runs"];
    let row = |alternative: &Alternative| {
        let Alternative { verdict, recommended, check, .. } = alternative;
        let figures = [
            format!("{}, {}", recommended.interval, recommended.margin_in_words()),
            figure::ms(check.command_latency_ms),
            figure::ms(check.command_latency_p95_ms),
            figure::percent(check.hitch_share),
            figure::percent(check.hitch_time_share),
            figure::fixed(check.bytes_per_second, 0),
            alternative
                .smooth_share
                .map_or(format!("{} of {}", check.smooth_runs, check.runs), population::percent),
        ];
        let figures =
            figures.map(|text| if has_no_answer(alternative) { figure::NO_DATA.into() } else { text });
        (
            Tone::of_verdict(*verdict),
            [name(alternative), verdict.to_string()].into_iter().chain(figures).collect(),
        )
    };
    [(Tone::Plain, heads.map(String::from).to_vec())]
        .into_iter()
        .chain(tuning.alternatives.iter().map(row))
        .collect()
}

/// Says which alternative is the quickest of those that meet the limits. `None` unless at least two do.
pub fn ranking(tuning: &Tuning) -> Option<String> {
    let mut meeting: Vec<_> =
        tuning.alternatives.iter().filter(|each| each.verdict == Verdict::Meets).collect();
    let latency = |each: &Alternative| each.check.command_latency_ms.unwrap_or(f64::INFINITY);
    meeting.sort_by(|a, b| latency(a).total_cmp(&latency(b)));
    match &meeting[..] {
        [best, next, ..] if latency(next) - latency(best) < SAME_LATENCY * latency(best) => Some(format!(
            "The quickest are {} and {}, which are too close to tell apart.",
            name(best),
            name(next)
        )),
        [best, next, ..] => Some(format!(
            "The quickest is {}: its commands run {} sooner on average than under {}.",
            name(best),
            figure::ms(Some(latency(next) - latency(best))),
            name(next)
        )),
        _ => None,
    }
}

/// Gives the [`ranking`], what a player would notice under each protocol, and why any alternative misses the limits.
/// `reason` explains a verdict.
pub fn sentences(tuning: &Tuning, reason: impl Fn(&Tuning) -> Option<String>) -> Vec<String> {
    let troubles = tuning
        .alternatives
        .iter()
        .filter_map(|each| Some(format!("For {}: {}", name(each), reason(&each.tuning)?)));
    let has_several_protocols =
        tuning.alternatives.windows(2).any(|pair| pair[0].protocol != pair[1].protocol);
    let notices = tuning.alternatives.iter().filter(|_| has_several_protocols);
    let notices =
        notices.filter_map(|each| Some(format!("Under {}: {}", name(each), what_a_player_notices(each)?)));
    ranking(tuning).into_iter().chain(notices).chain(troubles).collect()
}

/// Formats the alternatives for the terminal. The text is empty if there are none.
pub fn text(tuning: &Tuning, reason: impl Fn(&Tuning) -> Option<String>) -> String {
    if tuning.alternatives.is_empty() {
        return String::new();
    }
    let table = terminal::table(3, table(tuning).into_iter().map(|row| row.1));
    let sentences = sentences(tuning, reason).into_iter().map(|line| printable(&line));
    [CAPTION.into(), table].into_iter().chain(sentences).collect::<Vec<_>>().join("\n")
}
