//! Chooses one of the named series in a log, such as a pinged host or an Android window. Series are never pooled.

use super::error::{Parsed, Problem};
use super::log::Log;
use std::cmp::Reverse;

/// The most streams that a message to the user lists.
pub(super) const LISTED: usize = 12;
/// The most streams that a log may have.
pub(super) const MAX_STREAMS: usize = 10_000;

/// The streams of a log.
pub(super) struct Streams {
    /// What the streams are, in the plural, such as "hosts".
    pub(super) kind: &'static str,
    /// What their sizes count, such as "probes".
    pub(super) counted: &'static str,
    /// The name and size of each stream, in the log's order.
    pub(super) sizes: Vec<(String, usize)>,
}

impl Streams {
    /// Lists the streams other than the one with the index `except`.
    fn list(&self, except: Option<usize>) -> String {
        let others = self.sizes.iter().enumerate().filter(|(index, _)| Some(*index) != except).take(LISTED);
        let listed: Vec<_> =
            others.map(|(_, (name, size))| format!("{name} ({size} {})", self.counted)).collect();
        listed.join("; ")
    }

    /// Returns the index of the largest stream among those that `wanted` names, or among all. A whole word of a name
    /// is preferred to a part of one, and a part of an address names nothing.
    pub(super) fn choose(&self, wanted: Option<&str>) -> Parsed<usize> {
        let largest = |is_named: &dyn Fn(&str) -> bool| {
            let named = (0..self.sizes.len()).filter(|&index| is_named(&self.sizes[index].0.to_lowercase()));
            named.min_by_key(|&index| Reverse(self.sizes[index].1))
        };
        let text = wanted.unwrap_or_default().trim().to_lowercase();
        let has_letters = text.contains(char::is_alphabetic);
        largest(&|name| {
            wanted.is_none() || name == text || name.split([' ', '(', ')']).any(|word| word == text)
        })
        .or_else(|| largest(&|name| has_letters && name.contains(&text)))
        .ok_or_else(|| {
            Problem::no_such_stream(format!(
                "it has no stream {text:?}; give --stream one of these {}: {}",
                self.kind,
                self.list(None)
            ))
        })
    }

    /// Notes in `log` how many streams there were, with a warning if `chosen` is one of several and none was asked for.
    pub(super) fn note(&self, log: &mut Log, chosen: usize, wanted: Option<&str>) {
        log.streams = Some(self.sizes.len());
        if self.sizes.len() > 1 && wanted.is_none() {
            log.warnings.push(format!(
                "of {} {}, this is {}. `import --stream` chooses another: {}",
                self.sizes.len(),
                self.kind,
                self.sizes[chosen].0,
                self.list(Some(chosen))
            ));
        }
    }
}
