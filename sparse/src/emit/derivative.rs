//! A statement's derivatives, in the statement's own loops.
//!
//! Its right side becomes a function of numbers, the *term*, which `#[autodiff]` differentiates like any
//! other unless it is a polynomial. What is left is linear: a tangent gathers where the value does, and an
//! adjoint scatters there. So a sum needs no tape, and each shadow has its operand's pattern. A fold runs
//! again and notes the partials of each step, which are then applied from the last.
//!
//! Second order is the same two passes, with the partials' own tangents beside them: the *bends*.

use super::expression::Outside;
use super::pass::{Pass, Purpose, Write};
use super::{Kernel, Presence, State, either, when};
use crate::ir::{Expr, Kind, Ty, Update, distinct};
use crate::local;
use proc_macro2::{Ident, TokenStream};
use syn::parse_quote;

impl Kernel<'_> {
    /// The parameters of the term: the elements that it reads, their flags, and its variables.
    fn parameters(&self) -> Vec<Expr> {
        let terms = self.statement.value.terms();
        let leaves =
            terms.iter().filter(|it| matches!(it.kind, Kind::Read(_) | Kind::Variable(_) | Kind::Current));
        let sparse =
            terms.iter().filter_map(|term| term.access()).filter(|access| self.nest.is_sparse(access));
        distinct(leaves.map(|&leaf| leaf.clone()).chain(sparse.cloned().map(Expr::stored)))
    }

    /// Those that have derivatives.
    fn inputs(&self) -> Vec<Expr> {
        self.parameters().into_iter().filter(|parameter| parameter.ty.is_float()).collect()
    }

    /// The accesses among them, each with its place in the partials.
    fn active(&self) -> Vec<(usize, usize)> {
        self.inputs()
            .iter()
            .enumerate()
            .filter_map(|(at, input)| Some((at, self.place_of(input.access()?))))
            .collect()
    }

    fn is_fold(&self) -> bool {
        matches!(self.statement.update, Update::Fold { .. })
    }

    pub(super) fn slope(&self, element: &Ty) -> TokenStream {
        let runtime = self.context.runtime();
        code!(#runtime::SlopeOf<#element, Along>)
    }

    fn zero_slope(&self, access: usize) -> TokenStream {
        let runtime = self.context.runtime();
        let slope = self.slope(self.element(access));
        code!(#runtime::zero::<#slope>())
    }

    fn element(&self, access: usize) -> &Ty {
        &self.nest[self.accesses[access].operand].element
    }

    /// Whether the partials come from reverse mode. They do only if a helper may have no other.
    fn is_reversed(&self) -> bool {
        let calls = self.statement.value.terms().iter().any(|term| matches!(term.kind, Kind::Call(..)));
        calls && self.context.modes.is_some_and(|modes| !modes.forward)
    }

    /// The term, and a function of the same arguments that gives its partials.
    pub(super) fn term(&self) -> TokenStream {
        let parameters = self.parameters();
        let inputs = self.inputs();
        let mut state = self.start(0);
        let names = Vec::from_iter((0..parameters.len()).map(|at| local(&format!("operand{at}"))));
        for (parameter, name) in parameters.iter().zip(&names) {
            state.hoisted.push((parameter.clone(), name.clone()));
            if let Kind::Stored(access) = &parameter.kind {
                state.progress[self.place_of(access)].presence = Presence::Flag(name.clone());
            }
        }
        let runtime = self.context.runtime();
        let krate = &self.context.krate;
        let turbofish = self.context.turbofish();
        let generics = &self.context.generics;
        let real = self.real_generics();
        let bounds = &generics.where_clause;
        let real_bounds = &real.where_clause;
        let value = self.expr(&self.statement.value, &state);
        let element = &self.statement.value.ty;
        let types = parameters.iter().map(|parameter| &parameter.ty);
        let declared = code!(#(#names: #types),*);
        let partial = |by: &Expr| {
            let types = inputs.iter().map(|input| &input.ty);
            let units = inputs.iter().map(|input| f64::from(input == by));
            code!(term::jvp #turbofish(#(#names,)* #(#runtime::lit::<#types>(#units)),*).1)
        };
        let one = Expr {
            kind: Kind::Constant(parse_quote!(#runtime::lit::<#element>(1.0)), 1.0),
            ty: element.clone(),
        };
        let (mode, partials) = if self.statement.value.is_polynomial() {
            let partial = |by| self.statement.value.partial(by, &one).unwrap_or_else(|| Expr::zero(element));
            let partials = inputs.iter().map(|by| self.expr(&partial(by), &state));
            (None, code!([#(#partials),*]))
        } else if self.is_reversed() && !inputs.is_empty() {
            let by: Vec<_> = (0..inputs.len()).map(|at| local(&format!("by{at}"))).collect();
            let converted = code!([#(#runtime::lit(#runtime::Real::real_into(#by))),*]);
            (
                Some((code!(reverse), code!(grad))),
                code!(let (#(#by),*) = term::grad #turbofish(#(#names),*); #converted),
            )
        } else {
            let partials = inputs.iter().map(partial);
            ((!inputs.is_empty()).then(|| (code!(forward), code!(jvp))), code!([#(#partials),*]))
        };
        let count = inputs.len();
        let has_hessian = self.context.modes.is_some_and(|modes| modes.hessian);
        let bends = has_hessian.then(|| {
            let (weighted, body) = match &mode {
                Some((mode, _)) => {
                    let weighted = code! {
                        #[#krate::autodiff(#mode, hessian, __only(hvp), crate = #krate)]
                        fn weighted #generics(weight: #element, #declared) -> #element #bounds { weight * #value }
                    };
                    (Some(weighted), self.bends_by_hvp(&names))
                }
                None => (None, self.bends_of_polynomial(&names, &one, &state)),
            };
            code! {
                #weighted
                #[inline(always)]
                fn bends #real(tangents: [f64; #count], #declared) -> [[#element; #count]; 2] #real_bounds { #body }
            }
        });
        let attribute =
            mode.map(|(mode, entry)| code!(#[#krate::autodiff(#mode, __only(#entry), crate = #krate)]));
        code! {
            #attribute
            #[inline(always)]
            fn term #generics(#declared) -> #element #bounds { #value }

            #[inline(always)]
            fn partials #real(#declared) -> [#element; #count] #real_bounds { #partials }
            #bends
        }
    }

    /// The partials and their tangents, in a function whose parameters have these `names`. Both come from the
    /// Hessian of the term times a weight, which takes each kink on the side that the tangents point to.
    fn bends_by_hvp(&self, names: &[Ident]) -> TokenStream {
        let runtime = self.context.runtime();
        let turbofish = self.context.turbofish();
        let positions = 0..self.inputs().len();
        let by: Vec<_> = positions.clone().map(|at| local(&format!("by{at}"))).collect();
        code! {
            [0.0, 1.0].map(|weight: f64| {
                let (_, #(#by),*) = weighted::hvp #turbofish(
                    #runtime::lit(weight), #(#names,)* #runtime::lit(1.0 - weight), #(#runtime::lit(tangents[#positions])),*
                );
                [#(#runtime::lit(#runtime::Real::real_into(#by))),*]
            })
        }
    }

    fn bends_of_polynomial(&self, names: &[Ident], one: &Expr, state: &State) -> TokenStream {
        let runtime = self.context.runtime();
        let turbofish = self.context.turbofish();
        let element = &self.statement.value.ty;
        let inputs = self.inputs();
        let bend = |by: &Expr| {
            let partial = self.statement.value.partial(by, one);
            let terms = inputs.iter().enumerate().filter_map(|(at, other)| {
                let factor = self.expr(&partial.as_ref()?.partial(other, one)?, state);
                Some(code!(#runtime::Slope::<#element>::scaled(#runtime::lit::<#element>(tangents[#at]), #factor)))
            });
            terms.reduce(|sum, term| code!(#sum + #term)).unwrap_or_else(|| code!(#runtime::lit(0.0)))
        };
        let bends = inputs.iter().map(bend);
        code!([partials #turbofish(#(#names),*), [#(#bends),*]])
    }

    /// The tangent of each input, as an `f64`.
    fn tangents(&self, state: &State) -> TokenStream {
        let runtime = self.context.runtime();
        let tangent = |input: &Expr| {
            let slope = match input.access().map(|access| self.place_of(access)) {
                Some(access) if state.progress[access].presence == Presence::Absent => return code!(0.0),
                Some(access) => self.shadow(access, "tan", state),
                None => {
                    let array = self.of_operand(self.target(), "tan");
                    code!(#array[place])
                }
            };
            code!(#runtime::Shadow::float_along(&#slope, 0))
        };
        let tangents = Vec::from_iter(self.inputs().iter().map(tangent));
        code!([#(#tangents),*])
    }

    /// What the target's adjoint, `seed`, gives to the input `at`. In second order that is a tangent, and `adjoint`
    /// is what it is the tangent of.
    fn pulled(&self, at: usize, is_second: bool) -> TokenStream {
        let runtime = self.context.runtime();
        let element = &self.statement.value.ty;
        let first = self.product(code!(seed), code!(by[#at]));
        if is_second {
            code!((#first + #runtime::Slope::<#element>::chained(adjoint, bent[#at])))
        } else {
            first
        }
    }

    fn current_input(&self) -> Option<usize> {
        self.inputs().iter().position(|input| input.kind == Kind::Current)
    }

    pub(super) fn hoist_operands(&self, pass: &Pass, state: &mut State) -> TokenStream {
        let mut hoisted: TokenStream =
            self.parameters().iter().map(|parameter| self.hoist(parameter, state)).collect();
        let target = self.target();
        let is_known = self.addressing(target).is_some()
            && self.is_proven(target)
            && self.depth_of(target) == state.depth;
        if pass.purpose == Purpose::Adjoint && is_known && !self.is_fold() {
            let seed = self.shadow(target, "adj", state);
            hoisted.extend(code!(let fixed = #seed;));
            state.seed = Some(code!(fixed));
        }
        hoisted
    }

    /// The element of an access's shadow, or zero where it is absent.
    fn shadow(&self, access: usize, role: &str, state: &State) -> TokenStream {
        let array = self.of_operand(access, role);
        let zero = self.zero_slope(access);
        match self.addressing(access) {
            Some(access) => self.load(&array, access, state, Outside::ReadsZero, zero),
            None => {
                let slot = self.slot(access, state, Outside::ReadsZero);
                either(&state.progress[access].presence.test(), code!(#array[#slot]), zero)
            }
        }
    }

    /// `slope` times a partial. A partial of zero stops even an infinite slope, if it can stand for a
    /// branch that was not taken.
    fn product(&self, slope: TokenStream, partial: TokenStream) -> TokenStream {
        let is_choice = |term: &&Expr| matches!(term.kind, Kind::If(_) | Kind::Method(..) | Kind::Call(..));
        let runtime = self.context.runtime();
        let element = &self.statement.value.ty;
        let product =
            if self.statement.value.terms().iter().any(is_choice) { code!(chained) } else { code!(scaled) };
        if self.ends_dense() {
            return code!(#runtime::sparse::#product::<#element, _>(#slope, #partial));
        }
        code!(#runtime::Slope::<#element>::#product(#slope, #partial))
    }

    fn converted(&self, slope: TokenStream, from: usize, to: usize) -> TokenStream {
        let runtime = self.context.runtime();
        let wanted = self.slope(self.element(to));
        if self.element(from) == self.element(to) {
            slope
        } else {
            code!(#runtime::convert::<#wanted>(#slope))
        }
    }

    /// The partial of a fold by the element that it replaces.
    fn by_current(&self) -> Option<TokenStream> {
        self.current_input().map(|at| code!(by[#at]))
    }

    pub(super) fn derivative_leaf(&self, pass: &Pass, state: &State) -> TokenStream {
        let runtime = &self.runtime;
        let turbofish = self.context.turbofish();
        let target = self.target();
        let arguments: Vec<_> =
            self.parameters().iter().map(|it| self.print(it, state, Outside::ReadsZero)).collect();
        let mut partials = if pass.is_second {
            let tangents = self.tangents(state);
            code!(let [by, bent] = bends #turbofish(#tangents, #(#arguments),*);)
        } else {
            code!(let by = partials #turbofish(#(#arguments),*);)
        };
        if self.is_fold() {
            let slot = self.slot(target, state, Outside::Panics);
            if self.statement.value.reads_current() {
                partials = code! {
                    let current = folded[place];
                    folded[place] = term #turbofish(#(#arguments),*);
                    #partials
                };
            }
            partials = code!(let place = #slot; #partials);
        }
        let present = self
            .active()
            .into_iter()
            .filter(|&(_, access)| state.progress[access].presence != Presence::Absent);
        let array = self.of_operand(target, "tan");
        let tangent = || {
            let term = |(at, access)| {
                self.product(
                    self.converted(self.shadow(access, "tan", state), access, target),
                    code!(by[#at]),
                )
            };
            let carried = self.by_current().map(|partial| self.product(code!(#array[place]), partial));
            let terms = carried.into_iter().chain(present.clone().map(term));
            terms.reduce(|sum, term| code!(#sum + #term)).unwrap_or_else(|| self.zero_slope(target))
        };
        let update = match (pass.purpose, self.is_fold()) {
            (Purpose::Tangent, is_fold) => {
                let sum = tangent();
                if is_fold {
                    code!(#array[place] = #sum;)
                } else {
                    let add = state.add(self.cell(pass, 0, state), code!(+), code!(change));
                    code!(let change = #sum; #add)
                }
            }
            (_, true) => {
                let slot = |(_, access): (usize, usize)| match &state.progress[access].presence {
                    Presence::Absent => code!(usize::MAX),
                    presence => either(
                        &presence.test(),
                        self.slot(access, state, Outside::ReadsZero),
                        code!(usize::MAX),
                    ),
                };
                let slots = self.active().into_iter().map(slot);
                let count = self.active().len();
                if pass.is_second {
                    let advance =
                        self.current_input().map(|_| tangent()).map(|sum| code!(#array[place] = #sum;));
                    return code! {
                        #partials #advance
                        let slots: [usize; #count] = [#(#slots),*];
                        steps.push((place, slots, [by, bent]));
                    };
                }
                let zero = self.expr(&Expr::zero(self.element(target)), state);
                let root = self.context.runtime();
                let element = self.element(target);
                // Most steps of a maximum pass the element on and do nothing else.
                let others = self.active().into_iter().map(|(at, _)| code!(by[#at] != #zero));
                let matters = self
                    .by_current()
                    .map_or(code!(true), |by| code!(#by != #root::lit::<#element>(1.0) #(|| #others)*));
                when(
                    &matters,
                    code!(let slots: [usize; #count] = [#(#slots),*]; steps.push((place, slots, by));),
                )
            }
            (_, false) => {
                let seed = state.seed.clone().unwrap_or_else(|| self.shadow(target, "adj", state));
                let add = |(at, access): (usize, usize)| {
                    let write = pass.writes.iter().position(|write| write.access == access)?;
                    let array = &pass.writes[write].array;
                    let change = self.converted(self.pulled(at, pass.is_second), target, access);
                    // Beside other writes an array may be empty, which is how a constant operand is skipped.
                    let is_sure =
                        pass.writes.len() == 1 && (self.is_proven(access) || self.walk(access).is_some());
                    let add = if is_sure || state.sets_term || state.accumulators[write].is_some() {
                        state.add(self.cell(pass, write, state), code!(+), change)
                    } else {
                        let slot = self.slot(access, state, Outside::ReadsZero);
                        code!(#runtime::add_at(#array, #slot, #change);)
                    };
                    Some(when(&state.progress[access].presence.test(), add))
                };
                let adds = present.clone().filter_map(add);
                let adjoint = pass.is_second.then(|| self.shadow(target, "seed", state)).into_iter();
                code!(let seed = #seed; #(let adjoint = #adjoint;)* #(#adds)*)
            }
        };
        code!(#partials #update)
    }

    /// The loops of one pass, with what they need to find the entries of a sparse result.
    fn derivative_loops(&self, purpose: Purpose, writes: Vec<Write>, is_second: bool) -> TokenStream {
        let pass = Pass { purpose, writes, is_second };
        let loops = self.body(&pass, self.start(pass.writes.len()));
        let written: Vec<Ident> = distinct(pass.writes.iter().map(|write| write.array.clone()));
        let loops = code!(let mut slot = 0usize; #loops);
        if self.is_fold() || self.addressing(self.target()).is_none() {
            return code!({ #loops });
        }
        let loops = self.in_lanes(loops);
        code!({ #(let #written = &mut *#written;)* #loops })
    }

    fn write(&self, access: usize, role: &str) -> Write {
        Write { array: self.of_operand(access, role), access, zero: self.zero_slope(access) }
    }

    pub(super) fn tangent(&self, is_second: bool) -> TokenStream {
        let writes = (!self.is_fold()).then(|| self.write(self.target(), "tan"));
        self.derivative_loops(Purpose::Tangent, writes.into_iter().collect(), is_second)
    }

    pub(super) fn adjoint(&self, is_second: bool) -> TokenStream {
        let runtime = &self.runtime;
        let target = self.target();
        let writes = self.active().into_iter().map(|(_, access)| self.write(access, "adj"));
        if self.is_fold() {
            let loops = self.derivative_loops(Purpose::Adjoint, Vec::new(), is_second);
            let array = self.of_operand(target, "adj");
            let carry = |is_second| {
                self.current_input().map_or_else(|| self.zero_slope(target), |at| self.pulled(at, is_second))
            };
            let carried = carry(is_second);
            let adds = self.active().into_iter().enumerate().map(|(slot, (at, access))| {
                let array = self.of_operand(access, "adj");
                let change = self.converted(self.pulled(at, is_second), target, access);
                code!(#runtime::add_at(#array, slots[#slot], #change);)
            });
            let element = self.element(target);
            let operands = self.active().len();
            let inputs = self.inputs().len();
            let root = self.context.runtime();
            let (noted, noted_ty, first_order) = if is_second {
                let adjoints = self.of_operand(target, "seed");
                let carried = carry(false);
                let step = code!(let adjoint = #adjoints[place]; #adjoints[place] = { let seed = adjoint; #carried };);
                (code!([by, bent]), code!([[#element; #inputs]; 2]), Some(step))
            } else {
                (code!(by), code!([#element; #inputs]), None)
            };
            return code! {
                let mut steps = #root::std::vec::Vec::<(usize, [usize; #operands], #noted_ty)>::new();
                #loops
                for (place, slots, #noted) in steps.into_iter().rev() {
                    #first_order
                    let seed = #array[place];
                    #array[place] = #carried;
                    #(#adds)*
                }
            };
        }
        let writes = Vec::from_iter(writes);
        let seeds = self.of_operand(target, "adj");
        if writes.is_empty() {
            return TokenStream::new();
        }
        let arrays: Vec<_> = writes.iter().map(|write| write.array.clone()).collect();
        let loops = self.derivative_loops(Purpose::Adjoint, writes, is_second);
        code!(let #seeds = &*#seeds; if #(!#arrays.is_empty())||* { #loops })
    }
}
