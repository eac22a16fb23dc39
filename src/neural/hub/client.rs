//! Requests to the hub. Redirects are followed here, so that the token goes to the hub and nowhere else.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::Hub;
use super::address::Address;
use crate::base::{Error, ErrorKind, Monitor, Result};

const REDIRECT_LIMIT: usize = 10;

/// How often in a row a request is made again without getting any further.
const RETRIES: u32 = 5;

/// The longest pause that a server may ask for. The hub counts requests in windows of five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(360);

/// Why an attempt came to nothing.
pub enum Failure {
    Lasting(Error),
    /// Another attempt may succeed, after the pause that the server asks for, if it does.
    Passing(Error, Option<Duration>),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

impl Failure {
    pub fn passing(message: impl std::fmt::Display) -> Self {
        Self::Passing(Error::new(ErrorKind::Io, message), None)
    }
}

/// What the hub says of a file.
pub struct Listing {
    pub exists: bool,
    pub commit: Option<String>,
    pub etag: Option<String>,
    pub size: Option<u64>,
}

/// The last response to a request.
pub struct Answer {
    pub response: Response<Body>,
    /// The first that any response on the way named.
    commit: Option<String>,
    address: Address,
    is_from_hub: bool,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// What an answer that does not give the file means.
    pub fn refusal(&self) -> Failure {
        let (status, server) = (self.response.status(), &self.address.origin);
        let reason = self.header("x-error-message").map_or(String::new(), |reason| format!(": {reason:.300}"));
        let missing = |what: &str| Error::new(ErrorKind::NotFound, format!("{what} ({status}{reason})")).into();
        let error = Error::new(ErrorKind::Io, format!("{server} answered {status}{reason}"));
        match (status.as_u16(), self.header("x-error-code")) {
            (408 | 429 | 500 | 502..=504, _) => Failure::Passing(error, self.pause()),
            // A signed address may have run out, and the next attempt gets a new one.
            (403, _) if !self.is_from_hub => Failure::Passing(error, None),
            (_, Some("GatedRepo")) => missing("the model is gated: accept its terms on the hub, and set HF_TOKEN"),
            (_, Some("RevisionNotFound")) => missing("the model has no such revision"),
            (401 | 403 | 404, _) => {
                missing("the hub has no such model or revision; a private or gated one needs a valid HF_TOKEN")
            }
            _ => error.into(),
        }
    }

    /// From `ratelimit: "resolvers";r=0;t=55`, which has the requests and seconds that are left, or `retry-after`.
    fn pause(&self) -> Option<Duration> {
        let fields = || self.header("ratelimit").unwrap_or_default().split(';').map(str::trim);
        let reset =
            fields().find_map(|field| field.strip_prefix("t=")).filter(|_| fields().any(|field| field == "r=0"));
        reset.or(self.header("retry-after"))?.parse().ok().map(Duration::from_secs)
    }
}

pub struct Client<'a> {
    hub: &'a Hub,
    monitor: &'a Monitor,
    agent: Agent,
    /// Whether the cache can stand in, so that a hub that is down is not waited for.
    pub has_fallback: bool,
    /// Whether the hub has answered a question, so that it is surely there.
    is_up: Cell<bool>,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, monitor: &'a Monitor) -> Self {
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
        Self { hub, monitor, agent: config.build().into(), has_fallback: false, is_up: Cell::new(false) }
    }

    /// Asks about the file at `path`, until there is an answer or no hope of one.
    pub fn list(&self, path: &str) -> Result<Listing> {
        let mut failures = 0;
        loop {
            match self.try_to_list(path) {
                Ok(listing) => return Ok(listing),
                Err(failure) => self.wait_after(failure, &mut failures)?,
            }
        }
    }

    fn try_to_list(&self, path: &str) -> Result<Listing, Failure> {
        let answer = self.request(&Method::HEAD, path, 0)?;
        let status = answer.response.status();
        let lacks_file =
            status == StatusCode::NOT_FOUND && matches!(answer.header("x-error-code"), None | Some("EntryNotFound"));
        if status.as_u16() >= 400 && !lacks_file {
            return Err(answer.refusal());
        }
        self.is_up.set(true);
        // A redirect's own tag and length are those of its message.
        let either = |linked, own| answer.header(linked).or(answer.header(own).filter(|_| status.is_success()));
        Ok(Listing {
            exists: !lacks_file,
            commit: answer.commit.clone(),
            etag: either("x-linked-etag", "etag").map(|etag| etag.trim_start_matches("W/").trim_matches('"').into()),
            size: either("x-linked-size", "content-length").and_then(|size| size.parse().ok()),
        })
    }

    /// Asks once for the file at `path`, from byte `offset` if the server can do that.
    pub fn get(&self, path: &str, offset: u64) -> Result<Answer, Failure> {
        self.request(&Method::GET, path, offset)
    }

    /// Counts `failure` among the `failures` in a row. Fails if that is the end, and otherwise waits a while.
    pub fn wait_after(&self, failure: Failure, failures: &mut u32) -> Result<()> {
        let (error, asked) = match failure {
            Failure::Lasting(error) => return Err(error),
            Failure::Passing(error, asked) => (error, asked),
        };
        if *failures == RETRIES || self.has_fallback && !self.is_up.get() {
            return Err(error);
        }
        let mut left = asked.unwrap_or_default().saturating_add(self.hub.pause.saturating_mul(1 << (*failures).min(3)));
        if let Some(asked) = asked.filter(|&asked| asked > LONGEST_PAUSE) {
            return Err(Error::new(error.kind(), format!("{error}; try again in {} seconds", asked.as_secs())));
        }
        *failures += 1;
        self.monitor.note(format_args!("{error}; trying again in {:.0} s", left.as_secs_f32()));
        while !left.is_zero() {
            self.monitor.check()?;
            let nap = left.min(Duration::from_millis(100));
            std::thread::sleep(nap);
            left -= nap;
        }
        Ok(())
    }

    fn request(&self, method: &Method, path: &str, offset: u64) -> Result<Answer, Failure> {
        let first = Address::parse(&format!("{}/{path}", self.hub.endpoint.trim_end_matches('/')));
        let mut address = first.map_err(|error| error.at("HF_ENDPOINT"))?;
        let (home, mut commit) = (address.origin.clone(), None);
        for _ in 0..=REDIRECT_LIMIT {
            self.monitor.check()?;
            let is_from_hub = address.origin == home;
            let response = self.send(method, &address, self.hub.token.as_deref().filter(|_| is_from_hub), offset)?;
            let mut answer = Answer { response, commit, address, is_from_hub };
            answer.commit = answer.commit.take().or_else(|| answer.header("x-repo-commit").map(String::from));
            // A redirect that describes the file answers a HEAD request, which the file's store may not take.
            let describes = answer.header("x-linked-size").is_some()
                || answer.header("x-linked-etag").is_some() && answer.commit.is_some();
            let leads_on = answer.response.status().is_redirection() && !(method == Method::HEAD && describes);
            let Some(location) = answer.header("location").filter(|_| leads_on) else { return Ok(answer) };
            let wrong =
                |what: &str| Error::new(ErrorKind::Io, format!("{} redirects to {what}", answer.address.origin));
            address = answer.address.follow(location).map_err(|_| wrong("something that is not a web address"))?;
            if home.is_encrypted && !address.origin.is_encrypted {
                return Err(wrong(&format!("{}, which is not encrypted", address.origin)).into());
            }
            commit = answer.commit;
        }
        Err(Error::new(ErrorKind::Io, format!("{home} redirects more than {REDIRECT_LIMIT} times")).into())
    }

    fn send(&self, method: &Method, to: &Address, token: Option<&str>, offset: u64) -> Result<Response<Body>, Failure> {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let mut request = Request::builder().method(method).uri(&to.uri).header("accept-encoding", "identity");
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        let request = request.body(()).map_err(|_| Error::invalid("the hub's token has a line break or the like"))?;
        self.agent.run(request).map_err(|cause| {
            let broke_off = match &cause {
                ureq::Error::Io(cause) => {
                    matches!(cause.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
                }
                other => matches!(other, ureq::Error::Timeout(_)),
            };
            // Not the whole address: a signed one is a secret too.
            let error = Error::new(ErrorKind::Io, format!("{}: {cause}", to.origin));
            // With no network at all, waiting would not help.
            if broke_off || self.is_up.get() { Failure::Passing(error, None) } else { error.into() }
        })
    }
}
