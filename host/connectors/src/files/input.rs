//! A file's bytes, unpacked and within its limits, as often as they are needed.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{FileError, Limits};

pub(super) type Text = BufReader<Box<dyn Read + Send>>;

pub(super) const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8";

/// One open file, so that each pass sees the same one even if its name is given to another.
pub(super) struct Input {
    file: File,
    length: u64,
    gzip: bool,
    pub limits: Limits,
}

impl Input {
    pub fn new(mut file: File, limits: Limits) -> Result<Self, FileError> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::spool(file, limits);
        }
        if metadata.len() > limits.max_file_bytes {
            return Err(FileError::content(FileError::too_large("the file", limits.max_file_bytes)));
        }
        let mut magic = Vec::new();
        file.rewind()?;
        (&file).take(2).read_to_end(&mut magic)?;
        Ok(Self { file, length: metadata.len(), gzip: magic == [0x1f, 0x8b], limits })
    }

    pub fn spool(stream: impl Read, limits: Limits) -> Result<Self, FileError> {
        let mut file = tempfile::tempfile()?;
        io::copy(&mut stream.take(limits.max_file_bytes.saturating_add(1)), &mut file)?;
        Self::new(file, limits)
    }

    /// Starts a pass over the text, which ends any earlier pass.
    pub fn text(&self) -> Result<Text, FileError> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.bytes()?);
        Ok(BufReader::with_capacity(64 << 10, Box::new(text)))
    }

    /// The unpacked bytes, for a reader that seeks.
    pub fn into_file(self) -> Result<File, FileError> {
        if !self.gzip {
            return Ok(self.file);
        }
        let mut unpacked = tempfile::tempfile()?;
        io::copy(&mut self.bytes()?, &mut unpacked)?;
        Ok(unpacked)
    }

    fn bytes(&self) -> Result<Box<dyn Read + Send>, FileError> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        let stored = file.take(self.length);
        let limit = self.limits.max_decompressed_bytes;
        Ok(if self.gzip {
            Box::new(Gunzip { inner: MultiGzDecoder::new(stored), total: 0, limit })
        } else {
            Box::new(stored)
        })
    }
}

struct Gunzip {
    inner: MultiGzDecoder<io::Take<File>>,
    total: u64,
    limit: u64,
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let content = |message: String| io::Error::other(FileError::content(message));
        let count = self.inner.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => content(format!("the gzip data is damaged or cut short: {error}")),
        })?;
        self.total += count as u64;
        if self.total > self.limit {
            return Err(content(FileError::too_large("the decompressed file", self.limit)));
        }
        Ok(count)
    }
}
