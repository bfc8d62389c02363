//! Work on all cores whose results are combined in the order of the input, so that every run gives the same sums.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Input is taken by one thread at a time, so more threads than this would only wait.
const MAX_THREADS: usize = 16;

/// Runs `work` on each item and gives the results to `combine` in order. The first error in that order ends it.
pub fn in_order<I, T: Send, E: Send>(
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> Result<T, E> + Sync,
    combine: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (items, has_failed) = (Mutex::new(items.fuse().enumerate()), AtomicBool::new(false));
    let results = Mutex::new((combine, BTreeMap::new(), 0, Ok(())));
    let run = || {
        while !has_failed.load(Ordering::Relaxed) {
            let Some((index, item)) = lock(&items).next() else { return };
            let result = work(item);
            let (combine, waiting, turn, outcome) = &mut *lock(&results);
            waiting.insert(index, result);
            while let (Ok(()), Some(result)) = (&*outcome, waiting.remove(&*turn)) {
                *outcome = result.and_then(&mut *combine);
                *turn += 1;
            }
            has_failed.store(outcome.is_err(), Ordering::Relaxed);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(MAX_THREADS) {
            scope.spawn(run);
        }
        run();
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner).3
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
