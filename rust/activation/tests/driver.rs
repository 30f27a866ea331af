//! Running a job on a sampled activation.

use std::sync::Arc;

use exactnet_activation::{Activation, Kernel};
use exactnet_base::Error;
use exactnet_float::{Bound, Format};

fn recorded_at_one(kernel: Option<Kernel>) -> Activation {
    Activation::of_samples([(1.0, 2.0)], Format::FLOAT32, kernel)
}

fn thrice(activation: &Activation) -> f64 {
    (0..3).fold(1.0, |x, _| activation.members()[0].apply(x, activation.format()))
}

fn doubling() -> Activation {
    recorded_at_one(Some(Arc::new(|x| Ok(x.iter().map(|x| 2.0 * x).collect()))))
}

#[test]
fn a_driven_job_ends_with_real_results_and_leaves_the_record_alone() {
    let activation = doubling();
    assert_eq!(activation.drive(thrice).unwrap(), 8.0);
    assert_eq!(activation.range(Bound::of(2.0)), Bound::ANYTHING);
}

#[test]
fn a_gap_is_an_error_of_its_own() {
    assert!(matches!(recorded_at_one(None).drive(thrice), Err(Error::Unrecorded { .. })));
}

#[test]
#[should_panic = "outside Activation::drive"]
fn a_copy_that_outlives_its_driver_makes_up_no_result() {
    thrice(&doubling().drive(Activation::clone).unwrap());
}
