//! Finds out whether a type's `clone` is a plain copy, which is what its derivative is taken to be.
//!
//! No bound tells a derived `Clone` from one that is written by hand, and a derive is not shown the list that
//! it is in. So this reads the source file, on which the crate depends anyway.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use pullback_ir::syntax::mentions;
use syn::{DeriveInput, Expr, Member, Pat, Stmt};

/// Whether its `Clone` is derived, or is written in the same file and copies each field.
pub fn is_plain_copy(item: &DeriveInput) -> bool {
    let derive = proc_macro::Span::call_site();
    // An editor has no file, and builds nothing.
    let Some(text) = derive.local_file().and_then(|path| std::fs::read_to_string(path).ok()) else {
        return true;
    };
    let line = text.lines().nth(derive.line().saturating_sub(1)).unwrap_or_default();
    let list =
        line.split_once("derive(").and_then(|(_, rest)| rest.split_once(')')).map_or("", |(list, _)| list);
    if list.contains("Differentiable") && list.split(',').any(|name| name.trim() == "Clone") {
        return true;
    }
    let mut findings = Findings::default();
    // A documentation test is not Rust as a whole.
    let is_rust = derive.file().ends_with(".rs");
    findings.search(text.parse().ok().filter(|_| is_rust).unwrap_or_default(), &item.ident);
    !findings.has_other_clone && findings.without_derive <= findings.copying_clones
}

/// What a file says of the types of one name.
#[derive(Default)]
struct Findings {
    without_derive: usize,
    copying_clones: usize,
    has_other_clone: bool,
}

impl Findings {
    fn search(&mut self, tokens: TokenStream, name: &Ident) {
        let trees: Vec<_> = tokens.into_iter().collect();
        let is_word =
            |at: usize, word: &str| matches!(trees.get(at), Some(TokenTree::Ident(it)) if it == word);
        let is_body =
            |tree: &&TokenTree| matches!(tree, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
        for (at, tree) in trees.iter().enumerate() {
            match tree {
                TokenTree::Group(group) if is_body(&tree) => self.search(group.stream(), name),
                TokenTree::Ident(word) if word == name && at > 0 => {
                    if is_word(at - 1, "struct") || is_word(at - 1, "enum") {
                        let ends_item = |tree: &&TokenTree| is_body(tree) || tree.to_string() == ";";
                        let mut attributes = trees[..at].iter().rev().take_while(|tree| !ends_item(tree));
                        self.without_derive +=
                            usize::from(!attributes.any(|it| mentions(it, |word| word == "Clone")));
                    } else if is_word(at - 1, "for") && is_word(at.wrapping_sub(2), "Clone") {
                        let copies = trees[at..].iter().find(is_body).is_some_and(copies_each_field);
                        self.copying_clones += usize::from(copies);
                        self.has_other_clone |= !copies;
                    }
                }
                _ => {}
            }
        }
    }
}

/// Whether the braces of an `impl Clone` hold a `clone` whose result is a copy.
fn copies_each_field(members: &TokenTree) -> bool {
    let Ok(block) = syn::parse2::<syn::ItemImpl>(quote::quote!(impl Type #members)) else { return false };
    block.items.iter().any(|member| {
        matches!(member, syn::ImplItem::Fn(function)
            if function.sig.ident == "clone" && tail(&function.block).is_some_and(copies_self))
    })
}

/// The value of a block that declares no variable, which could hide what the value is made of.
fn tail(block: &syn::Block) -> Option<&Expr> {
    match block.stmts.split_last()? {
        (Stmt::Expr(tail, None), rest) if !rest.iter().any(|it| matches!(it, Stmt::Local(_))) => Some(tail),
        _ => None,
    }
}

fn copies_self(expr: &Expr) -> bool {
    let is_own_field = |(member, value): (Member, &Expr)| match original(value) {
        Expr::Field(field) => field.member == member && is_name(&field.base, "self"),
        _ => false,
    };
    match expr {
        Expr::Match(choice) => {
            is_name(original(&choice.expr), "self") && choice.arms.iter().all(copies_variant)
        }
        Expr::Struct(record) if record.rest.as_deref().is_some_and(|rest| !copies_self(rest)) => false,
        _ => {
            is_name(original(expr), "self")
                || fields(expr).is_some_and(|(_, it)| it.into_iter().all(is_own_field))
        }
    }
}

fn copies_variant(arm: &syn::Arm) -> bool {
    let (path, bound): (_, Vec<(Member, &Pat)>) = match &arm.pat {
        Pat::Path(unit) => return matches!(&*arm.body, Expr::Path(made) if made.path == unit.path),
        Pat::TupleStruct(case) => (&case.path, (0_usize..).map(Member::from).zip(&case.elems).collect()),
        Pat::Struct(case) => {
            (&case.path, case.fields.iter().map(|it| (it.member.clone(), &*it.pat)).collect())
        }
        _ => return false,
    };
    let is_bound = |(member, value): (Member, &Expr)| {
        bound.iter().any(|(own, pattern)| {
            *own == member
                && matches!(pattern, Pat::Ident(name) if is_name(original(value), &name.ident.to_string()))
        })
    };
    fields(&arm.body).is_some_and(|(made, fields)| made == path && fields.into_iter().all(is_bound))
}

/// The path of a struct or a variant that `expr` makes, and the value of each field.
fn fields(expr: &Expr) -> Option<(&syn::Path, Vec<(Member, &Expr)>)> {
    match expr {
        Expr::Struct(record) => Some((
            &record.path,
            record.fields.iter().map(|it| (it.member.clone(), &it.expr)).filter(has_data).collect(),
        )),
        Expr::Call(call) if let Expr::Path(function) = &*call.func => {
            let is_type = pullback_ir::syntax::last_name(&function.path).starts_with(char::is_uppercase);
            let fields = (0_usize..).map(Member::from).zip(&call.args).filter(has_data);
            is_type.then(|| (&function.path, fields.collect()))
        }
        _ => None,
    }
}

fn has_data((_, value): &(Member, &Expr)) -> bool {
    !matches!(value, Expr::Path(marker) if pullback_ir::syntax::last_name(&marker.path) == "PhantomData")
}

/// What `expr` is a copy of.
fn original(expr: &Expr) -> &Expr {
    match expr {
        Expr::MethodCall(call) if ["clone", "to_vec", "to_owned"].iter().any(|name| call.method == name) => {
            original(&call.receiver)
        }
        Expr::Call(call)
            if let (Expr::Path(function), Some(first)) = (&*call.func, call.args.first())
                && pullback_ir::syntax::last_name(&function.path) == "clone" =>
        {
            original(first)
        }
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. }) => original(expr),
        other => other,
    }
}

fn is_name(expr: &Expr, name: &str) -> bool {
    matches!(expr, Expr::Path(path) if path.path.is_ident(name))
}
