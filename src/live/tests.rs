//! Sessions on loopback. These assert behaviour, with wide margins on anything timed.

use super::message::{Receiver, Sender};
use super::*;
use crate::analysis::Summary;
use crate::capture::PacerIs;
use crate::event::EndReason;
use crate::game::GameId;
use crate::lockstep::wire;
use crate::platform::tests::phone;
use crate::settings::PacerKind;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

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
    let invite =
        Invite { address: address.to_string(), code: Code::parse(code).unwrap(), role, retry: Span::ZERO };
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

/// Pairs by hand, for a caller that then does not do as a joiner should.
fn with_raw_connection<T>(address: SocketAddr, act: impl AsyncFnOnce(Sender, Receiver) -> T) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4_096).unwrap();
        let mut stream = socket.connect(address).await.unwrap();
        let keys = handshake::call(&mut stream, 0, CODE.as_bytes()).await.unwrap().stream;
        let (reading, writing) = stream.into_split();
        act(Sender::new(writing, keys.sending), Receiver::new(reading, keys.receiving)).await
    })
}

/// Forwards one joiner to a host, and shows each of the joiner's datagrams to `meddle`, which may
/// also swap the socket that the host sees them come from.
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
    assert!(refusal(&join(address)).contains("every peer is taken"));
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
    assert_eq!([&b, &tv, &watcher].map(|session| session.status().me), [Some(1), Some(2), None]);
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
fn wrong_codes_are_slowed_and_neither_they_nor_idle_callers_end_the_wait() {
    let (host, address) = host("duration = '300ms'");
    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(address).unwrap()).collect();
    TcpStream::connect(address).unwrap().write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let began = Instant::now();
    let guessers =
        ["000001", "000002", "000003", "000004"].map(|code| join_with(address, code, Role::Play(None)));
    assert!(guessers.iter().all(|guesser| refusal(guesser).contains("wrong code")));
    assert!(began.elapsed() >= Duration::from_secs(3), "the third waits 1 s and the fourth 2 s");
    let _joiner = join(address);
    assert_whole_and_in_step(&end_of(&host), EndReason::Duration);
}

#[test]
fn another_wire_version_or_game_is_refused_with_both_named() {
    let greeting = [b"stepgauge".as_slice(), &99_u16.to_be_bytes()].concat();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let joiner = join(listener.local_addr().unwrap());
    let (mut future_host, _) = listener.accept().unwrap();
    future_host.write_all(&greeting).unwrap();
    assert!(
        refusal(&joiner)
            .contains(&format!("wire version 99, and this build speaks wire version {}", wire::VERSION))
    );

    let (host, address) = host("");
    let (mut future_joiner, mut answer) = (TcpStream::connect(address).unwrap(), [0; 11]);
    future_joiner.write_all(&greeting).unwrap();
    future_joiner.read_exact(&mut answer).unwrap();
    assert_eq!(answer[9..], wire::VERSION.to_be_bytes());

    let answer = with_raw_connection(address, async |mut sender, mut receiver| {
        let game = GameId { name: "demo".into(), version: "0.9".into() };
        sender
            .send(&Message::Join { role: Role::Play(None), game, machine: Hardware::default().machine() })
            .await
            .unwrap();
        receiver.receive().await.unwrap()
    });
    assert!(
        matches!(&answer, Message::Refuse(why) if why.contains("version 1,") && why.contains("version 0.9")),
        "{answer:?}"
    );
    assert!(matches!(host.status().stage, Stage::Waiting(_)));
}

#[test]
fn malformed_replayed_and_strangers_datagrams_are_counted_and_change_nothing() {
    let (host, address) = host(&format!("duration = '2s'\n{BUSY}"));
    let (stranger, mut meddled) = (UdpSocket::bind("127.0.0.1:0").unwrap(), 0);
    let relay = Relay::to(address, move |datagram, _| {
        if datagram.len() > wire::ENVELOPE_BYTES && meddled < 20 {
            meddled += 1;
            let mut altered = datagram.to_vec();
            altered[meddled % datagram.len()] ^= 1;
            for bytes in [datagram, &altered, &datagram[..3], &[1; 1_300]] {
                stranger.send_to(bytes, address).unwrap();
            }
        }
    });
    let (_joiner, summary) = (join(relay.address), end_of(&host));
    assert_whole_and_in_step(&summary, EndReason::Duration);
    assert_eq!(
        summary.peers[0].refused_datagrams,
        crate::event::Refused { malformed: 40, replayed: 20, stranger: 20 }
    );
    assert_eq!(
        summary.peers[1].loss_share,
        Some(0.0),
        "a replay from elsewhere did not draw the replies there"
    );
}

#[test]
fn a_joiner_that_comes_from_a_new_address_is_answered_there() {
    let (host, address) = host(&format!("duration = '3s'\n{BUSY}"));
    let mut seen = 0;
    let relay = Relay::to(address, move |datagram, upstream| {
        seen += usize::from(datagram.len() > wire::ENVELOPE_BYTES);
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
    assert_eq!(summary.desync.as_ref().map(|desync| (desync.tick, desync.fields.len())), Some((5, 2)));
    assert_eq!(end_of(&joiner), summary);
}

#[test]
fn the_players_never_wait_for_a_watcher_that_stops_reading() {
    // Random bytes do not compress, so ten seconds of these are more than the sockets can hold.
    let (host, address) = host("peer = [{ commands_per_second = 300, command_bytes = 1000 }, {}]");
    let _joiner = join(address);
    until(|| ticks(&host) > 0);
    with_raw_connection(address, async |mut sender, mut receiver| {
        let join = Message::Join {
            role: Role::Watch,
            game: crate::demo::id(),
            machine: Hardware::default().machine(),
        };
        for message in [join, Message::Ready { round_trip: Span::ZERO }, Message::Have(Default::default())] {
            sender.send(&message).await.unwrap();
        }
        let before = ticks(&host);
        tokio::time::sleep(Duration::from_secs(10)).await;
        assert!(ticks(&host) > before + 300);
        let (mut next_seq, owed) = ([0; 2], host.summary().unwrap().peers[0].ticks * 2);
        while next_seq.iter().any(|&seq| seq < owed) {
            if let Message::Events(batch) = receiver.receive().await.unwrap() {
                assert_eq!(batch.first_seq, next_seq[batch.peer], "it catches up without a gap");
                next_seq[batch.peer] += batch.count;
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
    until(|| watcher.summary().is_some_and(|summary| summary.peers[0].command_latency_ms.is_some()));
    joiner.stop();
    let summary = end_of(&host);
    assert_eq!((summary.end_reason, &summary.findings), (Some(EndReason::Stopped), &vec![]));
    assert!(
        summary.peers[0].round_trip_ms.is_some_and(|trips| trips.min >= 40.0)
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
    until(|| host.with_analysis(|run| (run.in_background(), run.paused_for())) == Some((Some(1), Some(1))));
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
    assert!(pc.timer_resolution_ms > Some(29.0) && pc.frame_interval_ms.unwrap().p50 > 29.0, "{pc:?}");
}

/// All of 127.0.0.0/8 is loopback only on Linux.
#[cfg(target_os = "linux")]
#[test]
fn a_flood_of_guesses_and_idle_calls_from_one_address_keeps_nobody_else_out() {
    let (host, address) = host("duration = '300ms'");
    let joiner =
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            for index in 0..200 {
                let socket = tokio::net::TcpSocket::new_v4().unwrap();
                socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
                let mut stream = socket.connect(address).await.unwrap();
                tokio::spawn(async move {
                    if index % 2 == 0 {
                        assert!(handshake::call(&mut stream, 0, b"000000").await.is_err());
                    }
                    std::future::pending::<()>().await;
                });
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
            let (joiner, began) = (join(address), Instant::now());
            while !joiner.is_over() {
                assert!(
                    began.elapsed() < Duration::from_secs(18),
                    "thirty guesses are ahead of it, 4 s each"
                );
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            joiner
        });
    assert_eq!(end_of(&joiner), end_of(&host));
}

#[test]
fn without_the_code_nobody_watches_changes_settings_or_stops_a_run() {
    let (host, address) = host(BUSY);
    let _joiner = join(address);
    until(|| ticks(&host) > 10);
    assert!(refusal(&join_with(address, "000001", Role::Watch)).contains("wrong code"));
    let change = Message::Request(Change { delay_ticks: Some(1), ..Change::default() });
    // Ticket 1 is the joiner's. After a handshake that fails, the frames go out all the same.
    for (ticket, password) in [(0, "000002"), (1, CODE), (2, CODE)] {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
            assert!(handshake::call(&mut stream, ticket, password.as_bytes()).await.is_err());
            let mut sender =
                Sender::new(stream.into_split().1, keys::Keys::derive(b"", false).stream.sending);
            for message in [&change, &Message::Stop(EndReason::Stopped)] {
                let _ = sender.send(message).await;
            }
        });
    }
    let before = ticks(&host);
    until(|| ticks(&host) > before + 30);
    host.stop();
    let summary = end_of(&host);
    assert_whole_and_in_step(&summary, EndReason::Stopped);
    assert_eq!((summary.segments.len(), summary.peers[0].pauses), (1, 0));
}

#[test]
fn the_names_in_a_hosts_profile_do_not_choose_where_a_joiner_writes() {
    let (host, address) = host(
        "name = '../x'\nduration = '1s'\npeer = [{}, { name = '../../a/b:c' }]\nfault = [{ kind = 'extra-draw' }]",
    );
    let (folder, code) = (tempfile::tempdir().unwrap(), Code::parse(CODE).unwrap());
    let invite = Invite { address: address.to_string(), code, role: Role::Play(None), retry: Span::ZERO };
    let options = Options { desync_folder: Some(folder.path().into()), ..Options::default() };
    let joiner = Session::start(Plan::Join(invite), options).unwrap();
    assert_eq!(end_of(&joiner), end_of(&host));
    let files = crate::platform::files_in(folder.path()).unwrap();
    assert!(files.len() == 1 && files[0].to_string_lossy().ends_with("-2-a-b-c.jsonl.gz"), "{files:?}");
}

#[test]
fn a_paired_caller_is_cut_off_for_too_large_a_message_or_for_taking_no_place() {
    let (_host, address) = host("");
    let ping = Message::Ping { sent: Time::ZERO };
    let texts = [
        ("x", (32 << 20) - 20, true),
        ("x", 100 << 20, false),
        (",", 999_000, true),
        (",", 9_000_000, false),
    ];
    for (text, count, stays) in texts {
        let is_answered = with_raw_connection(address, async |mut sender, mut receiver| {
            let _ = (sender.send(&Message::Refuse(text.repeat(count))).await, sender.send(&ping).await);
            // The seats may come first.
            while let Ok(message) = receiver.receive().await {
                if matches!(message, Message::Pong { .. }) {
                    return true;
                }
            }
            false
        });
        assert_eq!(is_answered, stays, "{count} of {text}");
    }
    with_raw_connection(address, async |_sender, mut oldest| {
        let mut others = Vec::new();
        for _ in 0..32 {
            let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
            handshake::call(&mut stream, 0, CODE.as_bytes()).await.unwrap();
            others.push(stream);
        }
        // Silence alone would take 10 s.
        let closed = async { while oldest.receive().await.is_ok() {} };
        tokio::time::timeout(Duration::from_secs(5), closed).await.unwrap();
    });
}
