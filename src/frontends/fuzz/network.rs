//! Fuzz targets for what a paired device can send. They skip authentication, since a fuzzer would never get past it.

use super::files::{events_of, simulate, use_events};
use super::runs::short_runs;
use crate::analysis::Analysis;
use crate::engine::pacer::Real;
use crate::engine::peer::Peer;
use crate::engine::protocol::Reception;
use crate::formats::capture::{Header, Source};
use crate::game::plugin::AnyGame;
use crate::model::event::{EndReason, Event};
use crate::model::settings::Change;
use crate::model::units::{HOST, PeerId, Span, Time};
use crate::platform::Hardware;
use crate::run::live::{Batch, Context, Flight, Link, Message, Role, Routine, find_place};
use crate::run::sim;
use std::sync::LazyLock;

/// The capture headers for the profiles of `short_runs`.
static HEADERS: LazyLock<[Header; 6]> = LazyLock::new(|| short_runs().map(sim::header));
/// The virtual time between two packets.
const STEP: Span = Span::millis(40);

fn peer_of(header: &Header, me: PeerId) -> Peer<AnyGame> {
    header.profile.peer(me, header.pacers(), None::<Real>)
}

/// Wakes the peer until nothing more is due by `now`, and passes each packet that it sends to `send`, with the
/// receiver.
fn catch_up(peer: &mut Peer<AnyGame>, now: Time, mut send: impl FnMut(PeerId, &[u8])) {
    let mut packet = Vec::new();
    for _ in 0..1_000 {
        if peer.poll_deadline() > now {
            return;
        }
        peer.handle_wake(|| now);
        while let Some(to) = peer.poll_send(now, &mut packet) {
            send(to, &packet);
        }
    }
    panic!("it never rests");
}

/// The fuzz target for game traffic. Returns whether the peer accepted any packet.
///
/// The first byte picks the run and the receiving peer. The rest are packets, each preceded by one byte of length.
pub fn datagrams(bytes: &[u8]) -> bool {
    let Some((&choice, mut rest)) = bytes.split_first() else { return false };
    let header = &HEADERS[usize::from(choice / 2) % HEADERS.len()];
    let me = PeerId::from(choice % 2);
    let mut peer = peer_of(header, me);
    // A packet may acknowledge what the peer sent while its sender had not started.
    let mut now = Time::ZERO;
    for _ in 0..8 {
        now = now + STEP;
        catch_up(&mut peer, now, |_, _| {});
    }
    let mut is_taken = false;
    while let Some((packet, after)) =
        rest.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()))
    {
        rest = after;
        now = now + STEP;
        is_taken |= matches!(peer.handle_packet(now, me.other_of_two(), packet), Reception::Taken { .. });
        catch_up(&mut peer, now, |_, _| {});
    }
    peer.stop(now, EndReason::Stopped);
    peer.finish();
    let mut analysis = Analysis::new(header.clone());
    for (seq, (time, kind)) in (0..).zip(std::iter::from_fn(|| peer.poll_event())) {
        let event = Event { peer: me, seq, time, kind };
        assert!(event.is_possible(header.devices.len()), "its capture would not open: {event:?}");
        analysis.add(&event);
    }
    analysis.end(EndReason::Stopped);
    analysis.summary();
    is_taken
}

/// Returns valid inputs for [`datagrams`]: the packets that the first two peers exchange under each profile of
/// `short_runs`.
pub fn datagram_seeds() -> Vec<Vec<u8>> {
    let exchange = |(index, header): (u8, &Header)| {
        let mut peers: Vec<_> = PeerId::all(header.devices.len()).map(|me| peer_of(header, me)).collect();
        let mut seeds = [vec![index * 2], vec![index * 2 + 1]];
        for now in (1..20).map(|step| Time::after_start(STEP * step)) {
            for from in PeerId::all(peers.len()) {
                let mut sent = Vec::new();
                catch_up(&mut peers[from], now, |to, packet| sent.push((to, packet.to_vec())));
                for (to, packet) in sent {
                    peers[to].handle_packet(now, from, &packet);
                    let is_between_first_two = from.0 + to.0 == 1;
                    if is_between_first_two && let Ok(length) = u8::try_from(packet.len()) {
                        seeds[to].extend([length].iter().chain(&packet));
                    }
                }
            }
        }
        seeds
    };
    (0..).zip(&*HEADERS).flat_map(exchange).collect()
}

/// The fuzz target for the pairing connection. Returns whether the input was accepted.
///
/// The input is the body of a message, with two exceptions: a first byte of 2 is followed by an uncompressed batch of
/// events, and a first byte of 3 by a `stepgauge://` link.
pub fn pairing(bytes: &[u8]) -> bool {
    let mut header = HEADERS[0].clone();
    header.source = Source::Measured;
    let message = match bytes.split_first() {
        Some((2, batch)) => return postcard::from_bytes(batch).is_ok_and(|batch| use_batch(&batch, header)),
        Some((3, link)) => {
            return Link::parse(&String::from_utf8_lossy(link))
                .and_then(|link| link.invite(Span::ZERO))
                .is_ok();
        }
        _ => Message::read(bytes),
    };
    match message {
        Ok(Message::Join { role, game, machine }) => {
            let device = machine.playing(&header.profile.peers[1]);
            assert!(device.is_possible(), "its capture would not open: {device:?}");
            find_place(&header.profile, &[], &role, &game, machine).is_ok()
        }
        Ok(Message::Start { header, .. }) if header.is_consistent() => {
            catch_up(&mut peer_of(&header, PeerId(1)), Time::ZERO, |_, _| {});
            simulate(&header.profile);
            Analysis::with_plots(*header).summary();
            true
        }
        Ok(Message::Request(change)) if change.is_within_limits() => {
            for header in &*HEADERS {
                let mut peer = peer_of(header, HOST);
                peer.handle_change(Time::ZERO, change);
                for step in 0..5 {
                    catch_up(&mut peer, Time::after_start(STEP * step), |_, _| {});
                }
            }
            true
        }
        Ok(Message::Routine(Routine::Events { flight, .. })) => flight
            .batches()
            .is_some_and(|batches| batches.first().is_some_and(|batch| use_batch(batch, header))),
        message => message.is_ok(),
    }
}

/// Decodes a batch of one peer's events, and analyses it with the other peers' simulated events. Returns whether the
/// batch was valid.
fn use_batch(batch: &Batch, header: Header) -> bool {
    let events = batch.events(&mut Context::default(), header.devices.len()).filter(|_| batch.first_seq == 0);
    let own = events_of(&header).into_iter().filter(|event| event.peer != batch.peer);
    let Some(events) = events else { return false };
    let all = own.chain(events).collect();
    use_events(header, all, EndReason::Stopped, false);
    true
}

/// Returns valid inputs for [`pairing`]: several kinds of message, a batch and a link.
pub fn pairing_seeds() -> Vec<Vec<u8>> {
    let (mut batch, mut context) = (Batch::new(PeerId(1), 0), Context::default());
    for event in events_of(&HEADERS[0]).iter().filter(|event| event.peer == PeerId(1)) {
        batch.push(&mut context, event.time, &event.kind);
    }
    let flight = Flight::new(std::slice::from_ref(&batch)).expect("memory takes all");
    let game = crate::game::demo::id();
    let machine = Hardware { monitor_hz: Some(90.0), ..Hardware::default() }.machine();
    let messages = [
        Message::Join { role: Role::Play(Some("b".into())), game, machine },
        Message::Request(Change { check_ticks: Some(3), ..HEADERS[2].profile.events[0].change }),
        Message::Routine(Routine::Events { flight, wants_acknowledgement: true }),
        Message::Routine(Routine::Pong { sent: Time(1), arrived: Time(2), answered: Time(3) }),
        Message::Have(Default::default()),
    ];
    let starts = HEADERS.iter().map(|header| Message::Start {
        header: Box::new(header.clone()),
        at: Time(5),
        rejoins: false,
    });
    let bodies = messages.into_iter().chain(starts).map(|message| message.body().expect("it is plain data"));
    bodies
        .chain([
            postcard::to_extend(&batch, vec![2]).expect("it is plain data"),
            b"\x03stepgauge://[::1]:7411?code=123456&as=a%20b&retry=5s&watch".to_vec(),
        ])
        .collect()
}
