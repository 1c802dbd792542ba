//! Runs of rows on disk.
//!
//! A run is an Arrow IPC stream of chunks. Each chunk is one record: its number of rows, then for each column a list
//! of values (null if they are the shared_dictionary's) and a list of keys (null if the column is plain).

use std::{
    fs::File,
    io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom},
    path::Path,
    sync::Arc,
};

use arrow::{
    array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, UInt32Array},
    buffer::{OffsetBuffer, ScalarBuffer},
    datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type},
    error::ArrowError,
    ipc::{reader::StreamReader, writer::StreamWriter},
};
use millrace_model::{Batch, Column, Fields, bytes::row_bytes};

use crate::{SortError, shared_dictionary::SharedDictionary, size::stretches};

const WRITE_BUFFER_BYTES: usize = 256 << 10;

/// A file that has no name, so that it goes when it is closed, however the process ends.
/// All its runs are written before any is read.
pub(crate) struct SpillFile {
    file: File,
    dir: Arc<Path>,
}

impl SpillFile {
    pub fn create(dir: &Arc<Path>) -> Result<Arc<Self>, SortError> {
        let file = std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir));
        Ok(Arc::new(Self { file: file.map_err(|error| failure(dir, error))?, dir: dir.clone() }))
    }

    fn failure(&self, error: ArrowError) -> SortError {
        match error {
            ArrowError::IoError(_, error) => failure(&self.dir, error),
            other => failure(&self.dir, io::Error::other(other)),
        }
    }
}

fn failure(dir: &Path, source: io::Error) -> SortError {
    match source.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => SortError::DiskFull { dir: dir.into(), source },
        _ => SortError::Spill { dir: dir.into(), source },
    }
}

/// Rows that were written together.
pub(crate) struct Run {
    file: Arc<SpillFile>,
    position: u64,
    /// The size of its largest chunk, or of a full one if that is more.
    pub chunk_bytes: usize,
}

impl Read for Run {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut file = &self.file.file;
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(into)?;
        self.position += read as u64;
        Ok(read)
    }
}

pub(crate) struct RunWriter<'a> {
    run: Run,
    stream: StreamWriter<BufWriter<&'a File>>,
    schema: SchemaRef,
    max_chunk_bytes: usize,
}

impl<'a> RunWriter<'a> {
    pub fn new(file: &'a Arc<SpillFile>, fields: &Fields, max_chunk_bytes: usize) -> Result<Self, SortError> {
        let lists = fields.iter().flat_map(|field| [field.ty.arrow(), DataType::UInt32]);
        let types = [DataType::UInt32].into_iter().chain(lists.map(|item| DataType::new_list(item, true)));
        let schema = Arc::new(Schema::new(types.map(|ty| Field::new("", ty, true)).collect::<Vec<_>>()));
        let position = (&file.file).stream_position().map_err(|error| failure(&file.dir, error))?;
        let stream = StreamWriter::try_new(BufWriter::with_capacity(WRITE_BUFFER_BYTES, &file.file), &schema);
        let run = Run { file: file.clone(), position, chunk_bytes: max_chunk_bytes };
        Ok(Self { run, stream: stream.map_err(|error| file.failure(error))?, schema, max_chunk_bytes })
    }

    pub fn write(&mut self, batch: Batch, shared_dictionary: &mut SharedDictionary) -> Result<(), SortError> {
        let columns = batch.columns().to_vec();
        let rows = batch.rows();
        drop(batch);
        // An admitted column stands here as a plain one of its numbers, a type that no field has.
        let admit = |(index, column)| {
            shared_dictionary.admit(index, &column).map_or(column, |keys| Column::plain(numbers(keys)))
        };
        let columns: Vec<Column> = columns.into_iter().enumerate().map(admit).collect();
        for (rows, bytes) in stretches(&row_bytes(&columns, rows), self.max_chunk_bytes) {
            let mut arrays = vec![numbers(vec![rows.len() as u32].into())];
            for (column, fields) in columns.iter().zip(self.schema.fields()[1..].chunks(2)) {
                let Column { values, keys } = compact(column.slice(rows.start, rows.len()));
                let is_admitted = *values.data_type() == DataType::UInt32;
                let lists = if is_admitted { [None, Some(values)] } else { [Some(values), keys.map(numbers)] };
                arrays.extend(fields.iter().zip(lists).map(|(field, items)| wrap(field, items)));
            }
            let record = RecordBatch::try_new(self.schema.clone(), arrays).expect("the lists follow the schema");
            self.stream.write(&record).map_err(|error| self.run.file.failure(error))?;
            self.run.chunk_bytes = self.run.chunk_bytes.max(bytes);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Run, SortError> {
        self.stream.finish().and_then(|()| self.stream.flush()).map_err(|error| self.run.file.failure(error))?;
        Ok(self.run)
    }
}

/// Without unused entries, in time that does not grow with a dictionary much larger than the chunk.
fn compact(column: Column) -> Column {
    if column.values.len() > column.rows() * 16 { Column::plain(column.to_plain()) } else { column.compact() }
}

fn numbers(numbers: ScalarBuffer<u32>) -> ArrayRef {
    Arc::new(UInt32Array::new(numbers, None))
}

fn wrap(field: &Field, items: Option<ArrayRef>) -> ArrayRef {
    let DataType::List(item) = field.data_type() else { unreachable!("columns are written as lists") };
    Arc::new(match items {
        Some(items) => ListArray::new(item.clone(), OffsetBuffer::from_lengths([items.len()]), items, None),
        None => ListArray::new_null(item.clone(), 1),
    })
}

pub(crate) struct RunReader {
    file: Arc<SpillFile>,
    stream: StreamReader<Run>,
    fields: Fields,
    shared_dictionary: Vec<Option<ArrayRef>>,
}

impl RunReader {
    pub fn new(run: Run, fields: &Fields, shared_dictionary: &[Option<ArrayRef>]) -> Result<Self, SortError> {
        let file = run.file.clone();
        let stream = StreamReader::try_new(run, None).map_err(|error| file.failure(error))?;
        Ok(Self { file, stream, fields: fields.clone(), shared_dictionary: shared_dictionary.to_vec() })
    }

    /// The next chunk, which has at least one row.
    pub fn next(&mut self) -> Result<Option<Batch>, SortError> {
        let Some(record) = self.stream.next().transpose().map_err(|error| self.file.failure(error))? else {
            return Ok(None);
        };
        let unwrap = |list: &ArrayRef| list.is_valid(0).then(|| list.as_list::<i32>().values().clone());
        let columns = record.columns()[1..].chunks(2).zip(&self.shared_dictionary).map(|(lists, known)| Column {
            values: unwrap(&lists[0]).or_else(|| known.clone()).expect("only admitted values are left out"),
            keys: unwrap(&lists[1]).map(|keys| keys.as_primitive::<UInt32Type>().values().clone()),
        });
        let rows = record.column(0).as_primitive::<UInt32Type>().value(0);
        Ok(Some(Batch::new(self.fields.clone(), columns.collect(), rows as usize)))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_named() {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let file = Arc::new(SpillFile { file: full, dir: Path::new("spill").into() });
        let error = RunWriter::new(&file, &Fields::from([]), 1).and_then(RunWriter::finish).err().unwrap();
        assert_eq!(error.to_string(), "no space is left in `spill` for rows that are being sorted; free some there");
    }
}
