//! Writes generated code out for people to read, with what became of each loop and why.

use super::Function;
use super::bodies::name_of;
use proc_macro2::TokenStream;
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::{Derivative, Program};
use quote::{ToTokens, quote};
use std::ffi::OsString;
use std::path::Path;
use syn::ext::IdentExt;

/// Names the directory to write to.
const VARIABLE: &str = "PULLBACK_EXPLAIN";

/// An item that makes cargo expand the macro again when the variable changes.
pub fn dependency() -> TokenStream {
    quote!(
        const _: ::core::option::Option<&str> = ::core::option_env!(#VARIABLE);
    )
}

fn directory() -> Option<OsString> {
    std::env::var_os(VARIABLE).filter(|name| !name.is_empty())
}

pub(super) fn is_wanted() -> bool {
    directory().is_some()
}

fn purpose(derivative: Derivative) -> &'static str {
    match derivative {
        Derivative::Tangent => "for forward mode",
        Derivative::Sweep => "for reverse mode in a caller, or where the seed comes later",
        Derivative::Fused => "for `grad` and `vjp`",
        Derivative::SecondSweep => "for second order in a caller",
        Derivative::SecondFused => "for `hvp`",
    }
}

/// Removes what is there for rustc only.
struct Tidy<'a>(&'a syn::Path);

impl VisitMut for Tidy<'_> {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        function.attrs.clear();
        visit_mut::visit_item_fn_mut(self, function);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain(|stmt| {
            let syn::Stmt::Item(syn::Item::Use(import)) = stmt else { return true };
            !mentions(import, |name| name == "__runtime")
        });
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.attrs.clear();
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        let runtime = &self.0.segments;
        let is_prelude = path.leading_colon.is_some() && path.segments.iter().any(|s| s.ident == "Option");
        if path.segments.len() > runtime.len() && path.segments.iter().zip(runtime).all(|(a, b)| a == b) {
            let rest = path.segments.iter().skip(runtime.len());
            *path = syn::parse_quote!(rt #(::#rest)*);
        } else if path.segments[0].ident == pullback_ir::RUNTIME_ALIAS {
            path.segments[0].ident = quote::format_ident!("rt");
        } else if is_prelude && let Some(last) = path.segments.last() {
            *path = last.clone().into();
        }
        visit_mut::visit_path_mut(self, path);
    }

    fn visit_expr_path_mut(&mut self, expr: &mut syn::ExprPath) {
        self.visit_qualified(&mut expr.qself, &mut expr.path);
    }

    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        self.visit_qualified(&mut ty.qself, &mut ty.path);
    }
}

impl Tidy<'_> {
    /// In `<T as Trait>::item`, the trait's path may get shorter.
    fn visit_qualified(&mut self, qualified: &mut Option<syn::QSelf>, path: &mut syn::Path) {
        let length = path.segments.len();
        self.visit_path_mut(path);
        if let Some(qualified) = qualified {
            qualified.position = qualified.position.saturating_sub(length - path.segments.len());
            self.visit_type_mut(&mut qualified.ty);
        }
    }
}

impl Function<'_> {
    /// Writes one file with its `bodies`, headed by what the compiler decided for each that it `compiled`.
    pub(super) fn explain(
        &self,
        program: &Program,
        compiled: &[Derivative],
        bodies: &[TokenStream],
    ) -> syn::Result<()> {
        if compiled.is_empty() || !is_wanted() || self.options.is_internal() {
            return Ok(());
        }
        let calls = program.explain_calls(|span| span.unwrap().line());
        let mut text: String = calls.iter().map(|sentence| format!("// {sentence}\n")).collect();
        for &derivative in compiled {
            let explanation = program.explain(derivative).text(|span| span.unwrap().line());
            if !explanation.is_empty() {
                text += &format!("//\n// {}, {}:\n", self.hidden(name_of(derivative)), purpose(derivative));
                text.extend(explanation.lines().map(|line| format!("//   {line}\n")));
            }
        }
        let owner = self.owner.self_ty.to_token_stream().to_string();
        write(&self.sig.ident, &owner, "The derivatives of", &text, quote!(#(#bodies)*), &self.runtime)
    }
}

/// Writes the file for `function`, if files are asked for. `owner` goes in its name.
pub fn write(
    function: &syn::Ident,
    owner: &str,
    title: &str,
    report: &str,
    code: TokenStream,
    runtime: &syn::Path,
) -> syn::Result<()> {
    let Some(directory) = directory() else {
        return Ok(());
    };
    let name = function.unraw();
    let at = function.span().unwrap();
    let mut text = format!("// {title} `{name}`, from {}:{}.\n{report}\n", at.file(), at.line());
    text += &syn::parse2(code.clone()).map_or(code.to_string(), |mut file: syn::File| {
        Tidy(runtime).visit_file_mut(&mut file);
        prettyplease::unparse(&file)
    });

    let source = Path::new(&at.file()).with_extension("");
    let words = format!("{} {owner} {name} {}", source.display(), at.line());
    let words: Vec<_> =
        words.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
    let file = Path::new(&directory).join(words.join("-") + ".rs");
    std::fs::create_dir_all(&directory).and_then(|()| std::fs::write(&file, text)).map_err(|error| {
        let advice =
            format!("`#[autodiff]` cannot write {}: {error}; change or unset {VARIABLE}", file.display());
        syn::Error::new(function.span(), advice)
    })
}
