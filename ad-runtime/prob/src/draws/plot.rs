//! Density and trace plots as SVG, and the parts that every plot is made of.

use super::Draws;
use super::diagnostics::{quantile, sorted, variance};
use crate::choices::Selection;
use crate::error::{ErrorKind, ModelError, Result};
use std::ops::RangeInclusive;

pub const MOST_ROWS: usize = 200;
pub const ROW: f64 = 150.0;
pub const HEIGHT: f64 = 96.0;
/// The points along a density, and the stretches that a long chain is reduced to.
const RESOLUTION: usize = 240;
/// Okabe and Ito's colours, which stay distinct under colour blindness.
pub const COLOURS: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];

pub type Range = (f64, f64);

pub struct Panel {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub x: Range,
    pub y: Range,
}

/// Round numbers in the range, with their labels.
fn ticks((low, high): Range) -> impl Iterator<Item = (f64, String)> {
    let unit = 10.0_f64.powf(((high - low) / 5.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].iter().map(|n| n * unit).find(|step| high - low <= 5.0 * step).unwrap_or(10.0 * unit);
    let label = move |x: f64| match step.log10().floor() {
        place @ -5.0..5.0 if x.abs() < 1e7 => format!("{x:.*}", (-place).max(0.0) as usize),
        place => format!("{x:.*e}", (x.abs().log10().floor() - place).clamp(0.0, 6.0) as usize),
    };
    let multiples = (0..6).map(move |n| ((low / step).ceil() + f64::from(n)) * step);
    multiples.filter(move |&x| x <= high).map(move |x| (x, label(x)))
}

impl Panel {
    pub fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let share = |at: f64, (low, high): Range| (at - low) / (high - low);
        (self.left + self.width * share(x, self.x), self.top + self.height * (1.0 - share(y, self.y)))
    }

    pub fn frame(&self, has_scale: bool) -> String {
        let Self { left, top, width, height, .. } = self;
        let mut svg = format!(
            r##"<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="none" stroke="#bbb"/>"##
        );
        for (x, label) in ticks(self.x) {
            let (x, y) = self.place((x, self.y.0));
            svg += &format!(r##"<path d="M{x:.1} {y:.1}v4" stroke="#bbb"/>"##);
            svg += &format!(r#"<text x="{x:.1}" y="{:.1}" text-anchor="middle">{label}</text>"#, y + 16.0);
        }
        for (y, label) in ticks(self.y).filter(|_| has_scale) {
            let (x, y) = self.place((self.x.0, y));
            svg +=
                &format!(r#"<text x="{:.1}" y="{:.1}" text-anchor="end">{label}</text>"#, x - 5.0, y + 4.0);
        }
        svg + "\n"
    }

    pub fn line(&self, colour: &str, opacity: f64, points: impl Iterator<Item = (f64, f64)>) -> String {
        let points = points.filter(|(_, y)| y.is_finite()).map(|point| self.place(point));
        let points: Vec<_> = points.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        let points = points.join(" ");
        format!(r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-opacity="{opacity}"/>"#)
            + "\n"
    }
}

/// A Gaussian kernel estimate on a grid, mirrored at both ends so that it does not sag at a boundary.
pub fn density(chain: &[f64], (low, high): Range, bandwidth: f64) -> Vec<f64> {
    let cells = (RESOLUTION - 1) as f64;
    let mut counts = [0.0; RESOLUTION];
    for x in chain.iter().filter(|x| (low..=high).contains(x)) {
        counts[((x - low) / (high - low) * cells).round() as usize] += 1.0;
    }
    let width = (bandwidth / (high - low) * cells).max(1.0);
    let bump = |distance: f64| (-0.5 * (distance / width).powi(2)).exp();
    let smoothed = |at: f64| {
        let occupied = counts.iter().enumerate().filter(|(_, count)| **count > 0.0);
        let images = |cell: f64| bump(at - cell) + bump(at + cell) + bump(2.0 * cells - at - cell);
        occupied.map(|(cell, count)| count * images(cell as f64)).sum()
    };
    (0..RESOLUTION).map(|at| smoothed(at as f64)).collect()
}

/// The lowest and the highest draw of each stretch, in their order, which is all that the eye could see.
fn envelope(chain: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    let stretch = chain.len().div_ceil(RESOLUTION);
    chain.chunks(stretch).enumerate().flat_map(move |(at, draws)| {
        let order = |a: &usize, b: &usize| draws[*a].total_cmp(&draws[*b]);
        let finite = || (0..draws.len()).filter(|&at| draws[at].is_finite());
        let mut ends: Vec<_> = finite().min_by(order).into_iter().chain(finite().max_by(order)).collect();
        ends.sort_unstable();
        ends.dedup();
        ends.into_iter().map(move |end| ((at * stretch + end) as f64, draws[end]))
    })
}

/// The points at which [`density`] is given.
pub fn grid((low, high): Range) -> impl Iterator<Item = f64> {
    (0..).map(move |at| low + (high - low) * f64::from(at) / (RESOLUTION - 1) as f64)
}

/// Silverman's rule, for `len` draws that are like the `sorted` ones.
pub fn bandwidth(sorted: &[f64], len: usize) -> f64 {
    let spread = ((quantile(sorted, 0.75) - quantile(sorted, 0.25)) / 1.34).min(variance(sorted).sqrt());
    0.9 * spread * (len as f64).powf(-0.2)
}

/// One that holds those of `values` that can be drawn, and is never a point.
pub fn range_of(values: &[f64]) -> Option<Range> {
    let drawable = || values.iter().copied().filter(|x| x.abs() < 1e300);
    let (low, high) = drawable().reduce(f64::min).zip(drawable().reduce(f64::max))?;
    let margin = if low == high { 0.5 * low.abs().max(1.0) } else { 0.0 };
    Some((low - margin, high + margin))
}

pub fn title(text: &str, x: f64, y: f64) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(r#"<text x="{x}" y="{y}" font-size="13" font-weight="bold">{text}</text>"#)
}

pub fn document(width: f64, height: f64, body: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#333\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{body}</svg>\n"
    )
}

impl Draws {
    /// The selected columns, of which there has to be a number in `allowed`.
    pub(super) fn selected(
        &self,
        selection: &Selection,
        allowed: RangeInclusive<usize>,
    ) -> Result<Vec<usize>> {
        if let Some(address) = selection.unmatched(self.addresses.iter()) {
            return Err(ModelError::unknown(address, "selected", self.addresses.iter()));
        }
        let rows: Vec<_> =
            (0..self.addresses.len()).filter(|&at| selection.contains(&self.addresses[at])).collect();
        if !allowed.contains(&rows.len()) {
            let (least, most) = allowed.into_inner();
            let message =
                format_args!("a plot has {least} to {most} rows, but {} columns are selected", rows.len());
            return Err(ModelError::new(ErrorKind::Inference, message));
        }
        Ok(rows)
    }

    /// An SVG picture with a row for each selected column, up to 200: each chain's density, and its trace.
    ///
    /// Divergent draws are marked under the trace.
    pub fn plot(&self, selection: &Selection) -> Result<String> {
        let rows = self.selected(selection, 1..=MOST_ROWS)?;
        let height = ROW * rows.len() as f64;
        let rows: String =
            rows.iter().enumerate().map(|(row, &at)| self.plot_row(at, ROW * row as f64 + 28.0)).collect();
        Ok(document(900.0, height, &rows))
    }

    fn plot_row(&self, column: usize, top: f64) -> String {
        let chains = self.column(column);
        let mut svg = title(&self.addresses[column].to_string(), 24.0, top - 8.0);
        let mut all = sorted(&chains);
        all.retain(|x| x.abs() < 1e300);
        let Some(range) = range_of(&all) else { return svg };
        let len = chains[0].len();
        let colour = |chain: usize| COLOURS[chain % COLOURS.len()];

        let smoothing = bandwidth(&all, len);
        let curves: Vec<_> = chains.iter().map(|chain| density(chain, range, smoothing)).collect();
        let peak = curves.iter().flatten().copied().fold(0.0, f64::max);
        let panel = Panel { left: 24.0, top, width: 320.0, height: HEIGHT, x: range, y: (0.0, 1.05 * peak) };
        svg += &panel.frame(false);
        svg.extend(
            curves
                .into_iter()
                .enumerate()
                .map(|(chain, curve)| panel.line(colour(chain), 0.9, grid(range).zip(curve))),
        );

        let panel = Panel { left: 416.0, top, width: 460.0, height: HEIGHT, x: (0.0, len as f64), y: range };
        svg += &panel.frame(true);
        svg.extend(chains.iter().enumerate().map(|(at, chain)| panel.line(colour(at), 0.5, envelope(chain))));
        let transitions = self.chains.iter().flat_map(|chain| chain.transitions.iter().enumerate());
        for (draw, _) in transitions.filter(|(_, transition)| transition.diverged) {
            let (x, y) = panel.place((draw as f64, range.0));
            svg += &format!(r#"<path d="M{x:.1} {y:.1}v-8" stroke="black"/>"#);
        }
        svg
    }
}
