//! PostgreSQL's grammar, and the little that `rollup` adds to it: `distinct(x)`, `union(x)`, `first(x by t)`, and
//! columns that are named like keywords.

use millrace_plugin::{Error, Result};
use sqlparser::{
    ast::Expr,
    dialect::PostgreSqlDialect,
    parser::{Parser, ParserError},
    tokenizer::{Token, Tokenizer},
};

/// The parser recurses once for each, and so does all that walks its result.
const MAX_TOKENS_DEEP: usize = 400;

/// The keywords that an operand follows.
const BEFORE_OPERAND: &[&str] = &[
    "and", "between", "by", "case", "distinct", "else", "from", "ilike", "like", "not", "or", "then", "when", "where",
    "zone",
];
/// The keywords that an operand can begin with.
const OPENERS: &[&str] = &["all", "case", "distinct", "not", "when"];

pub fn parse(text: &str, columns: &[&str]) -> Result<Expr> {
    match parse_aliased(text, columns)? {
        (expression, None) => Ok(expression),
        _ => Err(Error::settings("only a key is named with `as`")),
    }
}

/// An expression, and the name that `as` gives it.
pub fn parse_aliased(text: &str, columns: &[&str]) -> Result<(Expr, Option<String>)> {
    let dialect = PostgreSqlDialect {};
    let tokens = Tokenizer::new(&dialect, text).tokenize().map_err(|error| Error::settings(error.message))?;
    let tokens = tokens.into_iter().flat_map(split_sign).collect();
    let mut tokens = adapt(&join_names(tokens, columns), columns);
    let is_operator =
        |token: &&Token| !matches!(token, Token::Comma | Token::Number(..) | Token::SingleQuotedString(_));
    if tokens.iter().filter(is_operator).count() > MAX_TOKENS_DEEP {
        return Err(super::unsupported("an expression this long"));
    }
    let alias = match &tokens[..] {
        [_, .., keyword, Token::Word(name)] if is(keyword, &["as"]) => Some(name.value.clone()),
        _ => None,
    };
    tokens.truncate(tokens.len() - 2 * usize::from(alias.is_some()));
    let mut parser = Parser::new(&dialect).with_tokens(tokens);
    let expression = parser.parse_expr().map_err(|error| match error {
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => Error::settings(
            message
                .replacen("Expected:", "expected", 1)
                .replace("found: EOF", "found the end")
                .replace("found:", "found"),
        ),
        ParserError::RecursionLimitExceeded => super::unsupported("an expression nested this deeply"),
    })?;
    match parser.next_token().token {
        Token::EOF => Ok((expression, alias)),
        token if is(&token, &["as"]) => Err(Error::settings("expected one name after `as`")),
        token => Err(Error::settings(format_args!("expected the end before `{token}`"))),
    }
}

fn is(token: &Token, keywords: &[&str]) -> bool {
    let Token::Word(word) = token else { return false };
    word.quote_style.is_none() && keywords.iter().any(|keyword| word.value.eq_ignore_ascii_case(keyword))
}

fn quoted(name: &str) -> Token {
    Token::make_word(name, Some('"'))
}

/// In PostgreSQL `a>-1` is a comparison, where the tokenizer finds one operator.
fn split_sign(token: Token) -> Vec<Token> {
    let Token::CustomBinaryOperator(text) = &token else { return vec![token] };
    let (operator, sign) = match (text.strip_suffix('-'), text.strip_suffix('+')) {
        (Some(operator), _) => (operator, Token::Minus),
        (_, Some(operator)) => (operator, Token::Plus),
        _ => return vec![token],
    };
    match Tokenizer::new(&PostgreSqlDialect {}, operator).tokenize() {
        Ok(tokens) => tokens.into_iter().chain([sign]).collect(),
        Err(_) => vec![token],
    }
}

/// Drops the spaces, and makes one word of a name that begins with digits, such as `5xx`.
fn join_names(tokens: Vec<Token>, columns: &[&str]) -> Vec<Token> {
    let mut joined: Vec<Token> = Vec::new();
    let mut touches = false;
    for token in tokens {
        match (&joined[..], &token) {
            (_, Token::Whitespace(_)) => {}
            ([before @ .., Token::Number(digits, _)], Token::Word(word)) if touches => {
                let name = format!("{digits}{}", word.value);
                if columns.contains(&name.as_str()) || before.last().is_some_and(|token| is(token, &["as"])) {
                    joined.pop();
                    joined.push(quoted(&name));
                } else {
                    joined.push(token.clone());
                }
            }
            _ => joined.push(token.clone()),
        }
        touches = !matches!(token, Token::Whitespace(_));
    }
    joined
}

fn adapt(tokens: &[Token], columns: &[&str]) -> Vec<Token> {
    let mut adapted: Vec<Token> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1).unwrap_or(&Token::EOF);
        let opens = |function| matches!(&adapted[..], [.., name, Token::LParen] if is(name, &[function]));
        let expects_operand = match adapted.last() {
            Some(word @ Token::Word(_)) => is(word, BEFORE_OPERAND),
            Some(Token::RParen | Token::DoubleColon | Token::Number(..) | Token::SingleQuotedString(_)) => false,
            _ => !opens("extract"),
        };
        let Token::Word(word) = token else {
            adapted.push(token.clone());
            continue;
        };
        let is_name = match next {
            Token::LParen => is(token, &["distinct", "union"]) && !opens("count"),
            Token::SingleQuotedString(_) => false,
            _ if !columns.contains(&word.value.as_str()) => false,
            Token::RParen | Token::Comma | Token::EOF => true,
            _ => !is(token, OPENERS) || is(next, &["as", "by"]),
        };
        if expects_operand && is_name {
            adapted.push(quoted(&word.value));
            continue;
        }
        if is(token, &["by"]) && !adapted.last().is_some_and(|last| is(last, &["order", "as"])) {
            adapted.push(Token::make_keyword("ORDER"));
        }
        adapted.push(token.clone());
    }
    adapted
}
