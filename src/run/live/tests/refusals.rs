//! Tests of which devices a host refuses, and of what a paired device may not do.

use super::*;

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
            .contains(&format!("wire version 99, and this build speaks wire version {}", WIRE_VERSION))
    );

    let (host, address) = host("");
    let (mut future_joiner, mut answer) = (TcpStream::connect(address).unwrap(), [0; 11]);
    future_joiner.write_all(&greeting).unwrap();
    future_joiner.read_exact(&mut answer).unwrap();
    assert_eq!(answer[9..], WIRE_VERSION.to_be_bytes());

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
        if datagram.len() > ENVELOPE_BYTES && meddled < 20 {
            meddled += 1;
            let mut altered = datagram.to_vec();
            altered[meddled % datagram.len()] ^= 1;
            for bytes in [datagram, &altered, &datagram[..3], &[1; 1_500]] {
                stranger.send_to(bytes, address).unwrap();
            }
        }
    });
    let (_joiner, summary) = (join(relay.address), end_of(&host));
    assert_whole_and_in_step(&summary, EndReason::Duration);
    assert_eq!(
        summary.peers[0].refused_datagrams,
        crate::model::event::Refused { malformed: 40, replayed: 20, stranger: 20 }
    );
    assert_eq!(
        summary.peers[1].loss_share,
        Some(0.0),
        "a replay from elsewhere did not draw the replies there"
    );
}

/// This test runs only on Linux. It needs a second loopback address, and other systems do not treat all of 127.0.0.0/8
/// as loopback.
#[cfg(target_os = "linux")]
#[test]
fn a_flood_of_guesses_and_idle_calls_from_one_address_keeps_nobody_else_out() {
    let (host, address) = host("duration = '300ms'");
    let joiner =
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let (guessed, mut guesses) = tokio::sync::mpsc::unbounded_channel();
            for index in 0..200 {
                let socket = tokio::net::TcpSocket::new_v4().unwrap();
                socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
                let mut stream = socket.connect(address).await.unwrap();
                let guessed = guessed.clone();
                tokio::spawn(async move {
                    if index % 2 == 0 {
                        let _ = guessed
                            .send(handshake::call(&mut stream, Purpose::Pair, b"000000").await.is_ok());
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
            let got_in: Vec<_> = std::iter::from_fn(|| guesses.try_recv().ok()).collect();
            assert!(!got_in.is_empty() && !got_in.contains(&true), "{got_in:?}");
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
    for (purpose, password) in [
        (Purpose::Pair, "000002"),
        (Purpose::Reconnect(Ticket(1)), CODE),
        (Purpose::Reconnect(Ticket(2)), CODE),
    ] {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
            assert!(handshake::call(&mut stream, purpose, password.as_bytes()).await.is_err());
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
    let invite = Invite {
        address: address.to_string(),
        also: Vec::new(),
        code,
        role: Role::Play(None),
        retry: Span::ZERO,
    };
    let options = Options { finding_folder: Some(folder.path().into()), ..Options::default() };
    let joiner = Session::start(Plan::Join(invite), options).unwrap();
    assert_eq!(end_of(&joiner), end_of(&host));
    let files = crate::tools::open::files_in(folder.path()).unwrap();
    assert!(files.len() == 1 && files[0].to_string_lossy().ends_with("-2-a-b-c.jsonl.gz"), "{files:?}");
}

#[test]
fn a_paired_caller_is_cut_off_for_too_large_a_message_or_for_taking_no_place() {
    let (_host, address) = host("");
    let ping = Message::Routine(Routine::Ping { sent: Time::ZERO, last_round_trip: None });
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
                if matches!(message, Message::Routine(Routine::Pong { .. })) {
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
            handshake::call(&mut stream, Purpose::Pair, CODE.as_bytes()).await.unwrap();
            others.push(stream);
        }
        // Silence alone would take 10 s.
        let closed = async { while oldest.receive().await.is_ok() {} };
        tokio::time::timeout(Duration::from_secs(5), closed).await.unwrap();
    });
}
