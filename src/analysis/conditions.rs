//! The conditions that a phone's ticks ran under.

use crate::event::{Condition, Thermal};
use serde::{Deserialize, Serialize};

/// Far more than the different conditions of one segment. Ticks under any further one are not counted.
const MAX_SPELLS: usize = 1_024;

/// Over the ticks of a run or a segment. What the phone never said is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    /// This and the next are what held for the most ticks.
    pub asked_hz: Option<f64>,
    pub refresh_hz: Option<f64>,
    pub min_refresh_hz: Option<f64>,
    pub max_refresh_hz: Option<f64>,
    /// The worst.
    pub thermal: Option<Thermal>,
    /// Whether it was ever on.
    pub low_power: Option<bool>,
    /// Whether it was held throughout.
    pub wifi_lock: Option<bool>,
}

#[derive(Default)]
pub struct Spells {
    pub now: Option<Condition>,
    /// For each segment, how many ticks ran under each condition.
    segments: Vec<Vec<(Condition, u64)>>,
}

impl Spells {
    pub fn count_tick(&mut self, segment: usize) {
        let Some(now) = self.now else { return };
        self.segments.resize_with(segment + 1, Vec::new);
        let spells = &mut self.segments[segment];
        match spells.iter().rposition(|spell| spell.0 == now) {
            Some(index) => spells[index].1 += 1,
            None if spells.len() < MAX_SPELLS => spells.push((now, 1)),
            None => {}
        }
    }

    pub fn conditions(&self, segment: Option<usize>) -> Option<Conditions> {
        let wanted = segment.map_or(Some(&self.segments[..]), |index| self.segments.get(index..=index))?;
        let spells = wanted.iter().flatten();
        spells.clone().next()?;
        let usual = |pick: fn(&Condition) -> Option<f64>| {
            let mut ticks = std::collections::BTreeMap::<_, u64>::new();
            spells
                .clone()
                .for_each(|spell| *ticks.entry(pick(&spell.0).map(f64::to_bits)).or_default() += spell.1);
            ticks.into_iter().max_by_key(|each| each.1)?.0.map(f64::from_bits)
        };
        let all = spells.clone().map(|spell| spell.0);
        let rates = all.clone().filter_map(|condition| condition.refresh_hz);
        Some(Conditions {
            asked_hz: usual(|condition| condition.asked_hz),
            refresh_hz: usual(|condition| condition.refresh_hz),
            min_refresh_hz: rates.clone().reduce(f64::min),
            max_refresh_hz: rates.reduce(f64::max),
            thermal: all.clone().filter_map(|condition| condition.thermal).max(),
            low_power: all.clone().filter_map(|condition| condition.low_power).max(),
            wifi_lock: all.filter_map(|condition| condition.wifi_lock).min(),
        })
    }
}
