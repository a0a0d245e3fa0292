//! From the flags of a run to its profile.

use super::args::SetupArgs;
use super::{Result, find_peer};
use crate::link::{PRESETS, Preset};
use crate::platform::{self, Document, InputError, Scope};
use crate::profile::{Override, Profile, Source, prune, suggest};
use crate::settings::PacerKind;
use crate::units::{HOST, text::printable};
use serde_json::{Value, json};
use std::path::Path;

/// The profile that a file is, holds or stands for.
fn profile_in(path: &Path, warnings: &mut Vec<String>) -> Result<Profile> {
    platform::must_exist(path)?;
    match Document::open(path, None)? {
        Document::Profile(source) => Ok(source.parse(&[])?),
        other => {
            let run = other.load(path, Scope::default())?.ok_or("it has no run")?;
            warnings.extend(run.warnings);
            Ok(run.timing.profile)
        }
    }
}

/// The keys of `[link]` that one `--link` gives.
fn link_keys(name: &str, warnings: &mut Vec<String>) -> Result<Value> {
    let path = Path::new(name);
    if let Some(preset) = Preset::named(name).filter(|_| !path.is_file()) {
        return Ok(json!({ "preset": preset.name }));
    }
    if !path.exists() && !name.contains(['/', '\\', '.']) {
        let hint = suggest(name, &PRESETS.map(|preset| preset.name));
        return Err(printable(&format!("--link {name}: no such file, and no such preset; {hint}")).into());
    }
    let profile = profile_in(path, warnings)?;
    let mut keys = json!(profile)["link"].take();
    if let Some(observed) = profile.observed.links.values().next() {
        keys["trace"] = json!(observed);
    }
    prune(&mut keys);
    match keys {
        Value::Null => Err(InputError::unfit(path, "it says nothing of a link; give a ping log, a Mahimahi trace, a live run, or a profile with [link]").into()),
        keys => Ok(keys),
    }
}

fn merge(into: &mut Value, more: Value) {
    match more {
        Value::Object(keys) if into.is_object() && !keys.contains_key("packed") => {
            // A record's losses go with its delays.
            into.as_object_mut()
                .filter(|_| keys.contains_key("delays"))
                .map(|earlier| earlier.remove("loss"));
            keys.into_iter().for_each(|(key, value)| merge(&mut into[key], value));
        }
        other => *into = other,
    }
}

impl SetupArgs {
    /// The files that are read.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.link.iter().map(Path::new).chain(self.device.iter().map(|device| device.1.as_path()))
    }

    pub fn apply(&self, source: &Source, warnings: &mut Vec<String>) -> Result<Profile> {
        let mut overrides = Vec::new();
        if let Some(last) = self.link.last() {
            let mut link = Value::Null;
            for name in &self.link {
                merge(&mut link, link_keys(name, warnings)?);
            }
            let (flag, link) = (format!("--link {last}"), toml::Value::try_from(link)?.to_string());
            overrides
                .extend([Override::new(&flag, "link", &link), Override::new(&flag, "observed.link", "[]")]);
        }
        for set in &self.set {
            overrides.push(Override::set(set)?);
        }
        for (key, value) in [("duration", &self.duration), ("seed", &self.seed)] {
            overrides.extend(value.as_ref().map(|value| Override::flag(key, value)));
        }
        let mut profile = source.parse(&overrides)?;
        for (name, path) in &self.device {
            let (peer, other) = (find_peer(&profile, "--device", name)?, profile_in(path, warnings)?);
            let is_a_log = other.observed.devices.get(&HOST).is_some_and(|device| device.frames.is_some())
                && other.observed.devices.len() == 1;
            let theirs = other.peer_named(name).filter(|_| !is_a_log).unwrap_or(if is_a_log {
                HOST
            } else {
                peer.min(other.peers.len() - 1)
            });
            if !is_a_log && other.peers[theirs].name != *name {
                warnings.push(format!(
                    "{} has no peer {name}, so this takes the device of {}",
                    path.display(),
                    other.peers[theirs].name
                ));
            }
            let missing = || {
                InputError::unfit(
                    path,
                    "it says nothing of that device; give a frame log, or a live run in which it woke late or worked",
                )
            };
            let device = other.observed.devices.get(&theirs).ok_or_else(missing)?.clone();
            let player = &mut profile.peers[peer];
            if device.frames.is_some() {
                player.pacer = if player.pacer.follows_a_display() { player.pacer } else { PacerKind::Vsync };
                player.refresh_hz = other.peers[theirs].refresh_hz;
            }
            profile.observed.devices.insert(peer, device);
        }
        Ok(profile)
    }
}
