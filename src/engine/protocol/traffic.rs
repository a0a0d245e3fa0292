//! The rules on sending and on counting packets that the protocols with a choice of transport share.

use crate::engine::transport::Arrivals;
use crate::model::event::{Kind, Log};
use crate::model::settings::{Settings, Transport};
use crate::model::units::{PeerId, Span, Time};

/// How overdue another peer's packets have to be for the run to count as paused.
pub const PAUSE_AFTER: Span = Span::secs(1);

/// The time between a peer's sends. It is at most a second however long a tick is, so that the peer is known to be
/// alive.
pub fn send_period(settings: &Settings) -> Span {
    let sends = if settings.repeats_sends() { settings.sends_per_tick } else { 1 };
    (settings.interval.span() / sends.into()).min(Span::secs(1))
}

/// How long another peer has to be silent to time out. It is at least three send periods.
pub fn timeout(settings: &Settings) -> Span {
    settings.timeout.0.max(send_period(settings) * 3)
}

/// Records `sent`, the totals sent to `other`, and the counts of what has arrived from it, as far as the protocol can
/// know them. A reliable transport hides loss from the protocol, and KCP reports its own datagrams.
pub fn report_link(
    transport: Transport,
    now: Time,
    other: PeerId,
    sent: Kind,
    arrivals: &mut Arrivals,
    log: &mut Log,
) {
    if transport != Transport::Kcp {
        log.push_back((now, sent));
    }
    if !transport.is_reliable() {
        arrivals.report(other, |kind| log.push_back((now, kind)));
    }
}
