"""A server with OpenAI's chat API, on loopback, that answers from a function and notes what it is asked."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import yaml


def entities(*quotes):
    return json.dumps({"entities": [{"text": text, "label": label} for text, label in quotes]})


def completion(content, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": content}}
    return {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}}


@contextmanager
def chat_server(answer):
    """`answer` is given the text and the request. It returns the content, a whole completion, or (status, body)."""
    server = SimpleNamespace(answer=answer, requests=[], headers=[], texts=[], paths=[])
    server.reply_headers = {"Content-Type": "application/json", "retry-after-ms": "1", "Location": "/moved"}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request)
            server.paths.append(self.path)
            server.headers.append(self.headers)
            server.texts.append(text := request["messages"][-1]["content"])
            reply = server.answer(text, request)
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            body = json.dumps(body if isinstance(body, dict) else completion(body)).encode()
            self.send_response(status)
            for name, value in server.reply_headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{listener.server_port}/v1"
        yield server
        listener.shutdown()


def describe(folder, url, types, **keys):
    path = folder / "types.yaml"
    described = {name: f"a mention of a {name}" for name in types}
    path.write_text(yaml.safe_dump({"url": url, "model": "recorded", "types": described} | keys))
    return path


def knowing(lexicon):
    """An answer that quotes those of the lexicon's names which the text holds."""
    return lambda text, _: entities(*((name, label) for name, label in lexicon.items() if name in text))
