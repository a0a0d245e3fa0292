//! `[observed]`: how real links and devices behaved. `sim` plays it beneath `[link]` and `[[peer]]`, where a
//! live run has the real thing, so nothing that the profile adds is in it.

use super::section::{Checked, Section};
use crate::link::TwoWay;
use crate::trace::Trace;
use crate::units::{HOST, PeerId, Span, Spelt};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ops::Range;

/// In all traces together.
const MAX_VALUES: usize = 32_000_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    /// How long the run or log was that it comes from.
    pub seen: Option<Span>,
    /// By joiner.
    pub links: BTreeMap<PeerId, TwoWay>,
    pub devices: BTreeMap<PeerId, Behaviour>,
}

/// Of one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Behaviour {
    /// Against the host's clock.
    pub clock_ppm: Option<f64>,
    /// How late it wakes.
    pub late: Option<Trace>,
    /// What a tick costs.
    pub work: Option<Trace>,
    /// The gaps between its frames, which stand for the display of a pacer that follows one.
    pub frames: Option<Trace>,
}

impl Observed {
    /// Whether there is anything to play.
    pub fn has_models(&self) -> bool {
        !self.links.is_empty() || !self.devices.is_empty()
    }

    fn traces(&mut self) -> impl Iterator<Item = &mut Trace> {
        let links =
            self.links.values_mut().flat_map(|link| link.to_host.traces().chain(link.from_host.traces()));
        let devices = self
            .devices
            .values_mut()
            .flat_map(|device| [&mut device.late, &mut device.work, &mut device.frames]);
        links.chain(devices.flatten())
    }

    /// The length of the longest trace.
    pub fn longest(&self) -> Span {
        self.clone().traces().map(|trace| trace.length()).max().unwrap_or_default()
    }

    /// A part of every trace, from 0 to 1.
    pub fn part(&self, part: Range<f64>) -> Self {
        let mut observed = self.clone();
        observed.traces().for_each(|trace| *trace = trace.part(part.clone()));
        observed
    }

    fn check_size(&mut self, newest: &Section<'_>) -> Checked<()> {
        if self.traces().map(|trace| trace.values().len()).sum::<usize>() > MAX_VALUES {
            let problem = format!("with this one the traces have more than {MAX_VALUES} values");
            return Err(newest.flaw("peer", problem, "make the file again from a shorter run or log"));
        }
        Ok(())
    }

    /// `run` holds a timing profile's figures, which no run needs.
    pub(super) fn parse(section: &Section<'_>, names: &[&str]) -> Checked<Self> {
        section.allow_only(&["seen", "link", "device", "run"])?;
        let mut observed = Self { seen: section.span("seen", super::parse::ANY_TIME)?, ..Self::default() };
        let whose = |item: &Section<'_>| {
            let remedy = || item.flaw("peer", "is missing", format!("give one of {}", names.join(", ")));
            item.one_of("peer", names)?.ok_or_else(remedy)
        };
        let twice = |item: &Section<'_>| item.flaw("peer", "has two of these", "remove one");
        for item in section.list("link")? {
            item.allow_only(&["peer", "to_host", "from_host"])?;
            let peer = whose(&item)?;
            if peer == HOST {
                return Err(item.flaw("peer", "is the host", "name the joiner at the link's other end"));
            }
            if observed.links.insert(peer, two_way(&item)?).is_some() {
                return Err(twice(&item));
            }
            observed.check_size(&item)?;
        }
        for item in section.list("device")? {
            item.allow_only(&["peer", "clock_ppm", "late", "work", "frames"])?;
            let behaviour = Behaviour {
                clock_ppm: item.number("clock_ppm", -10_000.0..=10_000.0)?,
                late: item.recorded("late")?,
                work: item.recorded("work")?,
                frames: item.recorded("frames")?,
            };
            if observed.devices.insert(whose(&item)?, behaviour).is_some() {
                return Err(twice(&item));
            }
            observed.check_size(&item)?;
        }
        Ok(observed)
    }

    pub(super) fn stored(&self, names: &[&str]) -> Value {
        #[derive(Serialize)]
        struct Of<'a, T> {
            peer: &'a str,
            #[serde(flatten)]
            model: &'a T,
        }
        let links: Vec<_> = self.links.iter().map(|(&peer, model)| Of { peer: names[peer], model }).collect();
        let devices: Vec<_> =
            self.devices.iter().map(|(&peer, model)| Of { peer: names[peer], model }).collect();
        json!({ "seen": self.seen.map(Spelt), "link": links, "device": devices })
    }
}

pub(super) fn two_way(section: &Section<'_>) -> Checked<TwoWay> {
    Ok(TwoWay {
        to_host: section.recorded("to_host")?.unwrap_or_default(),
        from_host: section.recorded("from_host")?.unwrap_or_default(),
    })
}
