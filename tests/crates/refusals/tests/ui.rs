//! Every refusal, as the user sees it. Refresh with `TRYBUILD=overwrite cargo test --test ui`.
//! `snapshots.rs` checks what is recorded.

#[test]
fn each_mistake_gives_one_error_that_says_what_to_do() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

/// `cargo check` does not see these. With a case that passes, trybuild builds them all.
#[test]
fn some_mistakes_show_once_the_derivative_is_instantiated() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/instantiated/constants.rs");
    cases.compile_fail("tests/instantiated/clones.rs");
    cases.compile_fail("tests/instantiated/destructors.rs");
    cases.compile_fail("tests/instantiated/generic_clones.rs");
    cases.compile_fail("tests/instantiated/generic_code.rs");
    cases.compile_fail("tests/instantiated/skipped_fields.rs");
}
