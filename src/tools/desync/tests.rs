use super::*;
use crate::analysis::FindingKind;
use crate::formats::capture::Header;
use crate::formats::profile::{Profile, Source};
use crate::game::demo::FaultKind;
use crate::model::event::{EndReason, Event, Events, Hash, Kind};
use crate::model::random::{Purpose, Random};
use crate::model::settings::Named;
use crate::model::units::{HOST, PeerId, Tick};
use crate::run::sim::tests::profile;
use crate::run::sim::{self, Sim, simulate};
use std::ops::ControlFlow;

fn record(profile: Profile) -> (Header, Vec<Event>) {
    let (header, mut events) = (sim::header(profile), Vec::new());
    Sim::new(&header).run(|event| {
        events.push(event.clone());
        ControlFlow::Continue(())
    });
    (header, events)
}

fn source(events: Vec<Event>) -> Events {
    Box::new(move |each| {
        Ok(events
            .iter()
            .try_for_each(each)
            .break_value()
            .map_or(EndReason::Duration, |()| EndReason::Stopped))
    })
}

fn replayed((header, events): (Header, Vec<Event>)) -> Replay {
    replay(&header, &source(events)).unwrap()
}

/// Finds the first tick on which the two peers' recorded hashes differ, independently of the analysis under test.
fn first_difference(events: &[Event]) -> Option<Tick> {
    let hashes = |peer| {
        events.iter().filter(move |event| event.peer == peer).filter_map(|event| match event.kind {
            Kind::Tick { hash, .. } | Kind::Confirmed { hash, .. } => hash,
            _ => None,
        })
    };
    hashes(HOST).zip(hashes(PeerId(1))).position(|(a, b)| a != b).map(|tick| Tick(tick as u64))
}

#[test]
fn every_fault_is_placed_on_its_tick_with_a_field_and_its_kind_is_suggested() {
    let mut random = Random::new(1, Purpose::Commands(HOST));
    let mut below = |end: u64| (random.uniform() * end as f64) as u64;
    for &kind in FaultKind::ALL {
        let mut guessed = 0;
        for case in 0..24 {
            let (tick, check, peer) = (
                if case < 4 { 0 } else { below(400) },
                if case % 4 == 1 { 250 } else { 1 + below(250) },
                case % 2,
            );
            let (name, rate, protocol) = (
                ["a", "b"][peer],
                case % 3 * 4,
                ["strict", "rollback", "server", "strict", "rollback", "server", "strict", "classic"]
                    [case % 8],
            );
            let keys = format!(
                "duration=20s \n seed={case} \n settings.check_ticks={check} \n settings.protocol={protocol} \n link.delay=20ms
                 peer.a.commands_per_second={rate} \n fault=[{{ kind = '{kind}', peer = '{name}', tick = {tick} }}]"
            );
            let (header, events) = record(profile(&keys));
            let truth = first_difference(&events).unwrap_or_else(|| panic!("it never struck: {keys}"));
            assert!(kind == FaultKind::LogDraw || (tick..tick + 20).contains(&truth.0), "{truth}: {keys}");
            let (again, live) =
                (replayed((header.clone(), events)), simulate(&header.profile).desync.unwrap());
            let found = again.desync.as_ref().unwrap();
            assert!(
                found.tick == truth
                    && found.exact
                    && found.fields_at_tick == Some(truth)
                    && !found.fields.is_empty(),
                "{found:?}: {keys}"
            );
            assert_eq!(
                (again.reproduced, &again.left_the_path[..]),
                (Some(true), &[name.to_owned()][..]),
                "{keys}"
            );
            assert_eq!(
                (live.tick, &live.fields, &live.values),
                (truth, &found.fields, &found.values),
                "{keys}"
            );
            guessed += u32::from(found.likely.as_ref().is_some_and(|likely| likely.kind == kind.name()));
        }
        assert!(guessed >= 21, "{kind} was suggested {guessed} times in 24");
        let built_in = simulate(&Source::built_in(kind.name()).unwrap().parse(&[]).unwrap());
        assert_eq!(built_in.desync.unwrap().likely.unwrap().kind, kind.name());
    }
}

#[test]
fn one_extra_draw_replays_with_its_counts_and_commands_even_beyond_the_history() {
    let again = replayed(record(profile(
        "settings.history_ticks=1 \n peer=[{ commands_at = [1224, 1225] }, {}, {}] \n fault=[{ kind = 'extra-draw', tick = 1234 }]",
    )));
    let desync = again.desync.unwrap();
    assert_eq!(
        (desync.tick, &desync.fields[..]),
        (Tick(1234), &["random_state".to_owned(), "random_draws".into()][..])
    );
    assert!(
        desync.detected_at_tick <= Some(Tick(1250)) && again.random_draws["b"] == again.random_draws["c"] + 1
    );
    assert_eq!(
        again.commands_before.iter().map(|ran| (ran.issued_tick, ran.tick)).collect::<Vec<_>>(),
        [(Tick(1224), Tick(1234)); 3]
    );
}

#[test]
fn a_clean_run_replays_clean_twice_though_its_first_check_was_lost() {
    let run = record(profile(
        "peer=[{ commands_at = [0] }, { commands_at = [0] }] \n event=[{ kind = 'outage', for = '200ms' }]",
    ));
    for again in [run.clone(), run].map(replayed) {
        assert!(
            again.desync.is_none()
                && again.reproduced.is_none()
                && again.record_differs_at.is_empty()
                && again.ticks["b"] > 2_900
        );
    }
}

#[test]
fn a_desync_that_does_not_recur_is_shown_as_recorded_and_no_field_is_invented() {
    let (header, mut events) = record(profile("peer.a.commands_per_second=3"));
    for event in events.iter_mut().filter(|event| event.peer == PeerId(1)) {
        if let Kind::Tick { tick: Tick(700..), hash: Some(Hash(hash)), .. } = &mut event.kind {
            *hash ^= 1;
        }
    }
    let again = replayed((header, events));
    let desync = again.desync.as_ref().unwrap();
    assert_eq!(
        (again.reproduced, desync.tick, desync.fields.len(), &desync.likely),
        (Some(false), Tick(700), 0, &None)
    );
    assert_eq!(
        (Vec::from_iter(again.record_differs_at), again.left_the_path),
        (vec![("b".into(), Tick(700))], vec!["b".to_owned()])
    );
}

#[test]
fn the_tick_comes_from_the_states_and_not_from_the_fault_and_another_game_is_refused() {
    let (mut header, events) =
        record(profile("duration=5s \n fault=[{ kind = 'uninitialised', tick = 100 }]"));
    header.profile.faults[0].tick = Tick(150);
    let again = replayed((header.clone(), events.clone()));
    let desync = again.desync.unwrap();
    assert_eq!(
        (again.reproduced, desync.tick, desync.fields.len()),
        (Some(false), Tick(100), 1),
        "the recorded difference"
    );
    header.game.version = "0.9".into();
    let error = replay(&header, &source(events)).unwrap_err().to_string();
    assert!(error.contains(r#""demo" version 0.9, and this is "demo" version 1"#), "{error}");
}

/// Returns a profile of the classic protocol on a jittery link, with 25 commands from each peer.
fn busy_classic(seed: u64) -> Profile {
    let mut random = Random::new(seed, Purpose::Commands(HOST));
    let mut ticks =
        || format!("{:?}", (0..25).map(|_| (random.uniform() * 900.0) as u64).collect::<Vec<_>>());
    profile(&format!(
        "duration=30s \n seed={seed} \n settings.protocol=classic \n link={{ delay = '25ms', jitter = '{}ms', loss = '{}%' }} \n peer.b.start=3ms
         peer.a.commands_at={} \n peer.b.commands_at={} \n event=[{{ kind = 'background', peer = 'b', at = '2s', for = '900ms' }}, {{ kind = 'set', at = '4s', settings = {{ delay_ticks = 9 }} }}]",
        seed % 4 * 30, seed % 3, ticks(), ticks()
    ))
}

#[test]
fn classic_findings_replay_from_arrivals_and_frames_and_shrink_to_three_commands() {
    let mut kinds = Vec::new();
    for seed in 0..40 {
        let (header, events) = record(busy_classic(seed));
        let again = replayed((header.clone(), events.clone()));
        assert_eq!(
            (again.timing_reproduced, again.reproduced),
            (Some(true), (!again.findings.is_empty()).then_some(true)),
            "seed {seed}"
        );
        for finding in again.findings.iter().filter(|finding| finding.peer == "b") {
            let shrunk = shrink(&header, &source(events.clone()), Some(finding.kind), &|_| false).unwrap();
            let stored =
                Profile::from_toml(&crate::formats::profile::toml_text(&[], shrunk.profile.brief())).unwrap();
            assert!(simulate(&stored).findings.iter().any(|found| found.kind == finding.kind), "seed {seed}");
            assert!(
                shrunk.after.commands <= 3 && shrunk.after.duration_ms < shrunk.before.duration_ms,
                "seed {seed}: {shrunk:?}"
            );
            kinds.push(finding.kind);
        }
    }
    assert!(
        [FindingKind::Jam, FindingKind::Desync].iter().all(|kind| kinds
            .iter()
            .filter(|each| *each == kind)
            .count()
            >= 4),
        "{kinds:?}"
    );
}

#[test]
fn an_arrival_that_is_moved_gives_another_run() {
    let (header, mut events) = record(Source::built_in("classic-order").unwrap().parse(&[]).unwrap());
    let arrivals = events.iter_mut().filter(|event| event.kind == Kind::Message && event.peer == HOST);
    arrivals.for_each(|event| event.time = event.time + crate::model::units::Span::millis(100));
    assert_eq!(replayed((header, events)).timing_reproduced, Some(false));
}

#[test]
fn a_fault_shrinks_to_itself_alone_and_a_clean_run_is_refused() {
    let keys = "link={ delay = '30ms', loss = '2%' } \n peer=[{ commands_per_second = 3, pacer = 'vsync' }, { work = '2ms' }, {}] \n event=[{ kind = 'outage', at = '3s', for = '1s' }]";
    let shrunk = |keys: &str| {
        let header = sim::header(profile(keys));
        shrink(&header, &events_of_simulation(header.clone()), None, &|_| false)
    };
    let small =
        shrunk(&format!("{keys} \n fault=[{{ kind = 'time-scale', peer = 'c', tick = 2000 }}]")).unwrap();
    let of_a_server = shrunk(&format!(
        "{keys} \n settings={{protocol='server', transport='kcp'}} \n fault=[{{kind='extra-draw', peer='c', tick=900}}]"
    ));
    let guessing = shrunk(&format!(
        "{keys} \n settings.protocol=rollback \n fault=[{{kind='extra-draw', peer='c', tick=900}}]"
    ));
    assert_eq!(guessing.map(|small| (small.after.peers, small.after.commands)).ok(), Some((2, 0)));
    assert_eq!(of_a_server.map(|small| (small.after.peers, small.after.events)).ok(), Some((2, 0)));
    assert_eq!(
        (small.after.peers, small.after.commands, small.after.events, small.after.faults),
        (2, 0, 0, 1)
    );
    assert!(small.after.duration_ms <= 1_000.0 && !small.profile.impairs(), "{small:?}");
    assert!(shrunk(keys).unwrap_err().to_string().contains("nothing to shrink"));
}
