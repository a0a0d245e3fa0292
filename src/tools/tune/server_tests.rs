//! Tuning a server-paced game, and setting the transports side by side.

use super::*;
use crate::analysis::timing_profile::tests::live_run;
use crate::model::settings::{CatchUp, Redundancy, Transport};
use crate::run::sim::simulate;
use crate::run::sim::tests::profile;

const ALL: [Transport; 3] = [Transport::Udp, Transport::Kcp, Transport::Tcp];
const SERVER: &str = "duration=30s \n settings={protocol='server', interval='30Hz'}
    peer=[{plays=false}, {commands_per_second=5}] \n link={delay='40ms', jitter='20ms', loss='3%'}";

fn side_by_side(profile: &Profile, measured: Option<&TimingProfile>) -> Tuning {
    let choices = Choices { intervals: &[profile.settings.interval], protocols: &[], transports: &ALL };
    tune_with_alternatives(profile, measured, choices, &Progress::default()).unwrap()
}

#[test]
fn each_transport_gets_a_buffer_that_holds_and_the_reliable_ones_need_more() {
    let profile = profile(SERVER);
    let tuning = side_by_side(&profile, None);
    let smooth_runs = |settings: Settings| {
        let is_smooth =
            |&seed: &u64| simulate(&Profile { seed, settings, ..profile.clone() }).smooth == Some(true);
        (1..=20).filter(is_smooth).count()
    };
    let buffers = ALL.map(|transport| {
        let found = tuning.alternatives.iter().find(|each| each.transport == transport).unwrap();
        let buffer = found.recommended.margin_ticks();
        assert!(found.verdict == Verdict::Meets && smooth_runs(found.recommended) >= 18, "{transport}");
        assert!(smooth_runs(found.recommended.with_margin_ticks(buffer / 3)) < 18, "{transport}: {buffer}");
        buffer
    });
    assert!(buffers[0] <= 2 && buffers[1] > buffers[0] && buffers[2] > buffers[0], "{buffers:?}");
    assert_eq!(tuning.recommended, tuning.alternatives[0].recommended);
    let headline = crate::report::tuning::verdict(&tuning);
    assert!(headline.ends_with("That is for server over udp, as in the profile."), "{headline}");
}

#[test]
fn too_little_redundancy_and_draining_are_replaced() {
    let profile = profile(&format!("{SERVER} \n settings.redundancy=1 \n settings.catch_up=drain"));
    let tuning = tune(&profile, None, &[profile.settings.interval], &Progress::default()).unwrap();
    assert_ne!(tuning.recommended.redundancy, profile.settings.redundancy);
    assert_eq!((tuning.verdict, tuning.recommended.catch_up), (Verdict::Meets, CatchUp::Smooth));
    assert_eq!(tuning.change().redundancy, Some::<Redundancy>(tuning.recommended.redundancy));
}

#[test]
fn a_link_that_was_measured_over_tcp_says_nothing_of_the_other_transports() {
    let doubts = |transport: &str| {
        let run = live_run(&format!("settings.transport={transport}"), 12, |_, _| Some(20.0));
        let tuning = side_by_side(&run.profile, Some(&run));
        Vec::from_iter(
            tuning
                .alternatives
                .iter()
                .map(|each| each.tuning.lack.as_ref().is_some_and(|lack| lack.why.contains("over TCP"))),
        )
    };
    assert!(!doubts("udp").contains(&true));
    assert_eq!(doubts("tcp"), [true, true, false]);
}
