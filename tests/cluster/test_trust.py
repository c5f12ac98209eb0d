"""A job brings no secret into Redis, and gets from a node only what its operator allows."""

import contextlib
import zlib
from pathlib import Path

import pytest

from tests.cluster.support import ends, tree
from tests.crawling.members import as_member, private
from tests.support import page, redirect, reply
from tornado_crawl.cluster.submit import prepare
from tornado_crawl.job.options import Job
from tornado_crawl.model.errors import UsageError

URL = "http://site.test/"


@pytest.mark.parametrize(
    "options",
    [
        {"urls": "http://me:hunter2@site.test/"},
        {"urls": "http://me:hunter2@site.test/[1-5]"},
        {"auth": "me:hunter2"},
        {"proxy": "http://me:hunter2@proxy.test:1"},
        {"header": "X-Api-Key: hunter2"},
        {"header": "Cookie: a=hunter2"},
        {"login": URL, "form": ["user=env:USER", "password=hunter2"]},
        {"login": URL, "form": ["u=me", "p=hunter2"]},
        {"header": "X-Access: Bearer hunter2"},
        {"header": "X-Zugang: hunter2"},
        {"header": "Referer: http://site.test/?t=hunter2"},
        {"login": URL, "form": ["user=env:USER", "kennwort=hunter2"]},
        {"login": URL, "form": ["login=9fhunter2c41", "pw=env:PW"]},
        {"auth": "hunter2:env:EMPTY"},
        {"auth": "hunter2:env:NOT_SET_HERE"},
        {"auth": "sk_hunter2_4eC39:env:PASSWORD"},
        {"login": "http://me:hunter2@site.test/", "form": "p=env:P"},
    ],
)
def test_a_literal_secret_is_refused_with_the_fix(options, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    with pytest.raises(UsageError, match="env:VARIABLE") as refusal:
        prepare(Job(**{"urls": URL, **options}), 10, {}, print)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "options",
    [
        {"auth": "ada.lovelace:env:PASSWORD"},
        {"auth": "env:BOTH"},
        {"header": ["Accept-Language: de, en;q=0.5", "X-Debug: 1", "From: ada@site.test"]},
        {"login": URL, "form": ["user[email]=ada@site.test", "p=env:P", "remember=on"]},
        {"login": URL, "form": ["wpName=Ada Lovelace", "wpPassword=env:P"]},
    ],
)
def test_a_literal_that_is_known_to_be_no_secret_is_stored(options):
    job = Job(URL, **options)
    stored = prepare(job, 10, {}, print)[1].job()
    assert (stored.auth, stored.header, stored.form) == (job.auth, job.header, job.form)


def everything_in(server):
    server.client.config_set("rdbcompression", "no")
    stored = b"".join(server.client.dump(key) for key in server.client.scan_iter())
    for _, entry in server.client.xrange("tornado-crawl:{docs}:records"):
        stored += zlib.decompress(entry[b"commit"])
    return stored


def test_a_node_reveals_only_the_variables_that_it_is_allowed(serve, cluster, server):
    site, env = serve(tree(1)), {"TOKEN": "hunter2", "WORD": "swordfish"}
    cluster("submit", site.url, "--header", "X-Key: env:TOKEN", "--auth", "me:env:WORD", env=env)
    said = cluster("node", "--allow-env", "WORD", env=env, status=2).stderr
    assert "--allow-env TOKEN" in said and not site.log
    harvester = cluster.node("--roles", "harvest")
    cluster("node", "--roles", "download", "--allow-env", "TOKEN,WORD", env=env)
    ends(harvester)
    assert site.log[-1].headers["X-Key"] == "hunter2"
    assert b"hunter2" not in everything_in(server) and b"swordfish" not in everything_in(server)


def test_each_node_logs_in_and_no_session_cookie_reaches_redis(serve, cluster, server):
    def log_in(request):
        if request.command == "GET":
            return request.answer("<form method=post><input name=pw type=password></form>")
        assert request.body == b"pw=hunter2"
        request.follow(redirect("/", headers={"Set-Cookie": "id=s3ssion"}))

    def members(request):
        inside = reply(page("/logout", title="In"), 200, {"Set-Cookie": "id=s3ssion; Path=/"}, 0.1)
        is_member = "s3ssion" in request.headers.get("Cookie", "")
        request.follow(inside if is_member else redirect("/login"))

    site = serve({"/login": log_in}, otherwise=members)
    login = ("--login", site.url + "login", "--form", "pw=env:PW")
    cluster("submit", site.url + "[1-12]", "--depth", 1, *login, "-o", "kept.warc.gz")
    options = ("--roles", "download", "--allow-env", "PW", "--workers", 1)
    nodes = [cluster.node(*options, env={"PW": "hunter2"}) for _ in range(2)]
    cluster("node", "--roles", "harvest")
    for node in nodes:
        ends(node)
    assert [record["title"] for record in cluster.records()] == ["In"] * 12
    assert "/logout" not in site.hits
    assert b"hunter2" not in everything_in(server) and b"s3ssion" not in everything_in(server)


def test_a_harvest_node_knows_of_credentials_that_it_does_not_hold(serve, cluster):
    site = serve({"/": page("/read", "/post/1/delete", "/post/1/approve")}, otherwise=private())
    cluster("submit", site.url, "--auth", "env:BOTH")
    harvester = cluster.node("--roles", "harvest")
    cluster("node", "--roles", "download", "--allow-env", "BOTH", env={"BOTH": "me:hunter2"})
    assert set(as_member(site)) == {"/", "/read"}
    for said in (ends(harvester), cluster("status").stdout, cluster("export").stderr):
        assert "may change the site: 2" in said and "--allow-action" in said


def test_a_cookie_file_is_supplied_by_the_node(serve, cluster, server):
    site = serve(tree(1))
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\ts3ssion\n")
    cluster("submit", site.url, "--cookies", "cookies.txt")
    assert "--cookies FILE" in cluster("node", status=2).stderr
    cluster("node", "--cookies", "cookies.txt")
    assert site.log[-1].headers["Cookie"] == "id=s3ssion"
    assert b"s3ssion" not in everything_in(server)


@pytest.mark.parametrize("given", ["mine.py", "mine"])
def test_a_handler_travels_and_runs_only_where_it_is_allowed(serve, cluster, tmp_path, given):
    site = serve({"/": reply("[7]", headers={"Content-Type": "application/json"})})
    Path("mine.py").write_text(
        "open('loaded', 'w').close()\ndef handle(page):\n    return {'text': page.text}\n"
    )
    cluster("submit", site.url, "--handler", given)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    Path("mine.py").unlink()
    with contextlib.chdir(elsewhere):
        assert "--allow-handlers" in cluster("node", status=2).stderr
        downloader = cluster.node("--roles", "download")
        assert "joins" in downloader.stderr.readline() and not Path("loaded").exists()
        cluster("node", "--roles", "harvest", "--allow-handlers")
        ends(downloader)
        Path("loaded").unlink()
        assert cluster.records()[0]["fields"] == {"text": "[7]"}
        assert not Path("loaded").exists()


def test_a_job_in_redis_cannot_name_a_nodes_files():
    _, spec = prepare(Job(URL), 10, {}, print)
    spec.options |= dict.fromkeys(["handler", "cookies", "input", "state", "timeline"], "x.py")
    job = spec.job()
    assert not (job.handler or job.cookies or job.input or job.state or job.timeline)
