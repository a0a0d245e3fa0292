//! Reads the `[[population]]` of a profile: the classes of player from which each match draws its peers.

use super::definition::{Class, Player, Profile};
use super::error::ProfileErrorKind;
use super::peers::{self, DEVICE_KEYS};
use super::section::{Checked, Section};
use super::{links, observed};
use crate::model::settings::PacerKind;
use crate::model::units::{HOST, PeerId};

/// The most classes in a population.
const MAX_CLASSES: usize = 32;
/// By how many percentage points the shares may miss 100%, so that three thirds can be written as 33.3%.
const ROUNDING_PERCENT: f64 = 0.15;

/// Reads the capture, timing profile or log that a profile names, as a profile. The error has the problem and its remedy.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Profile, String>;

/// Reads the classes under `root`, and checks them against the profile's `peers`.
pub fn classes(root: &Section<'_>, peers: &[Player], read_file: Option<ReadFile<'_>>) -> Checked<Vec<Class>> {
    let sections = root.list("population")?;
    if sections.len() > MAX_CLASSES {
        let problem = format!("there are {} classes", sections.len());
        return Err(root.flaw("population", problem, format!("give at most {MAX_CLASSES}")));
    }
    let mut classes: Vec<Class> = Vec::new();
    for section in &sections {
        let class = class(section, classes.len(), read_file)?;
        if classes.iter().any(|other| other.name == class.name) {
            return Err(section.flaw(
                "name",
                format!("two classes are called {:?}", class.name),
                "rename one",
            ));
        }
        classes.push(class);
    }
    let total: f64 = classes.iter().map(|class| class.share.fraction() * 100.0).sum();
    if let Some(last) = sections.last().filter(|_| (total - 100.0).abs() > ROUNDING_PERCENT) {
        let problem = format!("the shares of the classes add up to {}%", (total * 1e3).round() / 1e3);
        return Err(last.flaw("share", problem, "change them so that they add up to 100%"));
    }
    let names: Vec<_> = classes.iter().map(|class| class.name.as_str()).collect();
    for (section, peer) in root.list("peer")?.iter().zip(peers).filter(|(_, peer)| peer.class.is_some()) {
        if names.is_empty() || !peer.plays {
            let problem = "only a player in a profile with a [[population]] has a class";
            return Err(section.flaw("class", problem, "remove it"));
        }
        if !names.contains(&peer.class.as_deref().unwrap_or_default()) {
            return Err(section.flaw(
                "class",
                "there is no such class",
                format!("give one of {}", names.join(", ")),
            ));
        }
    }
    Ok(classes)
}

fn class(section: &Section<'_>, index: usize, read_file: Option<ReadFile<'_>>) -> Checked<Class> {
    section.allow_only(&[&["name", "share", "link", "from", "device"], DEVICE_KEYS.as_slice()].concat())?;
    let no_share = || {
        section
            .flaw("share", "is missing", "add one, such as share = \"60%\"")
            .with_kind(ProfileErrorKind::MissingKey)
    };
    let (link, preset, trace) = links::link(&section.section("link")?)?;
    let device = section.section("device")?;
    device.allow_only(&observed::DEVICE_KEYS)?;
    let mut class = Class {
        name: section.text("name", 64)?.unwrap_or_else(|| format!("class {}", index + 1)),
        share: section.share("share", 100.0)?.ok_or_else(no_share)?,
        link,
        preset,
        trace,
        device: Some(observed::behaviour(&device)?).filter(|device| *device != Default::default()),
        player: Player { name: String::new(), ..peers::player(section, 0)? },
        given_keys: DEVICE_KEYS
            .iter()
            .filter(|key| section.value(key).is_some())
            .map(|&key| key.into())
            .collect(),
    };
    if let Some(path) = section.text("from", 1_000)? {
        let no_folder = || {
            let remedy =
                "write out the class's link, since only a file that the program is given can name others";
            section.flaw("from", "this profile cannot refer to other files", remedy)
        };
        let other = read_file.ok_or_else(no_folder)?(&path).map_err(|problem| {
            let (problem, remedy) = problem.rsplit_once("; ").unwrap_or((&problem, "give another file"));
            section.flaw("from", problem, remedy)
        })?;
        take_from(&mut class, &other).map_err(|problem| {
            section.flaw("from", problem, "give a live run, a timing profile, a ping log or a frame log")
        })?;
    }
    Ok(class)
}

/// Gives `class` the link and the device of the first joiner in `other`, or the device of a frame log. What the class
/// says itself takes priority. The error says why `other` is of no use.
fn take_from(class: &mut Class, other: &Profile) -> Result<(), &'static str> {
    if other.observed.plays_deliveries() {
        return Err("it has a game's own delivery times, which include its resends and are not a link");
    }
    let devices = &other.observed.devices;
    let joiner = other.observed.links.keys().next().copied().unwrap_or(PeerId(1));
    let is_a_frame_log =
        devices.len() == 1 && devices.get(&HOST).is_some_and(|device| device.frames.is_some());
    let peer = if is_a_frame_log { HOST } else { joiner };
    let trace = other.observed.links.get(&joiner).or(other.trace.as_ref());
    let ends = other.peers[joiner].ends;
    let has_a_model =
        other.link.affects_packets() || ends.up.affects_packets() || ends.down.affects_packets();
    if trace.is_none() && !has_a_model && !devices.contains_key(&peer) {
        return Err("it says nothing of a link or a device");
    }
    class.preset = class.preset.or(other.preset);
    class.link = class.link.over(other.link);
    class.trace = class.trace.take().or(trace.cloned());
    class.device = class.device.take().or(devices.get(&peer).cloned());
    let (own, theirs) = (&mut class.player, &other.peers[peer]);
    let mut takes = |key: &str, is_worth_it: bool| {
        let takes = is_worth_it && !class.given_keys.iter().any(|given| given == key);
        class.given_keys.extend(takes.then(|| key.into()));
        takes
    };
    let pacer = if is_a_frame_log { PacerKind::Vsync } else { theirs.pacer };
    if takes("pacer", devices.contains_key(&peer) || pacer != PacerKind::Precise) {
        own.pacer = pacer;
    }
    if takes("refresh_hz", theirs.refresh_hz.is_some()) {
        own.refresh_hz = theirs.refresh_hz;
    }
    if takes("timer_resolution", theirs.timer_resolution.is_some()) {
        own.timer_resolution = theirs.timer_resolution;
    }
    if takes("work", theirs.work.0 > 0) {
        own.work = theirs.work;
    }
    if takes("up", !ends.up.is_empty()) {
        own.ends.up = ends.up;
    }
    if takes("down", !ends.down.is_empty()) {
        own.ends.down = ends.down;
    }
    Ok(())
}
