//! Presents results as text, tables, plots, HTML and exports for other programs. The numbers themselves come from
//! `analysis` and `tools`.

pub mod alternatives;
pub mod bug_report;
pub mod comparison;
pub mod desync;
pub mod export;
pub mod figure;
pub mod frontier;
pub mod html;
pub mod incidents;
pub mod plot;
pub mod population;
pub mod probe;
pub mod proxy;
pub mod range;
mod remedy;
pub mod terminal;
pub mod timing;
pub mod tuning;
pub mod verdict;
pub mod words;
