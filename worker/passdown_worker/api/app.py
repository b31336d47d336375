"""The application: its routes, its guard and its OpenAPI description."""

from importlib.metadata import version

from fastapi import FastAPI

from passdown_worker.api import jobs, monitoring
from passdown_worker.api.errors import handle_errors
from passdown_worker.api.guard import PUBLIC_PATHS, RequireToken
from passdown_worker.api.service import Service


def create_app(service: Service, token: str) -> FastAPI:
    app = FastAPI(
        title="Passdown",
        summary="Hands a full agent session over to a fresh one.",
        version=version("passdown"),
        generate_unique_id_function=lambda route: route.name,
        # The interactive pages would load scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.service = service
    app.include_router(jobs.router)
    app.include_router(monitoring.router)
    app.add_middleware(RequireToken, token=token)
    handle_errors(app)
    _describe_token(app)
    return app


def _describe_token(app: FastAPI) -> None:
    """FastAPI keeps this description, and cannot see middleware by itself."""
    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in description["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in PUBLIC_PATHS else [{"token": []}]
