//! The frame rate, the Wi-Fi lock, heat and the battery saver. These calls go to other processes and may be
//! slow, so they have a thread of their own.

use super::{HANDSET, java};
use crate::event::Thermal;
use android_activity::AndroidApp;
use ndk::native_window::FrameRateCompatibility;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering;
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Heat and the battery saver are read on every so many looks.
const LOOKS_PER_READING: u64 = 10;

// From API 30. ndk-sys lacks them.
#[link(name = "android")]
unsafe extern "C" {
    safe fn AThermal_acquireManager() -> *mut c_void;
    fn AThermal_getCurrentThermalStatus(manager: *mut c_void) -> c_int;
}

fn thermal(manager: *mut c_void) -> Option<Thermal> {
    // SAFETY: the manager is not null, and is never released.
    match (!manager.is_null()).then(|| unsafe { AThermal_getCurrentThermalStatus(manager) })? {
        ..0 => None,
        0 => Some(Thermal::Nominal),
        1 => Some(Thermal::Light),
        2 => Some(Thermal::Moderate),
        3 => Some(Thermal::Severe),
        _ => Some(Thermal::Critical),
    }
}

pub fn watch(app: &AndroidApp) {
    // SAFETY: both are valid while the activity is, and the process ends with the activity.
    let activity = unsafe { java::Activity::new(app.vm_as_ptr().cast(), app.activity_as_ptr().cast()) };
    let (manager, wifi_lock) = (AThermal_acquireManager(), activity.wifi_lock());
    let (mut hz, mut wanted_lock) = (0.0, None);
    for look in 0_u64.. {
        let (wish, is_reading) = (HANDSET.take_wish(), look % LOOKS_PER_READING == 0);
        hz = wish.unwrap_or(hz);
        // It is said again and again, since a window that comes back from the background is a new one.
        if let Some(window) = app.native_window().filter(|_| wish.is_some() || (is_reading && hz > 0.0)) {
            let was_taken = window.set_frame_rate(hz as f32, FrameRateCompatibility::Default).is_ok();
            HANDSET.update(|condition| condition.asked_hz = Some(hz).filter(|&hz| was_taken && hz > 0.0));
        }
        let wants_lock = HANDSET.wants_wifi_lock.load(Ordering::Relaxed) && !HANDSET.condition().background;
        if wanted_lock.replace(wants_lock) != Some(wants_lock) {
            let is_held = wifi_lock.as_ref().and_then(|lock| activity.hold(lock, wants_lock));
            HANDSET.update(|condition| condition.wifi_lock = Some(is_held == Some(true)));
        }
        if is_reading {
            let reading = (thermal(manager), activity.is_saving_power());
            HANDSET.update(|condition| (condition.thermal, condition.low_power) = reading);
        }
        std::thread::sleep(LOOK_EVERY);
    }
}
