//! The templates of the report and the pages, in one language. Whatever they print is escaped for
//! the kind of file they make.

use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};
use serde::Serialize;
use serde_json::Value as Json;

use super::words::Words;
use super::{filters, markdown};
use crate::domain::Language;
use crate::error::{Context, Result};
use crate::workspace::Workspace;

pub struct Templates(Environment<'static>);

impl Templates {
    /// `site` goes before the path of a link to the pages. Without it there are no such links.
    pub fn load(workspace: &Workspace, language: Language, site: Option<&str>) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        let defaults = workspace.defaults.clone();
        templates.set_loader(move |name| match defaults.find(&format!("reports/templates/{name}")) {
            Ok(text) => Ok(text.map(String::from)),
            Err(error) => Err(minijinja::Error::new(ErrorKind::InvalidOperation, error.message)),
        });
        templates.set_auto_escape_callback(|name| match name.rsplit('.').next() {
            Some("md") => AutoEscape::Custom("markdown".into()),
            Some("txt") => AutoEscape::None,
            _ => AutoEscape::Html,
        });
        templates.set_formatter(|out, state, value| match state.auto_escape() {
            _ if value.is_none() => Ok(()),
            AutoEscape::Custom(_) if value.is_safe() => Ok(write!(out, "{value}")?),
            AutoEscape::Custom(_) => Ok(out.write_str(&markdown::escape(&value.to_string()))?),
            _ => minijinja::escape_formatter(out, state, value),
        });
        templates.add_global("language", language.to_string());
        templates.add_global("north_star", workspace.config.north_star.clone());
        templates.add_global("confidence", workspace.config.settlement.confidence);
        templates.add_global("site", site.map(|site| site.trim_end_matches('/')));
        filters::add(&mut templates, Arc::new(Words::load(&workspace.defaults, language)?), workspace.config.time_zone);
        Ok(Self(templates))
    }

    pub fn render(&self, name: &str, data: &impl Serialize) -> Result<String> {
        let data = template_value(serde_json::to_value(data)?);
        self.0.get_template(name).and_then(|template| template.render(data)).context(|| format!("the template {name}"))
    }
}

fn template_value(json: Json) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(template_value).collect(),
        Json::Object(fields) => Value::from_pairs(fields.into_iter().map(|(name, json)| (name, template_value(json)))),
    }
}
