//! From a TOML table to a profile: the keys, their defaults and their ranges.

use super::error::Flaw;
use super::section::{Checked, Section};
use super::{Budget, Incident, IncidentKind, Observed, Player, Profile, observed, suggest};
use crate::demo::Fault;
use crate::link::{Ends, PRESETS, Preset};
use crate::peer::Habits;
use crate::settings::{self, Change, Impairment, PacerKind, Protocol, Settings};
use crate::units::{MAX_PEERS, Share, Skew, Span, Spelt};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use toml::Table;

pub const VERSION: u32 = 1;
pub const ANY_TIME: RangeInclusive<Span> = Span::ZERO..=Span::YEAR;
const SOME_TIME: RangeInclusive<Span> = Span::micros(1)..=Span::YEAR;
const WORK: RangeInclusive<Span> = Span::ZERO..=Span::secs(60);
const ANY_COUNT: RangeInclusive<u64> = 0..=i64::MAX as u64;
/// The settings that can change during a run.
const CHANGEABLE: [&str; 5] = ["interval", "delay_ticks", "check_ticks", "drift_control", "sends_per_tick"];
const FIXED: [&str; 6] =
    ["protocol", "history_ticks", "telemetry", "timeout", "missed_checks", "slow_interval"];

const LINK: [&str; 5] = ["delay", "jitter", "loss", "burst", "duplicates"];

pub fn default_name(peer: usize) -> String {
    char::from(b'a' + (peer % 26) as u8).to_string()
}

pub fn profile(table: &Table) -> Checked<Profile> {
    let root = Section::root(table);
    if let Some(version) = root.whole("version", 1..=u32::MAX)?.filter(|&version| version > VERSION) {
        let problem = format!("{version} is newer than this stepgauge, which reads version {VERSION}");
        return Err(root.flaw("version", problem, "update stepgauge"));
    }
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
        "budget",
        "tolerance",
        "observed",
    ])?;
    let (peers, settings) = (players(&root)?, settings(&root.section("settings")?)?);
    if settings.protocol == Protocol::Classic && peers.len() > 2 {
        let problem = format!("\"classic\" is for two peers, and there are {}", peers.len());
        return Err(root.section("settings")?.flaw(
            "protocol",
            problem,
            "use \"strict\", or keep two [[peer]] tables",
        ));
    }
    let names: Vec<_> = peers.iter().map(|peer| peer.name.as_str()).collect();
    let link = root.section("link")?;
    link.allow_only(&[LINK.as_slice(), &["preset", "trace"]].concat())?;
    let (preset, trace) = (preset(&link)?, link.section("trace")?);
    trace.allow_only(&["to_host", "from_host"])?;
    Ok(Profile {
        games: Default::default(),
        name: root.text("name", 200)?,
        notes: root.text("notes", 10_000)?,
        duration: root.span("duration", SOME_TIME)?,
        warmup: root.span("warmup", ANY_TIME)?.unwrap_or_default(),
        seed: root.whole("seed", ANY_COUNT)?.unwrap_or(1),
        settings,
        link: link_keys(&link)?.over(preset.map(|preset| preset.link()).unwrap_or_default()),
        preset,
        trace: Some(observed::two_way(&trace)?).filter(|trace| *trace != Default::default()),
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

fn change(section: &Section<'_>, protocol: Protocol) -> Checked<Change> {
    let drift_control = section.choice("drift_control")?;
    if let Some(control) = drift_control.filter(|&control| !protocol.has(control)) {
        let remedy = "give \"off\", \"slow-only\" or \"slow-and-fast\", or use the strict protocol";
        return Err(section.flaw("drift_control", format!("{protocol} has no \"{control}\""), remedy));
    }
    let is_auto = section
        .value("delay_ticks")
        .and_then(toml::Value::as_str)
        .is_some_and(|text| text.trim().eq_ignore_ascii_case("auto"));
    if is_auto && protocol == Protocol::Classic {
        return Err(section.flaw(
            "delay_ticks",
            "classic has no \"auto\"",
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
        ..Change::default()
    })
}

fn settings(section: &Section<'_>) -> Checked<Settings> {
    section.allow_only(&[CHANGEABLE.as_slice(), &FIXED].concat())?;
    let default = Settings::default();
    let protocol = section.choice("protocol")?.unwrap_or(default.protocol);
    let mut settings = Settings {
        protocol,
        drift_control: protocol.default_drift_control(),
        missed_checks: section
            .whole("missed_checks", 0..=1_000_000)?
            .or((protocol == Protocol::Classic).then(|| default.missed_checks())),
        slow_interval: section.interval("slow_interval", settings::INTERVAL)?,
        history_ticks: section
            .whole("history_ticks", settings::HISTORY_TICKS)?
            .unwrap_or(default.history_ticks),
        telemetry: section.choice("telemetry")?.unwrap_or(default.telemetry),
        timeout: section.span("timeout", settings::TIMEOUT)?.map_or(default.timeout, Spelt),
        ..default
    };
    settings.apply(&change(section, protocol)?);
    Ok(settings)
}

fn preset(link: &Section<'_>) -> Checked<Option<Preset>> {
    let name = link.value("preset").and_then(toml::Value::as_str).unwrap_or_default();
    let remedy = suggest(name, &PRESETS.map(|preset| preset.name));
    link.read("preset", &remedy, |name| Preset::named(name).ok_or("is unknown".into()))
}

fn impairment(section: &Section<'_>) -> Checked<Impairment> {
    section.allow_only(&LINK)?;
    link_keys(section)
}

fn link_keys(section: &Section<'_>) -> Checked<Impairment> {
    Ok(Impairment {
        delay: section.span("delay", settings::LINK_TIME)?.map(Spelt),
        jitter: section.span("jitter", settings::LINK_TIME)?.map(Spelt),
        loss: section.share("loss", 100.0)?,
        burst: section.number("burst", settings::BURST)?,
        duplicates: section.share("duplicates", 100.0)?,
    })
}

fn players(root: &Section<'_>) -> Checked<Vec<Player>> {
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

fn player(section: &Section<'_>, index: usize) -> Checked<Player> {
    section.allow_only(&[
        "name",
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
    ])?;
    Ok(Player {
        name: section.text("name", 64)?.unwrap_or_else(|| default_name(index)),
        pacer: section.choice("pacer")?.unwrap_or(PacerKind::Precise),
        refresh_hz: section.number("refresh_hz", settings::REFRESH_HZ)?,
        timer_resolution: section.span("timer_resolution", settings::TIMER_RESOLUTION)?,
        work: section.span("work", WORK)?.unwrap_or_default(),
        check_work: section.span("check_work", WORK)?.unwrap_or_default(),
        habits: Habits {
            commands_per_second: section.number("commands_per_second", 0.0..=10_000.0)?.unwrap_or(0.0),
            commands_at: section.wholes("commands_at", ANY_COUNT)?,
            command_bytes: section.whole("command_bytes", settings::COMMAND_BYTES)?.unwrap_or(8),
        },
        skew: Skew { ppm: section.number("clock_ppm", -200_000.0..=200_000.0)?.unwrap_or(0.0) },
        start: section.span("start", ANY_TIME)?.unwrap_or_default(),
        ends: Ends { up: impairment(&section.section("up")?)?, down: impairment(&section.section("down")?)? },
    })
}

fn incident(section: &Section<'_>, names: &[&str], protocol: Protocol) -> Checked<Incident> {
    section.allow_only(&["at", "for", "kind", "peer", "settings", "link"])?;
    let kind = section.required_choice("kind")?;
    let foreign: &[&str] = if kind == IncidentKind::Set { &["for"] } else { &["settings", "link"] };
    if let Some(key) = section.keys().find(|key| foreign.contains(key)) {
        return Err(section.flaw(
            key,
            format!("means nothing for kind \"{kind}\""),
            "remove it, or add another event",
        ));
    }
    let settings = section.section("settings")?;
    if let Some(key) = settings.keys().find(|key| FIXED.contains(key)) {
        return Err(settings.flaw(key, "cannot change during a run", "move it to [settings]"));
    }
    settings.allow_only(&CHANGEABLE)?;
    let link = Some(impairment(&section.section("link")?)?).filter(|link| !link.is_empty());
    let change = Change { link, ..change(&settings, protocol)? };
    if kind == IncidentKind::Set && change == Change::default() {
        return Err(section.flaw("kind", "this \"set\" changes nothing", "give it settings or link"));
    }
    Ok(Incident {
        kind,
        at: section.span("at", ANY_TIME)?.unwrap_or_default(),
        span: section.span("for", ANY_TIME)?,
        peer: section.one_of("peer", names)?,
        change,
    })
}

fn fault(section: &Section<'_>, names: &[&str]) -> Checked<Fault> {
    section.allow_only(&["kind", "peer", "tick"])?;
    Ok(Fault {
        kind: section.required_choice("kind")?,
        peer: section.one_of("peer", names)?.unwrap_or(1),
        tick: section.whole("tick", ANY_COUNT)?.unwrap_or(0),
    })
}

fn budget(section: &Section<'_>) -> Checked<Budget> {
    section.allow_only(&["command_latency", "packets_per_second", "desync_detection"])?;
    Ok(Budget {
        command_latency: section.span("command_latency", ANY_TIME)?.map(Spelt),
        packets_per_second: section.number("packets_per_second", 0.0..=1e6)?,
        desync_detection: section.span("desync_detection", ANY_TIME)?.map(Spelt),
    })
}

fn tolerance(section: &Section<'_>) -> Checked<BTreeMap<String, Share>> {
    let mut shares = BTreeMap::new();
    for key in section.keys() {
        if section.flaw(key, "", "").key.len() > 200 {
            return Err(section.flaw(key, "this name is too long", "give a name from the summary"));
        }
        // Without its quotes, a name with a dot is a table.
        if section.value(key).is_some_and(toml::Value::is_table) {
            let inner = tolerance(&section.section(key)?)?;
            shares.extend(inner.into_iter().map(|(rest, share)| (format!("{key}.{rest}"), share)));
        } else {
            shares.extend(section.share(key, 100_000.0)?.map(|share| (key.to_owned(), share)));
        }
    }
    Ok(shares)
}
