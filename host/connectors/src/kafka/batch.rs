//! The records that wait for a partition, and the numbers by which a broker knows those that it has.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};
use kafka_protocol::records::{
    self, Compression, NO_PARTITION_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE, RecordBatchEncoder,
    RecordEncodeOptions, TimestampType,
};

use super::{Record, Result};
use crate::ConnectorError;

/// More than the lengths, offset and time of a record take, and more than the lengths of a header do.
const RECORD_FRAMING_BYTES: usize = 36;
const HEADER_FRAMING_BYTES: usize = 10;

/// What the brokers know a producer by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ProducerId {
    pub id: i64,
    pub epoch: i16,
}

impl ProducerId {
    /// For brokers that give none. They store a batch as often as it comes.
    pub const NONE: Self = Self { id: NO_PRODUCER_ID, epoch: NO_PRODUCER_EPOCH };
}

/// The batches of one partition that are yet to be acknowledged.
#[derive(Default)]
pub struct Queue {
    batches: VecDeque<Vec<records::Record>>,
    last_batch_bytes: usize,
    /// The number of the first record. It moves only on an acknowledgement, so a batch is the same in each try.
    sequence: i32,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub fn batches(&self) -> usize {
        self.batches.len()
    }

    pub fn push(&mut self, record: Record, batch_bytes: usize) {
        let Record { key, value, headers, timestamp } = record;
        let bytes = RECORD_FRAMING_BYTES
            + key.iter().chain(&value).map(Vec::len).sum::<usize>()
            + headers.iter().map(|(name, value)| HEADER_FRAMING_BYTES + name.len() + value.len()).sum::<usize>();
        let record = records::Record {
            transactional: false,
            control: false,
            delete_horizon: false,
            partition_leader_epoch: NO_PARTITION_LEADER_EPOCH,
            producer_id: NO_PRODUCER_ID,
            producer_epoch: NO_PRODUCER_EPOCH,
            timestamp_type: TimestampType::Creation,
            offset: 0,
            sequence: NO_SEQUENCE,
            timestamp: timestamp.timestamp_millis(),
            key: key.map(Into::into),
            value: value.map(Into::into),
            headers: headers.into_iter().map(|(name, value)| (name.into(), Some(value.into()))).collect(),
        };
        match self.batches.back_mut() {
            Some(batch) if self.last_batch_bytes + bytes <= batch_bytes => {
                batch.push(record);
                self.last_batch_bytes += bytes;
            }
            _ => {
                self.batches.push_back(vec![record]);
                self.last_batch_bytes = bytes;
            }
        }
    }

    /// The first batch, as a request carries it.
    pub fn encode_first(&mut self, producer: ProducerId) -> Result<Bytes> {
        let first_sequence = if producer == ProducerId::NONE { NO_SEQUENCE } else { self.sequence };
        let batch = self.batches.front_mut().map(Vec::as_mut_slice).unwrap_or_default();
        for (offset, record) in (0..).zip(&mut *batch) {
            record.producer_id = producer.id;
            record.producer_epoch = producer.epoch;
            record.offset = i64::from(offset);
            record.sequence = first_sequence.wrapping_add(offset);
        }
        let mut encoded = BytesMut::new();
        let options = RecordEncodeOptions { version: 2, compression: Compression::None };
        RecordBatchEncoder::encode(&mut encoded, &*batch, &options).map_err(ConnectorError::lasting)?;
        Ok(encoded.freeze())
    }

    pub fn acknowledge_first(&mut self) {
        let stored = self.batches.pop_front().map_or(0, |batch| batch.len());
        // After the greatest number comes 0.
        self.sequence = self.sequence.wrapping_add(stored as i32) & i32::MAX;
    }

    /// For a new producer id.
    pub fn restart_sequence(&mut self) {
        self.sequence = 0;
    }
}
