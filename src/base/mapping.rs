//! Read-only memory that models use in place, whether it is a mapped file or was built in this process.

use std::fmt;
use std::fs::File;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use super::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;
const CHUNK: usize = 2 * HUGE_PAGE;

/// Takes the pages of `bytes` out of the process's resident set. They come back when they are next read.
///
/// # Safety
/// The bytes must lie in a shared mapping of a file. Any other memory would lose its contents.
unsafe fn drop_pages(bytes: &[u8]) {
    #[cfg(unix)]
    if !bytes.is_empty() {
        // SAFETY: a mapping is made of whole pages, and the file keeps their contents. A failure only leaves them resident.
        unsafe {
            let before = bytes.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(bytes.as_ptr().sub(before).cast_mut().cast(), before + bytes.len(), libc::MADV_DONTNEED);
        }
    }
    let _ = bytes;
}

/// Has the C allocator keep freed blocks, where by default it unmaps each large one and faults the next in again.
/// This holds for the whole process, so it is for programs to call; the library never does.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set the allocator's parameters.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 30);
    }
}

/// How a model file comes into memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoadMode {
    /// Map the file: instant, shared between processes, and paged in on first use.
    #[default]
    Map,
    /// Map the file and read it all now, so that no later look-up waits for the disk.
    Populate,
    /// Copy the file into private memory, on huge pages where the system has them.
    Copy,
}

/// A shared, immutable run of bytes. Cloning and slicing copy nothing.
#[derive(Clone)]
pub struct Bytes {
    // Cached, so that reading costs no call through the owner.
    view: *const [u8],
    _owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    /// Whether this is a shared mapping of a file that is read once, so that its pages should not pile up.
    is_streamed: bool,
}

// SAFETY: `view` points into the owner, which is `Send + Sync` and is never handed out mutably.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

impl Bytes {
    /// Shares the bytes of `owner`, which is dropped with the last clone.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let owner: Arc<dyn AsRef<[u8]> + Send + Sync> = Arc::new(owner);
        Self { view: (*owner).as_ref(), _owner: owner, is_streamed: false }
    }

    /// An aligned copy of `bytes`.
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        Ok(Array::copy_of(bytes)?.bytes)
    }

    /// Loads a whole file.
    pub fn open(path: &Path, mode: LoadMode) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io(path.display(), &cause))?;
        Self::from_file(&file, 0, None, mode).map_err(|error| error.at(path.display()))
    }

    /// Maps a whole file that will be read through [`Self::each_chunk`], in little memory.
    pub(crate) fn open_streamed(path: &Path) -> Result<Self> {
        Ok(Self { is_streamed: true, ..Self::open(path, LoadMode::Map)? })
    }

    /// Gives `visit` the bytes in chunks. If they are streamed from a file, only a chunk or two stay resident.
    pub(crate) fn each_chunk<E>(&self, mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        for (index, chunk) in self.chunks(CHUNK).enumerate() {
            visit(chunk)?;
            if self.is_streamed {
                // SAFETY: only shared mappings of files are streamed. The chunk before is included, since
                // the system maps the neighbours of a page with it.
                unsafe { drop_pages(&self[index.saturating_sub(1) * CHUNK..index * CHUNK + chunk.len()]) };
            }
        }
        Ok(())
    }

    /// Loads `len` bytes of an open file from `offset`, or all that follow it. The file may then be closed.
    pub fn from_file(file: &File, offset: u64, len: Option<u64>, mode: LoadMode) -> Result<Self> {
        let failed = |cause| Error::io("could not map the file", &cause);
        let metadata = file.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(Error::invalid("this is not a regular file, so it cannot be mapped"));
        }
        let size = metadata.len();
        let len = len.unwrap_or(size.saturating_sub(offset));
        if offset.checked_add(len).is_none_or(|end| end > size) {
            return Err(Error::invalid(format!("{len} bytes from offset {offset} lie past the file's {size} bytes")));
        }
        let mut options = MmapOptions::new();
        options.offset(offset).len(usize::try_from(len).map_err(|_| Error::out_of_memory(usize::MAX))?);
        // SAFETY: the mapping is read-only. Lugha replaces files by renaming, never in place, so the
        // bytes stay as they are unless another program rewrites the file, which the docs forbid.
        let map = unsafe { options.map(file) }.map_err(failed)?;
        if mode == LoadMode::Copy {
            return Self::copy_of(&map);
        }
        // Advice only: where the file system has no huge pages, small ones serve.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        if mode == LoadMode::Populate {
            std::hint::black_box(map.iter().step_by(4096).fold(0, |all, byte| all ^ byte));
        }
        Ok(Self::from_owner(map))
    }

    /// A part of these bytes, or `None` if `range` lies outside them.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        Some(Self { view: self.get(range)?, ..self.clone() })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: `view` was borrowed from the owner, which lives as long as `self` and never moves or changes.
        unsafe { &*self.view }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Bytes({})", self.len())
    }
}

/// [`Bytes`] seen as a slice of `T`.
#[derive(Clone, Debug)]
pub struct Array<T> {
    bytes: Bytes,
    item: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    /// Views `bytes` in place, or an aligned copy of them if they are not aligned for `T`.
    pub fn new(bytes: Bytes) -> Result<Self> {
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            let (len, item) = (bytes.len(), size_of::<T>());
            return Err(Error::bad_input(format!("{len} bytes are not a whole number of {item}-byte items")));
        }
        if bytes.as_ptr().cast::<T>().is_aligned() {
            return Ok(Self { bytes, item: PhantomData });
        }
        let mut copy = ArrayBuilder::<T>::zeroed(bytes.len() / size_of::<T>())?;
        bytemuck::cast_slice_mut(&mut copy).copy_from_slice(&bytes);
        Ok(copy.freeze())
    }

    /// A copy of `items`.
    pub fn copy_of(items: &[T]) -> Result<Self> {
        let mut copy = ArrayBuilder::zeroed(items.len())?;
        copy.copy_from_slice(items);
        Ok(copy.freeze())
    }

    /// The underlying bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: every constructor ensures alignment and a whole number of items, and `T` is plain data.
        unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.bytes.len() / size_of::<T>()) }
    }
}

/// A zeroed, page-aligned array straight from the system: reserved fallibly, on huge pages when
/// large, backed only where touched, and given back in full when dropped.
#[derive(Debug)]
pub struct ArrayBuilder<T> {
    map: MmapMut,
    range: Range<usize>,
    is_file: bool,
    item: PhantomData<T>,
}

impl<T: Pod> ArrayBuilder<T> {
    /// `len` zeroed items.
    pub fn zeroed(len: usize) -> Result<Self> {
        let size = len.saturating_mul(size_of::<T>());
        let align = if size >= HUGE_PAGE { HUGE_PAGE } else { 1 };
        let map = MmapMut::map_anon(size.saturating_add(align)).map_err(|_| Error::out_of_memory(size))?;
        #[cfg(target_os = "linux")]
        if align == HUGE_PAGE {
            // Advice only: without huge pages, small ones serve.
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        let start = map.as_ptr().align_offset(align);
        Ok(Self { map, range: start..start + size, is_file: false, item: PhantomData })
    }

    /// The `len` items that fill `file`, which has no name.
    pub(super) fn of_nameless_file(file: File, len: usize) -> std::io::Result<Self> {
        // SAFETY: without a name, and with its last handle closed here, nothing else can change the file.
        let map = unsafe { MmapMut::map_mut(&file) }?;
        Ok(Self { map, range: 0..len * size_of::<T>(), is_file: true, item: PhantomData })
    }

    /// If the array is a file, takes the pages that have been read out of the resident set.
    pub fn release(&self) {
        if self.is_file {
            // SAFETY: the mapping is shared.
            unsafe { drop_pages(&self.map) };
        }
    }

    /// Makes the array immutable and shareable, without copying.
    pub fn freeze(self) -> Array<T> {
        let mut bytes = Bytes { is_streamed: self.is_file, ..Bytes::from_owner(self.map) };
        bytes.view = &bytes[self.range];
        Array { bytes, item: PhantomData }
    }
}

impl<T: Pod> Deref for ArrayBuilder<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.range.clone()])
    }
}

impl<T: Pod> DerefMut for ArrayBuilder<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.range.clone()])
    }
}

/// One owner's share of a large allocation, which is freed with its last piece. Small buffers get huge pages that way.
#[derive(Debug)]
pub(super) struct Piece {
    start: *mut u8,
    size: usize,
    _whole: Arc<MmapMut>,
}

// SAFETY: no other piece overlaps this one, so it is as a `Box<[u8]>`.
unsafe impl Send for Piece {}
// SAFETY: as for `Send`.
unsafe impl Sync for Piece {}

impl Piece {
    const ALIGNMENT: usize = 64;

    /// `count` pieces of `size` bytes, a multiple of 64.
    pub fn many(count: usize, size: usize) -> Result<Vec<Self>> {
        assert!(size.is_multiple_of(Self::ALIGNMENT));
        let mut array = ArrayBuilder::<u8>::zeroed(count.saturating_mul(size))?;
        let (first, whole) = (array.as_mut_ptr(), Arc::new(array.map));
        let piece = |index| Self { start: first.wrapping_add(index * size), size, _whole: Arc::clone(&whole) };
        Ok((0..count).rev().map(piece).collect())
    }

    #[inline(always)]
    pub fn items<T: Pod>(&self) -> &[T] {
        const { assert!(align_of::<T>() <= Self::ALIGNMENT) };
        // SAFETY: the bytes are aligned, initialised, alive and this piece's alone, and `T` is plain data.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.size / size_of::<T>()) }
    }

    #[inline(always)]
    pub fn items_mut<T: Pod>(&mut self) -> &mut [T] {
        // SAFETY: as for `items`, which gives the length.
        unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.items::<T>().len()) }
    }
}
