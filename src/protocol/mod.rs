//! The frames of docs/protocol.md: one JSON line each, tagged by `type`.

mod inbound;
mod lines;
mod outbound;

pub use inbound::{CellError, Done, Engine, Frame, Query, Ready, Text};
pub use lines::{LineDecoder, MAX_FRAME_BYTES};
pub use outbound::{Outbound, line, with_field};
