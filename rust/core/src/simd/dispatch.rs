//! Compiling one piece of code for every instruction set, and running the version that a call has picked.

/// Evaluates `$body` compiled for `$level`, with `$simd` as its token. What it calls must be inlined.
macro_rules! vectorize {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            $crate::runtime::level::SimdLevel::Portable => {
                let $simd = fearless_simd::Fallback::new();
                fearless_simd::Simd::vectorize(
                    $simd,
                    #[inline(never)]
                    || $body,
                )
            }
            #[cfg(target_arch = "x86_64")]
            $crate::runtime::level::SimdLevel::Avx2($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::runtime::level::SimdLevel::Avx512($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::runtime::level::SimdLevel::Neon($simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
        }
    };
}
pub(crate) use vectorize;
