//! `millrace serve`.

use millrace_scheduler::{Node, Scheduler};
use millrace_server::{Server, keys};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    Failure, memory, output,
    project::{Project, ProjectArgs, Work, environment},
    signals,
};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8090";

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port to listen on. With port 0 a free one is chosen, and logged.
    #[arg(long, env = "MILLRACE_LISTEN", value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Names this node, in the history of runs and for tasks that prefer it. Default: the host's name and the
    /// process id.
    #[arg(long, env = "MILLRACE_NODE", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    node: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Serve {
    pub async fn run(self) -> Result<(), Failure> {
        memory::use_small_pages();
        let stop = signals::stop_token()?;
        let (loaded, variables) = self.project.load(environment())?;
        let admin_key = variables.get("MILLRACE_API_KEY").map(str::trim).filter(|key| !key.is_empty());
        if admin_key.is_some_and(|key| key.chars().count() < keys::MIN_KEY_CHARS) {
            return Err(Failure::usage(format!(
                "MILLRACE_API_KEY is too short to be safe: it needs at least {} characters\n  \
                 help: `openssl rand -hex 24` makes one",
                keys::MIN_KEY_CHARS
            )));
        }
        let admin_key = admin_key.map(str::to_owned);
        let listener = listen(&self.listen).await?;
        let opening = Project::open(loaded, variables, self.node);
        let Some(project) = stop.run_until_cancelled(opening).await.transpose()? else { return Ok(()) };
        // Before the file is applied, so that a node which freezes with the setup lock is taken over from too.
        let node = Node::join(&project.engine, &stop);
        let preparing = async {
            project.prepare(Work::Serve).await?;
            if admin_key.is_none()
                && let Some(key) = keys::create_first(&project.engine).await?
            {
                // Not among the logs, which are often shipped elsewhere.
                output::print(format_args!("The first admin key, which will not be shown again: {key}"))?;
            }
            Ok(())
        };
        match stop.run_until_cancelled(preparing).await {
            Some(Ok(())) => serve_as(node, &project, listener, admin_key.as_deref(), &stop).await,
            unready => {
                node.leave().await;
                unready.unwrap_or(Ok(()))
            }
        }
    }
}

pub async fn listen(address: &str) -> Result<TcpListener, Failure> {
    TcpListener::bind(address).await.map_err(|error| {
        let message =
            format!("cannot listen on {address}: {error}\n  help: choose another, as in `--listen 127.0.0.1:8095`");
        if error.kind() == std::io::ErrorKind::InvalidInput {
            Failure::usage(message)
        } else {
            Failure::failed(message)
        }
    })
}

/// Serves a project whose file has been applied, until `stop` is cancelled and its runs have been recorded.
pub async fn serve(
    project: &Project,
    listener: TcpListener,
    admin_key: Option<&str>,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    serve_as(Node::join(&project.engine, stop), project, listener, admin_key, stop).await
}

async fn serve_as(
    node: Node,
    project: &Project,
    listener: TcpListener,
    admin_key: Option<&str>,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    let server = Server::new(project.engine.clone(), admin_key, stop.clone());
    let drill4j: Vec<_> = project.drill4j.iter().map(|drill4j| drill4j.routes(&server)).collect();
    let scheduler =
        Scheduler::new(project.engine.clone(), project.publisher()?, project.loaded.project.history.clone());
    let serving = async {
        let _stop_scheduler = stop.drop_guard_ref();
        server.serve(listener, drill4j).await
    };
    tokio::join!(serving, scheduler.run(node, stop.clone())).0.map_err(Failure::failed)
}
