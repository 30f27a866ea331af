//! Tests that are `#[ignore]`d belong to the slow tier.

mod apfloat;
mod backends;
mod bounds;
mod brackets;
mod formats;
mod text;

use exactnet_float::{Format, Overflow};

/// The sign of a zero counts, and all NaNs are alike.
fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn named(name: &str) -> Format {
    name.parse().unwrap()
}

/// One of each encoding and overflow rule.
fn small_formats() -> Vec<Format> {
    let names = ["e5m2", "ieee_e2m3", "e4m3fn", "e5m2fnuz", "e4m3b11fnuz", "e3m2fn"];
    let saturating = Format::new(4, 3, named("e4m3fn").encoding(), Overflow::Saturate).unwrap();
    names.map(named).into_iter().chain([saturating]).collect()
}
