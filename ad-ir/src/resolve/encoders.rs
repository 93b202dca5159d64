//! Which functions give the bits of a float in an integer that the crate can make a float of again.
//!
//! Bits that a function both gets from a call and decodes are found in its IR, by `analysis/laundering.rs`.
//! This is for those that a callee decodes.

use super::contents::{Contents, Types};
use super::index::{Crate, ItemId};
use super::sight::Sight;
use crate::names::{DECODERS, ENCODERS};
use std::ops::Range;

/// Reading the bits of a float from these on leaves only its exponent or its sign.
const SHIFTS_PAST_MANTISSA: [&str; 4] = ["23", "31", "52", "63"];

/// What some function that a derivative runs is given, and makes a float of.
#[derive(Clone, Copy, Default)]
pub(super) struct Decoded {
    words: bool,
    indices: bool,
}

impl Crate {
    /// A generator decodes the state in its `&mut self`, which no float has gone into.
    fn decoded(&self) -> Decoded {
        let functions = self.functions.values().flatten().copied();
        let decoders = functions.filter(|&it| self.mentions(it, &DECODERS) && self.may_run_in_derivative(it));
        let types = std::cell::LazyCell::new(|| Types::of(self));
        let mut decoded = Decoded::default();
        for decoder in decoders {
            let given =
                self.header_of(decoder).0.into_iter().filter(|it| !self.is_output(decoder, it.clone()));
            let given = self.contents_in(&types, decoder, given);
            decoded.words |= given.holds_words();
            decoded.indices |= given.has("usize") && !given.may_hold_floats();
        }
        decoded
    }

    fn is_output(&self, function: ItemId, parameter: Range<usize>) -> bool {
        let file = self.file_of(function);
        parameter
            .into_iter()
            .any(|at| file.word(at) == "mut" && [at - 1, at - 2].iter().any(|&it| file.word(it) == "&"))
    }

    /// Of these parts of the header of `function`.
    fn contents_in<'a>(
        &'a self,
        types: &Types<'a>,
        function: ItemId,
        parts: impl Iterator<Item = Range<usize>>,
    ) -> Contents<'a> {
        let file = self.file_of(function);
        let mut names = Vec::new();
        for part in parts {
            let has_self = file.names(part.clone()).any(|name| name.eq_ignore_ascii_case("self"));
            names.extend(self.owner_name(function).filter(|_| has_self));
            names.extend(super::contents::type_names(file, part).filter(|&name| name != "Self"));
        }
        types.contents_of(names)
    }

    fn takes_mantissas(&self, function: ItemId) -> bool {
        let file = self.file_of(function);
        self.code_of(function).filter(|&at| ENCODERS.contains(&file.word(at))).any(|at| {
            let is_shifted = file.word(at + 3) == ">" && file.word(at + 4) == ">";
            !(is_shifted && SHIFTS_PAST_MANTISSA.contains(&file.word(at + 5)))
        })
    }
}

impl Sight {
    /// Whether `function` may give the bits of a float in a type that some other function decodes.
    pub fn may_give_decoded_bits(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let Decoded { words, indices } = *krate.decoded.get_or_init(|| krate.decoded());
        if !(words || indices) || !krate.run_by(function).any(|it| krate.takes_mantissas(it)) {
            return false;
        }
        let (parameters, result) = krate.header_of(function);
        let outputs = parameters.into_iter().filter(|it| krate.is_output(function, it.clone()));
        let given = krate.contents_in(&Types::of(krate), function, outputs.chain([result]));
        words && given.holds_words() || indices && given.has("usize")
    }
}

impl Crate {
    /// Whether the token `at` of `function` may take a float out of an error or an `Any`.
    fn downcasts_to_floats(&self, function: ItemId, at: usize) -> bool {
        let file = self.file_of(function);
        if !["downcast", "downcast_ref", "downcast_mut"].contains(&file.word(at)) {
            return false;
        }
        let end = (at..self.code_of(function).end).find(|&at| file.word(at) == "(").unwrap_or(at);
        !file.has_separator(at + 1) || Types::of(self).contents(file, at + 4..end - 1).may_hold_floats()
    }
}

impl Sight {
    /// Whether code that a derivative runs does that.
    pub fn may_downcast(&self) -> bool {
        let krate = &*self.krate;
        let downcasts = |&function: &ItemId| {
            krate.code_of(function).any(|at| krate.downcasts_to_floats(function, at))
                && krate.may_run_in_derivative(function)
        };
        *krate.has_downcast.get_or_init(|| krate.functions.values().flatten().any(downcasts))
    }
}
