//! A run's figures for people and for other programs. All numbers come from `analysis`.

pub mod csv;
pub mod figure;
pub mod probe;
pub mod terminal;
pub mod words;
