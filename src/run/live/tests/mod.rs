//! Tests of whole sessions over loopback sockets. Anything that depends on timing has wide margins.

mod refusals;
mod telemetry;
mod transports;

use super::pairing::framing::{Receiver, Sender};
use super::pairing::handshake;
use super::pairing::ticket::{Purpose, Ticket};
use super::*;
use crate::analysis::Quantity;
use crate::analysis::Summary;
use crate::engine::transport::{ENVELOPE_BYTES, WIRE_VERSION};
use crate::formats::capture::PacerIs;
use crate::formats::profile::Profile;
use crate::game::GameId;
use crate::model::event::EndReason;
use crate::model::settings::{Change, PacerKind};
use crate::model::units::{PeerId, Span, Tick, Time};
use crate::platform::Hardware;
use crate::platform::tests::phone;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

const CODE: &str = "246810";
const BUSY: &str = "peer = [{ commands_per_second = 20 }, { commands_per_second = 20 }]";

fn host(profile: &str) -> (Session, SocketAddr) {
    let (port, code) = (Port::open(([127, 0, 0, 1], 0).into()).unwrap(), Code::parse(CODE).unwrap());
    let (address, profile) = (port.address, Profile::from_toml(profile).unwrap());
    (Session::start(Plan::Host { profile, port, code, wait: None }, Options::default()).unwrap(), address)
}

fn join_with(address: SocketAddr, code: &str, role: Role) -> Session {
    join_on(Hardware::default(), address, code, role)
}

fn join_on(hardware: Hardware, address: SocketAddr, code: &str, role: Role) -> Session {
    let invite = Invite {
        address: address.to_string(),
        also: Vec::new(),
        code: Code::parse(code).unwrap(),
        role,
        retry: Span::ZERO,
    };
    Session::start(Plan::Join(invite), Options { hardware, ..Options::default() }).unwrap()
}

fn join(address: SocketAddr) -> Session {
    join_with(address, CODE, Role::Play(None))
}

#[track_caller]
fn until(done: impl Fn() -> bool) {
    let began = Instant::now();
    while !done() {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting");
        thread::sleep(Duration::from_millis(10));
    }
}

fn ticks(session: &Session) -> u64 {
    session.summary().map_or(0, |summary| summary.peers[0].ticks)
}

#[track_caller]
fn end_of(session: &Session) -> Summary {
    until(|| session.is_over());
    assert_eq!(session.status().stage, Stage::Over);
    session.summary().unwrap()
}

#[track_caller]
fn refusal(session: &Session) -> String {
    until(|| session.is_over());
    let Stage::Failed(error) = session.status().stage else { panic!("it was let in") };
    error.to_string()
}

#[track_caller]
fn assert_whole_and_in_step(summary: &Summary, reason: EndReason) {
    assert_eq!((summary.end_reason, &summary.desync), (Some(reason), &None));
    for peer in &summary.peers {
        assert!(peer.record_complete && peer.dropped_events == 0 && peer.final_hash.is_some());
        assert_eq!(peer.final_hash, summary.peers[0].final_hash);
    }
}

/// Makes the handshake and hands the bare connection to `act`, so that a test can misbehave as no joiner would.
fn with_raw_connection<T>(address: SocketAddr, act: impl AsyncFnOnce(Sender, Receiver) -> T) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4_096).unwrap();
        let mut stream = socket.connect(address).await.unwrap();
        let keys = handshake::call(&mut stream, Purpose::Pair, CODE.as_bytes()).await.unwrap().stream;
        let (reading, writing) = stream.into_split();
        act(Sender::new(writing, keys.sending), Receiver::new(reading, keys.receiving)).await
    })
}

/// A proxy between one joiner and a host. It passes each of the joiner's datagrams to a test's callback, which may also
/// replace the socket from which the host sees them come.
struct Relay {
    address: SocketAddr,
    running: Arc<AtomicBool>,
}

impl Relay {
    fn to(host: SocketAddr, mut meddle: impl FnMut(&[u8], &mut UdpSocket) + Send + 'static) -> Self {
        let (Port { address, tcp, udp }, running) =
            (Port::open(([127, 0, 0, 1], 0).into()).unwrap(), Arc::new(AtomicBool::new(true)));
        let alive = Arc::clone(&running);
        thread::spawn(move || {
            let (mut upstream, mut joiner, mut buffer) =
                (UdpSocket::bind("127.0.0.1:0").unwrap(), None, [0; 2_000]);
            while alive.load(Ordering::Relaxed) {
                if let Ok((near, _)) = tcp.accept() {
                    near.set_nonblocking(false).unwrap();
                    let far = TcpStream::connect(host).unwrap();
                    for (mut from, mut to) in
                        [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)]
                    {
                        thread::spawn(move || {
                            (
                                std::io::copy(&mut from, &mut to).is_ok(),
                                to.shutdown(std::net::Shutdown::Write),
                            )
                        });
                    }
                }
                while let Ok((length, source)) = udp.recv_from(&mut buffer) {
                    joiner = Some(source);
                    upstream.send_to(&buffer[..length], host).unwrap();
                    meddle(&buffer[..length], &mut upstream);
                }
                upstream.set_nonblocking(true).unwrap();
                while let Ok((length, _)) = upstream.recv_from(&mut buffer) {
                    udp.send_to(&buffer[..length], joiner.unwrap()).unwrap();
                }
                thread::sleep(Duration::from_millis(1));
            }
        });
        Self { address, running }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.running.store(false, Ordering::Relaxed);
    }
}

#[test]
fn three_players_and_a_late_watcher_end_with_the_same_summary() {
    let (host, address) = host(
        "peer = [{ commands_per_second = 20 }, { commands_per_second = 20 }, { name = 'tv', pacer = 'vsync' }]",
    );
    let tv = join_with(address, CODE, Role::Play(Some("tv".into())));
    until(|| matches!(&host.status().stage, Stage::Waiting(seats) if seats[2].taken));
    assert!(
        refusal(&join_with(address, CODE, Role::Play(Some("tv".into()))))
            .contains("is taken; join as one of: b")
    );
    assert!(refusal(&join_with(address, CODE, Role::Play(Some("pc".into())))).contains("no peer \"pc\""));
    let b = join(address);
    until(|| ticks(&host) > 20);
    assert!(refusal(&join(address)).contains("cannot be rejoined"));
    let watcher = join_with(address, CODE, Role::Watch);
    until(|| ticks(&watcher) > 20);
    watcher.change(Change { delay_ticks: Some(4), ..Change::default() });
    until(|| {
        tv.summary()
            .is_some_and(|summary| summary.segments.get(1).is_some_and(|segment| segment.peers[2].ticks > 10))
    });
    host.stop();

    let summary = end_of(&host);
    assert_whole_and_in_step(&summary, EndReason::Stopped);
    assert_eq!(summary.segments[1].settings.delay_ticks, 4);
    assert_eq!([&b, &tv, &watcher].map(end_of), [(); 3].map(|()| summary.clone()));
    assert_eq!(
        [&b, &tv, &watcher].map(|session| session.status().me),
        [Some(PeerId(1)), Some(PeerId(2)), None]
    );
}

#[test]
fn a_live_run_reaches_the_state_that_sim_does() {
    let text = "duration = '1s'\npeer = [{ commands_at = [0, 3, 3] }, { commands_at = [3, 9] }]";
    let (host, address) = host(text);
    let (joiner, summary) = (join(address), end_of(&host));
    assert_whole_and_in_step(&summary, EndReason::Duration);
    let ticks = summary.peers.iter().map(|peer| peer.ticks).min().unwrap();
    let simulated =
        crate::simulate(&Profile::from_toml(&text.replace("1s", &format!("{}ms", ticks * 20))).unwrap());
    assert_eq!(end_of(&joiner).peers[1].final_hash, simulated.peers[1].final_hash);
}

#[test]
fn the_port_is_free_as_soon_as_a_run_has_ended() {
    let is_free_at_once = |_| {
        let (host, address) = host("duration = '200ms'\nlink = { delay = '5ms' }");
        let _joiner = join(address);
        until(|| ticks(&host) > 0);
        drop(host);
        Port::open(address).is_ok()
    };
    // Another test may happen to take the port, so one failure is allowed.
    assert!((0..4).map(is_free_at_once).filter(|&is_free| !is_free).count() <= 1);
}

#[test]
fn a_joiner_that_comes_from_a_new_address_is_answered_there() {
    let (host, address) = host(&format!("duration = '3s'\n{BUSY}"));
    let mut seen = 0;
    let relay = Relay::to(address, move |datagram, upstream| {
        seen += usize::from(datagram.len() > ENVELOPE_BYTES);
        if seen == 20 {
            *upstream = UdpSocket::bind("127.0.0.1:0").unwrap();
        }
    });
    let (_joiner, summary) = (join(relay.address), end_of(&host));
    assert_whole_and_in_step(&summary, EndReason::Duration);
    assert!(summary.peers[1].ticks > 90 && summary.peers[1].pauses == 0);
}

#[test]
fn a_broken_connection_pauses_the_run_is_made_again_and_loses_no_event() {
    let (host, address) = host(&format!(
        "duration = '4s'\n{BUSY}\nevent = [{{ kind = 'disconnect', at = '500ms', for = '1800ms' }}]"
    ));
    let (joiner, summary) = (join(address), end_of(&host));
    assert_whole_and_in_step(&summary, EndReason::Duration);
    assert!(summary.peers.iter().all(|peer| peer.pauses == 1 && peer.ticks > 70));
    assert_eq!(end_of(&joiner), summary);
    assert!(joiner.take_notices().iter().any(|notice| notice.contains("made again")));
}

#[test]
fn silence_ends_the_run_with_its_reason() {
    let (host, address) = host("settings.timeout = '1s'\nevent = [{ kind = 'outage', at = '300ms' }]");
    let (joiner, summary) = (join(address), end_of(&host));
    assert_whole_and_in_step(&summary, EndReason::Timeout);
    assert_eq!(end_of(&joiner), summary);
}

#[test]
fn when_one_of_two_joiners_stops_the_rest_play_on() {
    let (host, address) = host("peer = [{}, { commands_per_second = 50 }, { commands_per_second = 50 }]");
    let joiners = [join(address), join(address)];
    until(|| ticks(&host) > 20);
    joiners[0].stop();
    assert_eq!(end_of(&joiners[0]).end_reason, Some(EndReason::Stopped));
    let left_at = ticks(&host);
    until(|| ticks(&host) > left_at + 30);
    joiners[1].stop();
    let summary = end_of(&host);
    assert_whole_and_in_step(&summary, EndReason::Stopped);
    assert_eq!(summary.departures.iter().map(|left| left.reason).collect::<Vec<_>>(), [EndReason::Stopped]);
}

#[test]
fn telemetry_at_the_end_keeps_events_off_the_link_until_then() {
    let (host, address) = host("settings.telemetry = 'end'\nfault = [{ kind = 'extra-draw', tick = 5 }]");
    let joiner = join(address);
    until(|| ticks(&host) > 30);
    assert_eq!((host.summary().unwrap().peers[1].ticks, ticks(&joiner)), (0, 0));
    joiner.stop();
    let summary = end_of(&host);
    assert_eq!(summary.desync.as_ref().map(|desync| (desync.tick, desync.fields.len())), Some((Tick(5), 2)));
    assert_eq!(end_of(&joiner), summary);
}

#[test]
fn the_players_never_wait_for_a_watcher_that_stops_reading() {
    let (host, address) = host("peer = [{ commands_per_second = 300, command_bytes = 1000 }, {}]");
    let _joiner = join(address);
    until(|| ticks(&host) > 0);
    with_raw_connection(address, async |mut sender, mut receiver| {
        let join = Message::Join {
            role: Role::Watch,
            game: crate::game::demo::id(),
            machine: Hardware::default().machine(),
        };
        for message in [join, Message::Ready { round_trip: Span::ZERO }, Message::Have(Default::default())] {
            sender.send(&message).await.unwrap();
        }
        let before = ticks(&host);
        tokio::time::sleep(Duration::from_secs(4)).await;
        assert!(ticks(&host) > before + 100);
        let (mut next_seq, owed) = ([0; 2], host.summary().unwrap().peers[0].ticks * 2);
        while next_seq.iter().any(|&seq| seq < owed) {
            if let Message::Routine(Routine::Events { flight, .. }) = receiver.receive().await.unwrap() {
                sender.send(&Message::Routine(Routine::Acknowledgement)).await.unwrap();
                for batch in flight.batches().unwrap() {
                    assert_eq!(batch.first_seq, next_seq[batch.peer], "it catches up without a gap");
                    next_seq[batch.peer] += batch.count;
                }
            }
        }
    });
    host.stop();
    let summary = end_of(&host);
    assert_whole_and_in_step(&summary, EndReason::Stopped);
    assert!(summary.peers.iter().all(|peer| peer.pauses == 0));
}

#[test]
fn classic_runs_on_a_connection_of_its_own_and_a_clean_end_is_no_deadlock() {
    let (host, address) =
        host("settings.protocol = 'classic'\nlink.delay = '20ms'\npeer = [{ commands_at = [3] }, {}]");
    let (joiner, watcher) = (join(address), join_with(address, CODE, Role::Watch));
    until(|| {
        watcher.summary().is_some_and(|summary| summary.peers[0].stats(Quantity::CommandLatency).is_some())
    });
    joiner.stop();
    let summary = end_of(&host);
    assert_eq!((summary.end_reason, &summary.findings), (Some(EndReason::Stopped), &vec![]));
    assert!(
        summary.peers[0].stats(Quantity::RoundTrip).is_some_and(|trips| trips.min >= 40.0)
            && summary.peers[0].slowdowns > 0
    );
    assert_eq!(end_of(&joiner), summary);
}

#[test]
fn a_phone_is_paced_by_its_display_and_its_time_in_the_background_pauses_the_run() {
    let (host, address) =
        host("settings.interval = '40Hz'\npeer = [{}, { pacer = 'vsync', commands_per_second = 20 }]");
    let hardware = phone(PacerKind::CocosAndroid);
    let (handset, joiner) =
        (hardware.handset.clone().unwrap(), join_on(hardware, address, CODE, Role::Play(None)));
    until(|| ticks(&host) > 60);
    handset.update(|now| now.background = true);
    until(|| {
        host.with_analysis(|run| (run.in_background(), run.paused_for()))
            == Some((Some(PeerId(1)), Some(PeerId(1))))
    });
    let before = ticks(&host);
    handset.update(|now| now.background = false);
    until(|| ticks(&host) > before + 40);
    host.stop();
    let summary = end_of(&host);
    assert_whole_and_in_step(&summary, EndReason::Stopped);
    assert_eq!(summary, end_of(&joiner));
    let (phone, seen) = (&summary.peers[1], summary.peers[1].conditions.unwrap());
    assert_eq!((phone.pacer_is, phone.model.as_deref()), (PacerIs::Native, Some("Test phone")));
    assert_eq!((seen.asked_hz, seen.refresh_hz.map(f64::round)), (Some(40.0), Some(40.0)));
    assert!(phone.background_ms > 900.0 && summary.peers[0].pauses > 0);
}

#[test]
fn a_native_win32_pacer_has_its_frames_from_the_real_sleep() {
    let (host, address) =
        host("duration = '2s'\npeer = [{}, { pacer = 'cocos-win32', timer_resolution = '1ms' }]");
    let coarse =
        Hardware { sleep_1ms: Some(|| thread::sleep(Duration::from_millis(30))), ..Hardware::default() };
    let _joiner = join_on(coarse, address, CODE, Role::Play(None));
    let summary = end_of(&host);
    assert_whole_and_in_step(&summary, EndReason::Duration);
    let pc = &summary.peers[1];
    assert_eq!(pc.pacer_is, PacerIs::Native);
    assert!(
        pc.timer_resolution_ms > Some(29.0) && pc.stats(Quantity::FrameInterval).unwrap().p50 > 29.0,
        "{pc:?}"
    );
}
