//! What the OpenAPI document has beyond what the routes say of themselves.

use millrace_model::definition::Pipeline;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::runs::RunState;
use crate::{ApiError, Mistake, problem::MEDIA_TYPE};

pub const SCHEMES: [&str; 2] = ["key", "bearer"];

#[derive(OpenApi)]
#[openapi(
    info(title = "Millrace", description = "Each operation's `security` names the least role that it needs."),
    components(schemas(ApiError, Mistake, RunState))
)]
struct Outline;

pub fn outline() -> utoipa::openapi::OpenApi {
    Outline::openapi()
}

pub fn finish(document: &utoipa::openapi::OpenApi) -> Value {
    let mut document = json!(document);
    document["components"]["securitySchemes"] = json!({
        SCHEMES[0]: { "type": "apiKey", "in": "header", "name": "X-API-KEY" },
        SCHEMES[1]: { "type": "http", "scheme": "bearer" },
    });
    // A definition has the project file's form, which has a schema already.
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    generator.subschema_for::<Pipeline>();
    for (name, schema) in generator.take_definitions(true) {
        document["components"]["schemas"][name] = schema;
    }
    let problem = |description| json!({ "description": description, "content": { MEDIA_TYPE: { "schema": { "$ref": "#/components/schemas/Problem" } } } });
    for operation in members(&mut document["paths"]).flat_map(members) {
        if operation.get("security").is_some() {
            operation["responses"]["4XX"] = problem("The request was refused, or the run that it waited for failed.");
        }
        operation["responses"]["5XX"] = problem("A database cannot be reached (503), or the server has failed.");
    }
    document
}

fn members(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|object| object.values_mut())
}
