//! The series of a capture that can be exported, and their names for `--series`.

use crate::analysis::Quantity;

/// A kind of record that can be exported from a capture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Series {
    Ticks,
    Commands,
    Hitches,
    Stalls,
    /// Every measured value of one quantity, such as the round trip.
    Of(Quantity),
}

impl Series {
    /// Lists every series with its name.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let lists = [
            ("ticks", Self::Ticks),
            ("commands", Self::Commands),
            ("hitches", Self::Hitches),
            ("stalls", Self::Stalls),
        ];
        lists.into_iter().chain(Quantity::of_a_run().map(|quantity| (quantity.stem(), Self::Of(quantity))))
    }

    pub fn name(self) -> &'static str {
        Self::all().find(|&(_, series)| series == self).map_or("series", |(name, _)| name)
    }

    /// Looks up a series by name. The name may also be plural, have hyphens in place of underscores, or be the series'
    /// key in the JSON summary, such as `round_trip_ms`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace('-', "_").replace("frames", "frame_interval");
        let stem = name.trim_end_matches("_ms").trim_end_matches("_percent");
        let stem = stem.strip_suffix("_ticks").unwrap_or(stem);
        Self::all()
            .find(|(known, _)| [Some(stem), stem.strip_suffix('s')].contains(&Some(known)))
            .map(|found| found.1)
    }
}
