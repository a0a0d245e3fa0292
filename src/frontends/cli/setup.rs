//! Builds a run's profile from a file and the flags that modify it, such as `--set`, `--link` and `--device`.

use super::args::{RunArgs, SetupArgs};
use super::console::Console;
use super::outcome::Result;
use super::output;
use crate::formats::profile::{Override, Profile, Source, suggest};
use crate::game::plugin::GameBuilds;
use crate::model::settings::PacerKind;
use crate::model::units::text::printable;
use crate::model::units::{HOST, PeerId};
use crate::platform::Output;
use crate::tools::open::InputError;
use crate::tools::{link_choice, open};
use std::path::Path;

/// Applies one `--device`: gives the peer called `name` the device timing that was observed in the file at `path`.
fn apply_device(profile: &mut Profile, name: &str, path: &Path, warnings: &mut Vec<String>) -> Result<()> {
    let peer = find_peer(profile, "--device", name)?;
    let other = open::profile_in(path, |source| source, warnings)?;
    let is_a_log = other.observed.devices.get(&HOST).is_some_and(|device| device.frames.is_some())
        && other.observed.devices.len() == 1;
    // A frame log has only one device. In a run, match the peer by name, or failing that by position.
    let source_peer = if is_a_log {
        HOST
    } else {
        other.peer_named(name).unwrap_or(peer.min(PeerId(other.peers.len() - 1)))
    };
    if !is_a_log && other.peers[source_peer].name != name {
        warnings.push(format!(
            "{} has no peer {name}, so this takes the device of {}",
            path.display(),
            other.peers[source_peer].name
        ));
    }
    let missing = || {
        InputError::unfit(
            path,
            "it says nothing of that device; give a frame log, or a live run in which it woke late or worked",
        )
    };
    let device = other.observed.devices.get(&source_peer).ok_or_else(missing)?.clone();
    let player = &mut profile.peers[peer];
    if device.frames.is_some() {
        if !player.pacer.follows_a_display() {
            player.pacer = PacerKind::Vsync;
        }
        player.refresh_hz = other.peers[source_peer].refresh_hz;
    }
    profile.observed.devices.insert(peer, device);
    Ok(())
}

impl SetupArgs {
    /// Lists the paths that `--link` and `--device` may read, so that no output overwrites them.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.link.iter().map(Path::new).chain(self.device.iter().map(|(_, file)| file.as_path()))
    }

    /// Parses the profile in `source`, with the changes that these flags ask for.
    pub fn apply(&self, source: &Source, warnings: &mut Vec<String>) -> Result<Profile> {
        let mut overrides = link_choice::overrides(&self.link, warnings)?;
        for set in &self.set {
            overrides.push(Override::set(set)?);
        }
        for (key, value) in [("duration", &self.duration), ("seed", &self.seed)] {
            if let Some(value) = value {
                overrides.push(Override::flag(key, value));
            }
        }
        let mut profile = source.parse(&overrides)?;
        for (name, path) in &self.device {
            apply_device(&mut profile, name, path, warnings)?;
        }
        Ok(profile)
    }
}

/// Looks up the peer that a flag names. The error quotes `flag` and suggests the nearest name.
pub fn find_peer(profile: &Profile, flag: &str, name: &str) -> Result<PeerId> {
    let unknown =
        || printable(&format!("{flag} {name}: there is no such peer; {}", suggest(name, &profile.names())));
    Ok(profile.peer_named(name).ok_or_else(unknown)?)
}

impl RunArgs {
    /// Loads the run's profile, or the default one, and applies the flags and the user's game to it.
    pub fn load(&self, games: &GameBuilds, console: &mut Console) -> Result<Profile> {
        let default = || Ok(Source::from_text("the default profile", ""));
        let mut warnings = Vec::new();
        let profile = self
            .setup
            .apply(&self.profile.as_deref().map_or_else(default, open::profile_source)?, &mut warnings);
        console.warn(&warnings);
        let mut profile = profile?;
        self.sweep.add_to(&mut profile, self.setup.duration.is_some())?;
        Ok(profile.with_games(games)?)
    }

    /// Opens the capture file of `--out`, if that flag was given.
    pub fn output(&self) -> Result<Option<Output>> {
        let inputs = self.profile.as_deref().into_iter().chain(self.setup.inputs());
        self.out.as_deref().map(|out| output::create(out, inputs)).transpose()
    }
}
