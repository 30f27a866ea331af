/// Implements `Display` and `FromStr` for an enum from a list of `(name, value)` pairs.
///
/// A value prints as its first name. Parsing ignores case and takes `-` and `_` alike.
#[macro_export]
macro_rules! spelled {
    ($type:ty, $what:literal, $names:expr) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let entry = $names.into_iter().find(|(_, value)| value == self);
                f.write_str(entry.expect("every value has a name").0)
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                let plain = |name: &str| name.trim().to_ascii_lowercase().replace('_', "-");
                match $names.into_iter().find(|(name, _)| plain(name) == plain(text)) {
                    Some((_, value)) => Ok(value),
                    None => {
                        let known = $names.map(|(name, _)| name).join(", ");
                        $crate::reject!("unknown {} {text:?}; use one of {known}", $what)
                    }
                }
            }
        }
    };
}

/// A count with its noun, as in "1 step" and "2 steps".
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
