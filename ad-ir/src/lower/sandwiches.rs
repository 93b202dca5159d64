//! Finds the *sandwiches* that are written out, such as `q * Matrix3::from_diagonal(&values.map(f)) * q.transpose()`.
//!
//! One is smooth where eigenvalues or singular values repeat, though its factors are not. So its value is computed as
//! it is written, and its derivative is taken from the matrix and `f` alone, by the runtime's `rules::sandwiches`.
//!
//! A variable has a [`Role`] if its `let` shows what it is of a decomposition, and until anything may change it.
//!
//! The written factors are still pulled back, with seeds of zero, which give NaN at a tie. So once an attempt has
//! found that the vectors are used in sandwiches only, the next makes constants of them.

use super::constant::free_variables;
use super::method::MethodName;
use super::val::{Closure, Env, Val};
use super::{Flow, Lowerer, position};
use crate::ir::{Binary, Container, Kind, Mutability, Ty};
use crate::names::{Usage, bindings};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{NodeId, is_among, last_name, mentions, owner_and_name, plain, root_name};
use Mutability::{Shared, Unique};
use proc_macro2::{TokenStream, TokenTree};
use pullback_rules::dense::{self, Use};
use quote::ToTokens;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use syn::{Expr, Pat, Stmt, parse_quote};

/// These give what they are called on.
const KEEP: &str = "clone clone_owned into_owned as_ref unwrap expect";
const DECOMPOSE: &str = "symmetric_eigen try_symmetric_eigen svd svd_unordered try_svd try_svd_unordered";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    /// Also the eigenvectors.
    U,
    V,
}

/// A function of the values.
#[derive(Clone)]
enum Map {
    Giving(Val),
    InPlace(Val),
}

#[derive(Clone)]
enum Form {
    /// The decomposition, whose values these have changed.
    Whole(Vec<Map>),
    Values(Vec<Map>),
    /// A basis, the diagonal matrix of the values, and the transpose of a basis, as far as it has them.
    Product(Option<Basis>, Option<Vec<Map>>, Option<Basis>),
}

struct Decomposed {
    matrix: Val,
    spectrum: Val,
    is_symmetric: bool,
    node: Option<NodeId>,
    /// How often the code names a variable that holds its vectors.
    uses: Cell<usize>,
    /// Those of the uses that are in a sandwich, or give another variable its role.
    followed: RefCell<HashSet<NodeId>>,
}

impl Decomposed {
    fn has_other_uses(&self) -> bool {
        self.uses.get() != self.followed.borrow().len()
    }

    fn lose_track(&self) {
        self.uses.set(usize::MAX);
    }
}

fn are_values(field: &str) -> bool {
    field == "eigenvalues" || field == "singular_values"
}

/// How often `statements` name the variable, other than for its values. A namesake may be counted too.
fn uses_of(name: &str, statements: &[Stmt]) -> usize {
    fn count(name: &str, tokens: TokenStream) -> usize {
        let trees: Vec<_> = tokens.into_iter().collect();
        let word = |at: usize| match trees.get(at) {
            Some(TokenTree::Group(_)) | None => String::new(),
            Some(tree) => tree.to_string(),
        };
        let of_tree = |(at, tree): (usize, &TokenTree)| match tree {
            TokenTree::Group(group) => count(name, group.stream()),
            _ => {
                let is_field = word(at.wrapping_sub(1)) == "." && word(at.wrapping_sub(2)) != ".";
                usize::from(
                    word(at) == name && !is_field && !(word(at + 1) == "." && are_values(&word(at + 2))),
                )
            }
        };
        trees.iter().enumerate().map(of_tree).sum()
    }
    let mut uses = 0;
    for statement in statements {
        let Stmt::Local(syn::Local { pat, init: Some(init @ syn::LocalInit { diverge: None, .. }), .. }) =
            statement
        else {
            uses += count(name, statement.to_token_stream());
            continue;
        };
        uses += count(name, init.expr.to_token_stream());
        if bindings(pat).iter().any(|binding| binding.ident == name) {
            break;
        }
    }
    uses
}

/// The variables that an expression with a role takes its vectors from.
struct Sources(Vec<Expr>);

impl Visit<'_> for Sources {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Path(_) => self.0.push(expr.clone()),
            Expr::Closure(_) => {}
            Expr::Field(syn::ExprField { member: syn::Member::Named(name), .. })
                if are_values(&name.to_string()) => {}
            _ => visit::visit_expr(self, expr),
        }
    }
}

#[derive(Clone)]
struct Role(Rc<Decomposed>, Form);

impl Role {
    fn with(&self, form: Form) -> Self {
        Self(self.0.clone(), form)
    }

    fn has_vectors(&self) -> bool {
        matches!(self.1, Form::Whole(_) | Form::Product(Some(_), ..) | Form::Product(.., Some(_)))
    }

    fn is_sandwich(&self) -> bool {
        matches!(self.1, Form::Product(Some(_), _, Some(_)))
    }

    fn field(&self, member: &syn::Member) -> Option<Self> {
        let (Form::Whole(maps), syn::Member::Named(name)) = (&self.1, member) else { return None };
        Some(self.with(match &*name.to_string() {
            name if are_values(name) => Form::Values(maps.clone()),
            "eigenvectors" | "u" => Form::Product(Some(Basis::U), None, None),
            "v_t" => Form::Product(None, None, Some(Basis::V)),
            _ => return None,
        }))
    }

    fn times(self, right: Self) -> Option<Self> {
        match (&self.1, right.1) {
            (Form::Product(start, first, None), Form::Product(None, second, end))
                if Rc::ptr_eq(&self.0, &right.0) && (first.is_none() || second.is_none()) =>
            {
                Some(self.with(Form::Product(*start, first.clone().or(second), end)))
            }
            _ => None,
        }
    }

    fn mapped(&self, map: Map) -> Option<Self> {
        let Form::Values(maps) = &self.1 else { return None };
        Some(self.with(Form::Values([&maps[..], &[map]].concat())))
    }
}

/// A name as it is bound in an environment.
#[derive(Clone)]
pub(super) struct Known {
    name: String,
    env: Env,
    role: Role,
}

impl Known {
    fn is_in(&self, env: &Env) -> bool {
        self.env.get(&self.name).zip(env.get(&self.name)).is_some_and(|(own, other)| std::ptr::eq(own, other))
    }
}

#[derive(Default)]
pub(super) struct Sandwiches {
    known: Vec<Known>,
    decompositions: Vec<Rc<Decomposed>>,
}

impl Sandwiches {
    pub fn restore(&mut self, changed: Option<Known>) {
        self.known.extend(changed);
    }
}

/// Whether code may change the variable with this name.
struct Changes<'a>(&'a str, bool);

impl Visit<'_> for Changes<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        self.1 |= mentions(&call.tokens, |word| word == self.0);
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.1 |= binding.by_ref.is_some() && binding.mutability.is_some();
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let only_reads = |name: &str| {
            is_among(KEEP, name)
                || is_among("map iter len nrows ncols shape", name)
                || dense::is_method(name) && !dense::has(name, Use::Writes)
        };
        let place = match expr {
            Expr::Assign(it) => Some(&it.left),
            Expr::Binary(it) if matches!(Binary::of(&it.op), Some((_, true))) => Some(&it.left),
            Expr::Reference(it) if it.mutability.is_some() => Some(&it.expr),
            Expr::MethodCall(it) if !only_reads(&it.method.to_string()) => Some(&it.receiver),
            _ => None,
        };
        self.1 |= place.is_some_and(|place| match plain(place) {
            Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) => mentions(place, |word| word == self.0),
            _ => root_name(place).is_some_and(|name| name == self.0),
        });
        visit::visit_expr(self, expr);
    }
}

/// The matrix that `expr` decomposes, and whether into eigenvalues.
fn decomposed(expr: &mut Expr) -> Option<(&mut Expr, bool)> {
    fn by_call(expr: &mut Expr, is_unwrapped: bool) -> Option<(&mut Expr, bool)> {
        match expr {
            Expr::Try(attempt) => by_call(&mut attempt.expr, true),
            Expr::MethodCall(call) => match &*call.method.to_string() {
                "unwrap" | "expect" => by_call(&mut call.receiver, true),
                name if is_among(DECOMPOSE, name) && is_unwrapped == name.starts_with("try") => {
                    Some((&mut *call.receiver, name.ends_with("eigen")))
                }
                _ => None,
            },
            Expr::Call(call) => {
                let Expr::Path(function) = plain(&call.func) else { return None };
                let (owner, name) = owner_and_name(&function.path);
                let owner = owner.filter(|owner| is_among("SymmetricEigen SVD", owner))?;
                let is_it = name.starts_with(if is_unwrapped { "try_new" } else { "new" });
                call.args.first_mut().filter(|_| is_it).map(|matrix| (matrix, owner != "SVD"))
            }
            _ => None,
        }
    }
    by_call(expr, false)
}

impl Lowerer<'_> {
    /// Lowers a `let`, and notes the roles of its names. `later` is the rest of its block.
    pub(super) fn local_with_roles(&mut self, local: &syn::Local, later: &[Stmt]) -> Flow<()> {
        let Some(init) = local.init.as_ref().filter(|_| !self.env.in_library) else {
            return self.local(local);
        };
        if let Some(role) = self.decomposition(local, init, later)? {
            self.note_roles(&local.pat, role, later);
            return Ok(());
        }
        let parts = match (&local.pat, plain(&init.expr)) {
            _ if self.sandwiches.known.is_empty() => Vec::new(),
            (Pat::Tuple(names), Expr::Tuple(values)) if names.elems.len() == values.elems.len() => {
                names.elems.iter().zip(&values.elems).collect()
            }
            whole => vec![whole],
        };
        let mut roles = Vec::new();
        for (names, value) in parts {
            if let Some(role) = self.role_of(value).filter(|role| !role.is_sandwich()) {
                self.follow_uses(value);
                roles.push((names, role));
            }
        }
        self.local(local)?;
        roles.into_iter().for_each(|(names, role)| self.note_roles(names, role, later));
        Ok(())
    }

    fn follow_uses(&mut self, expr: &Expr) {
        let mut sources = Sources(Vec::new());
        sources.visit_expr(expr);
        for source in sources.0 {
            if let Some(role) = self.role_of(&source).filter(Role::has_vectors) {
                role.0.followed.borrow_mut().extend(NodeId::of_expr(&source));
            }
        }
    }

    /// Notes whose vectors can be constants. Says whether that has changed, so that lowering has to start again.
    pub(super) fn find_constant_vectors(&mut self) -> bool {
        let all = &self.sandwiches.decompositions;
        let mut has_changed = false;
        for node in all.iter().filter_map(|it| it.node) {
            let can_be = all.iter().all(|it| it.node != Some(node) || !it.has_other_uses());
            let were = self.demoted.constant_vectors.get(&node).copied();
            let are = can_be && were != Some(false);
            self.demoted.constant_vectors.insert(node, are);
            has_changed |= are != were.unwrap_or(false);
        }
        has_changed
    }

    /// Lowers the `let` if it decomposes a matrix of which a sandwich may be made.
    fn decomposition(
        &mut self,
        local: &syn::Local,
        init: &syn::LocalInit,
        later: &[Stmt],
    ) -> Flow<Option<Role>> {
        if init.diverge.is_some() || !self.may_decompose(&init.expr) {
            return Ok(None);
        }
        let mut expr = (*init.expr).clone();
        let Some((matrix, is_symmetric)) = decomposed(&mut expr) else { return Ok(None) };
        let is_sign = |word: &syn::Ident| is_among("from_diagonal recompose v_t", &word.to_string());
        if self.is_constant(matrix)
            || !mentions(&local.pat, is_sign) && !later.iter().any(|it| mentions(it, is_sign))
            || self.speaks_of_complex_numbers()
            || DECOMPOSE.split(' ').any(|name| self.has_member_named(name))
        {
            return Ok(None);
        }
        let given = self.value(&std::mem::replace(matrix, parse_quote!(__decomposed)))?;
        let given = self.pin("matrix", given, false)?;
        let copying = quote::format_ident!("clone_owned", span = self.b.span);
        let copy =
            self.method(MethodName::made_up(&copying), given.clone().borrowed(Shared), Vec::new(), None)?;
        let matrix = self.pin("matrix", copy, false)?.borrowed(Shared);
        self.env.bind("__decomposed", given);
        let whole = self.value(&expr)?;
        let mut whole = self.pin("decomposition", whole, false)?;
        let spectrum = self.dense_constant("spectrum", &[whole.clone().borrowed(Shared)], Kind::Owned)?;
        let node = NodeId::of_expr(&expr);
        if node.is_some_and(|node| self.demoted.constant_vectors.get(&node) == Some(&true)) {
            whole = self.with_constant_vectors(whole, is_symmetric)?;
        }
        self.bind(&local.pat, whole)?;
        let spectrum = spectrum.borrowed(Shared);
        let (uses, followed) = Default::default();
        let decomposed = Rc::new(Decomposed { matrix, spectrum, is_symmetric, node, uses, followed });
        self.sandwiches.decompositions.push(decomposed.clone());
        Ok(Some(Role(decomposed, Form::Whole(Vec::new()))))
    }

    fn with_constant_vectors(&mut self, whole: Val, is_symmetric: bool) -> Flow<Val> {
        let runtime = self.source.runtime;
        let copy = parse_quote!(#runtime::stop_gradient(::core::clone::Clone::clone(whole)));
        let ty = self.types().add(Kind::Owned);
        let copy = self.native(copy, &[("whole", whole.clone().borrowed(Shared))], ty)?;
        let copy = self.pin("decomposition", Val::Ssa(copy), true)?;
        let name = if is_symmetric { "eigenvalues" } else { "singular_values" };
        let member = syn::Member::Named(syn::Ident::new(name, self.b.span));
        let values = self.field(whole, &member).and_then(|values| self.read(values))?;
        let place = self.field(copy.clone(), &member)?;
        self.assign(place, values).map(|()| copy)
    }

    /// A quick test, which spares most `let`s a copy.
    fn may_decompose(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Try(attempt) => self.may_decompose(&attempt.expr),
            Expr::MethodCall(call) => {
                is_among(DECOMPOSE, &call.method.to_string()) || self.may_decompose(&call.receiver)
            }
            Expr::Call(call) if let Expr::Path(function) = plain(&call.func) => {
                function.path.segments.iter().any(|it| it.ident == "SVD" || it.ident == "SymmetricEigen")
                    && self.resolved(function).is_none()
            }
            _ => false,
        }
    }

    fn note_roles(&mut self, pattern: &Pat, role: Role, later: &[Stmt]) {
        match pattern {
            Pat::Ident(name) if name.subpat.is_none() && name.by_ref.is_none() => {
                let name = name.ident.to_string();
                if role.has_vectors() {
                    role.0.uses.update(|uses| uses.saturating_add(uses_of(&name, later)));
                }
                self.sandwiches.known.push(Known { name, env: self.env.clone(), role });
            }
            Pat::Type(typed) => self.note_roles(&typed.pat, role, later),
            Pat::TupleStruct(case) if case.path.is_ident("Some") => {
                case.elems.iter().for_each(|inner| self.note_roles(inner, role.clone(), later));
            }
            Pat::Struct(record) => {
                for field in &record.fields {
                    match role.field(&field.member) {
                        Some(role) => self.note_roles(&field.pat, role, later),
                        None => role.0.lose_track(),
                    }
                }
            }
            Pat::Wild(_) => {}
            _ => role.0.lose_track(),
        }
    }

    fn role_of(&mut self, expr: &Expr) -> Option<Role> {
        match plain(expr) {
            Expr::Path(path) => {
                let name = path.path.get_ident()?;
                let known =
                    self.sandwiches.known.iter().rfind(|it| *name == it.name && it.is_in(&self.env))?;
                Some(known.role.clone())
            }
            Expr::Reference(borrow) if borrow.mutability.is_none() => self.role_of(&borrow.expr),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. }) => self.role_of(expr),
            Expr::Field(field) => self.role_of(&field.base)?.field(&field.member),
            Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Mul(_), right, .. }) => {
                self.role_of(left)?.times(self.role_of(right)?)
            }
            Expr::Call(call) if let Expr::Path(function) = plain(&call.func) => {
                let is_diagonal =
                    last_name(&function.path) == "from_diagonal" && self.resolved(function).is_none();
                let values = self.role_of(call.args.first().filter(|_| is_diagonal)?)?;
                let Form::Values(maps) = &values.1 else { return None };
                Some(values.with(Form::Product(None, Some(maps.clone()), None)))
            }
            Expr::MethodCall(call) => {
                let role = self.role_of(&call.receiver)?;
                match (&*call.method.to_string(), &role.1) {
                    (name, _) if is_among(KEEP, name) => Some(role),
                    ("map", Form::Values(_)) => match self.repeatable(call.args.first()?) {
                        Some(f) => role.mapped(Map::Giving(f)),
                        // This may be in a closure, which is given a better function elsewhere.
                        None => {
                            role.0.lose_track();
                            None
                        }
                    },
                    ("transpose", Form::Product(start, maps, end)) => {
                        Some(role.with(Form::Product(*end, maps.clone(), *start)))
                    }
                    ("recompose", Form::Whole(maps)) if !maps.is_empty() => {
                        let end = if role.0.is_symmetric { Basis::U } else { Basis::V };
                        Some(role.with(Form::Product(Some(Basis::U), Some(maps.clone()), Some(end))))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The function `expr`, if calling it again later will give what it gives now, and change nothing.
    fn repeatable(&mut self, expr: &Expr) -> Option<Val> {
        match plain(expr) {
            Expr::Closure(syntax) => self
                .settled(&Val::Closure(Rc::new(Closure { syntax: syntax.clone(), env: self.env.clone() }))),
            Expr::Reference(borrow) if borrow.mutability.is_none() => self.repeatable(&borrow.expr),
            Expr::Path(path) => {
                match path.path.get_ident().and_then(|name| self.env.get(&name.to_string())) {
                    Some(val) => self.settled(&val.clone()),
                    None => Some(Val::Function(Rc::new(path.clone()))),
                }
            }
            _ => None,
        }
    }

    /// `val` in a form that nothing can change.
    fn settled(&mut self, val: &Val) -> Option<Val> {
        match val {
            Val::Ssa(_) | Val::Function(_) | Val::Flag(_) => Some(val.clone()),
            Val::Place(place) if !self.b.function.vars[place.root].mutable => Some(val.clone()),
            Val::Place(_) => self.known_scalar(val).ok()?.map(Val::Ssa),
            Val::Ref(target, Shared) => Some(self.settled(target)?.borrowed(Shared)),
            Val::Callback(at) => {
                let signature = self.source.signature;
                let written = &signature.parameters[*at].referent;
                let has_state =
                    mentions(written, |word| word == "FnMut" || signature.bounds.has(word, "FnMut FnOnce"));
                (!has_state).then(|| val.clone())
            }
            Val::Closure(closure) => {
                let (captured, reach) = free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env);
                let mut env = closure.env.clone();
                for (name, val, usage) in captured {
                    env.bind(name, self.settled(&val).filter(|_| usage != Usage::Written)?);
                }
                let syntax = closure.syntax.clone();
                (!reach.has_unknown_macro).then(|| Val::Closure(Rc::new(Closure { syntax, env })))
            }
            _ => None,
        }
    }

    /// Forgets the roles of what `statement` may change. If it only maps some values, this is their role after it.
    pub(super) fn roles_after(&mut self, statement: &Stmt) -> Option<Known> {
        if self.sandwiches.known.is_empty() || self.env.in_library {
            return None;
        }
        let changed = if let Stmt::Expr(expr, _) = statement { self.after_mapping(expr) } else { None };
        self.sandwiches.known.retain(|known| {
            let mut changes = Changes(&known.name, false);
            changes.visit_stmt(statement);
            let is_lost = changes.1 && known.is_in(&self.env);
            if is_lost && changed.as_ref().is_none_or(|changed| changed.name != known.name) {
                known.role.0.lose_track();
            }
            !is_lost
        });
        changed
    }

    fn after_mapping(&mut self, expr: &Expr) -> Option<Known> {
        let items = |expr| match plain(expr) {
            Expr::MethodCall(call) if call.method == "iter_mut" => Some(&*call.receiver),
            Expr::Reference(borrow) if borrow.mutability.is_some() => Some(&*borrow.expr),
            _ => None,
        };
        let (values, new) = match plain(expr) {
            Expr::Assign(assign) => (&*assign.left, self.role_of(&assign.right)?),
            other => {
                let (values, f) = match other {
                    Expr::MethodCall(call) if call.method == "apply" => {
                        (&*call.receiver, call.args.first()?.clone())
                    }
                    Expr::MethodCall(call) if call.method == "for_each" => {
                        (items(&call.receiver)?, call.args.first()?.clone())
                    }
                    Expr::ForLoop(syn::ExprForLoop { pat, expr, body, .. }) => {
                        let block = Expr::Block(syn::ExprBlock {
                            attrs: Vec::new(),
                            label: None,
                            block: body.clone(),
                        });
                        let mut f: syn::ExprClosure = parse_quote!(|_| ());
                        f.inputs = [(**pat).clone()].into_iter().collect();
                        *f.body = block;
                        let jumps = free_variables(&f.body, &self.env).1.exits;
                        (items(expr).filter(|_| !jumps)?, Expr::Closure(f))
                    }
                    _ => return None,
                };
                (values, self.role_of(values)?.mapped(Map::InPlace(self.repeatable(&f)?))?)
            }
        };
        let (old, Form::Values(maps)) = (self.role_of(values)?, &new.1) else { return None };
        let form = match (plain(values), old.1) {
            (Expr::Path(_), Form::Values(_)) => new.1.clone(),
            (Expr::Field(field), Form::Values(_)) if matches!(plain(&field.base), Expr::Path(_)) => {
                Form::Whole(maps.clone())
            }
            _ => return None,
        };
        let known = Known { name: root_name(values)?, env: self.env.clone(), role: new.with(form) };
        Rc::ptr_eq(&old.0, &new.0).then_some(known)
    }

    /// `val`, which `expr` has given, with the derivative of a sandwich if that is one.
    pub(super) fn as_sandwich(&mut self, expr: &Expr, val: Val) -> Flow<Val> {
        let may_end_one = match expr {
            _ if self.sandwiches.known.is_empty() || self.env.in_library => false,
            Expr::MethodCall(call) => call.method == "recompose",
            _ => matches!(expr, Expr::Binary(_)),
        };
        let role = may_end_one.then(|| self.role_of(expr)).flatten();
        let (Some(Role(of, Form::Product(Some(start), maps, Some(end)))), Some(ty)) =
            (role, self.type_of(&val))
        else {
            return Ok(val);
        };
        self.follow_uses(expr);
        let has_second_order =
            self.source.sight.is_none_or(|sight| sight.is_hessian_asked()) || self.enclosing.is_derivative;
        let bits = [start == Basis::U, end == Basis::U, has_second_order];
        let kind = Val::Ssa(
            self.b.usize(bits.iter().zip([2, 4, 8]).map(|(&is_set, bit)| usize::from(is_set) * bit).sum()),
        );
        let float = self.types().add(Kind::Float(None));
        let [bases, values, probes] =
            [(); 3].map(|()| self.types().add(Kind::Sequence(Container::Vec, float)));
        let sizes = self.types().add(Kind::Tuple(vec![Ty::USIZE; 3]));
        let constants = Kind::Tuple(vec![bases, values, sizes, Ty::USIZE]);
        let constants =
            self.dense_constant("probing", &[of.matrix.clone(), of.spectrum.clone(), kind], constants)?;
        let constant = |this: &mut Self, at| this.field(constants.clone(), &position(at));
        let layout = |this: &mut Self| {
            let sizes = constant(this, 2)?;
            Ok([constant(this, 1)?.borrowed(Shared), this.read(sizes)?])
        };

        let floats = constant(self, 0).and_then(|it| self.read(it))?;
        let operands = [[of.matrix.clone(), self.setting(floats)?], layout(self)?].concat();
        let probed = self.with_rule("Probed", parse_quote!(__1.0), operands, probes)?;
        let probed = self.pin("probed", probed, false)?.borrowed(Shared);
        let start = constant(self, 3)?;
        let mut results = self.piece_of_library("probes", &[probed.clone(), start])?;
        for map in maps.as_deref().map_or(vec![None], |maps| maps.iter().map(Some).collect()) {
            let items = self.pin("probes", results, true)?;
            results = match map {
                None => self.piece_of_library("ones", &[items.borrowed(Shared)])?,
                Some(Map::Giving(f)) => {
                    self.part_of_library("mapped", &[items.borrowed(Shared), f.clone()])?
                }
                Some(Map::InPlace(f)) => {
                    self.part_of_library("changed", &[items.borrowed(Unique), f.clone()])?
                }
            };
        }
        let operands = [&[probed, results, self.setting(val)?][..], &layout(self)?].concat();
        self.with_rule("Sandwiched", parse_quote!(__2.0), operands, ty)
    }
}
