//! Making a set-up from the form.

use super::*;
use crate::frontends::app::templates::TEMPLATES;

#[test]
fn three_players_on_a_4g_preset_are_set_up_saved_and_simulated() {
    let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 800.0]);
    app.go(&["Set up", "Add a peer", "poor-4g", "Add an outage", "Save profile"]);
    let saved = feed::load_profile(&app.file("My-set-up")).unwrap();
    assert_eq!((saved.peers.len(), saved.preset.unwrap().name, saved.events.len()), (3, "poor-4g", 1));
    app.click("Simulate");
    app.until(|app| app.says("Not smooth"));
    assert_eq!(app.ui.state().view.summary, Some(crate::simulate(&saved)));
}

#[test]
fn a_radio_that_is_away_is_set_up_and_then_diagnosed() {
    let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 1_200.0]);
    app.click("Set up");
    for switch in ["Radio away", "Bottleneck", "Small MTU"] {
        app.ui.get_by_role_and_label(Role::CheckBox, switch).click_accesskit();
        app.ui.run_steps(3);
    }
    app.click("Simulate");
    app.until(|app| app.ui.state().view.summary.is_some());
    let summary = app.ui.state().view.summary.clone().unwrap();
    assert_eq!(summary.segments[0].link.to_string(), "rate 256kbit/s, hold 90ms every 500ms, mtu 1280");
    assert_eq!(summary.diagnoses[0].period_ms.map(f64::round), Some(500.0));
}

#[test]
fn a_set_up_that_cannot_run_says_why_and_does_not_start() {
    let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 800.0]);
    app.click("Set up");
    app.ui.get_all_by_value("guest").next().unwrap().focus();
    app.ui.run_steps(2);
    app.ui.key_press_modifiers(Modifiers::COMMAND, Key::A);
    app.ui.event(eframe::egui::Event::Text("host".into()));
    app.ui.run_steps(3);
    app.click("Run here");
    assert!(app.says("two peers are called") && app.ui.state().feed.session().is_none());
}

#[test]
fn every_template_is_described_and_comes_through_the_form_unchanged() {
    let mut app = window(Opening::Compare(Vec::new()), [1_280.0, 1_200.0]);
    app.click("Set up");
    for template in TEMPLATES.iter() {
        app.click(template.title.split_once(": ").map_or(&*template.title, |(_, rest)| rest));
        assert!(template.description.len() > 20 && app.says(&template.description), "{}", template.key);
        assert!(app.ui.query_all_by_value("My set-up").next().is_none(), "{}", template.key);
    }
}
