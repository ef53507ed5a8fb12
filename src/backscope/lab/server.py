"""The lab's web server: on loopback only, for its own page only."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from tornado import httpserver, netutil, web

from backscope import limits
from backscope.engine import specialising
from backscope.errors import InputError
from backscope.lab import answers

_POLICY = (
    "default-src 'self'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'"
)
_ANSWERS: dict[str, Callable[..., Any]] = {
    "view": answers.view,
    "words": answers.words,
    "diagnosis": answers.diagnosis,
    "python": answers.python,
    "map": answers.basin_map,
    "download": answers.download,
}
_HEARD_BYTES = 2**40  # past Tornado's own limit it hangs up, and the page can tell no reason
_ADDRESS_BYTES = 1_000_000  # room for two starts, each written out in full


class Guarded(web.RequestHandler):
    """Another site must not reach the lab through the user's browser, by any name."""

    def set_default_headers(self) -> None:
        self.set_header("Content-Security-Policy", _POLICY)
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Referrer-Policy", "strict-origin")

    def prepare(self) -> None:
        own = f"http://{self.request.host}"
        local = self.request.host_name in ("127.0.0.1", "localhost")
        if not local or self.request.headers.get("Origin", own) != own:
            self.refuse(403, "The lab answers only its own page, at 127.0.0.1 or localhost.")

    def refuse(self, status: int, message: str) -> None:
        self.set_status(status)
        self.finish({"error": message})

    def write_error(self, status_code: int, **_: Any) -> None:
        self.finish({"error": f"The lab could not do that ({self._reason}); see its terminal."})


class Page(Guarded):
    def get(self) -> None:
        self.write(answers.page())


@web.stream_request_body
class Answer(Guarded):
    """A body past the limit is heard out and dropped, or a browser would show no message."""

    def initialize(self) -> None:
        self.body = bytearray()

    def prepare(self) -> None:
        super().prepare()
        self.request.connection.set_max_body_size(_HEARD_BYTES)  # type: ignore[union-attr]

    def data_received(self, chunk: bytes) -> None:
        if len(self.body) <= limits.LAB_UPLOAD_BYTES:
            self.body += chunk

    async def post(self, kind: str) -> None:
        if len(self.body) > limits.LAB_UPLOAD_BYTES:
            megabytes = limits.LAB_UPLOAD_BYTES // 10**6
            message = f"The lab takes files of up to {megabytes} MB; backscope train takes more."
            # The page's own mistakes are answers, not failures: a browser logs those as errors.
            return self.refuse(200, message)
        try:
            # A small workbook can unpack to far more, so the reader's own limits fall too.
            with limits.lowered(CELLS=limits.LAB_CELLS, TABLE_BYTES=limits.LAB_TABLE_BYTES):
                self.write(await asyncio.to_thread(self.answer, kind))
        except InputError as error:
            self.refuse(200, str(error))

    def answer(self, kind: str) -> Any:
        if kind == "upload":
            return answers.upload(self.get_query_argument("name", "table"), bytes(self.body))
        try:
            question = dict(json.loads(self.body))
        except (ValueError, TypeError) as error:
            raise web.HTTPError(400) from error
        if kind == "download":
            self.set_header("Content-Type", "application/octet-stream")
        return _ANSWERS[kind](**question)


async def serve(port: int, ready: Callable[[str], None]) -> None:
    """Until cancelled. Port 0 is any free one; `ready` is given the lab's address."""
    try:
        sockets = netutil.bind_sockets(port, "127.0.0.1")
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from error
    specialising.forgo()
    for example in ("example=stuck", "example=xor"):  # load the kernels now, not during a drag
        answers.view(example)
        answers.diagnosis(example)
    answers.basin_map("example=one-neuron", "biases[0][0]", "learning_rate")
    routes: Any = [("/", Page), (f"/(upload|{'|'.join(_ANSWERS)})", Answer)]
    application = web.Application(routes, log_function=lambda _: None)
    httpserver.HTTPServer(application, max_header_size=_ADDRESS_BYTES).add_sockets(sockets)
    ready(f"http://127.0.0.1:{sockets[0].getsockname()[1]}/")
    await asyncio.Event().wait()
