use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use exactnet_base::{Result, reject};
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};
use pulp::{Simd, WithSimd};

/// The instructions that carry out arithmetic. Every back end returns the same bits.
///
/// ```
/// # use exactnet_float::{Format, Rounding};
/// # use exactnet_float::simd::{Backend, LaneOperation};
/// # use exactnet_base::Progress;
/// let sum = LaneOperation::Add(&[2048.0, 0.5], &[1.0, 0.25]);
/// let (mode, progress) = (Rounding::NearestEven, Progress::default());
/// for backend in Backend::available() {
///     assert_eq!(Format::FLOAT16.map(sum, mode, backend, &progress)?, [2048.0, 0.75]);
/// }
/// # Ok::<(), exactnet_base::Error>(())
/// ```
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

exactnet_base::spelled!(Backend, "back end", BACKENDS);

/// An index into `BACKENDS`, or past its end while none has been made current.
static CURRENT: AtomicUsize = AtomicUsize::new(usize::MAX);

impl Backend {
    /// Those that this CPU can run, slowest first.
    pub fn available() -> Vec<Self> {
        BACKENDS.into_iter().map(|(_, backend)| backend).filter(Self::is_available).collect()
    }

    pub fn fastest() -> Self {
        let mut backends = BACKENDS.into_iter().map(|(_, backend)| backend);
        backends.rfind(Self::is_available).unwrap_or(Self::Soft)
    }

    /// The one that kernels run on: the fastest, until another is made current.
    pub fn current() -> Self {
        BACKENDS.get(CURRENT.load(Relaxed)).map_or_else(Self::fastest, |&(_, backend)| backend)
    }

    /// Makes it the [current](Self::current) one, for the whole process.
    pub fn make_current(self) {
        CURRENT.store(self as usize, Relaxed);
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
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => V3::is_available(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => V4::is_available(),
            other => matches!(other, Self::Soft | Self::Portable),
        }
    }

    /// [`Self::run`] for plain loops. The `FnOnce` bound lets the compiler inline the closure.
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        self.run(work)
    }

    /// Runs a kernel on the calling thread with this back end's instructions.
    /// Only inlined code gets them, so mark it and all that it calls `#[inline(always)]`.
    pub fn run<K: WithSimd>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        match (self, V3::try_new(), V4::try_new()) {
            (Self::Avx2, Some(simd), _) => return Simd::vectorize(simd, kernel),
            (Self::Avx512, _, Some(simd)) => return Simd::vectorize(simd, kernel),
            _ => {}
        }
        pulp::Scalar128b.vectorize(kernel)
    }
}
