//! A tool: a name, a schema drawn from its arguments' type, and the code that answers.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Log;
use crate::domain::format::clip;
use crate::error::{Error, Result};

/// The most characters of one result that are kept.
const LONGEST_RESULT: usize = 200_000;

type Handler = dyn Fn(Value, Log) -> BoxFuture<'static, Result<String>> + Send + Sync;

/// Cheap to clone. An `Err` from a tool is shown to the model, which may try again.
#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Arc<Map<String, Value>>,
    /// A tool has side effects unless it says otherwise, and then is never run twice for one call.
    pub is_read_only: bool,
    pub(super) is_final: bool,
    handler: Arc<Handler>,
}

impl Tool {
    /// The comments on the fields of `A` describe the arguments to the model.
    pub fn new<A, F>(name: &str, description: &str, run: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<String>> + Send + 'static,
    {
        Self::with_log(name, description, move |arguments, _| run(arguments))
    }

    /// A tool whose answer depends on the conversation so far.
    pub fn with_log<A, F>(name: &str, description: &str, run: impl Fn(A, Log) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<String>> + Send + 'static,
    {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<A>().to_value();
        let mut fields = schema.as_object().cloned().unwrap_or_default();
        fields.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
        fields.entry("properties").or_insert_with(|| Map::new().into());
        Self::untyped(name, description, Arc::new(fields), move |arguments, log| match A::deserialize(&arguments) {
            Ok(arguments) => run(arguments, log).boxed(),
            Err(error) => std::future::ready(Err(misfit(&schema, &arguments, &error))).boxed(),
        })
    }

    pub(super) fn untyped(
        name: &str,
        description: &str,
        schema: Arc<Map<String, Value>>,
        handler: impl Fn(Value, Log) -> BoxFuture<'static, Result<String>> + Send + Sync + 'static,
    ) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, description, schema, is_read_only: false, is_final: false, handler: Arc::new(handler) }
    }

    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Once this succeeds the deliverable is checked at once, which saves the call that would say "done".
    pub fn concluding(self) -> Self {
        Self { is_final: true, ..self }
    }

    pub async fn call(&self, arguments: Value, log: Log) -> Result<String> {
        let arguments = if arguments.is_null() { Map::new().into() } else { arguments };
        Ok(clip(&(self.handler)(arguments, log).await?, LONGEST_RESULT))
    }

    pub fn find<'a>(tools: &'a [Self], name: &str) -> Result<&'a Self> {
        tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            Error::refused(format!("there is no tool called {:?}", clip(name, 80)))
                .hint(format!("the tools are {}", itertools::join(tools.iter().map(|tool| &tool.name), ", ")))
        })
    }
}

/// serde stops at the first fault and does not say where it is; the schema names them all.
fn misfit(schema: &Value, arguments: &Value, error: &serde_json::Error) -> Error {
    let mut faults = Vec::new();
    if let Ok(validator) = jsonschema::validator_for(schema) {
        let describe = |fault: jsonschema::ValidationError<'_>| format!("arguments{}: {fault}", fault.instance_path());
        faults.extend(validator.iter_errors(arguments).take(20).map(describe));
    }
    if faults.is_empty() {
        faults.push(error.to_string());
    }
    Error::refused("the arguments do not fit the tool's schema").details(faults.iter().map(|fault| clip(fault, 300)))
}
