//! Nodes are told apart by their ids. Here, as in code that is read from a file, all tokens have one span.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use pullback_ir::ir::{Function, Kind, Origin};
use pullback_ir::syntax::ids::{self, BodyId};
use pullback_ir::syntax::{NodeId, Signature};
use pullback_ir::{Options, Scope, Source};
use quote::ToTokens;
use std::collections::HashSet;
use syn::visit::Visit;

const BODY: &str = "{
    let mut total = -x[0].abs() * p.mass;
    'rows: for (i, row) in rows.iter().enumerate() {
        println!(\"{i}\");
        total += match row { Row { weight, .. } if *weight > 0.0 => vec![weight; 2][0], _ => continue 'rows };
    }
    (|scale| Pair { total, scale })(S::NEW)
}";

fn with_one_span(tokens: TokenStream) -> TokenStream {
    let respan = |token| {
        let mut token = match token {
            TokenTree::Group(group) => Group::new(group.delimiter(), with_one_span(group.stream())).into(),
            other => other,
        };
        token.set_span(Span::call_site());
        token
    };
    tokens.into_iter().map(respan).collect()
}

fn with_source<R>(text: &str, run: impl FnOnce(&Source) -> R) -> R {
    let item: syn::ItemFn = syn::parse2(with_one_span(text.parse().unwrap())).unwrap();
    run(&Source {
        signature: &Signature::read(&item.sig, &syn::Generics::default(), None).unwrap(),
        body: &item.block,
        self_ty: None,
        scope: &Scope::default(),
        sight: None,
        runtime: &syn::parse_quote!(rt),
        options: &Options::default(),
    })
}

fn lowered(text: &str) -> Function {
    with_source(text, pullback_ir::lower).unwrap()
}

fn numbered() -> syn::Block {
    let mut block = syn::parse2(with_one_span(BODY.parse().unwrap())).unwrap();
    ids::number(&mut block, BodyId::OWN);
    block
}

#[test]
fn ids_are_never_printed() {
    let plain: syn::Block = syn::parse_str(BODY).unwrap();
    assert_eq!(numbered().to_token_stream().to_string(), plain.to_token_stream().to_string());
}

#[test]
fn no_two_expressions_have_one_id() {
    struct Ids(Vec<NodeId>);
    impl Visit<'_> for Ids {
        fn visit_expr(&mut self, expr: &syn::Expr) {
            self.0.extend(NodeId::of_expr(expr));
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut found = Ids(Vec::new());
    found.visit_block(&numbered());
    assert!(found.0.len() > 25);
    assert_eq!(found.0.iter().collect::<HashSet<_>>().len(), found.0.len());
}

#[test]
fn each_call_of_one_name_gets_its_own_question() {
    let text = "fn f(mut v: Vec<f64>, mut own: Stack) -> f64 { v.pop().unwrap() * own.pop() }";
    let questions = with_source(text, pullback_ir::compile).unwrap().confirmation.unwrap().to_string();
    assert_eq!(questions.matches("fn pop").count(), 2);
    assert_eq!(questions.matches("fn __pop_origin").count(), 1);
}

#[test]
fn a_constant_view_is_left_to_rustc_beside_one_that_is_differentiated() {
    let function = lowered(
        "fn f(x: f64) -> f64 {
            let (mut a, mut b) = (ones(), ones());
            let mut varied_view = a.row_mut(0);
            let mut constant_view = b.row_mut(0);
            varied_view[0] = x;
            constant_view[0] = 1.0;
            a.sum() * b.sum()
        }",
    );
    let is_variable = |name| function.vars.values().any(|var| &*var.name == name);
    assert!(is_variable("constant_view") && !is_variable("varied_view"));
}

#[test]
fn one_reference_that_has_to_be_real_leaves_another_alone() {
    let function = lowered(
        "fn f(x: &[f64], y: &mut [f64], c: bool) -> f64 {
            let real = if c { x } else { other() };
            let followed = if c { &mut y[0] } else { &mut y[1] };
            *followed = real[0];
            y[0]
        }",
    );
    let is_reference = |ty| matches!(function.types.kind(ty), Kind::Ref(_));
    assert_eq!(
        function.vars.values().filter(|var| &*var.name == "chosen" && is_reference(var.ty)).count(),
        1
    );
}

#[test]
fn a_variable_may_be_called_temporary() {
    let needs_a_shadow = |name: &str| {
        let function =
            lowered(&format!("fn f(x: f64) -> f64 {{ let mut {name} = Bag {{}}; {name}.push(x); x }}"));
        function.receivers.iter().any(|origin| matches!(origin, Origin::Var(_)))
    };
    assert_eq!(needs_a_shadow("temporary"), needs_a_shadow("bag"));
}
