//! The devices that networks can run on.

use crate::base::{Device, Result};

/// One device.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// What to ask for when opening a model.
    pub device: Device,
    /// The product's name, or the processor's architecture.
    pub name: String,
    /// Bytes of memory on a GPU; zero for the CPU.
    pub memory: u64,
}

/// The CPU, and then each GPU. Looking for GPUs starts the CUDA driver, which a forked child cannot use.
pub fn devices() -> Vec<DeviceInfo> {
    let cpu = DeviceInfo { device: Device::Cpu, name: std::env::consts::ARCH.to_owned(), memory: 0 };
    std::iter::once(cpu).chain(gpus().unwrap_or_default()).collect()
}

/// Each GPU, or the reason why none can be used.
pub fn gpus() -> Result<Vec<DeviceInfo>> {
    #[cfg(feature = "cuda")]
    {
        let cards = crate::backend::cuda::cards()?.into_iter();
        Ok(cards
            .map(|card| DeviceInfo { device: Device::Cuda(card.index), name: card.name, memory: card.memory })
            .collect())
    }
    #[cfg(not(feature = "cuda"))]
    Err(crate::Error::unsupported("this build of Lugha lacks the cuda feature"))
}
