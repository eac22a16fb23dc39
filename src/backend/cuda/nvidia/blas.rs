//! Products through cuBLASLt, with a plan kept for each shape.

use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::cublaslt::sys::{
    self, cublasComputeType_t, cublasLtEpilogue_t, cublasLtMatmulDescAttributes_t as Attribute,
    cublasLtMatmulPreferenceAttributes_t as Preference, cublasLtReductionScheme_t, cublasStatus_t, cudaDataType_t,
};
use cudarc::driver::sys::CUstream;
use foldhash::HashMap;

use super::library::{OLDEST, Version, call, failure};
use crate::backend::cuda::memory::Allocation;
use crate::backend::cuda::seam::{Address, Driver, Epilogue, Product, Shape};
use crate::base::{Device, Error, ErrorKind, Precision, Result};

/// Every cuBLASLt function that is called.
pub const FUNCTIONS: &str = "cublasLtCreate cublasLtGetCudartVersion cublasLtMatmul cublasLtMatmulAlgoGetHeuristic \
    cublasLtMatmulDescCreate cublasLtMatmulDescDestroy cublasLtMatmulDescSetAttribute cublasLtMatmulPreferenceCreate \
    cublasLtMatmulPreferenceDestroy cublasLtMatmulPreferenceSetAttribute cublasLtMatrixLayoutCreate \
    cublasLtMatrixLayoutDestroy";

/// What NVIDIA recommends for its newest cards.
const WORKSPACE_SIZE: usize = 32 << 20;
/// `CUBLAS_OP_T`.
const TRANSPOSED: i32 = 1;

/// Loads cuBLASLt, once.
pub fn load() -> Result<()> {
    static LOADED: OnceLock<Result<()>> = OnceLock::new();
    // SAFETY: this loads NVIDIA's library by its usual names, and calls a function only once it has been found.
    let load = || unsafe {
        if !sys::is_culib_present() {
            return Err(failure(format!(
                "cuBLAS was not found (libcublasLt, of CUDA {OLDEST} or later); install it, and put its folder on the library path"
            )));
        }
        if let Some(name) = FUNCTIONS.split(' ').find(|name| sys::culib().get::<*const ()>(name.as_bytes()).is_err()) {
            return Err(failure(format!("cuBLAS lacks {name}; Lugha needs that of CUDA {OLDEST} or later")));
        }
        // Older ones have the same functions with other arguments, and newer ones do not start on an older driver.
        let (found, driver) = (Version(sys::cublasLtGetCudartVersion()), Version::of_driver()?);
        if found < OLDEST || found.major() > driver.major() {
            return Err(failure(format!(
                "the cuBLAS that was found is of CUDA {found}, and this driver needs one from {OLDEST} to {}.x; \
                 put such a one on the library path in its place",
                driver.major()
            )));
        }
        Ok(())
    };
    LOADED.get_or_init(load).clone()
}

fn check(status: cublasStatus_t, function: &str) -> Result<()> {
    let kind = match status {
        cublasStatus_t::CUBLAS_STATUS_SUCCESS => return Ok(()),
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => ErrorKind::OutOfMemory,
        _ => ErrorKind::Device,
    };
    Err(Error::new(kind, format!("{function} failed with cuBLAS status {}", status as u32)))
}

/// The card's one handle, which threads may share. It is never destroyed, because that waits for the
/// whole device, and so spoils any graph that another thread is recording.
fn handle(device: Device) -> Result<sys::cublasLtHandle_t> {
    static HANDLES: Mutex<Vec<(Device, usize)>> = Mutex::new(Vec::new());
    let (mut handles, mut handle) = (HANDLES.lock().unwrap_or_else(PoisonError::into_inner), null_mut());
    if let Some(&(_, address)) = handles.iter().find(|(owner, _)| *owner == device) {
        return Ok(std::ptr::with_exposed_provenance_mut(address));
    }
    call!(cublasLtCreate(&raw mut handle))?;
    handles.push((device, handle.expose_provenance()));
    Ok(handle)
}

/// All that decides which of cuBLAS's kernels may run a product.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    shape: Shape,
    biased: bool,
    /// Of A, B and C, in bytes.
    alignments: [u32; 3],
}

struct Plan {
    operation: sys::cublasLtMatmulDesc_t,
    /// Of A, B and C.
    layouts: [sys::cublasLtMatrixLayout_t; 3],
    preference: sys::cublasLtMatmulPreference_t,
    choice: MaybeUninit<sys::cublasLtMatmulHeuristicResult_t>,
}

pub struct Blas {
    handle: sys::cublasLtHandle_t,
    data_type: cudaDataType_t,
    workspace: Allocation,
    plans: HashMap<Key, Plan>,
}

impl Blas {
    pub fn new(driver: Arc<dyn Driver>) -> Result<Self> {
        let data_type = match driver.precision() {
            Precision::F16 => cudaDataType_t::CUDA_R_16F,
            Precision::Bf16 => cudaDataType_t::CUDA_R_16BF,
            _ => cudaDataType_t::CUDA_R_32F,
        };
        let (workspace, handle) = (Allocation::new(&driver, WORKSPACE_SIZE)?, handle(driver.device())?);
        Ok(Self { handle, data_type, workspace, plans: HashMap::default() })
    }

    pub fn multiply(&mut self, &Product { shape, a, b, c, bias, beta }: &Product, stream: CUstream) -> Result<()> {
        if shape.n == 0 {
            return Ok(());
        }
        let alignments = [a, b, c].map(|address| 1 << address.0.trailing_zeros().min(8));
        let key = Key { shape, biased: bias != Address::NULL, alignments };
        let plan = match self.plans.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Plan::new(self.handle, self.data_type, &key, bias)?),
        };
        if key.biased {
            plan.set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.0)?;
        }
        let pointer = |address: Address| address.0 as *mut c_void;
        let (alpha, [a_layout, b_layout, c_layout]) = (1f32, plan.layouts);
        call!(cublasLtMatmul(
            self.handle,
            plan.operation,
            (&raw const alpha).cast(),
            pointer(a),
            a_layout,
            pointer(b),
            b_layout,
            (&raw const beta).cast(),
            pointer(c),
            c_layout,
            pointer(c),
            c_layout,
            &raw const (*plan.choice.as_ptr()).algo,
            pointer(self.workspace.address()),
            WORKSPACE_SIZE,
            stream.cast(),
        ))
    }
}

impl Plan {
    fn new(handle: sys::cublasLtHandle_t, data_type: cudaDataType_t, key: &Key, bias: Address) -> Result<Self> {
        use cublasLtEpilogue_t as E;
        let Shape { m, n, k, ldc, wide, epilogue } = key.shape;
        let mut plan = Self {
            operation: null_mut(),
            layouts: [null_mut(); 3],
            preference: null_mut(),
            choice: MaybeUninit::zeroed(),
        };
        // Plain COMPUTE_32F never rounds f32 inputs to TF32.
        let (compute, single) = (cublasComputeType_t::CUBLAS_COMPUTE_32F, cudaDataType_t::CUDA_R_32F);
        call!(cublasLtMatmulDescCreate(&raw mut plan.operation, compute, single))?;
        plan.set(Attribute::CUBLASLT_MATMUL_DESC_TRANSA, TRANSPOSED)?;
        let epilogue = match (epilogue, key.biased) {
            (Epilogue::None, false) => E::CUBLASLT_EPILOGUE_DEFAULT,
            (Epilogue::None, true) => E::CUBLASLT_EPILOGUE_BIAS,
            (Epilogue::Gelu, false) => E::CUBLASLT_EPILOGUE_GELU,
            (Epilogue::Gelu, true) => E::CUBLASLT_EPILOGUE_GELU_BIAS,
        };
        plan.set(Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue as u32)?;
        if key.biased {
            plan.set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.0)?;
        }
        let matrices = [(data_type, k, m, k), (data_type, k, n, k), (if wide { single } else { data_type }, m, n, ldc)];
        for (layout, (data_type, rows, columns, leading)) in plan.layouts.iter_mut().zip(matrices) {
            call!(cublasLtMatrixLayoutCreate(layout, data_type, rows as u64, columns as u64, leading as i64))?;
        }

        call!(cublasLtMatmulPreferenceCreate(&raw mut plan.preference))?;
        plan.prefer(Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, WORKSPACE_SIZE as u64)?;
        // Where a sum is split between blocks, its parts are added in f32 too.
        let exact_sums = cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE as u32;
        plan.prefer(Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, exact_sums)?;
        plan.prefer(Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, key.alignments[0])?;
        plan.prefer(Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, key.alignments[1])?;
        plan.prefer(Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, key.alignments[2])?;
        plan.prefer(Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, key.alignments[2])?;
        let ([a, b, c], choice, mut found) = (plan.layouts, plan.choice.as_mut_ptr(), 0);
        call!(cublasLtMatmulAlgoGetHeuristic(
            handle,
            plan.operation,
            a,
            b,
            c,
            c,
            plan.preference,
            1,
            choice,
            &raw mut found
        ))
        .and_then(|()| if found > 0 { Ok(plan) } else { Err(failure("cuBLAS has no kernel for it")) })
        .map_err(|error| error.at(format_args!("a product of {:?}", key.shape)))
    }

    fn set<T>(&self, attribute: Attribute, value: T) -> Result<()> {
        call!(cublasLtMatmulDescSetAttribute(self.operation, attribute, (&raw const value).cast(), size_of::<T>()))
    }

    fn prefer<T>(&self, attribute: Preference, value: T) -> Result<()> {
        call!(cublasLtMatmulPreferenceSetAttribute(
            self.preference,
            attribute,
            (&raw const value).cast(),
            size_of::<T>()
        ))
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        for layout in self.layouts.into_iter().filter(|layout| !layout.is_null()) {
            let _ = call!(cublasLtMatrixLayoutDestroy(layout));
        }
        if !self.preference.is_null() {
            let _ = call!(cublasLtMatmulPreferenceDestroy(self.preference));
        }
        if !self.operation.is_null() {
            let _ = call!(cublasLtMatmulDescDestroy(self.operation));
        }
    }
}
