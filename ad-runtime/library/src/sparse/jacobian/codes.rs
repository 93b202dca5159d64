//! The directions that show any entry outside a pattern, however small it is.
//!
//! Such an entry adds to the one of its own colour, where rounding can swallow it. But a sink is exactly zero
//! along a direction that seeds none of its sources. So each colour gets a few more directions, and each of
//! its sources a *code*: the half of those that seed it. No code holds another, so some direction seeds the
//! stray source and not the known one. By Sperner's theorem no fewer directions would do.

use super::colouring::UNCOLOURED;
use std::ops::Range;

pub(super) struct Codes {
    /// Those of each colour.
    directions: Vec<Range<usize>>,
    /// For each source, a bit for each direction of its colour.
    codes: Vec<u64>,
}

impl Codes {
    /// `count` is the number of colours, and the directions start at `first`.
    pub fn new(colours: &[usize], count: usize, first: usize) -> Self {
        let mut sizes = vec![0; count];
        colours.iter().filter(|&&colour| colour != UNCOLOURED).for_each(|&colour| sizes[colour] += 1);
        let mut end = first;
        let take = |size: usize| {
            let start = end;
            end += length_for(size);
            start..end
        };
        let directions: Vec<_> = sizes.into_iter().map(take).collect();
        let mut next: Vec<u64> = directions.iter().map(|own| (1 << (own.len() / 2)) - 1).collect();
        let code = |&colour: &usize| {
            let Some(&code) = next.get(colour) else { return 0 };
            next[colour] = successor(code);
            code
        };
        Self { codes: colours.iter().map(code).collect(), directions }
    }

    /// The direction after the last, unless there are no colours.
    pub fn end(&self) -> Option<usize> {
        self.directions.last().map(|last| last.end)
    }

    pub fn seeds(&self, source: usize, colour: usize, direction: usize) -> bool {
        let own = &self.directions[colour];
        own.contains(&direction) && self.codes[source] >> (direction - own.start) & 1 == 1
    }
}

/// The fewest directions that have this many halves.
fn length_for(sources: usize) -> usize {
    let halves = |length: usize| (1..=length / 2).fold(1, |ways, taken| ways * (length + 1 - taken) / taken);
    (0..).find(|&length| halves(length) >= sources).unwrap_or_default()
}

/// The next larger number with as many bits set.
fn successor(code: u64) -> u64 {
    if code == 0 {
        return 0;
    }
    let carried = code + (1 << code.trailing_zeros());
    carried | ((1 << (code.count_ones() - carried.count_ones())) - 1)
}

#[cfg(test)]
mod tests {
    use super::{Codes, length_for};

    #[test]
    fn some_direction_seeds_any_source_without_any_other_of_its_colour() {
        for sources in [1, 2, 3, 6, 7, 20, 21, 100] {
            let codes = Codes::new(&vec![0; sources], 1, 5);
            let tells_apart = |stray, known| {
                (5..codes.end().unwrap())
                    .any(|along| codes.seeds(stray, 0, along) && !codes.seeds(known, 0, along))
            };
            for stray in 0..sources {
                assert!((0..sources).all(|known| known == stray || tells_apart(stray, known)), "{sources}");
            }
        }
        assert_eq!([1, 2, 20, 21, 1_000_000].map(length_for), [0, 2, 6, 7, 23]);
    }
}
