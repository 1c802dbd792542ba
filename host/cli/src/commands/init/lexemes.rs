//! An SQL expression as a list of tokens that keep their own text, so that parts of it can be replaced.

use std::collections::HashMap;

use sqlparser::{
    dialect::PostgreSqlDialect,
    tokenizer::{Token, Tokenizer},
};

use crate::Failure;

#[derive(Clone)]
pub struct Lexeme {
    pub token: Token,
    text: String,
    follows_space: bool,
}

impl Lexeme {
    /// Any text, after a space.
    pub fn spaced(text: &str) -> Self {
        Self { token: Token::EOF, text: text.to_owned(), follows_space: true }
    }

    /// The name that it stands for, if it is a word.
    pub fn name(&self) -> Option<String> {
        let Token::Word(word) = &self.token else { return None };
        Some(if word.quote_style.is_some() { word.value.clone() } else { word.value.to_ascii_lowercase() })
    }

    /// Whether it is this word, without quotes.
    pub fn is(&self, keyword: &str) -> bool {
        matches!(self.token, Token::Word(_)) && self.text.eq_ignore_ascii_case(keyword)
    }

    /// Other text in its place.
    pub fn replaced(&self, text: String) -> Self {
        Self { token: Token::EOF, text, follows_space: self.follows_space }
    }
}

/// Leaves out spaces and comments.
pub fn split(sql: &str) -> Result<Vec<Lexeme>, Failure> {
    let tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize_with_location().map_err(Failure::usage)?;
    let mut offsets = HashMap::new();
    let mut line = 1_u64;
    let mut column = 1_u64;
    for (offset, character) in sql.char_indices() {
        offsets.insert((line, column), offset);
        column += 1;
        if character == '\n' {
            line += 1;
            column = 1;
        }
    }
    let start = |index: usize| {
        let found = tokens.get(index).and_then(|it| offsets.get(&(it.span.start.line, it.span.start.column)));
        found.copied().unwrap_or(sql.len())
    };
    let mut lexemes = Vec::new();
    let mut follows_space = false;
    for (index, spanned) in tokens.iter().enumerate() {
        let is_space = matches!(spanned.token, Token::Whitespace(_));
        if !is_space {
            let text = sql[start(index)..start(index + 1)].to_owned();
            lexemes.push(Lexeme { token: spanned.token.clone(), text, follows_space });
        }
        follows_space = is_space;
    }
    Ok(lexemes)
}

pub fn join(lexemes: &[Lexeme]) -> String {
    let mut text = String::new();
    for lexeme in lexemes {
        if lexeme.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &lexeme.text;
    }
    text
}

/// The name of the function that is called at `index`, if one is.
pub fn call_at(lexemes: &[Lexeme], index: usize) -> Option<String> {
    lexemes[index].name().filter(|_| lexemes.get(index + 1).is_some_and(|next| next.token == Token::LParen))
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(lexemes: &[Lexeme], open: usize) -> usize {
    let mut depth = 0;
    for (index, lexeme) in lexemes.iter().enumerate().skip(open) {
        depth += i32::from(lexeme.token == Token::LParen) - i32::from(lexeme.token == Token::RParen);
        if depth == 0 {
            return index;
        }
    }
    lexemes.len() - 1
}
