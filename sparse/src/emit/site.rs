//! What stands in the place of a loop nest: its checks, and a call for each statement.

use super::Kernel;
use super::functions::shape_of;
use crate::Context;
use crate::ir::{
    Access, Expr, Kind, Nest, OperandId, Origin, Statement, Step, Storage, VariableId, distinct,
};
use crate::subscripts::Safety;
use proc_macro2::{Ident, TokenStream};
use syn::BinOp;

pub struct Site<'a> {
    pub nest: &'a Nest,
    pub steps: &'a [Step],
    pub context: &'a Context,
}

impl Site<'_> {
    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.steps
            .iter()
            .filter_map(|step| if let Step::Run(statement) = step { Some(&**statement) } else { None })
    }

    fn is_written(&self, operand: OperandId) -> bool {
        self.statements().any(|statement| statement.target.operand == operand)
    }

    fn place(&self, operand: OperandId) -> TokenStream {
        match &self.nest[operand].origin {
            Origin::User(place)
                if self.nest[operand].storage != Storage::Scalar || self.is_written(operand) =>
            {
                place.clone()
            }
            _ => {
                let name = self.nest.name(operand, "in");
                code!(#name)
            }
        }
    }

    fn shape(&self, storage: &Storage, place: &TokenStream) -> TokenStream {
        let tensor =
            if *storage == Storage::Slice { place.clone() } else { self.context.constant(code!((&#place))) };
        shape_of(storage, &tensor, &self.context.kernels())
    }

    /// A constant, or a number that is known before the loops.
    fn known(&self, expr: &Expr) -> TokenStream {
        match &expr.kind {
            Kind::Constant(written, _) => code!(#written),
            _ => self.place(expr.as_scalar().expect("the loop is rectangular")),
        }
    }

    fn is_running(&self, variable: VariableId) -> TokenStream {
        let [start, end] =
            [&self.nest[variable].start, &self.nest[variable].end].map(|bound| self.known(bound));
        code!(!::core::ops::Range::<usize>::is_empty(&(#start..#end)))
    }

    /// A test of whether the first statement sets every element of the tensor `label`, and reads none.
    pub fn overwrites(&self, label: &str) -> Option<TokenStream> {
        let first =
            self.statements().next().filter(|first| self.nest[first.target.operand].label == label)?;
        let rectangular = first.variables.iter().filter(|&&variable| self.nest[variable].is_rectangular());
        let running = rectangular.map(|&variable| self.is_running(variable));
        Kernel::new(self.nest, first, self.context).sets_every_row().then(|| code!(true #(&& #running)*))
    }

    /// Evaluates what the nest needs, and panics unless its shapes fit. Nothing is written yet. `unmade`
    /// is a tensor that is only made after this, by its label, with its shape.
    pub fn checks(&self, unmade: Option<(&str, &TokenStream)>) -> TokenStream {
        let declarations = (0..self.nest.operands.len()).map(|at| self.declare(OperandId(at), unmade));
        let checks = self.statements().map(|statement| self.check(statement));
        let sources = (0..self.nest.variables.len()).map(|at| self.declare_source(VariableId(at)));
        code!(#(#declarations)* #(#sources)* #(#checks)*)
    }

    /// Binds the shape of the tensor that a loop's end is taken from, so that the checks are constant code.
    fn declare_source(&self, variable: VariableId) -> Option<TokenStream> {
        let (_, storage, place) = self.nest[self.nest[variable].end.as_scalar()?].measures.as_ref()?;
        let name = self.nest.counter(variable, "source");
        let rank = storage.rank();
        let shape = self.shape(storage, place);
        Some(code!(let #name: [usize; #rank] = #shape;))
    }

    fn declare(&self, id: OperandId, unmade: Option<(&str, &TokenStream)>) -> TokenStream {
        let operand = &self.nest[id];
        let runtime = self.context.kernels();
        let root = self.context.runtime();
        let name = self.nest.name(id, "in");
        let shape = self.nest.name(id, "shape");
        let element = &operand.element;
        match (&operand.origin, &operand.storage) {
            (Origin::Implicit, _) => TokenStream::new(),
            (Origin::User(_), Storage::Scalar) if self.is_written(id) => TokenStream::new(),
            (Origin::User(value), Storage::Scalar) => {
                let is_bound_of = |at: usize| {
                    [&self.nest.variables[at].start, &self.nest.variables[at].end]
                        .contains(&&self.nest.scalar(id))
                };
                let is_plain = matches!(operand.extents[0], crate::ir::Extent::Binding(..));
                // An inner bound such as `n - 1` may overflow where the outer loop is empty.
                if !is_plain
                    && !is_bound_of(0)
                    && (1..self.nest.variables.len()).any(is_bound_of)
                    && self.nest.variables[0].is_rectangular()
                {
                    let is_running = self.is_running(VariableId(0));
                    return code!(let #name: #element = if #is_running { #value } else { 0 };);
                }
                code!(let #name: #element = #value;)
            }
            (Origin::User(place), storage) => {
                let given =
                    unmade.filter(|(label, _)| *label == operand.label).map(|(_, shape)| shape.clone());
                let measured = given.unwrap_or_else(|| self.shape(storage, place));
                let rank = storage.rank();
                code!(let #shape: [usize; #rank] = #measured;)
            }
            (Origin::Length(of, dimension), _) => {
                let shape = self.nest.name(*of, "shape");
                code!(let #name: usize = #shape[#dimension];)
            }
            (Origin::Temporary(lengths), storage) => {
                let lengths = lengths.iter().map(|length| self.known(length));
                let rank = storage.rank();
                let fill = operand.fill.as_ref().map(|fill| self.known(fill));
                let (ty, made) = match storage {
                    Storage::Scalar => (code!(#element), code!(#fill)),
                    Storage::Slice => {
                        (code!(#root::std::vec::Vec<#element>), code!(#root::std::vec![#fill; #shape[0]]))
                    }
                    Storage::Array(..) => (
                        code!(#runtime::Owned<#element, #rank>),
                        code!(#runtime::filled_array(#shape, #fill)),
                    ),
                    Storage::Sparse(format) => {
                        let ty = format.ty(&runtime, element);
                        (ty.clone(), code!(#ty::zeros(#shape)))
                    }
                };
                code!(let #shape: [usize; #rank] = [#(#lengths),*]; let mut #name: #ty = #made;)
            }
        }
    }

    fn check(&self, statement: &Statement) -> TokenStream {
        let nest = self.nest;
        let runtime = self.context.kernels();
        let mut always = TokenStream::new();
        let mut if_running = TokenStream::new();
        let is_real = |access: &&Access| !matches!(nest[access.operand].origin, Origin::Implicit);
        for access in statement.reads(nest).into_iter().chain([&statement.target]).filter(is_real) {
            let label = &nest[access.operand].label;
            let shape = nest.name(access.operand, "shape");
            for (at, subscript) in access.subscripts.iter().enumerate() {
                let variables = distinct(subscript.variables());
                let is_own = subscript.as_variable().and_then(|it| nest.extent(&nest[it].end)).as_ref()
                    == Some(&nest[access.operand].extents[at]);
                if is_own || nest.safety(statement, access, at) != Safety::Proven {
                    continue;
                }
                if nest.must_match(statement, access, at) {
                    let sweep = self.sweep(variables[0]);
                    always.extend(code!(#runtime::check_equal((#label, &#shape), #at, #sweep);));
                    continue;
                }
                let offset = self.affine(subscript, None);
                let units = variables.iter().map(|&it| self.affine(subscript, Some(it)));
                let sweeps = variables.iter().map(|&it| self.sweep(it));
                if_running.extend(code! {
                    #runtime::check_within(
                        (#label, &#shape), #at, #offset, &[#((#units - #offset, #sweeps)),*]
                    );
                });
            }
        }
        let rectangular = statement.variables.iter().filter(|&&variable| nest[variable].is_rectangular());
        let running = rectangular.map(|&variable| self.is_running(variable));
        let if_running = (!if_running.is_empty()).then(|| code!(if true #(&& #running)* { #if_running }));
        code!(#always #if_running)
    }

    /// An affine subscript where one variable is 1 and the others are 0, in a type that does not wrap.
    fn affine(&self, subscript: &Expr, unit: Option<VariableId>) -> TokenStream {
        match &subscript.kind {
            Kind::Variable(variable) => {
                if Some(*variable) == unit {
                    code!(1i128)
                } else {
                    code!(0i128)
                }
            }
            Kind::Binary(op @ (BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_)), both) => {
                let [left, right] = both.each_ref().map(|operand| self.affine(operand, unit));
                code!((#left #op #right))
            }
            _ => {
                let known = self.known(subscript);
                code!((#known as usize as i128))
            }
        }
    }

    fn sweep(&self, variable: VariableId) -> TokenStream {
        let runtime = self.context.kernels();
        let crate::ir::Variable { label, start, end, .. } = &self.nest[variable];
        let measured = end.as_scalar().and_then(|end| self.nest[end].measures.as_ref());
        let source =
            measured.map(|(label, ..)| (label, self.nest.counter(variable, "source"))).or_else(|| {
                let extent = self.nest.extent(end)?;
                let at = self
                    .nest
                    .operands
                    .iter()
                    .position(|it| it.storage.rank() > 0 && it.extents.contains(&extent))?;
                Some((&self.nest.operands[at].label, self.nest.name(OperandId(at), "shape")))
            });
        let source = source.map_or(
            code!(::core::option::Option::None),
            |(label, shape)| code!(::core::option::Option::Some((#label, &#shape))),
        );
        let [start, end] = [start, end].map(|bound| self.known(bound));
        code!(#runtime::Sweep(#label, #start, #end, #source))
    }

    /// The calls, given the name of each statement's function.
    pub fn calls(&self, names: &[Ident]) -> TokenStream {
        let mut names = names.iter();
        let turbofish = self.context.turbofish();
        let step = |step: &Step| match step {
            Step::Replace { old, new } => {
                let old = self.place(*old);
                let new = self.place(*new);
                code!(#old = #new;)
            }
            Step::Run(statement) => {
                let target = statement.target.operand;
                let name = names.next();
                let borrowed = |operand: OperandId, borrow: TokenStream| {
                    let place = self.place(operand);
                    match self.nest[operand].storage {
                        Storage::Scalar if operand != target => place,
                        Storage::Slice => code!(#borrow #place[..]),
                        _ => code!(#borrow #place),
                    }
                };
                let inputs = self.nest.inputs(statement).into_iter().map(|input| {
                    let is_hidden =
                        self.nest[input].element.is_float() && !self.nest[target].element.is_float();
                    if is_hidden {
                        self.context.constant(borrowed(input, code!(&)))
                    } else {
                        borrowed(input, code!(&))
                    }
                });
                let target = borrowed(target, code!(&mut));
                code!(#name #turbofish(#(#inputs,)* #target);)
            }
        };
        self.steps.iter().map(step).collect()
    }
}
