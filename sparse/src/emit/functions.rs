//! The functions around a statement's loops.

use super::pass::{Pass, Purpose, Write};
use super::{Kernel, State};
use crate::ir::{Expr, Nest, OperandId, Origin, Statement, Storage, Update, distinct};
use crate::schedule::Insertion;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident};
use syn::parse_quote;

/// The code of one statement.
pub struct Primitive {
    pub items: TokenStream,
    /// What differentiated code calls, if the statement writes floats.
    pub rule: Option<Rule>,
}

/// A function whose derivatives are given by other functions.
pub struct Rule {
    /// Its last parameter is the target.
    pub function: syn::ItemFn,
    /// Its parameters that hold floats.
    pub wrt: Vec<Ident>,
    /// What each parameter dereferences to for the functions below, which have the same generics.
    pub views: Vec<TokenStream>,
    /// `fn(&target) -> Witness`: what the derivatives need to know of the target.
    pub witness: Ident,
    pub witness_ty: TokenStream,
    /// Whether that is to be taken after the function has run, and not before.
    pub is_witnessed_after: bool,
    /// `fn(directions, other arguments.., &witness, a slice of slopes for each of wrt..)`. In the adjoint,
    /// the slice of a constant is empty.
    pub tangent: Ident,
    pub adjoint: Ident,
    /// The type of the elements of each of `wrt`.
    pub elements: Vec<TokenStream>,
    /// For second order: a `tangent` that takes each kink on the side that it points to, if there may be any.
    pub sided_tangent: Option<Ident>,
    /// Like `adjoint`, for the adjoints' tangents. Before those it takes the tangents and the target's adjoint.
    pub curvature: Ident,
    /// Whether that needs the target's tangent, as it was before.
    pub refolds: bool,
}

impl Nest {
    /// The operands that are passed to a statement's functions, before its target.
    pub(super) fn inputs(&self, statement: &Statement) -> Vec<OperandId> {
        let operands = distinct(statement.reads(self).into_iter().map(|access| access.operand));
        operands.into_iter().filter(|&operand| !matches!(self[operand].origin, Origin::Implicit)).collect()
    }

    fn view(&self, operand: OperandId, runtime: &TokenStream) -> TokenStream {
        let element = &self[operand].element;
        match &self[operand].storage {
            Storage::Scalar => code!(#element),
            Storage::Slice => code!([#element]),
            Storage::Array(rank, _) => code!(#runtime::View<#element, #rank>),
            Storage::Sparse(format) => format.ty(runtime, element),
        }
    }
}

/// The shape of a tensor, given a reference to it.
pub fn shape_of(storage: &Storage, tensor: &TokenStream, runtime: &TokenStream) -> TokenStream {
    match storage {
        Storage::Scalar => code!([0usize; 0]),
        Storage::Slice => code!([#tensor.len()]),
        Storage::Array(rank, _) => code!(#runtime::array_shape::<_, #rank>(#tensor)),
        Storage::Sparse(_) => code!(#tensor.shape()),
    }
}

impl Kernel<'_> {
    pub fn primitive(&self, name: &Ident) -> Primitive {
        let nest = self.nest;
        let runtime = &self.runtime;
        let target = self.statement.target.operand;
        let inputs = nest.inputs(self.statement);
        let allow = &self.context.allow;
        let generics = &self.context.generics;
        let bounds = &self.context.generics.where_clause;
        let declare = |&operand: &OperandId, ty: TokenStream| {
            let name = nest.name(operand, "in");
            match nest[operand].storage {
                _ if operand == target => code!(#name: &mut #ty),
                Storage::Scalar => code!(#name: #ty),
                _ => code!(#name: &#ty),
            }
        };
        let operands = [&inputs[..], &[target]].concat();
        let views: Vec<_> = operands.iter().map(|&operand| nest.view(operand, runtime)).collect();
        let parameters: Vec<_> =
            operands.iter().zip(views.clone()).map(|(operand, view)| declare(operand, view)).collect();
        let unpacking = self.unpack_inputs(&inputs);
        let value = self.value();
        let Some(modes) = self.context.modes.filter(|_| nest[target].element.is_float()) else {
            let items = code!(#allow fn #name #generics(#(#parameters),*) #bounds { #unpacking #value });
            return Primitive { items, rule: None };
        };

        let [plain, witness, tangent, adjoint, sided, curvature] =
            ["value", "witness", "tangent", "adjoint", "sided", "curvature"]
                .map(|role| format_ident!("{name}_{role}"));
        let floats: Vec<_> =
            operands.iter().copied().filter(|&operand| nest[operand].element.is_float()).collect();
        let element = &nest[target].element;
        let rank = nest[target].storage.rank();
        let root = self.context.runtime();
        let mut along = self.real_generics();
        let taken = &parameters[..inputs.len()];
        along.params.push(syn::parse2(code!(Along: #root::Directions)).expect("it is a type parameter"));
        let along_bounds = &along.where_clause;
        let restoring = self.unpack_witness();
        let shadow = |operand: OperandId, role: &str| {
            let name = nest.name(operand, role);
            let slope = self.slope(&nest[operand].element);
            let unique = (operand == target || role == "adj").then(|| code!(mut));
            code!(#name: &#unique [#slope])
        };
        let [tangents, adjoints] =
            ["tan", "adj"].map(|role| Vec::from_iter(floats.iter().map(|&it| shadow(it, role))));
        let derivative = |name: &Ident, shadows: &[TokenStream], loops: TokenStream| {
            code! {
                fn #name #along(
                    _: Along, #(#taken,)* witness: &#runtime::Witness<#element, #rank>, #(#shadows),*
                ) #along_bounds {
                    #unpacking #restoring #loops
                }
            }
        };
        let sided_tangent = (modes.hessian && !self.statement.value.is_polynomial()).then_some(sided);
        let all = [&tangents[..], &[shadow(target, "seed")], &adjoints].concat();
        let derivatives = [
            (modes.forward || modes.hessian).then(|| derivative(&tangent, &tangents, self.tangent(false))),
            (modes.reverse || modes.hessian).then(|| derivative(&adjoint, &adjoints, self.adjoint(false))),
            sided_tangent.as_ref().map(|name| derivative(name, &tangents, self.tangent(true))),
            modes.hessian.then(|| derivative(&curvature, &all, self.adjoint(true))),
        ];
        let term = self.term();
        let witnessing = self.witness();
        let target_view = &views[inputs.len()];
        let items = code! {
            #allow fn #plain #generics(#(#parameters),*) #bounds { #unpacking #value }
            #allow const _: () = {
                #term
                impl #name {
                    fn #witness #generics(
                        target: &#target_view
                    ) -> #runtime::Witness<#element, #rank> #bounds { #witnessing }
                    #(#derivatives)*
                }
            };
        };

        // An array's shadow goes by its own type, and not by what it dereferences to.
        let exact = operands.iter().zip(&views).map(|(operand, view)| match &nest[*operand].storage {
            Storage::Array(_, Some(written)) => declare(operand, code!(#written)),
            Storage::Array(rank, None) => declare(operand, {
                let element = &nest[*operand].element;
                code!(#runtime::Owned<#element, #rank>)
            }),
            _ => declare(operand, view.clone()),
        });
        let names = operands.iter().map(|&operand| nest.name(operand, "in"));
        let turbofish = self.context.turbofish();
        let function = parse_quote! {
            #[doc(hidden)] #allow fn #name #generics(#(#exact),*) #bounds { #plain #turbofish(#(#names),*) }
        };
        let wrt = floats.iter().map(|&operand| nest.name(operand, "in")).collect();
        let is_witnessed_after = nest[target].format().is_some();
        Primitive {
            items,
            rule: Some(Rule {
                function,
                wrt,
                views,
                witness,
                witness_ty: code!(#runtime::Witness<#element, #rank>),
                is_witnessed_after,
                tangent,
                adjoint,
                elements: floats.iter().map(|&operand| nest[operand].element.to_token_stream()).collect(),
                sided_tangent,
                curvature,
                refolds: self.refolds(),
            }),
        }
    }

    /// The function's generics, with the bound that derivatives need of a float.
    pub(super) fn real_generics(&self) -> syn::Generics {
        let mut generics = self.context.generics.clone();
        let runtime = self.context.runtime();
        let is_element = |name: &Ident| self.nest.operands.iter().any(|operand| operand.element.0 == *name);
        for parameter in generics.type_params_mut().filter(|parameter| is_element(&parameter.ident)) {
            parameter.bounds.push(parse_quote!(#runtime::Real));
        }
        generics
    }

    /// Names the loops' bounds, and returns if there is nothing to do. Then names each operand's arrays.
    fn unpack_inputs(&self, inputs: &[OperandId]) -> TokenStream {
        let nest = self.nest;
        let runtime = &self.runtime;
        let mut code = TokenStream::new();
        for &variable in self.schedule.order.iter().filter(|&&variable| nest[variable].is_rectangular()) {
            let bounds = self.bounds(variable, &self.start(0));
            let [start, end] = ["start", "end"].map(|role| nest.counter(variable, role));
            code.extend(code!(#bounds if #start >= #end { return; }));
        }
        for &operand in inputs {
            let [given, shape, values] = ["in", "shape", "values"].map(|role| nest.name(operand, role));
            let elements = match nest[operand].storage {
                Storage::Scalar => continue,
                Storage::Slice => code!(#given),
                Storage::Array(..) => code!(&*#runtime::elements(#given)),
                Storage::Sparse(_) => code!(#given.values()),
            };
            let measured = shape_of(&nest[operand].storage, &code!(#given), runtime);
            code.extend(code!(let #shape = #measured; let #values = #elements;));
        }
        for walk in self.schedule.walks.iter().filter(|walk| walk.format.is_stored()) {
            let access = self.place_of(&walk.access);
            let given = self.of_operand(access, "in");
            let pattern = self.array(access, "pattern");
            code.extend(if walk.is_converted {
                let [values, origins, converted] =
                    ["values", "origins", "converted"].map(|role| self.array(access, role));
                let reordering = walk.format.reordering();
                let order = walk.format.levels.iter().map(|level| level.dimension);
                code! {
                    let #converted = #runtime::#reordering(#runtime::pattern(#given), [#(#order),*]);
                    let (#pattern, #origins, #values) = (
                        &#converted.pattern, &#converted.origins[..], &#converted.gather(#given.values())[..]
                    );
                }
            } else {
                code!(let #pattern = &**#runtime::pattern(#given);)
            });
            for level in 0..walk.format.rank() {
                let crate::format::Arrays { positions, coordinates, .. } = self.arrays(access, level);
                code.extend(code!(let (#positions, #coordinates) = #pattern.arrays(#level);));
                // With equal lengths, one bounds check serves both.
                if level + 1 == walk.format.rank() && walk.format.levels[level].is_contiguous() {
                    let values = self.array(access, "values");
                    code.extend(code!(let #values = &#values[..#coordinates.len()];));
                }
            }
        }
        code
    }

    /// Runs `loops` with the widest instructions, if they end in a loop that can use them.
    pub(super) fn in_lanes(&self, loops: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        if self.ends_dense() { code!(#runtime::widest(#[inline(always)] move || { #loops });) } else { loops }
    }

    fn value(&self) -> TokenStream {
        let runtime = &self.runtime;
        let target = self.target();
        let state = self.start(1);
        let [given, shape, values] = ["in", "shape", "values"].map(|role| self.of_operand(target, role));
        let is_split = self.context.is_parallel && self.schedule.can_split(self.nest, self.statement);
        let zero = self.expr(&Expr::zero(&self.statement.value.ty), &state);
        let pass = Pass {
            purpose: Purpose::Value { is_split },
            writes: vec![Write { array: values.clone(), access: target, zero }],
            is_second: false,
        };
        let loops = self.body(&pass, state.clone());
        let fill = self.fill(&state);
        let part = self.schedule.order.first().map(|&outer| {
            let [start, end] = ["start", "end"].map(|role| self.nest.counter(outer, role));
            (code!(#start..#end), code!(let (#start, #end) = (part.start, part.end);))
        });
        let part = part.filter(|_| is_split);
        let measured = shape_of(self.storage(target), &code!(#given), runtime);
        let work = match (&self.schedule.insertion, self.storage(target)) {
            (Insertion::Shared(operand), _) => {
                let operand = self.of_operand(self.place_of(operand), "in");
                let work = self.in_place(&pass, loops, part);
                code!(let #values = #runtime::share(#given, #runtime::pattern(#operand), #fill); #work)
            }
            (Insertion::InPlace, storage) => {
                let elements = match storage {
                    Storage::Scalar => code!(let #values = ::core::slice::from_mut(#given);),
                    Storage::Array(..) => {
                        code! {
                            let mut elements = #runtime::ElementsMut::new(#given);
                            let #values = elements.get();
                        }
                    }
                    _ => code!(let #values = #given;),
                };
                let is_fresh = fill.is_some() && *storage != Storage::Scalar;
                let readying = is_fresh.then(|| code!(let #values = #runtime::fresh(#values);));
                let work = self.in_place(&pass, loops, part);
                code!(#elements #readying #work)
            }
            _ => self.building(loops, part, &state),
        };
        code!(let #shape = #measured; #work)
    }

    /// `part` is the range to split among threads, and what narrows the loops to one part of it.
    fn in_place(
        &self,
        pass: &Pass,
        loops: TokenStream,
        part: Option<(TokenStream, TokenStream)>,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let target = self.target();
        let loops = self.in_lanes(loops);
        let Some((range, narrowing)) = part else { return loops };
        let Write { array, zero, .. } = &pass.writes[0];
        let shape = self.of_operand(target, "shape");
        let start = match &self.schedule.insertion {
            Insertion::Shared(operand) => {
                let positions = self.arrays(self.place_of(operand), 1).positions;
                code!(#positions[outer] as usize)
            }
            _ if *self.storage(target) == Storage::Scalar => {
                let plus = if self.statement.value.ty.is_bool() { code!(|) } else { code!(+) };
                let sum =
                    code!(let mut sum = [#zero]; { let (#array, origin) = (&mut sum[..], 0); #loops } sum[0]);
                return code! {
                    for sum in #runtime::split_sum(#range, |part| { #narrowing #sum }) {
                        #array[0] = #array[0] #plus sum;
                    }
                };
            }
            _ => code!(outer * #shape[1..].iter().product::<usize>()),
        };
        code! {
            #runtime::split_elements(
                #range, #array, |outer| #start, |part, #array, origin| { #narrowing #loops }
            );
        }
    }

    fn building(
        &self,
        loops: TokenStream,
        part: Option<(TokenStream, TokenStream)>,
        state: &State,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let given = self.of_operand(self.target(), "in");
        let fill = self.fill(state);
        let stored = self.schedule.walks.iter().filter(|walk| walk.format.is_stored());
        let operands = stored.map(|walk| self.nest.name(walk.access.operand, "in"));
        let builder = code!(#runtime::Builder::reusing(::core::mem::take(#given), 0 #(+ #operands.nnz())*));
        let workspace =
            self.expanded_len().map_or(code!(()), |len| code!(#runtime::Workspace::new(#len, #fill)));
        match (&self.schedule.insertion, part) {
            (Insertion::Scattered, _) => {
                code! {
                    let mut scattered = #runtime::Scattered::new(#given, #fill);
                    #loops *#given = scattered.finish(#builder);
                }
            }
            (_, None) => {
                code! {
                    let (mut builder, mut workspace) = (#builder, #workspace);
                    #loops *#given = builder.finish();
                }
            }
            (_, Some((range, narrowing))) => {
                let work = code!(|part, workspace, mut builder| { #narrowing #loops builder.finish() });
                code!(*#given = #runtime::split_fibers(#range, #builder, || #workspace, #work);)
            }
        }
    }

    /// The length of a fiber of the target, if those are expanded.
    fn expanded_len(&self) -> Option<TokenStream> {
        let dimension = self.nest[self.statement.target.operand].format()?.levels.last()?.dimension;
        let shape = self.of_operand(self.target(), "shape");
        matches!(self.schedule.insertion, Insertion::Expanded { .. }).then(|| code!(#shape[#dimension]))
    }

    fn refolds(&self) -> bool {
        matches!(self.statement.update, Update::Fold { .. }) && self.statement.value.reads_current()
    }

    fn witness(&self) -> TokenStream {
        let runtime = &self.runtime;
        let storage = self.storage(self.target());
        let before = match storage {
            Storage::Sparse(_) => return code!(#runtime::Witness::sparse(target)),
            _ if !self.refolds() || self.statement.fill.is_some() => code!(&[]),
            Storage::Scalar => code!(&[*target]),
            Storage::Slice => code!(target),
            Storage::Array(..) => code!(&#runtime::elements(target)),
        };
        let shape = shape_of(storage, &code!(target), runtime);
        code!(#runtime::Witness::dense(#shape, #before))
    }

    fn unpack_witness(&self) -> TokenStream {
        let shape = self.of_operand(self.target(), "shape");
        let pattern =
            self.nest.is_sparse(&self.statement.target).then(|| code!(let pattern = witness.pattern();));
        let root = self.context.runtime();
        let slots = self.expanded_len().map(|len| code!(let slots = &mut #root::std::vec![0u32; #len][..];));
        let folded = self.refolds().then(|| match self.fill(&self.start(0)) {
            Some(fill) => code!(let mut folded = #root::std::vec![#fill; witness.len];),
            None => code!(let mut folded = ::core::clone::Clone::clone(&witness.before);),
        });
        code!(let #shape = witness.shape; #pattern #slots #folded)
    }
}
