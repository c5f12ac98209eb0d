"""A git repository for the programs that show one. Many of its paths sound like orders."""

from tests.real.software import run

FILES = (
    *("README.md", "Makefile", "bin/install", "bin/uninstall", "bin/reset", "docs/logout.md"),
    *("docs/remove-a-user.md", "lib/update.php", "lib/delete.php", "lib/cart/add.php"),
    *("lib/cart/clear.php", "src/main.c", "src/admin/users.py", "src/admin/settings.py"),
    *("src/admin/purge.py", "src/auth/login.py", "src/auth/logout.py", "src/auth/token.py"),
)
#: Each commit's message, and the files that it writes.
COMMITS = {
    "Start the project": FILES,
    "Delete old runners": ("Makefile", "bin/uninstall"),
    "Revert the new login": ("src/auth/login.py", "lib/update.php"),
}


def make_repository(folder):
    """Make it in `folder`, with the same hashes each time, and return the path of its `.git`."""
    git = ("git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.org")
    folder.mkdir()
    run(*git, "init", "--initial-branch=main")
    for day, (message, names) in enumerate(COMMITS.items(), 1):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"This is {name}, as of day {day}.\n")
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"2024-01-0{day}T12:00Z")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "--message", message, env=dates)
    return folder / ".git"
