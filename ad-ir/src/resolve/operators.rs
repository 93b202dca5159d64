//! The crate's own `impl`s of `std`'s operators and conversions: which of them a use of one may mean, and what it gives.

use super::adoption::{Helper, MOST_DISTANT_NAMESAKES};
use super::index::{ItemId, ItemKind};
use super::sight::Sight;
use crate::syntax::{bare, single_name, type_arguments};
use proc_macro2::Span;
use syn::Type;

/// Among more `impl`s of one operator, those of other modules are found only by an operand's type name.
const MOST_SEARCHED: usize = 64;

/// What is known of an operand's type, behind any references.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperandType {
    Own(ItemId),
    Float,
    Unknown,
}

/// What an `impl` takes for an operand.
#[derive(Clone, Copy)]
enum Accepted {
    Own(ItemId),
    Float,
    /// A type parameter, or a type that cannot be read.
    Anything,
    Foreign,
}

impl Accepted {
    fn is_surely(self, operand: OperandType) -> bool {
        match (self, operand) {
            (Self::Own(accepted), OperandType::Own(given)) => accepted == given,
            (Self::Float | Self::Anything, OperandType::Float) => true,
            _ => false,
        }
    }

    fn may_be(self, operand: OperandType) -> bool {
        operand == OperandType::Unknown || matches!(self, Self::Anything) || self.is_surely(operand)
    }
}

struct Candidate {
    block: ItemId,
    method: ItemId,
    operands: [Accepted; 2],
}

impl Candidate {
    fn is_exactly_for(&self, operands: &[OperandType]) -> bool {
        self.operands.iter().zip(operands).all(|(it, &ty)| it.is_surely(ty))
    }
}

impl Sight {
    /// The helpers among the `impl`s of a trait such as `Add`, for these operands. Where neither is known
    /// to be the crate's, those for derived types may be meant.
    pub fn operator_helpers(&self, of_trait: &str, operands: &[OperandType], span: Span) -> Vec<Helper> {
        let is_derived = |it: &Accepted| matches!(*it, Accepted::Own(ty) if !self.is_underived(ty));
        let is_differentiable = |it: &Accepted| is_derived(it) || matches!(it, Accepted::Float);
        let are_few = self.impls_named(of_trait).len() <= MOST_DISTANT_NAMESAKES;
        let is_likely = |Candidate { block, operands: accepted, .. }: &Candidate| {
            own_types(operands).next().is_some()
                || accepted.iter().any(is_derived)
                    && (are_few || self.is_near(*block) || accepted.iter().all(is_differentiable))
        };
        let candidates = self.operator_impls(of_trait, operands);
        let is_needed = matches!(&candidates[..], [only] if only.is_exactly_for(operands) && only.operands.iter().all(is_differentiable));
        let likely = candidates.into_iter().filter(is_likely);
        let helpers = likely.filter_map(|candidate| self.helper(candidate.method, u64::MAX, span));
        helpers.map(|helper| Helper { is_certain: false, is_needed, ..helper }).collect()
    }

    /// The `Output` for these operands, if it is one of the crate's types. An `impl` that a macro makes is
    /// not seen, so one that is has to be for just these.
    pub fn operator_result(&self, of_trait: &str, operands: &[OperandType]) -> Option<Type> {
        if own_types(operands).next().is_none() || operands.contains(&OperandType::Unknown) {
            return None;
        }
        let candidates = self.operator_impls(of_trait, operands);
        let is_exact = |it: &&Candidate| it.is_exactly_for(operands);
        let output = self.associated_type(candidates.iter().find(is_exact)?.block, "Output")?;
        let agrees = |it: &Candidate| self.associated_type(it.block, "Output").as_ref() == Some(&output);
        (self.name_of_type(&output).is_some() && candidates.iter().all(agrees)).then_some(output)
    }

    fn impls_written_or_made(&self, of_trait: &str) -> Vec<ItemId> {
        let is_of_it = |&block: &ItemId| matches!(self.kind(block), ItemKind::Impl { of_trait: Some(path), .. } if path.last().is_some_and(|it| it == of_trait));
        // Each of these traits has one method, whose name is its own in snake case.
        let method = of_trait.replace("Assign", "_assign").replace("Try", "try_").to_lowercase();
        let made = self.made(&method).filter_map(|it| self.krate.items[it].owner).filter(is_of_it);
        self.impls_named(of_trait).iter().copied().chain(made).collect()
    }

    /// The same as [`Self::operator_helpers`] for `From`, `Sum` or their like, between a target and a source.
    pub fn conversion_helpers(&self, of_trait: &str, types: [OperandType; 2], span: Span) -> Vec<Helper> {
        let candidates = self.operator_impls(of_trait, &types).into_iter();
        let helpers = candidates.filter_map(|candidate| self.helper(candidate.method, u64::MAX, span));
        helpers.map(|helper| Helper { is_certain: false, is_needed: false, ..helper }).collect()
    }

    fn operator_impls(&self, of_trait: &str, operands: &[OperandType]) -> Vec<Candidate> {
        let krate = &*self.krate;
        let blocks = self.impls_written_or_made(of_trait);
        // Names are much cheaper to look at than types.
        let is_worth_reading = |&&block: &&ItemId| {
            let item = &krate.items[block];
            let header = item.tokens.start..item.body.unwrap_or(item.tokens.end);
            let is_operand = |name: &str| own_types(operands).any(|ty| krate.items[ty].name == name);
            blocks.len() <= MOST_SEARCHED
                || self.is_near(block)
                || krate.file_of(block).names(header).any(is_operand)
        };
        let is_standard = |&&block: &&ItemId| {
            self.is_in_reach(krate.items[block].scope) && self.trait_of_impl(block).is_none()
        };
        let fits = |it: &Candidate| it.operands.iter().zip(operands).all(|(it, &ty)| it.may_be(ty));
        let blocks = blocks.iter().filter(is_worth_reading).filter(is_standard);
        blocks.filter_map(|&block| self.candidate(block)).filter(fits).collect()
    }

    fn candidate(&self, block: ItemId) -> Option<Candidate> {
        let is_method = |&member: &ItemId| *self.kind(member) == ItemKind::Function && self.exists(member);
        let method = self.krate.items[block].members.iter().copied().find(is_method)?;
        let declaration = self.declaration(block)?;
        let syn::Item::Impl(header) = &*declaration else { return None };
        let right = match &header.trait_.as_ref()?.0.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(list) => type_arguments(list).next()?,
            _ => &header.self_ty,
        };
        let operands = [&*header.self_ty, right].map(|ty| self.accepted(&self.spell_out_of(method, ty)));
        Some(Candidate { block, method, operands })
    }

    fn accepted(&self, spelled: &Type) -> Accepted {
        match bare(spelled) {
            Type::Reference(to) => self.accepted(&to.elem),
            Type::Infer(_) => Accepted::Anything,
            ty if let Some(item) = self.type_of(ty) => Accepted::Own(item),
            ty if single_name(ty).is_some_and(|name| name == "f32" || name == "f64") => Accepted::Float,
            _ => Accepted::Foreign,
        }
    }

    /// The `impl`s of any trait with this name.
    pub(super) fn impls_named(&self, of_trait: &str) -> &[ItemId] {
        self.krate.impls.get(of_trait).map_or(&[], Vec::as_slice)
    }
}

fn own_types(operands: &[OperandType]) -> impl Iterator<Item = ItemId> {
    operands.iter().filter_map(|operand| if let OperandType::Own(ty) = *operand { Some(ty) } else { None })
}
