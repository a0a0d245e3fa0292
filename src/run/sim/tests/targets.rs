//! The figures of docs/benchmarks.md that do not depend on the machine.

use super::*;
use crate::model::units::PeerId;

/// The links to test, each as its delay and jitter in milliseconds and its loss in percent.
pub const LINKS: [(u32, u32, u32); 5] = [(1, 1, 0), (15, 20, 1), (40, 30, 2), (100, 10, 1), (100, 40, 10)];

fn keys(link: usize, sends: u32, delay: u32, seed: u32) -> String {
    let (ms, jitter, loss) = LINKS[link];
    format!(
        "seed={seed} \n duration=122s \n warmup=2s \n link={{delay='{ms}ms', jitter='{jitter}ms', loss='{loss}%'}}
         settings={{interval='60Hz', delay_ticks={delay}, sends_per_tick={sends}}}
         peer=[{{commands_per_second=3}}, {{commands_per_second=3, clock_ppm=100}}] \n"
    )
}

#[test]
fn play_is_smooth_at_the_published_delays() {
    for (sends, delays) in [(1, [1, 3, 5, 7, 10]), (2, [1, 2, 4, 7, 9]), (4, [1, 2, 4, 7, 8])] {
        for (link, delay) in delays.into_iter().enumerate() {
            let summary = simulate(&profile(&keys(link, sends, delay, 77)));
            assert_eq!(summary.smooth, Some(true), "link {link}, {sends} sends");
            for peer in summary.peers {
                assert!(peer.packets_sent <= u64::from(sends) * 66 * 122, "link {link}, {sends} sends");
                assert!((link, sends) != (2, 2) || peer.bytes_sent < 4_600 * 122, "{}", peer.bytes_sent);
            }
        }
    }
}

#[test]
fn a_clock_that_is_1_percent_slow_is_followed_smoothly() {
    for seed in 1..=3 {
        let summary = simulate(&profile(&(keys(2, 1, 5, seed) + "peer.b.clock_ppm=-10000")));
        assert_eq!(summary.smooth, Some(true));
        assert!(summary.peers.iter().all(|peer| peer.hitch_share.unwrap() <= 0.002));
    }
}

#[test]
fn ticks_resume_soon_after_an_outage() {
    for (sender, most_ms) in [("", 100.0), (", peer='a'", 200.0), (", peer='b'", 200.0)] {
        for seed in 1..=5 {
            let outage = format!("duration=15s \n event=[{{kind='outage', at='10s', for='3s'{sender}}}]");
            let run = run(&(keys(2, 2, 4, seed) + &outage));
            for peer in PeerId::all(2) {
                let next = run.tick_times(peer).into_iter().find(|time| time.as_secs() > 11.0).unwrap();
                assert!((0.0..=most_ms).contains(&(next.as_secs() * 1e3 - 13_000.0)), "{next:?}{sender}");
            }
        }
    }
}
