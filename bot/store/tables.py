"""The schema. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)

from bot.domain.text import storable_text


class UtcDateTime(TypeDecorator[datetime]):
    """A time that is stored in UTC, since SQLite would drop an offset without converting."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class StorableText(TypeDecorator[str]):
    """Text from outside, less what PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable_text(value)


Key = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys
Document = JSON(none_as_null=True)
CollatedText = Text().with_variant(Text(collation="C"), "postgresql")  # sorts as Python does

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _belongs_to(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, Key, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)


jobs = Table(
    "jobs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("key", StorableText, nullable=False, unique=True),  # the delivery's id, for a webhook
    Column("kind", Text, nullable=False),
    Column("lane", Text, nullable=False, index=True),
    Column("installation_id", BigInteger, nullable=False),  # 0 for the App's own chores
    Column("github_id", BigInteger),  # of the repository
    Column("task", Document, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempt", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("error", StorableText),
    Column("created_at", UtcDateTime, nullable=False),
    Column("due_at", UtcDateTime, nullable=False),  # when it may start, when its lease ends, or when it ended
    Index(None, "state", "due_at"),
    Index(
        "uq_jobs_running_lane",
        "lane",
        unique=True,
        sqlite_where=text("state = 'running'"),
        postgresql_where=text("state = 'running'"),
    ),
    sqlite_autoincrement=True,  # a later job must have a higher id, also after old ones are deleted
)

repos = Table(
    "repositories",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", StorableText, nullable=False, unique=True),
    Column("github_id", BigInteger, unique=True),
    Column("installation_id", BigInteger, index=True),
    Column("active", Boolean, nullable=False, default=True),
    Column("removed_at", UtcDateTime),  # when the App was uninstalled from it, which a suspension is not
    Column("last_good_config", Document),
    Column("decisions", BigInteger, nullable=False, default=0),  # how often learning has objected to a finding
    Column("lessons_written_at", UtcDateTime),  # when the model last decided on its lessons
)

organisations = Table(
    "organisations",
    metadata,
    Column("installation_id", BigInteger, primary_key=True),
    Column("owner", Text, primary_key=True),  # in lower case
    Column("github_id", BigInteger),  # of its `.keeneye` repository
    Column("policy", Document),  # the last good copy
    Column("unread", Boolean, nullable=False),  # GitHub has never said whether it has one
)

names = Table(
    "names",
    metadata,
    Column("name", StorableText, primary_key=True),  # present or former, in lower case
    _belongs_to("repository_id", "repositories", index=True),
)

keys = Table(
    "keys",
    metadata,
    Column("id", StorableText, primary_key=True),
    _belongs_to("repository_id", "repositories", index=True),
    Column("digest", Text, nullable=False),
    Column("label", StorableText, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),  # of the cookie
    Column("user_id", BigInteger),  # on GitHub; the admin has none
    Column("contents", Text, nullable=False),  # encrypted with the cookie
    Column("locked_until", UtcDateTime),  # while one request asks GitHub
    Column("expires_at", UtcDateTime, nullable=False),
)

pulls = Table(
    "pulls",
    metadata,
    Column("id", Key, primary_key=True),
    _belongs_to("repository_id", "repositories"),
    Column("number", Integer, nullable=False),
    Column("title", StorableText, nullable=False, default=""),
    Column("paused_by", StorableText),
    Column("pause_said_at", UtcDateTime),  # of the newest `pause` or `resume`
    Column("sponsored", Boolean, nullable=False, default=False),  # a maintainer asked for its review
    Column("findings_at", Text),  # the commit in which its findings' lines count
    Column("author_id", Text),
    Column("fail_on", Text),  # the gate, as its latest run read it
    Column("folders", Document),  # likewise, the gates of its folders
    Column("pushers", Document),  # the logins of those who pushed to a skipped author's branch
    Column("recovered", Boolean, nullable=False, server_default=false()),  # its comments hold nothing that is not here
    Column("closed_at", UtcDateTime),
    Column("expired", Boolean, nullable=False, default=False),  # its code and text have been removed
    UniqueConstraint("repository_id", "number"),
)

rounds = Table(  # review runs
    "rounds",
    metadata,
    Column("id", Key, primary_key=True),
    _belongs_to("pull_id", "pulls", index=True),
    Column("result_id", Text, nullable=False, unique=True),
    Column("job_id", BigInteger, nullable=False),
    Column("head", Text, nullable=False, index=True),
    Column("base_branch", StorableText, nullable=False),
    Column("check_run_id", BigInteger),
    Column("report", Document),
    Column("verdict", Text),  # this and the next two repeat the report, for lists and charts
    Column("findings", Integer),  # without the folded ones
    Column("dollars", Double),
    Column("patches", Document),
    Column("skipped", Text),
    Column("resume_at", UtcDateTime),
    Column("resumed_in", BigInteger),  # the latest try at the same review, which stands for all in lists and figures
    Column("created_at", UtcDateTime, nullable=False, index=True),
    Column("finished_at", UtcDateTime),
    Column("account_problem", StorableText),
    Index(
        "ix_rounds_halted",
        "pull_id",
        sqlite_where=text("account_problem IS NOT NULL"),
        postgresql_where=text("account_problem IS NOT NULL"),
    ),
)

overrides = Table(
    "overrides",
    metadata,
    _belongs_to("pull_id", "pulls", primary_key=True),
    Column("head", Text, primary_key=True),
    Column("login", StorableText, nullable=False),
    Column("reason", StorableText, nullable=False),
    Column("at", UtcDateTime),
    Column("base_branch", StorableText),
)

threads = Table(  # a pull request's findings
    "threads",
    metadata,
    Column("id", Key, primary_key=True),
    _belongs_to("pull_id", "pulls"),
    Column("finding_id", Text, nullable=False),
    Column("finding", Document, nullable=False),
    Column("result_id", Text, nullable=False),
    Column("finding_index", Integer, nullable=False),
    Column("lifecycle", Document, nullable=False, server_default="{}"),  # the rest of its FindingLifecycle
    Column("fixed_at", UtcDateTime),
    Column("shown", Document),  # its CommentHeading
    Column("post_id", Text),
    Column("url", StorableText),
    Column("comment_id", BigInteger),
    Column("node_id", Text),
    Column("created_at", UtcDateTime, nullable=False),
    Column("poll_at", UtcDateTime, index=True),
    Column("thread_node_id", Text),  # of GitHub's thread, where `node_id` is of its first comment
    Column("resolver", Document),  # with the next, its ThreadResolution
    Column("unresolved_at", UtcDateTime),
    UniqueConstraint("pull_id", "finding_id"),
)

opinions = Table(  # maintainers' votes
    "opinions",
    metadata,
    _belongs_to("thread_id", "threads", primary_key=True),
    Column("user_id", Text, primary_key=True),
    Column("login", StorableText, nullable=False),
    Column("reaction", Text),
    Column("reacted_at", UtcDateTime),
    Column("command", Text),
    Column("explained", Boolean, nullable=False, server_default=false()),
    Column("reason", StorableText, nullable=False),
    Column("decided_at", UtcDateTime),
    Column("reopened_at", UtcDateTime),
    Column("liked_at", UtcDateTime),
    Column("last_reply", StorableText, nullable=False, default=""),
    Column("replied_at", UtcDateTime),
    Column("statements", Document, nullable=False, server_default="[]"),
    Column("revision", Integer, nullable=False),
)

replies = Table(
    "replies",
    metadata,
    _belongs_to("pull_id", "pulls", primary_key=True),
    Column("key", Text, primary_key=True),
    Column("body", StorableText, nullable=False),
    Column("answers_thread", BigInteger),  # set for an answer by the model, which counts against that thread's cap
    Column("posted", Boolean, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Key, primary_key=True),
    _belongs_to("repository_id", "repositories"),
    Column("event_id", StorableText, nullable=False),
    Column("type", Text, nullable=False),
    Column("timestamp", UtcDateTime, nullable=False),
    Column("payload", Document, nullable=False),
    Column("expired", Boolean, nullable=False, default=False),  # its code and text have been removed
    Index(None, "expired", "timestamp"),
    UniqueConstraint("repository_id", "event_id"),
    Index(None, "repository_id", "id"),
    sqlite_autoincrement=True,
)

exemptions = Table(
    "exemptions",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("kind", Text, primary_key=True),  # "rule" or "case"
    Column("subject", StorableText, primary_key=True),  # the rule, or the case's id
    Column("created_at", UtcDateTime, nullable=False),
)

lessons = Table(
    "lessons",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("document", Document, nullable=False),
)


def _backlog(name: str) -> Table:
    return Table(
        name,
        metadata,
        _belongs_to("repository_id", "repositories", primary_key=True),
        Column("votes", BigInteger, nullable=False),  # how many the model has yet to read
        Column("first_vote_at", UtcDateTime, nullable=False),
        Column("last_vote_at", UtcDateTime, nullable=False),
        Column("attempts", Integer, nullable=False, default=0),
        Column("retry_at", UtcDateTime),
    )


lesson_backlog = _backlog("lesson_backlog")  # ratings that have changed since the lessons were written
comment_backlog = _backlog("comment_backlog")  # maintainers' comments, each a vote for a house rule

silenced = Table(
    "silenced",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("lesson_id", Text, primary_key=True),
    Column("origin", Text, primary_key=True),  # the pull request as "#12", or else the review's result_id
    Column("finding_id", Text, primary_key=True),
    Column("title", StorableText, nullable=False),
    Column("file", StorableText, nullable=False),
    Column("pull", Integer),
    Column("silenced_at", UtcDateTime, nullable=False),
)

# The next three are derived from the events.

cases = Table(
    "cases",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("result_id", CollatedText, primary_key=True),
    Column("finding_index", Integer, primary_key=True),
    Column("arrivals", Integer, nullable=False),  # how many findings have claimed this index
    Column("rule_id", CollatedText, nullable=False),
    Column("updated_at", UtcDateTime, nullable=False),
    Column("rated_at", UtcDateTime),
    Column("found_at", UtcDateTime, index=True),  # this and the next two repeat the document, for charts
    Column("useful", Boolean),
    Column("outcome", Text),
    Column("document", Document, nullable=False),
    Index("ix_cases_rated", "repository_id", "rule_id", "rated_at", "result_id", "finding_index"),
)

recent_cases = Table(
    "recent_cases",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("rule_id", CollatedText, primary_key=True),
    Column("result_id", CollatedText, primary_key=True),
    Column("finding_index", Integer, primary_key=True),
    Column("rated_at", UtcDateTime, nullable=False),
    Column("file_type", Text, nullable=False),
    Column("has_message", Boolean, nullable=False),
    Index("ix_recent_cases_rated", "repository_id", "rated_at", "result_id", "finding_index"),
)

profiles = Table(
    "profiles",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("rule_id", CollatedText, primary_key=True),
    Column("findings", BigInteger, nullable=False),
    Column("useful", BigInteger, nullable=False),
    Column("noise", BigInteger, nullable=False),
    Column("wrong", BigInteger, nullable=False),
    Column("votes", BigInteger, nullable=False),
    Column("useful_confidence", BigInteger, nullable=False),
    Column("noise_confidence", BigInteger, nullable=False),
    Column("suppress_below", Double, nullable=False),
    Column("last_updated", UtcDateTime, nullable=False),
)

maintainer_comments = Table(
    "maintainer_comments",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # GitHub's
    Column("document", Document),  # null once it is deleted
    Column("written_at", UtcDateTime, nullable=False),  # or last edited
)

house_rules = Table(
    "house_rules",
    metadata,
    _belongs_to("repository_id", "repositories", primary_key=True),
    Column("id", StorableText, primary_key=True),  # the exemplar's
    Column("state", Text, nullable=False),
    Column("document", Document, nullable=False),
    Column("updated_at", UtcDateTime, nullable=False),
)

write_buckets = Table(
    "write_buckets",
    metadata,
    Column("installation_id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, primary_key=True),
    Column("full_at", Double, nullable=False),  # seconds since the epoch
)

spending = Table(
    "spending",
    metadata,
    Column("id", Key, primary_key=True),
    _belongs_to("repository_id", "repositories"),
    Column("pull_id", BigInteger, nullable=False),
    Column("round_id", BigInteger, index=True),  # of a review's latest try; null for any other call
    Column("dollars", Double, nullable=False),
    Column("outsider", Boolean, nullable=False),
    Column("settled", Boolean, nullable=False),  # until then, `dollars` is the most that the call can cost
    Column("created_at", UtcDateTime, nullable=False),
    Index(None, "repository_id", "created_at"),
)

journal_calls = Table(
    "journal_calls",
    metadata,
    _belongs_to("reservation", "spending", primary_key=True),
    _belongs_to("round_id", "rounds", index=True),
    Column("purpose", Text, nullable=False),
    Column("digest", Text, nullable=False),  # of the request
    Column("usage", Document, nullable=False),  # until the call has ended, the most that it can cost
    Column("reply", Text),  # JSON, as text: PostgreSQL would refuse a number such as NaN in a tool's input
)

journal_inputs = Table(
    "journal_inputs",
    metadata,
    _belongs_to("round_id", "rounds", primary_key=True),
    Column("inputs", Document, nullable=False),
)

rate_limits = Table(
    "rate_limits",
    metadata,
    Column("installation_id", BigInteger, primary_key=True, autoincrement=False),
    Column("resource", Text, primary_key=True),  # "core" or "graphql"
    Column("remaining", BigInteger, nullable=False),
    Column("seen_at", UtcDateTime, nullable=False),
)

refusals = Table(
    "refusals",
    metadata,
    Column("installation_id", BigInteger, primary_key=True, autoincrement=False),
    Column("until", UtcDateTime, nullable=False),  # GitHub wants no request before then
)

missed_deliveries = Table(
    "missed_deliveries",
    metadata,
    Column("guid", StorableText, primary_key=True),
    Column("attempt_id", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    Column("delivered_at", UtcDateTime, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("settled", Boolean, nullable=False, default=False),  # replayed, or found to need no replay
)

delivery_log = Table(
    "delivery_log",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # there is one row
    Column("unread_from", UtcDateTime, nullable=False),
)

webhook_health = Table(
    "webhook_health",
    metadata,
    Column("arrived", Boolean, primary_key=True),  # a row for the newest webhook that did, and one that did not
    Column("at", UtcDateTime, nullable=False),
    Column("status_code", Integer, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", StorableText, primary_key=True),
    Column("alive_until", UtcDateTime, nullable=False),
    Column("fingerprints", JSON(none_as_null=True)),  # of the keys that it uses, by setting
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("labels", StorableText, primary_key=True),  # a JSON list of their values
    Column("value", Double, nullable=False),
)
