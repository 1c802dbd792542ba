//! Reads a core module from standard input and writes it as a component to standard output.

use std::{
    error::Error,
    io::{Read, Write, stdin, stdout},
};

use wit_component::ComponentEncoder;

fn main() -> Result<(), Box<dyn Error>> {
    let mut module = Vec::new();
    stdin().read_to_end(&mut module)?;
    let component = ComponentEncoder::default().validate(true).module(&module)?.encode()?;
    Ok(stdout().write_all(&component)?)
}
