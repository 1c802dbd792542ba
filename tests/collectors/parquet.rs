//! Parquet that another program wrote.

use std::process::Command;

use super::Inbox;
use crate::support::{Child, need_python};

#[test]
fn int96_times_and_every_compression_load_exactly_and_a_damaged_page_is_refused() {
    let Some(python) = need_python("MILLRACE_TEST_DUCKDB_PYTHON", "pyarrow") else { return };
    let inbox = Inbox::new("{ path = 'inbox/*', settle = '0s' }", "");
    let mut command = Command::new(python);
    command.args(["-c", include_str!("parquet.py")]).current_dir(inbox.project.path("inbox"));
    Child::spawn(command).wait().success();
    inbox.run();
    assert_eq!(
        inbox.db.rows(
            "SELECT at, times[1] = at AND (doc->>'at')::timestamp = at, string_agg(file, ' ' ORDER BY file)
             FROM t GROUP BY 1, 2 ORDER BY 1"
        ),
        ["0001-01-01 00:00:00|t|brotli int96 lz4 spark", "9999-12-31 23:59:59.999999|t|brotli int96 lz4 spark"]
    );
    assert!(inbox.project.read("inbox/imperror/damaged.parquet.error").contains("checksum mismatch"));
}
