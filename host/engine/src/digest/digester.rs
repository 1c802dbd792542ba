//! Makes the digests of one read.

use std::{ops::Range, sync::Arc};

use chrono::DateTime;
use hashbrown::HashMap;
use indexmap::IndexSet;
use itertools::Itertools;
use millrace_codec::text;
use millrace_model::{Batch, Tenant, Type};
use millrace_postgres::{
    source::{OldestRow, Position, TENANT},
    store::{Digest, HASH_MODULUS},
};

use super::{hash, merge_small};
use crate::plan::{Axis, Plan, TIMELESS};

/// How many sums an output keeps apart before the small ones are merged.
const MAX_SUMS: usize = 200_000;
/// No zone's offset changes within such a span of its clock.
const QUARTER_HOUR: i64 = 900_000_000;
/// The years 2 to 9998, whose buckets can be worked out.
const TIMES: Range<i64> = -62_104_060_800_000_000..253_370_764_800_000_000;

pub(crate) struct Digester {
    plan: Arc<Plan>,
    outputs: Vec<Sums>,
    tenants: IndexSet<Tenant>,
    /// For each of `tenants`.
    oldest: Vec<Option<OldestRow>>,
    /// What to add to a `time` that has no zone, by quarter hours.
    offsets: HashMap<i64, Option<i64>>,
}

pub(crate) struct Digested {
    /// For each output.
    pub digests: Vec<Vec<Digest>>,
    pub oldest: Vec<OldestRow>,
}

/// One output's digests so far.
struct Sums {
    columns: Vec<String>,
    axis: Axis,
    /// The buckets that have been met, under their rows' ages shifted by `shift`.
    buckets: HashMap<i64, Vec<Range<i64>>>,
    shift: Option<u32>,
    last_bucket: Range<i64>,
    /// By the tenant's number and the start.
    open: HashMap<(u32, i64), Digest>,
    merged: Vec<Digest>,
}

/// What all outputs need of a batch's rows.
struct Rows {
    tenants: Vec<u32>,
    positions: Vec<i64>,
    ages: Vec<i64>,
    hashes: HashMap<String, Vec<u64>>,
}

impl Digester {
    pub fn new(plan: &Arc<Plan>, outputs: impl IntoIterator<Item = usize>) -> Self {
        let sums = |output| Sums {
            columns: plan.columns_for([output]).into_iter().collect(),
            axis: plan.axis(output),
            buckets: HashMap::new(),
            shift: None,
            last_bucket: 0..0,
            open: HashMap::new(),
            merged: Vec::new(),
        };
        let outputs = outputs.into_iter().map(sums).collect();
        Self { plan: plan.clone(), outputs, tenants: IndexSet::new(), oldest: Vec::new(), offsets: HashMap::new() }
    }

    /// Adds each row to the outputs that count it. `counts` is given the output, the row, its tenant and its position.
    pub fn add(&mut self, batch: &Batch, counts: impl Fn(usize, usize, &Tenant, Position) -> bool) {
        let rows = self.rows(batch);
        self.note_oldest(batch, &rows);
        let mut hashes: Option<(Vec<String>, Vec<i64>)> = None;
        for (output, sums) in self.outputs.iter_mut().enumerate() {
            hashes.take_if(|(columns, _)| *columns != sums.columns);
            let (_, hashes) = hashes.get_or_insert_with(|| (sums.columns.clone(), sums.hashes(&rows)));
            for (row, hash) in hashes.iter().enumerate() {
                if counts(output, row, &self.tenants[rows.tenants[row] as usize], Position(rows.positions[row])) {
                    sums.add(&rows, row, 1, *hash);
                }
            }
            if sums.open.len() > MAX_SUMS {
                let open = sums.drain(&self.tenants);
                sums.merged.extend(merge_small(open));
            }
        }
    }

    /// Takes back a row that an output has set aside.
    pub fn remove(&mut self, output: usize, batch: &Batch, row: usize) {
        let rows = self.rows(&batch.slice(row, 1).compact());
        let sums = &mut self.outputs[output];
        let hash = sums.hashes(&rows)[0];
        sums.add(&rows, 0, -1, (HASH_MODULUS - hash) % HASH_MODULUS);
    }

    pub fn finish(self) -> Digested {
        let finish = |mut sums: Sums| merge_small([sums.drain(&self.tenants), sums.merged].concat());
        Digested {
            digests: self.outputs.into_iter().map(finish).collect(),
            oldest: self.oldest.into_iter().flatten().collect(),
        }
    }

    fn rows(&mut self, batch: &Batch) -> Rows {
        let source = &self.plan.clone().source;
        let cursor = source.cursor.as_ref().and_then(|cursor| batch.get(&cursor.name));
        let positions = cursor.map_or(vec![0; batch.rows()], |(field, column)| hash::numbers(&field.ty, column));
        let ages = match source.definition.time.as_ref().and_then(|name| batch.get(name)) {
            Some((field, column)) => self.instants(&field.ty, hash::numbers(&field.ty, column)),
            None => positions.clone(),
        };
        let tenants = match batch.get(TENANT).or_else(|| batch.get(source.definition.tenant.as_ref()?)) {
            Some((field, column)) => {
                let mut numbers = vec![None; column.values.len()];
                let mut number = |row| self.tenants.insert_full(text::cell(&field.ty, column, row)).0 as u32;
                (0..batch.rows()).map(|row| *numbers[column.entry(row)].get_or_insert_with(|| number(row))).collect()
            }
            None => vec![self.tenants.insert_full(None).0 as u32; batch.rows()],
        };
        let hashed =
            batch.pairs().filter(|(field, _)| self.outputs.iter().any(|sums| sums.columns.contains(&field.name)));
        let hashes = hashed.map(|(field, column)| (field.name.clone(), hash::of_column(&field.ty, column))).collect();
        Rows { tenants, positions, ages, hashes }
    }

    fn instants(&mut self, ty: &Type, mut times: Vec<i64>) -> Vec<i64> {
        let mut last = (i64::MIN, None);
        for time in &mut times {
            let quarter = time.div_euclid(QUARTER_HOUR);
            if *ty != Type::Timestamptz && quarter != last.0 && TIMES.contains(time) {
                let shown = quarter * QUARTER_HOUR;
                let offset = || Some(self.plan.source.instant_shown(ty, Position(shown))?.timestamp_micros() - shown);
                last = (quarter, *self.offsets.entry(quarter).or_insert_with(offset));
            }
            let offset = if *ty == Type::Timestamptz { Some(0) } else { last.1 };
            *time = offset.filter(|_| TIMES.contains(time)).map_or(TIMELESS.start, |offset| *time + offset);
        }
        times
    }

    fn note_oldest(&mut self, batch: &Batch, rows: &Rows) {
        self.oldest.resize(self.tenants.len(), None);
        let mut older: HashMap<u32, usize> = HashMap::new();
        let mut least = self.oldest.iter().map(|row| row.as_ref().map_or(i64::MAX, |row| row.age)).collect_vec();
        for (row, (&tenant, &age)) in rows.tenants.iter().zip(&rows.ages).enumerate() {
            if age < least[tenant as usize] && age != TIMELESS.start {
                least[tenant as usize] = age;
                older.insert(tenant, row);
            }
        }
        for (tenant, row) in older {
            let cell = |name: &String| batch.get(name).and_then(|(field, column)| text::cell(&field.ty, column, row));
            let found_by = self.plan.source.row_finders().iter().map(cell).collect::<Option<Vec<_>>>();
            if let Some(found_by) = found_by.filter(|found_by| !found_by.is_empty()) {
                let oldest = OldestRow { tenant: self.tenants[tenant as usize].clone(), found_by, age: rows.ages[row] };
                self.oldest[tenant as usize] = Some(oldest);
            }
        }
    }
}

impl Sums {
    fn hashes(&self, rows: &Rows) -> Vec<i64> {
        hash::of_rows(self.columns.iter().filter_map(|name| Some(&rows.hashes.get(name)?[..])), rows.ages.len())
    }

    #[inline]
    fn add(&mut self, rows: &Rows, row: usize, count: i64, hash: i64) {
        let age = if matches!(self.axis, Axis::Single) { 0 } else { rows.ages[row] };
        if !self.last_bucket.contains(&age) {
            self.last_bucket = self.bucket(age);
        }
        let Range { start: starts, end: ends } = self.last_bucket;
        let digest = self.open.entry((rows.tenants[row], starts)).or_insert_with(|| Digest {
            tenant: None,
            starts,
            ends,
            earliest: age,
            latest: age,
            least_position: i64::MAX,
            rows: 0,
            hash: 0,
            is_exact: true,
        });
        digest.earliest = digest.earliest.min(age);
        digest.latest = digest.latest.max(age);
        digest.least_position = digest.least_position.min(rows.positions[row]);
        digest.rows += count;
        digest.hash = (digest.hash + hash) & (HASH_MODULUS - 1);
    }

    fn bucket(&mut self, age: i64) -> Range<i64> {
        let buckets = match self.axis {
            _ if age == TIMELESS.start => return TIMELESS,
            Axis::Single => return 0..1,
            Axis::Position(width) => return age & -width..(age & -width).saturating_add(width),
            Axis::Time(buckets) => buckets,
        };
        let work_out = || {
            let time = DateTime::from_timestamp_micros(age).expect("in range");
            buckets.floor(time).timestamp_micros()..buckets.next(time).timestamp_micros()
        };
        let shift = *self.shift.get_or_insert_with(|| (work_out().end - work_out().start).max(1).ilog2());
        if self.buckets.len() > MAX_SUMS {
            self.buckets.clear();
        }
        let near = self.buckets.entry(age >> shift).or_default();
        near.iter().find(|bucket| bucket.contains(&age)).cloned().unwrap_or_else(|| {
            near.push(work_out());
            work_out()
        })
    }

    fn drain(&mut self, tenants: &IndexSet<Tenant>) -> Vec<Digest> {
        let named =
            |((tenant, _), digest): ((u32, i64), Digest)| Digest { tenant: tenants[tenant as usize].clone(), ..digest };
        self.open.drain().map(named).collect()
    }
}
