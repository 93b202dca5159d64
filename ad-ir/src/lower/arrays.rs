//! What lowering knows of ndarray's and nalgebra's types, and the ways of making one that are no plain call.
//!
//! Such a type is recognised by its name. That only steers lowering: a wrong guess is a compile error.

use super::path::FLOAT_ALIASES;
use super::val::Val;
use super::{Flow, Lowerer, Stop, position, small};
use crate::Source;
use crate::ir::{Callee, Container, Kind, Mutability, Ty};
use crate::syntax::{
    NodeId, filled, head, ids, is_among, is_array_name, last_name, mentions, owner_and_name, plain,
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::rc::Rc;
use syn::punctuated::Punctuated;
use syn::{Expr, Token, Type, parse_quote};

/// The name of the argument at this position in the expression of a [`Callee::Dense`].
pub(crate) fn operand(at: usize) -> Ident {
    format_ident!("__{at}")
}

impl Lowerer<'_> {
    pub(super) fn is_array(&self, val: &Val) -> bool {
        matches!(val, Val::View(_)) || self.type_of(val).is_some_and(|ty| self.array_element(ty).is_some())
    }

    /// The type of the elements of what is taken to be an array.
    pub(super) fn element_type(&mut self, array: &Val) -> Ty {
        let known =
            self.type_of(array).and_then(|ty| self.array_element(ty).or(self.b.function.types.element(ty)));
        let element = known.unwrap_or_else(|| self.types().unknown());
        if self.is_tainted(array) && self.may_be_real(element) {
            self.types().presume(element, Kind::Float(None));
        }
        element
    }

    /// Whether an array's elements, of a type that is not known, are taken for floats if they carry derivatives.
    pub(super) fn may_be_real(&self, element: Ty) -> bool {
        let types = &self.b.function.types;
        types.is_unknown(element) && types.small(element).is_none() && !self.speaks_of_complex_numbers()
    }

    /// Whether the function, or one that is being inlined, names their type or one of their parts.
    pub(super) fn speaks_of_complex_numbers(&self) -> bool {
        let Source { body, signature, scope, .. } = self.source;
        let is_type = |name: &Ident| name.to_string().starts_with("Complex") && name != "ComplexField";
        let is_sign = |name: &Ident| {
            let alias = scope.aliases.get(&name.to_string());
            is_type(name)
                || is_among("re im conj norm_sqr c32 c64", &name.to_string())
                || alias.is_some_and(|it| mentions(it, is_type))
        };
        let mut inlined = self.enclosing.instances.iter().map(|instance| &instance.copy);
        mentions(body, is_sign)
            || signature.parameters.iter().any(|parameter| mentions(&parameter.referent, is_sign))
            || inlined.any(|copy| mentions(&copy.body, is_sign))
    }

    /// Runs `expr` on `args`, with this rule for its derivative.
    pub(super) fn with_rule(&mut self, rule: &str, expr: Expr, args: Vec<Val>, ty: Ty) -> Flow<Val> {
        self.call_with_rule(Callee::Dense(rule.into(), Rc::new(expr)), args, ty)
    }

    /// The same for a function of the runtime's `dense` module.
    pub(super) fn dense(&mut self, rule: &str, function: &str, args: Vec<Val>, ty: Ty) -> Flow<Val> {
        let runtime = self.source.runtime;
        let function = format_ident!("{function}");
        let operands = (0..args.len()).map(operand);
        self.with_rule(rule, parse_quote!(#runtime::dense::#function(#(#operands),*)), args, ty)
    }

    /// The constant `expr` of `args`, ready to be used many times.
    pub(super) fn constant_of(&mut self, expr: Expr, args: &[Val], kind: Kind) -> Flow<Val> {
        let names: Vec<_> = (0..args.len()).map(|at| operand(at).to_string()).collect();
        let given: Vec<_> = names.iter().map(|name| &**name).zip(args.iter().cloned()).collect();
        let ty = self.types().add(kind);
        let value = self.native(expr, &given, ty)?;
        self.pin("constant", Val::Ssa(value), false)
    }

    /// The same for a function of the runtime's `dense` module.
    pub(super) fn dense_constant(&mut self, function: &str, args: &[Val], kind: Kind) -> Flow<Val> {
        let runtime = self.source.runtime;
        let function = format_ident!("{function}");
        let operands = (0..args.len()).map(operand);
        self.constant_of(parse_quote!(#runtime::dense::#function(#(#operands),*)), args, kind)
    }

    /// `val` as an argument that the rule does not look at.
    pub(super) fn setting(&mut self, val: Val) -> Flow<Val> {
        let setting = self.dense_constant("Setting", &[val], Kind::Owned)?;
        self.read(setting)
    }

    /// `array![..]`, `vector![..]` and their like. The user's macro runs, on the values of its elements.
    pub(super) fn array_macro(&mut self, call: &syn::Macro, node: Option<NodeId>) -> Flow<Option<Val>> {
        let name = last_name(&call.path);
        let tokens = &call.tokens;
        let runtime = self.source.runtime;
        let list = Punctuated::<Expr, Token![,]>::parse_terminated;
        let mut leaves = Vec::new();
        let mut row_count = 1;
        let (rule, tokens) = match &*name {
            "array" => {
                let mut array: syn::ExprArray = syn::parse2(quote!([#tokens])).map_err(Stop::Refused)?;
                ids::number_arguments(node, &mut array.elems);
                ("Same", listed(&array, &mut leaves))
            }
            "vector" | "dvector" | "point" | "matrix" | "dmatrix" => {
                let rows = rows_of(tokens, node)?;
                row_count = rows.len();
                let rows = rows.iter().map(|row| listed(row, &mut leaves));
                ("ByRows", quote!(#(#rows);*))
            }
            "stack" if self.source.is_of_crate("nalgebra", &call.path) => {
                return self.blocks(call, node).map(Some);
            }
            "stack" | "concatenate"
                if let Ok(mut parts) = call.parse_body_with(list)
                    && parts.len() > 1 =>
            {
                ids::number_arguments(node, &mut parts);
                let function = Ident::new(&name, self.b.span);
                let views = parts.iter().skip(1).map(|_| quote!((_).view()));
                let call = parse_quote!(#runtime::dense::functions::#function(_, &[#(#views),*]).unwrap());
                return self.value(&filled(call, parts)).map(Some);
            }
            "azip" | "par_azip" => return self.azip(call, node).map(Some),
            _ => return Ok(None),
        };
        let holes = leaves.iter().map(|_| quote!(_));
        let elements = self.sequence(&filled(parse_quote!([#(#holes),*]), leaves), Container::Array)?;
        if let Some(small) = self.small_macro(&name, &elements, row_count)? {
            return Ok(Some(small));
        }
        let path = &call.path;
        let element = self.item_type(&elements)?;
        let ty = if name == "point" { self.types().unknown() } else { self.infer().array(Some(element)) };
        self.with_rule(rule, parse_quote!(#path![#tokens]), vec![elements], ty).map(Some)
    }

    /// nalgebra's `stack!`. It runs on constants, and each block is then written over its copy.
    fn blocks(&mut self, call: &syn::Macro, node: Option<NodeId>) -> Flow<Val> {
        let runtime = self.source.runtime;
        let rows = rows_of(&call.tokens, node)?;
        let mut blocks = Vec::new();
        for (row, list) in rows.iter().enumerate() {
            let filled = list.elems.iter().enumerate().filter(|(_, it)| !matches!(plain(it), Expr::Lit(_)));
            blocks.extend(filled.map(|(column, block)| ([row, column], block.clone())));
        }
        let name = |role: &str, [row, column]: [usize; 2]| format_ident!("__{role}_{row}_{column}");
        let copy = |at| blocks.iter().any(|it| it.0 == at).then(|| name("copy", at));
        // A row or a column of blocks is as thick as any block in it.
        let start = |at: [usize; 2], axis: usize| {
            let method = format_ident!("{}", ["nrows", "ncols"][axis]);
            let earlier =
                (0..at[axis]).filter_map(|line| copy(blocks.iter().find(|it| it.0[axis] == line)?.0));
            quote!(0 #(+ #earlier.#method())*)
        };
        let reads = blocks.iter().map(|&(at, _)| {
            let [block, copy] = ["block", "copy"].map(|role| name(role, at));
            quote!(let #block = (_).clone_owned(); let #copy = #runtime::stop_gradient(#block.clone());)
        });
        let writes = blocks.iter().map(|&(at, _)| {
            let [block, copy] = ["block", "copy"].map(|role| name(role, at));
            let [row, column] = [0, 1].map(|axis| start(at, axis));
            quote!(__whole.view_mut((#row, #column), #copy.shape()).copy_from(&#block);)
        });
        let layout = rows.iter().enumerate().map(|(row, list)| {
            let copies =
                (0..list.elems.len()).map(|column| copy([row, column]).map_or(quote!(0), |it| quote!(#it)));
            quote!(#(#copies),*)
        });
        let path = &call.path;
        let whole = parse_quote!({ #(#reads)* let mut __whole = #path![#(#layout);*]; #(#writes)* __whole });
        self.value(&filled(whole, blocks.iter().map(|it| it.1.clone())))
    }

    /// A function or a constructor that takes a closure, an iterator or a list of arrays.
    pub(super) fn array_function(&mut self, path: &syn::ExprPath, args: &mut [Val]) -> Flow<Option<Val>> {
        let (owner, name) = owner_and_name(&path.path);
        let runtime = self.source.runtime;
        if !args.iter().any(|arg| self.is_tainted(arg)) || self.source.scope.has_function(None, &name) {
            return Ok(None);
        }
        if let Some(val) = self.composed_function(path, args)? {
            return Ok(Some(val));
        }
        let segment = path.path.segments.iter().nth_back(1).filter(|_| path.qself.is_none());
        let array = segment.and_then(|segment| self.infer().named_array(segment)).or_else(|| {
            let aliased = segment.and_then(|_| self.owner_type(path));
            aliased.filter(|&ty| self.array_element(ty).is_some())
        });
        let is_free = matches!(owner.as_deref(), None | Some("ndarray" | "prelude" | "functions"));
        let function = format_ident!("{name}");
        let function = quote!(#runtime::dense::functions::same(#path, #runtime::dense::functions::#function));
        Ok(Some(match (&*name, array, &mut *args) {
            ("arr0" | "arr1" | "arr2" | "arr3" | "aview1" | "aview2", _, [_]) if is_free => {
                let ty = self.infer().array(None);
                self.with_rule("Same", parse_quote!(#function(__0)), args.to_vec(), ty)?
            }
            ("stack" | "concatenate", _, [axis, arrays])
                if is_free && !self.is_tainted(axis) && self.is_list_of_views(arrays) =>
            {
                let (floats, arrays) = self.joined(arrays.clone())?;
                let counts = self.constant_of(
                    parse_quote!(#runtime::dense::counts(__0)),
                    std::slice::from_ref(&arrays),
                    Kind::Owned,
                )?;
                let args = vec![floats, axis.clone(), self.read(counts)?, self.setting(arrays)?];
                let ty = self.types().unknown();
                self.with_rule("Concatenated", parse_quote!(#function(__1, __3.0)), args, ty)?
            }
            ("from_columns" | "from_rows", Some(ty), [arrays]) => {
                let (floats, arrays) = self.joined(arrays.clone())?;
                let args = vec![floats, self.setting(arrays)?];
                self.with_rule(
                    if name == "from_rows" { "ByRows" } else { "Same" },
                    parse_quote!(#path(__1.0)),
                    args,
                    ty,
                )?
            }
            (
                "from_shape_fn" | "from_fn" | "from_fn_generic" | "from_shape_simple_fn",
                Some(ty),
                [shape @ .., make],
            ) if make.is_callable() => match (&*last_name(&path.path), &*shape) {
                ("from_shape_fn", [Val::Tuple(sides)]) if let [rows, columns] = &sides[..] => {
                    let blank = parse_quote!(#path((__0, __1), |_| ::core::default::Default::default()));
                    self.matrix_from_closure(blank, "made_by_rows", [rows, columns, make], ty)?
                }
                ("from_fn", [rows, columns]) => {
                    let blank = parse_quote!(#path(__0, __1, |_, _| ::core::default::Default::default()));
                    self.matrix_from_closure(blank, "made_by_columns", [rows, columns, make], ty)?
                }
                _ => self.array_from_closure(path, shape, make.clone(), ty)?,
            },
            ("from_iter", Some(_), [.., items @ Val::Iter(_)]) => {
                *items =
                    self.iterator_method("collect", items.clone(), Vec::new(), Some(&parse_quote!(Vec<_>)))?;
                return Ok(None);
            }
            ("from_iterator" | "from_row_iterator", _, [.., items])
                if array.is_some() || self.type_of(items).is_none() =>
            {
                self.draw_elements(path, args)?;
                return Ok(None);
            }
            _ => return Ok(None),
        }))
    }

    /// A function of the user's may be called `stack` too, but hardly takes these.
    fn is_list_of_views(&self, list: &Val) -> bool {
        let Val::Ref(list, _) = list else { return false };
        let item = self.type_of(list).map(|ty| self.b.function.types.element(ty));
        item.flatten().is_none_or(|item| self.b.function.types.is_unknown(item))
    }

    /// The elements of all the arrays in a list, and a reference to the list.
    fn joined(&mut self, arrays: Val) -> Flow<(Val, Val)> {
        let arrays = self.pin("arrays", arrays, false)?;
        let arrays = self.referent(arrays)?.0.borrowed(Mutability::Shared);
        let floats = self.part_of_library("joined", std::slice::from_ref(&arrays))?;
        Ok((floats, arrays))
    }

    /// The constructor runs with a closure that notes its indices, and the user's is then called with those.
    fn array_from_closure(&mut self, path: &syn::ExprPath, shape: &[Val], make: Val, ty: Ty) -> Flow<Val> {
        let runtime = self.source.runtime;
        let lengths = (0..shape.len()).map(operand);
        let (indices, closure) = match &*last_name(&path.path) {
            "from_fn" | "from_fn_generic" => (2, quote!(|row, column| note((row, column)))),
            "from_shape_fn" => (1, quote!(|index| note(index))),
            _ => (0, quote!(|| note(()))),
        };
        let made = parse_quote!(#runtime::dense::tabulated(|note| #path(#(#lengths,)* #closure)));
        let index =
            self.types().add(if indices == 2 { Kind::Tuple(vec![Ty::USIZE; 2]) } else { Kind::Owned });
        let noted = self.types().add(Kind::Sequence(Container::Vec, index));
        let made = self.constant_of(made, shape, Kind::Tuple(vec![ty, noted]))?;
        let array = self.field(made.clone(), &position(0))?;
        let noted = self.field(made, &position(1))?;
        let array = Val::Place(self.variable("array", array, true, None)?);
        let part = ["made_blindly", "mapped", "made_from_pairs"][indices];
        let items = self.part_of_library(part, &[noted.borrowed(Mutability::Shared), make])?;
        self.fill_array(array, items)
    }

    /// The same where two lengths say what the indices are, so that the closure runs in a nest of counted loops.
    fn matrix_from_closure(&mut self, blank: Expr, part: &str, args: [&Val; 3], ty: Ty) -> Flow<Val> {
        let [rows, columns, make] = args.map(Val::clone);
        let rows = Val::Ssa(self.scalar(rows, Ty::USIZE)?);
        let columns = Val::Ssa(self.scalar(columns, Ty::USIZE)?);
        let blank = self.native(blank, &[("__0", rows.clone()), ("__1", columns.clone())], ty)?;
        let array = Val::Place(self.variable("array", Val::Ssa(blank), true, None)?);
        let items = self.part_of_library(part, &[rows, columns, make])?;
        self.fill_array(array, items)
    }

    /// Puts `items` into the variable `array`, in the order of its memory, and gives that.
    fn fill_array(&mut self, array: Val, items: Val) -> Flow<Val> {
        let item = self.item_type(&items)?;
        let element = self.element_type(&array);
        self.types().unify(item, element);
        let frame =
            self.dense_constant("folding", &[array.clone().borrowed(Mutability::Shared)], Kind::Owned)?;
        self.scatter(array.clone(), &frame, items)?;
        self.read(array)
    }

    /// `collect` into one of ndarray's vectors.
    pub(super) fn collect_array(&mut self, items: Val, stated: &Type) -> Flow<Val> {
        let ty = self.infer().written(stated);
        let runtime = self.source.runtime;
        self.with_rule(
            "Same",
            parse_quote!(<#stated as ::core::convert::From<#runtime::std::vec::Vec<_>>>::from(__0)),
            vec![items],
            ty,
        )
    }

    /// Whether a sum of this type might be of complex numbers or matrices.
    pub(super) fn may_sum_objects(&mut self, stated: Option<&Type>) -> bool {
        let source = self.source;
        let is_object = |ident: &Ident| {
            let name = ident.to_string();
            name.starts_with("Complex")
                || is_array_name(&name)
                || small::is_of_glam(&ident.clone().into(), source)
        };
        match stated.and_then(head) {
            Some((name, _)) => {
                let ty = stated.map(|stated| self.infer().written(stated));
                ty.is_some_and(|ty| self.kind(ty) == Kind::Owned)
                    && !FLOAT_ALIASES.contains(&&*name)
                    && name != "Float"
            }
            None if let Some(frame) = &self.env.frame => frame.instance.mentions_objects,
            None => {
                let parameters = self.source.signature.parameters.iter();
                mentions(self.source.body, is_object)
                    || parameters.into_iter().any(|parameter| mentions(&parameter.referent, is_object))
            }
        }
    }
}

/// The lists between the semicolons of a macro's arguments.
fn rows_of(tokens: &TokenStream, node: Option<NodeId>) -> Flow<Vec<syn::ExprArray>> {
    let trees: Vec<_> = tokens.clone().into_iter().collect();
    let is_end = |tree: &proc_macro2::TokenTree| tree.to_string() == ";";
    let rows = trees.split(is_end).filter(|row| !row.is_empty()).map(|row| syn::parse2(quote!([#(#row)*])));
    let mut rows: Vec<syn::ExprArray> = rows.collect::<syn::Result<_>>().map_err(Stop::Refused)?;
    ids::number_arguments(node, rows.iter_mut().flat_map(|row| &mut row.elems));
    Ok(rows)
}

/// The inside of a list, with its innermost elements moved to `leaves` and read from the first operand.
fn listed(list: &syn::ExprArray, leaves: &mut Vec<Expr>) -> TokenStream {
    let elements = list.elems.iter().map(|element| match plain(element) {
        Expr::Array(inner) => {
            let inner = listed(inner, leaves);
            quote!([#inner])
        }
        leaf => {
            let at = leaves.len();
            leaves.push(leaf.clone());
            quote!(__0[#at])
        }
    });
    let elements: Vec<_> = elements.collect();
    quote!(#(#elements),*)
}
