//! Cutting arrays into parts for threads. Bounds ascend, and part `i` is `bounds[i]..bounds[i + 1]`.

use crate::base::{ArrayBuilder, Result};

/// The parts of `items`, which starts at `bounds[0]`.
pub fn cut<T>(mut items: &mut [T], bounds: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &mut [T]> {
    let mut bounds = bounds.into_iter();
    let mut start = bounds.next().unwrap_or(0);
    bounds.map(move |end| {
        let len = end - std::mem::replace(&mut start, end);
        items.split_off_mut(..len).expect("the bounds lie within the items")
    })
}

/// Bounds of parts of owners that own about `size` items, where owner `i` has `starts[i]..starts[i + 1]`.
pub fn by_load(starts: &[u32], size: usize) -> Vec<usize> {
    let owners = starts.len() - 1;
    let inner = (0..starts[owners]).step_by(size).map(|item| starts.partition_point(|&start| start < item));
    let mut bounds: Vec<usize> = [0].into_iter().chain(inner).chain([owners]).collect();
    bounds.dedup();
    bounds
}

/// An array of `items`, reserved fallibly.
pub fn collect<T: bytemuck::Pod>(items: impl ExactSizeIterator<Item = T>) -> Result<ArrayBuilder<T>> {
    let mut array = ArrayBuilder::zeroed(items.len())?;
    array.iter_mut().zip(items).for_each(|(place, item)| *place = item);
    Ok(array)
}
