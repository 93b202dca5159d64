//! The entry points that run a sweep many times: `pullback` and the Jacobians.

use super::bodies::Variables;
use super::entry::{EntryKind, EntryPoint, PRODUCTS, borrowed, tuple};
use super::{Function, is_callback, local};
use crate::options::Mode;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::{Order, Passing};
use pullback_ir::syntax::Parameter;
use quote::{ToTokens, quote};

/// `(a, (b, ()))`, which is a tangent however long it is.
pub fn list(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    let items: Vec<_> = items.into_iter().collect();
    items.iter().rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

impl Function<'_> {
    pub(super) fn pullback(&self) -> Option<EntryPoint> {
        if !self.has(Mode::Reverse) || self.outputs().next().is_some() {
            return None;
        }
        let runtime = &self.runtime;
        let Variables { seed, result, .. } = Variables::default();
        let value = &self.signature.result;
        let gradients_ty = self.gradients_type();
        let zeros = self.zeros();
        let seed_ty = self.types().tangent(value);
        let listed = self.listed("grad");
        let lease = self.lease();
        let record = self.record(Derivative::Sweep, |_| false);
        let pullback = local("pullback__");
        let gradients = tuple(self.inputs().map(|parameter| parameter.shadow_name("grad")));
        let recording = self.recording(
            quote!(#runtime::Filled::zeros(&#result)),
            quote!(mut #seed),
            quote!(#runtime::One),
        );
        Some(EntryPoint {
            name: "pullback",
            summary: "The value of {}, and a function from a seed to its product with the Jacobian.\n\n\
                      That function borrows nothing and may be called many times. It panics if the seed \
                      does not have the shape of the value.",
            kind: EntryKind::Plain,
            extra: Vec::new(),
            result: quote!((#value, #runtime::Pullback<#seed_ty, #gradients_ty>)),
            block: quote! {
                #zeros #lease
                let #result = #record;
                let #pullback = #recording.into_pullback(|#listed| #gradients);
                (#result, #pullback)
            },
        })
    }

    /// Whether an argument's borrow may outlast the call, so that it can be neither read afterwards nor
    /// made of a copy.
    pub(super) fn may_keep_a_borrow(&self) -> bool {
        self.parameters().iter().any(|parameter| {
            parameter.passing == Passing::Unique
                && parameter.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident != "_")
        })
    }

    pub(super) fn has_stateful_closure(&self) -> bool {
        self.parameters()
            .iter()
            .any(|p| is_callback(p) && (self.is_bound_by(p, "FnMut") || self.is_bound_by(p, "FnOnce")))
    }

    /// The three Jacobians, and the hidden function that they share. That hands a task of the runtime the
    /// ways that there are to multiply by the Jacobian.
    pub(super) fn jacobians(&self) -> Option<[EntryPoint; 4]> {
        let runtime = &self.runtime;
        let krate = self.options.krate();
        let [zeros, recording, pass, can_repeat, task, pattern] =
            ["zeros__", "recording__", "pass__", "can_repeat__", "task__", "pattern__"].map(local);
        let spares = self.spares();
        let passes = self.passes(self.columns());
        let record = self.record_all();
        let block = match (self.has(Mode::Reverse), self.has(Mode::Forward) && !self.has_stateful_closure()) {
            _ if self.may_keep_a_borrow() => return None,
            (false, false) => return None,
            (true, false) => quote!(#task.by_rows({ #record })),
            (false, true) => quote!(#spares #passes #task.by_columns(&#zeros, #can_repeat, #pass)),
            (true, true) => {
                let (consumed, arguments): (Vec<_>, Vec<_>) = self
                    .parameters()
                    .iter()
                    .filter(|p| p.passing == Passing::Owned && !is_callback(p))
                    .map(|p| (p.shadow_name("last__"), &p.name))
                    .unzip();
                quote! {
                    #spares
                    let #recording = match #task.wants_rows(&#zeros, #can_repeat) {
                        false => ::core::option::Option::None,
                        true => ::core::option::Option::Some({
                            #(let #arguments = #runtime::held(#consumed.take());)*
                            #record
                        }),
                    };
                    #passes
                    #task.by_either(#recording, &#zeros, #can_repeat, #pass)
                }
            }
        };
        let alone = self.alone();
        let start = self.zeros();
        let shared = EntryPoint {
            name: PRODUCTS,
            summary: "What the Jacobians of {} share.",
            kind: EntryKind::Task,
            extra: vec![quote!(#task: __Task)],
            result: quote!(__Task::Output),
            block: quote!(#alone #start #block),
        };
        let dense = EntryPoint {
            name: "jacobian",
            summary: "The Jacobian of {}, with a row for each float of its result and then of its `&mut` \
                      outputs, and a column for each float of its other differentiated parameters.\n\n\
                      In forward mode the function runs once for every eight columns.",
            kind: EntryKind::Delegating,
            extra: Vec::new(),
            result: quote!(#runtime::jacobian::Matrix),
            block: quote!(#runtime::jacobian::Dense),
        };
        let finding = EntryPoint {
            name: "jacobian_pattern",
            summary: "Which entries of the Jacobian of {} can be non-zero, on the path that these arguments \
                      take.",
            kind: EntryKind::Delegating,
            extra: Vec::new(),
            result: quote!(#krate::sparse::JacobianPattern),
            block: quote!(#runtime::sparse::ByColours(#runtime::sparse::Probing)),
        };
        let filling = EntryPoint {
            name: "sparse_jacobian",
            summary: "The Jacobian of {}, with the entries of a pattern from `jacobian_pattern`.\n\n\
                      # Panics\n\nIf the Jacobian has another shape, or an entry outside the pattern.",
            kind: EntryKind::Delegating,
            extra: vec![quote!(#pattern: &#krate::sparse::JacobianPattern)],
            result: quote!(#krate::sparse::Csr<f64>),
            block: quote!(#runtime::sparse::ByColours(#pattern)),
        };
        Some([shared, dense, finding, filling])
    }

    /// A statement that refuses collectives, in an entry point whose passes each rank would choose for
    /// itself.
    fn alone(&self) -> TokenStream {
        let runtime = &self.runtime;
        let guard = local("alone__");
        quote!(#runtime::with_mpi! { let #guard = #runtime::ranks::Alone::for_jacobian(); })
    }

    /// The inputs' shadows with this suffix.
    pub(super) fn listed(&self, suffix: &str) -> TokenStream {
        list(self.inputs().map(|parameter| parameter.shadow_name(suffix)))
    }

    /// Binds `zeros__` to a list of the inputs' zero tangents.
    pub(super) fn zeros(&self) -> TokenStream {
        let runtime = &self.runtime;
        let zeros = local("zeros__");
        let list = list(self.inputs().map(borrowed).map(|input| quote!(#runtime::Filled::zeros(#input))));
        quote!(let #zeros = #list;)
    }

    /// The lease as a `Recording`. `seeds` is a pattern, and `directions` an expression for `along`.
    fn recording(&self, zero_seeds: TokenStream, seeds: TokenStream, directions: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { lanes, along, tape, seed, .. } = Variables::default();
        let lend = self.differentiated().map(|parameter| {
            let adjoint = parameter.shadow_name("adj");
            let lent = if super::is_output(parameter) {
                self.as_lent(parameter, quote!((&mut #adjoint)))
            } else {
                self.as_lent(parameter, &adjoint)
            };
            quote!(let #adjoint = #lent;)
        });
        let [lease, zeros] = ["lease__", "zeros__"].map(local);
        let adjoints = self.listed("adj");
        let replay = self.replay(Derivative::Sweep, |_| false, true);
        quote! {
            #runtime::Recording::new(
                #along,
                #lease,
                #zero_seeds,
                ::core::clone::Clone::clone(&#zeros),
                |#tape, #seeds, #adjoints| {
                    let (#lanes, #along) = (#runtime::baseline(), #directions);
                    let #seed = #runtime::Target::taken(#runtime::Shadow::unboxed_mut(&mut #seed));
                    #(#lend)* #replay
                }
            )
        }
    }

    /// Runs the function, and gives a `Recording` that takes seeds for the result and the outputs.
    fn record_all(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { seed, .. } = Variables::default();
        let lease = self.lease();
        let record = self.record(Derivative::Sweep, |_| false);
        let zeros = list(self.outputs().map(borrowed).map(|output| quote!(#runtime::Filled::zeros(#output))));
        let shadows = list(self.outputs().map(|p| p.shadow_name("adj")).map(|shadow| quote!(mut #shadow)));
        let recording = self.recording(
            quote!((#seed, #zeros)),
            quote!((mut #seed, #shadows)),
            quote!(#runtime::default::<__Task::Along>()),
        );
        quote!(#lease let #seed = #runtime::Filled::zeros(&#record); #recording)
    }

    fn used_up(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().iter().filter(|p| p.passing != Passing::Shared && !is_callback(p))
    }

    /// Statements that copy the arguments which a run uses up, if they can, and bind `can_repeat__`.
    pub(super) fn spares(&self) -> TokenStream {
        let runtime = &self.runtime;
        let can_repeat = local("can_repeat__");
        let originals = self.used_up().map(borrowed);
        let spares: Vec<_> = self.used_up().map(|parameter| parameter.shadow_name("spare__")).collect();
        let (lasts, consumed): (Vec<_>, Vec<_>) = self
            .used_up()
            .filter(|p| p.passing == Passing::Owned)
            .map(|p| (p.shadow_name("last__"), &p.name))
            .unzip();
        quote! {
            use #runtime::jacobian::Unique as _;
            #(let #spares = #runtime::jacobian::Argument(#originals).__spare();)*
            let #can_repeat = true #(&& #spares.is_some())*;
            #(let mut #lasts = ::core::option::Option::Some(#consumed);)*
        }
    }

    /// Binds `pass__` to a closure that does `run` along given tangents: on copies, until the last pass.
    pub(super) fn passes(&self, run: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let [zeros, pass, columns, is_last] = ["zeros__", "pass__", "columns__", "is_last__"].map(local);
        let arguments = self.used_up().map(|parameter| {
            let name = &parameter.name;
            let [spare, copy, last] =
                ["spare__", "copy__", "last__"].map(|suffix| parameter.shadow_name(suffix));
            let argument = match parameter.passing {
                Passing::Unique => quote!(#copy.as_deref_mut().unwrap_or(&mut *#name)),
                Passing::Owned | Passing::Shared => quote! {
                    #copy.map_or_else(|| #runtime::held(#last.take()), |#copy| *#copy)
                },
            };
            quote! {
                let mut #copy = #spare.as_ref().filter(|_| !#is_last).map(#runtime::jacobian::Spare::copy);
                let #name = #argument;
            }
        });
        let lend = self.inputs().map(|input| {
            let tangent = input.shadow_name("tan");
            match input.slice_element() {
                Some(_) => quote!(let #tangent = &#tangent[..];),
                None => quote!(let #tangent = #runtime::Shadow::unboxed(#tangent);),
            }
        });
        let tangents = self.listed("tan");
        quote! {
            let #pass = #runtime::jacobian::pass(
                #along, &#zeros, |#tangents, #columns, #is_last| { #(#arguments)* #(#lend)* #run }
            );
        }
    }

    /// Statements that make one forward pass into `columns__`.
    fn columns(&self) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { result, .. } = Variables::default();
        let [result_tan, columns] = ["result_tan__", "columns__"].map(local);
        let zeros = self.outputs().map(|output| self.scratch_shadow(output, Order::Tangent));
        let outputs = self.outputs().map(borrowed);
        let shadows = self.outputs().map(|p| p.shadow_name("tan"));
        let pass = self.forward_pass(true);
        quote! {
            #(#zeros)*
            {
                let (#result, #result_tan) = #pass;
                #columns.push(&#result, #result_tan);
            }
            #(#columns.push(#outputs, #runtime::Target::taken(#shadows));)*
        }
    }
}
