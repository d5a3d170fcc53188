//! A sliding one-minute window over the times at which requests started.

use crate::Millis;
use std::collections::VecDeque;

const MINUTE: Millis = 60_000;

/// The host keeps the log when several runs share one limit, since they may be on different instances.
pub trait StartLog {
    fn count(&self) -> u64;
    fn oldest(&self) -> Option<Millis>;
    fn drop_oldest(&mut self);
    fn add(&mut self, start: Millis);
}

/// Logs a start now, or says when to try again.
pub fn claim_start(log: &mut dyn StartLog, per_minute: u64, now: Millis) -> Result<(), Millis> {
    while let Some(free_at) = log.oldest().map(|start| start.saturating_add(MINUTE)) {
        if free_at <= now {
            log.drop_oldest();
        } else if log.count() >= per_minute {
            return Err(free_at);
        } else {
            break;
        }
    }
    log.add(now);
    Ok(())
}

impl StartLog for VecDeque<Millis> {
    fn count(&self) -> u64 {
        self.len() as u64
    }

    fn oldest(&self) -> Option<Millis> {
        self.front().copied()
    }

    fn drop_oldest(&mut self) {
        self.pop_front();
    }

    fn add(&mut self, start: Millis) {
        self.push_back(start);
    }
}
