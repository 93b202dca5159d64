//! Every refusal, as the user sees it. Refresh with `TRYBUILD=overwrite cargo test --test ui`.

#[test]
fn each_mistake_gives_one_error_that_says_what_to_do() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
