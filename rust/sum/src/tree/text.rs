//! Trees as formulas, such as `((0+1)+2)`, and as drawings.

use std::fmt::{self, Display};
use std::str::FromStr;

use exactnet_base::{Error, Result, counted, exceed, reject};

use super::Tree;

/// A drawing of a sequential order grows with the square of its terms.
const MOST_DRAWN: usize = 5000;

impl Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        enum Piece {
            Node(u32),
            Text(&'static str),
        }

        let (n, additions) = (self.term_count() as u32, self.additions());
        let mut pending = vec![Piece::Node(2 * n - 2)];
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(text) => f.write_str(text)?,
                Piece::Node(term) if term < n => write!(f, "{term}")?,
                Piece::Node(node) => {
                    let (left, right) = additions[(node - n) as usize];
                    f.write_str("(")?;
                    pending.extend([
                        Piece::Text(")"),
                        Piece::Node(right),
                        Piece::Text("+"),
                        Piece::Node(left),
                    ]);
                }
            }
        }
        Ok(())
    }
}

impl FromStr for Tree {
    type Err = Error;

    /// A comma may stand for `+`, so that nested tuples read as they print.
    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = Vec::new();
        // For each open bracket, whether its `+` has been seen.
        let mut open: Vec<bool> = Vec::new();
        let mut wants_operand = true;
        let mut rest = text.trim_start();
        while let Some(next) = rest.chars().next() {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            match (next, wants_operand, open.last_mut(), rest[..digits].parse()) {
                ('(', true, ..) => open.push(false),
                (_, true, _, Ok(term)) => {
                    tokens.push(Some(term));
                    wants_operand = false;
                }
                ('+' | ',', false, Some(seen @ false), _) => (*seen, wants_operand) = (true, true),
                (')', false, Some(true), _) => {
                    open.pop();
                    tokens.push(None);
                }
                _ => reject!(
                    "the tree has an unexpected {next:?} at character {}; \
                     each pair of brackets holds two operands, as in ((0+1)+2)",
                    text.len() - rest.len() + 1
                ),
            }
            rest = rest[digits.max(1)..].trim_start();
        }
        if !open.is_empty() {
            reject!("the tree ends with {} open", counted(open.len(), "bracket"));
        }
        Self::from_postfix(&tokens)
    }
}

impl Tree {
    /// One line for each node, the root first.
    pub fn draw(&self) -> Result<String> {
        let (n, additions) = (self.term_count(), self.additions());
        if n > MOST_DRAWN {
            exceed!(
                "a tree of {n} terms is too large to draw; the limit is {MOST_DRAWN}, and str() prints any size"
            );
        }
        let mut lines = Vec::new();
        // A node, what stands before it on its own line, and before its operands on theirs.
        let mut pending = vec![(2 * n - 2, String::new(), String::new())];
        while let Some((node, own, below)) = pending.pop() {
            match node.checked_sub(n).map(|k| additions[k]) {
                None => lines.push(format!("{own}{node}")),
                Some((left, right)) => {
                    lines.push(format!("{own}+"));
                    pending.push((right as usize, format!("{below}└─"), format!("{below}  ")));
                    pending.push((left as usize, format!("{below}├─"), format!("{below}│ ")));
                }
            }
        }
        Ok(lines.join("\n"))
    }
}
