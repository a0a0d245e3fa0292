//! Rollback. Unless a test says otherwise, `a` issues a command on every twentieth tick, and `b` guesses.

use super::*;
use crate::analysis::Quantity;

const B: PeerId = PeerId(1);

fn keys(more: &str) -> String {
    let ticks: Vec<_> = (1..25).map(|count| count * 20).collect();
    format!("settings.protocol=rollback \n duration=11s \n peer.a.commands_at={ticks:?} \n {more}")
}

#[test]
fn on_a_steady_link_each_remote_command_costs_one_rollback_of_the_depth_in_the_formula() {
    for transport in ["udp", "kcp", "tcp"] {
        for (delay_ms, delay_ticks, depth) in [(10, 0, 1), (50, 2, 1), (50, 0, 3), (130, 2, 5), (39, 2, 0)] {
            let run = run(&keys(&format!(
                "link.delay={delay_ms}ms \n settings.delay_ticks={delay_ticks} \n settings.transport={transport}"
            )));
            let found =
                run.peer(B).stats(Quantity::RollbackTicks).map(|stats| (stats.count, stats.min, stats.max));
            assert_eq!(found, (depth > 0).then_some((24, depth.into(), depth.into())), "{delay_ms} ms");
            assert_near(run.peer(B).rollbacks_per_second, if depth > 0 { 24.0 / 11.0 } else { 0.0 }, 0.01);
            assert_eq!(run.peer(HOST).rollbacks_per_second, Some(0.0));
            // On the longest link, TCP's first congestion window holds a few ticks back.
            assert!(run.peer(B).stall_share == Some(0.0) || transport == "tcp");
            assert_eq!((run.summary.smooth, &run.summary.desync), (Some(true), &None));
            assert_near(
                run.peer(HOST).stats(Quantity::CommandLatency).unwrap().max,
                f64::from(delay_ticks) * 20.0,
                20.0,
            );
        }
    }
}

#[test]
fn the_confirmed_states_are_those_of_strict_with_the_same_commands() {
    let hashes = |protocol: &str, delay_ms: u32| {
        let both =
            "settings.delay_ticks=1 \n peer.b.commands_at=[19,20,21,200] \n link={jitter='40ms', loss='10%'}";
        run(&keys(&format!("{both} \n link.delay={delay_ms}ms \n settings.protocol={protocol}"))).pick(
            B,
            |_, kind| {
                let (Kind::Tick { hash, .. } | Kind::Confirmed { hash, .. }) = kind else { return None };
                *hash
            },
        )
    };
    assert_eq!(hashes("rollback", 70)[..250], hashes("strict", 0)[..250]);
}

#[test]
fn a_peer_stalls_only_when_it_is_a_window_past_the_confirmed_tick() {
    let stalls = |delay_ms: u32, window: u32| {
        let run = run(&keys(&format!("link.delay={delay_ms}ms \n settings.window_ticks={window}")));
        assert!(run.peer(B).stats(Quantity::RollbackTicks).unwrap().max <= f64::from(window));
        run.peer(B).stall_share > Some(0.0)
    };
    assert_eq!([stalls(199, 8), stalls(205, 8), stalls(99, 3), stalls(105, 3)], [false, true, false, true]);
}

#[test]
fn repeated_work_is_paid_for_and_blamed_only_if_it_overruns_the_frame() {
    let guesser = |work_ms: u32| {
        let keys =
            keys(&format!("link.delay=130ms \n peer.b.work={work_ms}ms \n settings.drift_control=off"));
        simulate(&profile(&keys)).peers.swap_remove(1)
    };
    let (light, heavy) = (guesser(3), guesser(7));
    assert_near(light.stats(Quantity::RollbackWork).unwrap().max, 5.0 * 3.0, 0.01);
    assert_eq!((light.smooth, light.mean_work_ms), (Some(true), Some(3.0)));
    assert_eq!(
        (heavy.smooth, Vec::from_iter(heavy.hitch_causes.into_keys())),
        (Some(false), vec![Cause::Rollback])
    );
}

#[test]
fn every_peer_changes_its_settings_on_the_same_tick_however_late_it_hears_of_it() {
    let change = "event=[{kind='set', at='3s', peer='b', settings={interval='30ms', delay_ticks=5}}]";
    let run = run(&keys(&format!("link.delay=150ms \n {change} \n peer.b.commands_per_second=20")));
    let switches =
        |peer| run.pick(peer, |_, kind| matches!(kind, Kind::Settings { .. }).then(|| kind.clone()));
    assert!(switches(HOST).len() == 1 && switches(HOST) == switches(B) && run.summary.desync.is_none());
    let rates = run.summary.segments.iter().map(|segment| segment.peers[0].rollbacks_per_second > Some(1.0));
    assert_eq!(Vec::from_iter(rates), [true, false]);
}

#[test]
fn an_incident_names_the_delay_that_would_have_spared_the_stall() {
    let trouble = "event=[{kind='outage', peer='a', at='4.99s', for='300ms'}] \n link.delay=30ms";
    let incidents = analyse(Analysis::with_plots(header(profile(&keys(trouble))))).incidents();
    let needed = incidents[0].delay_ticks_needed.unwrap();
    let stalls = |delay: u32| {
        run(&keys(&format!("{trouble} \n settings.delay_ticks={delay}"))).peer(B).stall_share > Some(0.0)
    };
    assert_eq!([stalls(needed - 1), stalls(needed)], [true, false], "{needed}");
}
