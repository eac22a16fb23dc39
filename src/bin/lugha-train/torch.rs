//! The edge of libtorch: devices, threads, failures, and tensors as bytes.

use std::panic::{self, AssertUnwindSafe};

use lugha::base::{Device, Threads};
use lugha::{Error, ErrorKind, Result};
use tch::{Cuda, Tensor};

/// Readies libtorch to compute on `device`, with so many `threads`; zero means one for each core.
pub fn start(device: Device, threads: usize) -> Result<tch::Device> {
    tch::set_num_threads(Threads::resolve(threads)? as i32);
    let Device::Cuda(index) = device else { return Ok(tch::Device::Cpu) };
    match Cuda::device_count() {
        count if i64::from(index) < count => Ok(tch::Device::Cuda(index as usize)),
        0 => Err(Error::new(ErrorKind::Device, "there is no GPU, or lugha-train was installed without --cuda")),
        count => Err(Error::new(ErrorKind::Device, format!("there is no {device}; the last is cuda:{}", count - 1))),
    }
}

/// Runs the whole program's `work`, and makes an error of the panic by which tch reports a failure of libtorch.
pub fn guarded<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    const MARK: &str = "Torch(\"";
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.payload_as_str().is_some_and(|message| message.contains(MARK)) {
            usual(info);
        }
    }));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let Some((_, cause)) = payload.downcast_ref::<String>().and_then(|message| message.split_once(MARK)) else {
            panic::resume_unwind(payload)
        };
        let cause = cause.split("\\n").next().unwrap_or(cause);
        let remedy = if cause.contains("memory") { "; lower --batch-tokens, or train a smaller network" } else { "" };
        Err(Error::new(ErrorKind::Device, format!("libtorch failed: {cause}{remedy}")).into())
    })
}

/// The values of an f32 tensor, row by row.
pub fn bytes(tensor: &Tensor) -> Vec<u8> {
    let mut bytes = vec![0; 4 * tensor.numel()];
    tensor.copy_data_u8(&mut bytes, tensor.numel());
    bytes
}

/// Tokens or places, as a tensor on `device`.
pub fn indices(values: impl IntoIterator<Item = u32>, device: tch::Device) -> Tensor {
    Tensor::from_slice(&values.into_iter().map(i64::from).collect::<Vec<_>>()).to(device)
}

/// `states` over their root mean square, row by row.
pub fn normalised(states: &Tensor, epsilon: f64) -> Tensor {
    let squares = states.norm_scalaropt_dim(2, [1], true).square();
    states * (squares / states.size()[1] as f64 + epsilon).rsqrt()
}
