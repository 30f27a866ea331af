/// The part of a construction that gave up. `docs/construction.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstructionStage {
    Separate,
    Compare,
    Select,
    Emit,
    Verify,
}

/// These names are public: Python's `ConstructionError.stage` holds one.
const NAMES: [(&str, ConstructionStage); 5] = [
    ("separate", ConstructionStage::Separate),
    ("compare", ConstructionStage::Compare),
    ("select", ConstructionStage::Select),
    ("emit", ConstructionStage::Emit),
    ("verify", ConstructionStage::Verify),
];

crate::spelled!(ConstructionStage, "stage", NAMES);
