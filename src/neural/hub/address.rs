//! Web addresses: whose they are, and where a redirect leads.

use std::fmt;

use ureq::http::Uri;

use crate::base::{Error, Result};

/// What decides whether two addresses are one server's. It shows no password, path or signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub is_encrypted: bool,
    host: String,
    port: u16,
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, usual) = if self.is_encrypted { ("https", 443) } else { ("http", 80) };
        write!(out, "{scheme}://{}", self.host)?;
        if self.port == usual { Ok(()) } else { write!(out, ":{}", self.port) }
    }
}

/// An absolute http or https address.
#[derive(Clone, Debug)]
pub struct Address {
    pub uri: Uri,
    pub origin: Origin,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = text.parse::<Uri>().ok().and_then(|uri| {
            let is_encrypted = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))? == "https";
            let port = uri.port_u16().unwrap_or(if is_encrypted { 443 } else { 80 });
            Some(Self { origin: Origin { is_encrypted, host: uri.host()?.to_ascii_lowercase(), port }, uri })
        });
        parsed.ok_or_else(|| Error::invalid("this is not an http or https address"))
    }

    /// Where the `location` header of this address leads (RFC 3986, section 5.2).
    pub fn follow(&self, location: &str) -> Result<Self> {
        let location = location.split('#').next().unwrap_or_default();
        let (path, query) = location.split_at(location.find('?').unwrap_or(location.len()));
        let scheme = self.uri.scheme_str().unwrap_or_default();
        if path.split('/').next().is_some_and(|first| first.contains(':')) {
            return Self::parse(location);
        }
        if path.starts_with("//") {
            return Self::parse(&format!("{scheme}:{location}"));
        }
        let mut steps: Vec<&str> = self.uri.path().split('/').skip(1).collect();
        if !path.is_empty() {
            steps.truncate(if path.starts_with('/') { 0 } else { steps.len().saturating_sub(1) });
            for step in path.strip_prefix('/').unwrap_or(path).split('/') {
                match step {
                    "." => {}
                    ".." => drop(steps.pop()),
                    step => steps.push(step),
                }
            }
        }
        let authority = self.uri.authority().map_or("", |authority| authority.as_str());
        Self::parse(&format!("{scheme}://{authority}/{}{query}", steps.join("/")))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn redirects_resolve_against_the_address() {
        let base = Address::parse("https://hub.test/a/b/c?old").unwrap();
        for (location, expected) in [
            ("http://store.test/x?y", "http://store.test/x?y"),
            ("//store.test/x", "https://store.test/x"),
            ("/x?u=http://y/../z#part", "https://hub.test/x?u=http://y/../z"),
            ("d", "https://hub.test/a/b/d"),
            ("./../../../d/e", "https://hub.test/d/e"),
            ("?new", "https://hub.test/a/b/c?new"),
        ] {
            assert_eq!(base.follow(location).unwrap().uri, expected);
        }
        assert!(base.follow("file:///x").is_err());
    }

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let origin = |text| Address::parse(text).unwrap().origin;
        let home = origin("https://name:password@hub.test/a");
        assert_eq!((home.to_string().as_str(), &home), ("https://hub.test", &origin("https://HUB.test:443")));
        for other in
            ["http://hub.test:443", "https://hub.test:444", "https://hub.test@other.test", "https://a.hub.test"]
        {
            assert_ne!(origin(other), home);
        }
    }
}
