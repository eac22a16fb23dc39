//! The learning curve, as SVG.

use lugha::base::ticks;
use lugha::text::escaped;

use super::Point;

const TRAIN_COLOUR: &str = "#8a8f98";
const DEV_COLOUR: &str = "#0b62a4";

/// Draws `points`, of which there is at least one, in the unit `measure`.
pub fn svg(points: &[Point], measure: &str) -> String {
    // The first training loss is a mean that starts from ignorance, and would flatten the rest.
    let trained = &points[usize::from(points.len() > 2)..];
    let values = || points.iter().map(|point| point.dev).chain(trained.iter().map(|point| point.train));
    let across = ticks(0.0, points[points.len() - 1].epochs, 0.01);
    let up = ticks(values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max), 0.01);
    let share = |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let (x, y) = (|epochs| 60.0 + 670.0 * share(&across, epochs), |value| 350.0 - 300.0 * share(&up, value));
    let label = |tick: f64| (tick * 100.0).round() / 100.0;

    let mut svg = String::from(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 400\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <title>Learning curve</title>\n<rect width=\"760\" height=\"400\" fill=\"white\"/>\n",
    );
    for &tick in &up {
        let (y, tick) = (y(tick), label(tick));
        svg += &format!("<line x1=\"60\" x2=\"730\" y1=\"{y:.1}\" y2=\"{y:.1}\" stroke=\"#e2e4e8\"/>");
        svg += &format!("<text x=\"52\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{tick}</text>\n");
    }
    for &tick in &across {
        svg += &format!("<text x=\"{:.1}\" y=\"369\" text-anchor=\"middle\">{}</text>\n", x(tick), label(tick));
    }
    let mut line = |points: &[Point], value: fn(&Point) -> f64, colour: &str| {
        let mut corners = String::new();
        for (x, y) in points.iter().map(|point| (x(point.epochs), y(value(point)))) {
            corners += &format!("{x:.1},{y:.1} ");
            svg += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2.5\" fill=\"{colour}\"/>");
        }
        svg += &format!("\n<polyline points=\"{corners}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n");
    };
    line(trained, |point| point.train, TRAIN_COLOUR);
    line(points, |point| point.dev, DEV_COLOUR);
    let best = points.iter().fold(&points[0], |best, point| if point.dev < best.dev { point } else { best });
    svg + &format!(
        "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"6\" fill=\"none\" stroke=\"{DEV_COLOUR}\"/>\n\
         <text x=\"60\" y=\"28\" font-weight=\"bold\">Best: {:.4} {}, at epoch {:.1}</text>\n\
         <text x=\"730\" y=\"28\" text-anchor=\"end\"><tspan fill=\"{DEV_COLOUR}\">● Dev</tspan> \
         <tspan dx=\"12\" fill=\"{TRAIN_COLOUR}\">● Train, with dropout</tspan></text>\n\
         <text x=\"395\" y=\"390\" text-anchor=\"middle\">Epoch</text>\n</svg>\n",
        x(best.epochs),
        y(best.dev),
        best.dev,
        escaped(measure),
        best.epochs,
    )
}
