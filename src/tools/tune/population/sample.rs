//! Chooses the matches that stand for a population, and estimates shares from them.
//!
//! Where there are few ways to give the players classes, each way is a *stratum* with its exact probability, and chance
//! only decides what happens within a match. Otherwise the classes are drawn as `sim --matches` draws them.

use crate::formats::profile::Profile;
use crate::model::units::PeerId;
use serde::Serialize;
use std::collections::BTreeMap;

/// The fewest matches of each stratum.
const FEWEST_IN_A_STRATUM: usize = 2;
/// The number of standard errors that covers 95%.
const Z: f64 = 1.96;

/// One match of a sample.
#[derive(Clone)]
pub struct Drawn {
    pub seed: u64,
    /// The peers that drew a class, each with the index of that class.
    pub classes: Vec<(PeerId, usize)>,
    pub stratum: usize,
    /// The share of all matches that this one stands for.
    pub weight: f64,
}

impl Drawn {
    /// Returns `profile` with this match's seed and classes.
    pub fn applied_to(&self, profile: &Profile) -> Profile {
        let mut profile = Profile { seed: self.seed, ..profile.clone() };
        for &(peer, class) in &self.classes {
            profile.peers[peer].class = Some(profile.population[class].name.clone());
        }
        profile
    }
}

/// Chooses about `count` matches of the population of `profile`, on consecutive seeds from `first_seed`. Those of one
/// stratum are next to each other.
pub fn sample(profile: &Profile, count: usize, first_seed: u64) -> Vec<Drawn> {
    let peers = profile.peers_to_draw();
    let shares: Vec<_> = profile.population.iter().map(|class| class.share.fraction()).collect();
    let total: f64 = shares.iter().sum();
    let strata =
        shares.len().checked_pow(peers.len() as u32).filter(|strata| strata * FEWEST_IN_A_STRATUM <= count);
    let Some(strata) = strata else {
        let draw = |seed: u64| Drawn {
            seed,
            classes: peers.iter().map(|&peer| (peer, profile.class_drawn(peer, seed))).collect(),
            stratum: 0,
            weight: 1.0 / count as f64,
        };
        return (first_seed..).take(count).map(draw).collect();
    };
    let mut matches = Vec::new();
    for stratum in 0..strata {
        // The stratum's number has one digit for each peer, in the base of the number of classes.
        let class_at = |place: u32| stratum / shares.len().pow(place) % shares.len();
        let classes: Vec<_> = (0..).zip(&peers).map(|(place, &peer)| (peer, class_at(place))).collect();
        let chance: f64 = classes.iter().map(|&(_, class)| shares[class] / total).product();
        let size = ((chance * count as f64).round() as usize).max(FEWEST_IN_A_STRATUM);
        for _ in (0..size).filter(|_| chance > 0.0) {
            let seed = first_seed + matches.len() as u64;
            matches.push(Drawn { seed, classes: classes.clone(), stratum, weight: chance / size as f64 });
        }
    }
    matches
}

/// An estimated share, from 0 to 1, with the range in which it lies with 95% confidence. The field names are JSON keys.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Uncertain {
    pub smooth_share: f64,
    pub smooth_share_low: f64,
    pub smooth_share_high: f64,
}

/// The sums over the matches of one stratum.
#[derive(Default)]
struct Sums {
    weight: f64,
    squared_weights: f64,
    smooth_weight: f64,
}

/// Estimates the share of smooth matches. Each of `matches` comes with how many times it counts, and whether it was
/// smooth. Returns `None` if none counts.
pub fn estimate<'a>(matches: impl Iterator<Item = (&'a Drawn, usize, bool)>) -> Option<Uncertain> {
    let mut strata = BTreeMap::<usize, Sums>::new();
    for (drawn, times, is_smooth) in matches.filter(|&(_, times, _)| times > 0) {
        let (sums, weight) = (strata.entry(drawn.stratum).or_default(), drawn.weight * times as f64);
        sums.weight += weight;
        sums.squared_weights += weight * weight;
        sums.smooth_weight += weight * f64::from(is_smooth);
    }
    let total: f64 = strata.values().map(|sums| sums.weight).sum();
    let share = strata.values().map(|sums| sums.smooth_weight).sum::<f64>() / total;
    // Agresti and Coull's interval adds a few imaginary matches of each outcome, so that matches which were all alike
    // still leave some doubt. They are shared out among the strata.
    let imaginary = Z * Z / (strata.len() as f64).sqrt();
    let variance = |sums: &Sums| {
        let size = sums.weight * sums.weight / sums.squared_weights;
        let own = (sums.smooth_weight / sums.weight * size + imaginary / 2.0) / (size + imaginary);
        (sums.weight / total).powi(2) * own * (1.0 - own) / size
    };
    let margin = Z * strata.values().map(variance).sum::<f64>().sqrt();
    // Sums of weights are not exact, and a share such as 0.96 should read as that.
    let tidy = |share: f64| (share.clamp(0.0, 1.0) * 1e6).round() / 1e6;
    (total > 0.0).then(|| Uncertain {
        smooth_share: tidy(share),
        smooth_share_low: tidy(share - margin),
        smooth_share_high: tidy(share + margin),
    })
}
