//! Whether an iterator's closures can be left uncalled, by their form.

use super::constant::free_variables;
use super::*;
use crate::names::is_variable;
use syn::visit::Visit;

impl Lowerer<'_> {
    /// Whether calling `function` changes nothing.
    pub(super) fn is_pure_function(&self, function: &Val) -> bool {
        match function {
            Val::Closure(closure) if closure.env.in_library => true,
            Val::Closure(closure) => {
                let (captured, _) = free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env);
                let mut purity = Purity { env: &closure.env, holds: true };
                purity.visit_expr(&closure.syntax.body);
                purity.holds && !captured.iter().any(|(_, val, _)| self.changes_when_used(val))
            }
            Val::Function(path) => is_pure_path(&path.path),
            _ => false,
        }
    }

    /// Makes the items that `skip` and `step_by` jump over, where that may panic. Only if `iter` is going to
    /// be run to its end is it certain that `std` gets to all of those.
    pub(super) fn check_skipped(&mut self, iter: &Iter, is_run_out: bool) -> Flow<()> {
        let Iter::Indexed { position, end, .. } = iter else { return Ok(()) };
        let mut skipped = Vec::new();
        find_skipped(iter, if is_run_out { Reach::End } else { Reach::Start }, &mut skipped);
        for Skipped { source, count, reach } in skipped {
            let zero = self.b.usize(0);
            let position = self.b.load(&self.b.function.place(*position));
            let mut starts = self.b.test(Binary::Eq, position, zero);
            if reach == Reach::StartIfAny {
                let end = self.b.load(&self.b.function.place(*end));
                let has_items = self.b.test(Binary::Gt, end, zero);
                starts = self.b.test(Binary::And, starts, has_items);
            }
            let count = count.unwrap_or_else(|| Val::Ssa(self.b.usize(usize::MAX)));
            self.branch(Val::Ssa(starts), &mut |this, starts| {
                if starts {
                    this.part_of_library("made_in_vain", &[source.clone(), count.clone()])
                } else {
                    Ok(UNIT)
                }
            })?;
        }
        Ok(())
    }

    /// Whether a method that only sets up an iterator may change `val`, if it is handed that.
    fn changes_when_used(&self, val: &Val) -> bool {
        match val {
            Val::Ref(target, _) => self.changes_when_used(target),
            Val::Iter(_) => true,
            _ if val.is_callable() => !self.is_pure_function(val),
            _ => self.kind_of(val) == Kind::Iterator,
        }
    }
}

fn is_pure_path(path: &syn::Path) -> bool {
    let name = last_name(path);
    method::is_arithmetic(&name) || name.starts_with(char::is_uppercase)
}

struct Purity<'a> {
    env: &'a Env,
    holds: bool,
}

impl Purity<'_> {
    /// Whether the last argument of `call` is the name of a function that may have an effect.
    fn is_given_impure_function(&self, call: &syn::ExprMethodCall) -> bool {
        const TAKE_FUNCTIONS: [&str; 9] = [
            "map",
            "inspect",
            "filter",
            "filter_map",
            "flat_map",
            "take_while",
            "skip_while",
            "map_while",
            "scan",
        ];
        let Some(Expr::Path(function)) = call.args.last().map(plain) else { return false };
        let is_captured = |name: &syn::Ident| is_variable(name) && self.env.get(&name.to_string()).is_some();
        TAKE_FUNCTIONS.iter().any(|name| call.method == name)
            && !function.path.get_ident().is_some_and(is_captured)
            && !is_pure_path(&function.path)
    }
}

impl Visit<'_> for Purity<'_> {
    fn visit_macro(&mut self, _: &syn::Macro) {
        self.holds = false;
    }

    fn visit_expr(&mut self, expr: &Expr) {
        self.holds &= match expr {
            Expr::Assign(_) | Expr::Call(_) | Expr::Unsafe(_) => false,
            Expr::Reference(borrow) => borrow.mutability.is_none(),
            Expr::Binary(binary) => !matches!(Binary::of(&binary.op), Some((_, true))),
            Expr::MethodCall(call) => match &*call.method.to_string() {
                "len" | "sum" => true,
                "by_ref" => false,
                // With no argument it empties an `Option` or a `Cell`.
                "take" => !call.args.is_empty(),
                name => {
                    method::is_arithmetic(name)
                        || library::is_lazy(name) && !self.is_given_impure_function(call)
                }
            },
            _ => true,
        };
        syn::visit::visit_expr(self, expr);
    }
}

/// How far a chain is certain to run one of its sources.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// To its first item, if the chain has any.
    StartIfAny,
    Start,
    End,
}

/// Items that are jumped over.
struct Skipped {
    source: Val,
    /// How many at its start, or `None` if they are anywhere.
    count: Option<Val>,
    reach: Reach,
}

fn find_skipped(iter: &Iter, mut reach: Reach, skipped: &mut Vec<Skipped>) {
    let Some(recipe) = iter.recipe().filter(|_| checks_bounds(iter)) else { return };
    match (&*recipe.name, &recipe.args[..]) {
        ("skip", [source, count]) => {
            skipped.push(Skipped { source: source.clone(), count: Some(count.clone()), reach })
        }
        ("step_by", [source, _]) if reach == Reach::End => {
            skipped.push(Skipped { source: source.clone(), count: None, reach })
        }
        ("map" | "enumerate" | "step_by", _) => {}
        ("zip" | "take", _) => reach = Reach::StartIfAny,
        _ => return,
    }
    recipe.sources().for_each(|source| find_skipped(source, reach, skipped));
}

/// Whether one of the user's closures in `iter` has an index, which has to be checked even if its item is not
/// used.
pub(super) fn checks_bounds(iter: &Iter) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr_index(&mut self, _: &syn::ExprIndex) {
            self.0 = true;
        }
    }
    let indexes = |arg: &Val| match arg {
        Val::Iter(source) => checks_bounds(source),
        Val::Closure(closure) if !closure.env.in_library => {
            let mut search = Search(false);
            search.visit_expr(&closure.syntax.body);
            search.0
        }
        _ => false,
    };
    iter.recipe().is_some_and(|recipe| recipe.args.iter().any(indexes))
}
