//! P-values adjusted for how many were looked at. Each comes back in its own place.

use itertools::Itertools;

fn ascending(p_values: &[f64]) -> Vec<usize> {
    (0..p_values.len()).sorted_by(|a, b| p_values[*a].total_cmp(&p_values[*b])).collect()
}

/// Holm (1979): bounds the chance of any false result.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let (mut adjusted, mut floor) = (p_values.to_vec(), 0.0_f64);
    for (rank, index) in ascending(p_values).into_iter().enumerate() {
        floor = floor.max(p_values[index] * (p_values.len() - rank) as f64).min(1.0);
        adjusted[index] = floor;
    }
    adjusted
}

/// Benjamini and Hochberg (1995): bounds the expected share of false results among those called.
pub fn benjamini_hochberg(p_values: &[f64]) -> Vec<f64> {
    let (mut adjusted, mut ceiling) = (p_values.to_vec(), 1.0_f64);
    for (rank, index) in ascending(p_values).into_iter().enumerate().rev() {
        ceiling = ceiling.min(p_values[index] * (p_values.len() as f64 / (rank + 1) as f64));
        adjusted[index] = ceiling;
    }
    adjusted
}
