//! What the host sends to each paired device about a run: its start, its events and its end.

use super::guests::Guest;
use super::message::Message;
use crate::model::event::EndReason;
use crate::model::units::{Span, Time};
use crate::run::live::telemetry::throttle::Flow;
use crate::run::live::threads::{Run, SHORT_SILENCE_TIMEOUT};

/// Whether the host should keep the session open so that `guest` can receive the remaining events. `done_for` is how
/// long ago the host got the last event of every peer.
///
/// A joiner disconnects once it has everything. A silent one may only be suspended, so it is still sent the rest, which
/// the operating system buffers until the joiner reads again.
pub fn is_still_reading(guest: &Guest, now: Time, done_for: Span) -> bool {
    let Some(connection) = &guest.connection else { return false };
    let was_heard_lately = now - guest.last_heard < SHORT_SILENCE_TIMEOUT;
    let is_being_sent_the_rest = !connection.has_said_done() && done_for < SHORT_SILENCE_TIMEOUT;
    guest.is_ready() && (was_heard_lately || is_being_sent_the_rest)
}

/// Sets which events `guest` is sent, and how fast. `done` is how the run ended, once every peer's last event is in.
pub fn feed(guest: &mut Guest, run: &Run, done: Option<EndReason>) {
    // A peer that has left need not wait for the end of the run.
    let is_out = guest.peer().is_some_and(|peer| run.has_left(peer) && run.has_finished(peer));
    let flow = match run.flow() {
        _ if is_out => Flow::Free,
        // After a desync every device saves the run, and needs the other peers' events for that.
        Flow::Throttled if !guest.takes_live_copies && !run.has_desync() => Flow::Held,
        flow => flow,
    };
    if let Some(tick) = run.split()
        && !guest.takes_live_copies
        && !guest.knows_of_split
    {
        guest.knows_of_split = true;
        guest.send(Message::Split(tick));
    }
    if let Some(connection) = &guest.connection {
        connection.feed(|feed| {
            feed.flow = flow;
            feed.is_during_run = run.ended().is_none();
            feed.done = if is_out { guest.stopped } else { done };
        });
    }
}

/// Tells `guest` that its part in the run is over, unless either side has said so already.
pub fn tell_to_stop(guest: &mut Guest, reason: EndReason) {
    if guest.stopped.is_none() {
        guest.stopped = Some(reason);
        guest.send(Message::Stop(reason));
    }
}

/// Tells `guest` that the run starts when the host's clock shows `at`, and asks for its events. `rejoins` says
/// that it takes over a seat in a run that has begun.
pub fn send_start(guest: &Guest, run: &Run, at: Time, rejoins: bool) {
    guest.send(Message::Start { header: Box::new(run.header.clone()), at, rejoins });
    guest.send(Message::Have(run.have()));
}
