//! The rules of a matrix product of two values.

use exactnet_base::Result;
use exactnet_float::Bound;
use exactnet_graph::{Node, Product};
use exactnet_real::Quick;

use super::tangents::{Tangents, middle, radius, total};
use super::{Joint, Run};
use crate::allowance::{Allowance, MARGIN};
use crate::domains::lines::line::{LARGEST, share_of};
use crate::operations::affine::weights::Sum;

impl Joint for Product {
    fn results(&self, run: &Run, x: &[f64], y: &mut Vec<f64>) -> Result<()> {
        for [a, b] in starts(*self) {
            run.progress.check()?;
            y.push(run.dot(run.precision, |term| (x[b + term], x[a + term])));
        }
        Ok(())
    }

    fn ranges(&self, allowance: &Allowance, node: &Node, x: &[Bound]) -> Vec<Bound> {
        let range =
            |starts| rounded(self, allowance, node, x, starts).map_or(Bound::ANYTHING, |it| it.0);
        starts(*self).map(range).collect()
    }

    fn tangents(&self, allowance: &Allowance, node: &Node, x: &[Bound], tangents: &mut Tangents) {
        let roundings = &allowance.roundings;
        let drift = |x| {
            roundings.conversion_distance(x) + roundings.flushing_distance(roundings.converted(x))
        };
        for [first, second] in starts(*self) {
            let places = (first..).zip(second..second + self.terms);
            let mut error =
                rounded(self, allowance, node, x, [first, second]).map_or(f64::INFINITY, |it| it.1);
            // With the slopes in the middle, only the products of the two distances are left.
            for (a, b) in places.clone().map(|(a, b)| (x[a], x[b])) {
                let moved = drift(a) * (b.magnitude() + drift(b)) + drift(b) * a.magnitude();
                error += (radius(a) * radius(b) + moved) * MARGIN;
            }
            let at = |place: usize| Quick::of(middle(x[place]));
            let at_middle = total(places.clone().map(|(a, b)| at(a).times(&at(b))));
            tangents.push_smooth(
                x,
                at_middle,
                places.flat_map(|(a, b)| [(a, at(b)), (b, at(a))]),
                error,
            );
        }
    }

    fn is_curved(&self) -> bool {
        true
    }
}

/// For each result, where its two rows of factors start.
fn starts(Product { matrices, rows, columns, terms }: Product) -> impl Iterator<Item = [usize; 2]> {
    (0..matrices * rows).flat_map(move |row| {
        let first_column = matrices * rows + row / rows * columns;
        (first_column..first_column + columns).map(move |column| [row * terms, column * terms])
    })
}

/// One result, and how far it can be from the exact sum of the products that the execution sees.
fn rounded(
    product: &Product,
    allowance: &Allowance,
    node: &Node,
    x: &[Bound],
    starts: [usize; 2],
) -> Option<(Bound, f64)> {
    let (roundings, terms) = (&allowance.roundings, product.terms);
    let [a, b] = starts.map(|start| x[start..][..terms].iter().map(|&x| roundings.operand(x)));
    let is_in_reach = |x: Bound| x.is_finite() && x.magnitude() <= LARGEST;
    a.clone().chain(b.clone()).all(is_in_reach).then_some(())?;
    Sum::of_products(a.zip(b), roundings, share_of(terms)).rounded(allowance, node, 0)
}
