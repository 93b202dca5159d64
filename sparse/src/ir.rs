//! A loop nest in tensor index notation: statements that each update one element of one tensor, for
//! every value of their variables.

use crate::format::Format;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::syntax::INTEGERS;
use quote::ToTokens;
use syn::{BinOp, UnOp};

/// The type of an element. A type parameter counts as a float.
#[derive(Clone, PartialEq)]
pub struct Ty(pub Ident);

impl Ty {
    pub fn named(name: &str) -> Self {
        Self(Ident::new(name, Span::call_site()))
    }

    pub fn is_bool(&self) -> bool {
        self.0 == "bool"
    }

    pub fn is_integer(&self) -> bool {
        INTEGERS.iter().any(|name| self.0 == name)
    }

    pub fn is_float(&self) -> bool {
        !self.is_bool() && !self.is_integer()
    }
}

impl ToTokens for Ty {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct OperandId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId(pub usize);

#[derive(Clone, PartialEq)]
pub enum Storage {
    Scalar,
    Slice,
    /// An ndarray of this rank, with its type if that is not a plain `Array`.
    Array(usize, Option<Box<syn::Type>>),
    Sparse(Format),
}

impl Storage {
    pub fn rank(&self) -> usize {
        match self {
            Self::Scalar => 0,
            Self::Slice => 1,
            Self::Array(rank, _) => *rank,
            Self::Sparse(format) => format.rank(),
        }
    }

    pub fn dense(rank: usize) -> Self {
        match rank {
            0 => Self::Scalar,
            1 => Self::Slice,
            _ => Self::Array(rank, None),
        }
    }
}

/// A length as the compiler knows it. Equal extents are equal at run time.
#[derive(Clone, PartialEq)]
pub enum Extent {
    /// A dimension of one of the function's variables, or with no dimension its value.
    Binding(usize, Option<usize>),
    /// The same of an operand, for as long as the nest runs.
    Operand(OperandId, Option<usize>),
}

#[derive(Clone)]
pub struct Operand {
    /// What messages call it, and a name for it that no other operand or variable has.
    pub label: String,
    pub name: String,
    pub storage: Storage,
    pub element: Ty,
    pub origin: Origin,
    /// One for each dimension, or for a scalar that of its value.
    pub extents: Vec<Extent>,
    pub is_parameter: bool,
    /// If it is a dimension of a parameter: the label, the storage and the place of that.
    pub measures: Option<(String, Storage, TokenStream)>,
    /// What all its elements are before the nest, if that is known.
    pub fill: Option<Expr>,
}

#[derive(Clone)]
pub enum Origin {
    /// The user's place or value, without any reference to it.
    User(TokenStream),
    /// Made by the nest, with these lengths.
    Temporary(Vec<Expr>),
    /// The length of a dimension of another operand.
    Length(OperandId, usize),
    /// It takes no storage.
    Implicit,
}

impl Operand {
    pub fn format(&self) -> Option<&Format> {
        if let Storage::Sparse(format) = &self.storage { Some(format) } else { None }
    }
}

/// A loop's variable. Its bounds may mention those of the loops around it.
#[derive(Clone)]
pub struct Variable {
    pub label: String,
    pub name: String,
    pub start: Expr,
    pub end: Expr,
}

impl Variable {
    /// Whether its bounds are known before the nest runs.
    pub fn is_rectangular(&self) -> bool {
        [&self.start, &self.end].into_iter().all(|bound| match &bound.kind {
            Kind::Read(access) => access.subscripts.is_empty(),
            kind => matches!(kind, Kind::Constant(..)),
        })
    }
}

#[derive(Clone, PartialEq)]
pub struct Access {
    pub operand: OperandId,
    pub subscripts: Vec<Expr>,
}

#[derive(Clone, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Ty,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// With its value, where `true` is 1.
    Constant(Box<syn::Expr>, f64),
    Variable(VariableId),
    /// An absent entry reads as zero.
    Read(Access),
    /// Whether the entry is there.
    Stored(Access),
    /// The element that the statement updates, as it is just before.
    Current,
    Unary(UnOp, Box<Expr>),
    Binary(BinOp, Box<[Expr; 2]>),
    Cast(Box<Expr>),
    /// A standard method; the receiver is first.
    Method(Ident, Vec<Expr>),
    /// A function that the compiler knows nothing of.
    Call(Box<syn::ExprPath>, Vec<Expr>),
    If(Box<[Expr; 3]>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Update {
    /// Adds the value to the element, in any order.
    Sum,
    /// Sets an element that was zero, and that no other iteration sets.
    Initialize,
    /// Replaces the element by the value, which may read it.
    Fold { is_commutative: bool },
}

#[derive(Clone)]
pub struct Statement {
    /// From the outermost, as written.
    pub variables: Vec<VariableId>,
    /// It runs where all of these hold. Each may rely on those before it.
    pub guards: Vec<Expr>,
    pub target: Access,
    pub update: Update,
    pub value: Expr,
    /// What all the target's elements are before, if that is known. A sparse one's entries start as this.
    pub fill: Option<Expr>,
    /// The user's tokens, for messages.
    pub written: TokenStream,
}

#[derive(Clone)]
pub enum Step {
    Run(Box<Statement>),
    Replace { old: OperandId, new: OperandId },
}

#[derive(Default)]
pub struct Nest {
    pub operands: Vec<Operand>,
    pub variables: Vec<Variable>,
}

impl std::ops::Index<OperandId> for Nest {
    type Output = Operand;
    fn index(&self, id: OperandId) -> &Operand {
        &self.operands[id.0]
    }
}

impl std::ops::Index<VariableId> for Nest {
    type Output = Variable;
    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }
}

impl Nest {
    fn unused_name(&self, label: &str) -> String {
        let last = label.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let stem = Some(last.replace('_', "")).filter(|stem| stem.starts_with(char::is_alphabetic));
        let stem = stem.unwrap_or_else(|| "n".into());
        let taken = self.operands.iter().map(|it| &it.name).chain(self.variables.iter().map(|it| &it.name));
        let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|count| format!("{stem}{count}")));
        candidates.find(|name| taken.clone().all(|taken| taken != name)).expect("the numbers do not end")
    }

    pub fn add_operand(&mut self, label: &str, storage: Storage, element: Ty, origin: Origin) -> OperandId {
        let id = OperandId(self.operands.len());
        let extents = match (&origin, storage.rank()) {
            (Origin::Length(of, dimension), _) => vec![self[*of].extents[*dimension].clone()],
            (_, 0) => vec![Extent::Operand(id, None)],
            (origin, rank) => (0..rank)
                .map(|at| {
                    let known =
                        if let Origin::Temporary(shape) = origin { self.extent(&shape[at]) } else { None };
                    known.unwrap_or(Extent::Operand(id, Some(at)))
                })
                .collect(),
        };
        let name = self.unused_name(label);
        let label = label.to_owned();
        let is_parameter = false;
        let measures = None;
        let fill = None;
        self.operands.push(Operand {
            label,
            name,
            storage,
            element,
            origin,
            extents,
            is_parameter,
            measures,
            fill,
        });
        id
    }

    pub fn add_variable(&mut self, label: &str, start: Expr, end: Expr) -> VariableId {
        self.variables.push(Variable { label: label.into(), name: self.unused_name(label), start, end });
        VariableId(self.variables.len() - 1)
    }

    pub fn read(&self, access: Access) -> Expr {
        Expr { ty: self[access.operand].element.clone(), kind: Kind::Read(access) }
    }

    pub fn scalar(&self, operand: OperandId) -> Expr {
        self.read(Access { operand, subscripts: Vec::new() })
    }

    pub fn extent(&self, length: &Expr) -> Option<Extent> {
        length.as_scalar().map(|operand| self[operand].extents[0].clone())
    }

    pub fn is_sparse(&self, access: &Access) -> bool {
        self[access.operand].format().is_some()
    }
}

impl Access {
    /// The element that these variables name, in their order.
    pub fn by(operand: OperandId, variables: &[VariableId]) -> Self {
        Self { operand, subscripts: variables.iter().copied().map(Expr::variable).collect() }
    }

    pub fn variables(&self) -> Vec<VariableId> {
        self.subscripts.iter().flat_map(Expr::variables).collect()
    }

    /// Its subscripts, if each is a variable by itself.
    pub fn plain_variables(&self) -> Option<Vec<VariableId>> {
        self.subscripts.iter().map(Expr::as_variable).collect()
    }
}

impl Expr {
    pub fn variable(id: VariableId) -> Self {
        Self { kind: Kind::Variable(id), ty: Ty::named("usize") }
    }

    pub fn zero(ty: &Ty) -> Self {
        let written = match &*ty.0.to_string() {
            "bool" => syn::parse_quote!(false),
            name if ty.is_integer() || name == "f32" || name == "f64" => {
                syn::parse_str(&format!("0{name}")).expect("a suffix makes a literal")
            }
            _ => syn::parse_quote!(<#ty as ::core::default::Default>::default()),
        };
        Self { kind: Kind::Constant(Box::new(written), 0.0), ty: ty.clone() }
    }

    pub fn constant(written: syn::Expr, value: f64, ty: &str) -> Self {
        Self { kind: Kind::Constant(Box::new(written), value), ty: Ty::named(ty) }
    }

    pub fn stored(access: Access) -> Self {
        Self { kind: Kind::Stored(access), ty: Ty::named("bool") }
    }

    pub fn binary(op: BinOp, left: Self, right: Self) -> Self {
        let ty = if is_comparison(op) { Ty::named("bool") } else { left.ty.clone() };
        Self { kind: Kind::Binary(op, Box::new([left, right])), ty }
    }

    pub fn unary(op: UnOp, operand: Self) -> Self {
        Self { ty: operand.ty.clone(), kind: Kind::Unary(op, Box::new(operand)) }
    }

    pub fn cast(self, ty: Ty) -> Self {
        Self { kind: Kind::Cast(Box::new(self)), ty }
    }

    pub fn choice(condition: Self, then: Self, otherwise: Self) -> Self {
        Self { ty: then.ty.clone(), kind: Kind::If(Box::new([condition, then, otherwise])) }
    }

    pub fn negated(self) -> Self {
        match self.kind {
            Kind::Unary(UnOp::Not(_), inner) => *inner,
            _ => Self::unary(syn::parse_quote!(!), self),
        }
    }

    /// The sum, which for `bool` is `|`.
    pub fn plus(self, other: Self) -> Self {
        Self::binary(if self.ty.is_bool() { syn::parse_quote!(|) } else { syn::parse_quote!(+) }, self, other)
    }

    pub fn is_zero(&self) -> bool {
        matches!(self.kind, Kind::Constant(_, 0.0))
    }

    pub fn as_variable(&self) -> Option<VariableId> {
        if let Kind::Variable(id) = self.kind { Some(id) } else { None }
    }

    pub fn as_scalar(&self) -> Option<OperandId> {
        if let Kind::Read(access) = &self.kind {
            access.subscripts.is_empty().then_some(access.operand)
        } else {
            None
        }
    }

    pub fn access(&self) -> Option<&Access> {
        if let Kind::Read(access) | Kind::Stored(access) = &self.kind { Some(access) } else { None }
    }

    /// Its operands, without any subscripts.
    pub fn operands(&self) -> &[Self] {
        match &self.kind {
            Kind::Constant(..) | Kind::Variable(_) | Kind::Read(_) | Kind::Stored(_) | Kind::Current => &[],
            Kind::Unary(_, only) | Kind::Cast(only) => std::slice::from_ref(only),
            Kind::Binary(_, both) => &**both,
            Kind::Method(_, all) | Kind::Call(_, all) => all,
            Kind::If(all) => &**all,
        }
    }

    /// Itself and everything in it, subscripts too, inner ones first.
    pub fn parts(&self) -> Vec<&Self> {
        let children = self.access().map_or(self.operands(), |access| &access.subscripts);
        children.iter().flat_map(Self::parts).chain([self]).collect()
    }

    /// Itself and everything in it that is not in a subscript.
    pub fn terms(&self) -> Vec<&Self> {
        self.operands().iter().flat_map(Self::terms).chain([self]).collect()
    }

    pub fn variables(&self) -> Vec<VariableId> {
        self.parts().into_iter().filter_map(Self::as_variable).collect()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.parts().into_iter().filter_map(Self::access)
    }

    pub fn reads_current(&self) -> bool {
        self.parts().iter().any(|part| part.kind == Kind::Current)
    }

    /// Replaces the outermost parts for which `change` has something.
    pub fn replaced(&self, change: &impl Fn(&Self) -> Option<Self>) -> Self {
        change(self).unwrap_or_else(|| {
            let mut copy = self.clone();
            let children: &mut [Self] = match &mut copy.kind {
                Kind::Constant(..) | Kind::Variable(_) | Kind::Current => &mut [],
                Kind::Read(access) | Kind::Stored(access) => &mut access.subscripts,
                Kind::Unary(_, only) | Kind::Cast(only) => std::slice::from_mut(only),
                Kind::Binary(_, both) => &mut **both,
                Kind::Method(_, all) | Kind::Call(_, all) => all,
                Kind::If(all) => &mut **all,
            };
            children.iter_mut().for_each(|child| *child = child.replaced(change));
            copy
        })
    }

    pub fn with(&self, old: &Kind, new: &Self) -> Self {
        self.replaced(&|part| (part.kind == *old).then(|| new.clone()))
    }

    /// The conditions that `&&` joins.
    pub fn conjuncts(self) -> Vec<Self> {
        match self.kind {
            Kind::Binary(BinOp::And(_), both) => both.into_iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }
}

pub fn is_comparison(op: BinOp) -> bool {
    matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_))
}

impl Statement {
    /// Everything that it evaluates.
    pub fn expressions<'a>(&'a self, nest: &'a Nest) -> impl Iterator<Item = &'a Expr> {
        let bounds = self.variables.iter().flat_map(|&id| [&nest[id].start, &nest[id].end]);
        self.guards.iter().chain([&self.value]).chain(&self.target.subscripts).chain(bounds)
    }

    /// What it reads, each once, and each after those in its subscripts.
    pub fn reads<'a>(&'a self, nest: &'a Nest) -> Vec<&'a Access> {
        distinct(self.expressions(nest).flat_map(Expr::accesses))
    }

    pub fn rewrite(&mut self, change: &impl Fn(&Expr) -> Option<Expr>) {
        self.guards.iter_mut().chain([&mut self.value]).for_each(|expr| *expr = expr.replaced(change));
    }

    pub fn refuse<T>(&self, advice: impl std::fmt::Display) -> syn::Result<T> {
        Err(syn::Error::new_spanned(&self.written, advice))
    }
}

pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
