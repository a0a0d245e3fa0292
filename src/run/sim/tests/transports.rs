//! What KCP and the model of TCP do with a loss. docs/accuracy.md holds the model against a real kernel.

use super::*;
use crate::analysis::Quantity;

fn client(transport: &str, more: &str) -> PeerSummary {
    let settings =
        format!("settings={{protocol='server', transport='{transport}', interval='20ms', buffer_ticks=0}}");
    simulate(&profile(&format!("{settings} \n link.delay=25ms \n {more}"))).peers.swap_remove(1)
}

fn longest_gap_ms(transport: &str, outage_ms: u32) -> f64 {
    let outage = format!("event=[{{kind='outage', peer='a', at='9.999s', for='{outage_ms}ms'}}]");
    client(transport, &outage).longest_gap_ms.unwrap()
}

#[test]
fn one_lost_tick_costs_an_interval_over_udp_and_a_round_trip_more_over_the_others() {
    assert_near(longest_gap_ms("udp", 2), 20.0 + 20.0, 0.1);
    // The next tick's acknowledgement shows the loss a round trip after that tick was sent.
    assert_near(longest_gap_ms("tcp", 2), 20.0 + 20.0 + 50.0, 0.1);
    // KCP times out first, a little more than a round trip after the lost tick was sent.
    assert_near(longest_gap_ms("kcp", 2), 20.0 + 50.0 + 20.0, 10.1);
}

#[test]
fn after_a_long_outage_tcp_waits_for_its_doubled_timeout() {
    assert_near(longest_gap_ms("udp", 2_500), 2_520.0, 0.1);
    assert!((3_800.0..5_000.0).contains(&longest_gap_ms("tcp", 2_500)), "{}", longest_gap_ms("tcp", 2_500));
}

#[test]
fn kcp_shows_the_links_loss_and_tcp_does_not_claim_to() {
    let [udp, kcp, tcp] = ["udp", "kcp", "tcp"].map(|transport| client(transport, "link.loss=5%"));
    assert_near(udp.loss_share, 0.05, 0.01);
    assert_near(kcp.loss_share, 0.05, 0.01);
    assert_eq!(tcp.loss_share, None);
    assert!(kcp.bytes_sent > udp.bytes_sent * 2, "KCP's headers and acknowledgements count");
    let slowest = [udp, kcp, tcp].map(|peer| peer.stats(Quantity::RoundTrip).unwrap().p99);
    assert!(slowest[0] < 51.0 && slowest[1] > 100.0 && slowest[2] > 100.0, "{slowest:?}");
}

#[test]
fn over_a_reliable_transport_strict_sends_each_command_once() {
    let bytes = |transport: &str| {
        let keys = "link.delay=90ms \n settings.sends_per_tick=2 \n peer=[{commands_per_second=50, command_bytes=200}, {}]";
        let summary =
            simulate(&profile(&format!("{keys} \n settings.transport={transport} \n duration=20s")));
        assert_eq!(summary.smooth, Some(true), "{transport}");
        summary.peers[0].bytes_sent as f64 / (20.0 * 50.0 * 200.0)
    };
    assert!(
        bytes("udp") > 15.0 && bytes("tcp") < 1.35 && bytes("kcp") < 2.3,
        "{:?}",
        ["udp", "tcp", "kcp"].map(bytes)
    );
}
