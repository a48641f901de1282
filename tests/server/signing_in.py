"""Uses the pages as a browser would, without one."""

import re

import requests


def signed_in(server, token=None):
    session = requests.Session()
    assert session.post(f"{server.url}/sign-in", {"token": token or server.token}).status_code == 200
    return session


def submit(session, url, **fields):
    """Posts to `url` with the hidden fields of the page there."""
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', session.get(url).text))
    return session.post(url, {**hidden, **fields})
