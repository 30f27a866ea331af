//! Causes of a wrong result that are no arithmetic: the kernel computed another product.

use exactnet_base::Result;
use exactnet_float::Bound;

use crate::Product;
use crate::excess::Real;
use crate::explain::WrongResult;
use crate::product::Stack;

/// Some factor fits any one element, and a lost tail often does.
const LEAST_ELEMENTS: usize = 4;

impl WrongResult<'_> {
    pub fn lost_tail(&self) -> Result<Option<String>> {
        let (product, k) = (self.product, self.product.terms());
        if k == 1 || self.c.len() < LEAST_ELEMENTS {
            return Ok(None);
        }
        // For each number of terms that are kept, the greatest error that it leaves.
        let (ending, mut errors) = (product.ending(&self.fine), vec![0.0; k - 1]);
        for &element in &self.few {
            let whole = product.real(element);
            let mut real = Real { value: whole.bias, remainder: 0.0, ..whole };
            for (error, (a, b)) in errors.iter_mut().zip(product.factors(element)) {
                real.value += a * b;
                *error = ending.error(self.c[element], real).max(*error);
            }
        }
        let best = (1..k).rev().min_by(|a, b| errors[a - 1].total_cmp(&errors[b - 1]));
        let kept = best.expect("there are two terms");
        let scales = product.scales.as_ref().map(|scales| scales.of_first(kept));
        let first = product.part(0..kept, product.result);
        let fits = self.fits(&Product { scales, bias: product.bias.clone(), ..first })?;
        Ok(fits.then(|| format!("only the first {kept} of the {k} terms")))
    }

    pub fn lost_bias(&self) -> Result<Option<String>> {
        let without = Product { bias: None, ..self.product.clone() };
        Ok((self.product.bias.is_some() && self.fits(&without)?).then(|| "no bias".to_owned()))
    }

    pub fn transposition(&self) -> Result<Option<String>> {
        for (name, operand) in [("b", &self.product.b), ("a", &self.product.a)] {
            let (count, rows, columns) = operand.dim();
            let by_columns = || {
                let reshaped = operand.to_shape((count, columns, rows)).expect("the size is kept");
                reshaped.into_owned().permuted_axes([0, 2, 1]).into_shared()
            };
            let by_rows = || {
                let transposed = operand.view().permuted_axes([0, 2, 1]);
                transposed.to_shape(operand.dim()).expect("the size is kept").to_shared()
            };
            let misreadings: Vec<(&dyn Fn() -> Stack, &str)> = match rows == columns {
                true => vec![(&by_columns, "transposed")],
                false => vec![
                    (&by_columns, "transposed in memory: stored by rows, and read by columns"),
                    (&by_rows, "transposed in memory: stored by columns, and read by rows"),
                ],
            };
            for (misread, how) in misreadings {
                let mut product = self.product.clone();
                *(if name == "a" { &mut product.a } else { &mut product.b }) = misread();
                if self.fits(&product)? {
                    return Ok(Some(format!("{name} {how}")));
                }
            }
        }
        Ok(None)
    }

    /// Each element allows a range of factors, and the ranges of all must overlap.
    pub fn constant_factor(&self) -> Result<Option<String>> {
        let ending = self.product.ending(&self.fine);
        let allowed = |result: f64, real: Real| {
            let sum = real.value - real.bias;
            if !(result.is_finite() && sum.is_finite()) {
                return (result.is_finite() != sum.is_finite()).then_some(Bound::EMPTY);
            }
            // The kernel's own errors grow by the factor too, which is roughly this.
            let rough = if sum == 0.0 { 1.0 } else { ((result - real.bias) / sum).abs() };
            let error = self.tolerance * real.scale * rough.max(1.0) + ending.underflow;
            let [below, above] = ending.reach(result).map(|reach| reach + error);
            let [low, high] = [result - below - real.bias, result + above - real.bias];
            match sum {
                0.0 => (low > 0.0 || high < 0.0).then_some(Bound::EMPTY),
                0.0.. => Some(Bound::between(low / sum, high / sum)),
                _ => Some(Bound::between(high / sum, low / sum)),
            }
        };
        let common =
            |a: Bound, b: Bound| Bound::between(a.least.max(b.least), a.greatest.min(b.greatest));
        let of_few = self.few.iter().filter_map(|&it| allowed(self.c[it], self.product.real(it)));
        if self.c.len() < LEAST_ELEMENTS || !of_few.fold(Bound::NUMBERS, common).has_numbers() {
            return Ok(None);
        }
        let mut factors = Bound::NUMBERS;
        for section in self.product.sections() {
            let (part, elements) = self.product.section(&section);
            let c: Vec<f64> = elements.into_iter().map(|it| self.c[it]).collect();
            let all = part.measure_all(&c, self.progress, allowed)?;
            factors = all.into_iter().flatten().fold(factors, common);
        }
        let is_telling = factors.is_finite() && !factors.includes(0.0) && !factors.includes(1.0);
        let shortest = (0..17).find_map(|digits| {
            let middle = 0.5 * (factors.least + factors.greatest);
            format!("{middle:.digits$e}")
                .parse()
                .ok()
                .filter(|&it| is_telling && factors.includes(it))
        });
        Ok(shortest.map(|factor: f64| format!("a constant factor of {factor}")))
    }
}
