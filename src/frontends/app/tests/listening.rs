//! The app as a listener for a game that streams to it.

use super::*;
use crate::run::live::ListenedGame;

/// Starts listening on loopback from the Listen page, and returns the link.
fn start_listening(window: &mut Window) -> String {
    window.go(&["Set up", "Listen"]);
    window.fill(Role::TextInput, "Listen on", "127.0.0.1:0");
    window.click("Start listening");
    window.until(|window| window.says("Waiting for your game"));
    window.ui.state().feed.session().unwrap().links()[0].clone()
}

#[test]
fn the_slider_moves_the_game_and_the_next_match_follows_by_itself() {
    let mut window = demo();
    let link = start_listening(&mut window);
    let game = ListenedGame::start(&link, true);
    window.until(|window| window.says("Tune your game") && !window.says("The sliders are off"));
    window.slide("Command delay", 0.5);
    window.until(|window| window.segments().len() == 2);
    let (tick, settings) = window.segments()[1];
    assert_ne!(settings.delay_ticks, 3);
    window.click("Mark");
    window.fill(Role::TextInput, "Note", "felt it");
    window.click("Add the mark");
    let marks = |window: &Window| {
        let all = window.analysis(|analysis| analysis.summary().marks);
        all.into_iter().filter(|mark| mark.text.contains("felt it")).collect::<Vec<_>>()
    };
    window.until(|window| !marks(window).is_empty());
    let mark = marks(&window).remove(0);
    assert_eq!(mark.text, "from the listener: felt it");
    assert!(
        mark.at_ms > 500.0 && mark.at_ms < window.analysis(Analysis::reached).as_secs() * 1e3 + 1_000.0,
        "{mark:?}"
    );
    game.slips.store(true, std::sync::atomic::Ordering::Relaxed);
    window.until(|window| window.says("Desync on tick"));
    assert_eq!(game.finish().1, [(tick, settings.delay_ticks); 2]);
    window.until(|window| window.says("Still listening"));

    let game = ListenedGame::start(&link, false);
    window.until(|window| window.says("The sliders are off, because player 1 does not call poll_settings."));
    assert_eq!(window.segments().len(), 1);
    game.finish();
}

#[test]
fn the_link_sliders_act_on_the_proxy_and_are_marked_on_the_games_timeline() {
    let [client, server] = [(); 2].map(|()| std::net::UdpSocket::bind("127.0.0.1:0").unwrap());
    server.set_read_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
    let mut window = window(Opening::Compare(Vec::new()), [1_280.0, 1_200.0]);
    window.go(&["Set up", "Listen", "Start the proxy"]);
    window.until(|window| window.says("no usable port"));
    window.fill(Role::TextInput, "Clients connect to", "0");
    window.fill(Role::TextInput, "The game's server", &server.local_addr().unwrap().to_string());
    window.click("Start the proxy");
    window.until(|window| window.says("No client has come"));
    let route = window.ui.get_by_label_contains("Forwarding from").value().unwrap();
    let game = ListenedGame::start(&start_listening(&mut window), true);
    window.until(|window| window.says("Tune your game"));
    window.click("Up");
    window.slide("Added delay", 0.9);
    let began = std::time::Instant::now();
    client.send_to(b"tick", route.split(' ').nth(2).unwrap()).unwrap();
    assert_eq!(server.recv(&mut [0; 8]).unwrap(), 4);
    assert!(began.elapsed().as_millis() >= 150);
    let marks = |window: &Window| window.analysis(|analysis| analysis.summary().marks);
    window.until(|window| {
        marks(window).iter().any(|mark| mark.text.contains("proxy: added delay up 0 ms → 1"))
    });
    game.finish();
}

#[test]
fn the_token_stays_the_same_from_one_start_to_the_next() {
    let mut window = demo();
    let [first, second] =
        [(); 2].map(|()| start_listening(&mut window).rsplit('/').next().unwrap().to_owned());
    assert!(first == second && first.len() >= 22, "{first} and {second}");
}
