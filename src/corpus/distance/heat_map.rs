//! A matrix of distances as a picture.

use super::Distances;
use crate::text::escaped;

/// The colours of 0, 50 and 100.
const COLOURS: [[f64; 3]; 3] = [[255.0, 250.0, 214.0], [96.0, 184.0, 190.0], [20.0, 45.0, 110.0]];
/// Up to this many languages, each cell shows its number.
const NUMBERED: usize = 30;
const MARGIN: f64 = 16.0;
const KEY_WIDTH: f64 = 300.0;

fn colour(distance: f64) -> String {
    let (low, high, part) = if distance < 50.0 { (0, 1, distance / 50.0) } else { (1, 2, distance / 50.0 - 1.0) };
    let [red, green, blue] =
        [0, 1, 2].map(|at| (COLOURS[low][at] + part * (COLOURS[high][at] - COLOURS[low][at])) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Distances {
    /// The heat map, as SVG.
    pub fn svg(&self) -> String {
        let count = self.languages.len();
        let (cell, font) = if count <= NUMBERED { (52.0, 14.0) } else { (12.0, 10.0) };
        let label = 0.66 * font * self.languages.iter().map(|name| name.chars().count()).max().unwrap_or(0) as f64;
        let (left, top, side) = (MARGIN + label + 8.0, MARGIN + 0.75 * label + font, cell * count as f64);
        let (width, height) = (left + f64::max(side + 0.75 * label, KEY_WIDTH) + MARGIN, top + side + 84.0);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" font-family=\"sans-serif\" font-size=\"{font}\">\n\
             <title>Lexical distances</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        );
        let names: Vec<String> = self.languages.iter().map(|name| escaped(name)).collect();
        let middle = |start: f64, index: usize| start + cell * (index as f64 + 0.5);
        for (row, (name, distances)) in names.iter().zip(&self.distances).enumerate() {
            let (x, y, drop) = (middle(left, row), middle(top, row), 0.35 * font);
            svg += &format!("<text x=\"{:.0}\" y=\"{:.0}\" text-anchor=\"end\">{name}</text>\n", left - 8.0, y + drop);
            svg += &format!("<text transform=\"translate({x:.0} {:.0}) rotate(-45)\">{name}</text>\n", top - 6.0);
            for (column, distance) in distances.iter().enumerate() {
                let (x, fill) = (middle(left, column), distance.map_or("#ddd".into(), colour));
                let (corner, size) = ([x - cell / 2.0, y - cell / 2.0], cell - 1.0);
                svg += &format!(
                    "<rect x=\"{:.0}\" y=\"{:.0}\" width=\"{size}\" height=\"{size}\" fill=\"{fill}\"/>",
                    corner[0], corner[1]
                );
                if count <= NUMBERED {
                    let shown = distance.map_or("–".into(), |distance| format!("{distance:.1}"));
                    let ink = if distance.is_some_and(|distance| distance > 64.0) { "white" } else { "black" };
                    let place = format!("x=\"{x:.0}\" y=\"{:.0}\"", y + drop);
                    svg += &format!("<text {place} text-anchor=\"middle\" fill=\"{ink}\">{shown}</text>");
                }
            }
            svg.push('\n');
        }
        let stops =
            [0.0, 50.0, 100.0].map(|at| format!("<stop offset=\"{at}%\" stop-color=\"{}\"/>", colour(at))).concat();
        svg + &format!(
            "<linearGradient id=\"key\">{stops}</linearGradient>\n<g transform=\"translate({left:.0} {:.0})\" font-size=\"12\">\
             <rect width=\"{KEY_WIDTH}\" height=\"12\" fill=\"url(#key)\"/><text y=\"28\">0, the same</text>\
             <text x=\"{KEY_WIDTH}\" y=\"28\" text-anchor=\"end\">100, nothing alike</text>\
             <text y=\"48\" fill=\"#55606e\">Edits per 100 letters, over {} concepts</text></g>\n</svg>\n",
            top + side + 18.0,
            self.concepts
        )
    }
}
