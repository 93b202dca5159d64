//! Finds a pattern from products.
//!
//! Each sink starts with one block of sources as its candidate. The blocks are cut in eight, coloured and
//! probed, until they are single sources. That takes a few products for each factor of eight, and not one for
//! every eight sources.
//!
//! A sink with many sources would give each of their blocks a colour of its own. So where the transpose can be
//! probed too, a *round* gives up on such sinks, and they are the sources of the next.

use super::colouring::{Lists, colour, count, transposed};
use super::products::Found;

/// As many as a pass has directions.
pub(super) const CUTS: usize = 8;

/// The most candidates that the first round follows for one sink.
const LONGEST: usize = 64;

/// With fewer blocks than this, a sparse matrix may still have an entry in most of them.
const TELLING_BLOCKS: usize = 24;

/// Gives the sinks' derivatives along [`CUTS`] directions, given whether each seeds a source.
pub(super) type Probe<'a> = dyn FnMut(&dyn Fn(usize, usize) -> bool) -> Found + 'a;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Limit {
    None,
    /// Give up on a matrix in which most candidates remain.
    #[cfg_attr(not(feature = "implicit"), expect(dead_code))]
    Sparse,
}

pub(super) struct Search {
    /// Those of the next round.
    sources: Vec<usize>,
    longest: usize,
    limit: Limit,
}

impl Search {
    pub fn new(sources: usize, has_transpose: bool, limit: Limit) -> Self {
        Self {
            sources: (0..sources).collect(),
            longest: if has_transpose { LONGEST } else { usize::MAX },
            limit,
        }
    }

    pub fn is_done(&self) -> bool {
        self.sources.is_empty()
    }

    /// The sources of each sink, among those of this round, which are some of `all`.
    pub fn round(&mut self, all: usize, probe: &mut Probe) -> Option<Lists> {
        let sources = std::mem::take(&mut self.sources);
        let mut numbers = vec![None; all];
        sources.iter().enumerate().for_each(|(number, &source)| numbers[source] = Some(number));
        let mut probe = |is_seeded: &dyn Fn(usize, usize) -> bool| {
            probe(&|source, cut| numbers[source].is_some_and(|number| is_seeded(number, cut)))
        };

        let mut size = 1;
        while size * CUTS < sources.len() {
            size *= CUTS;
        }
        let first = probe(&|number, cut| number / size == cut);
        let reached = |sink: usize| {
            (0..sources.len().div_ceil(size)).filter(|&block| first[block][sink] != 0.0).collect()
        };
        let mut lists: Lists = (0..first[0].len()).map(reached).collect();
        while size > 1 {
            // Blocks of one colour share no sink, so each pass can cut all of them in eight at once.
            let by_block = transposed(&lists, sources.len().div_ceil(size));
            let colours = colour(&lists, &by_block);
            let finer = size / CUTS;
            let blocks = sources.len().div_ceil(finer);
            lists.iter_mut().for_each(Vec::clear);
            for colour in 0..count(&colours) {
                let found =
                    probe(&|number, cut| colours[number / size] == colour && number / finer % CUTS == cut);
                for block in (0..by_block.len()).filter(|&block| colours[block] == colour) {
                    for &sink in &by_block[block] {
                        let parts = (0..CUTS).filter(|&cut| found[cut][sink] != 0.0);
                        lists[sink].extend(parts.map(|cut| block * CUTS + cut).filter(|&part| part < blocks));
                    }
                }
            }
            size = finer;
            let candidates = lists.iter().map(Vec::len).sum::<usize>();
            // A later round has only the sinks with many sources, and so is dense by its nature.
            let is_first = sources.len() == all;
            if self.limit == Limit::Sparse
                && is_first
                && blocks >= TELLING_BLOCKS
                && 2 * candidates > blocks * lists.len()
            {
                return None;
            }
            for (sink, list) in lists.iter_mut().enumerate() {
                if size > 1 && list.len() > self.longest {
                    *list = Vec::new();
                    self.sources.push(sink);
                }
            }
        }
        self.sources.sort_unstable();
        self.longest = self.longest.saturating_mul(CUTS);
        lists.iter_mut().flatten().for_each(|number| *number = sources[*number]);
        Some(lists)
    }
}
