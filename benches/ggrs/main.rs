//! stepgauge beside GGRS 0.13, in virtual time: the smallest smooth delay, what it costs, faults, and speed.
//!
//! An argument gives the first of the five seeds. It fails if a target is missed.

#[cfg(target_os = "linux")]
mod clock;
#[cfg(target_os = "linux")]
mod link;
#[cfg(target_os = "linux")]
mod ours;
#[cfg(target_os = "linux")]
mod rival;
#[cfg(target_os = "linux")]
mod rival_run;
#[cfg(target_os = "linux")]
mod tables;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    let first = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let Ok(first) = first.map_or(Ok(1_001), |word| word.parse::<u16>()) else {
        eprintln!("Give the first seed, from 0 to 65535, or nothing.");
        return 2.into();
    };
    clock::assert_virtual();
    let misses = tables::print(first.into()..u32::from(first) + 5);
    misses.iter().for_each(|miss| println!("Missed: {miss}"));
    u8::from(!misses.is_empty()).into()
}

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("This benchmark replaces the system's clock, which it can do only on Linux.");
}
