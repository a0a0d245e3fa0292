//! The phone apps. This code only passes on what the system says; `platform::Handset` acts on it.

// Every file here is a boundary with a phone's system.
#![allow(unsafe_code)]

#[cfg(target_os = "android")]
mod android;
#[cfg(target_os = "ios")]
mod ios;

use crate::platform::{Handset, load_games};
use crate::settings::PacerKind;
use crate::ui::{self, Shell};
use std::sync::{Arc, LazyLock};

static HANDSET: LazyLock<Arc<Handset>> = LazyLock::new(|| {
    Arc::new(Handset::new(if cfg!(target_os = "ios") {
        PacerKind::CocosIos
    } else {
        PacerKind::CocosAndroid
    }))
});

/// Opens on the demo, which a link then replaces. What goes wrong is in the system's log.
fn show(shell: Shell) {
    let start = load_games(&[]).and_then(|games| Ok((games, ui::load(&["demo".into()])?)));
    let start = start.map_err(|error| error.to_string());
    if let Err(error) = start.and_then(|(games, demo)| ui::run(shell, &games, &mut Some(demo), || false)) {
        eprintln!("stepgauge: {error}");
    }
}
