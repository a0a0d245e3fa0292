//! A run's figures for people and for other programs. All numbers come from `analysis`.

pub mod comparison;
pub mod desync;
pub mod export;
pub mod figure;
pub mod html;
pub mod plot;
pub mod probe;
pub mod terminal;
pub mod timing;
pub mod tuning;
pub mod words;
