//! The graphical app. A run goes on in its own threads whether or not anything is drawn; the app reads from the run and
//! sends it requests.
//!
//! `window` opens the window, and `state` defines the `App` in it. Each `repaint` draws the `layout`, whose pages and
//! panels return an `action` for `dispatch` to carry out. Slow work runs as a background `job`.

mod action;
mod banner;
mod bars;
mod chart;
mod command_timeline;
mod compare;
mod controls;
mod curves;
mod desync;
mod dialog;
mod dispatch;
mod drawer;
mod error;
mod feed;
mod figures;
mod forms;
mod graphics;
mod histogram;
mod inspector;
mod job;
mod joining;
mod ladder;
mod lanes;
mod layout;
mod library;
mod link_sliders;
mod listening;
mod lobby;
mod log;
mod memory;
mod overlay;
mod page;
mod pages;
mod phone;
mod playfield;
mod plots;
mod population;
mod probe;
mod protocol_comparison;
mod proxy;
mod readout;
mod recommend;
mod repaint;
#[cfg(test)]
mod repaint_tests;
mod saving;
mod search;
mod selection;
mod setup_fields;
mod setup_form;
mod setup_link;
mod shortcuts;
mod shutdown;
mod sliders;
mod state;
mod table;
mod templates;
#[cfg(test)]
mod tests;
mod theme;
mod throttle;
mod time_axis;
mod toasts;
mod top_bar;
mod tuning_panel;
mod view;
mod window;

pub use feed::{Opening, load};
pub use listening::desktop_token;
#[cfg(any(target_os = "android", target_os = "ios"))]
pub use window::start_alone;
pub use window::{Shell, run};
