//! The file format: each version, and damage.

use std::path::Path;
use std::sync::Arc;

use exactnet_base::{Progress, Result};
use exactnet_float::Operator;
use exactnet_graph::{Claim, Network, Operation, Origin, read_file};
use exactnet_sum::Scope;
use safetensors::SafeTensors;

use crate::{absolute_value, assert_refused, starting_with, table};

fn read(bytes: &[u8]) -> Result<Network> {
    Network::from_bytes(bytes, &Progress::default())
}

fn version(bytes: &[u8]) -> u64 {
    let (_, header) = SafeTensors::read_metadata(bytes).unwrap();
    let description = &header.metadata().as_ref().unwrap()["exactnet"];
    serde_json::from_str::<serde_json::Value>(description).unwrap()["version"].as_u64().unwrap()
}

fn operations(network: &Network) -> Vec<&Operation> {
    network.graph().nodes().iter().map(|node| &node.operation).collect()
}

fn with_claim() -> Network {
    let table = Arc::new(table(&[-2.0, 1.0], &[2.0, 1.0]).unwrap());
    let claim = Some(Claim::new(table, Scope::PORTABLE).unwrap());
    absolute_value().with_origin(Origin { claim, ..Origin::default() }).unwrap()
}

#[test]
fn a_network_comes_back_from_the_earliest_version_that_describes_it() {
    let scaled = starting_with(Operation::elementwise(Operator::Multiply, vec![0.5])).unwrap();
    for (network, earliest) in [(absolute_value(), 1), (scaled, 2), (with_claim(), 3)] {
        let bytes = network.to_bytes();
        let copy = read(&bytes).unwrap();
        assert_eq!(version(&bytes), earliest);
        assert_eq!(operations(&copy), operations(&network));
        assert_eq!(copy.to_bytes(), bytes);
    }
}

#[test]
fn a_claim_comes_back() {
    let network = with_claim();
    let copy = read(&network.to_bytes()).unwrap();
    let [claim, original] = [&copy, &network].map(|it| it.origin().claim.as_ref().unwrap());
    assert_eq!(claim.scope(), original.scope());
    assert_eq!(claim.table.inputs.values(), [-2.0, 1.0]);
    assert_eq!(claim.table.targets.values(), [2.0, 1.0]);
}

fn released(name: &str) -> Vec<u8> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data");
    read_file(&data.join(name).with_extension("safetensors")).unwrap()
}

#[test]
fn a_released_file_of_version_1_opens() {
    let network = read(&released("version-1")).unwrap();
    assert_eq!(Vec::from_iter(network.widths()), [2, 1, 2, 4, 4, 2]);
    assert_eq!((network.members(), network.origin().built_for.as_deref()), (3, Some("portable")));
}

#[test]
fn a_released_file_of_version_2_is_written_again_as_it_was() {
    for name in ["version-2-steps", "version-2-constructed"] {
        let bytes = released(name);
        assert!(read(&bytes).unwrap().to_bytes() == bytes, "{name}");
    }
}

#[test]
fn a_file_that_is_cut_short_or_has_any_bit_flipped_is_refused() {
    let bytes = with_claim().to_bytes();
    for place in 0..bytes.len() {
        assert!(read(&bytes[..place]).is_err(), "cut to {place} bytes");
        for bit in 0..8 {
            let mut damaged = bytes.clone();
            damaged[place] ^= 1 << bit;
            assert!(read(&damaged).is_err(), "bit {bit} of byte {place}");
        }
    }
}

#[test]
fn a_wrong_version_is_named() {
    let (bytes, key) = (absolute_value().to_bytes(), br#"version\":"#);
    let place = bytes.windows(key.len()).position(|it| it == key).unwrap() + key.len();
    for (digit, words) in [(b'9', "upgrade exactnet"), (b'2', "do not belong to version 2")] {
        let mut changed = bytes.clone();
        changed[place] = digit;
        assert_refused(read(&changed), words);
    }
}
