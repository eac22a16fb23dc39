//! Places the boxes of a small connected graph: by stress majorisation, and then apart from each other.

/// Across and down.
pub type Point = [f64; 2];

/// An edge, and the length that it should have.
pub struct Spring {
    pub ends: [usize; 2],
    pub length: f64,
}

const ROUNDS: usize = 300;
/// The least room between boxes.
const GAP: f64 = 8.0;
/// Words are wider than high, so the picture is stretched to match.
const STRETCH: f64 = 1.45;

/// The lengths of the shortest paths, `[count][count]`.
fn distances(count: usize, springs: &[Spring]) -> Vec<Vec<f64>> {
    let mut distances = vec![vec![f64::INFINITY; count]; count];
    for &Spring { ends: [a, b], length } in springs {
        (distances[a][b], distances[b][a]) = (length, length);
    }
    for by in 0..count {
        let onward = distances[by].clone();
        for row in &mut distances {
            let there = row[by];
            row.iter_mut().zip(&onward).for_each(|(distance, onward)| *distance = distance.min(there + onward));
        }
    }
    distances
}

/// The middles of boxes of these `widths` and one `height`.
pub fn lay_out(widths: &[f64], height: f64, springs: &[Spring]) -> Vec<Point> {
    let (count, distances) = (widths.len(), distances(widths.len(), springs));
    // A sunflower's seeds: no two start in one place, and the first is in the middle.
    let seed = |at: f64| [(2.4 * at).cos(), (2.4 * at).sin()].map(|part| 40.0 * at.sqrt() * part);
    let mut points: Vec<Point> = (0..count).map(|at| seed(at as f64)).collect();
    for at in (0..ROUNDS).flat_map(|_| 0..count).filter(|_| count > 1) {
        let (mut sum, mut weights) = ([0.0; 2], 0.0);
        for (other, &wanted) in distances[at].iter().enumerate().filter(|&(other, _)| other != at) {
            let away = [0, 1].map(|axis| points[at][axis] - points[other][axis]);
            let (weight, scale) = (wanted.powi(-2), wanted / away[0].hypot(away[1]).max(1e-6));
            sum = [0, 1].map(|axis| sum[axis] + weight * (points[other][axis] + scale * away[axis]));
            weights += weight;
        }
        points[at] = sum.map(|sum| sum / weights);
    }
    points.iter_mut().for_each(|point| point[0] *= STRETCH);
    for _ in 0..ROUNDS {
        if !push_apart(&mut points, widths, height) {
            break;
        }
        points.iter_mut().flatten().for_each(|part| *part *= 1.003);
    }
    points
}

/// Moves each two boxes that overlap apart, the shorter way. Says whether any did.
fn push_apart(points: &mut [Point], widths: &[f64], height: f64) -> bool {
    let mut moved = false;
    for (a, b) in (0..widths.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let away = [0, 1].map(|axis| points[a][axis] - points[b][axis]);
        let overlap = [widths[a].midpoint(widths[b]) + GAP - away[0].abs(), height + GAP - away[1].abs()];
        if overlap.iter().all(|&overlap| overlap > 0.5) {
            let axis = usize::from(overlap[1] < overlap[0]);
            let push = (overlap[axis] / 2.0).copysign(away[axis]);
            (points[a][axis], points[b][axis], moved) = (points[a][axis] + push, points[b][axis] - push, true);
        }
    }
    moved
}
