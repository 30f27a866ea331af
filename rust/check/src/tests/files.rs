//! Whole files: a small network in e3m2 that computes `|x|`, and damaged copies of it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::{Claim, Failure, Interval, Point};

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

    /// One neuron that multiplies by `weight`, with one row. The three numbers are bit patterns.
    fn product(format: &Value, weight: u32, input: u32, target: u32) -> Self {
        let file = Self::absolute_value().with_field(&["format"], format.clone());
        let file = file.with_field(&["widths"], json!([1, 1]));
        let bits = |name: &str| format[name].as_u64().unwrap();
        let tensors = [
            ("layers.0.indptr", vec![0, 1]),
            ("layers.0.indices", vec![0]),
            ("layers.0.data", vec![weight]),
            ("layers.0.bias", vec![0]),
            ("activation.0", vec![0; 2 << (bits("exponent_bits") + bits("fraction_bits"))]),
            ("claim.inputs", vec![input]),
            ("claim.targets", vec![target]),
        ];
        Self { tensors: tensors.into(), ..file }
    }

    fn with_tensor(mut self, name: &'static str, numbers: &[u32]) -> Self {
        self.tensors.insert(name, numbers.into());
        self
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

fn format(exponent_bits: u8, fraction_bits: u8, encoding: &str, overflow: &str) -> Value {
    json!({"exponent_bits": exponent_bits, "fraction_bits": fraction_bits, "encoding": encoding, "overflow": overflow})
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
fn a_hidden_value_with_one_infinite_bound_is_not_finite() {
    let members = json!([{"kind": "table"}, {"kind": "table"}]);
    for result in [INFINITY, MINUS + INFINITY] {
        let file = File::absolute_value().with_field(&["activation"], members.clone());
        let failure = file.with_tensor("activation.1", &[result; 64]).check();
        assert!(matches!(failure, Err(Failure::NotFinite { layer: 0, .. })));
    }
}

#[test]
fn no_activation_follows_the_last_layer() {
    let file = File::absolute_value().with_tensor("layers.1.data", &[MINUS + ONE; 2]);
    let file = file.with_tensor("claim.inputs", &[TWO]);
    let file = file.with_tensor("claim.targets", &[MINUS + TWO]);
    file.check().unwrap();
    assert!(matches!(file.with_entry("claim.targets", 0, 0).check(), Err(Failure::Refuted { .. })));
}

#[test]
fn each_row_has_its_own_inputs_and_targets() {
    // The outputs are the first input and the negated second.
    let file = || {
        let file = File::absolute_value().with_field(&["widths"], json!([2, 2]));
        file.with_tensor("layers.0.indices", &[0, 1])
            .with_tensor("claim.inputs", &[TWO, ONE, ONE, TWO, 0, 0])
            .with_tensor("claim.targets", &[TWO, MINUS + ONE, ONE, MINUS + TWO, 0, 0])
    };
    file().check().unwrap();
    for index in 0..6 {
        let failure = file().with_entry("claim.targets", index, 1).check();
        let Err(Failure::Refuted { point, output, .. }) = failure else { panic!("{failure:?}") };
        assert_eq!((point.row, output), (index / 2, index % 2));
    }
    file().with_tensor("claim.inputs", &[0; 7]).assert_refused("table is malformed");
    let empty = file().with_tensor("claim.inputs", &[]).with_tensor("claim.targets", &[]);
    empty.assert_refused("table is malformed");
    let pieces = file().with_field(&["claim", "pieces"], json!(true));
    let pieces = pieces.with_tensor("claim.inputs", &[0, 1, 2, 3, 4, 5]);
    pieces.with_tensor("claim.last_inputs", &[0, 1, 2]).assert_refused("table is malformed");
}

#[test]
fn each_encoding_has_its_published_values() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let mut biased = format(4, 3, "ieee", "infinity");
    biased["bias"] = json!(9);
    let patterns = [0x01, 0x38, 0x78, 0x7e, 0x7f, 0x80, 0xb9, 0xff];
    let cases = [
        // float8_e4m3, and the same with a bias that divides its values by four.
        (format(4, 3, "ieee", "infinity"), [1. / 512., 1., inf, nan, nan, 0., -1.125, nan]),
        (biased, [1. / 2048., 0.25, inf, nan, nan, 0., -0.28125, nan]),
        // float8_e4m3fn, and the same without its NaN.
        (format(4, 3, "top-nan", "nan"), [1. / 512., 1., 256., 448., nan, 0., -1.125, nan]),
        (format(4, 3, "finite", "saturate"), [1. / 512., 1., 256., 448., 480., 0., -1.125, -480.]),
        // binary8p4se, float8_e4m3fnuz and float8_e4m3b11fnuz.
        (
            format(4, 3, "top-infinity", "infinity"),
            [1. / 1024., 0.5, 128., 224., inf, nan, -0.5625, -inf],
        ),
        (
            format(4, 3, "negative-zero-nan", "nan"),
            [1. / 1024., 0.5, 128., 224., 240., nan, -0.5625, -240.],
        ),
        (
            format(4, 3, "negative-zero-nan-bias-11", "nan"),
            [1. / 8192., 0.0625, 16., 28., 30., nan, -0.0703125, -30.],
        ),
    ];
    for (format, values) in cases {
        for (pattern, value) in patterns.into_iter().zip(values) {
            let file = File::product(&format, 1, 1, pattern);
            if value.is_nan() {
                file.assert_refused("claim.targets has a value that is not allowed");
            } else {
                let claim = Claim::read(&file.bytes()).unwrap();
                assert_eq!(claim.points[0].targets, [value], "{format} at {pattern:#x}");
            }
        }
    }
}

#[test]
fn overflow_follows_the_files_rule() {
    let greatest = INFINITY - 1;
    for (overflow, result) in [("infinity", INFINITY), ("saturate", greatest), ("nan", NAN)] {
        for target in [greatest, INFINITY] {
            let file = File::product(&format(3, 2, "ieee", overflow), TWO, greatest, target);
            assert_eq!(file.check().is_ok(), target == result, "{overflow}");
        }
    }
}

#[test]
fn a_bias_may_not_leave_the_range_of_e9m6() {
    // These biases take the least value down to 2⁻²⁶¹, and the greatest up to nearly 2²⁵⁶.
    for (bias, fits) in [(-250, false), (-249, true), (260, true), (261, false)] {
        let file = File::product(&format(3, 2, "ieee", "infinity"), 1, 0, 0);
        let file = file.with_field(&["format", "bias"], json!(bias));
        if fits { file.check().unwrap() } else { file.assert_refused("e9m6") }
    }
}

#[test]
fn a_failure_says_what_the_output_can_be() {
    let point = || Point { row: 0, input: vec![1.0], targets: vec![0.0, 2.0] };
    let refuted = |bounds| Failure::Refuted { point: point(), output: 1, bounds };
    let open = |bounds| Failure::Open { point: point(), output: 1, bounds };
    for (failure, words) in [
        (refuted(Interval::point(3.0)), "is always 3.0"),
        (refuted(Interval { least: 3.0, greatest: 4.0 }), "is always in [3.0, 4.0]"),
        (open(Interval { least: 2.0, greatest: 4.0 }), "is bounded only by [2.0, 4.0]"),
        (open(Interval::ANYTHING), "the checker cannot rule out NaN"),
    ] {
        let expected = format!("at the input [1.0], output 1 should be 2.0, but {words}");
        assert_eq!(failure.to_string(), expected);
    }
}

#[test]
fn pieces_must_ascend_and_not_overlap() {
    let cases: [(&[u32], &[u32]); 4] =
        [(&[1, 3], &[3, 4]), (&[1, 3], &[2, 2]), (&[3, 1], &[4, 2]), (&[1, 3], &[2, 4, 5])];
    for (firsts, lasts) in cases {
        let file = File::absolute_value().with_field(&["claim", "pieces"], json!(true));
        let file = file.with_tensor("claim.inputs", firsts).with_tensor("claim.last_inputs", lasts);
        file.with_tensor("claim.targets", &[0, 0]).assert_refused("table is malformed");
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
        (vec!["format", "exponent_bits"], json!(0), "without fraction or exponent"),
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
    let file = File::absolute_value().with_tensor("layers.0.bias", &[0]);
    file.assert_refused("layer 0 is malformed");
    let file = File::absolute_value().with_field(&["widths"], json!([1, 0, 1]));
    let file = file.with_tensor("layers.0.indptr", &[0]);
    let empty = ["layers.0.indices", "layers.0.data", "layers.0.bias"];
    let file = empty.into_iter().fold(file, |file, name| file.with_tensor(name, &[]));
    file.assert_refused("layer 0 is malformed");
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
