"""Speaks to a viewer as its page does."""

import http.client
import json
import re


class Server:
    def __init__(self, process):
        self.process = process
        while not (found := re.search(r"http://\S+:(\d+)/(\?token=(\w+))?", self.said())):
            assert process.poll() is None
        self.url, self.port, self.token = found[0], int(found[1]), found[3]

    def said(self):
        return self.process.stderr.readline().decode(errors="replace")

    def open(self, path, method, body, headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
        response = connection.getresponse()
        response.connection = connection
        return response

    def ask(self, path="/feed", method="GET", body=None, **headers):
        with self.open(path, method, body, headers) as response:
            response.body = response.read()
        response.connection.close()
        return response

    def feed(self, first=0):
        return json.loads(self.ask(f"/feed?from={first}").body)

    @property
    def credentials(self):
        return {"Origin": f"http://127.0.0.1:{self.port}", "X-Iqflow-Token": self.token}

    def post(self, path, status=200, headers=None, **fields):
        response = self.ask(path, "POST", json.dumps(fields), **self.credentials | (headers or {}))
        assert response.status == status, response.body
        response.command = json.loads(response.getheader("X-Iqflow-Command", '""'))
        return response

    def stream(self, path, **fields):
        response = self.open(path, "POST", json.dumps(fields), self.credentials)
        assert response.status == 200, response.read()
        return response

    def strangers(self):
        """The headers of requests that must change nothing."""
        return [
            {"X-Iqflow-Token": None},
            {"X-Iqflow-Token": ""},
            {"X-Iqflow-Token": self.token[:-1] + "x"},
            {"Origin": None},
            {"Origin": "null"},
            {"Origin": "http://example.invalid"},
            {"Origin": f"http://127.0.0.1:{self.port + 1}"},
            {"Origin": "http://example.invalid", "Host": "example.invalid"},
        ]
