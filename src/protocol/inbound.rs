//! What a runner may say. A cell can write to the channel too, so none of it is trusted.

use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A JSON string in which lone surrogates, which `String` would refuse, are replaced.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Text(pub String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ready {
    pub version: Text,
    pub executable: Text,
    pub pid: i32,
    pub engine: Option<Arc<Engine>>,
    #[serde(default)]
    pub read_at_start: Vec<Text>,
    pub thread: Option<i32>,
}

/// What the transform must know of a JavaScript runtime.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Engine {
    pub loop_checks: bool,
    pub globals: HashSet<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CellError {
    pub name: Text,
    pub message: Text,
    pub stack: Text,
}

impl CellError {
    /// An error that the host raises itself, with no stack to show.
    pub fn plain(name: &str, message: &str) -> Self {
        Self { name: Text(name.into()), message: Text(message.into()), stack: Text(format!("{name}: {message}")) }
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Done {
    pub id: u32,
    pub value: Option<Text>,
    pub payload: Option<Box<RawValue>>,
    pub error: Option<CellError>,
    #[serde(default)]
    pub stopped: bool,
    pub at: Option<Text>,
    #[serde(default)]
    pub names: Vec<Text>,
    #[serde(default)]
    pub gone: Vec<Text>,
}

#[derive(Debug, Deserialize)]
#[serde(remote = "Self", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Frame {
    Ready(Ready),
    Started { id: u32 },
    Done(Done),
    Display { mime_type: Text, data: Text },
    Progress { message: Text },
    Tool { call: u64, name: Text, payload: Box<RawValue> },
    Schema { call: u64, name: Option<Text> },
    Fatal { message: Text },
    Refused { message: Text },
}

impl Frame {
    pub fn parse(line: &[u8]) -> serde_json::Result<Frame> {
        let mut deserializer = serde_json::Deserializer::from_slice(line);
        let frame = deserializer.deserialize_map(TypeFirst)?;
        deserializer.end().map(|()| frame)
    }
}

/// Serde's own internal tagging would build every payload as a tree first. With `type` in front, one pass does.
struct TypeFirst;

impl<'de> Visitor<'de> for TypeFirst {
    type Value = Frame;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object whose first key is `type`")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Frame, M::Error> {
        if map.next_key::<&str>()? != Some("type") {
            return Err(M::Error::missing_field("type"));
        }
        let variant = map.next_value::<&str>()?;
        Frame::deserialize(MapAccessDeserializer::new(Variant { name: variant, fields: Some(map) }))
    }
}

/// Presents `{"type": name, ...fields}` as `{name: fields}`, serde's default form of an enum.
struct Variant<'de, M> {
    name: &'de str,
    fields: Option<M>,
}

impl<'de, M: MapAccess<'de>> MapAccess<'de> for Variant<'de, M> {
    type Error = M::Error;

    fn next_key_seed<K: serde::de::DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        seed.deserialize(serde::de::value::StrDeserializer::new(self.name)).map(Some)
    }

    fn next_value_seed<V: serde::de::DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        seed.deserialize(MapAccessDeserializer::new(self.fields.take().ok_or(M::Error::missing_field("fields"))?))
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Query {
    Sync {},
    Strip { id: u64, path: String, source: String },
    Compile { id: u64, name: String, source: String },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lone_surrogates_do_no_harm() {
        let Frame::Done(done) = Frame::parse(br#"{"type":"done","id":1,"value":"a\udc80b"}"#).unwrap() else {
            panic!()
        };
        let value = done.value.unwrap();
        assert!(value.starts_with("a\u{fffd}") && value.ends_with('b'));
    }

    #[test]
    fn a_payload_is_kept_as_written_at_any_depth() {
        let payload = format!("{}1e999{}", "[".repeat(100_000), "]".repeat(100_000));
        let line = format!(r#"{{"type":"tool","call":1,"name":"a","payload":{payload}}}"#);
        let Frame::Tool { payload: kept, .. } = Frame::parse(line.as_bytes()).unwrap() else { panic!() };
        assert_eq!(kept.get(), payload);
    }

    #[test]
    fn an_invalid_frame_names_its_fault() {
        for (line, fault) in [
            (r#"{"id":1}"#, "missing field `type`"),
            (r#"{"type":"result"}"#, "unknown variant `result`"),
            (r#"{"type":"started"}"#, "missing field `id`"),
            (r#"{"type":"started","id":-1}"#, "expected u32"),
            (r#"{"type":"started","id":1} x"#, "trailing characters"),
            ("[]", "first key is `type`"),
        ] {
            let error = Frame::parse(line.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(fault), "{line}: {error}");
        }
    }
}
