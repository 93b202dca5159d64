//! Calls of the `libm` crate. The value is that of the call, and the derivative that of a formula in the
//! library.

use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Callee, Kind, Prim, Ty, TypeName, Value};
use crate::library::{self, Definition, Shelf};
use crate::syntax::owner_and_name;
use quote::{format_ident, quote};
use syn::{ExprPath, Ident, Item, UseTree, parse_quote};

#[derive(Clone)]
pub(super) struct LibmFunction {
    name: String,
    /// The name of the same function of `f64`s.
    double: String,
    formula: &'static Definition,
}

impl LibmFunction {
    fn named(name: &str) -> Option<Self> {
        let single = name
            .strip_suffix('f')
            .map(String::from)
            .or(name.strip_suffix("f_r").map(|it| it.to_owned() + "_r"));
        [Some(name.to_owned()), single].into_iter().flatten().find_map(|double| {
            let formula = library::named(Shelf::Libm, &double)?;
            Some(Self { name: name.into(), double, formula })
        })
    }

    pub fn arity(&self) -> usize {
        self.formula.parameters.len() - 1
    }

    fn float(&self) -> Kind {
        if self.name == self.double { Kind::F64 } else { Kind::F32 }
    }

    fn parameter(&self, at: usize) -> Kind {
        if self.formula.parameters[at] == "n" { Kind::I32 } else { self.float() }
    }

    /// What it gives beside a float, if it gives a pair.
    fn second_result(&self) -> Option<Kind> {
        match &*self.double {
            "modf" | "sincos" => Some(self.float()),
            "frexp" | "lgamma_r" | "remquo" => Some(Kind::I32),
            _ => None,
        }
    }
}

impl Lowerer<'_> {
    /// The function of libm's that `path` is taken to name.
    pub(super) fn libm_function(&self, path: &ExprPath) -> Option<LibmFunction> {
        let path = &path.qself.is_none().then_some(path).filter(|_| !self.env.in_library)?.path;
        let imported = |item: &Item| match item {
            Item::Use(import) => imported_from_libm(&import.tree, path.get_ident()?),
            _ => None,
        };
        let name = match self.source.sight {
            _ if let Some(name) = self.b.function.items.iter().find_map(imported) => name,
            Some(sight) => sight.name_in_crate("libm", path)?,
            None => match owner_and_name(path) {
                (Some(owner), name) if owner == "libm" => name,
                _ => return None,
            },
        };
        LibmFunction::named(&name)
    }

    pub(super) fn call_libm(&mut self, path: &ExprPath, function: LibmFunction, args: &[Val]) -> Flow<Val> {
        let runtime = self.source.runtime;
        let name = format_ident!("{}", function.name);
        self.guess_function(path, quote!(#runtime::libm::#name));

        let mut operands = Vec::new();
        for (at, arg) in args.iter().enumerate() {
            let ty = self.types().add(function.parameter(at));
            operands.push(self.scalar(arg.clone(), ty)?);
        }
        let values = self.libm_values(&function, &operands)?;

        let mut given: Vec<_> = operands.iter().map(|&operand| self.as_double(operand)).collect();
        let doubles = values.iter().map(|&value| self.as_double(value)).collect();
        given.push(together(doubles));
        let formula = self.try_library(Shelf::Libm, &function.double, &given)?;
        let carriers = match formula.expect("the function was found by its definition") {
            Val::Tuple(parts) => parts,
            only => vec![only],
        };

        let mut results = Vec::new();
        for (value, carrier) in values.into_iter().zip(carriers) {
            results.push(Val::Ssa(self.with_derivative_of(value, carrier)?));
        }
        Ok(together(results))
    }

    /// A call in one of the library's formulas.
    pub(super) fn inside_libm(&mut self, module: &str, name: &str, args: Vec<Val>) -> Flow<Val> {
        let runtime = self.source.runtime;
        let name = format_ident!("{name}");
        if module == "special" {
            return self.call_with_rule(
                Callee::Function(parse_quote!(#runtime::special::#name)),
                args,
                Ty::F64,
            );
        }
        let operands = args.into_iter().map(|arg| self.materialize(arg)).collect::<Flow<Vec<_>>>()?;
        self.plain_libm(&name, &operands, Ty::F64).map(Val::Ssa)
    }

    /// Each result of the function, as a constant.
    fn libm_values(&mut self, function: &LibmFunction, operands: &[Value]) -> Flow<Vec<Value>> {
        let name = format_ident!("{}", function.name);
        let float = self.types().add(function.float());
        let Some(second) = function.second_result() else {
            return Ok(vec![self.plain_libm(&name, operands, float)?]);
        };
        let second = self.types().add(second);
        let ty = self.types().add(Kind::Tuple(vec![float, second]));
        let pair = self.plain_libm(&name, operands, ty)?;
        let pair = self.pin("pair", Val::Ssa(pair), false)?;
        (0..2)
            .map(|at| self.field(pair.clone(), &super::position(at)).and_then(|it| self.materialize(it)))
            .collect()
    }

    fn plain_libm(&mut self, name: &Ident, operands: &[Value], ty: Ty) -> Flow<Value> {
        let runtime = self.source.runtime;
        let given: Vec<_> = ["a", "b", "c"].into_iter().zip(operands.iter().copied().map(Val::Ssa)).collect();
        let names = given.iter().map(|(name, _)| format_ident!("{name}"));
        self.native(parse_quote!(#runtime::libm::#name(#(#names),*)), &given, ty)
    }

    fn as_double(&mut self, value: Value) -> Val {
        let is_single = self.kind(self.ty(value)) == Kind::F32;
        Val::Ssa(if is_single {
            self.b.prim(Prim::Cast(TypeName::written(&parse_quote!(f64))), &[value], Ty::F64)
        } else {
            value
        })
    }

    fn with_derivative_of(&mut self, value: Value, carrier: Val) -> Flow<Value> {
        if !self.is_tainted(&carrier) {
            return Ok(value);
        }
        let ty = self.ty(value);
        let mut carrier = self.materialize(carrier)?;
        if self.kind(ty) == Kind::F32 {
            carrier = self.b.prim(Prim::Cast(TypeName::written(&parse_quote!(f32))), &[carrier], ty);
        }
        Ok(self.b.prim(Prim::Alike, &[value, carrier], ty))
    }
}

/// The function that a `use libm::..` in the body calls `name`.
fn imported_from_libm(import: &UseTree, name: &Ident) -> Option<String> {
    fn original(tree: &UseTree, name: &Ident) -> Option<String> {
        match tree {
            UseTree::Name(import) if import.ident == *name => Some(name.to_string()),
            UseTree::Rename(import) if import.rename == *name => Some(import.ident.to_string()),
            UseTree::Group(group) => group.items.iter().find_map(|tree| original(tree, name)),
            _ => None,
        }
    }
    match import {
        UseTree::Path(path) if path.ident == "libm" => original(&path.tree, name),
        _ => None,
    }
}

/// One value as itself, and two as a pair.
fn together(mut parts: Vec<Val>) -> Val {
    if parts.len() == 1 { parts.remove(0) } else { Val::Tuple(parts) }
}
