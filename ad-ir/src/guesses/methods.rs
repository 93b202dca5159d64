//! A method call, followed by the search that shows which method it is. See Note [Rival methods] in the
//! runtime.

use super::{Meaning, Method, Step};
use crate::ir::Conversion;
use crate::library::{self, Shelf};
use crate::names::CONTESTED;
use crate::syntax::{Passing, generics_like};
use proc_macro2::{Ident, Span, TokenStream};
use pullback_rules::dense;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprMethodCall};

/// The well-known traits that give complex numbers a method with the meaning of its rule. Each row has a call
/// that finds the trait if it is in scope, and the names of those methods.
const COMPLEX_TRAITS: [(&str, &[&str]); 3] = [
    ("expf(1.0)", &["abs", "re", "im", "recip", "conj", "powi"]),
    ("coshc()", &["abs", "recip", "powi", "scale", "unscale"]),
    ("inv()", &["inv"]),
];

/// The trait whose method is ambiguous with any other trait's. Its name is the advice. rustc shows it without
/// its path if no other has the same `mark`.
pub(super) fn sentinel(mark: &str, span: Span) -> Ident {
    Ident::new(&format!("AutodiffTookAnotherMethodSoCallYoursAsTraitMethod{mark}"), span)
}

/// `tokens`, placed so that rustc takes them for `written` where it quotes them in its advice.
fn in_place_of(tokens: TokenStream, written: &impl ToTokens) -> TokenStream {
    let places: Vec<_> = written.to_token_stream().into_iter().map(|token| token.span()).collect();
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    if let Some((token, place)) = tokens.first_mut().zip(places.first()) {
        token.set_span(token.span().located_at(*place));
    }
    if let Some((token, place)) = tokens.last_mut().zip(places.last()) {
        token.set_span(token.span().located_at(*place));
    }
    tokens.into_iter().collect()
}

/// How to write the search for one method.
pub(super) struct Search {
    /// That of its [`sentinel`].
    pub mark: String,
    /// No code may follow the sentinel's call, which diverges. So nothing is inferred from the call's result.
    pub forbids_unreachable_code: bool,
}

/// An argument as the true call takes it, as the search passes it, and as the sentinel declares it.
struct Argument {
    given: TokenStream,
    stand_in: TokenStream,
    ty: TokenStream,
    /// That of its type, unless it is a closure.
    key: Option<Ident>,
}

impl Argument {
    fn new(expr: &Expr, key: &Ident, span: Span) -> Self {
        Self::closure(expr, span).unwrap_or_else(|| Self {
            given: quote_spanned!(span=> #key.of(#expr)),
            stand_in: quote_spanned!(span=> #key.any()),
            ty: quote_spanned!(span=> impl ::core::marker::Sized),
            key: Some(key.clone()),
        })
    }

    /// A closure gets the types of its parameters from the call, so it cannot go through a key.
    fn closure(expr: &Expr, span: Span) -> Option<Self> {
        let given = expr.to_token_stream();
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                Some(Self { given, ..Self::closure(expr, span)? })
            }
            Expr::Block(block) if let Some(syn::Stmt::Expr(tail, None)) = block.block.stmts.last() => {
                Some(Self { given, ..Self::closure(tail, span)? })
            }
            Expr::Reference(syn::ExprReference { mutability, expr, .. }) => {
                let Self { stand_in, ty, .. } = Self::closure(expr, span)?;
                Some(Self {
                    given,
                    stand_in: quote!(&#mutability #stand_in),
                    ty: quote!(&#mutability #ty),
                    key: None,
                })
            }
            Expr::Closure(closure) => {
                let ignored = closure.inputs.iter().map(|_| quote!(_));
                let units = closure.inputs.iter().map(|_| quote!(()));
                Some(Self {
                    given,
                    stand_in: quote_spanned!(span=> |#(#ignored),*| loop {}),
                    ty: quote_spanned!(span=> impl ::core::ops::Fn(#(#units),*)),
                    key: None,
                })
            }
            _ => None,
        }
    }
}

/// `call`, with the questions about it. `place` is its receiver as the user wrote it, if that is a place.
pub(super) fn questioned(
    call: &ExprMethodCall,
    place: Option<Expr>,
    guess: &Method,
    search: &Search,
    rt: &TokenStream,
) -> TokenStream {
    let ExprMethodCall { attrs, receiver, method, turbofish, args, .. } = call;
    let span = Span::mixed_site().located_at(method.span());
    let keys: Vec<_> = (0..args.len()).map(|at| format_ident!("__argument{at}", span = span)).collect();
    let arguments: Vec<_> = args.iter().zip(&keys).map(|(arg, key)| Argument::new(arg, key, span)).collect();
    let keys =
        keys.iter().zip(args).filter(|(_, arg)| Argument::closure(arg, span).is_none()).map(|(key, _)| key);
    // rustc's own words for an ambiguity give no advice. So where it can, the call first shows what it gives.
    let rivals = quote_spanned!(span=> use #rt::guess::parallel::*;);
    let stand_ins = arguments.iter().map(|argument| &argument.stand_in);
    let (imports, again) = match &place {
        _ if let Meaning::OfTrait(path) = &guess.meaning => {
            let path = parsed(path, method.span());
            (Some(quote_spanned!(span=> use #path as _;)), None)
        }
        _ if guess.meaning != Meaning::OfRayon => (None, None),
        Some(place) => {
            let dead_end = crate::syntax::dead_end();
            (None, Some(quote_spanned!(span=> #rivals #dead_end (#place).#method(#(#stand_ins),*);)))
        }
        None => (Some(rivals), None),
    };
    let (receiver, tie) = match place {
        Some(place) => {
            (receiver.to_token_stream(), quote_spanned!(span=> __written.is(#rt::key_of(&#place));))
        }
        None => {
            let receiver = match &**receiver {
                Expr::Paren(paren) if paren.attrs.is_empty() => &paren.expr,
                _ => receiver,
            };
            (quote_spanned!(span=> __written.of(#receiver)), TokenStream::new())
        }
    };
    let given = arguments.iter().map(|argument| &argument.given);
    let of_pointer = Method {
        meaning: Meaning::Standard,
        steps: vec![Step::ByValue, Step::Shared, Step::Unique],
        derefs: 0,
    };
    let pointers = (0..guess.derefs).map(|level| {
        let search = Search { mark: format!("{}x{level}", search.mark), ..*search };
        let questions = questions(call, &arguments, &of_pointer, &search, rt, span);
        quote_spanned! {span=>
            { #questions }
            let __written = __receiver.__target();
            let __receiver = __written.__pointee().__pointee();
        }
    });
    let questions = questions(call, &arguments, guess, search, rt, span);
    let turbofish = match turbofish {
        None if guess.meaning == Meaning::OfIterator => turbofish_of_consumer(method),
        _ if let Meaning::Resolved { turbofish, .. } = &guess.meaning => parsed(turbofish, method.span()),
        written => written.to_token_stream(),
    };
    quote_spanned!(span=> #(#attrs)* ({
        #imports
        let __written = #rt::key();
        let __result = #rt::key();
        #(let #keys = #rt::key();)*
        #rt::guess::then(__result.of(#receiver.#method #turbofish(#(#given),*)), {
            #tie
            let __receiver = __written.__pointee().__pointee();
            if false { #(#pointers)* #questions { #again } }
        })
    }))
}

fn parsed(text: &str, at: Span) -> TokenStream {
    crate::syntax::located(&text.parse::<TokenStream>().unwrap_or_default(), at)
}

/// Blanks for the type parameters that this method of `Iterator` has, so that an inherent one with others is
/// an error.
fn turbofish_of_consumer(method: &Ident) -> TokenStream {
    let count = match &*method.to_string() {
        "for_each" | "reduce" | "any" | "all" | "find" | "rfind" | "position" | "rposition" | "max_by"
        | "min_by" => 1,
        "fold" | "rfold" | "try_for_each" | "find_map" | "max_by_key" | "min_by_key" | "partition" => 2,
        "try_fold" => 3,
        _ => return TokenStream::new(),
    };
    let blanks = (0..count).map(|_| quote_spanned!(method.span()=> _));
    quote_spanned!(method.span()=> ::<#(#blanks),*>)
}

fn questions(
    call: &ExprMethodCall,
    arguments: &[Argument],
    guess: &Method,
    search: &Search,
    rt: &TokenStream,
    span: Span,
) -> TokenStream {
    let method = &call.method;
    let mut course = quote_spanned!(span=> #rt::key::<#rt::guess::Everywhere>());
    let first = match &guess.meaning {
        Meaning::Standard | Meaning::OfTrait(_) => TokenStream::new(),
        Meaning::StandardOnAnyType => quote_spanned!(span=> #rt::guess::expect_standard_owner(__receiver);),
        Meaning::OfIterator => {
            let is_adaptor = library::holds(Shelf::Adaptor, &method.to_string());
            let adaptor = is_adaptor.then(|| quote_spanned!(span=> #rt::guess::expect_adaptor(__result);));
            quote_spanned!(span=> #rt::guess::expect_iterator(__receiver); #adaptor)
        }
        Meaning::OfRayon => {
            quote_spanned!(span=> { use #rt::guess::NotParallel as _; __result.any().opt_len(); })
        }
        Meaning::Operator { name, owner } => {
            let name = Ident::new(name, span);
            let owner = owner.split("::").map(|name| Ident::new(name, span));
            let right = arguments.iter().map(|argument| &argument.stand_in);
            let known = quote_spanned!(span=> ::core::ops::#name::#method);
            let function =
                quote_spanned!(span=> #rt::guess::Functions(#(#owner::)* #method, #known).confirm_function());
            quote_spanned!(span=> #function(__receiver.any(), #(#right),*);)
        }
        Meaning::Inlined(owner) => {
            let owner = Ident::new(owner, span);
            quote_spanned!(span=> #rt::guess::expect_owner::<#owner>(__receiver);)
        }
        Meaning::Resolved { owner, turbofish, of_trait } => {
            let [owner, turbofish] = [owner, turbofish].map(|text| parsed(text, method.span()));
            // A path finds an inherent function first, whoever has made it.
            let is_of_trait = of_trait.as_ref().map(|path| {
                let path = parsed(path, method.span());
                let functions = quote!(<#owner>::#method #turbofish, <#owner as #path>::#method #turbofish);
                quote_spanned!(span=> #rt::guess::Functions(#functions).confirm_function();)
            });
            quote_spanned!(span=> #rt::guess::expect_owner::<#owner>(__receiver); #is_of_trait)
        }
        // Only the standard trait's method converts a type to itself. A type parameter has no other.
        Meaning::Conversion(way) => {
            let unwrap = (*way == Conversion::TryFrom).then(|| quote_spanned!(span=> .unwrap()));
            quote_spanned! {span=>
                let __source = __written.__unless_float().__if_concrete();
                __source.of(__source.any().#method() #unwrap);
            }
        }
        Meaning::OfTraitBefore { owner, takes, arity } => {
            let owner = owner.split("::").map(|name| Ident::new(name, span));
            let borrow = match takes {
                Passing::Owned => quote!(),
                Passing::Shared => quote!(&),
                Passing::Unique => quote!(&mut),
            };
            let blanks = (0..*arity).map(|_| quote!(_));
            let others = (0..*arity).map(|_| quote!(#rt::key().any()));
            // A function pointer takes its arguments without coercion.
            quote_spanned! {span=>
                let __inherent: fn(#borrow _, #(#blanks),*) -> _ = #(#owner::)* #method;
                __inherent(#borrow __receiver.any(), #(#others),*);
            }
        }
        Meaning::Ruled | Meaning::RuledOrOfObject => {
            course = course_of_rule(method, arguments, guess.meaning != Meaning::Ruled, rt, span);
            TokenStream::new()
        }
    };
    if guess.steps.is_empty() {
        return first;
    }
    let stand_ins =
        arguments.iter().zip(&call.args).map(|(it, written)| in_place_of(it.stand_in.clone(), written));
    let list = quote_spanned!(span.located_at(call.paren_token.span.join())=> (#(#stand_ins),*));
    let turbofish = &call.turbofish;
    // The type of such an iterator names its closure, which a stand-in is not.
    let name = method.to_string();
    let keeps_closure = arguments.iter().any(|argument| argument.key.is_none())
        && [Shelf::View, Shelf::Edit]
            .into_iter()
            .any(|shelf| library::holds(shelf, name.trim_end_matches("_mut")));
    let steps = guess.steps.iter().map(|step| {
        let receiver = match step {
            Step::Written => quote_spanned!(span=> written(__written.__unless_owned())),
            Step::ByValue => quote_spanned!(span=> by_value(__receiver.__sized())),
            Step::Shared => quote_spanned!(span=> shared(__receiver)),
            Step::Unique => quote_spanned!(span=> unique(__receiver)),
            Step::SharedOwner => quote_spanned!(span=> shared(__receiver.__sized())),
            Step::UniqueOwner => quote_spanned!(span=> unique(__receiver.__sized())),
            Step::Target => quote_spanned!(span=> shared(__receiver.__target().__unsized())),
        };
        let receiver = in_place_of(quote_spanned!(span=> __search.#receiver), &call.receiver);
        let call = quote_spanned!(span=> #receiver.#method #turbofish #list);
        let step = match search.forbids_unreachable_code {
            true => quote_spanned!(span=> after_closure(|| { let _ = #call; })),
            false if keeps_closure => quote_spanned!(span=> __after({ let _ = #call; })),
            false => quote_spanned!(span=> __after({ let _ = __result.of(#call); })),
        };
        quote_spanned!(span=> let __search = __search.#step.__next();)
    });
    let sentinel = sentinel(&search.mark, span);
    let types = arguments.iter().map(|argument| &argument.ty);
    let generics = generics_like(turbofish.as_ref(), method.to_string().starts_with("fixed_"));
    quote_spanned! {span=>
        #first
        let __search = #rt::guess::Search(#course);
        {
            trait #sentinel: ::core::marker::Sized {
                fn #method #generics(self, #(_: #types),*) -> ! { loop {} }
            }
            impl<AnyType> #sentinel for AnyType {}
            #(#steps)*
        }
    }
}

/// How far to search for a call that goes through a rule, which depends on where that rule is declared.
fn course_of_rule(
    method: &Ident,
    arguments: &[Argument],
    may_be_object: bool,
    rt: &TokenStream,
    span: Span,
) -> TokenStream {
    let name = method.unraw().to_string();
    let mut builtin = Vec::new();
    if crate::ir::FloatFn::method(&name).is_some() {
        builtin.push(quote_spanned!(span=> __receiver.__is_float()));
    }
    if CONTESTED.contains(&&*name) {
        builtin.push(quote_spanned!(span=> __receiver.__is_sequence()));
    }
    if dense::is_method(&name) {
        let key = dense::key(&name, false);
        let operation = quote_spanned!(span=> #rt::dense::Operation::<_, { #rt::name(#key) }>);
        builtin.push(quote_spanned!(span=> #operation(__receiver).__is_dense()));
    }
    let builtin = builtin.into_iter().reduce(|a, b| quote_spanned!(span=> #rt::either(#a, #b)));
    let builtin = builtin.unwrap_or_else(|| quote_spanned!(span=> #rt::key::<#rt::No>()));
    let builtin = unless_from_complex_trait(&name, builtin, rt, span);
    let bare = crate::ir::FloatFn::method(&name).map(|_| quote_spanned!(span=> .__bare()));
    let origin = format_ident!("__{name}_origin", span = span);
    let types = arguments.iter().rev().fold(quote!(()), |rest, argument| match &argument.key {
        Some(key) => quote_spanned!(span=> (#key, #rest)),
        None => quote_spanned!(span=> (#rt::key::<()>(), #rest)),
    });
    // rustc finds the methods of an object as it finds inherent ones.
    let of_objects = may_be_object.then(|| {
        quote_spanned! {span=>
            use #rt::objects::NoObject as _;
            trait __OfObject: ::core::marker::Sized {
                fn #origin<__Call>(self, _: __Call) -> #rt::Key<#rt::guess::Inherent> { loop {} }
            }
            impl<__T: ?::core::marker::Sized> __OfObject for ::core::pin::Pin<&__T> {}
        }
    });
    let object = may_be_object.then(|| quote_spanned!(span=> .__object()));
    quote_spanned!(span=> {
        #of_objects
        trait __Unannotated {
            fn #origin<__Call>(&self, _: __Call) -> #rt::Key<#rt::guess::Unruled> { loop {} }
        }
        impl<__T: ?::core::marker::Sized> __Unannotated for &__T {}
        let __peeled = #rt::Peel(#rt::guess::borrowed(__written)).__peel().__peel() #bare #object;
        let __origin = __peeled.0.#origin((__result, #types));
        #rt::guess::course(__origin.__or_hidden(), #builtin)
    })
}

/// `builtin`, unless the receiver is a complex number and a well-known trait with the method `name` is in
/// scope.
fn unless_from_complex_trait(name: &str, builtin: TokenStream, rt: &TokenStream, span: Span) -> TokenStream {
    let traits = COMPLEX_TRAITS.iter().filter(|(_, names)| names.contains(&name));
    let in_scope = traits.map(|&(call, _)| {
        let receiver = if name == "inv" { quote!(#rt::guess::Invertible) } else { quote!(1.0_f64) };
        let call: TokenStream = call.parse().unwrap_or_default();
        quote_spanned!(span=> #rt::guess::is_found(#receiver.#call))
    });
    let Some(in_scope) = in_scope.reduce(|a, b| quote_spanned!(span=> #rt::either(#a, #b))) else {
        return builtin;
    };
    quote_spanned!(span=> {
        use #rt::guess::OutOfScope as _;
        __receiver.__if_complex(#in_scope).__from_trait_or(#builtin)
    })
}
