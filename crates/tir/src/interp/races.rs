//! Finds accesses whose order nothing defines.
//!
//! Each shared byte remembers its last write, and its reads since. Threadgroups run one after another and simdgroups
//! from barrier to barrier, so one clock tells whether a barrier lies between two accesses.

use std::ops::Range;

/// Who makes an access, and how.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    /// The thread's index in its group.
    pub(super) thread: usize,
    pub(super) atomic: bool,
    /// Whether it has discarded its fragment, and so changes no buffer.
    pub(super) is_helper: bool,
}

pub(super) struct Clock {
    /// It advances at each barrier and each store instruction.
    now: u32,
    group_start: u32,
    group_barrier: u32,
    /// The last barrier of each simdgroup.
    simd_barriers: Vec<u32>,
    width: usize,
    /// Whether a simdgroup's accesses to threadgroup memory are ordered without barriers.
    lockstep: bool,
}

impl Clock {
    pub(super) fn new(threads: usize, width: usize, lockstep: bool) -> Self {
        let simd_barriers = vec![0; threads.div_ceil(width)];
        Self { now: 1, group_start: 1, group_barrier: 1, simd_barriers, width, lockstep }
    }

    pub(super) fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub(super) fn start_group(&mut self) {
        self.group_start = self.tick();
    }

    pub(super) fn threadgroup_barrier(&mut self) {
        self.group_barrier = self.tick();
    }

    pub(super) fn simdgroup_barrier(&mut self, thread: usize) {
        self.simd_barriers[thread / self.width] = self.tick();
    }

    pub(super) fn observer(&self, by: Touch, in_threadgroup_memory: bool) -> Observer {
        let simdgroup = by.thread / self.width;
        Observer {
            stamp: Stamp { time: self.now, thread: by.thread as u16, simdgroup: simdgroup as u16, atomic: by.atomic },
            group: self.group_start..self.group_barrier,
            simd_barrier: self.simd_barriers[simdgroup],
            lockstep: self.lockstep && in_threadgroup_memory,
        }
    }
}

/// Stands for more than one thread or simdgroup.
const SEVERAL: u16 = u16::MAX;

/// One access, or several reads. Time 0 means none.
#[derive(Clone, Copy, Default)]
struct Stamp {
    time: u32,
    thread: u16,
    simdgroup: u16,
    atomic: bool,
}

/// What one access knows of those before it.
pub(super) struct Observer {
    stamp: Stamp,
    /// From the start of the threadgroup to its last barrier.
    group: Range<u32>,
    simd_barrier: u32,
    lockstep: bool,
}

impl Observer {
    fn follows(&self, earlier: Stamp) -> bool {
        let in_simdgroup = || self.lockstep || earlier.thread == self.stamp.thread || earlier.time < self.simd_barrier;
        earlier.time == 0
            || self.group.contains(&earlier.time)
            || earlier.time >= self.group.start && earlier.simdgroup == self.stamp.simdgroup && in_simdgroup()
    }

    fn agrees_with(&self, earlier: Stamp) -> bool {
        self.follows(earlier) || earlier.atomic && self.stamp.atomic
    }

    /// A stamp that stands for this access and an earlier one of the same kind.
    fn joined_with(&self, earlier: Stamp) -> Stamp {
        if self.follows(earlier) {
            return self.stamp;
        }
        let time = if earlier.time < self.group.start { earlier.time } else { self.stamp.time };
        let simdgroup = if earlier.simdgroup == self.stamp.simdgroup { earlier.simdgroup } else { SEVERAL };
        Stamp { time, thread: SEVERAL, simdgroup, atomic: earlier.atomic && self.stamp.atomic }
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    reads: Stamp,
}

/// The history of the bytes of an allocation, as far as any has been accessed.
#[derive(Default)]
pub(super) struct Shadow(Vec<Cell>);

impl Shadow {
    fn cells(&mut self, range: Range<usize>) -> &mut [Cell] {
        if self.0.len() < range.end {
            self.0.resize(range.end, Cell::default());
        }
        &mut self.0[range]
    }

    /// Records a read, and tells whether it is free of races.
    pub(super) fn read(&mut self, observer: &Observer, range: Range<usize>) -> bool {
        self.cells(range).iter_mut().all(|cell| {
            cell.reads = observer.joined_with(cell.reads);
            observer.agrees_with(cell.write)
        })
    }

    /// Records a write, likewise. A byte that keeps its value races with nothing so far.
    pub(super) fn write(&mut self, observer: &Observer, at: usize, old: &[u8], new: &[u8]) -> bool {
        let now = observer.stamp;
        self.cells(at..at + new.len()).iter_mut().zip(old.iter().zip(new)).all(|(cell, (old, new))| {
            let earlier = cell.write;
            let same_instruction = earlier.time == now.time && earlier.thread != now.thread && !now.atomic;
            cell.write = if now.atomic { observer.joined_with(earlier) } else { now };
            old == new || observer.agrees_with(earlier) && observer.agrees_with(cell.reads) && !same_instruction
        })
    }
}
