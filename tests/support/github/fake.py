"""GitHub as a whole: its repositories, the App, the record of calls, and faults to order."""

import threading
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.github import api
from tests.support.github.api.access import Tokens, app_key_pem
from tests.support.github.api.oauth import OAuth
from tests.support.github.api.registration import Registration
from tests.support.github.api.routing import Call
from tests.support.github.records import APP_ID, APP_LOGIN, APP_SLUG, Installation
from tests.support.github.repo import Repo
from tests.support.github.webhooks import Webhooks
from tests.support.sample import BASE
from tests.support.server import HangUp, json_response
from tests.support.waiting import Hold, until

MANIFEST = YAML(typ="safe").load(Path(__file__).parents[3] / "app.yml")


@dataclass
class Fault:
    route: str
    times: float
    instead: object
    """Given a function that would perform the call, returns the response."""
    happened: int = 0

    def end(self):
        self.times = 0


class FakeGitHub:
    """A `route` below is a regular expression for all of "METHOD /path" (without /api/v3), such as "POST .*/reviews";
    or the name of a GraphQL operation; or "git", for a fetch; or a function of the call.
    """

    app_slug = APP_SLUG
    app_login = APP_LOGIN
    personal_token = Tokens.PERSONAL
    """Reads every repository, and may write nothing."""
    authors_token = Tokens.AUTHORS
    """Reads and writes every repository, as "devi"."""

    def __init__(self, server, folder):
        self.url = server.url
        self.folder = folder
        self.enterprise = True
        """False serves the API at the root. Then set `stopped_app.env |= github.env` again."""
        self.api_versions = {"2022-11-28", "2026-03-10"}
        self.permissions = dict(MANIFEST["default_permissions"])
        self.events = list(MANIFEST["default_events"])
        self.repos = []
        self.installations = []
        self.calls = []
        """Each Call, in the order of arrival, git's included."""
        self.registration = Registration()
        self.tokens = Tokens()
        self.oauth = OAuth(self)
        self.webhooks = Webhooks()
        self.lock = threading.RLock()
        self.problems = []
        self._faults = []
        self._holds = []
        self._server = server
        server.answer = self._answer

    @property
    def api_url(self):
        return f"{self.url}/api/v3" if self.enterprise else self.url

    @property
    def env(self):
        """The variables that make Keeneye this GitHub's App."""
        return {
            "KEENEYE_GITHUB_API_URL": self.api_url,
            "KEENEYE_APP_ID": str(APP_ID),
            "KEENEYE_PRIVATE_KEY": app_key_pem(),
            "KEENEYE_WEBHOOK_SECRET": self.webhooks.secret,
        }

    def create_repo(self, files=BASE, *, owner="acme", private=True, default_branch="main", name=None):
        """A Repo with one commit, and the App installed on it."""
        repo = Repo(self, owner, private, default_branch, name)
        repo.commit(files)
        self.repos.append(repo)
        return repo

    def installation(self, owner):
        """The App's Installation on this account, made if need be."""
        for installation in self.installations:
            if installation.owner == owner and installation.state != "deleted":
                return installation
        self.installations.append(Installation(self, owner, dict(self.permissions)))
        return self.installations[-1]

    def uninstall_everywhere(self):
        for installation in self.installations:
            if installation.state != "deleted":
                installation.uninstall()

    # What the App asked

    @property
    def running_checks(self):
        """The App's check runs that are not completed, in any repository."""
        return [run for repo in self.repos for run in repo.checks if run.app == APP_SLUG and run.status != "completed"]

    def calls_to(self, route):
        return [call for call in self.calls if call.matches(route)]

    @property
    def api_calls(self):
        """The calls without git's fetches and the polls for reactions and for missed deliveries."""
        return [call for call in self.calls if not call.matches("git|Reactions|MoreReactions|GET /app/hook/deliveries")]

    def wait_for_poll(self):
        """Returns once the App has read the reactions as they are now, and has come back for more."""
        wanted = len(self.calls_to("Reactions")) + 2
        until(lambda: len(self.calls_to("Reactions")) >= wanted, "two polls for reactions")

    # Faults. `times=math.inf` lasts until the returned Fault's `end()`. One that never happens fails the test.

    def fail(self, route, status, *, times=1, message="Failed on purpose", headers=None, body=None):
        """Answers with an error, or with any JSON `body`, and does not perform the call."""
        response = json_response(status, {"message": message} if body is None else body, headers)
        return self._inject(route, times, lambda perform: response)

    def drop_answer(self, route, *, status=None, times=1):
        """Performs the call, and then hangs up, or answers with this status."""

        def instead(perform):
            perform()
            if status is None:
                raise HangUp
            return json_response(status, {"message": "Server Error"})

        return self._inject(route, times, instead)

    def perform_late(self, route, seconds):
        """Hangs up on the next such call, and performs it so many seconds later."""

        def instead(perform):
            threading.Timer(seconds, perform).start()
            raise HangUp

        return self._inject(route, 1, instead)

    def hang(self, route, *, performed=False):
        """Keeps the next such call waiting until the returned Hold is released: before it is performed, or after."""
        hold = Hold()
        self._holds.append(hold)

        def instead(perform):
            response = perform() if performed else None
            hold.block()
            return response or perform()

        self._inject(route, 1, instead)
        return hold

    def finish(self):
        """Ends the test's use of GitHub, and returns what went wrong in it."""
        for hold in self._holds:
            hold.release()
        unread = [reply for repo in self.repos for pull in repo.pulls for reply in pull.unread_replies]
        return [
            *self.problems,
            *self._server.take_crashes(),
            *(f"no call met the fault on {fault.route!r}" for fault in self._faults if not fault.happened),
            *(f"the test never read this reply (see pull.next_reply): {reply.body!r}" for reply in unread),
        ]

    def _inject(self, route, times, instead):
        self._faults.append(Fault(route, times, instead))
        return self._faults[-1]

    def _answer(self, request):
        call = Call(self, request)
        if "/app/hook/deliveries" in request.path and not self.webhooks.listed:  # a shared app asks during any test
            return json_response(404, {"message": "Not Found"})
        if self.tokens.is_of_an_earlier_test(call):
            return json_response(404 if call.matches("POST .*/access_tokens") else 401, {"message": "Uninstalled"})
        with self.lock:
            self.calls.append(call)
            fault = next((due for due in self._faults if due.happened < due.times and call.matches(due.route)), None)
            if fault:
                fault.happened += 1
        response = fault.instead(lambda: self._perform(call)) if fault else self._perform(call)
        call.status = response.status
        return response

    def _perform(self, call):
        with self.lock, self.webhooks.held() as echoes:
            response = api.answer(call)
        for echo in echoes:  # the App's own comments come back to it as events
            threading.Thread(target=echo.send, daemon=True).start()
        return response
