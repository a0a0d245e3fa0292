//! The `[observed]` table of a profile, which records how real links and devices behaved.
//!
//! The simulator plays these recordings where a live run has the real network and devices, and adds `[link]` and
//! `[[peer]]` on top. The recordings therefore leave out anything that the profile adds.

use super::section::{ANY_TIME, Checked, Section};
use crate::engine::link::LinkRecording;
use crate::model::playback::Playback;
use crate::model::units::{HOST, PeerId, Span, TextSpan};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ops::Range;

/// The limit on the number of values in all the observed traces together.
const MAX_VALUES: usize = 32_000_000;

/// The recorded behaviour of the links and devices of a real run, for the simulator to play back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    /// The length of the run or log that the recordings come from.
    pub seen: Option<Span>,
    /// Whether the recorded run had no way to detect lost packets. If so, the recorded links lose no packets when they
    /// are played back, though the real ones may have.
    pub loss_unmeasured: bool,
    /// Whether `links` hold how long a game's own netcode took to deliver each tick's commands, its resends included,
    /// in place of the delays of single packets.
    pub deliveries: bool,
    /// The recorded link between the host and each joiner, keyed by the joiner.
    pub links: BTreeMap<PeerId, LinkRecording>,
    /// The recorded behaviour of each peer's device.
    pub devices: BTreeMap<PeerId, Behaviour>,
}

/// The recorded timing of one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Behaviour {
    /// How much faster the device's clock ran than the host's, in parts per million. It is negative for a slower clock.
    pub clock_ppm: Option<f64>,
    /// A trace of how late the device woke up.
    pub late: Option<Playback>,
    /// A trace of how long each tick's work took.
    pub work: Option<Playback>,
    /// A trace of the gaps between frames. For a pacer that wakes on a display's refreshes, the simulator uses these
    /// gaps as the times between refreshes.
    pub frames: Option<Playback>,
}

/// The keys of a [`Behaviour`].
pub(super) const DEVICE_KEYS: [&str; 4] = ["clock_ppm", "late", "work", "frames"];

/// Reads the recorded timing of a device, and ignores any other keys in the table.
pub(super) fn behaviour(section: &Section<'_>) -> Checked<Behaviour> {
    Ok(Behaviour {
        clock_ppm: section.number("clock_ppm", -10_000.0..=10_000.0)?,
        late: section.recorded("late")?,
        work: section.recorded("work")?,
        frames: section.recorded("frames")?,
    })
}

impl Observed {
    /// Returns whether there is any recorded link or device to play back.
    pub fn has_models(&self) -> bool {
        !self.links.is_empty() || !self.devices.is_empty()
    }

    /// Returns whether the simulator will play the delivery times of a game's own netcode as its links.
    pub fn plays_deliveries(&self) -> bool {
        self.deliveries && !self.links.is_empty()
    }

    fn traces(&mut self) -> impl Iterator<Item = &mut Playback> {
        let links =
            self.links.values_mut().flat_map(|link| link.to_host.traces().chain(link.from_host.traces()));
        let devices = self
            .devices
            .values_mut()
            .flat_map(|device| [&mut device.late, &mut device.work, &mut device.frames]);
        links.chain(devices.flatten())
    }

    /// Returns the length of the longest trace, or zero if there are none.
    pub fn longest(&self) -> Span {
        self.clone().traces().map(|trace| trace.length()).max().unwrap_or_default()
    }

    /// Returns a copy with every trace cut to the same slice, given as fractions of its length from 0 to 1.
    pub fn part(&self, part: Range<f64>) -> Self {
        let mut observed = self.clone();
        for trace in observed.traces() {
            *trace = trace.part(part.clone());
        }
        observed
    }

    /// Checks that the traces read so far hold at most `MAX_VALUES` values in all. An error points at `newest`, the
    /// table last read.
    fn check_size(&mut self, newest: &Section<'_>) -> Checked<()> {
        if self.traces().map(|trace| trace.values().len()).sum::<usize>() > MAX_VALUES {
            let problem = format!("with this one the traces have more than {MAX_VALUES} values");
            return Err(newest.flaw("peer", problem, "make the file again from a shorter run or log"));
        }
        Ok(())
    }

    /// Reads the `[observed]` table. `names` are the names of the peers. The key `run` is allowed but not read: it
    /// holds the results of the recorded run, which are not needed to run the profile.
    pub(super) fn parse(section: &Section<'_>, names: &[&str]) -> Checked<Self> {
        section.allow_only(&["seen", "loss_unmeasured", "deliveries", "link", "device", "run"])?;
        let mut observed = Self { seen: section.span("seen", ANY_TIME)?, ..Self::default() };
        observed.loss_unmeasured = section.recorded("loss_unmeasured")?.unwrap_or(false);
        observed.deliveries = section.recorded("deliveries")?.unwrap_or(false);
        let peer_of = |item: &Section<'_>| {
            item.one_of("peer", names)?.map(PeerId).ok_or_else(|| item.missing("peer", names))
        };
        let duplicate = |item: &Section<'_>| item.flaw("peer", "has two of these", "remove one");
        for item in section.list("link")? {
            item.allow_only(&["peer", "to_host", "from_host"])?;
            let peer = peer_of(&item)?;
            if peer == HOST {
                return Err(item.flaw("peer", "is the host", "name the joiner at the link's other end"));
            }
            if observed.links.insert(peer, two_way(&item)?).is_some() {
                return Err(duplicate(&item));
            }
            observed.check_size(&item)?;
        }
        for item in section.list("device")? {
            item.allow_only(&[&["peer"], DEVICE_KEYS.as_slice()].concat())?;
            let behaviour = behaviour(&item)?;
            if observed.devices.insert(peer_of(&item)?, behaviour).is_some() {
                return Err(duplicate(&item));
            }
            observed.check_size(&item)?;
        }
        Ok(observed)
    }

    /// Serialises the recordings with the keys of the `[observed]` table. `names` are the names of the peers.
    pub(super) fn stored(&self, names: &[&str]) -> Value {
        #[derive(Serialize)]
        struct PeerModel<'a, T> {
            peer: &'a str,
            #[serde(flatten)]
            model: &'a T,
        }
        let links: Vec<_> =
            self.links.iter().map(|(&peer, model)| PeerModel { peer: names[peer], model }).collect();
        let devices: Vec<_> =
            self.devices.iter().map(|(&peer, model)| PeerModel { peer: names[peer], model }).collect();
        json!({
            "seen": self.seen.map(TextSpan),
            "loss_unmeasured": self.loss_unmeasured.then_some(true),
            "deliveries": self.plays_deliveries().then_some(true),
            "link": links,
            "device": devices,
        })
    }
}

/// Reads both directions of a recorded link, from the keys `to_host` and `from_host`.
pub(super) fn two_way(section: &Section<'_>) -> Checked<LinkRecording> {
    Ok(LinkRecording {
        to_host: section.recorded("to_host")?.unwrap_or_default(),
        from_host: section.recorded("from_host")?.unwrap_or_default(),
    })
}
