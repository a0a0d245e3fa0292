//! A table of frames in a log, as its tool wrote it or as a spreadsheet saved it again.

use super::{Lines, Parsed, Skipped};

const DELIMITERS: [u8; 4] = *b",;\t|";

fn cells(line: &str, delimiter: u8) -> Vec<String> {
    let trim = |cell: &str| cell.trim().trim_matches('"').to_owned();
    if !line.contains('"') {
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

/// The line that names the columns.
pub struct Head {
    /// Among the file's lines, from 0.
    pub index: usize,
    delimiter: u8,
    names: Vec<String>,
}

impl Head {
    pub fn find(lines: &[String], is_head: fn(&Self) -> bool) -> Option<Self> {
        let readings = |(index, line): (usize, &String)| {
            DELIMITERS.map(|delimiter| Self { index, delimiter, names: cells(line, delimiter) })
        };
        lines.iter().enumerate().take(500).flat_map(readings).find(is_head)
    }

    /// Only letters and digits count, in either case.
    pub fn column(&self, name: &str) -> Option<usize> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        self.names.iter().position(|each| plain(each) == plain(name))
    }

    pub fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    /// Whether it ends inside a cell that began with a quote.
    pub fn opens_a_quote(&self, line: &str) -> bool {
        let opening = format!("{}\"", char::from(self.delimiter));
        line.matches('"').count() % 2 == 1 && (line.starts_with('"') || line.contains(&opening))
    }

    pub fn split(&self, line: &str) -> Vec<String> {
        cells(line, self.delimiter)
    }

    pub fn open(self, mut lines: Lines<'_>) -> Parsed<Table<'_>> {
        for _ in 0..=self.index {
            lines.next()?;
        }
        Ok(Table { head: self, lines, misshapen: Skipped::default() })
    }
}

pub struct Table<'a> {
    pub head: Head,
    lines: Lines<'a>,
    /// Rows whose cells cannot be matched with the columns.
    pub misshapen: Skipped,
}

pub const MISSHAPEN: &str = "more cells than there are columns, as when decimal commas have no quotes";

pub struct Row {
    pub line: u64,
    cells: Vec<String>,
}

impl Table<'_> {
    /// The next row that is not empty.
    pub fn next(&mut self) -> Parsed<Option<Row>> {
        while let Some(line) = self.lines.next()? {
            let (mut cells, columns) = (self.head.split(&line), self.head.names.len());
            // A log that breaks off may end in the middle of a number.
            if !self.lines.was_ended && (2..columns).contains(&cells.len()) {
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
    pub fn text(&self, column: Option<usize>) -> Option<&str> {
        self.cells.get(column?).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    pub fn number(&self, column: usize) -> Option<f64> {
        number(self.text(Some(column))?)
    }

    /// Without what a spreadsheet puts between thousands, or after a whole number.
    pub fn whole(&self, column: Option<usize>) -> Option<u64> {
        let text = self.text(column)?;
        let text = [".0", ",0", ".00", ",00"].iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text);
        text.replace(|c: char| ",.'’".contains(c) || c.is_whitespace(), "").parse().ok()
    }
}

/// A lone comma is a decimal comma, since these tools always write fractions. Beside a point, the later of
/// the two is the decimal sign.
pub fn number(text: &str) -> Option<f64> {
    let mut text = text.replace(|c: char| "'’".contains(c) || c.is_whitespace(), "");
    for (sign, other) in [(',', '.'), ('.', ',')] {
        if text.matches(sign).count() > 1 || text.rfind(sign).is_some_and(|at| text.rfind(other) > Some(at)) {
            text = text.replace(sign, "");
        }
    }
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}
