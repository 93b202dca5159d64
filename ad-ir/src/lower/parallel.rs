//! A chain of rayon's is lowered as the sequential chain with the same items, and its loop is marked.

use super::expr::Demand;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer, Stop};
use crate::guesses::Meaning;
use crate::ir::{Kind, Mutability, OpKind};
use crate::library::{self, Shelf};
use crate::syntax::{NodeId, is_among, mentions, plain};
use std::rc::Rc;
use syn::{Expr, ExprMethodCall, Ident};

const SOURCES: &str = "par_iter par_iter_mut into_par_iter par_windows par_chunks par_chunks_mut par_chunks_exact \
    par_chunks_exact_mut par_rchunks par_rchunks_mut par_rchunks_exact par_rchunks_exact_mut";
const ADAPTORS: &str = "chain cloned copied enumerate filter filter_map flat_map flat_map_iter flatten flatten_iter \
    inspect map rev skip step_by take zip zip_eq";
/// These keep a state for each thread, so their chains run on one.
const STATEFUL_ADAPTORS: &str = "fold fold_with map_init map_with";
const CONSUMERS: &str = "collect for_each product reduce sum";
/// Only sums are shared out among threads.
const SERIAL_CONSUMERS: &str = "all any collect_into_vec count find_first find_map_first for_each_init for_each_with \
    max_by max_by_key min_by min_by_key partition position_first reduce_with try_for_each unzip";
/// The methods of sequences, each with its trait.
const EDITS: [(&str, &str); 3] = [
    ("par_extend", "ParallelExtend"),
    ("par_sort_by", "ParallelSliceMut"),
    ("par_sort_by_key", "ParallelSliceMut"),
];

/// Whether `body` may have a parallel sum, whose order is not fixed.
pub fn mentions_rayon(body: &syn::Block) -> bool {
    mentions(body, |name| is_among(SOURCES, &name.to_string()))
}

/// What the library calls the method that does what this one of rayon's does.
fn sequential_name(name: &str) -> String {
    match name {
        _ if library::holds(Shelf::Rayon, &format!("par_{name}")) => format!("par_{name}"),
        "reduce_with" | "flat_map_iter" | "flatten_iter" | "find_first" | "find_map_first"
        | "position_first" => name.rsplit_once('_').map_or(name, |(stem, _)| stem).into(),
        _ => name.replace("par_", ""),
    }
}

/// What has been found on the way along a chain.
#[derive(Default)]
struct Chain {
    sources: Vec<ExprMethodCall>,
    /// Its other calls.
    links: Vec<Option<NodeId>>,
    /// What a `reduce` or a `fold` in it starts each of its parts from, and whether that is a closure which makes it.
    starts: Vec<(Expr, bool)>,
    /// The variables that hold parts of it.
    variables: Vec<String>,
    is_serial: bool,
}

impl Lowerer<'_> {
    /// The chain `expr` with the methods of `std`.
    fn sequential(&self, expr: &Expr, chain: &mut Chain) -> Option<Expr> {
        let call = match plain(expr) {
            Expr::MethodCall(call) => call,
            Expr::Path(path) => {
                let name = path.path.get_ident()?.to_string();
                let Val::Iter(iter) = self.env.get(&name)? else { return None };
                chain.is_serial |= iter.notes().is_serial.get()?;
                chain.variables.push(name);
                return Some(expr.clone());
            }
            _ => return None,
        };
        let name = &*call.method.to_string();
        if name == "with_min_len" || name == "with_max_len" {
            return self.sequential(&call.receiver, chain);
        }
        if is_among(SOURCES, name) && !matches!(plain(&call.receiver), Expr::Tuple(_)) {
            chain.sources.push(call.clone());
            let method = Ident::new(&sequential_name(name), call.method.span());
            return Some(Expr::MethodCall(ExprMethodCall { method, ..call.clone() }));
        }
        let is_adaptor = is_among(ADAPTORS, name) || is_among(STATEFUL_ADAPTORS, name);
        is_adaptor.then(|| self.sequential_link(call, chain).map(Expr::MethodCall))?
    }

    fn sequential_link(&self, call: &ExprMethodCall, chain: &mut Chain) -> Option<ExprMethodCall> {
        let name = &*call.method.to_string();
        let receiver = self.sequential(&call.receiver, chain)?.into();
        let method = Ident::new(&sequential_name(name), call.method.span());
        let mut link = ExprMethodCall { receiver, method, ..call.clone() };
        for other in link.args.iter_mut().filter(|_| is_among("chain zip zip_eq", name)) {
            *other = self.sequential(other, chain).unwrap_or_else(|| other.clone());
        }
        let start = call.args.first().filter(|_| is_among("reduce fold fold_with", name));
        chain.starts.extend(start.map(|start| (start.clone(), name != "fold_with")));
        chain.links.push(NodeId::of(&call.attrs));
        chain.is_serial |= is_among(STATEFUL_ADAPTORS, name) || is_among(SERIAL_CONSUMERS, name);
        Some(link)
    }

    /// The result of `call`, if it is a method of rayon's.
    pub(super) fn parallel(
        &mut self,
        call: &ExprMethodCall,
        written: Option<&syn::Type>,
    ) -> Flow<Option<Val>> {
        let name = &*call.method.to_string();
        if self.env.in_library {
            return Ok(None);
        }
        if let Some((_, of_trait)) = EDITS.iter().find(|(edit, _)| *edit == name) {
            let method = Ident::new(&sequential_name(name), call.method.span());
            let result =
                self.method_call(&ExprMethodCall { method, ..call.clone() }, written, Demand::Any)?;
            let meaning = Meaning::OfTrait(format!("::rayon::prelude::{of_trait}").into());
            self.guess_method(MethodName::of(call, Demand::Any), meaning, Vec::new());
            return Ok(Some(result));
        }
        let mut chain = Chain::default();
        let is_consumed = is_among(CONSUMERS, name) || is_among(SERIAL_CONSUMERS, name);
        let sequential = match is_consumed {
            true => self.sequential_link(call, &mut chain).map(Expr::MethodCall),
            false if self.mentions_rayon => self.sequential(&Expr::MethodCall(call.clone()), &mut chain),
            false => None,
        };
        let Some(sequential) = sequential else { return Ok(None) };
        chain.starts.iter().try_for_each(|(start, is_made)| self.expect_constant_start(start, *is_made))?;
        let (_, first) = self.b.mark();
        let result = self.scoped(|this| {
            for name in &chain.variables {
                let Some(Val::Iter(iter)) = this.env.get(name) else { continue };
                this.env.bind(name, Val::Iter(Rc::new((**iter).clone())));
            }
            match &sequential {
                Expr::MethodCall(call) => this.method_call(call, written, Demand::Any),
                variable => this.value(variable),
            }
        })?;
        chain.links.iter().flatten().for_each(|link| _ = self.guesses.methods.remove(link));
        chain.sources.iter().for_each(|source| self.guess_parallel(MethodName::of(source, Demand::Any)));
        match &result {
            Val::Iter(iter) if !is_consumed => iter.notes().is_serial.set(Some(chain.is_serial)),
            _ if is_consumed && !chain.is_serial => self.mark_last_loop(first),
            _ => {}
        }
        if name == "reduce" { self.checked_reduction(call, result).map(Some) } else { Ok(Some(result)) }
    }

    /// Only rayon knows how often a start is used, and so how often its derivative counts.
    fn expect_constant_start(&mut self, start: &Expr, is_made: bool) -> Flow<()> {
        if self.is_constant(start) {
            return Ok(());
        }
        let mark = self.b.mark();
        let mut val = self.value(start)?;
        if is_made {
            val = self.apply(val, Vec::new())?;
        }
        let is_tainted = self.is_tainted(&val);
        self.b.rewind(mark);
        if !is_tainted {
            return Ok(());
        }
        let advice = "rayon starts from this value any number of times, so it has no one derivative; start from a \
                      constant such as `0.0` or `f64::NEG_INFINITY`, and combine this with the result";
        Err(Stop::Refused(syn::Error::new_spanned(start, advice)))
    }

    /// `total`, after a check that the `reduce` which gave it does not depend on where rayon splits.
    fn checked_reduction(&mut self, call: &ExprMethodCall, total: Val) -> Flow<Val> {
        // Any other argument may have an effect.
        let is_named =
            |arg: &Expr| matches!(plain(arg), Expr::Closure(_) | Expr::Path(_) | Expr::Reference(_));
        if !self.is_tainted(&total) || call.args.len() != 2 || !call.args.iter().all(is_named) {
            return Ok(total);
        }
        let total = self.temporary(total)?;
        let lent = total.clone().borrowed(Mutability::Shared);
        let runtime = self.source.runtime;
        let ty = self.type_as_value(&total);
        let mut args = vec![lent.clone()];
        for _ in 0..2 {
            // Only the items may have said which type it has.
            let identity = self.value(&call.args[0]).and_then(|make| self.apply(make, Vec::new()))?;
            let given = [("total", lent.clone()), ("identity", self.materialize(identity).map(Val::Ssa)?)];
            args.push(Val::Ssa(self.native(
                syn::parse_quote!(#runtime::key_of(total).of(identity)),
                &given,
                ty,
            )?));
        }
        args.push(self.value(&call.args[1])?);
        let again = self.part_of_library("split_again", &args)?;
        let again = self.materialize(again).and_then(|it| self.temporary(Val::Ssa(it)))?;
        let given = [("total", lent), ("again", again.borrowed(Mutability::Shared))];
        let unit = self.types().add(Kind::Tuple(Vec::new()));
        self.native(syn::parse_quote!(#runtime::threads::expect_same_total(total, again)), &given, unit)?;
        self.read(total)
    }

    /// Marks the last loop among the operations from `first` on.
    fn mark_last_loop(&mut self, first: usize) {
        let mut ops = self.b.current().ops.get(first..).unwrap_or_default();
        let mut consumer = None;
        while let Some(last) = ops
            .iter()
            .rfind(|op| matches!(op.kind, OpKind::Loop(_) | OpKind::Block(_)))
            .filter(|_| consumer.is_none())
        {
            consumer = matches!(last.kind, OpKind::Loop(_)).then_some(last.regions[0].id);
            ops = &last.regions[0].ops;
        }
        self.b.function.parallel.extend(consumer);
    }
}
