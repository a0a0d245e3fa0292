//! Random faults, then calm. A failure prints the keys that repeat it; give them to `sim --set`.
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` run more cases, or others.

use super::*;
use crate::model::units::{HOST, PeerId, Tick};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// The second at which the link heals. All faults are over by then, and the run lasts at least 8 s more.
const CALM: f64 = 8.0;

/// A protocol and the transport under it.
type Stack = (&'static str, &'static str);

const STRICT: Stack = ("strict", "udp");
/// Every other protocol that is meant to survive a hostile link, over every transport.
const OTHER_STACKS: [Stack; 8] = [
    ("strict", "kcp"),
    ("strict", "tcp"),
    ("server", "udp"),
    ("server", "kcp"),
    ("server", "tcp"),
    ("rollback", "udp"),
    ("rollback", "kcp"),
    ("rollback", "tcp"),
];

fn peer() -> impl Strategy<Value = String> {
    let pacer = (
        select(&["precise", "precise", "vsync", "vsync", "cocos-win32", "cocos-android", "cocos-ios"][..]),
        select(&[30, 60, 144][..]),
    );
    (pacer, -20_000..20_000, 0..400, 0..6, 0..60, select(&[1, 8, 300][..])).prop_map(
        |((pacer, hz), ppm, start, work, rate, bytes)| {
            format!(
                "{{pacer='{pacer}', refresh_hz={hz}, clock_ppm={ppm}, start='{start}ms', work='{work}ms', \
             commands_per_second={rate}, command_bytes={bytes}}}"
            )
        },
    )
}

fn settings((protocol, _): Stack) -> BoxedStrategy<String> {
    let interval = select(&["8ms", "60Hz", "20ms", "30Hz", "100ms"][..]);
    if protocol == "server" {
        let buffer = select(&["0", "1", "2", "7", "'auto'"][..]);
        let redundancy = select(&["'all'", "1", "3"][..]);
        let catch_up = select(&["'smooth'", "'drain'", "1", "4"][..]);
        let keys = (interval, buffer, redundancy, catch_up, 1..30, 1..4);
        let table = keys.prop_map(|(interval, buffer, redundancy, catch_up, check, sends)| {
            format!(
                "{{interval='{interval}', buffer_ticks={buffer}, redundancy={redundancy}, catch_up={catch_up}, \
                 check_ticks={check}, sends_per_tick={sends}}}"
            )
        });
        return table.boxed();
    }
    let control = select(&["smooth", "off", "slow-only", "slow-and-fast"][..]);
    (interval, 0..20, 1..30, control, 1..4).prop_map(|(interval, delay, check, control, sends)| {
        format!("{{interval='{interval}', delay_ticks={delay}, check_ticks={check}, drift_control='{control}', sends_per_tick={sends}}}")
    }).boxed()
}

fn link() -> impl Strategy<Value = String> {
    let faults =
        ["", "", ", rate='200kbit/s', queue='300ms'", ", hold={every='500ms', for='120ms'}", ", mtu=600"];
    (0..150, 0..200, 0..60, 1..8, 0..30, select(faults.to_vec())).prop_map(|(delay, jitter, loss, burst, duplicates, fault)| {
        format!("{{delay='{delay}ms', jitter='{jitter}ms', loss='{loss}%', burst={burst}, duplicates='{duplicates}%'{fault}}}")
    })
}

fn event(stack: Stack, peers: usize) -> impl Strategy<Value = String> {
    let trouble = (select(&["outage", "freeze", "background", "disconnect"][..]), 1..2_000)
        .prop_map(|(kind, span)| format!("kind='{kind}', for='{span}ms'"));
    let change = settings(stack).prop_map(|settings| format!("kind='set', settings={settings}"));
    let what = (prop_oneof![trouble, change], select(&["a", "b", "c", "d", "e", "f", "g", "h"][..peers]))
        .prop_map(|(what, peer)| format!("{what}, peer='{peer}'"));
    let new_link = link().prop_map(|link| format!("kind='set', link={link}"));
    (0..6_000, prop_oneof![4 => what, 1 => new_link])
        .prop_map(|(at, what)| format!("{{at='{at}ms', {what}}}"))
}

/// Generates a number of peers, and a random profile for them as `key=value` lines. A test can add scripted events by
/// inserting them into that text after `event=[`.
fn hostile(stack @ (protocol, transport): Stack) -> impl Strategy<Value = (usize, String)> {
    // A reliable transport backs off while the link is bad, so it can take as long again to notice that it has healed.
    let seconds = if transport == "udp" { 16 } else { 32 };
    let count = prop_oneof![3 => 2..=3_usize, 1 => 4..=8_usize];
    (count, prop::bool::weighted(0.7)).prop_flat_map(move |(peers, host_plays)| {
        let lists = (prop::collection::vec(peer(), peers), prop::collection::vec(event(stack, peers), 0..8));
        (any::<u32>(), settings(stack), link(), lists).prop_map(move |(seed, settings, link, (list, mut events))| {
            events.push(format!("{{at='{CALM}s', kind='set', link={{delay='5ms', jitter='0s', loss='0%', rate='none', hold='none', mtu='none'}}}}"));
            let (list, events) = (list.join(","), events.join(","));
            let keys = format!(
                "seed={seed} \n duration={seconds}s \n settings={settings} \n link={link} \n peer=[{list}] \n event=[{events}]
                 settings.protocol={protocol} \n settings.transport={transport} \n settings.timeout=60s \n peer.a.plays={host_plays}"
            );
            (peers, keys)
        })
    })
}

fn config() -> ProptestConfig {
    let default = ProptestConfig::default();
    let rng_seed = if default.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { default.rng_seed };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { default.cases } else { 48 };
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..default }
}

fn assert_in_step_and_moving(run: &Run, peers: impl Iterator<Item = PeerId>) {
    assert_eq!((&run.summary.desync, run.summary.end_reason), (&None, Some(EndReason::Duration)));
    assert!(run.events.iter().all(|(_, event)| !matches!(event.kind, Kind::Mismatch { .. })));
    run.assert_commands_agree();
    for peer in peers {
        let times = run.tick_times(peer);
        let end = (run.summary.duration_ms / 1e3) as u32;
        for second in end - 5..end {
            assert!(
                times.iter().any(|time| time.as_secs() as u32 == second),
                "peer {peer} was stuck in second {second}"
            );
        }
        let switches =
            |peer| run.pick(peer, |_, kind| matches!(kind, Kind::Settings { .. }).then(|| kind.clone()));
        assert!(switches(peer).iter().zip(switches(HOST)).all(|(ours, hosts)| *ours == hosts));
        assert_eq!(run.peer(peer).refused_datagrams.malformed, 0);
    }
}

/// Runs the host's commands through a game that never goes back, and compares that with every state that it confirmed.
fn assert_confirmed_states_are_those_of_a_plain_run(run: &Run) {
    use crate::game::{Rules, demo::Randomness, state_hash};
    let mut game = Demo::new(run.summary.seed, Randomness::Seeded, run.summary.peers.len(), Vec::new());
    let mut commands = run.commands(HOST).into_iter().peekable();
    let confirmed =
        run.pick(HOST, |_, kind| if let Kind::Confirmed { hash, .. } = kind { *hash } else { None });
    assert!(!confirmed.is_empty());
    for (tick, hash) in (0..).map(Tick).zip(confirmed) {
        while let Some((issuer, _, _, bytes)) = commands.next_if(|command| command.2 == tick) {
            game.command(issuer, &bytes);
        }
        let segment = run.summary.segments.iter().rfind(|segment| segment.from_tick <= tick).unwrap();
        game.step(tick, segment.settings.interval);
        assert_eq!(state_hash(&game, &mut Vec::new()), hash, "tick {tick}");
    }
}

fn any_hostile() -> impl Strategy<Value = (usize, String)> {
    prop_oneof![
        hostile(STRICT),
        hostile(("server", "udp")),
        hostile(("rollback", "udp")),
        select(&OTHER_STACKS[..]).prop_flat_map(hostile)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases / 2, ..config() })]

    #[test]
    fn strict_over_kcp_survives((peers, keys) in hostile(OTHER_STACKS[0])) {
        assert_in_step_and_moving(&run(&keys), PeerId::all(peers));
    }

    #[test]
    fn strict_over_tcp_survives((peers, keys) in hostile(OTHER_STACKS[1])) {
        assert_in_step_and_moving(&run(&keys), PeerId::all(peers));
    }

    #[test]
    fn rollback_survives_over_each_transport(cases in [5, 6, 7].map(|stack| hostile(OTHER_STACKS[stack])), window in 1..20) {
        for (peers, keys) in cases {
            let run = run(&format!("{keys} \n settings.window_ticks={window}"));
            assert_in_step_and_moving(&run, PeerId::all(peers));
            assert_confirmed_states_are_those_of_a_plain_run(&run);
        }
    }

    #[test]
    fn a_server_over_udp_survives((peers, keys) in hostile(OTHER_STACKS[2])) {
        assert_in_step_and_moving(&run(&keys), PeerId::all(peers));
    }

    #[test]
    fn a_server_over_kcp_survives((peers, keys) in hostile(OTHER_STACKS[3])) {
        assert_in_step_and_moving(&run(&keys), PeerId::all(peers));
    }

    #[test]
    fn a_server_over_tcp_survives((peers, keys) in hostile(OTHER_STACKS[4])) {
        assert_in_step_and_moving(&run(&keys), PeerId::all(peers));
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn strict_never_desyncs_loses_or_repeats_a_command_or_stays_stuck((peers, keys) in hostile(STRICT)) {
        assert_in_step_and_moving(&run(&keys), PeerId::all(peers));
    }

    #[test]
    fn nor_when_a_joiner_leaves((peers, keys) in any_hostile().prop_filter("a third peer", |case| case.0 > 2), at in 0..6_000) {
        let run = run(&keys.replace("event=[", &format!("event=[{{at='{at}ms', kind='disconnect', peer='b'}},")));
        prop_assert_eq!(run.summary.departures.len(), 1);
        assert_in_step_and_moving(&run, PeerId::all(peers).filter(|&peer| peer != PeerId(1)));
    }

    #[test]
    fn a_planted_fault_is_always_caught_on_its_tick((peers, keys) in any_hostile(), peer in 0..8_u8, share in 0..100_u64) {
        // At least 55 ticks are run after it, so that a check can show it.
        let ticks = run(&keys).summary.peers.iter().map(|peer| peer.ticks).min().unwrap();
        let (peer, tick) = (char::from(b'a' + peer % peers as u8), ticks.saturating_sub(55) * share / 100);
        // Nobody waits for a server's client or for a host that does not play. Either can fall behind by most of the
        // run, so the others have to keep the states of all their ticks.
        let can_fall_behind = keys.contains("protocol=server") || keys.contains("plays=false");
        let history = if can_fall_behind { 5_000 } else { 256 };
        let summary = run(&format!("{keys} \n settings.history_ticks={history} \n fault=[{{kind='extra-draw', peer='{peer}', tick={tick}}}]")).summary;
        let desync = summary.desync.unwrap();
        prop_assert_eq!((desync.tick, desync.exact, desync.fields_at_tick), (Tick(tick), true, Some(Tick(tick))));
        prop_assert_eq!(desync.fields, ["random_state", "random_draws"]);
        prop_assert!(desync.detected_at_tick >= Some(Tick(tick)));
        prop_assert!(peers == 2 || summary.findings[0].peer == peer.to_string());
    }

    #[test]
    fn no_bytes_upset_a_peer(protocol in select(&["strict", "classic", "server", "rollback"][..]), is_kcp in any::<bool>(), me in 0..2_usize, datagrams in prop::collection::vec(prop::collection::vec(prop_oneof![0..12_u8, any::<u8>()], 0..40), 1..60)) {
        let transport = if is_kcp && protocol != "classic" { "kcp" } else { "tcp" };
        let header = header(profile(&format!("settings={{protocol='{protocol}', transport='{transport}'}}")));
        let mut peer = header.profile.peer(PeerId(me), header.pacers(), None::<crate::engine::pacer::Real>);
        for (index, datagram) in datagrams.iter().enumerate() {
            let now = Time::after_start(Span::millis(index as i64));
            peer.handle_packet(now, PeerId(1 - me), datagram);
            peer.handle_wake(|| now);
            while peer.poll_send(now, &mut Vec::new()).is_some() {}
        }
        prop_assert_eq!(peer.ended(), None);
    }
}

#[cfg(feature = "cli")]
proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..config() })]

    #[test]
    fn a_clean_hostile_run_replays_to_its_recorded_states((_, keys) in any_hostile()) {
        let header = header(profile(&keys));
        let again = crate::tools::desync::replay(&header, &crate::tools::desync::events_of_simulation(header.clone())).unwrap();
        prop_assert!(again.desync.is_none() && again.record_differs_at.is_empty(), "{keys}");
    }
}
