//! Controls that only a phone needs.

use crate::platform::Hardware;
use crate::settings::PacerKind;
use eframe::egui::{Button, Ui};
use std::sync::atomic::Ordering;

const DELETE: &str = "Delete";
const NEXT: &str = "Next";
const KEYS: [&[&str]; 3] =
    [&["1", "2", "3", "4", "5"], &["6", "7", "8", "9", "0"], &[".", ":", DELETE, NEXT]];

/// Types an address or a code into `text`, since Android gives an app like this no dependable keyboard.
/// Says whether Next was pressed.
pub fn keypad(ui: &mut Ui, text: &mut String) -> bool {
    let (gap, mut next) = (ui.spacing().item_spacing.x, false);
    for row in KEYS {
        let width = ((ui.available_width() + gap) / row.len() as f32 - gap).floor();
        ui.horizontal(|ui| {
            for &key in row {
                match (ui.add_sized([width, ui.spacing().interact_size.y], Button::new(key)).clicked(), key) {
                    (false, _) => {}
                    (true, DELETE) => _ = text.pop(),
                    (true, NEXT) => next = true,
                    (true, _) => text.push_str(key),
                }
            }
        });
    }
    next
}

pub fn wifi_lock(ui: &mut Ui, hardware: &Hardware) {
    if let Some(android) =
        hardware.handset.as_ref().filter(|handset| handset.cocos == PacerKind::CocosAndroid)
    {
        let mut wanted = android.wants_wifi_lock.load(Ordering::Relaxed);
        if ui.checkbox(&mut wanted, "Wi-Fi low-latency lock (uses more battery)").changed() {
            android.wants_wifi_lock.store(wanted, Ordering::Relaxed);
        }
    }
}
