//! What the host says to a runner.

use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Outbound<'a> {
    Init {
        tools: Vec<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        memory_limit_mb: Option<u64>,
    },
    Run {
        id: u32,
        name: &'a str,
        code: &'a str,
    },
    #[serde(rename = "run")]
    RunCompiled {
        id: u32,
        name: &'a str,
        compiled: &'a cellhost_transform::Compiled,
    },
    Variables {
        id: u32,
        limit: usize,
    },
    Get {
        id: u32,
        name: &'a str,
    },
    Set {
        id: u32,
        name: &'a str,
    },
    Call {
        id: u32,
        name: &'a str,
    },
    Reply {
        call: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a str>,
    },
    #[serde(rename = "reply")]
    ReplyPart {
        call: u64,
        more: bool,
    },
    Fork {
        tag: u64,
    },
}

impl Outbound<'_> {
    /// The frame with a `payload`, which is JSON that the host wrote itself and so is not parsed again.
    pub fn with_payload(&self, payload: &str) -> Vec<u8> {
        with_field(line(self), "payload", payload)
    }
}

/// Adds a field to the end of a frame's line.
pub fn with_field(mut frame: Vec<u8>, key: &str, json: &str) -> Vec<u8> {
    frame.truncate(frame.len() - b"}\n".len());
    // The spare room is for one more short field, which would otherwise copy a large frame.
    frame.reserve(json.len() + 64);
    for piece in [",\"", key, "\":", json, "}\n"] {
        frame.extend_from_slice(piece.as_bytes());
    }
    frame
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(message).expect("frames have only string keys");
    bytes.push(b'\n');
    bytes
}
