//! Turns the names of presets and files, as `--link` takes them, into a profile's link.

use super::open::{self, InputError};
use crate::engine::link::{PRESETS, Preset};
use crate::formats::profile::{Override, prune, suggest};
use crate::model::units::text::printable;
use crate::model::units::{HOST, PeerId};
use serde_json::{Value, json};
use std::path::Path;

/// Returns the overrides that replace a profile's link with the one that `names` make together. There are none for no names.
pub fn overrides(names: &[String], warnings: &mut Vec<String>) -> Result<Vec<Override>, InputError> {
    let Some(last) = names.last() else { return Ok(Vec::new()) };
    let mut link = Value::Null;
    for name in names {
        merge(&mut link, link_keys(name, warnings)?);
    }
    let flag = format!("--link {last}");
    let link = toml::Value::try_from(link).expect("a link's keys came from TOML").to_string();
    Ok(vec![Override::new(&flag, "link", &link), Override::new(&flag, "observed.link", "[]")])
}

/// Returns the `[link]` table that one `--link` argument stands for. A file takes priority over a preset of the same
/// name.
fn link_keys(name: &str, warnings: &mut Vec<String>) -> Result<Value, InputError> {
    let path = Path::new(name);
    if let Some(preset) = Preset::named(name).filter(|_| !path.is_file()) {
        return Ok(json!({ "preset": preset.name }));
    }
    if !path.exists() && !name.contains(['/', '\\', '.']) {
        let hint = suggest(name, &PRESETS.map(|preset| preset.name));
        return Err(InputError::Unfit(
            format!("--link {name}"),
            printable(&format!("no such file, and no such preset; {hint}")),
        ));
    }
    let profile = open::profile_in(path, |source| source, warnings)?;
    if profile.observed.plays_deliveries() {
        let problem = "it has a game's own delivery times, which include its resends, so the link will seem slower than it was";
        warnings.push(format!("{name}: {problem}"));
    }
    let mut keys = json!(profile)["link"].take();
    let joiner = profile.observed.links.keys().next().copied().unwrap_or(PeerId(1));
    let (hosts, joiners) = (profile.peers[HOST].ends, profile.peers[joiner].ends);
    keys["up"] = json!(joiners.up.over(hosts.down).over(profile.link.up));
    keys["down"] = json!(hosts.up.over(joiners.down).over(profile.link.down));
    if let Some(observed) = profile.observed.links.get(&joiner) {
        keys["trace"] = json!(observed);
    }
    prune(&mut keys);
    match keys {
        Value::Null => {
            let problem = "it says nothing of a link; give a ping log, a Mahimahi trace, a live run, or a profile \
                           with [link]";
            Err(InputError::unfit(path, problem))
        }
        keys => Ok(keys),
    }
}

/// Merges the tables of `more` into `into` recursively, with `more` taking priority. A table with a `packed` key holds
/// an encoded series of measurements, and replaces the old value whole instead of being merged.
fn merge(into: &mut Value, more: Value) {
    match more {
        Value::Object(keys) if into.is_object() && !keys.contains_key("packed") => {
            // New recorded delays bring their own losses, so an earlier loss rate no longer applies.
            if keys.contains_key("delays")
                && let Some(earlier) = into.as_object_mut()
            {
                earlier.remove("loss");
            }
            for (key, value) in keys {
                merge(&mut into[key], value);
            }
        }
        other => *into = other,
    }
}
