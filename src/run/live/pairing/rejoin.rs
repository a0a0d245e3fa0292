//! How the host gives a client's seat to the same client, after it was killed and started again.
//!
//! The device pairs as usual. The timing thread then starts its link afresh, the recorder thread collects the events
//! that its peer has recorded so far, and the device is sent those and told to start.

use super::guests::{self, Guest, Place, Refusal, Rejoining};
use super::message::{Message, Routine};
use super::supply::send_start;
use crate::game::GameId;
use crate::model::units::{PeerId, Span, Time};
use crate::platform::Machine;
use crate::run::live::collector::Input;
use crate::run::live::realtime::timing::Order;
use crate::run::live::realtime::transport::NewLink;
use crate::run::live::threads::Run;
use std::sync::mpsc::{self, TryRecvError};

/// A client whose connection is still open counts as gone after this long a silence. A living one pings four times a
/// second.
const GONE_AFTER: Span = Span::secs(3);

/// Decides which seat of `run` a device takes back. It asks for the peer `wanted`, or for any if that is `None`.
pub fn find_seat(
    run: &Run,
    guests: &[Guest],
    (wanted, game, machine): (Option<&str>, &GameId, Machine),
    now: Time,
) -> Result<Place, Refusal> {
    let profile = &run.header.profile;
    if !profile.settings.protocol.description().allows_rejoining {
        return Err(Refusal::RunHasBegun);
    }
    guests::check_game(profile, game)?;
    let is_gone = |guest: &&Guest| {
        guest.stopped.is_none() && (guest.connection.is_none() || now - guest.last_heard > GONE_AFTER)
    };
    let is_kept = |peer: &PeerId| run.ended().is_none() && !run.has_left(*peer) && !run.has_finished(*peer);
    let name = |peer: PeerId| profile.peers[peer].name.clone();
    let mut kept: Vec<_> = guests.iter().filter(is_gone).filter_map(Guest::peer).filter(is_kept).collect();
    kept.retain(|&peer| wanted.is_none_or(|wanted| wanted == name(peer)));
    let peer = match kept[..] {
        [] => return Err(Refusal::NoSeatKept),
        [peer] => peer,
        _ => return Err(Refusal::WhichSeat { kept: kept.into_iter().map(name).collect() }),
    };
    let (before, after) = (&run.header.devices[peer], machine.playing(&profile.peers[peer]));
    if (&before.platform, &before.model) != (&after.platform, &after.model) {
        let platform = before.model.clone().unwrap_or_else(|| before.platform.clone());
        return Err(Refusal::AnotherDevice { name: name(peer), platform });
    }
    Ok(Place::Player(peer, machine))
}

/// Takes the next step for a device that is rejoining `run`, which began when the host's clock showed `began`. Does
/// nothing for any other device. The error says why the device has been refused.
pub fn advance(guest: &mut Guest, run: &mut Run, began: Time) -> Result<(), Refusal> {
    let (Some(step), Some(peer)) = (guest.rejoining.take(), guest.peer()) else { return Ok(()) };
    guest.rejoining = Some(match step {
        Rejoining::Preparing if guest.can_play(&run.header.profile) => {
            let (answer, answered) = mpsc::sync_channel(1);
            let link = NewLink {
                keys: guest.keys.datagrams.clone(),
                stream: guest.stream.take(),
                first_number: guest.ticket.first_packet_number(),
            };
            run.order(Order::Return(peer, Box::new(link), answer));
            Rejoining::Seating(answered)
        }
        Rejoining::Preparing => step,
        Rejoining::Seating(ref answered) => match answered.try_recv() {
            Ok(true) => {
                let (answer, answered) = mpsc::sync_channel(1);
                run.record(Input::HandOver(peer, answer));
                Rejoining::Collecting(answered)
            }
            Err(TryRecvError::Empty) if run.ended().is_none() => step,
            Ok(false) | Err(_) => return Err(Refusal::TooLateToRejoin),
        },
        Rejoining::Collecting(ref answered) => match answered.try_recv() {
            Ok(Ok(flights)) => {
                for flight in flights {
                    guest.send(Message::Routine(Routine::Events { flight, wants_acknowledgement: false }));
                }
                send_start(guest, run, began, true);
                return Ok(());
            }
            Err(TryRecvError::Empty) => step,
            Ok(Err(_)) | Err(TryRecvError::Disconnected) => return Err(Refusal::TooLateToRejoin),
        },
    });
    Ok(())
}
