//! `bit_or`.

use std::{mem, ops::Range};

use millrace_plugin::{Column, Result};

use super::Accumulator;
use crate::groups::Hits;

/// Of integers and booleans.
#[derive(Default)]
pub struct Integers(Vec<Option<i64>>);

impl Accumulator for Integers {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.0.resize(hits.group_count, None);
        hits.present(inputs[0]).for_each(|hit| *self.0[hit.group].get_or_insert(0) |= inputs[0].integer(hit.entry));
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for value in &self.0[groups] {
            match value {
                Some(value) => out[0].push_integer(*value),
                None => out[0].push_null(),
            }
        }
        Ok(())
    }
}

/// Of bit strings, in one word a group while they are short.
#[derive(Default)]
pub struct BitStrings {
    /// The low byte is [`NONE`], [`LONG`], or one more than the number of bits. The other seven hold the string's
    /// bytes in order, or an index of `long`.
    words: Vec<u64>,
    /// Strings of over 56 bits, as [`Column::raw`] gives them.
    long: Vec<Vec<u8>>,
}

const NONE: u8 = 0;
const LONG: u8 = u8::MAX;

impl Accumulator for BitStrings {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.words.resize(hits.group_count, NONE.into());
        for hit in hits.all(inputs[0]) {
            let Some(raw @ [unused, bytes @ ..]) = inputs[0].raw(hit.entry) else { continue };
            let word = &mut self.words[hit.group];
            if bytes.len() < 8 && *word as u8 != LONG {
                let bits = bytes.iter().rev().fold(0, |bits, &byte| (bits | u64::from(byte)) << 8);
                let length = (bytes.len() as u8 * 8 - unused + 1).max(*word as u8);
                *word = (*word & !0xff) | bits | u64::from(length);
                continue;
            }
            if *word as u8 != LONG {
                self.long.push(unpack(*word, &mut [0; 8]).unwrap_or(&[0]).to_vec());
                *word = (self.long.len() as u64 - 1) << 8 | u64::from(LONG);
            }
            or_long(&mut self.long[(*word >> 8) as usize], raw);
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for &word in &self.words[groups] {
            if word as u8 == LONG {
                out[0].push_raw(&mem::take(&mut self.long[(word >> 8) as usize]));
            } else if let Some(raw) = unpack(word, &mut [0; 8]) {
                out[0].push_raw(raw);
            } else {
                out[0].push_null();
            }
        }
        Ok(())
    }
}

fn unpack(word: u64, buffer: &mut [u8; 8]) -> Option<&[u8]> {
    let length = (word as u8).checked_sub(1)?;
    *buffer = word.to_le_bytes();
    buffer[0] = length.next_multiple_of(8) - length;
    Some(&buffer[..=length.div_ceil(8).into()])
}

fn or_long(held: &mut Vec<u8>, raw: &[u8]) {
    if raw.len() > held.len() {
        held.resize(raw.len(), 0);
        held[0] = raw[0];
    } else if raw.len() == held.len() {
        held[0] = held[0].min(raw[0]);
    }
    held[1..].iter_mut().zip(&raw[1..]).for_each(|(held, byte)| *held |= byte);
}
