//! Turns a TOML table into a checked profile. The keys, their defaults and their ranges are defined here.

use super::definition::{Budget, Incident, IncidentKind, Profile};
use super::error::{Flaw, ProfileErrorKind};
use super::links;
use super::observed::Observed;
use super::peers::{ANY_COUNT, players};
use super::population::{self, ReadFile};
use super::section::{ANY_TIME, Checked, Section};
use crate::engine::protocol::Stalls;
use crate::game::demo::Fault;
use crate::model::settings::{self, Change, Protocol, Settings, Transport};
use crate::model::units::{HOST, PeerId, Share, Span, TextSpan, Tick};
use crate::model::wording::{count_in_words, list_with_or};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use toml::Table;

/// The version of the profile format that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;
const POSITIVE_TIME: RangeInclusive<Span> = Span::micros(1)..=Span::YEAR;
/// The settings that can change during a run.
const CHANGEABLE_SETTINGS: [&str; 9] = [
    "interval",
    "delay_ticks",
    "check_ticks",
    "drift_control",
    "sends_per_tick",
    "buffer_ticks",
    "redundancy",
    "catch_up",
    "datagram_bytes",
];
/// The settings that cannot change during a run.
const FIXED_SETTINGS: [&str; 8] = [
    "protocol",
    "transport",
    "window_ticks",
    "history_ticks",
    "telemetry",
    "timeout",
    "missed_checks",
    "slow_interval",
];

impl Profile {
    /// Returns the profile that has every key at its default.
    pub(crate) fn plain() -> Self {
        profile(&Table::new(), None).expect("the empty profile is valid")
    }
}

/// Reads a whole profile from its top-level table, stopping at the first flaw. `read_file` reads the files that it
/// names, if it came from a file itself.
pub fn profile(table: &Table, read_file: Option<ReadFile<'_>>) -> Checked<Profile> {
    let root = Section::root(table);
    check_version(&root)?;
    root.allow_only(&[
        "version",
        "name",
        "notes",
        "duration",
        "warmup",
        "seed",
        "settings",
        "link",
        "peer",
        "event",
        "fault",
        "population",
        "budget",
        "tolerance",
        "observed",
    ])?;
    let peers = players(&root)?;
    let settings = settings(&root.section("settings")?)?;
    check_peer_count(&root, settings.protocol, peers.len())?;
    if !peers[HOST].plays && !settings.protocol.description().allows_dedicated_host {
        let problem = format!("under \"{}\" every peer plays", settings.protocol);
        return Err(root.list("peer")?[HOST].flaw(
            "plays",
            problem,
            "remove it, or use \"strict\" or \"server\"",
        ));
    }
    let names: Vec<_> = peers.iter().map(|peer| peer.name.as_str()).collect();
    let (link, preset, trace) = links::link(&root.section("link")?)?;
    Ok(Profile {
        games: Default::default(),
        name: root.text("name", 200)?,
        notes: root.text("notes", 10_000)?,
        duration: root.span("duration", POSITIVE_TIME)?,
        warmup: root.span("warmup", ANY_TIME)?.unwrap_or_default(),
        seed: root.whole("seed", ANY_COUNT)?.unwrap_or(1),
        settings,
        link,
        preset,
        trace,
        population: population::classes(&root, &peers, read_file)?,
        drawn_from: None,
        observed: Observed::parse(&root.section("observed")?, &names)?,
        events: root
            .list("event")?
            .iter()
            .map(|event| incident(event, &names, settings.protocol))
            .collect::<Checked<_>>()?,
        faults: root.list("fault")?.iter().map(|each| fault(each, &names)).collect::<Checked<_>>()?,
        budget: budget(&root.section("budget")?)?,
        tolerance: tolerance(&root.section("tolerance")?)?,
        peers,
    })
}

/// Refuses a profile in a newer format. This comes before any other check, since such a profile may have new keys.
fn check_version(root: &Section<'_>) -> Checked<()> {
    if let Some(version) = root.whole("version", 1..=u32::MAX)?.filter(|&version| version > VERSION) {
        let problem = format!("{version} is newer than this stepgauge, which reads version {VERSION}");
        return Err(root
            .flaw("version", problem, "update stepgauge")
            .with_kind(ProfileErrorKind::NewerVersion));
    }
    Ok(())
}

/// Refuses a profile that has more peers than its protocol allows.
fn check_peer_count(root: &Section<'_>, protocol: Protocol, count: usize) -> Checked<()> {
    let most_peers = protocol.description().most_peers;
    if count > most_peers {
        let most = count_in_words(most_peers);
        let problem = format!("\"{protocol}\" is for {most} peers, and there are {count}");
        return Err(root.section("settings")?.flaw(
            "protocol",
            problem,
            format!("use \"strict\", or keep {most} [[peer]] tables"),
        ));
    }
    Ok(())
}

/// Reads the settings that can change during a run, from `[settings]` or from an event's `settings`.
fn change(section: &Section<'_>, protocol: Protocol) -> Checked<Change> {
    let drift_control = section.choice("drift_control")?;
    if let Some(control) = drift_control.filter(|&control| !protocol.description().has_drift_control(control))
    {
        let choices: Vec<_> =
            protocol.description().drift_controls.iter().map(|each| format!("\"{each}\"")).collect();
        let remedy = format!("give {}, or use the strict protocol", list_with_or(&choices));
        return Err(section.flaw("drift_control", format!("{protocol} has no \"{control}\""), remedy));
    }
    let is_auto = section
        .value("delay_ticks")
        .and_then(toml::Value::as_str)
        .is_some_and(|text| text.trim().eq_ignore_ascii_case("auto"));
    if is_auto && !protocol.description().has_auto_delay {
        return Err(section.flaw(
            "delay_ticks",
            format!("{protocol} has no \"auto\""),
            "give a number, or use the strict protocol",
        ));
    }
    let ticks = || {
        section
            .whole("delay_ticks", settings::DELAY_TICKS)
            .map_err(|flaw| Flaw { remedy: format!("{}, or \"auto\"", flaw.remedy), ..flaw })
    };
    Ok(Change {
        interval: section.interval("interval", settings::INTERVAL)?,
        delay_ticks: if is_auto { None } else { ticks()? },
        auto_delay: is_auto.then_some(true),
        check_ticks: section.whole("check_ticks", settings::CHECK_TICKS)?,
        drift_control,
        sends_per_tick: section.whole("sends_per_tick", settings::SENDS_PER_TICK)?,
        buffer_ticks: section.word_or_number("buffer_ticks")?,
        redundancy: section.word_or_number("redundancy")?,
        catch_up: section.word_or_number("catch_up")?,
        datagram_bytes: section.whole("datagram_bytes", settings::DATAGRAM_BYTES)?,
        ..Change::default()
    })
}

/// Reads `[settings]`, with defaults for the keys that are left out.
fn settings(section: &Section<'_>) -> Checked<Settings> {
    section.allow_only(&[CHANGEABLE_SETTINGS.as_slice(), &FIXED_SETTINGS].concat())?;
    let default = Settings::default();
    let protocol = section.choice("protocol")?.unwrap_or(default.protocol);
    let counts_missed_checks = protocol.description().stalls == Stalls::AfterMissedChecks;
    let default_missed_checks = counts_missed_checks.then(|| default.missed_checks());
    let default_timeout = TextSpan(protocol.description().default_timeout);
    let mut settings = Settings {
        protocol,
        drift_control: protocol.description().default_drift_control,
        missed_checks: section.whole("missed_checks", 0..=1_000_000)?.or(default_missed_checks),
        slow_interval: section.interval("slow_interval", settings::INTERVAL)?,
        history_ticks: section
            .whole("history_ticks", settings::HISTORY_TICKS)?
            .unwrap_or(default.history_ticks),
        telemetry: section.choice("telemetry")?.unwrap_or(default.telemetry),
        timeout: section.span("timeout", settings::TIMEOUT)?.map_or(default_timeout, TextSpan),
        transport: transport(section, protocol)?,
        delay_ticks: protocol.description().default_delay_ticks,
        window_ticks: section.whole("window_ticks", settings::WINDOW_TICKS)?.unwrap_or(default.window_ticks),
        ..default
    };
    settings.apply(&change(section, protocol)?);
    Ok(settings)
}

/// Reads the `transport` key of `[settings]`.
fn transport(section: &Section<'_>, protocol: Protocol) -> Checked<Transport> {
    match section.choice("transport")? {
        Some(transport) if protocol.description().transports.contains(&transport) => Ok(transport),
        // A protocol that has no choice of transport runs over a TCP connection of its own.
        Some(Transport::Tcp) | None => Ok(Transport::default()),
        Some(_) => {
            let problem = format!("{protocol} always runs over its own TCP connection");
            Err(section.flaw("transport", problem, "remove it, or use \"strict\" or \"server\""))
        }
    }
}

/// Reads one `[[event]]`. `names` are the names of the peers.
fn incident(section: &Section<'_>, names: &[&str], protocol: Protocol) -> Checked<Incident> {
    section.allow_only(&["at", "for", "kind", "peer", "settings", "link"])?;
    let kind = section.required_choice("kind")?;
    let inapplicable: &[&str] = if kind == IncidentKind::Set { &["for"] } else { &["settings", "link"] };
    if let Some(key) = section.keys().find(|key| inapplicable.contains(key)) {
        return Err(section.flaw(
            key,
            format!("means nothing for kind \"{kind}\""),
            "remove it, or add another event",
        ));
    }
    let settings = section.section("settings")?;
    if let Some(key) = settings.keys().find(|key| FIXED_SETTINGS.contains(key)) {
        return Err(settings.flaw(key, "cannot change during a run", "move it to [settings]"));
    }
    settings.allow_only(&CHANGEABLE_SETTINGS)?;
    let link = Some(links::link_change(&section.section("link")?)?).filter(|link| !link.is_empty());
    let change = Change { link, ..change(&settings, protocol)? };
    if kind == IncidentKind::Set && change == Change::default() {
        return Err(section.flaw("kind", "this \"set\" changes nothing", "give it settings or link"));
    }
    Ok(Incident {
        kind,
        at: section.span("at", ANY_TIME)?.unwrap_or_default(),
        span: section.span("for", ANY_TIME)?,
        peer: section.one_of("peer", names)?.map(PeerId),
        change,
    })
}

fn fault(section: &Section<'_>, names: &[&str]) -> Checked<Fault> {
    section.allow_only(&["kind", "peer", "tick"])?;
    Ok(Fault {
        kind: section.required_choice("kind")?,
        peer: section.one_of("peer", names)?.map_or(PeerId(1), PeerId),
        tick: section.whole("tick", ANY_COUNT)?.map_or(Tick::ZERO, Tick),
    })
}

fn budget(section: &Section<'_>) -> Checked<Budget> {
    section.allow_only(&[
        "command_latency",
        "packets_per_second",
        "desync_detection",
        "rollback_ticks",
        "smooth_matches",
    ])?;
    Ok(Budget {
        command_latency: section.span("command_latency", ANY_TIME)?.map(TextSpan),
        packets_per_second: section.number("packets_per_second", 0.0..=1e6)?,
        desync_detection: section.span("desync_detection", ANY_TIME)?.map(TextSpan),
        rollback_ticks: section.whole("rollback_ticks", 0..=*settings::WINDOW_TICKS.end())?,
        smooth_matches: section.share("smooth_matches", 100.0)?,
    })
}

/// Reads `[tolerance]`, as a map from the dotted name of a figure to the percentage by which `compare` lets it get
/// worse.
fn tolerance(section: &Section<'_>) -> Checked<BTreeMap<String, Share>> {
    let mut shares = BTreeMap::new();
    for key in section.keys() {
        if section.full_key(key).len() > 200 {
            return Err(section.flaw(key, "this name is too long", "give a name from the summary"));
        }
        // TOML reads an unquoted name with a dot in it as a nested table, so join the parts again.
        if section.value(key).is_some_and(toml::Value::is_table) {
            let inner = tolerance(&section.section(key)?)?;
            shares.extend(inner.into_iter().map(|(rest, share)| (format!("{key}.{rest}"), share)));
        } else if let Some(share) = section.share(key, 100_000.0)? {
            shares.insert(key.to_owned(), share);
        }
    }
    Ok(shares)
}
