//! The timing thread does not allocate once a run is under way.

use super::tcp::GameStream;
use super::timing::{Order, Queues, Timing};
use super::transport::{Sockets, Wiring};
use super::udp::LinkKeys;
use crate::model::event::Kind;
use crate::model::units::{HOST, PeerId, Span, Time};
use crate::platform::{Clock, Hardware};
use crate::run::live::keys::Keys;
use crate::run::sim;
use crate::run::sim::tests::profile;
use rtrb::RingBuffer;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::thread;

fn datagrams() -> [Sockets; 2] {
    let sockets = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let host = sockets[0].local_addr().unwrap();
    [0, 1].map(|me| {
        let (mut keys, socket) = (Box::<LinkKeys>::default(), sockets[me].try_clone().unwrap());
        keys[1 - me] = Some(Keys::derive(b"secret", me == 0).datagrams);
        socket.set_nonblocking(true).unwrap();
        Sockets::Datagrams { socket, keys, host: (me == 1).then_some(host) }
    })
}

fn stream() -> [Sockets; 2] {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let joiner = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    [(listener.accept().unwrap().0, true), (joiner, false)].map(|(socket, is_host)| {
        let keys = Box::new(Keys::derive(b"secret", is_host).stream);
        Sockets::Streams(vec![(PeerId(is_host.into()), GameStream { socket, keys })])
    })
}

/// Runs two peers over `sockets`, and asserts that neither's timing thread allocates from its tick 50 to its tick 250.
/// The host issues a player's commands as well as the bots'. `keys` holds `key=value` lines that are added to the
/// profile.
fn assert_no_allocation(keys: &str, sockets: [Sockets; 2]) {
    let keys = format!("settings.interval=10ms \n peer.a.commands_per_second=20 \n duration=120s \n {keys}");
    let (header, clock) = (&sim::header(profile(&keys)), Clock::start());
    let clock = clock.counting_from(Time::after_start(Span::millis(300)));
    let finished = &std::sync::atomic::AtomicUsize::new(0);
    let play = move |me: PeerId, sockets: Sockets| {
        let (mut orders, mut events, mut scenes) =
            (RingBuffer::new(8), RingBuffer::new(4_096), RingBuffer::new(8));
        let (ended, split, socket_errors) = Default::default();
        let queues =
            Queues { orders: orders.1, events: events.0, scenes: scenes.0, ended, split, socket_errors };
        let mut timing =
            Timing::new(header, &Hardware::default(), Wiring { me, sockets, rejoined: None }, clock, queues)
                .unwrap();
        let (mut ticks, mut commands) = (0, 0);
        let mut turn = || {
            assert_eq!(timing.turn(), None);
            while let Ok((_, kind)) = events.1.pop() {
                commands += u32::from(matches!(kind, Kind::Command { .. }));
                ticks += u32::from(matches!(kind, Kind::Tick { .. }));
                if matches!(kind, Kind::Tick { tick, .. } if tick.0 % 40 == 0) && me == HOST {
                    orders.0.push(Order::Command(clock.now(), [7; 8][..].into())).ok().unwrap();
                }
            }
            let _ = scenes.1.pop();
            (ticks, commands)
        };
        while turn().0 < 50 {}
        let counted = allocation_counter::measure(|| while turn().0 < 250 {});
        finished.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        while finished.load(std::sync::atomic::Ordering::Relaxed) < 2 {
            turn();
        }
        (counted.count_total, turn().1)
    };
    thread::scope(|scope| {
        let [host, joiner] = sockets;
        for peer in [scope.spawn(move || play(HOST, host)), scope.spawn(move || play(PeerId(1), joiner))] {
            let (allocations, commands) = peer.join().unwrap();
            assert!(allocations == 0 && commands > 10, "{allocations} allocations, {commands} commands");
        }
    });
}

#[test]
fn under_strict_on_a_link_that_loses_reorders_and_stalls() {
    let link = "link={delay='10ms', jitter='20ms', loss='5%', duplicates='5%'}";
    assert_no_allocation(
        &format!("settings.delay_ticks=2 \n settings.sends_per_tick=2 \n {link}"),
        datagrams(),
    );
}

#[test]
fn under_strict_with_emulated_pacers() {
    assert_no_allocation(
        "settings.interval=60Hz \n peer.a.pacer=vsync \n peer.b.pacer=cocos-ios",
        datagrams(),
    );
}

#[test]
fn under_server_on_a_link_that_loses_and_reorders() {
    let link = "link={delay='10ms', jitter='20ms', loss='5%', duplicates='5%'}";
    assert_no_allocation(
        &format!("settings.protocol=server \n peer.b.commands_per_second=20 \n {link}"),
        datagrams(),
    );
}

#[test]
fn under_rollback_on_a_link_that_loses_and_reorders() {
    let link = "link={delay='10ms', jitter='20ms', loss='5%', duplicates='5%'}";
    assert_no_allocation(
        &format!("settings.protocol=rollback \n peer.b.commands_per_second=20 \n {link}"),
        datagrams(),
    );
}

#[test]
fn under_classic() {
    assert_no_allocation("settings.protocol=classic \n settings.delay_ticks=30 \n link.delay=2ms", stream());
}
