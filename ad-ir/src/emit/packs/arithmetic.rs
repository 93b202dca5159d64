//! Arithmetic on values that differ between lanes.

use super::*;
use crate::analysis::packs::Arithmetic;

impl Emitter<'_> {
    fn is_slope(&self, value: Value) -> bool {
        self.function.types.slope_of(self.function.ty(value)).is_some()
    }

    /// The `f64` in `float` with the type of `value`, which may be a derivative along one direction.
    pub(super) fn float_as(&self, value: Value, float: TokenStream) -> TokenStream {
        let rt = &self.rt;
        if self.is_slope(value) { code!(self, #rt::only_slope(along, #float)) } else { float }
    }

    /// The reverse of [`Self::float_as`].
    fn plain_float(&mut self, value: Value) -> TokenStream {
        let (tokens, rt) = (self.value(value), &self.rt);
        if self.is_slope(value) { code!(self, #rt::Slope::along(#tokens, 0)) } else { tokens }
    }

    pub(super) fn in_form(&mut self, pack: &Pack, value: Value, form: Form) -> TokenStream {
        let (live, rt) = (&pack.live, self.rt.clone());
        if let Some(own) = pack.plan.form(value) {
            let name = self.name(value);
            return if own == form { quote!(#name) } else { code!(self, #live.each(#name)) };
        }
        let value = self.plain_float(value);
        match form {
            Form::Floats => code!(self, #live.splat(#value)),
            Form::Flags => code!(self, #live.flag(#value)),
            Form::Ramp => code!(self, #rt::Ramp::flat(#value)),
            Form::Each | Form::Summing => {
                let vectors = pack.plan.vectors;
                code!(self, [[#value; #WIDTH]; #vectors])
            }
        }
    }

    /// `value` as something to add: a product that is not yet taken, if it is one.
    pub(super) fn term(&mut self, pack: &Pack, value: Value) -> TokenStream {
        let product = pack.products.borrow().get(&value).map(|product| quote!(#product));
        product.unwrap_or_else(|| self.in_form(pack, value, Form::Floats))
    }

    /// Products of derivatives are fused with the sums that they go into, and with `fast_math` all are.
    fn fused(&mut self, pack: &Pack, op: &Op, prim: &Prim, args: &[TokenStream]) -> Option<TokenStream> {
        let is_product = |at: usize| pack.products.borrow().contains_key(&op.args[at]);
        let (result, a, b, is_fast) =
            (self.name(op.results[0]), &args[0], args.get(1), self.function.options.is_fast_math);
        let sum = |this: &mut Self, at: usize, sign: TokenStream| {
            let (other, product) = (&args[1 - at], this.term(pack, op.args[at]));
            Some(code!(this, let #result = #other.plus(#sign #product);))
        };
        let product = match prim {
            Prim::Scale => code!(self, #a.scaled(#b)),
            Prim::Curve => code!(self, #a.curved(#b)),
            Prim::Chain => code!(self, #a.chained(#b)),
            Prim::Binary(Binary::Mul) if is_fast => code!(self, #a.times(#b)),
            Prim::Neg if is_product(0) && !is_fast => {
                let product = self.term(pack, op.args[0]);
                code!(self, -#product)
            }
            Prim::Sum | Prim::Binary(Binary::Add) if is_fast || *prim == Prim::Sum => {
                return sum(self, [1, 0].into_iter().find(|&at| is_product(at))?, quote!());
            }
            Prim::Binary(Binary::Sub) if is_fast && is_product(1) => return sum(self, 1, quote!(-)),
            _ => return None,
        };
        let name = self.fresh("product");
        pack.products.borrow_mut().insert(op.results[0], name.clone());
        Some(code!(self, let #name = #product; let #result = #name.taken();))
    }

    pub(super) fn pack_prim(&mut self, pack: &Pack, op: &Op, prim: &Prim, how: Arithmetic) -> TokenStream {
        let (live, form) = (&pack.live, pack.plan.form(op.results[0]));
        let operand_form = |at: usize| match how {
            Arithmetic::Ramps => Form::Ramp,
            _ if *self.function.types.kind(self.function.ty(op.args[at])) == Kind::Bool => Form::Flags,
            _ if *prim == Prim::Select => form.unwrap_or(Form::Each),
            _ => Form::Floats,
        };
        if let (Arithmetic::LiveLanes, Prim::Float(function), &[x], Some(Form::Floats)) =
            (how, prim, &op.args[..], form)
        {
            let (result, x, name) =
                (self.name(op.results[0]), self.name(x), Ident::new(function.name(), self.span));
            return code!(self, let #result = #live.map(#x, f64::#name););
        }
        if let Arithmetic::AllLanes | Arithmetic::LiveLanes = how {
            return self.by_lane(pack, op, how == Arithmetic::AllLanes);
        }
        let forms: Vec<_> = (0..op.args.len()).map(operand_form).collect();
        let args: Vec<_> =
            op.args.iter().zip(forms).map(|(&arg, form)| self.in_form(pack, arg, form)).collect();
        if how == Arithmetic::Vector
            && let Some(tokens) = self.fused(pack, op, prim, &args)
        {
            return tokens;
        }
        let (a, rest, b) = (&args[0], &args[1..], args.get(1));
        let method = |name: &str| Ident::new(name, self.span);
        let rt = &self.rt;
        let expr = match (prim, how) {
            (Prim::Binary(binary) | Prim::Wrapping(binary), Arithmetic::Ramps) => {
                let (name, first) = (method(binary.name()), form.is_none().then(|| code!(self, .first)));
                match op.traps {
                    true => code!(self, #live.#name(#a, #b) #first),
                    false => {
                        let symbol = self.parsed(binary.symbol());
                        code!(self, (#a #symbol #b) #first)
                    }
                }
            }
            (Prim::Binary(binary), _) if binary.is_comparison() => {
                let name = method(&format!("is_{}", binary.name()));
                code!(self, #a.#name(#b))
            }
            (Prim::Binary(binary), _) => {
                let symbol = self.parsed(binary.symbol());
                code!(self, #a #symbol #b)
            }
            (Prim::Float(function), Arithmetic::Approximate) => {
                let name = method(function.name());
                code!(self, #live.#name(#a))
            }
            (Prim::Float(function), _) => {
                let name = method(function.name());
                code!(self, #a.#name(#(#rest),*))
            }
            (Prim::Select, _) => code!(self, #a.choose(#(#rest),*)),
            (Prim::Report(extreme), _) => code!(self, #live.report(#a, #b, #rt::#extreme)),
            (Prim::Common(extreme), _) => code!(self, #live.common(#rt::#extreme)),
            (Prim::Size, _) => code!(self, #a.abs()),
            (Prim::Vanished, _) => code!(self, #a.vanished(#b)),
            (Prim::Doubt(steepness), _) => {
                let is_root = *steepness == Steepness::Root;
                code!(self, #a.doubted(#(#rest,)* #is_root))
            }
            (Prim::Sum, _) => code!(self, #a + #b),
            (Prim::Neg, _) => code!(self, -#a),
            (Prim::Not, _) => code!(self, !#a),
            _ => a.clone(),
        };
        let result = self.name(op.results[0]);
        code!(self, let #result = #expr;)
    }

    /// The scalar operation, for each live lane, or for all of them.
    pub(super) fn by_lane(&mut self, pack: &Pack, op: &Op, takes_all: bool) -> TokenStream {
        let (live, rt, lane) = (&pack.live, self.rt.clone(), self.fresh("lane"));
        let operands: BTreeSet<_> = op.operands().collect();
        let mut statements = TokenStream::new();
        for (operand, form) in
            operands.into_iter().filter_map(|operand| Some((operand, pack.plan.form(operand)?)))
        {
            let name = self.name(operand);
            let own = if form == Form::Each {
                code!(self, #name[#lane / #WIDTH][#lane % #WIDTH])
            } else {
                code!(self, #name.lane(#lane))
            };
            let own = self.float_as(operand, own);
            statements.extend(code!(self, let #name = #own;));
        }
        let result = op.results.first().and_then(|&result| Some((result, pack.plan.form(result)?)));
        self.used.extend(result.map(|(result, _)| result));
        statements.extend(self.scalar_op(op));
        let (vectors, width) = (pack.plan.vectors, pack.plan.lanes());
        let lanes = if takes_all { code!(self, 0..#width) } else { code!(self, #live.lanes()) };
        let Some((result, form)) = result else { return code!(self, for #lane in #lanes { #statements }) };
        let (each, name, own) = (self.fresh("each"), self.name(result), self.plain_float(result));
        let item = self.type_name(self.function.ty(result)).unwrap_or(Ident::new("f64", self.span));
        let whole = match form {
            Form::Floats => code!(self, #live.floats(#each)),
            Form::Flags => code!(self, #live.flags(#each)),
            _ => quote!(#each),
        };
        code!(self,
            let mut #each: #rt::Each<#item, #vectors> = #live.unset();
            for #lane in #lanes { #statements #each[#lane / #WIDTH][#lane % #WIDTH] = #own; }
            let #name = #whole;
        )
    }
}
