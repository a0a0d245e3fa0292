//! What `ios/Sources` calls. `ios/Sources/shell.h` declares these, and they serve that code only.

use super::{HANDSET, show};
use crate::event::Thermal;
use crate::ui::Shell;
use crate::units::Span;
use eframe::wgpu::rwh::{HasWindowHandle, RawWindowHandle};
use std::ffi::{CStr, c_char, c_void};

/// # Safety
///
/// `text` is null, or ends in a zero.
unsafe fn read(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
///
/// As for `read`. Call it on the main thread, in place of `UIApplicationMain`.
#[unsafe(no_mangle)]
unsafe extern "C" fn stepgauge_shell_main(
    model: *const c_char,
    folder: *const c_char,
    view_made: extern "C" fn(*mut c_void),
) {
    // SAFETY: the caller's promise.
    let (model, folder) = unsafe { (read(model), read(folder)) };
    model.into_iter().for_each(|model| HANDSET.set_model(model));
    let mut shell = Shell::full_screen(Some(HANDSET.clone()), folder.unwrap_or_default().into());
    shell.window_made = Box::new(move |context| {
        if let Ok(RawWindowHandle::UiKit(handle)) = context.window_handle().map(|handle| handle.as_raw()) {
            view_made(handle.ui_view.as_ptr());
        }
    });
    show(shell);
}

/// # Safety
///
/// As for `read`.
#[unsafe(no_mangle)]
unsafe extern "C" fn stepgauge_shell_open_link(link: *const c_char) {
    // SAFETY: the caller's promise.
    unsafe { read(link) }.into_iter().for_each(|link| HANDSET.post_link(link));
}

#[unsafe(no_mangle)]
extern "C" fn stepgauge_shell_refreshed(age_seconds: f64) {
    HANDSET.refreshed(Span::secs(1).scaled(age_seconds));
}

#[unsafe(no_mangle)]
extern "C" fn stepgauge_shell_take_wish() -> f64 {
    HANDSET.take_wish().unwrap_or(-1.0)
}

#[unsafe(no_mangle)]
extern "C" fn stepgauge_shell_set_background(background: bool) {
    HANDSET.update(|condition| condition.background = background);
}

#[unsafe(no_mangle)]
extern "C" fn stepgauge_shell_set_power(thermal_state: i32, low_power: bool) {
    // NSProcessInfoThermalState: nominal, fair, serious and critical.
    let levels = [Thermal::Nominal, Thermal::Light, Thermal::Severe, Thermal::Critical];
    let thermal = usize::try_from(thermal_state).ok().and_then(|state| levels.get(state).copied());
    HANDSET.update(|condition| (condition.thermal, condition.low_power) = (thermal, Some(low_power)));
}
