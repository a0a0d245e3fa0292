//! A profile's keys as TOML that is fit for a diff: a key to a line, and small tables on one.

use crate::units::text::printable;
use toml::{Table, Value};

const WIDEST_INLINE: usize = 96;

/// `document` is what a profile serialises as.
pub fn toml_text(comment: &[String], document: serde_json::Value) -> String {
    let mut text: String =
        comment.iter().map(|line| format!("# {}", printable(line)).trim_end().to_owned() + "\n").collect();
    let table = Table::try_from(document).expect("a profile has no null, and no number that TOML lacks");
    write_table(&mut text, &table, "");
    text
}

fn spelt(key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { key.into() } else { serde_json::Value::from(key).to_string() }
}

fn write_table(text: &mut String, table: &Table, path: &str) {
    let needs_a_head = |value: &Value| match value {
        Value::Table(_) => {
            path.is_empty() || value.to_string().len() > WIDEST_INLINE || value.to_string().contains('\n')
        }
        Value::Array(items) => items.first().is_some_and(Value::is_table),
        _ => false,
    };
    let (headed, plain): (Vec<_>, Vec<_>) = table.iter().partition(|(_, value)| needs_a_head(value));
    text.extend(plain.into_iter().map(|(key, value)| format!("{} = {value}\n", spelt(key))));
    for (key, value) in headed {
        let path = format!("{path}{}", spelt(key));
        let (items, head) = match value {
            Value::Array(items) => (items.as_slice(), format!("\n[[{path}]]\n")),
            table => (std::slice::from_ref(table), format!("\n[{path}]\n")),
        };
        for item in items.iter().filter_map(Value::as_table) {
            let mut body = String::new();
            write_table(&mut body, item, &format!("{path}."));
            // A table that holds only other tables needs no head of its own.
            if value.is_array() || !body.starts_with('\n') {
                text.push_str(&head);
            }
            text.push_str(&body);
        }
    }
}
