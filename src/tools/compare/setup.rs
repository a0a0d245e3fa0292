//! Finds the differences between the set-ups of two runs: their settings, links, devices and games.

use crate::analysis::timing_profile::{PeerResults, TimingProfile};
use crate::model::settings::{Settings, with_auto_delay_as_text};
use serde::Serialize;
use serde_json::{Value, json};

/// One item of a run's set-up, such as a setting or a property of a link or device, whose value differs between the
/// baseline and a candidate.
#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The item's dotted name, such as `settings.delay_ticks`. A key of the profile is written as `--set` takes it.
    pub key: String,
    /// The baseline's value, or `None` if the baseline does not set the key.
    pub baseline: Option<String>,
    pub candidate: Option<String>,
}

/// Appends every leaf of a JSON value to `keys`, as its dotted path below `path` and its value as text. A recorded
/// trace, which is stored in packed form, is shown only as its duration and a short hash.
fn flatten(path: &str, value: &Value, keys: &mut Vec<(String, String)>) {
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match value {
        Value::Null => {}
        Value::Object(trace) if trace.contains_key("packed") => {
            let hash = xxhash_rust::xxh3::xxh3_64(value.to_string().as_bytes()) as u16;
            keys.push((
                path.into(),
                format!("a trace of {} (#{hash:04x})", trace["length"].as_str().unwrap_or_default()),
            ));
        }
        Value::Object(table) => {
            for (key, value) in table {
                flatten(&below(key), value, keys);
            }
        }
        Value::Array(items) if items.iter().all(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                flatten(
                    &below(&item["name"].as_str().map_or((index + 1).to_string(), String::from)),
                    item,
                    keys,
                );
            }
        }
        Value::String(text) => keys.push((path.into(), text.clone())),
        other => keys.push((path.into(), other.to_string())),
    }
}

/// Lists a run's set-up as dotted keys and values, leaving out its results and its notes.
fn keys(TimingProfile { profile, results }: &TimingProfile) -> Vec<(String, String)> {
    let mut setup = json!(profile);
    // `[observed]` is an input to a simulation, but a result of any other run.
    let outcome = (results.source != crate::formats::capture::Source::Simulated).then_some("observed");
    for key in ["name", "notes", "budget", "tolerance"].into_iter().chain(outcome) {
        setup[key] = Value::Null;
    }
    setup["observed"]["seen"] = Value::Null;
    setup["settings"] = with_auto_delay_as_text(json!(results.settings));
    if results.settings.is_none() {
        // A game that recorded itself reports only these settings.
        let settings = profile.settings;
        setup = json!({ "settings": { "interval": settings.interval, "delay_ticks": settings.delay_ticks } });
        if settings.protocol.description().is_server_paced() {
            let Settings { protocol, interval, buffer_ticks, catch_up, .. } = settings;
            setup["settings"] = json!({ "protocol": protocol, "interval": interval, "buffer_ticks": buffer_ticks, "catch_up": catch_up });
        }
    }
    if results.log.is_some() {
        setup = json!({ "log": results.log });
    }
    let device = |peer: &PeerResults| json!({ "name": peer.name, "on": peer.device, "hardware": peer.hardware, "conditions": peer.conditions });
    let run = json!({
        "source": results.source,
        "link_is": results.link_is,
        "game": results.game,
        "segment": results.segment,
        "device": Value::from_iter(results.peers.iter().map(device)),
    });
    let mut keys = Vec::new();
    flatten("", &setup, &mut keys);
    flatten("", &run, &mut keys);
    for (key, _) in &mut keys {
        if key.starts_with("device.") {
            *key = key.replace(".on.", ".");
        }
    }
    keys
}

/// Lists the set-up keys whose values differ between two runs.
pub fn differences(baseline: &TimingProfile, candidate: &TimingProfile) -> Vec<Difference> {
    let before = keys(baseline);
    let after = keys(candidate);
    let value = |keys: &[(String, String)], key: &str| {
        keys.iter().find(|(name, _)| name == key).map(|(_, value)| value.clone())
    };
    let added = after.iter().filter(|(key, _)| value(&before, key).is_none());
    let difference = |(key, _): &(String, String)| Difference {
        key: key.clone(),
        baseline: value(&before, key),
        candidate: value(&after, key),
    };
    before.iter().chain(added).map(difference).filter(|each| each.baseline != each.candidate).collect()
}
