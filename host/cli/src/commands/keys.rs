//! `millrace keys`.

use millrace_server::{
    Role,
    api::access::{CreatedKey, Key},
    keys,
};

use crate::{
    Failure,
    output::{self, Format},
    project::ProjectArgs,
};

#[derive(clap::Subcommand)]
pub enum KeysCommand {
    /// Makes a key, and prints it this once.
    Create {
        /// Whose it is, or what it is for.
        name: String,
        /// read, operate or admin.
        #[arg(long, default_value = "read")]
        role: Role,
        #[command(flatten)]
        common: Common,
    },
    /// Lists the keys, with those that were revoked.
    List(Common),
    /// Revokes a key, at once and on every node.
    Revoke {
        /// As `keys list` shows it.
        id: i64,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl KeysCommand {
    pub async fn run(self) -> Result<(), Failure> {
        let (Self::Create { common, .. } | Self::List(common) | Self::Revoke { common, .. }) = &self;
        let project = common.project.open_stored().await?;
        let format = common.format;
        let engine = &project.engine;
        let by = format!("command line on {}", project.engine.node());
        match self {
            Self::Create { name, role, .. } => {
                let mut tx = engine.database().begin().await?;
                let (stored, key) = keys::create(engine, &mut tx, &name, role, &by).await?;
                engine.access().audit(&mut tx, &by, "create_key", &keys::label(&stored)).await?;
                tx.commit().await?;
                eprintln!("Made key {} with role {role}. It will not be shown again.", stored.id);
                format.print(&CreatedKey { stored: stored.into(), key: key.clone() }, || key)
            }
            Self::List(_) => {
                let keys: Vec<Key> = engine.access().keys().await?.into_iter().map(Key::from).collect();
                let row = |key: &Key| {
                    let [created, revoked] = [Some(key.created_at), key.revoked_at]
                        .map(|time| time.map(|time| time.format("%F %T").to_string()).unwrap_or_default());
                    vec![key.id.to_string(), key.name.clone(), key.role.clone(), key.prefix.clone(), created, revoked]
                };
                format.print(&serde_json::json!({ "keys": keys }), || {
                    output::table(&["id", "name", "role", "begins with", "created", "revoked"], keys.iter().map(row))
                })
            }
            Self::Revoke { id, .. } => {
                let mut tx = engine.database().begin().await?;
                let revoked = engine.access().revoke_key(&mut tx, id).await?;
                let revoked = revoked.ok_or_else(|| Failure::usage(format!("there is no key {id}")))?;
                let label = keys::label(&revoked);
                engine.access().audit(&mut tx, &by, "revoke_key", &label).await?;
                tx.commit().await?;
                format.print(&Key::from(revoked), || format!("Revoked {label}."))
            }
        }
    }
}
