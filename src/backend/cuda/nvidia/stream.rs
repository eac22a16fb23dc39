//! A CUDA stream, with pinned memory for its copies and graphs for its recordings.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUstream_flags, CUstreamCaptureMode};
use foldhash::HashMap;

use super::Nvidia;
use super::blas::Blas;
use super::library::{call, check};
use crate::backend::cuda::seam::{Address, Launch, Product, Stream};
use crate::base::Result;

/// Bytes of pinned memory. Copies go through it, because only those from pinned memory let the host go on.
const STAGE_SIZE: usize = 4 << 20;

pub struct NvidiaStream {
    nvidia: Arc<Nvidia>,
    stream: sys::CUstream,
    stage: *mut u8,
    /// The bytes of the stage that copies under way may still be using.
    staged: usize,
    functions: HashMap<&'static str, sys::CUfunction>,
    graphs: Vec<sys::CUgraphExec>,
    /// Made for the first product.
    blas: Option<Blas>,
}

// SAFETY: the handles may be used from any thread, and `&mut self` keeps that to one at a time.
unsafe impl Send for NvidiaStream {}

impl NvidiaStream {
    pub fn new(nvidia: Arc<Nvidia>) -> Result<Self> {
        let _entered = nvidia.enter()?;
        let (functions, graphs) = Default::default();
        let mut this = Self { nvidia, stream: null_mut(), stage: null_mut(), staged: 0, functions, graphs, blas: None };
        call!(cuStreamCreate(&raw mut this.stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
        call!(cuMemHostAlloc((&raw mut this.stage).cast(), STAGE_SIZE, 0))?;
        Ok(this)
    }

    /// A part of the stage that no copy is using.
    fn stage(&mut self, len: usize) -> Result<*mut u8> {
        if self.staged + len > STAGE_SIZE {
            self.synchronize()?;
        }
        let start = self.stage.wrapping_add(self.staged);
        self.staged += len.next_multiple_of(64);
        Ok(start)
    }
}

impl Stream for NvidiaStream {
    fn upload(&mut self, to: Address, bytes: &[u8]) -> Result<()> {
        for (offset, piece) in (0..).step_by(STAGE_SIZE / 4).zip(bytes.chunks(STAGE_SIZE / 4)) {
            let (_entered, stage) = (self.nvidia.enter()?, self.stage(piece.len())?);
            // SAFETY: `stage` has room for the piece, and nothing else uses that room.
            unsafe { stage.copy_from_nonoverlapping(piece.as_ptr(), piece.len()) };
            call!(cuMemcpyHtoDAsync_v2((to + offset).0, stage.cast(), piece.len(), self.stream))?;
        }
        Ok(())
    }

    fn download(&mut self, from: Address, bytes: &mut [u8]) -> Result<()> {
        for (offset, piece) in (0..).step_by(STAGE_SIZE).zip(bytes.chunks_mut(STAGE_SIZE)) {
            let (_entered, stage) = (self.nvidia.enter()?, self.stage(piece.len())?);
            call!(cuMemcpyDtoHAsync_v2(stage.cast(), (from + offset).0, piece.len(), self.stream))?;
            self.synchronize()?;
            // SAFETY: the device has finished writing this many bytes at `stage`.
            unsafe { stage.copy_to_nonoverlapping(piece.as_mut_ptr(), piece.len()) };
        }
        Ok(())
    }

    fn copy(&mut self, from: Address, to: Address, bytes: usize) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        if bytes == 0 { Ok(()) } else { call!(cuMemcpyDtoDAsync_v2(to.0, from.0, bytes, self.stream)) }
    }

    fn launch(&mut self, &Launch { kernel, grid: [x, y], threads, arguments }: &Launch<'_>) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        let function = match self.functions.get(kernel) {
            Some(&function) => function,
            None => *self.functions.entry(kernel).or_insert(self.nvidia.function(kernel)?),
        };
        let mut parameters = [arguments.as_ptr().cast::<c_void>().cast_mut()];
        call!(cuLaunchKernel(function, x, y, 1, threads, 1, 1, 0, self.stream, parameters.as_mut_ptr(), null_mut()))
            .map_err(|error| error.at(format_args!("the {kernel} kernel")))
    }

    fn multiply(&mut self, product: &Product) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        let blas = match &mut self.blas {
            Some(blas) => blas,
            none => none.insert(Blas::new(Arc::clone(&self.nvidia) as _)?),
        };
        blas.multiply(product, self.stream)
    }

    fn synchronize(&mut self) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        call!(cuStreamSynchronize(self.stream)).map(|()| self.staged = 0)
    }

    fn begin_recording(&mut self) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        // In the default mode, an allocation on any of the host's other threads would fail while we record.
        call!(cuStreamBeginCapture_v2(self.stream, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED))
    }

    fn end_recording(&mut self) -> Result<usize> {
        let (_entered, mut graph, mut runnable) = (self.nvidia.enter()?, null_mut(), null_mut());
        call!(cuStreamEndCapture(self.stream, &raw mut graph))?;
        let made = call!(cuGraphInstantiateWithFlags(&raw mut runnable, graph, 0)).map(|()| self.graphs.push(runnable));
        call!(cuGraphDestroy(graph)).and(made).map(|()| self.graphs.len() - 1)
    }

    fn replay(&mut self, recording: usize) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        call!(cuGraphLaunch(self.graphs[recording], self.stream))
    }

    fn forget_recordings(&mut self) -> Result<()> {
        let _entered = self.nvidia.enter()?;
        // The driver lets a graph that is still running finish.
        self.graphs.drain(..).try_for_each(|graph| call!(cuGraphExecDestroy(graph)))
    }
}

impl Drop for NvidiaStream {
    fn drop(&mut self) {
        let Ok(_entered) = self.nvidia.enter() else {
            // In a forked child, cuBLAS's handles are not ours to destroy.
            return std::mem::forget(self.blas.take());
        };
        if !self.stream.is_null() {
            let _ = (self.synchronize(), self.forget_recordings());
            self.blas = None;
            let _ = call!(cuStreamDestroy_v2(self.stream));
        }
        if !self.stage.is_null() {
            let _ = call!(cuMemFreeHost(self.stage.cast()));
        }
    }
}
