//! Computes what the plots show, so that the app and the HTML reports draw the same thing.

mod axis;
mod marks;
mod over_time;
mod percentiles;
mod tone;

pub use axis::{covering, grid, grid_label};
pub use marks::{link_changes, mark_words, marks};
pub use over_time::{Guide, Plotted, Points, pieces};
pub use percentiles::{PERCENTILE_MARKS, curve, curve_bounds, curve_title};
pub use tone::Tone;
