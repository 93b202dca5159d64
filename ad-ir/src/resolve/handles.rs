//! What the code around a mention of a [stash](super::stashes) does with it.
//!
//! `CONFIG.lock().unwrap().tolerance` only reads, and `STATS.lock().unwrap().calls += n` writes no float. All
//! that is not as plain as these is taken to write.

use super::file::File;
use crate::hash::HashSet;
use crate::syntax::is_among;
use pullback_rules::partials::FloatFn;
use std::ops::Range;

/// They lead from a lock to what it holds.
const OPENERS: &str = "lock try_lock write try_write borrow_mut try_borrow_mut get_mut";

/// They store their argument, even through a shared reference.
const SETTERS: &str = "set store send try_send replace swap update fetch_update compare_exchange fetch_add \
    fetch_max fetch_min get_or_init with with_borrow_mut";

/// Nothing can be written through what they give.
const READERS: &str = "read try_read borrow with_borrow get load len is_empty iter first last contains \
    contains_key partition_point binary_search_by is_some is_none is_ok copied cloned to_vec";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Reads,
    Writes,
    /// The function's result is the stash, or its guard.
    Returns,
}

#[derive(Clone)]
pub(super) struct Handle<'a> {
    pub file: &'a File,
    /// All the tokens of the function.
    pub function: Range<usize>,
    /// It can be assigned to, as a guard can.
    pub is_open: bool,
    /// It is written only when it is first filled.
    pub is_once: bool,
    /// The names of the fields that could take what is looked for.
    pub roomy_fields: &'a HashSet<String>,
}

/// What a chain of methods, fields and indices has come to.
struct Chain {
    tokens: Range<usize>,
    is_open: bool,
    only_reads: bool,
    is_part: bool,
}

impl Handle<'_> {
    /// `at` is the stash's name, or that of a function which returns it.
    pub fn use_at(&self, at: usize) -> Use {
        let file = self.file;
        let is_called = file.word(at + 1) == "(";
        let mut chain = Chain {
            tokens: self.start_of(at)..if is_called { file.after(at + 1) } else { at + 1 },
            is_open: self.is_open || is_called,
            only_reads: false,
            is_part: false,
        };
        loop {
            let Range { start, end } = chain.tokens;
            match file.word(end) {
                "?" => chain.tokens.end += 1,
                "[" => (chain.tokens.end, chain.is_part) = (file.after(end), true),
                "." if file.word(end + 1) != "." => {
                    if let Some(settled) = self.step(&mut chain) {
                        return settled;
                    }
                }
                _ if file.word(start - 1) == "*" => (chain.tokens.start, chain.is_part) = (start - 1, true),
                ")" if file.word(start - 1) == "("
                    && file.word(end + 1) == "."
                    && !self.is_callee(start - 2) =>
                {
                    chain.tokens = start - 1..end + 1;
                }
                _ => return self.use_of(&chain),
            }
        }
    }

    fn is_callee(&self, at: usize) -> bool {
        self.file.name(at).is_some_and(|name| !is_among("if while match return in else", name))
    }

    /// Where the path or the chain of fields begins that has the name `at`.
    fn start_of(&self, mut at: usize) -> usize {
        let file = self.file;
        loop {
            at = match file.word(at - 1) {
                ":" if file.has_separator(at - 2) && file.name(at - 3).is_some() => at - 3,
                "." if ["]", ")"].contains(&file.word(at - 2)) => {
                    let opening =
                        (self.function.start..at).rfind(|&it| file.is_group(it) && file.after(it) == at - 1);
                    opening.map_or(at - 2, |opening| opening - 1)
                }
                "." => at - 2,
                _ => return at,
            };
        }
    }

    /// Adds a field or a method to `chain`, unless that settles what it is.
    fn step(&self, chain: &mut Chain) -> Option<Use> {
        let file = self.file;
        let named = chain.tokens.end + 1;
        let name = file.word(named);
        let is_call = file.word(named + 1) == "(" || file.has_separator(named + 1);
        let Some(list) = (named..self.function.end).find(|&at| file.word(at) == "(").filter(|_| is_call)
        else {
            (chain.tokens.end, chain.is_part) = (named + 1, true);
            return (file.name(named).is_some() && !self.roomy_fields.contains(name)).then_some(Use::Reads);
        };
        chain.tokens.end = file.after(list);
        if is_among(OPENERS, name) || name.ends_with("_mut") && !is_among(SETTERS, name) {
            (chain.is_open, chain.only_reads, chain.is_part) = (true, false, false);
            return None;
        }
        chain.only_reads |= is_among(READERS, name) || FloatFn::method(name).is_some();
        let can_store = is_among(SETTERS, name) || chain.is_open && !chain.only_reads;
        if can_store && !name.starts_with("unwrap") && self.names_a_variable(file.inside(list)) {
            return Some(Use::Writes);
        }
        chain.only_reads |= is_among(SETTERS, name) && (name != "get_or_init" || self.is_once);
        None
    }

    /// Whether `code` uses a variable from around it.
    fn names_a_variable(&self, code: Range<usize>) -> bool {
        let file = self.file;
        let variable = |at: usize| {
            let is_member = file.word(at - 1) == "." || file.has_separator(at - 2);
            let is_item = ["(", "!"].contains(&file.word(at + 1)) || file.has_separator(at + 1);
            let is_word = |name: &&str| is_among("as mut let if else for in true false f32 f64 usize", name);
            file.name(at).filter(|name| {
                !is_member && !is_item && !name.starts_with(char::is_uppercase) && !is_word(name)
            })
        };
        let earlier: HashSet<_> = (self.function.start + 2..code.start).filter_map(variable).collect();
        code.filter_map(variable).any(|name| earlier.contains(name))
    }

    fn use_of(&self, chain: &Chain) -> Use {
        let file = self.file;
        let Range { mut start, end } = chain.tokens;
        let sign = end + usize::from(is_among("+ - * / % | ^", file.word(end)));
        if file.word(sign) == "=" && !["=", ">"].contains(&file.word(sign + 1)) {
            let mut rest = file.outermost(sign..self.function.end);
            let stop = rest.find(|&at| is_among("; , } )", file.word(at))).unwrap_or(self.function.end);
            return if chain.is_open && self.names_a_variable(sign..stop) { Use::Writes } else { Use::Reads };
        }
        let is_lent = file.word(start - 1) == "mut" && file.word(start - 2) == "&";
        let is_shared = file.word(start - 1) == "&";
        let is_copy = chain.is_part && !is_lent && !is_shared;
        if chain.only_reads || is_copy || is_shared && chain.is_open || file.word(start - 2) == "drop" {
            return Use::Reads;
        }
        start -= 2 * usize::from(is_lent) + usize::from(is_shared);
        match (file.word(start - 1), file.word(end)) {
            ("=", _) if let Some(pattern) = self.pattern_before(start - 1) => {
                let bound = Self { is_open: chain.is_open, ..self.clone() };
                bound.use_of_variables(pattern, end)
            }
            ("return", _) => Use::Returns,
            (";" | "{" | "}", "}") if end + 1 == self.function.end => Use::Returns,
            (";" | "{" | "}", ";") => Use::Reads,
            _ => Use::Writes,
        }
    }

    /// The pattern of the `let` whose `=` is at `sign`.
    fn pattern_before(&self, sign: usize) -> Option<Range<usize>> {
        let mut earlier =
            (self.function.start..sign).rev().take_while(|&at| !is_among("; { }", self.file.word(at)));
        earlier.find(|&at| self.file.word(at) == "let").map(|keyword| keyword + 1..sign)
    }

    fn use_of_variables(&self, pattern: Range<usize>, from: usize) -> Use {
        let file = self.file;
        let is_variable = |name: &&str| *name != "mut" && !name.starts_with(char::is_uppercase);
        let names: Vec<_> = file.names(pattern).filter(is_variable).collect();
        let is_one = |&at: &usize| {
            let is_bound_again = file.word(at - 1) == "let" || file.word(at - 2) == "let";
            names.contains(&file.word(at)) && file.word(at - 1) != "." && !is_bound_again
        };
        let uses: Vec<_> = (from..self.function.end).filter(is_one).map(|at| self.use_at(at)).collect();
        [Use::Writes, Use::Returns].into_iter().find(|it| uses.contains(it)).unwrap_or(Use::Reads)
    }
}
