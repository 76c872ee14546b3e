"""The scripted model as Bedrock, Vertex and Foundry serve it: their routes, credentials and framing."""

import base64
import json
import re
import struct
import zlib
from dataclasses import replace
from email.message import Message
from urllib.parse import unquote

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.server import Response, json_response

KEY = "made-up-cloud-key"
SECRET = "made-up-aws-secret"
SESSION = "made-up-aws-session"


class Clouds:
    """Stands in front of a ScriptedModel. With these variables, no SDK has a reason to call another host."""

    def __init__(self, model, server, folder):
        self.requests = []
        self._model, self._folder, self._behind = model, folder, server.answer
        server.answer = self._answer

    def env(self, provider):
        url = self._model.url
        variables = {
            "bedrock": lambda: {
                "ANTHROPIC_BEDROCK_BASE_URL": url,
                "AWS_REGION": "eu-west-1",
                "AWS_ACCESS_KEY_ID": KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET,
                "AWS_SESSION_TOKEN": SESSION,
            },
            "vertex": lambda: {
                "ANTHROPIC_VERTEX_BASE_URL": f"{url}/v1",
                "CLOUD_ML_REGION": "global",
                "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
                "GOOGLE_APPLICATION_CREDENTIALS": self._service_account(),
            },
            "foundry": lambda: {"ANTHROPIC_FOUNDRY_BASE_URL": f"{url}/anthropic", "ANTHROPIC_FOUNDRY_API_KEY": KEY},
        }[provider]()
        alone = {"HOME": str(self._folder), "AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
        return {"KEENEYE_PROVIDER": provider} | alone | variables

    def _service_account(self):
        key = rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {"type": "service_account", "project_id": "shop", "client_email": "keeneye@example.com"}
        file = self._folder / "account.json"
        file.write_text(json.dumps(account | {"private_key": key.decode(), "token_uri": f"{self._model.url}/token"}))
        return str(file)

    def _answer(self, http):
        self.requests.append(http)
        path, signed = unquote(http.path), http.headers["Authorization"] or ""
        if path == "/token":
            return json_response(200, {"access_token": KEY, "expires_in": 3600})
        if match := re.fullmatch(r"/model/(.+)/invoke-with-response-stream", path):
            if not re.match(rf"Bearer {KEY}$|AWS4-HMAC-SHA256 Credential={KEY}/\d+/eu-west-1/bedrock/", signed):
                return json_response(403, {"message": "arn:aws:iam::123456789012:user/ci is not authorized"})
            if any("strict" in tool for tool in http.json["tools"]):
                return json_response(400, {"message": "tools.0.custom.strict: Extra inputs are not permitted"})
            return _as_bedrock(self._pass_on(http, match[1], True))
        vertex = r"/v1/projects/shop/locations/global/publishers/anthropic/models/(.+):streamRawPredict"
        if match := re.fullmatch(vertex, path):
            return self._pass_on(http, match[1], signed == f"Bearer {KEY}")
        if path == "/anthropic/v1/messages":
            return self._pass_on(http, http.json["model"], http.headers["api-key"] == KEY)
        raise AssertionError(f"no cloud has the route {path}")

    def _pass_on(self, http, model, authorised):
        headers = Message()
        headers["X-Keeneye-Stage"] = http.headers["X-Keeneye-Stage"]
        headers["X-Api-Key"] = self._model.api_key if authorised else "wrong"
        body = {key: value for key, value in http.json.items() if key != "anthropic_version"}
        body = json.dumps(body | {"model": model, "stream": True}).encode()
        return self._behind(replace(http, path="/v1/messages", headers=headers, body=body))


def _as_bedrock(response):
    if response.status != 200:
        return replace(response, body=json.dumps({"message": json.loads(response.body)["error"]["message"]}).encode())
    frames = (_frame(event.partition(b"data: ")[2].strip()) for event in response.body)
    return Response(200, frames, {"Content-Type": "application/vnd.amazon.eventstream"})


def _frame(event):
    """AWS's event stream: lengths, string headers and a payload, with two checksums."""
    named = {b":message-type": b"event", b":event-type": b"chunk", b":content-type": b"application/json"}
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(it)) + it for name, it in named.items())
    payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
    lengths = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
