//! Suggests what to change when `tune` finds no command delay that is smooth.

use super::verdict::{self, OffSpeed};
use crate::analysis::{Cause, Flaw, PeerSummary};
use crate::model::settings::DriftControl;
use crate::tools::tune::Tuning;

/// The most that a device's clock may run fast or slow, in parts per million, without exceeding the 1% by which a
/// smooth run's speed may differ from real time.
const HARMLESS_PPM: f64 = 10_000.0;

/// Names a change that would make play smooth, judging by the run that `tune` simulated at its best settings. The
/// result is a phrase that can precede "would help", or `None` if that run does not point to a remedy.
pub fn what_would_help(tuning: &Tuning) -> Option<String> {
    let run = &tuning.predicted;
    if tuning.recommended.protocol.description().untunable_flaws.is_some() || run.has_finding() {
        return None;
    }
    let roughest = verdict::roughest(&run.peers)?;
    if verdict::is_mainly_off_speed(roughest) {
        for_speed(tuning, roughest)
    } else {
        for_hitches(tuning, roughest)
    }
}

/// Suggests a remedy for a peer that runs too slow or too fast.
fn for_speed(tuning: &Tuning, roughest: &PeerSummary) -> Option<String> {
    let profile = &tuning.profile;
    let why = verdict::why_off_speed(roughest, &tuning.predicted.peers);
    if let OffSpeed::Work(busy) = why {
        return Some(for_work(tuning, busy));
    }
    if let Some(peer) = profile.peers.iter().find(|peer| peer.skew.ppm.abs() > HARMLESS_PPM) {
        return Some(format!("a clock on {} that keeps real time", peer.name));
    }
    let is_late = |start_ms: f64| start_ms > tuning.predicted.duration_ms / 100.0;
    if let Some(peer) = profile.peers.iter().find(|peer| is_late((peer.start - profile.warmup).as_ms())) {
        return Some(format!("starting {} together with the others", peer.name));
    }
    let is_held_back = |peer: &PeerSummary| matches!(verdict::why_off_speed(peer, &[]), OffSpeed::Pacer);
    if tuning.predicted.peers.iter().any(is_held_back) {
        return Some("an interval that every pacer can keep".into());
    }
    match why {
        OffSpeed::DriftControl if tuning.recommended.drift_control != DriftControl::Smooth => {
            Some("drift_control = \"smooth\"".into())
        }
        OffSpeed::Waiting => for_hitches(tuning, roughest),
        _ => None,
    }
}

/// Suggests a remedy for the main cause of a peer's hitches.
fn for_hitches(tuning: &Tuning, roughest: &PeerSummary) -> Option<String> {
    let name = &roughest.name;
    let is_diagnosed = |kind: Flaw| tuning.predicted.diagnoses.iter().any(|diagnosis| diagnosis.kind == kind);
    Some(match roughest.main_cause? {
        Cause::Work | Cause::Rollback => for_work(tuning, roughest),
        Cause::Pacer => format!("a steadier timer or display on {name}, or a longer interval,"),
        Cause::Freeze => format!("finding what stops the thread on {name}"),
        Cause::Adjustment => "an interval that every display keeps evenly, or gentler drift control,".into(),
        Cause::Peer => "a quicker or steadier device for the peer that the others wait for".into(),
        Cause::Network if is_diagnosed(Flaw::LargeDatagrams) => {
            "smaller datagrams (settings.datagram_bytes), which fit the link's mtu,".into()
        }
        Cause::Network if is_diagnosed(Flaw::FillingQueue) => {
            "sending less, or a link with a higher rate,".into()
        }
        Cause::Network => "a link with shorter outages or less loss".into(),
    })
}

/// Suggests a remedy for the peer `busy`, whose ticks take too long to compute. If its ticks exceed the tick interval
/// only when they include the desync check, it suggests a cheaper or rarer check.
fn for_work(tuning: &Tuning, busy: &PeerSummary) -> String {
    let (name, interval) = (&busy.name, tuning.recommended.interval.span());
    let planted = tuning.profile.peers.iter().find(|peer| peer.name == *name);
    if planted.is_some_and(|peer| peer.work <= interval && peer.work + peer.check_work > interval) {
        format!("a cheaper desync check on {name} (check_work), or a rarer one (check_ticks),")
    } else {
        format!("less work in a tick on {name}, or a longer interval,")
    }
}
