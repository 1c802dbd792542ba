//! `millrace apply`.

use millrace_engine::{Action, Applied, ApplyOptions};
use serde_json::json;

use crate::{
    Failure,
    output::{self, Format},
    project::ProjectArgs,
};

#[derive(clap::Args)]
pub struct Apply {
    /// Removes the pipelines and plugins that the file no longer has. Their tables stay.
    #[arg(long)]
    prune: bool,
    /// Shows the plan, and stores nothing.
    #[arg(long)]
    dry_run: bool,
    /// Lets the file win over changes that were made by API.
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Apply {
    pub async fn run(self) -> Result<(), Failure> {
        let Self { prune, dry_run, force, format, project } = self;
        let changes =
            project.open().await?.apply(ApplyOptions { prune, dry_run, force, ..ApplyOptions::default() }).await?;
        let shown =
            |Applied { object, name, action }: &Applied| json!({ "object": object, "name": name, "action": action });
        format.print(&json!({ "changes": changes.iter().map(shown).collect::<Vec<_>>() }), || {
            let rows = changes.iter().map(|change| {
                let remark = match change.action {
                    Action::Leave => "not in the file; --prune removes it",
                    Action::Overridden => "changed by API; --force undoes that",
                    Action::Add | Action::Change | Action::Remove => "",
                };
                vec![change.action.to_string(), change.object.to_string(), change.name.clone(), remark.to_owned()]
            });
            match changes.is_empty() {
                true => "What is in force is what the file says.".to_owned(),
                false => output::table(&[if dry_run { "planned" } else { "outcome" }, "object", "name", ""], rows),
            }
        })
    }
}
