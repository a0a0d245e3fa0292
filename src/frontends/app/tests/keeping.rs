//! Saving, exporting, marking and reporting a run, and never losing one.

use super::*;
use crate::frontends::app::action::Action;
use crate::frontends::app::dispatch::chosen_files;
use crate::frontends::app::page::Page;
use crate::tools::{desync, open};

fn after_some_ticks(profile: &str) -> Window {
    let mut app = playing(profile);
    app.until(|app| app.ui.state().view.summary.as_ref().is_some_and(|run| run.peers[1].ticks > 10));
    app
}

#[test]
fn a_wrong_code_leaves_the_run_going() {
    let (host, mut app) = (hosting("", ([127, 0, 0, 1], 0).into()), after_some_ticks(""));
    app.go(&["Set up", "Join"]);
    app.fill(Role::TextInput, "Host's address", &host.invitation().unwrap().addresses[0].to_string());
    app.fill(Role::TextInput, "Code", "000000");
    app.click("Connect");
    app.until(|app| app.says("wrong code"));
    assert!(app.ui.state().is_running() && app.ui.state().feed.session().unwrap().is_on_loopback());
}

#[test]
fn a_run_that_another_replaces_is_in_the_library_with_its_verdict() {
    let mut app = after_some_ticks("name = 'the first'");
    app.go(&["Set up", "Simulate"]);
    let name = open::file_name(&app.file("run-"));
    app.click("Library");
    app.until(|app| app.says("2 peers, 20ms, delay 10, the first") && app.says("a simulation, not saved"));
    app.click("Dismiss");
    app.click_at(app.ui.get_by_label(&name).rect().center());
    app.until(|app| app.ui.state().feed.file().is_some());
}

#[test]
fn the_untouched_demo_is_not_saved() {
    let mut app = demo();
    app.until(|app| app.says("Plots over time"));
    app.go(&["Set up", "Simulate"]);
    app.until(|app| app.says("Simulated in virtual time") && !app.ui.state().is_working());
    assert!(open::files_in(app.folder.path()).unwrap().is_empty());
}

#[test]
fn no_control_moves_on_a_save_an_error_or_the_end_of_the_run() {
    let mut app = after_some_ticks("");
    let places = |app: &Window| {
        (
            ["Save", "Mark", "Sliders", "All", "Segments"].map(|button| app.place_of(button)),
            app.ui.get_by_label("Plots over time").rect(),
        )
    };
    let (before, stop) = (places(&app), app.place_of("Stop"));
    app.click("Save");
    app.until(|app| app.says("Saved as "));
    assert_eq!(places(&app), before);
    app.ui.state_mut().perform(Action::OpenFiles(vec!["missing.jsonl".into()]));
    app.until(|app| app.says("cannot read it"));
    app.click("Stop");
    app.until(|app| app.says("The run is over"));
    assert_eq!((places(&app), app.place_of("Restart")), (before, stop));
    app.click("Restart");
    app.until(|app| app.ui.state().is_running());
}

#[test]
fn a_finished_save_leaves_the_page_alone_and_shows_in_compare() {
    let mut app = after_some_ticks("");
    app.ui.state_mut().perform(Action::SaveTimingProfile { name: "kept".into(), segment: None });
    app.until(|app| app.says("Saved as "));
    assert_eq!(app.ui.state().page, Page::Timeline);
    app.go(&["Compare", "Save"]);
    let name = open::file_name(&app.file("run-"));
    assert!(app.ui.query_by_role_and_label(Role::Button, &name).is_some());
}

#[test]
fn a_file_dialog_that_never_opens_is_an_error_and_a_cancelled_one_is_not() {
    assert!(
        chosen_files(false, &Default::default(), || None)
            .is_err_and(|error| error.to_string().contains("No file dialog"))
    );
    let cancelled = || {
        std::thread::sleep(Duration::from_millis(500));
        None
    };
    assert!(chosen_files(false, &Default::default(), cancelled).is_ok());
}

#[test]
fn a_jam_is_saved_unasked_and_can_be_shrunk() {
    let mut app = window(feed::load(&["classic-jam".into()]).unwrap(), [1_280.0, 800.0]);
    app.file("jam-");
    app.until(|app| app.says("Shrink"));
    app.click("Shrink");
    app.until(|app| app.says("the shrunk profile gives a jam"));
}

#[test]
fn marks_from_a_host_a_player_and_a_watcher_are_kept_on_every_device() {
    let host = hosting("", ([127, 0, 0, 1], 0).into());
    let link = host.invitation().unwrap().link();
    let mut apps = ["", "&watch"].map(|role| {
        let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 800.0]);
        app.ui.state_mut().forms.fill_in(format!("{link}{role}"));
        app.ui.state_mut().join_from_form();
        app.until(|app| app.ui.state().is_running());
        app
    });
    host.mark(Default::default(), "one");
    for (app, note) in apps.iter_mut().zip(["<b>two", "three"]) {
        app.click("Mark");
        app.fill(Role::TextInput, "Note", note);
        app.click("Add the mark");
    }
    for app in &mut apps {
        app.until(|app| app.says("Marks (3)"));
        app.click("Marks (3)");
        assert!(app.says("<b>two") && app.says("from a watcher: three"));
    }
}

#[test]
fn a_bug_report_of_a_live_desync_replays_from_the_zip() {
    let mut app = playing("fault = [{ kind = 'extra-draw', tick = 12 }]");
    app.until(|app| app.says("Desync on tick 12, in random_state"));
    app.click("Make bug report");
    // The note and the click come in one repaint, as they can when repaints are slow.
    let (pos, button) = (app.place_of("Save the zip").center(), eframe::egui::PointerButton::Primary);
    let press =
        |pressed| eframe::egui::Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE };
    app.ui.input_mut().events.extend([
        eframe::egui::Event::Text("after the boss".into()),
        press(true),
        press(false),
    ]);
    let zip = app.file("bug-report-");
    let (header, _) = open::open_capture(&zip).unwrap();
    let replay = desync::replay(&header, &desync::events_of_capture(zip.clone())).unwrap();
    assert_eq!((replay.reproduced, replay.desync.map(|desync| desync.tick.0)), (Some(true), Some(12)));
    let mut archive = zip::ZipArchive::new(std::fs::File::open(zip).unwrap()).unwrap();
    assert!(
        std::io::read_to_string(archive.by_name("ticket.txt").unwrap())
            .unwrap()
            .contains("Note: after the boss")
    );
    assert!(archive.by_name("repro.toml").is_ok());
}

#[test]
fn every_export_is_in_the_menu() {
    let mut app = simulated("duration=2s", [1_280.0, 800.0]);
    let exports = [
        ("HTML report", "report-", "<h2>Incidents"),
        ("Summary as JSON", "summary-", "\"hitch_share\""),
        ("Timing profile", "run", "[observed"),
        ("Trace for Perfetto", "trace-", "traceEvents"),
        ("HdrHistogram log", "histograms-", "HIST"),
        ("CSV: round trip", "round-trip-", "peer,time_ns,round_trip_ms"),
    ];
    for (entry, prefix, content) in exports {
        if !app.says(entry) {
            app.click("Export ▾");
        }
        app.click(entry);
        assert!(std::fs::read_to_string(app.file(prefix)).unwrap().contains(content), "{entry}");
    }
}

#[test]
fn a_run_that_stalls_has_the_longer_bars_even_at_a_higher_rate() {
    let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 800.0]);
    let runs = [("smooth", "24Hz"), ("stalling", "60Hz")].map(|(name, rate)| {
        let keys =
            format!("duration=10s \n settings.interval={rate} \n settings.delay_ticks=2 \n link.delay=60ms");
        let path = app.folder.path().join(format!("{name}.toml"));
        std::fs::write(&path, crate::analysis::timing_profile::tests::timing(&keys, None).to_toml(&[]))
            .unwrap();
        path
    });
    app.ui.state_mut().perform(Action::AddToComparison(runs.into()));
    app.until(|app| app.says("Regression in stalling.toml"));
    assert!(
        app.says("1.0000: smooth.toml")
            && app.says("0.6569: stalling.toml")
            && app.says("0.00%: smooth.toml")
            && !app.says("stall_share")
    );
}
