"""Debian's Redmine on SQLite, as an instance apart from the system's. It has no way to mail."""

import contextlib
import json
import secrets
import sqlite3
from pathlib import Path

from tests.real.software import PASSWORD, TITLES, USER, Software, run

PROGRAM = Path("/usr/share/redmine")

#: Debian's own list has no server, and has SQLite only for those who may read its settings.
GEMFILE = f"""
eval_gemfile '{PROGRAM}/Gemfile'
gem 'sqlite3' unless dependencies.any? {{ |each| each.name == 'sqlite3' }}
gem 'webrick'
"""
BOOT = """
require 'bundler/setup'
require 'redmine/multi_tenancy'
# Debian's Redmine looks here for an instance's settings, and keeps its logs and files here.
def Redmine.root = Pathname.new(__dir__)
require 'config/application'
Rails.application.configure do
  config.active_job.queue_adapter = :inline
  config.log_level = :warn
end
Rails.application.initialize!
"""
INSTALL = """
ActiveRecord::Migration.verbose = false
ActiveRecord::Base.connection.execute('PRAGMA synchronous = OFF')
ActiveRecord::MigrationContext.new(Rails.root.join('db/migrate').to_s,
                                   ActiveRecord::SchemaMigration).migrate
ActiveRecord::Base.descendants.each(&:reset_column_information)

login, password, language, *titles = ARGV
Redmine::DefaultData::Loader.load(language)
Setting.default_language = language
Setting.gravatar_enabled = Setting.autofetch_changesets = '0'
Setting.notified_events = Setting.enabled_scm = []

User.current = ada = User.find_by!(login: 'admin')
ada.update!(login:, password:, language:, firstname: 'Ada', lastname: 'Lovelace',
            mail: 'ada@example.org', must_change_passwd: false)
birds, house = %w[Birds Household].map do |name|
  project = Project.create!(name:, identifier: name.downcase, description: "About #{name}.")
  Member.create!(project:, principal: ada, roles: [Role.givable.first])
  project.reload
end
trackers = Tracker.sorted.to_a
(1..25).each do |n|
  Issue.create!(project: n <= 20 ? birds : house, tracker: trackers[n % trackers.size],
                author: ada, assigned_to: (ada if n.even?),
                subject: "Count the nests on island #{n}", description: 'Before they leave.')
end
texts = titles.to_h { |title| [title, "h1. #{title}\\n\\nAbout it."] }
texts['Wiki'] = titles.map { |title| "[[#{title}]]" }.join(' ')
texts.each do |title, text|
  WikiPage.create!(wiki: birds.wiki, title:, content: WikiContent.new(text:, author: ada))
end
"""
SERVE = """
require 'rack/handler/webrick'
# WEBrick has a thread for each connection. They take turns, as in the queue of a real server,
# since those that wait five seconds for the database's pool are answered with a 500.
turn = Mutex.new
site = lambda do |env|
  turn.synchronize do
    status, headers, body = Rails.application.call(env)
    parts = body.to_enum.to_a
    body.close if body.respond_to?(:close)
    [status, headers, parts]
  end
end
options = {Host: '127.0.0.1', Port: 0, MaxClients: 256, DoNotReverseLookup: true,
           AccessLog: [[$stderr, '%r %s']]}
Rack::Handler::WEBrick.run(site, **options) do |server|
  Setting.host_name = "127.0.0.1:#{server[:Port]}"
  ActiveRecord::Base.clear_active_connections!
  warn "Serving at http://#{Setting.host_name}/"
end
"""
#: Reading changes these: they hold sessions, keys for feeds and the projects that were last seen.
RESTLESS = ("sqlite_sequence", "tokens", "user_preferences", "users")
ACCOUNTS = "SELECT login, hashed_password, admin, status, language, twofa_scheme FROM users"


class Redmine(Software):
    needs = ("ruby", PROGRAM)
    admin, login = "/admin", "/login"
    member = "#loggedas"

    def set_up(self):
        folder = self.folder
        self._database = folder / "redmine.sqlite3"
        for name in ("config", "files", "log", "public", "tmp"):
            (folder / name).mkdir()
        database = {"adapter": "sqlite3", "database": str(self._database), "timeout": 30_000}
        (folder / "config/database.yml").write_text(json.dumps({"production": database}))
        (folder / "config/secret_key.txt").write_text(secrets.token_hex(32))
        (folder / "Gemfile").write_text(GEMFILE)
        (folder / "install.rb").write_text(BOOT + INSTALL)
        (folder / "serve.rb").write_text(BOOT + SERVE)
        env = {"BUNDLE_GEMFILE": f"{folder}/Gemfile", "RAILS_ENV": "production"}
        env["TMPDIR"] = f"{folder}/tmp"
        ruby = ("ruby", f"-C{folder}", f"-I{PROGRAM}", f"-I{PROGRAM}/lib")
        run(*ruby, folder / "install.rb", USER, PASSWORD, self.language, *TITLES, env=env)
        self.serve(*ruby, folder / "serve.rb", env=env)
        self.pages = {title: f"/projects/birds/wiki/{title.replace(' ', '_')}" for title in TITLES}

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self._database, 30)) as db, db:
            return db.execute(sql).fetchall()

    def snapshot(self):
        tables = self.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        content = [f"SELECT * FROM {name}" for (name,) in tables if name not in RESTLESS]
        return {sql: self.query(sql) for sql in (ACCOUNTS, *content)}

    def end_sessions(self):
        self.query("DELETE FROM tokens WHERE action = 'session'")
