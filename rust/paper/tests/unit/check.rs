//! The checks accept what the constructor finds, and reject each kind of damage to it.

use exactnet_activation::{Activation, Function};
use exactnet_base::Progress;
use exactnet_construct::{Blueprint, Designer, Feature, Leaf};
use exactnet_float::{Bound, Format};
use exactnet_graph::{Layer, Matrix, Table};

use super::{Cells, Parts, all_targets};

const FORMAT: Format = Format::FLOAT8_E5M2;

fn rounded(function: Function) -> Activation {
    Activation::correctly_rounded(function, FORMAT, &Progress::default()).unwrap()
}

/// Whether the cells enclose the results, distinguish the points, and have a leaf for each.
fn check_cells(damage: impl Fn(&mut Vec<Feature>, &mut Vec<Leaf>)) -> [bool; 3] {
    let (relu, progress) = (&rounded(Function::Relu), &Progress::default());
    let column = || Matrix::new(vec![-3.0, -0.5, 0.0, 1.0, 1.25, 8.0], 1).unwrap();
    let (table, targets) = (&Table::new(column(), column(), &FORMAT).unwrap(), &all_targets(relu));
    let designer = Designer::new(relu, targets, progress).unwrap();
    let (mut features, mut leaves) = designer.leaves(table).unwrap();
    damage(&mut features, &mut leaves);
    let cells = Cells { table, features: &features, progress };
    [
        cells.enclose(relu, FORMAT.finite()).unwrap(),
        cells.distinguish(),
        cells.isolate(&leaves).unwrap(),
    ]
}

#[test]
fn damaged_features_and_leaves_are_rejected() {
    assert_eq!(check_cells(|_, _| {}), [true; 3]);
    assert_eq!(check_cells(|features, _| features[0].step.weight *= 2.0), [false, true, true]);
    assert_eq!(
        check_cells(|features, _| features[0].cells.fill(FORMAT.finite())),
        [false, true, true]
    );
    let overflowing = |features: &mut Vec<Feature>, _: &mut _| {
        features[0].cells.last_mut().unwrap().greatest = f64::INFINITY;
    };
    assert_eq!(check_cells(overflowing), [false, true, true]);
    let joined = |features: &mut Vec<Feature>, _: &mut _| {
        features.iter_mut().for_each(|it| it.cell_of[3] = it.cell_of[4]);
    };
    assert_eq!(check_cells(joined), [false; 3]);
    assert_eq!(check_cells(|_, leaves| _ = leaves.pop()), [true, true, false]);
    assert_eq!(check_cells(|_, leaves| _ = leaves[2].conditions.pop()), [true, true, false]);
    assert_eq!(check_cells(|_, leaves| leaves[0].conditions[0].side ^= 1), [true, true, false]);
}

fn check_parts(activation: &Activation, damage: impl Fn(&mut Blueprint)) -> bool {
    let (targets, progress) = (&all_targets(activation), &Progress::default());
    let cuts = &[[Bound::between(0.0, 0.25), Bound::between(0.5, 1.0)]];
    let mut blueprint =
        Designer::new(activation, targets, progress).unwrap().blueprint(cuts, 2).unwrap();
    damage(&mut blueprint);
    Parts { blueprint: &blueprint, activation, progress }.serve(cuts, 2, targets).unwrap()
}

/// The layer with one weight set to zero.
fn without(layer: &Layer, weight: usize) -> Layer {
    let mut data = layer.data().to_vec();
    data[weight] = 0.0;
    Layer::sparse(layer.inputs(), layer.indptr(), layer.indices(), &data, layer.bias()).unwrap()
}

#[test]
fn damaged_parts_are_rejected() {
    for activation in &[Function::Relu, Function::Sigmoid].map(rounded) {
        assert!(check_parts(activation, |_| {}));
        assert!(!check_parts(activation, |it| it.signal *= 2.0));
        assert!(!check_parts(activation, |it| it.chains.clear()));
        assert!(!check_parts(activation, |it| it.chains[0].below ^= 1));
        assert!(!check_parts(activation, |it| it.chains[0].first.weight = 0.0));
        assert!(!check_parts(activation, |it| it.funnels[0][0] = without(&it.funnels[0][0], 0)));
        assert!(!check_parts(activation, |it| it.selector[0] = without(&it.selector[0], 1)));
        assert!(!check_parts(activation, |it| it.selector.clear()));
        assert!(!check_parts(activation, |it| it.levels[0] *= 2.0));
        assert!(!check_parts(activation, |it| it.outputs = without(&it.outputs, 17)));
    }
}

/// The chain alone recovers from the infinity, but in a network a zero weight makes it NaN.
#[test]
fn a_hidden_infinity_is_rejected() {
    let relu = &rounded(Function::Relu);
    let detour = |weight: f64| {
        move |it: &mut Blueprint| {
            let neuron =
                |inputs, weight, bias| Layer::dense(inputs, &vec![weight; inputs], &[bias]);
            let last = Layer::dense(1, &vec![-1.0; it.levels.len()], &it.levels);
            let layers = [neuron(2, 16.0, 0.0), neuron(1, weight, 0.0), last];
            it.selector = layers.map(Result::unwrap).into();
        }
    };
    assert!(check_parts(relu, detour(16.0)));
    assert!(!check_parts(relu, detour(FORMAT.greatest())));
}
