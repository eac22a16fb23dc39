//! Requests to the hub. Redirects are followed here, so that the token goes to the hub and nowhere else.

use std::sync::Arc;

use ureq::http::{Method, Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::Hub;
use crate::base::{Error, ErrorKind, Result};

const REDIRECT_LIMIT: usize = 10;

pub struct Client<'a> {
    hub: &'a Hub,
    agent: Agent,
}

pub fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `scheme://host[:port]`.
fn origin(url: &str) -> Result<String> {
    let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    let origin = uri.and_then(|uri| Some(format!("{}://{}", uri.scheme()?, uri.authority()?)));
    origin.ok_or_else(|| Error::invalid(format!("{url:?} is not an http or https address")))
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("lugha/", env!("CARGO_PKG_VERSION")))
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(hub.timeout))
            .timeout_per_read(Some(hub.timeout));
        Self { hub, agent: config.build().into() }
    }

    /// What the hub says of the file at `path`. If the file lies elsewhere, that is the redirect itself.
    pub fn head(&self, path: &str) -> Result<Response<Body>> {
        self.request(&Method::HEAD, path, 0)
    }

    /// The file at `path`, from byte `offset` if the server can do that.
    pub fn get(&self, path: &str, offset: u64) -> Result<Response<Body>> {
        self.request(&Method::GET, path, offset)
    }

    fn request(&self, method: &Method, path: &str, offset: u64) -> Result<Response<Body>> {
        let home = origin(&self.hub.endpoint)?;
        let mut url = format!("{}/{path}", self.hub.endpoint.trim_end_matches('/'));
        for _ in 0..=REDIRECT_LIMIT {
            let server = origin(&url)?;
            // Not the whole address: a signed one is a secret too.
            let failed = |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Io, format!("{server}: {cause}"));
            if home.starts_with("https:") && !server.starts_with("https:") {
                return Err(failed(&"the hub redirects to this address, which is not encrypted"));
            }
            let mut request = Request::builder().method(method).uri(&url).header("accept-encoding", "identity");
            if let Some(token) = self.hub.token.as_ref().filter(|_| server.eq_ignore_ascii_case(&home)) {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            let response =
                self.agent.run(request.body(()).map_err(|cause| failed(&cause))?).map_err(|cause| failed(&cause))?;
            let describes = method == Method::HEAD && header(&response, "x-linked-size").is_some();
            url = match header(&response, "location").filter(|_| response.status().is_redirection() && !describes) {
                None => return Ok(response),
                Some(location) if location.starts_with('/') => format!("{server}{location}"),
                Some(location) => location.to_owned(),
            };
        }
        Err(Error::new(ErrorKind::Io, format!("{home} redirects more than {REDIRECT_LIMIT} times")))
    }
}
