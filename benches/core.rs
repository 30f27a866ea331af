//! `cargo bench`: each back end beside the softfloat, activation tables, and the main job.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use exactnet::{
    Activation, Backend, Execution, Format, Function, Layer, Matrix, Network, Order, Progress,
    Scope, Table,
};
use rand_core::RngCore;
use rand_pcg::Pcg64;

/// Values of the format between −1 and 1.
fn random_values(format: &Format, count: usize) -> Vec<f64> {
    let mut random = Pcg64::new(count as u128, 0);
    (0..count)
        .map(|_| format.round(f64::from(random.next_u32() as i32) / f64::from(i32::MAX)))
        .collect()
}

fn dense_layer(criterion: &mut Criterion) {
    const SIDE: usize = 256;
    let progress = Progress::default();
    let mut group = criterion.benchmark_group("layer");
    group.sample_size(10).throughput(Throughput::Elements(SIDE.pow(3) as u64));
    for name in ["float16", "bfloat16", "float32", "float8_e4m3"] {
        let format: Format = name.parse().unwrap();
        let layer =
            Layer::dense(SIDE, &random_values(&format, SIDE * SIDE), &random_values(&format, SIDE));
        let relu = Activation::correctly_rounded(Function::Relu, format, &progress).unwrap();
        let network = Network::new(vec![layer.unwrap()], relu).unwrap();
        let inputs = Matrix::new(random_values(&format, SIDE * SIDE), SIDE).unwrap();
        let runs = Backend::available().into_iter().map(|backend| (backend, Order::LeftToRight));
        for (backend, order) in runs.chain([(Backend::fastest(), Order::Pairwise)]) {
            let id = format!("{name}/{backend}/{order}");
            let execution = Execution::paper(order);
            group.bench_function(id, |bench| {
                bench.iter(|| network.evaluate(&inputs, &execution, 0, backend, &progress).unwrap())
            });
        }
    }
}

fn tables(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("table");
    group.sample_size(10);
    for function in [Function::Sigmoid, Function::Gelu, Function::Sin] {
        let tabulate =
            || Activation::correctly_rounded(function, Format::FLOAT16, &Progress::default());
        group.bench_function(function.to_string(), |bench| bench.iter(tabulate));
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
    let backend = Backend::fastest();
    let construct = || {
        exactnet::construct(&table, &gelu, &Scope::PORTABLE, exactnet::Layout::Sparse, &progress)
            .unwrap()
    };
    let network = construct();

    let mut group = criterion.benchmark_group("whole-float16");
    group.sample_size(10);
    group.bench_function("construct", |bench| bench.iter(construct));
    group.bench_function("verify", |bench| {
        bench.iter(|| exactnet::verify(&network, &table, &Scope::PORTABLE, &progress))
    });
    group.bench_function("evaluate", |bench| {
        bench.iter(|| network.evaluate(&table.inputs, &Execution::default(), 0, backend, &progress))
    });
}

criterion_group!(benches, dense_layer, tables, whole_float16);
criterion_main!(benches);
