//! Runs the lanes of one wave in the order that lockstep would give.
//!
//! Each lane knows its position: its site, the iteration of each loop around it, and the same for
//! its callers. The lanes that are furthest behind go first, so those that took a branch catch
//! up with those that skipped it, and lanes at one position are those that the GPU has active.

use std::cell::Cell;
use std::fmt;

use corosensei::CoroutineResult;

use crate::block::Fiber;
use crate::lane::{Lane, Wait};
use crate::ops;
use crate::stop::stop;

/// After this many atomic or volatile accesses, others get to run: this wave may be waiting on them.
const POLLS_PER_TURN: u32 = 16;

/// A set of lanes of one wave.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Lanes(pub u64);

impl Lanes {
    fn first_n(count: usize) -> Self {
        Lanes(u64::MAX >> (64 - count))
    }

    pub fn contains(self, lane: usize) -> bool {
        lane < 64 && self.0 >> lane & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    fn without(self, other: Self) -> Self {
        Lanes(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let lane = (!rest.is_empty()).then(|| rest.first())?;
            rest.0 &= rest.0 - 1;
            Some(lane)
        })
    }

    pub fn filter(self, keep: impl Fn(usize) -> bool) -> Self {
        Lanes((self.iter()).fold(0, |set, lane| set | u64::from(keep(lane)) << lane))
    }
}

/// As `lane 3` or `lanes 0-15, 32`.
impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lanes: Vec<usize> = self.iter().collect();
        let runs = lanes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        let noun = if lanes.len() == 1 { "lane" } else { "lanes" };
        write!(f, "{noun} {}", runs.collect::<Vec<_>>().join(", "))
    }
}

/// What the lanes brought to the wave's last exchange.
pub struct Exchange {
    lanes: Cell<Lanes>,
    values: [Cell<u64>; 64],
}

impl Default for Exchange {
    fn default() -> Self {
        Exchange { lanes: Cell::default(), values: [const { Cell::new(0) }; 64] }
    }
}

impl Exchange {
    pub fn lanes(&self) -> Lanes {
        self.lanes.get()
    }

    /// `None` when that lane took no part.
    pub fn value(&self, lane: usize) -> Option<u64> {
        self.lanes().contains(lane).then(|| self.values[lane].get())
    }

    pub fn lanes_where(&self, test: impl Fn(u64) -> bool) -> Lanes {
        self.lanes().filter(|lane| test(self.values[lane].get()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Runnable,
    AtBarrier,
    Finished,
}

pub struct Wave<'a> {
    pub lanes: &'a [Lane<'a>],
    pub state: State,
    fibers: &'a mut [Fiber],
    exchange: &'a Exchange,
    unfinished: Lanes,
    /// The lanes whose wait is over.
    released: Lanes,
    polls: u32,
}

impl<'a> Wave<'a> {
    pub fn new(lanes: &'a [Lane<'a>], fibers: &'a mut [Fiber], exchange: &'a Exchange) -> Self {
        let all = Lanes::first_n(lanes.len());
        Wave {
            lanes,
            state: State::Runnable,
            fibers,
            exchange,
            unfinished: all,
            released: all,
            polls: 0,
        }
    }

    /// Runs until the wave finishes, reaches a barrier, or has polled for long enough.
    pub fn advance(&mut self) {
        loop {
            for index in self.released.iter() {
                let fiber = &mut self.fibers[index];
                if let CoroutineResult::Return(()) = self.lanes[index].enter(|| fiber.resume(())) {
                    self.unfinished.0 &= !(1 << index);
                }
            }
            if self.unfinished.is_empty() {
                self.state = State::Finished;
                return;
            }
            self.released = self.next_group();
            match self.lanes[self.released.first()].wait.get() {
                Wait::Order => {}
                Wait::Poll => {
                    self.polls = self.polls.wrapping_add(1);
                    if self.polls.is_multiple_of(POLLS_PER_TURN) {
                        return;
                    }
                }
                Wait::Exchange | Wait::ExchangeAmong(_) => {
                    self.exchange.lanes.set(self.released);
                    for index in self.released.iter() {
                        self.exchange.values[index].set(self.lanes[index].value.get());
                    }
                }
                // SAFETY: calls are static.
                Wait::Op(call) => ops::run(unsafe { &*call }, self.lanes, self.lanes[0].staging),
                Wait::Barrier => {
                    self.state = State::AtBarrier;
                    return;
                }
            }
        }
    }

    /// The lanes to release next. Stops the program when there are none.
    fn next_group(&self) -> Lanes {
        let earliest = self.earliest(self.unfinished);
        let lane = &self.lanes[earliest.first()];
        // Lanes with their own program counters can spin on a lock that a lane ahead of them holds.
        let give_way = lane.wait.get() == Wait::Poll
            && lane.block.grid.lanes_are_independent
            && (self.polls + 1).is_multiple_of(16 * POLLS_PER_TURN);
        let complete = self.complete(earliest);
        if let Some(group) = complete.filter(|_| !give_way) {
            return group;
        }
        if matches!(lane.wait.get(), Wait::Poll | Wait::ExchangeAmong(_)) {
            let mut rest = self.unfinished.without(earliest);
            while !rest.is_empty() {
                let group = self.earliest(rest);
                // The lanes behind may yet join an exchange that names no lanes.
                let open = give_way && self.lanes[group.first()].wait.get() == Wait::Exchange;
                if let Some(group) = self.complete(group).filter(|_| !open) {
                    return group;
                }
                rest = rest.without(group);
            }
        }
        complete.unwrap_or_else(|| self.stop_incomplete(earliest))
    }

    /// The lanes of `among` that are furthest behind and wait for the same thing.
    fn earliest(&self, among: Lanes) -> Lanes {
        let with = |leader: &Lane| {
            among.filter(|index| {
                let lane = &self.lanes[index];
                lane.wait.get() == leader.wait.get() && lane.is_with(leader)
            })
        };
        let first = &self.lanes[among.first()];
        let group = with(first);
        let others = among.without(group).iter().map(|index| &self.lanes[index]);
        match others.min_by(|a, b| a.compare_progress(b)) {
            Some(other) if other.compare_progress(first).is_lt() => with(other),
            _ => group,
        }
    }

    /// All lanes of the meeting at which `group` waits, unless some have not come.
    fn complete(&self, group: Lanes) -> Option<Lanes> {
        let wait = self.lanes[group.first()].wait.get();
        let needed = self.needed(group);
        let present = match wait {
            Wait::ExchangeAmong(_) => needed.filter(|index| self.lanes[index].wait.get() == wait),
            _ => group,
        };
        (present == needed).then_some(needed)
    }

    fn needed(&self, group: Lanes) -> Lanes {
        let lane = &self.lanes[group.first()];
        match lane.wait.get() {
            Wait::Order | Wait::Poll | Wait::Exchange => group,
            Wait::ExchangeAmong(named) => Lanes(named.0 & self.unfinished.0),
            Wait::Barrier => Lanes::first_n(self.lanes.len()),
            Wait::Op(_) => Lanes::first_n(lane.block.grid.wave_size()),
        }
    }

    #[cold]
    fn stop_incomplete(&self, group: Lanes) -> ! {
        let lane = &self.lanes[group.first()];
        let what = match lane.wait.get() {
            // SAFETY: calls are static.
            Wait::Op(call) => format!("`{}`", unsafe { &*call }.name.get()),
            Wait::Barrier => "this barrier".to_owned(),
            _ => "this shuffle, vote or sync".to_owned(),
        };
        let missing = self.needed(group).without(group);
        let whereabouts = |index: usize| match self.lanes.get(index) {
            None => "not launched, as the block ends within the wave".to_owned(),
            Some(_) if !self.unfinished.contains(index) => "left the kernel".to_owned(),
            Some(other) if other.place() == lane.place() => {
                "at this line in another iteration or call".to_owned()
            }
            Some(other) => format!("at {}", other.place().unwrap_or_default()),
        };
        let mut message = format!("only part of the wave reaches {what}\n  {group}: here");
        let mut rest = missing;
        while !rest.is_empty() {
            let there = whereabouts(rest.first());
            let alike = rest.filter(|index| whereabouts(index) == there);
            message += &format!("\n  {alike}: {there}");
            rest = rest.without(alike);
        }
        stop(lane, message)
    }
}
