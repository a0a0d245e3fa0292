//! Decides from the first lines of a state log how to read it.

use super::dump::DumpParser;
use super::finder::Finder;
use super::json_documents::{JsonDocumentsParser, opens_a_document};
use super::json_lines::{JsonLinesParser, object_in};
use super::names::tick_rank;
use super::options::ReadOptions;
use super::source::{Parser, is_comment};
use super::survey::{Hit, Survey, have_hex_ticks, mostly_rise};
use super::table::{DecimalSign, TableParser};
use super::text::TextParser;
use crate::model::settings::named;
use crate::model::units::text::shortened;
use crate::tools::import::error::Problem;
use crate::tools::import::table::Head;
use std::rc::Rc;

/// The fewest lines with a tick that show a text log's shape, if the log goes on.
const ENOUGH_LINES: usize = 20;

named!(
    /// The kinds of state log.
    LogFormat {
        Table = "table",
        JsonLines = "json-lines",
        Json = "json",
        Text = "text",
        Dump = "dump",
        Capture = "capture",
    }
);

/// How a state log is read.
pub(super) struct Layout {
    pub(super) format: LogFormat,
    pub(super) parser: Box<dyn Parser>,
    /// The names of a table's columns, other than the tick.
    pub(super) columns: Option<Vec<Rc<str>>>,
    pub(super) decimal_sign: DecimalSign,
    pub(super) has_hex_ticks: bool,
    /// Whether so few lines showed this layout that more of the log might show another.
    pub(super) is_doubtful: bool,
}

impl Layout {
    fn new(format: LogFormat, parser: impl Parser + 'static) -> Self {
        Self {
            format,
            parser: Box::new(parser),
            columns: None,
            decimal_sign: DecimalSign::LikelyPoint,
            has_hex_ticks: false,
            is_doubtful: false,
        }
    }

    fn of_table(table: TableParser) -> Self {
        let columns = Some(table.columns());
        let decimal_sign = table.decimal_sign;
        Self { columns, decimal_sign, ..Self::new(LogFormat::Table, table) }
    }
}

/// Returns the layout of a log in which `finder` has found `hits`, if those are convincing.
fn of_text(survey: &Survey<'_>, finder: Finder, hits: Vec<Hit<'_>>, is_the_users: bool) -> Option<Layout> {
    let has_hex_ticks = have_hex_ticks(&hits);
    let is_doubtful = hits.len() < ENOUGH_LINES;
    let may_be_a_dump = match &finder {
        Finder::Named(_) => true,
        Finder::Leading { .. } => false,
        Finder::Pattern(pattern, _) => pattern.captures_len() <= 2,
    };
    if let Some(heading) = may_be_a_dump.then(|| survey.heading(&finder, &hits)).flatten() {
        let parser = DumpParser::new(Some(heading), survey.has_stamps);
        return Some(Layout {
            has_hex_ticks,
            is_doubtful: is_doubtful && survey.has_stamps,
            ..Layout::new(LogFormat::Dump, parser)
        });
    }
    let with_fields = hits.iter().filter(|hit| !hit.found.fields.fields.is_empty()).count();
    let is_convincing = hits.iter().any(Hit::has_state)
        || (with_fields > 0 && (is_the_users || with_fields * 4 >= survey.line_count()));
    let parser =
        is_convincing.then(|| TextParser::new(finder, hits.into_iter().map(|hit| hit.found).collect()))?;
    Some(Layout { has_hex_ticks, is_doubtful, ..Layout::new(LogFormat::Text, parser) })
}

/// Looks for lines that begin with a tick which has no name.
fn leading_ticks<'a>(survey: &Survey<'a>) -> Option<(Finder, Vec<Hit<'a>>)> {
    [false, true].into_iter().find_map(|needs_a_colon| {
        let finder = Finder::Leading { needs_a_colon };
        let hits = survey.hits(&finder);
        // Rows of numbers below anything else are a table with a header, and indented ones are a list in a dump.
        let is_in_place =
            survey.begins_with_one_of(&hits) || (needs_a_colon && hits.iter().any(|hit| hit.indent == 0));
        let is_enough = hits.len() > 1 || survey.line_count() == 1;
        (is_in_place && is_enough && mostly_rise(&hits)).then_some((finder, hits))
    })
}

/// Returns the layout of a log that is JSON. `hits` are its lines that name a tick.
fn of_json(sample: &[String], hits: &[Hit<'_>], wanted: Option<&str>) -> Option<Layout> {
    let lines: Vec<_> = sample.iter().filter(|line| !line.trim().is_empty() && !is_comment(line)).collect();
    let is_plain_state =
        |hit: &&Hit<'_>| hit.indent == 0 && hit.has_state() && !hit.found.before.ends_with('"');
    let plain_lines = hits.iter().filter(is_plain_state).count();
    let objects = lines.iter().filter(|line| object_in(line).is_some()).count();
    let next = |index: usize| lines.get(index + 1).map_or("", |line| line.as_str());
    let has_documents = (0..lines.len()).any(|index| opens_a_document(lines[index], next(index)));
    let documents = || Layout::new(LogFormat::Json, JsonDocumentsParser::new(wanted));
    if has_documents && plain_lines < 2 {
        return Some(documents());
    }
    match JsonLinesParser::find(sample, wanted) {
        Some(parser) if plain_lines * 2 <= hits.len() || objects > plain_lines * 2 => {
            Some(Layout::new(LogFormat::JsonLines, parser))
        }
        _ => {
            let at_the_margin = lines.iter().filter(|line| line.starts_with('{')).count();
            let is_one_object = at_the_margin == 1
                && object_in(lines[0]).is_some_and(|object| object.len() == lines[0].len());
            (is_one_object && plain_lines == 0).then(documents)
        }
    }
}

/// Decides how to read a log that begins with the lines of `sample`. Returns `None` if they show no state.
pub(super) fn layout(sample: &[String], options: &ReadOptions) -> Option<Layout> {
    let wanted = options.tick.as_deref();
    if let Some(pattern) = &options.pattern {
        let survey = Survey::new(sample);
        let finder = Finder::of_pattern(pattern);
        return of_text(&survey, finder.clone(), survey.hits(&finder), true);
    }
    let opening = sample.iter().map(|line| line.trim()).find(|line| !line.is_empty() && !is_comment(line))?;
    if let Some(table) =
        TableParser::find(sample, wanted).filter(|_| !opening.starts_with('{') && opening != "[")
    {
        return Some(Layout::of_table(table));
    }
    let survey = Survey::new(sample);
    let named = wanted.map(|name| Finder::Named(name.into())).or_else(|| survey.named_finder());
    let hits = named.as_ref().map(|finder| survey.hits(finder)).unwrap_or_default();
    if let Some(json) = of_json(sample, &hits, wanted) {
        return Some(json);
    }
    let leading =
        leading_ticks(&survey).filter(|(_, leading)| wanted.is_none() && leading.len() > hits.len() * 2);
    let by_name = named.and_then(|finder| of_text(&survey, finder, hits, wanted.is_some()));
    let by_place = leading.and_then(|(finder, hits)| of_text(&survey, finder, hits, true));
    let whole = || {
        let is_one_state = wanted.is_none() && survey.is_one_state() && !opening.starts_with('{');
        is_one_state.then(|| Layout::new(LogFormat::Dump, DumpParser::new(None, survey.has_stamps)))
    };
    by_place.or(by_name).or_else(whole)
}

/// Says why `layout` found no state in `sample`, and which flag would help.
pub(super) fn refusal(sample: &[String], options: &ReadOptions) -> Problem {
    if sample.iter().all(|line| line.trim().is_empty()) {
        return Problem::missing_data(None, "it is empty; give a log of the game's state");
    }
    let first_column = || {
        let head = Head::above_numbers(sample, 0).filter(|head| head.is_named() && head.width() > 1)?;
        Some(head.name(0).to_owned())
    };
    let guess = Survey::new(sample).rising_word().map(String::from).or_else(first_column);
    let is_tried = |name: &str| match &options.tick {
        Some(given) => given.eq_ignore_ascii_case(name),
        None => tick_rank(name).is_some(),
    };
    let by_name = match guess.map(|name| shortened(&name, 60)) {
        Some(name) if is_tried(&name) => String::new(),
        Some(name) if name.contains(' ') => format!("if {name} is the tick, give --tick {name:?}, or "),
        Some(name) => format!("if {name} is the tick, give --tick {name}, or "),
        None => "name the tick with --tick NAME, or ".into(),
    };
    let by_pattern = r"say what a line looks like, as in --pattern 'sync (?<tick>\d+) (?<hash>\w+)'";
    let message = match (&options.pattern, &options.tick) {
        (Some(_), _) => "no line matches --pattern with a whole number for its tick and a state to compare; check the pattern".into(),
        (None, Some(name)) => format!("no column, key or line has a tick called {name:?} and a state; {by_name}{by_pattern}"),
        (None, None) => format!("no column, key or line has a tick, frame, turn or step and a state; {by_name}{by_pattern}"),
    };
    Problem::missing_data(None, message)
}
