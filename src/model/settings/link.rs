//! The impairments of both directions of a link, as a profile's `[link]` gives them.

use super::impairment::Impairment;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The impairments of a link: those of both directions, and those that override them in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkSettings {
    #[serde(flatten)]
    pub both: Impairment,
    /// What differs on the way up, from a joiner to the host. On one peer's own link, it is for what that peer sends.
    #[serde(default, skip_serializing_if = "Impairment::is_empty")]
    pub up: Impairment,
    /// What differs on the way down, from the host to a joiner. On one peer's own link, it is for what that peer receives.
    #[serde(default, skip_serializing_if = "Impairment::is_empty")]
    pub down: Impairment,
}

impl From<Impairment> for LinkSettings {
    fn from(both: Impairment) -> Self {
        Self { both, ..Self::default() }
    }
}

impl LinkSettings {
    /// Makes these settings as a change to the `earlier` ones. A key that is set here for both directions also replaces
    /// an earlier value for one direction.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            both: self.both.over(earlier.both),
            up: self.up.over(earlier.up.without(self.both)),
            down: self.down.over(earlier.down.without(self.both)),
        }
    }

    /// All that applies on the way up.
    pub fn way_up(&self) -> Impairment {
        self.up.over(self.both)
    }

    /// All that applies on the way down.
    pub fn way_down(&self) -> Impairment {
        self.down.over(self.both)
    }

    /// Returns whether no key is set, not even to zero.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns whether a packet can be delayed, lost or duplicated in either direction.
    pub fn affects_packets(&self) -> bool {
        self.way_up().affects_packets() || self.way_down().affects_packets()
    }

    /// Returns the same link without the keys that do nothing. If its directions differ, each is given in full.
    pub fn in_effect(&self) -> Self {
        let (up, down) = (self.way_up().in_effect(), self.way_down().in_effect());
        if up == down { up.into() } else { Self { both: Impairment::default(), up, down } }
    }

    pub(super) fn is_within_limits(&self) -> bool {
        [self.both, self.up, self.down].iter().all(Impairment::is_within_limits)
    }
}

/// Lists the keys that are set, as in "delay 15ms, up (loss 1%)".
impl fmt::Display for LinkSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            (!self.both.is_empty()).then(|| self.both.to_string()),
            (!self.up.is_empty()).then(|| format!("up ({})", self.up)),
            (!self.down.is_empty()).then(|| format!("down ({})", self.down)),
        ];
        out.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_for_both_directions_replaces_an_earlier_one_for_one_direction() {
        let link = |text| toml::from_str::<LinkSettings>(text).unwrap();
        let earlier = link("delay = '5ms'\nup = { delay = '9ms', mtu = 900 }");
        assert_eq!(link("delay = '7ms'").over(earlier).to_string(), "delay 7ms, up (mtu 900)");
        assert_eq!(
            link("down.delay = '0s'").over(earlier).in_effect().to_string(),
            "up (delay 9ms, mtu 900)"
        );
    }
}
