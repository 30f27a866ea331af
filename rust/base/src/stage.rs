/// The part of a construction that gave up. `docs/proofs/construction.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstructionStage {
    Separate,
    Compare,
    Select,
    Emit,
    Gate,
    Carry,
    Position,
    Address,
    LookUp,
    Verify,
}

/// These names are public: Python's `ConstructionError.stage` contains one.
const NAMES: [(&str, ConstructionStage); 10] = [
    ("separate", ConstructionStage::Separate),
    ("compare", ConstructionStage::Compare),
    ("select", ConstructionStage::Select),
    ("emit", ConstructionStage::Emit),
    ("gate", ConstructionStage::Gate),
    ("carry", ConstructionStage::Carry),
    ("position", ConstructionStage::Position),
    ("address", ConstructionStage::Address),
    ("look-up", ConstructionStage::LookUp),
    ("verify", ConstructionStage::Verify),
];

crate::spelled!(ConstructionStage, "stage", NAMES);
