use super::Population;
use crate::analysis::Limit;
use crate::formats::profile::Profile;
use crate::run::sim::simulate;
use crate::run::sim::tests::{assert_near, profile};
use crate::tools::tune::{Progress, Tuning, Verdict, tune};

/// Steady links of 10 ms and 60 ms, at 20 ms a tick. A match's one-way delay is 20 ms, 70 ms or 120 ms, less a little, so it
/// needs 1, 4 or 6 ticks. Those matches are 64%, 32% and 4% of all.
const BY_HAND: &str = "duration=6s \n warmup=1s \n settings.interval=20ms
    population=[{name='near', share='80%', link.delay='9ms'}, {name='far', share='20%', link.delay='59ms'}]";

fn tuned(keys: &str) -> (Tuning, Population) {
    let profile = profile(keys);
    let tuning = tune(&profile, None, &[profile.settings.interval], &Progress::default()).unwrap();
    let population = tuning.population.clone().unwrap();
    (tuning, population)
}

#[test]
fn a_population_that_can_be_worked_out_by_hand_gets_that_answer() {
    let (tuning, population) = tuned(BY_HAND);
    assert_eq!(
        (tuning.verdict, tuning.recommended.delay_ticks, population.share.smooth_share),
        (Verdict::Meets, 4, 0.96)
    );
    let by_class = population.classes.iter().map(|class| class.smooth.unwrap().smooth_share);
    assert_eq!(Vec::from_iter(by_class), [1.0, 0.8]);
    let curve = population.curve.iter().map(|point| point.smooth_share);
    assert_eq!(Vec::from_iter(curve), [0.0, 0.64, 0.64, 0.64, 0.96, 0.96, 1.0]);
    let rows = population.by_round_trip.iter().map(|row| (row.up_to_ms, row.share, row.settings.delay_ticks));
    assert_eq!(Vec::from_iter(rows), [(36.0, 0.64, 1), (136.0, 0.32, 4), (236.0, 0.04, 6)]);
}

#[test]
fn a_dedicated_server_has_no_class_and_the_budget_sets_the_share() {
    // Each player is far with a chance of 20%, and commands cross both players' links and no other.
    let (tuning, population) =
        tuned(&format!("{BY_HAND} \n peer=[{{plays=false}}, {{}}, {{}}] \n budget.smooth_matches=60%"));
    assert_eq!((tuning.recommended.delay_ticks, population.share.smooth_share), (1, 0.64));
    assert_eq!(tuning.predicted.peers[0].class, None);
}

#[test]
fn a_class_that_no_delay_helps_fails_the_budget() {
    let (tuning, population) = tuned(&format!("{BY_HAND} \n population.far.work=40ms"));
    assert_eq!((tuning.verdict, &tuning.limits[..]), (Verdict::Fails, &[Limit::Smoothness][..]));
    assert_eq!((tuning.recommended.delay_ticks, population.share.smooth_share), (1, 0.64));
}

#[test]
fn each_match_draws_its_classes_and_crosses_both_links() {
    let lossy = profile(&format!("{BY_HAND} \n duration=200ms \n warmup=0s \n population.far.pacer=vsync"));
    let matches: Vec<_> = (1..=500).map(|seed| simulate(&Profile { seed, ..lossy.clone() })).collect();
    let players = || matches.iter().flat_map(|run| &run.peers);
    let is_far = |peer: &&crate::analysis::PeerSummary| peer.class.as_deref() == Some("far");
    assert_near(players().filter(is_far).count() as f64 / 1_000.0, 0.2, 0.04);
    assert!(players().all(|peer| is_far(&peer) == peer.pacer.follows_a_display()));

    let pinned = "peer=[{class='near'}, {class='far'}] \n population.near.link.loss=10% \n population.far.link.loss=20%";
    let joiner = simulate(&profile(&format!("{BY_HAND} \n {pinned} \n duration=100s"))).peers.swap_remove(1);
    assert_near(joiner.loss_share, 1.0 - 0.9 * 0.8, 0.02);
    assert_near(joiner.stats(crate::analysis::Quantity::RoundTrip).unwrap().mean, 136.0, 0.01);
}
