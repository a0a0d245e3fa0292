//! Server-paced frame sync. Unless a test says otherwise, a dedicated server `a` seals 30 ticks a second for a client `b`.

use super::*;
use crate::analysis::Quantity;

const B: PeerId = PeerId(1);

fn keys(more: &str) -> String {
    format!(
        "settings={{protocol='server', interval='30Hz'}} \n peer=[{{plays=false}}, {{}}] \n warmup=2s \n {more}"
    )
}

fn client(more: &str) -> PeerSummary {
    simulate(&profile(&keys(more))).peers.swap_remove(1)
}

fn ten_clients(more: &str) -> Run {
    let clients = ["{commands_per_second=5}"; 10].join(",");
    run(&keys(&format!(
        "peer=[{{plays=false}}, {clients}] \n link={{delay='30ms', jitter='10ms', loss='1%'}} \n {more}"
    )))
}

#[test]
fn latency_is_the_round_trip_the_buffer_and_half_an_interval() {
    for transport in ["udp", "kcp", "tcp"] {
        for (delay_ms, buffer, hz) in [(0, 0, 30), (25, 2, 30), (60, 1, 15), (100, 5, 60)] {
            let client = client(&format!(
                "link.delay={delay_ms}ms \n settings.buffer_ticks={buffer} \n settings.interval={hz}Hz
                 settings.transport={transport} \n peer.b.commands_per_second=40"
            ));
            let interval_ms = 1e3 / f64::from(hz);
            let formula = 2.0 * f64::from(delay_ms) + (f64::from(buffer) + 0.5) * interval_ms;
            assert_near(client.stats(Quantity::CommandLatency).unwrap().mean, formula, formula * 0.03);
            assert_near(
                client.stats(Quantity::Drift).unwrap().mean,
                -f64::from(delay_ms) - f64::from(buffer) * interval_ms,
                0.1,
            );
            assert_eq!(client.stats(Quantity::BufferedTicks).unwrap().p50, f64::from(buffer));
            assert_eq!(
                (client.smooth, client.stall_share, client.fast_forward_share),
                (Some(true), Some(0.0), Some(0.0))
            );
        }
    }
}

#[test]
fn play_is_smooth_at_the_published_buffers_and_not_with_none() {
    for ((ms, jitter, loss), buffer) in super::targets::LINKS.into_iter().zip([0, 1, 2, 1, 3]) {
        let is_smooth = |buffer: u32, seed: u32| {
            let link = format!("link={{delay='{ms}ms', jitter='{jitter}ms', loss='{loss}%'}}");
            let rest = "duration=122s \n peer.b.clock_ppm=100 \n peer.b.commands_per_second=3";
            client(&format!("{link} \n {rest} \n settings.buffer_ticks={buffer} \n seed={seed}"))
                .smooth
                .unwrap()
        };
        assert!((1_001..=1_005).all(|seed| is_smooth(buffer, seed)), "{ms} ms");
        assert_eq!(is_smooth(0, 1_001), buffer == 0, "{ms} ms");
    }
}

#[test]
fn a_client_that_is_away_for_30_s_holds_nobody_up_and_is_soon_back() {
    for (kind, transport) in [
        ("background", "udp"),
        ("freeze", "udp"),
        ("disconnect", "udp"),
        ("background", "kcp"),
        ("freeze", "tcp"),
    ] {
        let away = format!(
            "event=[{{kind='{kind}', peer='b', at='10s', for='30s'}}] \n settings.transport={transport}"
        );
        let buffer = if transport == "udp" { 3 } else { 12 };
        let run = ten_clients(&format!("{away} \n duration=45s \n settings.buffer_ticks={buffer}"));
        assert!(
            run.summary.peers[2..]
                .iter()
                .all(|peer| peer.hitch_causes.is_empty() && peer.smooth == Some(true)),
            "{kind}"
        );
        assert!(run.peer(HOST).hitch_causes.is_empty() && run.summary.departures.is_empty());
        assert_eq!(run.peer(B).smooth, Some(false));
        assert_near(run.peer(B).fast_forward_share, 30.0 / 43.0, 0.02);
        let ticks_by =
            |peer: PeerId| run.tick_times(peer).iter().filter(|time| time.as_secs() < 41.0).count();
        assert!(ticks_by(B).abs_diff(ticks_by(PeerId(2))) <= 2, "{kind} over {transport}");
        assert!(run.summary.desync.is_none() && run.peer(B).final_hash == run.peer(HOST).final_hash);
        run.assert_commands_agree();
    }
}

#[test]
fn a_client_that_stays_away_is_dropped_and_the_rest_play_on() {
    let run =
        ten_clients("event=[{kind='outage', peer='b', at='3s'}] \n duration=10s \n settings.timeout=4s");
    let [left] = &run.summary.departures[..] else { panic!("{:?}", run.summary.departures) };
    assert_eq!((&*left.peer, left.reason, run.summary.complete), ("b", EndReason::Timeout, true));
    assert_near(left.tick.0 as f64, 210.0, 3.0);
}

#[test]
fn a_gap_that_is_longer_than_the_redundancy_costs_a_round_trip() {
    // The outage takes five ticks. The sixth packet repairs them all, or else shows that some have to be asked for.
    let longest_gap = |redundancy: &str| {
        let outage = "event=[{kind='outage', peer='a', at='9.99s', for='166ms'}] \n link.delay=50ms";
        client(&format!("{outage} \n settings.redundancy={redundancy}")).longest_gap_ms.unwrap()
    };
    assert_near(longest_gap("all"), 4.0 * 1e3 / 30.0, 0.1);
    assert_eq!(longest_gap("6"), longest_gap("all"));
    assert_near(longest_gap("5") - longest_gap("all"), 100.0, 0.1);
}

/// The sizes of the frames in which the client ran more than one tick, after an outage of `outage_ms` at 10 s.
fn bursts(catch_up: &str, outage_ms: u32, more: &str) -> Vec<usize> {
    let outage = format!("event=[{{kind='outage', peer='a', at='9.99s', for='{outage_ms}ms'}}]");
    let run = run(&keys(&format!("{outage} \n settings.catch_up={catch_up} \n link.delay=20ms \n {more}")));
    let kinds = run.pick(B, |_, kind| match kind {
        Kind::Frame { .. } => Some(false),
        Kind::Tick { .. } => Some(true),
        _ => None,
    });
    kinds.split(|is_tick| !is_tick).map(<[bool]>::len).filter(|&ticks| ticks > 1).collect()
}

#[test]
fn each_way_of_catching_up_runs_the_bursts_that_it_promises() {
    assert_eq!(bursts("smooth", 300, ""), [0; 0], "233 ms behind is made up at 3%");
    assert_eq!(bursts("smooth", 1_000, ""), [28], "of 31 ticks, two stay in the buffer and one runs on time");
    assert_eq!(bursts("smooth", 1_000, "peer.b.work=8ms").iter().max(), Some(&4), "as many as fit");
    assert_eq!(bursts("drain", 1_000, ""), [31], "the buffer is emptied");
    assert_eq!(bursts("8", 1_000, ""), [8, 8, 8, 7]);
    assert_eq!(bursts("drain", 0, ""), [0; 0]);
}

#[test]
fn time_that_is_made_up_at_3_percent_restores_the_latency() {
    let run = run(&keys("event=[{kind='outage', peer='a', at='10s', for='250ms'}] \n link.delay=20ms"));
    let lags: Vec<_> =
        run.tick_times(B).iter().zip(run.tick_times(HOST)).map(|(&b, a)| (b - a).as_ms()).collect();
    assert_near(lags[301], 20.0 + 266.7 - 33.3 - 1.0, 34.0);
    assert_near(lags[400] - lags[430], 1e3 - 1e3 / 1.03, 0.1);
    assert_near(lags[1_000], lags[100], 0.01);
}

#[test]
fn too_many_fast_forwards_are_not_smooth_even_without_hitches() {
    // The client's clock is slow, so under `drain` its buffer keeps overflowing.
    let client = client("settings.catch_up=2 \n peer.b.clock_ppm=-8000 \n link.delay=20ms");
    assert_eq!((client.hitch_share, client.smooth), (Some(0.0), Some(false)));
    assert_near(client.fast_forward_share, 0.016, 0.003);
}

#[test]
fn an_automatic_buffer_suits_each_clients_own_link() {
    let peers =
        "peer=[{plays=false}, {}, {down={jitter='150ms'}}] \n link.delay=10ms \n warmup=20s \n duration=90s";
    let summary = simulate(&profile(&keys(&format!("{peers} \n settings.buffer_ticks=auto"))));
    let behind_ms = |peer: usize| -summary.peers[peer].stats(Quantity::Drift).unwrap().p50;
    assert_eq!(summary.smooth, Some(true));
    assert_near(behind_ms(1), 10.0 + 33.3, 1.0);
    assert!((140.0..=185.0).contains(&behind_ms(2)), "{}", behind_ms(2));
}

#[test]
fn every_pacer_keeps_the_servers_time() {
    for pacer in ["precise", "vsync", "cocos-win32", "cocos-android", "cocos-ios"] {
        for (interval, catch_up) in [("30Hz", "smooth"), ("30Hz", "drain"), ("20ms", "smooth")] {
            let run = run(&keys(&format!(
                "peer=[{{pacer='{pacer}', commands_per_second=3}}, {{pacer='{pacer}', commands_per_second=3}}]
                 settings.interval={interval} \n settings.catch_up={catch_up} \n link={{delay='20ms', jitter='10ms'}}"
            )));
            for peer in &run.summary.peers {
                assert_near(peer.speed, 1.0, 0.002);
                // A pacer whose rate is not the ticks' has a frame without a tick now and then.
                let is_on_the_beat = interval == "30Hz" && !["cocos-win32", "cocos-android"].contains(&pacer);
                let is_excused = |cause: &Cause| *cause == Cause::Pacer && !is_on_the_beat;
                assert!(
                    peer.hitch_causes.keys().all(is_excused),
                    "{pacer} {catch_up}: {:?}",
                    peer.hitch_causes
                );
            }
            run.assert_commands_agree();
        }
    }
}

#[test]
fn each_size_of_buffer_is_judged_on_its_own() {
    let change =
        |at: u32, buffer: u32| format!("{{kind='set', at='{at}s', settings={{buffer_ticks={buffer}}}}}");
    for pacer in ["precise", "vsync"] {
        let summary = simulate(&profile(&keys(&format!(
            "event=[{}, {}] \n duration=30s \n link.delay=20ms \n peer.b.pacer={pacer} \n peer.b.commands_per_second=30",
            change(10, 12),
            change(20, 1)
        ))));
        for (segment, buffer) in summary.segments.iter().zip([2.0, 12.0, 1.0]) {
            assert_eq!(segment.smooth, Some(true), "{pacer} {buffer}: {:?}", segment.peers[1].on_its_own);
            assert_near(
                segment.peers[1].stats(Quantity::CommandLatency).unwrap().p50,
                40.0 + (buffer + 0.5) * 33.3,
                18.0,
            );
        }
    }
}

#[test]
fn a_hitch_is_blamed_on_the_server_only_if_the_server_was_late() {
    let cause = |kind: &str| {
        client(&format!("event=[{{kind='{kind}', peer='a', at='10s', for='1s'}}] \n link.delay=20ms"))
            .main_cause
    };
    assert_eq!([cause("freeze"), cause("outage")], [Some(Cause::Peer), Some(Cause::Network)]);
}

#[test]
fn an_incident_names_the_buffer_that_would_have_covered_it() {
    let trouble =
        "event=[{kind='outage', peer='a', at='9.99s', for='200ms'}] \n link.delay=40ms \n duration=20s";
    let incidents = analyse(Analysis::with_plots(header(profile(&keys(trouble))))).incidents();
    let [incident] = &incidents[..] else { panic!("{incidents:?}") };
    assert_eq!(
        (incident.delay_ticks_needed, incident.packets_lost(), incident.packets_late()),
        (Some(6), Some(6), Some(0))
    );
    let stalls =
        |buffer: u32| client(&format!("{trouble} \n settings.buffer_ticks={buffer}")).stall_share > Some(0.0);
    assert_eq!([stalls(5), stalls(6)], [true, false]);
}

#[test]
fn a_client_that_hears_nothing_is_not_smooth() {
    let summary = simulate(&profile(&keys("peer.b.down.loss=100% \n duration=5s")));
    assert_eq!((summary.smooth, summary.peers[0].smooth, summary.peers[1].ticks), (Some(false), None, 0));
}

#[test]
fn sixteen_peers_play_under_either_protocol() {
    for protocol in ["strict", "server"] {
        let peers = ["{commands_per_second=5}"; 16].join(",");
        let run = run(&keys(&format!(
            "peer=[{peers}] \n settings.protocol={protocol} \n duration=6s \n link.delay=20ms"
        )));
        assert_eq!((run.summary.smooth, run.summary.desync.is_none()), (Some(true), true));
        run.assert_commands_agree();
    }
}

#[test]
fn under_strict_nobody_waits_for_a_host_that_does_not_play() {
    // A lone joiner has nobody else's commands to wait for, however slow its link is.
    let stalls = |plays: bool| {
        let keys = format!(
            "peer.a.plays={plays} \n peer.a.commands_per_second=5 \n settings.delay_ticks=1 \n link.delay=100ms \n warmup=2s"
        );
        let run = run(&keys);
        assert_eq!((run.commands(B).is_empty(), run.peer(HOST).smooth.is_none()), (!plays, !plays));
        run.peer(B).stall_share.unwrap()
    };
    assert!(stalls(false) == 0.0 && stalls(true) > 0.5);
    let changed = run(
        "peer=[{plays=false}, {}, {}] \n link.delay=20ms \n event=[{kind='set', at='5s', settings={delay_ticks=3}}]",
    );
    assert_eq!((changed.summary.segments.len(), changed.summary.smooth), (2, Some(true)));
}
