//! A running `millrace serve`, and requests to it.

use std::{fmt, ops::Deref};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Child, PATIENCE, Project, block_on};

/// A server on a free loopback port, which is also a [`Client`] with an admin key. Dropping it kills it.
pub struct Service {
    pub process: Child,
    client: Client,
}

impl Service {
    pub const KEY: &str = "the-admin-key-of-tests";

    /// Also sets `MILLRACE_API_KEY` and `MILLRACE_SERVER` for the project's later commands.
    #[track_caller]
    pub fn start(project: &Project) -> Self {
        let service = Self::of(project.env("MILLRACE_API_KEY", Self::KEY).spawn(&["serve", "--listen", "127.0.0.1:0"]));
        project.env("MILLRACE_SERVER", &service.url);
        service
    }

    /// Waits until a command that was started in some other way is listening.
    #[track_caller]
    pub fn of(mut process: Child) -> Self {
        let line = process.wait_for_log("listening on ");
        let url = line.split_once("listening on ").unwrap().1.split([' ', '"']).next().unwrap().to_owned();
        #[allow(deprecated, reason = "it is the provider that the database driver uses")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).pool_max_idle_per_host(0).build().unwrap();
        Self { process, client: Client { url, http, headers: vec![("x-api-key".into(), Self::KEY.into())] } }
    }
}

impl Deref for Service {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// A path that does not begin with `/` is under `/api/v1/`.
#[derive(Clone)]
pub struct Client {
    /// Such as `http://127.0.0.1:41234`.
    pub url: String,
    http: reqwest::Client,
    headers: Vec<(String, String)>,
}

impl Client {
    /// A client that sends these headers in place of the admin key.
    pub fn with_headers(&self, headers: &[(&str, &str)]) -> Self {
        Self { headers: headers.iter().map(|&(name, value)| (name.into(), value.into())).collect(), ..self.clone() }
    }

    /// A client with a new key.
    #[track_caller]
    pub fn with_role(&self, role: &str) -> Self {
        let created = self.json("POST", "keys", &serde_json::json!({ "name": role, "role": role })).expect(201);
        self.with_headers(&[("x-api-key", created["key"].as_str().unwrap())])
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, None)
    }

    pub fn post(&self, path: &str) -> Reply {
        self.send("POST", path, None)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, None)
    }

    pub fn upload(&self, path: &str, wasm: &[u8]) -> Reply {
        self.send("PUT", path, Some(("application/wasm", wasm.to_vec())))
    }

    pub fn json(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.send(method, path, Some(("application/json", body.to_string().into())))
    }

    /// `body` comes with its media type.
    pub fn send(&self, method: &str, path: &str, body: Option<(&str, Vec<u8>)>) -> Reply {
        let prefix = if path.starts_with('/') { "" } else { "/api/v1/" };
        let mut request = self.http.request(method.parse().unwrap(), format!("{}{prefix}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some((media_type, body)) = body {
            request = request.header("content-type", media_type).body(body);
        }
        block_on(async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Reply { request: format!("{method} {path}"), status, headers, body: response.bytes().await.unwrap().into() }
        })
    }
}

pub struct Reply {
    request: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// Expects this status, and gives the JSON body, or null for an empty one.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert!(self.status == status, "expected {status}, but {self}");
        if self.body.is_empty() { Value::Null } else { serde_json::from_slice(&self.body).unwrap() }
    }

    /// Expects an RFC 9457 problem with this status, and `part` in its detail.
    #[track_caller]
    pub fn problem(&self, status: u16, part: &str) -> Value {
        let problem = self.expect(status);
        assert!(self.headers["content-type"] == "application/problem+json" && problem["status"] == status, "{self}");
        assert!(problem["detail"].as_str().unwrap().contains(part), "expected `{part}`, but {self}");
        problem
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` answered {}: {}", self.request, self.status, self.text())
    }
}
