//! Expands `Iid` of a built-in distribution as the loop that it stands for, so that it runs in lanes.

use super::Target;
use super::expand::{Operand, Terms, sum};
use super::families::{Variate, variable};
use super::site::{Visible, Vocabulary, identify, unborrowed};
use super::walk::Walker;
use proc_macro2::TokenStream;
use pullback_ir::syntax::last_name;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, parse_quote};

/// `Iid::new(each, len)` at a site.
pub struct Repeated {
    each: Visible,
    len: Expr,
    /// The constructor again, over the operands' variables and `len`.
    construct: TokenStream,
}

impl Repeated {
    pub fn read(distribution: &Expr, names: Vocabulary) -> Option<Self> {
        let (call, path, owner) = names.constructor(distribution)?;
        if owner != "Iid" || last_name(path) != "new" || call.args.len() != 2 {
            return None;
        }
        let (each, ty) = Visible::read_typed(&call.args[0], names, true)?;
        let runtime = names.runtime;
        let inner = &each.construct;
        let len = variable("len");
        let made = quote_spanned!(path.span()=> #path(#inner, #len));
        let construct = quote!(#runtime::built_in::<#runtime::Iid<#ty>>(#made));
        (each.variate() != Variate::Vector).then(|| Self { each, len: call.args[1].clone(), construct })
    }
}

impl Walker<'_> {
    /// The statements that evaluate the parameters and `len`, and the operands as the loop sees them.
    fn parameters(&mut self, repeated: &Repeated) -> (TokenStream, Vec<Operand>) {
        let mut operands = self.operands(&repeated.each);
        let mut bindings = TokenStream::new();
        for operand in &mut operands {
            bindings.extend(std::mem::take(&mut operand.binding));
            operand.depth = Some(self.loops.len());
        }
        let len = variable("len");
        let given = self.walked(&repeated.len);
        (quote!(#bindings let #len: usize = #given;), operands)
    }

    /// What `expand` makes inside the loop, and the statements that are hoisted to before it.
    fn in_loop<T>(&mut self, is_fixed: bool, expand: impl FnOnce(&mut Self) -> T) -> (T, TokenStream) {
        let mut expanded = None;
        self.under(is_fixed, |this| {
            this.enter_loop();
            expanded = Some(expand(this));
        });
        let preheader = self.loops.pop().map(|done| done.preheader).unwrap_or_default();
        (expanded.expect("it has run"), preheader)
    }

    /// Hands the handler what the density leaves out of `count` elements. `element` binds each.
    fn hoist_each(terms: &Terms, count: TokenStream, element: &TokenStream) -> Option<TokenStream> {
        let [run, index] = ["run", "index"].map(variable);
        let constant = sum(&terms.constant);
        (!terms.constant.is_empty())
            .then(|| quote!(#run.hoist_each(#count, &|#index| { let _ = #index; #element #constant });))
    }

    pub fn repeated_sample(&mut self, address: &Expr, mut repeated: Repeated) -> TokenStream {
        let runtime = self.runtime;
        let is_fixed = self.scopes.is_fixed(&repeated.len);
        self.found.needs_cursor |= self.is_uncertain || !is_fixed;
        let (bindings, mut operands) = self.parameters(&repeated);
        operands.push(Operand::sampled());
        let [run, q, cursor, at, u, len, start, index, values, element] =
            ["run", "q", "cursor", "at", "u", "len", "start", "index", "values", "element"].map(variable);
        let id = identify(address);
        let each = &mut repeated.each;
        if self.target == Target::Run {
            let ((_, terms), _) = self.in_loop(is_fixed, |this| this.sampled_terms(each, &operands));
            let hoist = Self::hoist_each(&terms, quote!(#len), &TokenStream::new());
            let construct = &repeated.construct;
            let at = self.locate(address);
            return quote!(#bindings let #values = #run.sample_each(#id, &#construct, #at); #hoist #values);
        }
        let (value, preheader) = self.in_loop(is_fixed, |this| {
            let terms = this.sampled_terms(each, &operands);
            this.scalar_from_coordinate(each, &operands, terms)
        });
        let ask = self.ask_cursor();
        let advance = match self.uses_cursor() {
            true => quote!(let #start: usize = #cursor.advance_by(#id, #len);),
            false => quote!(let #start: usize = #at; #at += #len;),
        };
        let ty = each.variate().ty();
        let blank = match each.variate() {
            Variate::Count => quote!(0_usize),
            Variate::Flag => quote!(false),
            Variate::Real | Variate::Vector => quote!(0.0_f64),
        };
        quote! {
            #bindings #ask #advance #preheader
            let mut #values: #runtime::std::vec::Vec<#ty> = #runtime::std::vec![#blank; #len];
            for #index in 0..#len {
                let #u: f64 = #q[#start + #index];
                let #element: #ty = { #value };
                #values[#index] = #element;
            }
            #values
        }
    }

    pub fn repeated_observation(
        &mut self,
        address: &Expr,
        mut repeated: Repeated,
        value: &Expr,
    ) -> TokenStream {
        let is_fixed = self.scopes.is_fixed(&repeated.len);
        let (mut bindings, mut operands) = self.parameters(&repeated);
        let [run, x, len, index, values] = ["run", "x", "len", "index", "values"].map(variable);
        let is_data = self.scopes.is_fixed(value);
        let values = match self.walked(unborrowed(value)) {
            Expr::Path(variable) => variable.into_token_stream(),
            other => {
                bindings.extend(quote!(let #values = &(#other);));
                values.into_token_stream()
            }
        };
        let each = &mut repeated.each;
        let element = self.given_value(each.variate(), &parse_quote!(#values[#index]));
        let read = element.binding.clone();
        operands.push(Operand { is_fixed: is_data, ..element });
        let (terms, preheader) = self.in_loop(is_fixed, |this| {
            this.suit_to_loop(each);
            this.terms(each, &operands, &each.support)
        });
        if self.target == Target::Run {
            let element = quote!(#read let _ = #x;);
            let hoist = Self::hoist_each(&terms, quote!(#len.min(#values.len())), &element);
            let construct = &repeated.construct;
            let at = self.locate(address);
            return quote! {
                #bindings
                #run.observe_each(&#construct, #values.len(), &|#index| { #read #x }, #at);
                #hoist
            };
        }
        let add = (!terms.varying.is_empty()).then(|| self.add(&sum(&terms.varying)));
        let misfit = self.add(&quote!(if #values.len() == #len { 0.0 } else { f64::NEG_INFINITY }));
        quote! {
            #bindings #misfit #preheader
            for #index in 0..#values.len() {
                #read
                #add
            }
        }
    }
}
