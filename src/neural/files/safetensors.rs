//! The table of contents of a safetensors file.

use std::fs::File;
use std::sync::Arc;

use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::{Tensor, Tensors, cut_off};
use crate::backend::Element;
use crate::base::{Error, Result};

/// Lists the tensors of `file`, whose contents are `bytes`.
pub fn read(file: &Arc<File>, bytes: &[u8]) -> Result<Tensors> {
    use SafeTensorError::{HeaderTooSmall, InvalidHeaderLength, MetadataIncompleteBuffer};
    let (header_len, metadata) = SafeTensors::read_metadata(bytes).map_err(|cause| match cause {
        HeaderTooSmall | InvalidHeaderLength | MetadataIncompleteBuffer => cut_off(bytes.len()),
        _ => Error::bad_input(format!("this is not a safetensors file ({cause})")),
    })?;
    let tensors = metadata.tensors().into_iter().map(|(name, info)| {
        let element = match info.dtype {
            Dtype::F32 => Ok(Element::F32),
            Dtype::F16 => Ok(Element::F16),
            Dtype::BF16 => Ok(Element::Bf16),
            other => Err(other.to_string()),
        };
        let mut strides = vec![1; info.shape.len()];
        for axis in (1..strides.len()).rev() {
            strides[axis - 1] = info.shape[axis].saturating_mul(strides[axis]);
        }
        let offset = size_of::<u64>() + header_len + info.data_offsets.0;
        (name, Tensor { file: Arc::clone(file), offset, element, shape: info.shape.clone(), strides })
    });
    Ok(tensors.collect())
}
