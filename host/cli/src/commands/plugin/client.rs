//! Requests to a running server.

use std::time::Duration;

use itertools::Itertools;
use millrace_server::{ApiError, api::page::Page};
use reqwest::{Method, RequestBuilder, StatusCode, Url, redirect::Policy};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Failure,
    commands::serve::DEFAULT_ADDRESS,
    output::{Format, printable},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Remote {
    /// The server's URL. Its key is read from MILLRACE_API_KEY.
    #[arg(long, env = "MILLRACE_SERVER", value_name = "URL", default_value_t = format!("http://{DEFAULT_ADDRESS}"))]
    server: String,
    #[command(flatten)]
    format: Format,
}

impl Remote {
    /// `path` follows `/api/v1`.
    pub fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        let url = Url::parse(&self.server).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or_else(|| Failure::usage("the server's URL must begin with http:// or https://"))?;
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(["api", "v1"]).extend(path);
        let key = std::env::var("MILLRACE_API_KEY").ok().filter(|key| !key.trim().is_empty()).ok_or_else(|| {
            Failure::usage("MILLRACE_API_KEY is not set\n  help: `millrace keys create NAME --role admin` makes a key")
        })?;
        millrace_engine::choose_cryptography();
        // A redirect or a proxy would be handed the key.
        let client = reqwest::Client::builder().redirect(Policy::none()).no_proxy().connect_timeout(CONNECT_TIMEOUT);
        Ok(client.build().map_err(Failure::failed)?.request(method, url).header("x-api-key", key.trim()))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let unreachable = |error: reqwest::Error| {
            let causes = anyhow::Error::new(error).chain().join(": ");
            Failure::failed(format!("{causes}\n  help: start `millrace serve`, or name it with `--server URL`"))
        };
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreachable)?;
        let strange = |_| Failure::failed(format!("the server answered {status}, but not as Millrace does"));
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(strange);
        }
        let problem: ApiError = serde_json::from_slice(&body).map_err(strange)?;
        let is_usage = [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND].contains(&status) || !problem.errors.is_empty();
        let message = printable(&problem.detail);
        Err(if is_usage { Failure::usage(message) } else { Failure::failed(message) })
    }

    /// The items of a list, over as many pages as it takes.
    pub async fn list(&self, path: &[&str], most: usize) -> Result<Value, Failure> {
        let mut items = Vec::new();
        let mut cursor = None;
        loop {
            let request = self.request(Method::GET, path)?.query(&[("cursor", cursor)]);
            let page: Page<Value> = read(&self.send(request).await?)?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() || items.len() >= most {
                return Ok(items.into_iter().take(most).collect());
            }
        }
    }

    /// Prints a reply as it came, or as `text` puts it.
    pub fn print<T: DeserializeOwned>(&self, reply: &Value, text: impl FnOnce(T) -> String) -> Result<(), Failure> {
        let typed = read(reply)?;
        self.format.print(reply, || printable(&text(typed)))
    }
}

pub fn read<T: DeserializeOwned>(reply: &Value) -> Result<T, Failure> {
    T::deserialize(reply).map_err(|error| Failure::failed(format!("the server's reply cannot be read: {error}")))
}
