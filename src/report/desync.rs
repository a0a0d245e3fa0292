//! Words the results of the desync tools: `replay`, `diff`, `shrink` and soak tests.

use super::{terminal, words};
use crate::formats::profile::toml_text;
use crate::model::units::text::printable;
use crate::tools::desync::{ClassTally, Diff, HASH_FIELD, Replay, Shrunk, Soak};
use crate::tools::import::state_log::{LogFormat, Reading};

/// Joins lines with newlines, escaping any control characters in them.
fn lines(lines: Vec<String>) -> String {
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn list(each: impl Iterator<Item = String>) -> String {
    each.collect::<Vec<_>>().join(", ")
}

/// Lists what a replay showed, as sentences: whether it reproduced the desync, and which peers' recorded states differ
/// from the replayed ones.
pub fn replay_facts(replay: &Replay) -> Vec<String> {
    let mut facts = Vec::new();
    if replay.desync.is_some()
        && let Some(reproduced) = replay.reproduced
    {
        let text = if reproduced {
            "Reproduced: run again from the recorded commands, the states part on the same tick."
        } else {
            "Not reproduced: run again from the recorded commands, the states do not part as they did. The cause is \
             outside the commands, such as the build, the hardware or memory. What is shown is as recorded."
        };
        facts.push(text.to_owned());
    }
    facts.extend(
        replay
            .record_differs_at
            .iter()
            .map(|(peer, tick)| format!("The record of {peer} differs from its rerun at tick {tick}.")),
    );
    if !replay.left_the_path.is_empty() {
        let without =
            if replay.reproduced == Some(true) { " on the usual build, without planted faults" } else { "" };
        facts.push(format!(
            "{} diverged. The other peers agree with a rerun of the commands{without}.",
            replay.left_the_path.join(" and ")
        ));
    }
    if let Some(agrees) = replay.timing_reproduced {
        let outcome = if agrees { "did the same on every tick" } else { "did not do the same" };
        facts.push(format!("The protocol, run again from the recorded arrivals and frames, {outcome}."));
    }
    let draws = list(replay.random_draws.iter().map(|(peer, count)| format!("{count} on {peer}")));
    if !draws.is_empty() {
        facts.push(format!("Random draws by then: {draws}."));
    }
    facts
}

/// Builds the table of the last commands that ran before a desync, with the header as its first row. Peers that ran the
/// same commands share rows.
pub fn commands_before(replay: &Replay) -> Vec<Vec<String>> {
    let mut rows: Vec<(Vec<_>, Vec<Vec<String>>)> = Vec::new();
    for ran in replay.commands_before.chunk_by(|a, b| a.peer == b.peer) {
        let data = |bytes: &[u8]| {
            hex::encode(&bytes[..bytes.len().min(16)]) + if bytes.len() > 16 { "..." } else { "" }
        };
        let own = ran
            .iter()
            .map(|each| {
                vec![
                    each.issuer.clone(),
                    data(&each.data.0),
                    each.issued_tick.to_string(),
                    each.tick.to_string(),
                ]
            })
            .collect();
        match rows.iter_mut().find(|(_, commands)| *commands == own) {
            Some((peers, _)) => peers.push(ran[0].peer.as_str()),
            None => rows.push((vec![&ran[0].peer], own)),
        }
    }
    let rows = rows
        .into_iter()
        .flat_map(|(peers, rows)| rows.into_iter().map(move |row| [vec![peers.join(", ")], row].concat()));
    [["last commands run on", "issuer", "data", "issued on tick", "ran on tick"].map(String::from).to_vec()]
        .into_iter()
        .chain(rows)
        .collect()
}

/// Formats the result of `replay` for the terminal.
pub fn replay(replay: &Replay) -> String {
    let ticks = list(replay.ticks.iter().map(|(peer, count)| format!("{count} of {peer}")));
    let mut parts = vec![printable(&format!("Ticks run again: {ticks}."))];
    parts.push(lines(match &replay.desync {
        Some(desync) => words::desync_with_values(desync, 24),
        None if replay.record_differs_at.is_empty() => {
            vec!["No desync, and every state is as recorded.".into()]
        }
        None => vec!["No desync was recorded.".into()],
    }));
    parts.push(lines(replay_facts(replay)));
    parts.extend(
        replay.diagnoses.iter().map(|each| lines(vec![each.text.clone(), format!("  Cure: {}", each.cure)])),
    );
    if replay.desync.is_some() {
        parts.push(if replay.commands_before.is_empty() {
            "No command had run by then.".into()
        } else {
            terminal::table(3, commands_before(replay))
        });
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// Says how a state log was read. Returns `None` for a capture, which can be read in only one way.
fn reading(log: &Reading) -> Option<String> {
    let format = match log.format {
        LogFormat::Table => "a table",
        LogFormat::JsonLines => "JSON Lines",
        LogFormat::Json => "whole states in JSON",
        LogFormat::Text => "lines of text",
        LogFormat::Dump => "whole states in text",
        LogFormat::Capture => return None,
    };
    let radix = if log.hex_ticks { ", in hexadecimal" } else { "" };
    let tick = log.tick_field.as_ref().map_or("no tick".into(), |name| format!("{name} as the tick{radix}"));
    let first =
        log.first_line_passed_over.map(|line| format!(", the first on line {line}")).unwrap_or_default();
    let again = match log.ticks_logged_again {
        0 => String::new(),
        count => format!(" Ticks logged again, of which the last counts: {count}."),
    };
    Some(format!(
        "Read {} as {format}, with {tick}. Lines passed over: {} of {}{first}.{again}",
        log.file, log.lines_passed_over, log.lines_read
    ))
}

/// Says which of more than two logs differs from the rest, or that no majority shows it.
fn odd_one_out(diff: &Diff) -> Option<String> {
    let groups: Vec<_> = diff.groups.iter().map(|group| group.join(", ")).collect();
    match &diff.odd_ones_out[..] {
        _ if diff.logs.len() <= 2 => None,
        [] => Some(format!("No majority shows which is wrong: it is {}.", groups.join(" against "))),
        [odd] => Some(format!("The odd one out is {odd}. These agree: {}.", groups[0])),
        odd => Some(format!("The odd ones out are {}. These agree: {}.", odd.join(", "), groups[0])),
    }
}

/// Formats the result of `diff` for the terminal.
pub fn diff(diff: &Diff) -> String {
    let Diff { ticks_compared, first_tick, last_tick, .. } = diff;
    let span = match ticks_compared {
        _ if !diff.has_ticks => "one whole state from each".into(),
        1 if diff.desync.is_some() => format!("tick {first_tick}, the first in common"),
        1 => format!("tick {first_tick}, the only one in common"),
        _ if diff.desync.is_some() => {
            format!("{ticks_compared} ticks in common, from {first_tick} up to the difference on {last_tick}")
        }
        _ => format!("{ticks_compared} ticks in common, from {first_tick} to {last_tick}"),
    };
    let mut text = Vec::new();
    if let Some(desync) = &diff.desync {
        text = words::desync_with_values(desync, 24);
        if !diff.has_ticks {
            text[0] = format!("The states differ in {} of their fields.", desync.fields.len());
        }
        if diff.logs.iter().any(|log| log.hex_ticks) {
            text.push(format!("In the logs, tick {} is {:#x}.", desync.tick, desync.tick.0));
        }
        text.extend(odd_one_out(diff));
        if desync.fields == [HASH_FIELD] && diff.logs.iter().all(|log| log.format == LogFormat::Capture) {
            text.push(
                "If the capture holds snapshots of that tick, `stepgauge report` names the fields.".into(),
            );
        }
        text.push(format!("Compared: {span}."));
    } else {
        text.push(format!("No difference in {span}."));
    }
    text.extend(diff.logs.iter().filter_map(reading));
    lines(text)
}

/// Says what a shrunk profile reproduces, and how much smaller it is than the original run.
pub fn shrunk(shrunk: &Shrunk) -> String {
    let (before, after, finding) = (&shrunk.before, &shrunk.after, &shrunk.finding);
    printable(&format!(
        "Simulated, the shrunk profile gives a {} on its own tick {}. It keeps {} of {} commands, {} of {} \
         scripted events, {} of {} peers and {:.1} of {:.1} seconds.",
        finding.kind,
        finding.tick,
        after.commands,
        before.commands,
        after.events,
        before.events,
        after.peers,
        before.peers,
        after.duration_ms / 1e3,
        before.duration_ms / 1e3,
    ))
}

/// Returns a shrunk profile as the text of a TOML file, headed by a comment on what it reproduces.
pub fn repro(found: &Shrunk) -> String {
    toml_text(&[format!("From `stepgauge shrink`. {}", shrunk(found))], found.profile.brief())
}

/// Formats a soak test's totals for the terminal, with a table of the failures by cause.
pub fn soak(soak: &Soak) -> String {
    let Some(((source, first), last)) = soak.source.zip(soak.first_seed).zip(soak.last_seed) else {
        return "It was stopped before the first match had ended.".into();
    };
    let mut head = format!(
        "{} of {} matches had a desync, jam or deadlock. Of the others, {} ended early and {} were not smooth. They \
         were {source}, on seeds {first} to {last}.",
        soak.failed, soak.matches, soak.incomplete, soak.not_smooth
    );
    if let Some(missed) = soak.missed_requirements {
        head += &format!(" Matches that missed what --require asks for: {missed}.");
    }
    if !soak.classes.is_empty() {
        let percent = |share: Option<f64>| super::figure::percent(share);
        let row = |class: &ClassTally| {
            vec![class.name.clone(), class.players.to_string(), percent(Some(class.smooth_share))]
        };
        let heads = ["class", "players", "their matches that were smooth"].map(String::from).to_vec();
        let table = terminal::table(1, [heads].into_iter().chain(soak.classes.iter().map(row)));
        head += &format!(" Smooth matches: {}.\n\n{table}", percent(soak.smooth_share));
    }
    let rows = soak.causes.iter().map(|group| {
        let seeds = list(group.failures.iter().take(5).map(|failure| failure.seed.to_string()))
            + if group.count > 5 { ", ..." } else { "" };
        let capture = group
            .failures
            .iter()
            .min_by_key(|failure| failure.tick)
            .and_then(|failure| failure.capture.clone());
        vec![
            group.cause.clone(),
            seeds,
            capture.unwrap_or("not kept; give --out-dir".into()),
            group.count.to_string(),
        ]
    });
    let heads = ["cause", "seeds", "the capture that fails soonest", "matches"].map(String::from).to_vec();
    if soak.causes.is_empty() {
        head
    } else {
        format!("{head}\n\n{}", terminal::table(3, [heads].into_iter().chain(rows)))
    }
}
