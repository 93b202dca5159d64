//! Opens a statement's loops, and steps through its sparse operands together.
//!
//! Each loop has *cursors*: the fibers that it steps through. Any other level whose subscript becomes
//! known is looked up, and a flag then says whether the entry was there.

use super::expression::Outside;
use super::pass::Pass;
use super::{Kernel, Presence, State, either, when};
use crate::format::{Arrays, Level, Positions};
use crate::ir::{Expr, Kind, Ty, VariableId};
use crate::lattice::{Lattice, Point, subsets};
use crate::schedule::Walk;
use crate::subscripts::Safety;
use crate::support::{Formula, NOWHERE};
use proc_macro2::{Ident, TokenStream};

/// A position in a fiber.
pub struct Cursor<'a> {
    pub access: usize,
    walk: &'a Walk,
    pub level: &'a Level,
    pub arrays: Arrays<'a>,
    pub at: Ident,
    pub end: Ident,
    /// The position after this coordinate's, and the loop variable's value for that coordinate.
    next: Ident,
    value: Ident,
    /// What the subscript adds to the loop's variable.
    offset: Option<Ident>,
}

impl Cursor<'_> {
    /// The loop variable's value for a coordinate.
    pub fn value_for(&self, coordinate: TokenStream) -> TokenStream {
        self.offset
            .as_ref()
            .map_or(coordinate.clone(), |offset| code!(usize::wrapping_sub(#coordinate, #offset)))
    }

    pub fn current(&self) -> TokenStream {
        let at = &self.at;
        self.value_for(self.level.coordinate(&self.arrays, &code!(#at)))
    }

    fn following(&self) -> TokenStream {
        self.level.next(&self.arrays, &self.at, &self.end)
    }

    /// Goes down into the entry at this position.
    pub fn enter(&self, state: &mut State, presence: Presence) {
        let progress = &mut state.progress[self.access];
        let Self { at, next, .. } = self;
        let found = if self.level.is_unique() {
            Positions::one(code!(#at))
        } else {
            Positions { start: code!(#at), end: code!(#next) }
        };
        progress.at = self.level.descend(&progress.at, found);
        progress.presence = presence;
        progress.entered += 1;
    }
}

impl Kernel<'_> {
    /// Everything that runs once the variables of the open loops have their values.
    pub(super) fn body(&self, pass: &Pass, mut state: State) -> TokenStream {
        let lookups: TokenStream =
            (0..self.target()).map(|access| self.look_up(access, &mut state)).collect();
        let support = self.remaining(&self.schedule.support, &state);
        if support == NOWHERE {
            return TokenStream::new();
        }
        let mut tests = vec![self.test(&support, &state)];
        for (access, progress) in self.accesses.iter().zip(&mut state.progress) {
            if support.needs(access) {
                progress.presence = Presence::Present;
            }
        }
        for (at, guard) in self.statement.guards.iter().enumerate() {
            let may_go_first =
                self.is_total(guard) || state.is_tested[..at].iter().all(|&is_tested| is_tested);
            if !state.is_tested[at] && self.is_ready(guard, &state) && may_go_first {
                tests.push(self.expr(guard, &state));
                state.is_tested[at] = true;
            }
        }
        let inner = tests.iter().rfold(self.accumulating(pass, state), |inner, test| when(test, inner));
        code!(#lookups #inner)
    }

    /// The next loop, or the statement itself inside the last.
    pub(super) fn deeper(&self, pass: &Pass, mut state: State) -> TokenStream {
        let Some(&variable) = self.schedule.order.get(state.depth) else { return self.leaf(pass, &state) };
        let [start, end] = ["start", "end"].map(|role| self.nest.counter(variable, role));
        let bounds = (!self.nest[variable].is_rectangular()).then(|| self.bounds(variable, &state));
        let is_open = |access: &_| state.progress[self.place_of(access)].presence != Presence::Absent;
        let possible = self.schedule.support.given(|access| (!is_open(access)).then_some(false));
        let chosen = self.schedule.cursors(state.depth, &possible).into_iter();
        let cursors: Vec<_> = chosen
            .filter(|&(walk, _)| is_open(&self.schedule.walks[walk].access))
            .map(|(walk, level)| self.cursor(&self.schedule.walks[walk], level))
            .collect();
        let is_part = pass.is_split() && state.depth == 0;
        let open =
            |cursor| [self.open(cursor, variable, is_part, &state), self.look_ahead(pass, cursor, &state)];
        let opening: TokenStream = cursors.iter().flat_map(open).collect();

        // A cursor below an absent entry is simply empty, so its flag no longer counts.
        let is_cursor = |access: &_| cursors.iter().any(|cursor| cursor.walk.access == *access);
        let is_present = |access: &_| state.progress[self.place_of(access)].presence == Presence::Present;
        let support = possible.given(|access| (!is_cursor(access) && is_present(access)).then_some(true));
        let accesses: Vec<_> = cursors.iter().map(|cursor| &cursor.walk.access).collect();
        state.depth += 1;
        let loops = match Lattice::new(&support, &accesses) {
            _ if cursors.is_empty() => self.counted(pass, None, (&start, &end), state),
            Some(lattice) => lattice
                .points
                .iter()
                .map(|point| self.merge(pass, &cursors, &lattice, point, &state))
                .collect(),
            None => self.leapfrog(pass, &cursors, &support, state),
        };
        code!(#bounds #opening #loops)
    }

    pub(super) fn bounds(&self, variable: VariableId, state: &State) -> TokenStream {
        let [start, end] = ["start", "end"].map(|role| self.nest.counter(variable, role));
        let [first, last] =
            [&self.nest[variable].start, &self.nest[variable].end].map(|bound| self.expr(bound, state));
        code!(let (#start, #end): (usize, usize) = (#first, #last);)
    }

    /// The variable of the loop that was opened last.
    pub(super) fn variable(&self, state: &State, role: &str) -> Ident {
        self.nest.counter(self.schedule.order[state.depth - 1], role)
    }

    fn cursor<'a>(&'a self, walk: &'a Walk, level: usize) -> Cursor<'a> {
        let access = self.place_of(&walk.access);
        let [at, end, next, value, offset] = ["at", "end", "next", "value", "offset"]
            .map(|role| self.of_access(access, &format!("{role}{level}")));
        let offset = walk.subscript(level).as_variable().is_none().then_some(offset);
        Cursor {
            access,
            walk,
            level: &walk.format.levels[level],
            arrays: self.arrays(access, level),
            at,
            end,
            next,
            value,
            offset,
        }
    }

    fn fiber(&self, cursor: &Cursor, state: &State) -> TokenStream {
        let Cursor { at, end, .. } = cursor;
        let parent = &state.progress[cursor.access];
        let fiber =
            either(&parent.presence.test(), cursor.level.fiber(&cursor.arrays, &parent.at), code!((0, 0)));
        code!(let (mut #at, mut #end): (usize, usize) = #fiber;)
    }

    /// Starts a cursor, on the part of its fiber that the loop's range reaches.
    fn open(&self, cursor: &Cursor, variable: VariableId, is_part: bool, state: &State) -> TokenStream {
        let Cursor { walk, level, arrays, at, end, .. } = cursor;
        let fiber = self.fiber(cursor, state);
        let runtime = &self.runtime;
        let dimension = level.dimension;
        if !is_part && self.nest.covers(self.statement, &walk.access, dimension) {
            return fiber;
        }
        let [first, last] = ["start", "end"].map(|role| self.nest.counter(variable, role));
        let range = cursor.offset.as_ref().map_or(code!(let (low, high) = (#first, #last);), |offset| {
            let rest = walk.access.subscripts[dimension]
                .with(&Kind::Variable(variable), &Expr::zero(&Ty::named("usize")));
            let rest = self.subscript(&rest, state, Outside::ReadsZero);
            code!(let #offset: usize = #rest; let (low, high) = #runtime::shifted(#first, #last, #offset);)
        });
        let [from, to] = [code!(low), code!(high)].map(|bound| level.seek(arrays, at, end, &bound));
        let shape = self.of_operand(cursor.access, "shape");
        let is_short = if walk.format.is_stored() { code!(high < #shape[#dimension]) } else { code!(true) };
        let shorten = when(&is_short, code!(#end = #to;));
        code!(#fiber #range if low > 0 { #at = #from; } #shorten)
    }

    /// Prefetches for a cursor on the last level, if the loops take its fibers one after the other.
    fn look_ahead(&self, pass: &Pass, cursor: &Cursor, state: &State) -> TokenStream {
        let Cursor { access, walk, level, arrays, at, .. } = cursor;
        let runtime = &self.runtime;
        let is_in_order = walk.depths.iter().copied().eq(1..=state.depth + 1);
        if !is_in_order || state.depth == 0 || !level.is_contiguous() {
            return TokenStream::new();
        }
        let shadows = pass.writes.iter().filter(|write| write.access == *access && !walk.is_converted);
        let own = [arrays.coordinates.clone(), self.array(*access, "values")];
        let arrays = own.iter().chain(shadows.map(|write| &write.array));
        code!(#(#runtime::look_ahead(#arrays, #at);)*)
    }

    /// Enters each further level of an access whose subscript is known by now.
    fn look_up(&self, access: usize, state: &mut State) -> TokenStream {
        let mut lookups = TokenStream::new();
        let runtime = &self.runtime;
        while let Some(walk) = self.walk(access)
            && let progress = state.progress[access].clone()
            && walk.depths.get(progress.entered).is_some_and(|&depth| depth <= state.depth)
            && progress.presence != Presence::Absent
        {
            let cursor = self.cursor(walk, progress.entered);
            let Cursor { level, arrays, at, end, next, value, .. } = &cursor;
            let dimension = cursor.level.dimension;
            let safety =
                if walk.format.is_stored() { self.safety[access][dimension] } else { Safety::Proven };
            let outside = if safety == Safety::Guarded { Outside::ReadsZero } else { Outside::Panics };
            let shape = self.of_operand(access, "shape");
            let label = &self.nest[walk.access.operand].label;
            let mut wanted = self.subscript(walk.subscript(progress.entered), state, outside);
            if safety == Safety::Checked {
                wanted = code!(#runtime::within(#wanted, #dimension, &#shape, #label));
            }
            let flag = self.of_access(access, &format!("found{}", progress.entered));
            let (lookup, presence) = if !level.is_full() {
                let fiber = self.fiber(&cursor, state);
                let seek = level.seek(arrays, at, end, &code!(#value));
                let coordinate = level.coordinate(arrays, &code!(#at));
                let following = cursor.following();
                let lookup = code! {
                    let #value: usize = #wanted;
                    #fiber
                    #at = #seek;
                    let (#flag, #next) = (#at < #end && #coordinate == #value, #following);
                };
                (lookup, Presence::Flag(flag))
            } else if safety == Safety::Guarded {
                let parent = progress.presence.test();
                (
                    code!(let #at: usize = #wanted; let #flag = #parent && #at < #shape[#dimension];),
                    Presence::Flag(flag),
                )
            } else {
                (code!(let #at: usize = #wanted;), progress.presence)
            };
            lookups.extend(lookup);
            cursor.enter(state, presence);
        }
        lookups
    }

    /// The loop of one lattice point, with a case for each set of its cursors that may be in front.
    fn merge(
        &self,
        pass: &Pass,
        cursors: &[Cursor],
        lattice: &Lattice,
        point: &Point,
        state: &State,
    ) -> TokenStream {
        let variable = self.variable(state, "now");
        let live = || point.iter().map(|&at| &cursors[at]);
        let without_others = |present: &Point| {
            let mut state = state.clone();
            let others = cursors.iter().enumerate().filter(|(at, _)| !present.contains(at));
            others.for_each(|(_, cursor)| state.progress[cursor.access].presence = Presence::Absent);
            state
        };
        if let [only] = point[..]
            && let cursor @ Cursor { level, at, end, .. } = &cursors[only]
            && level.is_unique()
        {
            return self.counted(pass, Some(cursor), (at, end), without_others(point));
        }
        let case = |front: Point| {
            let mut state = without_others(&front);
            let ahead = || front.iter().map(|&at| &cursors[at]);
            ahead().for_each(|cursor| cursor.enter(&mut state, Presence::Present));
            let body = lattice.points.contains(&front).then(|| self.body(pass, state));
            let values = ahead().map(|it| &it.value);
            let following = ahead().map(Cursor::following);
            let (at, next): (Vec<_>, Vec<_>) = ahead().map(|it| (&it.at, &it.next)).unzip();
            // Advancing inside the case lets the processor run ahead on its guess of the branch.
            code!(if #(#values == #variable)&&* { #(let #next = #following;)* #body #(#at = #next;)* })
        };
        let cases = subsets(point).into_iter().map(case);
        let at = live().map(|it| &it.at);
        let end = live().map(|it| &it.end);
        let current = live().map(Cursor::current);
        let values: Vec<_> = live().map(|it| &it.value).collect();
        // One bounds check here lets the compiler drop those in the loop.
        let checks = live().filter(|it| it.level.is_contiguous()).map(|Cursor { arrays, end, .. }| {
            let coordinates = &arrays.coordinates;
            code!(let _ = &#coordinates[..#end];)
        });
        code! {
            #(#checks)*
            while #(#at < #end)&&* {
                #(let #values = #current;)*
                let #variable = usize::MAX #(.min(#values))*;
                #(#cases)else*
            }
        }
    }

    /// One loop for any formula. Read with `max` for "and" and `min` for "or", the formula gives the
    /// next value of the variable at which it can hold.
    fn leapfrog(&self, pass: &Pass, cursors: &[Cursor], support: &Formula, mut state: State) -> TokenStream {
        let [variable, start, end, least] =
            ["now", "start", "end", "least"].map(|role| self.variable(&state, role));
        let leaf = |leaf: &Formula| match leaf {
            Formula::Stored(access) => match cursors.iter().find(|cursor| cursor.walk.access == *access) {
                Some(Cursor { value, .. }) => code!(#value),
                None => either(&self.test(leaf, &state), code!(#least), code!(usize::MAX)),
            },
            _ => code!(#least),
        };
        let candidate = support.fold(
            &leaf,
            &|left, right| code!(usize::max(#left, #right)),
            &|left, right| code!(usize::min(#left, #right)),
        );
        let mut peeks = TokenStream::new();
        let mut arrivals = TokenStream::new();
        for cursor @ Cursor { at, end, next, value, .. } in cursors {
            let current = cursor.current();
            let following = cursor.following();
            let flag =
                self.of_access(cursor.access, &format!("found{}", state.progress[cursor.access].entered));
            let peek = code!(if #at < #end { #current } else { usize::MAX });
            let can_lag = !support.holds(|access| *access == cursor.walk.access);
            let catch_up =
                can_lag.then(|| code!(while #value < #variable { #at = #following; #value = #peek; }));
            peeks.extend(code!(let mut #value = #peek;));
            arrivals.extend(code! {
                #catch_up let #flag = #value == #variable;
                let #next = if #flag { #following } else { #at };
            });
            cursor.enter(&mut state, Presence::Flag(flag));
        }
        let body = self.body(pass, state);
        let at = cursors.iter().map(|it| &it.at);
        let next = cursors.iter().map(|it| &it.next);
        code! {
            let mut #least = #start;
            loop {
                #peeks
                let #variable = #candidate;
                if #variable >= #end {
                    break;
                }
                #arrivals
                #body
                #(#at = #next;)*
                #least = #variable + 1;
            }
        }
    }
}
