//! Downloads, against a mock hub and a mock file store on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use lugha::ErrorKind;
use lugha::base::{Cancellation, Monitor, Precision};
use lugha::neural::Hub;

use crate::parity;
use crate::support::{assert_fails, expected, fixture, model_files, open_f32, try_open_speech};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// A file that is only fetched, never opened, and its SHA-256 from FIPS 180-2.
const MILLION_LETTERS: &str = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

#[derive(Clone, Debug)]
struct Request {
    to_store: bool,
    method: String,
    path: String,
    token: Option<String>,
    offset: usize,
}

struct Mishap {
    applies: fn(&Request) -> bool,
    status: u16,
    headers: String,
    body: &'static [u8],
}

fn to_hub(request: &Request) -> bool {
    !request.to_store
}

fn to_store(request: &Request) -> bool {
    request.to_store
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    /// The store hangs up after sending so many bytes.
    breaks_after: Option<usize>,
    ignores_ranges: bool,
    /// Served in place of the weights, under the ETag [`MILLION_LETTERS`].
    weights: Option<Vec<u8>>,
    /// Every request gets this status.
    outage: Option<u16>,
    /// Each of these answers one request, the first that it applies to. A status of zero hangs up.
    mishaps: Vec<Mishap>,
    /// Bodies have no stated length, and end with the connection.
    hides_lengths: bool,
}

/// Serves each fixture as `tiny/NAME`, which was once called `old/NAME`. Weights lie in the store.
struct Mock {
    hub: Hub,
    store: String,
    state: Arc<Mutex<State>>,
    cache: tempfile::TempDir,
}

fn read_request(stream: &TcpStream, to_store: bool) -> Request {
    let lines: Vec<String> =
        BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name));
    let words: Vec<&str> = lines[0].split(' ').collect();
    Request {
        to_store,
        method: words[0].into(),
        path: words[1].into(),
        token: header("authorization: Bearer ").map(String::from),
        offset: header("range: bytes=").map_or(0, |range| range.trim_end_matches('-').parse().unwrap()),
    }
}

/// A status, headers, the length of the body, and as much of the body as is sent.
fn answer(request: &Request, state: &mut State, store: &str) -> (u16, String, usize, Vec<u8>) {
    if let Some(place) = state.mishaps.iter().position(|mishap| (mishap.applies)(request)) {
        let Mishap { status, headers, body, .. } = state.mishaps.remove(place);
        return (status, headers, body.len(), body.into());
    }
    let empty = |status: u16, headers: String| (status, headers, 0, Vec::new());
    let commit = format!("x-repo-commit: {COMMIT}\r\n");
    let (name, file) = match (state.outage, &request.path.split('/').collect::<Vec<_>>()[..]) {
        (Some(status), _) => return empty(status, String::new()),
        (_, ["", "old", rest @ ..]) => return empty(307, format!("location: /tiny/{}\r\n", rest.join("/"))),
        (_, ["", "loop", ..]) => return empty(307, format!("location: {}\r\n", request.path)),
        (_, &["", "tiny", name, "resolve", "main" | "refs%2Fpr%2F1" | COMMIT, file]) => (name, file),
        _ => return empty(401, String::new()),
    };
    let Ok(mut body) = fs::read(fixture(name).join(file)) else { return empty(404, commit) };
    let mut etag = format!("{:040x}", xxhash_rust::xxh3::xxh3_128(&body));
    if !file.ends_with(".safetensors") && !file.ends_with(".bin") {
        return (200, format!("{commit}etag: W/\"{etag}\"\r\n"), body.len(), body);
    }
    if let Some(weights) = &state.weights {
        (body, etag) = (weights.clone(), MILLION_LETTERS.into());
    }
    let (size, offset) = (body.len(), if state.ignores_ranges { 0 } else { request.offset });
    if !request.to_store {
        let location = format!("location: {store}{}\r\n", request.path);
        return empty(302, format!("{commit}{location}x-linked-etag: \"{etag}\"\r\nx-linked-size: {size}\r\n"));
    }
    let sent = body[offset..].iter().copied().take(state.breaks_after.unwrap_or(size)).collect();
    match offset {
        0 => (200, String::new(), size, sent),
        _ => (206, format!("content-range: bytes {offset}-{}/{size}\r\n", size - 1), size - offset, sent),
    }
}

impl Mock {
    fn new() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [endpoint, store] =
            listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        for (listener, to_store) in listeners.into_iter().zip([false, true]) {
            let (state, store) = (Arc::clone(&state), store.clone());
            std::thread::spawn(move || {
                for mut stream in listener.incoming().map(Result::unwrap) {
                    let (request, mut state) = (read_request(&stream, to_store), state.lock().unwrap());
                    let (status, headers, len, body) = answer(&request, &mut state, &store);
                    let length = if state.hides_lengths { String::new() } else { format!("content-length: {len}\r\n") };
                    let head = format!("HTTP/1.1 {status} -\r\n{headers}{length}connection: close\r\n\r\n");
                    let reply = [head.as_bytes(), if request.method == "GET" { &body } else { &[] }].concat();
                    state.requests.push(request);
                    drop(state);
                    // A client that was cancelled has hung up.
                    let _ = stream.write_all(if status == 0 { &[] } else { &reply });
                }
            });
        }
        let cache = tempfile::tempdir().unwrap();
        let (token, timeout, pause) = (Some("secret".into()), Duration::from_secs(60), Duration::ZERO);
        let hub = Hub { endpoint, cache: cache.path().join("hub"), token, offline: false, timeout, pause };
        Self { hub, store, state, cache }
    }

    fn mishap(&self, applies: fn(&Request) -> bool, status: u16, headers: &[&str], body: &'static [u8]) {
        let headers = headers.iter().map(|header| format!("{header}\r\n")).collect();
        self.state().mishaps.push(Mishap { applies, status, headers, body });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }

    fn fetch(&self, name: &str) -> lugha::Result<PathBuf> {
        self.hub.fetch(name, &Monitor::default())
    }

    /// Where each download from the store began.
    fn offsets(&self) -> Vec<usize> {
        self.requests().iter().filter(|request| request.to_store).map(|request| request.offset).collect()
    }
}

#[test]
fn speech_models_arrive_with_only_the_adapter_that_is_asked_for() {
    let mock = Mock::new();
    for name in ["whisper", "whisper-old", "wav2vec2", "xls-r"] {
        let folder = mock.fetch(&format!("tiny/{name}")).unwrap();
        assert!(model_files(name).iter().all(|file| folder.join(file).exists()), "{name} has all its files");
    }
    let fetch = |language| mock.hub.fetch_language("tiny/mms", Some(language), &Monitor::default());
    assert_fails(fetch("xh"), ErrorKind::InvalidArgument, &["no language", "eng, swh, zul"]);
    mock.requests();
    let folder = fetch("ZUL").unwrap();
    assert!(mock.requests().iter().all(|request| !request.path.contains("swh")));
    try_open_speech(&folder, Some("zul"), Precision::F32).unwrap();
    try_open_speech(&fetch("eng").unwrap(), None, Precision::F32).unwrap();
}

#[test]
fn each_kind_of_model_arrives_in_the_standard_layout() {
    let mock = Mock::new();
    for name in ["gpt2", "llama", "mt5", "marian-separate", "m2m100"] {
        let folder = mock.fetch(&format!("tiny/{name}")).unwrap();
        let home = mock.hub.cache.join(format!("models--tiny--{name}"));
        assert_eq!(folder, home.join("snapshots").join(COMMIT));
        assert_eq!(fs::read_to_string(home.join("refs/main")).unwrap(), COMMIT);
        assert!(!folder.join("merges.txt").exists(), "only what is read is fetched");
        #[cfg(unix)]
        assert!(fs::read_link(folder.join("config.json")).unwrap().starts_with("../../blobs"));
        parity::check(name, &open_f32(&folder), &expected(name));

        mock.requests();
        assert_eq!(mock.fetch(&format!("tiny/{name}")).unwrap(), folder);
        assert_eq!(mock.requests().len(), 1, "a second use only asks whether the model has changed");
        assert_eq!(mock.fetch(&format!("tiny/{name}@{COMMIT}")).unwrap(), folder);
        assert!(mock.requests().is_empty(), "a commit never changes");
    }
    assert!(mock.fetch("tiny/gpt2@refs/pr/1").unwrap().ends_with(COMMIT));
}

#[test]
fn redirects_are_followed_and_the_token_stays_with_the_hub() {
    let mock = Mock::new();
    parity::check("t5", &open_f32(&mock.fetch("old/t5").unwrap()), &expected("t5"));
    let requests = mock.requests();
    assert!(requests.iter().any(|request| request.to_store));
    for request in requests {
        assert_eq!(request.token.as_deref(), (!request.to_store).then_some("secret"), "{request:?}");
    }
    assert_fails(mock.fetch("loop/t5"), ErrorKind::Io, &["redirects more than"]);
}

#[test]
fn a_redirect_may_be_relative_and_may_leave_out_the_scheme() {
    let mock = Mock::new();
    mock.mishap(to_hub, 307, &["location: ../../../t5/resolve/main/config.json"], b"");
    let elsewhere = format!("location: {}/tiny/t5/resolve/main/config.json", &mock.store["http:".len()..]);
    mock.mishap(|request| request.method == "GET", 302, &[&elsewhere], b"");
    parity::check("t5", &open_f32(&mock.fetch("tiny/t5").unwrap()), &expected("t5"));
    let requests = mock.requests();
    let redirected = requests.iter().find(|request| request.to_store && request.path.ends_with("config.json"));
    assert_eq!(redirected.unwrap().token, None);
    mock.mishap(to_hub, 302, &["location: file:///config.json"], b"");
    assert_fails(mock.fetch("tiny/gpt2"), ErrorKind::Io, &["not a web address"]);
}

#[test]
fn a_redirect_that_describes_a_file_needs_no_size_and_nor_does_a_server() {
    let mock = Mock::new();
    let headers = ["location: /loop/", "x-linked-etag: \"abc\"", &format!("x-repo-commit: {COMMIT}")];
    mock.mishap(|request| request.path.ends_with("tokenizer.json"), 307, &headers, b"Moved");
    parity::check("t5", &open_f32(&mock.fetch("tiny/t5").unwrap()), &expected("t5"));
    assert!(mock.hub.cache.join("models--tiny--t5/blobs/abc").exists());
    mock.state().hides_lengths = true;
    parity::check("gpt2", &open_f32(&mock.fetch("tiny/gpt2").unwrap()), &expected("gpt2"));
}

#[test]
fn passing_failures_are_waited_out() {
    let mock = Mock::new();
    [429, 0, 500, 502, 504].into_iter().for_each(|status| mock.mishap(to_hub, status, &[], b""));
    [503, 403, 0, 408].into_iter().for_each(|status| mock.mishap(to_store, status, &[], b""));
    mock.mishap(|request| request.path.ends_with("generation_config.json"), 503, &[], b"");
    let folder = mock.fetch("tiny/t5").unwrap();
    assert!(mock.state().mishaps.is_empty() && folder.join("generation_config.json").exists());
    parity::check("t5", &open_f32(&folder), &expected("t5"));
}

#[test]
fn the_pause_is_the_one_that_the_server_asks_for_and_can_be_cancelled() {
    for (header, seconds) in [("retry-after: 200", 200), ("ratelimit: \"resolvers\";r=0;t=55", 55)] {
        let (mock, cancellation) = (Mock::new(), Cancellation::default());
        let monitor = Monitor::default().with_cancellation(cancellation.clone()).with_log(move |_, message| {
            assert!(message.contains("429") && message.ends_with(&format!("again in {seconds} s")), "{message}");
            cancellation.cancel();
        });
        mock.mishap(to_hub, 429, &[header], b"");
        assert_fails(mock.hub.fetch("tiny/t5", &monitor), ErrorKind::Cancelled, &[]);
        mock.mishap(to_hub, 429, &["retry-after: 86400"], b"");
        assert_fails(mock.fetch("tiny/t5"), ErrorKind::Io, &["try again in 86400 seconds"]);
    }
}

#[test]
fn a_refusal_gives_the_hubs_reason() {
    let (mock, pinned) = (Mock::new(), format!("tiny/t5@{COMMIT}"));
    for (status, header, words) in [
        (403, "x-error-code: GatedRepo", "accept its terms"),
        (404, "x-error-code: RevisionNotFound", "has no such revision"),
        (404, "x-error-code: RepoNotFound", "no such model"),
        (404, "x-error-code: EntryNotFound", "has no config.json"),
        (401, "x-error-message: The token has expired", "The token has expired"),
    ] {
        mock.mishap(to_hub, status, &[header], b"");
        assert_fails(mock.fetch(&pinned), ErrorKind::NotFound, &[words]);
        assert_eq!(mock.requests().len(), 1);
    }
}

#[test]
fn names_from_a_server_stay_in_the_cache() {
    let mock = Mock::new();
    mock.mishap(to_hub, 200, &["x-repo-commit: ../../../outside"], b"");
    assert_fails(mock.fetch("tiny/t5"), ErrorKind::Io, &["as a hub does"]);
    mock.mishap(|request| request.path.contains(COMMIT), 200, &["etag: \"../../../outside\""], b"");
    assert_fails(mock.fetch("tiny/t5"), ErrorKind::Io, &["no usable ETag"]);
    let index = br#"{"weight_map": {"a": "../outside"}}"#;
    for _ in ["HEAD", "GET"] {
        mock.mishap(|request| request.path.ends_with("index.json"), 200, &["etag: abc"], index);
    }
    assert_fails(mock.fetch("tiny/llama"), ErrorKind::BadInput, &["not a file in the model's folder"]);
    assert_eq!(fs::read_dir(mock.cache.path()).unwrap().count(), 1);
}

#[test]
fn no_other_body_is_joined_to_a_file_that_has_no_checksum() {
    let weights = fs::read(fixture("t5/model.safetensors")).unwrap();
    let mock = Mock::new();
    mock.state().breaks_after = Some(weights.len() / 2);
    mock.mishap(to_store, 200, &[], b"<html>Please sign in to this network</html>");
    let changed = format!("content-range: bytes {0}-{0}/{1}", weights.len() / 2, weights.len() + 1);
    mock.mishap(|request| request.offset > 0, 206, &[&changed], b"?");
    mock.mishap(|request| request.offset > 0, 206, &[&format!("content-range: bytes 0-0/{}", weights.len())], b"?");
    assert!(fs::read(mock.fetch("tiny/t5").unwrap().join("model.safetensors")).unwrap() == weights);

    let mock = Mock::new();
    mock.state().hides_lengths = true;
    mock.mishap(to_store, 200, &[], b"<html>Please sign in to this network</html>");
    assert_fails(mock.fetch("tiny/t5"), ErrorKind::BadInput, &["its size"]);
    assert!(fs::read(mock.fetch("tiny/t5").unwrap().join("model.safetensors")).unwrap() == weights);
}

#[test]
fn two_downloads_that_no_lock_keeps_apart_leave_a_whole_file() {
    let mock = Mock::new();
    let weights = fs::read(fixture("t5/model.safetensors")).unwrap();
    fs::create_dir(&mock.hub.cache).unwrap();
    fs::write(mock.hub.cache.join(".locks"), "no folder of locks can be made").unwrap();
    mock.state().breaks_after = Some(1000);
    let (other, once) = (mock.hub.clone(), std::sync::Once::new());
    let monitor = Monitor::default().with_progress(move |progress| {
        if progress.stage == "downloading model.safetensors" && progress.done > 0 {
            once.call_once(|| drop(other.fetch("tiny/t5", &Monitor::default()).unwrap()));
        }
    });
    assert!(fs::read(mock.hub.fetch("tiny/t5", &monitor).unwrap().join("model.safetensors")).unwrap() == weights);
}

#[test]
#[cfg(unix)]
fn a_cache_that_others_have_damaged_is_mended() {
    let mock = Mock::new();
    let folder = mock.fetch("tiny/t5").unwrap();
    let [weights, config] = ["model.safetensors", "config.json"].map(|file| folder.join(file).canonicalize().unwrap());
    fs::remove_file(config).unwrap();
    fs::write(weights, "cut off").unwrap();
    fs::remove_file(folder.join("model.safetensors")).unwrap();
    let refs = mock.hub.cache.join("models--tiny--t5/refs");
    fs::remove_dir_all(&refs).unwrap();
    fs::write(refs, "no revision can be recorded").unwrap();
    parity::check("t5", &open_f32(&mock.fetch("tiny/t5").unwrap()), &expected("t5"));
}

#[test]
fn a_broken_download_goes_on_and_is_never_mistaken_for_a_whole_one() {
    let mut mock = Mock::new();
    let weights = mock.hub.cache.join("models--tiny--t5/snapshots").join(COMMIT).join("model.safetensors");
    mock.state().weights = Some(vec![b'a'; 1_000_000]);
    mock.state().breaks_after = Some(300_000);
    mock.state().ignores_ranges = true;
    assert_fails(mock.fetch("tiny/t5"), ErrorKind::Io, &["hf:tiny/t5", "model.safetensors", "300000 of 1000000"]);
    assert!(!weights.exists());
    mock.hub.offline = true;
    assert_fails(mock.fetch("tiny/t5"), ErrorKind::NotFound, &["not in the cache"]);

    mock.hub.offline = false;
    mock.state().ignores_ranges = false;
    mock.requests();
    mock.fetch("tiny/t5").unwrap();
    assert_eq!(mock.offsets(), [300_000, 600_000, 900_000]);
    assert!(fs::read(weights).unwrap() == [b'a'; 1_000_000]);
}

#[test]
fn a_download_that_fails_its_checksum_is_deleted() {
    let mock = Mock::new();
    mock.state().weights = Some(vec![b'b'; 1_000_000]);
    assert_fails(mock.fetch("tiny/t5"), ErrorKind::BadInput, &["model.safetensors", "checksum"]);
    mock.state().weights = Some(vec![b'a'; 1_000_000]);
    mock.fetch("tiny/t5").unwrap();
    assert_eq!(mock.offsets(), [0, 0]);
}

#[test]
fn progress_is_shown_and_a_cancelled_download_is_kept() {
    let (mock, cancellation) = (Mock::new(), Cancellation::default());
    mock.state().weights = Some(vec![b'a'; 1_000_000]);
    let monitor = Monitor::default().with_cancellation(cancellation.clone()).with_progress(move |progress| {
        if progress.stage == "downloading model.safetensors" && progress.total == Some(1_000_000) && progress.done > 0 {
            cancellation.cancel();
        }
    });
    assert_fails(mock.hub.fetch("tiny/t5", &monitor), ErrorKind::Cancelled, &[]);
    mock.fetch("tiny/t5").unwrap();
    assert!(matches!(mock.offsets()[..], [0, 1..1_000_000]));
}

#[test]
fn callers_at_the_same_time_share_one_download() {
    let mock = Mock::new();
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| mock.fetch("tiny/t5").unwrap()))));
    assert_eq!(mock.offsets(), [0]);
}

#[test]
fn the_cache_serves_offline_and_in_an_outage() {
    let mut mock = Mock::new();
    let folder = mock.fetch("tiny/t5").unwrap();
    mock.state().outage = Some(503);
    mock.requests();
    assert_eq!(mock.fetch("tiny/t5").unwrap(), folder);
    assert_eq!(mock.requests().len(), 1, "with a copy at hand, the hub is not waited for");
    assert_fails(mock.fetch("tiny/gpt2"), ErrorKind::Io, &["503"]);
    assert_eq!(mock.requests().len(), 6);
    mock.hub.offline = true;
    assert_eq!(mock.fetch("tiny/t5").unwrap(), folder);
    assert_fails(mock.fetch("tiny/gpt2"), ErrorKind::NotFound, &["HF_HUB_OFFLINE"]);
    assert!(mock.requests().is_empty());
}

#[test]
fn a_wrong_name_is_refused_and_leaves_nothing_behind() {
    let mock = Mock::new();
    for name in ["", "../t5", "tiny/t5/more", "tiny/t5@../main", "tiny/t 5", "tiny/t5@"] {
        assert_fails(mock.fetch(name), ErrorKind::InvalidArgument, &["OWNER/NAME"]);
    }
    assert!(mock.requests().is_empty());
    assert_fails(mock.fetch("nobody/nothing"), ErrorKind::NotFound, &["hf:nobody/nothing", "HF_TOKEN"]);
    assert_eq!(fs::read_dir(mock.cache.path()).unwrap().count(), 0);
}

#[test]
#[cfg(feature = "cli")]
fn the_command_obeys_the_standard_variables() {
    let mock = Mock::new();
    let home = mock.cache.path();
    fs::write(home.join("token"), "saved\r\n").unwrap();
    let convert = |variables: &[(&str, &str)]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lugha"));
        for (name, _) in std::env::vars_os().filter(|(name, _)| {
            ["HF_", "HUGGING", "TRANSFORMERS"].iter().any(|start| name.to_string_lossy().starts_with(start))
        }) {
            command.env_remove(name);
        }
        command.env("HF_ENDPOINT", &mock.hub.endpoint).env("HF_HOME", home).envs(variables.iter().copied());
        let output = command.args(["convert", "hf:tiny/gpt2", "-o"]).arg(home.join("gpt2.lugha")).output().unwrap();
        (output.status.success(), mock.requests().first().map(|request| request.token.clone()))
    };
    assert_eq!(convert(&[("HF_HUB_OFFLINE", "1")]), (false, None));
    assert_eq!(convert(&[]), (true, Some(Some("saved".into()))));
    assert!(home.join("hub/models--tiny--gpt2/refs/main").exists());
    let from_powershell: Vec<u8> = "\u{feff}wide\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(home.join("token"), from_powershell).unwrap();
    assert_eq!(convert(&[]), (true, Some(Some("wide".into()))));
    assert_eq!(convert(&[("HF_TOKEN", "given")]), (true, Some(Some("given".into()))));
    assert_eq!(convert(&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "true")]), (true, Some(None)));
    assert_eq!(convert(&[("HF_HUB_OFFLINE", "1")]), (true, None));
    assert_eq!(
        convert(&[("HF_HUB_OFFLINE", "1"), ("HF_HUB_CACHE", home.join("other").to_str().unwrap())]),
        (false, None)
    );
}
