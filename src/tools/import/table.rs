//! Reads CSV tables, whether as the logging tool wrote them or as a spreadsheet saved them again, with another
//! delimiter, quotes or decimal commas.

use super::error::Parsed;
use super::lines::Lines;
use super::log::Skipped;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The delimiter of a table whose columns are lined up with any number of spaces.
const ALIGNED: u8 = b' ';
/// How many lines are searched for a header.
const HEAD_LINES: usize = 500;

/// Splits one CSV line into cells, without their quotes and surrounding spaces.
fn cells(line: &str, delimiter: u8) -> Vec<String> {
    let trim = |cell: &str| cell.trim().trim_matches('"').to_owned();
    if delimiter == ALIGNED {
        return line.split_whitespace().map(trim).collect();
    } else if !line.contains('"') {
        return line.split(char::from(delimiter)).map(trim).collect();
    }
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder
        .has_headers(false)
        .delimiter(delimiter)
        .buffer_capacity(line.len())
        .from_reader(line.as_bytes());
    reader.records().flatten().next().map_or(Vec::new(), |record| record.iter().map(trim).collect())
}

/// A table's header: the line that names the columns.
pub(super) struct Head {
    /// The position of the header among the file's lines, from 0.
    pub index: usize,
    delimiter: u8,
    names: Vec<String>,
    /// False if the table has no header, so that `index` is its first row and the names are made up.
    is_named: bool,
}

impl Head {
    /// Finds the first line that `is_head` accepts as a header, trying each delimiter on each of the first 500 lines.
    pub(super) fn find(lines: &[String], is_head: impl Fn(&Self) -> bool) -> Option<Self> {
        let readings =
            |(index, line): (usize, &String)| DELIMITERS.map(|delimiter| Self::new(index, delimiter, line));
        let mut head = lines.iter().enumerate().take(HEAD_LINES).flat_map(readings).find(is_head)?;
        // In a table of one column, a comma can only be a decimal comma.
        if head.width() == 1 {
            head.delimiter = b';';
        }
        Some(head)
    }

    /// Finds a header as [`Self::find`] does, of a table whose columns are lined up with spaces.
    pub(super) fn find_aligned(lines: &[String], is_head: impl Fn(&Self) -> bool) -> Option<Self> {
        lines
            .iter()
            .enumerate()
            .take(HEAD_LINES)
            .map(|(index, line)| Self::new(index, ALIGNED, line))
            .find(is_head)
    }

    /// Finds the table whose first row is the first line with a number in `column`. The line above is its header if
    /// that has as many cells, and otherwise the columns are called `column 1` and so on.
    pub(super) fn above_numbers(lines: &[String], column: usize) -> Option<Self> {
        lines.iter().enumerate().take(HEAD_LINES).find_map(|(index, line)| {
            // A comma may be a decimal comma, so any other delimiter is likelier.
            let delimiter = b";\t|, "
                .iter()
                .copied()
                .find(|&byte| line.trim().contains(char::from(byte)))
                .unwrap_or(b';');
            let row = Self::new(index, delimiter, line);
            number(row.names.get(column)?)?;
            let above = index.checked_sub(1).map(|above| Self::new(above, delimiter, &lines[above]));
            let names = (1..=row.width()).map(|number| format!("column {number}")).collect();
            let is_a_header = |above: &Self| above.width() == row.width() && !above.name(column).is_empty();
            Some(above.filter(is_a_header).unwrap_or(Self { names, is_named: false, ..row }))
        })
    }

    fn new(index: usize, delimiter: u8, line: &str) -> Self {
        Self { index, delimiter, names: cells(line, delimiter), is_named: true }
    }

    /// Whether the table has a header.
    pub(super) fn is_named(&self) -> bool {
        self.is_named
    }

    /// Whether the delimiter is one that spreadsheets use where the comma is the decimal sign.
    pub(super) fn may_have_decimal_commas(&self) -> bool {
        b";\t".contains(&self.delimiter)
    }

    /// Returns the index of the column called `name`. If there is none, case and everything but letters and digits are
    /// ignored.
    pub(super) fn column(&self, name: &str) -> Option<usize> {
        fn plain(name: &str) -> impl Iterator<Item = char> {
            name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
        }
        let is_alike = |each: &String| plain(name).next().is_some() && plain(each).eq(plain(name));
        self.names.iter().position(|each| each == name).or_else(|| self.names.iter().position(is_alike))
    }

    pub(super) fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// Whether `line` ends inside a quoted cell, so that the row continues on the next line.
    pub(super) fn opens_a_quote(&self, line: &str) -> bool {
        let opening = format!("{}\"", char::from(self.delimiter));
        line.matches('"').count() % 2 == 1 && (line.starts_with('"') || line.contains(&opening))
    }

    /// Splits a line into cells at this table's delimiter.
    pub(super) fn split(&self, line: &str) -> Vec<String> {
        cells(line, self.delimiter)
    }

    /// Advances `lines` from the start of the file to the table's first row.
    pub(super) fn skip(&self, lines: &mut Lines<'_>) -> Parsed<()> {
        (0..self.index + usize::from(self.is_named)).try_for_each(|_| lines.next().map(drop))
    }

    /// Starts reading the table's rows. `lines` must be at the start of the file, and is advanced past the header.
    pub(super) fn open(self, mut lines: Lines<'_>) -> Parsed<Table<'_>> {
        self.skip(&mut lines)?;
        Ok(Table { head: self, lines, misshapen: Skipped::default() })
    }
}

/// A reader of the rows below a table's header.
pub(super) struct Table<'a> {
    pub head: Head,
    lines: Lines<'a>,
    /// The rows that were skipped because they have more cells than the table has columns.
    pub(super) misshapen: Skipped,
}

/// The words that messages use for a row with too many cells.
pub(super) const MISSHAPEN: &str = "more cells than there are columns, as when decimal commas have no quotes";

/// One row of a table, with its line number in the file.
pub(super) struct Row {
    pub line: u64,
    cells: Vec<String>,
}

impl Table<'_> {
    /// Reads the next row, skipping rows that are empty or have too many cells.
    pub(super) fn next(&mut self) -> Parsed<Option<Row>> {
        while let Some(line) = self.lines.next()? {
            let mut cells = self.head.split(&line);
            let columns = self.head.names.len();
            // A log that was cut short may end in the middle of a number, so its last cell is not trusted.
            if !self.lines.had_line_break && (2..columns).contains(&cells.len()) {
                cells.pop();
            }
            if cells.iter().skip(columns).any(|cell| !cell.is_empty()) {
                self.misshapen.add(self.lines.number);
            } else if cells.iter().any(|cell| !cell.is_empty()) {
                return Ok(Some(Row { line: self.lines.number, cells }));
            }
        }
        Ok(None)
    }
}

impl Row {
    /// Returns the text of a cell, or `None` if the cell is empty or there is no such column.
    pub(super) fn text(&self, column: Option<usize>) -> Option<&str> {
        self.cells.get(column?).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    pub(super) fn number(&self, column: usize) -> Option<f64> {
        number(self.text(Some(column))?)
    }

    pub(super) fn whole(&self, column: Option<usize>) -> Option<u64> {
        whole_number(self.text(column)?)
    }
}

/// Parses a whole number, written plainly ("1200") or as a spreadsheet would ("1,200", "1.200", "1200.0").
pub(super) fn whole_number(text: &str) -> Option<u64> {
    let text = text.trim();
    text.parse().ok().or_else(|| {
        let groups: Vec<_> = text.split(|c: char| ",.'’".contains(c) || c.is_whitespace()).collect();
        let (last, whole) = groups.split_last()?;
        let is_a_fraction =
            (last.len() != 3 || groups[0].len() > 3) && last.bytes().all(|digit| digit == b'0');
        let groups = if is_a_fraction { whole } else { &groups };
        groups.get(1..)?.iter().all(|group| group.len() == 3).then(|| groups.concat().parse().ok())?
    })
}

/// Parses a finite number that was written in any locale.
///
/// A single comma is a decimal comma, since frame loggers always write fractions. If a number has both a comma and a
/// point, the later one is the decimal sign.
pub(super) fn number(text: &str) -> Option<f64> {
    if let Ok(plain) = text.parse::<f64>() {
        return plain.is_finite().then_some(plain);
    }
    let mut text = text.replace(|c: char| "'’".contains(c) || c.is_whitespace(), "");
    for (sign, other) in [(',', '.'), ('.', ',')] {
        if text.matches(sign).count() > 1 || text.rfind(sign).is_some_and(|at| text.rfind(other) > Some(at)) {
            text = text.replace(sign, "");
        }
    }
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}
