//! What differed in how two runs were set up.

use crate::results::{PeerResults, TimingProfile};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    /// As `--set` spells it, for a key of the profile.
    pub key: String,
    /// Null where it is not set.
    pub baseline: Option<String>,
    pub candidate: Option<String>,
}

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
        Value::Object(table) => table.iter().for_each(|(key, value)| flatten(&below(key), value, keys)),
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

fn keys(TimingProfile { profile, results }: &TimingProfile) -> Vec<(String, String)> {
    let mut setup = json!(profile);
    // What was observed is an outcome, unless it was played.
    let outcome = (results.source != crate::capture::Source::Simulated).then_some("observed");
    ["name", "notes", "budget", "tolerance"]
        .into_iter()
        .chain(outcome)
        .for_each(|key| setup[key] = Value::Null);
    setup["observed"]["seen"] = Value::Null;
    setup["settings"] = crate::settings::with_auto_spelt(json!(results.settings));
    if results.settings.is_none() {
        // Of a game's own loop only these are known.
        let settings = profile.settings;
        setup = json!({ "settings": { "interval": settings.interval, "delay_ticks": settings.delay_ticks } });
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
    [setup, run].iter().for_each(|part| flatten("", part, &mut keys));
    keys.iter_mut()
        .filter(|key| key.0.starts_with("device."))
        .for_each(|key| key.0 = key.0.replace(".on.", "."));
    keys
}

pub fn differences(baseline: &TimingProfile, candidate: &TimingProfile) -> Vec<Difference> {
    let (ours, theirs) = (keys(baseline), keys(candidate));
    let value = |keys: &[(String, String)], key: &str| {
        keys.iter().find(|each| each.0 == key).map(|each| each.1.clone())
    };
    let only_theirs = theirs.iter().filter(|each| value(&ours, &each.0).is_none());
    let difference = |(key, _): &(String, String)| Difference {
        key: key.clone(),
        baseline: value(&ours, key),
        candidate: value(&theirs, key),
    };
    ours.iter().chain(only_theirs).map(difference).filter(|each| each.baseline != each.candidate).collect()
}
