use super::*;
use crate::analysis::Flaw;
use crate::random::{Purpose, Random};
use crate::results::tests::live_run;
use crate::sim::{simulate, tests::profile};
use crate::units::text;

const PLAY: &str =
    "duration=30s \n settings.interval=60Hz \n peer.a.commands_per_second=3 \n peer.b.clock_ppm=100";

fn tune_at(profile: &Profile, intervals: &str) -> Tuning {
    let intervals: Vec<_> = intervals.split(',').map(|each| text::interval(each).unwrap()).collect();
    tune(profile, &intervals, &Progress::default()).unwrap()
}

fn tuned(keys: &str) -> Tuning {
    tune_at(&profile(&format!("{PLAY} \n {keys}")), "60Hz")
}

/// Of 20 seeds that the search has not seen, with the delay cut by `fewer`.
fn smooth_runs(tuning: &Tuning, fewer: u32) -> usize {
    let settings =
        Settings { delay_ticks: tuning.recommended.delay_ticks.saturating_sub(fewer), ..tuning.recommended };
    (1..=20)
        .filter(|&seed| simulate(&Profile { seed, settings, ..tuning.profile.clone() }).smooth == Some(true))
        .count()
}

#[test]
fn on_varied_links_it_is_smooth_on_fresh_seeds_and_two_ticks_fewer_is_not() {
    for keys in [
        "link={ delay = '15ms', jitter = '20ms', loss = '1%' }",
        "link={ delay = '100ms', jitter = '40ms', loss = '10%' } \n budget.packets_per_second=120",
        "link={ delay = '40ms', jitter = '30ms', loss = '2%' } \n peer.b.pacer=vsync \n peer.b.up.delay=70ms",
    ] {
        let tuning = tuned(keys);
        let counts = [0, 2].map(|fewer| smooth_runs(&tuning, fewer));
        assert!(
            tuning.verdict == Verdict::Meets && counts[0] >= 19 && counts[1] < 19,
            "{keys}: {counts:?} {:?}",
            tuning.check
        );
        assert_eq!(tuning.frontier.iter().filter(|point| point.recommended).count(), 1);
        assert!(
            tuning.frontier.iter().any(|point| point.smooth_runs < point.runs),
            "the frontier shows what less delay costs"
        );
    }
}

#[test]
fn bursts_get_more_caution_than_even_loss() {
    let link = "budget.packets_per_second=60 \n link={ delay = '20ms', jitter = '10ms', loss = '3%' }";
    let (even, bursty) = (tuned(link), tuned(&format!("{link} \n link.burst=4")));
    assert!(
        bursty.recommended.delay_ticks >= even.recommended.delay_ticks + 3,
        "{:?} {:?}",
        even.check,
        bursty.check
    );
    assert!(smooth_runs(&bursty, 0) >= 19 && bursty.recommended.sends_per_tick == 1);
}

#[test]
fn a_fast_link_has_no_floor_and_ties_go_to_fewer_packets_and_the_profiles_own_values() {
    let tuning = tune_at(
        &profile("duration=10s \n link.delay=1ms \n settings.check_ticks=11 \n settings.sends_per_tick=3"),
        "30Hz",
    );
    let Settings { interval, delay_ticks, check_ticks, sends_per_tick, .. } = tuning.recommended;
    assert!(
        delay_ticks <= 1 && (interval.to_string().as_str(), check_ticks, sends_per_tick) == ("30Hz", 11, 1),
        "{:?}",
        tuning.check
    );
    assert!(
        (tuning.check.command_latency_p95_ms.unwrap() - (f64::from(delay_ticks) + 0.5) * 1e3 / 30.0).abs()
            < 1e-9
    );
}

#[test]
fn an_impossible_budget_fails_with_its_limit_and_the_nearest_setting() {
    let far = tuned("duration=10s \n link.delay=90ms \n budget.command_latency=50ms");
    assert_eq!(
        (far.verdict, &far.limits[..], far.recommended.delay_ticks),
        (Verdict::Fails, &[Limit::CommandLatency][..], 6)
    );
    assert_eq!(tuned("duration=10s \n budget.packets_per_second=20").limits, [Limit::PacketsPerSecond]);
    let slow = tuned("duration=10s \n peer.b.work=25ms");
    assert!(slow.limits == [Limit::Smoothness] && slow.recommended.delay_ticks < 10, "{:?}", slow.check);
}

#[test]
fn the_cadence_is_cut_for_the_budget_and_raised_for_a_costly_check() {
    let keys = "duration=10s \n link.delay=40ms \n settings.check_ticks=100 \n budget.desync_detection=500ms";
    let tuning = tuned(keys);
    assert_eq!((tuning.recommended.check_ticks, tuning.recommended.delay_ticks), (26, 3));
    let faulty = Profile {
        settings: tuning.recommended,
        ..profile(&format!("{keys} \n fault=[{{ kind = 'extra-draw', tick = 27 }}]"))
    };
    assert!(simulate(&faulty).desync.unwrap().detected_at_tick.is_some_and(|tick| (52..=57).contains(&tick)));
    let costly = tuned("peer.b.check_work=30ms");
    assert!(costly.verdict == Verdict::Meets && costly.recommended.check_ticks > 200, "{:?}", costly.check);
}

#[test]
fn a_rate_that_a_pacer_cannot_reach_is_not_recommended() {
    let tuning = tune_at(
        &profile("duration=10s \n link.delay=10ms \n peer.a.pacer=cocos-ios \n peer.b.pacer=vsync"),
        "8ms,20ms,30Hz",
    );
    assert_eq!(
        (tuning.verdict, tuning.recommended.interval.to_string(), tuning.rejected.len()),
        (Verdict::Meets, "30Hz".into(), 2)
    );
}

#[test]
fn under_classic_it_says_what_no_setting_mends() {
    let tuning = tune_at(&profile("duration=20s \n settings.protocol=classic \n link.delay=60ms"), "20ms");
    assert_eq!(
        (tuning.verdict, tuning.recommended.protocol),
        (Verdict::Fails, crate::settings::Protocol::Classic)
    );
    assert!(tuning.predicted.diagnoses.iter().any(|diagnosis| diagnosis.kind == Flaw::TransitAsDrift));
    let near = tune_at(
        &profile(
            "duration=20s \n settings.protocol=classic \n settings.drift_control=off \n peer.a.commands_per_second=1",
        ),
        "20ms",
    );
    assert!(
        near.verdict == Verdict::Meets && near.check.command_latency_ms.unwrap() < 120.0,
        "{:?}",
        near.check
    );
}

/// A measured link of 20 ms, with no freeze.
fn measured(seconds: i64, mut fate: impl FnMut(f64) -> Option<f64>) -> Profile {
    let mut profile = live_run("", seconds, |_, time| fate(time.as_secs()).map(|more| 20.0 + more)).profile;
    profile.observed.devices.clear();
    profile
}

#[test]
fn periodic_spikes_are_covered_and_unmeasured_sends_are_not_relied_on() {
    let mut random = Random::new(1, Purpose::Commands(0));
    // Wi-Fi that leaves its channel for 120 ms in every 2 s.
    let profile = measured(30, |time| (random.uniform() > 0.02).then(|| (0.12 - time % 2.0).max(0.0) * 1e3));
    let tuning = tune_at(&profile, "20ms");
    assert_eq!((tuning.verdict, tuning.recommended.sends_per_tick), (Verdict::Meets, 1));
    assert!(
        (6..=8).contains(&tuning.recommended.delay_ticks) && smooth_runs(&tuning, 0) >= 19,
        "{:?}",
        tuning.check
    );
    assert!(tuning.frontier.iter().all(|point| point.extrapolated == (point.sends_per_tick > 1)));
    assert!(
        tuning.halves_need_ticks.unwrap().iter().all(|need| need.is_some_and(|need| (5..=8).contains(&need)))
    );
}

#[test]
fn too_little_data_is_inconclusive_and_says_how_much_is_needed() {
    let short = tune_at(&measured(2, |_| Some(0.0)), "20ms");
    assert!(
        short.verdict == Verdict::Inconclusive
            && short.lack.is_some_and(|lack| (6.0..=8.0).contains(&lack.needed_seconds))
    );
    let once = tune_at(&measured(20, |time| (!(14.0..14.5).contains(&time)).then_some(0.0)), "20ms");
    assert!(
        once.lack
            .is_some_and(|lack| lack.why.contains("a rare event decides") && lack.needed_seconds == 60.0)
    );
}
