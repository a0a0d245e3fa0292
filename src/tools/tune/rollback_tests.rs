//! Tuning for rollback, and setting the protocols side by side.

use super::*;
use crate::model::settings::Protocol;
use crate::run::sim::tests::profile;

/// A command takes more than five ticks and less than six.
const FAR: &str =
    "duration=10s \n warmup=1s \n settings={protocol='rollback', interval='20ms', transport='tcp'}
    link.delay=110ms \n peer=[{commands_per_second=5}, {commands_per_second=5}]";

fn tuned(keys: &str) -> Tuning {
    let profile = profile(&format!("{FAR} \n {keys}"));
    tune(&profile, None, &[profile.settings.interval], &Progress::default()).unwrap()
}

#[test]
fn the_delay_is_the_least_that_keeps_the_depth_in_budget_and_the_work_in_a_frame() {
    for (keys, delay_ticks) in [
        ("", 3),
        ("budget.rollback_ticks=5", 1),
        ("peer.b.work=6ms", 4),
        ("peer=[{}, {}]", 3),
        ("peer.b.work=11ms", 6),
    ] {
        let tuning = tuned(keys);
        assert_eq!((tuning.verdict, tuning.recommended.delay_ticks), (Verdict::Meets, delay_ticks), "{keys}");
        assert_eq!(tuning.notes.iter().any(|note| note.contains("the default")), !keys.contains("budget"));
    }
}

#[test]
fn it_fails_where_the_depth_and_the_latency_cannot_both_be_met() {
    let tuning = tuned("budget.command_latency=50ms");
    assert_eq!((tuning.verdict, tuning.limits), (Verdict::Fails, vec![Limit::CommandLatency]));
}

#[test]
fn each_protocol_stands_at_its_best_and_the_advice_stays_the_profiles_own() {
    let profile = profile(&format!("{FAR} \n settings.protocol=strict"));
    let protocols = [Protocol::Strict, Protocol::Server, Protocol::Rollback];
    let choices = Choices { intervals: &[profile.settings.interval], protocols: &protocols, transports: &[] };
    let tuning = tune_with_alternatives(&profile, None, choices, &Progress::default()).unwrap();
    let best = tuning.alternatives.iter().map(|each| (each.protocol, each.recommended.margin_ticks()));
    assert_eq!(Vec::from_iter(best), Vec::from_iter(protocols.into_iter().zip([6, 0, 3])));
    assert_eq!(tuning.recommended, tuning.alternatives[0].recommended);
}
