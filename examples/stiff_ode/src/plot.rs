//! Draws concentrations over the logarithm of time.

use std::fmt::{Error, Write};

/// The name of each substance, its colour, and what its concentration is multiplied by to be seen.
const SUBSTANCES: [(&str, &str, f64); 3] =
    [("A", "#1f6fb2", 1.0), ("B × 20,000", "#c8541a", 2e4), ("C", "#2c8a4b", 1.0)];

/// Times, and the three concentrations at each.
type Series<'a> = (&'a [f64], &'a [f64]);

fn across(time: f64) -> f64 {
    300.0 + 60.0 * time.log10()
}

fn down(height: f64) -> f64 {
    320.0 - 280.0 * height
}

fn points((times, concentrations): Series, substance: usize) -> impl Iterator<Item = (f64, f64)> {
    let heights = concentrations.chunks(3).map(move |all| all[substance] * SUBSTANCES[substance].2);
    times.iter().zip(heights).map(|(&time, height)| (across(time), down(height)))
}

pub fn draw(fitted: Series, measured: Series) -> Result<String, Error> {
    let mut svg = String::from(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 370" "#);
    svg += r#"font-family="sans-serif" font-size="13" text-anchor="middle">"#;
    svg += r#"<rect width="640" height="370" fill="white"/><path d="M60 40V320H600" fill="none" stroke="gray"/>"#;
    svg += r#"<text x="330" y="362">time</text>"#;
    for decade in -4..=5 {
        writeln!(svg, r#"<text x="{}" y="340">1e{decade}</text>"#, across(10_f64.powi(decade)))?;
    }
    for height in [0.0, 0.5, 1.0] {
        writeln!(svg, r#"<text x="40" y="{}">{height}</text>"#, down(height) + 4.0)?;
    }
    for (substance, (name, colour, _)) in SUBSTANCES.into_iter().enumerate() {
        writeln!(svg, r#"<g fill="{colour}"><text x="{}" y="20">{name}</text>"#, 210 + 120 * substance)?;
        let line: Vec<_> = points(fitted, substance).map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        writeln!(
            svg,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            line.join(" ")
        )?;
        for (x, y) in points(measured, substance) {
            writeln!(svg, r#"<circle cx="{x:.1}" cy="{y:.1}" r="4"/>"#)?;
        }
        svg += "</g>";
    }
    Ok(svg + "</svg>\n")
}
