//! The timeline, the inspector and the tables, on simulated runs.

use super::*;
use crate::analysis::metrics::charts;
use crate::frontends::app::selection::Selection;
use crate::model::units::PeerId;
use eframe::egui::Event;

const DESKTOP: [f32; 2] = [1_280.0, 800.0];
const TWO_OUTAGES: &str = "duration=30s \n settings.interval=60Hz \n settings.delay_ticks=5 \n link.delay=20ms
    event=[{at='5005ms', for='150ms', kind='outage', peer='b'}, {at='20005ms', for='500ms', kind='outage', peer='b'}]";

#[test]
fn the_worst_incidents_lost_packets_are_one_click_away() {
    let mut app = simulated(TWO_OUTAGES, DESKTOP);
    app.click("Worst incident");
    assert!(app.says("30 packets from b to a were lost.") && app.says("A command delay of 32 ticks"));
    assert!(app.says("The packets of the incident") && !app.says("off the scale, to 4"));
    let shown = app.ui.state().view.plots.axis.range();
    assert!(shown.contains(&20.0) && shown.contains(&20.6) && shown.end - shown.start < 3.0, "{shown:?}");
    app.ui.key_press(Key::N);
    app.until(|app| app.says("9 packets from b to a were lost."));
}

#[test]
fn the_table_sorts_by_a_clicked_heading_and_a_row_moves_the_timeline() {
    let mut app = simulated(TWO_OUTAGES, DESKTOP);
    let rows = |app: &Window| ["5.10 s", "20.10 s"].map(|at| app.ui.get_by_label(at).rect());
    assert!(rows(&app)[1].top() < rows(&app)[0].top());
    app.go(&["at", "at ↓"]);
    assert!(rows(&app)[0].top() < rows(&app)[1].top());
    app.click_at(rows(&app)[0].center());
    assert!(app.says("9 packets from b") && app.ui.state().view.plots.axis.range().contains(&5.1));
}

#[test]
fn a_dragged_range_has_its_own_figures_and_verdict() {
    let mut app = simulated(TWO_OUTAGES, DESKTOP);
    for (from, to, verdict) in
        [(8.0, 18.0, "Smooth in this range."), (25.0, 15.0, "Not smooth in this range")]
    {
        app.click("Select a range");
        let [start, end] = [from, to].map(|seconds| app.place_in_time(seconds));
        app.ui.hover_at(start);
        app.ui.drag_at(start);
        app.ui.hover_at(end);
        app.ui.run_steps(2);
        app.ui.drop_at(end);
        app.ui.run_steps(3);
        let Selection::Range { figures: Some(figures), .. } = &app.ui.state().view.plots.selection else {
            panic!()
        };
        assert!(
            (figures.from_ms - f64::min(from, to) * 1e3).abs() < 60.0
                && (figures.duration_ms - 10_000.0).abs() < 120.0
        );
        assert!(app.says(verdict) && app.says("The number of values, against frame interval"));
    }
}

#[test]
fn the_cursor_reads_out_every_peer_in_every_plot() {
    let mut app = simulated("duration=10s \n link.delay=20ms", DESKTOP);
    app.ui.event(Event::PointerMoved(app.place_in_time(5.01)));
    app.ui.run_steps(8);
    let count = |text: &str| app.ui.query_all_by_label(text).count();
    assert_eq!([count("250"), count("20.00 ms"), count("40.00 ms")], [2, 4, 2]);
}

#[test]
fn eight_peers_fit_with_the_blamed_one_in_focus_and_the_overview_lined_up() {
    let peers = "peer=[{}, {}, {}, {}, {}, {}, {work='30ms'}, {}]";
    let app = simulated(&format!("duration=5s \n link.delay=10ms \n {peers}"), DESKTOP);
    assert_eq!(app.ui.state().view.plots.blamed, Some(PeerId(6)));
    let [plots, overview] =
        ["Plots over time", "Place in the run"].map(|label| app.ui.get_by_label(label).rect());
    assert_eq!(plots.x_range(), overview.x_range());
    assert!(
        plots.bottom() < app.place_of("Segments").top()
            && plots.height() > 80.0 * charts(crate::model::settings::Protocol::Strict).len() as f32
    );
}

#[test]
fn a_desync_is_the_headline_and_nothing_says_smooth() {
    let app = simulated("duration=5s \n fault=[{kind='extra-draw', tick=100}]", DESKTOP);
    assert!(app.says("Desync on tick 100") && app.says("Make bug report") && !app.says("Smooth on"));
}

#[test]
fn a_change_is_labelled_with_what_changed() {
    let app = simulated("duration=5s \n event=[{at='2s', kind='set', settings={delay_ticks=2}}]", DESKTOP);
    let labels = app.analysis(|analysis| {
        analysis
            .marks()
            .map(|(_, mark)| crate::report::plot::mark_words(analysis, mark).0)
            .collect::<Vec<_>>()
    });
    assert_eq!(labels, ["delay 10 → 2"]);
}

#[test]
fn all_keeps_showing_all_of_a_live_run() {
    let mut app = playing("");
    app.until(|app| app.says("Plots over time"));
    app.click("All");
    let first = app.ui.state().view.plots.axis.range();
    app.until(|app| app.ui.state().view.plots.axis.range().end > first.end + 0.5);
    assert_eq!(app.ui.state().view.plots.axis.range().start, 0.0);
}

#[test]
fn without_a_graphics_card_late_frames_come_with_a_warning_about_the_window() {
    let mut app = playing("event = [{ kind = 'freeze', at = '200ms', for = '300ms' }]");
    app.until(|app| app.says("Not smooth"));
    assert!(!app.says("without a graphics card"));
    app.ui.state_mut().throttle.software_cores = Some(2);
    app.until(|app| app.says("This window is drawn without a graphics card"));
}

#[test]
fn the_question_mark_lists_the_shortcuts() {
    let mut app = simulated("duration=2s", DESKTOP);
    app.ui.key_press(Key::Questionmark);
    app.until(|app| app.says("Shift and drag"));
}
