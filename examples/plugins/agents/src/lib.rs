//! Names the browser, crawler or HTTP client in a `User-Agent` header.

use std::collections::BTreeMap;

use millrace_plugin::{Batch, Input, Map, Output, Result, Rows, Setup, types::Text};

/// Product tokens and their names. A header also claims the products that it imitates (Edge says Chrome and
/// Safari), so the first of these that it holds wins.
const CRAWLERS: &[(&str, &str)] = &[
    ("Googlebot", "Googlebot"),
    ("bingbot", "Bingbot"),
    ("DuckDuckBot", "DuckDuckBot"),
    ("Applebot", "Applebot"),
    ("YandexBot", "YandexBot"),
    ("Baiduspider", "Baiduspider"),
    ("facebookexternalhit", "Facebook"),
    ("kube-probe", "Kubernetes"),
];
const CLIENTS: &[(&str, &str)] = &[
    ("Edg", "Edge"),
    ("EdgA", "Edge"),
    ("EdgiOS", "Edge"),
    ("Edge", "Edge"),
    ("OPR", "Opera"),
    ("Opera", "Opera"),
    ("SamsungBrowser", "Samsung Internet"),
    ("Firefox", "Firefox"),
    ("FxiOS", "Firefox"),
    ("HeadlessChrome", "Headless Chrome"),
    ("CriOS", "Chrome"),
    ("Chrome", "Chrome"),
    ("Safari", "Safari"),
    ("MSIE", "Internet Explorer"),
    ("Trident", "Internet Explorer"),
    ("curl", "curl"),
    ("Wget", "Wget"),
    ("python-requests", "Python"),
    ("Python-urllib", "Python"),
    ("Go-http-client", "Go"),
    ("okhttp", "OkHttp"),
    ("PostmanRuntime", "Postman"),
];

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    column: Option<String>,
    products: BTreeMap<String, String>,
}

struct Agents {
    header: Input<Text>,
    agent: Output<Text>,
    products: BTreeMap<String, String>,
}

impl Map for Agents {
    fn open(setup: &mut Setup) -> Result<Self> {
        let Settings { column, products } = setup.settings()?;
        // Raise this when a rule changes. A mere rebuild then leaves the metrics fresh.
        setup.behaviour("1");
        let header = setup.read(column.as_deref().unwrap_or("user_agent"))?;
        Ok(Self { header, agent: setup.write("agent"), products })
    }

    fn map(&mut self, batch: &Batch, out: &mut Rows) -> Result<()> {
        // Headers repeat a lot. In a dictionary-encoded batch, this runs once for each distinct one.
        out.map(self.agent, batch.get(self.header), |header| self.name(header?));
        Ok(())
    }
}

impl Agents {
    fn name(&self, header: &str) -> Option<&str> {
        // `Mozilla/5.0 (compatible; bingbot/2.0)` has the tokens `Mozilla`, `compatible` and `bingbot`.
        let words = header.split([' ', '\t', ';', ',', '(', ')']).filter(|word| !word.is_empty());
        let tokens: Vec<&str> = words.filter_map(|word| word.split('/').next()).collect();
        if tokens.is_empty() {
            return None;
        }
        let holds = |product: &str| tokens.iter().any(|token| token.eq_ignore_ascii_case(product));
        let first_of = |known: &[(&str, &'static str)]| known.iter().find(|(token, _)| holds(token)).map(|it| it.1);
        let own = self.products.iter().find(|(token, _)| holds(token)).map(|(_, name)| name.as_str());
        own.or_else(|| first_of(CRAWLERS))
            .or_else(|| is_bot(header).then_some("Other bot"))
            .or_else(|| first_of(CLIENTS))
            .or(Some("Other"))
    }
}

/// Crawlers give an address to complain to, or a product named for what they do. A bare `bot` is not enough, since
/// Cubot makes phones.
fn is_bot(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    ["+http", "bot/", "crawler", "spider"].iter().any(|sign| header.contains(sign))
}

millrace_plugin::export!(map: Agents);
