//! What the name of a field says about it.

/// What games call a tick, in order of preference.
const TICK_WORDS: [&str; 4] = ["tick", "frame", "turn", "step"];
const BEFORE_A_TICK_WORD: [&str; 10] =
    ["", "sim", "game", "logic", "world", "net", "server", "current", "simulation", "update"];
const AFTER_A_TICK_WORD: [&str; 8] = ["", "id", "no", "nr", "num", "number", "index", "idx"];
/// The longest name that is examined. Longer ones mean nothing here.
const LONGEST_NAME: usize = 40;

/// The name of the field that holds those words of a line which belong to no other field.
pub(super) const OTHER_WORDS: &str = "words";

/// Returns a name in lower case, with only its letters and digits.
pub fn plain(name: &str) -> String {
    let kept = name.chars().take(LONGEST_NAME).filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

/// Says how likely it is that `name` is the tick, where less is likelier. Returns `None` if it is not. Of a nested name
/// such as `header.tick` the last part counts, unless it is inside a list.
pub(super) fn tick_rank(name: &str) -> Option<usize> {
    let last_part = name.rsplit('.').find(|part| !part.is_empty()).filter(|_| !name.contains("]."))?;
    let depth = name.trim_end_matches('.').matches('.').count();
    let plain = plain(last_part);
    TICK_WORDS.iter().enumerate().find_map(|(order, word)| {
        let (before, after) = plain.split_once(word)?;
        let is_known = BEFORE_A_TICK_WORD.contains(&before) && AFTER_A_TICK_WORD.contains(&after);
        let is_bare_tick_or_frame = plain == *word && order < 2;
        let rank = if is_bare_tick_or_frame { order } else { 2 + order };
        (is_known && depth <= 1).then_some(depth * 10 + rank)
    })
}

/// Chooses the tick among candidates, each with its rank and the number of lines that have it. The best rank wins among
/// those that are nearly the commonest, so a name that only a heading or a stray line has is passed over.
pub(super) fn likeliest<T>(candidates: Vec<(T, usize, usize)>) -> Option<T> {
    let most = candidates.iter().map(|(_, _, count)| *count).max()?;
    let common = candidates.into_iter().filter(|(_, _, count)| count * 2 > most);
    common.min_by_key(|(_, rank, _)| *rank).map(|(candidate, ..)| candidate)
}

/// Whether a field's name says that it is a hash.
pub fn is_a_hash(name: &str) -> bool {
    let has = |word: &str| {
        name.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    ["hash", "checksum", "crc", "digest"].into_iter().any(has)
}

/// Whether a field's name says that it tells one entity from another.
pub(super) fn is_an_identity(name: &str) -> bool {
    let plain = plain(name);
    let thing = ["id", "index", "name"].iter().find_map(|end| plain.strip_suffix(end)).unwrap_or(&plain);
    let things =
        ["unit", "entity", "player", "actor", "object", "body", "team", "feature", "projectile", "e", "u"];
    !plain.is_empty() && (thing.is_empty() || (things.contains(&thing) && plain.len() > 1))
}

/// Whether a field's name says that it is the time on a wall clock.
pub fn is_a_wall_clock(name: &str) -> bool {
    let plain = plain(name);
    ["ts", "utc", "datetime"].contains(&&*plain)
        || ["timestamp", "wallclock", "walltime", "wallms"].iter().any(|word| plain.starts_with(word))
}

/// Whether a field's name suggests a time that is measured, or a fact about the machine, and not the game's state.
pub fn may_be_of_the_machine(name: &str) -> bool {
    let times = ["time", "t", "date", "now", "clock", "elapsed", "uptime", "realtime", "ms", "took"];
    let machines = [
        "pid", "tid", "thread", "host", "hostname", "machine", "device", "platform", "os", "peer", "role",
        "client",
    ];
    let plain = plain(name);
    is_a_wall_clock(name)
        || is_a_meter(name)
        || times.contains(&&*plain)
        || machines.contains(&&*plain)
        || name == OTHER_WORDS
        || ["_ms", "_us", "_ns", "Ms"].iter().any(|unit| name.ends_with(unit))
}

/// Whether a field's name is that of a frame rate or a round trip, which no two machines share.
pub fn is_a_meter(name: &str) -> bool {
    ["fps", "ping", "rtt", "pingms", "rttms"].contains(&&*plain(name))
}
