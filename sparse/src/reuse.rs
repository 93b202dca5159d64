//! The body of `eval_into`: the function's own, but with its result made in an earlier result's storage.

use crate::emit::site::Site;
use crate::function::block_of;
use crate::ir::{Step, Storage};
use crate::read::scope::Scope;
use crate::read::syntax::{name_of, names_in, repetition};
use crate::{Context, local};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::mentions;
use syn::{Block, Stmt};

pub struct Reuse {
    /// `None` if the result is not made by a plain constructor, and so is simply moved to `out`.
    making: Option<Making>,
}

struct Making {
    name: Ident,
    /// Which statement makes it, and which is the first to mention it afterwards.
    at: usize,
    first_use: Option<usize>,
    /// The statement that binds `lengths` to its shape, and the one that makes it from those.
    measure: TokenStream,
    make: TokenStream,
    /// If its first use is a nest: that nest, with the making between its checks and its calls.
    delayed: Option<TokenStream>,
}

impl Reuse {
    /// `None` unless the function returns a buffer.
    pub fn find(scope: &Scope, sig: &syn::Signature, body: &Block, context: &Context) -> Option<Self> {
        let syn::ReturnType::Type(_, ty) = &sig.output else { return None };
        let sort = scope.sort_of(ty);
        let storage = sort.storage.filter(|storage| storage.rank() > 0 && !sort.is_reference)?;
        Some(Self { making: Making::find(scope, &storage, body, &context.kernels()) })
    }

    /// Takes note of the nest that is the statement `at`.
    pub fn notice(&mut self, at: usize, site: &Site, calls: &TokenStream) {
        let Some(making) = self.making.as_mut().filter(|making| making.first_use == Some(at)) else { return };
        let label = making.name.to_string();
        let is_target =
            |step: &Step| matches!(step, Step::Run(it) if site.nest[it.target.operand].label == label);
        let checks = site.checks(Some((&label, &code!(lengths))));
        let make = &making.make;
        let is_needed_sooner = site.nest.operands.iter().any(|it| it.label.contains(&format!("{label}.")));
        let overwriting = site.overwrites(&label).map(|test| code!(let is_overwritten = #test;));
        making.delayed = (site.steps.iter().any(is_target) && !is_needed_sooner)
            .then(|| code!(#checks #overwriting #make #calls));
    }

    pub fn apply(self, body: &Block) -> (Ident, Block) {
        let mut body = body.clone();
        let inline = |code: TokenStream| {
            if let syn::Expr::Block(it) = block_of(code) { it.block.stmts } else { Vec::new() }
        };
        if let Some(Making { at, first_use, measure, make, delayed, .. }) = self.making {
            // Mismatched shapes then leave `out` as it was.
            let rest = match first_use.zip(delayed) {
                Some((first_use, delayed)) => {
                    body.stmts.splice(first_use..=first_use, inline(delayed));
                    measure
                }
                None => code!(#measure #make),
            };
            body.stmts.splice(at..=at, inline(rest));
        }
        (local("out"), body)
    }
}

impl Making {
    fn find(scope: &Scope, storage: &Storage, body: &Block, runtime: &TokenStream) -> Option<Self> {
        let Some(Stmt::Expr(tail, None)) = body.stmts.last() else { return None };
        let name = name_of(tail)?;
        let declares =
            |statement: &Stmt| matches!(statement, Stmt::Local(local) if names_in(&local.pat).contains(name));
        let at = body.stmts.iter().rposition(declares)?;
        let Stmt::Local(syn::Local { pat, init: Some(init), .. }) = &body.stmts[at] else { return None };
        let (measure, make) = match (storage, repetition(&init.expr), scope.constructor(&init.expr)) {
            (Storage::Slice, Some([item, len]), _) => {
                (code!(let (item, lengths) = (#item, [#len]);), code!(refilled(out, item, lengths[0])))
            }
            (Storage::Sparse(_), _, Some(made)) => {
                let shape = made.shape;
                (code!(let lengths = #shape;), code!(emptied(out, lengths)))
            }
            // A shape in another order, such as `(m, n).f()`, is left to ndarray.
            (&Storage::Array(rank, _), _, Some(made)) if !chooses_order(made.shape) => {
                let shape = made.shape;
                let item = made.item.map_or(code!(::core::default::Default::default()), |item| code!(#item));
                (
                    code! {
                        let (lengths, item, is_overwritten) = (
                            #runtime::lengths::<#rank>(#shape), #item, false
                        );
                    },
                    code!(refilled_array(out, item, lengths, is_overwritten)),
                )
            }
            _ => return None,
        };
        let first_use =
            (at + 1..body.stmts.len()).find(|&later| mentions(&body.stmts[later], |word| word == name));
        Some(Self {
            name: name.clone(),
            at,
            first_use,
            measure,
            make: code!(let #pat = #runtime::#make;),
            delayed: None,
        })
    }
}

/// Whether a shape also says in which order the array's axes are stored.
fn chooses_order(shape: &syn::Expr) -> bool {
    matches!(shape, syn::Expr::MethodCall(call) if call.method == "f" || call.method == "set_f")
}
