//! Matches that are driven from loops of different rates, over a simulated link.

use super::*;
use crate::game::plugin::tests::Counter;

/// Plays a match over a simulated link, and returns each player's side. `keys` is TOML that is added to the
/// profile, and `hz` has each player's frame rate. Every player issues a command on every tenth frame, except in
/// the last 2 s.
fn play(keys: &str, hz: &[f64], seconds: i64, games: impl Fn(usize) -> Counter) -> Vec<Match<Counter>> {
    let profile = Profile::from_toml(&format!(
        "settings = {{ interval = '60Hz', delay_ticks = 8, timeout = '5s' }}\n{keys}"
    ))
    .unwrap();
    play_profile(&profile, hz, seconds, games)
}

fn play_profile(
    profile: &Profile,
    hz: &[f64],
    seconds: i64,
    games: impl Fn(usize) -> Counter,
) -> Vec<Match<Counter>> {
    let mut all: Vec<_> =
        (0..hz.len()).map(|player| Match::new(profile, player, games(player)).unwrap()).collect();
    let mut network = profile.network();
    let mut flying = Vec::<(Time, usize, usize, Vec<u8>)>::new();
    let mut frames = vec![0_u32; hz.len()];
    for now in (0..seconds * 1_000).map(|ms| Time::after_start(Span::millis(ms))) {
        // The players' clocks are 1,000 s apart.
        let shown = |player: usize| (now.since_start() + Span::secs(1_000 * player as i64)).to_duration();
        for (_, from, to, datagram) in flying.extract_if(.., |each| each.0 <= now) {
            all[to].receive(shown(to), from, &datagram);
        }
        for (player, side) in all.iter_mut().enumerate() {
            if now.as_secs() * hz[player] < f64::from(frames[player]) {
                continue;
            }
            frames[player] += 1;
            if frames[player].is_multiple_of(10) && now.as_secs() < (seconds - 2) as f64 {
                side.issue(&frames[player].to_le_bytes()).unwrap();
            }
            let send = |to, datagram: &[u8]| {
                let delays = network.carry(now, PeerId(player), PeerId(to), datagram.len());
                flying.extend(delays.map(|delay| (now + delay, player, to, datagram.to_vec())));
            };
            side.update(|| shown(player), send);
        }
    }
    all
}

#[test]
fn loops_of_different_rates_keep_real_time_and_run_every_command_once() {
    let keys = "link = { delay = '20ms', jitter = '10ms', loss = '5%' }\npeer = [{}, {}, {}]";
    for side in play(keys, &[144.0, 60.0, 30.0], 22, |_| Counter::default()) {
        assert_eq!((side.state(), side.desync()), (MatchState::Playing, None));
        assert!((1_300..=1_325).contains(&side.ticks()), "{}", side.ticks());
        assert_eq!(side.game().commands, (144 + 60 + 30) * 2);
    }
}

#[test]
fn under_rollback_the_game_is_loaded_and_every_command_still_counts_once() {
    let keys = "link = { delay = '190ms', jitter = '10ms', loss = '5%' }";
    let guessing = Profile::from_toml(&format!(
        "settings = {{ interval = '60Hz', protocol = 'rollback', window_ticks = 20 }}\n{keys}"
    ));
    for side in play_profile(&guessing.unwrap(), &[60.0, 144.0], 12, |_| Counter::default()) {
        assert_eq!(
            (side.state(), side.desync(), side.game().commands),
            (MatchState::Playing, None, 60 + 144)
        );
        assert!((700..=725).contains(&side.ticks()), "{}", side.ticks());
    }
}

#[test]
fn a_desync_a_pause_a_time_out_and_a_departure_are_told() {
    let sides = play("", &[60.0; 2], 3, |player| Counter {
        slips_at: (player == 1).then_some(100),
        ..Counter::default()
    });
    assert!(sides.iter().all(|side| side.desync() == Some(105)));
    let outage = "event = [{ kind = 'outage', at = '1s', peer = 'b' }]";
    let host = |keys: &str, hz: &[f64], seconds| play(keys, hz, seconds, |_| Counter::default()).remove(0);
    assert_eq!(host(outage, &[60.0; 2], 4).state(), MatchState::Paused { waiting_for: 1 });
    assert_eq!(host(outage, &[60.0; 2], 8).state(), MatchState::TimedOut);
    let of_three =
        play(&format!("{outage}\npeer = [{{}}, {{}}, {{}}]"), &[60.0; 3], 9, |_| Counter::default());
    assert!(of_three[0].left_at(1).is_some() && of_three[0].left_at(1) == of_three[2].left_at(1));
    assert_eq!([0, 2].map(|player| of_three[player].state()), [MatchState::Playing; 2]);
}

#[test]
fn every_player_is_told_which_joiner_the_match_waits_for() {
    for trouble in [
        "event = [{ kind = 'outage', at = '1s', peer = 'b' }]\npeer = [{}, {}, {}, {}]",
        "peer = [{}, { down = { loss = '100%' } }, {}, {}]",
    ] {
        let sides = play(trouble, &[60.0; 4], 4, |_| Counter::default());
        assert_eq!([0, 2, 3].map(|player| sides[player].state()), [MatchState::Paused { waiting_for: 1 }; 3]);
    }
    let short = "event = [{ kind = 'outage', at = '1s', for = '2s', peer = 'b' }]\npeer = [{}, {}, {}]";
    assert!(
        play(short, &[60.0; 3], 4, |_| Counter::default())
            .iter()
            .all(|side| side.state() == MatchState::Playing)
    );
}

#[test]
fn a_slow_loop_times_out_on_time() {
    for hz in [10.0, 2.0] {
        let state = |seconds| {
            play("event = [{ kind = 'outage', at = '3s' }]", &[hz; 2], seconds, |_| Counter::default())[0]
                .state()
        };
        assert_eq!(
            [state(7), state(9)],
            [MatchState::Paused { waiting_for: 1 }, MatchState::TimedOut],
            "{hz} Hz"
        );
    }
}

#[test]
fn drift_control_works_in_a_slow_loop() {
    let profile = Profile::from_toml("settings = { interval = '60Hz', delay_ticks = 120 }").unwrap();
    let mut sides = [0, 1].map(|player| Match::new(&profile, player, Counter::default()).unwrap());
    // Over a minute, the second player's clock gains 36 ticks.
    let shown = |player: usize, ms: u64| Duration::from_micros(ms * (1_000 + 10 * player as u64));
    for ms in (0..60_000).step_by(100) {
        for player in [0, 1] {
            let mut sent = Vec::new();
            sides[player].update(|| shown(player, ms), |_, datagram| sent.push(datagram.to_vec()));
            for datagram in &sent {
                sides[1 - player].receive(shown(1 - player, ms), player, datagram);
            }
        }
    }
    assert!(sides[0].ticks().abs_diff(sides[1].ticks()) <= 8, "{:?}", sides.map(|side| side.ticks()));
}

#[test]
fn a_frozen_process_does_not_take_the_others_for_silent() {
    let mut side = Match::new(&Profile::plain(), 0, Counter::default()).unwrap();
    for ms in [0, 16, 32, 20_000, 20_016, 40_000, 40_016] {
        side.update(|| Duration::from_millis(ms), |_, _| {});
    }
    assert_ne!(side.state(), MatchState::TimedOut);
}

#[test]
fn what_is_not_of_the_match_is_refused() {
    let mut side = Match::new(&Profile::plain(), 1, Counter::default()).unwrap();
    assert!([0, 1, 9].iter().all(|&from| !side.receive(Duration::ZERO, from, &[0xff; 40])));
    assert!(side.issue(&[]).is_err() && side.issue(&[0; 1_025]).is_err());
    assert!(Match::new(&Profile::plain(), 2, Counter::default()).is_err());
}

#[test]
fn each_error_has_its_kind() {
    let open = |profile: &Profile, player| Match::new(profile, player, Counter::default());
    let classic = Profile::from_toml("settings.protocol = 'classic'").unwrap();
    assert_eq!(open(&classic, 0).err().unwrap().kind(), MatchErrorKind::UnsupportedProtocol);
    assert_eq!(open(&Profile::plain(), 2).err().unwrap().kind(), MatchErrorKind::NoSuchPlayer);
    let mut side = open(&Profile::plain(), 0).unwrap();
    assert_eq!(side.issue(&[]).unwrap_err().kind(), MatchErrorKind::CommandLength);
    for _ in 0..MAX_WAITING {
        side.issue(b"x").unwrap();
    }
    assert_eq!(side.issue(b"x").unwrap_err().kind(), MatchErrorKind::QueueFull);
}

#[test]
fn a_restarted_client_takes_its_seat_back_and_fast_forwards() {
    for transport in ["udp", "kcp", "tcp"] {
        let keys = "peer = [{ plays = false }, {}, {}]\n[settings]\nprotocol = 'server'\ninterval = '30Hz'";
        let profile = Profile::from_toml(&format!("{keys}\ntransport = '{transport}'")).unwrap();
        let start = |player| Match::new(&profile, player, Counter::default()).unwrap();
        let mut sides = [0, 1, 2].map(start);
        assert_eq!(sides[0].issue(b"x").unwrap_err().kind(), MatchErrorKind::NotPlaying);
        let mut issued = 0;
        for frame in 0..1_500 {
            let is_dead = |player: usize| player == 1 && (600..1_200).contains(&frame);
            let now = Duration::from_micros(16_667 * frame);
            if frame == 1_200 {
                assert_eq!(sides[2].readmit(1).unwrap_err().kind(), MatchErrorKind::CannotRejoin);
                sides[0].readmit(1).unwrap();
                sides[1] = start(1);
            }
            for player in (0..3).filter(|&player| !is_dead(player)) {
                if player > 0 && frame % 10 == 0 && frame < 1_400 {
                    sides[player].issue(b"move").unwrap();
                    issued += 1;
                }
                let mut sent = Vec::new();
                sides[player].update(|| now, |to, datagram| sent.push((to, datagram.to_vec())));
                for (to, datagram) in sent.into_iter().filter(|(to, _)| !is_dead(*to)) {
                    sides[to].receive(now, player, &datagram);
                }
            }
        }
        for side in &sides {
            assert_eq!(
                (side.state(), side.desync(), side.game().commands),
                (MatchState::Playing, None, issued)
            );
            assert!((745..=751).contains(&side.ticks()), "{transport}: {}", side.ticks());
            assert_eq!(side.waiting, 0);
        }
    }
}
