//! A write through a view that constant code has made cannot be followed. The view is made to need a shadow,
//! and since it has none, rustc refuses it.

use super::lowered;
use pullback_ir::ir::Origin;

fn needs_a_shadow(statements: &str) -> bool {
    let function = lowered(&format!("fn f(x: f64) -> f64 {{ let mut a = ones(); {statements} a.sum() }}"));
    let is_view =
        |origin: &Origin| matches!(origin, Origin::Var(var) if &*function.vars[*var].name == "view");
    function.receivers.iter().any(is_view)
}

#[test]
fn a_constant_view_needs_a_shadow_if_a_derivative_is_written_through_it() {
    assert!(needs_a_shadow("let (mut view, _) = a.view_mut().split_at(Axis(0), 2); view *= x;"));
    assert!(needs_a_shadow("let mut view = ArrayViewMut1::from(&mut a[..]); view += x;"));
    assert!(!needs_a_shadow("let mut view = ArrayViewMut1::from(&mut a[..]); view += 1.0;"));
}
