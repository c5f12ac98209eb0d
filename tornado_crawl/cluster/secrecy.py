"""Keeps secrets out of Redis: a job holds only `env:` references, which each node resolves."""

import os
import re
from collections.abc import Collection

from tornado_crawl.job.options import Job
from tornado_crawl.job.page_steps import steps_of
from tornado_crawl.job.starts import Starts
from tornado_crawl.model.errors import UsageError
from tornado_crawl.model.secrets import VARIABLE_IN_HEADER

_REFERENCE = "env:"
_HARMLESS_HEADER = re.compile(
    r"accept(-(charset|encoding|language))?|cache-control|connection|content-type|dnt|from|host"
    r"|origin|pragma|priority|referer|sec-(ch|fetch|gpc)[\w-]*|upgrade-insecure-requests"
    r"|user-agent|x-requested-with",
    re.I,
)
_USER_FIELD = re.compile(
    r"(\w+\[|j_|_|wp)?(u|log|login|name|(user|login)[-_]?(name|login|email|id)?|e?-?mail)]?", re.I
)
#: A user's name or address. Keys are longer, or mix their digits and capitals in.
_USER = re.compile(r"(?:[A-Z]?[a-z]{1,12}[ ._+-]?){1,3}\d{0,4}|[\w.+-]{1,30}@[a-z\d.-]+\.[a-z]+")
#: A scheme such as `Bearer`, and the names of cookies or parameters.
_AROUND_VARIABLES = re.compile(r'([A-Za-z-]{1,12} )?([\w.-]+=("")?([;,] ?|$))*')
_SECRET_IN_BODY = re.compile(
    r"""(?:password|passwd|secret|token|api_?key)(?:=|"\s*:\s*")(?![{&"]|$)""", re.I
)
_SWITCH = re.compile(r"[01]?|on|off|yes|no|true|false|forever", re.I)
_SECRET_WORD = re.compile(r"cred|key|pass|pw|secret|token|word", re.I)


def refuse_literal_secrets(job: Job, starts: Starts) -> None:
    """A literal is taken for a secret unless it is known to be none."""
    if starts.credentials or re.match(r"[^/]*//[^/]*@", job.login or ""):
        raise _refusal("A password in a URL", "--auth USER:env:VARIABLE")
    if job.auth and not _variables(job.auth):
        user, _, password = job.auth.partition(":")
        if not _variables(password):
            raise _refusal("The password in --auth", "--auth USER:env:VARIABLE")
        if not (_is_user(user) and _holds_password(password.removeprefix(_REFERENCE))):
            what = "The user in --auth, which may be a key,"
            raise _refusal(what, "--auth env:VARIABLE, for USER:PASSWORD,")
    if _SECRET_IN_BODY.search(job.data or job.json or ""):
        raise UsageError(
            "A password or a key in the body would be stored in Redis. "
            "Send it with --header or --login, which take env:VARIABLE."
        )
    if job.proxy and "@" in job.proxy:
        raise _refusal("The password in --proxy", "--proxy env:VARIABLE")
    for name, value in job.header.items():
        if not is_harmless_header(name, value):
            raise _refusal(f"The header {name}", f"--header '{name}: env:VARIABLE'")
    for name, value in job.form.items():
        if not (is_harmless_field(name, value) or _variables(value)):
            raise _refusal(f"The form's field {name}", f"--form {name}=env:VARIABLE")
    for step in steps_of(job):
        if (
            step.verb == "fill"
            and step.variable is None
            and re.search("passw|pwd", step.target, re.I)
        ):
            raise _refusal(f"The text of {step}", "--do 'fill SELECTOR env:VARIABLE'")
    if job.form and not _variables(*job.form.values()):
        raise _refusal("The form's password", "--form NAME=env:VARIABLE")


def is_harmless_header(name: str, value: str) -> bool:
    is_usual = _HARMLESS_HEADER.fullmatch(name) and not re.search(r"//.*[?@]", value)
    rest, references = VARIABLE_IN_HEADER.subn("", value)
    is_referred = references and _AROUND_VARIABLES.fullmatch(rest)
    return bool(is_usual or is_referred or _SWITCH.fullmatch(value))


def is_harmless_field(name: str, value: str) -> bool:
    """Whether a login form's field is known to be no secret."""
    is_switch = _SWITCH.fullmatch(value) and not _SECRET_WORD.search(name)
    return bool(is_switch or (_USER_FIELD.fullmatch(name) and _is_user(value)))


def _is_user(text: str) -> bool:
    return (
        bool(_USER.fullmatch(text))
        and (len(text) < 20 or "@" in text)
        and not _SECRET_WORD.search(text)
    )


def _holds_password(variable: str) -> bool:
    """Services that take a key as the user want the password empty, or a letter such as X."""
    value = os.environ.get(variable)
    return bool(_SECRET_WORD.search(variable)) if value is None else len(value) > 1


def _refusal(what: str, instead: str) -> UsageError:
    return UsageError(
        f"{what} would be stored in Redis. Write {instead} instead, "
        "and start each node with that variable set and --allow-env VARIABLE."
    )


def variables_of(job: Job) -> list[str]:
    """Name the environment variables that the job refers to."""
    auth = job.auth or ""
    password = "" if _variables(auth) else auth.partition(":")[2]
    in_headers = [found[0] for found in VARIABLE_IN_HEADER.finditer(" ".join(job.header.values()))]
    typed = [*job.form.values(), *(step.text for step in steps_of(job))]
    return _variables(auth, password, job.proxy or "", *in_headers, *typed)


def _variables(*values: str) -> list[str]:
    return sorted({v.removeprefix(_REFERENCE) for v in values if v.startswith(_REFERENCE)})


def stand_ins(job: Job) -> dict[str, str]:
    """Return values that pass for any secret, to check a job where its secrets are not known."""
    return dict.fromkeys(variables_of(job), "unknown:1")


def allowed_environment(job: Job, allowed: Collection[str]) -> dict[str, str]:
    """Whoever can write to Redis chooses the job, so only the operator says what it may read."""
    if refused := [name for name in variables_of(job) if name not in allowed]:
        flags = " ".join(f"--allow-env {name}" for name in refused)
        raise UsageError(
            f"The job wants to send the sites {', '.join(refused)} from this node's environment. "
            f"If you trust it, add {flags}"
        )
    return {name: os.environ[name] for name in allowed if name in os.environ}
