"""Run a command against a model that answers by file: python benchmarks/offline.py FOLDER COMMAND…

Each request is written to FOLDER/NAME.request.md. Have a model put its reply in NAME.reply.json,
and run the command again. Until then a request is refused.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Desk(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        parts = [f"===== {each['role']}\n{each['content']}" for each in request["messages"]]
        text = "\n\n".join([*parts, f"===== schema\n{json.dumps(request['response_format'])}\n"])
        name = hashlib.sha256(re.sub(r"Today is .*", "", text).encode()).hexdigest()[:10]
        (FOLDER / f"{name}.request.md").write_text(text, encoding="utf-8")
        status, body = 400, {"error": {"message": f"{name} has no reply yet"}}
        if (reply := FOLDER / f"{name}.reply.json").is_file():
            message = {"role": "assistant", "content": reply.read_text(encoding="utf-8")}
            status, body = 200, {"choices": [{"message": message, "finish_reason": "stop"}]}
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    (FOLDER := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    server = HTTPServer(("127.0.0.1", 0), Desk)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    model = {"AFTERWORD_MODEL": "openai/offline", "AFTERWORD_API_BASE": address}
    sys.exit(subprocess.call(sys.argv[2:], env=os.environ | model))
