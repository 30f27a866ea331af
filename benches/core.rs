//! `cargo bench`: each back end beside the softfloat, the kernels of other arithmetics, activation
//! tables, the main job, linear bounds, matrix products and long sums.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use exactnet::{
    Activation, Backend, Bound, Execution, Format, Freedom, Function, Layer, Layout, Matrix,
    Network, Order, Product, Progress, RealFunction, Rounding, Scope, Standard, Sum, Table,
};
use exactnet_base::Random;
use ndarray::Array3;

/// Values of the format between −1 and 1.
fn random_values(format: &Format, count: usize) -> Vec<f64> {
    let mut random = Random::new(count as u64);
    (0..count).map(|_| format.round(2.0 * random.fraction() - 1.0)).collect()
}

const SIDE: usize = 256;

/// A ReLU network with layers of these widths, whose values stay near 1.
fn perceptron(format: Format, widths: &[usize]) -> Network {
    let layer = |(index, sides): (usize, &[usize])| {
        let (inputs, outputs) = (sides[0], sides[1]);
        let values = random_values(&format, (inputs + 1) * outputs + index);
        let scaled: Vec<f64> =
            values.iter().map(|x| format.round(x * (6.0 / inputs as f64).sqrt())).collect();
        Layer::dense(inputs, &scaled[..inputs * outputs], &scaled[inputs * outputs..][..outputs])
            .unwrap()
    };
    let relu = Activation::correctly_rounded(Function::Relu, format, &Progress::default()).unwrap();
    Network::new(widths.windows(2).enumerate().map(layer).collect(), relu).unwrap()
}

fn layers(criterion: &mut Criterion, title: &str, runs: Vec<(Format, Backend, String, Execution)>) {
    let progress = Progress::default();
    let mut group = criterion.benchmark_group(title);
    group.sample_size(10).throughput(Throughput::Elements(SIDE.pow(3) as u64));
    for (format, backend, label, execution) in runs {
        let network = perceptron(format, &[SIDE, SIDE]);
        let inputs = Matrix::new(random_values(&format, SIDE * SIDE), SIDE).unwrap();
        group.bench_function(format!("{format}/{backend}/{label}"), |bench| {
            bench.iter(|| {
                exactnet::evaluate(
                    &network,
                    &inputs,
                    &execution.clone().into(),
                    0,
                    backend,
                    &progress,
                )
                .unwrap()
            })
        });
    }
}

fn back_ends(criterion: &mut Criterion) {
    let mut runs = Vec::new();
    for name in ["float16", "bfloat16", "float32", "float8_e4m3"] {
        let each = Backend::available().into_iter().map(|backend| (backend, Order::LeftToRight));
        for (backend, order) in each.chain([(Backend::fastest(), Order::Pairwise)]) {
            runs.push((name.parse().unwrap(), backend, order.to_string(), Execution::paper(order)));
        }
    }
    layers(criterion, "layer", runs);
}

fn arithmetics(criterion: &mut Criterion) {
    let plain = Execution::default;
    let wide = Execution { accumulator: Some(Format::FLOAT32), ..plain() };
    let h100 = Execution { engine: Some("h100".parse().unwrap()), ..plain() };
    let executions = [
        ("plain", plain()),
        ("fma", Execution { fma: true, ..plain() }),
        ("flushing", Execution { flush_subnormals: true, ..plain() }),
        ("up", Execution { rounding: Rounding::Up, ..plain() }),
        ("nearest-away", Execution { rounding: Rounding::NearestAway, ..plain() }),
        ("odd", Execution { rounding: Rounding::Odd, ..plain() }),
        ("split-in-float32", Execution { narrow_every: 64.try_into().ok(), ..wide.clone() }),
        ("h100-flushing", Execution { flush_subnormals: true, ..h100.clone() }),
        ("in-float32", wide),
        ("in-float64", Execution { accumulator: Some(Format::FLOAT64), ..plain() }),
        ("h100", h100),
    ];
    let run = |(label, execution): (&str, _)| {
        (Format::FLOAT16, Backend::fastest(), label.to_owned(), execution)
    };
    layers(criterion, "arithmetic", executions.map(run).into());
}

fn linear_bounds(criterion: &mut Criterion) {
    let (format, progress, scope) = (Format::FLOAT32, Progress::default(), Scope::PORTABLE);
    let network = perceptron(format, &[5, 50, 50, 50, 50, 50, 50, 5]);
    let points = Matrix::new(random_values(&format, 5 * 64), 5).unwrap();
    let mut group = criterion.benchmark_group("trained");
    group.sample_size(10);
    group.bench_function("classes", |bench| {
        bench.iter(|| exactnet::verify_classes(&network, &points, &scope, &progress).unwrap())
    });
    group.bench_function("box", |bench| {
        bench.iter(|| {
            exactnet::box_bounds(&network, &[Bound::within(0.1); 5], &scope, &progress).unwrap()
        })
    });
}

fn matrix_products(criterion: &mut Criterion) {
    let (format, progress) = (Format::FLOAT16, Progress::default());
    let square =
        Array3::from_shape_vec((1, SIDE, SIDE), random_values(&format, SIDE * SIDE)).unwrap();
    let times_square = |a| Product::new([a, square.clone()], None, format, format).unwrap();
    let mut infinite = square.clone();
    (0..SIDE).for_each(|row| infinite[[0, row, row]] = f64::INFINITY);
    let (product, infinite) = (times_square(square.clone()), times_square(infinite));
    let h100 = Execution { engine: Some("h100".parse().unwrap()), ..Execution::default() };
    let scope = product.usual_scope();
    let mut group = criterion.benchmark_group("matmul");
    group.sample_size(10).throughput(Throughput::Elements(SIDE.pow(3) as u64));
    group.bench_function("h100", |bench| {
        bench.iter(|| product.evaluate(&h100, Backend::fastest(), &progress).unwrap())
    });
    group.bench_function("bounds", |bench| {
        bench.iter(|| product.bounds(&scope, &progress).unwrap())
    });
    group.bench_function("bounds-with-infinities", |bench| {
        bench.iter(|| infinite.bounds(&scope, &progress).unwrap())
    });
    let result = product.evaluate(&h100, Backend::fastest(), &progress).unwrap();
    let standard = Standard { scope: &scope, expected: None, most_excess: 4.0 };
    group.bench_function("judge", |bench| {
        bench.iter(|| product.judge(&result, &standard, false, &progress).unwrap())
    });
}

fn long_sums(criterion: &mut Criterion) {
    let (format, progress) = (Format::FLOAT32, Progress::default());
    let sum = Sum::new(&random_values(&format, 100_000), None, None, format).unwrap();
    criterion.benchmark_group("sum").sample_size(10).bench_function("estimate", |bench| {
        bench.iter(|| sum.estimate(&Scope::ANY_ORDER, &progress).unwrap())
    });
}

fn tables(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("table");
    group.sample_size(10);
    for name in ["sigmoid", "gelu", "sin", "softplus", "x * sigmoid(1.702 * x)", "log(cosh(x))"] {
        let function: RealFunction = name.parse().unwrap();
        let tabulate = || {
            Activation::correctly_rounded(function.clone(), Format::FLOAT16, &Progress::default())
                .unwrap()
        };
        group.bench_function(name, |bench| bench.iter(tabulate));
    }
}

fn whole_float16(criterion: &mut Criterion) {
    let (format, progress) = (Format::FLOAT16, Progress::default());
    let x: Vec<f64> =
        format.ranks_between(f64::MIN, f64::MAX).map(|rank| format.at_rank(rank)).collect();
    let y = random_values(&format, x.len());
    let table =
        Table::new(Matrix::new(x, 1).unwrap(), Matrix::new(y, 1).unwrap(), &format).unwrap();
    let gelu = Activation::correctly_rounded(Function::Gelu, format, &progress).unwrap();
    let (backend, plan) = (Backend::fastest(), Execution::default().into());
    let scopes =
        [("portable", Scope::PORTABLE), ("hardware", Scope::PORTABLE.with(Freedom::Engines))];

    let mut group = criterion.benchmark_group("whole-float16");
    group.sample_size(10);
    for (label, layout) in [("sparse", Layout::Sparse), ("compact", Layout::Compact)] {
        let construct =
            |scope| exactnet::construct(&table, &gelu, scope, layout, &progress).unwrap();
        group.bench_function(format!("{label}/construct"), |bench| {
            bench.iter(|| construct(&scopes[0].1))
        });
        let network = construct(&scopes[1].1);
        for (name, scope) in &scopes {
            group.bench_function(format!("{label}/verify/{name}"), |bench| {
                bench.iter(|| exactnet::verify(&network, &table, scope, &progress))
            });
        }
        group.bench_function(format!("{label}/evaluate"), |bench| {
            bench.iter(|| exactnet::evaluate(&network, &table.inputs, &plan, 0, backend, &progress))
        });
    }
}

fn growing_tables(criterion: &mut Criterion) {
    let (format, progress, scope) = (Format::FLOAT32, Progress::default(), Scope::PORTABLE);
    let relu = Activation::correctly_rounded(Function::Relu, format, &progress).unwrap();
    let (backend, plan) = (Backend::fastest(), Execution::default().into());
    let mut group = criterion.benchmark_group("rows");
    group.sample_size(10);
    for rows in [10_000, 100_000] {
        let x = Matrix::new((0..rows as u32).map(f64::from).collect(), 1).unwrap();
        let y = Matrix::new(random_values(&format, rows), 1).unwrap();
        let table = Table::new(x, y, &format).unwrap();
        let network =
            exactnet::construct(&table, &relu, &scope, Layout::Sparse, &progress).unwrap();
        group.bench_function(format!("verify/{rows}"), |bench| {
            bench.iter(|| exactnet::verify(&network, &table, &scope, &progress))
        });
        group.bench_function(format!("evaluate/{rows}"), |bench| {
            bench.iter(|| exactnet::evaluate(&network, &table.inputs, &plan, 0, backend, &progress))
        });
    }
}

criterion_group!(
    benches,
    back_ends,
    arithmetics,
    tables,
    whole_float16,
    growing_tables,
    linear_bounds,
    matrix_products,
    long_sums
);
criterion_main!(benches);
