//! The learning curve, as SVG: a chart of the losses and, if there are scores, one of those under it.

use lugha::base::ticks;
use lugha::text::escaped;

use super::Point;

const TRAIN_COLOUR: &str = "#8a8f98";
const DEV_COLOUR: &str = "#0b62a4";
const HEIGHT: usize = 400;

/// Epochs with a value for each.
type Line = Vec<(f64, f64)>;

/// `best` is the place in `dev` of the point to ring.
fn chart(train: &Line, dev: &Line, best: usize, title: &str) -> String {
    let values = || dev.iter().chain(train).map(|point| point.1);
    let across = ticks(0.0, dev[dev.len() - 1].0, 0.01);
    let up = ticks(values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max), 0.01);
    let share = |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let (x, y) = (|epochs| 60.0 + 670.0 * share(&across, epochs), |value| 350.0 - 300.0 * share(&up, value));
    let label = |tick: f64| (tick * 100.0).round() / 100.0;

    let mut svg = String::new();
    for &tick in &up {
        let (y, tick) = (y(tick), label(tick));
        svg += &format!("<line x1=\"60\" x2=\"730\" y1=\"{y:.1}\" y2=\"{y:.1}\" stroke=\"#e2e4e8\"/>");
        svg += &format!("<text x=\"52\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{tick}</text>\n");
    }
    for &tick in &across {
        svg += &format!("<text x=\"{:.1}\" y=\"369\" text-anchor=\"middle\">{}</text>\n", x(tick), label(tick));
    }
    for (line, colour) in [(train, TRAIN_COLOUR), (dev, DEV_COLOUR)] {
        let mut corners = String::new();
        for (x, y) in line.iter().map(|point| (x(point.0), y(point.1))) {
            corners += &format!("{x:.1},{y:.1} ");
            svg += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2.5\" fill=\"{colour}\"/>");
        }
        svg += &format!("\n<polyline points=\"{corners}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n");
    }
    svg + &format!(
        "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"6\" fill=\"none\" stroke=\"{DEV_COLOUR}\"/>\n\
         <text x=\"60\" y=\"28\" font-weight=\"bold\">{}</text>\n\
         <text x=\"395\" y=\"390\" text-anchor=\"middle\">Epoch</text>\n",
        x(dev[best].0),
        y(dev[best].1),
        escaped(title),
    )
}

/// Draws `points`, of which there is at least one. Their losses are in the unit `measure`.
pub fn svg(points: &[Point], measure: &str) -> String {
    let line = |points: &[Point], value: fn(&Point) -> Option<f64>| -> Line {
        points.iter().filter_map(|point| Some((point.epochs, value(point)?))).collect()
    };
    let mut train = line(points, |point| point.train);
    // The first training loss is a mean that starts from ignorance, and would flatten the rest.
    train.drain(..usize::from(train.len() > 2));
    let dev = line(points, |point| Some(point.dev));
    let scores = line(points, |point| Some(point.score?.percent));
    let best = (0..points.len()).min_by(|&a, &b| points[a].compare(&points[b])).unwrap_or(0);
    let title = format!("Best: {}, at epoch {:.1}", points[best].result(measure), points[best].epochs);
    let (charts, height) = match scores.is_empty() {
        true => (chart(&train, &dev, best, &title), HEIGHT),
        false => {
            let losses = chart(&train, &dev, best, &format!("Loss in {measure}"));
            let scores = chart(&Line::new(), &scores, best, &title);
            (format!("{losses}<g transform=\"translate(0 {HEIGHT})\">\n{scores}</g>\n"), 2 * HEIGHT)
        }
    };
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 {height}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <title>Learning curve</title>\n<rect width=\"760\" height=\"{height}\" fill=\"white\"/>\n{charts}\
         <text x=\"730\" y=\"28\" text-anchor=\"end\"><tspan fill=\"{DEV_COLOUR}\">● Dev</tspan> \
         <tspan dx=\"12\" fill=\"{TRAIN_COLOUR}\">● Train, with dropout</tspan></text>\n</svg>\n"
    )
}
