//! Pins what becomes of every loop of the benchmarks, so that a lost optimisation shows without any timing.
//!
//! Each file in `benches/src` with such loops has a snapshot. It lists the public functions and those that
//! they call without inlining, and under `fast_math` only the loops that differ. After a change that is
//! meant, `INSTA_UPDATE=always cargo test -p pullback-ir benchmarks` writes the snapshots anew.

use pullback_ir::explain::ExplainedLoop;
use pullback_ir::ir::Callee;
use pullback_ir::syntax::{Signature, last_name};
use pullback_ir::{Derivative, Options, Program, Scope, Source};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, ImplItem, Item, Meta, Token, Visibility};

#[test]
fn the_benchmarks_keep_their_plans() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/src");
    let mut pinned = Vec::new();
    // The natural programs are mostly calls, which only the sight of a crate would inline.
    for path in source_files(&root).into_iter().filter(|path| !path.starts_with(root.join("natural"))) {
        let plans = plans_in(&std::fs::read_to_string(&path).unwrap());
        if plans.is_empty() {
            continue;
        }
        let name = path.file_stem().unwrap().to_str().unwrap().to_string();
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name.as_str(), plans);
        });
        pinned.push(format!("{name}.snap"));
    }

    // A file whose loops are no longer found must not pass for want of an assertion.
    let snapshots = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compiler/snapshots");
    for entry in std::fs::read_dir(snapshots).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(pinned.contains(&name) || !name.ends_with(".snap"), "no benchmark has the loops in {name}");
    }
}

fn source_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    std::fs::read_dir(path).unwrap().flat_map(|entry| source_files(&entry.unwrap().path())).collect()
}

fn plans_in(text: &str) -> String {
    let mut functions = Vec::new();
    for item in syn::parse_file(text).unwrap().items {
        let (attrs, items) = match &item {
            Item::Fn(function) => (&function.attrs, &[][..]),
            Item::Impl(block) => (&block.attrs, std::slice::from_ref(&item)),
            Item::Mod(module) => (&module.attrs, module.content.as_ref().map_or(&[][..], |(_, items)| items)),
            _ => continue,
        };
        if attrs.iter().any(is_autodiff) {
            collect(&item, &[], &Rc::new(Scope::of_items(items)), &mut functions);
        }
    }

    let mut bodies: Vec<_> = functions.iter().flat_map(Annotated::entry_bodies).collect();
    let mut plans = String::new();
    let mut next = 0;
    while let Some(&(function, derivative)) = bodies.get(next) {
        next += 1;
        let program = function.compile(false);
        let exact = loop_lines(&program, derivative, text);
        let mut fast = loop_lines(&function.compile(true), derivative, text);
        fast.retain(|line| !exact.contains(line));
        for (option, lines) in [("", exact), (", with fast_math", fast)] {
            if !lines.is_empty() {
                plans += &format!("{}, {derivative:?}{option}\n{}\n", function.sig.ident, lines.concat());
            }
        }
        let half = if derivative.is_second() { Derivative::SecondSweep } else { Derivative::Sweep };
        for name in callees(&program) {
            let is_listed = bodies.iter().any(|(known, body)| known.sig.ident == name && *body == half);
            let callee = functions.iter().find(|callee| callee.sig.ident == name && !is_listed);
            bodies.extend(callee.map(|callee| (callee, half)));
        }
    }
    plans
}

/// A line for each loop, which is known by the text that it starts with. One inside packs needs none.
fn loop_lines(program: &Program, derivative: Derivative, text: &str) -> Vec<String> {
    let describe = |ExplainedLoop { span, depth, remarks }: &ExplainedLoop| {
        let source = text.lines().nth(span.start().line - 1).unwrap().trim().trim_end_matches(" {");
        let source = format!("{}{source}", "  ".repeat(depth + 1));
        let is_news = |fact: &&str| *fact != "not fused" && !fact.contains("in the outer");
        let facts: Vec<_> = remarks.iter().map(|remark| remark.fact.as_str()).filter(is_news).collect();
        (!facts.is_empty())
            .then(|| format!("{source:<44.44} | {}\n", facts.join(", ").replace(" sweep ", " ")))
    };
    program.explain(derivative).loops.iter().filter_map(describe).collect()
}

fn callees(program: &Program) -> Vec<String> {
    let mut names = Vec::new();
    program.function.body.walk(&mut |op| match op.call().map(|call| &call.callee) {
        Some(Callee::Function(path) | Callee::Associated { path, .. }) => names.push(last_name(&path.path)),
        Some(Callee::Method(name, _)) => names.push(name.to_string()),
        _ => {}
    });
    names
}

/// A function under `#[autodiff]`.
struct Annotated {
    sig: syn::Signature,
    body: syn::Block,
    is_public: bool,
    self_ty: Option<syn::Type>,
    scope: Rc<Scope>,
    /// Its own, after those of the items around it.
    options: Vec<Meta>,
}

fn is_autodiff(attr: &Attribute) -> bool {
    last_name(attr.path()) == "autodiff"
}

fn with_options(outer: &[Meta], attrs: &[Attribute]) -> Vec<Meta> {
    let lists = attrs.iter().filter(|attr| is_autodiff(attr) && matches!(attr.meta, Meta::List(_)));
    let own =
        lists.flat_map(|attr| attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap());
    outer.iter().cloned().chain(own).collect()
}

fn collect(item: &Item, outer: &[Meta], scope: &Rc<Scope>, functions: &mut Vec<Annotated>) {
    let annotated = |vis: &Visibility, sig: &syn::Signature, body: &syn::Block, options| Annotated {
        sig: sig.clone(),
        body: body.clone(),
        is_public: matches!(vis, Visibility::Public(_)),
        self_ty: if let Item::Impl(block) = item { Some((*block.self_ty).clone()) } else { None },
        scope: Rc::clone(scope),
        options,
    };
    match item {
        Item::Fn(f) => functions.push(annotated(&f.vis, &f.sig, &f.block, with_options(outer, &f.attrs))),
        Item::Impl(block) => {
            let outer = with_options(outer, &block.attrs);
            for item in &block.items {
                if let ImplItem::Fn(f) = item {
                    functions.push(annotated(&f.vis, &f.sig, &f.block, with_options(&outer, &f.attrs)));
                }
            }
        }
        Item::Mod(module) => {
            let outer = with_options(outer, &module.attrs);
            for item in module.content.iter().flat_map(|(_, items)| items) {
                collect(item, &outer, scope, functions);
            }
        }
        _ => {}
    }
}

impl Annotated {
    fn option(&self, name: &str) -> Option<&Meta> {
        self.options.iter().rfind(|option| option.path().is_ident(name))
    }

    /// The bodies behind its entry points. There is no fused one for a result whose length varies, or with a
    /// closure.
    fn entry_bodies(&self) -> Vec<(&Self, Derivative)> {
        let gives_a_vec = pullback_ir::syntax::mentions(&self.sig.output, |name| name == "Vec");
        let first = if gives_a_vec || self.signature().has_callbacks() {
            Derivative::Sweep
        } else {
            Derivative::Fused
        };
        let second = self.option("hessian").map(|_| Derivative::SecondFused);
        [first].into_iter().chain(second).filter(|_| self.is_public).map(|body| (self, body)).collect()
    }

    fn signature(&self) -> Signature {
        let names: fn(ParseStream) -> _ =
            |input| Punctuated::<_, Token![,]>::parse_terminated_with(input, Ident::parse_any);
        let wrt = self.option("wrt").map(|wrt| wrt.require_list().unwrap().parse_args_with(names).unwrap());
        let wrt = wrt.map(Vec::from_iter);
        Signature::read(&self.sig, &syn::Generics::default(), wrt.as_deref()).unwrap()
    }

    fn compile(&self, is_fast_math: bool) -> Program {
        let source = Source {
            signature: &self.signature(),
            body: &self.body,
            self_ty: self.self_ty.as_ref(),
            scope: &self.scope,
            sight: None,
            runtime: &syn::parse_quote!(rt),
            options: &Options { is_fast_math, ..Options::default() },
        };
        pullback_ir::compile(&source).unwrap()
    }
}
