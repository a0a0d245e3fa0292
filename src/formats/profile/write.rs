//! Serialises a profile with its defaults filled in, for captures and pairing messages.
//!
//! The serialised form has the same keys as a profile file, and the same parser reads it back.

use super::definition::{Class, Incident, Player, Profile};
use super::parse;
use crate::model::settings::{Change, DEFAULT_DATAGRAM_BYTES, Transport, with_auto_delay_as_text};
use crate::model::units::{PeerId, TextSpan};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::{Value, json};

/// Removes, at every depth, the keys whose value is null, an empty object or an empty list. TOML has no null.
pub fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(keys) => keys.retain(|_, value| {
            prune(value);
            ![Value::Null, json!({}), json!([])].contains(value)
        }),
        _ => {}
    }
}

/// Serialises one peer with the keys of a `[[peer]]` table.
fn player(player: &Player) -> Value {
    json!({
        "name": player.name,
        "plays": (!player.plays).then_some(false),
        "class": player.class,
        "pacer": player.pacer,
        "refresh_hz": player.refresh_hz,
        "timer_resolution": player.timer_resolution.map(TextSpan),
        "work": TextSpan(player.work),
        "check_work": TextSpan(player.check_work),
        "commands_per_second": player.habits.commands_per_second,
        "commands_at": player.habits.commands_at,
        "command_bytes": player.habits.command_bytes,
        "clock_ppm": player.skew.ppm,
        "start": TextSpan(player.start),
        "up": player.ends.up,
        "down": player.ends.down,
    })
}

/// Serialises one class with the keys of a `[[population]]` table. What it took from another file is written out.
fn class(class: &Class) -> Value {
    let mut keys =
        json!({ "name": class.name, "share": class.share, "link": class.link, "device": class.device });
    keys["link"]["preset"] = class.preset.map(|preset| preset.name).into();
    keys["link"]["trace"] = json!(class.trace);
    let mut of_a_peer = player(&class.player);
    for key in &class.given_keys {
        keys[key] = of_a_peer[key].take();
    }
    keys
}

impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let name = |peer: PeerId| &self.peers[peer].name;
        let event = |event: &Incident| {
            json!({
                "at": TextSpan(event.at),
                "for": event.span.map(TextSpan),
                "kind": event.kind,
                "peer": event.peer.map(name),
                "settings": with_auto_delay_as_text(json!(Change { link: None, ..event.change })),
                "link": event.change.link,
            })
        };
        let faults = self
            .faults
            .iter()
            .map(|fault| json!({ "kind": fault.kind, "peer": name(fault.peer), "tick": fault.tick }));
        let mut link = json!(self.link);
        link["preset"] = self.preset.map(|preset| preset.name).into();
        link["trace"] = json!(self.trace);
        let mut settings = with_auto_delay_as_text(json!(self.settings));
        if self.settings.transport == Transport::default() {
            // Without the key, releases that have no choice of transport can read the profile too.
            settings["transport"] = Value::Null;
        }
        if self.settings.datagram_bytes == DEFAULT_DATAGRAM_BYTES {
            settings["datagram_bytes"] = Value::Null;
        }
        let mut profile = json!({
            "version": parse::VERSION,
            "name": self.name,
            "notes": self.notes,
            "duration": self.duration.map(TextSpan),
            "warmup": TextSpan(self.warmup),
            "seed": self.seed,
            "settings": settings,
            "link": link,
            "peer": Value::from_iter(self.peers.iter().map(player)),
            "event": Value::from_iter(self.events.iter().map(event)),
            "fault": Value::from_iter(faults),
            "population": Value::from_iter(self.population.iter().map(class)),
            "budget": self.budget,
            "tolerance": self.tolerance,
            "observed": self.observed.stored(&self.names()),
        });
        prune(&mut profile);
        profile.serialize(out)
    }
}

impl Profile {
    /// Serialises the profile for people to read, leaving out each key of a peer that is at its default.
    pub(crate) fn brief(&self) -> Value {
        let mut keys = json!(self);
        let defaults = player(&Self::plain().peers[0]);
        for peer in keys["peer"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            peer.retain(|key, value| key == "name" || defaults[key] != *value);
        }
        keys
    }
}

impl<'de> Deserialize<'de> for Profile {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parse::profile(&toml::Table::deserialize(input)?, None)
            .map_err(|flaw| D::Error::custom(format!("profile key {flaw}")))
    }
}
