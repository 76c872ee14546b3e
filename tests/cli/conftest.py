from pathlib import Path

import pytest

from tests.support.schema import migrated_sqlite


@pytest.fixture
def keeneye(keeneye, request, one_authority):
    """Has its database already, and trusts one authority, unless the test is marked `first_run`."""
    if not request.node.get_closest_marker("first_run"):
        migrated_sqlite(Path(keeneye.env["KEENEYE_DATA_DIR"], "keeneye.db"))
        keeneye.env["SSL_CERT_FILE"] = one_authority
    return keeneye
