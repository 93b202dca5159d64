//! Turns the tables of `pullback-rules` into Rust, which this crate includes.

mod dense;
mod floats;

use proc_macro2::TokenStream;
use std::io;
use std::path::PathBuf;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    // There `std` is `pullback-bare`; see the manifest.
    let has_no_system = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|name| name == "none");
    if has_no_system || std::env::var_os("CARGO_CFG_PULLBACK_BARE").is_some() {
        println!("cargo::rustc-cfg=bare");
    }
    write("math.rs", floats::math())?;
    write("table.rs", floats::table())?;
    write("jets.rs", floats::jets())?;
    write("methods.rs", floats::methods())?;
    write("arrays.rs", dense::lookup(&["Array"]))?;
    write("matrices.rs", dense::lookup_if("NALGEBRA", dense::OF_NALGEBRA))?;
    write("glam.rs", dense::lookup_if("GLAM", &["Vec", "Mat", "Quat", "Affine"]))?;
    write("complex.rs", dense::lookup(&["Complex"]))
}

/// Each item gets a line, since rustc may quote one to a user.
fn write(name: &str, items: Vec<TokenStream>) -> io::Result<()> {
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo names the folder"));
    let mut text = String::new();
    for item in items {
        text += &format!("{item}\n");
    }
    std::fs::write(folder.join(name), text)
}
