//! The plots that check a fit: ranks, pairs and predictions, as SVG.

use super::Draws;
use super::diagnostics::{quantile, ranks, sorted};
use super::plot::{
    COLOURS, HEIGHT, MOST_ROWS, Panel, ROW, Range, bandwidth, density, document, grid, range_of, title,
};
use crate::choices::Selection;
use crate::error::{Result, failure};

const BINS: usize = 20;
const MOST_PAIRED: usize = 10;
/// The most draws that a scatter shows, beside the divergent ones.
const MOST_DOTS: usize = 1000;
/// How many predicted data sets are drawn.
const REPLICATES: usize = 50;

/// Bars of these heights, side by side across the panel.
fn bars(panel: &Panel, heights: &[f64], colour: &str) -> String {
    let width = panel.width / heights.len() as f64;
    let bar = |(at, &height): (usize, &f64)| {
        let (_, top) = panel.place((panel.x.0, height));
        let left = panel.left + width * at as f64;
        format!("M{left:.1} {top:.1}h{:.1}V{:.1}H{left:.1}z", width - 0.5, panel.top + panel.height)
    };
    format!("<path d=\"{}\" fill=\"{colour}\"/>\n", heights.iter().enumerate().map(bar).collect::<String>())
}

/// How many of `values` lie in each of the equal parts of the range.
fn histogram(values: &[f64], (low, high): Range) -> Vec<f64> {
    let mut counts = vec![0.0; BINS];
    for x in values.iter().filter(|x| (low..=high).contains(x)) {
        counts[(((x - low) / (high - low) * BINS as f64) as usize).min(BINS - 1)] += 1.0;
    }
    counts
}

fn tallest<'a>(heights: impl IntoIterator<Item = &'a f64>) -> f64 {
    1.05 * heights.into_iter().copied().fold(f64::MIN_POSITIVE, f64::max)
}

/// The corners of the empirical distribution function of `values`, within the range.
fn staircase(values: &[f64], (low, high): Range) -> Vec<(f64, f64)> {
    let values = sorted(&[values.to_vec()]);
    let share = |x: f64| values.partition_point(|&value| value <= x) as f64 / values.len() as f64;
    let stride = values.len().div_ceil(200);
    let steps = values.iter().step_by(stride).copied().filter(|x| (low..=high).contains(x));
    let mut corners = vec![(low, share(low.next_down()))];
    for x in steps.chain([high]) {
        corners.extend([(x, corners[corners.len() - 1].1), (x, share(x))]);
    }
    corners
}

impl Draws {
    /// An SVG picture with a row for each selected column, up to 200: for each chain, a histogram of the ranks that its
    /// draws have among all. Chains that have mixed are level with the dashed line.
    pub fn rank_plot(&self, selection: &Selection) -> Result<String> {
        let rows = self.selected(selection, 1..=MOST_ROWS)?;
        let pitch = (864.0 / self.chains.len() as f64).max(60.0);
        let mut svg = String::new();
        for (row, &column) in rows.iter().enumerate() {
            let top = ROW * row as f64 + 28.0;
            let range = (0.5, self.count() as f64 + 0.5);
            let counts: Vec<_> =
                ranks(&self.column(column)).iter().map(|ranks| histogram(ranks, range)).collect();
            let y = (0.0, tallest(counts.iter().flatten()));
            svg += &title(&self.addresses[column].to_string(), 24.0, top - 8.0);
            for (chain, counts) in counts.iter().enumerate() {
                let left = 24.0 + pitch * chain as f64;
                let panel = Panel { left, top, width: pitch - 12.0, height: HEIGHT, x: range, y };
                let (_, level) = panel.place((range.0, counts.iter().sum::<f64>() / BINS as f64));
                svg += &bars(&panel, counts, COLOURS[chain % COLOURS.len()]);
                svg += &format!(
                    "<path d=\"M{left:.1} {level:.1}h{:.1}\" stroke=\"black\" stroke-dasharray=\"3\"/>\
                     <text x=\"{left:.1}\" y=\"{:.1}\">chain {}</text>\n",
                    panel.width,
                    top + HEIGHT + 16.0,
                    chain + 1
                );
            }
        }
        Ok(document(36.0 + pitch * self.chains.len() as f64, ROW * rows.len() as f64, &svg))
    }

    /// An SVG picture of 2 to 10 selected columns: a histogram of each, and a scatter of each pair, in which divergent
    /// draws are red.
    pub fn pairs_plot(&self, selection: &Selection) -> Result<String> {
        const PITCH: f64 = 200.0;
        let columns = self.selected(selection, 2..=MOST_PAIRED)?;
        let values: Vec<_> = columns.iter().map(|&at| self.column(at).concat()).collect();
        let ranges: Vec<_> = values.iter().map(|values| range_of(values).unwrap_or((0.0, 1.0))).collect();
        let usual: Vec<_> = (0..self.count()).step_by(self.count().div_ceil(MOST_DOTS)).collect();
        let divergent: Vec<_> =
            (0..).zip(self.transitions()).filter(|(_, it)| it.diverged).map(|(at, _)| at).collect();
        let mut svg = String::new();
        for (row, across) in (0..columns.len()).flat_map(|row| (0..=row).map(move |across| (row, across))) {
            let counts = histogram(&values[row], ranges[row]);
            let panel = Panel {
                left: 64.0 + PITCH * across as f64,
                top: 28.0 + PITCH * row as f64,
                width: PITCH - 30.0,
                height: PITCH - 44.0,
                x: ranges[across],
                y: if row == across { (0.0, tallest(&counts)) } else { ranges[row] },
            };
            svg += &panel.frame(across == 0 && row > 0);
            if row == across {
                svg += &title(&self.addresses[columns[row]].to_string(), panel.left, panel.top - 8.0);
                svg += &bars(&panel, &counts, COLOURS[0]);
                continue;
            }
            for (draws, colour, opacity) in [(&usual, COLOURS[0], 0.35), (&divergent, "#d00000", 1.0)] {
                let places =
                    draws.iter().map(|&at: &usize| panel.place((values[across][at], values[row][at])));
                let dots: String = places
                    .filter(|(x, y)| (x + y).is_finite())
                    .map(|(x, y)| format!("M{x:.1} {y:.1}h0"))
                    .collect();
                svg += &format!(
                    "<path d=\"{dots}\" stroke=\"{colour}\" stroke-opacity=\"{opacity}\" stroke-width=\"3\" \
                     stroke-linecap=\"round\"/>\n"
                );
            }
        }
        let side = PITCH * columns.len() as f64;
        Ok(document(side + 54.0, side + 10.0, &svg))
    }

    /// An SVG picture of predictions: the density and the distribution function of the `observed` data in black, over
    /// those of the selected columns in 50 of these draws.
    pub fn predictive_plot(&self, selection: &Selection, observed: &[f64]) -> Result<String> {
        let columns = self.selected(selection, 1..=usize::MAX)?;
        if columns.len() != observed.len() {
            let (selected, given) = (columns.len(), observed.len());
            return Err(failure(format_args!(
                "{selected} columns are selected, but {given} values are observed"
            )));
        }
        let Some((least, most)) = range_of(observed).filter(|_| observed.iter().all(|x| x.is_finite()))
        else {
            return Err(failure("the observed values of a plot have to be finite"));
        };
        let rows = self.rows().concat();
        let picked = rows.iter().step_by(rows.len().div_ceil(REPLICATES));
        let mut sets: Vec<Vec<_>> =
            picked.map(|(row, _)| columns.iter().map(|&at| row[at]).collect()).collect();
        // A few wild predictions must not squeeze the data out of sight.
        let mut all = sorted(&sets);
        all.retain(|x| x.abs() < 1e300);
        all.extend(all.is_empty().then_some(least));
        let range = (quantile(&all, 0.002).min(least), quantile(&all, 0.998).max(most));
        sets.push(observed.to_vec());

        let smoothing = bandwidth(&sorted(&sets[sets.len() - 1..]), observed.len());
        let curves: Vec<_> = sets.iter().map(|set| density(set, range, smoothing)).collect();
        let y = (0.0, tallest(curves.iter().flatten()));
        let left = Panel { left: 24.0, top: 28.0, width: 400.0, height: 260.0, x: range, y };
        let right = Panel { left: 476.0, y: (0.0, 1.0), ..left };
        let mut svg = left.frame(false) + &right.frame(true);
        svg += &title("density", left.left, 20.0);
        svg += &title("distribution function", right.left, 20.0);
        for (at, (set, curve)) in sets.iter().zip(curves).enumerate() {
            let (colour, opacity) = if at + 1 == sets.len() { ("black", 1.0) } else { (COLOURS[4], 0.3) };
            svg += &left.line(colour, opacity, grid(range).zip(curve));
            svg += &right.line(colour, opacity, staircase(set, range).into_iter());
        }
        Ok(document(900.0, 320.0, &svg))
    }
}
