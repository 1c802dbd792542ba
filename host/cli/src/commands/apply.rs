//! `millrace apply`.

use itertools::Itertools;
use millrace_engine::{Action, Applied, ApplyOptions, Impact};
use serde_json::{Value, json};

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
    /// Shows the fields that would change and whether a reset is needed, and stores nothing.
    #[arg(long)]
    dry_run: bool,
    /// Lets the file win over changes that were made by API, and over rollbacks.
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
        let project = project.open().await?;
        let options = ApplyOptions { prune, dry_run, force, ..ApplyOptions::default() };
        if !dry_run {
            let changes = project.apply(options).await?;
            let shown = json!({ "changes": changes.iter().map(change_json).collect_vec() });
            return format.print(&shown, || table("outcome", &changes));
        }
        let impacts = project.impacts(&options).await?;
        // What only a reset can apply is shown first, and then refused as `apply` would refuse it.
        let checked = project.apply(options).await;
        if checked.is_ok() || impacts.iter().any(|impact| !impact.obstacles.is_empty()) {
            format.print(&json!({ "changes": impacts.iter().map(impact_json).collect_vec() }), || {
                let changes = impacts.iter().map(|impact| impact.change.clone()).collect_vec();
                [table("planned", &changes)].into_iter().chain(impacts.iter().filter_map(details)).join("\n\n")
            })?;
        }
        checked.map(drop)
    }
}

fn change_json(Applied { object, name, action, rolled_back }: &Applied) -> Value {
    let mut shown = json!({ "object": object, "name": name, "action": action });
    if let Some(version) = rolled_back {
        shown["rolled_back"] = json!(version);
    }
    shown
}

fn impact_json(impact: &Impact) -> Value {
    let mut shown = change_json(&impact.change);
    if has_details(impact) {
        let reasons = [&impact.obstacles[..], &impact.stale[..]].concat();
        shown["fields"] = json!(impact.fields);
        shown["needs_reset"] = json!(!reasons.is_empty());
        shown["reasons"] = json!(reasons);
    }
    shown
}

fn has_details(impact: &Impact) -> bool {
    impact.change.action == Action::Change || !impact.stale.is_empty()
}

fn table(heading: &str, changes: &[Applied]) -> String {
    if changes.is_empty() {
        return "What is in force is what the file says.".to_owned();
    }
    let rows = changes.iter().map(|change| {
        let remark = match (change.action, change.rolled_back) {
            (Action::Overridden, Some(version)) => {
                format!("this is version {version}, which was rolled back; --force brings it back")
            }
            (_, Some(version)) => format!("brings back version {version}, which was rolled back"),
            (Action::Leave, None) => "not in the file; --prune removes it".to_owned(),
            (Action::Overridden, None) => "changed by API; --force undoes that".to_owned(),
            (Action::Add | Action::Change | Action::Remove, None) => String::new(),
        };
        vec![change.action.to_string(), change.object.to_string(), change.name.clone(), remark]
    });
    output::table(&[heading, "object", "name", ""], rows)
}

fn details(impact: &Impact) -> Option<String> {
    let mut lines = vec![format!("{} `{}`", impact.change.object, impact.change.name)];
    lines.extend(impact.fields.iter().map(|field| format!("changes {field}")));
    lines.push(if !impact.obstacles.is_empty() {
        format!("a reset is needed, and only `millrace run --reset` applies it: {}", impact.obstacles.join("; "))
    } else if !impact.stale.is_empty() {
        format!("a reset is needed for the stored rows to follow, because {}", impact.stale.join("; "))
    } else {
        "no reset is needed".to_owned()
    });
    has_details(impact).then(|| output::printable(&lines.join("\n  ")))
}
