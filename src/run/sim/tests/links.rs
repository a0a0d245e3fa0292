//! Bottlenecks, holds and MTUs, the delay of each direction, and the diagnoses of a link.

use super::*;
use crate::analysis::{Diagnosis, Fact, Flaw, Quantity};
use crate::engine::link::PRESETS;
use crate::model::settings::Named;

const GAME: &str = "settings.interval=60Hz \n peer.a.commands_per_second=3 \n peer.b.commands_per_second=3";
/// Commands large enough that a few unacknowledged ones outgrow a small MTU.
const LARGE_COMMANDS: &str = "link.delay=40ms \n peer.b.commands_per_second=20 \n peer.b.command_bytes=200";

fn link_diagnoses(summary: &Summary) -> Vec<Diagnosis> {
    summary.diagnoses.iter().filter(|diagnosis| Flaw::OF_LINKS.contains(&diagnosis.kind)).cloned().collect()
}

fn diagnoses(keys: &str) -> Vec<Diagnosis> {
    link_diagnoses(&simulate(&profile(&format!("{GAME} \n {keys}"))))
}

/// Lists the diagnoses of a run as "kind direction".
fn kinds(keys: &str) -> Vec<String> {
    diagnoses(keys).iter().map(|found| format!("{} {}", found.kind, found.direction.unwrap())).collect()
}

/// Simulates a run, and analyses it as if it had been measured on a real link: the analysis is told nothing of the link or
/// the clocks. Returns the analysis, and the true delay of each packet that arrived, by receiver and in order.
fn as_if_measured(keys: &str) -> (Analysis, [Vec<Span>; 2]) {
    let simulated = header(profile(&format!("{GAME} \n {keys}")));
    let mut unknown = Profile { link: Default::default(), ..simulated.profile.clone() };
    for peer in &mut unknown.peers {
        (peer.skew, peer.ends) = Default::default();
    }
    let measured = Header::new(crate::formats::capture::Source::Measured, unknown, simulated.devices.clone());
    let mut analysis = Analysis::new(measured).with_samples();
    let mut in_flight = std::collections::BTreeMap::new();
    let mut true_delays = [Vec::new(), Vec::new()];
    let reason = Sim::new(&simulated).run(|event| {
        let mut event = event.clone();
        match event.kind {
            Kind::Departed { other, number, ref mut added_ns, .. } => {
                in_flight.insert((other, number), std::mem::take(added_ns));
            }
            Kind::TooLarge { other, number, bytes } => {
                event.kind = Kind::departed(other, number, Span::ZERO, bytes as usize)
            }
            Kind::Arrived { number, .. } => {
                true_delays[event.peer].extend(in_flight.remove(&(event.peer, number)))
            }
            _ => {}
        }
        analysis.add(&event);
        ControlFlow::Continue(())
    });
    analysis.end(reason);
    (analysis, true_delays)
}

#[test]
fn each_direction_has_its_own_delay_and_its_own_preset() {
    let summary = simulate(&profile("link.delay=10ms \n link.down.delay=5ms \n peer.b.up.preset=cable"));
    let [up, down] = [0, 1].map(|peer| summary.peers[peer].stats(Quantity::OneWay).unwrap());
    assert_near(up.mean, 25.0, 0.2);
    assert_eq!((down.min, down.max), (5.0, 5.0));
    assert_eq!(
        summary.models,
        ["for the way up of b, link preset cable, an estimate from Unity Multiplayer Tools"]
    );
}

#[test]
fn clocks_200_ppm_apart_are_followed_within_half_a_millisecond_for_ten_minutes() {
    // Under heavy jitter, the first seconds have too few quick packets to show the offset so closely.
    for (link, from_second) in [
        ("link.delay=20ms \n link.jitter=2ms", 0.0),
        ("link.preset=home-broadband", 20.0),
        ("link.delay=20ms \n link.up.jitter=30ms", 20.0),
    ] {
        let keys = format!("duration=10m \n peer.a.clock_ppm=-100 \n peer.b.clock_ppm=100 \n {link}");
        let (mut analysis, true_delays) = as_if_measured(&keys);
        let mut true_delays = true_delays.map(Vec::into_iter);
        let mut count = 0;
        let mut worst = Span::ZERO;
        while let Some(sample) = analysis.next_sample() {
            if let Fact::Value(Quantity::OneWay, measured) = sample.fact {
                let error = (Span(measured) - true_delays[sample.peer].next().unwrap()).abs();
                if sample.time.as_secs() >= from_second {
                    worst = worst.max(error);
                    count += 1;
                }
            }
        }
        println!("{link:?}: the worst of {count} delays is off by {worst}");
        assert!(count > 68_000 && worst < Span::micros(500), "{link}: {worst} in {count} delays");
    }
}

#[test]
fn spikes_are_found_with_their_period() {
    for (seed, (every_ms, for_ms, rest)) in [
        (500.0, 90, ""),
        (500.0, 90, "link.preset=home-broadband"),
        (102.4, 40, "link.jitter=5ms"),
        (310.0, 30, "link.loss=5%"),
        (1_000.0, 150, "link.preset=poor-4g \n settings.protocol=server"),
        (2_000.0, 60, "settings.interval=30Hz \n settings.transport=kcp \n link.jitter=10ms"),
        (700.0, 90, "settings.transport=tcp \n link.delay=10ms"),
        (10_000.0, 1_500, "link.jitter=10ms"),
        (60_000.0, 200, "duration=6m \n link.jitter=20ms \n settings.interval=30Hz"),
    ]
    .into_iter()
    .enumerate()
    {
        let keys = format!("seed={seed} \n link.hold={{ every='{every_ms}ms', for='{for_ms}ms' }} \n {rest}");
        let found = diagnoses(&keys);
        assert_eq!(
            found.iter().map(|found| found.kind).collect::<Vec<_>>(),
            [Flaw::PeriodicSpikes],
            "{keys}: {found:?}"
        );
        assert_near(found[0].period_ms, every_ms, every_ms * 0.05);
    }
}

#[test]
fn the_other_faults_are_found_in_the_direction_that_has_them() {
    for (keys, expected) in [
        ("link.rate=20kbit/s", &["filling-queue both"][..]),
        ("link.rate=8kbit/s \n link.queue=1s \n link.preset=cable", &["filling-queue both"]),
        ("link.down.rate=24kbit/s \n link.queue=150ms", &["filling-queue down"]),
        ("event=[{ at='20s', kind='set', link={ rate='20kbit/s' } }]", &["filling-queue both"]),
        ("link.loss=2% \n link.burst=3", &["bursty-loss both"]),
        ("link.loss=5% \n link.up.burst=2", &["bursty-loss up"]),
        ("link.delay=20ms \n link.up.jitter=30ms", &["one-direction-worse up"]),
        ("link.loss=0.5% \n link.down.loss=5%", &["one-direction-worse down"]),
        ("link.delay=10ms \n link.up.delay=60ms", &["one-direction-worse up"]),
        (&format!("{LARGE_COMMANDS} \n link.mtu=900"), &["large-datagrams up"]),
    ] {
        let found = kinds(keys);
        // A queue in one direction may also make that direction the worse one.
        let main: Vec<_> = found.iter().take(expected.len()).collect();
        assert!(
            main == expected.iter().collect::<Vec<_>>()
                && found.len() <= 1 + usize::from(keys.contains("down.rate")),
            "{keys}: {found:?}"
        );
    }
}

#[test]
fn an_overflowing_queue_is_not_taken_for_a_radio() {
    let found = kinds(
        "duration=40s \n settings.interval=20ms \n link.delay=20ms \n link.up={ rate='4kbit/s', queue='1s' }",
    );
    assert_eq!(found, ["filling-queue up", "one-direction-worse up"]);
}

#[test]
fn faults_are_found_from_the_measurements_alone() {
    for (keys, kind, text) in [
        ("link.hold={ every='500ms', for='90ms' }", Flaw::PeriodicSpikes, "every 500 ms"),
        ("link.up.rate=20kbit/s \n link.delay=10ms", Flaw::FillingQueue, "From b to a, a queue fills"),
        ("link.loss=3% \n link.burst=4", Flaw::BurstyLoss, "in bursts"),
        ("link.down.jitter=30ms", Flaw::OneDirectionWorse, "From a to b, the link is much worse"),
        (
            &format!("{LARGE_COMMANDS} \n link.mtu=900"),
            Flaw::LargeDatagrams,
            "the largest that arrived had 8",
        ),
    ] {
        let found = link_diagnoses(&as_if_measured(&format!("{keys} \n peer.b.clock_ppm=60")).0.summary());
        assert!(
            found.first().is_some_and(|first| first.kind == kind && first.text.contains(text)),
            "{keys}: {found:?}"
        );
    }
}

#[test]
fn nothing_is_diagnosed_on_a_hundred_plain_links() {
    let presets: Vec<_> = PRESETS.iter().filter(|preset| preset.link().burst.is_none()).collect();
    let cases: u64 = std::env::var("PROPTEST_CASES").map_or(100, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let pick = |choices: &[&'static str], stride: u64| choices[(seed / stride) as usize % choices.len()];
        let link = match seed % 2 {
            0 => format!("link.preset={}", presets[seed as usize / 2 % presets.len()].name),
            _ => format!(
                "link={{ delay='{}ms', jitter='{}ms', loss='{}%' }}",
                seed * 7 % 90,
                seed * 13 % 70,
                seed * 3 % 11
            ),
        };
        let keys = format!(
            "seed={seed} \n duration=30s \n {link} \n settings.protocol={} \n settings.interval={} \n \
             settings.transport={} \n peer.b.command_bytes={}",
            pick(&["strict", "server", "rollback"], 1),
            pick(&["60Hz", "30Hz", "50ms", "120Hz"], 3),
            pick(&["udp", "udp", "kcp", "tcp"], 5),
            pick(&["8", "300"], 7),
        );
        let found = match seed % 5 {
            0 => link_diagnoses(&as_if_measured(&format!("{keys} \n peer.b.clock_ppm=150")).0.summary()),
            _ => diagnoses(&keys),
        };
        assert!(found.is_empty(), "{keys}: {found:?}");
    }
}

#[test]
fn outages_freezes_changes_and_roomy_limits_are_not_faults_of_the_link() {
    for keys in [
        "event=[{ at='10s', kind='outage', peer='b', for='3s' }]",
        "event=[{ at='10s', kind='outage', peer='b' }]",
        "event=[{ at='10s', kind='freeze', peer='b', for='2s' }]",
        "event=[{ at='10s', kind='set', link={ delay='150ms' } }, { at='30s', kind='set', link={ loss='30%' } }]",
        "link.rate=10Mbit/s \n link.mtu=1500 \n link.hold=none",
    ] {
        let keys = format!("{LARGE_COMMANDS} \n link.jitter=10ms \n {keys}");
        assert_eq!(kinds(&keys), [""; 0], "{keys}");
        let measured = link_diagnoses(&as_if_measured(&keys).0.summary());
        assert!(measured.is_empty(), "{keys}: {measured:?}");
    }
}

#[test]
fn the_size_that_the_diagnosis_names_mends_a_small_mtu() {
    for protocol in ["strict", "server", "rollback"] {
        for transport in ["udp", "kcp"] {
            let keys = format!(
                "duration=20s \n {LARGE_COMMANDS} \n link.mtu=500 \n settings.protocol={protocol} \n settings.transport={transport} \n \
                 settings.delay_ticks=10 \n peer.b.commands_at=[50, 50, 50]"
            );
            let found = link_diagnoses(&run(&keys).summary);
            assert!(found[0].cure.contains("datagram_bytes to 472 or less"), "{keys}: {found:?}");
            let mended = run(&format!("{keys} \n settings.datagram_bytes=472"));
            assert!(
                mended.summary.complete && mended.summary.diagnoses.is_empty(),
                "{keys}: {:?}",
                mended.summary.diagnoses
            );
            assert_eq!(mended.summary.smooth, Some(true), "{keys}");
            mended.assert_commands_agree();
        }
    }
}

#[test]
fn a_command_larger_than_a_datagram_still_arrives_and_the_size_can_change_during_a_run() {
    for protocol in Protocol::ALL.iter().filter(|protocol| !protocol.description().has_its_own_connection()) {
        for transport in ["udp", "kcp"] {
            let run = run(&format!(
                "duration=10s \n settings.protocol={protocol} \n settings.transport={transport} \n link.preset=home-broadband \n \
                 peer.b.commands_per_second=5 \n peer.b.command_bytes=1024 \n \
                 event=[{{ at='3s', kind='set', settings={{ datagram_bytes=256 }} }}]"
            ));
            assert!(run.summary.complete && run.peer(HOST).ticks > 400, "{protocol} over {transport}");
            run.assert_commands_agree();
            let sizes = run.pick(PeerId(1), |time, kind| match kind {
                Kind::Departed { bytes, .. } if time.as_secs() > 5.0 => *bytes,
                _ => None,
            });
            assert_eq!(sizes.iter().max() <= Some(&256), transport == "kcp", "{protocol} over {transport}");
        }
    }
}
