//! Which instruction sets this process may use.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Amx,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
}

/// An instruction set that this process can run: holding one is the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Kind);

impl Isa {
    /// All that can run here, slowest first. AMX is among them once the process has leave to use it.
    pub fn available() -> Vec<Self> {
        let all = [
            (Kind::Scalar, true),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx2, super::avx2::is_present()),
            #[cfg(target_arch = "x86_64")]
            (Kind::AvxVnni, super::avx2::is_present() && is_x86_feature_detected!("avxvnni")),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512, super::avx512::is_present()),
            #[cfg(target_arch = "x86_64")]
            (Kind::Amx, super::avx512::is_present() && super::amx::is_permitted()),
            #[cfg(target_arch = "aarch64")]
            (Kind::Neon, true),
            #[cfg(target_arch = "aarch64")]
            (Kind::NeonDot, std::arch::is_aarch64_feature_detected!("dotprod")),
        ];
        all.into_iter().filter_map(|(kind, present)| present.then_some(Self(kind))).collect()
    }

    /// The fastest of [`Self::available`].
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Kind::Scalar))
    }

    /// Its name, as `LUGHA_ISA` takes it.
    pub fn name(self) -> &'static str {
        match self.0 {
            Kind::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Kind::AvxVnni => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Kind::Amx => "amx",
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => "neon",
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => "neon-dot",
        }
    }

    /// Whether int8 inputs must also keep the sum of each even one and the next within ±128.
    pub(crate) fn limits_pairs(self) -> bool {
        self.name() == "avx2"
    }

    /// Whether an int8 product of many rows is far faster on four panels than on three.
    pub(crate) fn wants_whole_tiles(self) -> bool {
        self.name() == "amx"
    }

    #[inline]
    pub(super) fn kind(self) -> Kind {
        self.0
    }
}

/// Asks Linux to let this process use Intel's AMX matrix units, and tells whether it now may. Models
/// opened afterwards use them; int8 results stay the same.
///
/// The library never asks by itself, because the leave is for the whole process and for good: from
/// then on `sigaltstack` refuses stacks under about 12 KiB, such as the old 8 KiB `SIGSTKSZ`.
pub fn request_amx() -> bool {
    #[cfg(target_arch = "x86_64")]
    super::amx::request();
    Isa::best().name() == "amx"
}
