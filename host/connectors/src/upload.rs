//! Copies a file to storage, and leaves no part of it in a bucket if that fails.
//!
//! A bucket keeps the parts of an upload, unlisted and charged for, until the upload is completed or aborted.

use std::{fs::File, io::SeekFrom, sync::LazyLock, time::Duration};

use opendal::{Operator, Writer};
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::ConnectorError;

/// S3 takes no smaller part than 5 MiB.
const PART_BYTES: usize = 8 << 20;
/// How long a process that is ending waits for its uploads to be aborted.
const ABORT_WAIT: Duration = Duration::from_secs(10);

static MULTIPART_UPLOADS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Returns once the storage has all of `file`. If cancelled, a multipart upload is aborted after its current part.
pub(crate) async fn upload(storage: &Operator, path: &str, file: File) -> Result<(), ConnectorError> {
    let in_parts =
        storage.info().scheme() == opendal::services::S3_SCHEME && file.metadata()?.len() > PART_BYTES as u64;
    let mut writer = storage.writer_with(path).chunk(PART_BYTES).await?;
    let cancelled = CancellationToken::new();
    if !in_parts {
        return write(&mut writer, file, &cancelled).await;
    }
    // On a task of its own, since a writer whose call is dropped can no longer abort.
    let _cancel_on_drop = cancelled.clone().drop_guard();
    let uploading = MULTIPART_UPLOADS.spawn(async move {
        let written = write(&mut writer, file, &cancelled).await;
        if written.is_err()
            && let Err(error) = writer.abort().await
        {
            tracing::warn!("the parts of a failed upload are left in the bucket: {}", ConnectorError::from(error));
        }
        written
    });
    uploading.await.map_err(ConnectorError::lasting)?
}

/// Gives the uploads that were cancelled a little time to be aborted. For a process that is about to end.
pub async fn finish_aborting_uploads() {
    MULTIPART_UPLOADS.close();
    tokio::time::timeout(ABORT_WAIT, MULTIPART_UPLOADS.wait()).await.ok();
}

async fn write(writer: &mut Writer, file: File, cancelled: &CancellationToken) -> Result<(), ConnectorError> {
    let mut file = tokio::fs::File::from_std(file);
    file.seek(SeekFrom::Start(0)).await?;
    while !cancelled.is_cancelled() {
        let mut part = Vec::new();
        if (&mut file).take(PART_BYTES as u64).read_to_end(&mut part).await? == 0 {
            return Ok(writer.close().await.map(drop)?);
        }
        writer.write(part).await?;
    }
    Err(ConnectorError::transient("the upload was cancelled"))
}
