//! Tests that drive the app without a window, on real loopback sockets.

mod handset;
mod harness;
mod keeping;
mod listening;
mod setting_up;
mod timeline;

use super::feed::{self, Opening};
use super::state::App;
use crate::analysis::Quantity;
use crate::analysis::{Analysis, Line};
use crate::formats::profile::Profile;
use crate::model::settings::PacerKind;
use crate::model::units::Interval;
use crate::platform::tests::phone;
use crate::platform::{Hardware, Launcher};
use crate::run::live::{Code, Plan, Port, Session, Stage};
use eframe::egui::{Key, Modifiers, Role};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use harness::{Window, demo, playing, simulated, window, window_on};
use std::time::{Duration, Instant};

#[test]
fn it_opens_on_a_running_demo_with_all_four_plots_moving() {
    let mut app = demo();
    for seconds in [1.0, 2.0] {
        let lines = [
            Line::Of(Quantity::FrameInterval),
            Line::Of(Quantity::Drift),
            Line::Of(Quantity::RoundTrip),
            Line::Requested,
            Line::Achieved,
        ];
        app.until(|app| {
            let has = |lane: &crate::analysis::PeerPlots| {
                lines.iter().all(|&line| lane.line(line).last().is_some_and(|last| last.time > seconds))
            };
            app.analysis(|analysis| analysis.lanes().filter(|(_, lane)| has(lane)).count() == 2)
        });
    }
    for text in [
        "Frame interval, ms",
        "Drift, ms",
        "Round trips, ms",
        "Adjustments, %",
        "Measured, with these emulated: link",
    ] {
        assert!(app.says(text), "{text}");
    }
}

#[test]
fn two_apps_pair_and_each_slider_acts_on_both() {
    let (mut host, mut joiner) = (demo(), demo());
    host.click("Set up");
    host.fill(Role::TextInput, "Host on", "127.0.0.1:0");
    host.click("Host");
    host.until(|host| host.says("guest: not yet"));
    let invitation = host.ui.state().feed.session().unwrap().invitation().unwrap().clone();
    let (address, code) = (invitation.addresses[0].to_string(), invitation.code.to_string());
    assert!(host.says(&address) && host.says(&code));

    joiner.go(&["Set up", "Join"]);
    joiner.fill(Role::TextInput, "Host's address", &address);
    joiner.fill(Role::TextInput, "Code", if code == "000000" { "000001" } else { "000000" });
    joiner.click("Connect");
    joiner.until(|joiner| joiner.says("wrong code"));
    joiner.fill(Role::TextInput, "Code", &code);
    joiner.click("Connect");
    joiner.until(|joiner| joiner.says("guest (here)"));
    host.until(|host| host.says("host (here)"));

    joiner.slide("Command delay", 1.0);
    joiner.until(|joiner| joiner.segments().len() == 2);
    host.slide("Check cadence", 0.0);
    host.until(|host| host.segments().len() == 3);
    host.fill(Role::SpinButton, "Interval", "59,94");
    host.ui.key_press(Key::Enter);
    for app in [&mut host, &mut joiner] {
        app.click("Segments");
        app.until(|app| app.says("4. 59.94Hz, delay 30, check 1"));
        assert!(app.says("3. 60Hz, delay 30, check 1"), "before and after stand side by side");
        assert_eq!(
            ["Interval", "Command delay", "Check cadence"].map(|label| app.slider_value(label)),
            [59.94, 30.0, 1.0].map(Some)
        );
    }
    joiner.slide("Interval", 0.0);
    for app in [&mut joiner, &mut host] {
        app.until(|app| app.segments().len() == 5);
    }
    assert_eq!(host.segments(), joiner.segments());
    assert_eq!(host.segments()[4].1.interval, Interval::from_hz(10.0));

    joiner.click("Stop");
    host.until(|host| host.says("The run is over: it was stopped."));
}

#[test]
fn the_link_sliders_impair_a_real_link_and_say_so() {
    let mut app = playing("");
    app.until(|app| app.says("Measured, with nothing emulated"));
    app.ui.get_by_label("Emulated link impairment").click_accesskit();
    app.ui.run_steps(5);
    app.fill(Role::SpinButton, "Added delay", "40");
    app.ui.key_press(Key::Enter);
    app.until(|app| app.says("emulated: link impairment"));
    app.until(|app| {
        app.analysis(|analysis| {
            analysis.summary().segments[1].peers[0]
                .stats(Quantity::RoundTrip)
                .is_some_and(|stats| stats.p50 >= 80.0)
        })
    });
}

#[test]
fn a_click_on_the_field_is_a_command_that_waits_for_the_delay() {
    let mut app = playing("[[peer]]\npacer = 'vsync'\n[[peer]]");
    app.until(|app| app.says("Feel the delay"));
    assert!(app.says("asked 50 Hz, can reach 60 Hz") && app.says("vsync pacer (emulated)"));
    assert_eq!(app.analysis(|analysis| analysis.header().devices[0].refresh_hz), Some(120.0));
    app.ui.get_by_role_and_label(Role::Button, "Game field").click();
    let latency =
        |app: &Window| app.analysis(|analysis| analysis.summary().peers[0].stats(Quantity::CommandLatency));
    app.until(|app| latency(app).is_some());
    assert!(latency(&app).is_some_and(|stats| stats.count == 1 && stats.min > 120.0));
}

#[test]
fn a_desync_is_shown_and_its_saved_capture_opens() {
    let mut app = playing("fault = [{ kind = 'extra-draw', tick = 12 }]");
    app.until(|app| app.says("Desync on tick 12, in random_state, random_draws."));
    app.click("Save");
    let file = app.file("run-");

    app.click("Library");
    app.fill(Role::TextInput, "File", "missing.jsonl");
    app.click("Open the file");
    app.until(|app| app.says("missing.jsonl: cannot read it"));
    app.fill(Role::TextInput, "File", file.to_str().unwrap());
    app.click("Open the file");
    app.until(|app| app.ui.state().feed.session().is_none());
    app.click("Sliders");
    assert!(app.says("Desync on tick 12, in random_state") && app.says("Settings at the end"));
}

#[test]
fn a_hitch_is_one_click_from_its_cause_and_freezing_the_view_leaves_the_run_going() {
    let mut app = playing("event = [{ kind = 'freeze', peer = 'b', at = '300ms', for = '900ms' }]");
    let has_the_freeze = |app: &Window| {
        app.ui.state().view.incidents.worst_first.first().is_some_and(|worst| worst.lost().as_ms() > 800.0)
    };
    app.until(has_the_freeze);
    app.click("Worst incident");
    app.until(|app| app.says("The thread of b did not run for"));
    let (range, reached) = (app.ui.state().view.plots.axis.range(), app.analysis(Analysis::reached));
    app.until(|app| app.analysis(Analysis::reached) > reached);
    assert!(app.says("View frozen") && app.ui.state().view.plots.axis.range() == range);

    app.ui.key_press(Key::Escape);
    app.until(|app| app.says("Command delay"));
    app.click_at(app.place_in_time(0.8));
    app.until(|app| app.says("The thread of b did not run for"));
    app.click("Back to now");
    assert!(!app.says("View frozen"));
}

#[test]
fn it_goes_on_while_nothing_is_drawn_and_while_drawing_never_waits() {
    let mut app = playing("settings.interval = '60Hz'");
    app.until(|app| app.ui.state().view.status.stage == Stage::Running);
    let progress = |app: &Window| {
        let summary = app.ui.state().feed.session().unwrap().summary().unwrap();
        [summary.duration_ms / 1e3, summary.peers[1].ticks as f64, summary.peers[1].packets_sent as f64]
    };
    let mut last = progress(&app);
    for draws in [false, true] {
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(5) {
            if draws { app.ui.step() } else { std::thread::sleep(Duration::from_millis(100)) }
        }
        let now = progress(&app);
        let rates = [1, 2].map(|count| (now[count] - last[count]) / (now[0] - last[0]));
        assert!(rates.iter().all(|rate| (42.0..72.0).contains(rate)), "{rates:?}");
        last = now;
    }
}

#[test]
fn under_a_server_the_sliders_and_plots_are_those_of_the_buffer() {
    let mut app = playing("settings.protocol = 'server'\npeer = [{ plays = false }, {}]");
    app.until(|app| app.says("Protocol: server"));
    assert_eq!(app.slider_value("Buffer"), Some(2.0));
    assert!(!app.says("Command delay") && !app.says("Drift control"));
    app.slide("Buffer", 0.0);
    app.until(|app| app.segments().last().is_some_and(|(_, settings)| settings.margin_ticks() == 0));
}

#[test]
fn under_classic_a_slider_acts_on_both_and_a_commands_life_is_shown() {
    let mut app = playing("settings.protocol = 'classic'\npeer = [{ commands_at = [5] }, {}]");
    app.until(|app| app.says("Protocol: classic"));
    app.slide("Check cadence", 0.0);
    app.until(|app| {
        app.analysis(|analysis| {
            analysis.summary().segments.get(1).is_some_and(|segment| segment.peers[1].ticks > 0)
        })
    });
    app.click("Commands");
    app.until(|app| app.ui.query_all_by_label("run").count() == 2);
    let counts = ["issued", "answered", "agreed", "announced", "scheduled"]
        .map(|stage| app.ui.query_all_by_label(stage).count());
    assert_eq!((counts, app.says("The command of a, tick 5")), ([1, 1, 1, 2, 2], true));
}

#[test]
fn emulated_cocos_ios_asked_for_20_ms_gives_60_hz_and_the_app_says_why() {
    let mut app = playing(
        "settings = { protocol = 'classic', drift_control = 'off' }\npeer = [{ pacer = 'cocos-ios' }, {}]",
    );
    app.until(|app| app.analysis(|analysis| analysis.summary().peers[0].ticks > 90));
    let frame_ms =
        app.analysis(|analysis| analysis.summary().peers[0].stats(Quantity::FrameInterval)).unwrap().p50;
    assert!((15.5..18.0).contains(&frame_ms), "{frame_ms}");
    assert!(
        app.says("20 ms (50 Hz) requested, and 16.667 ms (60 Hz) achieved")
            && app.says("rounded down")
            && app.says("cocos-ios pacer (emulated)")
    );
}

#[test]
fn each_protocol_gets_a_column_and_can_be_run() {
    let mut app = simulated("duration=10s \n settings.interval=100ms \n link.delay=150ms", [1_280.0, 800.0]);
    app.go(&["Tune", "Protocols", "Compare the protocols"]);
    app.until(|app| app.says("The quickest is rollback over udp"));
    let left = |name: &str| app.place_of(&format!("Run {name} on loopback")).left();
    assert!(["strict", "classic", "server", "rollback"].map(left).is_sorted());
    assert!(app.says("everyone waits") && app.says("is corrected"));
    app.click("Run rollback on loopback");
    app.until(|app| app.says("Protocol: rollback") && app.says("The last rollback ran"));
}

#[test]
fn a_run_that_was_drawn_from_a_population_is_tuned_for_all_of_it() {
    let classes = "population=[{name='near', share='80%'}, {name='far', share='20%', link.delay='450ms'}]";
    let mut app =
        simulated(&format!("duration=3s \n settings.interval=500ms \n {classes}"), [1_280.0, 800.0]);
    app.go(&["Tune", "Find the best settings"]);
    app.until(|app| app.says("96.0% of matches are smooth"));
    assert!(app.says("By ping") && app.says("far"));
}

#[test]
fn the_probe_page_measures_every_pacer() {
    let mut app = demo();
    app.go(&["Set up", "Probe"]);
    app.click("Measure");
    app.until(|app| app.says("Clock step"));
    assert!(
        app.says("Display rate: 120 Hz")
            && app.says("cocos-win32 (emulated)")
            && app.says("precise (native)")
    );
}

#[test]
fn a_live_run_is_saved_as_a_profile_and_compared_with_another() {
    let mut app = playing("link.delay = '5ms'");
    app.until(|app| app.analysis(|analysis| analysis.summary().peers[1].ticks > 30));
    app.click("Compare");
    app.fill(Role::TextInput, "Name for the run on screen", "near / 5ms");
    app.click("Save as a timing profile");
    app.until(|app| app.says("Baseline: near-5ms.toml (measured"));
    assert!(app.says("Round trip, ms") && app.ui.state().is_running());

    let mut far = crate::analysis::timing_profile::tests::live_run("", 3, |_, _| Some(40.0));
    far.results.peers =
        crate::analysis::timing_profile::tests::timing("duration=3s \n link.delay=40ms", None).results.peers;
    std::fs::write(app.folder.path().join("far.toml"), far.to_toml(&[])).unwrap();
    app.click("Compare");
    app.click("far.toml");
    app.until(|app| app.says("Regression in far.toml"));
    assert!(app.says("round trip p50") && app.says("link delay") && !app.says("_ms"));
    app.click("Make baseline");
    assert!(app.says("Baseline: far.toml"));
    app.ui.get_all_by_label("Simulate").next().unwrap().click_accesskit();
    app.until(|app| app.says("Simulated in virtual time. Models: the observed link of b"));
}

#[test]
fn a_dropped_capture_is_plotted_and_scrubbed_and_two_are_compared() {
    #[derive(Debug)]
    struct Dropped(std::path::PathBuf);
    impl eframe::egui::DroppedFile for Dropped {
        fn path(&self) -> &std::path::Path {
            &self.0
        }
        fn bytes(&self) -> Result<Vec<u8>, String> {
            std::fs::read(&self.0).map_err(|error| error.to_string())
        }
    }
    let mut app = playing("");
    let drop_files = |app: &mut Window, names: &[&str]| {
        let files = names
            .iter()
            .map(|name| std::sync::Arc::new(Dropped(format!("tests/fixtures/{name}.jsonl.gz").into())) as _);
        app.ui.input_mut().dropped_files.extend(files);
    };
    drop_files(&mut app, &["capture-v1"]);
    app.until(|app| app.ui.state().feed.file().is_some());
    let whole = app.ui.state().view.plots.axis.range();
    app.slide("Place in the run", 0.7);
    let shown = app.ui.state().view.plots.axis.range();
    assert!(shown.contains(&(whole.end * 0.7)) && shown.start > whole.end / 2.0, "{shown:?} of {whole:?}");
    drop_files(&mut app, &["capture-v1", "capture-v1-classic"]);
    app.until(|app| app.says("Baseline: capture-v1.jsonl.gz") && app.says("settings protocol"));
}

#[test]
fn a_recommendation_is_found_while_the_run_goes_on_and_is_measured_once_applied() {
    let mut app =
        playing("link.delay = '30ms'\nsettings.interval = '40ms'\npeer = [{ commands_per_second = 20 }, {}]");
    app.until(|app| app.analysis(|analysis| analysis.summary().peers[1].ticks > 50));
    app.click("Recommend");
    app.until(|app| app.says("There is too little data"));
    assert!(app.ui.state().is_running() && app.says("seeds that the search did not see"));
    app.click("Apply");
    app.until(|app| app.says("predicted") && app.says("measured, 1 s"));
    assert!(
        matches!(app.segments()[..], [_, (_, settings)] if settings.delay_ticks != 10),
        "{:?}",
        app.segments()
    );
}

#[test]
fn the_ticks_around_a_desync_are_stepped_through_side_by_side() {
    let mut app = playing("fault = [{ kind = 'uninitialised', tick = 12 }]");
    app.until(|app| app.says("The run is being kept in") && app.says("Desync on tick 12"));
    app.until(|app| app.analysis(|analysis| analysis.summary().peers.iter().all(|peer| peer.ticks > 20)));
    app.click("Step through it");
    app.until(|app| app.says("After tick 12, 1 field differs."));
    assert!(app.says("Likely kind: uninitialised") && app.says("b diverged") && app.says(".goal_y"));
    let worlds = ["The world of a", "The world of b"].map(|title| app.ui.get_by_label(title).rect());
    assert!(worlds[0].right() < worlds[1].left());
    app.click("Back");
    assert!(app.says("After tick 11 the states agree."));
    app.click("Forward");
    app.click("Forward");
    assert!(app.says("After tick 13, "));

    app.click("Shrink");
    app.until(|app| app.says("Saved as ") && app.says("the shrunk profile gives a desync"));
    let mut files = app.folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let repro = files.find(|path| path.file_name().unwrap().to_string_lossy().starts_with("repro-")).unwrap();
    assert!(crate::run::sim::simulate(&feed::load_profile(&repro).unwrap()).desync.is_some());
}

/// Starts a host with no app, whose pairing code is 102938.
fn hosting(profile: &str, address: std::net::SocketAddr) -> Session {
    let (profile, port) = (Profile::from_toml(profile).unwrap(), Port::open(address).unwrap());
    Session::start(
        Plan::Host { profile, port, code: Code::parse("102938").unwrap(), wait: None },
        Default::default(),
    )
    .unwrap()
}

#[test]
fn when_the_window_fails_the_run_is_ended_and_saved_whole() {
    let mut window = demo();
    window.until(|window| window.ui.state().view.summary.as_ref().is_some_and(|run| run.peers[0].ticks > 20));
    let nothing = App::new(
        Opening::Compare(Vec::new()),
        Hardware::default(),
        Default::default(),
        "".into(),
        Launcher::start(),
    );
    let app = std::mem::replace(window.ui.state_mut(), nothing);
    let Err(error) = super::window::after_window(Some(app), Err(Box::new("a panic"))) else { panic!() };
    let words = error.to_string();
    let path = &crate::tools::open::files_in(window.folder.path()).unwrap()[0];
    assert!(words.contains(&path.display().to_string()), "{words}");
    let run = crate::tools::open::load_run(path, Default::default()).unwrap();
    assert!(run.warnings.is_empty() && run.timing.results.is_complete());
}

#[test]
fn a_panic_in_a_background_job_is_shown_as_an_error() {
    let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 800.0]);
    app.ui.state_mut().in_background(|| panic!("a bug in the job"));
    app.until(|app| app.says("stepgauge has failed inside; please report it"));
    assert!(!app.ui.state().is_working());
}

#[derive(Default)]
struct MemoryStorage(std::collections::BTreeMap<String, String>);

impl eframe::Storage for MemoryStorage {
    fn get_string(&self, key: &str) -> Option<String> {
        self.0.get(key).cloned()
    }
    fn set_string(&mut self, key: &str, value: String) {
        self.0.insert(key.into(), value);
    }
    fn remove_string(&mut self, key: &str) {
        self.0.remove(key);
    }
    fn flush(&mut self) {}
}

#[test]
fn the_theme_and_the_last_host_are_remembered_and_the_code_is_not() {
    use eframe::egui::{Theme, ThemePreference};
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, mut first, mut kept) =
        (silent.local_addr().unwrap().to_string(), demo(), MemoryStorage::default());
    first.ui.ctx.set_theme(ThemePreference::System);
    first.ui.run_steps(2);
    first.click("Theme: system");
    assert_eq!(super::theme::palette().screen, eframe::egui::Color32::WHITE);
    first.go(&["Set up", "Join"]);
    first.fill(Role::TextInput, "Host's address", &format!("stepgauge://{address}?code=987654"));
    first.click("Connect");
    super::memory::save(&mut kept, &first.ui.ctx, first.ui.state());
    drop(silent);
    assert!(!format!("{:?}", kept.0).contains("987654"));

    let mut second = demo();
    let ctx = second.ui.ctx.clone();
    super::memory::restore(&kept, &ctx, second.ui.state_mut());
    second.go(&["Set up", "Join"]);
    assert_eq!(ctx.theme(), Theme::Light);
    assert_eq!(second.ui.get_by_role_and_label(Role::TextInput, "Host's address").value(), Some(address));
}
