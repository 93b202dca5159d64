//! Arithmetic on values that differ between lanes.

use super::PackPrinter;
use crate::emit::code;
use crate::ir::{Binary, FloatFn, Kind, Op, Prim, Steepness, Value};
use crate::schedule::LaneForm;
use crate::schedule::packs::{Arithmetic, WIDTH};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

impl PackPrinter<'_, '_> {
    pub(super) fn in_form(&mut self, value: Value, form: LaneForm) -> TokenStream {
        let live = &self.vars.live;
        if let Some(own) = self.form(value) {
            let name = self.scalar.name(value);
            return if own == form { quote!(#name) } else { code!(self, #live.each(#name)) };
        }
        let value = self.scalar.plain_float(value);
        let rt = self.scalar.rt();
        let vectors = self.plan.vectors;
        match form {
            LaneForm::Floats => code!(self, #live.splat(#value)),
            LaneForm::Flags => code!(self, #live.flag(#value)),
            LaneForm::Ramp => code!(self, #rt::Ramp::flat(#value)),
            LaneForm::Each | LaneForm::Summing => code!(self, [[#value; #WIDTH]; #vectors]),
        }
    }

    pub(super) fn floats(&mut self, value: Value) -> TokenStream {
        self.in_form(value, LaneForm::Floats)
    }

    /// `value` as something to add: a product that is not yet taken, if it is one.
    pub(super) fn term(&mut self, value: Value) -> TokenStream {
        match self.products.get(&value) {
            Some(product) => quote!(#product),
            None => self.floats(value),
        }
    }

    pub(super) fn element(&self) -> Ident {
        self.scalar.type_name(self.plan.element).expect("a lane's float has a name")
    }

    /// The type of an array with `value` for each lane.
    pub(super) fn type_of_each(&self, value: Value) -> TokenStream {
        let item = self.scalar.type_name(self.scalar.function.ty(value)).unwrap_or_else(|| self.element());
        let rt = self.scalar.rt();
        let vectors = self.plan.vectors;
        code!(self, #rt::Each<#item, #vectors>)
    }

    pub(super) fn prim(&mut self, op: &Op, prim: &Prim, how: Arithmetic) -> TokenStream {
        let live = &self.vars.live;
        let form = self.form(op.results[0]);
        if let (Arithmetic::LiveLanes, Prim::Float(_), &[x]) = (how, prim, &op.args[..])
            && form == Some(LaneForm::Floats)
        {
            return self.map(op, x);
        }
        if how == Arithmetic::Gathered {
            return self.gather(op);
        }
        if let Arithmetic::AllLanes | Arithmetic::LiveLanes = how {
            return self.by_lane(op, how);
        }

        if let Prim::Float(FloatFn::Powi) = prim {
            let [result, base] = [op.results[0], op.args[0]].map(|value| self.scalar.name(value));
            let exponent = self.scalar.value(op.args[1]);
            return code!(self, let #result = #base.powi(#exponent););
        }
        let function = self.scalar.function;
        let operand_form = |arg: Value| match how {
            Arithmetic::Ramps => LaneForm::Ramp,
            _ if *function.types.kind(function.ty(arg)) == Kind::Bool => LaneForm::Flags,
            _ if *prim == Prim::Select => form.unwrap_or(LaneForm::Each),
            _ => LaneForm::Floats,
        };
        let args: Vec<_> = op.args.iter().map(|&arg| self.in_form(arg, operand_form(arg))).collect();
        let result = self.scalar.name(op.results[0]);
        let expr = match (how, prim) {
            (Arithmetic::Product, _) => {
                let product = self.product(op, prim, &args);
                let name = self.scalar.fresh("product");
                self.products.insert(op.results[0], name.clone());
                return code!(self, let #name = #product; let #result = #name.taken(););
            }
            (Arithmetic::PlusProduct { at }, _) => {
                let other = &args[1 - at];
                let sign = (*prim == Prim::Binary(Binary::Sub)).then(|| quote!(-));
                let product = self.term(op.args[at]);
                code!(self, #other.plus(#sign #product))
            }
            (Arithmetic::Ramps, &(Prim::Binary(binary) | Prim::Wrapping(binary))) => {
                self.ramp(op, binary, &args)
            }
            (Arithmetic::Approximate, Prim::Float(function)) => {
                let function = Ident::new(function.name(), self.span());
                code!(self, #live.#function(#(#args),*))
            }
            _ => self.instruction(prim, &args),
        };
        code!(self, let #result = #expr;)
    }

    /// A scalar function of each live lane of `x`.
    fn map(&mut self, op: &Op, x: Value) -> TokenStream {
        let Self { plan, vars, .. } = *self;
        if plan.is_a_partner(op) {
            return TokenStream::new();
        }
        let live = &vars.live;
        let x = self.scalar.name(x);
        let mut results = Vec::new();
        let mut statements = TokenStream::new();
        let mut ops = vec![op];
        if let Some(partner) = plan.partner(op) {
            self.scalar.function.body.walk(&mut |other| ops.extend((other.id() == partner).then_some(other)));
        }
        for op in ops {
            results.push(self.scalar.name(op.results[0]));
            self.scalar.names.need(op.results[0]);
            statements.extend(self.scalar_op(op));
        }
        match &results[..] {
            [result] => code!(self, let #result = #live.map(#x, |#x| { #statements #result });),
            both => code!(self, let (#(#both),*) = #live.map_to_two(#x, |#x| { #statements (#(#both),*) });),
        }
    }

    fn product(&mut self, op: &Op, prim: &Prim, args: &[TokenStream]) -> TokenStream {
        let [a, b] = [0, 1].map(|at| args.get(at));
        match prim {
            Prim::Scale => code!(self, #a.scaled(#b)),
            Prim::Curve => code!(self, #a.curved(#b)),
            Prim::Chain => code!(self, #a.chained(#b)),
            Prim::Binary(Binary::Mul) => code!(self, #a.times(#b)),
            Prim::Neg => {
                let product = self.term(op.args[0]);
                code!(self, -#product)
            }
            _ => unreachable!("{prim:?} is no product"),
        }
    }

    fn ramp(&self, op: &Op, binary: Binary, args: &[TokenStream]) -> TokenStream {
        let live = &self.vars.live;
        let [a, b] = [0, 1].map(|at| &args[at]);
        // The steps may cancel.
        let first = self.form(op.results[0]).is_none().then(|| code!(self, .first));
        if op.traps {
            let checked = Ident::new(binary.name(), self.span());
            code!(self, #live.#checked(#a, #b) #first)
        } else {
            let symbol = self.scalar.parsed(binary.symbol());
            code!(self, (#a #symbol #b) #first)
        }
    }

    fn instruction(&self, prim: &Prim, args: &[TokenStream]) -> TokenStream {
        let [a, rest @ ..] = args else { unreachable!("a primitive has an operand") };
        let b = rest.first();
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        match prim {
            Prim::Binary(binary) if binary.is_comparison() => {
                let test = Ident::new(&format!("is_{}", binary.name()), self.span());
                code!(self, #a.#test(#b))
            }
            Prim::Binary(binary) => {
                let symbol = self.scalar.parsed(binary.symbol());
                code!(self, #a #symbol #b)
            }
            Prim::Float(function) => {
                let function = Ident::new(function.name(), self.span());
                code!(self, #a.#function(#(#rest),*))
            }
            Prim::Select => code!(self, #a.choose(#(#rest),*)),
            Prim::Report(extreme) => code!(self, #live.report(#a, #b, #rt::#extreme)),
            Prim::Common(extreme) => code!(self, #live.common(#rt::#extreme)),
            Prim::Size => code!(self, #a.abs()),
            Prim::Vanished => code!(self, #a.vanished(#b)),
            Prim::Doubt(steepness) => {
                let is_root = *steepness == Steepness::Root;
                code!(self, #a.doubted(#(#rest,)* #is_root))
            }
            Prim::Sum => code!(self, #a + #b),
            Prim::Neg => code!(self, -#a),
            Prim::Not => code!(self, !#a),
            Prim::Ascribe(_) => a.clone(),
            _ => unreachable!("no vector instruction is planned for {prim:?}"),
        }
    }
}
