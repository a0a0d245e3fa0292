//! The rows and states that every kind of state log is read into. Values are kept as text, so that no digit is lost.

use super::names;
use crate::model::units::Tick;
use crate::tools::import::error::Problem;
use std::rc::Rc;

/// The most memory that the names and values of one tick may take, including `FIELD_BYTES` per field and row.
pub(super) const MAX_BYTES_PER_TICK: usize = 32 << 20;
/// The memory that each field and each row is assumed to take besides its text.
pub(super) const FIELD_BYTES: usize = 128;
pub(super) const TOO_LARGE: &str = "a tick holds at most 32 MiB, or about 200,000 values";

/// Names with their values.
pub(super) type Fields = Vec<(Rc<str>, String)>;

/// One row, line, JSON object or dump of a state log.
#[derive(Debug)]
pub struct Row {
    /// Every field except the tick.
    pub fields: Fields,
    /// False for a line of text of a kind that few ticks have, which may be other console output.
    pub is_regular: bool,
    /// How often the log had changed from one tick to another before this row.
    pub(super) visit: u64,
}

/// Everything that a state log has for one tick. That may be several rows, such as one for each entity.
#[derive(Debug)]
pub struct State {
    pub tick: Tick,
    pub rows: Vec<Row>,
}

/// Estimates the memory that a field takes.
pub(super) fn field_bytes(name: &str, value: &str) -> usize {
    name.len() + value.len() + FIELD_BYTES
}

pub(super) fn too_large(line: u64) -> Problem {
    Problem::too_large(
        line,
        format!("{TOO_LARGE}, and this one has more; check that the tick is read rightly, or give --tick"),
    )
}

impl Row {
    pub(super) fn new(fields: Fields) -> Self {
        Self { fields, is_regular: true, visit: 0 }
    }

    /// Estimates the memory that the row takes.
    pub(super) fn bytes(&self) -> usize {
        self.fields.iter().map(|(name, value)| field_bytes(name, value)).sum::<usize>() + FIELD_BYTES
    }

    /// Returns what tells this row from other kinds in the same log: its first field's name, up to any number.
    pub fn kind(&self) -> &str {
        let name = self.fields.first().map_or("", |(name, _)| name);
        &name[..name.bytes().position(|byte| byte.is_ascii_digit()).unwrap_or(name.len())]
    }

    /// Whether both rows are about the same thing: they are of one kind, and name the same entity if they name any.
    pub fn has_the_subject_of(&self, other: &Self) -> bool {
        let entity = |row: &Self| row.fields.iter().position(|(name, _)| names::is_an_identity(name));
        let same_entity = || match entity(self).zip(entity(other)) {
            Some((ours, theirs)) => self.fields[ours] == other.fields[theirs],
            None => true,
        };
        self.kind() == other.kind() && same_entity()
    }

    /// Whether the row has a hash of the game's state.
    pub fn has_a_hash(&self) -> bool {
        self.fields.iter().any(|(name, _)| names::is_a_hash(name))
    }
}

impl State {
    /// Whether the log has more for this tick than an occasional line.
    pub fn is_regular(&self) -> bool {
        self.rows.iter().any(|row| row.is_regular)
    }
}
