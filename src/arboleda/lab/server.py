"""The local server: the page, and the frames of its scenes from the compiled engine."""

import os
import socket
from contextlib import suppress
from pathlib import PurePosixPath

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from arboleda.lab.runtime import Runtime
from arboleda.lab.scenes import SCENES, answer
from arboleda.lab.scenes.scene import SettingError
from arboleda.lab.site import MEDIA_TYPES, site_files

_HOST, _USUAL_PORT = "127.0.0.1", 8642


def create_app(runtime: Runtime) -> Starlette:
    files = site_files(runtime, is_served=True)
    sources = f"'self' {runtime.address}" if runtime.is_remote else "'self'"
    policy = f"default-src {sources}; script-src {sources} 'wasm-unsafe-eval'"
    headers = {"Cache-Control": "no-cache", "Content-Security-Policy": policy}

    # Scenes run on the event loop, one at a time, so their caches need no lock.
    async def frame(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in SCENES:
            return PlainTextResponse(f"The scenes are {', '.join(SCENES)}.", 404)
        try:
            return Response(answer(name, request.query_params), 200, headers, MEDIA_TYPES[".json"])
        except SettingError as error:
            return PlainTextResponse(str(error), 400)

    async def file(request: Request) -> Response:
        path = request.path_params["path"] or "index.html"
        if path not in files:
            return PlainTextResponse("Not found.", 404)
        return Response(files[path], 200, headers, MEDIA_TYPES[PurePosixPath(path).suffix])

    return Starlette(
        routes=[Route("/scenes/{name}", frame), Route("/{path:path}", file)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])],
    )


def listen(port: int | None) -> socket.socket:
    """Take a port on loopback. With none given, the usual one, or any other if that is busy."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((_HOST, _USUAL_PORT))
    try:
        return socket.create_server((_HOST, port or 0))
    except OSError as error:
        raise OSError(f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Try another.") from error


def address_of(listener: socket.socket) -> str:
    return "http://{}:{}/".format(*listener.getsockname())


def warm_up() -> None:
    """Compile or load every kernel that a scene needs, so that no control waits for one."""
    for name in SCENES:
        answer(name, {})


def serve(listener: socket.socket, runtime: Runtime) -> None:
    """Answer until Ctrl-C, which ends in KeyboardInterrupt."""
    # Without this, a response's body waits some 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(create_app(runtime), log_level="warning", lifespan="off", ws="none")
    uvicorn.Server(config).run([listener])
