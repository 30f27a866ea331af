use exactnet_job::{Result, reject};

use super::lanes::{Baseline, dispatch};
#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512};
use super::{Kernel, Precision, VectorKernel};

/// How arithmetic is carried out. Every back end gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Soft,
    Portable,
    Avx2,
    Avx512,
}

/// Slowest first.
const BACKENDS: [(&str, Backend); 4] = [
    ("soft", Backend::Soft),
    ("portable", Backend::Portable),
    ("avx2", Backend::Avx2),
    ("avx512", Backend::Avx512),
];

exactnet_job::spelled!(Backend, "back end", BACKENDS);

impl Backend {
    /// Those that this CPU can run, slowest first.
    pub fn available() -> Vec<Self> {
        BACKENDS.into_iter().map(|(_, backend)| backend).filter(Self::is_available).collect()
    }

    pub fn fastest() -> Self {
        let mut backends = BACKENDS.into_iter().map(|(_, backend)| backend);
        backends.rfind(Self::is_available).unwrap_or(Self::Soft)
    }

    /// The back end of this name, if this CPU can run it.
    pub fn select(name: &str) -> Result<Self> {
        let backend: Self = name.parse()?;
        if !backend.is_available() {
            let available: Vec<_> = Self::available().iter().map(Self::to_string).collect();
            reject!("this CPU cannot run the back end {name:?}; it has {}", available.join(", "));
        }
        Ok(backend)
    }

    fn is_available(&self) -> bool {
        match self {
            Self::Soft | Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Avx2::detect().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Avx512::detect().is_some(),
            #[cfg(not(target_arch = "x86_64"))]
            Self::Avx2 | Self::Avx512 => false,
        }
    }

    /// Runs plain loops with this back end's instructions. Mark `work` `#[inline(always)]`.
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        match (self, Avx2::detect(), Avx512::detect()) {
            (Self::Avx2, Some(set), _) => return set.vectorise(work),
            (Self::Avx512, _, Some(set)) => return set.vectorise(work),
            _ => {}
        }
        work()
    }

    pub fn run_on_vectors<K: VectorKernel>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        match (self, Avx2::detect(), Avx512::detect()) {
            (Self::Avx2, Some(set), _) => {
                return set.vectorise(
                    #[inline(always)]
                    || kernel.run::<_, 4, 2>(set),
                );
            }
            (Self::Avx512, _, Some(set)) => {
                return set.vectorise(
                    #[inline(always)]
                    || kernel.run::<_, 2, 8>(set),
                );
            }
            _ => {}
        }
        kernel.run::<_, 8, 1>(Baseline)
    }

    /// Runs a kernel on the calling thread. A back end that the CPU lacks runs as `Portable`.
    pub fn run<K: Kernel>(self, precision: Precision, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        match (self, Avx2::detect(), Avx512::detect()) {
            (Self::Avx2, Some(set), _) => return dispatch(set, &precision, kernel),
            (Self::Avx512, _, Some(set)) => return dispatch(set, &precision, kernel),
            _ => {}
        }
        match self {
            Self::Soft => kernel.run(&precision),
            _ => dispatch(Baseline, &precision, kernel),
        }
    }
}
