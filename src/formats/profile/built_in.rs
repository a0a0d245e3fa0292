//! The profiles that come with the program.

/// Pairs each name with the text of the file of that name in the `profiles` folder.
macro_rules! profiles {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../profiles/", $name, ".toml")))),+] };
}

/// The name and the TOML text of each built-in profile.
pub const BUILT_IN: [(&str, &str); 34] = profiles!(
    "demo",
    "pair",
    "phone",
    "wifi",
    "mobile",
    "far",
    "uneven-display",
    "four-players",
    "five-a-side",
    "wechat",
    "rollback",
    "mixed-players",
    "extra-draw",
    "log-draw",
    "platform-random",
    "uninitialised",
    "wall-clock",
    "time-scale",
    "zero-step",
    "float-rounding",
    "unordered-iteration",
    "classic-slowdown",
    "classic-latency",
    "classic-jam",
    "classic-order",
    "classic-late-check",
    "classic-deadlock",
    "classic-speeds",
    "win32-win32",
    "win32-android",
    "win32-ios",
    "android-android",
    "android-ios",
    "ios-ios"
);
