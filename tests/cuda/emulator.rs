//! The seam's other implementation: the kernels' sources and a plain cuBLAS, in a host process under AddressSanitizer.

use std::collections::HashMap;
use std::fs;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use lugha::backend::cuda::Cuda;
use lugha::backend::cuda::seam::{Address, Driver, Launch, Product, Stream};
use lugha::base::{Device, Error, ErrorKind, Precision, Result};

use crate::common::checkout;

#[derive(Clone, Copy)]
enum Operation {
    Allocate,
    Free,
    Upload,
    Download,
    Copy,
    Launch,
    Multiply,
}

/// A mistake to make on purpose.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The barrier at `file:line` does nothing.
    RemovedBarrier(String),
    /// No recording comes off, as when another thread keeps waiting for the whole device.
    SpoiltRecordings,
    /// Two neighbouring fields of this size, at this offset in this kernel's argument, change places.
    SwappedArguments { kernel: &'static str, offset: usize, size: usize },
}

/// What has been asked of the device so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub allocations: usize,
    /// Kernels and products that were started one by one.
    pub launches: usize,
    pub replays: usize,
    pub downloaded: usize,
    /// The most bytes that were allocated at one time.
    pub most_used: usize,
    pub refusals: usize,
    /// The capacity that the last refused allocation needed.
    pub last_refused: usize,
}

struct Process {
    child: Child,
    commands: BufWriter<ChildStdin>,
    sizes: HashMap<u64, usize>,
    capacity: usize,
    counts: Counts,
}

pub struct Emulator {
    precision: Precision,
    fault: Option<Fault>,
    process: Mutex<Process>,
}

/// The emulator's program for `precision`.
fn program(precision: Precision) -> PathBuf {
    // Fibres have stacks that AddressSanitizer does not know; the bounds check covers local arrays instead.
    let checks = "-fsanitize=address,alignment,bounds,integer-divide-by-zero";
    compile("device", precision, &["-O1", "-g1", checks, "--param=asan-stack=0", "-fno-sanitize-recover=all"])
}

/// Compiles `emulator/NAME.cpp`, unless the same sources were compiled before.
pub fn compile(name: &str, precision: Precision, flags: &[&str]) -> PathBuf {
    static COMPILING: Mutex<()> = Mutex::new(());
    let mut sources: Vec<_> = ["kernels", "tests/cuda/emulator"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(checkout(folder)).unwrap())
        .filter_map(|entry| fs::read(entry.unwrap().path()).ok())
        .collect();
    sources.sort();
    let source = checkout(&format!("tests/cuda/emulator/{name}.cpp"));
    let name = format!("emulator-{name}-{precision}-{:x}", xxhash_rust::xxh3::xxh3_64(&sources.concat()));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _alone = COMPILING.lock().unwrap();
    if !path.exists() {
        let partial = path.with_extension(std::process::id().to_string());
        let status = Command::new("g++")
            .args(["-std=c++17", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas"])
            .args(["-fno-strict-aliasing", "-fcf-protection=none"])
            .args(flags)
            .arg(format!("-DLUGHA_{}", precision.to_string().to_uppercase()))
            .args([Path::new("-I"), &checkout("kernels"), &source, Path::new("-o"), &partial])
            .status();
        assert!(status.expect("g++ is installed").success(), "the kernels compile for the host");
        fs::rename(partial, &path).unwrap();
    }
    path
}

fn crashed(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Device, format!("the emulator stopped; its report is on standard error ({cause})"))
}

fn encode(operation: Operation, numbers: &[u64], payload: &[u8]) -> Vec<u8> {
    let mut header = vec![operation as u64, payload.len() as u64];
    header.extend(numbers);
    header.resize(13, 0);
    [bytemuck::cast_slice(&header), payload].concat()
}

impl Process {
    fn send(&mut self, command: &[u8]) -> Result<()> {
        self.commands.write_all(command).map_err(crashed)
    }

    fn ask(&mut self, command: &[u8], answer: &mut [u8]) -> Result<()> {
        self.send(command)?;
        self.commands.flush().and_then(|()| self.child.stdout.as_mut().unwrap().read_exact(answer)).map_err(crashed)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Emulator {
    pub fn new(precision: Precision, fault: Option<Fault>) -> Arc<Self> {
        let mut command = Command::new(program(precision));
        if let Some(Fault::RemovedBarrier(place)) = &fault {
            command.arg(place);
        }
        if fault.is_some() {
            command.stderr(Stdio::null()).env("ASAN_OPTIONS", "symbolize=0");
        }
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let commands = BufWriter::new(child.stdin.take().unwrap());
        let process = Process { child, commands, sizes: HashMap::new(), capacity: 16 << 30, counts: Counts::default() };
        Arc::new(Self { precision, fault, process: Mutex::new(process) })
    }

    pub fn backend(self: &Arc<Self>) -> Cuda {
        Cuda::with_driver(Arc::clone(self) as _).unwrap()
    }

    pub fn counts(&self) -> Counts {
        self.process().counts
    }

    /// The bytes that are allocated now.
    pub fn used(&self) -> usize {
        self.process().sizes.values().sum()
    }

    /// Refuses allocations that would take the total past `capacity` bytes.
    pub fn set_capacity(&self, capacity: usize) {
        self.process().capacity = capacity;
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap()
    }
}

impl Driver for Emulator {
    fn device(&self) -> Device {
        Device::Cuda(0)
    }

    fn precision(&self) -> Precision {
        self.precision
    }

    fn free_memory(&self) -> Result<usize> {
        let used = self.used();
        Ok(self.process().capacity.saturating_sub(used))
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        let (total, mut process, mut address) = (self.used() + bytes, self.process(), 0u64);
        if total > process.capacity {
            process.counts.refusals += 1;
            process.counts.last_refused = total;
            return Err(Error::out_of_memory(bytes));
        }
        process.counts.most_used = process.counts.most_used.max(total);
        process.ask(&encode(Operation::Allocate, &[bytes as u64], &[]), bytemuck::bytes_of_mut(&mut address))?;
        process.sizes.insert(address, bytes);
        process.counts.allocations += 1;
        Ok(Address(address))
    }

    fn free(&self, address: Address) {
        let mut process = self.process();
        process.sizes.remove(&address.0);
        let _ = process.send(&encode(Operation::Free, &[address.0], &[]));
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(EmulatedStream { emulator: self, recording: None, recordings: Vec::new() }))
    }
}

struct EmulatedStream {
    emulator: Arc<Emulator>,
    recording: Option<Vec<u8>>,
    recordings: Vec<Vec<u8>>,
}

impl EmulatedStream {
    /// The process, for a request that the driver does not allow while a graph is being recorded.
    fn at_once(&self) -> MutexGuard<'_, Process> {
        assert!(self.recording.is_none(), "only launches and products can be recorded");
        self.emulator.process()
    }

    fn run_or_record(&mut self, command: &[u8]) -> Result<()> {
        if let Some(recording) = &mut self.recording {
            recording.extend(command);
            return Ok(());
        }
        self.at_once().counts.launches += 1;
        self.at_once().send(command)
    }
}

impl Stream for EmulatedStream {
    fn upload(&mut self, to: Address, bytes: &[u8]) -> Result<()> {
        self.at_once().send(&encode(Operation::Upload, &[to.0], bytes))
    }

    fn download(&mut self, from: Address, bytes: &mut [u8]) -> Result<()> {
        self.at_once().counts.downloaded += bytes.len();
        self.at_once().ask(&encode(Operation::Download, &[from.0, bytes.len() as u64], &[]), bytes)
    }

    fn copy(&mut self, from: Address, to: Address, bytes: usize) -> Result<()> {
        self.at_once().send(&encode(Operation::Copy, &[from.0, to.0, bytes as u64], &[]))
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let mut payload = [launch.arguments, launch.kernel.as_bytes()].concat();
        if let Some(Fault::SwappedArguments { kernel, offset, size }) = self.emulator.fault
            && kernel == launch.kernel
        {
            payload[offset..offset + 2 * size].rotate_left(size);
        }
        let numbers = [launch.grid[0], launch.grid[1], launch.threads, launch.arguments.len() as u32];
        self.run_or_record(&encode(Operation::Launch, &numbers.map(u64::from), &payload))
    }

    fn multiply(&mut self, &Product { shape, a, b, c, bias, beta }: &Product) -> Result<()> {
        let sizes = [shape.m, shape.n, shape.k, shape.ldc, shape.wide.into(), shape.epilogue as usize];
        let numbers = [&sizes.map(|size| size as u64)[..], &[a.0, b.0, c.0, bias.0, beta as u64]].concat();
        self.run_or_record(&encode(Operation::Multiply, &numbers, &[]))
    }

    fn synchronize(&mut self) -> Result<()> {
        self.at_once().commands.flush().map_err(crashed)
    }

    fn begin_recording(&mut self) -> Result<()> {
        self.recording = Some(Vec::new());
        Ok(())
    }

    fn end_recording(&mut self) -> Result<usize> {
        let recording = self.recording.take().expect("a recording was begun");
        if let Some(Fault::SpoiltRecordings) = self.emulator.fault {
            return Err(Error::new(ErrorKind::Device, "the recording was spoilt"));
        }
        self.recordings.push(recording);
        Ok(self.recordings.len() - 1)
    }

    fn replay(&mut self, recording: usize) -> Result<()> {
        self.at_once().counts.replays += 1;
        self.at_once().send(&self.recordings[recording])
    }

    fn forget_recordings(&mut self) -> Result<()> {
        self.recordings.clear();
        Ok(())
    }
}
