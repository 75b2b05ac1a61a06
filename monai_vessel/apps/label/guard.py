"""What stands between the network and MONAI Label's server, which by itself is open to every web page."""

import logging
import traceback
from ipaddress import ip_address
from typing import Any

from monailabel.interfaces.exception import MONAILabelException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from monai_vessel.errors import UnreadableError, VesselError

log = logging.getLogger(__name__)
_SERVED = {"info", "infer", "train", "activelearning", "datastore", "session", "openapi.json"}


def is_loopback(host: str) -> bool:
    """Whether a host name or an address is this machine's own."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Refuses other sites' requests, and turns errors into answers that name the cause and logs that name no file.

    Args:
        app: the server.
        local_only: also refuse host names other than this machine's own, by which a web page could pose as local.
    """

    def __init__(self, app: ASGIApp, local_only: bool) -> None:
        self.app = app
        self.local_only = local_only

    def _own_answer(self, request: Request) -> Response | None:
        from_other_site = request.headers.get("sec-fetch-site", "none") != "none" or "origin" in request.headers
        if from_other_site or (self.local_only and not is_loopback(request.url.hostname or "")):
            return JSONResponse({"detail": "This server does not answer web pages."}, 403)
        if (section := request.scope["path"].strip("/").partition("/")[0]) == "":
            return PlainTextResponse("monai_vessel is running. Give this address to 3D Slicer's MONAI Label module.\n")
        # The other pages load scripts from the internet, act as a proxy, replace weights, or write the list of labels
        # from a second process.
        return None if section in _SERVED else JSONResponse({"detail": "Not Found"}, 404)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        answer: Any = self._own_answer(Request(scope))
        try:
            return await (answer or self.app)(scope, receive, send)
        except UnreadableError as error:
            answer = JSONResponse({"detail": f"Cannot use this file: {error.cause}."}, 400)
        except (VesselError, MONAILabelException) as error:
            answer = JSONResponse({"detail": str(getattr(error, "msg", error))}, 400)
        except Exception as error:
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            answer = JSONResponse({"detail": f"{type(error).__name__}: {error}"}, 500)
        await answer(scope, receive, send)
