//! `docs/architecture.md` shows what the compiler makes of one function.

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
