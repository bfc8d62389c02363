//! Work on all cores whose results are combined in the order of the input, so that every run gives the same sums.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Input is taken by one thread at a time, so more threads than this would only wait.
const MAX_THREADS: usize = 16;
const PATIENCE: Duration = Duration::from_millis(200);

struct Results<C, T, E> {
    combine: C,
    /// Finished before their turn.
    waiting: BTreeMap<usize, Result<T, E>>,
    turn: usize,
    outcome: Result<(), E>,
}

/// Runs `work` on each item and gives the results to `combine` in order. The first error in that order ends it.
pub fn in_order<I, T: Send, E: Send>(
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> Result<T, E> + Sync,
    combine: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (items, has_failed) = (Mutex::new(items.fuse().enumerate()), AtomicBool::new(false));
    let results = Mutex::new(Results { combine, waiting: BTreeMap::new(), turn: 0, outcome: Ok(()) });
    let (moved_on, threads) = (Condvar::new(), rayon::current_num_threads().min(MAX_THREADS));
    let run =
        || {
            while !has_failed.load(Ordering::Relaxed) {
                let Some((index, item)) = lock(&items).next() else { return };
                let result = work(item);
                let mut state = lock(&results);
                let Results { combine, waiting, turn, outcome } = &mut *state;
                waiting.insert(index, result);
                while let (Ok(()), Some(result)) = (&*outcome, waiting.remove(&*turn)) {
                    *outcome = result.and_then(&mut *combine);
                    *turn += 1;
                }
                has_failed.store(outcome.is_err(), Ordering::Relaxed);
                moved_on.notify_all();
                // Results must not pile up behind a thread that has lost its core. The wait ends, in case it panicked.
                drop(moved_on.wait_timeout_while(state, PATIENCE, |state| {
                    state.waiting.len() > threads && state.outcome.is_ok()
                }));
            }
        };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(run);
        }
        run();
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
