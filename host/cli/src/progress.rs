//! Progress bars, on a terminal.

use std::{
    io::IsTerminal,
    sync::{Arc, LazyLock},
    time::Duration,
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use millrace_engine::RunLog;
use tokio::sync::mpsc;

pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub fn is_shown() -> bool {
    std::io::stderr().is_terminal()
}

/// Shows a bar for each run that is `started`, for as long as `work` lasts.
pub async fn watch<T>(mut started: mpsc::UnboundedReceiver<Arc<RunLog>>, work: impl Future<Output = T>) -> T {
    let style = ProgressStyle::with_template(
        "{prefix:20.bold} {bar:24.cyan/dim} {human_pos:>11} rows  {elapsed:>3}  {wide_msg:.dim}",
    );
    let style = style.expect("a valid template").progress_chars("━╸─");
    let mut bars: Vec<(Arc<RunLog>, ProgressBar)> = Vec::new();
    let drawing = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            while let Ok(log) = started.try_recv() {
                let bar = BARS.add(ProgressBar::new(1).with_style(style.clone()).with_prefix(log.pipeline.clone()));
                bars.push((log, bar));
            }
            // A bar that is dropped unfinished clears itself.
            bars.retain(|(log, _)| !log.has_ended());
            for (log, bar) in &bars {
                let progress = log.progress();
                bar.set_length(progress.rows_expected.max(1) as u64);
                bar.set_position(progress.rows_read as u64);
                bar.set_message(log.activity());
            }
        }
    };
    tokio::select! {
        result = work => result,
        never = drawing, if is_shown() => never,
    }
}
