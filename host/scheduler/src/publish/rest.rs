//! Posts events to a URL.

use std::{
    error::Error as _,
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use millrace_connectors::choose_cryptography;
use millrace_engine::{Engine, Error, Result};
use millrace_model::{Place, Template};
use reqwest::{
    Url,
    header::{CONTENT_TYPE, DATE, HeaderMap, RETRY_AFTER},
    redirect::Policy,
};
use sha2::Sha256;

use super::{Event, Failure, Undelivered};

pub struct Rest {
    url: Url,
    secret: Option<String>,
}

/// Made when first needed, since that reads the system's certificates.
#[derive(Default)]
pub struct Client(OnceLock<Result<reqwest::Client, String>>);

impl Rest {
    pub fn new(engine: &Engine, url: &Template, secret: Option<&Template>, place: &Place) -> Result<Self> {
        let url = Url::parse(engine.databases().expand(url, &place.at("url"))?.trim());
        let url = url.ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            let problem = place.at("url").problem("this is not an HTTP URL");
            Error::Definition(vec![problem.help("write it as `https://host/path`")])
        })?;
        let secret = secret.map(|secret| engine.databases().expand(secret, &place.at("secret"))).transpose()?;
        Ok(Self { url, secret: secret.filter(|secret| !secret.is_empty()) })
    }

    pub(super) async fn send(&self, client: &Client, event: &Event) -> Result<(), Undelivered> {
        let client = client.0.get_or_init(|| {
            choose_cryptography();
            // A redirect would turn the POST into a GET, or hand the event to someone else.
            let builder = reqwest::Client::builder().redirect(Policy::none());
            builder.user_agent(concat!("millrace/", env!("CARGO_PKG_VERSION"))).build().map_err(explain)
        });
        let time = Utc::now().timestamp().to_string();
        let mut request = client.clone().map_err(Undelivered::Failed)?.post(self.url.clone()).body(event.body.clone());
        request = request.header(CONTENT_TYPE, "application/json").header("Millrace-Event-Id", &event.id);
        if let Some(secret) = &self.secret {
            let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key may have any length");
            let signature = mac.chain_update(&time).chain_update(".").chain_update(&event.body).finalize();
            request = request.header("Millrace-Timestamp", time);
            request = request.header("Millrace-Signature", format!("sha256={}", hex::encode(signature.into_bytes())));
        }
        let response = request.send().await.map_err(|error| Undelivered::Failed(explain(error)))?;
        let message = format!("it answered {}", response.status());
        match (response.status().as_u16(), retry_after(response.headers())) {
            (200..300, _) => Ok(()),
            (_, retry_after @ Some(_)) => Err(Undelivered::PutOff(Failure { message, retry_after })),
            (400 | 409 | 413 | 422, None) => Err(Undelivered::Refused(message)),
            (_, None) => Err(Undelivered::Failed(message)),
        }
    }
}

/// `Retry-After` is a number of seconds, or a date by the destination's own clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    match text(RETRY_AFTER)?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok(),
    }
}

fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
