//! `millrace abort`.

use itertools::Itertools;

use crate::{Failure, output::Format, project::ProjectArgs};

#[derive(clap::Args)]
pub struct Abort {
    /// A run's id, or a pipeline whose runs to stop. What they have committed stands.
    #[arg(value_name = "RUN|PIPELINE")]
    target: String,
    /// Drops the pipeline's interrupted reset and its tables, so that the next one starts afresh.
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Abort {
    pub async fn run(self) -> Result<(), Failure> {
        let project = self.project.open_stored().await?;
        if self.reset {
            project.engine.drop_reset(&self.target).await?;
            let dropped = serde_json::json!({ "dropped": self.target });
            return self.format.print(&dropped, || format!("Dropped the reset of `{}`.", self.target));
        }
        let asked = project.engine.runs().request_abort(self.target.parse().ok(), Some(&self.target)).await?;
        if asked.is_empty() {
            return Err(Failure::failed(format!(
                "`{}` is neither a run in progress nor a pipeline that has one",
                self.target
            )));
        }
        self.format
            .print(&serde_json::json!({ "runs": asked }), || format!("Asked run {} to stop.", asked.iter().join(", ")))
    }
}
