//! The profiles that come with the program.

macro_rules! profiles {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),+] };
}

/// Names and texts.
pub const BUILT_IN: [(&str, &str); 8] =
    profiles!("demo", "pair", "wifi", "mobile", "far", "uneven-display", "four-players", "extra-draw");
