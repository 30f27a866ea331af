use exactnet_float::{Encoding, Format, Overflow, print};

use crate::{named, same, small_formats};

#[test]
fn numbers_that_are_values() {
    let half = Format::FLOAT16;
    let cases = [
        ("0.1", 0.0999755859375),
        ("-0.09998", -0.0999755859375),
        ("+2.5E3", 2500.0),
        ("65500", 65504.0),
        ("65500.0", 65504.0),
        ("0x1.8p-1", 0.75),
        ("0x30p-2", 12.0),
        ("6e-8", 2f64.powi(-24)),
        ("0.01563", 0.015625),
        ("-0", -0.0),
        ("-Inf", f64::NEG_INFINITY),
        ("nan", f64::NAN),
    ];
    for (text, expected) in cases {
        assert!(same(half.parse(text).unwrap(), expected), "{text}");
    }
    for text in
        ["5e-324", "1.7976931348623157e308", "9007199254740992", "5.960464477539063e-8", "0.3"]
    {
        assert_eq!(Format::FLOAT64.parse(text).unwrap(), text.parse::<f64>().unwrap());
    }
    assert_eq!(Format::FLOAT32.parse("1.2621775e-29").unwrap(), 2f64.powi(-96));
    assert_eq!([print(f64::NAN), print(-0.5)], ["nan", "-0.5"]);
}

#[test]
fn numbers_that_are_not() {
    let long = format!("1.{}", "0".repeat(2000));
    let cases = [
        ("f16", "2049", "the nearest is 2048.0"),
        ("f16", "-0.10000", "the nearest is -0.09997"),
        ("f16", "0.01561111", "the nearest is"),
        ("f16", "1.0001", "the nearest is 1.0"),
        ("f16", "0x1.001p0", "the nearest is 1.0"),
        ("f16", "1e-99999", "the nearest is 0.0"),
        ("f16", "1e5", "beyond"),
        ("e2m1fn", "9", "beyond"),
        ("e4m3fn", "inf", "no infinity"),
        ("f16", "0x10", "not a number"),
        ("f16", ".", "not a number"),
        ("f16", "1_0", "not a number"),
        ("f16", &long, "not a number"),
    ];
    for (name, text, cause) in cases {
        assert!(named(name).parse(text).unwrap_err().to_string().contains(cause), "{text}");
    }
    assert_eq!(
        (named("e2m1fn").parse("6").unwrap(), named("f16").parse(&long[..2001]).unwrap()),
        (6.0, 1.0)
    );
    let rounded = ["-2049", "2049.0000000000000000000000000000000000001", "1e99999", "0x1.003p0"];
    assert_eq!(
        rounded.map(|text| named("f16").parse_rounding(text).unwrap()),
        [-2048.0, 2050.0, f64::INFINITY, 1.0009765625]
    );
    assert!(named("e4m3fn").parse_rounding("500").unwrap_err().to_string().contains("beyond"));
}

#[test]
fn refusals_name_the_value_and_its_place() {
    let (format, place) = (named("e4m3fn"), || "x[1]".to_owned());
    assert!(format.require(448.0, place).is_ok() && format.require_parameter(1.0, place).is_ok());
    let cause = |result: exactnet_base::Result<()>| result.unwrap_err().to_string();
    assert!(cause(format.require(17.5, place)).ends_with("which returns 18.0"));
    assert_eq!(
        cause(format.require(f64::INFINITY, place)),
        "x[1] is inf, and float8_e4m3fn has no infinity"
    );
    assert!(cause(format.require_parameter(f64::NAN, place)).ends_with("must be finite"));
    assert!(format.require_parameter(17.5, place).is_err());
}

#[test]
fn names() {
    let names: Vec<String> = small_formats().iter().map(Format::to_string).collect();
    let expected = "float8_e5m2,ieee_e2m3,float8_e4m3fn,float8_e5m2fnuz,float8_e4m3b11fnuz,float6_e3m2fn,saturating float8_e4m3fn";
    assert_eq!(names.join(","), expected);
    assert_eq!(
        Format::new(5, 3, Encoding::TopNan, Overflow::Nan).unwrap().name(),
        "e5m3 (top-nan)"
    );
    assert_eq!(["torch.half", "FP16", "f16", " Float_16"].map(named), [Format::FLOAT16; 4]);
    assert_eq!(named("float8_e4m3").greatest(), 240.0);
    assert!(
        ["e4m3", "fp8e4m3", "e2m1", "other.half", "fhalf", "e5", ""]
            .iter()
            .all(|name| name.parse::<Format>().is_err())
    );
}
