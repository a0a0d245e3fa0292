//! Tests of timing profiles, and the functions that make them for other modules' tests.

use super::*;
use crate::analysis::metrics::Figure;
use crate::analysis::{Analysis, Cause, Quantity, Summary};
use crate::formats::capture::{Header, Source};
use crate::formats::profile::Source as Text;
use crate::model::event::{Event, Kind};
use crate::model::random::{Purpose, Random};
use crate::model::units::{HOST, PeerId, Span, Tick, Time};
use crate::run::sim::tests::profile;
use crate::run::sim::{self, Sim, simulate};
use std::ops::ControlFlow;

/// Simulates the profile that `keys` describes, and returns the timing profile of the run, or of `segment` (counted
/// from 1), after it has been written as TOML and read back.
pub fn timing(keys: &str, segment: Option<usize>) -> TimingProfile {
    let header = sim::header(profile(keys));
    let (sim, mut gatherer) =
        (Sim::new(&header), Gatherer::new(Analysis::new(header), segment, STORED_TRACE));
    let reason = sim.run(|event| {
        gatherer.add(event);
        ControlFlow::Continue(())
    });
    read(&gatherer.finish(reason).unwrap().0.to_toml(&[])).unwrap()
}

fn read(text: &str) -> Result<TimingProfile, String> {
    TimingProfile::parse(&Text::from_text("t.toml", text))
        .map(Option::unwrap)
        .map_err(|error| error.to_string())
}

const BUSY: &str =
    "warmup=2s \n link = { delay = '40ms', jitter = '30ms', loss = '2%' } \n settings.delay_ticks=3
    peer.a.name=<b>=1+1 \"é\" \n peer.1.commands_per_second=3 \n peer.b.pacer=vsync \n notes=\"two\\nlines\"";

#[test]
fn a_timing_profile_has_the_figures_of_its_run_and_gives_that_run_again() {
    let (stored, summary) = (timing(BUSY, None), simulate(&profile(BUSY)));
    assert_eq!(simulate(&stored.profile), summary);
    assert_eq!(stored.profile.notes.as_deref(), Some("two\nlines"));
    for (ours, theirs) in stored.results.peers.iter().zip(&summary.peers) {
        for quantity in Quantity::of_a_run() {
            assert_eq!(
                ours.distributions.get(&quantity).map(Spread::stats),
                theirs.stats(quantity),
                "{quantity}"
            );
        }
        assert_eq!(Some(ours.figures[&Figure::HitchShare].value), theirs.hitch_share);
    }
}

#[test]
fn a_segment_has_its_own_figures_settings_and_events() {
    let keys = "peer.a.commands_per_second=5 \n \
        event=[{ kind = 'set', at = '20s', settings = { delay_ticks = 2 }, link = { delay = '9ms' } }, \
        { kind = 'freeze', at = '5s', for = '1s' }, { kind = 'freeze', at = '30s', for = '1s' }]";
    let (second, whole) = (timing(keys, Some(2)), simulate(&profile(keys)));
    let latency = second.results.peers[0].distributions[&Quantity::CommandLatency].stats();
    assert_eq!(Some(latency), whole.segments[1].peers[0].stats(Quantity::CommandLatency));
    let again = simulate(&second.profile);
    assert_eq!(
        (
            again.settings.delay_ticks,
            again.segments.len(),
            again.peers[0].stats(Quantity::RoundTrip).unwrap().p50
        ),
        (2, 1, 18.0)
    );
    assert!(again.planted.len() == 1 && again.planted[0].starts_with("freeze at 98"), "{:?}", again.planted);
}

#[test]
fn figures_that_were_edited_or_damaged_are_refused() {
    let text = timing("duration=1s", None).to_toml(&[]);
    for (from, to, expected) in [
        ("p99 = 20.0", "p99 = 19.0", "not those of their histogram"),
        ("HISTFAAA", "HISTFAA", "damaged"),
        ("noise = 0.0,", "noise = inf,", "not a figure"),
        ("value = 1.0,", "value = nan,", "not a figure"),
    ] {
        let error = read(&text.replacen(from, to, 1)).unwrap_err();
        assert!(error.starts_with("t.toml, line ") && error.contains(expected), "{error}");
    }
}

#[test]
fn the_version_1_fixtures_open_whole_and_run() {
    let open = |name: &str| {
        let text = std::fs::read_to_string(format!("tests/fixtures/{name}.toml")).unwrap();
        let timing = read(&text).unwrap();
        let again: serde_json::Value = toml::from_str(&timing.to_toml(&[])).unwrap();
        // The same values can be compressed to other bytes, so histograms and traces are compared once decoded.
        let plain = regex_lite::Regex::new(r#"(?m)(^histogram\w*|^packed|, packed) = ("""[^"]*"""|"[^"]*")"#)
            .unwrap()
            .replace_all(&text, "");
        assert!(crate::formats::capture::tests::holds(&again, &toml::from_str(&plain).unwrap()), "{name}");
        assert!(read(&timing.to_toml(&[])).unwrap() == timing, "{name}");
        timing
    };
    let live = open("timing-profile-v1");
    assert_eq!(live.results.peers[0].distributions[&Quantity::RoundTrip].stats().p50, 54.575104);
    let again = simulate(&live.profile);
    assert!(
        (again.peers[0].stats(Quantity::RoundTrip).unwrap().p50 - 54.6).abs() < 2.0,
        "{:?}",
        again.peers[0]
    );
    assert_eq!(again.desync.unwrap().tick, Tick(100));
    let logs = simulate(&open("timing-profile-v1-logs").profile);
    assert!(
        logs.peers[1].stats(Quantity::FrameInterval).unwrap().max > 49.0,
        "the log's long frame is played"
    );
}

/// The timing profile of a made-up live run of `seconds`, at 50 packets a second. `delay_ms` gives each packet's delay
/// from its sender and time, or `None` to lose it. The joiner's clock gains 150 ppm, and it freezes for 300 ms at 10 s.
pub fn live_run(
    keys: &str,
    seconds: i64,
    mut delay_ms: impl FnMut(usize, Time) -> Option<f64>,
) -> TimingProfile {
    let simulated = sim::header(profile(&format!("duration={seconds}s \n {keys}")));
    let header = Header::new(Source::Measured, simulated.profile, simulated.devices);
    let (added, mut events) = (header.profile.link.both.delay(), Vec::new());
    for (number, peer) in (0..seconds * 50).flat_map(|number| [(number, 0), (number, 1)]) {
        let (time, other) = (Time::after_start(Span::millis(20 * number)), 1 - peer);
        let late_ns = Span::millis(if (peer, number) == (1, 500) { 300 } else { 0 });
        if peer == 0 || !(501..=515).contains(&number) {
            events.push((time + late_ns, peer, Kind::Frame { late_ns }));
        }
        events.push((
            time,
            peer,
            Kind::Departed { other: PeerId(other), number: number as u64, added_ns: added, bytes: None },
        ));
        let arrival = Kind::Arrived { other: PeerId(peer), number: number as u64, waited: false };
        events.extend(
            delay_ms(peer, time + added)
                .map(|ms| (time + added + Span::millis(1).scaled(ms), other, arrival)),
        );
        events.extend((number % 12 == 0 && peer == 1).then_some((
            time,
            1,
            Kind::Clock { common_ns: time, round_trip_ns: Span::micros(50) },
        )));
    }
    events.sort_by_key(|event| event.0);
    let (mut gatherer, mut seqs) = (Gatherer::new(Analysis::new(header), None, STORED_TRACE), [0, 0]);
    for (time, peer, kind) in events {
        gatherer.add(&Event {
            peer: PeerId(peer),
            seq: seqs[peer],
            time: time + time.since_start().scaled(150e-6 * peer as f64),
            kind,
        });
        seqs[peer] += 1;
    }
    read(&gatherer.finish(crate::model::event::EndReason::Duration).unwrap().0.to_toml(&[])).unwrap()
}

fn hitches(summary: &Summary, peer: usize) -> u64 {
    summary.peers[peer].hitch_causes.values().sum()
}

#[test]
fn what_is_observed_keeps_its_time_structure_and_what_the_profile_added_is_counted_once() {
    // The uplink is down for 300 ms in every 5 s, and the downlink loses 3% at random.
    let mut random = Random::new(1, Purpose::Commands(HOST));
    let run = live_run("link.delay=10ms", 60, |from, time| {
        let lost =
            if from == 1 { (2.0..2.3).contains(&(time.as_secs() % 5.0)) } else { random.uniform() < 0.03 };
        (!lost).then(|| 20.0 + 4.0 * random.uniform())
    });
    let ppm = run.profile.observed.devices[&PeerId(1)].clock_ppm.unwrap();
    assert!((ppm - 150.0).abs() < 5.0, "{ppm}");
    let again = simulate(&run.profile);
    let [up, down] = [0, 1].map(|peer| again.peers[peer].loss_share.unwrap());
    assert!((up - 0.06).abs() < 0.003 && (down - 0.03).abs() < 0.01, "{up} {down}");
    assert!(
        (again.peers[0].stats(Quantity::RoundTrip).unwrap().mean - 64.0).abs() < 0.3,
        "{:?}",
        again.peers[0].stats(Quantity::RoundTrip)
    );
    assert_eq!(hitches(&again, 0), 13, "twelve outages and the freeze");
    assert!(again.peers[1].longest_gap_ms.is_some_and(|gap| (300.0..345.0).contains(&gap)));
    assert_eq!(again.peers[1].hitch_causes[&Cause::Freeze], 1);
}

#[test]
fn an_hour_gives_a_small_file_with_a_fair_sample() {
    let mut random = Random::new(1, Purpose::Commands(HOST));
    let run = live_run("", 3_600, |_, time| Some(10.0 + time.as_secs() / 100.0 + 30.0 * random.uniform()));
    assert!(run.to_toml(&[]).len() < 40_000, "{}", run.to_toml(&[]).len());
    let delays: Vec<_> =
        run.profile.observed.links[&PeerId(1)].to_host.delays.as_ref().unwrap().values().flatten().collect();
    let mean = delays.iter().map(|delay| delay.as_ms()).sum::<f64>() / delays.len() as f64;
    assert!((6_000..=6_250).contains(&delays.len()) && (mean - 43.0).abs() < 4.0, "{} {mean}", delays.len());
}
