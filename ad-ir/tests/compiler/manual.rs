//! The parts of the manual that come from the compiler.

use crate::{derived, prepared};
use pullback_ir::Derivative;

const FUNCTION: &str = "fn waves(x: &[f64]) -> f64 {
    x.iter().map(|x| x.sin()).sum()
}";

#[test]
fn the_architecture_page_shows_the_real_ir() {
    let page = include_str!("../../../docs/architecture.md");
    assert!(page.contains(FUNCTION));
    for function in [prepared(FUNCTION), derived(Derivative::Fused, FUNCTION)] {
        let text = function.to_string();
        assert!(page.contains(text.trim()), "the page lacks\n{text}");
    }
}

/// `PULLBACK_WRITE_MANUAL=1` writes the table in place of checking it.
#[test]
fn the_manual_lists_the_methods_that_the_compiler_has() {
    const HEAD: &str = "| of | methods and functions |\n| --- | --- |\n";
    let row = |(heading, mut names): (&str, Vec<&str>)| {
        names.sort_unstable();
        names.dedup();
        format!("| {heading} | `{}` |\n", names.join("` `"))
    };
    let table: String = pullback_ir::catalogue().into_iter().map(row).collect();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/supported-rust.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (_, rest) = page.split_once(HEAD).unwrap();
    let listed: String = rest.split_inclusive('\n').take_while(|line| line.starts_with('|')).collect();
    if std::env::var_os("PULLBACK_WRITE_MANUAL").is_some() {
        return std::fs::write(path, page.replace(&format!("{HEAD}{listed}"), &format!("{HEAD}{table}")))
            .unwrap();
    }
    assert_eq!(listed, table);
}
