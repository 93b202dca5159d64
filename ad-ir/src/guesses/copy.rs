//! Copies the user's body, and puts a question beside each name that lowering has guessed the meaning of.

use super::methods::{Search, questioned, sentinel};
use super::{Copied, Function, Guesses, Operands, stand_ins};
use crate::Source;
use crate::ir::Binary;
use crate::names::{DIVERGING_MACROS, ITERTOOLS_MACROS};
use crate::syntax::ids::{self, BodyId};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use crate::syntax::{NodeId, is_place, last_name, located};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::HashSet;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Stmt, Token};

/// A body for a function with the plain one's signature, which compiles only if the guesses hold. `None` if
/// there is nothing to ask.
pub fn confirmation(source: &Source, guesses: &Guesses) -> Option<TokenStream> {
    let mut copier = Copier {
        guesses,
        source,
        runtime: source.runtime,
        is_generic: source.is_generic(),
        before: TokenStream::new(),
        asked: HashSet::new(),
        has_questions: false,
        function: source.sight.map_or(0, crate::resolve::Sight::number),
        sentinels: 0,
        forbids_unreachable_code: source.options.forbids_unreachable_code,
    };
    for parameter in &source.signature.floats {
        let Some(&at) = guesses.floats.get(&parameter.to_string()) else { continue };
        for bound in source.signature.bounds.numeric_traits(parameter) {
            let (rt, span) = copier.at(at);
            let expect = format_ident!("expect_{}", format!("{bound:?}").to_lowercase(), span = span);
            let parameter = Ident::new(&parameter.to_string(), span);
            copier.before.extend(quote_spanned!(span=> #rt::guess::#expect::<#parameter>();));
        }
    }
    let mut body = source.body.clone();
    ids::number(&mut body, BodyId::OWN);
    copier.visit_block_mut(&mut body);
    let instances: Vec<_> = guesses.instances.values().map(|instance| copier.instance(instance)).collect();
    let claims = &guesses.claims;
    // They may name the items of the body.
    if !instances.is_empty() || !claims.is_empty() {
        copier.has_questions = true;
        body.stmts.insert(0, Stmt::Item(syn::Item::Verbatim(quote!(#(#claims)* #(#instances)*))));
    }
    let Copier { runtime, before, has_questions, .. } = copier;
    let dead_end = crate::syntax::dead_end();
    has_questions.then(|| quote!({ use #runtime::guess::prelude::*; #dead_end #before #body }))
}

struct Copier<'a> {
    guesses: &'a Guesses,
    source: &'a Source<'a>,
    runtime: &'a syn::Path,
    /// Of a type parameter nothing can be proved that its bounds do not say.
    is_generic: bool,
    /// The questions that go before the statement that is being copied.
    before: TokenStream,
    /// Those that are worth asking only once.
    asked: HashSet<String>,
    has_questions: bool,
    /// The number of the function, and how many sentinels it has so far.
    function: u32,
    sentinels: u32,
    forbids_unreachable_code: bool,
}

impl<'a> Copier<'a> {
    /// The runtime's path and a span for a question, whose errors then point at the user's token.
    fn at(&mut self, at: Span) -> (TokenStream, Span) {
        self.has_questions = true;
        (located(self.runtime, at), Span::mixed_site().located_at(at))
    }

    /// An inlined function, as a closure with the questions about its own nodes.
    fn instance(&mut self, instance: &Copied) -> TokenStream {
        let Copied { parameters, result, body } = instance;
        let mut body = body.clone();
        self.asked.clear();
        self.visit_block_mut(&mut body);
        let uses = crate::names::uses_of_bindings(parameters.iter().map(|(pattern, _)| pattern));
        let parameters = parameters.iter().map(|(pattern, ty)| {
            let ty = stand_ins::parameter(ty, self.runtime);
            quote!(#pattern: #ty)
        });
        let dead_end = crate::syntax::dead_end();
        let rest = stand_ins::result_and_body(result, quote!(#uses #dead_end #body));
        quote!(let _ = |#(#parameters),*| #rest;)
    }

    /// The types that the operands of `expr` are taken to have.
    fn operands(&self, expr: &Expr) -> Option<&'a Operands> {
        let is_operator = matches!(expr, Expr::Binary(_) | Expr::Unary(_) | Expr::Index(_));
        (is_operator && !self.guesses.operands.is_empty())
            .then(|| self.guesses.operands.get(&NodeId::of_expr(expr)?))?
    }

    fn expect_operands(&mut self, expr: &mut Expr, Operands(types): &Operands) {
        let (rt, span) = self.at(expr.span());
        let exactly = |operand: &mut Expr, ty: &syn::Type| {
            *operand = Expr::Verbatim(quote_spanned!(span=> #rt::operands::exactly::<#ty, _>(#operand)));
        };
        let place = |operand: &mut Expr, ty: &syn::Type, pointees: TokenStream| {
            let ty = if let syn::Type::Reference(to) = ty { &*to.elem } else { ty };
            let key = quote_spanned!(span=> #rt::key_of(&(#operand)) #pointees);
            *operand = Expr::Verbatim(quote_spanned!(span=> (*#rt::operands::place_of::<#ty, _>(#key))));
        };
        match (expr, &types[..]) {
            (Expr::Unary(unary), [ty]) => exactly(&mut unary.expr, ty),
            (Expr::Index(index), [base, key]) => {
                place(&mut index.expr, base, quote_spanned!(span=> .__pointee().__pointee()));
                exactly(&mut index.index, key);
            }
            (Expr::Binary(binary), [left, right]) => {
                match Binary::of(&binary.op) {
                    Some((_, true)) => place(&mut binary.left, left, TokenStream::new()),
                    _ => exactly(&mut binary.left, left),
                }
                exactly(&mut binary.right, right);
            }
            _ => unreachable!("an operator has as many operands as its method has parameters"),
        }
    }

    fn next_mark(&mut self) -> String {
        self.sentinels += 1;
        format!("{}x{}", self.function, self.sentinels)
    }

    fn function(&mut self, path: &syn::ExprPath) -> Option<TokenStream> {
        let guess = self.guesses.functions.get(&NodeId::of(&path.attrs)?)?;
        let name = &path.path.segments.last()?.ident;
        let (rt, span) = self.at(name.span());
        Some(match guess {
            Function::Known(known) => {
                let known = located(known, span);
                quote_spanned!(span=> #rt::guess::Functions(#path, #known).confirm_function())
            }
            Function::Inherent => {
                let sentinel = sentinel(&self.next_mark(), span);
                quote_spanned!(span=> ({
                    trait #sentinel { fn #name() {} }
                    impl<AnyType: ?::core::marker::Sized> #sentinel for AnyType {}
                    #path
                }))
            }
        })
    }

    /// Asks whether the macro is the well-known one. See the runtime's `guess::macros`.
    fn expect_known(&mut self, call: &syn::Macro) {
        if !self.asked.insert(call.path.to_token_stream().to_string() + "!") {
            return;
        }
        let (rt, span) = self.at(call.path.span());
        let mut path = call.path.clone();
        // An import may not name a local variable, and with this hygiene it sees none.
        if let Some(name) = path.get_ident() {
            path = Ident::new(&name.to_string(), span).into();
        }
        let stacks_blocks = last_name(&path) == "stack" && self.source.is_of_crate("nalgebra", &call.path);
        let name = Ident::new(&if stacks_blocks { "blocks".into() } else { last_name(&path) }, span);
        let alias = Ident::new(crate::syntax::KNOWN_MACRO, span);
        // `vec` is a module too, of which the user may have another.
        let mention = match name == "vec" {
            true => quote_spanned!(span=> #alias![(); 0];),
            false => quote_spanned!(span=> use #alias as _;),
        };
        // The runtime does not depend on itertools.
        let (module, known) = match ITERTOOLS_MACROS.iter().any(|it| name == it) {
            true => (
                quote_spanned!(span=> mod __known { pub use ::itertools::#name as #alias; }),
                quote_spanned!(span=> __known),
            ),
            false => (TokenStream::new(), quote_spanned!(span=> #rt::guess::macros::#name)),
        };
        self.before.extend(quote_spanned!(span=> {
            #module
            use #path as #alias;
            { use #known::*; #mention }
        };));
    }

    /// The call of a macro that has to panic, with the proof of that.
    fn diverging(&mut self, attributes: &[Attribute], call: &syn::Macro) -> Option<TokenStream> {
        let is_guessed = is_among(attributes, &self.guesses.macros);
        (is_guessed && DIVERGING_MACROS.contains(&&*last_name(&call.path))).then(|| {
            let (rt, span) = self.at(call.path.span());
            let never = quote_spanned!(span=> #rt::guess::AutodiffTakesThisMacroToPanic);
            match self.forbids_unreachable_code {
                true => quote_spanned!(span=> ({ let _: #never = #call; })),
                false => quote_spanned!(span=> (match ::core::convert::identity::<#never>(#call) {})),
            }
        })
    }

    /// Asks whether the operator `symbol` can have an effect on `base`.
    fn expect_no_effect(&mut self, symbol: &str, base: &Expr, at: Span) -> Option<TokenStream> {
        if self.is_generic
            || !is_place(base)
            || !self.asked.insert(format!("{symbol} {}", base.to_token_stream()))
        {
            return None;
        }
        let (rt, span) = self.at(at);
        // A field and an index look through references, and a field calls `Deref` only on a pointer.
        let reached = match symbol {
            "*" => TokenStream::new(),
            "[]" => quote_spanned!(span=> .__pointee().__pointee()),
            _ => quote_spanned!(span=> .__pointee().__pointee().__if_pointer()),
        };
        let doubted = quote_spanned! {span=>
            #rt::key_of(&#base) #reached
                .__unless_steady().__unless_sequence().__unless_differentiable().__unless_sealed()
        };
        Some(quote_spanned!(span=> #rt::guess::expect_no_effect(#doubted);))
    }

    /// The question that follows the `let` of a variable which lingers. Its type has to be known by then.
    fn expect_no_destructor(&mut self, statement: &Stmt) -> Option<TokenStream> {
        let Stmt::Local(syn::Local { pat: syn::Pat::Ident(name), init: Some(init), .. }) = statement else {
            return None;
        };
        let lingers = is_among(&name.attrs, &self.guesses.lingering);
        let name = &name.ident;
        let is_typed = match &*init.expr {
            Expr::Call(call) => !call.args.is_empty(),
            other => matches!(other, Expr::Struct(_)),
        };
        (is_typed && lingers).then(|| {
            let (rt, span) = self.at(name.span());
            let doubted = quote_spanned!(span=> #rt::key_of(&#name).__unless_steady().__unless_sequence());
            quote_spanned!(span=> #rt::guess::expect_no_destructor(#doubted.__if_destructor());)
        })
    }

    /// The arguments of a well-known macro are lists of expressions, with `;` between them.
    fn macro_call(&mut self, attributes: &[Attribute], call: &mut syn::Macro) {
        if !is_among(attributes, &self.guesses.macros) {
            return;
        }
        // ndarray has this one only with a feature, which the runtime does not turn on.
        if last_name(&call.path) != "par_azip" {
            self.expect_known(call);
        }
        if ["s", "azip", "par_azip", "matches"].contains(&&*last_name(&call.path)) {
            return;
        }
        let trees: Vec<_> = call.tokens.clone().into_iter().collect();
        let is_separator = |tree: &TokenTree| matches!(tree, TokenTree::Punct(mark) if mark.as_char() == ';');
        let parse =
            |list: &[TokenTree]| Punctuated::<Expr, Token![,]>::parse_terminated.parse2(quote!(#(#list)*));
        if let Ok(mut lists) = trees.split(is_separator).map(parse).collect::<Result<Vec<_>, _>>() {
            ids::number_arguments(NodeId::of(attributes), lists.iter_mut().flatten());
            lists.iter_mut().flatten().for_each(|argument| self.visit_expr_mut(argument));
            call.tokens = quote!(#(#lists);*);
        }
    }

    /// The question about a place that is read, if there is one.
    fn read(&mut self, expr: &Expr) -> Option<(TokenStream, Span)> {
        let (symbol, base, at) = match expr {
            Expr::Field(field) => (".", &field.base, field.member.span()),
            Expr::Index(index) => ("[]", &index.expr, index.bracket_token.span.join()),
            Expr::Unary(syn::ExprUnary { op: op @ syn::UnOp::Deref(_), expr, .. }) => ("*", expr, op.span()),
            _ => return None,
        };
        if !self.guesses.reads.contains(&NodeId::of_expr(expr)?) {
            return None;
        }
        let question = self.expect_no_effect(symbol, base, at)?;
        Some((question, Span::mixed_site().located_at(at)))
    }
}

/// Whether the node with these attributes is one of `nodes`.
fn is_among(attributes: &[Attribute], nodes: &HashSet<NodeId>) -> bool {
    NodeId::of(attributes).is_some_and(|node| nodes.contains(&node))
}

/// The variable at the root of a place.
fn root_of(place: &mut Expr) -> &mut Expr {
    match place {
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. }) => root_of(inner),
        root => root,
    }
}

impl VisitMut for Copier<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = std::mem::take(&mut self.before);
        for mut statement in std::mem::take(&mut block.stmts) {
            self.visit_stmt_mut(&mut statement);
            let before = std::mem::take(&mut self.before);
            block.stmts.extend((!before.is_empty()).then(|| Stmt::Item(syn::Item::Verbatim(before))));
            let after = self.expect_no_destructor(&statement);
            block.stmts.push(statement);
            block.stmts.extend(after.map(|after| Stmt::Item(syn::Item::Verbatim(after))));
        }
        self.before = outer;
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Macro(call) if let Some(proof) = self.diverging(&call.attrs, &call.mac) => {
                *statement = Stmt::Expr(Expr::Verbatim(proof), call.semi_token);
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        match pattern {
            syn::Pat::Ident(syn::PatIdent { attrs, ident, .. })
                if is_among(attrs, &self.guesses.variables) && self.asked.insert(ident.to_string()) =>
            {
                let (rt, span) = self.at(ident.span());
                self.before.extend(quote_spanned!(span=> {
                    let __matched = #rt::key();
                    match __matched.any() { #ident => {} _ => {} }
                    __matched.confirm_variable();
                };));
            }
            syn::Pat::Lit(_) | syn::Pat::Range(_) | syn::Pat::Macro(_) => return,
            _ => {}
        }
        visit_mut::visit_pat_mut(self, pattern);
    }

    fn visit_expr_macro_mut(&mut self, call: &mut syn::ExprMacro) {
        self.macro_call(&call.attrs, &mut call.mac);
    }

    fn visit_stmt_macro_mut(&mut self, call: &mut syn::StmtMacro) {
        self.macro_call(&call.attrs, &mut call.mac);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::MethodCall(call)
                if let Some(guess) =
                    NodeId::of(&call.attrs).and_then(|node| self.guesses.methods.get(&node)) =>
            {
                ids::erase(&mut call.attrs);
                let place = is_place(&call.receiver).then(|| (*call.receiver).clone());
                visit_mut::visit_expr_method_call_mut(self, call);
                let (rt, _) = self.at(call.method.span());
                let search = Search {
                    mark: self.next_mark(),
                    forbids_unreachable_code: self.forbids_unreachable_code,
                };
                *expr = Expr::Verbatim(questioned(call, place, guess, &search, &rt));
            }
            Expr::Path(path) if let Some(questioned) = self.function(path) => {
                *expr = Expr::Verbatim(questioned)
            }
            Expr::Macro(call) if let Some(proof) = self.diverging(&call.attrs, &call.mac) => {
                *expr = Expr::Verbatim(proof)
            }
            _ if let Some(operands) = self.operands(expr) => {
                visit_mut::visit_expr_mut(self, expr);
                self.expect_operands(expr, operands);
            }
            Expr::Closure(closure) => {
                self.visit_expr_closure_mut(closure);
                let body = &closure.body;
                let uses = crate::names::uses_of_bindings(&closure.inputs);
                let dead_end = crate::syntax::dead_end();
                *closure.body = Expr::Verbatim(quote!({ #uses #dead_end (#body) }));
            }
            _ => {
                let question = self.read(expr);
                visit_mut::visit_expr_mut(self, expr);
                // A place has to stay one, so the question goes inside it.
                if let Some((question, span)) = question {
                    let root = root_of(expr);
                    let rt = self.runtime;
                    *root = Expr::Verbatim(
                        quote_spanned!(span=> (*#rt::guess::then(#rt::guess::lent(&#root), { #question }))),
                    );
                }
            }
        }
    }
}
