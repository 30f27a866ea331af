//! Whole files: a small network in e3m2 that computes `|x|`, and damaged copies of it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::{Claim, Failure, Interval};

const ONE: u32 = 3 << 2;
const TWO: u32 = 4 << 2;
const INFINITY: u32 = 7 << 2;
const NAN: u32 = INFINITY + 1;
const MINUS: u32 = 1 << 5;

struct File {
    description: Value,
    tensors: BTreeMap<&'static str, Vec<u32>>,
}

impl File {
    fn absolute_value() -> Self {
        let scope = json!({"kind": "portable", "may_flush_subnormals": false, "accumulator": null, "bias_in_sum": false});
        let description = json!({
            "version": 3,
            "format": {"exponent_bits": 3, "fraction_bits": 2, "encoding": "ieee", "overflow": "infinity"},
            "activation": [{"kind": "table"}],
            "widths": [1, 2, 1],
            "flat_output": true,
            "claim": {"scope": {"named": scope}, "pieces": false},
        });
        let inputs: Vec<_> = (0..INFINITY).chain(MINUS + 1..MINUS + INFINITY).collect();
        let tensors = [
            ("layers.0.indptr", vec![0, 1, 2]),
            ("layers.0.indices", vec![0, 0]),
            ("layers.0.data", vec![ONE, MINUS + ONE]),
            ("layers.0.bias", vec![0, 0]),
            ("layers.1.indptr", vec![0, 2]),
            ("layers.1.indices", vec![0, 1]),
            ("layers.1.data", vec![ONE, ONE]),
            ("layers.1.bias", vec![0]),
            ("activation.0", (0..64).map(|x| if x < MINUS { x } else { 0 }).collect()),
            ("claim.targets", inputs.iter().map(|x| x % MINUS).collect()),
            ("claim.inputs", inputs),
        ];
        Self { description, tensors: tensors.into() }
    }

    fn with_entry(mut self, name: &str, index: usize, value: u32) -> Self {
        self.tensors.get_mut(name).unwrap()[index] = value;
        self
    }

    fn with_field(mut self, path: &[&str], value: Value) -> Self {
        *path.iter().fold(&mut self.description, |object, &name| &mut object[name]) = value;
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let text = self.description.to_string();
        let encode = |numbers: &[u32]| numbers.iter().flat_map(|n| n.to_le_bytes()).collect();
        let mut tensors: Vec<(_, Vec<u8>)> =
            self.tensors.iter().map(|(&name, numbers)| (name, encode(numbers))).collect();
        let summed: Vec<_> =
            text.bytes().chain(tensors.iter().flat_map(|it| it.1.clone())).collect();
        tensors.push(("checksum", encode(&[crc32fast::hash(&summed)])));
        let views = tensors.iter().map(|(name, bytes)| {
            (name, TensorView::new(Dtype::U32, vec![bytes.len() / 4], bytes).unwrap())
        });
        safetensors::serialize(views, Some([("exactnet".into(), text)].into())).unwrap()
    }

    fn check(&self) -> Result<(), Failure> {
        Claim::read(&self.bytes()).unwrap().check(|| true)
    }

    fn assert_refused(&self, reason: &str) {
        let error = Claim::read(&self.bytes()).err().expect(reason).to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_true_claim_is_proved() {
    assert_eq!(Claim::read(&File::absolute_value().bytes()).unwrap().points(), 55);
    File::absolute_value().check().unwrap();
}

#[test]
fn every_wrong_target_is_refuted_at_its_row() {
    for row in 0..55 {
        let wrong = File::absolute_value().tensors["claim.targets"][row] + 1;
        let failure = File::absolute_value().with_entry("claim.targets", row, wrong).check();
        assert!(matches!(failure, Err(Failure::Refuted { point, .. }) if point.row == row));
    }
}

#[test]
fn no_damaged_weight_or_bias_is_proved() {
    for name in ["layers.0.data", "layers.0.bias", "layers.1.data", "layers.1.bias"] {
        for (index, &right) in File::absolute_value().tensors[name].iter().enumerate() {
            let finite = (0..INFINITY).chain(MINUS + 1..MINUS + INFINITY);
            for wrong in finite.filter(|&pattern| pattern != right) {
                assert!(File::absolute_value().with_entry(name, index, wrong).check().is_err());
            }
        }
    }
}

#[test]
fn every_member_of_a_band_counts_and_so_do_both_zeros() {
    for (input, result, bounds) in [(ONE, TWO, [1.0, 2.0]), (MINUS, ONE, [0.0, 2.0])] {
        let members = json!([{"kind": "table"}, {"kind": "table"}]);
        let mut file = File::absolute_value().with_field(&["activation"], members);
        file.tensors.insert("activation.1", file.tensors["activation.0"].clone());
        file.check().unwrap();
        let failure = file.with_entry("activation.1", input as usize, result).check();
        let expected = Interval { least: bounds[0], greatest: bounds[1] };
        assert!(matches!(failure, Err(Failure::Open { bounds, .. }) if bounds == expected));
    }
}

#[test]
fn a_hidden_value_that_is_not_finite_counts_though_nothing_reads_it() {
    for result in [INFINITY, NAN] {
        let mut file = File::absolute_value().with_field(&["widths"], json!([1, 3, 1]));
        file.tensors.insert("layers.0.indptr", vec![0, 1, 2, 3]);
        file.tensors.insert("layers.0.indices", vec![0; 3]);
        file.tensors.insert("layers.0.data", vec![ONE, MINUS + ONE, TWO]);
        file.tensors.insert("layers.0.bias", vec![0; 3]);
        let file = file.with_entry("activation.0", INFINITY as usize, ONE);
        file.check().unwrap();
        let failure = file.with_entry("activation.0", INFINITY as usize, result).check();
        assert!(matches!(failure, Err(Failure::NotFinite { layer: 0, .. })));
    }
}

#[test]
fn a_piece_is_checked_at_each_of_its_values() {
    let mut file = File::absolute_value().with_field(&["claim", "pieces"], json!(true));
    file.tensors.insert("layers.1.data", vec![ONE, 0]);
    file.tensors.insert("claim.inputs", vec![MINUS + TWO, ONE]);
    file.tensors.insert("claim.last_inputs", vec![0, ONE]);
    file.tensors.insert("claim.targets", vec![0, ONE]);
    assert_eq!(Claim::read(&file.bytes()).unwrap().points(), 18);
    file.check().unwrap();
    let file = file.with_entry("claim.last_inputs", 0, 1);
    assert!(matches!(file.check(), Err(Failure::Refuted { point, .. }) if point.input == [0.0625]));
    file.with_entry("claim.last_inputs", 0, TWO).assert_refused("table is malformed");
}

#[test]
fn what_the_checker_does_not_know_is_refused() {
    let named = |field| vec!["claim", "scope", "named", field];
    let cases = [
        (vec!["version"], json!(4), "version 3"),
        (vec!["claim"], json!(null), "no claim"),
        (vec!["dropout"], json!(true), "unknown field `dropout`"),
        (vec!["steps"], json!([[], [], []]), "steps"),
        (vec!["activation"], json!([{"kind": "sampled"}]), "unknown variant `sampled`"),
        (vec!["activation"], json!([{"kind": "table", "within": 2}]), "unknown field `within`"),
        (vec!["format", "fraction_bits"], json!(13), "more than 16 bits"),
        (vec!["format", "fraction_bits"], json!(0), "without fraction"),
        (vec!["format", "exponent_bits"], json!(10), "e9m6"),
        (vec!["format", "encoding"], json!("finite"), "infinity that it lacks"),
        (vec!["claim", "scope"], json!({"executions": []}), "only the scopes"),
        (named("kind"), json!("deployed"), "unknown variant `deployed`"),
        (named("accumulator"), json!({}), "only the scopes"),
        (named("bias_in_sum"), json!(true), "only the scopes"),
        (vec!["widths"], json!([1]), "no layers"),
        (vec!["widths"], json!([1, 3, 1]), "layer 0 is malformed"),
        (vec!["widths"], json!([0, 2, 1]), "table is malformed"),
        (vec!["widths"], json!([1, 2, 2]), "table is malformed"),
    ];
    for (path, value, reason) in cases {
        File::absolute_value().with_field(&path, value).assert_refused(reason);
    }
}

#[test]
fn malformed_tensors_are_refused() {
    let cases = [
        ("layers.0.indptr", 0, 1, "layer 0 is malformed"),
        ("layers.0.indptr", 1, 3, "layer 0 is malformed"),
        ("layers.0.indptr", 2, 1, "layer 0 is malformed"),
        ("layers.1.indices", 1, 0, "layer 1 is malformed"),
        ("layers.1.indices", 1, 2, "layer 1 is malformed"),
        ("layers.1.data", 0, INFINITY, "not allowed"),
        ("layers.1.bias", 0, 64, "not allowed"),
        ("claim.inputs", 0, INFINITY, "not allowed"),
        ("claim.targets", 0, NAN, "not allowed"),
    ];
    for (name, index, value, reason) in cases {
        File::absolute_value().with_entry(name, index, value).assert_refused(reason);
    }
    let mut file = File::absolute_value();
    file.tensors.get_mut("activation.0").unwrap().pop();
    file.assert_refused("no table of all its results");
}

#[test]
fn any_changed_byte_or_lost_end_is_refused() {
    let bytes = File::absolute_value().bytes();
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] ^= 1;
        assert!(Claim::read(&damaged).is_err(), "byte {index}");
        assert!(Claim::read(&bytes[..index]).is_err(), "{index} bytes");
    }
}

#[test]
fn a_check_that_is_stopped_proves_nothing() {
    let (claim, calls) =
        (Claim::read(&File::absolute_value().bytes()).unwrap(), AtomicUsize::new(0));
    let result = claim.check(|| calls.fetch_add(1, Ordering::Relaxed) < 54);
    assert!(matches!(result, Err(Failure::Stopped)));
}
