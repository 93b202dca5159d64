//! What each site becomes: a call of the handler in a run, and arithmetic where gradients are taken.

use super::Target;
use super::families::{Domain, Family, Variate, instantiate, variable};
use super::random::with_draws;
use super::repeated::Repeated;
use super::site::{Site, Visible, identify, path_call, unborrowed};
use super::walk::Walker;
use proc_macro2::TokenStream;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{last_name, mentions, plain};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{Expr, Path, parse_quote};

/// A variable that the terms of a density read.
pub struct Operand {
    pub name: &'static str,
    /// The `let` that evaluates it.
    pub binding: TokenStream,
    pub is_fixed: bool,
    /// How many of the loops around the site it has to stay in.
    pub depth: Option<usize>,
    pub is_scale: bool,
}

impl Operand {
    /// The value of a `sample!`.
    pub fn sampled() -> Self {
        Self { name: "x", binding: TokenStream::new(), is_fixed: false, depth: None, is_scale: false }
    }
}

/// The terms of one site, sorted by when they are computed.
#[derive(Default)]
pub struct Terms {
    /// Once, when the log density is made.
    pub constant: Vec<TokenStream>,
    pub varying: Vec<TokenStream>,
}

/// The terms with a sampled value in them, for a family in which its rounding would make them inexact.
pub struct ValueTerms {
    /// For a value that is made from an unconstrained coordinate.
    by_gaps: TokenStream,
    /// For one that is given.
    by_value: TokenStream,
}

pub fn sum(terms: &[TokenStream]) -> TokenStream {
    if terms.is_empty() { quote!(0.0) } else { quote!(#((#terms))+*) }
}

/// A `Vec` of the floats in `vector`, which may be of any type that has `len` and can be indexed.
fn elements(vector: &Expr, runtime: &Path) -> TokenStream {
    let [whole, copy, index] = ["whole", "copy", "index"].map(variable);
    quote!({
        let #whole = &(#vector);
        let mut #copy: #runtime::std::vec::Vec<f64> = #runtime::repeated(0.0, #whole.len());
        for #index in 0..#copy.len() {
            #copy[#index] = #whole[#index];
        }
        #copy
    })
}

/// A `Vec` of the entries, row after row, of the matrix that `matrix` refers to.
fn entries(matrix: &Expr, runtime: &Path) -> TokenStream {
    quote::quote_spanned!(matrix.span()=> #runtime::flat_of((#matrix,)))
}

impl Walker<'_> {
    /// The statements, and perhaps the value, of a block to stand where the macro `name` stood.
    pub fn site(&mut self, site: Site, name: &Path) -> TokenStream {
        let runtime = self.runtime;
        let is_run = self.target == Target::Run;
        let [run, q, cursor, x, score] = ["run", "q", "cursor", "x", "score"].map(variable);
        match site {
            Site::Sample { address, distribution } => {
                self.note_pattern(&address, false);
                if let Some(repeated) = Repeated::read(&distribution, self.names) {
                    return self.repeated_sample(&address, repeated);
                }
                let visible = Visible::read(&distribution, self.names);
                let is_scalar = visible.as_ref().is_some_and(|visible| visible.variate() != Variate::Vector);
                self.found.needs_cursor |= self.is_uncertain || !is_scalar;
                if let Some(visible) = visible {
                    return self.visible_sample(&address, visible);
                }
                let id = identify(&address);
                let at = self.locate(&address);
                let distribution = self.lent(&distribution);
                if is_run {
                    return quote!(#run.sample(#id, #distribution, #at));
                }
                let add = self.add(&score);
                quote! {
                    let (#x, #score): (_, f64) = #runtime::read_choice(#distribution, #id, #q, #cursor);
                    #add
                    #x
                }
            }
            Site::Observe { address, distribution, value } => {
                if let Some(repeated) = Repeated::read(&distribution, self.names) {
                    return self.repeated_observation(&address, repeated, &value);
                }
                if let Some(visible) = Visible::read(&distribution, self.names) {
                    return self.visible_observation(&address, visible, &value);
                }
                let at = self.locate(&address);
                let whole = unborrowed(&value);
                let value = match self.names.is_over_vectors(&distribution) {
                    true => syn::parse_quote_spanned!(whole.span()=> (#whole)[..].to_vec()),
                    false => value,
                };
                let distribution = self.lent(&distribution);
                let value = self.lent(&value);
                if is_run {
                    return quote!(#run.observe(#distribution, #value, #at));
                }
                let add = self.add(&score);
                quote!(let #score: f64 = #runtime::score(#distribution, #value); #add)
            }
            Site::Factor { address, weight } => {
                let is_constant = self.hoists() && self.scopes.is_fixed(&weight);
                let weight = self.walked(&weight);
                let line = name.span().unwrap().line() as u32;
                let origin = match address.map(|address| self.locate(&address)) {
                    Some(at) => quote!(#runtime::Origin::Likelihood(#at)),
                    None => quote!(#runtime::Origin::Factor(#line)),
                };
                let rest = match (is_run, is_constant) {
                    (true, true) => quote!(#run.factor(#score, #origin); #run.hoist(&|| #score);),
                    (true, false) => quote!(#run.factor(#score, #origin);),
                    (false, true) => return TokenStream::new(),
                    (false, false) => self.add(&score),
                };
                quote!(let #score: f64 = #weight; #rest)
            }
            // The sites that it skips stay certain, since nothing is asked of a run of probability zero.
            Site::Reject(result) => {
                self.found.returns |= !self.in_closure;
                let line = name.span().unwrap().line() as u32;
                let result = match result {
                    Some(result) => self.walked(&result).into_token_stream(),
                    None => quote::quote_spanned!(name.span()=> ::core::default::Default::default()),
                };
                let add = match is_run {
                    true => quote!(#run.factor(f64::NEG_INFINITY, #runtime::Origin::Rejection(#line));),
                    false => self.add(&quote!(f64::NEG_INFINITY)),
                };
                quote!(#add return #result)
            }
            Site::Record { .. } if !is_run => TokenStream::new(),
            Site::Record { address, value } => {
                let at = self.locate(&address);
                if let Some(value) = with_draws(&value) {
                    let random = variable("random");
                    let value = self.lent(&value);
                    return quote!(#run.record_random(#at, &|#random| #runtime::ToValue::to_value(#value)));
                }
                let value = self.lent(&value);
                quote!(#run.record(#at, &|| #runtime::ToValue::to_value(#value)))
            }
            Site::Call { address, mut model, arguments } => {
                self.note_pattern(&address, true);
                self.found.needs_cursor = true;
                let arguments: Vec<_> = arguments.iter().map(|argument| self.walked(argument)).collect();
                let generics = model.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
                let hidden = |name| syn::Ident::new(name, model.span());
                if is_run {
                    let at = self.locate(&address);
                    let function = hidden("__run");
                    return quote!(#runtime::finished(#model::#function #generics(#(#arguments,)* #run, #at)));
                }
                let add = self.add(&score);
                let function = hidden("__score");
                quote! {
                    let (#x, #score): (_, f64) = <#model>::#function #generics(#(#arguments,)* #q, #cursor);
                    #add
                    #x
                }
            }
        }
    }

    /// Keeps the strings that stand in `address`, by which a misspelt selection is told from one of choices that
    /// come and go.
    fn note_pattern(&mut self, address: &Expr, is_call: bool) {
        fn keys(address: &Expr) -> Vec<TokenStream> {
            match plain(address) {
                Expr::Tuple(tuple) => tuple.elems.iter().flat_map(keys).collect(),
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(name), .. }) => {
                    vec![quote!(::core::option::Option::Some(#name))]
                }
                _ => vec![quote!(::core::option::Option::None)],
            }
        }
        let runtime = self.runtime;
        let keys = keys(address);
        let is_certain = !self.is_uncertain;
        self.patterns.push(
            quote!(#runtime::Pattern { keys: &[#(#keys),*], is_call: #is_call, is_certain: #is_certain }),
        );
    }

    pub fn walked(&mut self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        self.visit_expr_mut(&mut expr);
        expr
    }

    /// A borrow of `expr`, whether or not the user wrote one.
    fn lent(&mut self, expr: &Expr) -> TokenStream {
        let mut borrow: syn::ExprReference = syn::parse_quote_spanned!(expr.span()=> &placeholder);
        *borrow.expr = self.walked(unborrowed(expr));
        borrow.into_token_stream()
    }

    /// The address as an `Fn`, so that rustc refuses one that changes a variable.
    pub fn locate(&self, address: &Expr) -> TokenStream {
        let runtime = self.runtime;
        let visit = variable("visit");
        let parts = match plain(address) {
            Expr::Tuple(tuple) if !tuple.elems.is_empty() => tuple.elems.iter().collect(),
            whole => vec![whole],
        };
        let parts = parts.into_iter().map(|part| {
            let mut borrow: syn::ExprReference = syn::parse_quote_spanned!(part.span()=> &placeholder);
            *borrow.expr = part.clone();
            borrow
        });
        quote!(&|#visit| { #(#runtime::ToAddress::each_key(#parts, #visit);)* })
    }

    pub fn add(&mut self, score: &impl ToTokens) -> TokenStream {
        if self.totals.last() != Some(&self.statement) {
            self.totals.push(self.statement);
        }
        let total = super::total(self.statement);
        quote!(#total += #score;)
    }

    /// Whether a term here that depends on data alone is left out of the density.
    pub fn hoists(&self) -> bool {
        self.target != Target::Score && !self.is_uncertain
    }

    fn operand(&mut self, name: &'static str, given: &Expr, bind: impl Fn(Expr) -> TokenStream) -> Operand {
        let is_fixed = self.scopes.is_fixed(given);
        let depth = self.scopes.depth(given);
        Operand { name, binding: bind(self.walked(given)), is_fixed, depth, is_scale: false }
    }

    pub fn operands(&mut self, visible: &Visible) -> Vec<Operand> {
        let runtime = self.runtime;
        let is_normal = visible.operands.iter().any(|(_, domain, _)| *domain == Domain::Matrix);
        let operands = visible.operands.iter().map(|(name, domain, given)| {
            let copy = variable(&format!("{name}_copy"));
            let variable = variable(name);
            let ty = domain.ty();
            let operand = self.operand(name, given, |given| {
                let copied = match domain {
                    Domain::Matrix => entries(&given, runtime),
                    Domain::Vector if is_normal => elements(unborrowed(&given), runtime),
                    _ => return quote!(let #variable: #ty = #given;),
                };
                quote!(let #copy: #runtime::std::vec::Vec<f64> = #copied; let #variable: #ty = &#copy;)
            });
            // A slice may be a `&mut`, and change behind a variable that does not.
            let depth = operand.depth.filter(|_| !matches!(domain, Domain::Vector | Domain::Matrix));
            Operand { is_scale: *domain == Domain::Positive, depth, ..operand }
        });
        operands.collect()
    }

    /// The value as formulas take it. A variable may be a reference, as a loop over a slice gives.
    pub fn given_value(&mut self, variate: Variate, value: &Expr) -> Operand {
        let runtime = self.runtime;
        let x = variable("x");
        let is_run = self.target == Target::Run;
        self.operand("x", unborrowed(value), |value| match (variate, &value) {
            (Variate::Real, Expr::Path(_)) => quote!(let #x: f64 = 1.0_f64 * #value;),
            (Variate::Real, _) => quote!(let #x: f64 = #value;),
            (Variate::Vector, _) => {
                let copy = variable("x_copy");
                let elements = elements(&value, runtime);
                quote!(let #copy: #runtime::std::vec::Vec<f64> = #elements; let #x: &[f64] = &#copy;)
            }
            // A call would keep the loop out of packs. The run has rustc check that these are no floats.
            (_, Expr::Path(_)) if !is_run => quote!(let #x: f64 = #value.clone() as i64 as f64;),
            (_, Expr::Index(_) | Expr::Unary(_) | Expr::Binary(_) | Expr::Cast(_)) if !is_run => {
                quote!(let #x: f64 = (#value) as i64 as f64;)
            }
            (Variate::Count | Variate::Flag, _) => quote!(let #x: f64 = #runtime::count(#value) as f64;),
        })
    }

    /// `term` as code. Inside a loop, it multiplies by the reciprocal of a scale that stays the same.
    fn formula(&self, term: &Expr, operands: &[Operand]) -> TokenStream {
        struct Reciprocals(Vec<&'static str>);
        impl VisitMut for Reciprocals {
            fn visit_expr_mut(&mut self, expr: &mut Expr) {
                visit_mut::visit_expr_mut(self, expr);
                if let Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Div(_), right, .. }) = expr
                    && let Expr::Path(scale) = &**right
                    && self.0.iter().any(|name| scale.path.is_ident(name))
                {
                    // The slope of `1 / scale` overflows long before that of the quotient does.
                    *expr = parse_quote!(#left * (#scale.sqrt().recip() * #scale.sqrt().recip()));
                }
            }
        }
        let stays =
            |operand: &&Operand| operand.is_scale && operand.depth.is_some_and(|at| at < self.loops.len());
        let mut term = term.clone();
        Reciprocals(operands.iter().filter(stays).map(|operand| operand.name).collect())
            .visit_expr_mut(&mut term);
        let names: Vec<_> = operands.iter().map(|operand| operand.name).collect();
        instantiate(&term, &names, self.runtime)
    }

    /// `term` as code, or a variable that holds it from before a loop. The compiler moves arithmetic
    /// itself, but cannot know that a kernel is pure.
    fn placed(&mut self, term: &Expr, operands: &[Operand]) -> TokenStream {
        let used = || operands.iter().filter(|operand| mentions(term, |name| name == operand.name));
        let depth = used().try_fold(0, |deepest: usize, operand| Some(deepest.max(operand.depth?)));
        let code = self.formula(term, operands);
        let bindings = used().map(|operand| &operand.binding);
        match depth.and_then(|depth| self.loops.get_mut(depth)) {
            Some(outermost) if self.target != Target::Run && mentions(term, |name| name == "rt") => {
                self.hoisted += 1;
                let name = variable(&format!("term{}", self.hoisted));
                outermost.preheader.extend(quote!(let #name: f64 = { #(#bindings)* #code };));
                name.into_token_stream()
            }
            _ => code,
        }
    }

    pub fn terms(&mut self, visible: &Visible, operands: &[Operand], support: &[Expr]) -> Terms {
        let guards = (visible.requirements().chain(support.iter().cloned()))
            .map(|holds| parse_quote!(if #holds { 0.0 } else { f64::NEG_INFINITY }));
        let mut terms = Terms::default();
        for term in visible.terms.iter().cloned().chain(guards) {
            let varies =
                |operand: &Operand| !operand.is_fixed && mentions(&term, |name| name == operand.name);
            if self.hoists() && !operands.iter().any(varies) {
                terms.constant.push(self.formula(&term, operands));
            } else {
                terms.varying.push(self.placed(&term, operands));
            }
        }
        terms
    }

    /// Hands the handler what the density leaves out.
    fn hoist(&self, terms: &Terms) -> Option<TokenStream> {
        let run = variable("run");
        let constant = sum(&terms.constant);
        (!terms.constant.is_empty()).then(|| quote!(#run.hoist(&|| #constant);))
    }

    /// Puts plain arithmetic in place of a kernel, where that lets a loop run in lanes.
    pub fn suit_to_loop(&self, visible: &mut Visible) {
        let is_in_loop = self.target == Target::Density && !self.loops.is_empty();
        if let Some(term) = visible.in_loops.take().filter(|_| is_in_loop) {
            visible.terms[0] = term;
        }
    }

    fn visible_observation(&mut self, address: &Expr, mut visible: Visible, value: &Expr) -> TokenStream {
        self.suit_to_loop(&mut visible);
        let mut operands = self.operands(&visible);
        operands.push(self.given_value(visible.variate(), value));
        let terms = self.terms(&visible, &operands, &visible.support);
        let bindings = operands.iter().map(|operand| &operand.binding);
        if self.target != Target::Run {
            let add = (!terms.varying.is_empty()).then(|| self.add(&sum(&terms.varying)));
            return quote!(#(#bindings)* #add);
        }
        let run = variable("run");
        let x = variable("x");
        let construct = &visible.construct;
        let at = self.locate(address);
        let observe = match visible.variate() {
            Variate::Real => quote!(observe(&#construct, &#x, #at)),
            Variate::Vector => quote!(observe(&#construct, &#x.to_vec(), #at)),
            Variate::Count | Variate::Flag => quote!(observe_count(&#construct, #x, #at)),
        };
        let hoist = self.hoist(&terms);
        quote!(#(#bindings)* #run.#observe; #hoist)
    }

    /// The terms of a sampled value: those that stand for its rounded ones, and the rest.
    pub fn sampled_terms(
        &mut self,
        visible: &mut Visible,
        operands: &[Operand],
    ) -> (Option<ValueTerms>, Terms) {
        let by_gaps = visible.take_rounded_terms().map(|(exact, rounded)| {
            let rounded: Vec<_> = rounded.iter().map(|term| self.formula(term, operands)).collect();
            ValueTerms { by_gaps: self.formula(&exact, operands), by_value: sum(&rounded) }
        });
        if by_gaps.is_none() {
            self.suit_to_loop(visible);
        }
        // A transform keeps the value in the support, and `gradients` has scored the trace beforehand.
        (by_gaps, self.terms(visible, operands, &[]))
    }

    /// Whether the position in the flat vector is the cursor's, and not a variable.
    pub fn uses_cursor(&self) -> bool {
        self.target == Target::Score || self.known.needs_cursor
    }

    /// In a score, notes whether the next choice is given by its unconstrained coordinates.
    pub fn ask_cursor(&self) -> Option<TokenStream> {
        let [cursor, transforms] = ["cursor", "transforms"].map(variable);
        (self.target == Target::Score).then(|| quote!(let #transforms: bool = #cursor.transforms();))
    }

    /// Statements that make a scalar of the coordinate `u` and add its terms, and then that scalar.
    pub fn scalar_from_coordinate(
        &mut self,
        visible: &Visible,
        operands: &[Operand],
        (by_gaps, mut terms): (Option<ValueTerms>, Terms),
    ) -> TokenStream {
        let [x, u, score] = ["x", "u", "score"].map(variable);
        let transform = match &visible.ends {
            _ if visible.variate() != Variate::Real => quote!(let #x: f64 = #u as i64 as f64;),
            [None, None] => quote!(let #x: f64 = #u;),
            _ => {
                let pair = self.constrained(visible, operands, by_gaps);
                terms.varying.push(score.to_token_stream());
                quote!(let (#x, #score): (f64, f64) = #pair;)
            }
        };
        let value = match visible.variate() {
            Variate::Count => quote!(#x as usize),
            Variate::Flag => quote!(#x != 0.0),
            Variate::Real | Variate::Vector => quote!(#x),
        };
        let add = (!terms.varying.is_empty()).then(|| self.add(&sum(&terms.varying)));
        quote!(#transform #add #value)
    }

    fn visible_sample(&mut self, address: &Expr, mut visible: Visible) -> TokenStream {
        let mut operands = self.operands(&visible);
        operands.push(Operand::sampled());
        let (by_gaps, mut terms) = self.sampled_terms(&mut visible, &operands);
        let bindings = operands.iter().map(|operand| &operand.binding);
        let [run, q, cursor, at, x, u, score] = ["run", "q", "cursor", "at", "x", "u", "score"].map(variable);
        let id = identify(address);
        if self.target == Target::Run {
            let construct = &visible.construct;
            let at = self.locate(address);
            let hoist = self.hoist(&terms);
            return quote!(#(#bindings)* let #x = #run.sample(#id, &#construct, #at); #hoist #x);
        }
        let ask = self.ask_cursor();
        if let Some(family) = visible.family.filter(|family| family.variate == Variate::Vector) {
            let read = self.read_vector(family, id, by_gaps);
            terms.varying.push(score.to_token_stream());
            let add = self.add(&sum(&terms.varying));
            return quote!(#(#bindings)* #ask #read #add #u);
        }
        let read = if self.uses_cursor() {
            quote!(let #at: usize = #cursor.advance(#id); let #u: f64 = #q[#at];)
        } else {
            quote!(let #u: f64 = #q[#at]; #at += 1;)
        };
        let value = self.scalar_from_coordinate(&visible, &operands, (by_gaps, terms));
        quote!(#(#bindings)* #ask #read #value)
    }

    /// `unconstrained`, or in a score, whichever of the two the cursor says that it reads.
    fn by_cursor(&self, unconstrained: TokenStream, constrained: TokenStream) -> TokenStream {
        let transforms = variable("transforms");
        match self.target {
            Target::Score => quote!(if #transforms { #unconstrained } else { #constrained }),
            Target::Density | Target::Run => quote!({ #unconstrained }),
        }
    }

    /// The bounded value that `u` stands for, and the sum of its log Jacobian and of `terms`.
    fn constrained(&self, visible: &Visible, operands: &[Operand], terms: Option<ValueTerms>) -> TokenStream {
        let runtime = self.runtime;
        let [x, u, jacobian, density, below, above] =
            ["x", "u", "jacobian", "density", "below", "above"].map(variable);
        let weight = variable("jacobian_weight");
        let is_positive = visible.ends == [Some(parse_quote!(0.0)), None];
        let [low, high] = visible.bounds().map(|end| self.formula(&end, operands));
        let general = quote!(#runtime::constrain(#u, #low, #high));
        let Some(ValueTerms { by_gaps, by_value }) = terms else {
            let unconstrained = match is_positive {
                true => quote!((#u.exp(), #weight * #u)),
                false => quote!(let (#x, #jacobian): (f64, f64) = #general; (#x, #weight * #jacobian)),
            };
            return self.by_cursor(unconstrained, quote!((#u, 0.0)));
        };
        // The two usual supports are worked out in place, since a call costs more than their arithmetic.
        let place = if is_positive {
            // Once it overflows it is a constant, so that its slope makes no NaN of a density that is finite
            // there.
            let most = f64::MAX.ln();
            quote! {
                let #x: f64 = if #u > #most { f64::INFINITY } else { #u.exp() };
                let #below: f64 = #u;
                let #jacobian: f64 = #u;
            }
        } else if visible.ends == [Some(parse_quote!(0.0)), Some(parse_quote!(1.0))] {
            let [odds, offset, larger] = ["odds", "offset", "larger"].map(variable);
            quote! {
                let #odds: f64 = (if #u > 0.0 { -#u } else { #u }).exp();
                let #offset: f64 = #odds / (1.0 + #odds);
                let #larger: f64 = -#odds.ln_1p();
                let #x: f64 = if #u > 0.0 { 1.0 - #offset } else { #offset };
                let #below: f64 = if #u > 0.0 { #larger } else { #larger + #u };
                let #above: f64 = if #u > 0.0 { #larger - #u } else { #larger };
                let #jacobian: f64 = #below + #above;
            }
        } else {
            quote! {
                let (#x, #jacobian): (f64, f64) = #general;
                let (#below, #above): (f64, f64) = #runtime::gaps(#u, #low, #high);
            }
        };
        self.by_cursor(
            quote!(#place let #density: f64 = #by_gaps; (#x, #density + #weight * #jacobian)),
            quote!(let #x: f64 = #u; (#x, #by_value)),
        )
    }

    /// Binds a vector as `u` and `x`, and the sum of its log Jacobian and of `terms` as `score`.
    fn read_vector(&self, family: &Family, id: u32, terms: Option<ValueTerms>) -> TokenStream {
        let runtime = self.runtime;
        let [q, cursor, x, u, start, logs, below, density, score] =
            ["q", "cursor", "x", "u", "start", "logs", "below", "density", "score"].map(variable);
        let name = format_ident!("{}", family.name);
        let first = variable(family.parameters[0].0);
        let read = quote! {
            let (#u, #score): (#runtime::std::vec::Vec<f64>, f64) =
                #runtime::read_vector(#runtime::shape_of::<#runtime::#name>(#first.len()), #id, #q, #cursor);
            let #x: &[f64] = &#u;
        };
        let Some(ValueTerms { by_gaps, by_value }) = terms else { return read };
        let exact = quote! {
            let #logs: #runtime::std::vec::Vec<f64> = #runtime::simplex_logs(#first.len(), #q, #start);
            let #below: &[f64] = &#logs;
            #by_gaps
        };
        let either = self.by_cursor(exact, by_value);
        quote! {
            let #start: usize = #cursor.position();
            #read
            let #density: f64 = #either;
            let #score: f64 = #score + #density;
        }
    }

    /// Lets a constructor that is not expanded in place take any vector and matrix too.
    pub fn convert_matrix(&self, expr: &mut Expr) {
        let Some((call, path, owner)) = self.names.constructor(expr) else { return };
        let is_normal = owner == "MultivariateNormal" || owner == "MultivariateNormalCholesky";
        let is_wishart = owner == "Wishart" || owner == "InverseWishart";
        if !(is_normal || is_wishart) || last_name(path) != "new" || call.args.len() != 2 {
            return;
        }
        let first = &call.args[0];
        let vector = elements(unborrowed(first), self.runtime);
        let first = if is_normal { quote!(&#vector) } else { quote!(#first) };
        let runtime = self.runtime;
        let entries = entries(&call.args[1], runtime);
        let [flat, rows] = ["flat", "rows"].map(variable);
        let matrix = quote!({
            let #flat: #runtime::std::vec::Vec<f64> = #entries;
            let #rows: #runtime::std::vec::Vec<#runtime::std::vec::Vec<f64>> = #runtime::rows_of(&#flat);
            #rows
        });
        *expr = parse_quote!(#path(#first, &#matrix));
    }

    /// `Family::new(..).log_density(&x)`, in place.
    pub fn density_call(&mut self, expr: &Expr) -> Option<TokenStream> {
        let Expr::MethodCall(call) = expr else { return None };
        let value = call.args.first().filter(|_| call.method == "log_density" && call.args.len() == 1)?;
        let mut visible = Visible::read(&call.receiver, self.names)?;
        self.suit_to_loop(&mut visible);
        let mut operands = self.operands(&visible);
        if self.target == Target::Run {
            let construct = &visible.construct;
            let method = &call.method;
            let value = self.walked(value);
            let bindings = operands.iter().map(|operand| &operand.binding);
            return Some(quote!(#(#bindings)* #construct.#method(#value)));
        }
        operands.push(self.given_value(visible.variate(), value));
        let terms: Vec<_> = visible.terms.iter().map(|term| self.placed(term, &operands)).collect();
        let conditions = visible.requirements().chain(visible.support.iter().cloned());
        let conditions = conditions.map(|holds| self.formula(&holds, &operands));
        let bindings = operands.iter().map(|operand| &operand.binding);
        let score = variable("score");
        let terms = sum(&terms);
        Some(quote! {
            #(#bindings)*
            let #score: f64 = #terms;
            if #((#conditions) &)* (#score > f64::NEG_INFINITY) { #score } else { f64::NEG_INFINITY }
        })
    }

    /// `log_mix` of two components, in place. It takes one exponential, and no memory.
    pub fn mixture(&mut self, expr: &Expr) -> Option<TokenStream> {
        let (call, path) = path_call(expr).filter(|(_, path)| last_name(path) == "log_mix")?;
        let lists: Vec<_> = call.args.iter().map(unborrowed).collect();
        let [Expr::Array(weights), Expr::Array(scores)] = lists[..] else { return None };
        if weights.elems.len() != 2 || scores.elems.len() != 2 {
            return None;
        }
        let parts: Vec<_> = weights.elems.iter().chain(&scores.elems).map(|part| self.walked(part)).collect();
        let names = ["weight0", "weight1", "score0", "score1"].map(variable);
        let [w0, w1, s0, s1] = &names;
        let runtime = self.runtime;
        let bindings = quote!(#(let #names: f64 = #parts;)*);
        if self.target == Target::Run {
            return Some(
                quote!(#bindings #runtime::same(#runtime::log_mix, #path)(&[#w0, #w1], &[#s0, #s1])),
            );
        }
        let [leads, top, other, gap] = ["leads", "top", "other", "gap"].map(variable);
        Some(quote! {
            #bindings
            let #leads: bool = (#w1 == 0.0) | (#w0 != 0.0) & (#s0 >= #s1);
            let #top: f64 = if #leads { #s0 } else { #s1 };
            let #other: f64 = if #leads { #s1 } else { #s0 };
            let #gap: f64 = #other - #top;
            // A zero weight must meet no infinity, and two impossible components must not give NaN.
            let #gap: f64 = if (#gap > 700.0) | (#top == f64::NEG_INFINITY) { 700.0 } else { #gap };
            #top + ((if #leads { #w0 } else { #w1 }) + (if #leads { #w1 } else { #w0 }) * #gap.exp()).ln()
        })
    }
}
