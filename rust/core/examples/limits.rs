//! Prints this machine's peak multiply-add rate at each SIMD level, and its memory bandwidth, as JSON.
//!
//! The argument is the number of threads. The benchmarks report each job as a share of these.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::prelude::*;
use hajipata_core::SimdLevel;

const STEPS: usize = 20_000_000;
const CHAINS: usize = 12;
const WORDS: usize = 16 << 20;

/// The best rate of the rounds, over two seconds, in which every thread does `work`, which returns how much it did.
fn rate(threads: usize, work: impl Fn(usize) -> usize + Sync) -> f64 {
    let round = || {
        let (start, work) = (Instant::now(), &work);
        let done: usize = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
            workers.into_iter().map(|worker| worker.join().unwrap_or(0)).sum()
        });
        done as f64 / start.elapsed().as_secs_f64()
    };
    let start = Instant::now();
    std::iter::repeat_with(round).take_while(|_| start.elapsed().as_secs() < 2).fold(round(), f64::max)
}

fn multiply_add<S: Simd>(simd: S) -> usize {
    simd.vectorize(
        #[inline(always)]
        || {
            let splat = |value| S::f64s::splat(simd, value);
            let (factor, term) = black_box((splat(0.5), splat(1.0)));
            let mut sums = black_box([term; CHAINS]);
            for _ in 0..STEPS {
                for sum in &mut sums {
                    *sum = sum.mul_add(factor, term);
                }
            }
            black_box(sums[1..].iter().fold(sums[0], |total, &sum| total + sum));
            STEPS * CHAINS * S::f64s::LEN
        },
    )
}

fn main() {
    let threads: usize = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(1);
    for level in SimdLevel::available() {
        let work = |_| match level {
            SimdLevel::Portable => multiply_add(fearless_simd::Fallback::new()),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2(simd) => multiply_add(simd),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512(simd) => multiply_add(simd),
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon(simd) => multiply_add(simd),
        };
        println!("{{\"{}\": {:e}}}", level.name(), rate(threads, work));
    }
    let memory: Vec<Vec<u64>> = (0..threads).map(|_| vec![1; WORDS]).collect();
    let read = |thread: usize| {
        black_box(black_box(&memory[thread]).iter().fold(0, |all, word| all ^ word));
        8 * WORDS
    };
    println!("{{\"bandwidth\": {:e}}}", rate(threads, read));
}
