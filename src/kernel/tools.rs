//! The host's tools as a cell sees them: their names, their schemas, and the check of arguments.

use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::output::shorten;

const LISTED_NAMES: usize = 40;
const LISTED_FAULTS: usize = 5;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tool {
    name: String,
    description: Option<String>,
    input_schema: Option<Value>,
    /// Compiled at the first call: a host may offer hundreds of tools.
    #[serde(skip)]
    validator: OnceLock<Result<jsonschema::Validator, String>>,
}

#[derive(Default, Deserialize)]
pub struct Tools(Vec<Tool>);

#[derive(Deserialize)]
struct Payload {
    data: Value,
    #[serde(default)]
    marks: Vec<(String, Vec<Value>)>,
}

impl Tools {
    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|tool| tool.name.as_str()).collect()
    }

    /// The payload that answers `tool_schema`.
    pub fn schema(&self, name: Option<&str>) -> Result<String, String> {
        let data = match name.map(|name| self.find(name)).transpose()? {
            Some(tool) => {
                json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input_schema })
            }
            None => self.0.iter().map(|tool| json!({ "name": tool.name, "description": tool.description })).collect(),
        };
        Ok(json!({ "data": data }).to_string())
    }

    /// Why this call cannot be made, if it cannot.
    pub fn check(&self, name: &str, payload: &str) -> Result<(), String> {
        let tool = self.find(name)?;
        let Some(schema) = &tool.input_schema else { return Ok(()) };
        let validator =
            tool.validator.get_or_init(|| jsonschema::validator_for(schema).map_err(|error| error.to_string()));
        let validator =
            validator.as_ref().map_err(|error| format!("The host's schema for tool {name} is invalid: {error}"))?;
        let arguments =
            plain(payload).map_err(|error| format!("The arguments of tool {name} cannot be checked: {error}"))?;
        let faults: Vec<String> = validator
            .iter_errors(&arguments)
            .take(LISTED_FAULTS)
            .map(|error| match error.instance_path().as_str() {
                "" => shorten(&error.to_string(), 200),
                path => format!("{}: {}", &path[1..], shorten(&error.to_string(), 200)),
            })
            .collect();
        if faults.is_empty() {
            return Ok(());
        }
        let expected = Some(schema.to_string()).filter(|schema| schema.len() <= 600);
        let expected = expected.map_or(format!("See tool_schema({name:?})."), |schema| format!("Expected {schema}"));
        Err(format!("Invalid arguments for tool {name}: {}. {expected}", faults.join("; ")))
    }

    fn find(&self, name: &str) -> Result<&Tool, String> {
        self.0.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let mut names = self.names();
            // In a long list, those that begin alike are the likeliest to be meant.
            let alike =
                |other: &&str| other.bytes().zip(name.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
            if names.len() > LISTED_NAMES {
                names.sort_by_key(|other| std::cmp::Reverse(alike(other)));
            }
            let known = match names.len() {
                0 => "This kernel has no tools.".into(),
                1..=LISTED_NAMES => format!("Available: {}.", names.join(", ")),
                count => {
                    format!("Available: {}, …; tool_schema() lists all {count}.", names[..LISTED_NAMES].join(", "))
                }
            };
            format!("There is no tool named {:?}. {known}", shorten(name, 200))
        })
    }
}

/// The arguments as a schema should see them: marked numbers count as numbers.
fn plain(payload: &str) -> serde_json::Result<Value> {
    let Payload { mut data, marks } = serde_json::from_str(payload)?;
    for (kind, path) in &marks {
        let place = path.iter().try_fold(&mut data, |value, step| match step {
            Value::String(key) => value.get_mut(key),
            index => value.get_mut(index.as_u64()? as usize),
        });
        if let Some(place) = place
            && let Some(numbers) = place.as_str().and_then(|text| numbers_in(kind, text))
        {
            *place = numbers;
        }
    }
    Ok(data)
}

fn numbers_in(kind: &str, text: &str) -> Option<Value> {
    let finite = |number: f64| json!(number.clamp(f64::MIN, f64::MAX));
    match kind {
        "bigint" | "float" => text.parse().ok().map(finite),
        "doubles" => {
            let bytes = BASE64_STANDARD.decode(text).ok()?;
            Some(bytes.as_chunks().0.iter().map(|&double| finite(f64::from_le_bytes(double))).collect())
        }
        _ => None,
    }
}
