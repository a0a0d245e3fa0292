//! Reads a state log that is a table, with a header and a column for the tick.

use super::names::tick_rank;
use super::row::Row;
use super::source::{Parser, Source, is_comment};
use crate::model::units::Tick;
use crate::model::units::text::shortened;
use crate::tools::import::error::{Parsed, Problem};
use crate::tools::import::table::{Head, MISSHAPEN, whole_number};
use std::rc::Rc;

/// How many rows are examined for the table's decimal sign.
const ROWS_FOR_THE_SIGN: usize = 2_000;

/// Which of the point and the comma a log puts before a fraction. The other may stand between thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalSign {
    Point,
    Comma,
    /// The log shows neither, and a program is likely to have written it.
    LikelyPoint,
    /// The log shows neither, and its delimiter is that of a spreadsheet with decimal commas.
    Unknown,
}

pub(super) struct TableParser {
    head: Head,
    /// The index of the column that holds the tick.
    key: usize,
    names: Vec<Rc<str>>,
    pub(super) decimal_sign: DecimalSign,
}

/// Parses the text of a tick, or says what is wrong with it.
pub(super) fn parse_tick(text: &str, line: u64) -> Parsed<Tick> {
    let hex = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    whole_number(text).or(hex).map(Tick).ok_or_else(|| {
        let shown = shortened(text, 40);
        Problem::malformed(
            line,
            format!(
                "{shown:?} is no tick; give each row a whole number from 0, or name another field with --tick"
            ),
        )
    })
}

/// Returns the decimal sign that a cell shows. `1.234` shows none, since it may be a thousand and more.
fn sign_shown_by(cell: &str) -> Option<char> {
    let digits = cell.trim_start_matches(['-', '+']);
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte)) {
        return None;
    }
    let at = digits.rfind(['.', ','])?;
    let (whole, sign, fraction) = (&digits[..at], char::from(digits.as_bytes()[at]), &digits[at + 1..]);
    let may_be_thousands = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    if whole.contains(sign) {
        (fraction.len() == 3).then_some(if sign == '.' { ',' } else { '.' })
    } else {
        (!may_be_thousands).then_some(sign)
    }
}

fn decimal_sign(head: &Head, sample: &[String]) -> DecimalSign {
    let cells = sample.iter().skip(head.index + 1).take(ROWS_FOR_THE_SIGN).flat_map(|line| head.split(line));
    let signs: Vec<_> = cells.filter_map(|cell| sign_shown_by(&cell)).collect();
    match (signs.contains(&'.'), signs.contains(&',')) {
        (true, false) => DecimalSign::Point,
        (false, true) => DecimalSign::Comma,
        (false, false) if head.may_have_decimal_commas() => DecimalSign::Unknown,
        _ => DecimalSign::LikelyPoint,
    }
}

impl TableParser {
    /// Looks in the first lines of a log for a header with the tick, which is called `wanted` if that is given.
    pub(super) fn find(sample: &[String], wanted: Option<&str>) -> Option<Self> {
        let tick_column = |head: &Head| match wanted {
            Some(name) => head.column(name),
            None => (0..head.width())
                .filter_map(|column| Some((tick_rank(head.name(column))?, column)))
                .min()
                .map(|(_, column)| column),
        };
        // A title such as `step,16` and a line of console output may have such a word too, but no rows of ticks below.
        let is_head = |head: &Head| {
            let Some(key) = tick_column(head).filter(|_| head.width() > 1) else { return false };
            let below = sample
                .iter()
                .skip(head.index + 1)
                .filter(|line| !is_comment(line))
                .map(|line| head.split(line));
            let mut rows = below.filter(|cells| cells.iter().any(|cell| !cell.is_empty())).take(3).peekable();
            let has_a_tick = |cells: Vec<String>| {
                cells.get(key).is_some_and(|cell| {
                    cell.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
                })
            };
            let has_a_number_beside =
                key + 1 < head.width() && whole_number(head.name(key + 1)).is_some_and(|number| number > 1);
            !has_a_number_beside && ((rows.peek().is_none() && head.index == 0) || rows.any(has_a_tick))
        };
        let is_aligned_head = |head: &Head| {
            let is_as_wide =
                sample.get(head.index + 1).is_some_and(|line| head.split(line).len() == head.width());
            is_head(head)
                && is_as_wide
                && (0..head.width()).all(|column| {
                    head.name(column).starts_with(char::is_alphabetic)
                        && !head.name(column).contains(['=', ':'])
                })
        };
        let head = Head::find(sample, is_head).or_else(|| Head::find_aligned(sample, is_aligned_head))?;
        let names = (0..head.width()).map(|column| head.name(column).into()).collect();
        Some(Self { key: tick_column(&head)?, names, decimal_sign: decimal_sign(&head, sample), head })
    }

    /// Returns the names of the columns other than the tick.
    pub(super) fn columns(&self) -> Vec<Rc<str>> {
        let named =
            self.names.iter().enumerate().filter(|(column, name)| *column != self.key && !name.is_empty());
        named.map(|(_, name)| Rc::clone(name)).collect()
    }

    /// Parses the row that begins with `line`. Returns `None` if it is empty, a repeated header or a line of prose.
    fn parse(&self, mut line: String, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>> {
        let number = source.lines.number;
        // A quoted cell may contain line breaks, so the row continues until the quote is closed.
        while self.head.opens_a_quote(&line) {
            let more = source.lines.next()?.filter(|_| line.len() < 1 << 16);
            let more = more.ok_or_else(|| Problem::malformed(number, "a quote is not closed; close it"))?;
            line = format!("{line}\n{more}");
        }
        let mut cells = self.head.split(&line);
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_prose = filled == 1 && cells[0].contains(char::is_alphabetic);
        if is_prose || cells.get(self.key).is_some_and(|tick| *tick == *self.names[self.key]) {
            source.pass_over();
            return Ok(None);
        } else if filled == 0 {
            return Ok(None);
        } else if cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty()) {
            return Err(Problem::malformed(
                number,
                format!("it has {MISSHAPEN}; put them in quotes, or use semicolons"),
            ));
        } else if cells.len() < self.names.len() && !source.lines.had_line_break {
            return Err(Problem::malformed(number, "the row is cut short"));
        }
        cells.resize(self.names.len(), String::new());
        let tick = parse_tick(&cells[self.key], number)?;
        let fields = self.names.iter().zip(cells).enumerate();
        let fields = fields.filter(|(column, (name, _))| *column != self.key && !name.is_empty());
        Ok(Some((tick, Row::new(fields.map(|(_, (name, cell))| (Rc::clone(name), cell)).collect()))))
    }
}

impl Parser for TableParser {
    fn next_row(&mut self, source: &mut Source<'_>) -> Parsed<Option<(Tick, Row)>> {
        while let Some(line) = source.next_line()? {
            let number = source.lines.number;
            let head_line = self.head.index as u64 + 1;
            if number == head_line {
                continue;
            } else if number < head_line || is_comment(&line) {
                source.pass_over();
                continue;
            }
            match self.parse(line, source) {
                Ok(None) => {}
                // A game that crashed may have written only part of its last line.
                Err(_) if !source.lines.had_line_break && source.lines.number == number => {
                    source.torn_line = Some(number)
                }
                row => return row,
            }
        }
        Ok(None)
    }

    fn tick_name(&self) -> Option<&str> {
        Some(&self.names[self.key])
    }
}
