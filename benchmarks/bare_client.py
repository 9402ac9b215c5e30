"""The least that a client of the scripted server can do: it sends, reads and parses nothing."""

import json
import socket
import time
from urllib.parse import urlsplit

LAST_CHUNK = b"0\r\n\r\n"
READ_SIZE = 65536


def connect(url: str) -> socket.socket:
    address = urlsplit(url)
    return socket.create_connection((address.hostname, address.port or 80))


def post(path: str, **fields: object) -> bytes:
    body = json.dumps(fields)
    return f"POST {path} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def completion(tokens: int) -> bytes:
    return post("/v1/completions", prompt="a", max_tokens=tokens, stream=True)


def seconds_until(url: str, request: bytes, mark: bytes) -> float:
    """From connecting until `mark` has come."""
    start = time.perf_counter()
    with connect(url) as connection:
        connection.sendall(request)
        seen = b""
        while mark not in seen:
            data = connection.recv(READ_SIZE)
            if not data:
                raise ConnectionError("the server's reply ended early")
            seen = seen[-len(mark) :] + data
        return time.perf_counter() - start


def first_token_seconds(url: str) -> float:
    return seconds_until(url, completion(1), b"data: ")


def video_seconds(url: str) -> float:
    return seconds_until(url, post("/v1/videos/sync"), b"\r\n" + LAST_CHUNK)
