//! `millrace set-aside`.

use millrace_server::api::rows::SetAsideRow;

use crate::{
    Failure,
    output::{self, Format},
    project::ProjectArgs,
};

#[derive(clap::Args)]
pub struct SetAside {
    pipeline: String,
    /// Has the next run try them all again, as the source then has them.
    #[arg(long)]
    replay: bool,
    /// How many rows to list, oldest first.
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl SetAside {
    pub async fn run(self) -> Result<(), Failure> {
        let project = self.project.open_stored().await?;
        project.engine.select(std::slice::from_ref(&self.pipeline), &[]).await?;
        let engine = &project.engine;
        if self.replay {
            let rows = engine.set_aside().replay(&self.pipeline).await?;
            return self.format.print(&serde_json::json!({ "replaying": rows }), || {
                format!("The next run will try {rows} row(s) again.")
            });
        }
        let rows = engine.set_aside().list(&self.pipeline, 0, self.limit).await?;
        self.format.print(&serde_json::json!({ "rows": output::public::<SetAsideRow, _>(&rows) }), || {
            let lines = rows
                .iter()
                .map(|row| vec![row.output.clone(), row.identity.clone(), row.error.clone(), row.data.to_string()]);
            output::table(&["output", "identity", "error", "row"], lines)
        })
    }
}
