//! Gives one colour to sources that one product can serve.

use std::cmp::Reverse;

/// The sources of each sink, or the sinks of each source.
pub(super) type Lists = Vec<Vec<usize>>;

/// The colour of a source that is never seeded.
pub(super) const UNCOLOURED: usize = usize::MAX;

pub(super) fn transposed(lists: &Lists, len: usize) -> Lists {
    let mut transposed = vec![Vec::new(); len];
    for (at, list) in lists.iter().enumerate() {
        list.iter().for_each(|&other| transposed[other].push(at));
    }
    transposed
}

/// Gives each source the first colour that none of its sinks has seen yet.
pub(super) fn colour(by_sink: &Lists, by_source: &Lists) -> Vec<usize> {
    let mut colours = Vec::<usize>::with_capacity(by_source.len());
    let mut taken_for = Vec::new();
    for (source, sinks) in by_source.iter().enumerate() {
        for &other in sinks.iter().flat_map(|&sink| &by_sink[sink]).filter(|&&other| other < source) {
            taken_for[colours[other]] = source;
        }
        let free = taken_for.iter().position(|&last| last != source).unwrap_or(taken_for.len());
        taken_for.resize(taken_for.len().max(free + 1), usize::MAX);
        colours.push(free);
    }
    colours
}

/// Colours the columns of a symmetric matrix, after Powell and Toint (1979).
///
/// The columns of one colour share no row, among the rows whose own columns have that colour or a later one.
/// So an entry or its mirror image is alone in the product of the earlier of its two colours. The fullest
/// columns go first, which gives an arrowhead two colours.
pub(super) fn colour_symmetric(lists: &Lists) -> Vec<usize> {
    let mut colours = vec![UNCOLOURED; lists.len()];
    let mut degrees: Vec<_> = lists.iter().map(Vec::len).collect();
    let mut covered_by = vec![UNCOLOURED; lists.len()];
    let mut left: Vec<_> = (0..lists.len()).collect();
    for colour in 0.. {
        left.retain(|&column| colours[column] == UNCOLOURED && degrees[column] > 0);
        if left.is_empty() {
            break;
        }
        // The others keep their order, which suits a band or a grid.
        let usual = 2 * left.iter().map(|&column| degrees[column]).sum::<usize>() / left.len();
        left.sort_unstable_by_key(|&column| (Reverse(degrees[column].max(usual)), column));
        let mut chosen = Vec::new();
        for &column in &left {
            let rows = || lists[column].iter().copied().filter(|&row| colours[row] == UNCOLOURED);
            if rows().all(|row| covered_by[row] != colour) {
                rows().for_each(|row| covered_by[row] = colour);
                chosen.push(column);
            }
        }
        for column in chosen {
            colours[column] = colour;
            lists[column].iter().for_each(|&row| degrees[row] -= 1);
        }
    }
    colours
}

pub(super) fn count(colours: &[usize]) -> usize {
    colours.iter().filter(|&&colour| colour != UNCOLOURED).max().map_or(0, |last| last + 1)
}
