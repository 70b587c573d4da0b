//! Tells a runner when to stay awake. Being woken, with cold caches, costs it more than a small cell does.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Frames that follow each other within this time make a burst. A runner stays awake about as long.
const BURST: Duration = Duration::from_millis(1);
const MAX_BACK_OFF: u8 = 63;

/// With one processor the host cannot send until the runner sleeps.
static HAS_SPARE_PROCESSOR: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|count| count.get() > 1));

#[derive(Default)]
pub struct Pace {
    last_frame: Option<Instant>,
    promised: bool,
    /// On a busy machine a waking runner only holds the host up, so each broken promise doubles the chances passed over.
    back_off: u8,
    to_pass_over: u8,
}

impl Pace {
    /// Notes a frame that goes out now, and says whether another is likely to follow at once.
    pub fn is_burst(&mut self, now: Instant) -> bool {
        self.note(now) && *HAS_SPARE_PROCESSOR
    }

    fn note(&mut self, now: Instant) -> bool {
        let is_quick = self.last_frame.replace(now).is_some_and(|last| now < last + BURST);
        if self.promised {
            self.back_off = if is_quick { 0 } else { (2 * self.back_off + 1).min(MAX_BACK_OFF) };
            self.to_pass_over = self.back_off;
        }
        self.promised = is_quick && self.to_pass_over == 0;
        self.to_pass_over = self.to_pass_over.saturating_sub(is_quick.into());
        self.promised
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,000 frames promise another, if the gap after each depends on whether it did.
    fn promises(gap: impl Fn(bool) -> Duration) -> usize {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        let frames = std::iter::repeat_with(|| {
            let promised = pace.note(now);
            now += gap(promised);
            promised
        });
        frames.take(1000).filter(|&promised| promised).count()
    }

    #[test]
    fn only_a_burst_keeps_the_runner_awake() {
        assert_eq!(promises(|_| BURST / 10), 999);
        assert_eq!(promises(|_| BURST * 2), 0);
    }

    #[test]
    fn a_runner_that_holds_the_host_up_is_seldom_kept_awake() {
        assert_eq!(promises(|promised| if promised { BURST * 2 } else { BURST / 10 }), 20);
    }
}
