//! Limits how deeply a scenario nests, before any tree is built.
//!
//! The parser limits brackets and dotted keys apart, but their depths multiply.

use std::ops::Range;

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::ScenarioError;

/// For one header, or one key with its value. It is several times what a scenario needs.
const MAX_DEPTH: usize = 32;

pub(super) fn error() -> ScenarioError {
    let help = "a scenario needs only a few levels of lists and tables";
    ScenarioError::new("this is nested too deeply", Some(help))
}

/// The first place where brackets and dotted keys together pass the limit.
pub(super) fn excess(toml: &str) -> Option<Range<usize>> {
    use TokenKind::*;
    // The depth just inside each open bracket.
    let mut open = Vec::new();
    // The dots of the key whose value is being read, and those seen since.
    let mut key = 0;
    let mut dots = 0;
    for token in Source::new(toml).lex() {
        let outside = open.last().copied().unwrap_or(0);
        // Dots are judged where a key ends, since text that lacks its quotes may have many.
        let depth = match token.kind() {
            Dot => {
                dots += 1;
                continue;
            }
            Equals => {
                key = dots;
                dots = 0;
                outside + key
            }
            LeftSquareBracket | LeftCurlyBracket => {
                let inside = outside + key + 1;
                open.push(inside);
                key = 0;
                dots = 0;
                inside
            }
            RightSquareBracket | RightCurlyBracket => open.pop().unwrap_or(0) + dots,
            // In an inline table, a line may end between a key and its value.
            Newline if !open.is_empty() => continue,
            Comma | Newline => {
                key = 0;
                dots = 0;
                continue;
            }
            _ => continue,
        };
        if depth > MAX_DEPTH {
            return Some(token.span().start()..token.span().end());
        }
    }
    None
}
