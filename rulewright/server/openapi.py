"""Describe the endpoints of one rule file in OpenAPI 3.1."""

from rulewright.runtime import Engine
from rulewright.server.schemas import Schema, build_schemas, reference_schema

_POST_OPERATIONS = {  # The summary, and the schemas of the request and the response.
    "decide": ("Decide one record.", "Record", "Decision"),
    "explain": ("Explain one decision.", "Record", "Explanation"),
    "audit": ("Create an audit log entry.", "Record", "AuditEntry"),
    "batch": ("Decide several records. An invalid one gets an error.", "Records", "Decisions"),
    "whynot": ("Find the smallest changes that give a result.", "WhyNotRequest", "WhyNot"),
    "ask": ("Get a consultation's next question, or its decision.", "Answers", "Consultation"),
}


def build_openapi_document(engine: Engine, root_path: str = "") -> Schema:
    health = {
        "operationId": "health",
        "responses": {"200": _describe_response("The rules in use.", "Health")},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": engine.ruleset.name, "version": engine.sha256},
        "servers": [{"url": root_path or "/"}],
        "paths": {
            **{f"/{name}": {"post": _describe_post(name)} for name in _POST_OPERATIONS},
            "/health": {"get": health},
        },
        "components": {"schemas": build_schemas(engine)},
    }


def _describe_post(name: str) -> Schema:
    summary, request_name, response_name = _POST_OPERATIONS[name]
    return {
        "operationId": name,
        "summary": summary,
        "requestBody": {"required": True, "content": _describe_content(request_name)},
        "responses": {
            "200": _describe_response("The result, and the rules' SHA-256.", response_name),
            "400": _describe_response("The body is not JSON.", "Refusal"),
            "404": _describe_response("The rule file was removed from the directory.", "Refusal"),
            "413": {
                "description": "The body is too large.",
                "content": {"text/plain": {"schema": {"type": "string"}}},
            },
            "422": _describe_response("A value is absent, invalid or out of range.", "Refusal"),
            "503": _describe_response(
                "The audit log failed, the server is busy, or a search timed out.", "Refusal"
            ),
        },
    }


def _describe_response(description: str, name: str) -> Schema:
    return {"description": description, "content": _describe_content(name)}


def _describe_content(name: str) -> Schema:
    return {"application/json": {"schema": reference_schema(name)}}
