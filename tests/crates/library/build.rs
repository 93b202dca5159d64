//! Has the macro explain this crate, for its test to read.

fn main() {
    let directory = format!("{}/explained", std::env::var("OUT_DIR").unwrap());
    // An earlier build's files must not pass for this one's.
    let _ = std::fs::remove_dir_all(&directory);
    println!("cargo::rustc-env=PULLBACK_EXPLAIN={directory}");
}
