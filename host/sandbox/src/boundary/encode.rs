//! Lends a batch's buffers to a guest.

use arrow::{
    array::{Array, AsArray},
    buffer::{BooleanBuffer, Buffer, OffsetBuffer, ScalarBuffer},
    datatypes::DataType,
};
use millrace_model::Batch;

use super::records::{BatchRef, ColumnRef};

/// A batch in the contract's layout. It shares the batch's buffers, and shows nothing beyond a slice's ends.
pub struct Encoded {
    rows: u32,
    columns: Vec<Buffers>,
}

struct Buffers {
    length: u32,
    validity: Buffer,
    offsets: Option<ScalarBuffer<u32>>,
    values: Buffer,
    keys: Option<ScalarBuffer<u32>>,
}

impl Encoded {
    pub fn new(batch: &Batch) -> Self {
        let mut encoded = Self { rows: batch.rows() as u32, columns: Vec::with_capacity(batch.columns().len()) };
        for column in batch.columns() {
            let column = if column.values.len() > batch.rows() { column.compact() } else { column.clone() };
            encoded.add(&column.values, column.keys);
        }
        encoded
    }

    pub fn record(&self) -> BatchRef<'_> {
        let columns = self.columns.iter().map(|column| ColumnRef {
            length: column.length,
            validity: &column.validity,
            offsets: column.offsets.as_deref().unwrap_or_default(),
            values: &column.values,
            keys: column.keys.as_deref(),
        });
        BatchRef { rows: self.rows, columns: columns.collect() }
    }

    fn add(&mut self, array: &dyn Array, keys: Option<ScalarBuffer<u32>>) {
        let varying = |offsets: &OffsetBuffer<i32>, values: &Buffer| {
            let (start, length) = extent(offsets);
            (Some(from_zero(offsets)), values.slice_with_length(start, length))
        };
        let (offsets, values) = match array.data_type() {
            DataType::Boolean => (None, bitmap(array.as_boolean().values())),
            DataType::Utf8 => varying(array.as_string::<i32>().offsets(), array.as_string::<i32>().values()),
            DataType::Binary => varying(array.as_binary::<i32>().offsets(), array.as_binary::<i32>().values()),
            DataType::List(_) => (Some(from_zero(array.as_list::<i32>().offsets())), Buffer::default()),
            fixed => {
                let data = array.to_data();
                let width = millrace_model::bytes::width(fixed);
                (None, data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width))
            }
        };
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let validity = nulls.map(|nulls| bitmap(nulls.inner())).unwrap_or_default();
        self.columns.push(Buffers { length: array.len() as u32, validity, offsets, values, keys });

        if let Some(list) = array.as_list_opt::<i32>() {
            let (start, length) = extent(list.offsets());
            self.add(&list.values().slice(start, length), None);
        }
    }
}

fn bitmap(bits: &BooleanBuffer) -> Buffer {
    bits.sliced().slice_with_length(0, bits.len().div_ceil(8))
}

/// Where the values that the offsets cover start, and how many they are.
fn extent(offsets: &[i32]) -> (usize, usize) {
    (offsets[0] as usize, (offsets[offsets.len() - 1] - offsets[0]) as usize)
}

fn from_zero(offsets: &OffsetBuffer<i32>) -> ScalarBuffer<u32> {
    match offsets[0] {
        0 => offsets.inner().inner().clone().into(),
        first => offsets.iter().map(|offset| (offset - first) as u32).collect(),
    }
}
