"""Steers Schemathesis towards objects that exist, and keeps the server from being sent anywhere else."""

import zlib

import schemathesis

# A definition can name other hosts and files. Only the settings that cannot are sent.
SOURCE = {"table", "query", "mode", "cursor", "null_cursor", "identity", "time", "tenant", "where", "computed"}
SOURCE |= {"zone", "delay", "window", "joins"}
PIPELINE = {"enabled", "schedule", "after", "timeout", "on_error", "source", "steps", "outputs"}
OUTPUT = {"from", "steps", "table", "columns", "key", "merge", "time", "grain", "adopt"}
STEP = {"plugin", "version", "with", "limits"}

schemathesis.serializer.alias("application/wasm", "application/octet-stream")


def only(value, names):
    return {name: part for name, part in value.items() if name in names} if isinstance(value, dict) else value


def confined(owner, names):
    owner = only(owner, names)
    if isinstance(owner, dict) and "steps" in owner:
        steps = owner["steps"]
        owner["steps"] = [only(step, STEP) for step in steps] if isinstance(steps, list) else only(steps, STEP)
    return owner


def pipeline(body, steer):
    body = confined(body, PIPELINE)
    if not isinstance(body, dict):
        return body
    body["source"] = only(body.get("source"), SOURCE)
    if isinstance(body.get("outputs"), dict):
        body["outputs"] = {name: confined(output, OUTPUT) for name, output in body["outputs"].items()}
    if steer and isinstance(body["source"], dict):
        # Without a real table, hardly any definition would get as far as the database.
        source = {**body["source"], "table": "raw_data.requests", "query": None, "cursor": "id", "mode": "append"}
        return {"source": source, "outputs": {"copy": {"table": "metrics.copy"}}}
    return body


@schemathesis.hook
def before_call(context, case, kwargs):
    path, method = case.operation.path, case.method.upper()
    steer = zlib.crc32(repr((case.path_parameters, case.query, case.body)).encode()) % 4 > 0
    is_pipeline = "/pipelines/" in path
    if is_pipeline and isinstance(case.body, dict):
        case.body = pipeline(case.body, steer)
    if steer and case.path_parameters and method != "DELETE":
        name = "served" if not is_pipeline else "copy" if method == "PUT" else "requests"
        real = {"name": name, "output": "traffic", "version": 1}
        case.path_parameters = {key: real.get(key, value) for key, value in case.path_parameters.items()}
