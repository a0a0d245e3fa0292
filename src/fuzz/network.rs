//! What a paired device can send. Authentication is left out, since a fuzzer never gets past it.

use super::files::{events_of, simulate, use_events};
use super::short_runs;
use crate::analysis::Analysis;
use crate::capture::{Header, Source, write_event};
use crate::event::{EndReason, Event};
use crate::live::{Batch, Link, Message, Role, find_place};
use crate::lockstep::Verdict;
use crate::pacer::Real;
use crate::peer::Peer;
use crate::platform::Hardware;
use crate::plugin::AnyGame;
use crate::settings::Change;
use crate::sim;
use crate::units::{HOST, PeerId, Span, Time};
use std::sync::LazyLock;

static HEADERS: LazyLock<[Header; 3]> = LazyLock::new(|| short_runs().map(sim::header));
const STEP: Span = Span::millis(40);

fn peer_of(header: &Header, me: PeerId) -> Peer<AnyGame> {
    header.profile.peer(me, header.pacers(), None::<Real>)
}

/// Does what is due by `now`, and gives `send` each packet with its receiver.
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

/// A byte that picks the run and the receiver, and then packets, each after its length.
pub fn datagrams(bytes: &[u8]) -> bool {
    let Some((&choice, mut rest)) = bytes.split_first() else { return false };
    let (header, me) = (&HEADERS[usize::from(choice / 2) % HEADERS.len()], usize::from(choice % 2));
    let (mut peer, mut now, mut is_taken) = (peer_of(header, me), Time::ZERO, false);
    while let Some((packet, after)) =
        rest.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()))
    {
        (rest, now) = (after, now + STEP);
        is_taken |= matches!(peer.handle_packet(now, 1 - me, packet), Verdict::Taken { .. });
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

pub fn datagram_seeds() -> Vec<Vec<u8>> {
    let exchange = |(index, header): (u8, &Header)| {
        let mut peers: Vec<_> = (0..header.devices.len()).map(|me| peer_of(header, me)).collect();
        let mut seeds = [vec![index * 2], vec![index * 2 + 1]];
        for now in (1..20).map(|step| Time::after_start(STEP * step)) {
            for from in 0..peers.len() {
                let mut sent = Vec::new();
                catch_up(&mut peers[from], now, |to, packet| sent.push((to, packet.to_vec())));
                for (to, packet) in sent {
                    peers[to].handle_packet(now, from, &packet);
                    if let (Ok(length), 1) = (u8::try_from(packet.len()), from + to) {
                        seeds[to].extend([length].iter().chain(&packet));
                    }
                }
            }
        }
        seeds
    };
    (0..).zip(&*HEADERS).flat_map(exchange).collect()
}

/// The body of a message. After a 2 come the lines of a batch, and after a 3 a link.
pub fn pairing(bytes: &[u8]) -> bool {
    let mut header = HEADERS[0].clone();
    header.source = Source::Measured;
    let message = match bytes.split_first() {
        Some((2, lines)) => {
            let count = lines.iter().filter(|&&byte| byte == b'\n').count();
            Ok(Message::Events(Batch::new(1, 0, count as u64, lines)))
        }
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
        Ok(Message::Start { header, .. }) if header.has_a_device_for_each_peer() => {
            catch_up(&mut peer_of(&header, 1), Time::ZERO, |_, _| {});
            simulate(&header.profile);
            Analysis::with_plots(*header).summary();
            true
        }
        Ok(Message::Request(change)) if change.is_within_limits() => {
            for header in &*HEADERS {
                let mut peer = peer_of(header, HOST);
                peer.handle_change(Time::ZERO, change);
                (0..5).for_each(|step| catch_up(&mut peer, Time::after_start(STEP * step), |_, _| {}));
            }
            true
        }
        Ok(Message::Events(batch)) => {
            let events = batch.lines().ok().and_then(|lines| batch.events(&lines, header.devices.len()));
            let own = events_of(&header).into_iter().filter(|event| event.peer != batch.peer);
            let all = events.map(|events| own.chain(events).collect());
            all.map(|all| use_events(header, all, EndReason::Stopped, false)).is_some()
        }
        message => message.is_ok(),
    }
}

pub fn pairing_seeds() -> Vec<Vec<u8>> {
    let (mut lines, events) = (Vec::new(), events_of(&HEADERS[0]));
    let theirs = events.iter().filter(|event| event.peer == 1);
    theirs.clone().try_for_each(|event| write_event(&mut lines, event)).expect("memory takes all");
    let (game, machine) =
        (crate::demo::id(), Hardware { monitor_hz: Some(90.0), ..Hardware::default() }.machine());
    let messages = [
        Message::Join { role: Role::Play(Some("b".into())), game, machine },
        Message::Request(Change { check_ticks: Some(3), ..HEADERS[2].profile.events[0].change }),
        Message::Events(Batch::new(1, 0, theirs.count() as u64, &lines)),
        Message::Pong { sent: Time(1), arrived: Time(2), answered: Time(3) },
        Message::Have(Default::default()),
    ];
    let starts =
        HEADERS.iter().map(|header| Message::Start { header: Box::new(header.clone()), at: Time(5) });
    let bodies = messages.into_iter().chain(starts).map(|message| message.body().expect("it is plain data"));
    bodies
        .chain([
            [&[2], &lines[..]].concat(),
            b"\x03stepgauge://[::1]:7411?code=123456&as=a%20b&retry=5s&watch".to_vec(),
        ])
        .collect()
}
