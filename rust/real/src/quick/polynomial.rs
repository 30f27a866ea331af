#[inline(always)]
pub fn polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + coefficients[index];
    }
    sum
}

/// `1/first!`, `1/(first + step)!` and so on. The factorials are exact.
pub const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut inverses, mut factorial, mut k) = ([1.0; N], 1.0, 1);
    while k <= first + step * (N - 1) {
        factorial *= k as f64;
        if k >= first && (k - first).is_multiple_of(step) {
            inverses[(k - first) / step] = 1.0 / factorial;
        }
        k += 1;
    }
    inverses
}

/// 1, 1/3, 1/5 and so on.
pub const fn odd_inverses<const N: usize>() -> [f64; N] {
    let (mut inverses, mut k) = ([0.0; N], 0);
    while k < N {
        inverses[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    inverses
}
