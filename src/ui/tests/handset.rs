//! The app on a phone.

use super::*;
use crate::ui::insets;

fn on_a_phone() -> Window {
    window_on(phone(PacerKind::CocosAndroid), feed::load(&["pair".into()]).unwrap(), [360.0, 780.0])
}

#[test]
fn on_a_phone_it_is_one_column_of_finger_sized_controls() {
    for size in [[360.0, 780.0], [780.0, 360.0]] {
        let mut app = window(feed::load(&["demo".into()]).unwrap(), size);
        app.until(|app| app.says("Command delay"));
        let controls = [Role::Button, Role::Slider].into_iter().flat_map(|role| app.ui.get_all_by_role(role));
        for area in controls.map(|control| control.rect()) {
            assert!(area.height() >= 47.5 && area.width() >= 47.5 && area.right() <= size[0], "{area:?}");
        }
        let tops = ["Frame interval, ms", "Adjustments, %", "Command delay", "Segments"]
            .map(|text| app.ui.get_all_by_label(text).next().unwrap().rect());
        assert!(
            tops.is_sorted_by_key(|area| area.top() as i32) && tops.iter().all(|area| area.left() < 24.0)
        );
    }
}

#[test]
fn a_phone_joins_with_no_keyboard() {
    let (host, mut app) = (hosting("", ([127, 0, 0, 1], 0).into()), on_a_phone());
    app.until(|app| app.says("Protocol: strict"));
    app.click("Join");
    assert!(!app.says("Protocol: strict"), "nothing that changes stands above the keys");
    let type_in = |app: &mut Window, text: &str| text.chars().for_each(|key| app.click(&key.to_string()));
    let address = host.invitation().unwrap().addresses[0].to_string();
    type_in(&mut app, &format!("{address}9"));
    app.click("Delete");
    assert!(app.ui.query_all_by_value(&address).next().is_some());
    app.click("Next");
    type_in(&mut app, "102938");
    app.click("Connect");
    app.until(|app| host.status().stage == Stage::Running && app.says("model: Test phone"));
}

#[test]
fn a_link_joins_at_once_and_again_but_does_not_end_a_paired_run() {
    let (first, mut app) = (hosting("duration = '300ms'", ([127, 0, 0, 1], 0).into()), on_a_phone());
    let (invitation, handset) =
        (first.invitation().unwrap().clone(), app.ui.state().hardware.handset.clone().unwrap());
    handset.post_link("stepgauge://127.0.0.1?code=1".into());
    app.until(|app| app.says("is not a code"));
    handset.post_link(format!("{}&again&wifi-lock", invitation.link()));
    app.until(|_| first.status().stage == Stage::Over);
    assert!(handset.wants_wifi_lock.load(std::sync::atomic::Ordering::Relaxed));

    drop(first);
    let second = hosting("", invitation.addresses[0]);
    app.until(|app| second.status().stage == Stage::Running && app.ui.state().is_running());
    handset.post_link(invitation.link());
    app.until(|app| app.says("Join a host"));
    assert!(app.ui.state().is_running());
}

#[test]
fn system_bars_become_insets() {
    let rect = |left, top, right, bottom| eframe::egui::Rect::from_x_y_ranges(left..=right, top..=bottom);
    let screen = rect(0.0, 0.0, 360.0, 780.0);
    let margin = insets(screen, rect(0.0, 24.0, 360.0, 732.0)).unwrap().0;
    assert_eq!([margin.left, margin.top, margin.right, margin.bottom], [0.0, 24.0, 0.0, 48.0]);
    assert!(insets(screen, rect(0.0, 0.0, 0.0, 0.0)).is_none());
}
