//! Threads for jobs of a few microseconds, which is too short to wake a thread for.
//!
//! The caller works too, and tasks go to whoever claims them first, so the caller never waits for a
//! worker that is asleep or has lost its core, only for tasks under way. Between jobs a worker spins
//! briefly, then offers its core to others, and then sleeps.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::kernels::sequence::Band;
use super::kernels::tile::Tile;
use super::memory::Stretch;
use super::product::Gathered;
use crate::base::{Error, ErrorKind, Result};

const SPIN: Duration = Duration::from_micros(20);
/// Longer than a search takes between two steps of a network.
const STAY_AWAKE: Duration = Duration::from_micros(1000);

/// One thread's own working memory.
#[derive(Default)]
pub struct Scratch {
    pub tile: Box<Tile>,
    pub band: Box<Band>,
    pub floats: Stretch<f32>,
    pub gathered: Gathered,
}

enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

struct Job<'a> {
    tasks: usize,
    work: &'a (dyn Fn(usize, &mut Scratch) -> Result<()> + Sync),
    /// That of the earliest task that failed, so that the message does not depend on timing.
    failure: Mutex<Option<(usize, Failure)>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Board {
    unclaimed: AtomicUsize,
    unfinished: AtomicUsize,
    /// Valid while a task is unfinished.
    job: AtomicPtr<Job<'static>>,
    sleepers: AtomicUsize,
    closed: AtomicBool,
}

impl Board {
    /// Does tasks until none is left to claim.
    fn work(&self, scratch: &mut Scratch) {
        while let Ok(left) = self.unclaimed.fetch_update(Acquire, Relaxed, |left| left.checked_sub(1)) {
            {
                // SAFETY: `Team::run` stored the job before its tasks, and keeps it alive until ours is finished.
                let job = unsafe { &*self.job.load(Relaxed) };
                let task = job.tasks - left;
                let failure = match catch_unwind(AssertUnwindSafe(|| (job.work)(task, scratch))) {
                    Ok(result) => result.err().map(Failure::Error),
                    Err(panic) => Some(Failure::Panic(panic)),
                };
                if let Some(failure) = failure
                    && let Ok(mut first) = job.failure.lock()
                    && first.as_ref().is_none_or(|(earlier, _)| task < *earlier)
                {
                    *first = Some((task, failure));
                }
            }
            self.unfinished.fetch_sub(1, AcqRel);
        }
    }

    fn serve(&self) {
        let mut scratch = Scratch::default();
        let called = || self.unclaimed.load(SeqCst) > 0 || self.closed.load(SeqCst);
        while !self.closed.load(SeqCst) {
            self.work(&mut scratch);
            wait(called, || {
                self.sleepers.fetch_add(1, SeqCst);
                if !called() {
                    thread::park();
                }
                self.sleepers.fetch_sub(1, SeqCst);
            });
        }
    }
}

/// Returns when `ready`, or after one call of `sleep` if that takes long.
fn wait(ready: impl Fn() -> bool, sleep: impl FnOnce()) {
    let mut start = None;
    loop {
        for _ in 0..16 {
            if ready() {
                return;
            }
            std::hint::spin_loop();
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            waited if waited > STAY_AWAKE => return sleep(),
            waited if waited > SPIN => thread::yield_now(),
            _ => {}
        }
    }
}

/// The calling thread and its workers.
pub struct Team {
    board: Arc<Board>,
    workers: Vec<JoinHandle<()>>,
    scratch: Scratch,
    process: u32,
}

impl Team {
    /// Starts `threads − 1` workers.
    pub fn new(threads: usize) -> Result<Self> {
        let mut team = Self {
            board: Arc::default(),
            workers: Vec::new(),
            scratch: Scratch::default(),
            process: std::process::id(),
        };
        for index in 1..threads {
            let board = Arc::clone(&team.board);
            let worker = thread::Builder::new().name(format!("lugha-cpu-{index}")).spawn(move || board.serve());
            let failed = |cause| Error::new(ErrorKind::Io, format!("could not start {threads} threads: {cause}"));
            team.workers.push(worker.map_err(failed)?);
        }
        Ok(team)
    }

    /// How many tasks to cut a job into, if it has `work` and a task should have `grain` at least.
    /// Several for each thread even out the threads' speeds.
    pub fn tasks(&self, work: usize, grain: usize) -> usize {
        let (threads, most) = (self.workers.len() + 1, work / grain);
        match threads {
            1 => 1,
            _ if most < threads => most.max(1),
            _ => threads * (most / threads).isqrt().min(8),
        }
    }

    /// How many of `rows` a thread should take at a time: whole sixteens, up to `most`, in even shares.
    pub fn band(&self, rows: usize, most: usize) -> usize {
        let bands = rows.div_ceil(most / 16 * 16).max(1).next_multiple_of(self.workers.len() + 1);
        rows.div_ceil(bands).max(1).next_multiple_of(16)
    }

    /// Calls `work` for each of `0..tasks`.
    pub fn run(&mut self, tasks: usize, work: impl Fn(usize, &mut Scratch) -> Result<()> + Sync) -> Result<()> {
        if tasks <= 1 || self.workers.is_empty() {
            return (0..tasks).try_for_each(|task| work(task, &mut self.scratch));
        }
        let (board, job) = (&*self.board, Job { tasks, work: &work, failure: Mutex::new(None) });
        board.job.store((&raw const job).cast_mut().cast(), Relaxed);
        board.unfinished.store(tasks, Relaxed);
        board.unclaimed.store(tasks, SeqCst);
        if board.sleepers.load(SeqCst) > 0 {
            self.workers.iter().take(tasks - 1).for_each(|worker| worker.thread().unpark());
        }
        board.work(&mut self.scratch);
        let finished = || board.unfinished.load(Acquire) == 0;
        while !finished() {
            // A worker has lost its core in mid-task, or the task is long. Sleeping lends it ours.
            wait(finished, || thread::sleep(SPIN));
        }
        match job.failure.into_inner().ok().flatten() {
            None => Ok(()),
            Some((_, Failure::Error(error))) => Err(error),
            Some((_, Failure::Panic(panic))) => resume_unwind(panic),
        }
    }

    /// Calls `work` on each of `rows`, with its number. A row costs about as much as copying `cost` numbers.
    pub fn for_rows<R: Send>(
        &mut self,
        rows: impl ExactSizeIterator<Item = R>,
        cost: usize,
        work: impl Fn(usize, &mut R, &mut Scratch) -> Result<()> + Sync,
    ) -> Result<()> {
        let tasks = self.tasks(rows.len().saturating_mul(cost), 8 << 10).min(rows.len());
        if tasks <= 1 {
            return rows.enumerate().try_for_each(|(index, mut row)| work(index, &mut row, &mut self.scratch));
        }
        let mut rows: Vec<R> = rows.collect();
        let share = rows.len().div_ceil(tasks);
        let shares: Vec<_> = rows.chunks_mut(share).map(Mutex::new).collect();
        self.run(shares.len(), |task, scratch| {
            let mut rows = shares[task].lock().expect("each share is taken once");
            (task * share..).zip(rows.iter_mut()).try_for_each(|(index, row)| work(index, row, scratch))
        })
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.board.closed.store(true, SeqCst);
        for worker in self.workers.drain(..) {
            if self.process == std::process::id() {
                worker.thread().unpark();
                // Workers catch their tasks' panics, so there is nothing to report.
                let _ = worker.join();
            } else {
                // A forked child has no such thread to wait for.
                std::mem::forget(worker);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_runs_once_whether_workers_are_awake_or_asleep() {
        let mut team = Team::new(5).unwrap();
        for round in 0..3000 {
            if round % 100 == 0 {
                thread::sleep(2 * STAY_AWAKE);
            }
            let mut counts = vec![0; round % 23];
            let count = |index, count: &mut &mut usize, _: &mut Scratch| {
                **count += index + round;
                Ok(())
            };
            team.for_rows(counts.iter_mut(), 1 << 20, count).unwrap();
            assert!(counts.into_iter().eq(round..round + round % 23));
        }
    }

    #[test]
    fn the_earliest_failure_reaches_the_caller_and_the_team_lives_on() {
        let mut team = Team::new(3).unwrap();
        let error = team.run(40, |task, _| if task % 10 == 7 { Err(Error::invalid(task)) } else { Ok(()) });
        assert_eq!(error.unwrap_err().to_string(), "7");
        assert!(catch_unwind(AssertUnwindSafe(|| team.run(40, |_, _| resume_unwind(Box::new(()))))).is_err());
        // Neither task can end unless the other has started, so a worker must have woken.
        let meeting = std::sync::Barrier::new(2);
        thread::sleep(5 * STAY_AWAKE);
        let meet = |_, _: &mut Scratch| {
            meeting.wait();
            Ok(())
        };
        team.run(2, meet).unwrap();
    }
}
