//! A program that uses the functions as they were first released.

use exactnet::{
    Activation, Backend, Cell, Domain, Execution, Format, Function, Layer, Matrix, Network,
    Operation, Order, Progress, Result, Scope, Separation, Singles, Status, Sum, Table, Tree,
    Verdict, Widest,
};

#[test]
fn the_released_functions_still_answer() -> Result<()> {
    let (format, progress) = (Format::FLOAT8_E5M2, &Progress::default());
    let (scope, backend) = (&Scope::PORTABLE, Backend::fastest());
    let relu = Activation::correctly_rounded(Function::Relu, format, progress)?;

    let x = Matrix::new(vec![-1.0, 0.0, 8.0], 1)?;
    let table = Table::new(x, Matrix::new(vec![3.0, 0.5, -2.0], 1)?, &format)?;
    let network = exactnet::construct(&table, &relu, scope, backend, progress)?;
    let outputs = network.evaluate(&table.inputs, &Default::default(), 0, backend, progress)?;
    assert_eq!(outputs.into_values(), [3.0, 0.5, -2.0]);
    assert_eq!(exactnet::verify(&network, &table, scope, backend, progress)?, Verdict::Proved);

    // The ones are lost when each is added to 8, and not when they are added together first.
    let adder = Network::new(vec![Layer::dense(3, &[1.0; 3], &[0.0])?], relu.clone())?;
    let terms = Matrix::new(vec![8.0, 1.0, 1.0], 3)?;
    let bounds = exactnet::output_bounds(&adder, &terms, scope, progress)?;
    let found = exactnet::find_difference(&adder, &terms, &bounds, scope, backend, progress)?;
    assert_eq!(found.map(|difference| difference.runs.map(|run| run.2)), Some([8.0, 10.0]));

    let (domain, allowed) = (&Domain::interval(-1.0, 1.0, &format)?, format.finite());
    assert!(matches!(exactnet::distinguish(&relu, domain, allowed, progress)?, Separation::Yes(_)));
    assert!(exactnet::separating_step(&relu, [-1.0, -0.5], domain, allowed, progress)?.is_some());
    let widest: Widest = exactnet::widest_interval(&relu, progress)?;
    assert_eq!(widest.proved.and_then(|finding| finding.radius), Some(format.greatest()));
    Ok(())
}

#[test]
fn the_released_methods_still_answer() -> Result<()> {
    let (format, progress) = (Format::FLOAT8_E5M2, &Progress::default());
    assert_eq!(format.round_ratio(&1.into(), &3u8.into(), 0), 0.3125);
    assert_eq!(
        format.map(Operation::Round(&[9.0, 11.0]), Backend::fastest(), progress)?,
        [8.0, 12.0]
    );
    fn one<C: Cell>(format: &Singles) -> C {
        format.round(1.0)
    }
    assert_eq!(one::<u8>(&Singles::new(&format).unwrap()), 0b0011_1100);

    let [relu, cosh] = [Function::Relu, Function::Cosh]
        .map(|it| Activation::correctly_rounded(it, format, progress).unwrap());
    assert_eq!([relu.function(), relu.nearest_function()], [Some(Function::Relu); 2]);
    let network = Network::new(vec![Layer::dense(1, &[1.0], &[0.0])?], relu.clone())?;
    assert_eq!(
        network.with_activation(cosh.clone())?.activation().function(),
        Some(Function::Cosh)
    );
    assert_eq!(exactnet::paper::lemma_3(&relu).status, Status::Unknown);

    let (domain, allowed) = (&Domain::interval(-1.0, 1.0, &format)?, format.finite());
    let separation = exactnet::distinguish(&relu, domain, allowed, progress)?;
    assert_eq!(separation.finding(&relu, domain, allowed).status, Status::Proved);

    let (sum, scope) =
        (Sum::new(&[8.0, 1.0, 1.0], None, None, format)?, Scope::One(Execution::default()));
    assert_eq!(sum.bounds(&scope, progress)?.greatest, 10.0);
    let tree: Tree = sum.find_order(10.0, &scope, progress)?.unwrap();
    assert_eq!(sum.evaluate(&Execution::paper(Order::from(tree)))?, 10.0);
    Ok(())
}
