//! Whole sessions under each protocol and transport, at a host that does not play.

use super::*;

#[test]
fn two_joiners_play_in_step_over_every_transport() {
    for (protocol, transport) in [
        ("server", "udp"),
        ("server", "kcp"),
        ("server", "tcp"),
        ("strict", "kcp"),
        ("strict", "tcp"),
        ("rollback", "udp"),
    ] {
        let (host, address) = host(&format!(
            "duration = '1.5s'\nwarmup = '0s'\nsettings = {{ protocol = '{protocol}', transport = '{transport}' }}
             peer = [{{ plays = false }}, {{ commands_per_second = 20 }}, {{ commands_per_second = 20 }}]"
        ));
        let joiners = [join(address), join(address)];
        let summary = end_of(&host);
        assert_whole_and_in_step(&summary, EndReason::Duration);
        assert!(joiners.iter().all(|joiner| end_of(joiner) == summary), "{protocol} over {transport}");
        let has_commands = |peer: usize| summary.peers[peer].stats(Quantity::CommandLatency).is_some();
        assert_eq!([0, 1, 2].map(has_commands), [false, true, true], "{protocol} over {transport}");
    }
}
