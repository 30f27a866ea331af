//! Reading the text of a formula into a tree. Nothing in the text is ever run.

use exactnet_base::{Error, Result};

/// The longest formula, in characters. Together with the limit on nesting, it bounds the depth of
/// every recursion over a tree.
const LONGEST: usize = 1000;
const DEEPEST: usize = 32;

/// A part of a formula, and the offset in the text to which an error about it points.
#[derive(Debug)]
pub struct Syntax<'a> {
    pub at: usize,
    pub kind: Kind<'a>,
}

#[derive(Debug)]
pub enum Kind<'a> {
    Number(&'a str),
    Name(&'a str),
    Negation(Box<Syntax<'a>>),
    /// Arithmetic or a comparison, by its sign.
    Binary(&'a str, Box<[Syntax<'a>; 2]>),
    Call(&'a str, Vec<Argument<'a>>),
}

/// Its keyword, if it has one, and its value.
pub type Argument<'a> = (Option<&'a str>, Syntax<'a>);

fn joined<'a>(first: Syntax<'a>, rest: Vec<(usize, &'a str, Syntax<'a>)>) -> Syntax<'a> {
    let join =
        |left, (at, sign, right)| Syntax { at, kind: Kind::Binary(sign, [left, right].into()) };
    rest.into_iter().fold(first, join)
}

// No two alternatives begin with the same subexpression, so reading takes linear time.
peg::parser! {
    grammar python() for str {
        pub rule formula() -> Syntax<'input> = _ tree:comparison() ![_] { tree }

        rule comparison() -> Syntax<'input>
            = first:sum() rest:operation(<quiet! { ['<' | '>'] "="? }>, <sum()>)*<,1> { joined(first, rest) }
        rule sum() -> Syntax<'input>
            = first:product() rest:operation(<quiet! { "+" / "-" }>, <product()>)* { joined(first, rest) }
        rule product() -> Syntax<'input>
            = first:signed() rest:operation(<quiet! { "*" !"*" / "/" }>, <signed()>)* { joined(first, rest) }
        rule signed() -> Syntax<'input>
            = at:position!() signs:$(quiet! { (['+' | '-'] _)* }) tree:power() {
                let is_negated = signs.matches('-').count() % 2 == 1;
                if is_negated { Syntax { at, kind: Kind::Negation(tree.into()) } } else { tree }
            }
        rule power() -> Syntax<'input>
            = first:atom() _ rest:operation(<quiet! { "**" }>, <signed()>)*<,1> { joined(first, rest) }
        rule operation(sign: rule<()>, operand: rule<Syntax<'input>>) -> (usize, &'input str, Syntax<'input>)
            = at:position!() text:$(sign()) _ right:operand() { (at, text, right) }
            / expected!("an operator")

        rule atom() -> Syntax<'input>
            = "(" _ tree:comparison() ")" { tree }
            / at:position!() text:number() { Syntax { at, kind: Kind::Number(text) } }
            / at:position!() name:name() _ arguments:arguments()? {
                Syntax { at, kind: arguments.map_or(Kind::Name(name), |all| Kind::Call(name, all)) }
            }
        rule arguments() -> Vec<Argument<'input>>
            = quiet! { "(" } _ all:argument() ** ("," _) quiet! { ("," _)? } ")" { all }
        rule argument() -> Argument<'input>
            = keyword:quiet! { (name:name() _ "=" !"=" _ { name })? } value:comparison() { (keyword, value) }

        rule name() -> &'input str
            = quiet! { $(['a'..='z' | 'A'..='Z' | '_'] ['a'..='z' | 'A'..='Z' | '_' | '0'..='9']*) }
            / expected!("a name")
        rule number() -> &'input str
            = quiet! { $((digits() ("." digits()?)? / "." digits()) (['e' | 'E'] ['+' | '-']? digits())?) }
            / expected!("a number")
        rule digits() = (['0'..='9']+) ++ "_"
        rule _ = quiet! { [' ' | '\t' | '\n' | '\r']* }
    }
}

pub fn read(text: &str) -> Result<Syntax<'_>> {
    let mut depth = 0usize;
    for (count, (at, character)) in text.char_indices().enumerate() {
        depth = (depth + usize::from(character == '(')).saturating_sub((character == ')').into());
        let limit = match () {
            _ if count == LONGEST => format!("a formula has at most {LONGEST} characters"),
            _ if depth > DEEPEST => format!("a formula nests at most {DEEPEST} parentheses"),
            _ => continue,
        };
        return Err(Error::Limit(pointing(text, at, &limit)));
    }
    python::formula(text).map_err(|error| {
        let at = error.location.offset;
        let wanted: Vec<_> = error.expected.tokens().filter(|&token| token != "EOF").collect();
        let hint = if text[at..].starts_with('^') { "; a power is written **" } else { "" };
        Error::Input(pointing(text, at, &format!("expected {}{hint}", wanted.join(" or "))))
    })
}

/// The complaint, and under it the text around the offset `at`, with a mark at that place.
pub fn pointing(text: &str, at: usize, complaint: &str) -> String {
    const CONTEXT: usize = 40;
    let column = text[..at].chars().count();
    let start = column.saturating_sub(CONTEXT);
    let printable = |c: char| if c.is_control() || c.is_whitespace() { ' ' } else { c };
    let near: String = text.chars().skip(start).take(2 * CONTEXT).map(printable).collect();
    let indent = " ".repeat(column - start);
    format!("at column {} of the formula: {complaint}\n    {near}\n    {indent}^", column + 1)
}
