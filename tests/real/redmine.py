"""Debian's Redmine on SQLite, as an instance apart from the system's. It has no way to mail."""

import json
import re
import secrets
from pathlib import Path

from tests.real.repository import FILES, make_repository
from tests.real.software import MEMBER, PASSWORD, TICKETS, TITLES, USER, Software, run

PROGRAM = Path("/usr/share/redmine")
WIKI = (*TITLES, "Uninstall", "Reset", "Logout")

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

login, member, password, language, titles, tickets, repository = JSON.parse(ARGV[0])
Redmine::DefaultData::Loader.load(language)
Setting.default_language = language
Setting.gravatar_enabled = Setting.autofetch_changesets = '0'
Setting.notified_events = []
Setting.enabled_scm = ['Git']

User.current = ada = User.find_by!(login: 'admin')
ada.update!(login:, password:, language:, firstname: 'Ada', lastname: 'Lovelace',
            mail: 'ada@example.org', must_change_passwd: false)
charles = User.new(language:, firstname: 'Charles', lastname: 'Babbage', mail: 'cb@example.org')
charles.update!(login: member, password:)
charles.pref.save!
birds, house, workshop = %w[Birds Household Workshop].map do |name|
  project = Project.create!(name:, identifier: name.downcase, description: "About #{name}.",
                            is_public: name != 'Workshop')
  Member.create!(project:, principal: ada, roles: [Role.givable.first])
  Member.create!(project:, principal: charles, roles: [Role.givable.second])
  project.reload
end
trackers = Tracker.sorted.to_a
(1..25).each do |n|
  Issue.create!(project: n <= 20 ? birds : house, tracker: trackers[n % trackers.size],
                author: ada, assigned_to: (ada if n.even?),
                subject: "Count the nests on island #{n}", description: 'Before they leave.')
end
tickets.each_with_index do |subject, n|
  Issue.create!(project: n.even? ? house : workshop, tracker: trackers.first, author: charles,
                subject:, description: 'As we said.')
end
News.create!(project: birds, author: ada, title: 'Cancel your trip', description: 'A storm.')
Version.create!(project: birds, name: 'Reset')
board = Board.create!(project: workshop, name: 'Help', description: 'Ask here.')
Message.create!(board:, author: charles, subject: 'Delete my account', content: 'How?')
Repository::Git.create!(project: birds, url: repository, identifier: 'code').fetch_changesets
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


class Redmine(Software):
    needs = ("ruby", "git", PROGRAM)
    admin, login = "/admin", "/login"
    member = "#loggedas"
    endless = (
        r"[?&](sort|set_filter|query_id|per_page|from|month|year|show_\w+|user_id|back_url)="
        r"|/(gantt|calendar|diff|annotate)\b|/revisions/[0-9a-f]+/|\.(atom|pdf|csv|js|css|png)\b"
    )
    change = ("/my/account", {"user[firstname]": "Augusta"})
    #: Sessions and the keys for feeds, and tables that are compared in part.
    restless = ("tokens", "user_preferences", "users")

    def set_up(self):
        folder = self.folder
        self.database = folder / "redmine.sqlite3"
        for name in ("config", "files", "log", "public", "tmp"):
            (folder / name).mkdir()
        database = {"adapter": "sqlite3", "database": str(self.database), "timeout": 30_000}
        (folder / "config/database.yml").write_text(json.dumps({"production": database}))
        (folder / "config/secret_key.txt").write_text(secrets.token_hex(32))
        (folder / "Gemfile").write_text(GEMFILE)
        (folder / "install.rb").write_text(BOOT + INSTALL)
        (folder / "serve.rb").write_text(BOOT + SERVE)
        env = {"BUNDLE_GEMFILE": f"{folder}/Gemfile", "RAILS_ENV": "production"}
        env["TMPDIR"] = f"{folder}/tmp"
        ruby = ("ruby", f"-C{folder}", f"-I{PROGRAM}", f"-I{PROGRAM}/lib")
        repository = str(make_repository(folder / "code"))
        given = [USER, MEMBER, PASSWORD, self.language, WIKI, TICKETS, repository]
        run(*ruby, folder / "install.rb", json.dumps(given), env=env)
        self.serve(*ruby, folder / "serve.rb", env=env)
        self.pages = {title: f"/projects/birds/wiki/{title.replace(' ', '_')}" for title in WIKI}
        for number, subject in self.query("SELECT id, subject FROM issues"):
            self.content[subject] = rf"^/issues/{number}($|\?)"
        for name in FILES:
            self.content[name] = rf"/repository/code/(revisions/\w+/)?entry/{re.escape(name)}($|\?)"
        self.content["Cancel your trip"] = r"^/news/1$"
        self.content["The version Reset"] = r"^/versions/1$"
        self.content["Delete my account"] = r"^/boards/1/topics/1($|\?)"

    def snapshot(self):
        """Merely reading stores the projects that were last seen, and how a chart was shown."""
        users = self.rows("users", but=("last_login_on", "updated_on"))
        preferences = [
            (re.sub(r":(recently_used_project_ids|gantt_\w+): .*\n", "", others), *rest)
            for others, *rest in self.query("SELECT others, time_zone FROM user_preferences")
        ]
        return super().snapshot() | {"users": users, "preferences": preferences}

    def end_sessions(self):
        self.query("DELETE FROM tokens WHERE action = 'session'")
