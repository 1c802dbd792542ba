//! The functions that pick one row's value: `min`, `max`, `first` and `last`.

use std::{cmp::Ordering, mem, ops::Range};

use millrace_plugin::{Column, Error, Result, Type};

use super::Accumulator;
use crate::{
    column_type::Labels,
    groups::Hits,
    order::{compare, ordinal, push_ordinal},
};

/// `min` or `max` of a type that fits a word.
pub struct ExtremeOrdinal {
    /// All ones for `max`, which turns the order round.
    flip: i64,
    least: Vec<i64>,
    seen: Vec<bool>,
}

impl ExtremeOrdinal {
    pub fn new(max: bool) -> Self {
        Self { flip: -i64::from(max), least: Vec::new(), seen: Vec::new() }
    }
}

impl Accumulator for ExtremeOrdinal {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.least.resize(hits.group_count, i64::MAX);
        self.seen.resize(hits.group_count, false);
        for hit in hits.present(inputs[0]) {
            let least = &mut self.least[hit.group];
            *least = (ordinal(inputs[0], hit.entry) ^ self.flip).min(*least);
            self.seen[hit.group] = true;
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for group in groups {
            if self.seen[group] { push_ordinal(&mut out[0], self.least[group] ^ self.flip) } else { out[0].push_null() }
        }
        Ok(())
    }
}

/// `min` or `max` of an enum.
pub struct ExtremeLabel {
    wins: Ordering,
    labels: Labels,
    positions: Vec<Option<usize>>,
}

impl ExtremeLabel {
    pub fn new(labels: Labels, max: bool) -> Self {
        Self { wins: wins(max), labels, positions: Vec::new() }
    }
}

impl Accumulator for ExtremeLabel {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.positions.resize(hits.group_count, None);
        let positions = inputs[0].map_entries(|entry| self.labels.position(inputs[0].raw(entry)?));
        for hit in hits.present(inputs[0]) {
            let position = positions[hit.row].ok_or_else(|| Error::row(hit.row, Labels::UNKNOWN))?;
            let held = &mut self.positions[hit.group];
            if held.is_none_or(|held| position.cmp(&held) == self.wins) {
                *held = Some(position);
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for position in &self.positions[groups] {
            match position {
                Some(position) => out[0].push_raw(self.labels.0[*position].as_bytes()),
                None => out[0].push_null(),
            }
        }
        Ok(())
    }
}

/// `min` or `max` of any other type.
pub struct Extreme {
    wins: Ordering,
    cells: Vec<Cell>,
}

impl Extreme {
    pub fn new(max: bool) -> Self {
        Self { wins: wins(max), cells: Vec::new() }
    }
}

impl Accumulator for Extreme {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.cells.resize(hits.group_count, Cell::default());
        for hit in hits.present(inputs[0]) {
            let cell = &mut self.cells[hit.group];
            if cell.challenge(inputs[0], hit.entry).is_none_or(|order| order == self.wins) {
                cell.set(inputs[0], hit.entry);
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        write(&mut self.cells[groups], &mut out[0]);
        Ok(())
    }
}

/// `first` or `last` in the order in which rows arrive.
pub struct Arrival {
    last: bool,
    cells: Vec<Cell>,
}

impl Arrival {
    pub fn new(last: bool) -> Self {
        Self { last, cells: Vec::new() }
    }
}

impl Accumulator for Arrival {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        for hit in hits.all(inputs[0]) {
            // Groups are numbered in order of appearance, so a new one is always the next.
            let new = hit.group == self.cells.len();
            if new {
                self.cells.push(Cell::default());
            }
            if new || self.last {
                self.cells[hit.group].set(inputs[0], hit.entry);
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        write(&mut self.cells[groups], &mut out[0]);
        Ok(())
    }
}

/// `first` or `last` by a second input. A tie goes to the least or greatest value, and a null loses it.
pub struct Ranked {
    wins: Ordering,
    values: Vec<Cell>,
    ranks: Vec<Cell>,
}

impl Ranked {
    pub fn new(last: bool) -> Self {
        Self { wins: wins(last), values: Vec::new(), ranks: Vec::new() }
    }
}

impl Accumulator for Ranked {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.values.resize(hits.group_count, Cell::default());
        self.ranks.resize(hits.group_count, Cell::default());
        let (values, ranks) = (inputs[0], inputs[1]);
        for hit in hits.present(ranks) {
            let (value, rank) = (&mut self.values[hit.group], &mut self.ranks[hit.group]);
            let entry = values.entry(hit.row);
            let order = match rank.challenge(ranks, hit.entry) {
                Some(Ordering::Equal) if values.is_null(entry) => continue,
                Some(Ordering::Equal) => value.challenge(values, entry),
                order => order,
            };
            if order.is_none_or(|order| order == self.wins) {
                value.set(values, entry);
                rank.set(ranks, hit.entry);
            }
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        write(&mut self.values[groups.clone()], &mut out[0]);
        write(&mut self.ranks[groups], &mut out[1]);
        Ok(())
    }
}

fn wins(greatest: bool) -> Ordering {
    if greatest { Ordering::Greater } else { Ordering::Less }
}

fn write(cells: &mut [Cell], out: &mut Column) {
    cells.iter_mut().for_each(|cell| mem::take(cell).write(out));
}

/// One value of any type, or a null. An array is each item's length, all ones for a null, and then its bytes.
#[derive(Clone, Default)]
struct Cell(Option<Vec<u8>>);

impl Cell {
    fn set(&mut self, column: &Column, entry: usize) {
        if column.is_null(entry) {
            self.0 = None;
            return;
        }
        let bytes = self.0.get_or_insert_default();
        bytes.clear();
        let Type::Array(_) = column.ty() else { return bytes.extend(column.raw(entry).unwrap_or_default()) };
        for item in column.span(entry) {
            let raw = column.items().raw(item);
            bytes.extend(raw.map_or(u32::MAX, |raw| raw.len() as u32).to_be_bytes());
            bytes.extend(raw.unwrap_or_default());
        }
    }

    /// How an entry that is not null compares with the value held, if there is one.
    fn challenge(&self, column: &Column, entry: usize) -> Option<Ordering> {
        let held = self.0.as_ref()?;
        if let Type::Array(_) = column.ty() {
            let mut challenger = Self::default();
            challenger.set(column, entry);
            return Some(challenger.0?.cmp(held));
        }
        Some(compare(column.ty(), column.raw(entry)?, held))
    }

    fn write(self, out: &mut Column) {
        let Some(bytes) = self.0 else { return out.push_null() };
        let Type::Array(_) = out.ty() else { return out.push_raw(&bytes) };
        out.push_array(|items| {
            let mut rest = &bytes[..];
            while let Some((length, after)) = rest.split_first_chunk() {
                let item = after.split_at_checked(u32::from_be_bytes(*length) as usize);
                rest = item.map_or(after, |(_, after)| after);
                match item {
                    Some((raw, _)) => items.push_raw(raw),
                    None => items.push_null(),
                }
            }
        });
    }
}
