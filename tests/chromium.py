"""Run a page in headless Chromium, and read the JSON that its script leaves in the title."""

import html
import json
import os
import re
import shutil
import subprocess

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
    *["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
    "--window-size=900,900",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


def read_title_json(url, directory):
    """The title once the page has loaded. `directory` receives the browser's profile."""
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={directory}/user", "--dump-dom", url]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
