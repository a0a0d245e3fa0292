//! What every HTML report is made of. It is one file, with no script and nothing to fetch.

use super::svg::{Drawing, tone_class};
use crate::report::plot::Tone;
use crate::units::text::printable;
use askama::Template;

#[derive(Template, Default)]
#[template(path = "page.html")]
pub struct Page {
    pub title: String,
    pub verdicts: Vec<Line>,
    pub facts: Vec<Line>,
    pub sections: Vec<Section>,
}

pub struct Line {
    pub class: &'static str,
    pub text: String,
}

#[derive(Default)]
pub struct Section {
    pub title: String,
    pub notes: Vec<Line>,
    /// A class and a name for each kind of line.
    pub legend: Vec<(String, String)>,
    pub wide: Vec<Drawing>,
    pub small: Vec<Drawing>,
    pub tables: Vec<Table>,
}

pub struct Table {
    pub heads: Vec<String>,
    /// How many columns are text. The rest are figures.
    pub labels: usize,
    pub rows: Vec<(&'static str, Vec<String>)>,
}

pub fn line(tone: Tone, text: &str) -> Line {
    Line { class: tone_class(tone), text: printable(text) }
}

impl Table {
    /// The first row is the heads.
    pub fn new(labels: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let mut rows = rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect());
        Self { heads: rows.next().unwrap_or_default(), labels, rows: rows.map(|row| ("", row)).collect() }
    }

    /// `tones` are of the rows, in order.
    pub fn toned(mut self, tones: impl IntoIterator<Item = Tone>) -> Self {
        self.rows.iter_mut().zip(tones).for_each(|(row, tone)| row.0 = tone_class(tone));
        self
    }
}

impl Section {
    pub fn new(title: &str) -> Self {
        Self { title: printable(title), ..Self::default() }
    }

    pub fn noting(mut self, note: &str) -> Self {
        self.notes.push(line(Tone::Plain, note));
        self
    }

    pub fn with(mut self, table: Table) -> Self {
        self.tables.push(table);
        self
    }
}

impl Page {
    pub fn html(&self) -> String {
        self.render().expect("the template only writes text to memory")
    }
}
