//! Matching the fields of state logs by name.

use crate::tools::import::state_log::{Row, StateLog};
use std::collections::{BTreeMap, BTreeSet};

/// The value that is shown for a field that one of the logs does not have.
pub(super) const MISSING: &str = "(missing)";

/// One named value in a game's logged state.
pub(super) struct Field {
    /// The name in lower case, by which the field is matched with the other log's.
    key: String,
    pub(super) name: String,
    /// How much of `name` the log itself has, before any suffix that makes it unique.
    logged_length: usize,
    pub(super) value: String,
}

/// A field's name, with its value in each of two logs.
pub(super) struct FieldPair {
    pub(super) name: String,
    logged_length: usize,
    pub(super) values: [String; 2],
}

impl FieldPair {
    /// Returns the name as it is in the log, and as `--ignore` takes it.
    pub(super) fn logged_name(&self) -> &str {
        &self.name[..self.logged_length]
    }
}

/// Decides which fields of state logs are compared. The field names that it holds are in lower case.
pub(super) struct Filter {
    /// The only columns to compare: those that all the tables among the logs have. `None` if no log is a table, since
    /// the fields of other logs may come and go.
    columns: Option<BTreeSet<String>>,
    /// The fields to ignore, along with everything nested in them.
    ignored: Vec<String>,
}

impl Filter {
    /// Builds the filter for `logs`, and adds a warning if their tables have different columns.
    pub(super) fn new(logs: &[StateLog<'_>], ignored: &[String], warnings: &mut Vec<String>) -> Self {
        let sets: Vec<BTreeSet<_>> = logs
            .iter()
            .filter_map(StateLog::columns)
            .map(|names| names.map(str::to_lowercase).collect())
            .collect();
        let columns = sets.iter().cloned().reduce(|ours, theirs| &ours & &theirs);
        let is_unshared = |name: &&String| columns.as_ref().is_some_and(|shared| !shared.contains(*name));
        let unshared: BTreeSet<_> = sets.iter().flatten().filter(is_unshared).map(String::as_str).collect();
        if !unshared.is_empty() {
            let who = if logs.len() == 2 { "only one log has" } else { "not every log has" };
            warnings.push(format!("not compared, since {who} them: {}", Vec::from_iter(unshared).join(", ")));
        }
        Self { columns, ignored: ignored.iter().map(|name| name.to_lowercase()).collect() }
    }

    pub(super) fn ignore(&mut self, name: &str) {
        self.ignored.push(name.to_lowercase());
    }

    fn includes(&self, name: &str) -> bool {
        let is_under = |ignored: &String| {
            name.strip_prefix(ignored).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        self.columns.as_ref().is_none_or(|columns| columns.contains(name))
            && !self.ignored.iter().any(is_under)
    }

    /// Whether two lists of rows have the same text, apart from fields that are not compared. Nearly every tick has,
    /// and then there is no need to match fields by name.
    pub(super) fn are_alike<'a>(
        &self,
        ours: impl ExactSizeIterator<Item = &'a Row>,
        theirs: impl ExactSizeIterator<Item = &'a Row>,
    ) -> bool {
        let are_alike = |(ours, theirs): (&Row, &Row)| {
            ours.fields.len() == theirs.fields.len()
                && ours.fields.iter().zip(&theirs.fields).all(|((name, value), (their_name, their_value))| {
                    name == their_name && (value == their_value || !self.includes(&name.to_lowercase()))
                })
        };
        ours.len() == theirs.len() && ours.zip(theirs).all(are_alike)
    }

    /// Lists the fields of `rows` that are compared. A suffix keeps their names unique where a name is repeated, and
    /// with `numbers_rows` also says which row a field is in.
    pub(super) fn fields(&self, rows: &[&Row], numbers_rows: bool) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut uses = BTreeMap::<_, u32>::new();
        for (index, row) in rows.iter().enumerate() {
            let row_suffix =
                if index > 0 && numbers_rows { format!(" (row {})", index + 1) } else { String::new() };
            for (name, value) in row.fields.iter().filter(|(name, _)| self.includes(&name.to_lowercase())) {
                let key = format!("{}{row_suffix}", name.to_lowercase());
                let used = *uses.entry(key.clone()).and_modify(|uses| *uses += 1).or_insert(1);
                let repeat_suffix = if used > 1 { format!(" #{used}") } else { String::new() };
                fields.push(Field {
                    key: key + &repeat_suffix,
                    name: format!("{name}{row_suffix}{repeat_suffix}"),
                    logged_length: name.len(),
                    value: value.clone(),
                });
            }
        }
        fields
    }

    /// Pairs up the fields of two logs' rows by name, ignoring case. A field that both have keeps the first's spelling.
    pub(super) fn paired(&self, [ours, theirs]: [&[&Row]; 2], numbers_rows: bool) -> Vec<FieldPair> {
        let mut unmatched: BTreeMap<_, _> =
            self.fields(theirs, numbers_rows).into_iter().map(|field| (field.key.clone(), field)).collect();
        let mut pairs = Vec::new();
        for Field { key, name, logged_length, value } in self.fields(ours, numbers_rows) {
            let their_value = unmatched.remove(&key).map_or(MISSING.into(), |field| field.value);
            pairs.push(FieldPair { name, logged_length, values: [value, their_value] });
        }
        for Field { name, logged_length, value, .. } in unmatched.into_values() {
            pairs.push(FieldPair { name, logged_length, values: [MISSING.into(), value] });
        }
        pairs
    }
}
