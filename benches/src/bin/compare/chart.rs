//! Draws how many times as fast as its peers each problem is, as SVG.

use std::fmt::Write;

const ROW: f64 = 30.0;
const TOP: f64 = 56.0;
/// Where a ratio of 1 is, and how far a doubling goes.
const LEVEL: f64 = 240.0;
const DOUBLING: f64 = 110.0;
const SERIES: [(&str, &str); 2] = [
    ("default, against Enzyme without fast-math", "#8aa4bf"),
    ("fast_math, against the best of Enzyme and JAX", "#1f4e79"),
];

/// Each problem has a ratio for each of the two series.
pub fn speedups(problems: &[(&str, [f64; 2])]) -> String {
    let bottom = TOP + ROW * problems.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='{0}' font-family='sans-serif' font-size='12'>\n\
         <rect width='640' height='{0}' fill='white'/>\n",
        bottom + 44.0
    );
    let mut draw = |element: String| _ = writeln!(svg, "{element}");
    let text = |x: f64, y: f64, anchor: &str, words: &str| {
        format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}'>{words}</text>")
    };
    let bar = |x: f64, y: f64, width: f64, colour: &str| {
        format!("<rect x='{x:.0}' y='{y:.0}' width='{width:.0}' height='11' fill='{colour}'/>")
    };
    for ratio in [0.5, 1.0, 2.0, 4.0, 8.0_f64] {
        let (x, colour) = (LEVEL + DOUBLING * ratio.log2(), if ratio == 1.0 { "black" } else { "#ddd" });
        draw(format!("<path d='M{x} {TOP}V{bottom}' stroke='{colour}'/>"));
        draw(text(x, bottom + 16.0, "middle", &ratio.to_string()));
    }
    draw(text(LEVEL + DOUBLING, bottom + 34.0, "middle", "times as fast as the peer"));
    for (series, (label, colour)) in SERIES.into_iter().enumerate() {
        let y = 12.0 + 18.0 * series as f64;
        draw(bar(LEVEL, y, 11.0, colour) + &text(LEVEL + 16.0, y + 10.0, "start", label));
        for (row, (_, ratios)) in problems.iter().enumerate() {
            let (end, y) = (
                LEVEL + DOUBLING * ratios[series].log2(),
                TOP + ROW * row as f64 + 3.0 + 12.0 * series as f64,
            );
            draw(bar(end.min(LEVEL), y, (end - LEVEL).abs(), colour));
            draw(text(end.max(LEVEL) + 4.0, y + 10.0, "start", &format!("{:.1}", ratios[series])));
        }
    }
    for (row, (problem, _)) in problems.iter().enumerate() {
        draw(text(70.0, TOP + ROW * row as f64 + 19.0, "end", problem));
    }
    svg + "</svg>\n"
}
