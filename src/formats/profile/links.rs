//! Reads the tables of a profile that describe links.

use super::error::{ProfileErrorKind, suggest};
use super::observed;
use super::section::{Checked, Section, ValueError};
use crate::engine::link::{LinkRecording, PRESETS, Preset};
use crate::model::settings::{self, Hold, Impairment, LinkSettings};
use crate::model::units::{Rate, TextSpan, text};

/// The keys of an impairment, which `[link]`, an `up` or a `down`, and an event's `link` all take.
const IMPAIRMENT_KEYS: [&str; 10] =
    ["preset", "delay", "jitter", "loss", "burst", "duplicates", "rate", "queue", "hold", "mtu"];

/// Reads a `[link]` table. Returns its figures with those of any preset filled in, that preset, and its trace.
pub fn link(section: &Section<'_>) -> Checked<(LinkSettings, Option<Preset>, Option<LinkRecording>)> {
    section.allow_only(&[IMPAIRMENT_KEYS.as_slice(), &["up", "down", "trace"]].concat())?;
    let trace = section.section("trace")?;
    trace.allow_only(&["to_host", "from_host"])?;
    let trace = Some(observed::two_way(&trace)?).filter(|trace| *trace != Default::default());
    Ok((both_directions(section)?, preset(section)?, trace))
}

/// Reads the `link` table of an event.
pub fn link_change(section: &Section<'_>) -> Checked<LinkSettings> {
    section.allow_only(&[IMPAIRMENT_KEYS.as_slice(), &["up", "down"]].concat())?;
    both_directions(section)
}

/// Reads a table that may have only the keys of an impairment.
pub fn impairment(section: &Section<'_>) -> Checked<Impairment> {
    section.allow_only(&IMPAIRMENT_KEYS)?;
    impairment_keys(section)
}

fn both_directions(section: &Section<'_>) -> Checked<LinkSettings> {
    Ok(LinkSettings {
        both: impairment_keys(section)?,
        up: impairment(&section.section("up")?)?,
        down: impairment(&section.section("down")?)?,
    })
}

/// Reads the keys of an impairment, with the figures of any preset filled in, and ignores any others in the table.
fn impairment_keys(section: &Section<'_>) -> Checked<Impairment> {
    let of_the_preset = preset(section)?.map(|preset| preset.link()).unwrap_or_default();
    let given = Impairment {
        delay: section.span("delay", settings::LINK_TIME)?.map(TextSpan),
        jitter: section.span("jitter", settings::LINK_TIME)?.map(TextSpan),
        loss: section.share("loss", 100.0)?,
        burst: section.number("burst", settings::BURST)?,
        duplicates: section.share("duplicates", 100.0)?,
        rate: rate(section)?,
        queue: section.span("queue", settings::LINK_TIME)?.map(TextSpan),
        hold: hold(section)?,
        mtu: if is_none(section, "mtu") {
            Some(*settings::MTU.end())
        } else {
            section.whole("mtu", settings::MTU)?
        },
    };
    Ok(given.over(of_the_preset))
}

/// Whether `key` has the value `"none"`, which turns off what an earlier or a more general table has set.
fn is_none(section: &Section<'_>, key: &str) -> bool {
    section
        .value(key)
        .and_then(toml::Value::as_str)
        .is_some_and(|text| text.trim().eq_ignore_ascii_case("none"))
}

fn preset(link: &Section<'_>) -> Checked<Option<Preset>> {
    let name = link.value("preset").and_then(toml::Value::as_str).unwrap_or_default();
    let remedy = suggest(name, &PRESETS.map(|preset| preset.name));
    link.read("preset", &remedy, |name| Preset::named(name).ok_or(ValueError::UnknownName))
}

fn rate(link: &Section<'_>) -> Checked<Option<Rate>> {
    let remedy = "give a rate from \"1kbit/s\" to \"100Gbit/s\", or \"none\"";
    link.read("rate", remedy, |written| {
        let rate = text::parse_rate(written)?;
        let is_in_range = rate.kbit().is_none_or(|kbit| settings::RATE_KBIT.contains(&kbit));
        if is_in_range { Ok(rate) } else { Err(ValueError::OutOfRange) }
    })
}

fn hold(link: &Section<'_>) -> Checked<Option<Hold>> {
    const EXAMPLE: &str = "write it like hold = { every = \"500ms\", for = \"90ms\" }";
    match link.value("hold") {
        None => return Ok(None),
        Some(_) if is_none(link, "hold") => return Ok(Some(Hold::NONE)),
        Some(value) if !value.is_table() => return Err(link.flaw("hold", "is not a table", EXAMPLE)),
        Some(_) => {}
    }
    let section = link.section("hold")?;
    section.allow_only(&["every", "for"])?;
    let missing = |key| section.flaw(key, "is missing", EXAMPLE).with_kind(ProfileErrorKind::MissingKey);
    let every = section.span("every", settings::HOLD_PERIOD)?.ok_or_else(|| missing("every"))?;
    let length = section.span("for", settings::LINK_TIME)?.ok_or_else(|| missing("for"))?;
    if length >= every {
        let problem = format!("a radio that is away for {length} in every {every} never sends");
        return Err(section.flaw("for", problem, format!("give less than \"{every}\"")));
    }
    Ok(Some(Hold { every: TextSpan(every), length: TextSpan(length) }))
}
