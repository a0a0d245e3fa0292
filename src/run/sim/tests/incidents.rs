//! Each planted trouble is one incident, with the planted cause and the true count of packets.

use super::*;
use crate::analysis::{Incident, Quantity};

const LINK: &str = "duration=20s \n settings.interval=60Hz \n settings.delay_ticks=5 \n link.delay=20ms";
const PHONE: PeerId = PeerId(1);

fn plotted(keys: &str) -> Analysis {
    analyse(Analysis::with_history(header(profile(&format!("{LINK} \n {keys}")))))
}

#[track_caller]
fn only_incident(keys: &str) -> Incident {
    let mut incidents = plotted(keys).incidents();
    assert_eq!(incidents.len(), 1, "{keys}: {incidents:#?}");
    incidents.remove(0)
}

/// Counts the packets that the simulated link dropped, and those that it held for longer than `late_after`.
fn truly_lost_and_late(keys: &str, late_after: Span) -> (u64, u64) {
    let (mut sent, mut departed, mut late) = (std::collections::BTreeMap::new(), 0, 0);
    Sim::new(&header(profile(&format!("{LINK} \n {keys}")))).run(|event| {
        match event.kind {
            Kind::Sent { other, packets, .. } => drop(sent.insert((event.peer, other), packets)),
            Kind::Departed { added_ns, .. } => {
                departed += 1;
                late += u64::from(added_ns > late_after);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    });
    (sent.values().sum::<u64>() - departed, late)
}

#[test]
fn a_clean_run_has_no_incident() {
    assert!(plotted("link.jitter=10ms \n link.loss=1%").incidents().is_empty());
}

#[test]
fn an_outage_is_one_incident_with_all_of_its_lost_packets() {
    for (peers, whose) in [("{}, {}", ", peer='b'"), ("{}, {}", ""), ("{}, {}, {}, {}", ", peer='b'")] {
        for (length, sends) in [("150ms", 1), ("500ms", 1), ("333ms", 3), ("3s", 1)] {
            let keys = format!(
                "peer=[{peers}] \n settings.sends_per_tick={sends} \n event=[{{at='10005ms', for='{length}', kind='outage'{whose}}}]"
            );
            let incident = only_incident(&keys);
            let (lost, _) = truly_lost_and_late(&keys, Span::secs(1));
            assert_eq!((incident.cause, incident.waiting_for), (Cause::Network, Some(PHONE)), "{keys}");
            assert_eq!((incident.packets_lost(), incident.packets_late()), (Some(lost), Some(0)), "{keys}");
            assert_near(incident.during.start.as_secs(), 10.1, 0.03);
        }
    }
}

#[test]
fn the_delay_that_an_incident_needed_prevents_it_and_two_ticks_fewer_do_not() {
    let late = "{at='10s', kind='set', peer='b', link={delay='200ms'}}, {at='11s', kind='set', peer='b', link={delay='20ms'}}";
    for events in ["{at='10005ms', for='300ms', kind='outage', peer='b'}", late] {
        let keys = format!("settings.drift_control=off \n event=[{events}]");
        let needed = only_incident(&keys).delay_ticks_needed.unwrap();
        let with_delay = |ticks: u32| plotted(&format!("{keys} \n settings.delay_ticks={ticks}")).incidents();
        assert!(with_delay(needed).is_empty(), "{needed} for {events}");
        assert!(!with_delay(needed - 2).is_empty(), "{needed} for {events}");
    }
}

#[test]
fn late_packets_are_one_incident_and_are_not_called_lost() {
    for until in ["10200ms", "11s", "14s"] {
        let keys = format!(
            "event=[{{at='10s', kind='set', peer='b', link={{delay='200ms'}}}}, {{at='{until}', kind='set', peer='b', link={{delay='20ms'}}}}]"
        );
        let incident = only_incident(&keys);
        let (_, late) = truly_lost_and_late(&keys, Span::millis(100));
        assert_eq!(incident.cause, Cause::Network);
        assert_eq!((incident.packets_lost(), incident.packets_late()), (Some(0), Some(late)), "{keys}");
    }
}

#[test]
fn a_freeze_is_one_incident_for_which_no_packet_is_blamed_and_no_delay_advised() {
    for keys in ["peer=[{}, {}]", "peer=[{}, {}, {}] \n link.loss=1% \n settings.delay_ticks=8"] {
        let incident =
            only_incident(&format!("{keys} \n event=[{{at='10s', for='700ms', kind='freeze', peer='b'}}]"));
        assert_eq!(
            (incident.cause, incident.origin.0, incident.waiting_for),
            (Cause::Freeze, PHONE, Some(PHONE))
        );
        assert_eq!((incident.packets_lost(), incident.delay_ticks_needed), (Some(0), None));
        assert_near(incident.lost().as_ms(), 700.0, 20.0);
        assert!(incident.losses.len() > 1);
    }
}

#[test]
fn each_slow_tick_is_one_incident_of_work() {
    let incidents = plotted("peer.b.check_work=200ms \n settings.check_ticks=300").incidents();
    assert_eq!(incidents.len(), 4, "{incidents:#?}");
    assert!(incidents.iter().all(|incident| (incident.cause, incident.origin.0) == (Cause::Work, PHONE)));
}

#[test]
fn separate_troubles_stay_apart_and_come_worst_first() {
    let events = "event=[{at='5s', for='200ms', kind='outage', peer='b'}, {at='6s', for='900ms', kind='freeze', peer='a'}]";
    let causes: Vec<_> = plotted(events).incidents().iter().map(|incident| incident.cause).collect();
    assert_eq!(causes, [Cause::Freeze, Cause::Network]);
}

#[test]
fn an_outage_that_outlasts_the_run_is_an_incident_that_no_delay_would_have_covered() {
    let incident = only_incident("event=[{at='17s', kind='outage', peer='b'}]");
    assert!(incident.is_unfinished && incident.packets_lost() > Some(150), "{incident:#?}");
    assert_eq!((incident.cause, incident.delay_ticks_needed), (Cause::Network, None));
}

#[test]
fn a_capture_without_single_packets_gives_a_bound_on_the_loss() {
    let keys = "event=[{at='10005ms', for='500ms', kind='outage', peer='b'}]";
    let mut analysis = Analysis::with_plots(header(profile(&format!("{LINK} \n {keys}"))));
    let reason = Sim::new(analysis.header()).without_packets().run(|event| {
        analysis.add(event);
        ControlFlow::Continue(())
    });
    analysis.end(reason);
    let incident = &analysis.incidents()[0];
    assert_eq!(
        (incident.packets_lost(), incident.packets_late()),
        (only_incident(keys).packets_lost(), None)
    );
    assert!(incident.lost_is_a_bound());
}

#[test]
fn recording_packets_changes_no_figure() {
    for protocol in ["strict", "classic"] {
        let keys =
            format!("settings.protocol={protocol} \n link.jitter=60ms \n link.loss=9% \n link.duplicates=5%");
        assert_eq!(plotted(&keys).summary(), simulate(&profile(&format!("{LINK} \n {keys}"))));
    }
}

#[test]
fn a_range_is_not_smooth_if_it_ends_inside_a_long_hitch() {
    let analysis = plotted("event=[{at='10s', for='3s', kind='outage', peer='b'}]");
    let range = |from: i64, to: i64| {
        analysis.range(Time::after_start(Span::secs(from))..Time::after_start(Span::secs(to))).unwrap()
    };
    let verdicts = [range(2, 9), range(2, 12), range(11, 12), range(9, 14)].map(|range| range.smooth);
    assert_eq!(verdicts, [Some(true), Some(false), Some(false), Some(false)]);
    let inside = &range(11, 12).peers[0];
    assert_eq!((inside.unfinished_gap_ms, inside.smoothness.stall_share), (Some(1_000.0), Some(1.0)));
}

#[test]
fn the_range_of_a_whole_run_has_the_runs_figures() {
    let analysis = plotted("link.jitter=70ms \n link.loss=5% \n peer.b.clock_ppm=5000");
    let range = analysis.range(Time::ZERO..Time::NEVER).unwrap();
    for (whole, part) in analysis.summary().peers.iter().zip(&range.peers) {
        assert_eq!((Some(whole.ticks), &whole.hitch_causes), (part.ticks, &part.hitch_causes));
        assert_near(part.smoothness.speed, whole.speed.unwrap(), 1e-6);
        assert_near(part.smoothness.stall_share, whole.stall_share.unwrap(), 2e-3);
        assert_near(part.loss_share, whole.loss_share.unwrap(), 1e-9);
        let round_trips = part.stats[&Quantity::RoundTrip].unwrap();
        assert_near(round_trips.mean, whole.stats(Quantity::RoundTrip).unwrap().mean, 1e-4);
    }
}

#[test]
fn the_wait_for_a_frozen_peer_is_not_put_down_to_packets_that_were_lost_meanwhile() {
    for seed in 1..=6 {
        let keys = format!(
            "seed={seed} \n duration=12s \n settings.delay_ticks=7 \n link={{delay='5ms', jitter='40ms', loss='6%', burst=3}}
            peer=[{{}}, {{}}, {{}}, {{}}, {{}}] \n event=[{{at='10s', for='900ms', kind='freeze', peer='c'}}]"
        );
        let long: Vec<_> = plotted(&keys)
            .incidents()
            .into_iter()
            .filter(|incident| incident.lost() > Span::millis(600))
            .collect();
        assert!(
            matches!(&long[..], [only] if only.cause == Cause::Freeze && only.losses.len() == 5),
            "{seed}: {long:#?}"
        );
    }
}

#[test]
fn joiners_that_wait_for_each_other_through_a_stopped_host_do_not_blame_the_network() {
    let freeze = "event=[{at='5s', for='300ms', kind='freeze', peer='a'}]";
    let slow_tick = "peer.a.check_work=200ms \n settings.check_ticks=300";
    for peers in ["{}, {}, {}", "{}, {}, {}, {}"] {
        for (trouble, cause) in [(freeze, Cause::Freeze), (slow_tick, Cause::Work)] {
            let analysis = plotted(&format!("duration=8s \n peer=[{peers}] \n {trouble}"));
            assert!(
                analysis.incidents().iter().all(|each| (each.cause, each.origin.0) == (cause, HOST)),
                "{trouble}"
            );
            assert_eq!(analysis.summary().peers[2].main_cause, Some(Cause::Peer), "{trouble}");
        }
    }
}

#[test]
fn the_delay_needed_covers_faults_that_overlap() {
    for first in ["outage", "freeze"] {
        let keys = format!(
            "duration=8s \n peer=[{{}}, {{}}, {{}}]
            event=[{{at='5s', for='300ms', kind='{first}', peer='b'}}, {{at='5150ms', for='500ms', kind='outage', peer='c'}}]"
        );
        let needed = plotted(&keys)
            .incidents()
            .iter()
            .filter_map(|incident| incident.delay_ticks_needed)
            .max()
            .unwrap();
        let again = plotted(&format!("{keys} \n settings.delay_ticks={needed}")).incidents();
        assert!(
            needed < 36 && again.iter().all(|incident| incident.cause != Cause::Network),
            "{first}: {needed}"
        );
    }
}

#[test]
fn a_freeze_stays_apart_from_the_slowdowns_that_classic_has_anyway() {
    let keys =
        "duration=10s \n settings={protocol='classic', interval='60Hz', delay_ticks=10} \n link.delay=15ms
        event=[{at='5s', for='800ms', kind='freeze', peer='b'}]";
    let incidents = plotted(keys).incidents();
    let freeze = incidents.iter().find(|incident| incident.cause == Cause::Freeze).unwrap();
    assert_near(freeze.during.start.as_secs(), 5.0, 0.05);
    assert_near(freeze.lost().as_ms(), 800.0, 150.0);
}

#[test]
fn a_link_that_is_slower_than_the_delay_is_one_incident_that_says_so() {
    let keys = "duration=10s \n peer=[{}, {}, {}] \n link={preset='poor-4g'}";
    let incident = only_incident(keys);
    assert!(incident.link_too_slow > Some(Span::millis(160)), "{incident:#?}");
    let needed = incident.delay_ticks_needed.unwrap();
    assert!(
        needed < 22
            && plotted(&format!("{keys} \n settings.delay_ticks={needed}")).summary().smooth == Some(true)
    );
}

#[test]
fn a_list_that_is_updated_during_the_run_ends_with_the_same_incidents() {
    let keys = "duration=45s \n peer=[{}, {}, {}] \n link={delay='15ms', jitter='30ms', loss='3%', burst=3}
        event=[{at='10s', for='8s', kind='outage', peer='b'}, {at='30s', for='1s', kind='freeze', peer='c'}]";
    let mut analysis = Analysis::with_plots(header(profile(&format!("{LINK} \n {keys}"))));
    let mut list = crate::analysis::IncidentList::default();
    let reason = Sim::new(analysis.header()).run(|event| {
        analysis.add(event);
        if event.seq.is_multiple_of(400) {
            list.update(&analysis);
        }
        ControlFlow::Continue(())
    });
    analysis.end(reason);
    list.update(&analysis);
    assert!(list.worst_first.len() > 10);
    assert_eq!(format!("{:?}", list.worst_first), format!("{:?}", analysis.incidents()));
}
