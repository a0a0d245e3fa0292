//! Reads the tables of a profile that describe peers.

use super::definition::Player;
use super::links::impairment;
use super::section::{ANY_TIME, Checked, Section};
use crate::engine::link::PeerLink;
use crate::engine::stepper::BotSettings;
use crate::model::settings::{self, PacerKind};
use crate::model::units::{HOST, MAX_PEERS, Skew, Span, Tick};
use std::ops::RangeInclusive;
use toml::Table;

/// The allowed range of a peer's `work` and `check_work`.
const WORK: RangeInclusive<Span> = Span::ZERO..=Span::secs(60);
/// The non-negative integers that TOML can hold.
pub const ANY_COUNT: RangeInclusive<u64> = 0..=i64::MAX as u64;
/// The keys that describe a peer's device, its player and its own link. A class of a population takes them too.
pub const DEVICE_KEYS: [&str; 12] = [
    "pacer",
    "refresh_hz",
    "timer_resolution",
    "work",
    "check_work",
    "commands_per_second",
    "commands_at",
    "command_bytes",
    "clock_ppm",
    "start",
    "up",
    "down",
];

/// Returns the name of an unnamed peer from its index: `a`, `b` and so on.
pub fn default_name(peer: usize) -> String {
    char::from(b'a' + (peer % 26) as u8).to_string()
}

/// Reads the `[[peer]]` list. A profile that lists no peers gets two with default values.
pub fn players(root: &Section<'_>) -> Checked<Vec<Player>> {
    let nothing = Table::new();
    let mut sections = root.list("peer")?;
    if sections.is_empty() {
        sections = vec![Section::root(&nothing); 2];
    }
    if !(2..=MAX_PEERS).contains(&sections.len()) {
        let remedy = format!("give from 2 to {MAX_PEERS} [[peer]] tables, or none for two");
        return Err(root.flaw("peer", format!("a run cannot have {}", sections.len()), remedy));
    }
    let mut players: Vec<Player> = Vec::new();
    for section in &sections {
        section.allow_only(&[&["name", "plays", "class"], DEVICE_KEYS.as_slice()].concat())?;
        let player = player(section, players.len())?;
        if players.iter().any(|other| other.name == player.name) {
            return Err(section.flaw(
                "name",
                format!("two peers are called {:?}", player.name),
                "rename one",
            ));
        }
        players.push(player);
    }
    Ok(players)
}

/// Reads the keys of the peer at place `index`, and ignores any others in the table.
pub fn player(section: &Section<'_>, index: usize) -> Checked<Player> {
    let plays = section.flag("plays")?.unwrap_or(true);
    if !plays && index != HOST.0 {
        let remedy = "move this [[peer]] to the top, or watch the run with `join --watch`";
        return Err(section.flaw("plays", "only the first peer, the host, can stay out of the game", remedy));
    }
    Ok(Player {
        plays,
        class: section.text("class", 64)?,
        name: section.text("name", 64)?.unwrap_or_else(|| default_name(index)),
        pacer: section.choice("pacer")?.unwrap_or(PacerKind::Precise),
        refresh_hz: section.number("refresh_hz", settings::REFRESH_HZ)?,
        timer_resolution: section.span("timer_resolution", settings::TIMER_RESOLUTION)?,
        work: section.span("work", WORK)?.unwrap_or_default(),
        check_work: section.span("check_work", WORK)?.unwrap_or_default(),
        habits: BotSettings {
            commands_per_second: section.number("commands_per_second", 0.0..=10_000.0)?.unwrap_or(0.0),
            commands_at: section.wholes("commands_at", ANY_COUNT)?.into_iter().map(Tick).collect(),
            command_bytes: section.whole("command_bytes", settings::COMMAND_BYTES)?.unwrap_or(8),
        },
        skew: Skew { ppm: section.number("clock_ppm", -200_000.0..=200_000.0)?.unwrap_or(0.0) },
        start: section.span("start", ANY_TIME)?.unwrap_or_default(),
        ends: PeerLink {
            up: impairment(&section.section("up")?)?,
            down: impairment(&section.section("down")?)?,
        },
    })
}
