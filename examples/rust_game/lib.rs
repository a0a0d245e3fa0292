//! A Rust game as a library for `--game`:
//!
//! ```sh
//! cargo build --release --example rust_game
//! stepgauge sim wifi --game target/release/examples/librust_game.so
//! ```

mod game;

stepgauge::export_game!("coins", "1", game::Coins::new);
