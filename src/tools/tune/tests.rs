use super::*;
use crate::analysis::timing_profile::tests::{live_run, timing};
use crate::analysis::{Flaw, Quantity};
use crate::formats::capture::Source;
use crate::formats::profile::Behaviour;
use crate::model::playback::Playback;
use crate::model::random::{Purpose, Random};
use crate::model::units::{HOST, PeerId, Span, text};
use crate::run::sim::simulate;
use crate::run::sim::tests::profile;

const PLAY: &str =
    "duration=30s \n settings.interval=60Hz \n peer.a.commands_per_second=3 \n peer.b.clock_ppm=100";

fn tune_at(profile: &Profile, intervals: &str) -> Tuning {
    let intervals: Vec<_> = intervals.split(',').map(|each| text::parse_interval(each).unwrap()).collect();
    tune(profile, None, &intervals, &Progress::default()).unwrap()
}

fn tuned(keys: &str) -> Tuning {
    tune_at(&profile(&format!("{PLAY} \n {keys}")), "60Hz")
}

/// Counts the smooth runs among 20 seeds that the search did not use, with `fewer` ticks less delay than recommended.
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
    assert!(
        simulate(&faulty).desync.unwrap().detected_at_tick.is_some_and(|tick| (52..=57).contains(&tick.0))
    );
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
        (Verdict::Fails, crate::model::settings::Protocol::Classic)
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

/// Returns the profile of a measured 20 ms link. `extra_delay_ms` gives a packet's further delay by its time in
/// seconds, or `None` if it is lost.
fn measured(seconds: i64, mut extra_delay_ms: impl FnMut(f64) -> Option<f64>) -> Profile {
    let mut profile =
        live_run("", seconds, |_, time| extra_delay_ms(time.as_secs()).map(|more| 20.0 + more)).profile;
    profile.observed.devices.clear();
    profile
}

#[test]
fn periodic_spikes_are_covered_and_unmeasured_sends_are_not_relied_on() {
    let mut random = Random::new(1, Purpose::Commands(HOST));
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

/// Loads a profile on which `tune` is prone to give wrong advice, from the fixtures.
fn fault(name: &str) -> Profile {
    Profile::from_toml(&std::fs::read_to_string(format!("tests/fixtures/faults/{name}.toml")).unwrap())
        .unwrap()
}

#[test]
fn a_link_that_worsens_late_in_a_long_profile_is_covered() {
    let tuning = tune_at(&fault("worsens"), "60Hz");
    assert_eq!((tuning.verdict, tuning.predicted.duration_ms), (Verdict::Meets, 300_000.0));
    assert_eq!([0, 1].map(|fewer| smooth_runs(&tuning, fewer)), [20, 0], "{:?}", tuning.check);
}

#[test]
fn an_outage_that_condensing_would_hide_is_caught_by_the_check() {
    let tuning = tuned("duration=240s \n event=[{ kind = 'outage', at = '200s', for = '2s' }]");
    assert!(tuning.verdict == Verdict::Meets && smooth_runs(&tuning, 0) >= 19, "{:?}", tuning.check);
}

#[test]
fn settings_are_ranked_by_the_latency_that_was_timed() {
    let tuning = tune(&fault("mixed-pacers"), None, &[], &Progress::default()).unwrap();
    let at_60 = tune_at(&fault("mixed-pacers"), "60Hz").check.command_latency_ms.unwrap();
    let latency = tuning.check.command_latency_ms.unwrap();
    assert!(tuning.verdict == Verdict::Meets && latency <= at_60 && latency < 75.5, "{:?}", tuning.check);
}

#[test]
fn the_nearest_setting_has_the_least_delay_that_does_as_well() {
    let tuning = tune_at(&fault("classic"), "60Hz");
    assert!(tuning.verdict == Verdict::Fails && tuning.recommended.delay_ticks <= 4, "{:?}", tuning.check);
}

#[test]
fn a_timer_that_wakes_late_is_not_met_with_more_delay() {
    let mut profile = profile(PLAY);
    let mut random = Random::new(1, Purpose::Commands(HOST));
    let lateness = (0..7_200).map(|_| Some(Span::millis(if random.uniform() < 0.006 { 14 } else { 0 })));
    let late = Playback::new(Span::secs(120), Span::micros(50), lateness);
    profile.observed.devices.insert(PeerId(1), Behaviour { late, ..Behaviour::default() });
    let tuning = tune_at(&profile, "60Hz");
    let verdict = crate::report::tuning::verdict(&tuning);
    assert!(verdict.contains("More delay cannot help; a steadier timer or display on b"), "{verdict}");
    assert!(tuning.recommended.delay_ticks <= 3 && tuning.runs < 200, "{} {:?}", tuning.runs, tuning.check);
}

#[test]
fn the_remedy_fits_what_no_delay_cures() {
    for (keys, remedy) in [
        ("peer.b.start=3s", "starting b together with the others"),
        ("peer.b.clock_ppm=-80000", "a clock on b that keeps real time"),
        ("peer.b.work=25ms", "less work in a tick on b"),
        ("peer.b.check_work=60ms \n budget.desync_detection=1s", "a cheaper desync check on b"),
        ("peer.b.pacer=cocos-ios \n peer.b.refresh_hz=50", "an interval that every pacer can keep"),
    ] {
        let verdict = crate::report::tuning::verdict(&tuned(&format!("duration=10s \n {keys}")));
        assert!(verdict.contains(&format!("More delay cannot help; {remedy}")), "{keys}: {verdict}");
    }
    assert_eq!(tuned("peer.b.check_work=60ms").verdict, Verdict::Meets);
}

#[test]
fn a_short_profile_keeps_its_outage_in_proportion_and_a_lost_player_is_mentioned() {
    let short = tuned("duration=4s \n event=[{ kind = 'outage', at = '2s', for = '250ms' }]");
    let as_given = Profile { duration: Some(Span::secs(4)), ..short.profile.clone() };
    assert_eq!((short.verdict, simulate(&as_given).smooth), (Verdict::Meets, Some(true)));
    let left =
        tuned("duration=6s \n peer=[{}, {}, {}] \n event=[{ kind = 'disconnect', peer = 'c', at = '2s' }]");
    assert!(left.notes.iter().any(|note| note.contains("loses a player")), "{:?}", left.notes);
}

#[test]
fn a_search_that_is_cancelled_at_any_point_gives_the_best_so_far() {
    let profile = profile(&format!("{PLAY} \n link={{ delay = '30ms', jitter = '20ms', loss = '2%' }}"));
    for runs in [5, 40, 90] {
        let progress = Progress::default();
        let tuning = std::thread::scope(|scope| {
            let search = scope.spawn(|| tune(&profile, None, &[], &progress));
            while progress.runs() < runs && !search.is_finished() {
                std::thread::yield_now();
            }
            progress.cancel();
            search.join().unwrap()
        });
        // With many threads, every run that had begun may have been cut short.
        let Some(tuning) = tuning else { continue };
        assert_eq!(tuning.verdict == Verdict::Inconclusive, tuning.lack.is_some());
        assert!(tuning.lack.is_none_or(|lack| lack.kind == InconclusiveKind::Stopped));
        assert_eq!(tuning.frontier.iter().filter(|point| point.recommended).count(), 1);
    }
}

/// Simulates the profile whose TOML is `keys`, and returns the run labelled as measured. Unless `model_is_whole`, the
/// run's profile omits the packet loss and the cost of desync checks that the run had.
fn measured_run(keys: &str, model_is_whole: bool) -> TimingProfile {
    let mut run = timing(&format!("{PLAY} \n {keys}"), None);
    run.results.source = Source::Measured;
    if !model_is_whole {
        run.profile.link.both.loss = None;
        run.profile.peers[1].check_work = Span::ZERO;
    }
    run
}

fn tune_run(run: &TimingProfile) -> Tuning {
    tune(&run.profile, Some(run), &[run.profile.settings.interval], &Progress::default()).unwrap()
}

#[test]
fn a_model_that_is_rosier_than_its_run_is_inconclusive_and_says_what_it_lacks() {
    for (keys, lacking) in [
        ("settings.delay_ticks=2 \n link={ delay = '25ms', loss = '10%' }", "what the link did"),
        ("peer.b.check_work=40ms", "what the devices did"),
    ] {
        let whole = tune_run(&measured_run(keys, true));
        assert!(whole.calibration.unwrap().agrees && whole.lack.is_none(), "{keys}");
        let partial = tune_run(&measured_run(keys, false));
        let (calibration, lack) = (partial.calibration.unwrap(), partial.lack.unwrap());
        assert_eq!((partial.verdict, calibration.agrees), (Verdict::Inconclusive, false), "{keys}");
        assert!(lack.kind == InconclusiveKind::Model && lack.why.contains(lacking), "{lack:?}");
    }
    assert!(
        tune_run(&timing(PLAY, None)).calibration.is_none(),
        "a simulation has nothing to be checked against"
    );
}

#[test]
fn a_recorded_game_whose_generous_delay_hides_slow_deliveries_gets_no_shorter_one() {
    let mut run =
        measured_run("settings.delay_ticks=30 \n link={ delay = '20ms', loss = '10%', burst = 8 }", false);
    assert_eq!(run.results.smooth, Some(true));
    run.results.settings = None;
    assert!(tune_run(&run).lack.is_some_and(|lack| lack.why.contains("this game's netcode")));
    for peer in &mut run.results.peers {
        peer.distributions.remove(&Quantity::CommandRoundTrip);
    }
    assert!(tune_run(&run).lack.is_some_and(|lack| lack.why.contains("how long its commands took")));
}
