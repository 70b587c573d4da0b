// The words of memory that the supervisor and the worker share, for when the worker is too busy to read messages.

module.exports = {
  /** Bun: not zero when the checks in cell code must throw. They read index 0. */
  STOP: 0,
  /** Bun: the checks in loops write to index 1. */
  SCRATCH: 1,
  /** Goes up whenever the worker shows that it is not stuck. BUSY while the supervisor is setting STOP. */
  TURN: 2,
  /** The ids of the job that the host last interrupted, the one running, and the one last done. */
  REQUESTED: 3,
  RUNNING: 4,
  FINISHED: 5,
  /** Node: one of the TERMINATION steps. */
  TERMINATION: 6,
  /** Not zero while a timer runs that the current job did not set. */
  BACKGROUND: 7,
  /** Not zero once the worker's event loop owns the frames descriptor, and so will close it. */
  ADOPTED: 8,
  /** Not zero once the supervisor has answered what the worker asked of it. */
  ANSWERED: 9,
  COUNT: 10,

  NO_JOB: -1,
  BUSY: -1,
  TERMINATION_ASKED: 1,
  TERMINATION_SENDING: 2,
  TERMINATION_QUEUED: 3,

  /** How long code that the interrupted job did not start may keep the worker busy before it is stopped too. */
  GRACE_MS: 500,
};
