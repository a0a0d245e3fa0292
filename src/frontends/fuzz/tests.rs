//! Runs each fuzz target on repeatable mutations of its seed inputs. Set `PROPTEST_CASES` to run more cases.

use super::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::Cell;

/// Boundary values to put in place of a number in an input.
const EXTREMES: &[&str] = &[
    "0",
    "1",
    "-1",
    "7",
    "9999",
    "4294967295",
    "9007199254740991",
    "60000000000000000",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "0.000000001",
];

/// One mutation of an input.
#[derive(Clone, Debug)]
enum Edit {
    Byte(u8),
    Number(&'static str),
    DropLine,
    CopyFrom(Index),
    Cut,
}

fn apply(bytes: &mut Vec<u8>, at: Index, edit: &Edit) {
    if bytes.is_empty() {
        return;
    }
    let at = at.index(bytes.len());
    let next = |from: usize, is: fn(&u8) -> bool| {
        bytes[from..].iter().position(is).map_or(bytes.len(), |more| from + more)
    };
    match edit {
        Edit::Byte(byte) => bytes[at] = *byte,
        Edit::Number(number) => {
            let start = next(next(at, |byte| !byte.is_ascii_digit()), u8::is_ascii_digit);
            let end = next(start, |byte| !byte.is_ascii_digit());
            bytes.splice(start..end, number.bytes());
        }
        Edit::DropLine => {
            let start = next(at, |&byte| byte == b'\n');
            let end = next(bytes.len().min(start + 1), |&byte| byte == b'\n');
            bytes.drain(start..end);
        }
        Edit::CopyFrom(from) => {
            let part: Vec<_> = bytes[from.index(bytes.len())..].iter().take(12).copied().collect();
            bytes.splice(at..at, part);
        }
        Edit::Cut => bytes.truncate(at),
    }
}

/// Checks that the named target accepts its seeds, never panics on mutations of them, and accepts over a tenth of
/// those.
fn survives(name: &str, cases: u32) {
    let target = TARGETS.iter().find(|target| target.name == name).unwrap();
    let seeds = (target.seeds)();
    seeds.iter().for_each(|seed| assert!((target.run)(seed), "{}", String::from_utf8_lossy(seed)));
    let edit = prop_oneof![
        2 => any::<u8>().prop_map(Edit::Byte),
        8 => select(EXTREMES).prop_map(Edit::Number),
        2 => Just(Edit::DropLine),
        1 => any::<Index>().prop_map(Edit::CopyFrom),
        1 => Just(Edit::Cut),
    ];
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let (inputs, taken) =
        ((0..seeds.len(), prop::collection::vec((any::<Index>(), edit), 1..4)), Cell::new(0));
    let outcome = TestRunner::new(config).run(&inputs, |(seed, edits)| {
        let mut bytes = seeds[seed].clone();
        edits.iter().for_each(|(at, edit)| apply(&mut bytes, *at, edit));
        taken.set(taken.get() + u32::from((target.run)(&bytes)));
        Ok(())
    });
    outcome.unwrap();
    assert!(taken.get() > cases / 10, "only {} got past the parser", taken.get());
}

#[test]
fn datagrams() {
    survives("datagrams", 500);
}

#[test]
fn pairing() {
    survives("pairing", 300);
}

#[test]
fn streams() {
    survives("streams", 400);
}

#[test]
fn captures() {
    survives("captures", 300);
}

#[test]
fn profiles() {
    survives("profiles", 300);
}

#[test]
fn logs() {
    survives("logs", 700);
}
