//! Up to each limit a function compiles on a stack like rustc's, and past it there is a refusal.

use crate::with_source;
use pullback_ir::Derivative;

/// 7 MiB of rustc's 8, and a fifth more: in these tests spans have lines, which makes syn's frames that much
/// larger.
const STACK: usize = (7 << 20) * 6 / 5;

fn compile(body: String) -> Result<(), String> {
    let run = move || -> syn::Result<()> {
        let text = format!("fn f(x: f64, n: usize) -> f64 {{ let mut s = x; {body} }}");
        pullback_ir::syntax::limits::check_tokens(&text.parse()?)?;
        let program = with_source(&text, pullback_ir::compile).map_err(|refusal| refusal.error)?;
        drop(program.body(Derivative::Fused));
        Ok(())
    };
    let thread = std::thread::Builder::new().stack_size(STACK);
    thread.spawn(move || run().map_err(|error| error.to_string())).unwrap().join().unwrap()
}

fn nest(before: &str, inner: &str, after: &str, depth: usize) -> String {
    [&before.repeat(depth), inner, &after.repeat(depth)].concat()
}

#[test]
fn what_is_within_the_limits_compiles() {
    for body in [
        nest("(", "x", ").sin()", 98),
        nest("for _ in 0..n { s *= x;", "", "}", 98) + "s",
        nest("if s > x { s *= x;", "", "}", 98) + "s",
        nest("", "x", " * s", 390),
        nest("", "x", ".sin()", 390),
        nest("if s > x { s * x } else ", "{ s }", "", 190),
        nest("if s > x { return s; } s *= x;", "s", "", 390),
        nest("", "x * constant()", ".refined()", 1990),
        nest("", "let s = s; s * constant()", ".refined()", 1990),
    ] {
        assert_eq!(compile(body.clone()), Ok(()), "{}", &body[..40]);
    }
}

#[test]
fn what_is_past_them_is_refused() {
    let doubling = nest("let g = |t: f64| g(g(t));", "g(x)", "", 40);
    for (body, words) in [
        (nest("(", "x", ")", 500), "nested more than 100 deep"),
        (nest("- ", "x", "", 5000), "nested more than 100 deep"),
        (nest("|t| ", "x", "", 900), "nested more than 100 deep"),
        (nest("return ", "x", "", 900), "nested more than 100 deep"),
        (nest("s = ", "x", "", 900), "nested more than 100 deep"),
        (nest("", "x", " + x", 50_000), "more than 2000 operators"),
        (nest("", "x", "()", 50_000), "more than 2000 operators"),
        (nest("if s > x { s } else ", "{ s }", "", 5000), "more than 2000 operators"),
        (nest("", "x", " + x", 1990), "400 deep"),
        (nest("", "x", ".sin()", 1990), "400 deep"),
        (nest("if s > x { s } else ", "{ s }", "", 990), "400 deep"),
        (nest("if s > x { return s; }", "s", "", 410), "more than 400 early exits"),
        (nest("s;", "s", "", 10_001), "more than 10000 statements"),
        (format!("let g = |t: f64| t * t + t * x - t; {doubling}"), "operations"),
    ] {
        let refusal = compile(body.clone()).unwrap_err();
        assert!(refusal.contains(words), "{}: {refusal}", &body[..40]);
    }
}
