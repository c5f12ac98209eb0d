"""Finds the user's browser, and starts it cut off from the network, with a pipe to steer it by."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError

#: The headless shell comes first, because it is twice as fast as a whole browser.
_NAMES = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    *(
        f"/Applications/{name}.app/Contents/MacOS/{name}"
        for name in ("Chromium", "Google Chrome", "Microsoft Edge")
    ),
    *(
        rf"%{folder}%\{program}"
        for program in (
            r"Google\Chrome\Application\chrome.exe",
            r"Microsoft\Edge\Application\msedge.exe",
        )
        for folder in ("ProgramFiles", "ProgramFiles(x86)", "LocalAppData")
    ),
)

#: Interception misses WebSocket, WebRTC, prefetching and more. These leave them nowhere to go:
#: all must use a proxy, and no name or address resolves, not even the proxy's.
_NO_NETWORK = (
    "--proxy-server=http://no-network.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_QUIET = (
    "--headless",
    "--no-first-run",
    "--no-startup-window",
    "--mute-audio",
    "--hide-scrollbars",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
)
_FAST = (
    "--disable-gpu",
    "--incognito",  # pages are in private windows anyway, and this spares it making a profile
    "--disable-dev-shm-usage",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--enable-features=NetworkServiceInProcess2",
)
#: The browser heeds only one `--disable-features`.
_FEATURES_OFF = (
    *("RenderDocument", "BackForwardCache", "PaintHolding", "MediaRouter", "Translate"),
    *("OptimizationHints", "WebRtcHideLocalIpsWithMdns", "SpareRendererForSitePerProcess"),
    "ProcessPerSiteUpToMainFrameThreshold",
    # The page has been fetched already, and would be shown under another scheme than its own.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "HttpsFirstModeIncognito"),
    # In a process of its own, a sandboxed `srcdoc` begins before its timers can be watched.
    "IsolateSandboxedIframes",
    # After a click, tasks would wait for the next frame.
    "DeferRendererTasksAfterInput",
    # No request outlives its page here, and to provide for that slows each navigation.
    *("KeepAliveInBrowserMigration", "FetchLaterAPI"),
)
#: In a window that it shared, a tab would be hidden by the others and give no picture.
BLANK_TAB = {"url": "about:blank", "newWindow": True}
#: The browser wants its pipe as descriptors 3 and 4.
_LAUNCHER = 'exec "$@" 3<&0 4>&1 </dev/null >log 2>&1'
#: A wedged browser does not notice that its pipe has closed. This shell's input ends when the
#: crawler does, even by `kill -9`. It is told the browser's process group, and `$0` is the profile.
_UNDERTAKER = """
read group; read nothing
[ -z "$group" ] || kill -KILL "-$group"
rm -rf "$0" || { sleep 1; rm -rf "$0"; }
"""
_LONGEST_LOG = 100_000
_NO_SANDBOX = re.compile(r"No usable sandbox|SUID sandbox|Failed to move to new namespace")
_SANDBOX_REMEDY = (
    "It cannot set up its sandbox, because this user may not create user namespaces. "
    "On Debian, install chromium-sandbox; on Ubuntu, use Google Chrome's own package; in Docker, "
    "give the container a seccomp profile that allows user namespaces."
)
_FOLDERS = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME")


def find_browser(given: "str | os.PathLike[str] | None") -> str:
    if given:
        if found := shutil.which(given):
            return os.path.abspath(found)
        raise UsageError(f"--browser: {os.fspath(given)} is not a program that can be run.")
    for name in _NAMES:
        if found := shutil.which(os.path.expandvars(name)):
            return os.path.abspath(found)
    raise UsageError(
        "Rendering needs Chromium, Chrome or Edge, and none was found. "
        "Install one, or give its path with --browser."
    )


def arguments(profile: str, job: Job) -> list[str]:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom there is no sandbox
    return [
        "--remote-debugging-pipe",
        f"--user-data-dir={profile}",
        f"--user-agent={job.user_agent}",
        "--site-per-process",
        *(["--no-sandbox"] if is_root else []),
        *(["--blink-settings=lazyLoadEnabled=false"] if job.screenshots else []),
        *_NO_NETWORK,
        *_QUIET,
        *_FAST,
        f"--disable-features={','.join(_FEATURES_OFF)}",
    ]


class Program:
    """A running browser. `commands` and `answers` are our ends of its pipes."""

    def __init__(self, path: str, job: Job) -> None:
        self._profile = tempfile.mkdtemp(prefix="tornado-crawl-browser-")
        command = [path, *arguments(self._profile, job)]
        self.commands: Any
        self.answers: Any
        if sys.platform == "win32":
            self._process = self._start_on_windows(command)
            return
        self._undertaker = subprocess.Popen(
            ["/bin/sh", "-c", _UNDERTAKER, self._profile],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _LAUNCHER, "sh", *command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._profile,
            # All its files go into the profile. One is a socket, whose path must be short.
            env={**os.environ, **dict.fromkeys(_FOLDERS, self._profile), "TMPDIR": "."},
            start_new_session=True,  # Ctrl-C is for the crawler, which may have pages to finish
        )
        assert self._undertaker.stdin
        self._undertaker.stdin.write(b"%d\n" % self._process.pid)
        self.commands, self.answers = self._process.stdin, self._process.stdout

    if sys.platform == "win32":

        def _start_on_windows(self, command: list[str]) -> subprocess.Popen[bytes]:
            from asyncio.windows_utils import PipeHandle, pipe

            its_input, commands = pipe(overlapped=(False, True), duplex=True)
            answers, its_output = pipe(overlapped=(True, False))
            self.commands, self.answers = PipeHandle(commands), PipeHandle(answers)
            with PipeHandle(its_input), PipeHandle(its_output):
                os.set_handle_inheritable(its_input, True)
                os.set_handle_inheritable(its_output, True)
                return subprocess.Popen(
                    [*command, f"--remote-debugging-io-pipes={its_input},{its_output}"],
                    startupinfo=subprocess.STARTUPINFO(
                        lpAttributeList={"handle_list": [its_input, its_output]}
                    ),
                    creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
                )

    def end(self) -> str:
        """Stop it, and remove its profile. Return what its log says of why it may have failed."""
        log = ""
        if sys.platform == "win32":
            self._process.kill()
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with contextlib.suppress(OSError), Path(self._profile, "log").open("rb") as file:
                log = file.read(_LONGEST_LOG).decode(errors="replace")
            with self._undertaker:  # before the browser is reaped, and its number free for another
                self._undertaker.kill()
        self._process.wait()
        shutil.rmtree(self._profile, ignore_errors=True)
        return _last_words(log)


def _last_words(log: str) -> str:
    if _NO_SANDBOX.search(log):
        return _SANDBOX_REMEDY
    lines = [line for line in log.splitlines() if line.strip() and "crashpad" not in line]
    telling = [line for line in lines if "FATAL" in line] or lines
    if not telling:
        return ""
    words = re.sub(r"^\[\S+\] ", "", telling[-1])
    return f'It said: "{textwrap.shorten(words, 300, placeholder=" ...")}"'
