use super::*;
use crate::model::settings::Settings;
use crate::model::units::{Interval, PeerId, Span, Tick};

const FULL: &str = include_str!("../../../tests/fixtures/profile-v1.toml");

fn error(text: &str, sets: &[&str]) -> String {
    let overrides: Vec<_> = sets.iter().map(|set| Override::set(set).unwrap()).collect();
    Source::from_text("wifi.toml", text).parse(&overrides).unwrap_err().to_string()
}

#[test]
fn an_empty_profile_is_two_perfect_peers() {
    let profile = Profile::from_toml("").unwrap();
    assert_eq!(profile.peers.iter().map(|peer| &peer.name).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!((profile.settings, profile.seed, profile.duration), (Settings::default(), 1, None));
    assert!(!profile.impairs());
}

#[test]
fn every_built_in_profile_and_the_version_1_fixture_read_back_as_stored() {
    for (name, text) in BUILT_IN.into_iter().chain([("fixture", FULL)]) {
        let profile = Source::from_text(name, text).parse(&[]).unwrap();
        let stored = serde_json::to_string(&profile).unwrap();
        assert_eq!(serde_json::from_str::<Profile>(&stored).unwrap(), profile, "{name}");
    }
    assert_eq!(std::fs::read_dir("profiles").unwrap().count(), BUILT_IN.len());
}

#[test]
fn the_version_1_fixture_means_what_it_says() {
    let profile = Profile::from_toml(FULL).unwrap();
    assert_eq!(profile.settings.interval, Interval::from_hz(59.94));
    assert_eq!(profile.peers[1].ends.up.delay(), Span::millis(30));
    assert_eq!(profile.peers[0].work, Span::micros(2500));
    assert_eq!((profile.events[4].change.delay_ticks, profile.faults[0].peer), (Some(4), PeerId(1)));
}

#[test]
fn an_error_names_the_file_the_line_the_key_and_the_range() {
    for (text, expected) in [
        (
            "\n[link]\nloss = '120%'",
            r#"wifi.toml, line 3: link.loss: "120%" is out of range; give a share from "0%" to "100%""#,
        ),
        (
            "[settings]\ncheck_ticks = 0",
            "line 2: settings.check_ticks: 0 is out of range; give a whole number from 1 to 10000",
        ),
        (
            "[settings]\ndelay_tick = 3",
            r#"line 2: settings.delay_tick: unknown key; did you mean "delay_ticks"?"#,
        ),
        ("[settings]\ninterval = '0Hz'", r#"give a time from "0.25ms" to "10s", or a rate"#),
        ("[settings]\ndelay_ticks = 2.5", "2.5 is not a whole number"),
        ("[link]\ndelay = 15", "link.delay: 15 has no unit"),
        ("[link]\ndelay = '-5ms'", "is out of range"),
        ("[link]\nburst = nan", "link.burst: nan is not a number"),
        ("[link]\ndelay = 15ms", "line 2: `delay = 15ms` is not TOML"),
        (
            "[[peer]]\n[[peer]]\nname = 'tv'\npacer = 'vsinc'",
            r#"line 4: peer.tv.pacer: "vsinc" is unknown; did you mean "vsync"?"#,
        ),
        ("[[peer]]\nname = 'b'\n[[peer]]", r#"two peers are called "b""#),
        ("[[peer]]", "give from 2 to 16"),
        ("[[peer]]\n[[peer]]\nplays = false", "line 3: peer.2.plays: only the first"),
        ("settings.protocol = 'classic'\n[[peer]]\nplays = false\n[[peer]]", "every peer plays"),
        ("[settings]\nprotocol = 'classic'\ntransport = 'kcp'", "line 3: settings.transport"),
        ("[settings]\ntransport = 'quic'", r#""quic" is unknown"#),
        ("[settings]\nbuffer_ticks = -1", r#""auto""#),
        ("[settings]\nwindow_ticks = 0", "from 1 to 250"),
        (
            "[[population]]\nshare = '60%'\n[[population]]\nname = '4G'\nshare = '30%'",
            "line 5: population.4G.share: the shares of the classes add up to 90%; change them",
        ),
        ("[[population]]\nname = 'all'", "line 1: population.all.share: is missing"),
        ("[[population]]\nshare = '100%'\nplays = false", "line 3: population.1.plays: unknown key"),
        (
            "[[population]]\nshare = '100%'\nfrom = 'a.toml'",
            "line 3: population.1.from: this profile cannot refer",
        ),
        (
            "[[peer]]\nclass = 'x'\n[[peer]]\n[[population]]\nshare = '100%'",
            "line 2: peer.1.class: there is no such class",
        ),
        ("[settings]\nredundancy = 0", r#""all""#),
        ("[settings]\ncatch_up = 'drian'", r#""drain""#),
        ("[[event]]\nkind = 'set'\nsettings = { transport = 'tcp' }", "cannot change during a run"),
        ("[peer]", "begin each one with [[peer]]"),
        ("\n[[event]]\nat = '1s'", "line 2: event.1.kind: is missing"),
        ("[[event]]\nkind = 'set'\nsettings = { timeout = '1s' }", "cannot change during a run"),
        ("[[fault]]\nkind = 'extra-draw'\npeer = 'c'", r#"fault.1.peer: "c" is unknown"#),
        ("version = 2\nnew_key = 1", "2 is newer than this stepgauge"),
    ] {
        assert!(error(text, &[]).contains(expected), "{text}: {}", error(text, &[]));
    }
}

#[test]
fn an_error_has_a_kind_to_match_on() {
    use ProfileErrorKind::*;
    for (text, kind) in [
        ("delay = 15ms", Syntax),
        ("version = 2", NewerVersion),
        ("settings.delay_tick = 3", UnknownKey),
        ("[[event]]", MissingKey),
        ("[[observed.link]]", MissingKey),
        ("link.loss = '120%'", InvalidValue),
        ("settings.delay_ticks = -1", InvalidValue),
    ] {
        assert_eq!(Profile::from_toml(text).unwrap_err().kind(), kind, "{text}");
    }
    assert_eq!(Source::built_in("nothing").err().unwrap().kind(), Unreadable);
    assert_eq!(Override::set("seed").unwrap_err().kind(), InvalidOverride);

    let kind_with = |set| Source::from_text("", "").parse(&[Override::set(set).unwrap()]).unwrap_err().kind();
    assert_eq!(kind_with("peer.phone.work=1ms"), InvalidOverride);
    assert_eq!(kind_with("link.loss=2"), InvalidValue);
}

#[test]
fn a_planted_fault_cannot_be_run_with_another_game() {
    struct Empty;
    impl crate::Game for Empty {
        fn command(&mut self, _player: usize, _bytes: &[u8]) {}
        fn step(&mut self, _tick: u64, _interval: std::time::Duration) {}
        fn save(&self, _out: &mut Vec<u8>) {}
        fn load(&mut self, _saved: &[u8]) {}
        fn fields(&self, _fields: &mut crate::Fields) {}
    }
    let game = crate::Plugin::new("empty", "1", |_seed, _players| Empty);
    let profile = Profile::from_toml("[[fault]]\nkind = 'extra-draw'").unwrap();
    assert_eq!(profile.with_game(&game).unwrap_err().kind(), ProfileErrorKind::Game);
}

#[test]
fn overrides_reach_any_key_and_take_the_blame_for_their_own() {
    let sets = [
        "settings.delay_ticks=4",
        "peer.b.work=8ms",
        "peer.b.up.loss=1,5%",
        "peer.a.commands_at=[1, 2]",
        "name=7",
    ];
    let profile = Source::from_text("", "").parse(&sets.map(|set| Override::set(set).unwrap())).unwrap();
    assert_eq!((profile.settings.delay_ticks, profile.peers[1].work), (4, Span::millis(8)));
    assert_eq!(profile.peers[1].ends.up.loss().percent(), 1.5);
    assert_eq!(profile.peers[0].habits.commands_at, [Tick(1), Tick(2)]);

    assert!(error("", &["link.loss=2"]).starts_with("--set link.loss=2: link.loss: "));
    assert!(
        error("", &["setings.delay_ticks=2"])
            .starts_with("--set setings.delay_ticks=2: setings: unknown key")
    );
    assert!(error("", &["peer.phone.work=1ms"]).contains("no peer \"phone\""));
    assert!(error("seed = -1", &["link.loss=2%"]).starts_with("wifi.toml, line 1: seed"));
}

#[test]
fn files_from_windows_editors_read_the_same() {
    let text = "name = \"Café\"\r\n[link]\r\ndelay =\u{a0}\"2,5 ms\"\r\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let ansi = encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    for bytes in
        [format!("\u{feff}{text}").into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), ansi]
    {
        let profile = Source::read("p", bytes.as_slice()).unwrap().parse(&[]).unwrap();
        assert_eq!((profile.name.as_deref(), profile.link.both.delay()), (Some("Café"), Span::micros(2500)));
    }
}

#[test]
fn a_written_profile_takes_the_other_protocol_with_its_own_drift_control() {
    let mut profile = Profile::from_toml("observed.seen = '9s'").unwrap();
    for (protocol, control) in [("classic", "slow-only"), ("strict", "smooth")] {
        profile = Source::of("", &profile)
            .parse(&[Override::set(&format!("settings.protocol={protocol}")).unwrap()])
            .unwrap();
        assert_eq!(profile.settings.drift_control.to_string(), control);
    }
}
