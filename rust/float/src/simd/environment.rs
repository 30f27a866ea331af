//! The SIMD unit's control register. Another library may have left it flushing subnormals, and a
//! new thread inherits it, whereas all Rust code assumes the default.

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: u32 = 0x1f80;
    pub const FLUSHING: u32 = DEFAULT | 0x8040;

    pub fn replace(value: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: both pointers are valid, and `value` is a constant above or was read from MXCSR.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &value) };
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const DEFAULT: u64 = 0;
    pub const FLUSHING: u64 = 1 << 24;

    pub fn replace(value: u64) -> u64 {
        let old;
        // SAFETY: `value` is a constant above or was read from FPCR.
        unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) value) };
        old
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const DEFAULT: u32 = 0;
    pub const FLUSHING: u32 = 0;

    pub fn replace(value: u32) -> u32 {
        value
    }
}

/// Switches the calling thread to IEEE arithmetic permanently. For worker threads, as they start.
pub fn reset_environment() {
    register::replace(register::DEFAULT);
}

/// Runs `work` with IEEE arithmetic, and then restores the caller's setting.
pub fn with_default_environment<T>(work: impl FnOnce() -> T) -> T {
    with_flushing(false, work)
}

/// Runs `work` with the CPU flushing subnormals or not, and then restores the caller's setting.
/// Rust assumes that they are kept, so with `flushes`, `work` must only call foreign code.
pub fn with_flushing<T>(flushes: bool, work: impl FnOnce() -> T) -> T {
    struct Restore<F: Fn()>(F);

    impl<F: Fn()> Drop for Restore<F> {
        fn drop(&mut self) {
            self.0();
        }
    }

    let old = register::replace(if flushes { register::FLUSHING } else { register::DEFAULT });
    let _restore = Restore(|| {
        register::replace(old);
    });
    // Keeps the compiler from moving arithmetic across the two writes.
    std::hint::black_box(std::hint::black_box(work)())
}
