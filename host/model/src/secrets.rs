//! Takes the secrets that are written out from a definition, so that it can be stored and shown.
//!
//! A variable takes the place of each. It is named after the text around the secret, so every process that reads the
//! same project file can supply it, and a change of the secret is no change of the definition.

use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::{
    Template,
    definition::{Pipeline, ShardEntry},
    url::{account_in, query_in},
    variables::{Piece, pieces, unescape},
};

/// Text that was written out, and the variable that now stands for it.
pub struct Secret {
    pub variable: String,
    pub value: String,
}

impl Pipeline {
    /// Takes the passwords of its URLs and brokers and its hook's key, also where they are a variable's default.
    pub fn take_secrets(&mut self) -> Vec<Secret> {
        let mut secrets = Vec::new();
        let steps = self.steps.iter_mut().chain(self.outputs.values_mut().flat_map(|output| &mut output.steps));
        let lookups = steps.flat_map(|step| step.lookups.values_mut()).map(|lookup| &mut lookup.database);
        let hook = self.on_success.as_mut().map(|hook| &mut hook.url);
        let deleting = self.retention.as_mut().map(|retention| &mut retention.database);
        let shards = self.source.shards.iter_mut().map(ShardEntry::url_mut);
        let files = self.source.files.iter_mut().flat_map(|files| files.locations_mut());
        let optional = lookups.chain(hook).chain([&mut self.source.database]).chain(deleting).flatten();
        secrets.extend(optional.chain(shards).chain(files).flat_map(Template::take_passwords));
        for output in self.outputs.values_mut() {
            secrets.extend(output.files.iter_mut().flat_map(|files| files.folder.take_passwords()));
            if let Some(kafka) = &mut output.kafka
                && let Some(login) = &mut kafka.sasl
            {
                secrets.extend(login.password.take_all(&kafka.brokers.0, &login.user.0));
            }
        }
        secrets.extend(self.on_success.iter_mut().flat_map(|hook| &mut hook.url).flat_map(Template::take_tokens));
        if let Some(hook) = &mut self.on_success
            && let (Some(url), Some(key)) = (&hook.url, &mut hook.secret)
        {
            secrets.extend(key.take_all(&url.0, ""));
        }
        secrets
    }
}

impl Template {
    /// Takes what is written out of a URL's passwords.
    pub fn take_passwords(&mut self) -> Vec<Secret> {
        // The URL as it is when every default is used. A digit can stand for a variable in any part, even the port.
        let mut url = String::new();
        let mut written = Vec::new();
        for piece in pieces(&self.0).unwrap_or_default() {
            match piece {
                Piece::Text(range) => {
                    written.push((url.len(), range.clone()));
                    url.push_str(&self.0[range]);
                }
                Piece::Variable(_) => url.push('0'),
                Piece::DefaultOf(_) | Piece::EndOfDefault => {}
            }
        }
        let passwords = passwords_in(&url);
        let overlaps = written.iter().flat_map(|(start, range)| {
            let place = move |at: usize| range.start + at.saturating_sub(*start).min(range.len());
            passwords.iter().map(move |password| place(password.start)..place(password.end))
        });
        self.take(overlaps.collect(), "", "")
    }

    /// Takes the defaults that begin after a URL's host, which is where a webhook has its token.
    fn take_tokens(&mut self) -> Vec<Secret> {
        let mut tokens = Vec::new();
        let mut is_past_host = false;
        // For each default that we are in, whether it began there.
        let mut defaults = Vec::new();
        for piece in pieces(&self.0).unwrap_or_default() {
            match piece {
                Piece::Text(range) if defaults.last() == Some(&true) => tokens.push(range),
                Piece::Text(range) => is_past_host |= self.0[range].replace("://", "").contains(['/', '?']),
                Piece::DefaultOf(_) => defaults.push(is_past_host),
                Piece::EndOfDefault => defaults.truncate(defaults.len() - 1),
                Piece::Variable(_) => {}
            }
        }
        self.take(tokens, "", "")
    }

    /// Takes all that is written out. `before` and `after` tell this secret from others.
    fn take_all(&mut self, before: &str, after: &str) -> Vec<Secret> {
        let written = pieces(&self.0).unwrap_or_default().into_iter().filter_map(|piece| match piece {
            Piece::Text(range) => Some(range),
            _ => None,
        });
        self.take(written.collect(), before, after)
    }

    /// `ranges` are in order. No variable's name depends on any of the secrets, or they could be guessed from it.
    fn take(&mut self, mut ranges: Vec<Range<usize>>, before: &str, after: &str) -> Vec<Secret> {
        ranges.retain(|range| !range.is_empty());
        let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
        let ends = ranges.iter().map(|range| range.start).chain([self.0.len()]);
        let kept: Vec<&str> = starts.zip(ends).map(|(start, end)| &self.0[start..end]).collect();
        let mut text = kept[0].to_owned();
        let mut secrets = Vec::new();
        for (index, range) in ranges.into_iter().enumerate() {
            let (left, right) = kept.split_at(index + 1);
            let around = serde_json::json!([before.to_owned() + &left.concat(), right.concat() + after]);
            let digest = Sha256::digest(around.to_string());
            let variable = format!("MILLRACE_PASSWORD_{}", hex::encode_upper(&digest[..8]));
            text.push_str(&format!("${{{variable}}}{}", right[0]));
            secrets.push(Secret { variable, value: unescape(&self.0[range]) });
        }
        self.0 = text;
        secrets
    }
}

/// In order.
fn passwords_in(url: &str) -> Vec<Range<usize>> {
    let in_account =
        account_in(url).and_then(|account| Some(account.start + url[account.clone()].find(':')? + 1..account.end));
    let mut passwords = Vec::from_iter(in_account);
    let query = query_in(url).unwrap_or_default();
    let mut start = url.len() - query.len();
    for option in query.split('&') {
        if let Some((name @ ("password" | "sslpassword" | "session_token"), _)) = option.split_once('=') {
            passwords.push(start + name.len() + 1..start + option.len());
        }
        start += option.len() + 1;
    }
    passwords
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Variables;

    #[test]
    fn a_url_loses_its_passwords_and_means_the_same() {
        for (url, expected) in [
            ("postgres://app:s:e@cr?et@db:5432/x", vec!["s:e@cr?et"]),
            ("postgres://db/x?user=a@b&password=secret&sslmode=require&sslpassword=key", vec!["secret", "key"]),
            ("postgres://${U:-app}:secret@db/x", vec!["secret"]),
            ("postgres://app:${PW:-secret}@db/x", vec!["secret"]),
            ("postgres://app:a${SET}b$${c@db/x", vec!["a", "b${c"]),
            ("postgres://${ACCOUNT:-app:secret}@db/x", vec!["secret"]),
            ("${URL:-postgres://app:secret@db/x}", vec!["secret"]),
            ("${SET}/x?password=${PW:-secret}", vec!["secret"]),
            ("postgres://app:${SET}@db:${PORT:-5432}/x", vec![]),
            ("postgres://${U:-app}@db", vec![]),
            ("https://host:8443/hooks/@team", vec![]),
        ] {
            let mut variables: Variables = [("SET".to_owned(), "set".to_owned())].into_iter().collect();
            let meaning = variables.expand(url).unwrap();
            let mut template = Template(url.to_owned());
            let secrets = template.take_passwords();
            assert_eq!(secrets.iter().map(|secret| &secret.value).collect::<Vec<_>>(), expected, "{url}");
            secrets.into_iter().for_each(|secret| variables.set(secret.variable, secret.value));
            assert_eq!(variables.expand(&template.0).unwrap(), meaning);
            assert!(template.take_passwords().is_empty(), "{url}");
        }
    }

    /// Stored definitions hold such names.
    #[test]
    fn a_variable_keeps_its_name() {
        let mut template = Template("postgres://app:secret@db/x".to_owned());
        template.take_passwords();
        assert_eq!(template.0, "postgres://app:${MILLRACE_PASSWORD_80676C66163CF5AB}@db/x");
    }
}
